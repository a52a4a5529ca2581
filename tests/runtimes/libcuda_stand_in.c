// A libcuda.so.1 for cuda-python to load where there is no GPU. Memory is the host's, launches of
// `vcopy` and of the session's own kernels are carried out here, and the clock is scripted: a
// block of 192 threads takes 2 us, any other 3 us, and each graph launch 5 us more. The first
// launch after a fill of twice the cache takes 10 us more. Once a carve-out of 3% has been set,
// a block of 256 threads whose shared memory lets two of them fit in 8 KiB takes 1 us.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { INVALID_VALUE = 1, INVALID_CONTEXT = 201, NOT_FOUND = 500, ILLEGAL_ADDRESS = 700 };
enum { DEVICE_UNAVAILABLE = 46 };
enum { IDLE = 1, HOLD, FINGERPRINT, DIRTY_SHARED, VCOPY };

typedef struct { intptr_t function; unsigned blocks, threads; void *in, *out; int n, is_held; } Node;
typedef struct { int count; Node nodes[256]; } Graph;

static double now_us;
static Graph *capture;
static void *context;
static int fault, is_cold, carveout;

int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *found)
{
    Dl_info self;
    if (!strcmp(name, "cuGetProcAddress")) name = "cuGetProcAddress_v2";
    dladdr(cuGetProcAddress_v2, &self);
    *function = dlsym(dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD), name);
    if (found) *found = !*function;
    return 0;
}

#define DOES_NOTHING(name) int name() { return 0; }
#define MAKES_HANDLE(name) int name(void **handle) { *handle = calloc(1, 8); return 0; }
DOES_NOTHING(cuDevicePrimaryCtxRelease) DOES_NOTHING(cuStreamDestroy)
DOES_NOTHING(cuEventDestroy) DOES_NOTHING(cuModuleUnload) DOES_NOTHING(cuGraphDestroy)
DOES_NOTHING(cuGraphExecDestroy) DOES_NOTHING(cuGraphUpload) DOES_NOTHING(cuMemFreeHost)
DOES_NOTHING(cuCtxSynchronize)
MAKES_HANDLE(cuStreamCreate) MAKES_HANDLE(cuEventCreate)
MAKES_HANDLE(cuModuleLoadData) MAKES_HANDLE(cuMemHostAlloc)

static int setting(const char *name, int usual) { return getenv(name) ? atoi(getenv(name)) : usual; }
static int cache_bytes() { return setting("STAND_IN_CACHE_BYTES", 1 << 20); }

