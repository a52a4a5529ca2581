/* Puts questions to NVIDIA's cuda_occupancy.h, which needs no CUDA library.
 *
 * Reads one case a line from standard input and prints one answer a line. */
#include <stdio.h>

#include <cuda_occupancy.h>

static size_t shared_base, shared_per_thread;

static size_t dynamic_shared(int threads) { return shared_base + shared_per_thread * threads; }

int main(void) {
    cudaOccDeviceProp device = {.maxThreadsPerBlock = 1024, .regsPerMultiprocessor = 65536,
                                .warpSize = 32, .sharedMemPerBlock = 49152};
    /* Opted in to all the shared memory that the device has. */
    cudaOccFuncAttributes kernel = {.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN,
                                    .maxDynamicSharedSizeBytes = 1 << 30};
    cudaOccDeviceState state = {CACHE_PREFER_NONE, SHAREDMEM_CARVEOUT_DEFAULT};
    int threads;

    while (scanf("%d %d %d %d %zu %zu %zu %d %d %zu %d %d %zu %zu %d", &device.computeMajor,
                 &device.computeMinor, &device.maxThreadsPerMultiprocessor, &device.regsPerBlock,
                 &device.sharedMemPerMultiprocessor, &device.sharedMemPerBlockOptin,
                 &device.reservedSharedMemPerBlock, &device.numSms, &kernel.numRegs,
                 &kernel.sharedSizeBytes, &kernel.numBlockBarriers, &kernel.maxThreadsPerBlock,
                 &shared_base, &shared_per_thread, &threads) == 15) {
        cudaOccResult result;
        int grid, block;
        if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads,
                                                    dynamic_shared(threads)) ||
            cudaOccMaxPotentialOccupancyBlockSize(&grid, &block, &device, &kernel, &state,
                                                  dynamic_shared, 0))
            return 1;
        printf("%d %d %d %d %d %d %d %d\n", result.activeBlocksPerMultiprocessor, block, grid,
               result.blockLimitWarps, result.blockLimitBlocks, result.blockLimitRegs,
               result.blockLimitSharedMem, result.blockLimitBarriers);
    }
    return 0;
}
