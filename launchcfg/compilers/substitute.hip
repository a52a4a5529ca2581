// The common part of HIP's device API, on clang's built-ins. See substitutes.py.
#pragma once

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define LAUNCHCFG_BOUNDS(threads, waves, ...) \
    __attribute__((amdgpu_flat_work_group_size(1, threads), amdgpu_waves_per_eu(waves)))
#define __launch_bounds__(...) LAUNCHCFG_BOUNDS(__VA_ARGS__, 1, 1)
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define LAUNCHCFG_INLINE static __device__ __forceinline__

#include <stddef.h>
#include <stdint.h>

typedef unsigned int uint;

// Vectors

#define LAUNCHCFG_VECTORS(name, T) \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; }; \
    struct name##3 { T x, y, z; }; \
    struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; }; \
    constexpr name##2 make_##name##2(T x, T y) { return {x, y}; } \
    constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
    constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
LAUNCHCFG_VECTORS(char, signed char)
LAUNCHCFG_VECTORS(uchar, unsigned char)
LAUNCHCFG_VECTORS(short, short)
LAUNCHCFG_VECTORS(ushort, unsigned short)
LAUNCHCFG_VECTORS(int, int)
LAUNCHCFG_VECTORS(uint, unsigned)
LAUNCHCFG_VECTORS(float, float)
LAUNCHCFG_VECTORS(double, double)

// Indices

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

#include <hip/hip_runtime_api.h>

