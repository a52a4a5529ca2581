// The files that a traced process writes.
#include "tracer.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    int64_t subject;
    uint64_t amount, duration_ns;
} TimeRecord;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_open;
static char *folder, *data_folder;
static uint64_t data_limit;
static FILE *events;
static int times_file;
static TimeRecord times[4096];
static size_t time_count;

// Read at load, since a program may clear its environment before it starts a runtime.
__attribute__((constructor)) static void read_settings(void)
{
    const char *trace = getenv("LAUNCHCFG_TRACE"), *data = getenv("LAUNCHCFG_TRACE_DATA");
    const char *limit = getenv("LAUNCHCFG_TRACE_LIMIT");
    folder = trace ? strdup(trace) : NULL;
    data_folder = data ? strdup(data) : NULL;
    data_limit = limit ? strtoull(limit, NULL, 10) : 0;
}

// No runtime works in the child of a process that has used it, and the files are the parent's.
static void close_in_child(void)
{
    is_open = false;
}

// A program whose standard output is closed would otherwise print into the trace.
static int above_standard_files(int file)
{
    if (file < 0 || file > STDERR_FILENO)
        return file;
    int moved = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(file);
    return moved;
}

static void open_files(void)
{
    if (!folder)
        return;
    char path[PATH_MAX];
    // Process ids repeat, in containers and after an exec.
    int stem = snprintf(path, sizeof path, "%s/%d-XXXXXX.events", folder, (int)getpid());
    stem -= (int)strlen(".events");
    int events_file = above_standard_files(mkostemps(path, strlen(".events"), O_CLOEXEC));
    if (events_file >= 0) {
        snprintf(path + stem, sizeof path - stem, ".times");
        times_file = above_standard_files(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    }
    if (events_file < 0 || times_file < 0 || !(events = fdopen(events_file, "w"))) {
        report_error(errno);
        return;
    }
    pthread_atfork(NULL, NULL, close_in_child);
    is_open = true;
}

bool trace_is_open(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_files);
    return is_open;
}

bool trace_is_timed(void)
{
    return data_folder != NULL;
}

const char *trace_path(char *path, const char *name)
{
    snprintf(path, PATH_MAX, "%s/%s", folder ? folder : "", name);
    return path;
}

void report_error(int number)
{
    char path[PATH_MAX];
    int file = open(trace_path(path, "error"), O_WRONLY | O_CLOEXEC);
    if (file >= 0) {
        int32_t value = number;
        (void)!write(file, &value, sizeof value);
        close(file);
    }
}

bool write_all(int file, const void *bytes, size_t size)
{
    // Past this limit, the program would be ended by a signal.
    struct rlimit limit;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && lseek(file, 0, SEEK_CUR) + size > limit.rlim_cur) {
        report_error(EFBIG);
        return false;
    }
    for (const char *next = bytes; size;) {
        ssize_t written = write(file, next, size);
        if (written < 0 && errno != EINTR) {
            report_error(errno);
            return false;
        }
        if (written > 0) {
            next += written;
            size -= written;
        }
    }
    return true;
}

FILE *event_begin(const char *kind)
{
    pthread_mutex_lock(&lock);
    fprintf(events, "{\"event\":\"%s\"", kind);
    return events;
}

void event_end(void)
{
    if (fputs("}\n", events) < 0 || fflush(events))
        report_error(errno);
    pthread_mutex_unlock(&lock);
}

void event_text(const char *field, const char *text)
{
    fprintf(events, ",\"%s\":\"", field);
    for (const unsigned char *next = (const unsigned char *)text; *next; next++) {
        if (*next < ' ' || *next == '"' || *next == '\\')
            fprintf(events, "\\u%04x", *next);
        else
            fputc(*next, events);
    }
    fputc('"', events);
}

void event_bytes(const char *field, const void *bytes, size_t size)
{
    fprintf(events, ",\"%s\":\"", field);
    for (size_t at = 0; at < size; at++)
        fprintf(events, "%02x", ((const unsigned char *)bytes)[at]);
    fputc('"', events);
}

static void write_times(void)
{
    write_all(times_file, times, time_count * sizeof *times);
    time_count = 0;
}

void record_time(int64_t subject, uint64_t amount, uint64_t duration_ns)
{
    pthread_mutex_lock(&lock);
    times[time_count++] = (TimeRecord){subject, amount, duration_ns};
    if (time_count == COUNT(times))
        write_times();
    pthread_mutex_unlock(&lock);
}

void flush_times(void)
{
    pthread_mutex_lock(&lock);
    write_times();
    pthread_mutex_unlock(&lock);
}

static const char *data_path(char *path, Digest digest, bool is_unfinished)
{
    int length = snprintf(path, PATH_MAX, "%s/%s", data_folder, digest_text(digest).digits);
    if (is_unfinished && length < PATH_MAX)
        snprintf(path + length, PATH_MAX - length, ".%d-%lx", (int)getpid(), (long)pthread_self());
    return path;
}

bool data_exists(Digest digest)
{
    char path[PATH_MAX];
    return access(data_path(path, digest, false), F_OK) == 0;
}

int data_begin(Digest digest)
{
    char path[PATH_MAX];
    int file = open(data_path(path, digest, true), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0)
        report_error(errno);
    return file;
}

void data_end(Digest digest, int file, bool is_whole)
{
    char unfinished[PATH_MAX], path[PATH_MAX];
    data_path(unfinished, digest, true);
    if (close(file) || (is_whole && rename(unfinished, data_path(path, digest, false))))
        report_error(errno);
    unlink(unfinished);
}

void data_save(Digest digest, const void *bytes, size_t size)
{
    int file = data_folder && !data_exists(digest) ? data_begin(digest) : -1;
    if (file >= 0)
        data_end(digest, file, write_all(file, bytes, size));
}

// The folder is measured each time, because other processes fill it too.
bool data_has_room(uint64_t size)
{
    DIR *listing = opendir(data_folder);
    if (!listing)
        return false;
    struct stat file;
    for (struct dirent *entry; (entry = readdir(listing));)
        if (!fstatat(dirfd(listing), entry->d_name, &file, 0) && S_ISREG(file.st_mode))
            size += file.st_size;
    closedir(listing);
    return size <= data_limit;
}

uint64_t data_limit_bytes(void)
{
    return data_limit;
}
