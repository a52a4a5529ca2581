// 2-D and 3-D kernels.
#include <cuda_fp16.h>

#define XY                                         \
    int x = blockIdx.x * blockDim.x + threadIdx.x; \
    int y = blockIdx.y * blockDim.y + threadIdx.y
#define IJK                                        \
    int i = blockIdx.x * blockDim.x + threadIdx.x; \
    int j = blockIdx.y * blockDim.y + threadIdx.y; \
    int k = blockIdx.z * blockDim.z + threadIdx.z
#define IDX(i, j, k) (((k) * ny + (j)) * nx + (i))

__device__ inline int clampi(int v, int size) { return min(max(v, 0), size - 1); }

extern "C" __global__ void nv12_to_rgba(const unsigned char* luma, const uchar2* chroma, uchar4* rgba, int nx, int ny) {
    XY;
    if (x >= nx || y >= ny) return;
    uchar2 uv = chroma[y / 2 * ((nx + 1) / 2) + x / 2];
    float l = 1.164f * (luma[y * nx + x] - 16), u = uv.x - 128, v = uv.y - 128;
    auto byte = [](float c) { return (unsigned char)fminf(fmaxf(c, 0), 255); };
    rgba[y * nx + x] = make_uchar4(byte(l + 1.596f * v), byte(l - 0.392f * u - 0.813f * v), byte(l + 2.017f * u), 255);
}

extern "C" __global__ void demosaic_bayer(const unsigned short* raw, ushort4* rgb, int nx, int ny) {
    XY;
    if (x < 1 || y < 1 || x >= nx - 1 || y >= ny - 1) return;
    const unsigned short* p = raw + y * nx + x;
    int across = (p[-1] + p[1]) / 2, down = (p[-nx] + p[nx]) / 2;
    if ((x ^ y) & 1) rgb[y * nx + x] = y & 1 ? make_ushort4(down, *p, across, 0) : make_ushort4(across, *p, down, 0);
    else {
        int corners = (p[-nx - 1] + p[-nx + 1] + p[nx - 1] + p[nx + 1]) / 4, green = (across + down) / 2;
        rgb[y * nx + x] = y & 1 ? make_ushort4(corners, green, *p, 0) : make_ushort4(*p, green, corners, 0);
    }
}

// with: most=1.2e7 exposure=1.5
extern "C" __global__ void filmic_tone_map(const float4* hdr, uchar4* ldr, float exposure, int nx, int ny) {
    const unsigned col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    auto curve = [=](float c) {
        c *= exposure;
        return (unsigned char)(255 * powf(__saturatef(c * (2.51f * c + 0.03f) / (c * (2.43f * c + 0.59f) + 0.14f)), 1 / 2.2f));
    };
    if (col < nx && row < ny) {
        float4 c = hdr[row * nx + col];
        ldr[row * nx + col] = make_uchar4(curve(c.x), curve(c.y), curve(c.z), 255);
    }
}

// with: most=1e7 zoom=0.7
extern "C" __global__ void resize_bicubic(const float* __restrict__ src, float* __restrict__ dst, float zoom, int nx, int ny) {
    XY;
    if (x >= nx || y >= ny) return;
    auto weight = [](float d) { return d = fabsf(d), d < 1 ? (1.5f * d - 2.5f) * d * d + 1 : ((2.5f - 0.5f * d) * d - 4) * d + 2; };
    float u = x * zoom, v = y * zoom, sum = 0;
    for (int r = -1; r <= 2; r++)
        for (int c = -1; c <= 2; c++)
            sum += weight(u - (int)u - c) * weight(v - (int)v - r) * src[clampi((int)v + r, ny) * nx + clampi((int)u + c, nx)];
    dst[y * nx + x] = sum;
}

