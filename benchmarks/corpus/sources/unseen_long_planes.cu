// Long 2-D and 3-D kernels from many fields, written without sight of the cost model.

__device__ __forceinline__ int clamped(int value, int count) { return min(max(value, 0), count - 1); }

// with: traces=32..512 samples=1500 most=3e8/traces spacing=5 interval=0.004 aperture=0.9
extern "C" __global__ void kirchhoff_time_migration(const float* gathers, const float2* stations, const float* velocity, float* image, int traces, int samples, float spacing, float interval, float aperture, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float line = nx * spacing, here = x * spacing, vertical = 0.4f * samples * interval * (y + 1) / ny;
    float slowness = 1 / (2500 + 1500.f * y / ny + 20 * velocity[y * nx + x]), sum = 0;
    for (int t = 0; t < traces; t++) {
        float midpoint = line * t / traces;
        float to_source = (here - midpoint + 300 * stations[t].x) * slowness, to_receiver = (here - midpoint - 300 * stations[t].y) * slowness;
        float time = sqrtf(vertical * vertical + to_source * to_source) + sqrtf(vertical * vertical + to_receiver * to_receiver);
        float position = time / interval, obliquity = 2 * vertical / time;
        if (position >= samples - 1 || obliquity < 1 - aperture) continue;
        int sample = position;
        const float* trace = gathers + t * samples + sample;
        sum += obliquity * rsqrtf(time) * (trace[0] + (position - sample) * (trace[1] - trace[0]));
    }
    image[y * nx + x] = sum;
}

// with: radius=2..7 pitch=(nx+31)//32*32 most=5e8/(2*radius+1)**2 regulariser=0.001
extern "C" __global__ void lucas_kanade_flow(const float* before, const float* after, float2* flow, int radius, int pitch, float regulariser, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float xx = regulariser, xy = 0, yy = regulariser, xt = 0, yt = 0;
    for (int j = -radius; j <= radius; j++) {
        int row = min(max(y + j, 1), ny - 2);
        for (int i = -radius; i <= radius; i++) {
            int at = row * pitch + min(max(x + i, 1), nx - 2);
            float gx = 0.5f * (before[at + 1] - before[at - 1]), gy = 0.5f * (before[at + pitch] - before[at - pitch]);
            float gt = after[at] - before[at];
            xx += gx * gx, xy += gx * gy, yy += gy * gy;
            xt += gx * gt, yt += gy * gt;
        }
    }
    float determinant = xx * yy - xy * xy;
    flow[y * nx + x] = make_float2((xy * yt - yy * xt) / determinant, (xy * xt - xx * yt) / determinant);
}

// with: radius=2..6 most=1.6e8/(radius+1)**2
extern "C" __global__ void kuwahara_paint(const uchar4* in, uchar4* out, int radius, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float count = (radius + 1) * (radius + 1), calmest = 1e30f;
    uchar4 result = in[y * nx + x];
    for (int quadrant = 0; quadrant < 4; quadrant++) {
        int left = quadrant & 1 ? x : x - radius, top = quadrant & 2 ? y : y - radius;
        int red = 0, green = 0, blue = 0, squares = 0;
        for (int j = 0; j <= radius; j++)
            for (int i = 0; i <= radius; i++) {
                uchar4 p = in[clamped(top + j, ny) * nx + clamped(left + i, nx)];
                red += p.x, green += p.y, blue += p.z;
                squares += p.x * p.x + p.y * p.y + p.z * p.z;
            }
        float r = red / count, g = green / count, b = blue / count;
        float variance = squares / count - r * r - g * g - b * b;
        if (variance < calmest) {
            calmest = variance;
            result.x = r, result.y = g, result.z = b;
        }
    }
    out[y * nx + x] = result;
}

