// Long kernels for fitting alone, each written to show one cause: rows that a thread walks, scratch
// arrays, long loops, tables, reuse in products, and tiles.
#include "collectives.cuh"

// with: width=6..200 most=4e7/width
extern "C" __global__ void row_running_maximum(const float* x, float* y, int width, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float top = 0;
    for (int j = 0; j < width; j++) y[(size_t)i * width + j] = top = fmaxf(0.9f * top, x[(size_t)i * width + j]);
}

// with: width=6..200 most=4e7/width
extern "C" __global__ void row_differences_restricted(const float* __restrict__ x, float* __restrict__ y, int width, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float before = 0;
    for (int j = 0; j < width; j++) {
        float value = x[(size_t)i * width + j];
        y[(size_t)i * width + j] = value - before;
        before = value;
    }
}

// with: width=6..100 most=3e7/width
extern "C" __global__ void row_cosine_double(const double* a, const double* b, double* out, int width, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double ab = 0, aa = 0, bb = 0;
    for (int j = 0; j < width; j++) {
        double u = a[(size_t)i * width + j], v = b[(size_t)i * width + j];
        ab += u * v, aa += u * u, bb += v * v;
    }
    out[i] = ab * rsqrt(aa * bb);
}

// with: width=8..300 most=6e7/width
extern "C" __global__ void row_second_largest(const float* x, int* where, float* margin, int width, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float first = 0, second = 0;
    int best = 0;
    for (int j = 0; j < width; j++) {
        float value = x[(size_t)i * width + j];
        if (value > first) second = first, first = value, best = j;
        else second = fmaxf(second, value);
    }
    where[i] = best;
    margin[i] = first - second;
}

// with: width=8..128 most=3e7/width
extern "C" __global__ void row_weighted_quantile(const float* values, const float* weights, const float* valid, float* out, int width, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    size_t base = (size_t)i * width;
    float total = 0, below = 0, found = 0;
    for (int j = 0; j < width; j++) total += weights[base + j] * valid[base + j];
    for (int j = 0; j < width; j++) {
        below += weights[base + j] * valid[base + j];
        if (below < 0.7f * total) found = values[base + j];
    }
    out[i] = found;
}

// with: terms=4..64 most=2e7/terms
extern "C" __global__ void legendre_basis_rows(const float* x, float* basis, int terms, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float u = 2 * x[i] - 1, before = 0, now = 1;
    for (int k = 0; k < terms; k++) {
        basis[(size_t)i * terms + k] = now;
        float next = __fdividef((2 * k + 1) * u * now - k * before, k + 1);
        before = now, now = next;
    }
}

// with: length=16..256 most=6e7/length
extern "C" __global__ void reverse_complement_reads(const unsigned char* reads, unsigned char* out, int* quality, int length, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int sum = 0;
    for (int j = 0; j < length; j++) {
        unsigned char base = reads[(size_t)i * length + j];
        out[(size_t)i * length + length - 1 - j] = base ^ 3;
        sum += base >> 2;
    }
    quality[i] = sum / length;
}

// with: width=8..64 lags=6 most=2e7/width
extern "C" __global__ void row_autocorrelation(const float* x, float* out, int width, int lags, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const float* row = x + (size_t)i * width;
    for (int lag = 0; lag < lags; lag++) {
        float sum = 0;
        for (int j = 0; j < width - lag; j++) sum += row[j] * row[j + lag];
        out[(size_t)lag * n + i] = sum;
    }
}

// with: vertices=4..48 most=2e7/vertices
extern "C" __global__ void polygon_moments(const double2* corners, double* area, double2* centre, int vertices, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const double2* own = corners + (size_t)i * vertices;
    double2 last = own[vertices - 1], sum = {0, 0};
    double twice = 0;
    for (int k = 0; k < vertices; k++) {
        double2 p = own[k];
        double cross = last.x * p.y - p.x * last.y;
        twice += cross, sum.x += (last.x + p.x) * cross, sum.y += (last.y + p.y) * cross;
        last = p;
    }
    area[i] = twice / 2;
    centre[i] = {sum.x / (3 * twice), sum.y / (3 * twice)};
}

