"""A kernel of the user's own and some of the framework's, in the framework that is named."""

import sys

N, REPEATS = 1 << 24, 20


def with_cupy():
    import cupy

    source = """extern "C" __global__ void scale(const float* x, float* y, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] = 3 * x[i];
    }"""
    scale = cupy.RawKernel(source, "scale")
    x = cupy.arange(N, dtype=cupy.float32)
    y = cupy.empty_like(x)
    for _ in range(REPEATS):
        scale((N // 32,), (32,), (x, y, cupy.int32(N)))
    return bool((y == 3 * x).all())


def with_numba():
    import numpy as np
    from numba import cuda

    @cuda.jit
    def scale(x, y):
        i = cuda.grid(1)
        if i < x.size:
            y[i] = 3 * x[i]

    values = np.arange(N, dtype=np.float32)
    x, y = cuda.to_device(values), cuda.device_array_like(values)
    for _ in range(REPEATS):
        scale[N // 32, 32](x, y)
    return np.allclose(y.copy_to_host(), 3 * values)


def with_torch():
    import torch

    source = """__global__ void scale(const float* x, float* y, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] = 3 * x[i];
    }"""
    scale = torch.cuda._compile_kernel(source, "scale")
    x = torch.arange(N, dtype=torch.float32, device="cuda")
    y = torch.empty_like(x)
    for _ in range(REPEATS):
        scale((N // 32, 1, 1), (32, 1, 1), [x, y, N])
        torch.relu(x.view(4096, 4096) @ y.view(4096, 4096)[:, :64])
    return torch.equal(y, 3 * x)


if not globals()[f"with_{sys.argv[1]}"]():
    raise SystemExit("wrong")
print("right")
