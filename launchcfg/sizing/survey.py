"""The best occupancy of many builds at once, for listing and checking whole libraries."""

import dataclasses
import math
from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from launchcfg.catalog.finding import device_for_target
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError, NoLegalLaunchError
from launchcfg.model.kernel import Kernel
from launchcfg.model.resident import Occupancy
from launchcfg.residency.calculator import compute_occupancy, wave_size_of
from launchcfg.residency.classic import classic_configuration
from launchcfg.sizing.options import BlockSize, Options
from launchcfg.sizing.shapes import even_sizes

# Every other field, so also one added later, is taken to bear on occupancy.
_NO_BEARING = (
    "name",
    "scratch_bytes",
    "spill_bytes",
    "parameters",
    "notes",
    *Kernel._PRIVATE_FIELDS,
)
_resources_of = attrgetter(
    *(each.name for each in dataclasses.fields(Kernel) if each.name not in _NO_BEARING)
)


class Surveyed(NamedTuple):
    kernel: Kernel
    occupancy: Occupancy | None
    """At the block of the highest occupancy. Builds with the same resources share one object."""
    obstacle: str | None
    """Why there is no occupancy."""

    @property
    def is_unlisted(self) -> bool:
        """Whether it was built for a target that the tables lack."""
        target = self.kernel.target
        return target is not None and not isinstance(_own_device(target), Device)


def survey(kernels: Iterable[Kernel], device: Device | None, options: Options) -> list[Surveyed]:
    """Rate each build on `device`, or else on its own target.

    The block is the best of `options.threads`, or else the occupancy rule's.
    """
    devices: dict[str | None, Device | str] = {}
    results: dict[object, tuple[Occupancy | None, str | None]] = {}
    surveyed = []
    for kernel in kernels:
        resources = _resources_of(kernel)
        if resources not in results:
            if kernel.target not in devices:
                devices[kernel.target] = device or _own_device(kernel.target)
            results[resources] = _rate(kernel, devices[kernel.target], options)
        surveyed.append(Surveyed(kernel, *results[resources]))
    return surveyed


def _own_device(target: str | None) -> Device | str:
    if target is None:
        return "the file does not say which architecture it is for: name a device with -d"
    try:
        return device_for_target(target)
    except InputError:
        return f"{target} is not in the tables"


def _rate(
    kernel: Kernel, device: Device | str, options: Options
) -> tuple[Occupancy | None, str | None]:
    if isinstance(device, str):
        return None, device
    if device.target is None:
        return None, f"{device.name} has no occupancy model"
    if options.threads is not None:
        tried = [occupancy_at(kernel, device, size, options) for size in options.threads]
        return max(tried, key=lambda each: (each.fraction, each.threads)), None

    def shared_for(threads: int) -> int:
        return options.shared_for(threads, kernel.dynamic_shared_bytes)

    try:
        return classic_configuration(kernel, device, shared_for, None).occupancy, None
    except NoLegalLaunchError:
        smallest = kernel.required_threads or wave_size_of(kernel, device)
        return occupancy_at(kernel, device, smallest, options), None


def table_sizes(kernel: Kernel, device: Device) -> list[BlockSize]:
    """The blocks that a table of occupancy shows: every whole wave, and the limit."""
    if kernel.required_threads is not None:
        return [kernel.required_threads]
    most = device.architecture.max_threads
    limit = min(kernel.max_threads or most, most)
    return sorted({*even_sizes(wave_size_of(kernel, device), limit), limit})


def occupancy_at(kernel: Kernel, device: Device, size: BlockSize, options: Options) -> Occupancy:
    """At a thread count, or at a shape, whose axes are checked too."""
    threads = size if isinstance(size, int) else math.prod(size)
    shared_bytes = options.shared_for(threads, kernel.dynamic_shared_bytes)
    result = compute_occupancy(kernel, device, threads, shared_bytes)
    if isinstance(size, int) or not result.blocks:
        return result

    from launchcfg.sizing.legality import shape_fault

    fault = shape_fault(kernel, device, size)
    if fault is None:
        return result
    return dataclasses.replace(
        result,
        blocks=0,
        waves=0,
        fraction=0.0,
        limiters=("threads",),
        limits={**result.limits, "threads": 0},
        reason=fault,
    )
