// Long 1-D kernels with run-time bounds, a second batch.
#include "collectives.cuh"

// with: features=4..128 clusters=8 most=6e7/features
extern "C" __global__ void kmeans_nearest_row_major(const float* points, const float* centres, int* label, float* distance, int features, int clusters, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float best = 1e30f;
    int chosen = 0;
    for (int c = 0; c < clusters; c++) {
        float sum = 0;
        for (int f = 0; f < features; f++) {
            float d = points[(size_t)i * features + f] - centres[c * features + f];
            sum += d * d;
        }
        if (sum < best) best = sum, chosen = c;
    }
    label[i] = chosen;
    distance[i] = best;
}

// with: entries=5..81 most=4e7/entries columns=near:entries
extern "C" __global__ void jacobi_ell_row_major(const double* __restrict__ values, const int* __restrict__ columns, const double* __restrict__ x, const double* __restrict__ b, double* __restrict__ next, int entries, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double sum = b[i], diagonal = 1;
    for (int k = 0; k < entries; k++) {
        int column = columns[(size_t)i * entries + k];
        double value = values[(size_t)i * entries + k];
        if (column == i) diagonal = value;
        else sum -= value * x[column];
    }
    next[i] = 0.3 * x[i] + 0.7 * sum / diagonal;
}

// with: length=16..512 most=1.5e8/length
extern "C" __global__ void adler_checksum_records(const unsigned char* records, unsigned* checksum, int* lines, int length, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned a = 1, b = 0;
    int breaks = 0;
    for (int k = 0; k < length; k++) {
        unsigned char byte = records[(size_t)i * length + k];
        a = (a + byte) % 65521;
        b = (b + a) % 65521;
        breaks += byte == '\n';
    }
    checksum[i] = b << 16 | a;
    lines[i] = breaks;
}

// with: length=6..60:2 most=4e7/length starts=rows:length columns=near:length
extern "C" __global__ void csr_residual_double(const int* starts, const int* columns, const double* values, const double* x, const double* b, double* r, int length, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double sum = 0, size = 0;
    for (int k = starts[i]; k < starts[i + 1]; k++) {
        sum += values[k] * x[columns[k]];
        size += fabs(values[k]);
    }
    r[i] = (b[i] - sum) / (size + 1e-12);
}

// with: levels=16..128 most=1.5e7/levels
extern "C" __global__ void column_physics_row_major(const double* temperature, const double* humidity, double* heating, double* rain, int levels, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double flux = 0, water = 0;
    for (int k = 0; k < levels; k++) {
        size_t at = (size_t)i * levels + k;
        double t = 220 + 80 * temperature[at], saturated = 0.004 * exp(17.3 * (t - 273) / (t - 36));
        double excess = fmax(0.02 * humidity[at] - saturated, 0.0), absorbed = 0.1 * humidity[at] * flux;
        flux += 5.67e-9 * t * t * t * t - absorbed;
        water += excess;
        heating[at] = 2500 * excess + absorbed;
    }
    rain[i] = water;
}

// with: length=16..96 most=1e9/length/length
extern "C" __global__ void time_warp_distance(const float* series, const float* query, float* distance, int length, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float row[97];
    row[0] = 0;
    for (int j = 1; j <= length; j++) row[j] = 1e30f;
    for (int t = 0; t < length; t++) {
        float value = series[(size_t)t * n + i], diagonal = row[0];
        row[0] = 1e30f;
        for (int j = 1; j <= length; j++) {
            float above = row[j];
            row[j] = fabsf(value - query[j - 1]) + fminf(diagonal, fminf(above, row[j - 1]));
            diagonal = above;
        }
    }
    distance[i] = row[length];
}

// with: size=4..10 most=2e8/size/size/size
extern "C" __global__ void batched_gauss_solve(const float* matrices, const float* rhs, float* solution, int size, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float a[10][11];
    for (int r = 0; r < size; r++) {
        for (int c = 0; c < size; c++) a[r][c] = matrices[(size_t)(r * size + c) * n + i] + (r == c) * size;
        a[r][size] = rhs[(size_t)r * n + i];
    }
    for (int p = 0; p < size; p++)
        for (int r = p + 1; r < size; r++) {
            float factor = a[r][p] / a[p][p];
            for (int c = p; c <= size; c++) a[r][c] -= factor * a[p][c];
        }
    for (int r = size - 1; r >= 0; r--) {
        for (int c = r + 1; c < size; c++) a[r][size] -= a[r][c] * a[c][size];
        solution[(size_t)r * n + i] = a[r][size] /= a[r][r];
    }
}

