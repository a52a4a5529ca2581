"""Numba: pass the compiled kernel. On AMD, write `from numba import hip as cuda`."""

import numpy
from numba import cuda

from launchcfg import suggest


@cuda.jit("void(float32, float32[::1], float32[::1])")
def axpy(a, x, y):
    i = cuda.grid(1)
    if i < y.size:
        y[i] += a * x[i]


n = 1_000_003
x = numpy.arange(n, dtype="float32")
y = cuda.to_device(numpy.ones(n, dtype="float32"))

threads, blocks = suggest(axpy, n)
axpy[blocks, threads](2, cuda.to_device(x), y)

assert (y.copy_to_host() == 2 * x + 1).all()
print(f"Numba: {blocks} blocks of {threads} threads")
