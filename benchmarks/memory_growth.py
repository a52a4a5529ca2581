"""The process's peak memory while `suggest` is asked for a million distinct n.

python -m benchmarks.memory_growth
"""

import resource
from pathlib import Path

from launchcfg import load, suggest

VCOPY = Path(__file__).parents[1] / "examples" / "vcopy.cubin"


def main():
    kernel = load(VCOPY)
    for count in range(1, 1_000_001):
        suggest(kernel, 97 * count)
        if count in (1, 1000, 10_000, 100_000, 1_000_000):
            peak_kib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            print(f"{count:9,} distinct n: {peak_kib / 1024:.1f} MiB")


if __name__ == "__main__":
    main()
