"""The model's values in a few words, the same in every report."""

from collections.abc import Iterable

from launchcfg.binaries.names import demangle
from launchcfg.catalog.compatibility import logged_vendor
from launchcfg.catalog.names import vendor_of_target
from launchcfg.model.device import Device
from launchcfg.model.integers import format_extents
from launchcfg.model.kernel import Kernel
from launchcfg.model.resident import Occupancy
from launchcfg.model.vendor_words import VENDOR_WORDS, Words, words_of
from launchcfg.reports.terminal import byte_size, counted, percent, shortened

OCCUPANCY_RULE = "occupancy rule"
"""The largest block of the highest occupancy, which code and JSON call `classic`."""

_LONGEST_NAME = 200


def kernel_title(kernel: Kernel) -> str:
    name = shortened(demangle(kernel.name), _LONGEST_NAME) if kernel.name else "unnamed"
    return f"{name} for {kernel.target}" if kernel.target else name


def kernel_words(kernel: Kernel) -> Words:
    vendor = vendor_of_target(kernel.target) if kernel.target else logged_vendor(kernel)
    return VENDOR_WORDS[vendor or "other"]


def kernel_resources(kernel: Kernel, device: Device | None = None) -> str:
    """The figures that it has, of those that bear on a launch."""
    parts = []
    if kernel.registers is not None:
        more = f" ({kernel.allocated_registers} allocated)" if kernel.allocated_registers else ""
        parts.append(counted(kernel.registers, "register") + more)
    if kernel.scalar_registers is not None:
        parts.append(counted(kernel.scalar_registers, "scalar register"))
    if kernel.shared_bytes is not None:
        parts.append(f"{byte_size(kernel.shared_bytes)} shared")
    if kernel.scratch_bytes:
        parts.append(f"{byte_size(kernel.scratch_bytes)} scratch")
    if kernel.barriers:
        parts.append(counted(kernel.barriers, "barrier"))
    if kernel.wave_size is not None:
        words = words_of(device) if device else kernel_words(kernel)
        parts.append(f"{words.wave}s of {kernel.wave_size}")
    if kernel.required_threads is not None:
        parts.append(f"exactly {format_extents(kernel.required_threads)} threads")
    elif kernel.max_threads is not None:
        parts.append(f"at most {kernel.max_threads} threads")
    if kernel.cluster is not None and kernel.cluster != (1, 1, 1):
        parts.append(f"clusters of {format_extents(kernel.cluster)} blocks")
    return ", ".join(parts) or "unknown"


def device_units(device: Device) -> str:
    return counted(device.units, words_of(device).unit)


def device_title(device: Device) -> str:
    target = None if device.target == device.name else device.target
    borrowed = f" as on {device.stands_for}" if device.stands_for else ""
    if device.stands_for == device.name:
        borrowed = " assumed"
    facts = filter(None, (device.address, target, device_units(device) + borrowed))
    return f"{device.name} ({', '.join(facts)})"


def resource_names(resources: Iterable[str], device: Device) -> str:
    return ", ".join(map(words_of(device).reword, resources))


def limiter_names(occupancy: Occupancy) -> str:
    return resource_names(occupancy.limiters, occupancy.device)


def occupancy_summary(occupancy: Occupancy) -> str:
    if occupancy.reason is not None:
        return f"cannot launch: {occupancy.reason}"
    if occupancy.device.target is None:
        return "not modelled for this device"
    return (
        f"{percent(occupancy.fraction)}: {counted(occupancy.blocks, 'block')} and "
        f"{occupancy.waves} of {occupancy.max_waves} {words_of(occupancy.device).wave}s "
        f"per {occupancy.unit}, limited by {limiter_names(occupancy)}"
    )
