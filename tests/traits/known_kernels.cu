// Kernels whose nature is plain from their source. They compile as CUDA, and as HIP with no headers.
#ifdef __HIP__
#define KERNEL extern "C" __attribute__((global)) void
#define SHARED __attribute__((shared))
#define THREAD(axis) __builtin_amdgcn_workitem_id_##axis()
#define BLOCK(axis) __builtin_amdgcn_workgroup_id_##axis()
#define SIZE(axis) __builtin_amdgcn_workgroup_size_##axis()
#define GRID_THREADS __builtin_amdgcn_grid_size_x()
#define BARRIER() (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), \
    __builtin_amdgcn_s_barrier(), __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
#define ATOMIC_ADD(to, value) __hip_atomic_fetch_add(to, value, __ATOMIC_RELAXED, 4)
#define SHUFFLE(value, by) __builtin_amdgcn_ds_bpermute(4 * (THREAD(x) + by), value)
#define EXP2(x) __builtin_amdgcn_exp2f(x)
#else
#define KERNEL extern "C" __global__ void
#define SHARED __shared__
#define THREAD(axis) threadIdx.axis
#define BLOCK(axis) blockIdx.axis
#define SIZE(axis) blockDim.axis
#define GRID_THREADS (gridDim.x * blockDim.x)
#define BARRIER() __syncthreads()
#define ATOMIC_ADD(to, value) atomicAdd(to, value)
#define SHUFFLE(value, by) __shfl_down_sync(~0u, value, by)
#define EXP2(x) exp2f(x)
#endif
#define INDEX(axis) int(BLOCK(axis) * SIZE(axis) + THREAD(axis))

struct alignas(16) Four { float a, b, c, d; };

KERNEL copy(float* out, const float* in, int n) {
    int i = INDEX(x);
    if (i < n) out[i] = in[i];
}

KERNEL copy_wide(Four* out, const Four* in, long long n) {
    long long i = (long long)BLOCK(x) * SIZE(x) + THREAD(x);
    if (i < n) out[i] = in[i];
}

KERNEL fixed_size(float* out, int n) {
    int i = BLOCK(x) * 256 + THREAD(x);
    if (i < n) out[i] = 1;
}

KERNEL gather(float* out, const float* in, const int* index, int n) {
    int i = INDEX(x);
    if (i < n) out[i] = in[index[i]];
}

KERNEL grid_stride(float* out, const float* in, int n) {
    for (int i = INDEX(x); i < n; i += GRID_THREADS) out[i] = 2 * in[i];
}

KERNEL doubles(double* out, const double* in, int n) {
    int i = INDEX(x);
    if (i < n) out[i] = (in[i] * in[i] + 3) * in[i];
}

KERNEL exponential(float* out, const float* in, int n) {
    int i = INDEX(x);
    if (i < n) out[i] = EXP2(in[i]);
}

KERNEL counted(float* out, const float* in, int n) {
    int i = INDEX(x);
    if (i >= n) return;
    float value = in[i];
#pragma unroll 1
    for (int k = 0; k < 100; k++) value = value * value + 0.25f;
    out[i] = value;
}

KERNEL sparse_rows(float* out, const int* start, const int* column, const float* in, int n) {
    int i = INDEX(x);
    if (i >= n) return;
    float sum = 0;
    for (int k = start[i]; k < start[i + 1]; k++) sum += in[column[k]];
    out[i] = sum;
}

KERNEL private_array(float* out, const int* in, int n) {
    volatile float values[64];
    int i = INDEX(x);
    values[in[i] & 63] = 1;
    out[i] = values[n & 63];
}

KERNEL scatter_add(int* bins, const int* in, int n) {
    int i = INDEX(x);
    if (i < n) ATOMIC_ADD(&bins[in[i]], 1);
}

KERNEL wave_sum(int* total, const int* in, int n) {
    int i = INDEX(x);
    int value = i < n ? in[i] : 0;
    for (int by = 16; by; by /= 2) value += SHUFFLE(value, by);
    if (THREAD(x) % 32 == 0) ATOMIC_ADD(total, value);
}

KERNEL tree_sum(int* total, const int* in, int n) {
    SHARED int partial[1024];
    int i = INDEX(x), t = THREAD(x);
    partial[t] = i < n ? in[i] : 0;
    BARRIER();
    for (int half = SIZE(x) / 2; half; half /= 2) {
        if (t < half) partial[t] += partial[t + half];
        BARRIER();
    }
    if (t == 0) ATOMIC_ADD(total, partial[0]);
}

KERNEL histogram(int* bins, const unsigned char* in, int n) {
    SHARED int own[256];
    for (int k = THREAD(x); k < 256; k += SIZE(x)) own[k] = 0;
    BARRIER();
    int i = INDEX(x);
    if (i < n) ATOMIC_ADD(&own[in[i]], 1);
    BARRIER();
    for (int k = THREAD(x); k < 256; k += SIZE(x)) ATOMIC_ADD(&bins[k], own[k]);
}

KERNEL look_up(float* out, const float* table, const int* in, int n) {
    SHARED float own[2048];
    for (int k = THREAD(x); k < 2048; k += SIZE(x)) own[k] = table[k];
    BARRIER();
    int i = INDEX(x);
    if (i < n) out[i] = own[in[i] & 2047];
}

KERNEL tiles(float* out, const float* in, int n, int m) {
    SHARED float tile[1024];
    int i = INDEX(x);
    float own = in[i], sum = 0;
    for (int base = 0; base < m; base += SIZE(x)) {
        tile[THREAD(x)] = in[base + THREAD(x)];
        BARRIER();
        for (int k = 0; k < SIZE(x); k++) sum += own * tile[k];
        BARRIER();
    }
    out[i] = sum;
}

KERNEL transpose(float* out, const float* in, int width, int height) {
    int x = INDEX(x), y = INDEX(y);
    if (x < width && y < height) out[x * height + y] = in[y * width + x];
}

KERNEL fixed_pitch(float* out, int width, int height) {
    int x = INDEX(x), y = INDEX(y);
    if (x < width && y < height) out[x * 4096 + y] = 1;
}

KERNEL outer_product(float* out, const float* row, const float* column, int width, int height) {
    int x = INDEX(x), y = INDEX(y);
    if (x < width && y < height) out[(long long)y * width + x] = row[x] * column[y];
}

KERNEL volume(float* out, int width, int height, int depth) {
    int x = INDEX(x), y = INDEX(y), z = INDEX(z);
    if (x < width && y < height && z < depth) out[(z * height + y) * width + x] = 1;
}

#ifndef __HIP__
KERNEL slow_paths(float* out, const float* in, long long n, long long by) {
    int i = INDEX(x);
    if (i < n) out[i] = sinf(in[i]) / float(n / by);
}

KERNEL double_sine(double* out, const double* in, int n) {
    int i = INDEX(x);
    if (i < n) out[i] = sin(in[i]) / in[i];
}

KERNEL retried_atomic(float* out, const float* in) {
    SHARED float sums[32];
    atomicAdd(&sums[THREAD(x) % 32], in[INDEX(x)]);
    BARRIER();
    out[INDEX(x)] = sums[0];
}

KERNEL texture_copy(float* out, cudaTextureObject_t in) {
    out[INDEX(x)] = tex1Dfetch<float>(in, INDEX(x));
}
#endif
