"""Time and predicted occupancy over the block's width and height."""

from collections.abc import Callable, Iterable, Sequence
from math import log
from typing import TYPE_CHECKING, Any

from launchcfg.model.integers import as_shape
from launchcfg.reports.figures import FAILED, INK, WINNER
from launchcfg.reports.phrases import OCCUPANCY_RULE
from launchcfg.reports.sweep_gains import fastest_by, marked_trials, timed_trials
from launchcfg.reports.terminal import percent
from launchcfg.sweeps.result import Result, Trial

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_Cell = tuple[int, int]

# More cells than this along an axis leave no room for their figures.
_MOST_LABELLED_COLUMNS = 12
_MOST_LABELLED_ROWS = 24
_ROW_INCHES = 0.26
_PALEST_SLOWDOWN = 3
_INSET = 0.09
_OUTLINES: dict[str, dict[str, Any]] = {
    "best": {"edgecolor": WINNER, "linewidth": 3},
    "suggested": {"edgecolor": INK, "linewidth": 1.6},
    OCCUPANCY_RULE: {"edgecolor": "#d1348a", "linewidth": 1.8, "linestyle": (0, (2, 1))},
}


def height_inches(result: Result) -> float:
    rows = len({y for _, y in _cells(result)})
    return 0.8 + _ROW_INCHES * min(max(rows, 6), _MOST_LABELLED_ROWS)


def draw_time_map(axes: "Axes", result: Result) -> None:
    """Each cell is its time over the fastest one's: the darker, the faster."""
    least = min((each.us for each in timed_trials(result.trials)), default=1.0)

    def shade(trial: Trial) -> tuple[float, str] | None:
        if trial.status != "ok" or trial.median_us is None:
            return None
        ratio = trial.median_us / least
        digits = 2 if ratio < 9.995 else 0
        return 1 - min(1, log(ratio, _PALEST_SLOWDOWN)), f"{ratio:.{digits}f}"

    places = _draw_map(axes, result, shade)
    shown = _cells(result)
    ties = [places[cell] for cell, trial in shown.items() if trial in result.ties]
    if ties:
        xs, ys = [x + 0.37 for x, _ in ties], [y + 0.3 for _, y in ties]
        look: Any = {"color": WINNER, "markersize": 4, "markeredgewidth": 0}
        axes.plot(xs, ys, "o", label="tied with the best", **look)


def draw_occupancy_map(axes: "Axes", result: Result) -> None:
    def shade(trial: Trial) -> tuple[float, str] | None:
        return None if trial.occupancy is None else (trial.occupancy, percent(trial.occupancy))

    _draw_map(axes, result, shade, darkest="#a9d3c0")


def _cell_of(trial: Trial) -> _Cell:
    return as_shape(trial.threads)[:2]


def _cells(result: Result) -> dict[_Cell, Trial]:
    """Where launches differ only in depth or grid, the best or else the fastest stands for all."""
    cells = {_cell_of(trial): trial for trial in (result.classic, *result.trials) if trial}
    fastest = fastest_by(timed_trials(result.trials), _cell_of)
    cells |= {cell: each.trial for cell, each in fastest.items()}
    if best := result.best:
        cells[_cell_of(best)] = best
    return cells


def _draw_map(
    axes: "Axes",
    result: Result,
    shade: Callable[[Trial], tuple[float, str] | None],
    darkest: str = "#0f62a3",
) -> dict[_Cell, _Cell]:
    """`shade` gives a cell's darkness from 0 to 1, and its figure. Return where each cell lies."""
    from matplotlib.collections import PatchCollection
    from matplotlib.colors import LinearSegmentedColormap
    from matplotlib.patches import Rectangle

    cells = _cells(result)
    widths, heights = sorted({x for x, _ in cells}), sorted({y for _, y in cells})
    places = {(x, y): (widths.index(x), heights.index(y)) for x, y in cells}
    has_room = len(widths) <= _MOST_LABELLED_COLUMNS and len(heights) <= _MOST_LABELLED_ROWS
    palette = LinearSegmentedColormap.from_list("", ["#f2f6fa", darkest])
    squares, colors, failed = [], [], []
    for cell, trial in cells.items():
        x, y = places[cell]
        darkness, text = shade(trial) or (None, "")
        squares.append(Rectangle((x - 0.5, y - 0.5), 1, 1))
        colors.append("#fbeaea" if darkness is None else palette(float(darkness)))
        if darkness is None:
            failed.append((x, y))
        elif has_room:
            ink = "white" if sum(palette(float(darkness))[:3]) < 1.6 else INK
            axes.text(x, y, text, ha="center", va="center_baseline", size=8.5, color=ink)
    axes.add_collection(PatchCollection(squares, facecolors=colors, edgecolors="white"))
    outlined: list[_Cell] = []
    for label, trial in marked_trials(result).items():
        if cells.get(_cell_of(trial)) == trial:
            x, y = places[_cell_of(trial)]
            look = {"fill": False, "clip_on": False, "label": label, **_OUTLINES[label]}
            # One launch may have several marks, so each lies inside the one before.
            inset = _INSET * outlined.count((x, y))
            outlined.append((x, y))
            corner, side = (x - 0.5 + inset, y - 0.5 + inset), 1 - 2 * inset
            axes.add_patch(Rectangle(corner, side, side, **look))
    if failed:
        axes.plot(*zip(*failed, strict=True), "x", color=FAILED, label="failed")
    _label_axes(axes, widths, heights)
    return places


def _label_axes(axes: "Axes", widths: Sequence[int], heights: Sequence[int]) -> None:
    def ticks(extents: Sequence[int], most: int) -> tuple[range, Iterable[str]]:
        step = 1 + (len(extents) - 1) // most or 1
        return range(0, len(extents), step), [str(extent) for extent in extents[::step]]

    axes.set_xticks(*ticks(widths, _MOST_LABELLED_COLUMNS))
    axes.set_yticks(*ticks(heights, _MOST_LABELLED_ROWS))
    axes.set(xlim=(-0.5, max(len(widths), 1) - 0.5), ylim=(-0.5, max(len(heights), 1) - 0.5))
    axes.set_xlabel("block width (x)")
    axes.set_ylabel("block height (y)")
    axes.grid(False)
    axes.tick_params(length=0, labelsize=9)
    axes.spines[:].set_visible(False)
