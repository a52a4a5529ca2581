// More 2-D and 3-D kernels.
#include <cuda_fp16.h>

#define PIXEL                                            \
    const int x = blockIdx.x * blockDim.x + threadIdx.x; \
    const int y = blockIdx.y * blockDim.y + threadIdx.y
#define VOXEL \
    PIXEL;    \
    const int z = blockIdx.z * blockDim.z + threadIdx.z

__device__ inline int border(int v, int size) { return v < 0 ? 0 : v >= size ? size - 1 : v; }

extern "C" __global__ void mirror_swap_channels(const unsigned char* src, unsigned char* dst, int nx, int ny) {
    PIXEL;
    if (x < nx && y < ny)
        for (int c = 0; c < 3; c++) dst[(y * nx + x) * 3 + c] = src[(y * nx + nx - 1 - x) * 3 + 2 - c];
}

// with: pitch=(nx+63)//64*64 rate=0.05 most=1.5e7
extern "C" __global__ void background_subtract(const unsigned char* frame, float* background, unsigned char* moving, size_t pitch, float rate, int nx, int ny) {
    PIXEL;
    if (x >= nx || y >= ny) return;
    float difference = frame[y * pitch + x] - background[y * nx + x];
    moving[y * pitch + x] = fabsf(difference) > 25 ? 255 : 0;
    background[y * nx + x] += rate * difference;
}

// with: pad=2
extern "C" __global__ void reflection_pad(const float* in, float* out, int pad, int nx, int ny) {
    PIXEL;
    if (x >= nx || y >= ny) return;
    int width = max(nx - 2 * pad, 1), height = max(ny - 2 * pad, 1), sx = abs(x - pad), sy = abs(y - pad);
    if (sx >= width) sx = max(2 * width - 2 - sx, 0);
    if (sy >= height) sy = max(2 * height - 2 - sy, 0);
    out[y * nx + x] = in[sy * width + sx];
}

// with: most=1.5e7 k1=-0.2 k2=0.05
extern "C" __global__ void undistort_lens(const uchar4* __restrict__ src, uchar4* __restrict__ dst, float k1, float k2, int nx, int ny) {
    PIXEL;
    if (x >= nx || y >= ny) return;
    float u = 2.0f * x / nx - 1, v = 2.0f * y / ny - 1, r2 = u * u + v * v, gain = 1 + r2 * (k1 + k2 * r2);
    int sx = roundf((u * gain + 1) * nx / 2), sy = roundf((v * gain + 1) * ny / 2);
    dst[y * nx + x] = sx >= 0 && sx < nx && sy >= 0 && sy < ny ? src[sy * nx + sx] : make_uchar4(0, 0, 0, 255);
}

extern "C" __global__ void canny_suppress(const float* magnitude, const float* angle, float* edges, int nx, int ny) {
    PIXEL;
    if (x == 0 || y == 0 || x >= nx - 1 || y >= ny - 1) return;
    int at = y * nx + x;
    float degrees = angle[at] * 180, a, b;
    if (degrees < 22.5f || degrees >= 157.5f) a = magnitude[at - 1], b = magnitude[at + 1];
    else if (degrees < 67.5f) a = magnitude[at - nx + 1], b = magnitude[at + nx - 1];
    else if (degrees < 112.5f) a = magnitude[at - nx], b = magnitude[at + nx];
    else a = magnitude[at - nx - 1], b = magnitude[at + nx + 1];
    edges[at] = magnitude[at] >= a && magnitude[at] >= b ? magnitude[at] : 0;
}

// with: most=8e6
extern "C" __global__ void census_transform(const unsigned char* __restrict__ image, unsigned* __restrict__ census, int nx, int ny) {
    PIXEL;
    if (x >= nx || y >= ny) return;
    unsigned bits = 0;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++) bits = bits << 1 | (image[border(y + dy, ny) * nx + border(x + dx, nx)] < image[y * nx + x]);
    census[y * nx + x] = bits;
}

// with: most=4e5 search=3
extern "C" __global__ void non_local_means(const float* noisy, float* clean, int search, int nx, int ny) {
    PIXEL;
    if (x >= nx || y >= ny) return;
    auto at = [=](int c, int r) { return noisy[border(r, ny) * nx + border(c, nx)]; };
    float sum = 0, weights = 0;
    for (int v = -search; v <= search; v++)
        for (int u = -search; u <= search; u++) {
            float distance = 0;
            for (int t = 0; t < 9; t++) {
                float d = at(x + t % 3 - 1, y + t / 3 - 1) - at(x + u + t % 3 - 1, y + v + t / 3 - 1);
                distance += d * d;
            }
            float w = __expf(-2 * distance);
            sum += w * at(x + u, y + v), weights += w;
        }
    clean[y * nx + x] = sum / weights;
}

