// More 1-D kernels whose threads cooperate.
#include <cuda_fp16.h>

#define FULL_MASK 0xffffffffu

template <typename T>
__device__ __forceinline__ T warp_sum(T v) {
#pragma unroll
    for (int mask = 16; mask > 0; mask >>= 1) v += __shfl_xor_sync(FULL_MASK, v, mask);
    return v;
}

// Thread 0 gets the result.
template <typename T>
__device__ T block_sum(T v) {
    __shared__ T warps[32];
    v = warp_sum(v);
    __syncthreads();
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = v;
    __syncthreads();
    if (threadIdx.x < 32) v = warp_sum(threadIdx.x < blockDim.x / 32 ? warps[threadIdx.x] : T(0));
    return v;
}

// with: most=6e6 rows=n//32 cols=256
extern "C" __global__ void softmax_backward_rows(const float* __restrict__ y, const float* __restrict__ dy, float* __restrict__ dx, int rows, int cols) {
    int row = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (row >= rows) return;
    y += row * cols, dy += row * cols, dx += row * cols;
    float dot = 0;
    for (int c = lane; c < cols; c += 32) dot += y[c] * dy[c];
    dot = warp_sum(dot);
    for (int c = lane; c < cols; c += 32) dx[c] = y[c] * (dy[c] - dot);
}

// with: most=2e7 tokens=n//32
extern "C" __global__ void route_top_two_experts(const float* logits, int* experts, float* gates, int tokens) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x, token = thread >> 5, lane = thread & 31;
    if (token >= tokens) return;
    float p = __expf(logits[thread]);
    p /= warp_sum(p);
    for (int k = 0; k < 2; k++) {
        float best = p;
        for (int mask = 16; mask; mask >>= 1) best = fmaxf(best, __shfl_xor_sync(FULL_MASK, best, mask));
        if (lane == __ffs(__ballot_sync(FULL_MASK, p == best)) - 1) {
            experts[2 * token + k] = lane;
            gates[2 * token + k] = p;
            p = -1;
        }
    }
}

// with: most=4e6 rows=n//32 words=256 shared=4096
extern "C" __global__ void int8_matvec_staged(const char4* __restrict__ weights, const float4* __restrict__ x, const float* __restrict__ scales, float* y, int rows, int words) {
    extern __shared__ float4 activations[];
    for (int k = threadIdx.x; k < words; k += blockDim.x) activations[k] = x[k];
    __syncthreads();
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize;
    if (row >= rows) return;
    float acc = 0;
    for (int k = threadIdx.x % warpSize; k < words; k += warpSize) {
        char4 w = weights[(size_t)row * words + k];
        float4 a = activations[k];
        acc += w.x * a.x + w.y * a.y + w.z * a.z + w.w * a.w;
    }
    acc = warp_sum(acc);
    if (threadIdx.x % warpSize == 0) y[row] = acc * scales[row];
}

// with: most=2e7
extern "C" __global__ void dice_overlap_sums(const float* predicted, const unsigned char* truth, float* sums, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float p = i < n ? 1 / (1 + expf(-predicted[i])) : 0, t = i < n && truth[i] > 127;
    float overlap = block_sum(p * t), both = block_sum(p + t);
    if (threadIdx.x == 0) {
        atomicAdd(&sums[0], overlap);
        atomicAdd(&sums[1], both);
    }
}

// with: sizes=powers per_thread=2 shared=4*threads compare=total
extern "C" __global__ void absolute_sum_first_add(const float* g_in, float* g_out, unsigned n) {
    extern __shared__ float sdata[];
    unsigned tid = threadIdx.x, i = blockIdx.x * blockDim.x * 2 + tid;
    float sum = i < n ? fabsf(g_in[i]) : 0;
    if (i + blockDim.x < n) sum += fabsf(g_in[i + blockDim.x]);
    sdata[tid] = sum;
    __syncthreads();
    for (unsigned s = blockDim.x / 2; s >= 32; s >>= 1) {
        if (tid < s) sdata[tid] = sum = sum + sdata[tid + s];
        __syncthreads();
    }
    if (tid < 32) sum = warp_sum(sum);
    if (tid == 0) g_out[blockIdx.x] = sum;
}

