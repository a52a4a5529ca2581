"""`Sweep.plot`: the page's first chart, on the caller's own axes."""

from typing import TYPE_CHECKING, Any

from launchcfg.model.integers import format_extents
from launchcfg.model.printable import printable
from launchcfg.reports import heat_maps, time_charts
from launchcfg.reports.figures import COLORS, MUTED, occupancy_axis
from launchcfg.reports.occupancy_curves import recorded_curve
from launchcfg.reports.page import kernel_label
from launchcfg.reports.sweep_gains import has_shapes
from launchcfg.sweeps.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_result(result: Result, axes: "Axes | None") -> "Axes":
    if axes is None:
        from matplotlib import pyplot

        _, axes = pyplot.subplots(figsize=(7, 4.2), layout="constrained")
    keyed = [axes]
    if has_shapes(result):
        heat_maps.draw_time_map(axes, result)
    else:
        time_charts.draw_times(axes, [(result, COLORS[0])])
        if fractions := recorded_curve(result):
            beside = axes.twinx()
            points = sorted(fractions.items())
            beside.plot(*zip(*points, strict=True), ":", color=MUTED, label="occupancy")
            beside.set_ylabel("predicted occupancy")
            occupancy_axis(beside)
            keyed.append(beside)
    title = f"{kernel_label(result.kernel)} on {result.device.name}, n = {format_extents(result.n)}"
    shown = "\ntime relative to the fastest" if has_shapes(result) else ""
    axes.set_title(printable(title) + shown, parse_math=False, usetex=False, size="medium")
    if handles := [each for part in keyed for each in part.get_legend_handles_labels()[0]]:
        below: Any = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.17)}
        axes.legend(handles=handles, ncols=4, frameon=False, fontsize="small", **below)
    return axes
