// Kernels that take a block for each row, a second batch.
#include "collectives.cuh"

// with: per_block=1 cols=128..32768 most=1e8/cols
extern "C" __global__ void softmax_three_passes(const float* x, float* y, int cols, int n) {
    const float* row = x + (size_t)blockIdx.x * cols;
    float* out = y + (size_t)blockIdx.x * cols;
    float top = -1e30f, sum = 0;
    for (int j = threadIdx.x; j < cols; j += blockDim.x) top = fmaxf(top, row[j]);
    top = block_reduce(top, Maximum(), -1e30f);
    for (int j = threadIdx.x; j < cols; j += blockDim.x) sum += expf(row[j] - top);
    float scale = 1 / block_reduce(sum, Sum(), 0.f);
    for (int j = threadIdx.x; j < cols; j += blockDim.x) out[j] = expf(row[j] - top) * scale;
}

// with: per_block=1 hidden=256..16384:32 most=1e8/hidden
extern "C" __global__ void layer_norm_rows(const float* x, const float* gamma, const float* beta, float* y, float* rstd, int hidden, int n) {
    const float* row = x + (size_t)blockIdx.x * hidden;
    float sum = 0, squares = 0;
    for (int j = threadIdx.x; j < hidden; j += blockDim.x) sum += row[j];
    float mean = block_reduce(sum, Sum(), 0.f) / hidden;
    for (int j = threadIdx.x; j < hidden; j += blockDim.x) squares += (row[j] - mean) * (row[j] - mean);
    float scale = rsqrtf(block_reduce(squares, Sum(), 0.f) / hidden + 1e-5f);
    if (threadIdx.x == 0) rstd[blockIdx.x] = scale;
    for (int j = threadIdx.x; j < hidden; j += blockDim.x)
        y[(size_t)blockIdx.x * hidden + j] = (row[j] - mean) * scale * gamma[j] + beta[j];
}