// with: lights=4..64 most=min(3e8/lights,2e7) range=0.7
extern "C" __global__ void deferred_microfacet_lighting(const float4* normals, const uchar4* albedo, const float* depth, const float4* positions, const float4* colours, float4* out, int lights, float range, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    int at = y * nx + x;
    float4 m = normals[at];
    uchar4 paint = albedo[at];
    float px = (x + 0.5f) / nx, py = (y + 0.5f) / ny, pz = 0.1f * depth[at];
    float scale = rsqrtf(m.x * m.x + m.y * m.y + m.z * m.z), rough = m.w * m.w * m.w * m.w;
    float eye = rsqrtf(px * px + py * py + 4), vx = -px * eye, vy = -py * eye, vz = 2 * eye;
    m.x *= scale, m.y *= scale, m.z *= scale;
    float facing = fmaxf(m.x * vx + m.y * vy + m.z * vz, 1e-3f);
    float4 sum = make_float4(0, 0, 0, 1);
    for (int k = 0; k < lights; k++) {
        float lx = positions[k].x - px, ly = positions[k].y - py, lz = positions[k].z - pz, d2 = lx * lx + ly * ly + lz * lz;
        if (d2 > range * range) continue;
        float inverse = rsqrtf(d2 + 1e-6f), lit = (m.x * lx + m.y * ly + m.z * lz) * inverse;
        if (lit <= 0) continue;
        float hx = lx * inverse + vx, hy = ly * inverse + vy, hz = lz * inverse + vz, h = rsqrtf(hx * hx + hy * hy + hz * hz);
        float aligned = (m.x * hx + m.y * hy + m.z * hz) * h, grazing = 1 - (vx * hx + vy * hy + vz * hz) * h;
        float lobe = aligned * aligned * (rough - 1) + 1.0001f;
        float fresnel = 0.04f + 0.96f * grazing * grazing * grazing * grazing * grazing;
        float gloss = fresnel * rough / (12.566f * lobe * lobe * (lit + facing)), power = lit * colours[k].w / (d2 + 0.01f);
        sum.x += power * colours[k].x * (paint.x / 801.f + gloss);
        sum.y += power * colours[k].y * (paint.y / 801.f + gloss);
        sum.z += power * colours[k].z * (paint.z / 801.f + gloss);
    }
    out[at] = sum;
}

// with: most=2e7 feedback=0.9 reach=4
extern "C" __global__ void temporal_antialias_resolve(const float4* current, const float4* history, const float2* motion, const float* depth, float4* out, float feedback, float reach, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float mean[3] = {}, square[3] = {}, nearest = 1e30f;
    int front = y * nx + x;
    for (int j = -1; j <= 1; j++)
        for (int i = -1; i <= 1; i++) {
            int at = clamped(y + j, ny) * nx + clamped(x + i, nx);
            float4 p = current[at];
            float c[3] = {p.x, p.y, p.z};
            for (int k = 0; k < 3; k++) mean[k] += c[k] / 9, square[k] += c[k] * c[k] / 9;
            if (depth[at] < nearest) nearest = depth[at], front = at;
        }
    float u = x - reach * motion[front].x, v = y - reach * motion[front].y, past[3] = {};
    int left = floorf(u), top = floorf(v);
    for (int corner = 0; corner < 4; corner++) {
        float4 p = history[clamped(top + corner / 2, ny) * nx + clamped(left + corner % 2, nx)];
        float weight = (1 - fabsf(left + corner % 2 - u)) * (1 - fabsf(top + corner / 2 - v));
        past[0] += weight * p.x, past[1] += weight * p.y, past[2] += weight * p.z;
    }
    for (int k = 0; k < 3; k++) {
        float spread = sqrtf(fmaxf(square[k] - mean[k] * mean[k], 0));
        past[k] = feedback * fminf(fmaxf(past[k], mean[k] - spread), mean[k] + spread);
    }
    float4 now = current[y * nx + x];
    out[y * nx + x] = make_float4(past[0] + (1 - feedback) * now.x, past[1] + (1 - feedback) * now.y, past[2] + (1 - feedback) * now.z, now.w);
}

