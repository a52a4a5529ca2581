// Long 1-D kernels with run-time bounds: the fitting half.
#include "collectives.cuh"

// with: steps=8..256 most=3e7/steps
extern "C" __global__ void discounted_returns(const float* rewards, const float* values, float* returns, int steps, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float running = values[(size_t)i * steps + steps - 1];
    for (int t = steps - 1; t >= 0; t--) {
        size_t at = (size_t)i * steps + t;
        running = rewards[at] + 0.99f * (0.95f * running + 0.05f * values[at]);
        returns[at] = running;
    }
}

// with: classes=8..256 most=3e7/classes
extern "C" __global__ void softmax_row_per_thread(const float* logits, float* out, int classes, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const float* row = logits + (size_t)i * classes;
    float top = -1e30f, sum = 0;
    for (int c = 0; c < classes; c++) top = fmaxf(top, row[c]);
    for (int c = 0; c < classes; c++) sum += expf(row[c] - top);
    for (int c = 0; c < classes; c++) out[(size_t)i * classes + c] = expf(row[c] - top) / sum;
}

// with: features=8..200 most=8e7/features
extern "C" __global__ void logistic_score_rows(const float* __restrict__ x, const float* __restrict__ weights, const float* __restrict__ y, float* __restrict__ error, int features, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float z = 0, norm = 0;
    for (int f = 0; f < features; f++) {
        float value = x[i * features + f];
        z += value * weights[f];
        norm += value * value;
    }
    error[i] = 1 / (1 + expf(-z * rsqrtf(norm))) - y[i];
}

// with: count=12..64 most=3e8/count/count
extern "C" __global__ void trimmed_mean_of_frames(const float* frames, float* out, int count, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float sorted[64];
    for (int k = 0; k < count; k++) {
        float value = frames[(size_t)k * n + i];
        int j = k;
        for (; j > 0 && sorted[j - 1] > value; j--) sorted[j] = sorted[j - 1];
        sorted[j] = value;
    }
    float sum = 0;
    for (int k = count / 4; k < count - count / 4; k++) sum += sorted[k];
    out[i] = sum / (count - count / 4 * 2);
}

// with: states=8..40 steps=8 most=1e8/states/states
extern "C" __global__ void hidden_markov_forward(const float* transition, const float* emission, const unsigned* symbols, float* likelihood, int states, int steps, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float alpha[40], next[40], total = 0;
    for (int s = 0; s < states; s++) alpha[s] = 1.f / states;
    for (int t = 0; t < steps; t++) {
        int symbol = symbols[(size_t)t * n + i] % 16;
        float norm = 0;
        for (int s = 0; s < states; s++) {
            float sum = 0;
            for (int r = 0; r < states; r++) sum += alpha[r] * transition[r * states + s];
            norm += next[s] = sum * emission[s * 16 + symbol];
        }
        for (int s = 0; s < states; s++) alpha[s] = next[s] / norm;
        total += logf(norm);
    }
    likelihood[i] = total;
}

// with: references=128..2048 most=5e8/references
extern "C" __global__ void nearest_k_by_insertion(const float2* queries, const float2* points, float* radius, int references, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float best[24];
    float2 q = queries[i];
    int held = 0;
    for (int j = 0; j < references; j++) {
        float dx = q.x - points[j].x, dy = q.y - points[j].y, d = dx * dx + dy * dy;
        if (held == 24 && d >= best[23]) continue;
        int k = held < 24 ? held++ : 23;
        for (; k > 0 && best[k - 1] > d; k--) best[k] = best[k - 1];
        best[k] = d;
    }
    radius[i] = sqrtf(best[23]);
}

// with: cols=512..8192 most=6e7/cols
extern "C" __global__ void matrix_vector_row_per_thread(const float* a, const float* b, const float* x, float* y, int cols, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float first = 0, second = 0;
    for (int j = 0; j < cols; j++) {
        first += a[(size_t)i * cols + j] * x[j];
        second += b[(size_t)i * cols + j] * x[j];
    }
    y[i] = 1.5f * first + 1.2f * second;
}