// with: width=8..100 most=3e7/width
extern "C" __global__ void row_log_likelihood(const float* counts, const float* rates, float* out, int width, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float sum = 0;
    #pragma unroll 1
    for (int j = 0; j < width; j++) {
        float rate = rates[(size_t)i * width + j];
        sum += counts[(size_t)i * width + j] * logf(rate) - rate;
    }
    out[i] = sum;
}

// with: degree=4..40:2 most=3e7/degree starts=rows:degree edges=near:degree
extern "C" __global__ void edge_messages_csr(const int* starts, const int* edges, const float* belief, float* message, int degree, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float own = belief[i];
    for (int k = starts[i]; k < starts[i + 1]; k++) message[k] = tanhf(own - belief[edges[k]]);
}

// with: samples=16..256 most=1e8/samples
extern "C" __global__ void private_histogram_mode(const unsigned* x, int* mode, int samples, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int counts[48] = {}, best = 0;
    for (int k = 0; k < samples; k++) counts[x[(size_t)k * n + i] % 48]++;
    for (int b = 1; b < 48; b++) best = counts[b] > counts[best] ? b : best;
    mode[i] = best;
}

// with: order=8..40 most=4e8/order/order
extern "C" __global__ void levinson_recursion(const float* r, float* error, int order, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float a[41], lags[41], energy = order;
    for (int k = 0; k < order; k++) lags[k] = r[(size_t)k * n + i];
    for (int m = 0; m < order; m++) {
        float sum = lags[m];
        for (int j = 0; j < m; j++) sum -= a[j] * lags[m - 1 - j];
        float k = a[m] = __fdividef(sum, energy);
        for (int j = 0; j < m / 2; j++) {
            float u = a[j], v = a[m - 1 - j];
            a[j] = u - k * v, a[m - 1 - j] = v - k * u;
        }
        energy *= 1 - k * k;
    }
    error[i] = energy;
}

// with: cities=16..100 swaps=200 most=1e6
extern "C" __global__ void anneal_permutation(const unsigned* seeds, const float* cost, float* total, int cities, int swaps, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    short tour[100];
    for (int k = 0; k < cities; k++) tour[k] = k;
    unsigned state = seeds[i];
    float sum = 0;
    for (int step = 0; step < swaps; step++) {
        state = state * 1664525 + 1013904223;
        int a = (state >> 20) * cities >> 12, b = (state >> 8 & 4095) * cities >> 12;
        short u = tour[a], v = tour[b];
        float change = cost[u * 8 + v % 8] - 0.6f;
        if (change < 0) tour[a] = v, tour[b] = u, sum += change;
    }
    total[i] = sum;
}

// with: points=8..60 most=4e8/points/points
extern "C" __global__ void casteljau_curve(const float* control, const float* t, float* out, int points, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float level[60], u = t[i];
    for (int k = 0; k < points; k++) level[k] = control[k];
    for (int left = points - 1; left > 0; left--)
        for (int k = 0; k < left; k++) level[k] += u * (level[k + 1] - level[k]);
    out[i] = level[0];
}

// with: steps=200..8000 most=8e8/steps
extern "C" __global__ void standard_map_orbits(const float2* start, float* spread, int steps, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float2 p = start[i];
    float sum = 0;
    for (int t = 0; t < steps; t++) {
        p.y += 0.9f * __sinf(p.x);
        p.x += p.y;
        sum += p.y * p.y;
    }
    spread[i] = sum / steps;
}

// with: rounds=100..4000 most=6e8/rounds
extern "C" __global__ void stretch_keys(const uint4* keys, uint4* out, int rounds, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    uint4 s = keys[i];
    for (int r = 0; r < rounds; r++) {
        s.x += s.y, s.z += s.w, s.y = __funnelshift_l(s.y, s.y, 5) ^ s.x, s.w = __funnelshift_l(s.w, s.w, 8) ^ s.z;
        s.z += s.y, s.x += s.w + r, s.y = __funnelshift_l(s.y, s.y, 13) ^ s.z, s.w = __funnelshift_l(s.w, s.w, 7) ^ s.x;
    }
    out[i] = s;
}

// with: rows=256..8192 most=1.5e8/rows
extern "C" __global__ void weighted_column_sums(const float* x, const float* weights, float* out, int rows, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float sum = 0;
    for (int r = 0; r < rows; r++) sum += weights[r] * x[(size_t)r * n + i];
    out[i] = sum;
}

