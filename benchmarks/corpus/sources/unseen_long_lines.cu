// Long 1-D kernels from many fields, written without sight of the cost model.

__device__ __forceinline__ float3 operator+(float3 a, float3 b) { return make_float3(a.x + b.x, a.y + b.y, a.z + b.z); }
__device__ __forceinline__ float3 operator-(float3 a, float3 b) { return make_float3(a.x - b.x, a.y - b.y, a.z - b.z); }
__device__ __forceinline__ float3 operator*(float s, float3 a) { return make_float3(s * a.x, s * a.y, s * a.z); }
__device__ __forceinline__ float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__device__ __forceinline__ float3 cross(float3 a, float3 b) { return make_float3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x); }
__device__ __forceinline__ float3 xyz(float4 a) { return make_float3(a.x, a.y, a.z); }

// A permuted congruential generator with 32 bits of state.
__device__ __forceinline__ unsigned next_bits(unsigned& state) {
    state = state * 747796405u + 2891336453u;
    unsigned word = (state >> ((state >> 28) + 4) ^ state) * 277803737u;
    return word >> 22 ^ word;
}
__device__ __forceinline__ float next_uniform(unsigned& state) { return ((next_bits(state) >> 9) + 0.5f) / 8388608; }
__device__ __forceinline__ float next_normal(unsigned& state) {
    float radius = sqrtf(-2 * __logf(next_uniform(state)));
    return radius * __cosf(6.2831853f * next_uniform(state));
}

// with: neighbours=24..160:8 kinds=12 most=1e8/neighbours list=near:neighbours kind=below:12 box=1 cutoff=0.45 alpha=3.1
extern "C" __global__ void ewald_real_space(const float4* __restrict__ atoms, const int* __restrict__ kind, const int* __restrict__ list, const float2* __restrict__ pair_table, float4* __restrict__ forces, int neighbours, int kinds, float box, float cutoff, float alpha, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float4 own = atoms[i];
    const float2* pairs = pair_table + kind[i] * kinds;
    float3 force = make_float3(0, 0, 0);
    float energy = 0;
    for (int k = 0; k < neighbours; k++) {
        int j = list[i * neighbours + k];
        float4 other = atoms[j];
        float3 d = xyz(own) - xyz(other);
        d = d - box * make_float3(rintf(d.x / box), rintf(d.y / box), rintf(d.z / box));
        float r2 = dot(d, d);
        if (j == i || r2 > cutoff * cutoff) continue;
        float inverse = rsqrtf(r2), r = r2 * inverse, inverse6 = 1 / (r2 * r2 * r2);
        float2 c = pairs[kind[j]];
        float screened = own.w * other.w * erfcf(alpha * r) * inverse;
        float slope = screened + own.w * other.w * 1.1283792f * alpha * expf(-alpha * alpha * r2);
        force = force + (slope + inverse6 * (12 * c.x * inverse6 - 6 * c.y)) * inverse * inverse * d;
        energy += screened + inverse6 * (c.x * inverse6 - c.y);
    }
    forces[i] = make_float4(force.x, force.y, force.z, 0.5f * energy);
}

// Forces are summed in fixed point, so that their order does not matter.
// with: terms=1..6 padded=n most=1.2e7 members=near:4 kind=below:200
extern "C" __global__ void torsion_forces(const float4* atoms, const int4* members, const int* kind, const float2* series, unsigned long long* forces, int terms, int padded, int n) {
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    if (t >= n) return;
    int4 m = members[t];
    int atom[4] = {m.x, m.y, m.z, m.w};
    float3 first = xyz(atoms[m.x]) - xyz(atoms[m.y]), axis = xyz(atoms[m.z]) - xyz(atoms[m.y]), last = xyz(atoms[m.z]) - xyz(atoms[m.w]);
    float3 a = cross(first, axis), b = cross(axis, last);
    float axis2 = dot(axis, axis) + 1e-6f, length = sqrtf(axis2);
    float angle = atan2f(length * dot(first, b), dot(a, b)), torque = 0;
    for (int k = 0; k < terms; k++) {
        float2 term = series[kind[t] * terms + k];
        torque -= term.x * (k + 1) * sinf((k + 1) * angle - term.y);
    }
    float3 f[4];
    f[0] = -torque * length / (dot(a, a) + 1e-6f) * a;
    f[3] = torque * length / (dot(b, b) + 1e-6f) * b;
    float3 shift = dot(first, axis) / axis2 * f[0] - dot(last, axis) / axis2 * f[3];
    f[1] = shift - f[0];
    f[2] = -1.f * (shift + f[3]);
    for (int k = 0; k < 4; k++) {
        atomicAdd(forces + atom[k], (unsigned long long)(long long)(f[k].x * 16777216));
        atomicAdd(forces + atom[k] + padded, (unsigned long long)(long long)(f[k].y * 16777216));
        atomicAdd(forces + atom[k] + 2 * padded, (unsigned long long)(long long)(f[k].z * 16777216));
    }
}

