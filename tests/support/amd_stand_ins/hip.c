// A stand-in for libamdhip64 whose GPUs can run one kernel: vcopy(const float*, float*, int).
//
// It checks the argument bytes, refuses what HIP refuses, and keeps an invented clock. With
// -DBASIC it has only the functions that launchcfg cannot do without.
#define _GNU_SOURCE
#include <elf.h>
#include <stdbool.h>
#include <unistd.h>

#include "gpus.h"

enum {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    INVALID_CONFIGURATION = 9,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    NO_BINARY_FOR_GPU = 209,
    NOT_FOUND = 500,
    NOT_READY = 600,
    LAUNCH_FAILURE = 719,
};
enum { HOST_TO_DEVICE = 1, DEVICE_TO_HOST = 2, DEVICE_TO_DEVICE = 3 };
enum { MAX_THREADS = 1024, MAX_SHARED_BYTES = 65536, MAX_ALLOCATIONS = 256, QUEUE_SIZE = 1024 };
static const size_t MEMORY_BYTES = 1 << 30;

// Devices

static Gpu gpus[MAX_GPUS];
static int gpu_count, current;

__attribute__((constructor)) static void find_visible_gpus(void)
{
    Gpu all[MAX_GPUS];
    int count = read_gpus(all), index, used;
    const char* rest = getenv("HIP_VISIBLE_DEVICES") ?: "0,1,2,3";
    for (; sscanf(rest, "%d%n", &index, &used) == 1 && index >= 0 && index < count; rest += used) {
        gpus[gpu_count++] = all[index];
        used += rest[used] == ',';
    }
}

int hipGetDeviceCount(int* count) { return (*count = gpu_count) ? SUCCESS : NO_DEVICE; }

int hipSetDevice(int index)
{
    if (index < 0 || index >= gpu_count)
        return INVALID_DEVICE;
    current = index;
    return SUCCESS;
}

int hipGetDevicePropertiesR0600(char* properties, int index)
{
    if (index < 0 || index >= gpu_count)
        return INVALID_DEVICE;
    const Gpu* gpu = &gpus[index];
    int limits[] = {MAX_THREADS, MAX_THREADS, MAX_THREADS, MAX_THREADS, INT32_MAX, 65536, 65536};
    memset(properties, 0, 1472);
    strcpy(properties, "Stand-in GPU");
    *(size_t*)(properties + 288) = MEMORY_BYTES;
    *(size_t*)(properties + 296) = MAX_SHARED_BYTES;
    *(int*)(properties + 308) = is_rdna(gpu) ? 32 : 64;
    memcpy(properties + 320, limits, sizeof limits);
    *(int*)(properties + 388) = gpu->compute_units / (is_rdna(gpu) ? 2 : 1);
    *(int*)(properties + 616) = 1 << 20;
    strcpy(properties + 1160, gpu->target);
    return SUCCESS;
}

// Memory

static struct { char* start; size_t size; int gpu; } allocations[MAX_ALLOCATIONS];
static bool memory_changed;

// Its index, or -1 if no one allocation holds the whole range.
static int allocation_of(const void* pointer, size_t size)
{
    for (int i = 0; i < MAX_ALLOCATIONS; i++) {
        size_t offset = (uintptr_t)pointer - (uintptr_t)allocations[i].start;
        if (offset < allocations[i].size && size <= allocations[i].size - offset)
            return i;
    }
    return -1;
}

static bool on_device(const void* pointer, size_t size)
{
    int i = allocation_of(pointer, size);
    return i >= 0 && allocations[i].gpu == current;
}

static size_t free_bytes(void)
{
    size_t left = MEMORY_BYTES;
    for (int i = 0; i < MAX_ALLOCATIONS; i++)
        left -= allocations[i].size;
    return left;
}

int hipMalloc(void** pointer, size_t size)
{
    *pointer = NULL;
    for (int i = 0; size && size <= free_bytes() && i < MAX_ALLOCATIONS; i++) {
        if (allocations[i].size == 0) {
            *pointer = allocations[i].start = aligned_alloc(256, (size + 255) / 256 * 256);
            allocations[i].size = size;
            allocations[i].gpu = current;
            return SUCCESS;
        }
    }
    return size ? OUT_OF_MEMORY : SUCCESS;
}

int hipFree(void* pointer)
{
    int i = allocation_of(pointer, 1);
    if (i < 0 || allocations[i].start != pointer)
        return INVALID_VALUE;
    free(pointer);
    allocations[i].size = 0;
    return SUCCESS;
}

int hipMemcpy(void* target, const void* source, size_t size, int kind)
{
    if (on_device(target, size) != (kind != DEVICE_TO_HOST)
        || on_device(source, size) != (kind != HOST_TO_DEVICE))
        return INVALID_VALUE;
    memmove(target, source, size);
    memory_changed |= kind != DEVICE_TO_HOST;
    return SUCCESS;
}

int hipMemset(void* target, int value, size_t size)
{
    if (!on_device(target, size))
        return INVALID_VALUE;
    memset(target, value, size);
    memory_changed = true;
    return SUCCESS;
}

// Modules. Each is taken to hold one kernel, so its handle serves for the function too.

typedef struct { const char* image; size_t size; unsigned max_threads; } Module;

