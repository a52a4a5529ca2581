// What the three files of the CUDA tracer share.
#pragma once

#include "tracer.h"

#include <dlfcn.h>

#include "cupti_layouts.h"

enum { MAX_DEVICES = 64 };

extern void *driver, *cupti;

// Calls a function of `driver` or `cupti`, and gives its status: -1 if there is no such function.
#define CALL(library, name, parameters, ...)                                                       \
    ({                                                                                             \
        static int(*function_) parameters;                                                         \
        if (!function_)                                                                            \
            function_ = dlsym(library, #name);                                                     \
        function_ ? function_(__VA_ARGS__) : -1;                                                   \
    })

// ---- cuda_kernels.c: which code a launch runs

void describe_device(int device);
void on_module(int event, const ModuleResource *resource);
void *module_of(void *function);
Kernel *kernel_of(void *function, const DriverCall *call);
// For a launch that no callback saw. It makes no driver call.
Kernel *kernel_by_name(const char *name, int device);

// ---- cuda_activities.c: how long launches and copies took

int start_timing(void);
void expect_launch(uint32_t correlation, const Launch *launch);
void count_launch(void);
void flush_activities(bool is_forced);