// with: most=6e6 nodes=near:4 mu=0.4 lambda=2.5 compare=loose
extern "C" __global__ void neo_hookean_tetrahedra(const int* nodes, const double* displacement, const double* rest_inverse, const double* volume, double* residual, double mu, double lambda, int n) {
    int e = blockIdx.x * blockDim.x + threadIdx.x;
    if (e >= n) return;
    int node[4];
    for (int a = 0; a < 4; a++) node[a] = nodes[4 * e + a];
    double shape[3][3], f[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    for (int a = 0; a < 3; a++)
        for (int j = 0; j < 3; j++) shape[a][j] = rest_inverse[(3 * a + j) * n + e];
    for (int a = 0; a < 3; a++)
        for (int i = 0; i < 3; i++) {
            double edge = 0.1 * (displacement[3 * node[a + 1] + i] - displacement[3 * node[0] + i]);
            for (int j = 0; j < 3; j++) f[i][j] += edge * shape[a][j];
        }
    double cofactor[3][3];
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++)
            cofactor[i][j] = f[(i + 1) % 3][(j + 1) % 3] * f[(i + 2) % 3][(j + 2) % 3] - f[(i + 1) % 3][(j + 2) % 3] * f[(i + 2) % 3][(j + 1) % 3];
    double jacobian = f[0][0] * cofactor[0][0] + f[0][1] * cofactor[0][1] + f[0][2] * cofactor[0][2];
    double pressure = (lambda * log(jacobian) - mu) / jacobian, weight = volume[e];
    for (int i = 0; i < 3; i++) {
        double total = 0;
        for (int a = 0; a < 3; a++) {
            double force = 0;
            for (int j = 0; j < 3; j++) force += weight * (mu * f[i][j] + pressure * cofactor[i][j]) * shape[a][j];
            atomicAdd(residual + 3 * node[a + 1] + i, force);
            total += force;
        }
        atomicAdd(residual + 3 * node[0] + i, -total);
    }
}

// with: rates=16..80:4 expiry=rates//2 most=8e8/rates/rates accrual=0.25 strike=0.03
extern "C" __global__ void libor_swaption_paths(const float* initial, const float* volatility, float* payoff, int rates, int expiry, float accrual, float strike, unsigned seed, int n) {
    int path = blockIdx.x * blockDim.x + threadIdx.x;
    if (path >= n) return;
    unsigned state = seed + path * 0x9e3779b9u;
    float forward[80], numeraire = 1;
    for (int i = 0; i < rates; i++) forward[i] = 0.06f * initial[i];
    for (int step = 0; step < expiry; step++) {
        float shock = sqrtf(accrual) * next_normal(state), drift = 0;
        numeraire *= 1 + accrual * forward[step];
        for (int i = step + 1; i < rates; i++) {
            float sigma = 0.3f * volatility[i - step - 1];
            drift += sigma * accrual * forward[i] / (1 + accrual * forward[i]);
            forward[i] *= __expf(sigma * (accrual * (drift - 0.5f * sigma) + shock));
        }
    }
    float bond = 1, annuity = 0;
    for (int i = expiry; i < rates; i++) {
        bond /= 1 + accrual * forward[i];
        annuity += accrual * bond;
    }
    payoff[path] = fmaxf(1 - bond - strike * annuity, 0) / numeraire;
}

// with: obligors=50..1500 sectors=10 most=2e8/obligors sector=below:10 attachment=0.03 detachment=0.07
extern "C" __global__ void copula_tranche_losses(const float* exposure, const float* threshold, const float* loading, const int* sector, float* tranche_loss, int* defaults, int obligors, int sectors, float attachment, float detachment, unsigned seed, int n) {
    int scenario = blockIdx.x * blockDim.x + threadIdx.x;
    if (scenario >= n) return;
    unsigned state = seed ^ scenario * 0x85ebca6bu;
    float market = next_normal(state), factor[16];
    for (int s = 0; s < sectors; s++) factor[s] = 0.8f * market + 0.6f * next_normal(state);
    float loss = 0, notional = 0;
    int count = 0;
    for (int k = 0; k < obligors; k++) {
        float beta = 0.7f * loading[k];
        float asset = beta * factor[sector[k]] + sqrtf(1 - beta * beta) * next_normal(state);
        notional += exposure[k];
        if (asset < threshold[k] - 2.4f) {
            float recovery = normcdff(0.5f * market + 0.4f * next_normal(state) - 0.25f);
            loss += exposure[k] * (1 - recovery);
            count++;
        }
    }
    tranche_loss[scenario] = fminf(fmaxf(loss / notional - attachment, 0), detachment - attachment);
    defaults[scenario] = count;
}

// with: adapter_length=12..48 read_length=50..150 most=8e8/adapter_length/read_length opening=5 extension=2
extern "C" __global__ void align_adapter_affine(const unsigned char* reads, const unsigned char* adapter, int* best_score, int* best_end, int adapter_length, int read_length, int opening, int extension, int n) {
    int r = blockIdx.x * blockDim.x + threadIdx.x;
    if (r >= n) return;
    const unsigned char* read = reads + (size_t)r * read_length;
    short score[48], vertical[48];
    for (int j = 0; j < adapter_length; j++) score[j] = vertical[j] = 0;
    int best = 0, end = -1;
    for (int i = 0; i < read_length; i++) {
        int base = read[i] & 3, diagonal = 0, left = 0, horizontal = 0;
        for (int j = 0; j < adapter_length; j++) {
            int above = score[j];
            int gap = max(vertical[j] - extension, above - opening);
            horizontal = max(horizontal - extension, left - opening);
            left = max(max(diagonal + (base == (adapter[j] & 3) ? 2 : -3), 0), max(gap, horizontal));
            score[j] = left;
            vertical[j] = gap;
            diagonal = above;
            if (left > best) best = left, end = i;
        }
    }
    best_score[r] = best;
    best_end[r] = end;
}

