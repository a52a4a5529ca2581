// What the tracer reads of CUDA's and CUPTI's structures. These parts are the same from CUPTI 12.0
// to 13.5, and a test compares them with NVIDIA's headers.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { DRIVER_DOMAIN = 1, RESOURCE_DOMAIN = 3 };
enum { CONTEXT_ENDING = 2, MODULE_LOADED = 6, MODULE_UNLOADING = 7 };
enum { COPY_ACTIVITY = 1, KERNEL_ACTIVITY = 10 };
enum { HOST_TO_DEVICE = 1, DEVICE_TO_HOST = 2, HOST_TO_ARRAY = 3, ARRAY_TO_HOST = 4 };
enum { FORCED_FLUSH = 1, HAS_A_SUBSCRIBER = 39 };
enum { COOPERATIVE_ATTRIBUTE = 2, CLUSTER_ATTRIBUTE = 4 };

typedef struct {
    int is_exit;
    const char *function_name;
    void *parameters;
    int *status;
    const char *kernel_name;
    void *context;
    uint32_t context_number;
    uint64_t *unused;
    uint32_t correlation;
} DriverCall;

typedef struct {
    uint32_t number;
    size_t size;
    const char *cubin;
} ModuleResource;

typedef struct {
    void *context, *stream;
    const ModuleResource *module;
} Resource;

typedef struct {
    uint32_t kind;
    char unused[12];
    uint64_t start_ns, end_ns, completed_ns;
    uint32_t device, context, stream;
    int32_t grid[3], block[3], static_shared_bytes, dynamic_shared_bytes;
    uint32_t local_bytes[2], correlation;
    int64_t grid_number;
    const char *name;
} KernelActivity;

typedef struct {
    uint32_t kind;
    uint8_t direction, unused[3];
    uint64_t size, start_ns, end_ns;
} CopyActivity;

typedef struct {
    unsigned grid[3], block[3], shared_bytes;
} LaunchSizes;

// Of cuLaunchKernel. Those of cuLaunchCooperativeKernel end before `extra`.
typedef struct {
    void *function;
    LaunchSizes sizes;
    void *stream, **values, **extra;
} LaunchParameters;

typedef struct {
    uint32_t id, padding, value[16];
} LaunchAttribute;

typedef struct {
    LaunchSizes sizes;
    void *stream;
    const LaunchAttribute *attributes;
    unsigned attribute_count;
} LaunchConfig;

// Of cuLaunchKernelEx.
typedef struct {
    const LaunchConfig *config;
    void *function, **values, **extra;
} ConfiguredLaunchParameters;