int hipModuleLoadData(Module** module, const char* image)
{
    static const struct { const char* target; unsigned number; } machines[] = {
        {"gfx90a", 0x3f}, {"gfx942", 0x4c}, {"gfx1100", 0x41}};
    const Elf64_Ehdr* header = (const Elf64_Ehdr*)image;
    bool runs = false;
    for (size_t i = 0; i < sizeof machines / sizeof *machines; i++)
        runs |= strstr(gpus[current].target, machines[i].target)
                && (header->e_flags & 0xff) == machines[i].number;
    if (memcmp(image, ELFMAG, SELFMAG) || !runs)
        return NO_BINARY_FOR_GPU;

    // The metadata is MessagePack: the key is followed by a number of one, two or three bytes.
    static const char key[] = ".max_flat_workgroup_size";
    size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
    const uint8_t* value = (uint8_t*)memmem(image, size, key, strlen(key)) + strlen(key);
    unsigned bound = value[0] == 0xcd ? value[1] << 8 | value[2] : value[value[0] == 0xcc];
    *module = malloc(sizeof(Module));
    **module = (Module){image, size, bound};
    return SUCCESS;
}

int hipModuleGetFunction(Module** function, Module* module, const char* name)
{
    char symbol[256];
    int length = snprintf(symbol, sizeof symbol, "%c%s.kd", 0, name);
    *function = module;
    return memmem(module->image, module->size, symbol, length + 1) ? SUCCESS : NOT_FOUND;
}

// Launches and the clock

// What the device waits for the host before each launch, unless the stream is held.
enum { HOST_LAUNCH_US = 7 };

static double clock_us;
static volatile uint32_t* gate;
static uint32_t awaited, queued;

static bool is_held(void) { return gate && *gate < awaited; }

static void run_vcopy(unsigned threads, unsigned blocks, unsigned shared_bytes, void** values)
{
    typedef struct { float *in, *out; int n; unsigned threads, blocks, shared_bytes; } Launch;
    static Launch last;
    Launch launch = {*(float**)values[0], *(float**)values[1], *(int*)values[2],
                     threads, blocks, shared_bytes};
    if (!memory_changed && memcmp(&launch, &last, sizeof launch) == 0)
        return;
    last = launch;
    memory_changed = false;
    record_launch(&gpus[current], threads, blocks, shared_bytes, &launch);

    size_t count = (size_t)threads * blocks, n = launch.n < 0 ? 0 : launch.n;
    size_t size = sizeof(float) * (count < n ? count : n);
    if (!on_device(launch.in, size) || !on_device(launch.out, size)) {
        // As in ROCm, a fault ends the process.
        fprintf(stderr, "Memory access fault by GPU\n");
        _Exit(134);
    }
    memmove(launch.out, launch.in, size);
}

int hipModuleLaunchKernel(Module* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                          unsigned x, unsigned y, unsigned z, unsigned shared_bytes, void* stream,
                          void** values, void** extra)
{
    uint64_t global[] = {(uint64_t)grid_x * x, (uint64_t)grid_y * y, (uint64_t)grid_z * z};
    for (int axis = 0; axis < 3; axis++)
        if (global[axis] == 0 || global[axis] > UINT32_MAX)
            return INVALID_CONFIGURATION;
    if (x * y * z > MAX_THREADS || shared_bytes > MAX_SHARED_BYTES || !values || extra || stream)
        return INVALID_VALUE;
    if (x * y * z > function->max_threads)
        return LAUNCH_FAILURE;
    for (queued++; queued > QUEUE_SIZE && is_held();)
        usleep(1000);
    run_vcopy(x, grid_x, shared_bytes, values);
    clock_us += vcopy_us(x * y * z) + (is_held() ? 0 : HOST_LAUNCH_US);
    return SUCCESS;
}

int hipEventCreate(double** event)
{
    *event = malloc(sizeof(double));
    return SUCCESS;
}

int hipEventRecord(double* event, void* stream)
{
    *event = clock_us;
    return stream ? INVALID_VALUE : SUCCESS;
}

// HIP would wait for ever on a stream that is still held.
int hipEventSynchronize(double* event) { return event && is_held() ? NOT_READY : SUCCESS; }

int hipEventElapsedTime(float* milliseconds, double* start, double* stop)
{
    *milliseconds = (*stop - *start) / 1000;
    return SUCCESS;
}

#ifndef BASIC

int hipGetDevice(int* index)
{
    *index = current;
    return SUCCESS;
}

int hipDeviceSynchronize(void) { return is_held() ? NOT_READY : SUCCESS; }

int hipMemGetInfo(size_t* left, size_t* total)
{
    *left = free_bytes();
    *total = MEMORY_BYTES;
    return SUCCESS;
}

int hipPointerGetAttribute(int* ordinal, int attribute, const void* pointer)
{
    enum { DEVICE_ORDINAL = 9 };
    int i = allocation_of(pointer, 1);
    if (attribute != DEVICE_ORDINAL || i < 0)
        return INVALID_VALUE;
    *ordinal = allocations[i].gpu;
    return SUCCESS;
}

int hipExtMallocWithFlags(void** pointer, size_t size, unsigned flags)
{
    enum { SIGNAL_MEMORY = 2 };
    if (flags != SIGNAL_MEMORY || size != 8 || hipMalloc(pointer, size))
        return INVALID_VALUE;
    **(uint64_t**)pointer = 1;
    return SUCCESS;
}

int hipStreamWaitValue32(void* stream, uint32_t* word, uint32_t value, unsigned test, uint32_t mask)
{
    enum { AT_LEAST = 0 };
    if (stream || !on_device(word, 8) || test != AT_LEAST || mask != UINT32_MAX)
        return INVALID_VALUE;
    gate = word;
    awaited = value;
    queued = 0;
    return SUCCESS;
}

int hipStreamSynchronize(void* stream)
{
    int status = stream ? INVALID_VALUE : hipDeviceSynchronize();
    gate = NULL;
    return status;
}

#endif
