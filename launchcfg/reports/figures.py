"""Matplotlib: finding it, the look that all charts share, and a chart as inline SVG."""

import re
from collections.abc import Callable, Iterable
from io import StringIO
from statistics import median
from typing import Any

from launchcfg.model.errors import InputError
from launchcfg.model.integers import divide_up
from launchcfg.reports.markup import Html, element

try:
    from matplotlib import style, ticker
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
except ImportError as error:
    raise InputError(
        f"drawing needs matplotlib ({error}): install launchcfg's [report] extra, or run "
        "`pip install matplotlib`"
    ) from None

INK = "#1f2933"
MUTED = "#616e7c"
FAINT = "#e4e7eb"
FAILED = "#c62828"
WINNER = "#f28c00"

# The first five stay apart under the common kinds of colour blindness (after Okabe and Ito).
COLORS = (
    *("#0072b2", "#e08a00", "#009e73", "#b5589a", "#56b4e9"),
    *("#7a5c3e", "#5b4bb7", "#8a9a1f", "#52606d", "#e57f9d"),
)

# Half of the page, and still legible when it shrinks to a phone's width.
_WIDTH_INCHES = 4.8
_HEIGHT_INCHES = 3.2
_KEY_ROW_INCHES = 0.27
_KEY_COLUMNS = 3

_STYLE: Any = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#9aa5b1",
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.labelcolor": MUTED,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 10.5,
    "grid.color": FAINT,
    "legend.borderaxespad": 0,
    "legend.columnspacing": 1.2,
    "legend.fontsize": 10,
    "legend.frameon": False,
    "legend.handlelength": 1.4,
    "legend.handletextpad": 0.5,
    "legend.labelcolor": MUTED,
    "svg.fonttype": "none",
    "text.color": INK,
    "xtick.color": "#9aa5b1",
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "ytick.major.size": 0,
    "ytick.minor.size": 0,
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


class Canvas:
    """Draws the charts of one page, whose ids must not collide."""

    def __init__(self) -> None:
        self._drawn = 0

    def chart(
        self, title: str, draw: Callable[[Axes], object], height_inches: float = _HEIGHT_INCHES
    ) -> Html:
        self._drawn += 1
        out = StringIO()
        # The user's own settings are set aside: `text.usetex`, say, would break the page.
        with style.context(["default", _STYLE, {"svg.hashsalt": str(self._drawn)}]):
            figure = Figure((_WIDTH_INCHES, height_inches))
            axes = figure.add_subplot()
            draw(axes)
            _lay_out(figure, axes)
            figure.savefig(out, format="svg", metadata=_NO_METADATA, transparent=True)
        picture = element("div", _inline(out.getvalue()), role="img", aria_label=title)
        return element("figure", element("figcaption", title), picture)


def _lay_out(figure: Figure, axes: Axes) -> None:
    """The key hangs below, so that charts side by side stay level whatever theirs holds."""
    handles, labels = axes.get_legend_handles_labels()
    chart_inches = figure.get_figheight()
    figure.set_figheight(chart_inches + _KEY_ROW_INCHES * divide_up(len(labels), _KEY_COLUMNS))
    share = chart_inches / figure.get_figheight()
    figure.set_layout_engine("constrained", rect=(0, 1 - share, 1, share))
    if labels:
        figure.legend(handles, labels, loc="lower center", ncols=_KEY_COLUMNS)


def _inline(svg: str) -> Html:
    """Drop what only a file of its own needs. The page's style sheet gives the size and font."""
    box = re.search(r'<svg [^>]*(viewBox="[^"]*")[^>]*>', svg)
    assert box is not None
    body = re.sub(r"<style.*?</style>", "", svg[box.end() :], flags=re.DOTALL)
    body = re.sub(r'<g id="[^"]*"', "<g", body)
    return Html(f"<svg {box[1]}>" + re.sub(r"\n\s*", " ", body))


def block_size_axis(axes: Axes, sizes: Iterable[int]) -> None:
    """Linear for evenly spaced sizes, logarithmic where they double."""
    ordered = sorted(set(sizes)) or [1]
    least, most = ordered[0], ordered[-1]
    powers = [1 << bit for bit in range(most.bit_length()) if 1 << bit >= least]
    if median(ordered) < 0.35 * most:
        axes.set_xscale("log", base=2)
        axes.set_xlim(least / 1.25, most * 1.25)
        ticks = powers[:: -1 - len(powers) // 10]
    elif len(ordered) <= 4:
        axes.set_xlim(least - 0.1 * most, 1.1 * most)
        ticks = ordered
    else:
        axes.set_xlim(0, 1.04 * most)
        step = max(1, (1 << (most - 1).bit_length()) // 8)
        ticks = list(range(0, most + 1, step))
    axes.set_xticks(ticks, [str(tick) for tick in ticks])
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    axes.set_xlabel("threads per block")


def occupancy_axis(axes: Axes) -> None:
    axes.set_ylim(0, 1.08)
    axes.set_yticks([0, 0.25, 0.5, 0.75, 1], ["0%", "25%", "50%", "75%", "100%"])


def plain_log_ticks(axis: Any, least: float, most: float, *, crowded: bool = False) -> None:
    """Ordinary numbers in place of powers of ten, and more of them over a short range."""
    steps = (1, 2, 5) if most < (20 if crowded else 300) * least else (1,)
    axis.set_major_locator(ticker.LogLocator(subs=steps))
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axis.set_minor_locator(ticker.NullLocator())
