// More 1-D kernels.
#include <cuda_fp16.h>

#define GLOBAL_ID (blockIdx.x * blockDim.x + threadIdx.x)

extern "C" __global__ void hardswish_forward(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i] * fminf(fmaxf(x[i] + 3.0f, 0.0f), 6.0f) / 6.0f;
}

extern "C" __global__ void masked_fill_half(const __half* __restrict__ in, const unsigned char* __restrict__ mask, __half* __restrict__ out, float value, long long n) {
    const long long idx = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (idx < n) out[idx] = mask[idx] & 1 ? __float2half(value) : in[idx];
}

// with: channels=96 spatial=3136
extern "C" __global__ void batchnorm_inference(const float* x, const float* mean, const float* var, const float* gamma, const float* beta, float* y, int channels, int spatial, int n) {
    int index = GLOBAL_ID;
    if (index >= n) return;
    int c = (index / spatial) % channels;
    y[index] = gamma[c] * (x[index] - mean[c]) / sqrtf(var[c] + 1e-5f) + beta[c];
}

// with: most=2e7 rho=0.9
extern "C" __global__ void adadelta_step(float* param, const float* grad, float* square_avg, float* delta_avg, float rho, int n) {
    int i = GLOBAL_ID;
    if (i >= n) return;
    square_avg[i] = rho * square_avg[i] + (1 - rho) * grad[i] * grad[i];
    float delta = sqrtf(delta_avg[i] + 1e-6f) * rsqrtf(square_avg[i] + 1e-6f) * grad[i];
    delta_avg[i] = rho * delta_avg[i] + (1 - rho) * delta * delta;
    param[i] -= delta;
}

// with: hidden=768 length=512 tokens=below:50257
extern "C" __global__ void token_position_embedding(__half* out, const int* tokens, const __half* wte, const __half* wpe, int length, int hidden, int n) {
    int idx = GLOBAL_ID;
    if (idx < n) {
        int bt = idx / hidden, c = idx % hidden;
        out[idx] = __float2half(__half2float(wte[tokens[bt] * hidden + c]) + __half2float(wpe[bt % length * hidden + c]));
    }
}

// with: guidance=7.5 t=20
extern "C" __global__ void guided_diffusion_step(const float* latent, const float* conditional, const float* unconditional, const float* alphas, float* next, float guidance, int t, size_t n) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i >= n) return;
    float noise = unconditional[i] + guidance * (conditional[i] - unconditional[i]);
    float clean = (latent[i] - sqrtf(1 - alphas[t]) * noise) / sqrtf(alphas[t]);
    next[i] = sqrtf(alphas[t - 1]) * clean + sqrtf(1 - alphas[t - 1]) * noise;
}

// with: most=1e7 chunks=16 heads=8 page=16
extern "C" __global__ void append_kv_cache(const uint4* __restrict__ key, const uint4* __restrict__ value, uint4* key_cache, uint4* value_cache, int chunks, int heads, int page, int n) {
    const int i = GLOBAL_ID;
    if (i >= n) return;
    const int token = i / (chunks * heads), head = i / chunks % heads;
    const size_t target = (((size_t)(token / page) * heads + head) * page + token % page) * chunks + i % chunks;
    key_cache[target] = key[i];
    value_cache[target] = value[i];
}

// with: most=2e7 ndim=3 side=48
extern "C" __global__ void broadcast_divide_nd(const float* a, const float* b, float* out, int ndim, long long side, long long n) {
    long long i = (long long)blockDim.x * blockIdx.x + threadIdx.x;
    if (i >= n) return;
    long long rest = i, offset = 0, stride = 1;
    for (int d = ndim - 1; d >= 0; d--) {
        if (d != 1) offset += rest % side * stride, stride *= side;
        rest /= side;
    }
    out[i] = a[i] / b[offset];
}

