// How long CUDA's launches and copies took. CUPTI hands its records over later, in buffers.
#include "cuda_tracer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { BUFFER_BYTES = 1 << 20 };
// More driver calls than are ever made between a launch and the arrival of its record.
enum { RECENT_CALLS = 1 << 20 };

typedef struct {
    uint32_t correlation;
    Site *site;
    uint64_t ordinal;
} RecentLaunch;

static RecentLaunch *recent;
static uint64_t launched_count;
static bool has_run_a_graph[MAX_DEVICES];

void expect_launch(uint32_t correlation, const Launch *launch)
{
    if (recent)
        recent[correlation % RECENT_CALLS] =
            (RecentLaunch){correlation, launch->site, launch->ordinal};
}

void count_launch(void)
{
    __atomic_fetch_add(&launched_count, 1, __ATOMIC_RELAXED);
}

void flush_activities(bool is_forced)
{
    CALL(cupti, cuptiActivityFlushAll, (uint32_t), is_forced ? FORCED_FLUSH : 0);
}

// A record that was flushed before its work had finished lacks one time or both.
static uint64_t duration_of(uint64_t start_ns, uint64_t end_ns)
{
    return start_ns && end_ns > start_ns ? end_ns - start_ns : 0;
}

static void take_kernel(const KernelActivity *it)
{
    uint64_t duration_ns = duration_of(it->start_ns, it->end_ns);
    Geometry ran = {.shared_bytes = it->dynamic_shared_bytes, .kind = UNSEEN};
    for (int axis = 0; axis < 3; axis++) {
        ran.block[axis] = it->block[axis];
        ran.grid[axis] = it->grid[axis];
    }
    RecentLaunch seen = recent[it->correlation % RECENT_CALLS];
    if (seen.site && seen.correlation == it->correlation) {
        bool is_changed = seen.site->launched != &seen.site->geometry;
        if (is_changed && memcmp(ran.block, seen.site->launched->block, sizeof ran.block)) {
            event_begin("problem");
            event_text("problem", "unchanged");
            event_end();
        }
        record_time(seen.site->number, seen.ordinal, duration_ns);
        return;
    }
    // No callback saw it, so it ran in a graph.
    has_run_a_graph[it->device % MAX_DEVICES] = true;
    Kernel *kernel = kernel_by_name(it->name, (int)it->device);
    record_time(site_of(kernel, &ran)->number, 0, duration_ns);
}

static void take_copy(const CopyActivity *it)
{
    uint64_t duration_ns = duration_of(it->start_ns, it->end_ns);
    if (it->direction == HOST_TO_DEVICE || it->direction == HOST_TO_ARRAY)
        record_time(TO_DEVICE, it->size, duration_ns);
    else if (it->direction == DEVICE_TO_HOST || it->direction == ARRAY_TO_HOST)
        record_time(TO_HOST, it->size, duration_ns);
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = calloc(1, BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *max_records = 0;
}

static void take_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)context, (void)stream, (void)size;
    const uint32_t *kind = NULL;
    while (!CALL(cupti, cuptiActivityGetNextRecord, (uint8_t *, size_t, const uint32_t **), buffer,
                 used, &kind)) {
        if (*kind == KERNEL_ACTIVITY && ((const KernelActivity *)kind)->name)
            take_kernel((const KernelActivity *)kind);
        else if (*kind == COPY_ACTIVITY)
            take_copy((const CopyActivity *)kind);
    }
    free(buffer);
}

static void collect(bool is_last)
{
    flush_activities(is_last);
    // Not where the records arrive, since no driver call may be made there.
    for (int device = 0; device < MAX_DEVICES; device++)
        if (has_run_a_graph[device])
            describe_device(device);
    if (is_last) {
        // If there are fewer records than this, something else has taken over CUPTI's buffers.
        fprintf(event_begin("launched"), ",\"count\":%" PRIu64, launched_count);
        event_end();
    }
}

int start_timing(void)
{
    recent = calloc(RECENT_CALLS, sizeof *recent);
    int status = CALL(cupti, cuptiActivityRegisterCallbacks, (void *, void *), give_buffer,
                      take_buffer);
    const int kinds[] = {KERNEL_ACTIVITY, COPY_ACTIVITY};
    for (size_t at = 0; at < COUNT(kinds) && !status; at++)
        status = CALL(cupti, cuptiActivityEnable, (int), kinds[at]);
    if (!status) {
        collector_catch_signals();
        collector_add(collect);
    }
    return status;
}