// with: days=64..2048 most=2e7/days
extern "C" __global__ void soil_bucket_model(const double* rain, const double* heat, double* runoff, int days, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double water = 0.5;
    for (int d = 0; d < days; d++) {
        size_t at = (size_t)d * n + i;
        double spill = rain[at] * water * water / (1 + water);
        water += 0.1 * (rain[at] - spill - heat[at] * sqrt(water));
        runoff[at] = spill;
    }
}

// with: segments=128..4096 most=5e8/segments
extern "C" __global__ void distance_to_polyline(const float2* __restrict__ points, const float4* __restrict__ lines, float* __restrict__ out, int segments, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float2 p = points[i];
    float best = 1e30f;
    for (int k = 0; k < segments; k++) {
        float4 s = lines[k];
        float dx = p.x - s.x, dy = p.y - s.y, t = __saturatef(__fdividef(dx * s.z + dy * s.w, s.z * s.z + s.w * s.w));
        best = fminf(best, (dx - t * s.z) * (dx - t * s.z) + (dy - t * s.w) * (dy - t * s.w));
    }
    out[i] = sqrtf(best);
}

// with: per_thread=1/32 cols=128..8192 most=8e7/cols compare=loose
extern "C" __global__ void min_max_scale_row_per_wave(const float* x, float* y, int cols, int n) {
    int row = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (row >= n) return;
    float low = -1e30f, high = 0;
    for (int j = lane; j < cols; j += 32) {
        float value = x[(size_t)row * cols + j];
        low = fmaxf(low, -value), high = fmaxf(high, value);
    }
    low = -wave_reduce(low, Maximum()), high = wave_reduce(high, Maximum());
    for (int j = lane; j < cols; j += 32) y[(size_t)row * cols + j] = (x[(size_t)row * cols + j] - low) / (high - low);
}

// with: bins=16..2048 most=4e7 compare=total
extern "C" __global__ void weighted_angle_histogram(const float2* x, unsigned* counts, int bins, int n) {
    __shared__ unsigned local[2048];
    for (int b = threadIdx.x; b < bins; b += blockDim.x) local[b] = 0;
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&local[(int)(atan2f(x[i].y, x[i].x) * 0.63f * bins)], (unsigned)(16 * x[i].x));
    __syncthreads();
    for (int b = threadIdx.x; b < bins; b += blockDim.x)
        if (local[b]) atomicAdd(&counts[b], local[b]);
}

// with: entries=256..8192 most=4e7
extern "C" __global__ void calibrate_from_table(const float* x, const float* curve, float* y, int entries, int n) {
    __shared__ float table[8192];
    for (int k = threadIdx.x; k < entries; k += blockDim.x) table[k] = curve[k];
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float at = x[i] * (entries - 1);
    int k = min((int)at, entries - 2);
    y[i] = table[k] + (at - k) * (table[k + 1] - table[k]);
}

// with: per_block=1 cols=256..32768:4 most=1.5e8/cols
extern "C" __global__ void row_norm_float4(const float4* __restrict__ x, float* __restrict__ norm, int cols, int n) {
    float sum = 0;
    for (int j = threadIdx.x; j < cols / 4; j += blockDim.x) {
        float4 v = x[(size_t)blockIdx.x * (cols / 4) + j];
        sum += v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w;
    }
    sum = block_reduce(sum, Sum(), 0.f);
    if (threadIdx.x == 0) norm[blockIdx.x] = sqrtf(sum);
}

// with: per_block=1 cols=128..32768 most=1e8/cols sizes=powers shared=4*threads
extern "C" __global__ void clip_rows_to_norm(const float* x, float* y, int cols, int n) {
    extern __shared__ float slots[];
    size_t base = (size_t)blockIdx.x * cols;
    float sum = 0;
    #pragma unroll 4
    for (int j = threadIdx.x; j < cols; j += blockDim.x) sum += x[base + j] * x[base + j];
    float scale = fminf(1, 5 * rsqrtf(tree_reduce(sum, Sum(), slots)));
    #pragma unroll 4
    for (int j = threadIdx.x; j < cols; j += blockDim.x) y[base + j] = scale * x[base + j];
}