// with: most=2e7
extern "C" __global__ void wind_speed_direction(const double* u, const double* v, double* speed, double* direction, int n) {
    int i = GLOBAL_ID;
    if (i < n) speed[i] = hypot(u[i], v[i]), direction[i] = 180.0 + atan2(u[i], v[i]) * 57.29577951308232;
}

extern "C" __global__ void stereo_pcm_to_mono(const short* samples, float* mono, unsigned n) {
    unsigned frame = GLOBAL_ID;
    if (frame < n) mono[frame] = (samples[2 * frame] + samples[2 * frame + 1]) / 65536.0f;
}

// with: classes=100 labels=below:100 smoothing=0.1
extern "C" __global__ void smoothed_one_hot(const int* labels, float* targets, int classes, float smoothing, int n) {
    int i = threadIdx.x + blockIdx.x * blockDim.x;
    if (i < n) targets[i] = (labels[i / classes] == i % classes) * (1 - smoothing) + smoothing / classes;
}

// with: most=1.5e7
extern "C" __global__ void decode_anchor_boxes(const float* anchors, const float* deltas, float* boxes, int n) {
    int i = GLOBAL_ID;
    if (i >= n) return;
    const float *a = anchors + 4 * i, *d = deltas + 4 * i;
    float cx = a[0] + 0.1f * d[0] * a[2], cy = a[1] + 0.1f * d[1] * a[3];
    float w = a[2] * expf(0.2f * d[2]), h = a[3] * expf(0.2f * d[3]);
    boxes[4 * i] = cx - w / 2, boxes[4 * i + 1] = cy - h / 2;
    boxes[4 * i + 2] = cx + w / 2, boxes[4 * i + 3] = cy + h / 2;
}

// with: per_thread=4
extern "C" __global__ void tanh_backward_vectorised(const float* __restrict__ y, const float* __restrict__ dy, float* __restrict__ dx, int n) {
    int i = 4 * GLOBAL_ID;
    if (i + 3 < n) {
        float4 t = *reinterpret_cast<const float4*>(y + i), g = *reinterpret_cast<const float4*>(dy + i);
        *reinterpret_cast<float4*>(dx + i) = make_float4(g.x * (1 - t.x * t.x), g.y * (1 - t.y * t.y), g.z * (1 - t.z * t.z), g.w * (1 - t.w * t.w));
    } else {
        for (; i < n; i++) dx[i] = dy[i] * (1 - y[i] * y[i]);
    }
}

// with: per_thread=2 delta=0.3
extern "C" __global__ void huber_loss_two_each(const float* predicted, const float* target, float* loss, float delta, int n) {
    int i = blockIdx.x * blockDim.x * 2 + threadIdx.x;
#pragma unroll
    for (int item = 0; item < 2; item++, i += blockDim.x)
        if (i < n) {
            float error = fabsf(predicted[i] - target[i]);
            loss[i] = error < delta ? 0.5f * error * error : delta * (error - 0.5f * delta);
        }
}

extern "C" __global__ void spectrum_decibels(const float2* spectrum, float* power, int n) {
    const int bin = GLOBAL_ID;
    if (bin < n) power[bin] = 10 * log10f(spectrum[bin].x * spectrum[bin].x + spectrum[bin].y * spectrum[bin].y + 1e-12f);
}

// with: most=3e7
extern "C" __global__ void jacobi_precondition(int n, const double* __restrict__ diagonal, const double* __restrict__ r, double* __restrict__ z) {
    int row = GLOBAL_ID;
    if (row < n) z[row] = diagonal[row] != 0.0 ? r[row] / diagonal[row] : r[row];
}

extern "C" __global__ void compare_timestamps(const long long* start, const long long* end, bool* earlier, size_t n) {
    size_t row = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (row < n) earlier[row] = start[row] < end[row];
}