// with: categories=2..8 most=1.2e7/categories
extern "C" __global__ void prune_site_likelihoods(const double* __restrict__ left, const double* __restrict__ right, const double* __restrict__ left_matrices, const double* __restrict__ right_matrices, double* __restrict__ parent, double* __restrict__ log_scale, int categories, int n) {
    int site = blockIdx.x * blockDim.x + threadIdx.x;
    if (site >= n) return;
    double largest = 0;
    for (int c = 0; c < categories; c++) {
        size_t at = ((size_t)c * n + site) * 4;
        double a[4], b[4];
        for (int s = 0; s < 4; s++) a[s] = left[at + s], b[s] = right[at + s];
        for (int s = 0; s < 4; s++) {
            double from_left = 0, from_right = 0;
            for (int t = 0; t < 4; t++) {
                from_left += left_matrices[16 * c + 4 * s + t] * a[t];
                from_right += right_matrices[16 * c + 4 * s + t] * b[t];
            }
            parent[at + s] = from_left * from_right;
            largest = fmax(largest, from_left * from_right);
        }
    }
    for (int c = 0; c < categories; c++)
        for (int s = 0; s < 4; s++) parent[((size_t)c * n + site) * 4 + s] /= largest;
    log_scale[site] = log(largest);
}

// A word holds sixteen genotypes of two bits, and the value 3 marks a missing one.
// with: words=16..512 most=8e7/words
extern "C" __global__ void variant_trait_regression(const unsigned* genotypes, const float* trait, float* effect, float* statistic, int words, int n) {
    int variant = blockIdx.x * blockDim.x + threadIdx.x;
    if (variant >= n) return;
    float count = 0, sx = 0, sxx = 0, sy = 0, syy = 0, sxy = 0;
    for (int w = 0; w < words; w++) {
        unsigned packed = genotypes[(size_t)w * n + variant];
        for (int k = 0; k < 16; k++, packed >>= 2) {
            if ((packed & 3) == 3) continue;
            float x = packed & 3, y = trait[16 * w + k];
            count += 1;
            sx += x, sxx += x * x;
            sy += y, syy += y * y;
            sxy += x * y;
        }
    }
    float spread = sxx - sx * sx / count, slope = (sxy - sx * sy / count) / spread;
    float unexplained = (syy - sy * sy / count - slope * slope * spread) / (count - 2);
    effect[variant] = slope;
    statistic[variant] = slope * rsqrtf(unexplained / spread);
}

// The code is quasi-cyclic: each entry of the base matrix is a shifted identity of side `lifting`.
// with: degree=6..19 lifting=64..384:32 layers=12 columns=34 most=1.2e8/degree column=below:34 shift=below:384 offset=0.05
extern "C" __global__ void ldpc_min_sum_checks(const float* belief, const float* old_messages, const int* column, const int* shift, float* messages, int degree, int lifting, int layers, int columns, float offset, int n) {
    int check = blockIdx.x * blockDim.x + threadIdx.x;
    if (check >= n) return;
    int lane = check % lifting, layer = check / lifting % layers, codeword = check / (lifting * layers);
    const float* bits = belief + (size_t)codeword * columns * lifting;
    float least = 1e30f, second = 1e30f;
    int weakest = 0;
    unsigned signs = 0;
    for (int k = 0; k < degree; k++) {
        int entry = layer * degree + k;
        float value = bits[column[entry] * lifting + (lane + shift[entry]) % lifting] - old_messages[k * n + check];
        signs |= (value < 0) << k;
        value = fabsf(value);
        if (value < least) second = least, least = value, weakest = k;
        else second = fminf(second, value);
    }
    unsigned parity = __popc(signs) & 1;
    for (int k = 0; k < degree; k++) {
        float size = fmaxf((k == weakest ? second : least) - offset, 0);
        messages[k * n + check] = (signs >> k & 1) ^ parity ? -size : size;
    }
}

// with: bits=2..8:2 antennas=1..4 most=4e8/(2**bits+12) noise=0.05
extern "C" __global__ void combine_and_demap_symbols(const float2* received, const float2* channel, const float2* constellation, signed char* soft_bits, int bits, int antennas, float noise, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float re = 0, im = 0, gain = 0;
    for (int a = 0; a < antennas; a++) {
        float2 y = received[a * n + i], h = channel[a * n + i];
        re += y.x * h.x + y.y * h.y;
        im += y.y * h.x - y.x * h.y;
        gain += h.x * h.x + h.y * h.y;
    }
    re /= gain, im /= gain;
    float zero[8], one[8];
    for (int b = 0; b < 8; b++) zero[b] = one[b] = 1e30f;
    for (int point = 0; point < 1 << bits; point++) {
        float dx = re - constellation[point].x, dy = im - constellation[point].y, distance = dx * dx + dy * dy;
        for (int b = 0; b < 8; b++) {
            if (point >> b & 1) one[b] = fminf(one[b], distance);
            else zero[b] = fminf(zero[b], distance);
        }
    }
    for (int b = 0; b < 8; b++)
        if (b < bits) soft_bits[i * bits + b] = __float2int_rn(fminf(fmaxf((one[b] - zero[b]) * gain / noise, -127), 127));
}