// with: most=1.5e7 alpha=0.2
extern "C" __global__ void horn_schunck_iteration(const float* ix, const float* iy, const float* it, const float2* flow, float2* next, float alpha, int nx, int ny) {
    PIXEL;
    if (x >= nx || y >= ny) return;
    int p = x + y * nx;
    float2 l = flow[x > 0 ? p - 1 : p], r = flow[x < nx - 1 ? p + 1 : p], d = flow[y > 0 ? p - nx : p], t = flow[y < ny - 1 ? p + nx : p];
    float u = (l.x + r.x + d.x + t.x) / 4, v = (l.y + r.y + d.y + t.y) / 4;
    float step = (ix[p] * u + iy[p] * v + it[p]) / (ix[p] * ix[p] + iy[p] * iy[p] + alpha);
    next[p] = make_float2(u - ix[p] * step, v - iy[p] * step);
}

// with: focal=525
extern "C" __global__ void depth_to_points(const unsigned short* depth, float3* cloud, const float* pose, float focal, int nx, int ny) {
    unsigned u = threadIdx.x + blockIdx.x * blockDim.x, v = threadIdx.y + blockIdx.y * blockDim.y;
    if (u >= nx || v >= ny) return;
    float z = depth[v * nx + u] * 0.001f, x = (u - nx / 2.0f) * z / focal, y = (v - ny / 2.0f) * z / focal;
    auto row = [&](int r) { return pose[4 * r] * x + pose[4 * r + 1] * y + pose[4 * r + 2] * z + pose[4 * r + 3]; };
    cloud[v * nx + u] = make_float3(row(0), row(1), row(2));
}

// with: most=1.5e7 sizes=squares
extern "C" __global__ void unsharp_mask_tiled(const float* in, const float* taps, float* out, int nx, int ny) {
    __shared__ float tile[38][38], rows[38][32];
    PIXEL;
    const int tx = threadIdx.x, ty = threadIdx.y;
    for (int r = ty; r < blockDim.y + 6; r += blockDim.y)
        for (int c = tx; c < blockDim.x + 6; c += blockDim.x) tile[r][c] = in[border(y - ty + r - 3, ny) * nx + border(x - tx + c - 3, nx)];
    __syncthreads();
    for (int r = ty; r < blockDim.y + 6; r += blockDim.y) {
        float sum = 0;
        for (int k = 0; k < 7; k++) sum += taps[k] * tile[r][tx + k];
        rows[r][tx] = sum;
    }
    __syncthreads();
    float blurred = 0;
    for (int k = 0; k < 7; k++) blurred += taps[k] * rows[ty + k][tx];
    if (x < nx && y < ny) out[y * nx + x] = 2 * tile[ty + 3][tx + 3] - blurred;
}

// with: most=1e7 sizes=squares shared=8*threads
extern "C" __global__ void jpeg_dct_quantise(const unsigned char* image, const float* basis, const float* quantiser, short* coefficients, int nx, int ny) {
    extern __shared__ float pixels[];
    PIXEL;
    int w = blockDim.x, tx = threadIdx.x, ty = threadIdx.y;
    float *turned = pixels + w * blockDim.y, sum = 0;
    pixels[ty * w + tx] = image[min(y, ny - 1) * nx + min(x, nx - 1)] - 128;
    __syncthreads();
    for (int k = 0; k < 8; k++) sum += basis[tx % 8 * 8 + k] * pixels[ty * w + (tx & ~7) + k];
    turned[ty * w + tx] = sum;
    __syncthreads();
    sum = 0;
    for (int k = 0; k < 8; k++) sum += basis[ty % 8 * 8 + k] * turned[((ty & ~7) + k) * w + tx];
    if (x < nx && y < ny) coefficients[y * nx + x] = rintf(sum / (16 + 100 * quantiser[ty % 8 * 8 + tx % 8]));
}