// with: knots=16..64 most=3e7/knots
extern "C" __global__ void cubic_spline_coefficients(const double* y, double* curvature, int knots, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double upper[64], rhs[64];
    upper[0] = rhs[0] = 0;
    for (int k = 1; k < knots - 1; k++) {
        double bend = y[(size_t)(k + 1) * n + i] - 2 * y[(size_t)k * n + i] + y[(size_t)(k - 1) * n + i];
        upper[k] = 1 / (4 - upper[k - 1]);
        rhs[k] = (6 * bend - rhs[k - 1]) * upper[k];
    }
    double value = 0;
    for (int k = knots - 2; k > 0; k--) curvature[(size_t)k * n + i] = value = rhs[k] - upper[k] * value;
}

// with: rows=512..16384 most=2e8/rows
extern "C" __global__ void column_variance_welford(const float* x, float* mean, float* variance, int rows, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float m = 0, s = 0;
    for (int r = 0; r < rows; r++) {
        float value = x[(size_t)r * n + i], delta = value - m;
        m += __fdividef(delta, r + 1);
        s += delta * (value - m);
    }
    mean[i] = m;
    variance[i] = s / (rows - 1);
}

// with: height=256..4096 most=4e7/height
extern "C" __global__ void recursive_gaussian_columns(const float* in, float* out, int height, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float a = in[i], b = a;
    for (int y = 0; y < height; y++) {
        float value = 0.2f * in[(size_t)y * n + i] + 1.1f * a - 0.3f * b;
        out[(size_t)y * n + i] = value;
        b = a, a = value;
    }
    for (int y = height - 1; y >= 0; y--) {
        float value = 0.2f * out[(size_t)y * n + i] + 1.1f * a - 0.3f * b;
        out[(size_t)y * n + i] = value;
        b = a, a = value;
    }
}

// with: steps=32..2000 most=4e8/steps
extern "C" __global__ void barrier_option_paths(const unsigned* seeds, const float* volatility, float* payoff, int steps, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned state = seeds[i] | 1;
    float price = 100, alive = 1, dt = 1.f / steps;
    for (int t = 0; t < steps; t++) {
        state = state * 747796405u + 2891336453u;
        float u = ((state >> 8) + 1) / 16777217.f;
        state = state * 747796405u + 2891336453u;
        float normal = sqrtf(-2 * __logf(u)) * __cosf(state * 1.4629e-9f), sigma = 0.1f + 0.2f * volatility[t];
        price *= __expf((0.03f - 0.5f * sigma * sigma) * dt + sigma * sqrtf(dt) * normal);
        alive = price > 140 ? 0 : alive;
    }
    payoff[i] = alive * fmaxf(price - 100, 0);
}

// with: neighbours=16..128 most=6e7/neighbours list=near:1
extern "C" __global__ void lennard_jones_neighbour_list(const float4* __restrict__ position, const int* __restrict__ list, float4* __restrict__ force, int neighbours, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float4 p = position[i], f = {0, 0, 0, 0};
    for (int k = 0; k < neighbours; k++) {
        float4 q = position[list[(size_t)k * n + i]];
        float dx = p.x - q.x, dy = p.y - q.y, dz = p.z - q.z, r2 = dx * dx + dy * dy + dz * dz + 0.1f;
        if (r2 < 0.8f) {
            float inverse = 1 / r2, sixth = inverse * inverse * inverse, size = inverse * sixth * (48 * sixth - 24);
            f.x += size * dx, f.y += size * dy, f.z += size * dz, f.w += 4 * sixth * (sixth - 1);
        }
    }
    force[i] = f;
}

