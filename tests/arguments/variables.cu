// Each kernel uses the variables that its comment lists, and no others. It builds as CUDA and HIP.

struct Table {
    const float* values;
    int count;
};

__constant__ float weights[9];
__constant__ int radius;
__constant__ int preset = 5;
__constant__ float others[64];
__constant__ Table table;
namespace grid {
__device__ float heights[100];
__device__ unsigned visits;
}
__device__ int primes[4] = {2, 3, 5, 7};

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

// uses:
extern "C" __global__ void plain(float* out, int n)
{
    if (INDEX < n)
        out[INDEX] = 1;
}

// uses: weights radius
extern "C" __global__ void filter(float* out, int n)
{
    float sum = 0;
    for (int k = 0; k < radius; k++)
        sum += weights[k] * INDEX;
    if (INDEX < n)
        out[INDEX] = sum;
}

// uses: others preset
extern "C" __global__ void indexed(float* out, int n)
{
    if (INDEX < n)
        out[INDEX] = others[INDEX % 64] * preset;
}

// uses: table
extern "C" __global__ void indirect(float* out, int n)
{
    if (INDEX < n)
        out[INDEX] = table.values[INDEX % table.count];
}

// uses: grid::heights grid::visits primes
extern "C" __global__ void counted(float* out, int n)
{
    if (INDEX < n) {
        out[INDEX] = grid::heights[INDEX % 100] + primes[INDEX % 4];
        atomicAdd(&grid::visits, 1u);
    }
}
