// What the two files of the OpenCL tracer share.
#pragma once

#include "tracer.h"

#include "opencl_dispatch.h"

#define AS_ENUMERATOR(name, value) name = (value),
enum { OPENCL_CONSTANTS(AS_ENUMERATOR) };

// The layer or driver below this one.
#define AS_MEMBER(place, result, name, ...) result (*name)(__VA_ARGS__);
typedef struct {
    OPENCL_FUNCTIONS(AS_MEMBER)
} Dispatch;
extern Dispatch below;

// ---- opencl_kernels.c: a kernel's code and arguments, which OpenCL does not tell afterwards

void watch_kernels(Dispatch *ours);
Kernel *opencl_kernel(void *handle, void *queue);
void buffer_made(void *buffer);
void record_scalars(void *handle, const Launch *launch);
uint64_t shared_argument_bytes(void *handle);
void snapshot_arguments(void *handle, const Rule *rule);
