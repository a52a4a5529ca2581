// Which code a HIP launch runs: the compiler's registrations, and modules loaded by hand.
#include "hip_tracer.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_DEVICES = 64, PROPERTIES_BYTES = 1472 };

typedef struct Variable {
    const void *host;
    const char *name;
    struct Variable *next;
} Variable;

typedef struct {
    Code code;
    const char *unsaved; // A program's own bundle is saved at its first launch.
    void *handle;        // Of one that was loaded by hand.
    Variable *variables; // Of one that was registered.
} Module;

typedef struct {
    Module *module;
    char *name;
    Kernel *kernels[MAX_DEVICES];
} Function;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *modules, *functions;

static uint64_t number_at(const char *bytes, size_t offset, size_t size)
{
    uint64_t number = 0;
    memcpy(&number, bytes + offset, size);
    return number;
}

// HIP is given code with no size. The layouts are those of ELF, and of Clang's offload bundles.
static size_t size_of(const char *image)
{
    static const char bundle[] = "__CLANG_OFFLOAD_BUNDLE__";
    if (!strncmp(image, ELFMAG, SELFMAG)) {
        Elf64_Ehdr header;
        memcpy(&header, image, sizeof header);
        return header.e_shoff + (size_t)header.e_shnum * header.e_shentsize;
    }
    if (!strncmp(image, "CCOB", 4)) {
        uint64_t version = number_at(image, 4, 2);
        return version < 2 ? 0 : number_at(image, 8, version == 2 ? 4 : 8);
    }
    if (strncmp(image, bundle, strlen(bundle)))
        return 0;
    size_t size = 0, at = strlen(bundle) + 8;
    for (uint64_t count = number_at(image, strlen(bundle), 8); count; count--) {
        size_t end = number_at(image, at, 8) + number_at(image, at + 8, 8);
        size = end > size ? end : size;
        at += 24 + number_at(image, at + 16, 8);
    }
    return size;
}

static void save(Module *module, const char *image, size_t size)
{
    if (size && trace_is_open()) {
        module->code.format = "binary";
        module->code.file = module->code.identity = digest_more((Digest){0}, image, size);
        data_save(module->code.file, image, size);
    }
}

static Module *new_module(const void *handle)
{
    Module *module = calloc(1, sizeof *module);
    module->code.runtime = "hip";
    pthread_mutex_lock(&lock);
    handle_set(&modules, handle, NULL, module);
    pthread_mutex_unlock(&lock);
    return module;
}

static void add_function(const void *module_handle, const void *handle, const char *name)
{
    pthread_mutex_lock(&lock);
    Module *module = handle_get(&modules, module_handle, NULL);
    Function *function = handle_get(&functions, handle, NULL);
    if (!function || function->module != module || strcmp(function->name, name)) {
        function = calloc(1, sizeof *function);
        function->module = module;
        function->name = strdup(name);
        handle_set(&functions, handle, NULL, function);
    }
    pthread_mutex_unlock(&lock);
}

typedef struct {
    unsigned magic, version;
    const char *bundle;
} FatBinary;

EXPORTED void *__hipRegisterFatBinary(const FatBinary *binary)
{
    __typeof__(__hipRegisterFatBinary) *next = hip_function(__func__);
    void *handle = next(binary);
    // Other wrappers hold no bundle, but the name of a file.
    enum { WITH_A_BUNDLE = 0x48495046 };
    new_module(handle)->unsaved = binary->magic == WITH_A_BUNDLE ? binary->bundle : NULL;
    return handle;
}

EXPORTED void __hipRegisterFunction(void *module, const void *stub, char *device_function,
                                    const char *name, unsigned thread_limit, void *thread,
                                    void *block, void *block_size, void *grid_size, int *wave_size)
{
    static __typeof__(__hipRegisterFunction) *next;
    if (!next)
        next = hip_function(__func__);
    next(module, stub, device_function, name, thread_limit, thread, block, block_size, grid_size,
         wave_size);
    add_function(module, stub, name);
}

