"""Kernel x Device x block to Occupancy: the rules that all vendors share."""

from math import prod

from launchcfg.catalog.architectures import (
    AmdArchitecture,
    IntelArchitecture,
    NvidiaArchitecture,
    TableArchitecture,
)
from launchcfg.model.device import Device
from launchcfg.model.integers import divide_up, format_extents
from launchcfg.model.kernel import Kernel
from launchcfg.model.resident import Occupancy
from launchcfg.model.vendor_words import words_of
from launchcfg.residency.amd import amd_limits, cus_per_unit
from launchcfg.residency.intel import intel_limits
from launchcfg.residency.limits import Limits
from launchcfg.residency.nvidia import nvidia_limits


def wave_size_of(kernel: Kernel, device: Device) -> int:
    return kernel.wave_size or device.architecture.wave_size


def simds_per_unit(kernel: Kernel, device: Device) -> int:
    """Count the wave schedulers in what `Occupancy.unit` names; 1 with no occupancy model."""
    row = device.architecture
    if isinstance(row, AmdArchitecture):
        return row.simds * cus_per_unit(kernel, row)
    return row.simds if isinstance(row, TableArchitecture) else 1


def compute_occupancy(kernel: Kernel, device: Device, threads: int, shared_bytes: int) -> Occupancy:
    """Fit blocks of `threads` threads (at least 1) and `shared_bytes` dynamic bytes on a unit."""
    row = device.architecture
    wave_size = kernel.wave_size or row.wave_size
    waves = divide_up(threads, wave_size)
    units = device.units
    if isinstance(row, AmdArchitecture):
        cus = cus_per_unit(kernel, row)
        unit, max_waves, units = "WGP" if cus > 1 else "CU", row.max_waves * cus, units // cus or 1
    elif isinstance(row, TableArchitecture):
        unit, max_waves = "SM" if isinstance(row, NvidiaArchitecture) else "Xe-core", row.max_waves
    else:
        unit, max_waves = "core" if device.is_cpu else "compute unit", waves

    limits, unknown, reason = block_limits(kernel, device, threads, shared_bytes)
    blocks = min(limits.values())
    limiters = tuple([resource for resource, limit in limits.items() if limit == blocks])
    if not blocks and reason is None:
        lacking = words_of(device).reword(limiters[0])
        reason = f"a block of {threads} threads needs more {lacking} than one {unit} has"
    opt_in_bytes = row.shared_opt_in_bytes
    total_shared = (kernel.shared_bytes or 0) + shared_bytes
    return Occupancy(
        threads=threads,
        blocks=blocks,
        waves=blocks * waves,
        max_waves=max_waves,
        fraction=blocks * waves / max_waves,
        limiters=limiters,
        limits=limits,
        unknown=unknown,
        reason=reason,
        wave_size=wave_size,
        shared_bytes=shared_bytes,
        needs_shared_opt_in=opt_in_bytes is not None and total_shared > opt_in_bytes,
        unit=unit,
        units=units,
        device=device,
    )


def block_limits(kernel: Kernel, device: Device, threads: int, shared_bytes: int) -> Limits:
    """Return the limits alone, for a search that needs no `Occupancy` of the sizes that lose."""
    row = device.architecture
    wave_size = kernel.wave_size or row.wave_size
    waves = divide_up(threads, wave_size)
    total_shared = (kernel.shared_bytes or 0) + shared_bytes

    if isinstance(row, NvidiaArchitecture):
        found = nvidia_limits(kernel, row, threads, waves, total_shared)
    elif isinstance(row, AmdArchitecture):
        found = amd_limits(kernel, row, threads, waves, total_shared)
    elif isinstance(row, IntelArchitecture):
        found = intel_limits(kernel, row, threads, waves, total_shared)
    else:
        # With no model, a unit is taken to run one block at a time, as a CPU core does.
        found = Limits({"blocks": 1}, ())

    # The plainest cause comes last, and is the one reported.
    if total_shared > row.max_shared_bytes:
        found = found.refused("shared", _too_much_shared(kernel, device, shared_bytes))
    if size_refusal := _refuse_size(kernel, device, threads):
        found = found.refused("threads", size_refusal)
    if isinstance(row, TableArchitecture) and wave_size not in row.wave_sizes:
        sizes = " or ".join(map(str, row.wave_sizes))
        name = words_of(device).wave
        found = found.refused(
            "waves",
            f"the kernel's {name}s have {wave_size} threads, and {device.name} runs {sizes}",
        )
    return found


def _refuse_size(kernel: Kernel, device: Device, threads: int) -> str | None:
    required = kernel.required_threads
    if required is not None and threads != prod(required):
        shape = format_extents(required).removesuffix("x1").removesuffix("x1")
        return f"the kernel requires a block of {shape} threads, not {threads}"
    limit = device.architecture.max_threads
    bound = kernel.max_threads
    if bound is not None and bound < limit and threads > bound:
        return f"{threads} threads are more than the kernel's launch bound of {bound}"
    if threads > limit:
        return f"{threads} threads are more than the limit of {limit} a block on {device.name}"
    return None


def _too_much_shared(kernel: Kernel, device: Device, dynamic_bytes: int) -> str:
    static_bytes = kernel.shared_bytes or 0
    both = static_bytes and dynamic_bytes
    parts = f" ({static_bytes} static and {dynamic_bytes} dynamic)" if both else ""
    return (
        f"{static_bytes + dynamic_bytes} bytes of shared memory{parts} are more than the limit of "
        f"{device.architecture.max_shared_bytes} a block on {device.name}"
    )