// with: most=1e7 dt=0.002 damping=0.98 state=bits
extern "C" __global__ void langevin_thermostat(float4* velocity, const float4* force, unsigned* state, float dt, float damping, int n) {
    int atom = GLOBAL_ID;
    if (atom >= n) return;
    unsigned s = state[atom];
    auto uniform = [&] { return s = s * 1664525u + 1013904223u, ((s >> 8) + 1) / 16777216.0f; };
    auto normal = [&] { float radius = sqrtf(-2 * logf(uniform())); return radius * cosf(6.2831853f * uniform()); };
    float4 v = velocity[atom], f = force[atom];
    float noise = sqrtf((1 - damping * damping) * v.w);
    v.x = damping * v.x + dt * v.w * f.x + noise * normal();
    v.y = damping * v.y + dt * v.w * f.y + noise * normal();
    v.z = damping * v.z + dt * v.w * f.z + noise * normal();
    velocity[atom] = v, state[atom] = s;
}

// with: most=2e6 neighbours=near:24 counts=below:25 h=0.7
extern "C" __global__ void sph_density(const float4* particles, const int* neighbours, const int* counts, float* density, float h, int n) {
    int i = GLOBAL_ID;
    if (i >= n) return;
    float4 p = particles[i];
    float rho = 0;
    for (int k = 0; k < counts[i]; k++) {
        float4 q = particles[neighbours[24 * i + k]];
        float gap = h * h - (p.x - q.x) * (p.x - q.x) - (p.y - q.y) * (p.y - q.y) - (p.z - q.z) * (p.z - q.z);
        if (gap > 0) rho += q.w * gap * gap * gap;
    }
    density[i] = rho * 1.5667f / powf(h, 9);
}

// with: most=1e7 gamma=1.4
extern "C" __global__ void euler_hll_flux(const double* rho, const double* u, const double* p, double* flux, double gamma, int n) {
    int l = GLOBAL_ID, r = l + 1;
    if (r >= n) return;
    double cl = sqrt(gamma * p[l] / rho[l]), cr = sqrt(gamma * p[r] / rho[r]);
    double sl = fmin(u[l] - cl, u[r] - cr), sr = fmax(u[l] + cl, u[r] + cr);
    double ql[3] = {rho[l], rho[l] * u[l], p[l] / (gamma - 1) + 0.5 * rho[l] * u[l] * u[l]};
    double qr[3] = {rho[r], rho[r] * u[r], p[r] / (gamma - 1) + 0.5 * rho[r] * u[r] * u[r]};
    double fl[3] = {ql[1], ql[1] * u[l] + p[l], u[l] * (ql[2] + p[l])}, fr[3] = {qr[1], qr[1] * u[r] + p[r], u[r] * (qr[2] + p[r])};
    for (int v = 0; v < 3; v++) flux[v * n + l] = sl >= 0 ? fl[v] : (sr * fl[v] - sl * fr[v] + sl * sr * (qr[v] - ql[v])) / (sr - sl);
}

// with: most=1e6 points=4
extern "C" __global__ void element_stiffness(const double* __restrict__ gradients, const double* __restrict__ metric, double* __restrict__ stiffness, int points, int n) {
    int e = GLOBAL_ID;
    if (e >= n) return;
    double k[8][8] = {};
    for (int q = 0; q < points; q++) {
        const double *g = gradients + 16 * q, xx = metric[3 * q * n + e], xy = metric[(3 * q + 1) * n + e], yy = metric[(3 * q + 2) * n + e];
        for (int a = 0; a < 8; a++)
            for (int b = 0; b < 8; b++) k[a][b] += (xx * g[a] + xy * g[8 + a]) * g[b] + (xy * g[a] + yy * g[8 + a]) * g[8 + b];
    }
#pragma unroll
    for (int t = 0; t < 64; t++) stiffness[t * n + e] = k[t / 8][t % 8];
}

