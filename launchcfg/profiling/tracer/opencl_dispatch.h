// What the tracer uses of OpenCL. A test compares it with Khronos's headers.
#pragma once

#include <stddef.h>
#include <stdint.h>

// The arguments that end every enqueued command.
#define EVENTS unsigned wait_count, void *const *waits, void **event
#define ANSWER size_t size, void *value, size_t *needed

// Each function's place in the dispatch table, its result and its parameters.
#define OPENCL_FUNCTIONS(F)                                                                        \
    F(3, int, clGetDeviceInfo, void *device, unsigned what, ANSWER)                                \
    F(9, void *, clCreateCommandQueue, void *context, void *device, uint64_t flags, int *status)   \
    F(12, int, clGetCommandQueueInfo, void *queue, unsigned what, ANSWER)                          \
    F(14, void *, clCreateBuffer, void *context, uint64_t flags, size_t size, void *host,          \
      int *status)                                                                                 \
    F(18, int, clReleaseMemObject, void *buffer)                                                   \
    F(20, int, clGetMemObjectInfo, void *buffer, unsigned what, ANSWER)                            \
    F(32, int, clGetProgramInfo, void *program, unsigned what, ANSWER)                             \
    F(33, int, clGetProgramBuildInfo, void *program, void *device, unsigned what, ANSWER)          \
    F(34, void *, clCreateKernel, void *program, const char *name, int *status)                    \
    F(35, int, clCreateKernelsInProgram, void *program, unsigned room, void **kernels,             \
      unsigned *count)                                                                             \
    F(38, int, clSetKernelArg, void *kernel, unsigned index, size_t size, const void *value)       \
    F(39, int, clGetKernelInfo, void *kernel, unsigned what, ANSWER)                               \
    F(41, int, clWaitForEvents, unsigned count, void *const *events)                               \
    F(42, int, clGetEventInfo, void *event, unsigned what, ANSWER)                                 \
    F(43, int, clRetainEvent, void *event)                                                         \
    F(44, int, clReleaseEvent, void *event)                                                        \
    F(45, int, clGetEventProfilingInfo, void *event, unsigned what, ANSWER)                        \
    F(47, int, clFinish, void *queue)                                                              \
    F(48, int, clEnqueueReadBuffer, void *queue, void *buffer, unsigned blocks, size_t offset,     \
      size_t size, void *host, EVENTS)                                                             \
    F(49, int, clEnqueueWriteBuffer, void *queue, void *buffer, unsigned blocks, size_t offset,    \
      size_t size, const void *host, EVENTS)                                                       \
    F(50, int, clEnqueueCopyBuffer, void *queue, void *source, void *target, size_t source_offset, \
      size_t target_offset, size_t size, EVENTS)                                                   \
    F(59, int, clEnqueueNDRangeKernel, void *queue, void *kernel, unsigned axes,                   \
      const size_t *offset, const size_t *global, const size_t *local, EVENTS)                     \
    F(60, int, clEnqueueTask, void *queue, void *kernel, EVENTS)                                   \
    F(84, void *, clCreateUserEvent, void *context, int *status)                                   \
    F(85, int, clSetUserEventStatus, void *event, int state)                                       \
    F(123, void *, clCreateCommandQueueWithProperties, void *context, void *device,                \
      const uint64_t *properties, int *status)                                                     \
    F(134, int, clSetKernelArgSVMPointer, void *kernel, unsigned index, const void *pointer)       \
    F(137, void *, clCloneKernel, void *kernel, int *status)

#define OPENCL_CONSTANTS(C)                                                                        \
    C(CL_COMPLETE, 0)                                                                              \
    C(CL_INVALID_VALUE, -30)                                                                       \
    C(CL_DEVICE_TYPE_GPU, 4)                                                                       \
    C(CL_QUEUE_PROFILING_ENABLE, 2)                                                                \
    C(CL_QUEUE_ON_DEVICE, 4)                                                                       \
    C(CL_MEM_COPY_HOST_PTR, 32)                                                                    \
    C(CL_DEVICE_TYPE, 0x1000)                                                                      \
    C(CL_DEVICE_MAX_COMPUTE_UNITS, 0x1002)                                                         \
    C(CL_DEVICE_MAX_WORK_GROUP_SIZE, 0x1004)                                                       \
    C(CL_DEVICE_NAME, 0x102B)                                                                      \
    C(CL_QUEUE_CONTEXT, 0x1090)                                                                    \
    C(CL_QUEUE_DEVICE, 0x1091)                                                                     \
    C(CL_QUEUE_PROPERTIES, 0x1093)                                                                 \
    C(CL_MEM_SIZE, 0x1102)                                                                         \
    C(CL_MEM_ASSOCIATED_MEMOBJECT, 0x1107)                                                         \
    C(CL_MEM_OFFSET, 0x1108)                                                                       \
    C(CL_PROGRAM_NUM_DEVICES, 0x1162)                                                              \
    C(CL_PROGRAM_SOURCE, 0x1164)                                                                   \
    C(CL_PROGRAM_BINARY_SIZES, 0x1165)                                                             \
    C(CL_PROGRAM_BINARIES, 0x1166)                                                                 \
    C(CL_PROGRAM_IL, 0x1169)                                                                       \
    C(CL_PROGRAM_BUILD_OPTIONS, 0x1182)                                                            \
    C(CL_KERNEL_FUNCTION_NAME, 0x1190)                                                             \
    C(CL_KERNEL_PROGRAM, 0x1194)                                                                   \
    C(CL_EVENT_COMMAND_EXECUTION_STATUS, 0x11D3)                                                   \
    C(CL_PROFILING_COMMAND_START, 0x1282)                                                          \
    C(CL_PROFILING_COMMAND_END, 0x1283)                                                            \
    C(CL_LAYER_API_VERSION, 0x4240)                                                                \
    C(CL_LAYER_API_VERSION_100, 100)

enum { DISPATCH_ENTRIES = 149 };
