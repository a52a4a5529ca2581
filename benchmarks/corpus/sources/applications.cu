// Kernels as they turn up in applications, with 64-bit indices, structs and library calls.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_fp16.h>

namespace cg = cooperative_groups;

__device__ __forceinline__ long long global_id() { return blockIdx.x * (long long)blockDim.x + threadIdx.x; }

template <typename T, int N>
__device__ T coupled_oscillators(const T* in, long long i, long long n, int steps) {
    T q[N], p[N];
#pragma unroll
    for (int k = 0; k < N; ++k) q[k] = in[i] * (k + 1), p[k] = in[(i + k) % n];
    for (int s = 0; s < steps; ++s) {
#pragma unroll
        for (int k = 0; k < N; ++k) p[k] += T(0.01) * (q[(k + 1) % N] + q[(k + N - 1) % N] - 2 * q[k]);
#pragma unroll
        for (int k = 0; k < N; ++k) q[k] += T(0.01) * p[k];
    }
    T energy = 0;
#pragma unroll
    for (int k = 0; k < N; ++k) energy += p[k] * p[k] + q[k] * q[k];
    return energy;
}

// with: most=4e6 steps=8
extern "C" __global__ void oscillators_24(const float* in, float* out, int steps, long long n) {
    if (global_id() < n) out[global_id()] = coupled_oscillators<float, 24>(in, global_id(), n, steps);
}

// with: most=2e6 steps=10
extern "C" __global__ void oscillators_44(const float* in, float* out, int steps, long long n) {
    if (global_id() < n) out[global_id()] = coupled_oscillators<float, 44>(in, global_id(), n, steps);
}

// with: most=2e6 steps=20
extern "C" __global__ void oscillators_16_double(const double* in, double* out, int steps, long long n) {
    if (global_id() < n) out[global_id()] = coupled_oscillators<double, 16>(in, global_id(), n, steps);
}

// with: most=1e6 steps=4
extern "C" __global__ void oscillators_50_double(const double* in, double* out, int steps, long long n) {
    if (global_id() < n) out[global_id()] = coupled_oscillators<double, 50>(in, global_id(), n, steps);
}

// with: most=3e6
extern "C" __global__ void multiply_5x5(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int n) {
    long long i = global_id();
    if (i >= n) return;
    float p[25], q[25];
    for (int k = 0; k < 25; ++k) p[k] = a[k * n + i], q[k] = b[k * n + i];
#pragma unroll
    for (int k = 0; k < 25; ++k) {
        float sum = 0;
        for (int j = 0; j < 5; ++j) sum += p[k / 5 * 5 + j] * q[j * 5 + k % 5];
        c[k * n + i] = sum;
    }
}

// with: most=4e6
extern "C" __global__ void tiny_perceptron(const float4* x, const float* __restrict__ w, float* y, int n) {
    long long i = global_id();
    if (i >= n) return;
    float4 in = x[i];
    float hidden[24], out = 0;
#pragma unroll
    for (int h = 0; h < 24; ++h) hidden[h] = fmaxf(w[4 * h] * in.x + w[4 * h + 1] * in.y - w[4 * h + 2] * in.z - w[4 * h + 3] * in.w, 0);
#pragma unroll
    for (int g = 0; g < 16; ++g) {
        float sum = 0;
#pragma unroll
        for (int h = 0; h < 24; ++h) sum += w[96 + 24 * g + h] * hidden[h];
        out += fmaxf(sum - 1, 0);
    }
    y[i] = out;
}

// with: most=1e7
extern "C" __global__ void gamma_density_double(const double* shape, const double* x, double* out, long long n) {
    long long i = global_id();
    if (i < n) out[i] = exp((shape[i] * 5 - 1) * log(x[i]) - x[i] - lgamma(shape[i] * 5));
}

extern "C" __global__ void sigmoid_backward(const float* x, const float* upstream, float* grad, long long n) {
    long long i = global_id();
    if (i >= n) return;
    float s = 1.0f / (1.0f + expf(-x[i]));
    grad[i] = upstream[i] * s * (1 - s);
}

extern "C" __global__ void splitmix_keys(unsigned long long* keys, long long n) {
    long long i = global_id();
    if (i >= n) return;
    unsigned long long z = i * 0x9e3779b97f4a7c15ull;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ull;
    z = (z ^ z >> 27) * 0x94d049bb133111ebull;
    keys[i] = z ^ z >> 31;
}

// with: most=2e6
extern "C" __global__ void trial_division(unsigned char* prime, int n) {
    unsigned i = global_id(), v = 2 * i + 3;
    if (i >= n) return;
    bool found = false;
    for (unsigned d = 3; d * d <= v && !found; d += 2) found = v % d == 0;
    prime[i] = !found;
}

