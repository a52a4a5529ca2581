// 1-D kernels with shared memory, shuffles or barriers.
#include <cooperative_groups.h>
#include <cuda_fp16.h>

namespace cg = cooperative_groups;
#define FULL_MASK 0xffffffffu

template <typename T>
__device__ __forceinline__ T warpAllSum(T v) {
#pragma unroll
    for (int mask = 16; mask > 0; mask /= 2) v += __shfl_xor_sync(FULL_MASK, v, mask);
    return v;
}

// with: most=8e6 rows=n//32 width=256
extern "C" __global__ void layernorm_warp_rows(const float* x, const float* gamma, const float* beta, float* y, int rows, int width) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;
    x += row * width, y += row * width;
    float sum = 0, squares = 0;
    for (int c = lane; c < width; c += 32) sum += x[c];
    float mean = warpAllSum(sum) / width;
    for (int c = lane; c < width; c += 32) squares += (x[c] - mean) * (x[c] - mean);
    float scale = rsqrtf(warpAllSum(squares) / width + 1e-5f);
    for (int c = lane; c < width; c += 32) y[c] = (x[c] - mean) * scale * gamma[c] + beta[c];
}

// with: most=6e6 rows=n//32 pairs=512
extern "C" __global__ void gemv_half_warp(const __half2* __restrict__ w, const __half2* __restrict__ x, float* y, int rows, int pairs) {
    int row = blockIdx.x * (blockDim.x >> 5) + (threadIdx.x >> 5);
    if (row >= rows) return;
    float acc = 0.f;
    for (int k = threadIdx.x & 31; k < pairs; k += 32) {
        float2 a = __half22float2(w[(size_t)row * pairs + k]), b = __half22float2(x[k]);
        acc += a.x * b.x + a.y * b.y;
    }
    acc = warpAllSum(acc);
    if ((threadIdx.x & 31) == 0) y[row] = acc;
}

extern "C" __global__ void quantise_groups_of_32(const float* x, signed char* q, __half* scales, int n) {
    const int i = blockDim.x * blockIdx.x + threadIdx.x;
    float v = i < n ? x[i] : 0.f, top = fabsf(v);
    for (int mask = 16; mask; mask >>= 1) top = fmaxf(top, __shfl_xor_sync(FULL_MASK, top, mask));
    if (i >= n) return;
    q[i] = roundf(v * 127 / top);
    if (i % 32 == 0) scales[i / 32] = __float2half(top / 127);
}

// with: most=5e5 keys=64
extern "C" __global__ void attention_small_head(const float* q, const float* k, const float* v, float* out, int keys, int n) {
    __shared__ float ks[64][16], vs[64][16];
    for (int j = threadIdx.x; j < keys * 16; j += blockDim.x) ks[j / 16][j % 16] = k[j], vs[j / 16][j % 16] = v[j];
    __syncthreads();
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n) return;
    float mine[16], acc[16] = {}, top = -1e30f, total = 0;
    for (int d = 0; d < 16; d++) mine[d] = q[row * 16 + d] * 0.25f;
    for (int j = 0; j < keys; j++) {
        float score = 0;
        for (int d = 0; d < 16; d++) score += mine[d] * ks[j][d];
        float higher = fmaxf(top, score), fade = __expf(top - higher), p = __expf(score - higher);
        for (int d = 0; d < 16; d++) acc[d] = acc[d] * fade + p * vs[j][d];
        total = total * fade + p, top = higher;
    }
    for (int d = 0; d < 16; d++) out[row * 16 + d] = acc[d] / total;
}

// with: sizes=powers shared=4*threads compare=total
extern "C" __global__ void binary_cross_entropy_sum(const float* p, const float* target, float* block_loss, int n) {
    extern __shared__ float sdata[];
    unsigned tid = threadIdx.x, i = blockIdx.x * blockDim.x + tid;
    sdata[tid] = i < n ? -target[i] * logf(p[i]) - (1 - target[i]) * logf(1.0001f - p[i]) : 0;
    __syncthreads();
    for (unsigned s = blockDim.x / 2; s >= 32; s >>= 1) {
        if (tid < s) sdata[tid] += sdata[tid + s];
        __syncthreads();
    }
    if (tid < 32) {
        float sum = warpAllSum(sdata[tid]);
        if (tid == 0) block_loss[blockIdx.x] = sum;
    }
}