// with: steps=100..4000 most=4e8/steps
extern "C" __global__ void lorenz_ensemble_rk4(const double* start, double* end, int steps, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double x = start[i], y = start[n + i], z = start[2 * n + i], h = 1e-3;
    for (int t = 0; t < steps; t++) {
        double sx = 0, sy = 0, sz = 0, kx = 0, ky = 0, kz = 0;
        for (int stage = 0; stage < 4; stage++) {
            double reach = stage == 3 ? h : h / 2, weight = stage % 3 ? 2 : 1;
            double u = x + reach * kx, v = y + reach * ky, w = z + reach * kz;
            kx = 10 * (v - u), ky = u * (28 - w) - v, kz = u * v - 8. / 3 * w;
            sx += weight * kx, sy += weight * ky, sz += weight * kz;
        }
        x += h / 6 * sx, y += h / 6 * sy, z += h / 6 * sz;
    }
    end[i] = x, end[n + i] = y, end[2 * n + i] = z;
}

// with: samples=256..8192 most=8e8/samples
extern "C" __global__ void lomb_scargle_power(const float* times, const float* values, float* power, int samples, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float omega = 50.f * (i + 1) / n, xc = 0, xs = 0, cc = 0, ss = 0, cs = 0;
    for (int j = 0; j < samples; j++) {
        float s, c;
        __sincosf(omega * times[j], &s, &c);
        xc += values[j] * c, xs += values[j] * s;
        cc += c * c, ss += s * s, cs += c * s;
    }
    float s, c;
    sincosf(0.5f * atan2f(2 * cs, cc - ss), &s, &c);
    float along = c * xc + s * xs, across = c * xs - s * xc;
    power[i] = along * along / (c * c * cc + 2 * c * s * cs + s * s * ss) + across * across / (c * c * ss - 2 * c * s * cs + s * s * cc);
}

// with: trees=8..200 depth=8 most=4e7/trees feature=below:32
extern "C" __global__ void boosted_trees_predict(const float* rows, const int* feature, const float* threshold, const float* leaves, float* score, int trees, int depth, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float sum = 0;
    for (int t = 0; t < trees; t++) {
        int node = 1;
        for (int level = 0; level < depth; level++) {
            int at = (t << depth) + node;
            node = 2 * node + (rows[(size_t)i * 32 + feature[at]] > threshold[at]);
        }
        sum += leaves[(t << depth) + node - (1 << depth)];
    }
    score[i] = 1 / (1 + expf(-sum / trees));
}

// with: steps=4..200 most=3e7/steps
extern "C" __global__ void reaction_network_24(const double* start, const double* rates, double* end, int steps, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double c[24], change[24];
    #pragma unroll
    for (int s = 0; s < 24; s++) c[s] = start[(size_t)s * n + i];
    for (int t = 0; t < steps; t++) {
        #pragma unroll
        for (int s = 0; s < 24; s++) change[s] = -0.01 * c[s];
        #pragma unroll
        for (int r = 0; r < 48; r++) {
            double flow = rates[r] * c[r % 24] * c[(r * 7 + 3) % 24];
            change[r % 24] -= flow, change[(r * 7 + 3) % 24] -= flow, change[(r * 5 + 11) % 24] += 2 * flow;
        }
        #pragma unroll
        for (int s = 0; s < 24; s++) c[s] += 1e-3 * change[s];
    }
    #pragma unroll
    for (int s = 0; s < 24; s++) end[(size_t)s * n + i] = c[s];
}

// with: sweeps=2..8 most=8e6/sweeps
extern "C" __global__ void jacobi_eigenvalues_6x6(const float* matrices, float* eigenvalues, int sweeps, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float a[6][6];
    #pragma unroll
    for (int k = 0; k < 36; k++) a[k / 6][k % 6] = matrices[(size_t)(min(k / 6, k % 6) * 6 + max(k / 6, k % 6)) * n + i];
    for (int sweep = 0; sweep < sweeps; sweep++) {
        #pragma unroll
        for (int pair = 0; pair < 36; pair++) {
            int p = pair / 6, q = pair % 6;
            if (p >= q) continue;
            float gap = a[q][q] - a[p][p], off = 2 * a[p][q];
            float t = __fdividef(off, gap + copysignf(__fsqrt_rn(gap * gap + off * off) + 1e-20f, gap));
            float c = rsqrtf(1 + t * t), s = t * c;
            #pragma unroll
            for (int k = 0; k < 6; k++) { float u = a[k][p], v = a[k][q]; a[k][p] = c * u - s * v, a[k][q] = s * u + c * v; }
            #pragma unroll
            for (int k = 0; k < 6; k++) { float u = a[p][k], v = a[q][k]; a[p][k] = c * u - s * v, a[q][k] = s * u + c * v; }
        }
    }
    #pragma unroll
    for (int k = 0; k < 6; k++) eigenvalues[(size_t)k * n + i] = a[k][k];
}

