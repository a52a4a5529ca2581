// Three-dimensional launches.

#define XYZ_INSIDE                                 \
    int x = blockIdx.x * blockDim.x + threadIdx.x; \
    int y = blockIdx.y * blockDim.y + threadIdx.y; \
    int z = blockIdx.z * blockDim.z + threadIdx.z; \
    if (x >= nx || y >= ny || z >= nz) return
#define AT(i, j, k) (((k) * ny + (j)) * nx + (i))

extern "C" __global__ void volume_scale(const float* in, float* out, int nx, int ny, int nz) {
    XYZ_INSIDE;
    out[AT(x, y, z)] = 2 * in[AT(x, y, z)];
}

extern "C" __global__ void diffusion_seven_point(const float* u, float* v, int nx, int ny, int nz) {
    XYZ_INSIDE;
    if (x == 0 || y == 0 || z == 0 || x == nx - 1 || y == ny - 1 || z == nz - 1) return;
    int i = AT(x, y, z), plane = nx * ny;
    v[i] = 0.4f * u[i] + 0.1f * (u[i - 1] + u[i + 1] + u[i - nx] + u[i + nx] + u[i - plane] + u[i + plane]);
}

// with: most=6e6
extern "C" __global__ void box_27_point(const double* u, double* v, int nx, int ny, int nz) {
    XYZ_INSIDE;
    double sum = 0;
    for (int k = -1; k <= 1; ++k)
        for (int j = -1; j <= 1; ++j)
            for (int i = -1; i <= 1; ++i)
                sum += u[AT(min(max(x + i, 0), nx - 1), min(max(y + j, 0), ny - 1), min(max(z + k, 0), nz - 1))];
    v[AT(x, y, z)] = sum / 27;
}

// with: most=8e6
extern "C" __global__ void yee_curl(const float* ex, const float* ey, const float* ez, float* hx, float* hy, float* hz,
                                    int nx, int ny, int nz) {
    XYZ_INSIDE;
    if (x == nx - 1 || y == ny - 1 || z == nz - 1) return;
    int i = AT(x, y, z), up = AT(x, y + 1, z), out = AT(x, y, z + 1);
    hx[i] += 0.5f * (ey[out] - ey[i] - ez[up] + ez[i]);
    hy[i] += 0.5f * (ez[i + 1] - ez[i] - ex[out] + ex[i]);
    hz[i] += 0.5f * (ex[up] - ex[i] - ey[i + 1] + ey[i]);
}

// with: most=8e6
extern "C" __global__ void reverse_axes(const float* in, float* out, int nx, int ny, int nz) {
    XYZ_INSIDE;
    out[(x * ny + y) * nz + z] = in[AT(x, y, z)];
}

// with: most=8e6
extern "C" __global__ void swapped_volume_sum(const float* a, const float* b, float* c, int nx, int ny, int nz) {
    XYZ_INSIDE;
    size_t i = ((size_t)x * ny + y) * nz + z;
    c[i] = a[i] + b[i];
}

extern "C" __global__ void gyroid_field(float* out, int nx, int ny, int nz) {
    XYZ_INSIDE;
    float a = 0.1f * x, b = 0.1f * y, c = 0.1f * z;
    out[AT(x, y, z)] = sinf(a) * cosf(b) + sinf(b) * cosf(c) + sinf(c) * cosf(a);
}

// with: most=2e6 atoms=48
extern "C" __global__ void coulomb_grid(const float4* atom, float* potential, int atoms, int nx, int ny, int nz) {
    XYZ_INSIDE;
    float sum = 0;
    for (int a = 0; a < atoms; ++a) {
        float dx = 0.01f * x - atom[a].x, dy = 0.01f * y - atom[a].y, dz = 0.01f * z - atom[a].z;
        sum += atom[a].w * rsqrtf(dx * dx + dy * dy + dz * dz + 1e-3f);
    }
    potential[AT(x, y, z)] = sum;
}

// with: most=2e6 depth=24
extern "C" __global__ void batched_matmul(const float* a, const float* b, float* c, int depth, int nx, int ny, int nz) {
    XYZ_INSIDE;
    float sum = 0;
    for (int k = 0; k < depth; ++k) sum += a[(z * ny + y) * depth + k] * b[(z * depth + k) * nx + x];
    c[AT(x, y, z)] = sum;
}