// with: most=4e6 octaves=6
extern "C" __global__ void fractal_terrain(float* height, int octaves, int nx, int ny) {
    PIXEL;
    if (x >= nx || y >= ny) return;
    auto lattice = [](unsigned a, unsigned b) {
        unsigned h = a * 374761393u + b * 668265263u;
        return ((h ^ h >> 13) * 1274126177u >> 8) / 16777216.0f;
    };
    float total = 0, frequency = 1 / 256.0f, amplitude = 1;
    for (int o = 0; o < octaves; o++, frequency *= 2, amplitude /= 2) {
        int a = x * frequency, b = y * frequency;
        float s = x * frequency - a, t = y * frequency - b;
        s = s * s * (3 - 2 * s), t = t * t * (3 - 2 * t);
        total += amplitude * ((1 - t) * ((1 - s) * lattice(a, b) + s * lattice(a + 1, b)) + t * ((1 - s) * lattice(a, b + 1) + s * lattice(a + 1, b + 1)));
    }
    height[y * nx + x] = total;
}

// with: most=1e6 limit=200
extern "C" __global__ void multibrot_smooth_double(float* shade, int limit, int nx, int ny) {
    PIXEL;
    if (x >= nx || y >= ny) return;
    double cr = 3.0 * x / nx - 1.5, ci = 3.0 * y / ny - 1.5, re = 0, im = 0;
    int count = 0;
    for (; count < limit && re * re + im * im < 256; count++) {
        double next = re * (re * re - 3 * im * im) + cr;
        im = im * (3 * re * re - im * im) + ci, re = next;
    }
    shade[y * nx + x] = count == limit ? 0 : count - log(log(re * re + im * im)) / log(3.0);
}

// with: most=8e6 omega=1.7
extern "C" __global__ void lattice_d2q9_pull(const float* __restrict__ f, float* __restrict__ next, const unsigned char* __restrict__ solid, float omega, int nx, int ny) {
    PIXEL;
    if (x >= nx || y >= ny) return;
    const int cx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, cy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1}, opposite[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
    float pulled[9], rho = 0, u = 0, v = 0;
#pragma unroll
    for (int q = 0; q < 9; q++) {
        pulled[q] = f[(q * ny + (y - cy[q] + ny) % ny) * nx + (x - cx[q] + nx) % nx];
        rho += pulled[q], u += cx[q] * pulled[q], v += cy[q] * pulled[q];
    }
    u /= rho, v /= rho;
#pragma unroll
    for (int q = 0; q < 9; q++) {
        float cu = 3 * (cx[q] * u + cy[q] * v), weight = q == 0 ? 4.f / 9 : q < 5 ? 1.f / 9 : 1.f / 36;
        float balance = weight * rho * (1 + cu + 0.5f * cu * cu - 1.5f * (u * u + v * v));
        next[(q * ny + y) * nx + x] = solid[y * nx + x] < 8 ? pulled[opposite[q]] : pulled[q] + omega * (balance - pulled[q]);
    }
}

// with: kappa=0.5 dt=0.01
extern "C" __global__ void allen_cahn_periodic(const double* phi, double* next, double kappa, double dt, int nx, int ny) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
    if (i < nx && j < ny) {
        double p = phi[j * nx + i];
        double around = phi[j * nx + (i + 1) % nx] + phi[j * nx + (i + nx - 1) % nx] + phi[(j + 1) % ny * nx + i] + phi[(j + ny - 1) % ny * nx + i];
        next[j * nx + i] = p + dt * (kappa * (around - 4 * p) + p - p * p * p);
    }
}

// with: most=1e7
extern "C" __global__ void standardise_table(const double* table, const double* mean, const double* deviation, double* out, int nx, int ny) {
    int row = blockIdx.x * blockDim.x + threadIdx.x, col = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < nx && col < ny) out[row * ny + col] = (table[row * ny + col] - mean[col]) / deviation[col];
}

extern "C" __global__ void elimination_update(float* matrix, const float* pivot_row, const float* multipliers, int nx, int ny) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row > 0 && row < ny && col < nx) matrix[(size_t)row * nx + col] -= multipliers[row] * pivot_row[col];
}

// with: most=1e6 samples=48
extern "C" __global__ void covariance_upper(const float* data, const float* mean, float* covariance, int samples, int nx, int ny) {
    int a = blockIdx.y * blockDim.y + threadIdx.y, b = blockIdx.x * blockDim.x + threadIdx.x, features = max(nx, ny);
    if (a >= ny || b >= nx || b < a) return;
    float sum = 0;
    for (int s = 0; s < samples; s++) sum += (data[s * features + a] - mean[a]) * (data[s * features + b] - mean[b]);
    covariance[a * nx + b] = sum / (samples - 1);
}