// with: sources=512..8192 most=1.2e9/sources shared=16*threads
extern "C" __global__ void vortex_particles_tiled(const float4* vortices, const float2* targets, float2* velocity, int sources, int n) {
    extern __shared__ float4 tile[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float2 p = targets[min(i, n - 1)], v = {0, 0};
    for (int start = 0; start < sources; start += blockDim.x) {
        if (start + threadIdx.x < sources) tile[threadIdx.x] = vortices[start + threadIdx.x];
        __syncthreads();
        int count = min((int)blockDim.x, sources - start);
        for (int k = 0; k < count; k++) {
            float dx = p.x - tile[k].x, dy = p.y - tile[k].y;
            float size = __fdividef(tile[k].z, dx * dx + dy * dy + tile[k].w);
            v.x -= size * dy, v.y += size * dx;
        }
        __syncthreads();
    }
    if (i < n) velocity[i] = v;
}

// with: most=8e6 neighbours=near:1
extern "C" __global__ void euler_flux_unstructured(const float* state, const int* neighbours, const float* normals, float* flux, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float own[5], sum[5] = {};
    for (int v = 0; v < 5; v++) own[v] = state[(size_t)v * n + i] + (v % 4 == 0) * 4;
    float pressure = 0.4f * (own[4] - 0.5f * (own[1] * own[1] + own[2] * own[2] + own[3] * own[3]) / own[0]);
    #pragma unroll
    for (int face = 0; face < 4; face++) {
        int other = neighbours[(size_t)face * n + i];
        float far[5], normal[3], u = 0, w = 0;
        for (int v = 0; v < 5; v++) far[v] = state[(size_t)v * n + other] + (v % 4 == 0) * 4;
        for (int d = 0; d < 3; d++) {
            normal[d] = normals[(size_t)(face * 3 + d) * n + i];
            u += normal[d] * own[d + 1] / own[0], w += normal[d] * far[d + 1] / far[0];
        }
        float p = 0.4f * (far[4] - 0.5f * (far[1] * far[1] + far[2] * far[2] + far[3] * far[3]) / far[0]);
        float speed = fabsf(u) + sqrtf(1.4f * pressure / own[0]) + fabsf(w) + sqrtf(1.4f * p / far[0]);
        for (int v = 0; v < 5; v++) sum[v] += 0.5f * (u * own[v] + w * far[v]) - 0.25f * speed * (far[v] - own[v]);
        for (int d = 0; d < 3; d++) sum[d + 1] += 0.5f * (pressure + p) * normal[d];
        sum[4] += 0.5f * (u * pressure + w * p);
    }
    for (int v = 0; v < 5; v++) flux[(size_t)v * n + i] = sum[v];
}

// with: bins=8..1024 each=16 per_thread=16 most=2e8 compare=total
extern "C" __global__ void privatised_histogram(const float* x, unsigned* counts, int bins, int each, int n) {
    __shared__ unsigned local[1024];
    for (int b = threadIdx.x; b < bins; b += blockDim.x) local[b] = 0;
    __syncthreads();
    for (int k = 0; k < each; k++) {
        size_t at = ((size_t)blockIdx.x * each + k) * blockDim.x + threadIdx.x;
        if (at < n) atomicAdd(&local[(int)(x[at] * x[at] * (bins - 1))], 1);
    }
    __syncthreads();
    for (int b = threadIdx.x; b < bins; b += blockDim.x)
        if (local[b]) atomicAdd(&counts[b], local[b]);
}

// with: groups=4..256 group=below:groups most=3e7 compare=total
extern "C" __global__ void grouped_moments_shared(const float* x, const int* group, float* moments, int groups, int n) {
    __shared__ float local[3 * 256];
    for (int g = threadIdx.x; g < 3 * groups; g += blockDim.x) local[g] = 0;
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        atomicAdd(&local[group[i]], 1);
        atomicAdd(&local[groups + group[i]], x[i]);
        atomicAdd(&local[2 * groups + group[i]], x[i] * x[i]);
    }
    __syncthreads();
    for (int g = threadIdx.x; g < 3 * groups; g += blockDim.x) atomicAdd(&moments[g], local[g]);
}

