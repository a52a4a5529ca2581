"""A sweep's host memory, over all its processes: `python -m benchmarks.sweep_memory [SOURCE]`.

The caller's arrays count, and on a CPU device so do the device's buffers. It needs psutil.
"""

import argparse
import contextlib
import subprocess
import sys
import time

import psutil

_PROGRAM = """
import sys
import numpy as np
from launchcfg import sweep
n = int(sys.argv[2])
x = np.random.default_rng(0).random(n, dtype=np.float32)
found = sweep(sys.argv[1], n, args=[x, np.ones_like(x), n], check={1: x}, budget=0, remember=False)
print(found.device.name)
"""


def watched(command, environment=None):
    """A command's output, its seconds, and the most memory that it and its children held."""
    began, peak_bytes = time.monotonic(), 0
    with psutil.Popen(command, stdout=subprocess.PIPE, env=environment, text=True) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(each.memory_info().rss for each in family))
            time.sleep(0.02)
        return process.stdout.read().strip(), time.monotonic() - began, peak_bytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", default="examples/vcopy.cl", help="a float copy")
    source = parser.parse_args().source
    for n in (40_000, 30_000_000):
        device, _, peak_bytes = watched([sys.executable, "-c", _PROGRAM, source, str(n)])
        buffers = 8 * n / 1e6
        print(
            f"{device}: {peak_bytes / 1e6:.0f} MB for {buffers:.0f} MB of buffers, "
            f"of {3 * buffers + 300:.0f} MB allowed"
        )


if __name__ == "__main__":
    main()
