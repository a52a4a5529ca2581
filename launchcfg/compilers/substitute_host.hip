// The common part of HIP's host API. Host code is only parsed, so nothing here is defined.
#pragma once

enum hipError_t { hipSuccess };
enum hipMemcpyKind {
    hipMemcpyHostToHost,
    hipMemcpyHostToDevice,
    hipMemcpyDeviceToHost,
    hipMemcpyDeviceToDevice,
    hipMemcpyDefault,
};
typedef struct launchcfg_event* hipEvent_t;
typedef struct launchcfg_stream* hipStream_t;
#define hipStreamDefault 0

const char* hipGetErrorName(hipError_t);
const char* hipGetErrorString(hipError_t);
hipError_t hipDeviceReset(), hipDeviceSynchronize(), hipGetLastError(), hipPeekAtLastError();
hipError_t hipGetDevice(...), hipGetDeviceCount(...), hipSetDevice(...);
hipError_t hipFree(...), hipHostFree(...), hipHostMalloc(...);
hipError_t hipMalloc(...), hipMallocManaged(...);
hipError_t hipMemcpy(...), hipMemcpyAsync(...), hipMemset(...), hipMemsetAsync(...);
hipError_t hipStreamCreate(...), hipStreamDestroy(...), hipStreamSynchronize(...);
hipError_t hipEventCreate(...), hipEventDestroy(...), hipEventElapsedTime(...);
hipError_t hipEventRecord(...), hipEventSynchronize(...);

// What clang turns `<<<...>>>` into, and what its wrapper for <new> refers to.
extern "C" hipError_t __hipPushCallConfiguration(dim3, dim3, size_t = 0, hipStream_t = 0);
extern "C" __device__ void* malloc(size_t);
extern "C" __device__ void free(void*);
#include <stdlib.h>

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define LAUNCHCFG_LAUNCH(kernel, blocks, threads, shared, stream, ...) \
    kernel<<<(blocks), (threads), (shared), (stream)>>>(__VA_ARGS__)
#define hipLaunchKernelGGL(kernel, ...) LAUNCHCFG_LAUNCH((kernel), __VA_ARGS__)
