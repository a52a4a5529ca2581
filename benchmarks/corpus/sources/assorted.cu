// A second set of every kind, in another style of indexing.
#include <cuda_fp16.h>

#define INDEX const int i = threadIdx.x + blockIdx.x * blockDim.x
#define INSIDE \
    INDEX;     \
    if (i >= n) return
#define STRIDE for (size_t i = threadIdx.x + (size_t)blockIdx.x * blockDim.x; i < n; i += (size_t)gridDim.x * blockDim.x)
#define PIXEL                                              \
    const int col = threadIdx.x + blockIdx.x * blockDim.x; \
    const int row = threadIdx.y + blockIdx.y * blockDim.y; \
    if (col >= nx || row >= ny) return
#define VOXEL                                                \
    const int layer = threadIdx.z + blockIdx.z * blockDim.z; \
    PIXEL;                                                   \
    if (layer >= nz) return;                                 \
    const size_t at = ((size_t)layer * ny + row) * nx + col

extern "C" __global__ void linspace_double(double* out, double step, int n) {
    INSIDE;
    out[i] = 0.5 + step * i;
}

extern "C" __global__ void select_where(const unsigned char* mask, const float* a, const float* b, float* out, int n) {
    INSIDE;
    out[i] = mask[i] & 1 ? a[i] : b[i];
}

extern "C" __global__ void quantise_int8(const float* x, char* q, int n) {
    INSIDE;
    q[i] = __float2int_rn(fminf(x[i] * 127, 127));
}

// with: per_thread=2 pairs=n//2
extern "C" __global__ void swap_double2(double2* a, double2* b, int pairs) {
    INDEX;
    if (i >= pairs) return;
    double2 kept = a[i];
    a[i] = b[i], b[i] = kept;
}

extern "C" __global__ void increment_in_place(unsigned* counts, int n) {
    INSIDE;
    counts[i] += 1;
}

// with: most=2e7
extern "C" __global__ void split_complex(const float2* z, float* size, float* phase, int n) {
    INSIDE;
    size[i] = hypotf(z[i].x, z[i].y), phase[i] = atan2f(z[i].y, z[i].x);
}

// with: most=2e7
extern "C" __global__ void derivative_eighth_order(const double* u, double* du, int n) {
    INSIDE;
    if (i < 4 || i >= n - 4) return;
    du[i] = 0.8 * (u[i + 1] - u[i - 1]) - 0.2 * (u[i + 2] - u[i - 2]) + 0.038 * (u[i + 3] - u[i - 3]) - 0.0036 * (u[i + 4] - u[i - 4]);
}

// with: most=1e7 window=20
extern "C" __global__ void rolling_maximum(const float* x, float* y, int window, int n) {
    INSIDE;
    float top = 0;
    for (int j = max(0, i - window); j <= i; ++j) top = fmaxf(top, x[j]);
    y[i] = top;
}

// with: most=1e7
extern "C" __global__ void compose_permutations(const int* p, const int* q, const double* x, double* y, int n) {
    INSIDE;
    y[i] = x[q[p[i]]];
}

// with: most=1e7 rows=near:16
extern "C" __global__ void spmv_coordinates(const int* rows, const int* columns, const float* values, const float* x, float* y, int n) {
    INSIDE;
    atomicAdd(y + rows[i], values[i] * x[columns[i]]);
}

// with: most=3e6 starts=rows:6
extern "C" __global__ void relax_edges(const int* starts, const int* targets, const int* depth, int* next, int n) {
    INSIDE;
    if (depth[i] % 4) return;
    for (int e = starts[i]; e < starts[i + 1]; ++e) atomicMax(next + targets[e], depth[i] + 1);
}

// with: most=2e6 trees=8
extern "C" __global__ void forest_predict(const float* features, const float* split, float* vote, int trees, int n) {
    INSIDE;
    float sum = 0;
    for (int t = 0; t < trees; ++t) {
        int node = 1;
        while (node < 1024) node = 2 * node + (features[(node & 7) * n + i] > split[t * 2048 + node]);
        sum += split[t * 2048 + node];
    }
    vote[i] = sum;
}

// with: most=2e7
extern "C" __global__ void softplus_mish(const float* x, float* y, int n) {
    INSIDE;
    y[i] = x[i] * tanhf(log1pf(expf(x[i])));
}

// with: most=1e7
extern "C" __global__ void planck_double(const double* wavelength, double* radiance, int n) {
    INSIDE;
    double w = wavelength[i] + 0.2;
    radiance[i] = 1.19 / (w * w * w * w * w * expm1(2.49 / w));
}