int cuInit()
{
    if (getenv("STAND_IN_START_MARK")) close(creat(getenv("STAND_IN_START_MARK"), 0600));
    return 0;
}
int cuDriverGetVersion(int *version) { *version = setting("STAND_IN_VERSION", 13000); return 0; }
int cuDevicePrimaryCtxRetain(void **handle)
{
    *handle = calloc(1, 8);
    return setting("STAND_IN_COMPUTE_MODE", 0) ? DEVICE_UNAVAILABLE : 0;
}
int cuGetErrorString(int status, const char **text) { *text = "as scripted"; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetName(char *name, int size, int device) { strncpy(name, "Stand-in", size); return 0; }
int cuDeviceTotalMem(size_t *bytes, int device) { *bytes = 1 << 30; return 0; }
int cuMemGetInfo(size_t *free, size_t *total) { *free = *total = 1 << 30; return 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    *value = attribute == 75 ? 9 : attribute == 16 ? 4 : attribute == 38 ? cache_bytes() : 0;
    if (attribute == 20) *value = setting("STAND_IN_COMPUTE_MODE", 0);
    if (attribute == 133) *value = setting("STAND_IN_MPS", 0);
    return 0;
}

int cuCtxGetDevice(int *device) { *device = 0; return context ? 0 : INVALID_CONTEXT; }
int cuCtxGetCurrent(void **current) { *current = context; return 0; }
int cuCtxPushCurrent(void *pushed) { context = pushed; return 0; }
int cuCtxPopCurrent(void **popped) { context = NULL; return 0; }
int cuPointerGetAttribute(int *ordinal, int attribute, void *address) { *ordinal = 0; return 0; }

int cuMemAlloc(void **address, size_t bytes) { *address = malloc(bytes); return 0; }
int cuMemFree(void *address) { free(address); return 0; }
int cuMemHostGetDevicePointer(void **device, void *host, int flags) { *device = host; return 0; }
int cuMemsetD8Async(void *to, char value, size_t bytes)
{
    memset(to, value, bytes);
    is_cold |= bytes >= 2 * cache_bytes();
    return 0;
}
#define COPIES(name) int name(void *to, void *from, size_t bytes) \
    { memcpy(to, from, bytes); now_us += 100; return context ? 0 : INVALID_CONTEXT; }
COPIES(cuMemcpyHtoDAsync) COPIES(cuMemcpyDtoHAsync) COPIES(cuMemcpyDtoDAsync) COPIES(cuMemcpyDtoH)

int cuModuleGetFunction(intptr_t *function, void *module, const char *name)
{
    const char *names[] = {"idle", "hold", "fingerprint", "dirty_shared", "vcopy"};
    for (*function = IDLE; *function <= VCOPY; ++*function)
        if (strstr(name, names[*function - IDLE])) return 0;
    return NOT_FOUND;
}
int cuFuncGetAttribute(int *value, int attribute, void *function) { *value = 49152; return 0; }
int cuFuncSetAttribute(void *function, int attribute, int value)
{
    if (attribute == 9) carveout = value;
    return 0;
}

static void execute(Node node)
{
    now_us += node.function == IDLE || node.is_held ? 1 : node.threads == 192 ? 2 : 3;
    if (node.function != VCOPY) return;
    now_us += 10 * is_cold, is_cold = 0;
    if (node.threads == 640) fault = ILLEGAL_ADDRESS;
    if (node.is_held && setting("STAND_IN_HELD_DOES_NOTHING", 0)) return;
    size_t covered = (size_t)node.blocks * node.threads;
    memmove(node.out, node.in, 4 * (covered < node.n ? covered : node.n));
}

int cuLaunchKernel(intptr_t function, unsigned blocks, unsigned by, unsigned bz, unsigned threads,
                   unsigned ty, unsigned tz, unsigned shared, void *stream, void ***arguments)
{
    Node node = {function, blocks, threads};
    if (function == VCOPY) {
        node.is_held = carveout == 3 && threads == 256 && 8192 / (shared + 1024) == 2;
        if (threads == 992) return INVALID_VALUE;
        node.in = *arguments[0], node.out = *arguments[1], node.n = *(int *)arguments[2];
    } else if (function == FINGERPRINT) {
        unsigned char *data = *arguments[0];
        uint64_t *sum = *arguments[3], bytes = *(uint64_t *)arguments[1] * *(int *)arguments[2];
        for (uint64_t at = 0; at < bytes; at++) *sum += (data[at] + 1) * (at * at + 1);
    }
    if (capture) capture->nodes[capture->count++] = node;
    else execute(node);
    return 0;
}

int cuStreamBeginCapture() { capture = calloc(1, sizeof(Graph)); return 0; }
int cuStreamEndCapture(void *stream, Graph **graph) { *graph = capture; capture = NULL; return 0; }
int cuGraphInstantiateWithFlags(Graph **ready, Graph *graph) { *ready = graph; return 0; }
int cuGraphLaunch(Graph *graph)
{
    now_us += 5;
    for (int at = 0; at < graph->count; at++) execute(graph->nodes[at]);
    return 0;
}

int cuStreamSynchronize() { return fault; }
int cuEventSynchronize() { return fault; }
int cuEventRecord(double *event) { *event = now_us; return 0; }
int cuEventElapsedTime(float *ms, double *start, double *stop)
{
    *ms = (*stop - *start) / 1000;
    return 0;
}
