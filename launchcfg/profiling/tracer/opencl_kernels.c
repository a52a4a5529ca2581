// An OpenCL kernel's code and device, and the arguments that have been set.
#include "opencl_tracer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// One more than this is recorded, to show that there are too many.
enum { MOST_SCALAR_SETS = 8 };

typedef struct {
    size_t size;
    void *value; // None for a `local` pointer, or a null buffer.
    bool is_address;
} Argument;

typedef struct {
    Argument *arguments;
    unsigned argument_count;
    void *device; // Where it was last launched, as this kernel.
    Kernel *kernel;
} KernelState;

// The driver is only asked questions under it, which never wait for the program's other threads.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *states, *device_numbers, *buffers, *scalar_sets, *scalar_set_counts;

static KernelState *state_of(void *handle)
{
    KernelState *state = handle_get(&states, handle, NULL);
    if (!state)
        handle_set(&states, handle, NULL, state = calloc(1, sizeof *state));
    return state;
}

static void set_argument(KernelState *state, unsigned index, Argument argument)
{
    if (index >= state->argument_count) {
        state->arguments = realloc(state->arguments, (index + 1) * sizeof argument);
        while (state->argument_count <= index)
            state->arguments[state->argument_count++] = (Argument){0};
    }
    if (argument.value)
        argument.value = memcpy(malloc(argument.size), argument.value, argument.size);
    free(state->arguments[index].value);
    state->arguments[index] = argument;
}

// A new kernel may have the handle of one that was released.
static void *made(void *handle, void *cloned)
{
    pthread_mutex_lock(&lock);
    KernelState *state = state_of(handle), *original = state_of(cloned);
    while (state->argument_count)
        free(state->arguments[--state->argument_count].value);
    state->kernel = NULL;
    for (unsigned at = 0; at < original->argument_count; at++)
        set_argument(state, at, original->arguments[at]);
    pthread_mutex_unlock(&lock);
    return handle;
}

static void *create_kernel(void *program, const char *name, int *status)
{
    return made(below.clCreateKernel(program, name, status), NULL);
}

static void *clone_kernel(void *kernel, int *status)
{
    void *clone = below.clCloneKernel(kernel, status);
    return clone ? made(clone, kernel) : NULL;
}

static int create_kernels(void *program, unsigned room, void **kernels, unsigned *count)
{
    unsigned own_count = 0;
    count = count || !kernels ? count : &own_count;
    int status = below.clCreateKernelsInProgram(program, room, kernels, count);
    for (unsigned at = 0; !status && kernels && at < *count; at++)
        made(kernels[at], NULL);
    return status;
}

static int noted(int status, void *kernel, unsigned index, Argument argument)
{
    pthread_mutex_lock(&lock);
    if (!status)
        set_argument(state_of(kernel), index, argument);
    pthread_mutex_unlock(&lock);
    return status;
}

static int set_value(void *kernel, unsigned index, size_t size, const void *value)
{
    Argument argument = {.size = size, .value = (void *)value};
    return noted(below.clSetKernelArg(kernel, index, size, value), kernel, index, argument);
}

static int set_address(void *kernel, unsigned index, const void *pointer)
{
    Argument argument = {.is_address = true};
    return noted(below.clSetKernelArgSVMPointer(kernel, index, pointer), kernel, index, argument);
}

void watch_kernels(Dispatch *ours)
{
    ours->clCreateKernel = create_kernel;
    ours->clCreateKernelsInProgram = create_kernels;
    ours->clCloneKernel = clone_kernel;
    ours->clSetKernelArg = set_value;
    ours->clSetKernelArgSVMPointer = set_address;
}

// Asks for an answer of any length, and gives it with a zero after it, to be freed.
#define ASK(length, function, ...)                                                                 \
    ({                                                                                             \
        if (below.function(__VA_ARGS__, 0, NULL, &(length)))                                       \
            (length) = 0;                                                                          \
        char *answer_ = calloc(1, (length) + 1);                                                   \
        if (length)                                                                                \
            below.function(__VA_ARGS__, length, answer_, NULL);                                    \
        answer_;                                                                                   \
    })

static bool is_gpu(void *device)
{
    uint64_t type = 0;
    below.clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    return type & CL_DEVICE_TYPE_GPU;
}

static int device_number(void *device, const char *name)
{
    static intptr_t count;
    intptr_t known = (intptr_t)handle_get(&device_numbers, device, NULL);
    if (known)
        return (int)known - 1;
    unsigned units = 0;
    size_t max_threads = 0;
    below.clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL);
    below.clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof max_threads, &max_threads,
                          NULL);
    const char *is_cpu = is_gpu(device) ? "false" : "true";
    fprintf(event_begin("device"),
            ",\"runtime\":\"opencl\",\"device\":%d,\"units\":%u,\"max_threads\":%zu,\"is_cpu\":%s",
            (int)count, units, max_threads, is_cpu);
    event_text("name", name);
    event_end();
    handle_set(&device_numbers, device, NULL, (void *)++count);
    return (int)count - 1;
}

// Asked for a binary, PoCL compiles every kernel, and for a linked program it crashes.
static char *binary_of(void *program, void *device, size_t *size)
{
    unsigned devices = 0;
    below.clGetProgramInfo(program, CL_PROGRAM_NUM_DEVICES, sizeof devices, &devices, NULL);
    if (devices != 1 || !is_gpu(device) ||
        below.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof *size, size, NULL))
        *size = 0;
    char *binary = calloc(1, *size + 1);
    if (*size && below.clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL))
        *size = 0;
    return binary;
}