// with: most=4e6 rank=16 scale=2
extern "C" __global__ void merge_low_rank_adapter(const __half* weight, const __half* up, const __half* down, __half* merged, int rank, float scale, int nx, int ny) {
    PIXEL;
    if (x >= nx || y >= ny) return;
    float acc = 0;
    for (int r = 0; r < rank; ++r) acc += __half2float(up[y * rank + r]) * __half2float(down[r * nx + x]);
    merged[y * nx + x] = __float2half(__half2float(weight[y * nx + x]) + scale * acc);
}

// with: most=2e6 depth=64 sizes=squares shared=16*threads
extern "C" __global__ void complex_gemm_tiles(const float2* a, const float2* b, float2* c, int depth, int nx, int ny) {
    extern __shared__ float2 tiles[];
    PIXEL;
    const int side = blockDim.x, tx = threadIdx.x, ty = threadIdx.y;
    float2 *left = tiles, *right = tiles + side * side, sum = {0, 0};
    for (int start = 0; start < depth; start += side) {
        left[ty * side + tx] = y < ny ? a[y * depth + start + tx] : make_float2(0, 0);
        right[ty * side + tx] = x < nx ? b[(start + ty) * nx + x] : make_float2(0, 0);
        __syncthreads();
        for (int k = 0; k < side; k++) {
            float2 p = left[ty * side + k], q = right[k * side + tx];
            sum.x += p.x * q.x - p.y * q.y, sum.y += p.x * q.y + p.y * q.x;
        }
        __syncthreads();
    }
    if (x < nx && y < ny) c[y * nx + x] = sum;
}

extern "C" __global__ void sinusoidal_positions(float* encoding, int nx, int ny) {
    int dim = blockIdx.x * blockDim.x + threadIdx.x, position = blockIdx.y * blockDim.y + threadIdx.y;
    if (dim >= nx || position >= ny) return;
    float angle = position % 8192 / powf(10000.0f, (float)(dim & ~1) / nx);
    encoding[position * nx + dim] = dim % 2 == 0 ? sinf(angle) : cosf(angle);
}

// with: most=1e7
extern "C" __global__ void dequantise_accumulators(const int* acc, const float* row_scale, const float* col_scale, const __half* bias, __half* out, int nx, int ny) {
    PIXEL;
    if (y < ny && x < nx) out[y * nx + x] = __float2half(acc[y * nx + x] * 1e-4f * row_scale[y] * col_scale[x] + __half2float(bias[x]));
}

// with: most=6e6 patch=12 labels=below:4
extern "C" __global__ void superpixel_sums(const int* labels, const float* intensity, float* sums, int patch, int nx, int ny) {
    PIXEL;
    if (x >= nx || y >= ny) return;
    int choice = labels[y * nx + x], segment = (y / patch + choice / 2) * (nx / patch + 2) + x / patch + choice % 2;
    atomicAdd(&sums[2 * segment], intensity[y * nx + x]);
    atomicAdd(&sums[2 * segment + 1], 1.0f);
}

// with: most=1.5e7 sizes=powers shared=4*threads
extern "C" __global__ void residual_maximum_2d(const float* u, const float* rhs, int* largest, int nx, int ny) {
    extern __shared__ float residuals[];
    PIXEL;
    int t = threadIdx.y * blockDim.x + threadIdx.x;
    float r = 0;
    if (x > 0 && y > 0 && x < nx - 1 && y < ny - 1) {
        int p = y * nx + x;
        r = fabsf(rhs[p] + 4 * u[p] - u[p - 1] - u[p + 1] - u[p - nx] - u[p + nx]);
    }
    residuals[t] = r;
    for (int s = blockDim.x * blockDim.y / 2; s > 0; s >>= 1) {
        __syncthreads();
        if (t < s) residuals[t] = fmaxf(residuals[t], residuals[t + s]);
    }
    if (t == 0) atomicMax(largest, __float_as_int(residuals[0]));
}

