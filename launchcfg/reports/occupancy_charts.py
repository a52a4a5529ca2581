"""Predicted occupancy against block size, registers and shared memory."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from launchcfg.reports.figures import INK, block_size_axis, occupancy_axis
from launchcfg.reports.occupancy_curves import Profile, Steps, register_steps, shared_steps

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Colored = Sequence[tuple[Profile, str]]


class Curve(NamedTuple):
    fractions: Mapping[int, float]
    """By thread count."""
    marked: int | None
    color: str


def draw_over_sizes(
    axes: "Axes", curves: Sequence[Curve], mark_label: str, sizes: Sequence[int] = ()
) -> None:
    """`sizes` are those of a chart beside it, whose axis it then shares."""
    for fractions, marked, color in curves:
        points = zip(*sorted(fractions.items()), strict=True)
        axes.plot(*points, color=color, marker="o", markersize=3, clip_on=False)
        if marked is not None and marked in fractions:
            _mark(axes, marked, fractions[marked], color)
    block_size_axis(axes, sizes or [size for curve in curves for size in curve.fractions])
    _finish(axes, [curve.color for curve in curves if curve.marked], mark_label)


def draw_over_registers(axes: "Axes", profiles: Colored) -> None:
    stairs = [(register_steps(each.kernel, each.at), each, color) for each, color in profiles]
    _draw_stairs(axes, stairs, 1)
    axes.set_xlabel("registers per thread")


def draw_over_shared(axes: "Axes", profiles: Colored) -> None:
    stairs = [(shared_steps(each.kernel, each.at), each, color) for each, color in profiles]
    _draw_stairs(axes, stairs, 1024)
    axes.set_xlabel("shared memory per block (KiB)")


def _draw_stairs(axes: "Axes", stairs: Sequence[tuple[Steps, Profile, str]], unit: int) -> None:
    from matplotlib.ticker import MultipleLocator

    for steps, profile, color in stairs:
        amounts = [amount / unit for amount, _ in steps.corners]
        axes.step(amounts, [fraction for _, fraction in steps.corners], where="post", color=color)
        if steps.used is not None:
            _mark(axes, steps.used / unit, profile.at.fraction, color)
    most = max(max(steps.corners[-1][0], steps.used or 0) for steps, _, _ in stairs) // unit or 1
    axes.set_xlim(0, 1.03 * most)
    axes.xaxis.set_major_locator(MultipleLocator((1 << (most - 1).bit_length()) / 8))
    known = [color for steps, _, color in stairs if steps.used is not None]
    _finish(axes, known, "this kernel")


def _mark(axes: "Axes", x: float, y: float, color: str) -> None:
    axes.plot(x, y, "o", color=color, markersize=10, markeredgecolor="white", clip_on=False)


def _finish(axes: "Axes", marked: Sequence[str], label: str) -> None:
    occupancy_axis(axes)
    if marked:
        color = marked[0] if len(marked) == 1 else INK
        axes.plot([], [], "o", color=color, markersize=8, label=label)