// with: most=1e7
extern "C" __global__ void despeckle_median(const unsigned char* in, unsigned char* out, int nx, int ny) {
    XY;
    if (x >= nx || y >= ny) return;
    unsigned char w[9];
    for (int t = 0; t < 9; t++) w[t] = in[clampi(y + t / 3 - 1, ny) * nx + clampi(x + t % 3 - 1, nx)];
    for (int a = 0; a < 5; a++)
        for (int b = a + 1; b < 9; b++)
            if (w[b] < w[a]) {
                unsigned char swap = w[a];
                w[a] = w[b], w[b] = swap;
            }
    out[y * nx + x] = w[4];
}

// with: most=1e6 disparities=16
extern "C" __global__ void stereo_block_match(const unsigned char* left, const unsigned char* right, int* disparity, int disparities, int nx, int ny) {
    XY;
    if (x >= nx || y >= ny) return;
    int best = 1 << 30, chosen = 0;
    for (int d = 0; d < disparities; d++) {
        int cost = 0;
        for (int r = y - 2; r <= y + 2; r++)
            for (int c = x - 2; c <= x + 2; c++) cost += abs(left[clampi(r, ny) * nx + clampi(c, nx)] - right[clampi(r, ny) * nx + clampi(c - d, nx)]);
        if (cost < best) best = cost, chosen = d;
    }
    disparity[y * nx + x] = chosen;
}

// with: most=1e7 shared=24*threads+48
extern "C" __global__ void harris_response_tile(const float2* gradient, float* response, int nx, int ny) {
    extern __shared__ float2 apron[];
    XY;
    int w = blockDim.x + 2, h = blockDim.y + 2, x0 = blockIdx.x * blockDim.x - 1, y0 = blockIdx.y * blockDim.y - 1;
    for (int r = threadIdx.y; r < h; r += blockDim.y)
        for (int c = threadIdx.x; c < w; c += blockDim.x) apron[r * w + c] = gradient[clampi(y0 + r, ny) * nx + clampi(x0 + c, nx)];
    __syncthreads();
    if (x >= nx || y >= ny) return;
    float xx = 0, xy = 0, yy = 0;
    for (int t = 0; t < 9; t++) {
        float2 g = apron[(threadIdx.y + t / 3) * w + threadIdx.x + t % 3];
        xx += g.x * g.x, xy += g.x * g.y, yy += g.y * g.y;
    }
    response[y * nx + x] = xx * yy - xy * xy - 0.04f * (xx + yy) * (xx + yy);
}

// with: most=4e6 angles=45
extern "C" __global__ void hough_vote(const unsigned char* edges, int* votes, int angles, int nx, int ny) {
    XY;
    if (x >= nx || y >= ny || edges[y * nx + x] < 248) return;
    for (int a = 0; a < angles; a++) {
        float theta = a * 3.14159265f / angles, rho = (float)x / nx * __cosf(theta) + (float)y / ny * __sinf(theta);
        atomicAdd(&votes[a * 2048 + (int)((rho + 1.5f) * 680)], 1);
    }
}

// with: most=1e7 step=8
extern "C" __global__ void jump_flood_pass(const int* owner, int* next, int step, int nx, int ny) {
    XY;
    if (x >= nx || y >= ny) return;
    float nearest = 1e30f;
    int winner = -1;
    for (int r = y - step; r <= y + step; r += step)
        for (int c = x - step; c <= x + step; c += step) {
            if (r < 0 || c < 0 || r >= ny || c >= nx) continue;
            int seed = owner[r * nx + c];
            float dx = seed % nx - x, dy = seed / nx - y;
            if (dx * dx + dy * dy < nearest) nearest = dx * dx + dy * dy, winner = seed;
        }
    next[y * nx + x] = winner;
}

// with: most=1.5e6
extern "C" __global__ void march_distance_field(float* shade, int nx, int ny) {
    XY;
    if (x >= nx || y >= ny) return;
    float u = 2.f * x / nx - 1, v = 2.f * y / ny - 1, norm = rsqrtf(u * u + v * v + 2), t = 0;
    int steps = 0;
    for (; steps < 80 && t < 20; steps++) {
        float px = t * u * norm, py = t * v * norm, pz = t * 1.414f * norm - 3, ring = sqrtf(px * px + pz * pz) - 1;
        float d = fminf(sqrtf(ring * ring + py * py) - 0.4f, py + 1 + 0.1f * __sinf(3 * px));
        if (d < 1e-3f) break;
        t += d;
    }
    shade[y * nx + x] = 1 - steps / 80.f;
}

