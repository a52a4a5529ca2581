"""Listing all of nvjpeg with `launchcfg inspect`, beside `cuobjdump -res-usage`: whole processes.

.ci/install-libraries.sh && python -m benchmarks.library_listing
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from tests.support.libraries import NVJPEG, NVJPEG_CU12
from tests.support.oracles import CUDA_WHEELS

ROUNDS = 9
TARGET_RATIO = 5
LAUNCHCFG = Path(sys.executable).with_name("launchcfg")


def seconds(command):
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    started = time.perf_counter()
    subprocess.run(command, capture_output=True, check=True, env=environment)
    return time.perf_counter() - started


def main():
    worst = 0
    for library in (NVJPEG, NVJPEG_CU12):
        commands = {
            "cuobjdump -res-usage": [CUDA_WHEELS / "bin" / "cuobjdump", "-res-usage", library],
            "launchcfg inspect": [LAUNCHCFG, "inspect", library],
            "launchcfg inspect --json": [LAUNCHCFG, "inspect", library, "--json"],
        }
        # Interleaved, so that a busy spell hits all three. The first round warms the caches.
        rounds = [list(map(seconds, commands.values())) for _ in range(ROUNDS + 1)][1:]
        medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
        print(library.name)
        for label, median in zip(commands, medians, strict=True):
            print(f"  {label:26} {median:6.3f} s {median / medians[0]:5.1f} x")
        worst = max(worst, max(medians) / medians[0])
    print(f"worst ratio {worst:.1f}; the target is {TARGET_RATIO}")
    return int(worst > TARGET_RATIO)


if __name__ == "__main__":
    sys.exit(main())