// with: per_block=1 hidden=256..16384:64 most=1e8/hidden
extern "C" __global__ void add_rms_norm_float4(const float4* x, const float4* residual, const float4* weight, float4* y, int hidden, int n) {
    int quads = hidden / 4;
    size_t base = (size_t)blockIdx.x * quads;
    float squares = 0;
    for (int j = threadIdx.x; j < quads; j += blockDim.x) {
        float4 a = x[base + j], b = residual[base + j];
        a = {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
        squares += a.x * a.x + a.y * a.y + a.z * a.z + a.w * a.w;
        y[base + j] = a;
    }
    float scale = rsqrtf(block_reduce(squares, Sum(), 0.f) / hidden + 1e-6f);
    for (int j = threadIdx.x; j < quads; j += blockDim.x) {
        float4 a = y[base + j], w = weight[j];
        y[base + j] = {a.x * scale * w.x, a.y * scale * w.y, a.z * scale * w.z, a.w * scale * w.w};
    }
}

// with: per_block=1 classes=1000..65536 most=2e8/classes labels=below:classes
extern "C" __global__ void cross_entropy_rows(const float* logits, const int* labels, float* loss, int classes, int n) {
    const float* row = logits + (size_t)blockIdx.x * classes;
    float top = -1e30f, sum = 0, plain = 0;
    for (int j = threadIdx.x; j < classes; j += blockDim.x) top = fmaxf(top, row[j]);
    top = block_reduce(top, Maximum(), -1e30f);
    for (int j = threadIdx.x; j < classes; j += blockDim.x) {
        sum += __expf(row[j] - top);
        plain += row[j];
    }
    sum = block_reduce(sum, Sum(), 0.f);
    plain = block_reduce(plain, Sum(), 0.f);
    if (threadIdx.x == 0)
        loss[blockIdx.x] = top + logf(sum) - 0.9f * row[labels[blockIdx.x]] - 0.1f * plain / classes;
}

// with: per_block=1 cols=128..32768 most=1e8/cols sizes=powers shared=8*threads
extern "C" __global__ void gemv_row_double(const double* __restrict__ a, const double* __restrict__ x, const double* __restrict__ b, double* __restrict__ y, int cols, int n) {
    extern __shared__ double doubles[];
    double sum = 0;
    for (int j = threadIdx.x; j < cols; j += blockDim.x) sum += a[(size_t)blockIdx.x * cols + j] * x[j];
    sum = tree_reduce(sum, Sum(), doubles);
    if (threadIdx.x == 0) y[blockIdx.x] = b[blockIdx.x] - sum;
}

// with: per_block=1 words=64..4096:16 most=1e8/words
extern "C" __global__ void gemv_int4_weights(const unsigned* weights, const __half2* x, const float* scales, float* y, int words, int n) {
    float sum = 0;
    for (int j = threadIdx.x; j < words; j += blockDim.x) {
        unsigned packed = weights[(size_t)blockIdx.x * words + j];
        float part = 0;
        for (int k = 0; k < 4; k++) {
            float2 pair = __half22float2(x[4 * j + k]);
            part += pair.x * (packed >> 8 * k & 15) + pair.y * (packed >> 8 * k + 4 & 15);
        }
        sum += part * scales[(size_t)blockIdx.x * (words / 16) + j / 16];
    }
    sum = block_reduce(sum, Sum(), 0.f);
    if (threadIdx.x == 0) y[blockIdx.x] = sum;
}

// with: per_block=1 width=256..16384:32 most=8e7/width
extern "C" __global__ void silu_and_multiply_rows(const float* __restrict__ x, float* __restrict__ y, int width, int n) {
    const long long token = blockIdx.x;
    for (long long j = threadIdx.x; j < width; j += blockDim.x) {
        float gate = x[token * 2 * width + j], up = x[token * 2 * width + width + j];
        y[token * width + j] = gate / (1 + expf(-gate)) * up;
    }
}

// with: per_block=1 cols=256..65536 most=2e8/cols sizes=powers shared=8*threads
extern "C" __global__ void greedy_token_rows(const float* logits, const float* penalty, int* token, int cols, int n) {
    extern __shared__ unsigned long long keys[];
    float best = -1;
    int where = 0;
    for (int j = threadIdx.x; j < cols; j += blockDim.x) {
        float value = logits[(size_t)blockIdx.x * cols + j] * penalty[j];
        if (value >= best) best = value, where = j;
    }
    unsigned long long key = (unsigned long long)__float_as_uint(fmaxf(best, 0)) << 32 | where;
    key = tree_reduce(key, Maximum(), keys);
    if (threadIdx.x == 0) token[blockIdx.x] = (int)key;
}

// with: per_block=1 points=256..16384 most=1e8/points sizes=powers shared=8*threads
extern "C" __global__ void potential_at_each_probe(const double* charges, const double* probes, double* potential, int points, int n) {
    extern __shared__ double doubles[];
    double x = probes[3 * blockIdx.x], y = probes[3 * blockIdx.x + 1], z = probes[3 * blockIdx.x + 2], sum = 0;
    for (int j = threadIdx.x; j < points; j += blockDim.x) {
        double dx = x - charges[j], dy = y - charges[points + j], dz = z - charges[2 * points + j];
        double r = sqrt(dx * dx + dy * dy + dz * dz + 1e-3);
        sum += charges[3 * points + j] * exp(-0.3 * r) / r;
    }
    sum = tree_reduce(sum, Sum(), doubles);
    if (threadIdx.x == 0) potential[blockIdx.x] = sum;
}

// with: per_block=1 cols=128..16384 most=1e8/cols sizes=powers shared=4*threads
extern "C" __global__ void pearson_rows(const float* a, const float* b, float* r, int cols, int n) {
    extern __shared__ float slots[];
    float sa = 0, sb = 0, saa = 0, sbb = 0, sab = 0;
    for (int j = threadIdx.x; j < cols; j += blockDim.x) {
        float u = a[(size_t)blockIdx.x * cols + j], v = b[(size_t)blockIdx.x * cols + j];
        sa += u, sb += v, saa += u * u, sbb += v * v, sab += u * v;
    }
    sa = tree_reduce(sa, Sum(), slots), sb = tree_reduce(sb, Sum(), slots);
    saa = tree_reduce(saa, Sum(), slots), sbb = tree_reduce(sbb, Sum(), slots);
    sab = tree_reduce(sab, Sum(), slots);
    if (threadIdx.x == 0)
        r[blockIdx.x] = (cols * sab - sa * sb) * rsqrtf((cols * saa - sa * sa) * (cols * sbb - sb * sb));
}

// with: per_block=1 heads=8..64:8 half_size=64 most=5e7/heads/half_size positions=below:4096
extern "C" __global__ void rotate_heads_of_token(const float* query, const int* positions, const float* table, float* out, int heads, int half_size, int n) {
    const float* angles = table + positions[blockIdx.x] * 2 * half_size;
    size_t base = (size_t)blockIdx.x * heads * 2 * half_size;
    for (int j = threadIdx.x; j < heads * half_size; j += blockDim.x) {
        int head = j / half_size, k = j % half_size;
        size_t at = base + head * 2 * half_size + k;
        float c = angles[k], s = angles[half_size + k], u = query[at], v = query[at + half_size];
        out[at] = u * c - v * s;
        out[at + half_size] = v * c + u * s;
    }
}

// with: per_block=1 keys=128..8192 most=1e8/keys
extern "C" __global__ void masked_softmax_staged(const __half* scores, const unsigned char* mask, __half* out, int keys, int n) {
    __shared__ float staged[8192];
    size_t base = (size_t)blockIdx.x * keys;
    float top = -1e30f, sum = 0;
    for (int j = threadIdx.x; j < keys; j += blockDim.x) {
        staged[j] = mask[(blockIdx.x % 64) * keys + j] & 7 ? 0.125f * __half2float(scores[base + j]) : -1e4f;
        top = fmaxf(top, staged[j]);
    }
    top = block_reduce(top, Maximum(), -1e30f);
    for (int j = threadIdx.x; j < keys; j += blockDim.x) sum += staged[j] = __expf(staged[j] - top);
    sum = block_reduce(sum, Sum(), 0.f);
    for (int j = threadIdx.x; j < keys; j += blockDim.x) out[base + j] = __float2half(staged[j] / sum);
}

// with: per_block=1 cols=256..32768 most=8e7/cols
extern "C" __global__ void distillation_gradient_rows(const float* student, const float* teacher, float* gradient, float* loss, int cols, int n) {
    size_t base = (size_t)blockIdx.x * cols;
    float zs = 0, zt = 0, sum = 0;
    for (int j = threadIdx.x; j < cols; j += blockDim.x) zs += expf(student[base + j]), zt += expf(teacher[base + j]);
    zs = logf(block_reduce(zs, Sum(), 0.f));
    zt = logf(block_reduce(zt, Sum(), 0.f));
    for (int j = threadIdx.x; j < cols; j += blockDim.x) {
        float s = student[base + j] - zs, t = teacher[base + j] - zt;
        sum += expf(t) * (t - s);
        gradient[base + j] = expf(s) - expf(t);
    }
    sum = block_reduce(sum, Sum(), 0.f);
    if (threadIdx.x == 0) loss[blockIdx.x] = sum;
}