// with: dt=6
extern "C" __global__ void advect_semi_lagrangian(const float2* velocity, const float* dye, float* out, float dt, int nx, int ny) {
    XY;
    if (x >= nx || y >= ny) return;
    float2 v = velocity[y * nx + x];
    float px = fminf(fmaxf(x - dt * (v.x - 0.5f), 0), nx - 2), py = fminf(fmaxf(y - dt * (v.y - 0.5f), 0), ny - 2);
    const float* p = dye + (int)py * nx + (int)px;
    float s = px - floorf(px), t = py - floorf(py);
    out[y * nx + x] = (1 - t) * ((1 - s) * p[0] + s * p[1]) + t * ((1 - s) * p[nx] + s * p[nx + 1]);
}

// with: most=1e7
extern "C" __global__ void subtract_pressure_gradient(const double* p, double* u, double* v, int nx, int ny) {
    int i = blockIdx.x * blockDim.x + threadIdx.x + 1, j = blockIdx.y * blockDim.y + threadIdx.y + 1;
    if (i < nx - 1 && j < ny - 1) {
        u[j * nx + i] -= 0.5 * (p[j * nx + i + 1] - p[j * nx + i - 1]);
        v[j * nx + i] -= 0.5 * (p[(j + 1) * nx + i] - p[(j - 1) * nx + i]);
    }
}

// with: beta=0.44
extern "C" __global__ void ising_metropolis(const signed char* spins, const signed char* other, const float* random, signed char* out, float beta, int nx, int ny) {
    XY;
    if (x >= nx || y >= ny) return;
    auto spin = [&](int c, int r) { return other[(r + ny) % ny * nx + (c + nx) % nx] < 0 ? -1 : 1; };
    int s = spins[y * nx + x] < 0 ? -1 : 1, field = spin(x, y - 1) + spin(x, y + 1) + spin(x, y) + spin(y & 1 ? x + 1 : x - 1, y);
    out[y * nx + x] = random[y * nx + x] < expf(-2 * beta * s * field) ? -s : s;
}

// with: most=1e7
extern "C" __global__ void restrict_full_weighting(const double* fine, double* coarse, int nx, int ny) {
    XY;
    if (x >= nx || y >= ny) return;
    size_t w = 2 * nx + 1;
    const double* f = fine + (2 * y + 1) * w + 2 * x + 1;
    coarse[(size_t)y * nx + x] = 0.25 * f[0] + 0.125 * (f[-1] + f[1] + *(f - w) + f[w]) + 0.0625 * (*(f - w - 1) + *(f - w + 1) + f[w - 1] + f[w + 1]);
}

extern "C" __global__ void box_overlap_matrix(const float4* boxes, const float4* anchors, float* iou, int nx, int ny) {
    int box = blockIdx.x * blockDim.x + threadIdx.x, anchor = blockIdx.y * blockDim.y + threadIdx.y;
    if (box >= nx || anchor >= ny) return;
    float4 a = boxes[box], b = anchors[anchor];
    float w = fmaxf(fminf(a.x + a.z, b.x + b.z) - fmaxf(a.x, b.x), 0), h = fmaxf(fminf(a.y + a.w, b.y + b.w) - fmaxf(a.y, b.y), 0);
    iou[box * ny + anchor] = w * h / (a.z * a.w + b.z * b.w - w * h);
}

// with: scale=0.125
extern "C" __global__ void causal_mask_scores(const __half* scores, __half* masked, float scale, int nx, int ny) {
    int key = blockIdx.x * blockDim.x + threadIdx.x, query = blockIdx.y * blockDim.y + threadIdx.y;
    if (key < nx && query < ny) masked[query * nx + key] = __float2half(key <= query ? scale * __half2float(scores[query * nx + key]) : -65504.f);
}

