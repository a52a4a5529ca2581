"""The rule of `cudaOccupancyMaxPotentialBlockSize`, for every vendor."""

from collections.abc import Callable
from math import prod

from launchcfg.model.device import Device
from launchcfg.model.errors import NoLegalLaunchError
from launchcfg.model.kernel import Kernel
from launchcfg.model.resident import LaunchConfiguration
from launchcfg.residency.calculator import block_limits, compute_occupancy, wave_size_of


def classic_configuration(
    kernel: Kernel, device: Device, shared_for: Callable[[int], int], max_threads: int | None
) -> LaunchConfiguration:
    """Choose the block that keeps the most threads resident, and among equals the largest."""
    for sizes in _sizes_to_try(kernel, device, max_threads):
        best = compute_occupancy(kernel, device, sizes[0], shared_for(sizes[0]))
        threads, most_resident = best.threads, best.threads * best.blocks
        for size in sizes[1:]:
            if most_resident == best.max_waves * best.wave_size:
                break
            limits = block_limits(kernel, device, size, shared_for(size))
            if (resident := size * min(limits.blocks.values())) > most_resident:
                threads, most_resident = size, resident
        if most_resident:
            if threads != best.threads:
                best = compute_occupancy(kernel, device, threads, shared_for(threads))
            return LaunchConfiguration(
                threads=threads, resident_blocks=best.blocks * best.units, occupancy=best
            )
    smallest = compute_occupancy(kernel, device, sizes[-1], shared_for(sizes[-1]))
    raise NoLegalLaunchError(f"no block can launch: {smallest.reason}")


def _sizes_to_try(kernel: Kernel, device: Device, max_threads: int | None) -> list[list[int]]:
    """List the limit and the whole waves under it, falling; then, as a last resort, part waves."""
    if kernel.required_threads is not None:
        required = prod(kernel.required_threads)
        if max_threads is not None and required > max_threads:
            raise NoLegalLaunchError(
                f"the kernel requires a block of {required} threads, "
                f"which is more than max_threads={max_threads}"
            )
        return [[required]]
    limit = min(filter(None, (device.architecture.max_threads, kernel.max_threads, max_threads)))
    wave_size = wave_size_of(kernel, device)
    whole_waves = range((limit - 1) // wave_size * wave_size, 0, -wave_size)
    return [[limit, *whole_waves], list(range(min(limit, wave_size), 0, -1))]
