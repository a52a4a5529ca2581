// One launch's parameters, and the memory that it can reach, before and after it runs.
//
// Memory is reached if an aligned word of the parameters, of a variable or of memory that is
// reached points into it. There is one snapshot at a time: `launch_begin` holds the lock.
#include "tracer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CHUNK_BYTES = 1 << 22, LARGEST_ELEMENT_BYTES = 16 };

typedef struct {
    uint64_t address, size;
    bool is_mapping;
    int reached_by; // A snapshot's number, plus one.
} Allocation;

typedef struct {
    uint64_t memory, size;
    const char *variable;
    bool holds_pointers;
    Digest before;
} Region;

static pthread_mutex_t allocation_lock = PTHREAD_MUTEX_INITIALIZER;
static void *allocations;
static uint64_t lowest = UINT64_MAX, highest;

static struct {
    const Rule *rule;
    ReadMemory *read;
    const char *failure;
    Region *regions;
    size_t region_count;
    uint64_t reached_bytes;
} snapshot;

// ---- What the program has allocated

// Ranges that overlap compare equal, so a search for one byte finds the allocation around it.
static int compare_ranges(const void *one, const void *other)
{
    const Allocation *a = one, *b = other;
    return a->address + a->size <= b->address ? -1 : b->address + b->size <= a->address;
}

static Allocation *overlapping(uint64_t address, uint64_t size)
{
    Allocation wanted = {.address = address, .size = size};
    Allocation **found = tfind(&wanted, &allocations, compare_ranges);
    return found ? *found : NULL;
}

void allocation_freed(uint64_t address, uint64_t size)
{
    pthread_mutex_lock(&allocation_lock);
    for (Allocation *it; (it = overlapping(address, size)); free(it))
        tdelete(it, &allocations, compare_ranges);
    pthread_mutex_unlock(&allocation_lock);
}

void allocation_made(uint64_t address, uint64_t size, bool is_mapping)
{
    if (!size)
        return;
    // Resetting a device frees its memory with no call for each allocation.
    allocation_freed(address, size);
    Allocation *it = malloc(sizeof *it);
    *it = (Allocation){.address = address, .size = size, .is_mapping = is_mapping};
    pthread_mutex_lock(&allocation_lock);
    tsearch(it, &allocations, compare_ranges);
    lowest = address < lowest ? address : lowest;
    highest = address + size > highest ? address + size : highest;
    pthread_mutex_unlock(&allocation_lock);
}

// ---- What a launch reaches

static void add_region(uint64_t memory, uint64_t size, const char *variable)
{
    snapshot.regions = realloc(snapshot.regions, ++snapshot.region_count * sizeof(Region));
    snapshot.regions[snapshot.region_count - 1] =
        (Region){.memory = memory, .size = size, .variable = variable};
    snapshot.reached_bytes += size;
}

// One array may lie across several pieces that were mapped side by side.
static void reach(Allocation *it)
{
    Allocation *next;
    while (it->is_mapping && (next = overlapping(it->address - 1, 1)) && next->is_mapping)
        it = next;
    uint64_t start = it->address, end;
    do {
        it->reached_by = snapshot.rule->number + 1;
        end = it->address + it->size;
    } while (it->is_mapping && (it = overlapping(end, 1)) && it->is_mapping);
    add_region(start, end - start, NULL);
}

// `slack` is how far before an allocation a pointer may lie.
static bool follow_pointers(const void *bytes, size_t size, uint64_t slack)
{
    bool found = false;
    pthread_mutex_lock(&allocation_lock);
    for (size_t at = 0; highest && at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)bytes + at, sizeof word);
        if (word + slack < lowest || word >= highest)
            continue;
        Allocation *ends[] = {overlapping(word, 1), slack ? overlapping(word + slack, 1) : NULL};
        for (size_t end = 0; end < COUNT(ends); end++) {
            found |= ends[end] != NULL;
            if (ends[end] && ends[end]->reached_by != snapshot.rule->number + 1)
                reach(ends[end]);
        }
    }
    pthread_mutex_unlock(&allocation_lock);
    return found;
}

static FILE *snapshot_event(const char *kind)
{
    FILE *event = event_begin(kind);
    fprintf(event, ",\"snapshot\":%d", snapshot.rule->number);
    return event;
}

