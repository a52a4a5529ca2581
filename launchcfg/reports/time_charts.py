"""Time against block size, and against grid size."""

from collections.abc import Callable, Iterable, Sequence
from math import prod
from typing import TYPE_CHECKING, Any

from launchcfg.model.integers import as_shape
from launchcfg.reports.figures import FAILED, INK, WINNER, block_size_axis, plain_log_ticks
from launchcfg.reports.phrases import OCCUPANCY_RULE
from launchcfg.reports.sweep_gains import Timed, fastest_by, marked_trials, timed_trials
from launchcfg.sweeps.result import Result, Trial

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Colored = Sequence[tuple[Result, str]]

# Over a wider range, a linear axis flattens the fast sizes, which are the ones that matter.
_WIDEST_LINEAR_RANGE = 4
_MARKS: dict[str, dict[str, Any]] = {
    "suggested": {"marker": "s", "markersize": 12, "color": INK, "fillstyle": "none"},
    OCCUPANCY_RULE: {"marker": "D", "markersize": 10.5, "color": INK, "fillstyle": "none"},
}


def draw_times(axes: "Axes", results: Colored) -> None:
    """The line joins the fastest launch of each thread count, and dots show the others."""
    for result, color in results:
        _draw_curve(axes, result, result.trials, _threads, color, is_alone=len(results) == 1)
    if len(results) > 1:
        axes.plot([], [], "*", color=INK, markersize=12, label="best")
        axes.plot([], [], "o", color=INK, markersize=5, label="tied with the best")
        if any(trial.status != "ok" for result, _ in results for trial in result.trials):
            axes.plot([], [], "x", color=INK, label="failed")
    trials = [trial for result, _ in results for trial in (*result.trials, result.classic) if trial]
    block_size_axis(axes, sizes_tried(result for result, _ in results))
    _time_axis(axes, trials)


def draw_grids(axes: "Axes", result: Result, trials: Sequence[Trial], color: str) -> None:
    """The grids that were tried with one block."""
    _draw_curve(axes, result, trials, _blocks, color, is_alone=True)
    axes.set_xscale("log")
    counts = [_blocks(trial) for trial in trials]
    plain_log_ticks(axes.xaxis, min(counts), max(counts), crowded=True)
    axes.set_xlabel("blocks in the grid")
    _time_axis(axes, trials)


def sizes_tried(results: Iterable[Result]) -> list[int]:
    return [_threads(trial) for each in results for trial in (*each.trials, each.classic) if trial]


def _threads(trial: Trial) -> int:
    return prod(as_shape(trial.threads))


def _blocks(trial: Trial) -> int:
    return prod(as_shape(trial.blocks))


def _draw_curve(
    axes: "Axes",
    result: Result,
    trials: Sequence[Trial],
    position: Callable[[Trial], int],
    color: str,
    *,
    is_alone: bool,
) -> None:
    def plot(points: Sequence[Timed], label: str | None = None, **look: Any) -> None:
        if points:
            xs, ys = [position(each.trial) for each in points], [each.us for each in points]
            look = {"color": color, "linestyle": "none", **look}
            axes.plot(xs, ys, label=label if is_alone else None, **look)

    timed = timed_trials(trials)
    line = [each for _, each in sorted(fastest_by(timed, position).items())]
    plot([each for each in timed if each not in line], marker=".", alpha=0.35, markeredgewidth=0)
    plot(line, linestyle="-", marker="o", markersize=4, markerfacecolor="white")
    marked = marked_trials(result)
    best = timed_trials([each for each in trials if each is marked.get("best")])
    star = {"marker": "*", "markersize": 17, "markeredgecolor": "white", "markeredgewidth": 0.7}
    plot(best, "best", color=WINNER if is_alone else color, zorder=6, **star)
    ties = [each for each in timed if each.trial in result.ties]
    plot(ties, "tied with the best", marker="o", markersize=5)
    for label, look in _MARKS.items():
        trial = marked.get(label)
        if is_alone and trial and (trial in trials or trials is result.trials):
            plot(timed_trials([trial]), label, zorder=5, **look)
    if line:
        axes.fill_between(
            [position(each.trial) for each in line],
            [each.low_us for each in line],
            [each.high_us for each in line],
            color=color,
            alpha=0.18,
            linewidth=0,
            label="95% interval" if is_alone else None,
        )
    if failed := [position(trial) for trial in trials if trial.status != "ok"]:
        # They have no time, so they lie along the foot of the chart.
        axes.plot(
            failed,
            [0.03] * len(failed),
            "x",
            color=FAILED if is_alone else color,
            markeredgewidth=1.5,
            transform=axes.get_xaxis_transform(),
            label="failed" if is_alone else None,
        )


def _time_axis(axes: "Axes", trials: Iterable[Trial]) -> None:
    axes.set_ylabel("median time (\N{MICRO SIGN}s)")
    timed = timed_trials(trials)
    times = [each.us for each in timed]
    if not times:
        axes.set_yticks([])
        axes.text(0.5, 0.5, "no launch was timed", ha="center", transform=axes.transAxes)
    elif max(times) > _WIDEST_LINEAR_RANGE * min(times):
        axes.set_yscale("log")
        axes.set_ylim(min(times) / 1.5, max(times) * 1.3)
        plain_log_ticks(axes.yaxis, min(times), max(times))
    else:
        # One stray sample must not squash the curve.
        axes.set_ylim(0, 1.1 * max(min(each.high_us, 1.5 * max(times)) for each in timed))
