// Fills a buffer with one of the patterns that buffers.py names.
#include <cuda_fp16.h>

enum Pattern { ZEROS, BITS, FLOATS, DOUBLES, HALVES, BELOW, NEAR, ROWS, SKEWED };

__device__ unsigned scramble(unsigned v) {
    v = (v ^ v >> 16) * 0x7feb352du;
    v = (v ^ v >> 15) * 0x846ca68bu;
    return v ^ v >> 16;
}

extern "C" __global__ void fill(unsigned* out, unsigned words, int pattern, unsigned amount, unsigned n, unsigned seed) {
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < words; i += gridDim.x * blockDim.x) {
        unsigned bits = scramble(i + seed * 0x9e3779b9u), word = 0;
        float uniform = 0.01f + 0.99f * (bits >> 8) / 16777216;
        switch (pattern) {
            case BITS: word = bits; break;
            case FLOATS: word = __float_as_uint(uniform); break;
            case DOUBLES: word = i % 2 ? __double2hiint(uniform) : bits; break;
            case HALVES: word = 0x10001u * __half_as_ushort(__float2half(uniform)); break;
            case BELOW: word = bits % amount; break;
            // The columns of a banded matrix with `amount` entries a row.
            case NEAR: word = (i / amount + bits % 256) % n; break;
            // Where rows start, if they have `amount` entries on average.
            case ROWS: word = i * amount + bits % amount; break;
            // The same, but one row in 256 holds half of the entries.
            case SKEWED: {
                unsigned long_row = scramble(i / 256) % 256;
                word = (i / 256 * 256 + i) * (amount / 2) + (i % 256 > long_row ? 256 * (amount / 2) : 0);
            }
        }
        out[i] = word;
    }
}
