// Kernels bound by arithmetic: transcendental, double precision, divergent, register-heavy, spilling.

extern "C" __global__ void gelu_tanh(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        float v = x[i];
        y[i] = 0.5f * v * (1.0f + tanhf(0.79788456f * (v + 0.044715f * v * v * v)));
    }
}

extern "C" __global__ void sine_wave(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = sinf(20.0f * x[i]);
}

// with: most=2e7
extern "C" __global__ void black_scholes(const float* spot, const float* strike, const float* years,
                                         float* call, float* put, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float s = spot[i], k = strike[i], t = years[i], root = 0.3f * sqrtf(t);
    float d1 = (logf(s / k) + 0.065f * t) / root, d2 = d1 - root, discount = k * expf(-0.02f * t);
    call[i] = s * normcdff(d1) - discount * normcdff(d2);
    put[i] = discount * normcdff(-d2) - s * normcdff(-d1);
}

// with: most=1e7
extern "C" __global__ void haversine_double(const double* lat, const double* lon, double* km, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double a = sin((lat[i] - 0.7) / 2), b = sin((lon[i] - 0.1) / 2);
    km[i] = 12742.0 * asin(sqrt(a * a + cos(lat[i]) * 0.7648 * b * b));
}

// with: most=8e6 steps=400
extern "C" __global__ void logistic_map(const float* seed, float* out, int steps, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float x = seed[i];
    for (int s = 0; s < steps; ++s) x = 3.7f * x * (1.0f - x);
    out[i] = x;
}

extern "C" __global__ void horner_degree_40(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float v = x[i], p = 1;
#pragma unroll
    for (int k = 40; k > 0; --k) p = p * v + 1.0f / k;
    y[i] = p;
}

// with: most=8e6
extern "C" __global__ void kepler_newton(const double* mean, const double* eccentricity, double* anomaly, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double m = 3 * mean[i], e = 0.95 * eccentricity[i], x = m;
    for (int it = 0; it < 30; ++it) {
        double step = (x - e * sin(x) - m) / (1 - e * cos(x));
        x -= step;
        if (fabs(step) < 1e-12) break;
    }
    anomaly[i] = x;
}

// with: most=4e6
extern "C" __global__ void collatz_length(int* steps, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned long long v = i + 1;
    int count = 0;
    while (v != 1) {
        v = (v & 1) ? 3 * v + 1 : v / 2;
        ++count;
    }
    steps[i] = count;
}

// with: most=8e6 side=ceil(n^0.5)
extern "C" __global__ void mandelbrot_flat(int* escape, int side, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float cx = 3.0f * (i % side) / side - 2.1f, cy = 2.4f * (i / side) / side - 1.2f, x = 0, y = 0;
    int k = 0;
    for (; k < 256 && x * x + y * y < 4; ++k) {
        float t = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = t;
    }
    escape[i] = k;
}

// with: most=2e7
extern "C" __global__ void four_way_branch(const unsigned* kind, const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float v = x[i];
    switch (kind[i] & 3) {
        case 0: v = erff(v) * expf(-v); break;
        case 1: v = powf(v, 2.4f); break;
        case 2: v = atanf(v) + log1pf(v); break;
        default: v = cbrtf(v);
    }
    y[i] = v;
}

extern "C" __global__ void philox_uniform(float* out, unsigned seed, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned a = i, b = 0, key = seed;
    for (int r = 0; r < 10; ++r) {
        unsigned high = __umulhi(0xD256D193u, a), low = 0xD256D193u * a;
        a = high ^ key ^ b, b = low, key += 0x9E3779B9u;
    }
    out[i] = a * 2.3283064e-10f;
}

// with: most=2e6 days=64
extern "C" __global__ void asian_option_paths(float* payoff, int days, int n) {
    int path = blockIdx.x * blockDim.x + threadIdx.x;
    if (path >= n) return;
    unsigned state = path * 747796405u + 1;
    float price = 100, sum = 0;
    for (int d = 0; d < days; ++d) {
        state = state * 1664525u + 1013904223u;
        float u = (state >> 8) * 5.96e-8f + 3e-8f;
        state = state * 1664525u + 1013904223u;
        price *= __expf(0.01f * sqrtf(-2 * __logf(u)) * __cosf((state >> 8) * 3.745e-7f));
        sum += price;
    }
    payoff[path] = fmaxf(sum / days - 100, 0);
}

// with: most=1e6 others=512
extern "C" __global__ void gravity_direct(const float4* body, float4* pull, int others, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float4 p = body[i], a = {0, 0, 0, 0};
    for (int j = 0; j < others; ++j) {
        float4 q = body[j];
        float dx = q.x - p.x, dy = q.y - p.y, dz = q.z - p.z;
        float r = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f), s = q.w * r * r * r;
        a.x += s * dx, a.y += s * dy, a.z += s * dz;
    }
    pull[i] = a;
}

// with: most=2e6 steps=12
extern "C" __global__ void lorenz96_rk2(const float* start, float* end, int steps, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    constexpr int N = 36;
    float x[N], half[N];
#pragma unroll
    for (int k = 0; k < N; ++k) x[k] = start[k * n + i];
    for (int s = 0; s < steps; ++s) {
#pragma unroll
        for (int k = 0; k < N; ++k)
            half[k] = x[k] + 0.005f * ((x[(k + 1) % N] - x[(k + N - 2) % N]) * x[(k + N - 1) % N] - x[k] + 8);
#pragma unroll
        for (int k = 0; k < N; ++k)
            x[k] += 0.01f * ((half[(k + 1) % N] - half[(k + N - 2) % N]) * half[(k + N - 1) % N] - half[k] + 8);
    }
#pragma unroll
    for (int k = 0; k < N; ++k) end[k * n + i] = x[k];
}

