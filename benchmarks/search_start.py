"""The time and memory that `search` takes to reach its first trial, in large spaces.

python -m benchmarks.search_start
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

from launchcfg import search

RESTRICTIONS = {
    "three short formulas": ["A * B <= 64", "C % D == 0", "E <= F"],
    "one formula in six parameters": "A * B <= 64 and C % D == 0 and E <= F",
    "a function": lambda at: at["A"] * at["B"] <= 64 and at["C"] % at["D"] == 0,
}


def started(names, label):
    calls = []

    def measure(chosen):
        calls.append(time.process_time())
        return sum(chosen.values())

    search(dict.fromkeys(names, range(1, 11)), measure, where=RESTRICTIONS[label])
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return calls[0], calls[-1] - calls[0], megabytes


if __name__ == "__main__":
    for names in ("ABCDEF", "ABCDEFG"):
        for label in RESTRICTIONS:
            # A process of its own, so that its imports and its peak memory count.
            with ProcessPoolExecutor(1) as process:
                first, rest, megabytes = process.submit(started, names, label).result()
            print(
                f"10^{len(names)} combinations, {label}: {first:.1f} s of CPU to the first trial, "
                f"{rest:.1f} s to choose 99 more, {megabytes:.0f} MB"
            )
