// Two-dimensional launches. `nx` is the extent along x, whatever the kernel uses x for.

#define XY                                         \
    int x = blockIdx.x * blockDim.x + threadIdx.x; \
    int y = blockIdx.y * blockDim.y + threadIdx.y
#define XY_INSIDE \
    XY;           \
    if (x >= nx || y >= ny) return

__device__ int clamp(int v, int size) { return min(max(v, 0), size - 1); }

extern "C" __global__ void matrix_add(const float* a, const float* b, float* c, int nx, int ny) {
    XY_INSIDE;
    c[y * nx + x] = a[y * nx + x] + b[y * nx + x];
}

extern "C" __global__ void draw_gradient(uchar4* image, int nx, int ny) {
    XY_INSIDE;
    image[y * nx + x] = make_uchar4(x, y, x ^ y, 255);
}

extern "C" __global__ void outer_product(const float* u, const float* v, float* out, int nx, int ny) {
    XY_INSIDE;
    out[(size_t)y * nx + x] = u[x] * v[y];
}

// with: pitch=8*(nx+31)//256*256+256
extern "C" __global__ void scale_pitched(double* base, size_t pitch, int nx, int ny) {
    XY_INSIDE;
    double* row = (double*)((char*)base + y * pitch);
    row[x] = 0.5 * row[x] + 0.25;
}

extern "C" __global__ void transpose_reading_rows(const float* in, float* out, int nx, int ny) {
    XY_INSIDE;
    out[x * ny + y] = in[y * nx + x];
}

extern "C" __global__ void transpose_writing_rows(const double* in, double* out, int nx, int ny) {
    XY_INSIDE;
    out[(size_t)y * nx + x] = in[(size_t)x * ny + y];
}

extern "C" __global__ void rotate_quarter_turn(const uchar4* in, uchar4* out, int nx, int ny) {
    XY_INSIDE;
    out[x * ny + (ny - 1 - y)] = in[y * nx + x];
}

extern "C" __global__ void add_transposed(const float* a, const float* b, float* c, int nx, int ny) {
    XY_INSIDE;
    c[y * nx + x] = a[y * nx + x] + b[x * ny + y];
}

extern "C" __global__ void swapped_axpy(const float* a, float* b, int nx, int ny) {
    int row = blockIdx.x * blockDim.x + threadIdx.x, col = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < nx && col < ny) b[row * ny + col] += 0.5f * a[row * ny + col];
}

extern "C" __global__ void swapped_jacobi(const double* u, double* v, long long nx, long long ny) {
    long long i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
    if (i < 1 || j < 1 || i >= nx - 1 || j >= ny - 1) return;
    v[i * ny + j] = 0.25 * (u[(i - 1) * ny + j] + u[(i + 1) * ny + j] + u[i * ny + j - 1] + u[i * ny + j + 1]);
}

// with: most=2e6 depth=48
extern "C" __global__ void swapped_matmul(const float* a, const float* b, float* c, int depth, int nx, int ny) {
    int row = blockIdx.x * blockDim.x + threadIdx.x, col = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= nx || col >= ny) return;
    float sum = 0;
    for (int k = 0; k < depth; ++k) sum += a[row * depth + k] * b[k * ny + col];
    c[row * ny + col] = sum;
}

extern "C" __global__ void heat_five_point(const float* u, float* v, int nx, int ny) {
    XY;
    if (x > 0 && y > 0 && x < nx - 1 && y < ny - 1) {
        int i = y * nx + x;
        v[i] = u[i] + 0.1f * (u[i - 1] + u[i + 1] + u[i - nx] + u[i + nx] - 4 * u[i]);
    }
}

extern "C" __global__ void sobel_bytes(const unsigned char* in, unsigned char* out, int nx, int ny) {
    XY_INSIDE;
    int gx = 0, gy = 0;
    for (int j = -1; j <= 1; ++j)
        for (int i = -1; i <= 1; ++i) {
            int p = in[clamp(y + j, ny) * nx + clamp(x + i, nx)];
            gx += i * (2 - abs(j)) * p, gy += j * (2 - abs(i)) * p;
        }
    out[y * nx + x] = min(abs(gx) + abs(gy), 255);
}

// with: most=5e6 radius=3
extern "C" __global__ void convolve_any_radius(const float* in, const float* mask, float* out, int radius, int nx, int ny) {
    XY_INSIDE;
    float sum = 0;
    for (int j = -radius; j <= radius; ++j)
        for (int i = -radius; i <= radius; ++i)
            sum += mask[(j + radius) * (2 * radius + 1) + i + radius] * in[clamp(y + j, ny) * nx + clamp(x + i, nx)];
    out[y * nx + x] = sum;
}