// with: most=4e6
extern "C" __global__ void random_trip_count(const unsigned* trips, const float* x, float* y, int n) {
    long long i = global_id();
    if (i >= n) return;
    float v = x[i];
    int count = trips[i] % 97 == 0 ? 600 : trips[i] % 16;
    for (int k = 0; k < count; ++k) v = sqrtf(v + 0.5f);
    y[i] = v;
}

// with: most=8e6 rounds=24
extern "C" __global__ void xorshift_rounds(const unsigned* seed, unsigned* out, int rounds, int n) {
    long long i = global_id();
    if (i >= n) return;
    unsigned s = seed[i];
    for (int r = 0; r < rounds; ++r) s ^= s << 13, s ^= s >> 17, s ^= s << 5;
    out[i] = s;
}

// with: most=4e6
extern "C" __global__ void simpson_double(const double* upper, double* area, int n) {
    long long i = global_id();
    if (i >= n) return;
    double h = upper[i] / 64, sum = 0;
#pragma unroll 1
    for (int k = 0; k <= 64; ++k) sum += (k & 1 ? 4 : 2) / (1 + k * h * k * h);
    area[i] = sum * h / 3;
}

// with: most=2e7
extern "C" __global__ void verlet_float3(float3* position, float3* velocity, const float3* force, int n) {
    long long i = global_id();
    if (i >= n) return;
    float3 p = position[i], v = velocity[i], f = force[i];
    velocity[i] = v = make_float3(v.x + 0.01f * f.x, v.y + 0.01f * f.y, v.z + 0.01f * f.z);
    position[i] = make_float3(p.x + 0.01f * v.x, p.y + 0.01f * v.y, p.z + 0.01f * v.z);
}

extern "C" __global__ void add_halves(const __half* a, const __half* b, __half* c, long long n) {
    long long i = global_id();
    if (i < n) c[i] = a[i] + b[i];
}

extern "C" __global__ void reverse_doubles(const double* x, double* y, long long n) {
    long long i = global_id();
    if (i < n) y[n - 1 - i] = x[i];
}

// with: most=3e7
extern "C" __global__ void copy_int4(const int4* x, int4* y, long long n) {
    long long i = global_id();
    if (i < n) y[i] = x[i];
}

// with: side=ceil(n^0.5) most=2e7
extern "C" __global__ void transpose_flat(const float* in, float* out, int side, int n) {
    int i = global_id();
    if (i < n) out[i % side * side + i / side] = in[i];
}

// with: most=2e7
extern "C" __global__ void scatter_random(const float* x, const int* index, float* y, int n) {
    long long i = global_id();
    if (i < n) y[index[i]] = x[index[i] & 1023];
}

// with: most=1e7
extern "C" __global__ void group_reduce_atomic(const double* x, double* total, int n) {
    __shared__ double tiles[32];
    auto block = cg::this_thread_block();
    auto tile = cg::tiled_partition<32>(block);
    double v = cg::reduce(tile, global_id() < n ? x[global_id()] : 0.0, cg::plus<double>());
    if (tile.thread_rank() == 0) tiles[tile.meta_group_rank()] = v;
    block.sync();
    if (block.thread_rank() == 0) {
        for (int w = 1; w < tile.meta_group_size(); ++w) v += tiles[w];
        atomicAdd(total, v);
    }
}

// with: sizes=powers compare=none
extern "C" __global__ void tree_argmax(const float* x, float* best, int* where, int n) {
    __shared__ float value[1024];
    __shared__ int place[1024];
    int t = threadIdx.x;
    value[t] = global_id() < n ? x[global_id()] : -1, place[t] = global_id();
    __syncthreads();
    for (int s = blockDim.x / 2; s > 0; s >>= 1) {
        if (t < s && value[t + s] > value[t]) value[t] = value[t + s], place[t] = place[t + s];
        __syncthreads();
    }
    if (t == 0) best[blockIdx.x] = value[0], where[blockIdx.x] = place[0];
}

// with: sizes=powers shared=4*threads
extern "C" __global__ void tree_total_atomic(const float* x, float* total, long long n) {
    extern __shared__ float cell[];
    unsigned t = threadIdx.x;
    cell[t] = global_id() < n ? x[global_id()] : 0;
    for (unsigned s = blockDim.x / 2; s > 0; s /= 2) {
        __syncthreads();
        if (t < s) cell[t] += cell[t + s];
    }
    if (t == 0) atomicAdd(total, cell[0]);
}