// with: others=128..4096 most=4e8/others compare=total
extern "C" __global__ void pair_distance_histogram(const float4* a, const float4* b, unsigned* counts, int others, int n) {
    __shared__ unsigned local[128];
    for (int k = threadIdx.x; k < 128; k += blockDim.x) local[k] = 0;
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        float4 p = a[i];
        for (int j = 0; j < others; j++) {
            float dx = p.x - b[j].x, dy = p.y - b[j].y, dz = p.z - b[j].z;
            atomicAdd(&local[(int)(70 * sqrtf(dx * dx + dy * dy + dz * dz))], 1);
        }
    }
    __syncthreads();
    for (int k = threadIdx.x; k < 128; k += blockDim.x) atomicAdd(&counts[k], local[k]);
}

// with: channels=4..64 side=56 most=1e8/channels
extern "C" __global__ void direct_convolution_flat(const float* x, const float* filters, float* y, int channels, int side, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int column = i % side, row = i / side % side, filter = i / (side * side) % 32, image = i / (side * side * 32);
    float sum = 0;
    for (int c = 0; c < channels; c++)
        for (int dy = 0; dy < 3; dy++)
            for (int dx = 0; dx < 3; dx++)
                sum += x[((image * channels + c) * (side + 2) + row + dy) * (side + 2) + column + dx] * filters[(filter * channels + c) * 9 + dy * 3 + dx];
    y[i] = fmaxf(sum, 0);
}

// with: nuclides=4..64 points=4096 most=3e7/nuclides
extern "C" __global__ void cross_section_lookup(const float* energies, const float* grid, const float4* sections, const float* density, float4* total, int nuclides, int points, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float energy = energies[i];
    float4 sum = {0, 0, 0, 0};
    for (int k = 0; k < nuclides; k++) {
        int low = 0, high = points - 1;
        while (high - low > 1) {
            int middle = (low + high) / 2;
            if ((middle + grid[k * points + middle]) / points > energy) high = middle;
            else low = middle;
        }
        float4 a = sections[k * points + low], b = sections[k * points + high];
        float f = energy * points - low, d = density[k];
        sum.x += d * (a.x + f * (b.x - a.x)), sum.y += d * (a.y + f * (b.y - a.y));
        sum.z += d * (a.z + f * (b.z - a.z)), sum.w += d * (a.w + f * (b.w - a.w));
    }
    total[i] = sum;
}

// with: most=6e7 compare=total
extern "C" __global__ void adamw_with_update_norm(const float* __restrict__ parameter, const float* __restrict__ gradient, const float* __restrict__ first, const float* __restrict__ second, float* __restrict__ update, float* norm, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float step = 0;
    if (i < n) {
        float g = fminf(fmaxf(gradient[i], -0.9f), 0.9f);
        float m = (0.9f * first[i] + 0.1f * g) / 0.65f, v = (0.999f * second[i] + 0.001f * g * g) / 0.01f;
        update[i] = step = m / (sqrtf(v) + 1e-8f) + 0.01f * parameter[i];
    }
    step = block_reduce(step * step, Sum(), 0.f);
    if (threadIdx.x == 0) atomicAdd(norm, step);
}

// with: steps=64..2048 most=3e7/steps
extern "C" __global__ void selective_scan_channels(const float* __restrict__ u, const float* __restrict__ delta, const float* __restrict__ a, const float* __restrict__ bc, float* __restrict__ y, int steps, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float state[16] = {}, decay[16];
    for (int s = 0; s < 16; s++) decay[s] = -a[(size_t)s * n + i];
    for (int t = 0; t < steps; t++) {
        float x = u[(size_t)t * n + i], dt = delta[(size_t)t * n + i], sum = 0;
        #pragma unroll
        for (int s = 0; s < 16; s++) {
            state[s] = state[s] * __expf(dt * decay[s]) + dt * x * bc[t * 32 + s];
            sum += state[s] * bc[t * 32 + 16 + s];
        }
        y[(size_t)t * n + i] = sum;
    }
}

// with: dimensions=4..64 most=2e7/dimensions
extern "C" __global__ void particle_swarm_move(const float* position, const float* velocity, const float* best, const float* leader, float* moved, float* fitness, int dimensions, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float sum = 10 * dimensions;
    for (int d = 0; d < dimensions; d++) {
        size_t at = (size_t)i * dimensions + d;
        float x = position[at];
        x += 0.7f * velocity[at] + 1.4f * (best[at] - x) + 1.2f * (leader[d] - x);
        moved[at] = x;
        sum += x * x - 10 * cospif(2 * x);
    }
    fitness[i] = sum;
}
