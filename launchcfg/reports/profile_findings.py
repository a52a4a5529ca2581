"""What a profile says, in the words that its terminal text and its page share."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence

from launchcfg.model.integers import format_extents
from launchcfg.profiling.result import Extent, ProfiledLaunch, ProfileResult
from launchcfg.reports.launch_code import held_profile_code
from launchcfg.reports.sweep_table import duration, figure
from launchcfg.reports.terminal import byte_size, counted, percent, shortened

CHECKED_ON_THIS_INPUT = (
    "Each change gave the program's own output on snapshots of this input. That is evidence, and "
    "no proof for other inputs: run the program's own tests after changing it."
)
HELD = (
    "Holding fewer blocks on each SM gains more. That takes an edit of the program, so it is "
    "neither applied nor counted in the saving:"
)

_NAME_WIDTH = 60
_GIGA_A_SECOND = 1e3


def advice(launch: ProfiledLaunch) -> str:
    """`at solver.cu:88, 256 threads to 32: 1.55x on 31% of GPU time`."""
    assert launch.best is not None and launch.gain is not None
    new = format_extents(launch.best.threads)
    change = (
        f"the driver's block to {new} threads"
        if launch.threads is None
        else f"{format_extents(launch.threads)} thread{'s' * (launch.threads != 1)} to {new}"
    )
    return _headline(launch, change, launch.gain)


def held_advice(launches: Sequence[ProfiledLaunch]) -> Iterator[tuple[str, str]]:
    """For each that has a held launch: what it gains, and the lines to paste."""
    for launch in launches:
        if held := launch.held:
            threads = format_extents(held.launch.threads)
            change = f"{threads} threads, held to {counted(held.resident_blocks, 'block')} an SM"
            yield _headline(launch, change, held.gain), held_profile_code(launch.symbol, held)


def _headline(launch: ProfiledLaunch, change: str, gain: float) -> str:
    place = launch.source_line and f"at {os.path.basename(launch.source_line)}, "
    return f"{place or ''}{change}: {gain:.2f}x on {share(launch.share)} of GPU time"


def change_detail(launch: ProfiledLaunch) -> str:
    """The kernel, and what must change along with its block."""
    best = launch.best
    assert best is not None
    parts = [name_of(launch)]
    if launch.runtime == "opencl":
        parts.append(f"the global size stays {format_extents(launch.global_size)}")
    elif best.blocks == launch.blocks:
        parts.append(f"the grid stays {format_extents(best.blocks)}")
    else:
        parts.append(f"grid {size(launch.blocks)} to {format_extents(best.blocks)}")
    if best.shared_bytes != launch.shared_bytes:
        parts.append(f"dynamic shared memory {launch.shared_bytes} to {best.shared_bytes} bytes")
    if launch.measured_gain:
        parts.append(f"measured {launch.measured_gain:.2f}x")
    return "; ".join(parts)


def saving_sentence(result: ProfileResult) -> str | None:
    """`None` for a trace alone."""
    if result.predicted_saving_us is None or not result.total_us:
        return None
    if not any(each.replayed for each in result.launches):
        return "No launch was replayed, so there is no advice."
    if not result.winners:
        replayed = sum(each.share for each in result.launches if each.replayed)
        what = "block size alone" if any(each.held for each in result.launches) else "launch"
        return f"No {what} is worth changing. The replays covered {share(replayed)} of GPU time."

    def saving(microseconds: float) -> str:
        sign = "-" if microseconds < 0 else ""
        return f"{sign}{duration(abs(microseconds))} ({microseconds / result.total_us:.1%})"

    predicted = (
        f"Predicted saving: {saving(result.predicted_saving_us)} of {duration(result.total_us)}."
    )
    measured = result.measured_saving_us
    return predicted if measured is None else f"{predicted} Measured: {saving(measured)}."


def totals(result: ProfileResult) -> Iterator[tuple[str, str]]:
    count = sum(each.count for each in result.launches)
    kernels = counted(len({each.symbol for each in result.launches}), "kernel")
    launches = f"{count:,} launch{'' if count == 1 else 'es'}"
    yield "kernels", f"{duration(result.total_us)} in {launches} of {kernels}"
    copies = result.copies
    for label, size_bytes, time_us in (
        ("to device", copies.to_device_bytes, copies.to_device_us),
        ("to host", copies.to_host_bytes, copies.to_host_us),
    ):
        if size_bytes or time_us:
            amount = "copies" if size_bytes is None else byte_size(size_bytes)
            yield label, f"{amount} in {duration(time_us or 0)}"


def left_alone(launches: Sequence[ProfiledLaunch]) -> Iterator[tuple[str, str]]:
    """Each reason once, with the kernels that it holds for."""
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for launch in launches:
        if launch.reason and not launch.held:
            names[launch.reason][name_of(launch)] = None
    for reason, kernels in names.items():
        yield ", ".join(kernels), reason


LAUNCH_HEADERS = ("count", "threads", "blocks", "time", "share", "occupancy")


def launch_cells(launch: ProfiledLaunch) -> tuple[str | None, ...]:
    return (
        f"{launch.count:,}",
        size(launch.threads),
        size(launch.blocks),
        duration(launch.total_us),
        share(launch.share),
        _known_percent(launch.occupancy),
    )


COUNTER_HEADERS = ("occupancy", "achieved", "DRAM", "GB/s", "f32 GF/s", "f64 GF/s", "roof")


def counter_cells(launch: ProfiledLaunch, result: ProfileResult) -> tuple[str | None, ...]:
    counters = launch.counters
    assert counters is not None
    mean_us = launch.total_us / launch.count

    def rate(amount: float | None) -> str | None:
        return figure(amount / mean_us / _GIGA_A_SECOND) if amount and mean_us else None

    least_us = result.ceilings and result.ceilings.least_us(counters)
    return (
        _known_percent(launch.occupancy),
        _known_percent(counters.achieved_occupancy),
        None if counters.dram_bytes is None else byte_size(round(counters.dram_bytes)),
        rate(counters.dram_bytes),
        rate(counters.flops_f32),
        rate(counters.flops_f64),
        percent(least_us / mean_us) if least_us and mean_us else None,
    )


def has_known_counters(launch: ProfiledLaunch) -> bool:
    found = launch.counters
    return bool(found and {found.achieved_occupancy, found.dram_bytes, found.flops} != {None})


def collected(launch: ProfiledLaunch) -> str:
    values = launch.counters.collected if launch.counters else {}
    return ", ".join(f"{name} {value:,.10g}" for name, value in values.items())


def name_of(launch: ProfiledLaunch) -> str:
    return shortened(launch.kernel, _NAME_WIDTH)


def size(extent: Extent | None) -> str:
    return "auto" if extent is None else format_extents(extent)


def share(fraction: float) -> str:
    return "<1%" if 0 < fraction < 0.005 else percent(fraction)


def _known_percent(fraction: float | None) -> str | None:
    return None if fraction is None else percent(fraction)
