// CUDA, through CUPTI. The driver calls `InitializeInjection` because CUDA_INJECTION64_PATH names
// this library. Callbacks then see each launch before and after it is made.
#include "cuda_tracer.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_CALLBACKS = 2048 };

typedef void Handler(const DriverCall *call);

void *driver, *cupti;
static Handler *handlers[MAX_CALLBACKS];

// The tracer's own driver calls come back to it as callbacks.
static __thread bool is_inside;
static __thread Launch launch;
static __thread bool is_in_snapshot;

static int synchronize(void)
{
    return CALL(driver, cuCtxSynchronize, (void));
}

// ---- Launches

static bool read_memory(uint64_t memory, uint64_t offset, void *target, size_t size)
{
    return !CALL(driver, cuMemcpy, (void *, uint64_t, size_t), target, memory + offset, size);
}

static bool is_going_into_a_graph(const DriverCall *call, void *stream)
{
    void *const per_thread_stream = (void *)2;
    if (!stream && strstr(call->function_name, "_ptsz"))
        stream = per_thread_stream;
    int status = 0;
    return CALL(driver, cuStreamIsCapturing, (void *, int *), stream, &status) || status;
}

static void begin_snapshot(const LaunchParameters *it)
{
    if (synchronize())
        snapshot_fail("failed");
    snapshot_parameters(it->values, it->extra, NULL);
    void *module = module_of(it->function);
    for (char **name = launch.snapshot->variables; *name; name++) {
        uint64_t address;
        size_t size;
        // The compiler's own constants have no handle, and cannot have changed.
        if (!CALL(driver, cuModuleGetGlobal_v2, (uint64_t *, size_t *, void *, const char *),
                  &address, &size, module, *name))
            snapshot_variable(*name, address, size);
    }
    snapshot_before();
}

// Returns the sizes to launch with.
static LaunchSizes enter_launch(const DriverCall *call, LaunchParameters it, LaunchKind kind)
{
    if (!it.function || !call->kernel_name)
        return it.sizes;
    Geometry asked = {.shared_bytes = it.sizes.shared_bytes, .kind = kind};
    for (int axis = 0; axis < 3; axis++) {
        asked.block[axis] = it.sizes.block[axis];
        asked.grid[axis] = it.sizes.grid[axis];
    }
    launch = launch_begin(kernel_of(it.function, call), &asked);
    expect_launch(call->correlation, &launch);
    is_in_snapshot = launch.snapshot && !is_going_into_a_graph(call, it.stream) &&
                     snapshot_begin(&launch, read_memory);
    if (is_in_snapshot)
        begin_snapshot(&it);
    for (int axis = 0; axis < 3; axis++) {
        it.sizes.block[axis] = launch.site->launched->block[axis];
        it.sizes.grid[axis] = launch.site->launched->grid[axis];
    }
    it.sizes.shared_bytes = launch.site->launched->shared_bytes;
    return it.sizes;
}

static void exit_launch(const DriverCall *call)
{
    if (!launch.site)
        return;
    if (is_in_snapshot)
        snapshot_after(!*call->status && !synchronize());
    if (!*call->status)
        count_launch();
    launch.site = NULL;
    launch_end();
}

// CUPTI declares the parameters const, but the driver launches with what they hold afterwards.
// `take_kernel` checks that it did.
static void on_launch(const DriverCall *call)
{
    LaunchParameters *it = call->parameters;
    if (call->is_exit)
        exit_launch(call);
    else
        it->sizes = enter_launch(call, *it, PLAIN);
}

static void on_cooperative_launch(const DriverCall *call)
{
    const LaunchParameters *it = call->parameters;
    if (call->is_exit)
        exit_launch(call);
    else
        enter_launch(call, (LaunchParameters){.function = it->function, .sizes = it->sizes},
                     COOPERATIVE);
}

static LaunchKind kind_of(const LaunchConfig *config)
{
    for (unsigned at = 0; at < config->attribute_count; at++) {
        const LaunchAttribute *it = &config->attributes[at];
        if (it->id == COOPERATIVE_ATTRIBUTE && it->value[0])
            return COOPERATIVE;
        if (it->id == CLUSTER_ATTRIBUTE && it->value[0] * it->value[1] * it->value[2] > 1)
            return CLUSTERED;
    }
    return PLAIN;
}

static void on_configured_launch(const DriverCall *call)
{
    // The caller's own configuration must stay as it is.
    static __thread LaunchConfig copy;
    ConfiguredLaunchParameters *it = call->parameters;
    if (call->is_exit) {
        exit_launch(call);
    } else if (it->config) {
        copy = *it->config;
        LaunchParameters plain = {it->function, copy.sizes, copy.stream, it->values, it->extra};
        copy.sizes = enter_launch(call, plain, kind_of(&copy));
        it->config = &copy;
    }
}

// ---- Memory. Every parameter that is read here is one word.

static const uint64_t *words_of_success(const DriverCall *call)
{
    return call->is_exit && !*call->status ? call->parameters : NULL;
}

static void on_allocation(const DriverCall *call)
{
    const uint64_t *words = words_of_success(call);
    if (words)
        allocation_made(*(uint64_t *)words[0], words[1], false);
}

static void on_pitched_allocation(const DriverCall *call)
{
    const uint64_t *words = words_of_success(call);
    if (words)
        allocation_made(*(uint64_t *)words[0], *(uint64_t *)words[1] * words[3], false);
}