// with: most=8e6 beta=0.6 rho=-0.3 nu=0.4
extern "C" __global__ void sabr_volatility(const double* forward, const double* strike, const double* expiry, double* vol, double beta, double rho, double nu, int n) {
    int i = GLOBAL_ID;
    if (i >= n) return;
    const double alpha = 0.2, b = 1 - beta, m = log(forward[i] / strike[i]), mean = pow(forward[i] * strike[i], b / 2), z = nu / alpha * mean * m;
    double ratio = fabs(z) < 1e-8 ? 1 : z / log((sqrt(1 - 2 * rho * z + z * z) + z - rho) / (1 - rho));
    double drift = b * b * alpha * alpha / (24 * mean * mean) + rho * beta * nu * alpha / (4 * mean) + (2 - 3 * rho * rho) * nu * nu / 24;
    vol[i] = alpha * ratio * (1 + drift * expiry[i]) / (mean * (1 + b * b * m * m / 24));
}

// with: most=4e6 term=below:240
extern "C" __global__ void mortgage_expected_loss(const float* principal, const float* rate, const int* term, const float* hazard, float* loss, int n) {
    int loan = GLOBAL_ID;
    if (loan >= n) return;
    float balance = principal[loan], monthly = rate[loan] / 120, alive = 1, total = 0;
    float payment = balance * monthly / (1 - powf(1 + monthly, -term[loan] - 1));
    for (int month = 0; month <= term[loan]; month++) {
        total += alive * 0.001f * hazard[month] * balance;
        alive *= 1 - 0.001f * hazard[month];
        balance += balance * monthly - payment;
    }
    loss[loan] = total;
}

extern "C" __global__ void rgb_to_hsv(const uchar3* rgb, float3* hsv, int n) {
    int pixel = GLOBAL_ID;
    if (pixel >= n) return;
    float r = rgb[pixel].x / 255.f, g = rgb[pixel].y / 255.f, b = rgb[pixel].z / 255.f;
    float value = fmaxf(r, fmaxf(g, b)), range = value - fminf(r, fminf(g, b)), hue;
    if (range == 0) hue = 0;
    else if (value == r) hue = (g - b) / range;
    else if (value == g) hue = 2 + (b - r) / range;
    else hue = 4 + (r - g) / range;
    hsv[pixel] = make_float3(60 * (hue < 0 ? hue + 6 : hue), value > 0 ? range / value : 0, value);
}

// with: most=3e6 offsets=skewed:8 depth=below:6 level=2
extern "C" __global__ void bfs_expand_level(const int* offsets, const int* edges, const int* depth, unsigned char* reached, int level, int n) {
    int v = GLOBAL_ID;
    if (v < n && depth[v] == level)
        for (int e = offsets[v]; e < offsets[v + 1]; e++)
            if (depth[edges[e]] > level) reached[edges[e]] = 1;
}

// with: most=2e6 row_ptr=rows:10
extern "C" __global__ void csr_normalise_rows(const int* row_ptr, const float* values, float* normalised, int n) {
    int row = GLOBAL_ID;
    if (row >= n) return;
    float sum = 0;
    for (int j = row_ptr[row]; j < row_ptr[row + 1]; j++) sum += fabsf(values[j]);
    for (int j = row_ptr[row]; j < row_ptr[row + 1]; j++) normalised[j] = values[j] / sum;
}

// with: most=2e6 rank=16 users=near:40 items=below:20000
extern "C" __global__ void rating_residuals(const int* users, const int* items, const float* ratings, const float* p, const float* q, float* error, int rank, int n) {
    int i = GLOBAL_ID;
    if (i >= n) return;
    float dot = 0;
    for (int f = 0; f < rank; f++) dot += p[users[i] * rank + f] * q[items[i] * rank + f];
    error[i] = ratings[i] - dot;
}

// with: partitions=200
extern "C" __global__ void murmur_partition(const unsigned long long* keys, int* partition, unsigned partitions, int n) {
    int i = GLOBAL_ID;
    if (i >= n) return;
    unsigned long long h = keys[i];
    h = (h ^ h >> 33) * 0xff51afd7ed558ccdull;
    h = (h ^ h >> 33) * 0xc4ceb9fe1a85ec53ull;
    partition[i] = (h ^ h >> 33) % partitions;
}

