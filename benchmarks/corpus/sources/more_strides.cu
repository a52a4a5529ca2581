// More grid-stride kernels.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define GRID_LOOP(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)
#define WIDE_LOOP(i, n) for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += (size_t)blockDim.x * gridDim.x)

template <typename T>
__device__ inline T sum_lanes(T v) {
    for (int offset = 16; offset > 0; offset >>= 1) v += __shfl_down_sync(0xffffffff, v, offset);
    return v;
}

// with: grid_stride alpha=1.2
extern "C" __global__ void elu_backward(int n, const float* top_diff, const float* top, const float* bottom, float* bottom_diff, float alpha) {
    GRID_LOOP(index, n) {
        bottom_diff[index] = bottom[index] > 0.5f ? top_diff[index] : top_diff[index] * (top[index] + alpha);
    }
}

// with: grid_stride
extern "C" __global__ void nan_to_num_double(const double* in, double* out, double replacement, size_t n) {
    WIDE_LOOP(i, n) out[i] = isnan(in[i]) ? replacement : fmin(fmax(in[i], -1e300), 1e300);
}

// with: grid_stride
extern "C" __global__ void widen_int32(const int* __restrict__ in, long long* __restrict__ out, long long n) {
    long long stride = (long long)gridDim.x * blockDim.x;
    for (long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride) out[i] = in[i];
}

// with: grid_stride
extern "C" __global__ void log_add_exp(const float* a, const float* b, float* out, unsigned n) {
    for (unsigned i = threadIdx.x + blockIdx.x * blockDim.x; i < n; i += gridDim.x * blockDim.x)
        out[i] = fmaxf(a[i], b[i]) + log1pf(expf(-fabsf(a[i] - b[i])));
}

// with: grid_stride hidden=1024 x=halves gate=halves
extern "C" __global__ void gated_residual_bfloat(const __nv_bfloat16* x, const __nv_bfloat16* gate, const float* residual, float* out, int hidden, int n) {
    GRID_LOOP(i, n) out[i] = residual[i] + __bfloat162float(x[i]) * __bfloat162float(gate[i % hidden]);
}

// with: grid_stride most=2e7 lr=0.001 step=100
extern "C" __global__ void amsgrad_update(float* p, const float* g, float* m, float* v, float* v_max, float lr, int step, size_t n) {
    const float first = 1 - powf(0.9f, step), second = 1 - powf(0.999f, step);
    WIDE_LOOP(i, n) {
        m[i] = 0.9f * m[i] + 0.1f * g[i];
        v[i] = 0.999f * v[i] + 0.001f * g[i] * g[i];
        v_max[i] = fmaxf(v_max[i], v[i]);
        p[i] -= lr / first * m[i] / (sqrtf(v_max[i] / second) + 1e-8f);
    }
}

// with: grid_stride channels=128 inner=9
extern "C" __global__ void fake_quantise_per_channel(const float* x, const float* scale, float* y, unsigned char* in_range, int channels, int inner, int n) {
    GRID_LOOP(i, n) {
        float s = scale[i / inner % channels] / 127, q = nearbyintf(x[i] / s);
        in_range[i] = q >= -128 && q <= 127;
        y[i] = fminf(fmaxf(q, -128), 127) * s;
    }
}

// with: grid_stride left=96 right=160
extern "C" __global__ void concatenate_columns(const float* a, const float* b, float* out, int left, int right, int n) {
    GRID_LOOP(i, n) {
        int row = i / (left + right), col = i - row * (left + right);
        out[i] = col < left ? a[row * left + col] : b[row * right + col - left];
    }
}

// with: grid_stride shift=n//3
extern "C" __global__ void roll_array(const float* in, float* out, size_t shift, size_t n) {
    WIDE_LOOP(i, n) out[(i + shift) % n] = in[i];
}

// with: grid_stride most=3e7 width=500 index=below:500
extern "C" __global__ void take_along_axis(const float* __restrict__ values, const int* __restrict__ index, float* __restrict__ out, int width, int n) {
    GRID_LOOP(i, n) out[i] = values[i / width * width + index[i]];
}

