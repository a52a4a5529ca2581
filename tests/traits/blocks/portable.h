// Lets the kernels beside this file build for NVIDIA and for AMD.

#ifdef __HIP__
#undef assert
#define assert(condition) ((condition) ? (void)0 : __builtin_trap())
#define __shfl_xor_sync(mask, value, gap) __shfl_xor(value, gap)
#endif

#define LINE(name) extern "C" __global__ void name(float* out, const float* in, int n)
#define PLANE(name) extern "C" __global__ void name(float* out, const float* in, int w, int h)

__device__ inline int along_x() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline int along_y() { return blockIdx.y * blockDim.y + threadIdx.y; }

__device__ inline float over_warp(float v) {
  for (int gap = 16; gap; gap >>= 1) v += __shfl_xor_sync(~0u, v, gap);
  return v;
}