// with: most=2e6 features=40
extern "C" __global__ void dense_layer_forward(const float* input, const float* weight, const float* bias, float* output, int features, int nx, int ny) {
    int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < ny && col < nx) {
        float sum = bias[col];
        for (int f = 0; f < features; f++) sum += input[row * features + f] * weight[col * features + f];
        output[row * nx + col] = fmaxf(sum, 0.0f);
    }
}

// with: most=1e7 per_thread=4 depth=48
extern "C" __global__ void sgemm_register_tile(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int depth, int nx, int ny) {
    int col = 4 * (blockIdx.x * blockDim.x + threadIdx.x), row = 4 * (blockIdx.y * blockDim.y + threadIdx.y);
    if (col >= nx || row >= ny) return;
    float acc[4][4] = {};
    for (int d = 0; d < depth; d++)
        for (int r = 0; r < 4; r++)
            for (int s = 0; s < 4; s++) acc[r][s] += a[d * ny + min(row + r, ny - 1)] * b[d * nx + min(col + s, nx - 1)];
    for (int r = 0; r < 4; r++)
        for (int s = 0; s < 4; s++)
            if (row + r < ny && col + s < nx) c[(row + r) * nx + col + s] = acc[r][s];
}

// with: most=3e6 sizes=squares shared=16*threads words=32
extern "C" __global__ void hamming_distance_tiles(const unsigned long long* a, const unsigned long long* b, int* distance, int words, int nx, int ny) {
    extern __shared__ unsigned long long prints[];
    XY;
    int side = blockDim.x, tx = threadIdx.x, ty = threadIdx.y, total = 0;
    for (int base = 0; base < words; base += side) {
        prints[ty * side + tx] = y < ny ? a[y * words + base + tx] : 0;
        prints[(side + ty) * side + tx] = x < nx ? b[(base + ty) * nx + x] : 0;
        __syncthreads();
        for (int w = 0; w < side; w++) total += __popcll(prints[ty * side + w] ^ prints[(side + w) * side + tx]);
        __syncthreads();
    }
    if (x < nx && y < ny) distance[y * nx + x] = total;
}

// with: most=5e6 starts=rows:8 neighbours=below:1000000 nodes=ny
extern "C" __global__ void graph_mean_aggregate(const int* starts, const int* neighbours, const float* h, float* out, int nodes, int nx, int ny) {
    int feature = blockIdx.x * blockDim.x + threadIdx.x, node = blockIdx.y * blockDim.y + threadIdx.y;
    if (feature >= nx || node >= ny) return;
    float sum = 0;
    for (int e = starts[node]; e < starts[node + 1]; e++) sum += h[neighbours[e] % nodes * nx + feature];
    out[node * nx + feature] = sum / max(starts[node + 1] - starts[node], 1);
}

// with: most=1e7 shared=4*threads
extern "C" __global__ void bias_gradient_columns(const float* grad, float* bias_grad, int nx, int ny) {
    extern __shared__ float column[];
    XY;
    int t = threadIdx.y * blockDim.x + threadIdx.x;
    column[t] = x < nx && y < ny ? grad[y * nx + x] : 0;
    for (int s = blockDim.y / 2; s > 0; s /= 2) {
        __syncthreads();
        if (threadIdx.y < s) column[t] += column[t + s * blockDim.x];
    }
    if (threadIdx.y == 0 && x < nx) atomicAdd(bias_grad + x, column[t]);
}

// with: most=6e6
extern "C" __global__ void matern_covariance(const double2* sites, const double2* others, double* cov, int nx, int ny) {
    XY;
    if (x >= nx || y >= ny) return;
    double dx = sites[x].x - others[y].x, dy = sites[x].y - others[y].y, r = sqrt(5 * (dx * dx + dy * dy)) / 0.3;
    cov[y * nx + x] = (1 + r + r * r / 3) * exp(-r);
}