// with: most=5e7 cell=0.5 azimuth=5.5 zenith=0.8
extern "C" __global__ void terrain_slope_and_drainage(const float* height, float* slope, unsigned char* shade, unsigned char* outflow, float cell, float azimuth, float zenith, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float z[9];
    for (int k = 0; k < 9; k++) z[k] = height[clamped(y + k / 3 - 1, ny) * nx + clamped(x + k % 3 - 1, nx)];
    float east = (z[2] + 2 * z[5] + z[8] - z[0] - 2 * z[3] - z[6]) / (8 * cell);
    float south = (z[6] + 2 * z[7] + z[8] - z[0] - 2 * z[1] - z[2]) / (8 * cell);
    float tilt = atanf(sqrtf(east * east + south * south)), aspect = atan2f(south, -east);
    float light = cosf(zenith) * cosf(tilt) + sinf(zenith) * sinf(tilt) * cosf(azimuth - aspect), steepest = 0;
    int direction = 4;
    for (int k = 0; k < 9; k++) {
        float drop = (z[4] - z[k]) * (k % 2 ? 1 : 0.70710678f);
        if (drop > steepest) steepest = drop, direction = k;
    }
    slope[y * nx + x] = tilt * 57.29578f;
    shade[y * nx + x] = 255 * fmaxf(light, 0);
    outflow[y * nx + x] = direction;
}

// with: gauges=40..1200 most=7e8/gauges radius=0.25 power=1.7 lapse=0.3
extern "C" __global__ void interpolate_rain_gauges(const float4* readings, const float* elevation, const float* radar, float* rain, int gauges, float radius, float power, float lapse, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float east = (x + 0.5f) / nx, north = (y + 0.5f) / ny, altitude = elevation[y * nx + x];
    float sum = 0, weights = 0, closest = radius * radius;
    for (int g = 0; g < gauges; g++) {
        float4 gauge = readings[g];
        float d2 = (gauge.x - east) * (gauge.x - east) + (gauge.y - north) * (gauge.y - north);
        if (d2 >= radius * radius) continue;
        float weight = __powf(d2 + 1e-8f, -0.5f * power);
        sum += weight * gauge.w * (1 + lapse * (altitude - gauge.z));
        weights += weight;
        closest = fminf(closest, d2);
    }
    float trust = 1 - sqrtf(closest) / radius, remote = radar[y * nx + x];
    rain[y * nx + x] = weights > 0 ? trust * sum / weights + (1 - trust) * remote : remote;
}

// One thread has a block of 4 by 4 pixels. The reference frame has a border as wide as the search.
// with: search=2..8 pitch=4*nx+2*search most=1.5e8/(2*search+1)**2 penalty=4
extern "C" __global__ void search_motion_vectors(const unsigned char* frame, const unsigned char* reference, short2* vectors, int* costs, int search, int pitch, int penalty, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    int own[16];
    for (int k = 0; k < 16; k++) own[k] = frame[(4 * y + k / 4) * pitch + 4 * x + k % 4];
    int best = 1 << 30;
    short2 chosen = make_short2(0, 0);
    for (int dy = -search; dy <= search; dy++)
        for (int dx = -search; dx <= search; dx++) {
            const unsigned char* candidate = reference + (4 * y + search + dy) * pitch + 4 * x + search + dx;
            int cost = penalty * (abs(dx) + abs(dy));
            for (int k = 0; k < 16; k++) cost += abs(own[k] - candidate[k / 4 * pitch + k % 4]);
            if (cost < best) best = cost, chosen = make_short2(dx, dy);
        }
    vectors[y * nx + x] = chosen;
    costs[y * nx + x] = best;
}

