"""Any other framework: offer `__launchcfg_kernel__`, here from a bare driver handle."""

import cupy

from launchcfg import Kernel, suggest


class MyKernel:
    def __init__(self, function):
        self._function = function
        self._described = Kernel.from_handle(function.ptr, kind="CUfunction")

    def __launchcfg_kernel__(self):
        # Better still, return `load(binary, name)`: then the kernel's code counts too.
        return self._described

    def __call__(self, n, *arguments):
        threads, blocks = suggest(self, n)
        if blocks:
            self._function((blocks,), (threads,), (*arguments, cupy.int32(n)))


SOURCE = """
extern "C" __global__ void count(int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = i;
}
"""
out = cupy.zeros(1_000_003, dtype="int32")
count = MyKernel(cupy.RawKernel(SOURCE, "count").kernel)
count(out.size, out)

assert (out == cupy.arange(out.size)).all()
print(f"handle: {suggest(count, out.size)}")