// with: most=4e6 terms=120
extern "C" __global__ void chebyshev_series(const float* x, const float* c, float* y, int terms, int n) {
    INSIDE;
    float b1 = 0, b2 = 0, twice = 2 * x[i] - 1;
    for (int k = terms - 1; k > 0; --k) {
        float b = c[k] + twice * b1 - b2;
        b2 = b1, b1 = b;
    }
    y[i] = b1;
}

// with: most=4e6
extern "C" __global__ void photon_walk(int* bounces, int n) {
    INSIDE;
    unsigned state = i * 2891336453u + 7;
    int count = 0;
    for (float depth = 1; depth > 0 && depth < 9 && count < 500; ++count) {
        state = state * 747796405u + 2891336453u;
        depth += __sinf((state >> 8) * 3.745e-7f);
    }
    bounces[i] = count;
}

// with: most=4e6
extern "C" __global__ void modular_power(const unsigned* base, unsigned* out, int n) {
    INSIDE;
    unsigned long long result = 1, b = base[i];
    for (unsigned e = i | 0x10000; e; e >>= 1, b = b * b % 4294967291u)
        if (e & 1) result = result * b % 4294967291u;
    out[i] = result;
}

// with: most=2e6
extern "C" __global__ void cholesky_9x9(const float* __restrict__ in, float* __restrict__ out, int n) {
    INSIDE;
    float a[9][9];
#pragma unroll
    for (int r = 0; r < 9; ++r)
#pragma unroll
        for (int c = 0; c <= r; ++c) {
            float v = in[(r * (r + 1) / 2 + c) * n + i] + (r == c ? 12 : 0);
#pragma unroll
            for (int k = 0; k < c; ++k) v -= a[r][k] * a[c][k];
            a[r][c] = r == c ? sqrtf(v) : v / a[c][c];
        }
#pragma unroll
    for (int r = 0; r < 9; ++r)
#pragma unroll
        for (int c = 0; c <= r; ++c) out[(r * (r + 1) / 2 + c) * n + i] = a[r][c];
}

// with: most=1e6 samples=16
extern "C" __global__ void filter_bank_96(const float* x, float* y, int samples, int n) {
    INSIDE;
    float state[96] = {}, sum = 0;
    for (int s = 0; s < samples; ++s) {
        float v = x[s * n + i];
#pragma unroll
        for (int k = 0; k < 96; ++k) state[k] = (0.5f + 0.005f * k) * state[k] + v;
    }
#pragma unroll
    for (int k = 0; k < 96; ++k) sum += state[k] * state[k];
    y[i] = sum;
}

// with: most=1e6
extern "C" __global__ void edit_distance_local(const unsigned char* a, const unsigned char* b, int* distance, int n) {
    INSIDE;
    int row[17];
    for (int k = 0; k <= 16; ++k) row[k] = k;
    for (int p = 0; p < 16; ++p) {
        int corner = row[0]++;
#pragma unroll 1
        for (int k = 1; k <= 16; ++k) {
            int best = min(min(row[k], row[k - 1]) + 1, corner + ((a[i * 16 + p] ^ b[k]) % 4 != 0));
            corner = row[k], row[k] = best;
        }
    }
    distance[i] = row[16];
}

// with: sizes=powers shared=8*threads compare=total
extern "C" __global__ void block_moments(const float* x, float2* partial, int n) {
    extern __shared__ float2 both[];
    INDEX;
    float v = i < n ? x[i] : 0;
    both[threadIdx.x] = make_float2(v, v * v);
    __syncthreads();
    for (int half = blockDim.x >> 1; half > 0; half >>= 1) {
        if (threadIdx.x < half) {
            both[threadIdx.x].x += both[threadIdx.x + half].x;
            both[threadIdx.x].y += both[threadIdx.x + half].y;
        }
        __syncthreads();
    }
    if (threadIdx.x == 0) partial[blockIdx.x] = both[0];
}

extern "C" __global__ void block_absolute_maximum(const float* x, int* top, int n) {
    __shared__ float best[32];
    INDEX;
    float v = i < n ? fabsf(x[i]) : 0;
    for (int d = 16; d; d >>= 1) v = fmaxf(v, __shfl_xor_sync(~0u, v, d));
    if ((threadIdx.x & 31) == 0) best[threadIdx.x >> 5] = v;
    __syncthreads();
    if (threadIdx.x) return;
    for (int w = 1; w < blockDim.x >> 5; ++w) v = fmaxf(v, best[w]);
    atomicMax(top, __float_as_int(v));
}