// with: most=8e5 rounds=24
extern "C" __global__ void keccak_nonce_hash(const unsigned long long* header, const unsigned long long* constants, unsigned long long* digest, int rounds, unsigned n) {
    unsigned nonce = GLOBAL_ID;
    if (nonce >= n) return;
    const int turns[25] = {0, 1, 62, 28, 27, 36, 44, 6, 55, 20, 3, 10, 43, 25, 39, 41, 45, 15, 21, 8, 18, 2, 61, 56, 14};
    auto rotate = [](unsigned long long v, int by) { return v << by | v >> (-by & 63); };
    unsigned long long a[25] = {header[0], header[1], header[2], header[3], nonce}, b[25], c[5];
    for (int round = 0; round < rounds; round++) {
        for (int x = 0; x < 5; x++) c[x] = a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20];
#pragma unroll
        for (int t = 0; t < 25; t++) b[t / 5 + (2 * t + 3 * (t / 5)) % 5 * 5] = rotate(a[t] ^ c[(t + 4) % 5] ^ rotate(c[(t + 1) % 5], 1), turns[t]);
#pragma unroll
        for (int t = 0; t < 25; t++) a[t] = b[t] ^ (~b[t / 5 * 5 + (t + 1) % 5] & b[t / 5 * 5 + (t + 2) % 5]);
        a[0] ^= constants[round];
    }
    digest[nonce] = a[0];
}

// with: most=4e6 focal=800
extern "C" __global__ void project_gaussian_splats(const float3* means, const float3* scales, const float4* rotations, float4* conics, int* radii, float focal, int n) {
    int idx = GLOBAL_ID;
    if (idx >= n) return;
    radii[idx] = 0;
    float3 p = means[idx];
    if (p.z <= 0.2f) return;
    float4 q = rotations[idx];
    float k = 2 / (q.x * q.x + q.y * q.y + q.z * q.z + q.w * q.w), s[3] = {scales[idx].x, scales[idx].y, scales[idx].z}, a = 0.3f, b = 0, c = 0.3f;
    float r[3][3] = {{1 - k * (q.y * q.y + q.z * q.z), k * (q.x * q.y - q.w * q.z), k * (q.x * q.z + q.w * q.y)},
                     {k * (q.x * q.y + q.w * q.z), 1 - k * (q.x * q.x + q.z * q.z), k * (q.y * q.z - q.w * q.x)},
                     {k * (q.x * q.z - q.w * q.y), k * (q.y * q.z + q.w * q.x), 1 - k * (q.x * q.x + q.y * q.y)}};
    for (int t = 0; t < 3; t++) {
        float u = focal / p.z * (r[0][t] - p.x / p.z * r[2][t]) * s[t], v = focal / p.z * (r[1][t] - p.y / p.z * r[2][t]) * s[t];
        a += u * u, b += u * v, c += v * v;
    }
    float det = a * c - b * b, mid = (a + c) / 2;
    conics[idx] = make_float4(c / det, -b / det, a / det, p.z);
    radii[idx] = ceilf(3 * sqrtf(mid + sqrtf(fmaxf(0.1f, mid * mid - det))));
}

// with: most=8e6 cells=96
extern "C" __global__ void voxelise_points(const float4* points, int* counts, float* intensity, int cells, int n) {
    int i = GLOBAL_ID;
    if (i >= n) return;
    float4 p = points[i];
    if (p.z < 0.1f || p.z > 0.9f) return;
    int voxel = ((int)(p.x * cells) * cells + (int)(p.y * cells)) * cells + (int)(p.z * cells);
    atomicAdd(counts + voxel, 1);
    atomicAdd(intensity + voxel, p.w);
}