// with: frames=64..1024:32 most=1.2e8/frames attack=0.2 release=0.002 ceiling=0.5
extern "C" __global__ void equalise_and_limit_voices(const float* in, const float* coefficients, const float* state, float* out, float* next_state, int frames, float attack, float release, float ceiling, int n) {
    constexpr int SECTIONS = 4;
    int voice = blockIdx.x * blockDim.x + threadIdx.x;
    if (voice >= n) return;
    float c[SECTIONS][5], z[SECTIONS][2];
    for (int s = 0; s < SECTIONS; s++) {
        for (int k = 0; k < 5; k++) c[s][k] = 0.5f * coefficients[(5 * s + k) * n + voice];
        for (int k = 0; k < 2; k++) z[s][k] = state[(2 * s + k) * n + voice];
    }
    float envelope = state[2 * SECTIONS * n + voice];
    for (int t = 0; t < frames; t++) {
        float x = in[t * n + voice];
        for (int s = 0; s < SECTIONS; s++) {
            float y = c[s][0] * x + z[s][0];
            z[s][0] = c[s][1] * x - c[s][3] * y + z[s][1];
            z[s][1] = c[s][2] * x - c[s][4] * y;
            x = y;
        }
        envelope += (fabsf(x) > envelope ? attack : release) * (fabsf(x) - envelope);
        out[t * n + voice] = envelope > ceiling ? x * ceiling / envelope : x;
    }
    for (int s = 0; s < SECTIONS; s++)
        for (int k = 0; k < 2; k++) next_state[(2 * s + k) * n + voice] = z[s][k];
    next_state[2 * SECTIONS * n + voice] = envelope;
}

// In units of the Earth's radius, with oblateness and an exponential atmosphere.
__device__ __forceinline__ void orbit_slope(const double* s, double drag, double* slope) {
    double r2 = s[0] * s[0] + s[1] * s[1] + s[2] * s[2], r = sqrt(r2), pull = -1 / (r2 * r);
    double oblate = 1.62394e-3 / r2, polar = 5 * s[2] * s[2] / r2;
    double braking = drag * exp((1 - r) * 100) * sqrt(s[3] * s[3] + s[4] * s[4] + s[5] * s[5]);
    for (int k = 0; k < 3; k++) {
        slope[k] = s[k + 3];
        slope[k + 3] = pull * s[k] * (1 + oblate * ((k == 2 ? 3 : 1) - polar)) - braking * s[k + 3];
    }
}

// with: steps=8..200 most=1.6e7/steps dt=0.01
extern "C" __global__ void propagate_debris_orbits(const double* elements, const double* drag, double* states, double* lowest, int steps, double dt, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double radius = 1.05 + 0.2 * elements[3 * i], tilt = 1.8 * elements[3 * i + 1], node = 6.283185307179586 * elements[3 * i + 2];
    double speed = rsqrt(radius), least = radius * radius, ballistic = 1e-3 * drag[i];
    double s[6] = {radius * cos(node), radius * sin(node), 0, -speed * sin(node) * cos(tilt), speed * cos(node) * cos(tilt), speed * sin(tilt)};
    for (int step = 0; step < steps; step++) {
        double slope[6], trial[6], sum[6];
        orbit_slope(s, ballistic, slope);
        for (int k = 0; k < 6; k++) sum[k] = slope[k], trial[k] = s[k] + 0.5 * dt * slope[k];
        orbit_slope(trial, ballistic, slope);
        for (int k = 0; k < 6; k++) sum[k] += 2 * slope[k], trial[k] = s[k] + 0.5 * dt * slope[k];
        orbit_slope(trial, ballistic, slope);
        for (int k = 0; k < 6; k++) sum[k] += 2 * slope[k], trial[k] = s[k] + dt * slope[k];
        orbit_slope(trial, ballistic, slope);
        for (int k = 0; k < 6; k++) s[k] += dt / 6 * (sum[k] + slope[k]);
        least = fmin(least, s[0] * s[0] + s[1] * s[1] + s[2] * s[2]);
    }
    for (int k = 0; k < 6; k++) states[6 * i + k] = s[k];
    lowest[i] = sqrt(least);
}