// with: most=1e7
extern "C" __global__ void ballot_count(const unsigned* x, unsigned* count, int n) {
    INDEX;
    unsigned votes = __ballot_sync(~0u, i < n && x[i] % 3 == 0);
    if (threadIdx.x % 32 == 0) atomicAdd(count, __popc(votes));
}

// with: shared=8*threads compare=none x=below:5
extern "C" __global__ void scan_double_buffered(const int* x, int* y, int n) {
    extern __shared__ int cells[];
    INDEX;
    int *from = cells, *to = cells + blockDim.x, t = threadIdx.x;
    from[t] = i < n ? x[i] : 0;
    for (int gap = 1; gap < blockDim.x; gap <<= 1) {
        __syncthreads();
        to[t] = from[t] + (t >= gap ? from[t - gap] : 0);
        int* kept = from;
        from = to, to = kept;
    }
    if (i < n) y[i] = from[t];
}

// with: most=2e7
extern "C" __global__ void radix_digit_counts(const unsigned* keys, unsigned* counts, int n) {
    __shared__ unsigned local[512];
    INDEX;
    for (int d = threadIdx.x; d < 512; d += blockDim.x) local[d] = 0;
    __syncthreads();
    if (i < n) atomicAdd(local + (keys[i] >> 23), 1);
    __syncthreads();
    for (int d = threadIdx.x; d < 512; d += blockDim.x)
        if (local[d]) atomicAdd(counts + d, local[d]);
}

// with: most=1e7
extern "C" __global__ void wavetable_synthesis(const float* phase, float* y, int n) {
    __shared__ float table[2048];
    INDEX;
    for (int k = threadIdx.x; k < 2048; k += blockDim.x) table[k] = sinpif(k / 1024.0f);
    __syncthreads();
    if (i < n) y[i] = table[int(phase[i] * 2047)] + 0.5f * table[int(phase[i] * 4095) & 2047];
}

// with: most=2e7 shared=4*threads+64
extern "C" __global__ void median_like_tile(const float* x, float* y, int n) {
    extern __shared__ float line[];
    INDEX;
    line[threadIdx.x] = x[min(i, n - 1)];
    if (threadIdx.x < 16) line[blockDim.x + threadIdx.x] = x[min(i + (int)blockDim.x, n - 1)];
    __syncthreads();
    int rank = 0;
    for (int k = 1; k <= 16; ++k) rank += line[threadIdx.x + k] < line[threadIdx.x];
    if (i < n) y[i] = rank;
}

// with: most=5e5 shared=4*threads samples=3072
extern "C" __global__ void kernel_density_tiled(const float* x, const float* sample, float* density, int samples, int n) {
    extern __shared__ float line[];
    INDEX;
    float at = x[min(i, n - 1)], sum = 0;
    for (int base = 0; base < samples; base += blockDim.x) {
        line[threadIdx.x] = base + threadIdx.x < samples ? sample[base + threadIdx.x] : 1e6f;
        __syncthreads();
        for (int j = 0; j < blockDim.x; ++j) sum += __expf(-50 * (at - line[j]) * (at - line[j]));
        __syncthreads();
    }
    if (i < n) density[i] = sum;
}

// with: most=1e7 rows=n//32 width=192
extern "C" __global__ void __launch_bounds__(512) rms_norm_per_warp(const __half* x, __half* y, int rows, int width) {
    INDEX;
    if (i / 32 >= rows) return;
    size_t first = (size_t)(i / 32) * width;
    float sum = 0;
    for (int c = i % 32; c < width; c += 32) sum += __half2float(x[first + c] * x[first + c]);
    for (int d = 16; d; d >>= 1) sum += __shfl_xor_sync(~0u, sum, d);
    for (int c = i % 32; c < width; c += 32) y[first + c] = __half2float(x[first + c]) * rsqrtf(sum / width);
}

// with: grid_stride
extern "C" __global__ void loop_scale_in_place(float* x, float a, size_t n) {
    STRIDE x[i] *= a;
}

// with: grid_stride
extern "C" __global__ void loop_arange(int* out, size_t n) {
    STRIDE out[i] = i;
}

// with: grid_stride
extern "C" __global__ void loop_lerp_double(const double* a, const double* b, const double* t, double* out, size_t n) {
    STRIDE out[i] = a[i] + t[i] * (b[i] - a[i]);
}