// with: per_block=1 cols=128..16384 most=4e7/cols
extern "C" __global__ void project_out_direction_double(const double* x, const double* direction, double* y, int cols, int n) {
    size_t base = (size_t)blockIdx.x * cols;
    double along = 0, size = 0;
    for (int j = threadIdx.x; j < cols; j += blockDim.x) {
        along += x[base + j] * direction[base + j];
        size += direction[base + j] * direction[base + j];
    }
    along = block_reduce(along, Sum(), 0.) / block_reduce(size, Sum(), 0.);
    for (int j = threadIdx.x; j < cols; j += blockDim.x) y[base + j] = x[base + j] - along * direction[base + j];
}

// with: per_block=1 cols=512..65536:8 most=2e8/cols
extern "C" __global__ void centre_rows_packed_half(const uint4* x, uint4* y, int cols, int n) {
    size_t base = (size_t)blockIdx.x * (cols / 8);
    float sum = 0;
    for (int j = threadIdx.x; j < cols / 8; j += blockDim.x) {
        uint4 packed = x[base + j];
        sum += (packed.x & 1023) + (packed.y & 1023) + (packed.z & 1023) + (packed.w & 1023);
    }
    __half2 mean = __float2half2_rn(block_reduce(sum, Sum(), 0.f) > 0);
    for (int j = threadIdx.x; j < cols / 8; j += blockDim.x) {
        uint4 packed = x[base + j];
        for (int k = 0; k < 4; k++) ((__half2*)&packed)[k] -= mean;
        y[base + j] = packed;
    }
}

// with: per_block=1 paths=256..32768 most=4e8/paths sizes=powers shared=4*threads
extern "C" __global__ void price_each_option(const float* strikes, const float* normals, float* price, int paths, int n) {
    extern __shared__ float slots[];
    float strike = strikes[blockIdx.x], sum = 0;
    for (int j = threadIdx.x; j < paths; j += blockDim.x) sum += fmaxf(expf(0.3f * normals[j] - 0.04f) - strike, 0);
    sum = tree_reduce(sum, Sum(), slots);
    if (threadIdx.x == 0) price[blockIdx.x] = sum / paths;
}

// with: per_block=1 cols=256..32768 most=8e7/cols
extern "C" __global__ void sigma_clip_rows(const float* x, float* y, int cols, int n) {
    const float* row = x + (size_t)blockIdx.x * cols;
    float sum = 0, spread = 0, kept = 0;
    for (int j = threadIdx.x; j < cols; j += blockDim.x) sum += row[j];
    float mean = block_reduce(sum, Sum(), 0.f) / cols;
    for (int j = threadIdx.x; j < cols; j += blockDim.x) spread += fabsf(row[j] - mean);
    spread = block_reduce(spread, Sum(), 0.f) / cols;
    for (int j = threadIdx.x; j < cols; j += blockDim.x) kept += fminf(row[j], mean + spread);
    kept = block_reduce(kept, Sum(), 0.f) / cols;
    for (int j = threadIdx.x; j < cols; j += blockDim.x) y[(size_t)blockIdx.x * cols + j] = row[j] - kept;
}

// with: per_block=1 cols=128..16384 most=5e7/cols
extern "C" __global__ void update_rows_with_momentum(const float* weights, const float* gradient, const float* rate, float* momentum, float* out, int cols, int n) {
    size_t base = (size_t)blockIdx.x * cols;
    for (int j = threadIdx.x; j < cols; j += blockDim.x) {
        momentum[base + j] = 0.9f * gradient[base + j] + 0.01f * weights[base + j];
        out[base + j] = weights[base + j] - rate[blockIdx.x] * gradient[base + j];
    }
}

// with: depth=32..1024 most=1.5e9/depth
extern "C" __global__ void max_times_product(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int depth, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float best = 0;
    for (int k = 0; k < depth; k++) best = fmaxf(best, a[y * depth + k] * b[k * nx + x]);
    c[y * nx + x] = best;
}

// with: depth=32..1024 most=6e8/depth
extern "C" __global__ void accumulate_product_in_memory(const double* a, const double* b, double* c, int depth, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    c[y * nx + x] = 0;
    for (int k = 0; k < depth; k++) c[y * nx + x] += a[y * depth + k] * b[k * nx + x];
}

