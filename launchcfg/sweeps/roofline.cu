// The fastest that a device copies and multiplies. Compiled as CUDA and as HIP.

extern "C" __global__ void ceiling_copy(const float4* in, float4* out)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i];
}

// 64 multiply-adds a round, in chains enough to hide their latency.
template <class Real> __device__ void multiply_add(float* out, Real factor, int rounds)
{
    Real chains[16];
    for (int k = 0; k < 16; k++)
        chains[k] = threadIdx.x + k;
#pragma unroll 4
    for (int step = 0; step < rounds; step++) {
#pragma unroll
        for (int k = 0; k < 64; k++)
            chains[k % 16] = chains[k % 16] * factor + Real(1);
    }
    Real sum = 0;
    for (int k = 0; k < 16; k++)
        sum += chains[k];
    out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

extern "C" __global__ void ceiling_fma(float* out, float factor, int rounds)
{
    multiply_add<float>(out, factor, rounds);
}

extern "C" __global__ void ceiling_fma_f64(float* out, float factor, int rounds)
{
    multiply_add<double>(out, factor, rounds);
}
