// Long 2-D kernels with run-time bounds and strides: the fitting half.
#include "collectives.cuh"

// with: channels=1..4 most=2e7
extern "C" __global__ void letterbox_resize_bytes(const unsigned char* in, float* out, int channels, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    int width = nx + nx / 2 + 2;
    int left = 3 * x / 2, top = 3 * y / 2;
    float fx = 0.5f * (x & 1), fy = 0.5f * (y & 1);
    for (int c = 0; c < channels; c++) {
        const unsigned char* at = in + (top * width + left) * channels + c;
        float upper = at[0] + fx * (at[channels] - at[0]);
        float lower = at[width * channels] + fx * (at[(width + 1) * channels] - at[width * channels]);
        out[(c * ny + y) * nx + x] = (upper + fy * (lower - upper)) / 255 - 0.45f;
    }
}

// with: bands=4..64 most=8e7/bands
extern "C" __global__ void spectral_angle_pixels(const float* cube, const float* reference, float* angle, int bands, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    const float* spectrum = cube + ((size_t)y * nx + x) * bands;
    float dot = 0, own = 0, other = 0;
    for (int b = 0; b < bands; b++) {
        dot += spectrum[b] * reference[b];
        own += spectrum[b] * spectrum[b];
        other += reference[b] * reference[b];
    }
    angle[y * nx + x] = acosf(fminf(dot * rsqrtf(own * other), 1));
}

// with: depth=64..2048 most=2e9/depth
extern "C" __global__ void gemm_untiled_bias(const float* a, const float* b, const float* bias, float* c, int depth, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float sum = bias[x];
    for (int k = 0; k < depth; k++) sum += a[y * depth + k] * b[k * nx + x];
    c[y * nx + x] = sum * 0.5f * (1 + erff(sum * 0.7071f));
}

// with: depth=64..1024 most=1e9/depth
extern "C" __global__ void product_of_transposed_double(const double* __restrict__ a, const double* __restrict__ b, double* __restrict__ c, int depth, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    double sum = 0;
    for (int k = 0; k < depth; k++) sum += a[(size_t)k * ny + y] * b[(size_t)k * nx + x];
    c[(size_t)y * nx + x] = sum / (depth - 1);
}

// with: features=8..256 most=4e8/features
extern "C" __global__ void radial_basis_matrix(const float* queries, const float* support, const float* scales, float* out, int features, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float sum = 0;
    for (int f = 0; f < features; f++) {
        float d = (queries[y * features + f] - support[x * features + f]) * scales[f];
        sum += d * d;
    }
    out[y * nx + x] = expf(-0.5f * sum);
}

// with: depth=32..512 most=6e8/depth
extern "C" __global__ void complex_product_column_major(const float2* a, const float2* b, float2* c, int depth, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float2 sum = {0, 0};
    for (int k = 0; k < depth; k++) {
        float2 u = a[k * ny + y], v = b[x * depth + k];
        sum.x += u.x * v.x - u.y * v.y;
        sum.y += u.x * v.y + u.y * v.x;
    }
    c[x * ny + y] = sum;
}

// with: radius=2..8 most=3e8/radius/radius shared=4*(17*threads+272) compare=loose
extern "C" __global__ void convolve_through_tile(const float* in, const float* filter, float* out, int radius, int nx, int ny) {
    extern __shared__ float staged[];
    int width = blockDim.x + 2 * radius, height = blockDim.y + 2 * radius;
    int left = blockIdx.x * blockDim.x, top = blockIdx.y * blockDim.y;
    for (int r = threadIdx.y; r < height; r += blockDim.y)
        for (int c = threadIdx.x; c < width; c += blockDim.x)
            staged[r * width + c] = in[min(top + r, ny + 15) * (nx + 16) + min(left + c, nx + 15)];
    __syncthreads();
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float sum = 0;
    for (int r = 0; r <= 2 * radius; r++)
        for (int c = 0; c <= 2 * radius; c++)
            sum += staged[(threadIdx.y + r) * width + threadIdx.x + c] * filter[r * (2 * radius + 1) + c];
    out[y * nx + x] = sum;
}

// with: most=3e7 shared=4*(7*threads+42)
extern "C" __global__ void local_contrast_tile_7x7(const float* in, float* out, int nx, int ny) {
    extern __shared__ float staged[];
    int width = blockDim.x + 6, left = blockIdx.x * blockDim.x - 3, top = blockIdx.y * blockDim.y - 3;
    for (int r = threadIdx.y; r < blockDim.y + 6; r += blockDim.y)
        for (int c = threadIdx.x; c < width; c += blockDim.x)
            staged[r * width + c] = in[min(max(top + r, 0), ny - 1) * nx + min(max(left + c, 0), nx - 1)];
    __syncthreads();
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float sum = 0, squares = 0;
    #pragma unroll
    for (int k = 0; k < 49; k++) {
        float value = staged[(threadIdx.y + k / 7) * width + threadIdx.x + k % 7];
        sum += value, squares += value * value;
    }
    out[y * nx + x] = (staged[(threadIdx.y + 3) * width + threadIdx.x + 3] - sum / 49) * rsqrtf(squares / 49 - sum * sum / 2401 + 0.01f);
}

