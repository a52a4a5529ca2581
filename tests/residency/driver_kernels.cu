// Kernels with a spread of registers, shared memory, barriers and launch bounds. Each adds 1 to
// out[i] for every i below n, and `rounds` is 0, so the rest only makes it need its resources.

template <int Values, int SharedBytes, int Barriers>
__device__ __forceinline__ void mark(unsigned *out, unsigned n, int rounds) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(out + i, 1);
    if (rounds == 0) return;

    unsigned values[Values];
#pragma unroll
    for (int v = 0; v < Values; v++) values[v] = i * v + rounds;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int v = 0; v < Values; v++) values[v] = values[v] * values[(v + 1) % Values] + round;
    }
    unsigned sum = 0;
#pragma unroll
    for (int v = 0; v < Values; v++) sum ^= values[v];

    if constexpr (SharedBytes > 0) {
        __shared__ volatile char tile[SharedBytes];
        tile[sum % SharedBytes] = 1;
        sum += tile[i % SharedBytes];
    }
    // A kernel takes one barrier more than the highest that it names.
    if constexpr (Barriers > 0) asm volatile("bar.sync %0;" ::"n"(Barriers - 1));
    out[i] = sum;
}

// The name says what the source asks for, so that tests need not trust any reader for it.
#define KERNEL(values, shared, barriers, suffix, ...)                                            \
    extern "C" __global__ void __VA_ARGS__ v##values##_shared##shared##_barriers##barriers##suffix( \
        unsigned *out, unsigned n, int rounds) {                                                 \
        mark<values, shared, barriers>(out, n, rounds);                                          \
    }
#define PLAIN(values, shared, barriers) KERNEL(values, shared, barriers, )
#define BOUNDED(values, shared, barriers, bound) \
    KERNEL(values, shared, barriers, _bound##bound, __launch_bounds__(bound))

PLAIN(1, 0, 0) PLAIN(20, 0, 0) PLAIN(28, 0, 0) PLAIN(36, 0, 0) PLAIN(44, 0, 0) PLAIN(52, 0, 0)
PLAIN(60, 0, 0) PLAIN(68, 0, 0) PLAIN(76, 0, 0) PLAIN(84, 0, 0) PLAIN(100, 0, 0) PLAIN(116, 0, 0)
PLAIN(132, 0, 0) PLAIN(156, 0, 0) PLAIN(190, 0, 0) PLAIN(240, 0, 0)

PLAIN(1, 1, 1) PLAIN(1, 4000, 1) PLAIN(1, 6272, 1) PLAIN(1, 6273, 1) PLAIN(1, 8192, 0)
PLAIN(1, 13568, 1) PLAIN(1, 13569, 1) PLAIN(1, 20000, 1) PLAIN(1, 37888, 1) PLAIN(1, 45568, 1)
PLAIN(1, 45569, 1) PLAIN(1, 49152, 1) PLAIN(36, 10000, 1) PLAIN(60, 16384, 1) PLAIN(100, 32768, 1)

PLAIN(1, 0, 1) PLAIN(1, 0, 2) PLAIN(1, 0, 3) PLAIN(1, 0, 4) PLAIN(1, 0, 5) PLAIN(1, 0, 7)
PLAIN(1, 0, 9) PLAIN(1, 0, 13) PLAIN(1, 0, 16) PLAIN(44, 2048, 6) PLAIN(76, 12000, 11)

BOUNDED(1, 0, 0, 1) BOUNDED(1, 0, 0, 20) BOUNDED(1, 0, 1, 33) BOUNDED(1, 0, 0, 48)
BOUNDED(1, 0, 1, 64) BOUNDED(1, 0, 0, 100) BOUNDED(1, 9000, 1, 128) BOUNDED(28, 0, 3, 192)
BOUNDED(52, 1024, 1, 256) BOUNDED(84, 0, 0, 384) BOUNDED(116, 0, 1, 512) BOUNDED(36, 0, 0, 768)
BOUNDED(20, 0, 2, 1000) BOUNDED(68, 0, 0, 1024)

KERNEL(1, 0, 0, _cluster2, __cluster_dims__(2, 1, 1))
KERNEL(44, 4096, 1, _cluster8, __cluster_dims__(8, 1, 1))
KERNEL(1, 0, 0, _required96, __block_size__((96, 1, 1)))
KERNEL(1, 0, 0, _required128_cluster4, __block_size__((128, 1, 1), (4, 1, 1)))
