// Grid-stride kernels.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define CUDA_KERNEL_LOOP(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)
#define KERNEL_LOOP_64(i, n) \
    for (long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += (long long)blockDim.x * gridDim.x)

__device__ inline float reduce_warp(float v) {
    for (int offset = warpSize / 2; offset > 0; offset /= 2) v += __shfl_down_sync(0xffffffff, v, offset);
    return v;
}

// with: grid_stride channels=64 area=784
extern "C" __global__ void prelu_forward(int n, int channels, int area, const float* in, float* out, const float* slope) {
    CUDA_KERNEL_LOOP(index, n) {
        int c = (index / area) % channels;
        out[index] = in[index] > 0.4f ? in[index] : in[index] * slope[c];
    }
}

// with: grid_stride most=2e7 rate=0.0001 grad=halves
extern "C" __global__ void lion_mixed_precision(float* master, float* momentum, const __nv_bfloat16* grad, __nv_bfloat16* weight, float rate, long long n) {
    KERNEL_LOOP_64(i, n) {
        float g = __bfloat162float(grad[i]), m = momentum[i];
        float w = master[i] * (1 - 0.01f * rate) - copysignf(rate, 0.9f * m + 0.1f * g);
        momentum[i] = 0.99f * m + 0.01f * g;
        master[i] = w;
        weight[i] = __float2bfloat16(w);
    }
}

// with: grid_stride
extern "C" __global__ void unscale_and_check(const float* grad, float* unscaled, const float* inverse_scale, int* found_inf, size_t n) {
    const size_t stride = (size_t)blockDim.x * gridDim.x;
    for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride) {
        if (!isfinite(grad[i])) *found_inf = 1;
        unscaled[i] = grad[i] * *inverse_scale;
    }
}

// with: grid_stride per_thread=2 pairs=n//2 columns=384
extern "C" __global__ void bias_residual_half2(const __half2* x, const __half2* bias, const __half2* residual, __half2* y, int columns, int pairs) {
    CUDA_KERNEL_LOOP(i, pairs) y[i] = __hadd2(__hadd2(x[i], bias[i % columns]), residual[i]);
}

// with: grid_stride most=2e7 heads=12 length=128 dim=64
extern "C" __global__ void split_heads_permute(const float* in, float* out, int heads, int length, int dim, long long n) {
    KERNEL_LOOP_64(i, n) {
        long long d = i % dim, t = i / dim % length, h = i / dim / length % heads, batch = i / dim / length / heads;
        out[i] = in[((batch * length + t) * heads + h) * dim + d];
    }
}

// with: grid_stride most=8e6 side=28 window=3
extern "C" __global__ void average_pool_forward(const float* bottom, float* top, int side, int window, int n) {
    CUDA_KERNEL_LOOP(index, n) {
        int pw = index % side, ph = index / side % side, wide = 2 * side;
        int h_end = min(2 * ph + window, wide), w_end = min(2 * pw + window, wide);
        const float* plane = bottom + index / side / side * wide * wide;
        float total = 0;
        for (int h = 2 * ph; h < h_end; ++h)
            for (int w = 2 * pw; w < w_end; ++w) total += plane[h * wide + w];
        top[index] = total / ((h_end - 2 * ph) * (w_end - 2 * pw));
    }
}

// with: grid_stride most=2e7 classes=80 targets=below:80 gamma=1.5 alpha=0.25
extern "C" __global__ void focal_loss_forward(const float* logits, const int* targets, float* losses, int classes, float gamma, float alpha, int n) {
    CUDA_KERNEL_LOOP(i, n) {
        float p = 1.f / (1.f + expf(-logits[i]));
        if (targets[i / classes] == i % classes) losses[i] = -alpha * powf(1 - p, gamma) * logf(fmaxf(p, 1e-30f));
        else losses[i] = -(1 - alpha) * powf(p, gamma) * log1pf(-p);
    }
}

// with: grid_stride most=1e7 dim=64 bags=rows:4 items=below:100000
extern "C" __global__ void embedding_bag_sum(const float* __restrict__ table, const int* __restrict__ bags, const int* __restrict__ items, float* out, int dim, int n) {
    CUDA_KERNEL_LOOP(i, n) {
        int bag = i / dim, d = i % dim;
        float sum = 0;
        for (int j = bags[bag]; j < bags[bag + 1]; j++) sum += table[items[j] * dim + d];
        out[i] = sum;
    }
}