// with: layers=26..96 most=4e7/layers
extern "C" __global__ void two_stream_fluxes(const float* depth, const float* scattering, const float* asymmetry, const float* surface, const float* incoming, float* up, float* down, int layers, int n) {
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    if (column >= n) return;
    float albedo[97], passing[96];
    albedo[layers] = surface[column];
    for (int k = layers - 1; k >= 0; k--) {
        int at = k * n + column;
        float w = 0.99f * scattering[at], g = asymmetry[at];
        float gamma1 = 2 - w * (1.25f + 0.75f * g), gamma2 = 0.75f * w * (1 - g);
        float root = sqrtf(fmaxf(gamma1 * gamma1 - gamma2 * gamma2, 1e-8f)), decay = expf(-0.1f * depth[at] * root);
        float scale = 1 / (root * (1 + decay * decay) + gamma1 * (1 - decay * decay));
        float reflected = scale * gamma2 * (1 - decay * decay), transmitted = 2 * scale * root * decay;
        passing[k] = transmitted / (1 - reflected * albedo[k + 1]);
        albedo[k] = reflected + transmitted * passing[k] * albedo[k + 1];
    }
    float flux = 1361 * incoming[column];
    for (int k = 0; k <= layers; k++) {
        down[k * n + column] = flux;
        up[k * n + column] = flux * albedo[k];
        if (k < layers) flux *= passing[k];
    }
}

// with: customers=100000..4000000 parts=200000 brands=1000 first_day=400 last_day=1500 most=8e7 day=below:2500 customer=below:customers part=below:200000 cents=below:100000 nation=below:25 brand=below:1000
extern "C" __global__ void star_join_profit(const int* day, const int* customer, const int* part, const int* cents, const int* nation, const int* brand, unsigned long long* profit, int customers, int parts, int brands, int first_day, int last_day, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n) return;
    int when = day[row];
    if (when < first_day || when > last_day) return;
    int buyer = customer[row];
    if (buyer >= customers) return;
    int home = nation[buyer];
    if (home / 5 != 2) return;
    int item = part[row];
    if (item >= parts) return;
    int year = (when - first_day) / 365;
    int group = (year * 5 + home % 5) * brands + brand[item];
    atomicAdd(profit + 2 * group, (unsigned long long)cents[row]);
    atomicAdd(profit + 2 * group + 1, 1ull);
}

// A byte's low four bits are its class: 0 to 9 are digits, 10 is the point, 11 a sign, and the rest padding.
// with: width=6..24 most=3e8/width starts=rows:width
extern "C" __global__ void parse_decimal_fields(const unsigned char* text, const int* starts, double* values, unsigned char* valid, int n) {
    int field = blockIdx.x * blockDim.x + threadIdx.x;
    if (field >= n) return;
    unsigned long long mantissa = 0;
    int digits = 0, exponent = 0, points = 0;
    bool negative = false;
    for (int at = starts[field]; at < starts[field + 1]; at++) {
        int code = text[at] & 15;
        if (code < 10) {
            if (digits < 18) {
                mantissa = 10 * mantissa + code;
                exponent -= points > 0;
            } else {
                exponent += points == 0;
            }
            digits++;
        } else if (code == 10) {
            points++;
        } else if (code == 11 && digits == 0) {
            negative = true;
        }
    }
    double value = mantissa * exp10((double)exponent);
    values[field] = negative ? -value : value;
    valid[field] = digits > 0 && points < 2;
}

// with: length=16..200 query_terms=2..12 most=1.5e8/length starts=rows:length terms=below:2000 query=below:2000 k1=1.2 b=0.75 mean_length=length
extern "C" __global__ void rank_documents_bm25(const int* starts, const int* terms, const int* query, const float* rarity, const float* prior, float* scores, int query_terms, float k1, float b, float mean_length, int n) {
    int document = blockIdx.x * blockDim.x + threadIdx.x;
    if (document >= n) return;
    int wanted[12], seen[12];
    for (int q = 0; q < 12; q++) wanted[q] = q < query_terms ? query[q] : -1, seen[q] = 0;
    int begin = starts[document], end = starts[document + 1];
    for (int at = begin; at < end; at++) {
        int term = terms[at];
        for (int q = 0; q < 12; q++) seen[q] += term == wanted[q];
    }
    float damping = k1 * (1 - b + b * (end - begin) / mean_length), score = logf(prior[document]);
    for (int q = 0; q < 12; q++)
        if (seen[q]) score += rarity[wanted[q]] * seen[q] * (k1 + 1) / (seen[q] + damping);
    scores[document] = score;
}

// with: length=8..80 vertices=100000..4000000 most=1.6e7/length starts=rows:14 targets=below:vertices restart=0.1
extern "C" __global__ void weighted_random_walks(const int* starts, const int* targets, const float* acceptance, int* walks, int length, int vertices, float restart, unsigned seed, int n) {
    int walker = blockIdx.x * blockDim.x + threadIdx.x;
    if (walker >= n) return;
    unsigned state = seed + walker * 0x9e3779b9u;
    int origin = walker % vertices, at = origin;
    for (int step = 0; step < length; step++) {
        walks[walker * length + step] = at;
        int begin = starts[at], degree = starts[at + 1] - begin;
        if (degree == 0 || next_uniform(state) < restart) {
            at = origin;
            continue;
        }
        int edge = begin + next_bits(state) % degree;
        for (int tries = 0; tries < 4 && next_uniform(state) > acceptance[edge]; tries++)
            edge = begin + next_bits(state) % degree;
        at = targets[edge];
    }
}

