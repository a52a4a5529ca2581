// The library that is loaded into a profiled program. It records, copies, and follows rules that
// Python wrote; it decides nothing. It needs only libc, and declares what it uses of a runtime.
//
// Its settings are environment variables, which child processes inherit:
//   LAUNCHCFG_TRACE        the folder that holds `rules` and `error`, and gets each process's trace
//   LAUNCHCFG_TRACE_DATA   the folder for code and memory. Without it, launches are not timed.
//   LAUNCHCFG_TRACE_LIMIT  the most bytes that the data folder may hold
//   LAUNCHCFG_TRACE_CUPTI  copies of CUPTI to try, separated by colons
#pragma once

#define _GNU_SOURCE
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define EXPORTED __attribute__((visibility("default")))
#define COUNT(array) (sizeof(array) / sizeof *(array))

// ---- digest.c: names for contents. They are stored in profiles, so the function cannot change.

typedef struct {
    uint64_t low, high;
} Digest;

typedef struct {
    char digits[33];
} DigestText;

// Begin with a zero digest. Every piece but the last must be a whole number of 8-byte words.
Digest digest_more(Digest so_far, const void *bytes, size_t size);
DigestText digest_text(Digest digest);

// ---- output.c: this process's two files, `NAME.events` (a JSON object a line) and `NAME.times`

// What a record of `NAME.times` is about, where it is not a site's number.
enum { TO_DEVICE = -1, TO_HOST = -2 };

// Opens the files on first use. False outside a profile, and in a fork of a traced process.
bool trace_is_open(void);
bool trace_is_timed(void);
// Fills `path`, which has PATH_MAX bytes, with that of a file in the trace's folder.
const char *trace_path(char *path, const char *name);

// Events are written through, between these two calls. Each field begins with its own comma.
FILE *event_begin(const char *kind);
void event_end(void);
void event_text(const char *field, const char *text);
void event_bytes(const char *field, const void *bytes, size_t size);

// `amount` is a launch's ordinal within its site, or a copy's bytes. With no time, it has 0 ns.
void record_time(int64_t subject, uint64_t amount, uint64_t duration_ns);
void flush_times(void);

bool write_all(int file, const void *bytes, size_t size);
// Tells Python of an `errno`. It needs no room on the disk.
void report_error(int number);

// Contents are stored once, under their digest: `data_begin` gives a file to fill, or -1, and
// `data_end` puts it in place.
int data_begin(Digest digest);
void data_end(Digest digest, int file, bool is_whole);
bool data_exists(Digest digest);
void data_save(Digest digest, const void *bytes, size_t size);
bool data_has_room(uint64_t size);
uint64_t data_limit_bytes(void);

// ---- collector.c: a thread that gathers finished launches, also when the process is about to die

// With `is_last`, what has not finished must be recorded without a time.
typedef void Collect(bool is_last);
void collector_add(Collect *collect);
void collector_catch_signals(void);

// ---- pending.c: launches and copies whose times HIP's or OpenCL's events will give

typedef struct Pending {
    int64_t subject;
    uint64_t amount;
    void *start, *stop;
    struct Pending *next;
} Pending;

typedef struct {
    // False if the work has not finished. Otherwise it gives the time, and releases the events.
    bool (*finish)(const Pending *work, uint64_t *duration_ns);
    Pending *_Atomic newest;
} PendingList;

void pending_add(PendingList *list, Pending work);
void pending_collect(PendingList *list, bool is_last);

// ---- launches.c: kernels, the sites that launch them, and the rules about those

// Why a launch cannot be replayed or changed. Python has the same list.
typedef enum { PLAIN, COOPERATIVE, CLUSTERED, OFFSET, UNSEEN } LaunchKind;

// Compared as bytes, so every member has the same width.
typedef struct {
    uint64_t block[3]; // Zeros where OpenCL's driver is left to choose.
    uint64_t grid[3];  // In blocks, but for OpenCL in threads.
    uint64_t shared_bytes;
    uint64_t axes; // As named to OpenCL. 0 otherwise.
    uint64_t kind;
} Geometry;

// A module. Only `runtime` is set where the code could not be had.
typedef struct {
    const char *runtime;
    const char *format;  // binary, source or spirv
    const char *options; // What OpenCL built it with.
    Digest file;         // Its name in the data folder.
    Digest identity;     // What a rule must match: for OpenCL, with the options and the device.
} Code;

typedef struct {
    const char *name;
    Digest code; // Its identity.
    int device;
    int number;
    unsigned stacks; // How many of its sites have had their call stack recorded.
} Kernel;

typedef struct Rule {
    Digest code;
    char *name;
    Geometry geometry;
    bool is_change;
    Geometry changed;
    // The rest is for a snapshot.
    int number;
    uint64_t ordinal;
    size_t parameter_count, variable_count;
    size_t *parameter_offsets, *parameter_sizes; // For OpenCL, a size of 0 marks a buffer.
    char **variables;
    struct Rule *next;
} Rule;

// One kernel at one geometry.
typedef struct {
    Kernel *kernel;
    Geometry geometry;
    const Geometry *launched; // The same, unless a rule changes it.
    int number;
    uint64_t count;
} Site;

typedef struct {
    Site *site;
    uint64_t ordinal;
    const Rule *snapshot; // If one is wanted of this launch.
} Launch;

Kernel *kernel_named(const Code *code, const char *name, int device);
Site *site_of(Kernel *kernel, const Geometry *geometry);

// Around the runtime's own launch call. In a run that takes snapshots, they keep other threads out.
Launch launch_begin(Kernel *kernel, const Geometry *geometry);
void launch_end(void);
bool snapshots_are_wanted(void);

// A map from a runtime's handles to whatever is known of them. The caller locks.
void *handle_get(void *const *map, const void *handle, const void *scope);
void handle_set(void **map, const void *handle, const void *scope, void *value);
void handle_clear(void **map);

// ---- stacks.c

void record_stack(int site);

// ---- snapshots.c: one launch's parameters, and the memory that it can reach, before and after

// `memory` is an address, or an OpenCL buffer.
typedef bool ReadMemory(uint64_t memory, uint64_t offset, void *target, size_t size);

void allocation_made(uint64_t address, uint64_t size, bool is_mapping);
void allocation_freed(uint64_t address, uint64_t size);

// False if another process has taken this snapshot.
bool snapshot_begin(const Launch *launch, ReadMemory *read);
void snapshot_value(const void *bytes, size_t size);
void snapshot_buffer(uint64_t buffer, uint64_t size, uint64_t offset);
void snapshot_shared(size_t size);
void snapshot_variable(const char *name, uint64_t address, uint64_t size);
// From CUDA's and HIP's two ways to pass parameters. `end` is the marker that ends `extra`.
void snapshot_parameters(void **values, void **extra, const void *end);
void snapshot_fail(const char *cause);
// The device must be idle for both.
void snapshot_before(void);
void snapshot_after(bool has_run);
