"""Occupancy as one of block size, registers and shared memory varies, and the rest stay."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import inf, prod

from launchcfg.catalog.architectures import AmdArchitecture, IntelArchitecture, NvidiaArchitecture
from launchcfg.model.device import Device
from launchcfg.model.integers import as_shape
from launchcfg.model.kernel import Kernel
from launchcfg.model.resident import Occupancy
from launchcfg.residency.calculator import compute_occupancy
from launchcfg.residency.limits import allocated_registers
from launchcfg.sizing.options import BlockSize, Options
from launchcfg.sizing.survey import occupancy_at, table_sizes
from launchcfg.sweeps.result import Result


@dataclass(frozen=True)
class Profile:
    """A kernel on a device that has an occupancy model."""

    kernel: Kernel
    at: Occupancy
    """The block that is marked, and that stays while the resources vary."""
    rows: Sequence[Occupancy] = ()
    """Over block sizes, where there is no sweep with trials."""


@dataclass(frozen=True)
class Steps:
    """A falling staircase of occupancy, and where the kernel stands on it."""

    corners: tuple[tuple[int, float], ...]
    """Each amount at which occupancy changes, with its new value; then the device's limit."""
    used: int | None
    """`None` if the kernel gives no figure."""


def profile_over_sizes(
    kernel: Kernel, device: Device, options: Options
) -> tuple[Profile, list[tuple[BlockSize, Occupancy]]]:
    """At the best block of `options.threads`, or of all; and each block with its occupancy."""
    marked = options.threads
    sizes = dict.fromkeys([*table_sizes(kernel, device), *(marked or ())])
    rows = [(size, occupancy_at(kernel, device, size, options)) for size in sizes]
    rows.sort(key=lambda row: row[1].threads)
    eligible = [row for size, row in rows if marked is None or size in marked]
    # Where nothing can launch, the smallest block shows what is in the way.
    at = max(eligible, key=lambda row: (row.fraction, row.threads if row.blocks else 0))
    return Profile(kernel, at, [row for _, row in rows]), rows


def profile_of(result: Result) -> Profile | None:
    """At the best launch, or else the suggestion."""
    if result.device.target is None:
        return None
    launch = (result.best or result.suggested).launch
    threads = prod(as_shape(launch.threads))
    at = compute_occupancy(result.kernel, result.device, threads, launch.shared_bytes)
    return Profile(result.kernel, at)


def recorded_curve(result: Result) -> dict[int, float]:
    """By thread count. Under `--block-macro`, each size was a build with resources of its own."""
    trials = [each for each in (result.classic, *result.trials) if each]
    if result.search is not None:  # The fastest comes last, and so stands for its thread count.
        trials.sort(key=lambda each: -(each.median_us or inf))
    points = {prod(as_shape(each.threads)): each.occupancy for each in trials}
    return {size: fraction for size, fraction in points.items() if fraction is not None}


def register_steps(kernel: Kernel, at: Occupancy) -> Steps:
    """Over registers per thread."""
    row = at.device.architecture
    if isinstance(row, IntelArchitecture):
        limit = row.register_steps[-1][0]
    else:
        assert isinstance(row, AmdArchitecture | NvidiaArchitecture)
        limit = row.max_registers

    def fraction(registers: int) -> float:
        changed = replace(kernel, registers=registers, allocated_registers=None)
        return compute_occupancy(changed, at.device, at.threads, at.shared_bytes).fraction

    return Steps(_corners(fraction, 1, limit), allocated_registers(kernel))


def shared_steps(kernel: Kernel, at: Occupancy) -> Steps:
    """Over a block's bytes of shared memory, static and dynamic together."""
    bare = replace(kernel, shared_bytes=0)

    def fraction(shared_bytes: int) -> float:
        return compute_occupancy(bare, at.device, at.threads, shared_bytes).fraction

    known = kernel.shared_bytes is not None or at.shared_bytes
    used = (kernel.shared_bytes or 0) + at.shared_bytes if known else None
    return Steps(_corners(fraction, 0, at.device.architecture.max_shared_bytes), used)


def _corners(
    fraction: Callable[[int], float], least: int, limit: int
) -> tuple[tuple[int, float], ...]:
    """Using more never raises occupancy, so bisection finds each step exactly."""
    corners = []
    amounts = range(limit + 1)
    amount = least
    while amount < limit:
        corners.append((amount, fraction(amount)))
        amount = bisect_left(amounts, True, amount, key=lambda x: fraction(x) < corners[-1][1])
    return (*corners, (limit, fraction(limit)))