// with: grid_stride
extern "C" __global__ void loop_gelu_erf(const float* x, float* y, size_t n) {
    STRIDE y[i] = 0.5f * x[i] * (1 + erff(0.7071f * x[i]));
}

// with: grid_stride most=2e7 index=near:1
extern "C" __global__ void loop_gather_nearby(const int* index, const float* x, float* y, size_t n) {
    STRIDE y[i] += x[index[i]];
}

// with: grid_stride most=4e6
extern "C" __global__ void loop_lambert_w(const double* x, double* w, size_t n) {
    STRIDE {
        double v = x[i];
        for (int k = 0; k < 6; ++k) v -= (v - x[i] * exp(-v)) / (1 + v);
        w[i] = v;
    }
}

// with: grid_stride most=4e6
extern "C" __global__ void loop_rejection_sampling(float* out, size_t n) {
    STRIDE {
        unsigned state = i * 2654435761u + 1;
        float u;
        int tries = 0;
        do state = state * 1664525u + 1013904223u, u = (state >> 8) / 16777216.0f;
        while (__expf(-30 * u) < 0.2f && ++tries < 200);
        out[i] = u;
    }
}

// with: grid_stride
extern "C" __global__ void loop_squared_error(const float* a, const float* b, float* total, size_t n) {
    __shared__ float sums[32];
    float sum = 0;
    STRIDE sum += (a[i] - b[i]) * (a[i] - b[i]);
    for (int d = 16; d; d >>= 1) sum += __shfl_down_sync(~0u, sum, d);
    if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x >= 32) return;
    sum = threadIdx.x < blockDim.x / 32 ? sums[threadIdx.x] : 0;
    for (int d = 16; d; d >>= 1) sum += __shfl_down_sync(~0u, sum, d);
    if (threadIdx.x == 0) atomicAdd(total, sum);
}

// with: grid_stride most=2e7
extern "C" __global__ void loop_letter_counts(const unsigned char* text, unsigned* counts, size_t n) {
    __shared__ unsigned local[128];
    for (int k = threadIdx.x; k < 128; k += blockDim.x) local[k] = 0;
    __syncthreads();
    STRIDE atomicAdd(local + (text[i] & 127), 1);
    __syncthreads();
    for (int k = threadIdx.x; k < 128; k += blockDim.x) atomicAdd(counts + k, local[k]);
}

// with: grid_stride most=2e7
extern "C" __global__ void loop_popcount_total(const unsigned long long* words, unsigned long long* total, size_t n) {
    unsigned bits = 0;
    STRIDE bits += __popcll(words[i]);
    bits = __reduce_add_sync(~0u, bits);
    if ((threadIdx.x & 31) == 0) atomicAdd(total, (unsigned long long)bits);
}

extern "C" __global__ void checkerboard(float* out, int nx, int ny) {
    PIXEL;
    out[row * nx + col] = (row / 8 + col / 8) & 1;
}

extern "C" __global__ void alpha_blend(const uchar4* top, uchar4* bottom, int nx, int ny) {
    PIXEL;
    uchar4 t = top[row * nx + col], b = bottom[row * nx + col];
    bottom[row * nx + col] = make_uchar4((t.x * t.w + b.x * (255 - t.w)) / 255, (t.y * t.w + b.y * (255 - t.w)) / 255,
                                         (t.z * t.w + b.z * (255 - t.w)) / 255, 255);
}

extern "C" __global__ void poisson_sweep(const double* u, const double* f, double* v, int nx, int ny) {
    PIXEL;
    if (!col || !row || col == nx - 1 || row == ny - 1) return;
    int at = row * nx + col;
    v[at] = 0.25 * (u[at - 1] + u[at + 1] + u[at - nx] + u[at + nx] - f[at]);
}

extern "C" __global__ void erode_3x3(const unsigned short* in, unsigned short* out, int nx, int ny) {
    PIXEL;
    int least = 65535;
    for (int r = max(row - 1, 0); r <= min(row + 1, ny - 1); ++r)
        for (int c = max(col - 1, 0); c <= min(col + 1, nx - 1); ++c) least = min(least, in[r * nx + c]);
    out[row * nx + col] = least;
}

extern "C" __global__ void transpose_halves(const __half* in, __half* out, int nx, int ny) {
    PIXEL;
    out[(size_t)col * ny + row] = in[(size_t)row * nx + col];
}

