// 1-D kernels whose threads work alone.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define GLOBAL_ID (blockIdx.x * blockDim.x + threadIdx.x)

// with: slope=0.01
extern "C" __global__ void leaky_relu_backward(const float* input, const float* grad_out, float* grad_in, float slope, int n) {
    int idx = blockIdx.x * blockDim.x + threadIdx.x;
    if (idx < n) grad_in[idx] = input[idx] > 0.3f ? grad_out[idx] : slope * grad_out[idx];
}

// with: p=0.1 seed=1234
extern "C" __global__ void dropout_with_mask(const __half* x, __half* y, unsigned char* keep, float p, unsigned seed, size_t n) {
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned h = (unsigned)i * 747796405u + seed;
    h = ((h >> ((h >> 28) + 4)) ^ h) * 277803737u;
    bool kept = (h ^ h >> 22) * 2.3283064e-10f >= p;
    keep[i] = kept;
    y[i] = __float2half(kept ? __half2float(x[i]) / (1 - p) : 0.f);
}

// with: most=2e7 rate=0.001 decay=0.99
extern "C" __global__ void rmsprop_update(float* weight, float* mean_square, const float* grad, float rate, float decay, int n) {
    const int i = GLOBAL_ID;
    if (i < n) {
        mean_square[i] = decay * mean_square[i] + (1.0 - decay) * grad[i] * grad[i];
        weight[i] -= rate * grad[i] / (sqrt(mean_square[i]) + 1e-8);
    }
}

// with: per_thread=8 packs=n//8 gate=halves up=halves
extern "C" __global__ void swiglu_packed(const uint4* __restrict__ gate, const uint4* __restrict__ up, uint4* __restrict__ out, int packs) {
    int i = GLOBAL_ID;
    if (i >= packs) return;
    uint4 g = gate[i], u = up[i], result;
#pragma unroll
    for (int k = 0; k < 4; k++) {
        float2 a = __half22float2(reinterpret_cast<__half2*>(&g)[k]), b = __half22float2(reinterpret_cast<__half2*>(&u)[k]);
        reinterpret_cast<__half2*>(&result)[k] = __floats2half2_rn(b.x * a.x / (1 + __expf(-a.x)), b.y * a.y / (1 + __expf(-a.y)));
    }
    out[i] = result;
}

// with: most=2e7 half_dim=64 heads=8
extern "C" __global__ void rotary_embedding(const float* q, float* out, int half_dim, int heads, int n) {
    int idx = GLOBAL_ID;
    if (idx >= n) return;
    int d = idx % half_dim, row = idx / half_dim, position = row / heads % 4096, at = row * 2 * half_dim + d;
    float angle = position * powf(10000.f, -(float)d / half_dim), c = cosf(angle), s = sinf(angle);
    out[at] = q[at] * c - q[at + half_dim] * s;
    out[at + half_dim] = q[at] * s + q[at + half_dim] * c;
}

// with: most=2e7 dim=96 tokens=below:30000
extern "C" __global__ void embedding_backward(const int* tokens, const float* grad, float* table, int dim, int n) {
    int idx = GLOBAL_ID;
    if (idx < n) atomicAdd(&table[tokens[idx / dim] * dim + idx % dim], grad[idx]);
}

// with: per_thread=2 bytes=n//2
extern "C" __global__ void dequantise_nibbles(const unsigned char* packed, const float* scales, __nv_bfloat16* out, int bytes) {
    int i = GLOBAL_ID;
    if (i >= bytes) return;
    float scale = scales[i / 32];
    out[2 * i] = __float2bfloat16(((packed[i] & 15) - 8) * scale);
    out[2 * i + 1] = __float2bfloat16(((packed[i] >> 4) - 8) * scale);
}

// with: most=4e6 classes=10 labels=below:10
extern "C" __global__ void cross_entropy_per_sample(const float* logits, const int* labels, float* loss, int classes, int n) {
    int sample = GLOBAL_ID;
    if (sample >= n) return;
    const float* row = logits + sample * classes;
    float top = row[0], sum = 0.0f;
    for (int c = 1; c < classes; c++) top = fmaxf(top, row[c]);
    for (int c = 0; c < classes; c++) sum += expf(row[c] - top);
    loss[sample] = logf(sum) + top - row[labels[sample]];
}

