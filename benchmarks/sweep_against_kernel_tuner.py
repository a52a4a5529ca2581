"""`sweep` beside Kernel Tuner, each as a whole process, on the same source and NumPy arrays.

    pip install kernel_tuner cupy-cuda13x psutil
    python -m benchmarks.sweep_against_kernel_tuner

Both picks are scored on the corpus recorder's times. Each tuner meets the kernel for the first
time, with an empty compile cache.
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

SMALL_N, LARGE_N = 40_000, 8_000_000
_IN_AND_OUT = "[x, np.zeros_like(x), np.int32(n)]"
CASES = {
    "copy_floats": (LARGE_N, _IN_AND_OUT),
    "saxpy": (LARGE_N, "[np.int32(n), np.float32(1), x, x.copy()]"),
    "gather_random": (LARGE_N, "[x, (x * (n - 1)).astype('i4'), np.zeros_like(x), np.int32(n)]"),
    "mix_40_registers": (LARGE_N, "[x, np.zeros_like(x), np.int32(3), np.int32(n)]"),
    "collatz_length": (LARGE_N // 2, "[np.zeros(n, 'i4'), np.int32(n)]"),
    "gelu_tanh": (SMALL_N, _IN_AND_OUT),
    "second_difference": (SMALL_N, _IN_AND_OUT),
    "horner_degree_40": (SMALL_N, _IN_AND_OUT),
    "adam_step": (SMALL_N, "[x.copy(), x.copy(), x.copy(), x, np.float32(1), np.int32(n)]"),
    "mandelbrot_flat": (SMALL_N, "[np.zeros(n, 'i4'), np.int32(200), np.int32(n)]"),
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
    code = _SETUP.format(arguments=CASES[name][1]) + PROGRAMS[program]
    environment = {**os.environ, "CUPY_CACHE_DIR": cache, "CUDA_CACHE_PATH": cache}
    pick, seconds, peak_bytes = watched(
        [sys.executable, "-c", code, name, path, str(n)], environment
    )
    return int(pick), seconds, peak_bytes


def source_of(entry):
    """The kernel, and all of its file but the other kernels."""
    text = (SOURCES / f"{entry.family}.cu").read_text()
    return re.sub(rf'(?s)extern "C" __global__ void (?!{entry.name}\().*?\n}}', "", text)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", default=list(CASES))
    args = parser.parse_args()
    recorder = Recorder()
    # Neither should pay for reading its libraries from disk, or for compiling its bytecode.
    warm_up = "import cupy, kernel_tuner, launchcfg.sweeps.run, launchcfg.worker.launcher"
    subprocess.run([sys.executable, "-c", warm_up], check=True)
    rows = {}
    for name in args.kernels:
        entry, (n, _) = corpus()[name], CASES[name]
        recorded = recorder.time_case(entry, Problem((n,), {}))
        times = {block[0]: us for (block, _), us in recorded.items()}
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"{name}.cu")
            path.write_text(source_of(entry))
            for program in PROGRAMS:
                pick, seconds, peak = run(program, name, path, n, f"{folder}/{program}")
                score = min(times.values()) / times[pick]
                size = "small" if n == SMALL_N else "large"
                rows.setdefault((program, size), []).append((score, seconds, peak))
                print(
                    f"{name:18} {n:9} {program:12} pick {pick:4} score {score:.3f} {seconds:.2f} s"
                )
    for (program, size), found in rows.items():
        scores, seconds, peaks = zip(*found, strict=True)
        print(
            f"{recorder.gpu.name}, {program}, {size} n: score "
            f"{statistics.geometric_mean(scores):.3f}, worst {min(scores):.3f}, "
            f"{sum(seconds):.1f} s, {max(peaks) / 1e6:.0f} MB"
        )


if __name__ == "__main__":
    main()