// with: most=2e7 shared=4*(11*threads+110)
extern "C" __global__ void dilate_disc_tile(const float* __restrict__ in, float* __restrict__ out, int nx, int ny) {
    extern __shared__ float staged[];
    int width = blockDim.x + 10;
    for (int r = threadIdx.y; r < blockDim.y + 10; r += blockDim.y)
        for (int c = threadIdx.x; c < width; c += blockDim.x)
            staged[r * width + c] = in[(size_t)(blockIdx.y * blockDim.y + r) * (nx + 10) + blockIdx.x * blockDim.x + c];
    __syncthreads();
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float top = 0;
    #pragma unroll
    for (int k = 0; k < 121; k++)
        if ((k / 11 - 5) * (k / 11 - 5) + (k % 11 - 5) * (k % 11 - 5) <= 27)
            top = fmaxf(top, staged[(threadIdx.y + k / 11) * width + threadIdx.x + k % 11]);
    out[y * nx + x] = top;
}

// with: side=5..24 most=1e9/side/side
extern "C" __global__ void template_correlation(const float* image, const float* pattern, float* score, int side, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float sum = 0, squares = 0, cross = 0;
    for (int r = 0; r < side; r++)
        for (int c = 0; c < side; c++) {
            float value = image[(y + r) * (nx + side) + x + c];
            sum += value, squares += value * value, cross += value * pattern[r * side + c];
        }
    score[y * nx + x] = (cross - 0.5f * sum) * rsqrtf(squares - sum * sum / (side * side) + 1e-6f);
}

// with: levels=16..128 most=5e7/levels
extern "C" __global__ void march_up_seven_point(const float* __restrict__ in, const float* __restrict__ source, float* __restrict__ out, int levels, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    int plane = nx * ny, at = y * nx + x;
    int west = x > 0 ? -1 : 0, east = x < nx - 1, north = y > 0 ? -nx : 0, south = y < ny - 1 ? nx : 0;
    float below = in[at], here = below;
    for (int z = 0; z < levels; z++, at += plane) {
        float above = in[at + plane];
        out[at] = 0.4f * here + 0.1f * (below + above + in[at + west] + in[at + east] + in[at + north] + in[at + south]) + source[at];
        below = here, here = above;
    }
}

// with: steps=8..64 most=1e8/steps
extern "C" __global__ void horizon_occlusion(const float* height, float* light, int steps, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float own = height[y * nx + x], sum = 0;
    #pragma unroll 1
    for (int direction = 0; direction < 8; direction++) {
        float s, c, steepest = 0;
        __sincosf(0.785f * direction + 0.2f, &s, &c);
        for (int k = 1; k <= steps; k++) {
            int u = min(max(x + (int)(c * k), 0), nx - 1), v = min(max(y + (int)(s * k), 0), ny - 1);
            steepest = fmaxf(steepest, __fdividef(height[v * nx + u] - own, k));
        }
        sum += rsqrtf(1 + steepest * steepest);
    }
    light[y * nx + x] = sum / 8;
}

// with: length=4..48:2 most=2e8/length starts=rows:length columns=near:length
extern "C" __global__ void sparse_times_features(const int* starts, const int* columns, const float* values, const float* features, float* out, int length, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float sum = 0, weight = 0;
    for (int k = starts[y]; k < starts[y + 1]; k++) {
        sum += values[k] * features[(size_t)(columns[k] % ny) * nx + x];
        weight += values[k];
    }
    out[(size_t)y * nx + x] = weight > 0 ? sum / weight : 0;
}

// with: channels=8..64 most=4e7/channels
extern "C" __global__ void cost_volume_correlation(const float* left, const float* right, float* cost, int channels, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float sums[25] = {};
    for (int c = 0; c < channels; c++) {
        float own = left[((size_t)c * ny + y) * nx + x];
        const float* around = right + ((size_t)c * (ny + 4) + y) * (nx + 4) + x;
        #pragma unroll
        for (int k = 0; k < 25; k++) sums[k] += own * around[k / 5 * (nx + 4) + k % 5];
    }
    #pragma unroll
    for (int k = 0; k < 25; k++) cost[((size_t)k * ny + y) * nx + x] = sums[k] / channels;
}

// with: modes=3..5 channels=3 most=2e7/modes
extern "C" __global__ void mixture_background_update(const unsigned char* frame, const float* model, float* updated, unsigned char* moving, int modes, int channels, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    const unsigned char* pixel = frame + (y * nx + x) * channels;
    bool matched = false;
    for (int m = 0; m < modes; m++) {
        size_t at = ((size_t)m * ny + y) * nx + x, plane = (size_t)modes * nx * ny;
        float weight = model[at], variance = model[plane + at], gap = (pixel[0] + pixel[1] + pixel[2]) / 765.f - model[2 * plane + at];
        bool fits = !matched && gap * gap < 0.1f * variance;
        updated[at] = 0.98f * weight + 0.02f * fits;
        updated[plane + at] = fits ? variance + 0.02f / weight * (gap * gap - variance) : variance;
        updated[2 * plane + at] = model[2 * plane + at] + fits * 0.02f / weight * gap;
        matched |= fits;
    }
    moving[y * nx + x] = matched ? 0 : 255;
}

// with: depth=64..1024:4 per_thread=2 most=4e9/depth
extern "C" __global__ void gemm_two_by_two_each(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int depth, int nx, int ny) {
    int x = 2 * (blockIdx.x * blockDim.x + threadIdx.x), y = 2 * (blockIdx.y * blockDim.y + threadIdx.y);
    if (x >= nx || y >= ny) return;
    float sums[4] = {};
    for (int k = 0; k < depth; k++) {
        float top = a[y * depth + k], bottom = a[(y + 1) * depth + k], left = b[k * nx + x], right = b[k * nx + x + 1];
        sums[0] += top * left, sums[1] += top * right, sums[2] += bottom * left, sums[3] += bottom * right;
    }
    for (int k = 0; k < 4; k++)
        if (x + k % 2 < nx && y + k / 2 < ny) c[(y + k / 2) * nx + x + k % 2] = sums[k];
}