// Objects, not macros, because host code names its own variables `blockDim` and `gridDim`.
#define LAUNCHCFG_AXIS(axis, value) \
    __declspec(property(get = get_##axis)) unsigned axis; \
    LAUNCHCFG_INLINE unsigned get_##axis() { return value(axis); }
#define LAUNCHCFG_INDEX(name, value) \
    static constexpr struct { \
        LAUNCHCFG_AXIS(x, value) LAUNCHCFG_AXIS(y, value) LAUNCHCFG_AXIS(z, value) \
        __device__ operator dim3() const { return dim3(x, y, z); } \
    } name{};
#define LAUNCHCFG_THREAD(axis) __builtin_amdgcn_workitem_id_##axis()
#define LAUNCHCFG_BLOCK(axis) __builtin_amdgcn_workgroup_id_##axis()
#define LAUNCHCFG_THREADS(axis) __builtin_amdgcn_workgroup_size_##axis()
#define LAUNCHCFG_BLOCKS(axis) __builtin_amdgcn_grid_size_##axis() / LAUNCHCFG_THREADS(axis)
LAUNCHCFG_INDEX(threadIdx, LAUNCHCFG_THREAD)
LAUNCHCFG_INDEX(blockIdx, LAUNCHCFG_BLOCK)
LAUNCHCFG_INDEX(blockDim, LAUNCHCFG_THREADS)
LAUNCHCFG_INDEX(gridDim, LAUNCHCFG_BLOCKS)
#if __has_builtin(__builtin_amdgcn_wavefrontsize)
#define warpSize (int(__builtin_amdgcn_wavefrontsize()))
#else
#define warpSize __AMDGCN_WAVEFRONT_SIZE
#endif

#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

// Synchronisation

LAUNCHCFG_INLINE void __threadfence_block()
{
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
}
LAUNCHCFG_INLINE void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
LAUNCHCFG_INLINE void __syncthreads()
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

#define LAUNCHCFG_ATOMIC(name, operation, T) \
    LAUNCHCFG_INLINE T name(T* address, T value) \
    { \
        return __hip_atomic_##operation( \
            address, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); \
    }
#define LAUNCHCFG_INTEGER_ATOMICS(T) \
    LAUNCHCFG_ATOMIC(atomicAdd, fetch_add, T) \
    LAUNCHCFG_ATOMIC(atomicMin, fetch_min, T) \
    LAUNCHCFG_ATOMIC(atomicMax, fetch_max, T) \
    LAUNCHCFG_ATOMIC(atomicAnd, fetch_and, T) \
    LAUNCHCFG_ATOMIC(atomicOr, fetch_or, T) \
    LAUNCHCFG_ATOMIC(atomicXor, fetch_xor, T) \
    LAUNCHCFG_ATOMIC(atomicExch, exchange, T) \
    LAUNCHCFG_INLINE T atomicSub(T* address, T value) { return atomicAdd(address, -value); } \
    LAUNCHCFG_INLINE T atomicCAS(T* address, T seen, T value) \
    { \
        __hip_atomic_compare_exchange_strong( \
            address, &seen, value, __ATOMIC_RELAXED, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); \
        return seen; \
    }
LAUNCHCFG_INTEGER_ATOMICS(int)
LAUNCHCFG_INTEGER_ATOMICS(unsigned)
LAUNCHCFG_INTEGER_ATOMICS(unsigned long long)
LAUNCHCFG_ATOMIC(atomicAdd, fetch_add, float)
LAUNCHCFG_ATOMIC(atomicAdd, fetch_add, double)

// Exchange within a wave

LAUNCHCFG_INLINE int __lane_id()
{
    return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
}
template <class T> LAUNCHCFG_INLINE T launchcfg_from_lane(T value, int lane)
{
    int words[(sizeof(T) + 3) / 4] = {};
    __builtin_memcpy(words, &value, sizeof(T));
    for (int& word : words)
        word = __builtin_amdgcn_ds_bpermute(4 * lane, word);
    __builtin_memcpy(&value, words, sizeof(T));
    return value;
}
template <class T> LAUNCHCFG_INLINE T __shfl(T value, int lane, int width = warpSize)
{
    return launchcfg_from_lane(value, (__lane_id() & -width) + (lane & (width - 1)));
}
template <class T> LAUNCHCFG_INLINE T __shfl_down(T value, int step, int width = warpSize)
{
    int own = __lane_id();
    return launchcfg_from_lane(value, (own & (width - 1)) + step < width ? own + step : own);
}
template <class T> LAUNCHCFG_INLINE T __shfl_up(T value, int step, int width = warpSize)
{
    int own = __lane_id();
    return launchcfg_from_lane(value, (own & (width - 1)) >= step ? own - step : own);
}
template <class T> LAUNCHCFG_INLINE T __shfl_xor(T value, int mask, int width = warpSize)
{
    int own = __lane_id();
    return launchcfg_from_lane(value, (own ^ mask) < (own & -width) + width ? own ^ mask : own);
}

// Arithmetic

#define LAUNCHCFG_REAL(name, float_parameters, double_parameters, arguments) \
    LAUNCHCFG_INLINE float name##f float_parameters { return __builtin_##name##f arguments; } \
    LAUNCHCFG_INLINE float name float_parameters { return __builtin_##name##f arguments; } \
    LAUNCHCFG_INLINE double name double_parameters { return __builtin_##name arguments; }
#define LAUNCHCFG_UNARY(name) LAUNCHCFG_REAL(name, (float x), (double x), (x))
#define LAUNCHCFG_BINARY(name) \
    LAUNCHCFG_REAL(name, (float x, float y), (double x, double y), (x, y))
LAUNCHCFG_UNARY(ceil)
LAUNCHCFG_UNARY(fabs)
LAUNCHCFG_UNARY(floor)
LAUNCHCFG_UNARY(rint)
LAUNCHCFG_UNARY(round)
LAUNCHCFG_UNARY(sqrt)
LAUNCHCFG_UNARY(trunc)
LAUNCHCFG_BINARY(copysign)
LAUNCHCFG_BINARY(fmax)
LAUNCHCFG_BINARY(fmin)
LAUNCHCFG_REAL(fma, (float x, float y, float z), (double x, double y, double z), (x, y, z))
LAUNCHCFG_INLINE float rsqrtf(float x) { return 1.0f / sqrtf(x); }

// Older releases of LLVM turn these into the hardware's approximations.
#if __clang_major__ >= 17
LAUNCHCFG_INLINE float expf(float x) { return __builtin_expf(x); }
LAUNCHCFG_INLINE float exp2f(float x) { return __builtin_exp2f(x); }
LAUNCHCFG_INLINE float logf(float x) { return __builtin_logf(x); }
LAUNCHCFG_INLINE float log2f(float x) { return __builtin_log2f(x); }
#endif

template <class A, class B> LAUNCHCFG_INLINE auto min(A a, B b) -> decltype(a + b)
{
    return b < a || a != a ? b : a;
}
template <class A, class B> LAUNCHCFG_INLINE auto max(A a, B b) -> decltype(a + b)
{
    return a < b || a != a ? b : a;
}
template <class T> LAUNCHCFG_INLINE T __ldg(const T* address) { return *address; }
LAUNCHCFG_INLINE int abs(int x) { return __builtin_abs(x); }
LAUNCHCFG_INLINE float abs(float x) { return fabs(x); }
LAUNCHCFG_INLINE double abs(double x) { return fabs(x); }
LAUNCHCFG_INLINE int __popc(unsigned x) { return __builtin_popcount(x); }
LAUNCHCFG_INLINE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
LAUNCHCFG_INLINE int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
LAUNCHCFG_INLINE float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