// with: blocks=1..32 most=4e7/blocks
extern "C" __global__ void chacha_keystream(const unsigned* key, uint4* out, int blocks, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    for (int b = 0; b < blocks; b++) {
        unsigned s[16];
        for (int k = 0; k < 16; k++) s[k] = key[k] + (k == 12) * b + (k == 13) * i;
        #pragma unroll
        for (int q = 0; q < 48; q++) {
            int lane = q % 4, turn = q / 4 % 2;
            unsigned &w = s[lane], &x = s[4 + (lane + turn) % 4], &y = s[8 + (lane + 2 * turn) % 4], &z = s[12 + (lane + 3 * turn) % 4];
            w += x, z = __funnelshift_l(z ^ w, z ^ w, 16), y += z, x = __funnelshift_l(x ^ y, x ^ y, 12);
            w += x, z = __funnelshift_l(z ^ w, z ^ w, 8), y += z, x = __funnelshift_l(x ^ y, x ^ y, 7);
        }
        for (int k = 0; k < 4; k++) s[k] ^= s[k + 4] + s[k + 8] + s[k + 12];
        out[(size_t)b * n + i] = {s[0], s[1], s[2], s[3]};
    }
}

// with: per_thread=1/32 cols=64..4096 most=1e8/cols compare=loose
extern "C" __global__ void normalise_row_per_wave(const float* x, float* y, int cols, int n) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    if (row >= n) return;
    const float* in = x + (size_t)row * cols;
    float sum = 0, squares = 0;
    for (int j = lane; j < cols; j += 32) sum += in[j];
    float mean = wave_reduce(sum, Sum()) / cols;
    for (int j = lane; j < cols; j += 32) squares += (in[j] - mean) * (in[j] - mean);
    float scale = rsqrtf(wave_reduce(squares, Sum()) / cols + 1e-5f);
    for (int j = lane; j < cols; j += 32) y[(size_t)row * cols + j] = (in[j] - mean) * scale;
}

// with: per_thread=1/8 rank=16..256:8 most=1e8/rank users=near:1 items=below:50000
extern "C" __global__ void factor_dots_eight_lanes(const float* left, const float* right, const int* users, const int* items, float* score, int rank, int n) {
    int pair = (blockIdx.x * blockDim.x + threadIdx.x) / 8, lane = threadIdx.x % 8;
    float sum = 0;
    if (pair < n) {
        const float *u = left + (size_t)users[pair] * rank, *v = right + (size_t)items[pair] * rank;
        for (int k = lane; k < rank; k += 8) sum += u[k] * v[k];
    }
    for (int offset = 4; offset > 0; offset /= 2) sum += __shfl_xor_sync(~0u, sum, offset);
    if (pair < n && lane == 0) score[pair] = sum;
}

// with: per_thread=1/32 cols=256..8192:8 most=3e8/cols
extern "C" __global__ void gemv_wave_per_row_half(const __half2* __restrict__ weights, const __half2* __restrict__ x, const float* __restrict__ bias, float* __restrict__ y, int cols, int n) {
    int row = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32;
    if (row >= n) return;
    float sum = 0;
    for (int j = threadIdx.x % 32; j < cols / 2; j += 32) {
        float2 w = __half22float2(weights[(size_t)row * (cols / 2) + j]), v = __half22float2(x[j]);
        sum += w.x * v.x + w.y * v.y;
    }
    sum = wave_reduce(sum, Sum());
    if (threadIdx.x % 32 == 0) y[row] = fmaxf(sum + bias[row], 0);
}

// with: taps=16..512 factor=4 most=5e8/taps
extern "C" __global__ void decimating_filter_complex(const float2* __restrict__ x, const float* __restrict__ weights, float2* __restrict__ y, int taps, int factor, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float2 sum = {0, 0};
    for (int k = 0; k < taps; k++) {
        float2 value = x[(size_t)i * factor + k];
        sum.x += weights[k] * value.x, sum.y += weights[k] * value.y;
    }
    float s, c;
    sincospif(0.01f * (i % 200), &s, &c);
    y[i] = {sum.x * c - sum.y * s, sum.x * s + sum.y * c};
}