// The state is density, two momenta, two components of the field, and energy. Returns the fastest wave's speed.
template <int AXIS> __device__ __forceinline__ double plasma_flux(const double* q, double gamma, double* flux) {
    double u = q[1] / q[0], v = q[2] / q[0], along = AXIS ? v : u, field = q[3 + AXIS];
    double magnetic = 0.5 * (q[3] * q[3] + q[4] * q[4]);
    double pressure = fmax((gamma - 1) * (q[5] - 0.5 * (q[1] * u + q[2] * v) - magnetic), 1e-8);
    flux[0] = q[1 + AXIS];
    flux[1] = q[1] * along - field * q[3];
    flux[2] = q[2] * along - field * q[4];
    flux[1 + AXIS] += pressure + magnetic;
    flux[3] = q[3] * along - field * u;
    flux[4] = q[4] * along - field * v;
    flux[5] = (q[5] + pressure + magnetic) * along - field * (u * q[3] + v * q[4]);
    return fabs(along) + sqrt((gamma * pressure + 2 * magnetic) / q[0]);
}

// with: pitch=nx+2 plane=(nx+2)*(ny+2) most=1e7 gamma=1.6667 courant=0.01
extern "C" __global__ void magnetised_rusanov_step(const double* __restrict__ state, double* __restrict__ next, int pitch, int plane, double gamma, double courant, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    int at = (y + 1) * pitch + x + 1;
    double own[6], own_flux[6], change[6] = {};
    for (int k = 0; k < 6; k++) own[k] = state[k * plane + at];
#pragma unroll
    for (int axis = 0; axis < 2; axis++) {
        double own_speed = axis ? plasma_flux<1>(own, gamma, own_flux) : plasma_flux<0>(own, gamma, own_flux);
        for (int side = -1; side <= 1; side += 2) {
            double other[6], flux[6];
            for (int k = 0; k < 6; k++) other[k] = state[k * plane + at + side * (axis ? pitch : 1)];
            double speed = fmax(own_speed, axis ? plasma_flux<1>(other, gamma, flux) : plasma_flux<0>(other, gamma, flux));
            for (int k = 0; k < 6; k++) change[k] += speed * (other[k] - own[k]) - side * (own_flux[k] + flux[k]);
        }
    }
    for (int k = 0; k < 6; k++) next[k * plane + at] = own[k] + 0.5 * courant * change[k];
}

// with: points=32..1000 most=3e8/points pixel=0.008 wavelength=0.000532
extern "C" __global__ void point_cloud_hologram(const float4* cloud, const float* aberration, unsigned char* phase, float* amplitude, int points, float pixel, float wavelength, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float re = 0, im = 0, steepest = wavelength / (2 * pixel);
    for (int p = 0; p < points; p++) {
        float4 point = cloud[p];
        float dx = (x - point.x * nx) * pixel, dy = (y - point.y * ny) * pixel, z = 200 + 100 * point.z;
        if (fmaxf(fabsf(dx), fabsf(dy)) > steepest * z) continue;
        float s, c;
        sincospif((dx * dx + dy * dy) / (wavelength * z), &s, &c);
        re += point.w * c, im += point.w * s;
    }
    float turns = atan2f(im, re) / 6.2831853f + aberration[y * nx + x];
    phase[y * nx + x] = __float2int_rd(256 * turns) & 255;
    amplitude[y * nx + x] = sqrtf(re * re + im * im);
}

// with: numeric=4..48 categorical=2..24 most=3e8/(numeric+categorical) left_codes=below:6 right_codes=below:6
extern "C" __global__ void gower_record_distances(const float* left, const float* right, const int* left_codes, const int* right_codes, const float* inverse_range, float* distances, int numeric, int categorical, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    float sum = 0;
    int compared = numeric;
    for (int k = 0; k < numeric; k++) sum += fabsf(left[y * numeric + k] - right[x * numeric + k]) * inverse_range[k];
    for (int k = 0; k < categorical; k++) {
        int a = left_codes[y * categorical + k], b = right_codes[x * categorical + k];
        // Code 0 is a missing answer.
        if (a == 0 || b == 0) continue;
        sum += a != b;
        compared++;
    }
    distances[y * nx + x] = sum / compared;
}