// with: grid_stride per_thread=4 quads=n//4
extern "C" __global__ void average_four_replicas(const float4* a, const float4* b, const float4* c, const float4* d, float4* mean, int quads) {
    GRID_LOOP(i, quads) {
        float4 p = a[i], q = b[i], r = c[i], s = d[i];
        mean[i] = make_float4((p.x + q.x + r.x + s.x) / 4, (p.y + q.y + r.y + s.y) / 4, (p.z + q.z + r.z + s.z) / 4, (p.w + q.w + r.w + s.w) / 4);
    }
}

// with: grid_stride per_thread=4
extern "C" __global__ void squared_relu_unrolled(const __half* __restrict__ in, __half* __restrict__ out, int n) {
    for (int base = blockIdx.x * blockDim.x * 4 + threadIdx.x; base < n; base += gridDim.x * blockDim.x * 4) {
        float v[4];
#pragma unroll
        for (int k = 0; k < 4; k++) v[k] = base + k * blockDim.x < n ? fmaxf(__half2float(in[base + k * blockDim.x]), 0) : 0;
#pragma unroll
        for (int k = 0; k < 4; k++)
            if (base + k * blockDim.x < n) out[base + k * blockDim.x] = __float2half(v[k] * v[k]);
    }
}

// with: grid_stride most=1e7 side=32 size=3
extern "C" __global__ void col2im_accumulate(int n, const float* columns, int side, int size, float* image) {
    GRID_LOOP(index, n) {
        int w = index % side + 1, h = index / side % side + 1, c = index / (side * side);
        float total = 0;
        for (int row = max(h - size + 1, 0); row < min(h + 1, side); row++)
            for (int col = max(w - size + 1, 0); col < min(w + 1, side); col++)
                total += columns[(((c * size + h - row) * size + w - col) * side + row) * side + col];
        image[index] = total;
    }
}

// with: grid_stride most=4e6 channels=64 side=56 pooled=7 samples=2
extern "C" __global__ void roi_align_forward(int n, const float* features, const float* rois, float* top, int channels, int side, int pooled, int samples) {
    GRID_LOOP(index, n) {
        int pw = index % pooled, ph = index / pooled % pooled, c = index / pooled / pooled % channels;
        const float *roi = rois + 4 * (index / pooled / pooled / channels), *plane = features + c * side * side;
        float span = (side - 2) / 2.0f, sum = 0;
        for (int iy = 0; iy < samples; iy++)
            for (int ix = 0; ix < samples; ix++) {
                float x = span * (roi[0] + roi[2] * (pw + (ix + 0.5f) / samples) / pooled), y = span * (roi[1] + roi[3] * (ph + (iy + 0.5f) / samples) / pooled);
                const float* p = plane + (int)y * side + (int)x;
                float lx = x - (int)x, ly = y - (int)y;
                sum += (1 - ly) * ((1 - lx) * p[0] + lx * p[1]) + ly * ((1 - lx) * p[side] + lx * p[side + 1]);
            }
        top[index] = sum / (samples * samples);
    }
}

// with: grid_stride most=2e7 side=28 argmax=below:9
extern "C" __global__ void max_pool_backward(int n, const float* top_diff, const int* argmax, float* bottom_diff, int side) {
    GRID_LOOP(index, n) {
        int col = 2 * (index % side) + argmax[index] % 3, row = 2 * (index / side) + argmax[index] / 3;
        atomicAdd(bottom_diff + row * (2 * side + 1) + col, top_diff[index]);
    }
}

// with: grid_stride most=2e7 length=2048
extern "C" __global__ void causal_conv_silu(const float* __restrict__ x, const float* __restrict__ weight, float* __restrict__ y, int length, int n) {
    GRID_LOOP(i, n) {
        int t = i % length, channel = i / length;
        float acc = 0;
        for (int k = 0; k < 4; k++)
            if (t >= k) acc += weight[4 * channel + k] * x[i - k];
        y[i] = acc / (1 + __expf(-acc));
    }
}