// with: grid_stride most=1.5e7 alpha=0.001 sizes=powers shared=8*threads
extern "C" __global__ void conjugate_gradient_update(double* x, double* r, const double* p, const double* ap, double* norm, double alpha, int n) {
    extern __shared__ double cache[];
    double local = 0;
    CUDA_KERNEL_LOOP(i, n) {
        x[i] += alpha * p[i];
        r[i] -= alpha * ap[i];
        local += r[i] * r[i];
    }
    cache[threadIdx.x] = local;
    for (int active = blockDim.x / 2; active != 0; active /= 2) {
        __syncthreads();
        if (threadIdx.x < active) cache[threadIdx.x] += cache[threadIdx.x + active];
    }
    if (threadIdx.x == 0) atomicAdd(norm, cache[0]);
}

// with: grid_stride most=2e7
extern "C" __global__ void cosine_similarity_sums(const __half* a, const __half* b, float* sums, int n) {
    float ab = 0, aa = 0, bb = 0;
    CUDA_KERNEL_LOOP(i, n) {
        float u = __half2float(a[i]), v = __half2float(b[i]);
        ab += u * v, aa += u * u, bb += v * v;
    }
    ab = reduce_warp(ab), aa = reduce_warp(aa), bb = reduce_warp(bb);
    if (threadIdx.x % warpSize == 0) atomicAdd(sums, ab), atomicAdd(sums + 1, aa), atomicAdd(sums + 2, bb);
}

// with: grid_stride compare=total ship_day=below:2500 quantity=below:50
extern "C" __global__ void filtered_revenue(const int* ship_day, const int* quantity, const float* price, const float* discount, float* partial, int n) {
    __shared__ float per_warp[32];
    float revenue = 0;
    CUDA_KERNEL_LOOP(row, n) {
        if (ship_day[row] >= 730 && ship_day[row] < 1095 && quantity[row] < 24) revenue += price[row] * discount[row];
    }
    revenue = reduce_warp(revenue);
    if (threadIdx.x % 32 == 0) per_warp[threadIdx.x / 32] = revenue;
    __syncthreads();
    if (threadIdx.x >= 32) return;
    revenue = reduce_warp(threadIdx.x < blockDim.x / 32 ? per_warp[threadIdx.x] : 0);
    if (threadIdx.x == 0) partial[blockIdx.x] = revenue;
}

// with: grid_stride most=2e7
extern "C" __global__ void hyperloglog_sketch(const unsigned long long* keys, int* sketch, int n) {
    __shared__ int ranks[4096];
    for (int j = threadIdx.x; j < 4096; j += blockDim.x) ranks[j] = 0;
    __syncthreads();
    CUDA_KERNEL_LOOP(i, n) {
        unsigned long long h = (keys[i] ^ keys[i] >> 33) * 0xc4ceb9fe1a85ec53ull;
        atomicMax(&ranks[h >> 52], __clzll(h << 12 | 2048) + 1);
    }
    __syncthreads();
    for (int j = threadIdx.x; j < 4096; j += blockDim.x)
        if (ranks[j] > 0) atomicMax(&sketch[j], ranks[j]);
}

// with: grid_stride most=5e6 k=9
extern "C" __global__ void count_kmers(const unsigned char* bases, unsigned* counts, int k, int n) {
    CUDA_KERNEL_LOOP(start, n - k + 1) {
        unsigned code = 0;
        for (int j = 0; j < k; j++) code = code << 2 | (bases[start + j] >> 1 & 3);
        atomicAdd(&counts[code], 1u);
    }
}

// with: grid_stride most=4e6
extern "C" __global__ void hook_components(const int* from, const int* to, const int* label, int* parent, int n) {
    int tid = threadIdx.x + blockIdx.x * blockDim.x;
    while (tid < n) {
        int a = label[from[tid]], b = label[to[tid]];
        if (a != b) atomicMax(&parent[min(a, b)], max(a, b));
        tid += blockDim.x * gridDim.x;
    }
}

// with: grid_stride most=1e7 diagonals=7 offsets=below:2000
extern "C" __global__ void spmv_diagonals(const int* offsets, const double* data, const double* x, double* y, int diagonals, int n) {
    CUDA_KERNEL_LOOP(row, n) {
        double sum = 0;
        for (int d = 0; d < diagonals; d++) {
            int col = row + offsets[d] - 1000;
            if (col >= 0 && col < n) sum += data[(size_t)d * n + row] * x[col];
        }
        y[row] = sum;
    }
}

// with: grid_stride most=1e6 steps=48
extern "C" __global__ void heston_paths(float* payoff, int steps, int n) {
    const float dt = 1.0f / steps;
    CUDA_KERNEL_LOOP(path, n) {
        unsigned long long state = path * 0x9e3779b97f4a7c15ull + 1;
        auto uniform = [&] { return state = state * 6364136223846793005ull + 1442695040888963407ull, ((state >> 41) + 1) / 8388608.f; };
        float log_s = 0, v = 0.04f;
        for (int t = 0; t < steps; t++) {
            float radius = sqrtf(-2 * logf(uniform())), s, c, root = sqrtf(v * dt);
            __sincosf(6.2831853f * uniform(), &s, &c);
            log_s += (0.02f - v / 2) * dt + root * radius * c;
            v = fabsf(v + 1.5f * (0.04f - v) * dt + 0.3f * root * radius * (0.714f * s - 0.7f * c));
        }
        payoff[path] = fmaxf(expf(log_s) - 1, 0);
    }
}