// One thread packs a block of 4 by 4 texels into two colours and sixteen indices.
// with: pitch=4*nx most=1.4e7
extern "C" __global__ void compress_texture_blocks(const uchar4* texels, uint2* blocks, int pitch, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    int colour[16][3], low[3] = {255, 255, 255}, high[3] = {};
    for (int k = 0; k < 16; k++) {
        uchar4 t = texels[(4 * y + k / 4) * pitch + 4 * x + k % 4];
        colour[k][0] = t.x, colour[k][1] = t.y, colour[k][2] = t.z;
        for (int c = 0; c < 3; c++) low[c] = min(low[c], colour[k][c]), high[c] = max(high[c], colour[k][c]);
    }
    int length = 1;
    for (int c = 0; c < 3; c++) {
        int inset = (high[c] - low[c]) / 16;
        low[c] += inset, high[c] -= inset;
        length += (high[c] - low[c]) * (high[c] - low[c]);
    }
    unsigned indices = 0;
    for (int k = 0; k < 16; k++) {
        int along = 0;
        for (int c = 0; c < 3; c++) along += (colour[k][c] - low[c]) * (high[c] - low[c]);
        int step = clamped(__float2int_rn(3.f * along / length), 4);
        indices |= (0x2du >> 2 * step & 3) << 2 * k;
    }
    unsigned first = high[0] >> 3 << 11 | high[1] >> 2 << 5 | high[2] >> 3, second = low[0] >> 3 << 11 | low[1] >> 2 << 5 | low[2] >> 3;
    blocks[y * nx + x] = make_uint2(first | second << 16, indices);
}

// with: cell=4..16:2 bins=9 channels=3 most=3e7
extern "C" __global__ void oriented_gradient_cells(const unsigned char* image, float* histograms, int cell, int bins, int channels, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= nx - 1 || y >= ny - 1) return;
    const unsigned char* at = image + (y * nx + x) * channels;
    float gx = 0, gy = 0, strongest = 0;
    for (int c = 0; c < channels; c++) {
        float dx = at[c + channels] - at[c - channels], dy = at[c + nx * channels] - at[c - nx * channels];
        if (dx * dx + dy * dy > strongest) strongest = dx * dx + dy * dy, gx = dx, gy = dy;
    }
    float position = (atan2f(gy, gx) / 3.14159265f + 2) * bins, size = sqrtf(strongest);
    int bin = position;
    float* histogram = histograms + (y / cell * ((nx + cell - 1) / cell) + x / cell) * bins;
    atomicAdd(histogram + bin % bins, size * (bin + 1 - position));
    atomicAdd(histogram + (bin + 1) % bins, size * (position - bin));
}

// A household with wealth x and income y picks what to save.
// with: choices=16..256 most=1e8/choices interest=1.03 discount=0.96 aversion=2.5
extern "C" __global__ void bellman_savings_update(const double* expected, const double* income, double* value, int* policy, int choices, double interest, double discount, double aversion, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    const double richest = 20;
    double cash = interest * richest * x / nx + income[y], best = -1e300;
    int chosen = 0;
    for (int k = 0; k < choices; k++) {
        double consumption = cash - richest * k / choices;
        if (consumption <= 0) break;
        double worth = pow(consumption, 1 - aversion) / (1 - aversion) + discount * expected[y * choices + k];
        if (worth > best) best = worth, chosen = k;
    }
    value[y * nx + x] = best;
    policy[y * nx + x] = chosen;
}

// with: scenes=6..36 bands=4 most=1.25e8/scenes cloudiest=150
extern "C" __global__ void greenest_pixel_composite(const unsigned short* stack, const unsigned char* cloud, unsigned short* composite, float* greenness, int scenes, int bands, int cloudiest, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    size_t plane = (size_t)nx * ny, at = (size_t)y * nx + x;
    float best = -2;
    int chosen = 0;
    for (int s = 0; s < scenes; s++) {
        if (cloud[s * plane + at] > cloudiest) continue;
        float red = stack[(s * bands + 2) * plane + at], infrared = stack[(s * bands + 3) * plane + at];
        float index = (infrared - red) / (infrared + red + 1);
        if (index > best) best = index, chosen = s;
    }
    for (int b = 0; b < bands; b++) composite[b * plane + at] = stack[(chosen * bands + b) * plane + at];
    greenness[at] = best;
}