// with: joints=6..12 obstacles=4..64 most=1e9/joints/(obstacles+10) margin=0.05
extern "C" __global__ void arm_clearance_costs(const float* angles, const float4* links, const float4* spheres, float* cost, float* tip, int joints, int obstacles, float margin, int n) {
    int pose = blockIdx.x * blockDim.x + threadIdx.x;
    if (pose >= n) return;
    float3 x = make_float3(1, 0, 0), y = make_float3(0, 1, 0), z = make_float3(0, 0, 1), origin = make_float3(0, 0, 0);
    float penalty = 0;
    for (int j = 0; j < joints; j++) {
        float4 link = links[j];
        float s, c, twist_sine = link.z, twist_cosine = sqrtf(1 - link.z * link.z);
        sincosf(6.2831853f * angles[pose * joints + j], &s, &c);
        float3 turned = c * y - s * x;
        x = c * x + s * y;
        origin = origin + 0.3f * link.x * x + 0.3f * link.y * z;
        y = twist_cosine * turned + twist_sine * z;
        z = twist_cosine * z - twist_sine * turned;
        for (int k = 0; k < obstacles; k++) {
            float4 sphere = spheres[k];
            float3 d = origin - xyz(sphere);
            float reach = 0.1f * (sphere.w + link.w) + margin;
            if (dot(d, d) < reach * reach) penalty += reach - sqrtf(dot(d, d));
        }
    }
    cost[pose] = penalty;
    tip[3 * pose] = origin.x, tip[3 * pose + 1] = origin.y, tip[3 * pose + 2] = origin.z;
}

// with: cameras=50..4000 most=5e6 camera_of=below:cameras point_of=near:4 huber=0.5
extern "C" __global__ void reprojection_jacobians(const int* camera_of, const int* point_of, const double* poses, const double* points, const double2* seen, double2* residuals, double* by_pose, double* by_point, double huber, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const double* camera = poses + 15 * camera_of[i];
    const double* point = points + 3 * point_of[i];
    double p[3];
    for (int r = 0; r < 3; r++) p[r] = camera[4 * r] * point[0] + camera[4 * r + 1] * point[1] + camera[4 * r + 2] * point[2] + camera[4 * r + 3];
    double focal = camera[12], k1 = 0.1 * camera[13], k2 = 0.01 * camera[14];
    double u[2] = {p[0] / p[2], p[1] / p[2]}, r2 = u[0] * u[0] + u[1] * u[1];
    double distortion = 1 + r2 * (k1 + k2 * r2), growth = 2 * k1 + 4 * k2 * r2;
    double ex = focal * distortion * u[0] - seen[i].x, ey = focal * distortion * u[1] - seen[i].y;
    double size = sqrt(ex * ex + ey * ey), weight = size > huber ? sqrt(huber / size) : 1;
    residuals[i] = make_double2(weight * ex, weight * ey);
    for (int r = 0; r < 2; r++) {
        double d[3];
        for (int k = 0; k < 2; k++) d[k] = weight * focal * ((r == k) * distortion + growth * u[r] * u[k]) / p[2];
        d[2] = -d[0] * u[0] - d[1] * u[1];
        for (int k = 0; k < 3; k++) {
            by_pose[(6 * r + k) * n + i] = d[k];
            by_pose[(6 * r + 3 + k) * n + i] = p[(k + 1) % 3] * d[(k + 2) % 3] - p[(k + 2) % 3] * d[(k + 1) % 3];
            by_point[(3 * r + k) * n + i] = d[0] * camera[k] + d[1] * camera[4 + k] + d[2] * camera[8 + k];
        }
    }
}

// with: levels=8..16 table_bits=14..19 most=2e7/levels growth=1.4
extern "C" __global__ void hash_grid_features(const float* positions, const float2* tables, float2* features, int levels, int table_bits, float growth, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float p[3] = {positions[3 * i], positions[3 * i + 1], positions[3 * i + 2]}, resolution = 16;
    const unsigned primes[3] = {1, 2654435761u, 805459861u};
    for (int level = 0; level < levels; level++, resolution *= growth) {
        const float2* table = tables + (level << table_bits);
        float2 sum = make_float2(0, 0);
        for (int corner = 0; corner < 8; corner++) {
            unsigned hash = 0;
            float weight = 1;
            for (int axis = 0; axis < 3; axis++) {
                float scaled = p[axis] * resolution, cell = floorf(scaled);
                int side = corner >> axis & 1;
                hash ^= ((unsigned)cell + side) * primes[axis];
                weight *= side ? scaled - cell : 1 - scaled + cell;
            }
            float2 entry = table[hash & ((1u << table_bits) - 1)];
            sum.x += weight * entry.x, sum.y += weight * entry.y;
        }
        features[level * n + i] = sum;
    }
}

