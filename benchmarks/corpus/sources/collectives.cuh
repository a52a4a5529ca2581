// Reductions that are right for any block of whole waves. Every thread gets the result.
#pragma once
#include <cuda_fp16.h>

struct Sum {
    template <class T> __device__ T operator()(T a, T b) const { return a + b; }
};
struct Maximum {
    template <class T> __device__ T operator()(T a, T b) const { return a > b ? a : b; }
};

template <class T, class Op> __device__ __forceinline__ T wave_reduce(T value, Op op) {
    for (int offset = 16; offset > 0; offset /= 2) value = op(value, __shfl_xor_sync(~0u, value, offset));
    return value;
}

template <class T, class Op> __device__ __forceinline__ T block_reduce(T value, Op op, T identity) {
    __shared__ T partials[32];
    int lane = threadIdx.x % 32;
    value = wave_reduce(value, op);
    __syncthreads();
    if (lane == 0) partials[threadIdx.x / 32] = value;
    __syncthreads();
    return wave_reduce(lane < blockDim.x / 32 ? partials[lane] : identity, op);
}

// For a power of two, with a slot for each thread.
template <class T, class Op> __device__ __forceinline__ T tree_reduce(T value, Op op, T* slots) {
    __syncthreads();
    slots[threadIdx.x] = value;
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) slots[threadIdx.x] = op(slots[threadIdx.x], slots[threadIdx.x + half]);
    }
    __syncthreads();
    return slots[0];
}
