// Launches that a replay could judge wrongly, and ways to hide memory from a snapshot. Each kernel
// is given 32 threads where it can take any, so that another size is faster. The program checks its
// own results. An argument names a way to end: `abort`, `_exit` or `reset`.
#include <cooperative_groups.h>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <unistd.h>
#include <vector>

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
const int N = 1 << 22, REPEATS = 10;

struct Pair { const float* in; float* out; int n; };
__constant__ float factor;
__device__ float fixed_place[N];

// Any size is right for these.
__global__ void in_a_struct(Pair it) { if (INDEX < it.n) it.out[INDEX] = factor * it.in[INDEX]; }
__global__ void in_a_table(float** table, int n) { if (INDEX < n) table[1][INDEX] = table[0][INDEX] + 1; }
__global__ void to_a_variable(const float* in, int n) { if (INDEX < n) fixed_place[INDEX] = in[INDEX]; }
__global__ void atomic_sum(const float* in, float* bins, int n) {
    if (INDEX < n) atomicAdd(bins + INDEX % 1000, in[INDEX]);
}
__global__ void plane(const float* in, float* out, int side) {
    int x = INDEX, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < side && y < side) out[y * side + x] = 3 * in[y * side + x];
}
__global__ void from_one(const float* in, float* out, int n) {
    int i = INDEX + 1;
    if (i <= n) out[i] = in[i] - 1;
}
// It has no bounds check, so the grid must not be rounded up.
__global__ void unchecked(float* out) { out[INDEX] = 7; }

// These are right at 32 threads alone, and their output already holds the answer.
__global__ void fixed_stride(const float* in, float* out, int n) {
    int i = blockIdx.x * 32 + threadIdx.x;
    if (i < n && blockDim.x) out[i] = 2 * in[i];
}
__global__ void first_of_block(const float* in, float* out) { out[INDEX] = in[blockIdx.x * blockDim.x]; }

// These are listed, and not replayed.
__global__ void in_a_graph(float* out) { out[INDEX] += 1; }
__global__ void together(float* out) { cooperative_groups::this_grid().sync(); out[INDEX] += 1; }

float* on_device(const std::vector<float>& values) {
    float* address;
    cudaMalloc(&address, values.size() * sizeof(float));
    cudaMemcpy(address, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice);
    return address;
}

template <class Expected> void check(const char* name, const float* address, int n, Expected expected) {
    std::vector<float> found(n);
    cudaMemcpy(found.data(), address, n * sizeof(float), cudaMemcpyDeviceToHost);
    for (int i = 0; i < n; i++)
        if (!(fabsf(found[i] - expected(i)) <= 1e-3f * fabsf(expected(i)))) {
            printf("%s is wrong at %d\n", name, i);
            exit(1);
        }
}

int main(int count, char** words) {
    std::vector<float> in(N), zeros(N), ones(N, 1), doubled(N);
    std::vector<double> sums(1000);
    for (int i = 0; i < N; i++) {
        in[i] = (i * 2654435761u >> 8) / 16777216.f;
        doubled[i] = 2 * in[i];
        sums[i % 1000] += REPEATS * in[i];
    }
    const int odd = 100001 * 32;
    float *x = on_device(in), *a = on_device(zeros), *b = on_device(zeros), *c = on_device(doubled);
    float *d = on_device(ones), *e = on_device(ones), *bins = on_device(zeros), *p = on_device(zeros);
    float *short_one = on_device(std::vector<float>(odd)), *counts = on_device(zeros), **table, five = 5;
    float *managed, *pooled;
    cudaMallocManaged(&managed, N * sizeof(float));
    cudaMallocAsync(&pooled, N * sizeof(float), 0);
    cudaMemcpy(managed, x, N * sizeof(float), cudaMemcpyDefault);
    float* pointers[] = {x, b};
    cudaMalloc(&table, sizeof pointers);
    cudaMemcpy(table, pointers, sizeof pointers, cudaMemcpyHostToDevice);
    cudaMemcpyToSymbol(factor, &five, sizeof five);

    for (int repeat = 0; repeat < REPEATS; repeat++) {
        in_a_struct<<<N / 32, 32>>>({x, a, N});
        in_a_table<<<N / 32, 32>>>(table, N);
        to_a_variable<<<N / 32, 32>>>(x, N);
        atomic_sum<<<N / 32, 32>>>(x, bins, N);
        plane<<<dim3(256, 512), dim3(8, 4)>>>(x, p, 2048);
        from_one<<<N / 32, 32>>>(managed - 1, pooled - 1, N);
        unchecked<<<odd / 32, 32>>>(short_one);
        fixed_stride<<<N / 32, 32>>>(x, c, N);
        first_of_block<<<N / 32, 32>>>(d, e);
    }
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    in_a_graph<<<4, 64, 0, stream>>>(counts);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&ready, graph, 0);
    for (int repeat = 0; repeat < 3; repeat++) cudaGraphLaunch(ready, stream);
    void* arguments[] = {&counts};
    cudaLaunchCooperativeKernel((void*)together, 4, 64, arguments, 0, stream);

    float* variable;
    cudaGetSymbolAddress((void**)&variable, fixed_place);
    check("in_a_struct", a, N, [&](int i) { return 5 * in[i]; });
    check("in_a_table", b, N, [&](int i) { return in[i] + 1; });
    check("to_a_variable", variable, N, [&](int i) { return in[i]; });
    check("atomic_sum", bins, 1000, [&](int i) { return float(sums[i]); });
    check("plane", p, N, [&](int i) { return 3 * in[i]; });
    check("from_one", pooled, N, [&](int i) { return in[i] - 1; });
    check("counts", counts, 256, [&](int) { return 4.f; });
    puts("right");
    fflush(stdout);

    together<<<1, 0>>>(counts);  // It is refused, so it does not count.
    unchecked<<<1, 1>>>(short_one);
    cudaDeviceSynchronize();
    std::string ending = count > 1 ? words[1] : "";
    if (ending == "abort") abort();
    if (ending == "_exit") _exit(0);
    if (ending == "reset") cudaDeviceReset();
}
