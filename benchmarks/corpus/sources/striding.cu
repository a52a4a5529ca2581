// Grid-stride loops, which are right at any grid.
#include <cuda_fp16.h>

#define EACH(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)

// with: grid_stride
extern "C" __global__ void stride_fill(float* out, float value, int n) {
    EACH(i, n) out[i] = value;
}

// with: grid_stride
extern "C" __global__ void stride_saxpy(int n, float a, const float* x, float* y) {
    EACH(i, n) y[i] = a * x[i] + y[i];
}

// with: grid_stride
extern "C" __global__ void stride_copy_wide_index(const float* __restrict__ x, float* __restrict__ y, size_t n) {
    size_t step = (size_t)gridDim.x * blockDim.x;
    for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < n; i += step) y[i] = x[i];
}

// with: grid_stride
extern "C" __global__ void stride_triad_double(double* a, const double* b, const double* c, long long n) {
    for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) a[i] = b[i] + 3 * c[i];
}

// with: grid_stride most=2e7
extern "C" __global__ void stride_scale_float4(const float4* x, float4* y, float a, int n) {
    EACH(i, n) {
        float4 v = x[i];
        y[i] = make_float4(a * v.x, a * v.y, a * v.z, a * v.w);
    }
}

// with: grid_stride
extern "C" __global__ void stride_silu_half(const __half* x, __half* y, int n) {
    EACH(i, n) {
        float v = __half2float(x[i]);
        y[i] = __float2half(v / (1 + expf(-v)));
    }
}

// with: grid_stride
extern "C" __global__ void stride_threshold_bytes(const unsigned char* x, unsigned char* y, int n) {
    EACH(i, n) y[i] = x[i] > 100 ? 255 : 0;
}

// with: grid_stride most=2e7
extern "C" __global__ void stride_gather(const float* x, const int* index, float* y, int n) {
    EACH(i, n) y[i] = x[index[i]];
}

// with: grid_stride
extern "C" __global__ void stride_smooth(const float* u, float* v, int n) {
    EACH(i, n) v[i] = 0.25f * (u[max(i - 1, 0)] + 2 * u[i] + u[min(i + 1, n - 1)]);
}

// with: grid_stride most=2e7
extern "C" __global__ void stride_trigonometry(const float* x, float* y, int n) {
    EACH(i, n) y[i] = sinf(x[i]) * cosf(3 * x[i]) + logf(x[i] + 1);
}

// with: grid_stride most=1e7
extern "C" __global__ void stride_power_double(const double* x, double* y, int n) {
    EACH(i, n) y[i] = pow(x[i], 1.7) + exp(-x[i]);
}

// with: grid_stride most=4e6 steps=200
extern "C" __global__ void stride_iterate(const float* x, float* y, int steps, int n) {
    EACH(i, n) {
        float v = x[i];
        for (int s = 0; s < steps; ++s) v = v * v * 0.5f + 0.2f;
        y[i] = v;
    }
}

// with: grid_stride most=4e6
extern "C" __global__ void stride_gcd(const unsigned* a, const unsigned* b, unsigned* out, int n) {
    EACH(i, n) {
        unsigned p = a[i], q = b[i];
        while (q) {
            unsigned r = p % q;
            p = q, q = r;
        }
        out[i] = p;
    }
}

// with: grid_stride most=3e6 starts=skewed:8 columns=near:8
extern "C" __global__ void stride_spmv(const int* starts, const int* columns, const float* values, const float* x, float* y, int n) {
    EACH(row, n) {
        float sum = 0;
        for (int j = starts[row]; j < starts[row + 1]; ++j) sum += values[j] * x[columns[j]];
        y[row] = sum;
    }
}

// with: grid_stride sizes=powers shared=4*threads
extern "C" __global__ void stride_tree_sum(const float* x, float* total, int n) {
    extern __shared__ float cell[];
    float sum = 0;
    EACH(i, n) sum += x[i];
    cell[threadIdx.x] = sum;
    __syncthreads();
    for (int s = blockDim.x / 2; s > 0; s >>= 1) {
        if (threadIdx.x < s) cell[threadIdx.x] += cell[threadIdx.x + s];
        __syncthreads();
    }
    if (threadIdx.x == 0) atomicAdd(total, cell[0]);
}

