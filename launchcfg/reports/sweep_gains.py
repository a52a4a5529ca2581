"""What a sweep's figures come to: the gains, and whether a better launch can help at all."""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple, TypeVar

from launchcfg.reports.phrases import OCCUPANCY_RULE
from launchcfg.reports.terminal import percent
from launchcfg.sweeps.result import Result, Roofline, Trial
from launchcfg.worker.messages import Copies

_Key = TypeVar("_Key", bound=Hashable)

# Few real kernels get closer than this to a bare copy or a bare chain of multiply-adds.
_NEAR_THE_CEILING = 0.85
_ABOVE_THE_CEILING = 1.05
# Starting and draining a grid takes a GPU 1 to 2 us, whatever it holds.
_SHORT_LAUNCH_US = 5


class Timed(NamedTuple):
    trial: Trial
    us: float
    low_us: float
    high_us: float


class Headroom(NamedTuple):
    ceiling: str
    """The nearer one: `memory` or `arithmetic`."""
    fraction: float
    """Of that ceiling, that the best launch reaches."""


def timed_trials(trials: Iterable[Trial | None]) -> list[Timed]:
    return [
        Timed(trial, trial.median_us, *trial.interval_us)
        for trial in trials
        if trial and trial.status == "ok" and trial.median_us and trial.interval_us
    ]


def fastest_by(timed: Iterable[Timed], key: Callable[[Trial], _Key]) -> dict[_Key, Timed]:
    return {key(each.trial): each for each in sorted(timed, key=lambda each: -each.us)}


def marked_trials(result: Result) -> dict[str, Trial]:
    """Those that a report points out, by the name that it gives them."""
    marked = {
        "best": result.best,
        "baseline": result.baseline,
        "suggested": result.suggested_trial,
        OCCUPANCY_RULE: result.classic,
    }
    return {label: trial for label, trial in marked.items() if trial}


def has_shapes(result: Result) -> bool:
    return not isinstance(result.n, int) and len(result.n) > 1


def gain_over(result: Result, other: Trial | None) -> float | None:
    """The other launch's time over the best one's."""
    best = result.best
    if best and best.median_us and other and other.median_us:
        return other.median_us / best.median_us
    return None


def copies_answer(copies: Copies, kernel_us: float) -> str:
    ratio = (copies.to_device_us + copies.to_host_us) / kernel_us
    if ratio < 1:
        return f"Copying the buffers in and the results out adds {percent(ratio)} to one launch."
    return (
        f"Copying the buffers in and the results out takes {ratio:,.{int(ratio < 10)}f} times as "
        "long as one launch. If that happens around every launch, keeping the data on the device "
        "matters more than the block size."
    )


def headroom(roofline: Roofline) -> Headroom | None:
    pairs = {
        "memory": (roofline.bytes_per_second, roofline.peak_bytes_per_second),
        "arithmetic": (roofline.flops_per_second, roofline.peak_flops_per_second),
    }
    found = [Headroom(name, rate / peak) for name, (rate, peak) in pairs.items() if rate and peak]
    return max(found, key=lambda each: each.fraction, default=None)


def roofline_answer(result: Result) -> str | None:
    """Answer "can any launch do better?", for a result that has rates and ceilings."""
    room = result.roofline and headroom(result.roofline)
    best = result.best
    if not (result.roofline and room and best and best.median_us):
        return None
    reached = f"{percent(room.fraction)} of the device's {room.ceiling} ceiling"
    work = "moving fewer bytes" if room.ceiling == "memory" else "doing less arithmetic"
    if room.fraction > _ABOVE_THE_CEILING:
        cached = room.ceiling == "memory" and not result.options.cold
        cause = (
            "Its data stays in the cache between launches, or the byte count is too high. "
            "Sweep with --cold or a larger n to see it under the ceiling."
            if cached
            else "Check the count that the sweep was given."
        )
        return f"The ceiling cannot tell: the best launch reaches {reached}. {cause}"
    if room.fraction >= _NEAR_THE_CEILING:
        return f"No. The best launch reaches {reached}, so only {work} can gain much more."
    opening = (
        f"The best launch reaches {reached}, which leaves a factor of {1 / room.fraction:.1f}."
    )
    if best.median_us < _SHORT_LAUNCH_US:
        return (
            f"Hardly. {opening} At this n, much of the time is the fixed cost of a launch: "
            "give it more work, or fuse it with another kernel."
        )
    if result.search and result.search.configurations > result.search.evaluations:
        return (
            f"Perhaps. {opening} The space was searched, so more evaluations may find some of it."
        )
    if result.options.threads is not None or result.stopped == "interrupted":
        return f"Perhaps. {opening} Not every size was timed, so a whole sweep may find some of it."
    unmeasured = ""
    if None in (result.roofline.moved_bytes, result.roofline.flops):
        missing = "--bytes" if result.roofline.moved_bytes is None else "--flops"
        unmeasured = f" It may also be at the other ceiling: sweep with {missing} too."
    return (
        f"Not by its size. {opening} No size that was tried closes that gap, so look at "
        f"the kernel: its access pattern, its divergence, or its work per thread.{unmeasured}"
    )