// with: grid_stride most=3e7 seed=42
extern "C" __global__ void gumbel_perturb(const float* logits, float* noisy, unsigned seed, int n) {
    GRID_LOOP(i, n) {
        unsigned state = (i + seed) * 747796405u + 2891336453u, word = ((state >> ((state >> 28) + 4)) ^ state) * 277803737u;
        noisy[i] = logits[i] - logf(-logf((((word >> 22 ^ word) >> 9) + 0.5f) / 8388608));
    }
}

// with: grid_stride most=2e7 angle=0.3
extern "C" __global__ void givens_rotate(int n, double* x, double* y, double angle) {
    const double c = cos(angle), s = sin(angle);
    int index = blockIdx.x * blockDim.x + threadIdx.x, stride = blockDim.x * gridDim.x;
    while (index < n) {
        double rotated = c * x[index] + s * y[index];
        y[index] = c * y[index] - s * x[index];
        x[index] = rotated;
        index += stride;
    }
}

// with: grid_stride most=5e6
extern "C" __global__ void saturation_adjustment(const double* temperature, const double* vapour, double* adjusted, double* cloud, int n) {
    GRID_LOOP(i, n) {
        double t = 260 + 40 * temperature[i], q = 0.02 * vapour[i], liquid = 0;
        for (int iteration = 0; iteration < 8; iteration++) {
            double saturated = 0.0038 * exp(17.27 * (t - 273.15) / (t - 35.85));
            double change = fmax((q - liquid - saturated) / (1 + 1.02e7 * saturated / ((t - 35.85) * (t - 35.85))), -liquid);
            liquid += change, t += 2490 * change;
            if (fabs(change) < 1e-8) break;
        }
        adjusted[i] = t, cloud[i] = liquid;
    }
}

// with: grid_stride most=2e6
extern "C" __global__ void su3_link_product(const double2* __restrict__ a, const double2* __restrict__ b, double2* __restrict__ c, int n) {
    GRID_LOOP(site, n) {
        double2 u[9], v[9];
        for (int t = 0; t < 9; t++) u[t] = a[t * n + site], v[t] = b[t * n + (site + 1) % n];
#pragma unroll
        for (int t = 0; t < 9; t++) {
            double2 sum = {0, 0};
            for (int k = 0; k < 3; k++) {
                double2 p = u[t / 3 * 3 + k], q = v[3 * k + t % 3];
                sum.x += p.x * q.x - p.y * q.y, sum.y += p.x * q.y + p.y * q.x;
            }
            c[t * n + site] = sum;
        }
    }
}

// with: grid_stride most=1e6 turns=60
extern "C" __global__ void track_beam_particles(const double4* in, double4* out, const double* strength, int turns, int n) {
    GRID_LOOP(i, n) {
        double x = in[i].x / 2, px = in[i].y / 2, y = in[i].z / 2, py = in[i].w / 2;
        for (int turn = 0; turn < turns && x * x + y * y < 4; turn++) {
            px += strength[turn] * (x * x - y * y), py -= 2 * strength[turn] * x * y;
            double nx = 0.28 * x + 0.96 * px, ny = 0.6 * y + 0.8 * py;
            px = 0.28 * px - 0.96 * x, py = 0.6 * py - 0.8 * y, x = nx, y = ny;
        }
        out[i] = {x, px, y, py};
    }
}

// with: grid_stride most=1e6 days=40
extern "C" __global__ void garch_scenarios(const float* __restrict__ shocks, float* __restrict__ drawdown, int days, int n) {
    GRID_LOOP(path, n) {
        float variance = 1e-4f, price = 1, peak = 1, worst = 0;
        for (int day = 0; day < days; day++) {
            float change = sqrtf(variance) * 3.46f * (shocks[day * n + path] - 0.5f);
            variance = 2e-6f + 0.08f * change * change + 0.9f * variance;
            price *= expf(change), peak = fmaxf(peak, price), worst = fmaxf(worst, 1 - price / peak);
        }
        drawdown[path] = worst;
    }
}