// with: most=1.6e7 starts=rows:6 ring=near:6 rate=0.3
extern "C" __global__ void cotangent_mesh_fairing(const float4* vertices, const int* starts, const int* ring, float4* smoothed, float rate, int n) {
    int v = blockIdx.x * blockDim.x + threadIdx.x;
    if (v >= n) return;
    int begin = starts[v], end = starts[v + 1];
    float3 centre = xyz(vertices[v]), pull = make_float3(0, 0, 0);
    float3 previous = xyz(vertices[ring[end - 1]]) - centre;
    float weights = 1e-6f, area = 0;
    for (int k = begin; k < end; k++) {
        float3 next = xyz(vertices[ring[k]]) - centre, far = next - previous, normal = cross(previous, next);
        float doubled = sqrtf(dot(normal, normal)) + 1e-6f;
        float at_previous = fmaxf(-dot(previous, far) / doubled, 0), at_next = fmaxf(dot(next, far) / doubled, 0);
        pull = pull + at_previous * next + at_next * previous;
        weights += at_previous + at_next;
        area += doubled / 6;
        previous = next;
    }
    centre = centre + rate / weights * pull;
    smoothed[v] = make_float4(centre.x, centre.y, centre.z, area);
}

// with: entries=5..27 most=1e7/entries starts=rows:entries columns=near:entries damping=0.7
extern "C" __global__ void block_jacobi_sweep(const int* __restrict__ starts, const int* __restrict__ columns, const double* __restrict__ blocks, const double* __restrict__ inverse_diagonal, const double* __restrict__ rhs, const double* __restrict__ x, double* __restrict__ next, double damping, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n) return;
    double residual[3];
    for (int i = 0; i < 3; i++) residual[i] = rhs[3 * row + i];
    for (int k = starts[row]; k < starts[row + 1]; k++) {
        const double* block = blocks + (size_t)9 * k;
        const double* part = x + 3 * columns[k];
        for (int i = 0; i < 3; i++)
            for (int j = 0; j < 3; j++) residual[i] -= block[3 * i + j] * part[j];
    }
    for (int i = 0; i < 3; i++) {
        double step = 0;
        for (int j = 0; j < 3; j++) step += inverse_diagonal[9 * row + 3 * i + j] * residual[j];
        next[3 * row + i] = x[3 * row + i] + damping * step;
    }
}

// One thread has one bus of one outage scenario.
// with: buses=300..14000 most=2e7 starts=rows:4 other_end=below:buses outage=below:4*buses
extern "C" __global__ void power_flow_mismatch(const int* starts, const int* other_end, const double2* admittance, const int* outage, const double* magnitude, const double* phase, const double2* injection, double2* mismatch, int buses, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int scenario = i / buses, bus = i % buses, base = scenario * buses, lost = outage[scenario];
    double v = magnitude[i], theta = phase[i], active = 0, reactive = 0;
    for (int line = starts[bus]; line < starts[bus + 1]; line++) {
        if (line == lost) continue;
        int j = base + other_end[line];
        double2 y = admittance[line];
        double s, c, product = v * magnitude[j];
        sincos(theta - phase[j], &s, &c);
        active += v * v * y.x - product * (y.x * c + y.y * s);
        reactive -= v * v * y.y + product * (y.x * s - y.y * c);
    }
    mismatch[i] = make_double2(injection[bus].x - active, injection[bus].y - reactive);
}

// with: contacts=4..40 districts=400 most=1.6e8/contacts starts=rows:contacts met=near:contacts stage=below:4 rate=0.08
extern "C" __global__ void epidemic_agents_day(const int* stage, const int* starts, const int* met, const float* hours, const float* immunity, int* next_stage, int* new_cases, int districts, float rate, unsigned seed, int n) {
    enum { SUSCEPTIBLE, EXPOSED, INFECTIOUS, RECOVERED };
    int person = blockIdx.x * blockDim.x + threadIdx.x;
    if (person >= n) return;
    unsigned state = seed + person * 0x9e3779b9u;
    int now = stage[person];
    float draw = next_uniform(state);
    if (now == SUSCEPTIBLE) {
        float dose = 0;
        for (int k = starts[person]; k < starts[person + 1]; k++)
            if (stage[met[k]] == INFECTIOUS) dose += hours[k];
        if (draw > expf(-rate * dose * (1 - immunity[person]))) {
            now = EXPOSED;
            atomicAdd(new_cases + person % districts, 1);
        }
    } else if (draw < (now == EXPOSED ? 0.25f : now == INFECTIOUS ? 0.14f : 0.005f)) {
        now = (now + 1) % 4;
    }
    next_stage[person] = now;
}

// Arithmetic modulo the Mersenne prime 2^31 - 1.
__device__ __forceinline__ unsigned mersenne_fold(unsigned long long value) {
    value = (value & 0x7fffffff) + (value >> 31);
    unsigned folded = (value & 0x7fffffff) + (value >> 31);
    return min(folded, folded - 0x7fffffff);
}
__device__ __forceinline__ unsigned mersenne_fifth(unsigned x) {
    unsigned long long square = mersenne_fold((unsigned long long)x * x);
    unsigned long long fourth = mersenne_fold(square * square);
    return mersenne_fold(fourth * x);
}

