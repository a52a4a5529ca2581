// Long kernels that take a block for each row, written without sight of the cost model.
#include "collectives.cuh"

// with: per_block=1 bins=129..4097 most=1.2e8/bins hertz=10
extern "C" __global__ void describe_spectral_frames(const float2* spectra, float4* features, int bins, float hertz, int n) {
    const float2* frame = spectra + (size_t)(blockIdx.x + 1) * bins;
    const float2* previous = frame - bins;
    float total = 0, moment = 0, logs = 0, flux = 0;
    for (int k = threadIdx.x; k < bins; k += blockDim.x) {
        float size = hypotf(frame[k].x, frame[k].y), rise = size - hypotf(previous[k].x, previous[k].y);
        total += size;
        moment += size * k;
        logs += __logf(size + 1e-10f);
        flux += fmaxf(rise, 0);
    }
    total = block_reduce(total, Sum(), 0.f);
    moment = block_reduce(moment, Sum(), 0.f);
    logs = block_reduce(logs, Sum(), 0.f);
    flux = block_reduce(flux, Sum(), 0.f);
    if (threadIdx.x == 0) features[blockIdx.x] = make_float4(total, hertz * moment / total, expf(logs / bins) * bins / total, flux);
}

// A block has one head of one sequence. Each wave takes a key at a time.
// with: per_block=1 context=64..2048 size=64..128:64 most=2.5e8/context/size scale=0.1
extern "C" __global__ void attend_to_cached_keys(const __half* queries, const __half* keys, const __half* values, __half* out, int context, int size, float scale, int n) {
    __shared__ float query[128], scores[2048];
    size_t cache = (size_t)blockIdx.x * context * size;
    for (int d = threadIdx.x; d < size; d += blockDim.x) query[d] = scale * __half2float(queries[blockIdx.x * size + d]);
    __syncthreads();
    float top = -1e30f, sum = 0;
    for (int t = threadIdx.x / 32; t < context; t += blockDim.x / 32) {
        float score = 0;
        for (int d = threadIdx.x % 32; d < size; d += 32) score += query[d] * __half2float(keys[cache + t * size + d]);
        score = wave_reduce(score, Sum());
        if (threadIdx.x % 32 == 0) scores[t] = score;
        top = fmaxf(top, score);
    }
    top = block_reduce(top, Maximum(), -1e30f);
    for (int t = threadIdx.x; t < context; t += blockDim.x) sum += scores[t] = __expf(scores[t] - top);
    sum = block_reduce(sum, Sum(), 0.f);
    for (int d = threadIdx.x; d < size; d += blockDim.x) {
        float mixed = 0;
        for (int t = 0; t < context; t++) mixed += scores[t] * __half2float(values[cache + t * size + d]);
        out[blockIdx.x * size + d] = __float2half(mixed / sum);
    }
}

// with: per_block=1 targets=512..32768 dimensions=2..8 most=1.5e9/targets/(dimensions+4) sizes=powers shared=4*threads blur=0.05
extern "C" __global__ void sinkhorn_potentials(const float* sources, const float* cloud, const float* dual, const float* log_mass, float* potential, int targets, int dimensions, float blur, int n) {
    extern __shared__ float slots[];
    const float* own = sources + blockIdx.x * dimensions;
    float top = -1e30f, sum = 0;
    for (int j = threadIdx.x; j < targets; j += blockDim.x) {
        float cost = 0;
        for (int d = 0; d < dimensions; d++) {
            float gap = own[d] - cloud[d * targets + j];
            cost += 0.5f * gap * gap;
        }
        float term = log_mass[j] + (dual[j] - cost) / blur, higher = fmaxf(top, term);
        sum = sum * __expf(top - higher) + __expf(term - higher);
        top = higher;
    }
    float highest = tree_reduce(top, Maximum(), slots);
    sum = tree_reduce(sum * __expf(top - highest), Sum(), slots);
    if (threadIdx.x == 0) potential[blockIdx.x] = -blur * (highest + logf(sum));
}

// with: per_block=1 expressed=200..6000 most=9e7/expressed starts=rows:expressed genes=below:30000 counts=below:20 mitochondrial=600 target=10000 clip=10
extern "C" __global__ void normalise_cell_counts(const int* starts, const int* genes, const int* counts, const float* gene_mean, const float* gene_spread, float* scaled, float* stress, int mitochondrial, float target, float clip, int n) {
    int begin = starts[blockIdx.x], end = starts[blockIdx.x + 1];
    int total = 0, suspect = 0;
    for (int k = begin + threadIdx.x; k < end; k += blockDim.x) {
        total += counts[k];
        if (genes[k] < mitochondrial) suspect += counts[k];
    }
    total = max(block_reduce(total, Sum(), 0), 1);
    suspect = block_reduce(suspect, Sum(), 0);
    if (threadIdx.x == 0) stress[blockIdx.x] = (float)suspect / total;
    for (int k = begin + threadIdx.x; k < end; k += blockDim.x) {
        float level = log1pf(counts[k] * target / total);
        scaled[k] = fminf((level - gene_mean[genes[k]]) / gene_spread[genes[k]], clip);
    }
}