// with: grid_stride most=2.5e5 states=12 steps=16
extern "C" __global__ void viterbi_scores(const unsigned char* observed, const float* __restrict__ transition, const float* __restrict__ emission, float* score, int states, int steps, int n) {
    GRID_LOOP(sequence, n) {
        float previous[32], current[32];
        for (int s = 0; s < states; s++) previous[s] = 0;
        for (int t = 0; t < steps; t++) {
            for (int s = 0; s < states; s++) {
                float best = 0;
                for (int from = 0; from < states; from++) best = fmaxf(best, previous[from] + transition[from * states + s]);
                current[s] = best + emission[s * 4 + observed[t * n + sequence] % 4];
            }
            for (int s = 0; s < states; s++) previous[s] = current[s];
        }
        score[sequence] = previous[0];
    }
}

// with: grid_stride most=4e6 offsets=rows:16
extern "C" __global__ void count_utf8_characters(const unsigned char* bytes, const int* offsets, int* lengths, int n) {
    GRID_LOOP(row, n) {
        int characters = 0;
        for (const unsigned char* p = bytes + offsets[row]; p < bytes + offsets[row + 1]; p++) characters += (*p & 0xc0) != 0x80;
        lengths[row] = characters;
    }
}

// with: grid_stride most=2e7 days=below:30000
extern "C" __global__ void civil_date_fields(const int* days, short* year, unsigned char* month, unsigned char* day, size_t n) {
    WIDE_LOOP(i, n) {
        int z = days[i] + 719468, era = z / 146097, of_era = z - era * 146097;
        int years = (of_era - of_era / 1460 + of_era / 36524 - of_era / 146096) / 365;
        int of_year = of_era - (365 * years + years / 4 - years / 100), m = (5 * of_year + 2) / 153;
        year[i] = years + era * 400 + (m >= 10);
        month[i] = m < 10 ? m + 3 : m - 9;
        day[i] = of_year - (153 * m + 2) / 5 + 1;
    }
}

// with: grid_stride most=2e7 modulus=998244353
extern "C" __global__ void ntt_butterflies(const unsigned* in, const unsigned* twiddles, unsigned* out, unsigned modulus, int n) {
    GRID_LOOP(i, n) {
        int k = i & 255, low = 2 * i - k;
        unsigned a = in[low] % modulus, b = (unsigned long long)in[low + 256] * twiddles[k] % modulus;
        out[low] = a + b >= modulus ? a + b - modulus : a + b;
        out[low + 256] = a >= b ? a - b : a + modulus - b;
    }
}

// with: grid_stride most=2e6 offsets=skewed:6 damping=0.85
extern "C" __global__ void pagerank_push(const int* offsets, const int* targets, const float* rank, float* next, float damping, int n) {
    GRID_LOOP(v, n) {
        int begin = offsets[v], end = offsets[v + 1];
        float share = damping * rank[v] / max(end - begin, 1);
        for (int e = begin; e < end; e++) atomicAdd(&next[targets[e]], share);
    }
}

// with: grid_stride most=1.5e7 features=32 offsets=rows:5 columns=below:50000
extern "C" __global__ void sparse_times_dense(const int* __restrict__ offsets, const int* __restrict__ columns, const float* __restrict__ values, const float* __restrict__ dense, float* out, int features, int n) {
    GRID_LOOP(i, n) {
        int row = i / features, f = i % features;
        float acc = 0;
        for (int j = offsets[row]; j < offsets[row + 1]; j++) acc = fmaf(values[j], dense[columns[j] * features + f], acc);
        out[i] = acc;
    }
}

// with: grid_stride most=4e6 groups=below:5000 amounts=below:1000
extern "C" __global__ void group_by_sum_and_maximum(const int* groups, const int* amounts, unsigned long long* sums, int* maxima, int n) {
    GRID_LOOP(row, n) {
        atomicAdd(sums + groups[row], (unsigned long long)amounts[row]);
        atomicMax(maxima + groups[row], amounts[row]);
    }
}