extern "C" __global__ void blur_vertical(const float* __restrict__ in, float* __restrict__ out, int nx, int ny) {
    XY_INSIDE;
    float sum = 0;
#pragma unroll
    for (int j = -5; j <= 5; ++j) sum += (6 - abs(j)) * in[clamp(y + j, ny) * nx + x];
    out[y * nx + x] = sum / 36;
}

extern "C" __global__ void game_of_life(const unsigned char* now, unsigned char* next, int nx, int ny) {
    XY_INSIDE;
    int alive = 0;
    for (int j = -1; j <= 1; ++j)
        for (int i = -1; i <= 1; ++i) alive += now[(y + j + ny) % ny * nx + (x + i + nx) % nx] & 1;
    next[y * nx + x] = alive == 3 || (alive == 4 && now[y * nx + x] & 1);
}

// with: most=3e6 depth=96
extern "C" __global__ void matmul_naive(const float* a, const float* b, float* c, int depth, int nx, int ny) {
    XY_INSIDE;
    float sum = 0;
    for (int k = 0; k < depth; ++k) sum += a[y * depth + k] * b[k * nx + x];
    c[y * nx + x] = sum;
}

// with: most=3e6 width=16
extern "C" __global__ void pairwise_distance(const float* a, const float* b, float* out, int width, int nx, int ny) {
    XY_INSIDE;
    float sum = 0;
    for (int k = 0; k < width; ++k) {
        float d = a[y * width + k] - b[x * width + k];
        sum += d * d;
    }
    out[y * nx + x] = sqrtf(sum);
}

// with: most=5e6
extern "C" __global__ void julia_set(int* escape, int nx, int ny) {
    XY_INSIDE;
    float re = 3.0f * x / nx - 1.5f, im = 2.0f * y / ny - 1.0f;
    int k = 0;
    while (k < 200 && re * re + im * im < 4) {
        float t = re * re - im * im - 0.8f;
        im = 2 * re * im + 0.156f, re = t, ++k;
    }
    escape[y * nx + x] = k;
}

extern "C" __global__ void warp_bilinear(const float* in, float* out, int nx, int ny) {
    XY_INSIDE;
    float u = 0.87f * (x - nx / 2) - 0.5f * (y - ny / 2) + nx / 2, v = 0.5f * (x - nx / 2) + 0.87f * (y - ny / 2) + ny / 2;
    int i = floorf(u), j = floorf(v), i0 = clamp(i, nx), i1 = clamp(i + 1, nx), j0 = clamp(j, ny), j1 = clamp(j + 1, ny);
    float s = u - i, t = v - j;
    out[y * nx + x] = (1 - t) * ((1 - s) * in[j0 * nx + i0] + s * in[j0 * nx + i1]) +
                      t * ((1 - s) * in[j1 * nx + i0] + s * in[j1 * nx + i1]);
}

// with: most=1e7
extern "C" __global__ void max_pool_2x2(const float* in, float* out, int nx, int ny) {
    XY_INSIDE;
    const float* p = in + (size_t)4 * y * nx + 2 * x;
    out[y * nx + x] = fmaxf(fmaxf(p[0], p[1]), fmaxf(p[2 * nx], p[2 * nx + 1]));
}

// with: most=3e6
extern "C" __global__ void bilateral_5x5(const float4* in, float4* out, int nx, int ny) {
    XY_INSIDE;
    float4 c = in[y * nx + x], sum = {0, 0, 0, 0};
    for (int j = -2; j <= 2; ++j)
        for (int i = -2; i <= 2; ++i) {
            float4 p = in[clamp(y + j, ny) * nx + clamp(x + i, nx)];
            float w = __expf(-0.1f * (i * i + j * j) - 4 * (fabsf(p.x - c.x) + fabsf(p.y - c.y) + fabsf(p.z - c.z)));
            sum.x += w * p.x, sum.y += w * p.y, sum.z += w * p.z, sum.w += w;
        }
    out[y * nx + x] = make_float4(sum.x / sum.w, sum.y / sum.w, sum.z / sum.w, 1);
}

// with: most=3e6 spheres=24
extern "C" __global__ void trace_spheres(const float4* sphere, float* shade, int spheres, int nx, int ny) {
    XY_INSIDE;
    float u = (float)x / nx, v = (float)y / ny, depth = -1, light = 0;
    for (int s = 0; s < spheres; ++s) {
        float dx = u - sphere[s].x, dy = v - sphere[s].y, r = 0.2f * sphere[s].w, d = r * r - dx * dx - dy * dy;
        if (d > 0 && sqrtf(d) + sphere[s].z > depth) depth = sqrtf(d) + sphere[s].z, light = sqrtf(d) / r;
    }
    shade[y * nx + x] = light;
}

