// A CUDA program with its driver and its CUPTI, for a machine with no GPU. It is one library, which
// answers to both their names. It is built with NVIDIA's headers, so it hands the tracer the real
// structures. Memory is the host's, and `vcopy` takes 2 us at 192 threads and 3 us otherwise.
#define _GNU_SOURCE
#include <cupti.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static CUpti_CallbackFunc callback;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static int is_enabled[CUPTI_DRIVER_TRACE_CBID_SIZE], is_taken;
static uint32_t correlation;

static union { CUpti_ActivityKernel10 kernel; CUpti_ActivityMemcpy6 copy; } records[64];
static int record_count;

// ---- CUPTI

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc function, void *data)
{
    callback = is_taken ? NULL : function;
    return is_taken ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED : CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
#define NAMED(call) id == CUPTI_DRIVER_TRACE_CBID_##call ? #call
    *name = NAMED(cuLaunchKernel) : NAMED(cuLaunchKernelEx_ptsz) : NAMED(cuMemAlloc_v2) : NULL;
    return *name && domain == CUPTI_CB_DOMAIN_DRIVER_API ? 0 : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    is_enabled[id] |= domain == CUPTI_CB_DOMAIN_DRIVER_API;
    return 0;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    return kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kind != CUPTI_ACTIVITY_KIND_MEMCPY;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc one,
                                           CUpti_BuffersCallbackCompleteFunc other)
{
    request = one, complete = other;
    return 0;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, CUpti_Activity **record)
{
    *record = (void *)(*record ? (uint8_t *)*record + sizeof *records : buffer);
    return (uint8_t *)*record < buffer + used ? 0 : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

// Only a forced flush hands records over, so that a process's end must ask for one.
CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    uint8_t *buffer;
    size_t size, most;
    if (flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) {
        request(&buffer, &size, &most);
        memcpy(buffer, records, sizeof records);
        complete(NULL, 0, buffer, size, record_count * sizeof *records);
    }
    return 0;
}

// ---- The driver

CUresult cuDriverGetVersion(int *version) { return *version = 13000, 0; }
CUresult cuCtxSynchronize(void) { return 0; }
CUresult cuCtxGetDevice(CUdevice *device) { return *device = 0; }
CUresult cuDeviceGetName(char *name, int size, CUdevice device) { return strcpy(name, "Stand-in"), 0; }
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) { return *bytes = 1 << 30, 0; }
CUresult cuFuncGetModule(CUmodule *module, CUfunction function) { return *module = (void *)8, 0; }
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) { return *status = 0; }
CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    return memcpy((void *)to, (void *)from, size), 0;
}
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9
             : attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT   ? 4
                                                                       : 0;
    return 0;
}

static void announce(int id, const char *name, void *parameters, CUpti_ApiCallbackSite site)
{
    CUresult status = CUDA_SUCCESS;
    correlation += site == CUPTI_API_ENTER;
    CUpti_CallbackData data = {site, name, parameters, &status, "vcopy", .correlationId = correlation};
    if (callback && is_enabled[id])
        callback(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}
#define ANNOUNCE(call, parameters, site)                                                           \
    announce(CUPTI_DRIVER_TRACE_CBID_##call, #call, parameters, CUPTI_API_##site)

static float *allocate(size_t size)
{
    CUdeviceptr address = (CUdeviceptr)calloc(1, size);
    ANNOUNCE(cuMemAlloc_v2, (&(cuMemAlloc_v2_params){&address, size}), EXIT);
    return (float *)address;
}

static void execute(int blocks, int threads, void **values)
{
    int n = *(int *)values[2];
    memcpy(*(void **)values[1], *(void **)values[0], 4 * (blocks * threads < n ? blocks * threads : n));
    printf("%d blocks of %d\n", blocks, threads);
    records[record_count++].kernel = (CUpti_ActivityKernel10){
        .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = "vcopy", .correlationId = correlation,
        .start = 1000, .end = threads == 192 ? 3000 : 4000,
        .gridX = blocks, .gridY = 1, .gridZ = 1, .blockX = threads, .blockY = 1, .blockZ = 1};
}

// ---- The program

void program(const char *cubin, size_t cubin_size, const char *mode)
{
    is_taken = !strcmp(mode, "profiled");
    ((int (*)(void))dlsym(dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW), "InitializeInjection"))();
    CUpti_ModuleResourceData module = {1, cubin_size, cubin};
    if (callback)
        callback(NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED,
                 &(CUpti_ResourceData){.resourceDescriptor = &module});

    int n = 4096;
    float *in = allocate(4 * n), *unused = allocate(1 << 20), *out = allocate(4 * n);
    for (int i = 0; i < n; i++)
        in[i] = i;
    records[record_count++].copy = (CUpti_ActivityMemcpy6){
        .kind = CUPTI_ACTIVITY_KIND_MEMCPY, .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD,
        .bytes = 4 * n, .start = 1000, .end = 8000};
    void *values[] = {&in, &out, &n};

    for (int repeat = 0; repeat < 3; repeat++) {
        cuLaunchKernel_params plain = {(void *)16, 16, 1, 1, 256, 1, 1, .kernelParams = values};
        ANNOUNCE(cuLaunchKernel, &plain, ENTER);
        execute(plain.gridDimX, plain.blockDimX, values);
        ANNOUNCE(cuLaunchKernel, &plain, EXIT);
    }
    for (int is_cooperative = 0; is_cooperative < 2; is_cooperative++) {
        CUlaunchAttribute attribute = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE};
        attribute.value.cooperative = is_cooperative;
        const CUlaunchConfig config = {16, 1, 1, 256, 1, 1, .attrs = &attribute, .numAttrs = 1};
        cuLaunchKernelEx_ptsz_params configured = {&config, (void *)16, values};
        ANNOUNCE(cuLaunchKernelEx_ptsz, &configured, ENTER);
        execute(configured.config->gridDimX, configured.config->blockDimX, values);
        ANNOUNCE(cuLaunchKernelEx_ptsz, &configured, EXIT);
    }
    correlation++; // A graph's launch, which no callback sees.
    execute(64, 64, values);
    execute(64, 64, values);
    fflush(stdout);
}
