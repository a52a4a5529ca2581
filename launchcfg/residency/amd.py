"""Blocks per CU, or per workgroup processor."""

from launchcfg.catalog.architectures import AmdArchitecture
from launchcfg.model.integers import round_up
from launchcfg.model.kernel import Kernel
from launchcfg.model.resident import Resource
from launchcfg.residency.limits import (
    Limits,
    allocated_registers,
    block_outgrows_registers,
    too_many_registers,
    unknown_resources,
)

_SCALAR_GRANULE = 16
# ROCm installs a trap handler, whose registers every wave carries (ROCm/rocm-systems PR 10618).
_TRAP_HANDLER_SCALARS = 16


def cus_per_unit(kernel: Kernel, row: AmdArchitecture) -> int:
    """Return 2 for a kernel in WGP mode, which is the compilers' default on RDNA, else 1."""
    return 2 if row.paired_units and (kernel.wgp_mode is None or kernel.wgp_mode) else 1


def amd_limits(
    kernel: Kernel, row: AmdArchitecture, threads: int, waves: int, shared_bytes: int
) -> Limits:
    """Apply a unit's limits to a block of `waves` waves and `shared_bytes` in all."""
    cus = cus_per_unit(kernel, row)
    simds = row.simds * cus
    blocks: dict[Resource, int] = {"waves": row.max_waves * cus // waves}
    if waves > 1:
        blocks["blocks"] = row.max_blocks * cus
    refusal = None

    registers = allocated_registers(kernel)
    if registers:
        # A wave64 register on RDNA takes two rows of the file.
        wave_size = kernel.wave_size or row.wave_size
        rows = round_up(registers * wave_size // row.wave_size or 1, row.register_granule)
        resident = row.register_file // rows * simds
        if registers > row.max_registers:
            refusal = too_many_registers(registers, row.max_registers)
        elif waves > resident:
            refusal = block_outgrows_registers(threads, registers, resident * wave_size)
        blocks["registers"] = 0 if refusal else resident // waves

    if shared_bytes:
        taken = round_up(shared_bytes, row.shared_granule_bytes)
        blocks["shared"] = row.shared_pool_bytes * cus // taken

    unknown = unknown_resources(registers, kernel)
    if row.scalar_register_file is not None:
        if kernel.scalar_registers is None:
            unknown += ("scalar_registers",)
        else:
            scalars = max(kernel.scalar_registers, kernel.allocated_scalar_registers or 0)
            per_wave = round_up(scalars, _SCALAR_GRANULE) + _TRAP_HANDLER_SCALARS
            resident = row.scalar_register_file // per_wave * simds
            blocks["scalar_registers"] = resident // waves
            if waves > resident and not refusal:
                refusal = (
                    f"{scalars} scalar registers a wavefront leave room for "
                    f"{resident} wavefronts, and {threads} threads are {waves}"
                )
    return Limits(blocks, unknown, refusal)
