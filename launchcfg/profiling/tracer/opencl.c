// OpenCL, as a layer that the loader puts above every driver because OPENCL_LAYERS names it.
#include "opencl_tracer.h"

#include <stdatomic.h>
#include <time.h>

enum { MAX_QUEUE_PROPERTIES = 64 };

Dispatch below;

static atomic_int unset_user_events;
static void *snapshot_queue;

// ---- Times

static bool finish_event(const Pending *work, uint64_t *duration_ns)
{
    int state = CL_COMPLETE;
    below.clGetEventInfo(work->stop, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    if (state > CL_COMPLETE)
        return false;
    uint64_t start, end;
    if (!below.clGetEventProfilingInfo(work->stop, CL_PROFILING_COMMAND_START, 8, &start, NULL) &&
        !below.clGetEventProfilingInfo(work->stop, CL_PROFILING_COMMAND_END, 8, &end, NULL))
        *duration_ns = end > start ? end - start : 0;
    below.clReleaseEvent(work->stop);
    return true;
}

static PendingList pending = {.finish = finish_event};

static void collect(bool is_last)
{
    pending_collect(&pending, is_last);
}

static void start_collecting(void)
{
    collector_add(collect);
}

static bool is_timing(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    return trace_is_timed() && trace_is_open() && !pthread_once(&once, start_collecting);
}

// `wanted` is where the program asked for the event, if it did.
static void time_command(int64_t subject, uint64_t amount, void *event, void **wanted)
{
    if (wanted) {
        *wanted = event;
        below.clRetainEvent(event);
    }
    if (is_timing())
        pending_add(&pending, (Pending){.subject = subject, .amount = amount, .stop = event});
    else
        below.clReleaseEvent(event);
}

// A driver that compiles with LLVM takes the fatal signals for itself, so a crash may not reach the
// collector. What the program has waited for is therefore written at once.
static int after_waiting(int status)
{
    if (pending.newest && is_timing()) {
        collect(false);
        flush_times();
    }
    return status;
}

static int finish(void *queue)
{
    return after_waiting(below.clFinish(queue));
}

static int wait_for_events(unsigned count, void *const *events)
{
    return after_waiting(below.clWaitForEvents(count, events));
}

static void *create_queue(void *context, void *device, uint64_t flags, int *status)
{
    return below.clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE, status);
}

static void *create_queue_with(void *context, void *device, const uint64_t *given, int *status)
{
    uint64_t all[MAX_QUEUE_PROPERTIES] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE};
    const uint64_t *next = given;
    for (size_t count = 2; next && *next && count + 2 < COUNT(all); next += 2) {
        if (*next == CL_QUEUE_PROPERTIES) {
            all[1] |= next[1];
        } else {
            all[count++] = next[0];
            all[count++] = next[1];
        }
    }
    bool stays = (next && *next) || all[1] & CL_QUEUE_ON_DEVICE;
    return below.clCreateCommandQueueWithProperties(context, device, stays ? given : all, status);
}

// ---- Copies

static int read_buffer(void *queue, void *buffer, unsigned blocks, size_t offset, size_t size,
                       void *host, EVENTS)
{
    void *own;
    int status = below.clEnqueueReadBuffer(queue, buffer, blocks, offset, size, host, wait_count,
                                           waits, &own);
    if (!status)
        time_command(TO_HOST, size, own, event);
    return blocks ? after_waiting(status) : status;
}

static int write_buffer(void *queue, void *buffer, unsigned blocks, size_t offset, size_t size,
                        const void *host, EVENTS)
{
    void *own;
    int status = below.clEnqueueWriteBuffer(queue, buffer, blocks, offset, size, host, wait_count,
                                            waits, &own);
    if (!status)
        time_command(TO_DEVICE, size, own, event);
    return status;
}

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

// This copy has no event, so the host's clock times it.
static void *create_buffer(void *context, uint64_t flags, size_t size, void *host, int *status)
{
    uint64_t start_ns = now_ns();
    void *buffer = below.clCreateBuffer(context, flags, size, host, status);
    uint64_t duration_ns = now_ns() - start_ns;
    if (buffer)
        buffer_made(buffer);
    if (buffer && flags & CL_MEM_COPY_HOST_PTR && is_timing())
        record_time(TO_DEVICE, size, duration_ns);
    return buffer;
}

// ---- Snapshots

static void *create_user_event(void *context, int *status)
{
    void *event = below.clCreateUserEvent(context, status);
    unset_user_events += event != NULL;
    return event;
}

static int set_user_event(void *event, int state)
{
    int status = below.clSetUserEventStatus(event, state);
    unset_user_events -= !status;
    return status;
}

// By way of a second buffer, since the program's own may be closed to the host.
static bool read_memory(uint64_t memory, uint64_t offset, void *target, size_t size)
{
    void *queue = snapshot_queue, *context = NULL;
    below.clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
    void *staging = below.clCreateBuffer(context, 0, size, NULL, NULL);
    void *buffer = (void *)memory;
    bool is_read =
        staging &&
        !below.clEnqueueCopyBuffer(queue, buffer, staging, offset, 0, size, 0, NULL, NULL) &&
        !below.clFinish(queue) &&
        !below.clEnqueueReadBuffer(queue, staging, true, 0, size, target, 0, NULL, NULL);
    if (staging)
        below.clReleaseMemObject(staging);
    return is_read;
}