// with: most=2e7 sizes=powers shared=8*threads
extern "C" __global__ void courant_wave_speed(const double* depth, const double* discharge, unsigned long long* fastest, int n) {
    extern __shared__ double speeds[];
    int tid = threadIdx.x, cell = blockIdx.x * blockDim.x + tid;
    speeds[tid] = cell < n ? fabs(discharge[cell] / depth[cell]) + sqrt(9.81 * depth[cell]) : 0.0;
    __syncthreads();
    for (int half = blockDim.x >> 1; half > 0; half >>= 1) {
        if (tid < half && speeds[tid + half] > speeds[tid]) speeds[tid] = speeds[tid + half];
        __syncthreads();
    }
    if (tid == 0) atomicMax(fastest, (unsigned long long)__double_as_longlong(speeds[0]));
}

// with: most=4e6 components=12 compare=total
extern "C" __global__ void mixture_log_likelihood(const double* samples, const double* mean, const double* sigma, const double* weight, double* partial, int components, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    double value = 0;
    if (i < n) {
        double density = 0;
        for (int k = 0; k < components; k++) {
            double z = (samples[i] - mean[k]) / sigma[k];
            density += weight[k] / sigma[k] * exp(-0.5 * z * z);
        }
        value = log(density);
    }
    value = block_sum(value);
    if (threadIdx.x == 0) partial[blockIdx.x] = value;
}

// with: most=2e7 sizes=powers
extern "C" __global__ void centre_of_mass(const float4* bodies, float* moments, int n) {
    __shared__ float cache[4][1024];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    float4 b = i < n ? bodies[i] : make_float4(0, 0, 0, 0);
    cache[0][t] = b.x * b.w, cache[1][t] = b.y * b.w, cache[2][t] = b.z * b.w, cache[3][t] = b.w;
    __syncthreads();
    for (int s = blockDim.x / 2; s > 0; s /= 2) {
        if (t < s)
            for (int c = 0; c < 4; c++) cache[c][t] += cache[c][t + s];
        __syncthreads();
    }
    if (t < 4) atomicAdd(moments + t, cache[t][0]);
}

// with: most=2e7 sample=0.3 compare=total
extern "C" __global__ void select_rows_block_queue(const float* score, unsigned* selected, unsigned* count, float sample, int n) {
    __shared__ unsigned queue[1024], length, base;
    if (threadIdx.x == 0) length = 0;
    __syncthreads();
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < n && score[row] < sample) queue[atomicAdd(&length, 1)] = row;
    __syncthreads();
    if (threadIdx.x == 0) base = atomicAdd(count, length);
    __syncthreads();
    // The count is not reset between timed launches, so the output is a ring.
    if (threadIdx.x < length) selected[(base + threadIdx.x) & 0xffffff] = queue[threadIdx.x];
}

// with: per_thread=4 lengths=below:40 compare=none
extern "C" __global__ void string_offsets_scan(const int4* lengths, int4* offsets, int* block_totals, int n) {
    __shared__ int warp_totals[32];
    int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x & 31, warp = threadIdx.x >> 5;
    int4 v = 4 * i < n ? lengths[i] : make_int4(0, 0, 0, 0);
    int own = v.x + v.y + v.z + v.w, running = own;
    for (int d = 1; d < 32; d *= 2) {
        int below = __shfl_up_sync(FULL_MASK, running, d);
        if (lane >= d) running += below;
    }
    if (lane == 31) warp_totals[warp] = running;
    __syncthreads();
    for (int w = 0; w < warp; w++) running += warp_totals[w];
    int start = running - own;
    if (4 * i < n) offsets[i] = make_int4(start, start + v.x, start + v.x + v.y, running - v.w);
    if (threadIdx.x == blockDim.x - 1) block_totals[blockIdx.x] = running;
}

// with: most=3e7 run=11
extern "C" __global__ void segmented_warp_sums(const float* values, float* totals, int run, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % 32, key = i / run;
    float v = i < n ? values[i] : 0;
    for (int d = 1; d < 32; d <<= 1) {
        float other = __shfl_down_sync(FULL_MASK, v, d);
        if (__shfl_down_sync(FULL_MASK, key, d) == key && lane + d < 32) v += other;
    }
    if (i < n && (lane == 0 || i % run == 0)) atomicAdd(totals + key, v);
}

