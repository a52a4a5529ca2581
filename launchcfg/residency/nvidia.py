"""Blocks per SM."""

from launchcfg.catalog.architectures import NvidiaArchitecture
from launchcfg.model.integers import round_up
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

# The launch check takes a block's waves in fours, even on 6.0, which has two sub-partitions.
_LAUNCH_CHECK_WAVES = 4
# PTX numbers a block's barriers from 0 to 15.
_MAX_BARRIERS = 16


def nvidia_limits(
    kernel: Kernel, row: NvidiaArchitecture, threads: int, waves: int, shared_bytes: int
) -> Limits:
    """Apply an SM's limits to a block of `waves` waves and `shared_bytes` in all."""
    blocks: dict[Resource, int] = {"waves": row.max_waves // waves, "blocks": row.max_blocks}
    refusal = None

    registers = allocated_registers(kernel)
    if registers:
        per_wave = round_up(registers * row.wave_size, row.register_granule)
        launchable = row.block_registers // per_wave // _LAUNCH_CHECK_WAVES * _LAUNCH_CHECK_WAVES
        # A wave's registers all come from one sub-partition, so each wastes its own remainder.
        resident = row.register_file // row.simds // per_wave * row.simds
        fitting = min(launchable, resident)
        if registers > row.max_registers:
            refusal = too_many_registers(registers, row.max_registers)
        elif waves > fitting:
            refusal = block_outgrows_registers(threads, registers, fitting * row.wave_size)
        blocks["registers"] = 0 if refusal else resident // waves

    if taken := round_up(shared_bytes + row.reserved_shared_bytes, row.shared_granule_bytes):
        blocks["shared"] = row.shared_pool_bytes // taken

    unknown = unknown_resources(registers, kernel)
    if row.barrier_slots is not None:
        if kernel.barriers:
            blocks["barriers"] = row.barrier_slots // kernel.barriers
        elif kernel.barriers is None:
            unknown += ("barriers",)
    if kernel.barriers and kernel.barriers > _MAX_BARRIERS:
        blocks["barriers"] = 0
        refusal = too_many_barriers(kernel.barriers, _MAX_BARRIERS)
    return Limits(blocks, unknown, refusal)
