"""PyCUDA: pass the Function."""

import numpy
import pycuda.autoprimaryctx
import pycuda.driver
from pycuda.compiler import SourceModule

from launchcfg import suggest

axpy = SourceModule(
    """
    __global__ void axpy(float a, const float* x, float* y, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] += a * x[i];
    }
    """
).get_function("axpy")
n = 1_000_003
x, y = numpy.arange(n, dtype="float32"), numpy.ones(n, dtype="float32")

threads, blocks = suggest(axpy, n)
arguments = numpy.float32(2), pycuda.driver.In(x), pycuda.driver.InOut(y), numpy.int32(n)
axpy(*arguments, block=(threads, 1, 1), grid=(blocks, 1))

assert (y == 2 * x + 1).all()
print(f"PyCUDA: {blocks} blocks of {threads} threads")