// with: most=1.5e7 hidden=256
extern "C" __global__ void lstm_pointwise(const float* gates, const float* c_in, float* c_out, float* h_out, int hidden, int n) {
    int idx = GLOBAL_ID;
    if (idx >= n) return;
    auto sigmoid = [](float v) { return 1.f / (1.f + expf(-v)); };
    const float* g = gates + idx / hidden * 4 * hidden + idx % hidden;
    float c = sigmoid(g[hidden]) * c_in[idx] + sigmoid(g[0]) * tanhf(g[2 * hidden]);
    c_out[idx] = c;
    h_out[idx] = sigmoid(g[3 * hidden]) * tanhf(c);
}

// with: most=1e7 side=56
extern "C" __global__ void im2col_3x3(const float* image, float* columns, int side, int n) {
    int index = GLOBAL_ID;
    if (index >= n) return;
    int w = index % side, h = index / side % side, channel = index / side / side;
    float* out = columns + (channel * 9 * side + h) * side + w;
    for (int i = h - 1; i <= h + 1; ++i)
        for (int j = w - 1; j <= w + 1; ++j, out += side * side)
            *out = i >= 0 && j >= 0 && i < side && j < side ? image[(channel * side + i) * side + j] : 0;
}

// with: most=1e6 steps=48 gamma=0.99
extern "C" __global__ void advantage_estimate(const float* reward, const float* value, float* advantage, float gamma, int steps, int n) {
    int env = GLOBAL_ID;
    if (env >= n) return;
    float running = 0;
    for (int t = steps - 1; t >= 0; t--) {
        running = reward[t * n + env] + gamma * value[(t + 1) * n + env] - value[t * n + env] + gamma * 0.95f * running;
        advantage[t * n + env] = running;
    }
}

// with: most=8e6 dt=0.01
extern "C" __global__ void boris_rotation(const double* e, const double* b, double* v, double dt, int n) {
    int p = GLOBAL_ID;
    if (p >= n) return;
    double u[3], t[3], w[3], norm = 1;
    for (int k = 0; k < 3; k++) u[k] = v[3 * p + k] + dt * e[3 * p + k], t[k] = dt * b[3 * p + k], norm += t[k] * t[k];
    for (int k = 0; k < 3; k++) w[k] = u[k] + u[(k + 1) % 3] * t[(k + 2) % 3] - u[(k + 2) % 3] * t[(k + 1) % 3];
    for (int k = 0; k < 3; k++)
        v[3 * p + k] = u[k] + 2 / norm * (w[(k + 1) % 3] * t[(k + 2) % 3] - w[(k + 2) % 3] * t[(k + 1) % 3]) + dt * e[3 * p + k];
}

// with: most=2e6 substeps=10
extern "C" __global__ void hodgkin_huxley(const float* current, const float4* state, float4* next, int substeps, int n) {
    int cell = GLOBAL_ID;
    if (cell >= n) return;
    float v = state[cell].x * 10 - 70, m = 0.1f * state[cell].y, h = state[cell].z, k = state[cell].w;
    for (int s = 0; s < substeps; s++) {
        m += 0.01f * (0.1f * (v + 40) / (1 - expf(-(v + 40) / 10)) * (1 - m) - 4 * expf(-(v + 65) / 18) * m);
        h += 0.01f * (0.07f * expf(-(v + 65) / 20) * (1 - h) - h / (1 + expf(-(v + 35) / 10)));
        k += 0.01f * (0.01f * (v + 55) / (1 - expf(-(v + 55) / 10)) * (1 - k) - 0.125f * expf(-(v + 65) / 80) * k);
        v += 0.01f * (current[cell] - 120 * m * m * m * h * (v - 50) - 36 * k * k * k * k * (v + 77) - 0.3f * (v + 54.4f));
    }
    next[cell] = make_float4(v, m, h, k);
}

