// The fastest that a device copies and multiplies.

__kernel void ceiling_copy(__global const float4* in, __global float4* out)
{
    out[get_global_id(0)] = in[get_global_id(0)];
}

// 64 multiply-adds a round, in vectors so that a CPU uses its whole width.
__kernel void ceiling_fma(__global float* out, float factor, int rounds)
{
    float8 a = (float8)(0, 1, 2, 3, 4, 5, 6, 7) + (float)get_local_id(0);
    float8 b = a + 8, c = a + 16, d = a + 24, e = a + 32, f = a + 40, g = a + 48, h = a + 56;
    for (int step = 0; step < rounds; step++) {
        a = a * factor + 1.0f;
        b = b * factor + 1.0f;
        c = c * factor + 1.0f;
        d = d * factor + 1.0f;
        e = e * factor + 1.0f;
        f = f * factor + 1.0f;
        g = g * factor + 1.0f;
        h = h * factor + 1.0f;
    }
    float8 sum = a + b + c + d + e + f + g + h;
    out[get_global_id(0)] = dot(sum.lo + sum.hi, (float4)1.0f);
}