// with: most=2e6 channels=8
extern "C" __global__ void conv_layer_direct(const float* input, const float* filters, float* output, int channels, int nx, int ny, int nz) {
    IJK;
    if (i >= nx || j >= ny || k >= nz) return;
    float acc = 0;
    for (int c = 0; c < channels; c++)
        for (int r = 0; r < 3; r++)
            for (int s = 0; s < 3; s++) acc += input[(c * (ny + 2) + j + r) * (nx + 2) + i + s] * filters[((k * channels + c) * 3 + r) * 3 + s];
    output[IDX(i, j, k)] = acc;
}

extern "C" __global__ void channels_last_normalise(const unsigned char* hwc, const float* mean, const float* deviation, float* chw, int nx, int ny, int nz) {
    IJK;
    if (i < nx && j < ny && k < nz) chw[IDX(i, j, k)] = (hwc[(j * nx + i) * nz + k] / 255.f - mean[k]) / deviation[k];
}

// with: most=1e7
extern "C" __global__ void tsdf_integrate(const float* depth, float2* voxels, int nx, int ny, int nz) {
    IJK;
    if (i >= nx || j >= ny || k >= nz) return;
    float z = 0.5f + (float)k / nz;
    int u = 320 + 500 * ((float)i / nx - 0.5f) / z, v = 240 + 500 * ((float)j / ny - 0.5f) / z;
    if (u < 0 || u >= 640 || v < 0 || v >= 480) return;
    float gap = 1 + 0.2f * depth[v * 640 + u] - z;
    if (gap < -0.05f) return;
    float2 old = voxels[IDX(i, j, k)];
    voxels[IDX(i, j, k)] = make_float2((old.x * old.y + fminf(gap * 20, 1)) / (old.y + 1), fminf(old.y + 1, 64));
}

extern "C" __global__ void classify_marching_cubes(const float* density, const unsigned char* vertex_counts, unsigned* counts, int nx, int ny, int nz) {
    IJK;
    if (i >= nx - 1 || j >= ny - 1 || k >= nz - 1) return;
    int cube = 0;
#pragma unroll
    for (int c = 0; c < 8; c++) cube |= (density[IDX(i + (c & 1), j + (c >> 1 & 1), k + (c >> 2))] < 0.5f) << c;
    counts[IDX(i, j, k)] = vertex_counts[cube];
}

// with: most=6e6
extern "C" __global__ void smagorinsky_viscosity(const double* __restrict__ velocity, double* __restrict__ nu, int nx, int ny, int nz) {
    IJK;
    if (i < 1 || j < 1 || k < 1 || i > nx - 2 || j > ny - 2 || k > nz - 2) return;
    const int at = IDX(i, j, k), cells = nx * ny * nz, step[3] = {1, nx, nx * ny};
    double g[3][3], strain = 0;
    for (int a = 0; a < 3; a++)
        for (int b = 0; b < 3; b++) g[a][b] = 0.5 * (velocity[a * cells + at + step[b]] - velocity[a * cells + at - step[b]]);
    for (int a = 0; a < 3; a++)
        for (int b = 0; b < 3; b++) strain += 0.5 * (g[a][b] + g[b][a]) * (g[a][b] + g[b][a]);
    nu[at] = 0.0289 * sqrt(strain);
}

extern "C" __global__ void spectral_poisson_divide(const float2* rho, float2* phi, int nx, int ny, int nz) {
    IJK;
    if (i >= nx || j >= ny || k >= nz) return;
    float kx = i <= nx / 2 ? i : i - nx, ky = j <= ny / 2 ? j : j - ny, kz = k <= nz / 2 ? k : k - nz, k2 = kx * kx + ky * ky + kz * kz;
    size_t at = ((size_t)i * ny + j) * nz + k;
    phi[at] = k2 > 0 ? make_float2(-rho[at].x / k2, -rho[at].y / k2) : make_float2(0, 0);
}