EXPORTED void __hipRegisterVar(void *handle, void *host, char *host_name, char *name, int is_extern,
                               size_t size, int is_constant, int is_global)
{
    __typeof__(__hipRegisterVar) *next = hip_function(__func__);
    next(handle, host, host_name, name, is_extern, size, is_constant, is_global);
    pthread_mutex_lock(&lock);
    Module *module = handle_get(&modules, handle, NULL);
    if (module) {
        Variable *variable = malloc(sizeof *variable);
        *variable = (Variable){host, name, module->variables};
        module->variables = variable;
    }
    pthread_mutex_unlock(&lock);
}

static void loaded(void *handle, const char *image, size_t size)
{
    Module *module = new_module(handle);
    module->handle = handle;
    save(module, image, size);
}

EXPORTED int hipModuleLoadData(void **module, const char *image)
{
    int status = NEXT(hipModuleLoadData, module, image);
    if (!status)
        loaded(*module, image, size_of(image));
    return status;
}

EXPORTED int hipModuleLoadDataEx(void **module, const char *image, unsigned count, void *options,
                                 void **values)
{
    int status = NEXT(hipModuleLoadDataEx, module, image, count, options, values);
    if (!status)
        loaded(*module, image, size_of(image));
    return status;
}

EXPORTED int hipModuleLoad(void **module, const char *path)
{
    int status = NEXT(hipModuleLoad, module, path);
    if (status)
        return status;
    FILE *file = fopen(path, "re");
    struct stat facts;
    size_t size = file && !fstat(fileno(file), &facts) ? facts.st_size : 0;
    char *image = malloc(size + 1);
    loaded(*module, image, size && fread(image, size, 1, file) ? size : 0);
    free(image);
    if (file)
        fclose(file);
    return status;
}

EXPORTED int hipModuleGetFunction(void **function, void *module, const char *name)
{
    int status = NEXT(hipModuleGetFunction, function, module, name);
    if (!status)
        add_function(module, *function, name);
    return status;
}

static void describe_device(int device)
{
    static bool is_described[MAX_DEVICES];
    _Alignas(8) char properties[PROPERTIES_BYTES] = {0};
    if (is_described[device] || HIP(hipGetDevicePropertiesR0600, (void *, int), properties, device))
        return;
    is_described[device] = true;
    fprintf(event_begin("device"), ",\"runtime\":\"hip\",\"device\":%d", device);
    event_bytes("figures", properties, sizeof properties);
    event_end();
}

Kernel *hip_kernel(const void *handle)
{
    int device;
    if (HIP(hipGetDevice, (int *), &device) || device >= MAX_DEVICES)
        return NULL;
    pthread_mutex_lock(&lock);
    Function *function = handle_get(&functions, handle, NULL);
    Kernel *kernel = function ? function->kernels[device] : NULL;
    if (function && !kernel) {
        Module *module = function->module;
        if (module && module->unsaved) {
            save(module, module->unsaved, size_of(module->unsaved));
            module->unsaved = NULL;
        }
        describe_device(device);
        const Code unknown = {.runtime = "hip"};
        kernel = kernel_named(module ? &module->code : &unknown, function->name, device);
        function->kernels[device] = kernel;
    }
    pthread_mutex_unlock(&lock);
    return kernel;
}

void snapshot_hip_variables(const void *handle, char **names)
{
    pthread_mutex_lock(&lock);
    const Module *module = ((Function *)handle_get(&functions, handle, NULL))->module;
    pthread_mutex_unlock(&lock);
    for (; *names; names++) {
        const Variable *it = module->variables;
        while (it && strcmp(it->name, *names))
            it = it->next;
        uint64_t address;
        size_t size;
        if (it && !HIP(hipGetSymbolAddress, (uint64_t *, const void *), &address, it->host) &&
            !HIP(hipGetSymbolSize, (size_t *, const void *), &size, it->host))
            snapshot_variable(*names, address, size);
        else if (module->handle &&
                 !HIP(hipModuleGetGlobal, (uint64_t *, size_t *, void *, const char *), &address,
                      &size, module->handle, *names))
            snapshot_variable(*names, address, size);
    }
}