// with: inputs=8..64:8 size=4 stride=2 width=nx//2+1 height=ny//2+1 most=2.5e8/inputs leak=0.2
extern "C" __global__ void transposed_convolution_layer(const float* __restrict__ in, const float* __restrict__ weights, const float* __restrict__ bias, float* __restrict__ out, int inputs, int size, int stride, int width, int height, float leak, int nx, int ny, int nz) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x >= nx || y >= ny || z >= nz) return;
    int pad = (size - stride) / 2;
    float sum = bias[z];
    for (int j = (y + pad) % stride; j < size; j += stride) {
        int row = (y + pad - j) / stride;
        if (row < 0 || row >= height) continue;
        for (int i = (x + pad) % stride; i < size; i += stride) {
            int column = (x + pad - i) / stride;
            if (column < 0 || column >= width) continue;
            for (int c = 0; c < inputs; c++) sum += in[(c * height + row) * width + column] * weights[((z * inputs + c) * size + j) * size + i];
        }
    }
    out[(z * ny + y) * nx + x] = sum > 0 ? sum : leak * sum;
}

// with: row=nx+2 slab=(nx+2)*(ny+2) most=3e7 storage=0.1 relaxation=0.8
extern "C" __global__ void groundwater_pressure_sweep(const double* __restrict__ head, const double* __restrict__ conductivity, const double* __restrict__ wells, double* __restrict__ next, int row, int slab, double storage, double relaxation, int nx, int ny, int nz) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x >= nx || y >= ny || z >= nz) return;
    int at = (z + 1) * slab + (y + 1) * row + x + 1;
    int offsets[6] = {-1, 1, -row, row, -slab, slab};
    double own = conductivity[at], level = head[at];
    double diagonal = storage, inflow = wells[at] + storage * level;
    for (int face = 0; face < 6; face++) {
        double other = conductivity[at + offsets[face]];
        double transmissibility = 2 * own * other / (own + other);
        diagonal += transmissibility;
        inflow += transmissibility * head[at + offsets[face]];
    }
    next[at] = level + relaxation * (inflow / diagonal - level);
}

// with: most=3e7 reach=3 normaliser=0.5
extern "C" __global__ void demons_registration_step(const float* fixed, const float* moving, const float* field, float* updated, float reach, float normaliser, int nx, int ny, int nz) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x >= nx || y >= ny || z >= nz) return;
    int voxels = nx * ny * nz, at = (z * ny + y) * nx + x;
    float shift[3] = {field[at], field[voxels + at], field[2 * voxels + at]};
    float u = x + reach * shift[0], v = y + reach * shift[1], w = z + reach * shift[2], warped = 0;
    for (int corner = 0; corner < 8; corner++) {
        int i = (int)floorf(u) + (corner & 1), j = (int)floorf(v) + (corner >> 1 & 1), k = (int)floorf(w) + (corner >> 2);
        float weight = (1 - fabsf(i - u)) * (1 - fabsf(j - v)) * (1 - fabsf(k - w));
        warped += weight * moving[(clamped(k, nz) * ny + clamped(j, ny)) * nx + clamped(i, nx)];
    }
    float gradient[3] = {
        fixed[at + (x < nx - 1)] - fixed[at - (x > 0)],
        fixed[at + (y < ny - 1) * nx] - fixed[at - (y > 0) * nx],
        fixed[at + (z < nz - 1) * nx * ny] - fixed[at - (z > 0) * nx * ny],
    };
    float difference = fixed[at] - warped, scale = normaliser * difference * difference + 1e-6f;
    for (int k = 0; k < 3; k++) scale += 0.25f * gradient[k] * gradient[k];
    for (int k = 0; k < 3; k++) updated[k * voxels + at] = shift[k] + 0.5f * difference * gradient[k] / scale;
}
