"""`sweep` beside Kernel Tuner, each as a whole process, on the same source and NumPy arrays.

    pip install kernel_tuner cupy-cuda13x psutil
    python -m benchmarks.sweep_against_kernel_tuner

Both picks are scored on the corpus recorder's times. Each tuner meets the kernel for the first
time, with an empty compile cache; Kernel Tuner then runs again with its cache full.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.corpus.kernels import SOURCES, Problem, corpus
from benchmarks.corpus.recorder import Recorder
from benchmarks.sweep_memory import watched

ARGUMENTS = {
    "copy_floats": "[x, np.zeros_like(x), np.int32(n)]",
    "saxpy": "[np.int32(n), np.float32(1), x, x.copy()]",
    "gelu_tanh": "[x, np.zeros_like(x), np.int32(n)]",
}
_SETUP = """
import sys
import numpy as np
name, path, n = sys.argv[1], sys.argv[2], int(sys.argv[3])
x = np.random.default_rng(0).random(n, dtype=np.float32)
args = {arguments}
"""
PROGRAMS = {
    "launchcfg": """
from launchcfg import sweep
print(sweep(path, n, args=args, remember=False).best.threads)
""",
    "Kernel Tuner": """
from kernel_tuner import tune_kernel
sizes = {"block_size_x": list(range(32, 1025, 32))}
results, _ = tune_kernel(name, open(path).read(), n, args, sizes, lang="CUPY", quiet=True)
print(min(results, key=lambda result: result["time"])["block_size_x"])
""",
}


def run(program, name, path, n, cache):
    """The pick, the seconds, and the most memory that the process and its children held."""
    code = _SETUP.format(arguments=ARGUMENTS[name]) + PROGRAMS[program]
    environment = {**os.environ, "CUPY_CACHE_DIR": cache, "CUDA_CACHE_PATH": cache}
    pick, seconds, peak_bytes = watched(
        [sys.executable, "-c", code, name, path, str(n)], environment
    )
    return int(pick), seconds, peak_bytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", default=list(ARGUMENTS))
    parser.add_argument("-n", type=int, nargs="+", default=[40_000, 30_000_000])
    args = parser.parse_args()
    recorder = Recorder()
    # Neither should pay for reading its libraries from disk, or for compiling its bytecode.
    warm_up = "import cupy, kernel_tuner, launchcfg.sweeps.run, launchcfg.worker.launcher"
    subprocess.run([sys.executable, "-c", warm_up], check=True)
    rows = {}
    for name in args.kernels:
        entry = corpus()[name]
        text = (SOURCES / f"{entry.family}.cu").read_text()
        source = re.search(rf'extern "C" __global__ void {name}\(.*?\n}}', text, re.DOTALL)[0]
        for n in args.n:
            times = {
                block[0]: us
                for (block, _), us in recorder.time_case(entry, Problem((n,), {})).items()
            }
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, f"{name}.cu")
                path.write_text(source)
                for label in ("launchcfg", "Kernel Tuner", "Kernel Tuner, cached"):
                    program = label.partition(",")[0]
                    pick, seconds, peak = run(program, name, path, n, f"{folder}/{program}")
                    score = min(times.values()) / times[pick]
                    rows.setdefault(label, []).append((score, seconds))
                    print(
                        f"{name:12} {n:9} {label:21} pick {pick:4} score {score:.3f} "
                        f"{seconds:5.2f} s, {peak / 1e6:4.0f} MB, buffers {8 * n / 1e6:.0f} MB"
                    )
    for label, found in rows.items():
        scores, seconds = zip(*found, strict=True)
        print(
            f"{recorder.gpu.name}, {label}: score {statistics.geometric_mean(scores):.3f}, "
            f"worst {min(scores):.3f}, {sum(seconds):.1f} s"
        )


if __name__ == "__main__":
    main()