// with: most=1.2e7
extern "C" __global__ void depthwise_conv_relu6(const float* __restrict__ in, const float* __restrict__ filter, const float* __restrict__ bias, float* out, int nx, int ny, int nz) {
    VOXEL;
    if (x >= nx || y >= ny || z >= nz) return;
    float acc = bias[z];
    for (int r = -1; r <= 1; r++)
        for (int c = -1; c <= 1; c++)
            if (y + r >= 0 && y + r < ny && x + c >= 0 && x + c < nx) acc += filter[z * 9 + r * 3 + c + 4] * in[(z * ny + y + r) * nx + x + c];
    out[(z * ny + y) * nx + x] = fminf(fmaxf(acc, 0), 6);
}

extern "C" __global__ void pixel_shuffle_twice(const __half* in, __half* out, int nx, int ny, int nz) {
    VOXEL;
    int width = (nx + 1) / 2, height = (ny + 1) / 2;
    if (x < nx && y < ny && z < nz) out[(z * ny + y) * nx + x] = in[((4 * z + y % 2 * 2 + x % 2) * height + y / 2) * width + x / 2];
}

// with: most=8e6 dt=0.001
extern "C" __global__ void elastic_stress_update(const float* vx, const float* vy, const float* vz, const float2* lame, float* stress, float dt, int nx, int ny, int nz) {
    VOXEL;
    if (x < 1 || y < 1 || z < 1 || x >= nx - 1 || y >= ny - 1 || z >= nz - 1) return;
    const int sy = nx, sz = nx * ny, cells = sz * nz, p = z * sz + y * sy + x;
    float xx = vx[p] - vx[p - 1], yy = vy[p] - vy[p - sy], zz = vz[p] - vz[p - sz], bulk = lame[p].x * (xx + yy + zz), mu = lame[p].y;
    float rates[6] = {bulk + 2 * mu * xx, bulk + 2 * mu * yy, bulk + 2 * mu * zz, mu * (vx[p + sy] - vx[p] + vy[p + 1] - vy[p]),
                      mu * (vx[p + sz] - vx[p] + vz[p + 1] - vz[p]), mu * (vy[p + sz] - vy[p] + vz[p + sy] - vz[p])};
    for (int c = 0; c < 6; c++) stress[c * cells + p] += dt * rates[c];
}

// with: most=1.2e7 dt=0.1
extern "C" __global__ void upwind_tracer_3d(const double* q, const double* u, const double* v, const double* w, double* next, double dt, int nx, int ny, int nz) {
    VOXEL;
    if (x < 1 || y < 1 || z < 1 || x > nx - 2 || y > ny - 2 || z > nz - 2) return;
    size_t plane = (size_t)nx * ny, p = z * plane + (size_t)y * nx + x;
    auto slope = [&](double speed, size_t step) { return speed * (speed > 0 ? q[p] - q[p - step] : q[p + step] - q[p]); };
    next[p] = q[p] - dt * (slope(u[p] - 0.5, 1) + slope(v[p] - 0.5, nx) + slope(w[p] - 0.5, plane));
}

// with: most=1e7 tilt=0.1
extern "C" __global__ void resample_trilinear(const float* __restrict__ moving, float* __restrict__ resampled, float tilt, int nx, int ny, int nz) {
    VOXEL;
    if (x >= nx || y >= ny || z >= nz) return;
    float u = 0.9f * x + tilt * y * nx / ny, v = 0.9f * y + tilt * z * ny / nz, w = 0.9f * z + tilt * x * nz / nx, sum = 0;
    int i = u, j = v, k = w;
    u -= i, v -= j, w -= k;
    for (int corner = 0; corner < 8; corner++) {
        int a = corner & 1, b = corner >> 1 & 1, c = corner >> 2;
        sum += (a ? u : 1 - u) * (b ? v : 1 - v) * (c ? w : 1 - w) * moving[(min(k + c, nz - 1) * ny + min(j + b, ny - 1)) * nx + min(i + a, nx - 1)];
    }
    resampled[(z * ny + y) * nx + x] = sum;
}

// with: most=1.5e7 dt=0.01
extern "C" __global__ void condensate_phase_step(double2* psi, double dt, int nx, int ny, int nz) {
    VOXEL;
    if (x >= nx || y >= ny || z >= nz) return;
    double a = 2.0 * x / nx - 1, b = 2.0 * y / ny - 1, c = 2.0 * z / nz - 1, sine, cosine;
    double2& cell = psi[(z * ny + y) * nx + x];
    sincos(-dt * (0.5 * (a * a + b * b + c * c) + cell.x * cell.x + cell.y * cell.y), &sine, &cosine);
    cell = make_double2(cell.x * cosine - cell.y * sine, cell.x * sine + cell.y * cosine);
}
