// Long grid-stride kernels, written without sight of the cost model.
#include "collectives.cuh"

// with: grid_stride most=5e7 beta1=0.9 beta2=0.999 decay=0.01 unscale=0.5 norms=zeros compare=loose
extern "C" __global__ void lamb_direction_and_norms(const __half* gradient, const float* weights, float* first, float* second, float* direction, float* norms, float beta1, float beta2, float decay, float unscale, int n) {
    float weight_squares = 0, step_squares = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        float g = unscale * __half2float(gradient[i]), w = weights[i];
        float m = first[i] = beta1 * first[i] + (1 - beta1) * g;
        float v = second[i] = beta2 * second[i] + (1 - beta2) * g * g;
        float step = direction[i] = m / (sqrtf(v) + 1e-6f) + decay * w;
        weight_squares += w * w;
        step_squares += step * step;
    }
    weight_squares = block_reduce(weight_squares, Sum(), 0.f);
    step_squares = block_reduce(step_squares, Sum(), 0.f);
    if (threadIdx.x == 0) {
        atomicAdd(norms, weight_squares);
        atomicAdd(norms + 1, step_squares);
    }
}

// with: grid_stride dimensions=3..12 intervals=64 most=2e8/dimensions moments=zeros
extern "C" __global__ void vegas_weighted_samples(const double* edges, const double* widths, double* moments, int dimensions, int intervals, size_t seed, int n) {
    double sum = 0, squares = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        unsigned long long state = (seed + i) * 0x9e3779b97f4a7c15ull;
        double jacobian = 1, distance = 0, phase = 0;
        for (int d = 0; d < dimensions; d++) {
            state = (state ^ state >> 29) * 0xbf58476d1ce4e5b9ull + 1;
            double position = (state >> 32) * 0x1p-32 * intervals;
            int interval = position, at = d * intervals + interval;
            double x = edges[at] + (position - interval) * widths[at] / intervals;
            jacobian *= 2 * widths[at];
            distance += (x - 0.5) * (x - 0.5);
            phase += x;
        }
        double value = jacobian * exp(-4 * distance) * (2 + cos(phase));
        sum += value;
        squares += value * value;
    }
    sum = block_reduce(sum, Sum(), 0.0);
    squares = block_reduce(squares, Sum(), 0.0);
    if (threadIdx.x == 0) atomicAdd(moments, sum), atomicAdd(moments + 1, squares);
}

// with: grid_stride muons=2..6 bins=100..2000 most=6e7/muons**1.5 starts=rows:muons charge=below:2 softest=0.2 heaviest=4
extern "C" __global__ void dimuon_mass_spectrum(const int* starts, const float* momentum, const float* rapidity, const float* azimuth, const int* charge, unsigned* spectrum, int bins, float softest, float heaviest, int n) {
    __shared__ unsigned counts[2000];
    for (int b = threadIdx.x; b < bins; b += blockDim.x) counts[b] = 0;
    __syncthreads();
    for (int event = blockIdx.x * blockDim.x + threadIdx.x; event < n; event += gridDim.x * blockDim.x) {
        int end = starts[event + 1];
        for (int a = starts[event]; a < end; a++) {
            if (momentum[a] < softest) continue;
            for (int b = a + 1; b < end; b++) {
                if (momentum[b] < softest || charge[a] == charge[b]) continue;
                float opening = coshf(4.8f * (rapidity[a] - rapidity[b])) - cosf(6.2831853f * (azimuth[a] - azimuth[b]));
                int bin = sqrtf(fmaxf(2 * momentum[a] * momentum[b] * opening, 0)) / heaviest * bins;
                if (bin < bins) atomicAdd(counts + bin, 1u);
            }
        }
    }
    __syncthreads();
    for (int b = threadIdx.x; b < bins; b += blockDim.x)
        if (counts[b]) atomicAdd(spectrum + b, counts[b]);
}

// with: grid_stride tiers=3..12 plans=40 most=5e7 plan=below:40 minute=below:1440 peak_start=960 peak_end=1260
extern "C" __global__ void bill_meter_readings(const float* usage, const int* plan, const int* minute, const float2* tariff, const float* peak_factor, float* charges, int tiers, int plans, int peak_start, int peak_end, int n) {
    __shared__ float2 steps[40 * 12];
    for (int k = threadIdx.x; k < plans * tiers; k += blockDim.x) steps[k] = tariff[k];
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        int own = plan[i], when = minute[i];
        float left = 4 * usage[i], charge = 0;
        for (int t = 0; t < tiers && left > 0; t++) {
            float2 step = steps[own * tiers + t];
            float billed = t == tiers - 1 ? left : fminf(left, step.x);
            charge += billed * step.y;
            left -= billed;
        }
        if (when >= peak_start && when < peak_end) charge *= 1 + peak_factor[own];
        charges[i] = rintf(100 * charge) / 100;
    }
}

// with: grid_stride stride=4..6 beams=64..128:32 columns=2048 per_sweep=120000 most=4e7 reach=60
extern "C" __global__ void project_lidar_sweeps(const float* points, const float* poses, unsigned* closeness, int* pixel_of, int stride, int beams, int columns, int per_sweep, float reach, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        int sweep = i / per_sweep;
        const float* point = points + (size_t)i * stride;
        const float* pose = poses + 4 * sweep;
        float s, c, east = reach * (2 * point[0] - 1), north = reach * (2 * point[1] - 1);
        sincosf(pose[3], &s, &c);
        float x = c * east - s * north + pose[0], y = s * east + c * north + pose[1], z = 16 * point[2] - 14 + pose[2];
        float range = sqrtf(x * x + y * y + z * z);
        int column = min((int)((0.5f - atan2f(y, x) / 6.2831853f) * columns), columns - 1);
        int beam = floorf((0.05f - asinf(z / range)) / 0.49f * beams);
        bool seen = range > 1 && beam >= 0 && beam < beams;
        int pixel = seen ? (sweep * beams + beam) * columns + max(column, 0) : -1;
        pixel_of[i] = pixel;
        if (seen) atomicMax(closeness + pixel, __float_as_uint(1 / range));
    }
}

// with: grid_stride parents=512..8192 genes=32..1024 most=1e8 pairs=below:parents crossing=15 mutation=0.02
extern "C" __global__ void breed_next_generation(const float* population, const int* pairs, const float* fitness, const float2* bounds, float* children, int genes, float crossing, float mutation, unsigned seed, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        int child = i / genes, gene = i % genes;
        const int* rivals = pairs + 4 * child;
        int mother = fitness[rivals[0]] > fitness[rivals[1]] ? rivals[0] : rivals[1];
        int father = fitness[rivals[2]] > fitness[rivals[3]] ? rivals[2] : rivals[3];
        unsigned bits = (seed + i) * 0x9e3779b9u;
        bits = (bits ^ bits >> 16) * 0x21f0aaadu;
        bits ^= bits >> 15;
        float draw = ((bits & 0xffff) + 0.5f) / 65536, chance = (bits >> 16) / 65536.f;
        float spread = powf(draw < 0.5f ? 2 * draw : 0.5f / (1 - draw), 1 / (crossing + 1));
        float value = 0.5f * ((1 + spread) * population[mother * genes + gene] + (1 - spread) * population[father * genes + gene]);
        if (chance < mutation) value += 0.2f * (chance / mutation - 0.5f);
        children[i] = fminf(fmaxf(value, -bounds[gene].x), bounds[gene].y);
    }
}
