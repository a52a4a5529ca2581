"""Draw the held-out scores: `python -m benchmarks.corpus.chart [docs/scores.svg]`."""

import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks.corpus import scoring

CHART = Path(__file__).parents[2] / "docs" / "scores.svg"
_COLOURS = {scoring.SUGGEST: "#0b62a4", scoring.SCALARS: "#0b62a4"}
_LEFT_OUT = (scoring.NUMBERS, scoring.FIRST_FOUR)
_OTHERS = "#b9bec4"


def draw(path: Path) -> None:
    figure = Figure(figsize=(8, 7), layout="constrained", facecolor="white")
    panels = figure.subplots(len(scoring.GROUPS), sharex=True)
    for panel, group in zip(panels, scoring.GROUPS, strict=True):
        cases = scoring.select(group, held_out=True)
        cases = [case for case in cases if case.best_us >= scoring.LONG_US]
        rows = [
            (name, scoring.summarise(scoring.score(case, rule) for case in cases))
            for name, rule in scoring.rules_for(group, cases).items()
            if name not in _LEFT_OUT
        ]
        rows.sort(key=lambda row: row[1].score)
        bars = panel.barh(
            [name for name, _ in rows],
            [100 * row.score for _, row in rows],
            color=[_COLOURS.get(name, _OTHERS) for name, _ in rows],
        )
        panel.bar_label(bars, fmt="%.1f%%", padding=3)
        kernels = len({case.kernel.name for case in cases})
        panel.set_title(
            f"{group}: {kernels} kernels, {len(cases)} cases", loc="left", weight="bold"
        )
        panel.set_xlim(0, 108)
        panel.tick_params(axis="y", length=0)
        panel.spines[["top", "right"]].set_visible(False)
    panels[-1].set_xlabel("% of the best launch's speed, held-out launches of 50 us and more")
    with matplotlib.rc_context({"svg.hashsalt": "launchcfg"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


if __name__ == "__main__":
    draw(Path(sys.argv[1]) if sys.argv[1:] else CHART)