// with: most=1e7
extern "C" __global__ void regression_sums(const double* x, const double* y, double* sums, int n) {
    __shared__ double partial[4][32];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    double a = i < n ? x[i] : 0, b = i < n ? y[i] : 0, terms[4] = {a, b, a * a, a * b};
    for (int k = 0; k < 4; k++) {
        double total = warpAllSum(terms[k]);
        if (threadIdx.x % 32 == 0) partial[k][threadIdx.x / 32] = total;
    }
    __syncthreads();
    if (threadIdx.x < 4) {
        double total = 0;
        for (int w = 0; w < blockDim.x / 32; w++) total += partial[threadIdx.x][w];
        atomicAdd(&sums[threadIdx.x], total);
    }
}

// with: most=2e7
extern "C" __global__ void kinetic_energy_groups(const float4* velocity, float* energy, int n) {
    __shared__ float block_total;
    cg::thread_block block = cg::this_thread_block();
    auto tile = cg::tiled_partition<32>(block);
    if (block.thread_rank() == 0) block_total = 0;
    block.sync();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 v = i < n ? velocity[i] : make_float4(0, 0, 0, 0);
    float e = 0.5f * v.w * (v.x * v.x + v.y * v.y + v.z * v.z);
    for (int offset = tile.size() / 2; offset > 0; offset /= 2) e += tile.shfl_down(e, offset);
    if (tile.thread_rank() == 0) atomicAdd(&block_total, e);
    block.sync();
    if (block.thread_rank() == 0) atomicAdd(energy, block_total);
}

// with: shared=4*threads compare=total
extern "C" __global__ void serial_tail_dot(const float* a, const float* b, float* partial, int n) {
    extern __shared__ float products[];
    int index = threadIdx.x + blockIdx.x * blockDim.x;
    products[threadIdx.x] = index < n ? a[index] * b[index] : 0;
    __syncthreads();
    if (threadIdx.x == 0) {
        float sum = 0;
        for (int i = 0; i < blockDim.x; i++) sum += products[i];
        partial[blockIdx.x] = sum;
    }
}

// with: most=6e6 cluster=below:24
extern "C" __global__ void kmeans_accumulate(const float2* points, const int* cluster, float* sums, int n) {
    __shared__ float local[24 * 3];
    for (int j = threadIdx.x; j < 72; j += blockDim.x) local[j] = 0;
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        float* mine = local + 3 * cluster[i];
        atomicAdd(mine, points[i].x), atomicAdd(mine + 1, points[i].y), atomicAdd(mine + 2, 1.f);
    }
    __syncthreads();
    for (int j = threadIdx.x; j < 72; j += blockDim.x) atomicAdd(sums + j, local[j]);
}

// with: most=1e7 truth=below:40 predicted=below:40 classes=40 shared=6400
extern "C" __global__ void confusion_matrix(const int* truth, const int* predicted, unsigned* matrix, int classes, int n) {
    extern __shared__ unsigned tally[];
    for (int j = threadIdx.x; j < classes * classes; j += blockDim.x) tally[j] = 0;
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&tally[truth[i] * classes + predicted[i]], 1u);
    __syncthreads();
    for (int j = threadIdx.x; j < classes * classes; j += blockDim.x)
        if (tally[j]) atomicAdd(&matrix[j], tally[j]);
}

// with: most=5e6 compare=total
extern "C" __global__ void frontier_enqueue(const unsigned* status, int* queue, int* length, int n) {
    int v = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x & 31, base = 0;
    bool active = v < n && status[v] % 16 == 0;
    unsigned votes = __ballot_sync(FULL_MASK, active);
    if (votes == 0) return;
    if (lane == 0) base = atomicAdd(length, __popc(votes));
    base = __shfl_sync(FULL_MASK, base, 0);
    // A ring, because the length is not reset between launches.
    if (active) queue[(base + __popc(votes & ((1u << lane) - 1))) & 0x3fffff] = v;
}