// with: most=1e7
extern "C" __global__ void transpose_complex(const float2* in, float2* out, int nx, int ny) {
    PIXEL;
    out[row * nx + col] = make_float2(in[col * ny + row].x, -in[col * ny + row].y);
}

extern "C" __global__ void fortran_order_product(const float* a, const float* b, float* c, int nx, int ny) {
    PIXEL;
    c[col * ny + row] = a[col * ny + row] * b[col * ny + row];
}

// with: most=3e6 depth=40
extern "C" __global__ void min_plus_product(const float* a, const float* b, float* c, int depth, int nx, int ny) {
    PIXEL;
    float best = 1e9f;
    for (int k = 0; k < depth; ++k) best = fminf(best, a[row * depth + k] + b[k * nx + col]);
    c[row * nx + col] = best;
}

// with: most=4e6
extern "C" __global__ void newton_fractal(unsigned char* root, int nx, int ny) {
    PIXEL;
    float x = 4.0f * col / nx - 2.01f, y = 4.0f * row / ny - 2.01f;
    int k = 0;
    for (; k < 50 && fabsf(x * x + y * y - 1) > 1e-3f; ++k) {
        float d = 3 * (x * x + y * y) * (x * x + y * y), t = 2 * x / 3 + (x * x - y * y) / d;
        y = 2 * y / 3 - 2 * x * y / d, x = t;
    }
    root[row * nx + col] = k;
}

// with: most=3e6 angles=30
extern "C" __global__ void backproject(const float* sinogram, float* image, int angles, int nx, int ny) {
    PIXEL;
    float sum = 0;
    for (int a = 0; a < angles; ++a) sum += sinogram[a * 4096 + (int(col * __cosf(0.1f * a) + row * __sinf(0.1f * a)) & 4095)];
    image[row * nx + col] = sum;
}

// with: most=1e7
extern "C" __global__ void gray_scott(const float* u, const float* v, float* u2, float* v2, int nx, int ny) {
    PIXEL;
    int at = row * nx + col, e = row * nx + (col + 1) % nx, w = row * nx + (col + nx - 1) % nx;
    int up = (row + 1) % ny * nx + col, down = (row + ny - 1) % ny * nx + col;
    float react = u[at] * v[at] * v[at];
    u2[at] = u[at] + 0.2f * (u[e] + u[w] + u[up] + u[down] - 4 * u[at]) - react + 0.04f * (1 - u[at]);
    v2[at] = v[at] + 0.1f * (v[e] + v[w] + v[up] + v[down] - 4 * v[at]) + react - 0.1f * v[at];
}

// with: most=1e7
extern "C" __global__ void palette_lookup(const unsigned* palette, const unsigned char* in, unsigned* out, int nx, int ny) {
    __shared__ unsigned local[256];
    for (int k = threadIdx.y * blockDim.x + threadIdx.x; k < 256; k += blockDim.x * blockDim.y) local[k] = palette[k];
    __syncthreads();
    PIXEL;
    out[row * nx + col] = local[in[row * nx + col]];
}

// with: most=1e7
extern "C" __global__ void divergence_3d(const float* u, const float* v, const float* w, float* out, int nx, int ny, int nz) {
    VOXEL;
    if (col && row && layer) out[at] = u[at] - u[at - 1] + v[at] - v[at - nx] + w[at] - w[at - nx * ny];
}

// with: most=8e6
extern "C" __global__ void acoustic_13_point(const float* p, float* q, int nx, int ny, int nz) {
    VOXEL;
    if (min(min(col, row), layer) < 2 || col >= nx - 2 || row >= ny - 2 || layer >= nz - 2) return;
    float sum = -7.5f * p[at];
    for (int r = 1; r <= 2; ++r)
        sum += (r == 1 ? 1.33f : -0.083f) * (p[at + r] + p[at - r] + p[at + r * nx] + p[at - r * nx] + p[at + r * nx * ny] + p[at - r * nx * ny]);
    q[at] = 2 * p[at] - q[at] + 0.1f * sum;
}

// with: most=8e6
extern "C" __global__ void batched_transpose(const float* in, float* out, int nx, int ny, int nz) {
    VOXEL;
    out[((size_t)layer * nx + col) * ny + row] = in[at];
}

extern "C" __global__ void per_layer_gain(float* data, const float* gain, int nx, int ny, int nz) {
    VOXEL;
    data[at] = data[at] * gain[layer] + 0.1f;
}