static void on_mapping(const DriverCall *call)
{
    const uint64_t *words = words_of_success(call);
    if (words)
        allocation_made(words[0], words[1], true);
}

// On entry, because another thread may be given the same address before the exit.
static void on_free(const DriverCall *call)
{
    if (!call->is_exit)
        allocation_freed(*(uint64_t *)call->parameters, 1);
}

static void on_unmapping(const DriverCall *call)
{
    const uint64_t *words = call->parameters;
    if (!call->is_exit)
        allocation_freed(words[0], words[1]);
}

static void on_callback(void *unused, int domain, uint32_t id, const void *data)
{
    (void)unused;
    if (domain == RESOURCE_DOMAIN && id == CONTEXT_ENDING) {
        flush_activities(false);
    } else if (domain == RESOURCE_DOMAIN) {
        on_module((int)id, ((const Resource *)data)->module);
    } else if (!is_inside && trace_is_open()) {
        is_inside = true;
        handlers[id](data);
        is_inside = false;
    }
}

// ---- Starting

// The program's own copy comes first: there can be only one in a process.
static void *open_cupti(void)
{
    int driver_version = 0;
    CALL(driver, cuDriverGetVersion, (int *), &driver_version);
    char name[32], *rest;
    void *library = NULL;
    for (int major = driver_version / 1000; !library && major >= 12; major--) {
        snprintf(name, sizeof name, "libcupti.so.%d", major);
        library = dlopen(name, RTLD_NOW | RTLD_NOLOAD);
    }
    const char *listed = getenv("LAUNCHCFG_TRACE_CUPTI");
    char *paths = strdup(listed ? listed : "");
    for (char *path = strtok_r(paths, ":", &rest); path && !library;
         path = strtok_r(NULL, ":", &rest)) {
        const char *version = strstr(path, "libcupti.so.");
        int major = version ? atoi(version + strlen("libcupti.so.")) : 0;
        // One of a later CUDA than the driver's loads, and then fails. Some are named by year.
        if (major <= driver_version / 1000 || major > 2000)
            library = dlopen(path, RTLD_NOW);
    }
    free(paths);
    return library;
}

static void enable(void *subscriber, int domain, uint32_t id)
{
    CALL(cupti, cuptiEnableCallback, (uint32_t, void *, int, uint32_t), 1, subscriber, domain, id);
}

static void enable_callbacks(void *subscriber)
{
    static const struct {
        const char *name;
        Handler *handler;
        bool is_for_snapshots;
    } wanted[] = {
        {"cuLaunchKernel", on_launch, false},
        {"cuLaunchKernelEx", on_configured_launch, false},
        {"cuLaunchCooperativeKernel", on_cooperative_launch, false},
        {"cuMemAlloc_v2", on_allocation, true},
        {"cuMemAllocManaged", on_allocation, true},
        {"cuMemAllocHost_v2", on_allocation, true},
        {"cuMemHostAlloc", on_allocation, true},
        {"cuMemAllocAsync", on_allocation, true},
        {"cuMemAllocFromPoolAsync", on_allocation, true},
        {"cuMemAllocPitch_v2", on_pitched_allocation, true},
        {"cuMemMap", on_mapping, true},
        {"cuMemHostRegister_v2", on_mapping, true},
        {"cuMemFree_v2", on_free, true},
        {"cuMemFreeHost", on_free, true},
        {"cuMemFreeAsync", on_free, true},
        {"cuMemHostUnregister", on_free, true},
        {"cuMemUnmap", on_unmapping, true},
    };
    for (uint32_t id = 1; id < MAX_CALLBACKS; id++) {
        const char *name;
        if (CALL(cupti, cuptiGetCallbackName, (int, uint32_t, const char **), DRIVER_DOMAIN, id,
                 &name))
            continue;
        for (size_t at = 0; at < COUNT(wanted); at++) {
            size_t length = strlen(wanted[at].name);
            // With a default stream for each thread, a call comes as its `_ptsz` twin.
            if (strncmp(name, wanted[at].name, length) ||
                (name[length] && strcmp(name + length, "_ptsz")) ||
                (wanted[at].is_for_snapshots && !snapshots_are_wanted()))
                continue;
            handlers[id] = wanted[at].handler;
            enable(subscriber, DRIVER_DOMAIN, id);
        }
    }
    enable(subscriber, RESOURCE_DOMAIN, MODULE_LOADED);
    enable(subscriber, RESOURCE_DOMAIN, MODULE_UNLOADING);
    if (trace_is_timed())
        enable(subscriber, RESOURCE_DOMAIN, CONTEXT_ENDING);
}

// It always reports success, so that the program runs whatever becomes of the trace.
EXPORTED int InitializeInjection(void)
{
    if (!trace_is_open())
        return 1;
    driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    cupti = open_cupti();
    void *subscriber;
    int status = !cupti ? -1
                        : CALL(cupti, cuptiSubscribe, (void **, void *, void *), &subscriber,
                               on_callback, NULL);
    if (!status) {
        enable_callbacks(subscriber);
        status = trace_is_timed() ? start_timing() : 0;
    }
    if (status) {
        fprintf(event_begin("problem"), ",\"status\":%d", status);
        event_text("problem", !cupti                       ? "no_cupti"
                              : status == HAS_A_SUBSCRIBER ? "other_profiler"
                                                           : "cupti_failed");
        event_end();
    }
    return 1;
}
