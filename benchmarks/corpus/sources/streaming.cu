// Element-wise kernels that are bound by memory or by block dispatch.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

extern "C" __global__ void fill_value(float* out, float value, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = value;
}

extern "C" __global__ void iota64(long long* out, long long n) {
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = 3 * i + 1;
}

extern "C" __global__ void copy_floats(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i];
}

extern "C" __global__ void invert_bytes(const unsigned char* x, unsigned char* y, size_t n) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i < n) y[i] = 255 - x[i];
}

extern "C" __global__ void saxpy(int n, float a, const float* x, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}

extern "C" __global__ void triad_double(double* a, const double* b, const double* c, double s, int n) {
    int i = threadIdx.x + blockDim.x * blockIdx.x;
    if (i >= n) return;
    a[i] = b[i] + s * c[i];
}

// with: per_thread=4 quads=n//4
extern "C" __global__ void add_float4(const float4* __restrict__ a, const float4* __restrict__ b,
                                      float4* __restrict__ c, int quads) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < quads) {
        float4 p = a[i], q = b[i];
        c[i] = make_float4(p.x + q.x, p.y + q.y, p.z + q.z, p.w + q.w);
    }
}

// with: most=3e7
extern "C" __global__ void clear_uint4(uint4* out, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = make_uint4(0, 1, 2, 3);
}

// with: most=2e7
extern "C" __global__ void complex_multiply(const double2* a, const double2* b, double2* c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = make_double2(a[i].x * b[i].x - a[i].y * b[i].y, a[i].x * b[i].y + a[i].y * b[i].x);
}

extern "C" __global__ void to_bfloat(const float* x, __nv_bfloat16* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = __float2bfloat16(x[i]);
}

// with: per_thread=2 pairs=n//2
extern "C" __global__ void relu_half2(const __half2* x, __half2* y, int pairs) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < pairs) y[i] = __hmax2(x[i], __float2half2_rn(0.25f));
}

// with: per_thread=4
extern "C" __global__ void scale_four_strided(const float* __restrict__ x, float* __restrict__ y, float a, int n) {
    int base = blockIdx.x * blockDim.x * 4 + threadIdx.x;
#pragma unroll
    for (int k = 0; k < 4; ++k) {
        int i = base + k * blockDim.x;
        if (i < n) y[i] = a * x[i];
    }
}

// with: per_thread=8
extern "C" __global__ void square_eight_adjacent(const float* x, float* y, int n) {
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * 8;
    for (int i = first; i < min(first + 8, n); ++i) y[i] = x[i] * x[i];
}

// with: most=2e7
extern "C" __global__ void adam_step(float* p, float* m, float* v, const float* g, float rate, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float grad = g[i];
    float mi = 0.9f * m[i] + 0.1f * grad, vi = 0.999f * v[i] + 0.001f * grad * grad;
    m[i] = mi;
    v[i] = vi;
    p[i] -= rate * mi / (sqrtf(vi) + 1e-8f);
}

// with: most=1e7
extern "C" __global__ void push_particles_aos(float* particles, float dt, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float* p = particles + 7 * (size_t)i;
    for (int k = 0; k < 3; ++k) p[k] += dt * p[3 + k] / p[6];
}

extern "C" __global__ void rgb_to_grey(const unsigned char* rgb, unsigned char* grey, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) grey[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

// with: most=2e7
extern "C" __global__ void blend_six(const float* a, const float* b, const float* c, const float* d,
                                     const float* e, const float* f, float* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = a[i] * b[i] + c[i] * d[i] + e[i] * f[i];
}

// with: channels=96 plane=196
extern "C" __global__ void channel_affine(const float* x, const float* gain, const float* bias, float* y,
                                          int channels, int plane, long long n) {
    long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
    if (i >= n) return;
    int c = (i / plane) % channels;
    y[i] = x[i] * gain[c] + bias[c];
}

extern "C" __global__ void find_outlier(const float* x, int* flag, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && x[i] > 2.0f) *flag = 1;
}

extern "C" __global__ void __launch_bounds__(256) clamp_bounded(float* x, float low, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] = fminf(fmaxf(x[i], low), 0.9f);
}

extern "C" __global__ void second_difference(const float* u, float* v, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i > 0 && i < n - 1) v[i] = u[i - 1] - 2.0f * u[i] + u[i + 1];
}

// with: taps=31 most=2e7
extern "C" __global__ void fir_direct(const float* x, const float* h, float* y, int taps, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float sum = 0;
    for (int k = 0; k < taps; ++k)
        if (i + k < n) sum += h[k] * x[i + k];
    y[i] = sum;
}

// with: side=ceil(n^0.5)
extern "C" __global__ void laplace_flat(const double* u, double* v, int side, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int col = i % side;
    if (col == 0 || col == side - 1 || i < side || i + side >= n) return;
    v[i] = 0.25 * (u[i - 1] + u[i + 1] + u[i - side] + u[i + side]);
}

// with: rows=24 most=8e6
extern "C" __global__ void column_mean(const float* matrix, float* mean, int rows, int n) {
    int col = blockIdx.x * blockDim.x + threadIdx.x;
    if (col >= n) return;
    float sum = 0;
    for (int r = 0; r < rows; ++r) sum += matrix[(size_t)r * n + col];
    mean[col] = sum / rows;
}