// with: shared=12*threads+24
extern "C" __global__ void laplace_shared_tile(const float* u, float* v, int nx, int ny) {
    extern __shared__ float tile[];
    XY;
    int width = blockDim.x + 2, cells = width * (blockDim.y + 2);
    for (int k = threadIdx.y * blockDim.x + threadIdx.x; k < cells; k += blockDim.x * blockDim.y)
        tile[k] = u[clamp(blockIdx.y * blockDim.y + k / width - 1, ny) * nx + clamp(blockIdx.x * blockDim.x + k % width - 1, nx)];
    __syncthreads();
    int c = (threadIdx.y + 1) * width + threadIdx.x + 1;
    if (x < nx && y < ny) v[y * nx + x] = tile[c - 1] + tile[c + 1] + tile[c - width] + tile[c + width] - 4 * tile[c];
}

// with: shared=8*threads
extern "C" __global__ void transpose_shared_tile(const float* in, float* out, int nx, int ny) {
    extern __shared__ float tile[];
    XY;
    if (x < nx && y < ny) tile[threadIdx.y * (blockDim.x + 1) + threadIdx.x] = in[y * nx + x];
    __syncthreads();
    int t = threadIdx.y * blockDim.x + threadIdx.x, i = t / blockDim.y, j = t % blockDim.y;
    x = blockIdx.x * blockDim.x + i, y = blockIdx.y * blockDim.y + j;
    if (x < nx && y < ny) out[x * ny + y] = tile[j * (blockDim.x + 1) + i];
}

// with: most=3e6 sizes=squares shared=8*threads depth=128
extern "C" __global__ void matmul_square_tiles(const float* a, const float* b, float* c, int depth, int nx, int ny) {
    extern __shared__ float tile[];
    XY;
    int side = blockDim.x, tx = threadIdx.x, ty = threadIdx.y;
    float *left = tile, *right = tile + side * side, sum = 0;
    for (int k0 = 0; k0 < depth; k0 += side) {
        left[ty * side + tx] = y < ny ? a[y * depth + k0 + tx] : 0;
        right[ty * side + tx] = x < nx ? b[(k0 + ty) * nx + x] : 0;
        __syncthreads();
        for (int k = 0; k < side; ++k) sum += left[ty * side + k] * right[k * side + tx];
        __syncthreads();
    }
    if (x < nx && y < ny) c[y * nx + x] = sum;
}

// with: most=1e7
extern "C" __global__ void image_histogram(const unsigned char* image, int* bins, int nx, int ny) {
    __shared__ int local[64];
    XY;
    int t = threadIdx.y * blockDim.x + threadIdx.x, all = blockDim.x * blockDim.y;
    for (int b = t; b < 64; b += all) local[b] = 0;
    __syncthreads();
    if (x < nx && y < ny) atomicAdd(&local[image[y * nx + x] >> 2], 1);
    __syncthreads();
    for (int b = t; b < 64; b += all) atomicAdd(&bins[b], local[b]);
}

// with: most=1e7 shared=4*threads
extern "C" __global__ void image_squared_error(const float* a, const float* b, float* total, int nx, int ny) {
    extern __shared__ float tile[];
    XY;
    int t = threadIdx.y * blockDim.x + threadIdx.x;
    float d = x < nx && y < ny ? a[y * nx + x] - b[y * nx + x] : 0;
    tile[t] = d * d;
    for (int s = blockDim.x * blockDim.y / 2; s > 0; s /= 2) {
        __syncthreads();
        if (t < s) tile[t] += tile[t + s];
    }
    if (t == 0) atomicAdd(total, tile[0]);
}

// with: most=1e7
extern "C" __global__ void __launch_bounds__(256) shallow_water(const double* h, const double* hu, const double* hv,
                                                                double* h2, double* hu2, int nx, int ny) {
    XY_INSIDE;
    int e = y * nx + clamp(x + 1, nx), w = y * nx + clamp(x - 1, nx);
    int n = clamp(y + 1, ny) * nx + x, s = clamp(y - 1, ny) * nx + x;
    h2[y * nx + x] = 0.25 * (h[e] + h[w] + h[n] + h[s]) - 0.01 * (hu[e] - hu[w] + hv[n] - hv[s]);
    hu2[y * nx + x] = 0.25 * (hu[e] + hu[w] + hu[n] + hu[s]) -
                      0.01 * (hu[e] * hu[e] / h[e] - hu[w] * hu[w] / h[w] + hu[n] * hv[n] / h[n] - hu[s] * hv[s] / h[s]);
}

extern "C" __global__ void planar_from_rgb(const unsigned char* rgb, float* planes, int nx, int ny) {
    XY_INSIDE;
    for (int c = 0; c < 3; ++c) planes[(c * ny + y) * nx + x] = rgb[3 * (y * nx + x) + c] / 255.0f;
}