// with: most=6e5 leaves=1024
extern "C" __global__ void bvh_count_overlaps(const float4* __restrict__ nodes, const float2* __restrict__ queries, int* hits, int leaves, int n) {
    int i = GLOBAL_ID;
    if (i >= n) return;
    int stack[32], top = 0, found = 0;
    stack[top++] = 1;
    while (top > 0) {
        int node = stack[--top];
        float4 box = nodes[node];
        if (node > 3 && (fabsf(queries[i].x - box.x) > 0.3f + 0.3f * box.z || fabsf(queries[i].y - box.y) > 0.3f + 0.3f * box.w)) continue;
        if (node >= leaves) found++;
        else stack[top++] = 2 * node, stack[top++] = 2 * node + 1;
    }
    hits[i] = found;
}

// with: most=2e5 steps=6 dt=0.01
extern "C" __global__ void __launch_bounds__(1024) reaction_chain_midpoint(const double* initial, const double* rates, double* result, double dt, int steps, int n) {
    int cell = GLOBAL_ID;
    if (cell >= n) return;
    constexpr int S = 22;
    double y[S], mid[S];
    for (int s = 0; s < S; s++) y[s] = initial[s * n + cell];
    auto source = [&](const double* c, int s) { return rates[s] * c[(s + 1) % S] * c[(s + 7) % S] - rates[S + s] * c[s] * c[(s + 12) % S]; };
    for (int step = 0; step < steps; step++) {
#pragma unroll
        for (int s = 0; s < S; s++) mid[s] = y[s] + dt / 2 * source(y, s);
#pragma unroll
        for (int s = 0; s < S; s++) y[s] += dt * source(mid, s);
    }
    for (int s = 0; s < S; s++) result[s * n + cell] = y[s];
}

// with: j=64 k=512
extern "C" __global__ void bitonic_global_step(const float* in, float* out, int j, int k, int n) {
    unsigned i = threadIdx.x + blockDim.x * blockIdx.x, partner = i ^ j;
    if (partner > i && partner < n) {
        bool swap = (in[i] > in[partner]) == ((i & k) == 0);
        out[i] = in[swap ? partner : i], out[partner] = in[swap ? i : partner];
    }
}

// with: most=1e6 samples=32
extern "C" __global__ void volume_render_rays(const float* sigma, const float* colour, float* pixel, int samples, int n) {
    int ray = GLOBAL_ID;
    if (ray >= n) return;
    float transmittance = 1, sum = 0;
    for (int s = ray * samples; s < (ray + 1) * samples && transmittance > 1e-4f; s++) {
        float alpha = 1 - __expf(-sigma[s]);
        sum += transmittance * alpha * colour[s], transmittance *= 1 - alpha;
    }
    pixel[ray] = sum;
}

// with: decay=0.9
extern "C" __global__ void integrate_and_fire(float* potential, const float* current, unsigned char* spiked, float decay, int n) {
    int neuron = GLOBAL_ID;
    if (neuron >= n) return;
    float v = decay * potential[neuron] + current[neuron];
    spiked[neuron] = v > 1.5f;
    potential[neuron] = v > 1.5f ? 0 : v;
}

// with: most=8e6 corners=near:2
extern "C" __global__ void triangle_normals(const float3* vertices, const int* corners, float3* normals, int n) {
    int face = GLOBAL_ID;
    if (face >= n) return;
    float3 a = vertices[corners[3 * face]], b = vertices[corners[3 * face + 1]], c = vertices[corners[3 * face + 2]];
    float3 u = {b.x - a.x, b.y - a.y, b.z - a.z}, v = {c.x - a.x, c.y - a.y, c.z - a.z};
    float x = u.y * v.z - u.z * v.y, y = u.z * v.x - u.x * v.z, z = u.x * v.y - u.y * v.x, scale = rsqrtf(x * x + y * y + z * z + 1e-20f);
    normals[face] = make_float3(x * scale, y * scale, z * scale);
}

// with: decay=0.999
extern "C" __global__ void update_shadow_weights(float* shadow, const float* weights, float decay, int n) {
    int tid = blockDim.x * blockIdx.x + threadIdx.x;
    if (tid < n) shadow[tid] -= (1.0 - decay) * (shadow[tid] - weights[tid]);
}
