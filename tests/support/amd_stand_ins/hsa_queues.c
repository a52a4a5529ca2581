// A stand-in for libhsa-runtime64 under AMD's real HIP runtime: the signals and queues.
//
// A thread plays the command processor. It obeys barriers, and acts out vcopy and HIP's own helper
// kernels from the packets and argument bytes that HIP built. Only vcopy moves the invented clock.
#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <pthread.h>
#include <unistd.h>

#include "gpus.h"

enum { POLL_US = 50, MOST_POLLS_AT_EXIT = 10000 };

const Gpu* gpu_of(hsa_agent_t agent);

extern float variable;

static _Atomic uint64_t clock_ns = 1;
static unsigned dirtied_bytes;

static void start_thread(void* (*body)(void*), void* argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, body, argument);
    pthread_detach(thread);
}

// Signals

static amd_signal_t* record_of(hsa_signal_t signal) { return (amd_signal_t*)signal.handle; }

hsa_status_t hsa_signal_create(hsa_signal_value_t value, uint32_t count, const hsa_agent_t* users,
                               hsa_signal_t* signal)
{
    amd_signal_t* record = aligned_alloc(sizeof *record, sizeof *record);
    *record = (amd_signal_t){.value = value};
    signal->handle = (uint64_t)record;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_signal_create(hsa_signal_value_t value, uint32_t count,
                                   const hsa_agent_t* users, uint64_t flags, hsa_signal_t* signal)
{
    return hsa_signal_create(value, count, users, signal);
}

hsa_status_t hsa_amd_signal_value_pointer(hsa_signal_t signal, volatile hsa_signal_value_t** word)
{
    *word = &record_of(signal)->value;
    return HSA_STATUS_SUCCESS;
}

hsa_signal_value_t hsa_signal_load_relaxed(hsa_signal_t signal)
{
    return __atomic_load_n(&record_of(signal)->value, __ATOMIC_SEQ_CST);
}

void hsa_signal_store_screlease(hsa_signal_t signal, hsa_signal_value_t value)
{
    __atomic_store_n(&record_of(signal)->value, value, __ATOMIC_SEQ_CST);
}

void hsa_signal_add_relaxed(hsa_signal_t signal, hsa_signal_value_t value)
{
    __atomic_add_fetch(&record_of(signal)->value, value, __ATOMIC_SEQ_CST);
}

void hsa_signal_subtract_relaxed(hsa_signal_t signal, hsa_signal_value_t value)
{
    hsa_signal_add_relaxed(signal, -value);
}

#define SAME_AS(name) __attribute__((alias(#name)))
void hsa_signal_store_relaxed(hsa_signal_t, hsa_signal_value_t) SAME_AS(hsa_signal_store_screlease);
void hsa_signal_silent_store_relaxed(hsa_signal_t, hsa_signal_value_t)
    SAME_AS(hsa_signal_store_screlease);

static hsa_signal_value_t wait_for(hsa_signal_t signal, hsa_signal_condition_t condition,
                                   hsa_signal_value_t limit, hsa_signal_value_t mask)
{
    for (;; usleep(POLL_US)) {
        hsa_signal_value_t value = hsa_signal_load_relaxed(signal) & mask;
        bool met[] = {value == limit, value != limit, value < limit, value >= limit};
        if (met[condition])
            return value;
    }
}

hsa_signal_value_t hsa_signal_wait_scacquire(hsa_signal_t signal, hsa_signal_condition_t condition,
                                             hsa_signal_value_t limit, uint64_t timeout,
                                             hsa_wait_state_t state)
{
    return wait_for(signal, condition, limit, -1);
}

typedef struct {
    hsa_signal_t signal;
    hsa_signal_condition_t condition;
    hsa_signal_value_t limit;
    hsa_amd_signal_handler handler;
    void* argument;
} Watch;

static _Atomic int watches;

// These threads poll, so one could call its handler long after the signal, and find that `exit` has
// taken HIP apart.
static void finish_watches(void)
{
    for (int polls = 0; watches && polls < MOST_POLLS_AT_EXIT; polls++)
        usleep(POLL_US);
}

static void* watch_signal(void* argument)
{
    Watch* it = argument;
    while (it->handler(wait_for(it->signal, it->condition, it->limit, -1), it->argument))
        continue;
    free(it);
    watches--;
    return NULL;
}

hsa_status_t hsa_amd_signal_async_handler(hsa_signal_t signal, hsa_signal_condition_t condition,
                                          hsa_signal_value_t limit, hsa_amd_signal_handler handler,
                                          void* argument)
{
    Watch* watch = malloc(sizeof *watch);
    *watch = (Watch){signal, condition, limit, handler, argument};
    watches++;
    start_thread(watch_signal, watch);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_profiling_get_dispatch_time(hsa_agent_t agent, hsa_signal_t signal,
                                                 hsa_amd_profiling_dispatch_time_t* time)
{
    time->start = record_of(signal)->start_ts;
    time->end = record_of(signal)->end_ts;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_async_copy(void* target, hsa_agent_t to, const void* source,
                                       hsa_agent_t from, size_t size, uint32_t count,
                                       const hsa_signal_t* awaited, hsa_signal_t done)
{
    for (uint32_t i = 0; i < count; i++)
        wait_for(awaited[i], HSA_SIGNAL_CONDITION_EQ, 0, -1);
    memmove(target, source, size);
    hsa_signal_subtract_relaxed(done, 1);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_async_copy_on_engine(
    void* target, hsa_agent_t to, const void* source, hsa_agent_t from, size_t size, uint32_t count,
    const hsa_signal_t* awaited, hsa_signal_t done, hsa_amd_sdma_engine_id_t engine, bool forced)
{
    return hsa_amd_memory_async_copy(target, to, source, from, size, count, awaited, done);
}

// Kernels

static void act_out(const Gpu* gpu, const hsa_kernel_dispatch_packet_t* packet)
{
    const char* name = (const char*)packet->kernel_object;
    if (strcmp(name, "vcopy.kd") == 0) {
        const struct { float *in, *out; uint32_t n; }* it = packet->kernarg_address;
        unsigned threads = packet->workgroup_size_x, all = packet->grid_size_x;
        record_launch(gpu, threads, all / threads, packet->group_segment_size, it);
        memmove(it->out, it->in, sizeof(float) * (all < it->n ? all : it->n));
        if (variable)
            it->out[0] = variable, it->out[1] = dirtied_bytes;
        clock_ns += 1000 * vcopy_us(threads);
    } else if (strcmp(name, "dirty_shared.kd") == 0) {
        dirtied_bytes = packet->group_segment_size;
    } else if (strcmp(name, "__amd_rocclr_copyBuffer.kd") == 0) {
        const struct { char *source, *target; size_t size; }* it = packet->kernarg_address;
        memmove(it->target, it->source, it->size);
    } else if (strcmp(name, "__amd_rocclr_fillBufferAligned.kd") == 0) {
        const struct { char *start, *pattern; uint32_t sizes[2]; char* end; }* it =
            packet->kernarg_address;
        memset(it->start, *it->pattern, it->end - it->start);
    } else if (strcmp(name, "__amd_rocclr_streamOpsWait.kd") == 0) {
        const struct { volatile uint32_t* word; void* wide; uint64_t value; }* it =
            packet->kernarg_address;
        while (*it->word < it->value)
            usleep(POLL_US);
    }
}

// Queues

typedef union {
    _Atomic uint16_t header;
    hsa_kernel_dispatch_packet_t dispatch;
    hsa_barrier_and_packet_t barrier;
    hsa_amd_barrier_value_packet_t value_barrier;
} Packet;

typedef struct {
    hsa_queue_t visible;
    hsa_agent_t agent;
    _Atomic uint64_t written, read;
} Queue;

static void obey(const Queue* queue, const Packet* packet, hsa_packet_type_t type)
{
    if (type == HSA_PACKET_TYPE_KERNEL_DISPATCH) {
        act_out(gpu_of(queue->agent), &packet->dispatch);
    } else if (type == HSA_PACKET_TYPE_BARRIER_AND) {
        for (int i = 0; i < 5; i++)
            if (packet->barrier.dep_signal[i].handle)
                wait_for(packet->barrier.dep_signal[i], HSA_SIGNAL_CONDITION_EQ, 0, -1);
    } else if (packet->value_barrier.signal.handle) {
        const hsa_amd_barrier_value_packet_t* it = &packet->value_barrier;
        wait_for(it->signal, it->cond, it->value, it->mask);
    }
}

static void* process_packets(void* argument)
{
    for (Queue* queue = argument;; queue->read++) {
        Packet* packet = (Packet*)queue->visible.base_address + queue->read % queue->visible.size;
        while ((uint8_t)packet->header == HSA_PACKET_TYPE_INVALID)
            usleep(POLL_US);
        uint64_t start_ns = clock_ns;
        obey(queue, packet, (uint8_t)packet->header);
        // Every kind of packet ends with this signal.
        hsa_signal_t done = packet->dispatch.completion_signal;
        packet->header = HSA_PACKET_TYPE_INVALID;
        if (done.handle) {
            record_of(done)->start_ts = start_ns;
            record_of(done)->end_ts = ++clock_ns;
            hsa_signal_subtract_relaxed(done, 1);
        }
    }
    return NULL;
}

hsa_status_t hsa_queue_create(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                              void (*on_error)(hsa_status_t, hsa_queue_t*, void*), void* data,
                              uint32_t scratch_bytes, uint32_t shared_bytes, hsa_queue_t** result)
{
    Packet* packets = aligned_alloc(sizeof *packets, size * sizeof *packets);
    for (uint32_t i = 0; i < size; i++)
        packets[i].header = HSA_PACKET_TYPE_INVALID;
    Queue* queue = malloc(sizeof *queue);
    *queue = (Queue){.visible = {.type = type, .base_address = packets, .size = size}, agent};
    hsa_signal_create(0, 0, NULL, &queue->visible.doorbell_signal);
    start_thread(process_packets, queue);
    atexit(finish_watches);
    *result = &queue->visible;
    return HSA_STATUS_SUCCESS;
}

uint64_t hsa_queue_add_write_index_screlease(const hsa_queue_t* queue, uint64_t count)
{
    return (((Queue*)queue)->written += count) - count;
}

uint64_t hsa_queue_load_write_index_relaxed(const hsa_queue_t* queue)
{
    return ((Queue*)queue)->written;
}

uint64_t hsa_queue_load_read_index_relaxed(const hsa_queue_t* queue)
{
    return ((Queue*)queue)->read;
}

uint64_t hsa_queue_load_read_index_scacquire(const hsa_queue_t*)
    SAME_AS(hsa_queue_load_read_index_relaxed);