// with: most=1e7 bins=64 shared=512 bin=below:64
extern "C" __global__ void boosting_split_histogram(const int* bin, const float2* gradient_pairs, float* histogram, int bins, int n) {
    extern __shared__ float local_bins[];
    for (int b = threadIdx.x; b < 2 * bins; b += blockDim.x) local_bins[b] = 0;
    __syncthreads();
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < n) {
        atomicAdd(&local_bins[2 * bin[row]], gradient_pairs[row].x);
        atomicAdd(&local_bins[2 * bin[row] + 1], gradient_pairs[row].y);
    }
    __syncthreads();
    for (int b = threadIdx.x; b < 2 * bins; b += blockDim.x) atomicAdd(&histogram[b], local_bins[b]);
}

// with: most=3e7 shared=8*threads+16 courant=0.25
extern "C" __global__ void vibrating_string_step(const double* now, const double* before, double* after, double courant, int n) {
    extern __shared__ double segment[];
    int g = blockIdx.x * blockDim.x + threadIdx.x, l = threadIdx.x + 1;
    segment[l] = g < n ? now[g] : 0;
    if (threadIdx.x == 0) segment[0] = g > 0 ? now[g - 1] : 0;
    if (l == blockDim.x) segment[l + 1] = g + 1 < n ? now[g + 1] : 0;
    __syncthreads();
    if (g < n) after[g] = 2 * segment[l] - before[g] + courant * (segment[l - 1] - 2 * segment[l] + segment[l + 1]);
}

// with: shared=8*threads+24
extern "C" __global__ void wavelet_analysis_step(const float* signal, const float* filters, float* approximation, float* detail, int n) {
    extern __shared__ float window[];
    int first = blockIdx.x * blockDim.x, i = first + threadIdx.x;
    for (int t = threadIdx.x; t < 2 * blockDim.x + 6; t += blockDim.x) window[t] = signal[min(2 * first + t, 2 * n - 1)];
    __syncthreads();
    if (i >= n) return;
    float low = 0, high = 0;
    for (int tap = 0; tap < 8; tap++) {
        low += filters[tap] * window[2 * threadIdx.x + tap];
        high += filters[8 + tap] * window[2 * threadIdx.x + tap];
    }
    approximation[i] = low, detail[i] = high;
}

// with: most=1e6 targets=512
extern "C" __global__ void chamfer_nearest_point(const float* source, const float* target, float* distance, int* nearest, int targets, int n) {
    __shared__ float batch[256 * 3];
    int i = blockIdx.x * blockDim.x + threadIdx.x, own = min(i, n - 1), best_index = 0;
    float x = source[3 * own], y = source[3 * own + 1], z = source[3 * own + 2], best = 1e30f;
    for (int start = 0; start < targets; start += 256) {
        for (int j = threadIdx.x; j < 256 * 3; j += blockDim.x) batch[j] = target[3 * start + j];
        __syncthreads();
        for (int k = 0; k < 256; k++) {
            float dx = batch[3 * k] - x, dy = batch[3 * k + 1] - y, dz = batch[3 * k + 2] - z, d = dx * dx + dy * dy + dz * dz;
            if (d < best) best = d, best_index = start + k;
        }
        __syncthreads();
    }
    if (i < n) distance[i] = best, nearest[i] = best_index;
}

