// A stand-in for libhsa-runtime64 under AMD's real HIP runtime: the devices, memory and modules.
//
// Agent 1 is the CPU, and the invented GPUs follow. Every query that is not listed answers 0.
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include "gpus.h"

#define ANSWER(type, expression) return *(type*)value = (expression), HSA_STATUS_SUCCESS

enum { CPU = 1, FIRST_GPU = 2, PAGE_BYTES = 4096, MEMORY_BYTES = 1 << 30 };
enum { FINE_HOST_POOL = 1, COARSE_HOST_POOL, DEVICE_POOL, SHARED_POOL };

static Gpu gpus[MAX_GPUS];
static int gpu_count;
static bool started;

const Gpu* gpu_of(hsa_agent_t agent)
{
    return &gpus[agent.handle == CPU ? 0 : agent.handle - FIRST_GPU];
}

hsa_status_t hsa_init(void)
{
    gpu_count = read_gpus(gpus);
    started = true;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_status_string(hsa_status_t status, const char** value)
{
    ANSWER(const char*, "stand-in");
}

hsa_status_t hsa_system_get_info(hsa_system_info_t key, void* value)
{
    if (!started)
        return HSA_STATUS_ERROR_NOT_INITIALIZED;
    switch (key) {
    case HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY: ANSWER(uint64_t, 1000000000);
    case HSA_SYSTEM_INFO_VERSION_MAJOR: ANSWER(uint16_t, 1);
    default: ANSWER(bool, false);
    }
}

// Agents

hsa_status_t hsa_iterate_agents(hsa_status_t (*visit)(hsa_agent_t, void*), void* data)
{
    for (int handle = CPU; handle < FIRST_GPU + gpu_count; handle++)
        visit((hsa_agent_t){handle}, data);
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t fill(void* value, const void* content, size_t size)
{
    memcpy(value, content, size);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_agent_get_info(hsa_agent_t agent, hsa_agent_info_t key, void* value)
{
    static const char zeros[128], name[] = "Stand-in GPU", uuid[] = "GPU-0000000000000000";
    static const uint16_t max_block[] = {1024, 1024, 1024};
    static const uint32_t cache_bytes[] = {16 << 10, 1 << 20, 0, 0};
    const Gpu* gpu = gpu_of(agent);
    switch ((int)key) {
    case HSA_AGENT_INFO_DEVICE:
        ANSWER(uint32_t, agent.handle == CPU ? HSA_DEVICE_TYPE_CPU : HSA_DEVICE_TYPE_GPU);
    case HSA_AGENT_INFO_NAME:
    case HSA_AMD_AGENT_INFO_PRODUCT_NAME: return fill(value, name, sizeof name);
    case HSA_AMD_AGENT_INFO_UUID: return fill(value, uuid, sizeof uuid);
    case HSA_AGENT_INFO_WORKGROUP_MAX_DIM: return fill(value, max_block, sizeof max_block);
    case HSA_AGENT_INFO_CACHE_SIZE: return fill(value, cache_bytes, sizeof cache_bytes);
    case HSA_AGENT_INFO_EXTENSIONS: return fill(value, zeros, 128);
    case HSA_AMD_AGENT_INFO_HDP_FLUSH: return fill(value, zeros, sizeof(hsa_amd_hdp_flush_t));
    case HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES: return fill(value, zeros, 8);
    case HSA_AGENT_INFO_PROFILE: ANSWER(uint32_t, HSA_PROFILE_BASE);
    case HSA_AGENT_INFO_VERSION_MAJOR:
    case HSA_AGENT_INFO_VERSION_MINOR: ANSWER(uint16_t, 1);
    case HSA_AGENT_INFO_WAVEFRONT_SIZE: ANSWER(uint32_t, is_rdna(gpu) ? 32 : 64);
    case HSA_AGENT_INFO_WORKGROUP_MAX_SIZE: ANSWER(uint32_t, 1024);
    case HSA_AGENT_INFO_QUEUE_MAX_SIZE: ANSWER(uint32_t, 16384);
    case HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT:
    case HSA_AMD_AGENT_INFO_COOPERATIVE_COMPUTE_UNIT_COUNT: ANSWER(uint32_t, gpu->compute_units);
    case HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU: ANSWER(uint32_t, is_rdna(gpu) ? 2 : 4);
    case HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU: ANSWER(uint32_t, 32);
    case HSA_AMD_AGENT_INFO_CACHELINE_SIZE: ANSWER(uint32_t, 64);
    case HSA_AMD_AGENT_INFO_NUM_SDMA_ENG: ANSWER(uint32_t, 2);
    case HSA_AMD_AGENT_INFO_MEMORY_AVAIL: ANSWER(uint64_t, MEMORY_BYTES);
    case HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY: ANSWER(uint64_t, 100000000);
    case HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY:
    case HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY:
    case HSA_AMD_AGENT_INFO_MEMORY_WIDTH: ANSWER(uint32_t, 1024);
    case HSA_AMD_AGENT_INFO_COOPERATIVE_QUEUES:
    case HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS: ANSWER(bool, false);
    default: ANSWER(uint32_t, 0);
    }
}

hsa_status_t hsa_agent_iterate_isas(hsa_agent_t agent, hsa_status_t (*visit)(hsa_isa_t, void*),
                                    void* data)
{
    return visit((hsa_isa_t){agent.handle}, data);
}

hsa_status_t hsa_isa_get_info_alt(hsa_isa_t isa, hsa_isa_info_t key, void* value)
{
    char name[128];
    const Gpu* gpu = gpu_of((hsa_agent_t){isa.handle});
    int size = 1 + sprintf(name, "amdgcn-amd-amdhsa--%s", gpu->target);
    if (key == HSA_ISA_INFO_NAME_LENGTH)
        ANSWER(uint32_t, size);
    return fill(value, name, size);
}

// Memory. All of it is the host's.

hsa_status_t hsa_amd_agent_iterate_memory_pools(
    hsa_agent_t agent, hsa_status_t (*visit)(hsa_amd_memory_pool_t, void*), void* data)
{
    visit((hsa_amd_memory_pool_t){agent.handle == CPU ? FINE_HOST_POOL : DEVICE_POOL}, data);
    visit((hsa_amd_memory_pool_t){agent.handle == CPU ? COARSE_HOST_POOL : SHARED_POOL}, data);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_pool_get_info(hsa_amd_memory_pool_t pool,
                                          hsa_amd_memory_pool_info_t key, void* value)
{
    uint32_t fine = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED
                    | HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT;
    uint32_t coarse = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED;
    bool shared = pool.handle == SHARED_POOL;
    switch (key) {
    case HSA_AMD_MEMORY_POOL_INFO_SEGMENT:
        ANSWER(uint32_t, shared ? HSA_REGION_SEGMENT_GROUP : HSA_REGION_SEGMENT_GLOBAL);
    case HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS:
        ANSWER(uint32_t, pool.handle == FINE_HOST_POOL ? fine : coarse);
    case HSA_AMD_MEMORY_POOL_INFO_SIZE: ANSWER(size_t, shared ? 65536 : MEMORY_BYTES);
    default: ANSWER(size_t, PAGE_BYTES);
    }
}

hsa_status_t hsa_amd_agent_memory_pool_get_info(hsa_agent_t agent, hsa_amd_memory_pool_t pool,
                                                hsa_amd_agent_memory_pool_info_t key, void* value)
{
    if (key == HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO)
        return HSA_STATUS_SUCCESS;
    ANSWER(uint32_t, 0);
}

hsa_status_t hsa_amd_memory_pool_allocate(hsa_amd_memory_pool_t pool, size_t size, uint32_t flags,
                                          void** value)
{
    ANSWER(void*, aligned_alloc(PAGE_BYTES, (size + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES));
}

hsa_status_t hsa_amd_memory_pool_free(void* pointer)
{
    free(pointer);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_lock_to_pool(void* host, size_t size, hsa_agent_t* agents, int count,
                                         hsa_amd_memory_pool_t pool, uint32_t flags, void** value)
{
    ANSWER(void*, host);
}

hsa_status_t hsa_amd_memory_copy_engine_status(hsa_agent_t to, hsa_agent_t from, uint32_t* value)
{
    ANSWER(uint32_t, 1);
}

// Modules. HIP reads a code object itself. A kernel's address is that of its name, and every
// variable is this one float.

float variable;

hsa_status_t hsa_executable_create_alt(hsa_profile_t profile,
                                       hsa_default_float_rounding_mode_t rounding,
                                       const char* options, hsa_executable_t* value)
{
    ANSWER(uint64_t, 1);
}

hsa_status_t hsa_executable_get_symbol_by_name(hsa_executable_t executable, const char* name,
                                               const hsa_agent_t* agent,
                                               hsa_executable_symbol_t* value)
{
    ANSWER(uint64_t, (uint64_t)strdup(name));
}

hsa_status_t hsa_executable_symbol_get_info(hsa_executable_symbol_t symbol,
                                            hsa_executable_symbol_info_t key, void* value)
{
    if (key == HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT)
        ANSWER(uint64_t, symbol.handle);
    if (key == HSA_EXECUTABLE_SYMBOL_INFO_TYPE)
        ANSWER(hsa_symbol_kind_t, HSA_SYMBOL_KIND_VARIABLE);
    if (key == HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS)
        ANSWER(float*, &variable);
    if (key == HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE)
        ANSWER(uint32_t, sizeof variable);
    ANSWER(bool, false);
}
