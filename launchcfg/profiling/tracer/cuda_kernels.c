// Which code a CUDA launch runs, and on which device.
#include "cuda_tracer.h"

#include <stdlib.h>
#include <string.h>

// More than any driver has. It refuses those that it does not know.
enum { LAST_ATTRIBUTE = 255 };

typedef struct Module {
    uint32_t number;
    char *cubin;
    size_t size;
    void *handle; // The driver's, once one of its kernels has been launched.
    Digest digest;
    struct Module *next;
} Module;

// Never held across a call into the driver.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Module *modules;
static void *functions; // From a function and its context to a Kernel.
static void *names;     // From a name, which CUPTI keeps at one address, and a device to a Kernel.
static bool is_described[MAX_DEVICES];

void describe_device(int device)
{
    if (device >= MAX_DEVICES || __atomic_exchange_n(&is_described[device], 1, __ATOMIC_RELAXED))
        return;
    char name[256] = "";
    size_t memory_bytes = 0;
    int version = 0, attributes[LAST_ATTRIBUTE + 1] = {0};
    CALL(driver, cuDriverGetVersion, (int *), &version);
    CALL(driver, cuDeviceGetName, (char *, int, int), name, sizeof name, device);
    CALL(driver, cuDeviceTotalMem_v2, (size_t *, int), &memory_bytes, device);
    for (int at = 1; at <= LAST_ATTRIBUTE; at++)
        CALL(driver, cuDeviceGetAttribute, (int *, int, int), &attributes[at], at, device);
    FILE *event = event_begin("device");
    fprintf(event, ",\"runtime\":\"cuda\",\"device\":%d", device);
    fprintf(event, ",\"version\":%d,\"memory_bytes\":%zu", version, memory_bytes);
    event_text("name", name);
    event_bytes("figures", attributes, sizeof attributes);
    event_end();
}

void on_module(int event, const ModuleResource *resource)
{
    pthread_mutex_lock(&lock);
    if (event == MODULE_LOADED) {
        Module *module = calloc(1, sizeof *module);
        module->number = resource->number;
        module->size = resource->size;
        module->cubin = memcpy(malloc(resource->size), resource->cubin, resource->size);
        module->next = modules;
        modules = module;
    } else {
        Module **link = &modules;
        while (*link && (*link)->number != resource->number)
            link = &(*link)->next;
        Module *module = *link;
        if (module) {
            *link = module->next;
            free(module->cubin);
            free(module);
        }
        // Its functions' handles may be used again.
        handle_clear(&functions);
        handle_clear(&names);
    }
    pthread_mutex_unlock(&lock);
}

// CUPTI does not say which handle a cubin has. Of the modules that define the name, it is the one
// that has this handle already, or else one with no handle yet, provided that all such are alike.
static Module *module_defining(const char *name, void *handle)
{
    char *section;
    int length = asprintf(&section, ".text.%s", name);
    Module *found = NULL;
    bool is_ambiguous = false;
    for (Module *it = modules; it && length > 0; it = it->next) {
        if (handle && it->handle == handle) {
            found = it;
            is_ambiguous = false;
            break;
        }
        if ((handle && it->handle) || !memmem(it->cubin, it->size, section, length + 1))
            continue;
        if (found)
            is_ambiguous |= found->size != it->size || memcmp(found->cubin, it->cubin, it->size);
        else
            found = it;
    }
    if (length > 0)
        free(section);
    return is_ambiguous ? NULL : found;
}

static Kernel *kernel_in(void *module_handle, const char *name, int device)
{
    Code code = {.runtime = "cuda"};
    pthread_mutex_lock(&lock);
    Module *module = module_defining(name, module_handle);
    if (module) {
        module->handle = module_handle ? module_handle : module->handle;
        if (!module->digest.low) {
            module->digest = digest_more(module->digest, module->cubin, module->size);
            data_save(module->digest, module->cubin, module->size);
        }
        code.format = "binary";
        code.file = code.identity = module->digest;
    }
    pthread_mutex_unlock(&lock);
    return kernel_named(&code, name, device);
}

// The handle may be a CUkernel. Asking for its function also loads a module that is loaded lazily.
void *module_of(void *function)
{
    void *module = NULL;
    if (CALL(driver, cuFuncGetModule, (void **, void *), &module, function) &&
        !CALL(driver, cuKernelGetFunction, (void **, void *), &function, function))
        CALL(driver, cuFuncGetModule, (void **, void *), &module, function);
    return module;
}

Kernel *kernel_of(void *function, const DriverCall *call)
{
    pthread_mutex_lock(&lock);
    Kernel *kernel = handle_get(&functions, function, call->context);
    pthread_mutex_unlock(&lock);
    if (kernel)
        return kernel;
    int device = 0;
    CALL(driver, cuCtxGetDevice, (int *), &device);
    describe_device(device);
    kernel = kernel_in(module_of(function), call->kernel_name, device);
    pthread_mutex_lock(&lock);
    handle_set(&functions, function, call->context, kernel);
    pthread_mutex_unlock(&lock);
    return kernel;
}

Kernel *kernel_by_name(const char *name, int device)
{
    const void *scope = (const void *)(intptr_t)device;
    pthread_mutex_lock(&lock);
    Kernel *kernel = handle_get(&names, name, scope);
    pthread_mutex_unlock(&lock);
    if (kernel && !strcmp(kernel->name, name))
        return kernel;
    kernel = kernel_in(NULL, name, device);
    pthread_mutex_lock(&lock);
    handle_set(&names, name, scope, kernel);
    pthread_mutex_unlock(&lock);
    return kernel;
}
