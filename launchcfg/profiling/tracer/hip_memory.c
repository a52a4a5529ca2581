// HIP's allocations, for snapshots, and its copies, for the trace.
#include "hip_tracer.h"

static int made(int status, uint64_t *address, size_t size)
{
    if (!status && address && snapshots_are_wanted())
        allocation_made(*address, size, false);
    return status;
}

EXPORTED int hipMalloc(uint64_t *address, size_t size)
{
    return made(NEXT(hipMalloc, address, size), address, size);
}

EXPORTED int hipMallocManaged(uint64_t *address, size_t size, unsigned flags)
{
    return made(NEXT(hipMallocManaged, address, size, flags), address, size);
}

EXPORTED int hipHostMalloc(uint64_t *address, size_t size, unsigned flags)
{
    return made(NEXT(hipHostMalloc, address, size, flags), address, size);
}

EXPORTED int hipMallocAsync(uint64_t *address, size_t size, void *stream)
{
    return made(NEXT(hipMallocAsync, address, size, stream), address, size);
}

EXPORTED int hipMallocPitch(uint64_t *address, size_t *pitch, size_t width, size_t height)
{
    int status = NEXT(hipMallocPitch, address, pitch, width, height);
    return made(status, address, status ? 0 : *pitch * height);
}

EXPORTED int hipFree(uint64_t address)
{
    allocation_freed(address, 1);
    return NEXT(hipFree, address);
}

EXPORTED int hipHostFree(uint64_t address)
{
    allocation_freed(address, 1);
    return NEXT(hipHostFree, address);
}

EXPORTED int hipFreeAsync(uint64_t address, void *stream)
{
    allocation_freed(address, 1);
    return NEXT(hipFreeAsync, address, stream);
}

static bool is_on_device(const void *address)
{
    // hipPointerAttribute_t, which begins with the memory's type. Since ROCm 6, all memory has one.
    enum { DEVICE_MEMORY = 2 };
    _Alignas(8) int attributes[16] = {0};
    HIP(hipPointerGetAttributes, (void *, const void *), attributes, address);
    return attributes[0] == DEVICE_MEMORY;
}

// 0 for a copy that is not timed.
static int direction_of(int kind, const void *target, const void *source)
{
    if (!hip_is_traced() || !trace_is_timed())
        return 0;
    if (kind == BY_ADDRESS && target && source && is_on_device(target) != is_on_device(source))
        return is_on_device(target) ? TO_DEVICE : TO_HOST;
    return kind == HOST_TO_DEVICE ? TO_DEVICE : kind == DEVICE_TO_HOST ? TO_HOST : 0;
}

#define COPY(name, kind, stream, ...)                                                              \
    int direction = direction_of(kind, target, source);                                            \
    if (!direction)                                                                                \
        return NEXT(name, __VA_ARGS__);                                                            \
    Timing timing = timing_begin(stream);                                                          \
    return timing_end(timing, NEXT(name, __VA_ARGS__), direction, size)

EXPORTED int hipMemcpy(void *target, const void *source, size_t size, int kind)
{
    COPY(hipMemcpy, kind, NULL, target, source, size, kind);
}

EXPORTED int hipMemcpyAsync(void *target, const void *source, size_t size, int kind, void *stream)
{
    COPY(hipMemcpyAsync, kind, stream, target, source, size, kind, stream);
}

EXPORTED int hipMemcpyWithStream(void *target, const void *source, size_t size, int kind,
                                 void *stream)
{
    COPY(hipMemcpyWithStream, kind, stream, target, source, size, kind, stream);
}

EXPORTED int hipMemcpyHtoD(void *target, const void *source, size_t size)
{
    COPY(hipMemcpyHtoD, HOST_TO_DEVICE, NULL, target, source, size);
}

EXPORTED int hipMemcpyDtoH(void *target, const void *source, size_t size)
{
    COPY(hipMemcpyDtoH, DEVICE_TO_HOST, NULL, target, source, size);
}

EXPORTED int hipMemcpyHtoDAsync(void *target, const void *source, size_t size, void *stream)
{
    COPY(hipMemcpyHtoDAsync, HOST_TO_DEVICE, stream, target, source, size, stream);
}

EXPORTED int hipMemcpyDtoHAsync(void *target, const void *source, size_t size, void *stream)
{
    COPY(hipMemcpyDtoHAsync, DEVICE_TO_HOST, stream, target, source, size, stream);
}

bool read_hip_memory(uint64_t memory, uint64_t offset, void *target, size_t size)
{
    return !NEXT(hipMemcpy, target, (const void *)(memory + offset), size, BY_ADDRESS);
}
