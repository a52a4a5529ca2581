// Kernels that take a block for each row: the fitting half.
#include "collectives.cuh"

// with: per_block=1 cols=256..65536 most=1e8/cols sizes=powers shared=4*threads
extern "C" __global__ void log_softmax_tree(const float* __restrict__ x, float* __restrict__ y, int cols, int n) {
    extern __shared__ float slots[];
    size_t base = (size_t)blockIdx.x * cols;
    float top = -1e30f, sum = 0;
    for (int j = threadIdx.x; j < cols; j += blockDim.x) {
        float value = x[base + j], next = fmaxf(top, value);
        sum = sum * __expf(top - next) + __expf(value - next);
        top = next;
    }
    float all = tree_reduce(top, Maximum(), slots);
    float shift = all + logf(tree_reduce(sum * __expf(top - all), Sum(), slots));
    for (int j = threadIdx.x; j < cols; j += blockDim.x) y[base + j] = x[base + j] - shift;
}

// with: per_block=1 hidden=512..16384:64 most=2e8/hidden
extern "C" __global__ void rms_norm_half(const __half* __restrict__ x, const __half* __restrict__ weight, __half* __restrict__ y, int hidden, int n) {
    float squares = 0;
    for (int j = threadIdx.x; j < hidden; j += blockDim.x) {
        float value = __half2float(x[blockIdx.x * hidden + j]);
        squares += value * value;
    }
    float scale = rsqrtf(block_reduce(squares, Sum(), 0.f) / hidden + 1e-6f);
    for (int j = threadIdx.x; j < hidden; j += blockDim.x) {
        float value = __half2float(x[blockIdx.x * hidden + j]);
        y[blockIdx.x * hidden + j] = __float2half(value * scale) * weight[j];
    }
}

// with: per_block=1 hidden=256..8192:32 most=7e7/hidden
extern "C" __global__ void layer_norm_backward_rows(const float* dy, const float* x, const float* gamma, const float* mean, const float* rstd, float* dx, int hidden, int n) {
    size_t base = (size_t)blockIdx.x * hidden;
    float m = mean[blockIdx.x], r = rstd[blockIdx.x], first = 0, second = 0;
    for (int j = threadIdx.x; j < hidden; j += blockDim.x) {
        float g = dy[base + j] * gamma[j];
        first += g;
        second += g * (x[base + j] - m) * r;
    }
    first = block_reduce(first, Sum(), 0.f) / hidden;
    second = block_reduce(second, Sum(), 0.f) / hidden;
    for (int j = threadIdx.x; j < hidden; j += blockDim.x)
        dx[base + j] = r * (dy[base + j] * gamma[j] - first - (x[base + j] - m) * r * second);
}

// with: per_block=1 hidden=512..16384:64 most=2e8/hidden
extern "C" __global__ void quantise_each_token(const __half* x, signed char* q, float* scales, int hidden, int n) {
    const __half* row = x + (size_t)blockIdx.x * hidden;
    float top = 0;
    for (int j = threadIdx.x; j < hidden; j += blockDim.x) top = fmaxf(top, fabsf(__half2float(row[j])));
    top = block_reduce(top, Maximum(), 0.f);
    if (threadIdx.x == 0) scales[blockIdx.x] = top / 127;
    float inverse = 127 / top;
    for (int j = threadIdx.x; j < hidden; j += blockDim.x)
        q[(size_t)blockIdx.x * hidden + j] = __float2int_rn(__half2float(row[j]) * inverse);
}

// with: per_block=1 width=64..8192:8 most=1e8/width ids=below:20000
extern "C" __global__ void gather_scaled_rows(const float* table, const int* ids, const float* gates, float* out, int width, int n) {
    const float* source = table + (size_t)ids[blockIdx.x] * width;
    float gate = gates[blockIdx.x];
    for (int j = threadIdx.x; j < width; j += blockDim.x) out[(size_t)blockIdx.x * width + j] = gate * source[j];
}

// with: per_block=1 pixels=196..65536 channels=64 most=1e8/pixels
extern "C" __global__ void instance_norm_relu(const float* x, const float* gamma, const float* beta, float* y, int channels, int pixels, int n) {
    size_t start = (size_t)blockIdx.x * pixels, end = start + pixels;
    float sum = 0, squares = 0;
    for (size_t j = start + threadIdx.x; j < end; j += blockDim.x) {
        sum += x[j];
        squares += x[j] * x[j];
    }
    float mean = block_reduce(sum, Sum(), 0.f) / pixels;
    float variance = block_reduce(squares, Sum(), 0.f) / pixels - mean * mean;
    float scale = gamma[blockIdx.x % channels] * rsqrtf(variance + 1e-5f), shift = beta[blockIdx.x % channels];
    for (size_t j = start + threadIdx.x; j < end; j += blockDim.x) y[j] = fmaxf(0, (x[j] - mean) * scale + shift);
}