// with: spheres=8..128 most=1.5e8/spheres
extern "C" __global__ void bounce_rays(const float4* scene, const float4* rays, float* light, int spheres, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float4 r = rays[i];
    float ox = 0, oy = 0, oz = -2, scale = rnorm3df(r.x, r.y, 2), dx = r.x * scale, dy = r.y * scale, dz = 2 * scale, sum = 0;
    for (float weight = 1; weight > 0.05f; weight *= 0.5f) {
        float nearest = 1e9f;
        int hit = -1;
        for (int s = 0; s < spheres; s++) {
            float4 c = scene[s];
            float x = c.x - ox, y = c.y - oy, z = c.z - oz, b = x * dx + y * dy + z * dz;
            float gap = b * b - x * x - y * y - z * z + 0.02f * c.w;
            if (gap > 0 && b > 1e-3f && b - sqrtf(gap) < nearest) nearest = b - sqrtf(gap), hit = s;
        }
        if (hit < 0) break;
        ox += nearest * dx, oy += nearest * dy, oz += nearest * dz;
        float x = ox - scene[hit].x, y = oy - scene[hit].y, z = oz - scene[hit].z;
        float along = 2 * (x * dx + y * dy + z * dz) / (x * x + y * y + z * z);
        dx -= along * x, dy -= along * y, dz -= along * z;
        sum += weight * fabsf(dy);
    }
    light[i] = sum;
}

// with: heads=12 length=128..2048:64 size=64 most=8e6
extern "C" __global__ void attention_scores_flat(const float* q, const float* k, float* scores, int heads, int length, int size, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int key = i % length, query = i / length % length, head = i / (length * length);
    const float* a = q + ((size_t)(head / heads * length + query) * heads + head % heads) * size;
    const float* b = k + ((size_t)(head / heads * length + key) * heads + head % heads) * size;
    float sum = 0;
    for (int d = 0; d < size; d++) sum += a[d] * b[d];
    scores[i] = sum * rsqrtf(size) - 0.01f * abs(query - key);
}

// with: window=3..15 channels=64 plane=3025 most=6e7
extern "C" __global__ void local_response_norm(const float* x, float* y, float* scales, int window, int channels, int plane, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int channel = i / plane % channels;
    int first = max(0, channel - window / 2), last = min(channels - 1, channel + window / 2);
    float sum = 0;
    for (int c = first; c <= last; c++) {
        float value = x[i + (c - channel) * plane];
        sum += value * value;
    }
    scales[i] = 1 + 1e-4f * sum / window;
    y[i] = x[i] * powf(scales[i], -0.75f);
}

// with: side=64..256 most=1e7
extern "C" __global__ void gather_fields_to_particles(const float4* __restrict__ field, const float4* __restrict__ position, const float4* __restrict__ velocity, float4* __restrict__ next, int side, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float4 p = position[i], v = velocity[i], e = {0, 0, 0, 0};
    int cell = (int)((long long)i * side * side * side / n);
    #pragma unroll
    for (int corner = 0; corner < 27; corner++) {
        int a = corner % 3, b = corner / 3 % 3, c = corner / 9;
        float weight = (1.5f - fabsf(p.x + 0.5f - a)) * (1.5f - fabsf(p.y + 0.5f - b)) * (1.5f - fabsf(p.z + 0.5f - c));
        float4 f = field[cell + (c * side + b) * side + a];
        e.x += weight * f.x, e.y += weight * f.y, e.z += weight * f.z, e.w += weight * f.w;
    }
    float gamma = rsqrtf(1 + v.x * v.x + v.y * v.y + v.z * v.z);
    next[i] = {v.x + gamma * (e.x + v.y * e.w), v.y + gamma * (e.y - v.x * e.w), v.z + gamma * e.z, v.w};
}

// with: most=4e6
extern "C" __global__ void lattice_boltzmann_27_double(const double* __restrict__ f, double* __restrict__ next, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double own[27], density = 0, u[3] = {};
    #pragma unroll
    for (int q = 0; q < 27; q++) {
        density += own[q] = f[(size_t)q * n + i + q % 3 + q / 3 % 3 * 128 + q / 9 * 16384];
        u[0] += (q % 3 - 1) * own[q], u[1] += (q / 3 % 3 - 1) * own[q], u[2] += (q / 9 - 1) * own[q];
    }
    for (int d = 0; d < 3; d++) u[d] /= density;
    double energy = 1.5 * (u[0] * u[0] + u[1] * u[1] + u[2] * u[2]);
    #pragma unroll
    for (int q = 0; q < 27; q++) {
        double along = 3 * ((q % 3 - 1) * u[0] + (q / 3 % 3 - 1) * u[1] + (q / 9 - 1) * u[2]);
        double weight = (q % 3 == 1 ? 4 : 1) * (q / 3 % 3 == 1 ? 4 : 1) * (q / 9 == 1 ? 4 : 1) / 216.;
        next[(size_t)q * n + i] = own[q] + 1.6 * (weight * density * (1 + along + 0.5 * along * along - energy) - own[q]);
    }
}