// with: words=8..256 most=5e8/words
extern "C" __global__ void shared_bits_matrix(const unsigned* a, const unsigned* b, int* c, int words, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    int count = 0;
    for (int k = 0; k < words; k++) count += __popc(a[x * words + k] & b[y * words + k]);
    c[x * ny + y] = count;
}

// with: depth=32..512 most=3e8/depth
extern "C" __global__ void weighted_covariance_double(const double* a, const double* weights, double* c, int depth, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    c[y * nx + x] = 0;
    for (int k = 0; k < depth; k++) c[y * nx + x] += weights[k] * a[y * depth + k] * a[x * depth + k];
}

// with: classes=4..48 most=3e7/classes
extern "C" __global__ void pixel_class_probabilities(const float* scores, float* out, int classes, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    size_t base = ((size_t)y * nx + x) * classes;
    float sum = 0;
    for (int c = 0; c < classes; c++) sum += scores[base + c] * scores[base + c];
    for (int c = 0; c < classes; c++) out[base + c] = scores[base + c] * scores[base + c] / sum;
}

// with: channels=2..4 most=2e7
extern "C" __global__ void sharpen_interleaved(const float* in, float* out, int channels, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    int left = max(x - 1, 0), up = max(y - 1, 0);
    for (int c = 0; c < channels; c++)
        out[(y * nx + x) * channels + c] = 3 * in[(y * nx + x) * channels + c] - in[(y * nx + left) * channels + c] - in[(up * nx + x) * channels + c];
}

// with: frames=8..128 most=8e7/frames
extern "C" __global__ void temporal_statistics(const float* __restrict__ video, float* __restrict__ mean, float* __restrict__ peak, int frames, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float sum = 0, top = 0;
    for (int t = 0; t < frames; t++) {
        float value = video[((size_t)t * ny + y) * nx + x];
        sum += value, top = fmaxf(top, value);
    }
    mean[y * nx + x] = sum / frames;
    peak[y * nx + x] = top;
}

// with: radius=2..40 most=6e8/radius
extern "C" __global__ void vertical_box_mean(const float* in, float* out, int radius, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float sum = 0;
    for (int k = 0; k <= 2 * radius; k++) sum += in[(size_t)(y + k) * nx + x];
    out[y * nx + x] = sum / (2 * radius + 1);
}

// with: most=1e7 shared=4*(13*threads+156)
extern "C" __global__ void rank_filter_tile_13(const float* in, int* rank, int nx, int ny) {
    extern __shared__ float staged[];
    int width = blockDim.x + 12;
    for (int r = threadIdx.y; r < blockDim.y + 12; r += blockDim.y)
        for (int c = threadIdx.x; c < width; c += blockDim.x)
            staged[r * width + c] = in[(size_t)(blockIdx.y * blockDim.y + r) * (nx + 12) + blockIdx.x * blockDim.x + c];
    __syncthreads();
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float own = staged[(threadIdx.y + 6) * width + threadIdx.x + 6];
    int below = 0;
    #pragma unroll
    for (int k = 0; k < 169; k++) below += staged[(threadIdx.y + k / 13) * width + threadIdx.x + k % 13] < own;
    rank[y * nx + x] = below;
}

// with: most=4e7 shared=4*(3*threads+6)
extern "C" __global__ void local_maxima_tile_3(const float* in, unsigned char* out, int nx, int ny) {
    extern __shared__ float staged[];
    int width = blockDim.x + 2, count = width * (blockDim.y + 2);
    for (int k = threadIdx.y * blockDim.x + threadIdx.x; k < count; k += blockDim.x * blockDim.y)
        staged[k] = in[(size_t)(blockIdx.y * blockDim.y + k / width) * (nx + 2) + blockIdx.x * blockDim.x + k % width];
    __syncthreads();
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float top = 0;
    for (int k = 0; k < 9; k++) top = fmaxf(top, staged[(threadIdx.y + k / 3) * width + threadIdx.x + k % 3]);
    out[y * nx + x] = top == staged[(threadIdx.y + 1) * width + threadIdx.x + 1];
}