// with: per_block=1 holdings=50..3000 most=5e7/holdings assets=below:40000
extern "C" __global__ void portfolio_factor_risk(const int* assets, const float* weights, const float4* loadings, const float* specific, const float* covariance, float* risk, int holdings, int n) {
    constexpr int FACTORS = 8;
    float exposure[FACTORS] = {}, variance = 0;
    for (int k = threadIdx.x; k < holdings; k += blockDim.x) {
        int asset = assets[blockIdx.x * holdings + k];
        float weight = weights[blockIdx.x * holdings + k] / holdings;
        for (int q = 0; q < FACTORS / 4; q++) {
            float4 loading = loadings[asset * (FACTORS / 4) + q];
            exposure[4 * q] += weight * loading.x, exposure[4 * q + 1] += weight * loading.y;
            exposure[4 * q + 2] += weight * loading.z, exposure[4 * q + 3] += weight * loading.w;
        }
        variance += weight * weight * specific[asset];
    }
    variance = block_reduce(variance, Sum(), 0.f);
#pragma unroll
    for (int f = 0; f < FACTORS; f++) exposure[f] = block_reduce(exposure[f], Sum(), 0.f);
    if (threadIdx.x != 0) return;
    for (int f = 0; f < FACTORS; f++)
        for (int g = 0; g < FACTORS; g++) variance += exposure[f] * covariance[f * FACTORS + g] * exposure[g];
    risk[blockIdx.x] = sqrtf(variance);
}

// with: per_block=1 hidden=384..6144:128 tokens=1024 most=1.2e8/hidden epsilon=0.000001
extern "C" __global__ void gate_and_modulate_tokens(const __half* stream, const __half* branch, const float* modulation, float* residual, __half* out, int hidden, int tokens, float epsilon, int n) {
    size_t row = (size_t)blockIdx.x * hidden;
    const float* gate = modulation + blockIdx.x / tokens * 3 * hidden;
    const float *scale = gate + hidden, *shift = scale + hidden;
    float sum = 0, squares = 0;
    for (int j = threadIdx.x; j < hidden; j += blockDim.x) {
        float value = __half2float(stream[row + j]) + gate[j] * __half2float(branch[row + j]);
        residual[row + j] = value;
        sum += value;
        squares += value * value;
    }
    float mean = block_reduce(sum, Sum(), 0.f) / hidden;
    float inverse = rsqrtf(block_reduce(squares, Sum(), 0.f) / hidden - mean * mean + epsilon);
    for (int j = threadIdx.x; j < hidden; j += blockDim.x)
        out[row + j] = __float2half((residual[row + j] - mean) * inverse * (1 + scale[j]) + shift[j]);
}

// A weighted fit of a sine wave of known frequency to each star's brightness.
// with: per_block=1 epochs=100..8000 most=6e7/epochs
extern "C" __global__ void fit_folded_light_curves(const double* times, const float* flux, const float* errors, const double* frequency, double* fits, int epochs, int n) {
    size_t row = (size_t)blockIdx.x * epochs;
    double cycles = 200 * frequency[blockIdx.x], sums[8] = {};
    for (int k = threadIdx.x; k < epochs; k += blockDim.x) {
        double s, c, y = flux[row + k], weight = 1.0 / (errors[row + k] * errors[row + k]);
        sincospi(2 * cycles * times[row + k], &s, &c);
        double terms[8] = {1, s, c, y, s * s, s * c, y * s, y * c};
        for (int t = 0; t < 8; t++) sums[t] += weight * terms[t];
    }
#pragma unroll
    for (int t = 0; t < 8; t++) sums[t] = block_reduce(sums[t], Sum(), 0.0);
    if (threadIdx.x != 0) return;
    double s = sums[1] / sums[0], c = sums[2] / sums[0], y = sums[3] / sums[0];
    double ss = sums[4] / sums[0] - s * s, cc = 1 - sums[4] / sums[0] - c * c, sc = sums[5] / sums[0] - s * c;
    double ys = sums[6] / sums[0] - y * s, yc = sums[7] / sums[0] - y * c, determinant = ss * cc - sc * sc;
    fits[2 * blockIdx.x] = (ys * cc - yc * sc) / determinant;
    fits[2 * blockIdx.x + 1] = (yc * ss - ys * sc) / determinant;
}

// One-permutation hashing: each shingle falls in one bucket, which keeps its least hash.
// with: per_block=1 length=300..20000 shingle=5..13 buckets=128 most=2.4e9/length/(shingle+3) starts=rows:length
extern "C" __global__ void minhash_documents(const unsigned char* text, const int* starts, unsigned* signatures, int shingle, int buckets, int n) {
    __shared__ unsigned least[256];
    for (int b = threadIdx.x; b < buckets; b += blockDim.x) least[b] = ~0u;
    __syncthreads();
    int last = starts[blockIdx.x + 1] - shingle;
    for (int at = starts[blockIdx.x] + threadIdx.x; at <= last; at += blockDim.x) {
        unsigned hash = 2166136261u;
        for (int k = 0; k < shingle; k++) hash = (hash ^ (text[at + k] | 32)) * 16777619u;
        hash = (hash ^ hash >> 15) * 0x2c1b3c6du;
        hash ^= hash >> 13;
        atomicMin(least + hash % buckets, hash);
    }
    __syncthreads();
    for (int b = threadIdx.x; b < buckets; b += blockDim.x) signatures[blockIdx.x * buckets + b] = least[b];
}