// with: grid_stride
extern "C" __global__ void kl_divergence_total(const float* p, const float* q, float* total, int n) {
    __shared__ float warp_sums[32];
    float sum = 0;
    GRID_LOOP(i, n) sum += p[i] * logf(p[i] / q[i]) - p[i] + q[i];
    sum = sum_lanes(sum);
    if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x >= 32) return;
    sum = sum_lanes(threadIdx.x < blockDim.x / 32 ? warp_sums[threadIdx.x] : 0.0f);
    if (threadIdx.x == 0) atomicAdd(total, sum);
}

// with: grid_stride shared=16*threads compare=total
extern "C" __global__ void weighted_mean_partials(const double* x, const double* weight, double2* partials, size_t n) {
    extern __shared__ double2 pairs[];
    double2 own = {0, 0};
    WIDE_LOOP(i, n) own.x += weight[i] * x[i], own.y += weight[i];
    pairs[threadIdx.x] = own;
    __syncthreads();
    for (unsigned s = blockDim.x / 2; s > 0; s >>= 1) {
        if (threadIdx.x < s) pairs[threadIdx.x].x += pairs[threadIdx.x + s].x, pairs[threadIdx.x].y += pairs[threadIdx.x + s].y;
        __syncthreads();
    }
    if (threadIdx.x == 0) partials[blockIdx.x] = pairs[0];
}

// with: grid_stride most=2e7 tolerance=0.5
extern "C" __global__ void count_not_close(const float* actual, const float* expected, int* mismatches, float tolerance, int n) {
    int local = 0;
    GRID_LOOP(i, n) local += fabsf(actual[i] - expected[i]) > 1e-8f + tolerance * fabsf(expected[i]);
    local = sum_lanes(local);
    if ((threadIdx.x & 31) == 0) atomicAdd(mismatches, local);
}

// with: grid_stride most=2e7
extern "C" __global__ void colour_histograms(const uchar4* pixels, unsigned* histograms, int n) {
    __shared__ unsigned counts[3][256];
    for (int b = threadIdx.x; b < 768; b += blockDim.x) counts[b / 256][b % 256] = 0;
    __syncthreads();
    GRID_LOOP(i, n) {
        uchar4 p = pixels[i];
        atomicAdd(&counts[0][p.x], 1), atomicAdd(&counts[1][p.y], 1), atomicAdd(&counts[2][p.z], 1);
    }
    __syncthreads();
    for (int b = threadIdx.x; b < 768; b += blockDim.x)
        if (counts[b / 256][b % 256]) atomicAdd(histograms + b, counts[b / 256][b % 256]);
}

// with: grid_stride group=256
extern "C" __global__ void codebook_dequantise(const unsigned char* codes, const float* codebook, const float* absmax, __half* out, int group, int n) {
    __shared__ float levels[256];
    for (int t = threadIdx.x; t < 256; t += blockDim.x) levels[t] = codebook[t];
    __syncthreads();
    GRID_LOOP(i, n) out[i] = __float2half(levels[codes[i]] * absmax[i / group]);
}

// with: grid_stride most=8e6 rows=n//32 width=200
extern "C" __global__ void log_sum_exp_warp_rows(const float* __restrict__ logits, float* __restrict__ out, int rows, int width) {
    const int lane = threadIdx.x % 32, warps = gridDim.x * blockDim.x / 32;
    for (int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32; row < rows; row += warps) {
        float top = -1e30f, sum = 0;
        for (int c = lane; c < width; c += 32) top = fmaxf(top, logits[row * width + c]);
        for (int mask = 16; mask > 0; mask >>= 1) top = fmaxf(top, __shfl_xor_sync(0xffffffff, top, mask));
        for (int c = lane; c < width; c += 32) sum += expf(logits[row * width + c] - top);
        sum = sum_lanes(sum);
        if (lane == 0) out[row] = top + logf(sum);
    }
}