extern "C" __global__ void pack_validity_bits(const float* column, unsigned* bitmap, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned word = __ballot_sync(FULL_MASK, row < n && column[row] > 0.1f);
    if (row < n && threadIdx.x % 32 == 0) bitmap[row / 32] = word;
}

// with: per_thread=4 quads=n//4 compare=none deltas=below:100
extern "C" __global__ void delta_decode_pages(const int4* deltas, int4* values, int* page_totals, int quads) {
    __shared__ int carry[32];
    int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x & 31, warp = threadIdx.x >> 5;
    int4 v = i < quads ? deltas[i] : make_int4(0, 0, 0, 0);
    v.y += v.x, v.z += v.y, v.w += v.z;
    int run = v.w;
    for (int d = 1; d < 32; d <<= 1) {
        int below = __shfl_up_sync(FULL_MASK, run, d);
        if (lane >= d) run += below;
    }
    if (lane == 31) carry[warp] = run;
    __syncthreads();
    int base = run - v.w + warpAllSum(lane < warp ? carry[lane] : 0);
    if (i < quads) values[i] = make_int4(base + v.x, base + v.y, base + v.z, base + v.w);
    if (threadIdx.x == blockDim.x - 1) page_totals[blockIdx.x] = base + v.w;
}

// with: most=1e7 shared=16*threads compare=none
extern "C" __global__ void linear_recurrence_scan(const float* decay, const float* input, float* state, int n) {
    extern __shared__ float2 maps[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t, side = 0;
    maps[t] = i < n ? make_float2(decay[i], input[i]) : make_float2(1, 0);
    for (int d = 1; d < blockDim.x; d *= 2, side = blockDim.x - side) {
        __syncthreads();
        float2 me = maps[side + t], before = t >= d ? maps[side + t - d] : make_float2(1, 0);
        maps[blockDim.x - side + t] = make_float2(me.x * before.x, me.x * before.y + me.y);
    }
    if (i < n) state[i] = maps[side + t].y;
}

// with: most=1e7 window=30 shared=4*threads+120
extern "C" __global__ void bollinger_bands(const float* close, float* upper, float* lower, int window, int n) {
    extern __shared__ float history[];
    int start = blockIdx.x * blockDim.x, day = start + threadIdx.x;
    for (int j = threadIdx.x; j < blockDim.x + window; j += blockDim.x) history[j] = close[min(start + j, n - 1)];
    __syncthreads();
    if (day >= n) return;
    float sum = 0, squares = 0;
    for (int j = 0; j < window; j++) sum += history[threadIdx.x + j], squares += history[threadIdx.x + j] * history[threadIdx.x + j];
    float mean = sum / window, spread = 2 * sqrtf(fmaxf(squares / window - mean * mean, 0));
    upper[day] = mean + spread, lower[day] = mean - spread;
}

// with: most=2e7 shared=8*threads+8 ratio=0.2
extern "C" __global__ void burgers_flux_update(const double* u, double* next, double ratio, int n) {
    extern __shared__ double flux[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    auto rusanov = [&](int face) {
        double l = u[max(face - 1, 0)], r = u[min(face, n - 1)];
        return 0.25 * (l * l + r * r) - 0.5 * fmax(fabs(l), fabs(r)) * (r - l);
    };
    if (i <= n) flux[t] = rusanov(i);
    if (t == blockDim.x - 1 && i < n) flux[t + 1] = rusanov(i + 1);
    __syncthreads();
    if (i < n) next[i] = u[i] - ratio * (flux[t + 1] - flux[t]);
}

// with: most=3e5 segments=384 shared=32*threads
extern "C" __global__ void biot_savart_tiles(const float4* probes, const float4* wire, float4* field, int segments, int n) {
    extern __shared__ float4 staged[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 p = probes[min(i, n - 1)], b = make_float4(0, 0, 0, 0);
    for (int first = 0; first < segments; first += blockDim.x) {
        int count = min((int)blockDim.x, segments - first);
        for (int j = threadIdx.x; j < 2 * count; j += blockDim.x) staged[j] = wire[2 * first + j];
        __syncthreads();
        for (int j = 0; j < count; j++) {
            float4 at = staged[2 * j], dl = staged[2 * j + 1];
            float x = p.x - at.x, y = p.y - at.y, z = p.z - at.z, r = rsqrtf(x * x + y * y + z * z + 0.01f), w = r * r * r;
            b.x += w * (dl.y * z - dl.z * y), b.y += w * (dl.z * x - dl.x * z), b.z += w * (dl.x * y - dl.y * x);
        }
        __syncthreads();
    }
    if (i < n) field[i] = b;
}

// with: most=2e6 rounds=10
extern "C" __global__ void aes_table_rounds(const uint4* plain, const unsigned* tables, const uint4* round_keys, uint4* cipher, int rounds, int n) {
    __shared__ unsigned te[4][256];
    for (int j = threadIdx.x; j < 1024; j += blockDim.x) te[j >> 8][j & 255] = tables[j];
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    auto mix = [&](unsigned a, unsigned b, unsigned c, unsigned d) { return te[0][a >> 24] ^ te[1][b >> 16 & 255] ^ te[2][c >> 8 & 255] ^ te[3][d & 255]; };
    uint4 s = plain[i];
    for (int r = 0; r < rounds; r++) {
        uint4 k = round_keys[r];
        s = make_uint4(mix(s.x, s.y, s.z, s.w) ^ k.x, mix(s.y, s.z, s.w, s.x) ^ k.y, mix(s.z, s.w, s.x, s.y) ^ k.z, mix(s.w, s.x, s.y, s.z) ^ k.w);
    }
    cipher[i] = s;
}

// with: most=4e6
extern "C" __global__ void product_code_distances(const uint4* __restrict__ codes, const float* __restrict__ lut, float* distance, int n) {
    __shared__ float table[16 * 256];
    for (int j = threadIdx.x; j < 16 * 256; j += blockDim.x) table[j] = lut[j];
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        uint4 code = codes[i];
        unsigned words[4] = {code.x, code.y, code.z, code.w};
        float sum = 0;
        for (int m = 0; m < 16; m++) sum += table[m * 256 + (words[m / 4] >> m % 4 * 8 & 255)];
        distance[i] = sum;
    }
}

// with: most=1e6 shared=48*threads
extern "C" __global__ void interval_tree_walk(const float* queries, const float* bounds, int* hits, int n) {
    extern __shared__ int stacks[];
    int i = blockIdx.x * blockDim.x + threadIdx.x, depth = 1, found = 0;
    if (i >= n) return;
    int* stack = stacks + threadIdx.x;
    stack[0] = 1;
    float x = queries[i];
    while (depth > 0) {
        int node = stack[--depth * blockDim.x];
        if (node >= 1024) found++;
        else {
            if (x < bounds[node] + 0.1f) stack[depth++ * blockDim.x] = 2 * node;
            if (x > bounds[node] - 0.1f) stack[depth++ * blockDim.x] = 2 * node + 1;
        }
    }
    hits[i] = found;
}

// with: sizes=powers shared=4*threads most=2e7
extern "C" __global__ void hadamard_32_shared(const float* x, float* y, int n) {
    extern __shared__ float butterfly[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    float v = i < n ? x[i] : 0;
    for (int h = 1; h < 32; h <<= 1) {
        butterfly[t] = v;
        __syncthreads();
        v = t & h ? butterfly[t ^ h] - v : butterfly[t ^ h] + v;
        __syncthreads();
    }
    if (i < n) y[i] = v * 0.17677669f;
}

// with: most=1e7 edges=n//8 source=near:8 target=below:50000
extern "C" __global__ void edge_scores_eight_lanes(const int* source, const int* target, const float4* features, float* score, int edges) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x, e = thread / 8, part = thread % 8;
    float dot = 0;
    if (e < edges) {
        float4 a = __ldg(features + source[e] * 8 + part), b = __ldg(features + target[e] * 8 + part);
        dot = a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
    }
    for (int d = 4; d > 0; d /= 2) dot += __shfl_down_sync(FULL_MASK, dot, d, 8);
    if (e < edges && part == 0) score[e] = dot;
}
