"""Blocks per Xe-core. One wave is one hardware thread of an EU."""

from bisect import bisect_left

from launchcfg.catalog.architectures import IntelArchitecture
from launchcfg.model.kernel import Kernel
from launchcfg.model.resident import Resource
from launchcfg.residency.limits import (
    Limits,
    allocated_registers,
    block_outgrows_registers,
    too_many_barriers,
    too_many_registers,
    unknown_resources,
)

# With the large register file the driver halves the largest block of all but SIMD32 kernels, even
# where a whole one would fit.
_LARGE_FILE_REGISTERS = 256
_WIDEST_WAVE = 32
# A SIMD1 (ESIMD) kernel takes a hardware thread for each of its threads.
_MAX_SCALAR_THREADS = 64


def intel_limits(
    kernel: Kernel, row: IntelArchitecture, threads: int, waves: int, shared_bytes: int
) -> Limits:
    """Apply an Xe-core's limits to a block of `waves` waves and `shared_bytes` in all."""
    blocks: dict[Resource, int] = {"waves": row.max_waves // waves}
    wave_size = kernel.wave_size or row.wave_size
    refusal = None

    registers = allocated_registers(kernel)
    if registers:
        step = next((step for step in row.register_steps if registers <= step[0]), None)
        if step is None:
            refusal = too_many_registers(registers, row.register_steps[-1][0])
            blocks["registers"] = 0
        elif (resident := step[1] * row.simds) < row.max_waves:
            fitting_threads = resident * wave_size
            if step[0] >= _LARGE_FILE_REGISTERS and wave_size < _WIDEST_WAVE:
                fitting_threads = min(fitting_threads, row.max_threads // 2)
            if threads > fitting_threads:
                refusal = block_outgrows_registers(threads, registers, fitting_threads)
            blocks["registers"] = 0 if refusal else resident // waves

    if wave_size == 1 and threads > _MAX_SCALAR_THREADS:
        blocks["threads"] = 0
        refusal = f"{threads} threads are more than a SIMD1 kernel's limit of {_MAX_SCALAR_THREADS}"

    if shared_bytes:
        steps = row.shared_steps_bytes
        at = bisect_left(steps, shared_bytes)
        blocks["shared"] = row.shared_pool_bytes // (steps[at] if at < len(steps) else shared_bytes)

    unknown = unknown_resources(registers, kernel)
    if kernel.barriers is None:
        unknown += ("barriers",)
    elif kernel.barriers:
        blocks["barriers"] = row.barrier_slots // kernel.barriers
        if kernel.barriers > row.barrier_slots:
            refusal = too_many_barriers(kernel.barriers, row.barrier_slots)
    return Limits(blocks, unknown, refusal)
