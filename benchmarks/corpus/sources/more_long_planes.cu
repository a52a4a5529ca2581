// Long 2-D kernels with run-time bounds and strides, a second batch.
#include "collectives.cuh"

// with: channels=3..4 most=2e7
extern "C" __global__ void colour_grade_interleaved(const float* in, float* out, int channels, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    const float* pixel = in + (y * nx + x) * channels;
    float luma = 0.2126f * pixel[0] + 0.7152f * pixel[1] + 0.0722f * pixel[2];
    float mapped = luma * (1 + luma / 4) / (1 + luma);
    for (int c = 0; c < 3; c++) {
        float value = mapped * powf(pixel[c] / luma, 0.8f);
        out[(y * nx + x) * channels + c] = value < 0.0031f ? 12.92f * value : 1.055f * __powf(value, 0.4167f) - 0.055f;
    }
}

// with: step_x=1 step_y=nx most=6e7
extern "C" __global__ void strided_view_axpby(const float* a, const float* b, float* out, int step_x, int step_y, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    size_t at = (size_t)x * step_x + (size_t)y * step_y;
    float value = 0.5f * a[at] + 2 * b[at];
    out[at] = value > 1 ? value : expm1f(value - 1) + 1;
}

// with: step_x=ny step_y=1 most=4e7
extern "C" __global__ void strided_view_clamp_columns(const double* a, const double* limit, double* out, long long step_x, long long step_y, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    long long at = x * step_x + y * step_y;
    double value = a[at], bound = limit[at];
    out[at] = fabs(value) > bound ? copysign(bound, value) : value * (2 - value / bound);
}

// with: fields=2..8 most=4e7/fields
extern "C" __global__ void diffuse_interleaved_fields(const double* in, const double* rate, double* out, int fields, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    if (x == 0 || y == 0 || x == nx - 1 || y == ny - 1) return;
    size_t at = ((size_t)y * nx + x) * fields, row = (size_t)nx * fields;
    for (int f = 0; f < fields; f++, at++)
        out[at] = in[at] + rate[f] * (in[at - fields] + in[at + fields] + in[at - row] + in[at + row] - 4 * in[at]);
}

// with: depth=32..1024 most=4e8/depth
extern "C" __global__ void gram_matrix_rows(const float* a, float* c, int depth, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float sum = 0, left = 0, right = 0;
    for (int k = 0; k < depth; k++) {
        float u = a[y * depth + k], v = a[x * depth + k];
        sum += u * v, left += u * u, right += v * v;
    }
    c[y * nx + x] = sum * rsqrtf(left * right);
}

// with: depth=64..1024 most=1e9/depth
extern "C" __global__ void canberra_distance_matrix(const float* a, const float* b, float* out, int depth, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float sum = 0;
    for (int k = 0; k < depth; k++) {
        float u = a[y * depth + k], v = b[k * nx + x];
        sum += __fdividef(fabsf(u - v), fabsf(u) + fabsf(v));
    }
    out[y * nx + x] = sum;
}

// with: most=4e7 shared=4*(9*threads+72)
extern "C" __global__ void wave_equation_tile(const float* now, const float* before, const float* speed, float* next, int nx, int ny) {
    extern __shared__ float staged[];
    int width = blockDim.x + 8, count = width * (blockDim.y + 8);
    for (int k = threadIdx.y * blockDim.x + threadIdx.x; k < count; k += blockDim.x * blockDim.y) {
        int column = blockIdx.x * blockDim.x + k % width - 4, row = blockIdx.y * blockDim.y + k / width - 4;
        staged[k] = column >= 0 && column < nx && row >= 0 && row < ny ? now[row * nx + column] : 0;
    }
    __syncthreads();
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    const float weights[] = {1.6f, -0.2f, 0.0254f, -0.00179f};
    const float* centre = staged + (threadIdx.y + 4) * width + threadIdx.x + 4;
    float sum = -5.694f * *centre;
    for (int k = 1; k <= 4; k++) sum += weights[k - 1] * (centre[k] + centre[-k] + centre[k * width] + centre[-k * width]);
    next[y * nx + x] = 2 * *centre - before[y * nx + x] + speed[y * nx + x] * sum;
}

// with: radius=1..6 most=6e7/radius/radius
extern "C" __global__ void joint_bilateral_denoise(const float4* colour, const float4* normal, float4* out, int radius, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float4 own = colour[y * nx + x], facing = normal[y * nx + x], sum = {0, 0, 0, 0};
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++) {
            int at = min(max(y + dy, 0), ny - 1) * nx + min(max(x + dx, 0), nx - 1);
            float4 c = colour[at], m = normal[at];
            float gap = fabsf(c.x - own.x) + fabsf(c.y - own.y) + fabsf(c.z - own.z) + fabsf(m.w - facing.w);
            float weight = __expf(m.x * facing.x + m.y * facing.y + m.z * facing.z - gap - 0.1f * (dx * dx + dy * dy));
            sum.x += weight * c.x, sum.y += weight * c.y, sum.z += weight * c.z, sum.w += weight;
        }
    out[y * nx + x] = {sum.x / sum.w, sum.y / sum.w, sum.z / sum.w, 1};
}

