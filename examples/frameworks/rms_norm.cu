// RMS normalisation of bf16 rows, with one block for each row. The block is any number of warps.
#include <cuda_bf16.h>

__device__ float warp_sum(float value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(0xffffffff, value, distance);
    return value;
}

__global__ void rms_norm(const __nv_bfloat16* in, __nv_bfloat16* out, int columns)
{
    __shared__ float partial[32];
    in += (size_t)blockIdx.x * columns;
    out += (size_t)blockIdx.x * columns;

    float squares = 0;
    for (int i = threadIdx.x; i < columns; i += blockDim.x) {
        float value = __bfloat162float(in[i]);
        squares += value * value;
    }
    squares = warp_sum(squares);
    int lane = threadIdx.x % 32;
    if (lane == 0)
        partial[threadIdx.x / 32] = squares;
    __syncthreads();
    squares = warp_sum(lane < blockDim.x / 32 ? partial[lane] : 0);

    float scale = rsqrtf(squares / columns + 1e-6f);
    for (int i = threadIdx.x; i < columns; i += blockDim.x)
        out[i] = __float2bfloat16(__bfloat162float(in[i]) * scale);
}
