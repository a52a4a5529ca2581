// Kernels whose threads work together: reductions, scans, shared tables and tiles.

__device__ float warp_sum(float v) {
    for (int d = 16; d > 0; d >>= 1) v += __shfl_down_sync(0xffffffff, v, d);
    return v;
}

// with: sizes=powers shared=4*threads compare=total
extern "C" __global__ void tree_sum_partials(const float* x, float* partial, int n) {
    extern __shared__ float cell[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    cell[t] = i < n ? x[i] : 0;
    __syncthreads();
    for (int s = blockDim.x / 2; s > 0; s >>= 1) {
        if (t < s) cell[t] += cell[t + s];
        __syncthreads();
    }
    if (t == 0) partial[blockIdx.x] = cell[0];
}

// with: sizes=powers
extern "C" __global__ void tree_dot_atomic(const float* a, const float* b, float* total, int n) {
    __shared__ float cell[1024];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    cell[t] = i < n ? a[i] * b[i] : 0;
    __syncthreads();
    for (unsigned s = blockDim.x >> 1; s; s >>= 1) {
        if (t < s) cell[t] += cell[t + s];
        __syncthreads();
    }
    if (t == 0) atomicAdd(total, cell[0]);
}

// with: sizes=powers shared=8*threads per_thread=2 compare=total
extern "C" __global__ void interleaved_sum_double(const double* x, double* partial, int n) {
    extern __shared__ double wide[];
    unsigned t = threadIdx.x, i = blockIdx.x * blockDim.x * 2 + t;
    wide[t] = (i < n ? x[i] : 0) + (i + blockDim.x < n ? x[i + blockDim.x] : 0);
    __syncthreads();
    for (unsigned s = 1; s < blockDim.x; s *= 2) {
        if (t % (2 * s) == 0) wide[t] += wide[t + s];
        __syncthreads();
    }
    if (t == 0) partial[blockIdx.x] = wide[0];
}

// with: most=1e7
extern "C" __global__ void shuffle_sum_warp_atomic(const float* x, float* total, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float v = warp_sum(i < n ? x[i] : 0);
    if ((threadIdx.x & 31) == 0) atomicAdd(total, v);
}

extern "C" __global__ void shuffle_sum_block_atomic(const float* x, float* total, int n) {
    __shared__ float warps[32];
    int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    float v = warp_sum(i < n ? x[i] : 0);
    if (lane == 0) warps[warp] = v;
    __syncthreads();
    if (warp == 0) {
        v = warp_sum(lane < blockDim.x / 32 ? warps[lane] : 0);
        if (lane == 0) atomicAdd(total, v);
    }
}

// with: per_thread=4 compare=total quads=n//4
extern "C" __global__ void shuffle_norm_partials(const float4* x, float* partial, int quads) {
    __shared__ float warps[32];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 q = i < quads ? x[i] : make_float4(0, 0, 0, 0);
    float v = warp_sum(q.x * q.x + q.y * q.y + q.z * q.z + q.w * q.w);
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = v;
    __syncthreads();
    if (threadIdx.x < 32) v = warp_sum(threadIdx.x < blockDim.x / 32 ? warps[threadIdx.x] : 0);
    if (threadIdx.x == 0) partial[blockIdx.x] = v;
}

// with: sizes=powers shared=8*threads
extern "C" __global__ void tree_min_max(const int* x, int* range, int n) {
    extern __shared__ int ends[];
    int *low = ends, *high = ends + blockDim.x, t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    low[t] = high[t] = x[min(i, n - 1)];
    for (int s = blockDim.x / 2; s > 0; s /= 2) {
        __syncthreads();
        if (t < s) low[t] = min(low[t], low[t + s]), high[t] = max(high[t], high[t + s]);
    }
    if (t == 0) atomicMin(range, low[0]), atomicMax(range + 1, high[0]);
}

extern "C" __global__ void count_by_barrier(const float* x, int* count, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int here = __syncthreads_count(i < n && x[i] > 0.5f);
    if (threadIdx.x == 0) atomicAdd(count, here);
}

// with: shared=4*threads compare=none
extern "C" __global__ void scan_hillis_steele(const float* x, float* y, int n) {
    extern __shared__ float cell[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    cell[t] = i < n ? x[i] : 0;
    __syncthreads();
    for (int d = 1; d < blockDim.x; d *= 2) {
        float left = t >= d ? cell[t - d] : 0;
        __syncthreads();
        cell[t] += left;
        __syncthreads();
    }
    if (i < n) y[i] = cell[t];
}

// with: sizes=powers shared=8*threads per_thread=2 compare=none x=below:8
extern "C" __global__ void scan_up_down(const int* x, int* y, int n) {
    extern __shared__ int ends[];
    int t = threadIdx.x, m = 2 * blockDim.x, i = blockIdx.x * m + 2 * t, gap = 1;
    ends[2 * t] = i < n ? x[i] : 0;
    ends[2 * t + 1] = i + 1 < n ? x[i + 1] : 0;
    for (int d = m / 2; d > 0; d /= 2, gap *= 2) {
        __syncthreads();
        if (t < d) ends[gap * (2 * t + 2) - 1] += ends[gap * (2 * t + 1) - 1];
    }
    if (t == 0) ends[m - 1] = 0;
    for (int d = 1; d < m; d *= 2) {
        gap /= 2;
        __syncthreads();
        if (t < d) {
            int a = gap * (2 * t + 1) - 1, b = a + gap, left = ends[a];
            ends[a] = ends[b];
            ends[b] += left;
        }
    }
    __syncthreads();
    if (i < n) y[i] = ends[2 * t];
    if (i + 1 < n) y[i + 1] = ends[2 * t + 1];
}

// with: compare=none x=below:8
extern "C" __global__ void scan_by_shuffle(const int* x, int* y, int n) {
    __shared__ int totals[32];
    int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x & 31, warp = threadIdx.x >> 5;
    int v = i < n ? x[i] : 0;
    for (int d = 1; d < 32; d <<= 1) {
        int up = __shfl_up_sync(~0u, v, d);
        if (lane >= d) v += up;
    }
    if (lane == 31) totals[warp] = v;
    __syncthreads();
    if (warp == 0) {
        int w = lane < blockDim.x >> 5 ? totals[lane] : 0;
        for (int d = 1; d < 32; d <<= 1) {
            int up = __shfl_up_sync(~0u, w, d);
            if (lane >= d) w += up;
        }
        totals[lane] = w;
    }
    __syncthreads();
    if (i < n) y[i] = v + (warp ? totals[warp - 1] : 0);
}

// with: most=2e7
extern "C" __global__ void histogram_shared_256(const unsigned char* x, int* bins, int n) {
    __shared__ int local[256];
    for (int b = threadIdx.x; b < 256; b += blockDim.x) local[b] = 0;
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&local[x[i]], 1);
    __syncthreads();
    for (int b = threadIdx.x; b < 256; b += blockDim.x) atomicAdd(&bins[b], local[b]);
}

// with: most=2e7 per_thread=8 shared=4096 count=1024
extern "C" __global__ void histogram_eight_each(const float* x, int* bins, int count, int n) {
    extern __shared__ int ends[];
    for (int b = threadIdx.x; b < count; b += blockDim.x) ends[b] = 0;
    __syncthreads();
    for (int k = 0; k < 8; ++k) {
        int i = (blockIdx.x * 8 + k) * blockDim.x + threadIdx.x;
        if (i < n) atomicAdd(&ends[min(int(x[i] * count), count - 1)], 1);
    }
    __syncthreads();
    for (int b = threadIdx.x; b < count; b += blockDim.x)
        if (ends[b]) atomicAdd(&bins[b], ends[b]);
}

// with: most=1e7
extern "C" __global__ void lookup_shared_4096(const float* table, const unsigned* key, float* y, int n) {
    __shared__ float local[4096];
    for (int k = threadIdx.x; k < 4096; k += blockDim.x) local[k] = table[k];
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = local[key[i] & 4095];
}

// with: most=2e7
extern "C" __global__ void crc_computed_table(const unsigned* word, unsigned* crc, int n) {
    __shared__ unsigned table[256];
    for (int k = threadIdx.x; k < 256; k += blockDim.x) {
        unsigned c = k;
        for (int bit = 0; bit < 8; ++bit) c = c & 1 ? 0xEDB88320u ^ (c >> 1) : c >> 1;
        table[k] = c;
    }
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned c = ~word[i];
    for (int byte = 0; byte < 4; ++byte) c = table[c & 255] ^ (c >> 8);
    crc[i] = ~c;
}

// with: most=4e6 centres=64 shared=1024
extern "C" __global__ void assign_shared_centres(const float4* point, const float4* centre, int* label, int centres, int n) {
    extern __shared__ float4 quad[];
    for (int c = threadIdx.x; c < centres; c += blockDim.x) quad[c] = centre[c];
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float4 p = point[i];
    float best = -1;
    for (int c = 0; c < centres; ++c) {
        float score = p.x * quad[c].x + p.y * quad[c].y - p.z * quad[c].z - p.w * quad[c].w;
        if (score > best) best = score, label[i] = c;
    }
}

// with: shared=4*threads+32
extern "C" __global__ void stencil_halo_4(const float* u, float* v, int n) {
    extern __shared__ float cell[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    cell[t + 4] = i < n ? u[i] : 0;
    if (t < 4) {
        cell[t] = i >= 4 ? u[i - 4] : 0;
        cell[t + 4 + blockDim.x] = i + blockDim.x < n ? u[i + blockDim.x] : 0;
    }
    __syncthreads();
    float sum = 0;
    for (int k = 0; k <= 8; ++k) sum += cell[t + k];
    if (i < n) v[i] = sum / 9;
}

// with: most=1e7 shared=4*threads+256 taps=64
extern "C" __global__ void fir_tiled(const float* x, const float* h, float* y, int taps, int n) {
    extern __shared__ float cell[];
    int start = blockIdx.x * blockDim.x;
    for (int k = threadIdx.x; k < blockDim.x + taps; k += blockDim.x) cell[k] = start + k < n ? x[start + k] : 0;
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < taps; ++k) sum += h[k] * cell[threadIdx.x + k];
    if (start + threadIdx.x < n) y[start + threadIdx.x] = sum;
}

// with: most=4e5 shared=16*threads others=2048
extern "C" __global__ void gravity_tiled(const float4* body, float4* pull, int others, int n) {
    extern __shared__ float4 quad[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 p = body[min(i, n - 1)], a = {0, 0, 0, 0};
    for (int tile = 0; tile < others; tile += blockDim.x) {
        if (tile + threadIdx.x < others) quad[threadIdx.x] = body[tile + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < min(blockDim.x, others - tile); ++j) {
            float dx = quad[j].x - p.x, dy = quad[j].y - p.y, dz = quad[j].z - p.z;
            float r = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f), s = quad[j].w * r * r * r;
            a.x += s * dx, a.y += s * dy, a.z += s * dz;
        }
        __syncthreads();
    }
    if (i < n) pull[i] = a;
}

// with: most=1e7 sizes=powers shared=4*threads compare=total
extern "C" __global__ void bitonic_block_sort(const float* x, float* y, int n) {
    extern __shared__ float cell[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    cell[t] = i < n ? x[i] : 9;
    __syncthreads();
    for (int k = 2; k <= blockDim.x; k <<= 1)
        for (int j = k >> 1; j > 0; j >>= 1) {
            int other = t ^ j;
            if (other > t && (cell[t] > cell[other]) == ((t & k) == 0)) {
                float kept = cell[t];
                cell[t] = cell[other], cell[other] = kept;
            }
            __syncthreads();
        }
    if (i < n) y[i] = cell[t];
}

// with: most=8e6 shared=4*threads steps=24 compare=none
extern "C" __global__ void relax_in_block(const float* x, float* y, int steps, int n) {
    extern __shared__ float cell[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    float v = i < n ? x[i] : 0;
    for (int s = 0; s < steps; ++s) {
        cell[t] = v;
        __syncthreads();
        v = 0.5f * v + 0.25f * (cell[max(t - 1, 0)] + cell[min(t + 1, (int)blockDim.x - 1)]);
        __syncthreads();
    }
    if (i < n) y[i] = v;
}

// with: most=2e7 compare=total
extern "C" __global__ void compact_block_offset(const float* x, float* kept, unsigned long long* used, int n) {
    __shared__ unsigned here, base;
    if (threadIdx.x == 0) here = 0;
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    bool keep = i < n && x[i] > 0.7f;
    unsigned slot = keep ? atomicAdd(&here, 1) : 0;
    __syncthreads();
    if (threadIdx.x == 0) base = atomicAdd(used, (unsigned long long)here);
    __syncthreads();
    if (keep) kept[(base + slot) & 0xffffff] = x[i];
}

// with: most=1e7 rows=n//32 width=256
extern "C" __global__ void softmax_row_per_warp(const float* x, float* y, int rows, int width) {
    int row = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;
    const float* in = x + (size_t)row * width;
    float top = -1e30f, sum = 0;
    for (int c = lane; c < width; c += 32) top = fmaxf(top, in[c]);
    for (int d = 16; d; d /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, d));
    for (int c = lane; c < width; c += 32) sum += __expf(in[c] - top);
    for (int d = 16; d; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
    for (int c = lane; c < width; c += 32) y[(size_t)row * width + c] = __expf(in[c] - top) / sum;
}

// with: most=4e6 shared=128*threads
extern "C" __global__ void private_shared_counters(const unsigned* x, int* mode, int n) {
    extern __shared__ int ends[];
    int i = blockIdx.x * blockDim.x + threadIdx.x, *mine = ends + threadIdx.x;
    if (i >= n) return;
    for (int b = 0; b < 32; ++b) mine[b * blockDim.x] = 0;
    for (int k = 0; k < 16; ++k) mine[(x[k * n + i] & 31) * blockDim.x]++;
    int best = 0;
    for (int b = 0; b < 32; ++b) best = max(best, mine[b * blockDim.x]);
    mode[i] = best;
}

// with: most=2e7 shared=12*threads
extern "C" __global__ void normalise_staged_xyz(const float* xyz, float* length, int n) {
    extern __shared__ float cell[];
    int first = 3 * blockIdx.x * blockDim.x, t = threadIdx.x;
    for (int k = 0; k < 3; ++k)
        if (first + k * blockDim.x + t < 3 * n) cell[k * blockDim.x + t] = xyz[first + k * blockDim.x + t];
    __syncthreads();
    if (first / 3 + t < n) length[first / 3 + t] = norm3df(cell[3 * t], cell[3 * t + 1], cell[3 * t + 2]);
}

// with: most=1e7
extern "C" __global__ void leader_loads_weights(const float* weights, const float* x, float* y, int n) {
    __shared__ float w[24];
    if (threadIdx.x == 0)
        for (int k = 0; k < 24; ++k) w[k] = expf(-weights[k]);
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float p = 0;
    for (int k = 0; k < 24; ++k) p = p * x[i] + w[k];
    y[i] = p;
}
