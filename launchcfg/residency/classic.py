"""The rule of `cudaOccupancyMaxPotentialBlockSize`, for every vendor."""

from collections.abc import Callable
from math import prod

from launchcfg.model.device import Device
from launchcfg.model.errors import NoLegalLaunchError
from launchcfg.model.kernel import Kernel
from launchcfg.model.resident import LaunchConfiguration
from launchcfg.residency.calculator import compute_occupancy, wave_size_of


def classic_configuration(
    kernel: Kernel, device: Device, shared_for: Callable[[int], int], max_threads: int | None
) -> LaunchConfiguration:
    """Choose the block that keeps the most threads resident, and among equals the largest."""
    for sizes in _sizes_to_try(kernel, device, max_threads):
        best, most_threads = None, 0
        for size in sizes:
            tried = compute_occupancy(kernel, device, size, shared_for(size))
            if tried.blocks * size > most_threads:
                best, most_threads = tried, tried.blocks * size
                if most_threads == tried.max_waves * tried.wave_size:
                    break
        if best is not None:
            return LaunchConfiguration(
                threads=best.threads, resident_blocks=best.blocks * best.units, occupancy=best
            )
    raise NoLegalLaunchError(f"no block can launch: {tried.reason}")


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
