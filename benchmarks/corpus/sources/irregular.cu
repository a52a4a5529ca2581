// Gathers, scatters, atomics, sparse matrices and searches.

// with: most=2e7
extern "C" __global__ void gather_random(const float* x, const int* index, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[index[i]];
}

// with: most=2e7
extern "C" __global__ void scatter_add(const float* x, const int* index, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&y[index[i]], x[i]);
}

// with: most=2e7 index=near:1
extern "C" __global__ void mark_visited(const int* index, unsigned char* visited, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) visited[index[i]] = 1;
}

// with: most=8e6 step=16
extern "C" __global__ void decimate(const float* x, float* y, int step, int n) {
    size_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i * step];
}

// with: most=4e6
extern "C" __global__ void histogram_global(const unsigned* x, int* bins, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&bins[x[i] & 4095], 1);
}

// with: most=3e5
extern "C" __global__ void sum_one_address(const float* x, float* total, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(total, x[i]);
}

// with: most=2e7
extern "C" __global__ void count_above(const float* x, int* count, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && x[i] > 0.98f) atomicAdd(count, 1);
}

// with: most=4e6 starts=rows:12 columns=near:12
extern "C" __global__ void spmv_row_per_thread(const int* starts, const int* columns, const float* values,
                                               const float* x, float* y, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n) return;
    float sum = 0;
    for (int j = starts[row]; j < starts[row + 1]; ++j) sum += values[j] * x[columns[j]];
    y[row] = sum;
}

// with: most=2e6 starts=skewed:10
extern "C" __global__ void pagerank_pull(const int* starts, const int* sources, const float* rank, float* next, int n) {
    int v = blockIdx.x * blockDim.x + threadIdx.x;
    if (v < n) {
        float sum = 0;
        for (int e = starts[v]; e < starts[v + 1]; e++) sum += rank[sources[e]];
        next[v] = 0.15f + 0.85f * sum;
    }
}

// with: most=2e7 starts=rows:48 columns=near:48 rows=n//32
extern "C" __global__ void spmv_row_per_warp(const int* starts, const int* columns, const double* values,
                                             const double* x, double* y, int rows) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    int row = thread / 32, lane = thread % 32;
    if (row >= rows) return;
    double sum = 0;
    for (int j = starts[row] + lane; j < starts[row + 1]; j += 32) sum += values[j] * x[columns[j]];
    for (int d = 16; d > 0; d /= 2) sum += __shfl_down_sync(0xffffffff, sum, d);
    if (lane == 0) y[row] = sum;
}

// with: most=4e6 width=9
extern "C" __global__ void spmv_ell(const int* __restrict__ columns, const float* __restrict__ values,
                                    const float* __restrict__ x, float* __restrict__ y, int width, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n) return;
    float sum = 0;
    for (int k = 0; k < width; ++k) sum += values[k * n + row] * x[columns[k * n + row]];
    y[row] = sum;
}

// with: most=8e6 sorted=rows:4 keys=below:4000000 length=1000000
extern "C" __global__ void lower_bound_search(const int* sorted, const int* keys, int* found, int length, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int key = keys[i], low = 0, high = length;
    while (low < high) {
        int middle = (low + high) >> 1;
        if (sorted[middle] < key) low = middle + 1; else high = middle;
    }
    found[i] = low;
}

// with: most=2e6 hops=24
extern "C" __global__ void chase_pointers(const int* next, int* last, int hops, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int at = i;
    for (int h = 0; h < hops; ++h) at = next[at];
    last[i] = at;
}

// with: most=1e7
extern "C" __global__ void probe_hash_table(const unsigned* keys, const unsigned* table, int* probes, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned slot = keys[i] * 2654435761u >> 10;
    int count = 1;
    while (count < 64 && (table[slot] & 3) != 0) {
        slot = (slot + 1) & 0x3fffff;
        ++count;
    }
    probes[i] = count;
}

// with: tokens=below:30000 width=64
extern "C" __global__ void embedding_rows(const int* tokens, const float* table, float* out, int width, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = table[tokens[i / width] * width + i % width];
}

// with: most=2e6 width=48
extern "C" __global__ void row_norm_per_thread(const float* matrix, float* norms, int width, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n) return;
    float sum = 0;
    for (int c = 0; c < width; ++c) {
        float v = matrix[(size_t)row * width + c];
        sum += v * v;
    }
    norms[row] = sqrtf(sum);
}

// with: most=8e6
extern "C" __global__ void deposit_charge(const float2* position, float* grid, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float x = position[i].x * 510, y = position[i].y * 510;
    int cx = x, cy = y;
    float fx = x - cx, fy = y - cy;
    atomicAdd(&grid[cy * 512 + cx], (1 - fx) * (1 - fy));
    atomicAdd(&grid[cy * 512 + cx + 1], fx * (1 - fy));
    atomicAdd(&grid[cy * 512 + cx + 512], (1 - fx) * fy);
    atomicAdd(&grid[cy * 512 + cx + 513], fx * fy);
}

// with: most=2e6 neighbours=near:1 count=20
extern "C" __global__ void neighbour_forces(const float4* position, const int* neighbours, float4* force, int count, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float4 p = position[i], f = {0, 0, 0, 0};
    for (int k = 0; k < count; ++k) {
        float4 q = position[neighbours[k * n + i]];
        float dx = p.x - q.x, dy = p.y - q.y, dz = p.z - q.z;
        float r2 = 1.0f / (dx * dx + dy * dy + dz * dz + 0.5f), r6 = r2 * r2 * r2;
        float s = r2 * r6 * (r6 - 0.5f);
        f.x += s * dx, f.y += s * dy, f.z += s * dz;
    }
    force[i] = f;
}