// with: most=1e7
extern "C" __global__ void weno5_reconstruct(const double* __restrict__ f, double* __restrict__ face, int n) {
    int i = GLOBAL_ID + 2;
    if (i >= n - 2) return;
    double a = f[i - 2], b = f[i - 1], c = f[i], d = f[i + 1], e = f[i + 2];
    auto sq = [](double v) { return v * v; };
    double w0 = 0.1 / sq(1e-6 + 13. / 12 * sq(a - 2 * b + c) + 0.25 * sq(a - 4 * b + 3 * c));
    double w1 = 0.6 / sq(1e-6 + 13. / 12 * sq(b - 2 * c + d) + 0.25 * sq(b - d));
    double w2 = 0.3 / sq(1e-6 + 13. / 12 * sq(c - 2 * d + e) + 0.25 * sq(3 * c - 4 * d + e));
    face[i] = (w0 * (2 * a - 7 * b + 11 * c) + w1 * (5 * c + 2 * d - b) + w2 * (2 * c + 5 * d - e)) / (6 * (w0 + w1 + w2));
}

// with: most=5e6 joints=below:64
extern "C" __global__ void skin_vertices(const float4* rest, const int4* joints, const float4* weights, const float4* bones, float3* posed, int n) {
    int v = GLOBAL_ID;
    if (v >= n) return;
    float4 p = rest[v], w = weights[v];
    int4 j = joints[v];
    auto dot = [&](float4 r) { return r.x * p.x + r.y * p.y + r.z * p.z + r.w; };
    auto blend = [&](const float4* r) { return w.x * dot(r[3 * j.x]) + w.y * dot(r[3 * j.y]) + w.z * dot(r[3 * j.z]) + w.w * dot(r[3 * j.w]); };
    posed[v] = make_float3(blend(bones), blend(bones + 1), blend(bones + 2));
}

// with: most=1e6 updates=6
extern "C" __global__ void kalman_eight_states(const double* __restrict__ h, const double* __restrict__ z, double* __restrict__ out, int updates, int n) {
    int track = GLOBAL_ID;
    if (track >= n) return;
    double x[8] = {}, p[8][8] = {};
    for (int r = 0; r < 8; r++) p[r][r] = 1;
    for (int u = 0; u < updates; u++) {
        double ph[8] = {}, s = 0.1, residual = z[u * n + track], weight = residual;
        for (int r = 0; r < 8; r++)
            for (int c = 0; c < 8; c++) ph[r] += p[r][c] * h[u * 8 + c];
        for (int r = 0; r < 8; r++) s += h[u * 8 + r] * ph[r] / weight, residual -= h[u * 8 + r] * x[r];
        for (int r = 0; r < 8; r++) {
            double gain = ph[r] / s;
            x[r] += gain * residual;
            for (int c = 0; c < 8; c++) p[r][c] -= gain * ph[c];
        }
    }
    for (int r = 0; r < 8; r++) out[r * n + track] = x[r];
}

// with: most=2e5 steps=40
extern "C" __global__ void american_put_binomial(const float* spot, const float* strike, float* price, int steps, int n) {
    int option = GLOBAL_ID;
    if (option >= n) return;
    float value[65], up = expf(0.3f * rsqrtf(steps)), k = strike[option], lowest = spot[option] * powf(up, -steps);
    for (int j = 0; j <= steps; j++) value[j] = fmaxf(k - lowest * __powf(up, 2 * j), 0);
    for (int t = steps - 1; t >= 0; t--) {
        float s = lowest *= up;
        for (int j = 0; j <= t; j++, s *= up * up) value[j] = fmaxf(0.4995f * (value[j] + value[j + 1]), k - s);
    }
    price[option] = value[0];
}

// with: most=2e6
extern "C" __global__ void implied_volatility(const double* moneyness, const double* quote, double* vol, int n) {
    int i = GLOBAL_ID;
    if (i >= n) return;
    double s = 0.8 + 0.4 * moneyness[i], target = fmax(s - 1, 0.0) + 0.2 * quote[i], sigma = 0.5;
    for (int iteration = 0; iteration < 30; iteration++) {
        double d1 = log(s) / sigma + sigma / 2, error = s * normcdf(d1) - normcdf(d1 - sigma) - target;
        if (fabs(error) < 1e-9) break;
        sigma = fmin(fmax(sigma - error / (s * 0.39894228 * exp(-d1 * d1 / 2)), 0.01), 3.0);
    }
    vol[i] = sigma;
}

