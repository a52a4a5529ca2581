// Launches and copies that have been queued, and whose events will give their times.
#include "tracer.h"

#include <stdatomic.h>
#include <stdlib.h>

// It takes no lock, since a program may launch from a callback in which the runtime holds its own.
static void push(PendingList *list, Pending *work)
{
    work->next = list->newest;
    while (!atomic_compare_exchange_weak(&list->newest, &work->next, work))
        continue;
}

void pending_add(PendingList *list, Pending work)
{
    Pending *copy = malloc(sizeof work);
    *copy = work;
    push(list, copy);
}

void pending_collect(PendingList *list, bool is_last)
{
    // So that the last round waits for work that another thread has taken off the list.
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    for (Pending *work = atomic_exchange(&list->newest, NULL), *next; work; work = next) {
        next = work->next;
        uint64_t duration_ns = 0;
        if (list->finish(work, &duration_ns) || is_last) {
            record_time(work->subject, work->amount, duration_ns);
            free(work);
        } else {
            push(list, work);
        }
    }
    pthread_mutex_unlock(&lock);
}