// with: per_block=1 pixels=196..12544 batch=32 most=2e8/pixels/batch
extern "C" __global__ void batch_norm_statistics(const float* x, float* mean, float* variance, int batch, int pixels, int n) {
    float sum = 0, squares = 0;
    for (int b = 0; b < batch; b++)
        for (int j = threadIdx.x; j < pixels; j += blockDim.x) {
            float value = x[((size_t)b * n + blockIdx.x) * pixels + j];
            sum += value;
            squares += value * value;
        }
    sum = block_reduce(sum, Sum(), 0.f) / (batch * pixels);
    squares = block_reduce(squares, Sum(), 0.f) / (batch * pixels);
    if (threadIdx.x == 0) {
        mean[blockIdx.x] = sum;
        variance[blockIdx.x] = squares - sum * sum;
    }
}

// with: per_block=1 length=16..2048:2 most=4e7/length starts=rows:length columns=near:length
extern "C" __global__ void spmv_block_per_row(const int* starts, const int* columns, const float* values, const float* x, float* y, int length, int n) {
    float sum = 0;
    for (int k = starts[blockIdx.x] + threadIdx.x; k < starts[blockIdx.x + 1]; k += blockDim.x)
        sum += values[k] * x[columns[k]];
    sum = block_reduce(sum, Sum(), 0.f);
    if (threadIdx.x == 0) y[blockIdx.x] = sum;
}

// with: per_block=1 cols=512..32768 most=1e8/cols
extern "C" __global__ void row_histogram_entropy(const float* x, float* entropy, int cols, int n) {
    __shared__ int bins[256];
    for (int b = threadIdx.x; b < 256; b += blockDim.x) bins[b] = 0;
    __syncthreads();
    for (int j = threadIdx.x; j < cols; j += blockDim.x)
        atomicAdd(&bins[(int)(x[(size_t)blockIdx.x * cols + j] * 255)], 1);
    __syncthreads();
    float sum = 0;
    for (int b = threadIdx.x; b < 256; b += blockDim.x)
        if (bins[b]) sum -= bins[b] * __log2f((float)bins[b] / cols) / cols;
    sum = block_reduce(sum, Sum(), 0.f);
    if (threadIdx.x == 0) entropy[blockIdx.x] = sum;
}

// with: per_block=1 cols=256..16384 most=6e7/cols
extern "C" __global__ void cumulative_sum_rows(const float* x, float* y, int cols, int n) {
    __shared__ float totals[32];
    int lane = threadIdx.x % 32, wave = threadIdx.x / 32;
    float carry = 0;
    for (int start = 0; start < cols; start += blockDim.x) {
        int j = start + threadIdx.x;
        float value = j < cols ? x[(size_t)blockIdx.x * cols + j] : 0;
        for (int offset = 1; offset < 32; offset *= 2) {
            float other = __shfl_up_sync(~0u, value, offset);
            if (lane >= offset) value += other;
        }
        if (lane == 31) totals[wave] = value;
        __syncthreads();
        float total = lane < blockDim.x / 32 ? totals[lane] : 0;
        value += carry + wave_reduce(lane < wave ? total : 0, Sum());
        if (j < cols) y[(size_t)blockIdx.x * cols + j] = value;
        carry += wave_reduce(total, Sum());
        __syncthreads();
    }
}

// with: per_block=1 cols=128..8192 most=6e7/cols
extern "C" __global__ void top_p_threshold(const float* probabilities, float* threshold, int cols, int n) {
    const float* row = probabilities + (size_t)blockIdx.x * cols;
    float low = 0, high = 1;
    #pragma unroll 1
    for (int step = 0; step < 8; step++) {
        float middle = (low + high) / 2;
        int mass = 0;
        for (int j = threadIdx.x; j < cols; j += blockDim.x) mass += row[j] > middle ? (int)(row[j] * 1000) : 0;
        if (block_reduce(mass, Sum(), 0) > 200 * cols) low = middle;
        else high = middle;
    }
    if (threadIdx.x == 0) threshold[blockIdx.x] = low;
}

// with: per_block=1 samples=256..32768 most=1e8/samples
extern "C" __global__ void detrend_traces(const float* traces, float* out, int samples, int n) {
    const float* trace = traces + (size_t)blockIdx.x * samples;
    float middle = 0.5f * (samples - 1), sum = 0, moment = 0;
    for (unsigned j = threadIdx.x; j < samples; j += blockDim.x) sum += trace[j], moment += (j - middle) * trace[j];
    float mean = block_reduce(sum, Sum(), 0.f) / samples;
    float slope = 12 * block_reduce(moment, Sum(), 0.f) / samples / ((float)samples * samples - 1);
    for (unsigned j = threadIdx.x; j < samples; j += blockDim.x) {
        float window = 0.5f - 0.5f * cospif(2.f * j / samples);
        out[(size_t)blockIdx.x * samples + j] = window * (trace[j] - mean - slope * (j - middle));
    }
}

// with: per_block=1 words=64..8192 most=2e8/words
extern "C" __global__ void tanimoto_rows(const unsigned* __restrict__ prints, const unsigned* __restrict__ query, int* both, int* either, int words, int n) {
    int common = 0, any = 0;
    for (int j = threadIdx.x; j < words; j += blockDim.x) {
        unsigned word = prints[(size_t)blockIdx.x * words + j];
        common += __popc(word & query[j]);
        any += __popc(word | query[j]);
    }
    common = wave_reduce(common, Sum());
    any = wave_reduce(any, Sum());
    if (threadIdx.x % 32 == 0) {
        atomicAdd(both + blockIdx.x, common);
        atomicAdd(either + blockIdx.x, any);
    }
}