// with: grid_stride most=5e6
extern "C" __global__ void geodetic_to_cartesian(const double* lat, const double* lon, const double* height, double3* xyz, int n) {
    CUDA_KERNEL_LOOP(i, n) {
        double s = sin(lat[i]), c = cos(lat[i]), radius = 6378137.0 / sqrt(1 - 0.00669438 * s * s);
        xyz[i] = make_double3((radius + height[i]) * c * cos(lon[i]), (radius + height[i]) * c * sin(lon[i]), (radius * 0.99330562 + height[i]) * s);
    }
}

// with: grid_stride most=2e6 corners=40
extern "C" __global__ void point_in_polygon(const float2* points, const float2* polygon, unsigned char* inside, int corners, int n) {
    __shared__ float2 ring[64];
    for (int j = threadIdx.x; j < corners; j += blockDim.x) ring[j] = polygon[j];
    __syncthreads();
    CUDA_KERNEL_LOOP(i, n) {
        float2 p = points[i];
        bool odd = false;
        for (int a = 0, b = corners - 1; a < corners; b = a++)
            if ((ring[a].y > p.y) != (ring[b].y > p.y) && p.x < (ring[b].x - ring[a].x) * (p.y - ring[a].y) / (ring[b].y - ring[a].y) + ring[a].x)
                odd = !odd;
        inside[i] = odd;
    }
}

// with: grid_stride most=2e7 target=7
extern "C" __global__ void apply_qubit_gate(double2* amplitudes, int target, long long n) {
    const long long bit = 1ll << target;
    KERNEL_LOOP_64(pair, n / 2) {
        long long low = (pair >> target << (target + 1)) | (pair & (bit - 1));
        double2 a = amplitudes[low], b = amplitudes[low | bit];
        amplitudes[low] = make_double2(0.8 * a.x + 0.6 * b.y, 0.8 * a.y - 0.6 * b.x);
        amplitudes[low | bit] = make_double2(0.8 * b.x + 0.6 * a.y, 0.8 * b.y - 0.6 * a.x);
    }
}

// with: grid_stride most=1.5e5 steps=12
extern "C" __global__ void __launch_bounds__(1024) coagulation_bins(const float* __restrict__ in, float* __restrict__ out, int steps, int n) {
    CUDA_KERNEL_LOOP(cell, n) {
        float bins[64];
#pragma unroll
        for (int b = 0; b < 64; b++) bins[b] = in[b * n + cell];
        for (int s = 0; s < steps; s++) {
            float total = 0;
#pragma unroll
            for (int b = 0; b < 64; b++) total += bins[b];
#pragma unroll
            for (int b = 63; b > 0; b--) bins[b] += 1e-3f * (bins[b / 2] * bins[(b - 1) / 2] - bins[b] * total);
        }
#pragma unroll
        for (int b = 0; b < 64; b++) out[b * n + cell] = bins[b];
    }
}

// with: grid_stride most=3e6
extern "C" __global__ void multiply_256_bit(const unsigned* a, const unsigned* b, unsigned* product, int n) {
    CUDA_KERNEL_LOOP(i, n) {
        unsigned x[8], r[16] = {};
        for (int j = 0; j < 8; j++) x[j] = a[j * n + i];
#pragma unroll
        for (int k = 0; k < 8; k++) {
            unsigned long long carry = 0, y = b[k * n + i];
            for (int j = 0; j < 8; j++) carry += x[j] * y + r[j + k], r[j + k] = carry, carry >>= 32;
            r[k + 8] = carry;
        }
        for (int j = 0; j < 16; j++) product[j * n + i] = r[j];
    }
}

// with: grid_stride per_thread=16 vectors=n//16
extern "C" __global__ void xor_parity_stripe(const uint4* __restrict__ a, const uint4* __restrict__ b, const uint4* __restrict__ c, uint4* __restrict__ parity, int vectors) {
#pragma unroll 2
    CUDA_KERNEL_LOOP(i, vectors) {
        uint4 p = a[i], q = b[i], r = c[i];
        parity[i] = make_uint4(p.x ^ q.x ^ r.x, p.y ^ q.y ^ r.y, p.z ^ q.z ^ r.z, p.w ^ q.w ^ r.w);
    }
}
