"""CuPy: pass the RawKernel itself."""

import cupy

from launchcfg import suggest

axpy = cupy.RawKernel(
    """
    extern "C" __global__ void axpy(float a, const float* x, float* y, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] += a * x[i];
    }
    """,
    "axpy",
)
n = 1_000_003
x, y = cupy.arange(n, dtype="float32"), cupy.ones(n, dtype="float32")

threads, blocks = suggest(axpy, n)
axpy((blocks,), (threads,), (cupy.float32(2), x, y, cupy.int32(n)))

assert (y == 2 * x + 1).all()
print(f"CuPy: {blocks} blocks of {threads} threads")