bool snapshot_begin(const Launch *launch, ReadMemory *read)
{
    char name[32], path[PATH_MAX];
    snprintf(name, sizeof name, "taken-%d", launch->snapshot->number);
    int claim = open(trace_path(path, name), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (claim < 0)
        return false;
    close(claim);
    free(snapshot.regions);
    memset(&snapshot, 0, sizeof snapshot);
    snapshot.rule = launch->snapshot;
    snapshot.read = read;
    return true;
}

void snapshot_fail(const char *cause)
{
    snapshot.failure = snapshot.failure ? snapshot.failure : cause;
}

void snapshot_value(const void *bytes, size_t size)
{
    snapshot_event("argument");
    event_bytes("value", bytes, size);
    event_end();
    // Where indices begin at 1, a parameter points one element before its array.
    follow_pointers(bytes, size, LARGEST_ELEMENT_BYTES);
}

void snapshot_buffer(uint64_t buffer, uint64_t size, uint64_t offset)
{
    fprintf(snapshot_event("argument"), ",\"address\":%" PRIu64 ",\"offset\":%" PRIu64, buffer,
            offset);
    event_end();
    for (size_t at = 0; at < snapshot.region_count; at++)
        if (snapshot.regions[at].memory == buffer)
            return;
    if (buffer)
        add_region(buffer, size, NULL);
}

void snapshot_shared(size_t size)
{
    fprintf(snapshot_event("argument"), ",\"shared_bytes\":%zu", size);
    event_end();
}

void snapshot_variable(const char *name, uint64_t address, uint64_t size)
{
    add_region(address, size, name);
}

void snapshot_parameters(void **values, void **extra, const void *end)
{
    enum { PACKED_POINTER = 1, PACKED_SIZE = 2 };
    const char *packed = NULL;
    size_t packed_size = 0;
    for (; !values && extra && *extra != end; extra += 2) {
        if ((uintptr_t)extra[0] == PACKED_POINTER)
            packed = extra[1];
        else if ((uintptr_t)extra[0] == PACKED_SIZE)
            packed_size = *(size_t *)extra[1];
    }
    for (size_t at = 0; at < snapshot.rule->parameter_count; at++) {
        size_t offset = snapshot.rule->parameter_offsets[at];
        size_t size = snapshot.rule->parameter_sizes[at];
        if (values)
            snapshot_value(values[at], size);
        else if (packed && offset + size <= packed_size)
            snapshot_value(packed + offset, size);
        else
            snapshot_fail("parameters");
    }
}

// ---- Saving it

static size_t read_chunk(const Region *region, uint64_t offset, void *chunk)
{
    size_t size = region->size - offset < CHUNK_BYTES ? region->size - offset : CHUNK_BYTES;
    if (!snapshot.read(region->memory, offset, chunk, size))
        snapshot_fail("unreadable");
    return snapshot.failure ? 0 : size;
}

// It is read twice, so that contents which are already stored cost no writing and no room.
static Digest save_region(size_t index, bool is_before)
{
    static char *chunk;
    chunk = chunk ? chunk : malloc(CHUNK_BYTES);
    const Region region = snapshot.regions[index];
    Digest digest = {0};
    for (uint64_t offset = 0; offset < region.size && !snapshot.failure; offset += CHUNK_BYTES) {
        size_t size = read_chunk(&region, offset, chunk);
        digest = digest_more(digest, chunk, size);
        if (is_before && follow_pointers(chunk, size, 0))
            snapshot.regions[index].holds_pointers = true;
    }
    if (snapshot.failure || data_exists(digest))
        return digest;
    if (!data_has_room(region.size)) {
        snapshot_fail("limit");
        return digest;
    }
    int file = data_begin(digest);
    if (file < 0) {
        snapshot_fail("unwritable");
        return digest;
    }
    for (uint64_t offset = 0; offset < region.size && !snapshot.failure; offset += CHUNK_BYTES)
        if (!write_all(file, chunk, read_chunk(&region, offset, chunk)))
            snapshot_fail("unwritable");
    data_end(digest, file, !snapshot.failure);
    return digest;
}

void snapshot_before(void)
{
    // Saving a region can add more.
    for (size_t at = 0; at < snapshot.region_count && !snapshot.failure; at++) {
        if (snapshot.reached_bytes > data_limit_bytes())
            snapshot_fail("limit");
        Digest before = save_region(at, true);
        snapshot.regions[at].before = before;
    }
}

void snapshot_after(bool has_run)
{
    if (!has_run)
        snapshot_fail("failed");
    for (size_t at = 0; at < snapshot.region_count && !snapshot.failure; at++) {
        Digest after = save_region(at, false);
        const Region *region = &snapshot.regions[at];
        fprintf(snapshot_event("region"),
                ",\"address\":%" PRIu64 ",\"size_bytes\":%" PRIu64 ",\"holds_pointers\":%s",
                region->memory, region->size, region->holds_pointers ? "true" : "false");
        event_text("before", digest_text(region->before).digits);
        event_text("after", digest_text(after).digits);
        if (region->variable)
            event_text("variable", region->variable);
        event_end();
    }
    fprintf(snapshot_event("snapshot"), ",\"reached_bytes\":%" PRIu64, snapshot.reached_bytes);
    if (snapshot.failure)
        event_text("failure", snapshot.failure);
    event_end();
}