// with: most=3e6 periods=below:60
extern "C" __global__ void bond_present_value(const float* coupon, const int* periods, const float* curve, float* value, int n) {
    unsigned bond = GLOBAL_ID;
    if (bond >= n) return;
    value[bond] = 0;
    for (int t = 1; t <= periods[bond]; t++) value[bond] += coupon[bond] * expf(-0.05f * curve[t] * t);
}

// with: most=2e6
extern "C" __global__ void sha256_compress(const unsigned* message, const unsigned* k, unsigned* digest, int n) {
    int id = GLOBAL_ID;
    if (id >= n) return;
    auto rotr = [](unsigned v, int by) { return v >> by | v << (32 - by); };
    unsigned w[16], s[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
#pragma unroll
    for (int t = 0; t < 64; t++) {
        if (t < 16) w[t] = message[id * 16 + t];
        else {
            unsigned a = w[(t + 1) & 15], b = w[(t + 14) & 15];
            w[t & 15] += (rotr(a, 7) ^ rotr(a, 18) ^ a >> 3) + w[(t + 9) & 15] + (rotr(b, 17) ^ rotr(b, 19) ^ b >> 10);
        }
        unsigned t1 = s[7] + (rotr(s[4], 6) ^ rotr(s[4], 11) ^ rotr(s[4], 25)) + (s[4] & s[5] ^ ~s[4] & s[6]) + k[t] + w[t & 15];
        unsigned t2 = (rotr(s[0], 2) ^ rotr(s[0], 13) ^ rotr(s[0], 22)) + (s[0] & s[1] ^ s[0] & s[2] ^ s[1] & s[2]);
        for (int j = 7; j > 0; j--) s[j] = s[j - 1];
        s[4] += t1, s[0] = t1 + t2;
    }
    for (int j = 0; j < 8; j++) digest[id * 8 + j] = s[j];
}

// with: most=5e6 offsets=rows:20
extern "C" __global__ void fnv_hash_strings(const unsigned char* chars, const int* offsets, unsigned long long* hashes, int n) {
    int row = GLOBAL_ID;
    if (row >= n) return;
    unsigned long long h = 14695981039346656037ull;
    for (const unsigned char* c = chars + offsets[row]; c < chars + offsets[row + 1]; ++c) h = (h ^ *c) * 1099511628211ull;
    hashes[row] = h;
}

// with: most=4e6 words=n//2
extern "C" __global__ void bloom_insert(const unsigned long long* keys, unsigned* filter, unsigned words, int n) {
    int i = GLOBAL_ID;
    if (i >= n) return;
    unsigned long long h = keys[i] * 0xff51afd7ed558ccdull;
    for (unsigned k = 0, bit = h >> 32; k < 4; k++, bit += (unsigned)h | 1) atomicOr(&filter[(bit >> 5) % words], 1u << (bit & 31));
}

extern "C" __global__ void morton_codes(const float3* points, unsigned* codes, int n) {
    int i = GLOBAL_ID;
    auto spread = [](float f) {
        unsigned v = fminf(fmaxf(f * 1024, 0), 1023);
        v = v * 0x00010001u & 0xFF0000FFu, v = v * 0x00000101u & 0x0F00F00Fu;
        return (v * 0x00000011u & 0xC30C30C3u) * 0x00000005u & 0x49249249u;
    };
    if (i < n) codes[i] = spread(points[i].x) * 4 + spread(points[i].y) * 2 + spread(points[i].z);
}

// with: per_thread=3 triples=n//3
extern "C" __global__ void base64_encode(const unsigned char* in, const char* alphabet, char* out, int triples) {
    int i = GLOBAL_ID;
    if (i >= triples) return;
    unsigned v = in[3 * i] << 16 | in[3 * i + 1] << 8 | in[3 * i + 2];
    for (int k = 0; k < 4; k++) out[4 * i + k] = alphabet[v >> (18 - 6 * k) & 63];
}

// with: most=1e6 first=skewed:8 neighbours=near:8
extern "C" __global__ void colouring_round(const int* first, const int* neighbours, const unsigned* priority, int* colour, int n) {
    int v = GLOBAL_ID;
    if (v >= n) return;
    int higher = 0;
    for (int e = first[v]; e < first[v + 1]; e++)
        if (priority[neighbours[e]] > priority[v]) higher++;
    if (higher == 0) colour[v] = 1;
}

// with: most=6e5 first=rows:6 adjacent=near:6
extern "C" __global__ void shared_neighbour_count(const int* __restrict__ first, const int* __restrict__ adjacent, int* triangles, int n) {
    int u = GLOBAL_ID, found = 0;
    if (u >= n) return;
    for (int e = first[u]; e < first[u + 1]; e++) {
        int v = adjacent[e], a = first[u], b = first[v];
        while (a < first[u + 1] && b < first[v + 1]) {
            int x = adjacent[a], y = adjacent[b];
            found += x == y, a += x <= y, b += y <= x;
        }
    }
    triangles[u] = found;
}

// with: most=4e6 ends=near:2
extern "C" __global__ void spring_tension_scatter(const int2* ends, const double2* position, double* load, int n) {
    int s = GLOBAL_ID;
    if (s >= n) return;
    int2 e = ends[s];
    double tension = 40 * hypot(position[e.x].x - position[e.y].x, position[e.x].y - position[e.y].y);
    atomicAdd(load + e.x, tension);
    atomicAdd(load + e.y, tension);
}

// with: most=3e5 candidates=128
extern "C" __global__ void nearest_eight(const float2* query, const float2* points, float* distances, int candidates, int n) {
    int q = GLOBAL_ID;
    if (q >= n) return;
    float best[8];
    for (int k = 0; k < 8; k++) best[k] = 1e30f;
    for (int c = 0; c < candidates; c++) {
        float dx = points[c].x - query[q].x, dy = points[c].y - query[q].y, d = dx * dx + dy * dy;
        if (d >= best[7]) continue;
        int k = 7;
        for (; k > 0 && best[k - 1] > d; k--) best[k] = best[k - 1];
        best[k] = d;
    }
    for (int k = 0; k < 8; k++) distances[q * 8 + k] = best[k];
}

// with: most=1.5e5 length=12
extern "C" __global__ void __launch_bounds__(768) warp_distance_72(const float* series, const float* pattern, float* cost, int length, int n) {
    int id = GLOBAL_ID;
    if (id >= n) return;
    float row[72];
#pragma unroll
    for (int j = 0; j < 72; j++) row[j] = j;
    for (int t = 0; t < length; t++) {
        float x = series[t * n + id], diagonal = t, left = t + 1;
#pragma unroll
        for (int j = 0; j < 72; j++) {
            left = fabsf(x - pattern[j]) + fminf(fminf(left, row[j]), diagonal);
            diagonal = row[j], row[j] = left;
        }
    }
    cost[id] = row[71];
}

// with: most=2e7 gap=4096
extern "C" __global__ void fft_radix2_pass(const float2* in, float2* out, int gap, int n) {
    int i = GLOBAL_ID, k = i & (gap - 1);
    if (i >= n) return;
    float s, c;
    sincospif(-(float)k / gap, &s, &c);
    float2 a = in[i], b = in[i + n], t = make_float2(b.x * c - b.y * s, b.x * s + b.y * c);
    out[2 * i - k] = make_float2(a.x + t.x, a.y + t.y);
    out[2 * i - k + gap] = make_float2(a.x - t.x, a.y - t.y);
}

// with: keys=below:3
extern "C" __global__ void flag_run_heads(const int* keys, int* heads, long long n) {
    long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
    if (i < n) heads[i] = i == 0 || keys[i] != keys[i - 1];
}

// with: per_thread=4 decay=0.999
extern "C" __global__ void moving_average_weights(float* __restrict__ average, const float* __restrict__ weights, float decay, int n) {
    int i = blockIdx.x * blockDim.x * 4 + threadIdx.x;
#pragma unroll
    for (int k = 0; k < 4; k++, i += blockDim.x)
        if (i < n) average[i] += (1 - decay) * (weights[i] - average[i]);
}

// with: most=2e7 edges=63
extern "C" __global__ void bucketise_features(const float* values, const float* widths, unsigned char* bucket, int edges, int n) {
    int i = GLOBAL_ID, b = 0;
    if (i >= n) return;
    for (float left = 4 * values[i]; b < edges && left > widths[b]; b++) left -= widths[b];
    bucket[i] = b;
}
