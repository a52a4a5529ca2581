"""The roofline, and the kernel's time beside that of the copies."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from launchcfg.reports.figures import FAINT, INK, MUTED, WINNER, plain_log_ticks
from launchcfg.reports.sweep_gains import Headroom, gain_over, marked_trials, timed_trials
from launchcfg.reports.sweep_html import duration
from launchcfg.reports.terminal import percent
from launchcfg.sweeps.result import Result, Roofline
from launchcfg.worker.messages import Copies

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BAR_CHART_INCHES = 1.5

_GIGA = 1e9
_GREY = "#b8c2cc"
_MARGIN = 8


def roof_figures(roofline: Roofline | None) -> tuple[float, float, float, float] | None:
    """FLOPs a byte, GFLOP/s, and the ceilings in GB/s and GFLOP/s, if all of them are known."""
    if roofline is None:
        return None
    rate, moved = roofline.flops_per_second, roofline.bytes_per_second
    bandwidth, peak = roofline.peak_bytes_per_second, roofline.peak_flops_per_second
    if not (rate and moved and bandwidth and peak):
        return None
    return rate / moved, rate / _GIGA, bandwidth / _GIGA, peak / _GIGA


def draw_roofline(axes: "Axes", results: Sequence[tuple[Result, str]]) -> None:
    roofs = [(roof_figures(result.roofline), result, color) for result, color in results]
    known = [(figures, result, color) for figures, result, color in roofs if figures]
    bends = [x for (ours, _, bandwidth, peak), _, _ in known for x in (ours, peak / bandwidth)]
    left, right = min(bends) / _MARGIN, max(bends) * _MARGIN
    heights = []
    for (intensity, rate, bandwidth, peak), result, color in known:
        axes.plot([left, peak / bandwidth, right], [left * bandwidth, peak, peak], color=color)
        rates = [
            rate / (gain_over(result, each.trial) or 1) for each in timed_trials(result.trials)
        ]
        axes.plot([intensity] * len(rates), rates, ".", color=color, alpha=0.3, markeredgewidth=0)
        axes.plot(
            intensity,
            rate,
            "*",
            color=color if len(known) > 1 else WINNER,
            markersize=16,
            markeredgecolor="white",
        )
        heights += [left * bandwidth, peak, rate, *rates]
    color = known[0][2] if len(known) == 1 else INK
    axes.plot([], [], "*", color=INK if len(known) > 1 else WINNER, markersize=12, label="best")
    axes.plot([], [], ".", color=color, alpha=0.5, label="other launches")
    axes.plot([], [], color=color, label="ceilings")
    axes.set(xscale="log", yscale="log", xlim=(left, right))
    axes.set(ylim=(min(heights) / 1.5, max(heights) * 2), xlabel="FLOPs per byte", ylabel="GFLOP/s")
    plain_log_ticks(axes.xaxis, left, right, crowded=True)
    plain_log_ticks(axes.yaxis, min(heights), max(heights), crowded=True)


def draw_shares(axes: "Axes", result: Result, room: Headroom, color: str) -> None:
    """How near to the ceiling the launches of note come."""
    gains = {label: gain_over(result, trial) for label, trial in marked_trials(result).items()}
    shares = {label: room.fraction / gain for label, gain in gains.items() if gain}
    bars = [(f"{room.ceiling} ceiling", 1.0, "100%", FAINT)]
    bars += [
        (label, share, percent(share), color if label == "best" else _GREY)
        for label, share in shares.items()
    ]
    _draw_bars(axes, bars)


def draw_copies(axes: "Axes", copies: Copies, kernel_us: float, color: str) -> None:
    times = (
        ("to the device", copies.to_device_us, _GREY),
        ("kernel", kernel_us, color),
        ("back to the host", copies.to_host_us, _GREY),
    )
    _draw_bars(axes, [(label, time, duration(time), shade) for label, time, shade in times])


def _draw_bars(axes: "Axes", bars: Sequence[tuple[str, float, str, str]]) -> None:
    labels, lengths, figures, colors = zip(*bars, strict=True)
    drawn = axes.barh(labels, lengths, color=colors, height=0.62)
    axes.bar_label(drawn, figures, padding=5, color=INK)
    axes.set(xlim=(0, 1.25 * max(lengths)), xticks=[])
    axes.invert_yaxis()
    axes.grid(False)
    axes.spines[:].set_visible(False)
    axes.spines["left"].set(visible=True, color=MUTED)