// with: most=1.5e6
extern "C" __global__ void invert_7x7_double(const double* __restrict__ in, double* __restrict__ out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    constexpr int N = 7;
    double a[N][N];
#pragma unroll
    for (int k = 0; k < N * N; ++k) a[k / N][k % N] = in[k * n + i] + (k / N == k % N ? 8 : 0);
#pragma unroll
    for (int p = 0; p < N; ++p) {
        double pivot = 1 / a[p][p];
        a[p][p] = 1;
#pragma unroll
        for (int c = 0; c < N; ++c) a[p][c] *= pivot;
#pragma unroll
        for (int r = 0; r < N; ++r) {
            if (r == p) continue;
            double f = a[r][p];
            a[r][p] = 0;
#pragma unroll
            for (int c = 0; c < N; ++c) a[r][c] -= f * a[p][c];
        }
    }
#pragma unroll
    for (int k = 0; k < N * N; ++k) out[k * n + i] = a[k / N][k % N];
}

template <int N>
__device__ float mix_registers(float seed, int rounds) {
    float r[N];
#pragma unroll
    for (int k = 0; k < N; ++k) r[k] = seed + 0.01f * k;
    for (int round = 0; round < rounds; ++round) {
#pragma unroll
        for (int k = 0; k < N; ++k) r[k] = 0.3f * r[k] * r[(k + 7) % N] + 0.1f;
    }
    float sum = 0;
#pragma unroll
    for (int k = 0; k < N; ++k) sum += r[k];
    return sum;
}

// with: most=4e6 rounds=6
extern "C" __global__ void mix_150_registers(const float* x, float* y, int rounds, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = mix_registers<150>(x[i], rounds);
}

// with: most=8e6 rounds=3
extern "C" __global__ void mix_40_registers(const float* x, float* y, int rounds, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = mix_registers<40>(x[i], rounds);
}

// with: most=2e6 rounds=5
extern "C" __global__ void __launch_bounds__(1024) mix_spilling(const float* x, float* y, int rounds, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = mix_registers<84>(x[i], rounds);
}

// with: most=1e6
extern "C" __global__ void insertion_sort_local(const float* x, float* median, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float kept[25];
    for (int k = 0; k < 25; ++k) {
        float v = x[k * n + i];
        int j = k;
        for (; j > 0 && kept[j - 1] > v; --j) kept[j] = kept[j - 1];
        kept[j] = v;
    }
    median[i] = kept[12];
}

// with: most=1e6 depth=48
extern "C" __global__ void thomas_solver(const float* diagonal, const float* right, float* x, int depth, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float c[64], d[64];
    c[0] = 1 / (diagonal[i] + 3), d[0] = right[i] * c[0];
    for (int k = 1; k < depth; ++k) {
        c[k] = 1 / (diagonal[k * n + i] + 3 - c[k - 1]);
        d[k] = (right[k * n + i] - d[k - 1]) * c[k];
    }
    float last = 0;
    for (int k = depth - 1; k >= 0; --k) x[k * n + i] = last = d[k] - c[k] * last;
}

// with: most=1e7
extern "C" __global__ void __launch_bounds__(512) chacha_block(const unsigned* nonce, uint4* stream, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned s[16];
    for (int k = 0; k < 16; ++k) s[k] = nonce[i] + 0x61707865u * k;
#pragma unroll
    for (int round = 0; round < 12; ++round)
#pragma unroll
        for (int q = 0; q < 4; ++q) {
            int t = round & 1;
            unsigned &a = s[q], &b = s[4 + (q + t) % 4], &c = s[8 + (q + 2 * t) % 4], &d = s[12 + (q + 3 * t) % 4];
            a += b, d ^= a, d = __funnelshift_l(d, d, 16), c += d, b ^= c, b = __funnelshift_l(b, b, 12);
            a += b, d ^= a, d = __funnelshift_l(d, d, 8), c += d, b ^= c, b = __funnelshift_l(b, b, 7);
        }
    stream[i] = make_uint4(s[0] ^ s[4], s[5] ^ s[9], s[10] ^ s[14], s[15] ^ s[3]);
}

// with: most=2e6
extern "C" __global__ void growing_work(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float v = x[i];
    for (int k = 0, end = 600LL * i / n; k < end; ++k) v = __sinf(v) + 0.3f;
    y[i] = v;
}

// with: most=4e6 centres=32
extern "C" __global__ void nearest_centre(const float* points, const float* centre, int* label, int centres, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float best = 1e30f;
    int winner = 0;
    for (int c = 0; c < centres; ++c) {
        float distance = 0;
        for (int d = 0; d < 8; ++d) {
            float delta = points[i * 8 + d] - centre[c * 8 + d];
            distance += delta * delta;
        }
        if (distance < best) best = distance, winner = c;
    }
    label[i] = winner;
}

// with: most=4e6
extern "C" __global__ void lattice_collide_19(const float* __restrict__ in, float* __restrict__ out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float f[19], density = 0, flow = 0;
#pragma unroll
    for (int q = 0; q < 19; ++q) f[q] = in[q * n + i], density += f[q], flow += (q % 3 - 1) * f[q];
    flow /= density;
#pragma unroll
    for (int q = 0; q < 19; ++q) {
        float u = 3 * (q % 3 - 1) * flow;
        out[q * n + i] = f[q] + 0.6f * (density / 19 * (1 + u + 0.5f * u * u - 1.5f * flow * flow) - f[q]);
    }
}
