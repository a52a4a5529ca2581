// HIP's launches. LD_PRELOAD puts these functions in front of the runtime's, and events time them.
#include "hip_tracer.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

enum { RELAXED_CAPTURE = 2 };
// hipEventDisableSystemFence: without it, each event writes back and empties the caches.
enum { TIMING_EVENT = 0x20000000 };

#define PER_THREAD_STREAM ((void *)2)
#define END_OF_EXTRA ((void *)3)

typedef struct {
    unsigned x, y, z;
} Extent;

// The runtime may call its own public functions.
static __thread bool is_inside;

// ---- Finding the runtime

static int find_runtime(struct dl_phdr_info *object, size_t size, void *path)
{
    (void)size;
    if (!strstr(object->dlpi_name, "libamdhip64"))
        return 0;
    *(const char **)path = object->dlpi_name;
    return 1;
}

void *hip_function(const char *name)
{
    void *function = dlsym(RTLD_NEXT, name);
    // A runtime that came with a Python extension is private to it, and RTLD_NEXT does not see it.
    const char *path;
    if (!function && dl_iterate_phdr(find_runtime, &path))
        function = dlsym(dlopen(path, RTLD_LAZY | RTLD_NOLOAD), name);
    return function;
}

bool hip_is_traced(void)
{
    return !is_inside && trace_is_open();
}

// ---- Times

static void destroy(void *event)
{
    HIP(hipEventDestroy, (void *), event);
}

static bool finish_events(const Pending *work, uint64_t *duration_ns)
{
    if (HIP(hipEventQuery, (void *), work->stop) == NOT_READY)
        return false;
    float ms = 0;
    HIP(hipEventElapsedTime, (float *, void *, void *), &ms, work->start, work->stop);
    if (ms > 0)
        *duration_ns = (uint64_t)(ms * 1e6 + 0.5);
    destroy(work->start);
    destroy(work->stop);
    return true;
}

static PendingList pending = {.finish = finish_events};

// Only the collector's thread asks, because "not ready" would become the program's last error.
static void collect(bool is_last)
{
    // Otherwise a question from this thread would spoil a graph that the program is capturing.
    int mode = RELAXED_CAPTURE;
    HIP(hipThreadExchangeStreamCaptureMode, (int *), &mode);
    pending_collect(&pending, is_last);
}

static void start_collecting(void)
{
    collector_catch_signals();
    collector_add(collect);
}

static bool is_going_into_a_graph(void *stream)
{
    int status = 0;
    return stream && (HIP(hipStreamIsCapturing, (void *, int *), stream, &status) || status);
}

static void *recorded_event(void *stream)
{
    void *event;
    if (HIP(hipEventCreateWithFlags, (void **, unsigned), &event, TIMING_EVENT))
        return NULL;
    if (!HIP(hipEventRecord, (void *, void *), event, stream))
        return event;
    destroy(event);
    return NULL;
}

Timing timing_begin(void *stream)
{
    is_inside = true;
    bool is_timed = trace_is_timed() && !is_going_into_a_graph(stream);
    return (Timing){stream, is_timed ? recorded_event(stream) : NULL};
}

int timing_end(Timing timing, int status, int64_t subject, uint64_t amount)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    // After a failure, one more call could replace the error that the program is about to ask for.
    void *stop = timing.start && !status ? recorded_event(timing.stream) : NULL;
    if (stop) {
        pthread_once(&once, start_collecting);
        pending_add(&pending, (Pending){subject, amount, timing.start, stop, NULL});
    }
    is_inside = false;
    return status;
}

// ---- Launches

typedef struct {
    const void *function;
    Extent grid, block;
    size_t shared_bytes;
    void *stream, **values, **extra;
    LaunchKind kind;
    // Set by `enter`.
    Launch launch;
    bool is_in_snapshot;
    Timing timing;
} HipLaunch;

static int synchronize(void)
{
    return HIP(hipDeviceSynchronize, (void));
}

// Changes the sizes where a rule says so.
static void enter(HipLaunch *it)
{
    Kernel *kernel = hip_is_traced() ? hip_kernel(it->function) : NULL;
    if (!kernel)
        return;
    is_inside = true;
    Geometry asked = {
        .block = {it->block.x, it->block.y, it->block.z},
        .grid = {it->grid.x, it->grid.y, it->grid.z},
        .shared_bytes = it->shared_bytes,
        .kind = it->kind,
    };
    it->launch = launch_begin(kernel, &asked);
    it->is_in_snapshot = it->launch.snapshot && !is_going_into_a_graph(it->stream) &&
                         snapshot_begin(&it->launch, read_hip_memory);
    if (it->is_in_snapshot) {
        if (synchronize())
            snapshot_fail("failed");
        snapshot_parameters(it->values, it->extra, END_OF_EXTRA);
        snapshot_hip_variables(it->function, it->launch.snapshot->variables);
        snapshot_before();
    }
    const Geometry *launched = it->launch.site->launched;
    it->block = (Extent){launched->block[0], launched->block[1], launched->block[2]};
    it->grid = (Extent){launched->grid[0], launched->grid[1], launched->grid[2]};
    it->shared_bytes = launched->shared_bytes;
    it->timing = timing_begin(it->stream);
}

static int leave(const HipLaunch *it, int status)
{
    if (!it->launch.site)
        return status;
    if (it->is_in_snapshot)
        snapshot_after(!status && !synchronize());
    launch_end();
    return timing_end(it->timing, status, it->launch.site->number, it->launch.ordinal);
}

// `own_stream` is what a null stream means to that function.
#define LAUNCH_BY_STUB(name, launch_kind, own_stream, SharedSize)                                  \
    EXPORTED int name(const void *stub, Extent grid, Extent block, void **values,                  \
                      SharedSize shared_bytes, void *stream)                                       \
    {                                                                                              \
        HipLaunch it = {stub,   grid, block, shared_bytes, stream ? stream : (own_stream),         \
                        values, .kind = (launch_kind)};                                            \
        enter(&it);                                                                                \
        return leave(&it, NEXT(name, stub, it.grid, it.block, values, it.shared_bytes, stream));   \
    }

LAUNCH_BY_STUB(hipLaunchKernel, PLAIN, NULL, size_t)
LAUNCH_BY_STUB(hipLaunchKernel_spt, PLAIN, PER_THREAD_STREAM, size_t)
LAUNCH_BY_STUB(hipLaunchCooperativeKernel, COOPERATIVE, NULL, unsigned)
LAUNCH_BY_STUB(hipLaunchCooperativeKernel_spt, COOPERATIVE, PER_THREAD_STREAM, unsigned)

EXPORTED int hipExtLaunchKernel(const void *stub, Extent grid, Extent block, void **values,
                                size_t shared_bytes, void *stream, void *start, void *stop,
                                int flags)
{
    HipLaunch it = {stub, grid, block, shared_bytes, stream, values, .kind = PLAIN};
    enter(&it);
    return leave(&it, NEXT(hipExtLaunchKernel, stub, it.grid, it.block, values, it.shared_bytes,
                           stream, start, stop, flags));
}

EXPORTED int hipModuleLaunchKernel(void *function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared_bytes, void *stream,
                                   void **values, void **extra)
{
    Extent grid = {grid_x, grid_y, grid_z}, block = {block_x, block_y, block_z};
    HipLaunch it = {function, grid, block, shared_bytes, stream, values, extra, .kind = PLAIN};
    enter(&it);
    return leave(&it, NEXT(hipModuleLaunchKernel, function, it.grid.x, it.grid.y, it.grid.z,
                           it.block.x, it.block.y, it.block.z, it.shared_bytes, stream, values,
                           extra));
}