// with: shared=4*threads compare=none
extern "C" __global__ void reverse_in_block(const float* x, float* y, int n) {
    extern __shared__ float cell[];
    cell[threadIdx.x] = global_id() < n ? x[global_id()] : 0;
    __syncthreads();
    if (global_id() < n) y[global_id()] = cell[blockDim.x - 1 - threadIdx.x];
}

// with: most=2e7
extern "C" __global__ void tone_curve_1024(const float* curve, const float* x, float* y, int n) {
    __shared__ float local[1024];
    for (int k = threadIdx.x; k < 1024; k += blockDim.x) local[k] = curve[k];
    __syncthreads();
    if (global_id() < n) y[global_id()] = local[int(x[global_id()] * 1023)];
}

// with: most=4e6
extern "C" __global__ void spline_table_32k(const double* knots, const double* x, double* y, int n) {
    __shared__ double local[4000];
    for (int k = threadIdx.x; k < 4000; k += blockDim.x) local[k] = knots[k];
    __syncthreads();
    if (global_id() >= n) return;
    double at = x[global_id()] * 999, t = at - int(at), *c = local + 4 * int(at);
    y[global_id()] = ((c[3] * t + c[2]) * t + c[1]) * t + c[0];
}

// with: most=1e6 shared=8*threads sites=1024
extern "C" __global__ void nearest_site_tiled(const float2* point, const float2* site, float* distance, int sites, int n) {
    extern __shared__ float2 pair[];
    float2 p = point[min((int)global_id(), n - 1)];
    float best = 1e9f;
    for (int base = 0; base < sites; base += blockDim.x) {
        pair[threadIdx.x] = site[min(base + threadIdx.x, sites - 1)];
        __syncthreads();
        for (int j = 0; j < blockDim.x; ++j)
            best = fminf(best, (pair[j].x - p.x) * (pair[j].x - p.x) + (pair[j].y - p.y) * (pair[j].y - p.y));
        __syncthreads();
    }
    if (global_id() < n) distance[global_id()] = best;
}

// with: most=2e6 passes=12
extern "C" __global__ void fixed_tile_passes(const float* weights, const float* x, float* y, int passes, int n) {
    __shared__ float tile[32];
    float v = global_id() < n ? x[global_id()] : 0, sum = 0;
    for (int pass = 0; pass < passes; ++pass) {
        if (threadIdx.x < 32) tile[threadIdx.x] = weights[pass * 32 + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < 32; ++j) sum += fabsf(v - tile[j]);
        __syncthreads();
    }
    if (global_id() < n) y[global_id()] = sum;
}

// with: most=2e7 shared=8*threads+32
extern "C" __global__ void wave_tile_double(const double* u, double* previous, int n) {
    extern __shared__ double wide[];
    long long first = blockIdx.x * (long long)blockDim.x - 2;
    for (int k = threadIdx.x; k < blockDim.x + 4; k += blockDim.x) wide[k] = first + k >= 0 && first + k < n ? u[first + k] : 0;
    __syncthreads();
    const double* c = wide + threadIdx.x + 2;
    if (global_id() < n) previous[global_id()] = 0.1 * (16 * (c[-1] + c[1]) - c[-2] - c[2]) - c[0] - previous[global_id()];
}

// with: grid_stride most=2e7
extern "C" __global__ void stride_histogram_2048(const unsigned* x, unsigned* bins, size_t n) {
    __shared__ unsigned local[2048];
    for (int b = threadIdx.x; b < 2048; b += blockDim.x) local[b] = 0;
    __syncthreads();
    for (size_t i = global_id(); i < n; i += (size_t)blockDim.x * gridDim.x) atomicAdd(local + x[i] % 2048, 1);
    __syncthreads();
    for (int b = threadIdx.x; b < 2048; b += blockDim.x)
        if (local[b]) atomicAdd(bins + b, local[b]);
}

// with: grid_stride
extern "C" __global__ void stride_group_add(const float* a, const float* b, float* c, size_t n) {
    auto grid = cg::this_grid();
    for (size_t i = grid.thread_rank(); i < n; i += grid.size()) c[i] = a[i] + b[i];
}

// with: grid_stride most=2e6 steps=6
extern "C" __global__ void stride_oscillators(const float* in, float* out, int steps, long long n) {
    for (long long i = global_id(); i < n; i += (long long)blockDim.x * gridDim.x)
        out[i] = coupled_oscillators<float, 28>(in, i, n, steps);
}

