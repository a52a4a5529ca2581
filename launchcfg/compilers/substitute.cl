// The common built-in functions of OpenCL C for AMD and NVIDIA, on clang's. See substitutes.py.

#define LAUNCHCFG_INLINE inline __attribute__((overloadable, always_inline))
#define LAUNCHCFG_INDEX(name, builtin, beyond) \
    LAUNCHCFG_INLINE size_t name(uint axis) \
    { \
        return axis == 0 ? builtin##_x() : axis == 1 ? builtin##_y() \
             : axis == 2 ? builtin##_z() : beyond; \
    }

#ifdef __AMDGCN__

LAUNCHCFG_INDEX(get_local_id, __builtin_amdgcn_workitem_id, 0)
LAUNCHCFG_INDEX(get_group_id, __builtin_amdgcn_workgroup_id, 0)
LAUNCHCFG_INDEX(get_local_size, __builtin_amdgcn_workgroup_size, 1)
LAUNCHCFG_INDEX(get_global_size, __builtin_amdgcn_grid_size, 1)
LAUNCHCFG_INLINE size_t get_num_groups(uint axis)
{
    return (uint)get_global_size(axis) / (uint)get_local_size(axis);
}
LAUNCHCFG_INLINE void mem_fence(cl_mem_fence_flags flags)
{
    __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup");
}
LAUNCHCFG_INLINE void barrier(cl_mem_fence_flags flags)
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

#else

LAUNCHCFG_INDEX(get_local_id, __nvvm_read_ptx_sreg_tid, 0)
LAUNCHCFG_INDEX(get_group_id, __nvvm_read_ptx_sreg_ctaid, 0)
LAUNCHCFG_INDEX(get_local_size, __nvvm_read_ptx_sreg_ntid, 1)
LAUNCHCFG_INDEX(get_num_groups, __nvvm_read_ptx_sreg_nctaid, 1)
LAUNCHCFG_INLINE size_t get_global_size(uint axis)
{
    return get_num_groups(axis) * get_local_size(axis);
}
LAUNCHCFG_INLINE void mem_fence(cl_mem_fence_flags flags) { __nvvm_membar_cta(); }
LAUNCHCFG_INLINE void barrier(cl_mem_fence_flags flags) { __syncthreads(); }

#endif

// launchcfg launches with no global offset.
LAUNCHCFG_INLINE size_t get_global_offset(uint axis) { return 0; }
LAUNCHCFG_INLINE size_t get_global_id(uint axis)
{
    return get_group_id(axis) * get_local_size(axis) + get_local_id(axis);
}
LAUNCHCFG_INLINE void work_group_barrier(cl_mem_fence_flags flags) { barrier(flags); }

#define LAUNCHCFG_ATOMIC(name, operation, space, T) \
    LAUNCHCFG_INLINE T name(volatile space T* address, T value) \
    { \
        return __atomic_##operation(address, value, __ATOMIC_RELAXED); \
    }
#define LAUNCHCFG_ATOMICS(space, T) \
    LAUNCHCFG_ATOMIC(atomic_add, fetch_add, space, T) \
    LAUNCHCFG_ATOMIC(atomic_sub, fetch_sub, space, T) \
    LAUNCHCFG_ATOMIC(atomic_min, fetch_min, space, T) \
    LAUNCHCFG_ATOMIC(atomic_max, fetch_max, space, T) \
    LAUNCHCFG_ATOMIC(atomic_and, fetch_and, space, T) \
    LAUNCHCFG_ATOMIC(atomic_or, fetch_or, space, T) \
    LAUNCHCFG_ATOMIC(atomic_xor, fetch_xor, space, T) \
    LAUNCHCFG_ATOMIC(atomic_xchg, exchange_n, space, T) \
    LAUNCHCFG_INLINE T atomic_inc(volatile space T* address) { return atomic_add(address, (T)1); } \
    LAUNCHCFG_INLINE T atomic_dec(volatile space T* address) { return atomic_sub(address, (T)1); } \
    LAUNCHCFG_INLINE T atomic_cmpxchg(volatile space T* address, T seen, T value) \
    { \
        return __sync_val_compare_and_swap(address, seen, value); \
    }
LAUNCHCFG_ATOMICS(global, int)
LAUNCHCFG_ATOMICS(global, uint)
LAUNCHCFG_ATOMICS(local, int)
LAUNCHCFG_ATOMICS(local, uint)

#define LAUNCHCFG_ORDERED(T) \
    LAUNCHCFG_INLINE T min(T x, T y) { return y < x ? y : x; } \
    LAUNCHCFG_INLINE T max(T x, T y) { return x < y ? y : x; } \
    LAUNCHCFG_INLINE T clamp(T x, T low, T high) { return min(max(x, low), high); }
LAUNCHCFG_ORDERED(int)
LAUNCHCFG_ORDERED(uint)
LAUNCHCFG_ORDERED(long)
LAUNCHCFG_ORDERED(ulong)
LAUNCHCFG_INLINE uint abs(int x) { return x < 0 ? -(uint)x : x; }

#define LAUNCHCFG_UNARY(name, T, suffix) \
    LAUNCHCFG_INLINE T name(T x) { return __builtin_##name##suffix(x); }
#define LAUNCHCFG_REAL(T, suffix) \
    LAUNCHCFG_ORDERED(T) \
    LAUNCHCFG_UNARY(ceil, T, suffix) \
    LAUNCHCFG_UNARY(fabs, T, suffix) \
    LAUNCHCFG_UNARY(floor, T, suffix) \
    LAUNCHCFG_UNARY(rint, T, suffix) \
    LAUNCHCFG_UNARY(round, T, suffix) \
    LAUNCHCFG_UNARY(sqrt, T, suffix) \
    LAUNCHCFG_UNARY(trunc, T, suffix) \
    LAUNCHCFG_INLINE T rsqrt(T x) { return 1 / sqrt(x); } \
    LAUNCHCFG_INLINE T fmin(T x, T y) { return __builtin_fmin##suffix(x, y); } \
    LAUNCHCFG_INLINE T fmax(T x, T y) { return __builtin_fmax##suffix(x, y); } \
    LAUNCHCFG_INLINE T fma(T x, T y, T z) { return __builtin_fma##suffix(x, y, z); } \
    LAUNCHCFG_INLINE T mad(T x, T y, T z) { return x * y + z; } \
    LAUNCHCFG_INLINE T dot(T##4 x, T##4 y) { return x.x * y.x + x.y * y.y + x.z * y.z + x.w * y.w; }
LAUNCHCFG_REAL(float, f)
LAUNCHCFG_REAL(double, )

// Elsewhere LLVM has only the hardware's approximations.
#if defined(__AMDGCN__) && __clang_major__ >= 17
LAUNCHCFG_UNARY(exp, float, f)
LAUNCHCFG_UNARY(exp2, float, f)
LAUNCHCFG_UNARY(log, float, f)
LAUNCHCFG_UNARY(log2, float, f)
#endif
