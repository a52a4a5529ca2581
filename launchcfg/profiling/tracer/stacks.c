// Who made a launch: return addresses for addr2line, and the frames of a Python program.
#include "tracer.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <limits.h>
#include <link.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_FRAMES = 48, MAX_PYTHON_BYTES = 1 << 14 };

typedef struct {
    uintptr_t address;
    const char *object;
} Frame;

// Unlike dladdr, this searches no symbol table, and is right for a program that is not relocatable.
static int find_object(struct dl_phdr_info *object, size_t size, void *wanted)
{
    (void)size;
    Frame *frame = wanted;
    uintptr_t address = frame->address - object->dlpi_addr;
    const ElfW(Phdr) *end = object->dlpi_phdr + object->dlpi_phnum;
    for (const ElfW(Phdr) *it = object->dlpi_phdr; it < end; it++)
        if (it->p_type == PT_LOAD && address - it->p_vaddr < it->p_memsz) {
            *frame = (Frame){address, object->dlpi_name};
            return 1;
        }
    return 0;
}

// This is what faulthandler uses. It is private to CPython, but the only way that needs no GIL.
static void read_python_stack(char *text)
{
    void *(*thread_state)(void) = dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
    void (*dump)(int file, void *state) = dlsym(RTLD_DEFAULT, "_Py_DumpTraceback");
    void *state = thread_state && dump ? thread_state() : NULL;
    int file = state ? (int)syscall(SYS_memfd_create, "stack", 1 /* MFD_CLOEXEC */) : -1;
    if (file >= 0) {
        dump(file, state);
        (void)!pread(file, text, MAX_PYTHON_BYTES - 1, 0);
        close(file);
    }
}

void record_stack(int site)
{
    void *addresses[MAX_FRAMES];
    Frame frames[MAX_FRAMES];
    int count = backtrace(addresses, MAX_FRAMES);
    for (int at = 0; at < count; at++) {
        // A return address may belong to the next line.
        frames[at] = (Frame){(uintptr_t)addresses[at] - 1, NULL};
        dl_iterate_phdr(find_object, &frames[at]);
    }
    char program[PATH_MAX] = "", python[MAX_PYTHON_BYTES] = "";
    (void)!readlink("/proc/self/exe", program, sizeof program - 1);
    read_python_stack(python);

    FILE *event = event_begin("stack");
    fprintf(event, ",\"site\":%d,\"frames\":[", site);
    for (int at = 0; at < count; at++) {
        const char *object = frames[at].object ? frames[at].object : "?";
        fprintf(event, "%s{\"address\":%lu", at ? "," : "", (unsigned long)frames[at].address);
        event_text("object", *object ? object : program);
        fputc('}', event);
    }
    fputc(']', event);
    event_text("python", python);
    event_end();
}