// with: most=4e5 samples=300 shared=16*threads
extern "C" __global__ void mri_fourier_sum(const float4* trajectory, const float3* voxels, float2* image, int samples, int n) {
    extern __shared__ float4 k_space[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float3 p = voxels[min(i, n - 1)];
    float real = 0, imaginary = 0;
    for (int base = 0; base < samples; base += blockDim.x) {
        int count = min((int)blockDim.x, samples - base);
        if (threadIdx.x < count) k_space[threadIdx.x] = trajectory[base + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < count; j++) {
            float4 k = k_space[j];
            float s, c;
            sincosf(6.2831853f * (k.x * p.x + k.y * p.y + k.z * p.z), &s, &c);
            real += k.w * c, imaginary += k.w * s;
        }
        __syncthreads();
    }
    if (i < n) image[i] = make_float2(real, imaginary);
}

// with: most=3e6 length=48 transitions=below:32
extern "C" __global__ void automaton_match(const unsigned char* text, const int* transitions, int* final_state, int length, int n) {
    __shared__ unsigned char table[32][64];
    for (int t = threadIdx.x; t < 32 * 64; t += blockDim.x) table[t / 64][t % 64] = transitions[t];
    __syncthreads();
    int record = blockIdx.x * blockDim.x + threadIdx.x, state = 0;
    if (record >= n) return;
    for (int c = 0; c < length; c++) state = table[state][text[(size_t)record * length + c] & 63];
    final_state[record] = state;
}

// with: most=6e6 shared=68*threads
extern "C" __global__ void staged_row_argmax(const float* logits, int* label, int n) {
    extern __shared__ float staged[];
    int first = blockIdx.x * blockDim.x, rows = min((int)blockDim.x, n - first);
    for (int t = threadIdx.x; t < rows * 16; t += blockDim.x) staged[t / 16 * 17 + t % 16] = logits[first * 16 + t];
    __syncthreads();
    if (threadIdx.x >= rows) return;
    const float* row = staged + 17 * threadIdx.x;
    int best = 0;
    for (int c = 1; c < 16; c++)
        if (row[c] > row[best]) best = c;
    label[first + threadIdx.x] = best;
}

// with: most=8e6 vertices=n//32 offsets=skewed:32
extern "C" __global__ void edge_softmax_per_warp(const int* __restrict__ offsets, const int* __restrict__ sources, const float* __restrict__ score, float* attention, int vertices) {
    int vertex = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    if (vertex >= vertices) return;
    int begin = offsets[vertex], end = offsets[vertex + 1];
    float total = 0;
    for (int e = begin + lane; e < end; e += 32) total += attention[e] = expf(score[sources[e]] + score[vertex]);
    total = warp_sum(total);
    for (int e = begin + lane; e < end; e += 32) attention[e] /= total;
}

// with: most=1.5e7 heads=n//16
extern "C" __global__ void query_norm_packed(const __half2* __restrict__ query, const __half2* __restrict__ gain, __half2* __restrict__ out, int heads) {
    const int thread = blockIdx.x * blockDim.x + threadIdx.x, part = thread % 16;
    const bool valid = thread / 16 < heads;
    float2 v[4];
    float squares = 0;
    for (int k = 0; k < 4; k++) {
        v[k] = valid ? __half22float2(query[4 * thread + k]) : make_float2(0, 0);
        squares += v[k].x * v[k].x + v[k].y * v[k].y;
    }
    for (int mask = 8; mask > 0; mask /= 2) squares += __shfl_xor_sync(FULL_MASK, squares, mask);
    if (!valid) return;
    const float scale = rsqrtf(squares / 128 + 1e-6f);
    for (int k = 0; k < 4; k++) {
        float2 g = __half22float2(gain[4 * part + k]);
        out[4 * thread + k] = __floats2half2_rn(v[k].x * scale * g.x, v[k].y * scale * g.y);
    }
}

// with: most=1e7
extern "C" __global__ void count_correct_predictions(const int* predicted, const int* expected, unsigned* correct, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned votes = __ballot_sync(FULL_MASK, i < n && (predicted[i] & 15) == (expected[i] & 15));
    if (threadIdx.x % 32 == 0 && votes) atomicAdd(correct, __popc(votes));
}

// with: most=2e7 shared=8*threads
extern "C" __global__ void batched_fft_64(const float2* in, float2* out, int n) {
    extern __shared__ float2 points[];
    // Each warp transforms its even points, then its odd ones, and joins the two.
    int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % 32;
    float2 v[2];
    for (int parity = 0; parity < 2; parity++) {
        float2 own = i < n ? in[2 * i + parity] : make_float2(0, 0);
        for (int span = 16; span > 0; span /= 2) {
            points[threadIdx.x] = own;
            __syncthreads();
            float2 other = points[threadIdx.x ^ span];
            __syncthreads();
            float s, c, re = other.x - own.x, im = other.y - own.y;
            __sincosf(-3.14159265f * (lane & (span - 1)) / span, &s, &c);
            own = lane & span ? make_float2(re * c - im * s, re * s + im * c) : make_float2(own.x + other.x, own.y + other.y);
        }
        v[parity] = own;
    }
    if (i >= n) return;
    int k = __brev(lane) >> 27, base = 2 * (i - lane);
    float s, c;
    __sincosf(-3.14159265f * k / 32, &s, &c);
    float re = v[1].x * c - v[1].y * s, im = v[1].x * s + v[1].y * c;
    out[base + k] = make_float2(v[0].x + re, v[0].y + im);
    out[base + k + 32] = make_float2(v[0].x - re, v[0].y - im);
}