// with: columns=8..64:8 full_rounds=8 partial_rounds=14 most=1e7/columns
extern "C" __global__ void sponge_hash_leaves(const unsigned* trace, const unsigned* constants, unsigned* digests, int columns, int full_rounds, int partial_rounds, int n) {
    int leaf = blockIdx.x * blockDim.x + threadIdx.x;
    if (leaf >= n) return;
    unsigned s[16] = {};
    for (int first = 0; first < columns; first += 8) {
        for (int k = 0; k < 8; k++) s[k] = mersenne_fold(trace[(first + k) * n + leaf]);
        for (int round = 0; round < full_rounds + partial_rounds; round++) {
            const unsigned* added = constants + 16 * round;
            s[0] = mersenne_fifth(mersenne_fold((unsigned long long)s[0] + added[0]));
            if (round < full_rounds / 2 || round >= full_rounds / 2 + partial_rounds) {
#pragma unroll
                for (int k = 1; k < 16; k++) s[k] = mersenne_fifth(mersenne_fold((unsigned long long)s[k] + added[k]));
            }
            unsigned long long sum = 0;
            for (int k = 0; k < 16; k++) sum += s[k];
            for (int k = 0; k < 16; k++) s[k] = mersenne_fold(sum + ((unsigned long long)s[k] << k));
        }
    }
    for (int k = 0; k < 8; k++) digests[8 * leaf + k] = s[k];
}

// with: width=3..8 side=256..2048:64 most=3e7/width/width beta=2.3
extern "C" __global__ void grid_visibilities(const float2* coordinates, const float2* visibilities, const float* weights, float* grid, int width, int side, float beta, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float u = coordinates[i].x * side, v = coordinates[i].y * side, reach = 0.5f * width;
    int left = ceilf(u - reach), top = ceilf(v - reach);
    float across[8];
    for (int k = 0; k < width; k++) {
        float z = (left + k - u) / reach;
        across[k] = expf(beta * width * (sqrtf(fmaxf(1 - z * z, 0)) - 1));
    }
    float2 value = visibilities[i];
    for (int j = 0; j < width; j++) {
        float z = (top + j - v) / reach;
        float down = weights[i] * expf(beta * width * (sqrtf(fmaxf(1 - z * z, 0)) - 1));
        int row = (top + j + side) % side;
        for (int k = 0; k < width; k++) {
            float* cell = grid + 2 * (row * side + (left + k + side) % side);
            atomicAdd(cell, value.x * down * across[k]);
            atomicAdd(cell + 1, value.y * down * across[k]);
        }
    }
}

// with: fields=8..40 vocabulary=20000..1000000 most=2.4e7/fields ids=below:vocabulary
extern "C" __global__ void factorisation_machine_clicks(const int* ids, const float* amounts, const float* linear, const float4* factors, float* probability, int fields, float bias, int n) {
    constexpr int QUADS = 4;
    int sample = blockIdx.x * blockDim.x + threadIdx.x;
    if (sample >= n) return;
    float4 sums[QUADS] = {};
    float logit = bias, squares = 0;
    for (int f = 0; f < fields; f++) {
        int id = ids[sample * fields + f];
        float amount = 0.05f * amounts[sample * fields + f];
        logit -= amount * linear[id];
        for (int q = 0; q < QUADS; q++) {
            float4 v = factors[id * QUADS + q];
            sums[q].x += amount * v.x, sums[q].y += amount * v.y, sums[q].z += amount * v.z, sums[q].w += amount * v.w;
            squares += amount * amount * (v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w);
        }
    }
    for (int q = 0; q < QUADS; q++) logit += 0.5f * (dot(xyz(sums[q]), xyz(sums[q])) + sums[q].w * sums[q].w);
    probability[sample] = 1 / (1 + expf(0.5f * squares - logit));
}

// with: iterations=8 most=7e6 shear=0.8 bulk=1.7 initial_yield=0.6 saturation=0.5 rate=4
extern "C" __global__ void plastic_return_mapping(const double* strain_step, const double* stress, const double* plastic, double* new_stress, double* new_plastic, int iterations, double shear, double bulk, double initial_yield, double saturation, double rate, int n) {
    int point = blockIdx.x * blockDim.x + threadIdx.x;
    if (point >= n) return;
    double s[6], e[6];
    for (int k = 0; k < 6; k++) s[k] = stress[k * n + point] - 0.5, e[k] = strain_step[k * n + point] - 0.5;
    double dilation = e[0] + e[1] + e[2], mean = (s[0] + s[1] + s[2]) / 3, norm = 0;
    for (int k = 0; k < 6; k++) {
        s[k] += k < 3 ? 2 * shear * (e[k] - dilation / 3) - mean : shear * e[k];
        norm += (k < 3 ? 1 : 2) * s[k] * s[k];
    }
    double trial = sqrt(1.5 * norm), history = plastic[point], slip = 0;
    for (int k = 0; k < iterations; k++) {
        double fading = saturation * exp(-rate * (history + slip));
        double excess = trial - 3 * shear * slip - (initial_yield + saturation - fading);
        if (excess < 1e-10) break;
        slip += excess / (3 * shear + rate * fading);
    }
    double scale = 1 - 3 * shear * slip / trial;
    for (int k = 0; k < 6; k++) new_stress[k * n + point] = scale * s[k] + (k < 3 ? mean + bulk * dilation : 0);
    new_plastic[point] = history + slip;
}