// False if the launch may be waiting for the program, which must then not be made to wait for it.
static bool begin_snapshot(const Rule *rule, void *queue, void *kernel, unsigned wait_count,
                           void *const *waits)
{
    if (unset_user_events) {
        snapshot_fail("user_event");
        return false;
    }
    snapshot_queue = queue;
    if ((wait_count && below.clWaitForEvents(wait_count, waits)) || below.clFinish(queue))
        snapshot_fail("failed");
    snapshot_arguments(kernel, rule);
    snapshot_before();
    return true;
}

// ---- Launches

static int launch_kernel(void *queue, void *handle, unsigned axes, const size_t *offset,
                         const size_t *global, const size_t *local, EVENTS)
{
    bool is_traced = global && axes >= 1 && axes <= 3 && trace_is_open();
    Kernel *kernel = is_traced ? opencl_kernel(handle, queue) : NULL;
    if (!kernel)
        return below.clEnqueueNDRangeKernel(queue, handle, axes, offset, global, local, wait_count,
                                            waits, event);
    Geometry asked = {.axes = axes, .shared_bytes = shared_argument_bytes(handle)};
    for (unsigned axis = 0; axis < 3; axis++) {
        asked.block[axis] = !local ? 0 : axis < axes ? local[axis] : 1;
        asked.grid[axis] = axis < axes ? global[axis] : 1;
        if (offset && axis < axes && offset[axis])
            asked.kind = OFFSET;
    }
    Launch launch = launch_begin(kernel, &asked);
    bool is_in_snapshot = launch.snapshot && snapshot_begin(&launch, read_memory);
    bool may_wait =
        is_in_snapshot && begin_snapshot(launch.snapshot, queue, handle, wait_count, waits);

    const uint64_t *block = launch.site->launched->block;
    const size_t changed[3] = {block[0], block[1], block[2]};
    void *own;
    int status = below.clEnqueueNDRangeKernel(queue, handle, axes, offset, global,
                                              block[0] ? changed : local, wait_count, waits, &own);
    if (is_in_snapshot)
        snapshot_after(may_wait && !status && !below.clFinish(queue));
    launch_end();
    if (!status && trace_is_timed())
        record_scalars(handle, &launch);
    if (!status)
        time_command(launch.site->number, launch.ordinal, own, event);
    return status;
}

static int launch_task(void *queue, void *kernel, EVENTS)
{
    const size_t one = 1;
    return launch_kernel(queue, kernel, 1, NULL, &one, &one, wait_count, waits, event);
}

// ---- The layer's entry points

EXPORTED int clGetLayerInfo(unsigned what, ANSWER)
{
    if (what != CL_LAYER_API_VERSION || (value && size < sizeof(unsigned)))
        return CL_INVALID_VALUE;
    if (value)
        *(unsigned *)value = CL_LAYER_API_VERSION_100;
    if (needed)
        *needed = sizeof(unsigned);
    return 0;
}

EXPORTED int clInitLayer(unsigned count, void *const *target, unsigned *our_count, void ***table)
{
    // A process can hold two loaders, such as pyopencl's and the system's. Each passes a call on to
    // the driver of the object that it is given, so the first one's table serves for both.
    static void *entries[DISPATCH_ENTRIES];
    *our_count = DISPATCH_ENTRIES;
    *table = entries;
    if (below.clFinish)
        return 0;
    Dispatch ours = {.clEnqueueNDRangeKernel = launch_kernel, .clEnqueueTask = launch_task};
    watch_kernels(&ours);
    if (trace_is_timed()) {
        ours.clCreateCommandQueue = create_queue;
        ours.clCreateCommandQueueWithProperties = create_queue_with;
        ours.clCreateBuffer = create_buffer;
        ours.clEnqueueReadBuffer = read_buffer;
        ours.clEnqueueWriteBuffer = write_buffer;
        ours.clFinish = finish;
        ours.clWaitForEvents = wait_for_events;
        ours.clCreateUserEvent = create_user_event;
        ours.clSetUserEventStatus = set_user_event;
        collector_catch_signals();
    }
#define CONNECT(place, result, name, ...)                                                          \
    if ((place) < count) {                                                                         \
        below.name = target[place];                                                                \
        entries[place] = ours.name;                                                                \
    }
    OPENCL_FUNCTIONS(CONNECT)
    return 0;
}

// ocl-icd 2.3.5, which pyopencl's wheel brings, silently drops a layer that lacks this.
EXPORTED int clInitLayerWithProperties(unsigned count, void *const *target, unsigned *our_count,
                                       void ***table, const void *properties)
{
    (void)properties;
    return clInitLayer(count, target, our_count, table);
}
