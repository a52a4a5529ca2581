"""Numba kernels launched with `suggest`, beside Numba's own `forall`. Needs numba-cuda and CuPy.

    python -m benchmarks.numba_forall

Device time comes from graph replays, and the score is the best block's time over the chosen one's.
Wall time is per launch in a plain Python loop, with the sizing call inside it.
"""

import math
import statistics
import time
import warnings

import cupy
from numba import cuda

from launchcfg import suggest

SIZES = (3_000, 40_000, 500_000, 4_000_000, 30_000_000)
ROUNDS, LAUNCHES = 5, 10


def axpy(x, y):
    i = cuda.grid(1)
    if i < y.size:
        y[i] += x[i] + x[i]


def sine(x, y):
    i = cuda.grid(1)
    if i < y.size:
        y[i] = math.sin(x[i]) * math.exp(x[i])


def smooth(x, y):
    i = cuda.grid(1)
    if 2 <= i < y.size - 2:
        y[i] = x[i - 2] + x[i - 1] + x[i] + x[i + 1] + x[i + 2]


def escape(x, y):
    i = cuda.grid(1)
    if i < y.size:
        value, steps = x[i], 0
        while value < 2 and steps < 64:
            value, steps = value * value + x[i], steps + 1
        y[i] = steps


def device_us(launchers, stream):
    graphs = {}
    for label, launch in launchers.items():
        stream.begin_capture()
        for _ in range(LAUNCHES):
            launch()
        graphs[label] = stream.end_capture()
    samples = {label: [] for label in graphs}
    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    for _ in range(ROUNDS):
        for label, graph in graphs.items():
            graph.launch(stream)
            graph.launch(stream)
            start.record(stream)
            graph.launch(stream)
            end.record(stream)
            end.synchronize()
            samples[label].append(cupy.cuda.get_elapsed_time(start, end) * 1000 / LAUNCHES)
    return {label: statistics.median(times) for label, times in samples.items()}


def wall_us(launch, stream):
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        for _ in range(100):
            launch()
        stream.synchronize()
        times.append((time.perf_counter() - start) / 100 * 1e6)
    return statistics.median(times)


def compare(function, n, stream):
    queue = cuda.external_stream(stream.ptr)
    x = cuda.as_cuda_array(cupy.random.default_rng(0).random(n, dtype="float32"))
    y = cuda.as_cuda_array(cupy.zeros(n, dtype="float32"))
    cuda.synchronize()
    kernel = function.specialize(x, y)

    def with_suggest():
        threads, blocks = suggest(kernel, n)
        kernel[blocks, threads, queue](x, y)

    launchers = {"forall": lambda: kernel.forall(n, stream=queue)(x, y), "suggest": with_suggest}
    wall = [wall_us(launch, stream) for launch in launchers.values()]
    for size in range(32, 1025, 32):
        launchers[size] = lambda size=size: kernel[-(-n // size), size, queue](x, y)
    times = device_us(launchers, stream)
    return *(min(times.values()) / times[rule] for rule in ("forall", "suggest")), *wall


def main():
    warnings.filterwarnings("ignore", "(?s).*Grid size")
    stream = cupy.cuda.Stream(non_blocking=True)
    print(f"{'':19}{'score':>18}{'wall us':>18}\n{'':19}" + f"{'forall':>9}{'suggest':>9}" * 2)
    rows = []
    for function in map(cuda.jit, (axpy, sine, smooth, escape)):
        for n in SIZES:
            rows.append(compare(function, n, stream))
            print(f"{function.__name__:8}{n:11,}" + "".join(f"{each:9.3f}" for each in rows[-1]))
    means = map(statistics.geometric_mean, zip(*rows, strict=True))
    print(f"{'geometric mean':19}" + "".join(f"{each:9.3f}" for each in means))


if __name__ == "__main__":
    main()
