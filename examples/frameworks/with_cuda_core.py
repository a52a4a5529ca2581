"""cuda.core: pass the Kernel, and keep its ObjectCode, where its machine code is found."""

import cupy
from cuda.core import Device, LaunchConfig, Program, ProgramOptions, launch

from launchcfg import suggest

SOURCE = """
extern "C" __global__ void axpy(float a, const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}
"""
device = Device()
device.set_current()
stream = device.create_stream()
module = Program(SOURCE, "c++", ProgramOptions(arch=f"sm_{device.arch}")).compile("cubin")
axpy = module.get_kernel("axpy")
n = 1_000_003
x, y = cupy.arange(n, dtype="float32"), cupy.ones(n, dtype="float32")
device.sync()

threads, blocks = suggest(axpy, n)
config = LaunchConfig(grid=blocks, block=threads)
launch(stream, config, axpy, cupy.float32(2), x.data.ptr, y.data.ptr, cupy.int32(n))

stream.sync()
assert (y == 2 * x + 1).all()
print(f"cuda.core: {blocks} blocks of {threads} threads")
