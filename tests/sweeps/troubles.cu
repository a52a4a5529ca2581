// Kernels that each trouble a sweep in one way. None can run for ever.

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

extern "C" __global__ void add_once(float* x, int n)
{
    int i = INDEX;
    if (i >= n)
        return;
    if (x[i] >= 10.0f)
        __trap();
    x[i] += 10.0f;
}

extern "C" __global__ void faults(const float* in, float* out, int n)
{
    int i = INDEX;
    if (blockDim.x == 64 && i == 0)
        *(volatile float*)8 = 1.0f;
    if (blockDim.x == 128 && i == 0)
        for (long long start = clock64(); clock64() - start < 4000000000LL;)
            ;
    if (blockDim.x == 96 && i == 0)
        out[n] = 1.0f;
    if (i < n)
        out[i] = blockDim.x == 160 ? -in[i] : in[i];
}

extern "C" __global__ void invert(const unsigned char* in, unsigned char* out, int n)
{
    int i = INDEX;
    if (i < n)
        out[i] = blockDim.x == 64 && i == n - 1 ? in[i] : ~in[i];
}

extern "C" __global__ void staged(const float* in, float* out, int n)
{
    extern __shared__ float room[];
    int i = INDEX;
    room[threadIdx.x * 32] = i < n ? in[i] : 0.0f;
    __syncthreads();
    if (i < n)
        out[i] = room[threadIdx.x * 32];
}

extern "C" __global__ void strided(const float* in, float* out, int n)
{
    for (int i = INDEX; i < n; i += gridDim.x * blockDim.x)
        out[i] = in[i];
}

struct Line {
    int n;
    double slope;
};

extern "C" __global__ void line(float* out, Line line)
{
    int i = INDEX;
    if (i < line.n)
        out[i] = i * line.slope;
}

struct Fields {
    const float* u;
    float* v;
    int n;
};

extern "C" __global__ void add_neighbours(Fields fields)
{
    int i = INDEX;
    if (i < fields.n)
        fields.v[i] += fields.u[i - 1] + fields.u[i + 1];
}

// Right at smaller blocks only while the slots that they never write hold zeros.
extern "C" __global__ void sum_of_256(const float* in, float* out, int n)
{
    __shared__ float slots[256];
    int i = INDEX;
    slots[threadIdx.x] = i < n ? in[i] : 0.0f;
    __syncthreads();
    if (threadIdx.x == 0)
        for (int slot = 0; slot < 256; slot++)
            atomicAdd(out, slots[slot]);
}

extern "C" __global__ void converge(float* x, int n)
{
    int i = INDEX;
    if (i >= n)
        return;
    float value = x[i];
    while (value > 0.001f)
        value *= 0.99f;
    x[i] = value;
}

// It gives the same whatever the output held, and is fast once that holds the answer.
extern "C" __global__ void memoised(const float* in, float* out, int n)
{
    int i = INDEX;
    if (i >= n || out[i] == 2.0f)
        return;
    float value = in[i];
    while (value > 0.001f)
        value *= 0.99f;
    out[i] = 2.0f + (value > 1.0f);
}

#if __CUDA_ARCH__ >= 900
extern "C" __global__ void __cluster_dims__(4, 1, 1) clustered(const float* in, float* out, int n)
{
    int i = INDEX;
    if (i < n)
        out[i] = in[i];
}

extern "C" __global__ void __block_size__((128, 1, 1), (2, 1, 1))
    sized(const float* in, float* out, int n)
{
    int i = INDEX;
    if (i < n)
        out[i] = in[i];
    if (i == 0 && gridDim.x * blockDim.x >= n + 256)
        out[0] = -1.0f;
}
#endif