// with: grid_stride most=8e6 side=ceil(n^0.5)
extern "C" __global__ void stride_burning_ship(int* escape, int side, int n) {
    for (int i = global_id(); i < n; i += blockDim.x * gridDim.x) {
        float cx = 3.5f * (i % side) / side - 2.2f, cy = 3.0f * (i / side) / side - 2, x = 0, y = 0;
        int k = 0;
        for (; k < 128 && x * x + y * y < 4; ++k) {
            float t = x * x - y * y + cx;
            y = 2 * fabsf(x * y) + cy, x = t;
        }
        escape[i] = k;
    }
}

// with: grid_stride sizes=powers shared=4*threads compare=total
extern "C" __global__ void stride_tree_partials(const float* a, const float* b, float* partial, long long n) {
    extern __shared__ float cell[];
    float sum = 0;
    for (long long i = global_id(); i < n; i += (long long)blockDim.x * gridDim.x) sum += a[i] * b[i];
    cell[threadIdx.x] = sum;
    for (int s = blockDim.x / 2; s > 0; s /= 2) {
        __syncthreads();
        if (threadIdx.x < s) cell[threadIdx.x] += cell[threadIdx.x + s];
    }
    if (threadIdx.x == 0) partial[blockIdx.x] = cell[0];
}

// with: grid_stride most=8e6
extern "C" __global__ void stride_fma_chain(const float* x, float* y, int n) {
    for (int i = global_id(); i < n; i += blockDim.x * gridDim.x) {
        float v = x[i];
#pragma unroll
        for (int k = 0; k < 128; ++k) v = fmaf(v, 0.99f, 0.003f);
        y[i] = v;
    }
}

// with: most=1e7
extern "C" __global__ void plane_copy_float4(const float4* in, float4* out, size_t nx, size_t ny) {
    size_t x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < nx && y < ny) out[y * nx + x] = in[y * nx + (nx - 1 - x)];
}

extern "C" __global__ void plane_threshold(const unsigned char* in, unsigned char* out, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < nx && y < ny) out[y * nx + x] = in[y * nx + x] > 90 ? 255 : 0;
}

extern "C" __global__ void plane_add_row_bias(const float* in, const float* bias, float* out, long long nx, long long ny) {
    long long x = global_id(), y = blockIdx.y * (long long)blockDim.y + threadIdx.y;
    if (x < nx && y < ny) out[y * nx + x] = fmaxf(in[y * nx + x] + bias[x], 0);
}

extern "C" __global__ void plane_scatter_transpose(const float* __restrict__ in, float* __restrict__ out, size_t nx, size_t ny) {
    size_t x = global_id(), y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < nx && y < ny) out[x * ny + y] = in[y * nx + x];
}

extern "C" __global__ void plane_gather_transpose(const float* in, float* out, int nx, int ny) {
    int x = global_id(), y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < nx && y < ny) out[y * nx + x] = 2 * in[x * ny + y];
}

// with: most=1e7
extern "C" __global__ void plane_column_major_fill(double* out, int nx, int ny) {
    int x = global_id(), y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < nx && y < ny) out[x * ny + y] = x == y ? 1.0 : 0.5;
}

// with: most=1e7
extern "C" __global__ void plane_gauss_5x5(const float* __restrict__ in, float* __restrict__ out, int nx, int ny) {
    int x = global_id(), y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float sum = 0;
    for (int j = -2; j <= 2; ++j)
        for (int i = -2; i <= 2; ++i)
            sum += in[min(max(y + j, 0), ny - 1) * nx + min(max(x + i, 0), nx - 1)] * ((3 - abs(i)) * (3 - abs(j)) / 81.0f);
    out[y * nx + x] = sum;
}

// with: most=2e6 depth=64
extern "C" __global__ void plane_matmul_double(const double* a, const double* b, double* c, int depth, int nx, int ny) {
    int col = global_id(), row = blockIdx.y * blockDim.y + threadIdx.y;
    if (col >= nx || row >= ny) return;
    double sum = 0;
    for (int k = 0; k < depth; ++k) sum += a[row * depth + k] * b[k * nx + col];
    c[row * nx + col] = sum;
}

extern "C" __global__ void plane_upsample(const float* in, float* out, int nx, int ny) {
    int x = global_id(), y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float u = 0.4f * x, v = 0.4f * y, s = u - int(u), t = v - int(v);
    const float* p = in + int(v) * nx + int(u);
    out[y * nx + x] = (1 - t) * ((1 - s) * p[0] + s * p[1]) + t * ((1 - s) * p[nx] + s * p[nx + 1]);
}

// with: most=3e6 steps=5
extern "C" __global__ void plane_oscillators(const float* in, float* out, int steps, int nx, int ny) {
    int x = global_id(), y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < nx && y < ny) out[y * nx + x] = coupled_oscillators<float, 30>(in, y * nx + x, nx * ny, steps);
}
