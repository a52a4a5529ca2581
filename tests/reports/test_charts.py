"""What is drawn is what was measured."""

import dataclasses
from io import StringIO
from xml.etree import ElementTree

import matplotlib
import pytest
from matplotlib.figure import Figure

from launchcfg import Kernel, Sweep, occupancy
from launchcfg.reports import rate_charts
from launchcfg.reports.occupancy_curves import register_steps, shared_steps
from launchcfg.reports.page import series_for
from launchcfg.reports.sweep_page import sweep_page
from launchcfg.sweeps.result import Settings
from tests.support.made_up_sweeps import KERNEL, made_up, roofline, with_grid


def plotted(result):
    return Sweep(result).plot(Figure().add_subplot())


def points(axes):
    return {line.get_label(): line.get_xydata().tolist() for line in axes.lines}


def test_the_curve_marks_each_launch_of_note():
    axes = plotted(made_up(suggested=512))
    drawn = points(axes)
    assert [[32, 40], [64, 21], [128, 10.1], [256, 10], [512, 12], [768, 15]] in drawn.values()
    assert drawn["best"] == [[256, 10]]
    assert drawn["tied with the best"] == [[128, 10.1]]
    assert drawn["suggested"] == [[512, 12]]
    assert drawn["occupancy rule"] == [[768, 15]]
    assert [x for x, _ in drawn["failed"]] == [640]
    (band,) = axes.collections
    assert {y for x, y in band.get_paths()[0].vertices if x == 256} == {0.97 * 10, 1.04 * 10}
    beside = points(axes.figure.axes[1])["occupancy"]
    assert beside == [[x, occupancy(KERNEL, int(x)).fraction] for x, _ in beside]
    assert len(beside) == 7


def test_the_heat_map_puts_each_ratio_in_its_cell():
    times = {(8, 4): 30.0, (32, 4): 10.0, (8, 16): "crashed", (32, 16): 12.5}
    axes = plotted(made_up(times, n=(640, 480)))
    widths = [label.get_text() for label in axes.get_xticklabels()]
    heights = [label.get_text() for label in axes.get_yticklabels()]
    cells = {(widths[t.get_position()[0]], heights[t.get_position()[1]]): t for t in axes.texts}
    figures = {cell: text.get_text() for cell, text in cells.items()}
    assert figures == {("8", "4"): "3.00", ("32", "4"): "1.00", ("32", "16"): "1.25"}
    assert points(axes)["failed"] == [[0, 1]]
    outlines = {patch.get_label(): tuple(patch.get_center()) for patch in axes.patches}
    assert outlines == {"best": (1, 0), "suggested": (0, 0), "occupancy rule": (1, 1)}


def test_the_roofline_bends_where_the_ceilings_meet():
    axes = Figure().add_subplot()
    rate_charts.draw_roofline(axes, [(made_up(roofline=roofline(0.5, 0.01)), "blue")])
    roof, _, best, *_ = points(axes).values()
    assert roof[1:] == [[25, 50_000], [roof[2][0], 50_000]]
    assert roof[0][1] / roof[0][0] == 2000
    assert best == [[0.5, 500]]


@pytest.mark.parametrize("name", ["$\\frac{a$", "a$b$_c", "<script>x</script>"])
def test_a_name_in_a_plot_is_not_typeset(name):
    axes = plotted(made_up(kernel=dataclasses.replace(KERNEL, name=name)))
    out = StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        axes.figure.savefig(out, format="svg")
    texts = [each.text for each in ElementTree.fromstring(out.getvalue()).iterfind(".//{*}text")]
    assert f"{name} on H100 SXM, n = 1048576" in texts


@pytest.mark.parametrize("device", ["h100", "sm_75", "gfx90a", "gfx1100", "UHD 630", "Arc B580"])
def test_the_staircases_agree_with_occupancy_at_every_step(device):
    kernel = Kernel(registers=40, shared_bytes=1000)
    at = occupancy(kernel, 128, device=device, shared=24)

    def expected(**figures):
        changed = dataclasses.replace(kernel, **figures)
        return occupancy(changed, 128, device=device, shared=0 if "shared_bytes" in figures else 24)

    for steps, field, used in (
        (register_steps(kernel, at), "registers", 40),
        (shared_steps(kernel, at), "shared_bytes", 1024),
    ):
        assert steps.used == used
        for (start, fraction), (end, _) in zip(steps.corners, steps.corners[1:], strict=False):
            for amount in (start, (start + end) // 2, end - 1):
                assert expected(**{field: amount}).fraction == fraction
        limit = steps.corners[-1][0]
        assert expected(**{field: limit + 1}).blocks == 0


GRIDS = {
    with_grid(threads, blocks): threads + blocks for threads in (64, 128) for blocks in (8, 99)
}


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (made_up({32: "crashed", 64: "timeout"}, warnings=("all failed",)), "No launch won"),
        (made_up({(8, 8): "refused"}, n=(64, 64), roofline=None), "No launch won"),
        (made_up({256: 2.0}, copies=None, classic=None), "which is this launch"),
        (made_up({(64,): 2.0, (128,): 3.0}, n=(4096,)), "Measured time"),
        (made_up({(8, 8, 1): 2.0, (8, 8, 4): 3.0}, n=(64, 64, 64)), "A cell shows the best"),
        (made_up(GRIDS, options=Settings(grid_stride=True)), "against grid size, at 64 threads"),
    ],
    ids=["no winner", "no winner in 2-D", "one trial", "a 1-tuple", "3-D", "grids"],
)
def test_unusual_sweeps_are_drawn(result, words):
    assert words in sweep_page([result], ["result.json"])


def test_the_page_ignores_the_users_matplotlib_settings():
    result = made_up({256: 2.0}, roofline=None, copies=None)
    plain = sweep_page([result], ["a"])
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "savefig.bbox": "tight"}):
        assert sweep_page([result], ["a"]) == plain


def test_overlaid_results_are_labelled_by_what_differs():
    def labels(facts, files="abc"):
        return [each.label for each in series_for(facts, files[: len(facts)])]

    assert labels([("k", "H100")]) == [""]
    assert labels([("k", "H100"), ("k", "MI250X")]) == ["H100", "MI250X"]
    assert labels([("k", "H100"), ("k", "H100"), ("j", "H100")]) == ["k, a", "k, b", "j"]
    assert labels([("k",), ("k",)], "aa") == ["a, #1", "a, #2"]
