// The invented GPUs, and the record of launches, that both stand-ins share.
#pragma once
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_GPUS = 4, VCOPY_ARGUMENT_BYTES = 20 };

typedef struct {
    char target[64];
    int compute_units;
} Gpu;

// STAND_IN_GPUS is like "gfx90a:sramecc+:xnack- 104 gfx1100 96".
static inline int read_gpus(Gpu* gpus)
{
    const char* rest = getenv("STAND_IN_GPUS");
    int count = 0, used;
    for (Gpu* gpu = gpus; rest && count < MAX_GPUS; gpu++, count++, rest += used)
        if (sscanf(rest, "%63s %d%n", gpu->target, &gpu->compute_units, &used) != 2)
            break;
    return count;
}

static inline int is_rdna(const Gpu* gpu) { return strncmp(gpu->target, "gfx1", 4) == 0; }

// 128 threads take 100 us, and each doubling or halving adds 20.
static inline unsigned vcopy_us(unsigned threads)
{
    unsigned taken = 100;
    for (double ratio = threads > 128 ? threads / 128.0 : 128.0 / threads; ratio > 1; ratio /= 2)
        taken += 20;
    return taken;
}

// Appends a line to the file STAND_IN_LAUNCHES.
static inline void record_launch(const Gpu* gpu, unsigned threads, unsigned blocks,
                                 unsigned shared_bytes, const void* arguments)
{
    FILE* file = fopen(getenv("STAND_IN_LAUNCHES"), "a");
    fprintf(file, "%s %u %u %u ", gpu->target, threads, blocks, shared_bytes);
    for (int i = 0; i < VCOPY_ARGUMENT_BYTES; i++)
        fprintf(file, "%02x", ((const uint8_t*)arguments)[i]);
    fprintf(file, "\n");
    fclose(file);
}
