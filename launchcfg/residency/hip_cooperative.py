"""The largest cooperative grid that HIP accepts, which can be less than the hardware holds.

HIP checks the launch against an occupancy formula of its own, in ROCm/clr's hip_platform.cpp.
The formula has changed between releases, so a grid must pass every form of it.
"""

from launchcfg.catalog.architectures import AmdArchitecture
from launchcfg.model.integers import divide_up
from launchcfg.model.kernel import Kernel
from launchcfg.model.resident import Occupancy
from launchcfg.residency.amd import cus_per_unit

# Whatever the hardware holds: the first up to gfx9, whose waves have 64 threads, then the second.
_WAVES_PER_SIMD = {64: 8, 32: 16}


def hip_grid_limit(kernel: Kernel, held: Occupancy) -> int:
    row = held.device.architecture
    assert isinstance(row, AmdArchitecture)
    waves_per_simd = min(_WAVES_PER_SIMD[row.wave_size], _waves_by_registers(kernel, row))
    block_waves = divide_up(held.threads, held.wave_size)
    shared_bytes = (kernel.shared_bytes or 0) + held.shared_bytes

    def limit(cus: int) -> int:
        blocks = max(1, waves_per_simd * row.simds * cus // block_waves)
        if shared_bytes:
            # Where it counts a workgroup processor, HIP still gives it the LDS of one CU.
            blocks = min(blocks, row.shared_pool_bytes // shared_bytes)
        return blocks * (held.device.units // cus or 1)

    # ROCm 6 counts by CUs even for a kernel in WGP mode.
    return min(limit(1), limit(cus_per_unit(kernel, row)))


def _waves_by_registers(kernel: Kernel, row: AmdArchitecture) -> int:
    """HIP rounds up with a bit mask, which for a granule of 24 can give more than a multiple."""
    halving = (kernel.wave_size or row.wave_size) // row.wave_size
    mask = row.register_granule // halving - 1
    return row.register_file // halving // ((kernel.registers or 1) + mask & ~mask)
