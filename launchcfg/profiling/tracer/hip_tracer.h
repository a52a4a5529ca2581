// What the files of the HIP tracer share.
#pragma once

#include "tracer.h"

// The runtime's own function, wherever the runtime was loaded.
void *hip_function(const char *name);

// Calls it, and gives its status. `NEXT` is for one that the tracer defines too.
#define HIP(name, parameters, ...)                                                                 \
    ({                                                                                             \
        static int(*function_) parameters;                                                         \
        if (!function_)                                                                            \
            function_ = hip_function(#name);                                                       \
        function_ ? function_(__VA_ARGS__) : NOT_SUPPORTED;                                        \
    })
#define NEXT(name, ...)                                                                            \
    ({                                                                                             \
        static __typeof__(name) *function_;                                                        \
        if (!function_)                                                                            \
            function_ = hip_function(#name);                                                       \
        function_ ? function_(__VA_ARGS__) : NOT_SUPPORTED;                                        \
    })

enum { NOT_READY = 600, NOT_SUPPORTED = 801 };
enum { HOST_TO_DEVICE = 1, DEVICE_TO_HOST = 2, BY_ADDRESS = 4 };

// ---- hip_kernels.c: which code a launch runs

// `handle` is a kernel's stub in the host's code, or a module's function.
Kernel *hip_kernel(const void *handle);
void snapshot_hip_variables(const void *handle, char **names);

// ---- hip.c

// The stream's work between these two calls is timed. Inside, the tracer's own hooks stand aside.
typedef struct {
    void *stream, *start;
} Timing;
bool hip_is_traced(void);
Timing timing_begin(void *stream);
int timing_end(Timing timing, int status, int64_t subject, uint64_t amount);

// ---- hip_memory.c

bool read_hip_memory(uint64_t memory, uint64_t offset, void *target, size_t size);