// with: grid_stride most=2e7
extern "C" __global__ void stride_dot_warp_atomic(const float* a, const float* b, float* total, int n) {
    float sum = 0;
    EACH(i, n) sum += a[i] * b[i];
    for (int d = 16; d > 0; d >>= 1) sum += __shfl_down_sync(~0u, sum, d);
    if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

// with: grid_stride compare=total
extern "C" __global__ void stride_norm_partials(const double* x, double* partial, int n) {
    __shared__ double warps[32];
    double sum = 0;
    EACH(i, n) sum += x[i] * x[i];
    for (int d = 16; d > 0; d >>= 1) sum += __shfl_xor_sync(~0u, sum, d);
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int w = 1; w < blockDim.x / 32; ++w) sum += warps[w];
        partial[blockIdx.x] = sum;
    }
}

// with: grid_stride most=2e7
extern "C" __global__ void stride_max_block_atomic(const int* x, int* top, int n) {
    __shared__ int best;
    if (threadIdx.x == 0) best = 0;
    __syncthreads();
    int mine = 0;
    EACH(i, n) mine = max(mine, x[i]);
    atomicMax(&best, mine);
    __syncthreads();
    if (threadIdx.x == 0) atomicMax(top, best);
}

// with: grid_stride most=2e7
extern "C" __global__ void stride_histogram(const unsigned char* x, int* bins, int n) {
    __shared__ int local[256];
    for (int b = threadIdx.x; b < 256; b += blockDim.x) local[b] = 0;
    __syncthreads();
    EACH(i, n) atomicAdd(&local[x[i]], 1);
    __syncthreads();
    for (int b = threadIdx.x; b < 256; b += blockDim.x) atomicAdd(&bins[b], local[b]);
}

// with: grid_stride most=2e7
extern "C" __global__ void stride_interpolate_table(const float* table, const float* x, float* y, int n) {
    __shared__ float local[2049];
    for (int k = threadIdx.x; k <= 2048; k += blockDim.x) local[k] = table[k];
    __syncthreads();
    EACH(i, n) {
        float at = x[i] * 2047;
        int k = at;
        y[i] = local[k] + (at - k) * (local[k + 1] - local[k]);
    }
}

// with: grid_stride most=4e6
extern "C" __global__ void stride_pi_thread_atomic(unsigned long long* hits, int n) {
    unsigned long long mine = 0;
    EACH(i, n) {
        unsigned a = i * 2654435761u, b = (a ^ a >> 15) * 2246822519u;
        float x = a * 2.33e-10f, y = b * 2.33e-10f;
        mine += x * x + y * y < 1;
    }
    atomicAdd(hits, mine);
}

// with: grid_stride most=2e6
extern "C" __global__ void stride_square_8x8(const float* __restrict__ in, float* __restrict__ out, int n) {
    EACH(i, n) {
        float a[64];
#pragma unroll
        for (int k = 0; k < 64; ++k) a[k] = in[k * n + i];
        float trace = 0;
#pragma unroll
        for (int k = 0; k < 64; ++k) {
            float sum = 0;
#pragma unroll
            for (int j = 0; j < 8; ++j) sum += a[k / 8 * 8 + j] * a[j * 8 + k % 8];
            trace += sum * sum;
        }
        out[i] = trace;
    }
}

// with: grid_stride most=1e7
extern "C" __global__ void stride_scatter_count(const int* index, int* counts, int n) {
    EACH(i, n) atomicAdd(&counts[index[i]], 1);
}

// with: grid_stride most=2e7
extern "C" __global__ void __launch_bounds__(512) stride_momentum(float* p, float* v, const float* g, int n) {
    EACH(i, n) {
        v[i] = 0.9f * v[i] + g[i];
        p[i] -= 0.01f * v[i];
    }
}
