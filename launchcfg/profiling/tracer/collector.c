// A thread that gathers the times of finished launches. A process that exits, calls `_exit` or is
// killed by a signal first waits for one more round, so that its trace is whole.
#include "tracer.h"

#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { PERIOD_NS = 100 * 1000 * 1000, SECOND_NS = 1000 * 1000 * 1000 };
// A crashed thread may hold a lock that the collector needs, so the wait has an end.
enum { CRASH_WAIT_MS = 1000, EXIT_WAIT_MS = 10000 };

static Collect *collectors[3];
static atomic_int collector_count;
static sem_t wake;
static atomic_bool is_ending, has_ended;
static _Atomic pid_t owner;

static void *collect_until_the_end(void *unused)
{
    for (bool is_last = false; !is_last;) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec += (until.tv_nsec + PERIOD_NS) / SECOND_NS;
        until.tv_nsec = (until.tv_nsec + PERIOD_NS) % SECOND_NS;
        sem_timedwait(&wake, &until);
        is_last = is_ending;
        for (int at = 0; at < collector_count; at++)
            collectors[at](is_last);
        flush_times();
    }
    has_ended = true;
    return unused;
}

// Safe in a signal handler, and in the child of a vfork.
static void finish(int patience_ms)
{
    if (owner != getpid())
        return;
    is_ending = true;
    sem_post(&wake);
    while (!has_ended && patience_ms--)
        nanosleep(&(struct timespec){.tv_nsec = 1000 * 1000}, NULL);
}

static void finish_at_exit(void)
{
    finish(EXIT_WAIT_MS);
}

// Python's multiprocessing ends its children this way.
EXPORTED void _exit(int status)
{
    finish(CRASH_WAIT_MS);
    for (;;)
        syscall(SYS_exit_group, status);
}

static void finish_at_signal(int number)
{
    // If the program has since put its own handler in front, it decides whether this is the end.
    struct sigaction current;
    sigaction(number, NULL, &current);
    if (current.sa_handler != finish_at_signal)
        return;
    finish(CRASH_WAIT_MS);
    signal(number, SIG_DFL);
    raise(number);
}

void collector_catch_signals(void)
{
    static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGILL,  SIGABRT,
                                SIGBUS, SIGFPE, SIGSEGV, SIGPIPE, SIGTERM};
    for (size_t at = 0; trace_is_timed() && at < COUNT(fatal); at++) {
        struct sigaction current;
        if (!sigaction(fatal[at], NULL, &current) && current.sa_handler == SIG_DFL)
            sigaction(fatal[at], &(struct sigaction){.sa_handler = finish_at_signal}, NULL);
    }
}

void collector_add(Collect *collect)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    collectors[collector_count] = collect;
    if (collector_count++ == 0) {
        // The program's signals must go to the program's threads.
        sigset_t all, before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        sem_init(&wake, 0, 0);
        pthread_t thread;
        if (!pthread_create(&thread, NULL, collect_until_the_end, NULL))
            owner = getpid();
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    // Handlers run in reverse order, so this runs before the runtime that has just started ends.
    atexit(finish_at_exit);
    pthread_mutex_unlock(&lock);
}