static char *content_of(void *program, void *device, size_t *size, const char **format)
{
    char *content = ASK(*size, clGetProgramInfo, program, CL_PROGRAM_SOURCE);
    *format = "source";
    if (!(*size = strlen(content))) {
        free(content);
        content = ASK(*size, clGetProgramInfo, program, CL_PROGRAM_IL);
        *format = "spirv";
    }
    if (!*size) {
        free(content);
        content = binary_of(program, device, size);
        *format = *size ? "binary" : NULL;
    }
    return content;
}

static Kernel *described(void *handle, void *device)
{
    void *program = NULL;
    below.clGetKernelInfo(handle, CL_KERNEL_PROGRAM, sizeof program, &program, NULL);
    size_t length, size;
    char *name = ASK(length, clGetKernelInfo, handle, CL_KERNEL_FUNCTION_NAME);
    char *device_name = ASK(length, clGetDeviceInfo, device, CL_DEVICE_NAME);
    char *options = ASK(length, clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_OPTIONS);
    Code code = {.runtime = "opencl", .options = options};
    char *content = content_of(program, device, &size, &code.format);
    if (code.format) {
        code.file = digest_more(code.file, content, size);
        code.identity = digest_more(code.file, options, strlen(options));
        code.identity = digest_more(code.identity, device_name, strlen(device_name));
        data_save(code.file, content, size);
    }
    Kernel *kernel = kernel_named(&code, name, device_number(device, device_name));
    free(name), free(device_name), free(options), free(content);
    return kernel;
}

Kernel *opencl_kernel(void *handle, void *queue)
{
    void *device;
    if (!handle ||
        below.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL))
        return NULL;
    pthread_mutex_lock(&lock);
    KernelState *state = state_of(handle);
    if (!state->kernel || state->device != device) {
        state->kernel = described(handle, device);
        state->device = device;
    }
    Kernel *kernel = state->kernel;
    pthread_mutex_unlock(&lock);
    return kernel;
}

uint64_t shared_argument_bytes(void *handle)
{
    uint64_t total = 0;
    pthread_mutex_lock(&lock);
    const KernelState *state = state_of(handle);
    for (unsigned at = 0; at < state->argument_count; at++)
        total += state->arguments[at].value ? 0 : state->arguments[at].size;
    pthread_mutex_unlock(&lock);
    return total;
}

void buffer_made(void *buffer)
{
    pthread_mutex_lock(&lock);
    handle_set(&buffers, buffer, NULL, buffer);
    pthread_mutex_unlock(&lock);
}

static Digest digest_of_scalars(const KernelState *state)
{
    Digest digest = {0};
    for (unsigned at = 0; at < state->argument_count; at++) {
        const Argument *it = &state->arguments[at];
        if (!it->value ||
            (it->size == sizeof(void *) && handle_get(&buffers, *(void **)it->value, NULL)))
            continue;
        digest = digest_more(digest_more(digest, &at, sizeof at), it->value, it->size);
    }
    return digest;
}

// Says so if no earlier launch of this site had these values.
void record_scalars(void *handle, const Launch *launch)
{
    pthread_mutex_lock(&lock);
    Site *site = launch->site;
    intptr_t count = (intptr_t)handle_get(&scalar_set_counts, site, NULL);
    Digest digest = digest_of_scalars(state_of(handle));
    if (count <= MOST_SCALAR_SETS && !handle_get(&scalar_sets, site, (void *)digest.low)) {
        handle_set(&scalar_sets, site, (void *)digest.low, site);
        handle_set(&scalar_set_counts, site, NULL, (void *)(count + 1));
        fprintf(event_begin("scalars"), ",\"site\":%d,\"ordinal\":%" PRIu64, site->number,
                launch->ordinal);
        event_text("digest", digest_text(digest).digits);
        event_end();
    }
    pthread_mutex_unlock(&lock);
}

// A sub-buffer is saved as a place in its parent, since two of them may overlap.
static void snapshot_whole_buffer(void *buffer)
{
    void *parent = NULL;
    size_t offset = 0, size = 0;
    if (buffer) {
        below.clGetMemObjectInfo(buffer, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof parent, &parent, NULL);
        below.clGetMemObjectInfo(buffer, CL_MEM_OFFSET, sizeof offset, &offset, NULL);
        buffer = parent ? parent : buffer;
        if (below.clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL))
            snapshot_fail("unreadable");
    }
    snapshot_buffer((uintptr_t)buffer, size, offset);
}

void snapshot_arguments(void *handle, const Rule *rule)
{
    pthread_mutex_lock(&lock);
    const KernelState *state = state_of(handle);
    if (state->argument_count != rule->parameter_count)
        snapshot_fail("parameters");
    for (unsigned at = 0; at < state->argument_count && at < rule->parameter_count; at++) {
        const Argument *it = &state->arguments[at];
        if (it->is_address)
            snapshot_fail("shared_virtual_memory");
        else if (!rule->parameter_sizes[at])
            snapshot_whole_buffer(it->value ? *(void **)it->value : NULL);
        else if (it->value)
            snapshot_value(it->value, it->size);
        else
            snapshot_shared(it->size);
    }
    pthread_mutex_unlock(&lock);
}
