"""Time every configuration of our own two spaces, in the form that `search_score` reads.

    pip install cupy-cuda13x
    python -m benchmarks.record_own_spaces FOLDER

It shares nothing with `sweep`, and checks no output: all is compiled first, and then timed by CuPy.
"""

import csv
import lzma
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from multiprocessing import get_context
from pathlib import Path

from cuda.bindings import nvrtc

from benchmarks.own_spaces import CASES, SIDE, arrays_for

# A configuration this far behind the fastest so far is launched only once.
HOPELESS = 2
SAMPLES = 3
SAMPLE_MS = 0.3


def compiled(text, values, target):
    flags = [f"-arch={target}", "--no-cache", *(f"-D{k}={v}" for k, v in values.items())]
    _, program = nvrtc.nvrtcCreateProgram(text, b"kernel.cu", 0, [], [])
    (failed,) = nvrtc.nvrtcCompileProgram(program, len(flags), [each.encode() for each in flags])
    cubin = None if failed else b" " * nvrtc.nvrtcGetCUBINSize(program)[1]
    if cubin:
        nvrtc.nvrtcGetCUBIN(program, cubin)
    nvrtc.nvrtcDestroyProgram(program)
    return cubin


def rows_of(name, configurations, cubins):
    import cupy

    args = tuple(cupy.asarray(each) if each.shape else each for each in arrays_for(name)[0])
    start, stop, fastest = cupy.cuda.Event(), cupy.cuda.Event(), 1e9

    def launch_ms(function, values, count):
        block = values["BX"], values["BY"]
        grid = -(-SIDE // (block[0] * values["COLS"])), -(-SIDE // (block[1] * values["ROWS"]))
        # The device is busy with this launch while the others are queued.
        for _ in range(count > 1):
            function(grid, block, args)
        start.record()
        for _ in range(count):
            function(grid, block, args)
        stop.record()
        stop.synchronize()
        return cupy.cuda.get_elapsed_time(start, stop) / count

    for values, cubin in zip(configurations, cubins, strict=True):
        if cubin is None:
            yield *values.values(), "", "compile"
            continue
        module = cupy.cuda.function.Module()
        module.load(cubin)
        function = module.get_function(name)
        try:
            time_ms = launch_ms(function, values, 1)
        except cupy.cuda.driver.CUDADriverError:
            yield *values.values(), "", "launch"
            continue
        if time_ms < HOPELESS * fastest + SAMPLE_MS:
            count = round(SAMPLE_MS / time_ms) or 1
            time_ms = statistics.median(launch_ms(function, values, count) for _ in range(SAMPLES))
        fastest = min(fastest, time_ms)
        yield *values.values(), f"{time_ms:.5g}", ""


def compile_all(name, target):
    configurations, text = CASES[name].configurations(), CASES[name].path.read_bytes()
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        cubins = pool.map(compiled, repeat(text), configurations, repeat(target), chunksize=8)
        return configurations, [*cubins]


def save(path, name, rows):
    with lzma.open(path, "wt", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([(*CASES[name].parameters, "time_ms", "failure"), *rows])


def main(folder):
    import cupy

    target = f"sm_{cupy.cuda.Device().compute_capability}"
    for name in CASES:
        rows = rows_of(name, *compile_all(name, target))
        save(Path(folder, f"{name}-{target}.csv.xz"), name, rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