// with: levels=16..80 most=2e7/levels
extern "C" __global__ void implicit_vertical_mixing(const double* tracer, const double* mixing, double* out, int levels, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    size_t plane = (size_t)nx * ny, at = (size_t)y * nx + x;
    double upper[80], carried = 0, factor = 0;
    for (int z = 0; z < levels; z++) {
        double k = mixing[at + z * plane], pivot = 1 / (1 + 2 * k - k * factor);
        upper[z] = factor = k * pivot;
        out[at + z * plane] = carried = (tracer[at + z * plane] + k * carried) * pivot;
    }
    for (int z = levels - 2; z >= 0; z--) out[at + z * plane] = carried = out[at + z * plane] + upper[z] * carried;
}

// with: elements=16..256 samples=4096 most=4e8/elements
extern "C" __global__ void delay_and_sum_beamform(const float* __restrict__ signals, const float* __restrict__ apodisation, float* __restrict__ image, int elements, int samples, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float across = (float)x / nx, depth = 0.05f + (float)y / ny, sum = 0;
    for (int e = 0; e < elements; e++) {
        float offset = across - (float)e / elements;
        float delay = 0.38f * samples * (depth + sqrtf(offset * offset + depth * depth));
        int tap = (int)delay;
        float a = signals[e * samples + tap], b = signals[e * samples + tap + 1];
        sum += apodisation[e] * (a + (delay - tap) * (b - a));
    }
    image[y * nx + x] = 20 * log10f(fabsf(sum) + 1e-6f);
}

// with: channels=32..1024 most=1e9/channels
extern "C" __global__ void dedisperse_bytes(const unsigned char* data, const float* shifts, float* out, int channels, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float sum = 0;
    for (int c = 0; c < channels; c++) {
        int shift = (int)(shifts[c] * 0.3f * y);
        sum += data[(size_t)c * (nx + ny) + x + shift];
    }
    out[y * nx + x] = sum / channels;
}

// with: most=1.5e7
extern "C" __global__ void shallow_water_double(const double* h, const double* hu, const double* hv, double* next, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    int at = (y + 1) * (nx + 2) + x + 1;
    double change[3] = {};
    #pragma unroll
    for (int face = 0; face < 4; face++) {
        int other = at + (face < 2 ? 1 : nx + 2) * (face % 2 ? 1 : -1);
        double sign = face % 2 ? 1 : -1, left[] = {h[at], hu[at], hv[at]}, right[] = {h[other], hu[other], hv[other]};
        int normal = 1 + face / 2;
        double u = left[normal] / left[0], v = right[normal] / right[0];
        double speed = fmax(fabs(u) + sqrt(9.81 * left[0]), fabs(v) + sqrt(9.81 * right[0]));
        for (int k = 0; k < 3; k++) change[k] += sign * (u * left[k] + v * right[k]) - speed * (right[k] - left[k]);
        change[normal] += sign * 4.905 * (left[0] * left[0] + right[0] * right[0]);
    }
    next[y * nx + x] = h[at] - 1e-3 * change[0];
    next[(ny + y) * nx + x] = hu[at] - 1e-3 * change[1];
    next[(2 * ny + y) * nx + x] = hv[at] - 1e-3 * change[2];
}

// with: limit=64..1000 most=2e9/limit
extern "C" __global__ void mandelbrot_distance_estimate(float* distance, int limit, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float cr = 3.f * x / nx - 2.2f, ci = 2.4f * y / ny - 1.2f, zr = 0, zi = 0, dr = 0, di = 0;
    int k = 0;
    for (; k < limit && zr * zr + zi * zi < 1e4f; k++) {
        float next = 2 * (zr * dr - zi * di) + 1;
        di = 2 * (zr * di + zi * dr), dr = next;
        next = zr * zr - zi * zi + cr;
        zi = 2 * zr * zi + ci, zr = next;
    }
    float size = hypotf(zr, zi);
    distance[y * nx + x] = k == limit ? 0 : size * logf(size) / hypotf(dr, di);
}

// with: most=1e7
extern "C" __global__ void median_5x5_by_selection(const float* in, float* out, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float window[25];
    #pragma unroll
    for (int k = 0; k < 25; k++) window[k] = in[min(max(y + k / 5 - 2, 0), ny - 1) * nx + min(max(x + k % 5 - 2, 0), nx - 1)];
    #pragma unroll
    for (int a = 0; a < 13; a++) {
        #pragma unroll
        for (int b = a + 1; b < 25; b++) {
            float low = fminf(window[a], window[b]);
            window[b] = fmaxf(window[a], window[b]), window[a] = low;
        }
    }
    out[y * nx + x] = window[12];
}

// with: radius=4..40 most=6e8/radius
extern "C" __global__ void blur_rows_and_transpose(const float* __restrict__ in, const float* __restrict__ weights, float* __restrict__ out, int radius, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float sum = 0, total = 0;
    for (int k = -radius; k <= radius; k++) {
        sum += weights[k + radius] * in[y * nx + min(max(x + k, 0), nx - 1)];
        total += weights[k + radius];
    }
    out[x * ny + y] = sum / total;
}

// with: atoms=64..2048 most=1e9/atoms
extern "C" __global__ void structure_factor_map(const float4* sites, float* intensity, int atoms, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float qx = 40.f * x / nx, qy = 40.f * y / ny, qz = 0.01f * (qx * qx + qy * qy), real = 0, imaginary = 0;
    for (int a = 0; a < atoms; a++) {
        float4 site = sites[a];
        float s, c;
        __sincosf(qx * site.x + qy * site.y + qz * site.z, &s, &c);
        real += site.w * c, imaginary += site.w * s;
    }
    intensity[y * nx + x] = (real * real + imaginary * imaginary) * __expf(-qz);
}
