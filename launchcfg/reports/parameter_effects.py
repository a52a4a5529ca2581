"""Which of a sweep's parameters mattered, and how its search converged."""

import itertools
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from launchcfg.model.integers import format_extents
from launchcfg.model.printable import printable
from launchcfg.reports import page
from launchcfg.reports.figures import FAILED, WINNER, Canvas, plain_log_ticks
from launchcfg.reports.markup import Html, element, joined, labelled_html
from launchcfg.reports.sweep_gains import fastest_by, timed_trials
from launchcfg.reports.terminal import shortened
from launchcfg.sweeps.result import Result, Trial

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BLOCK = "the block"
_MOST_VALUES = 12
_NAME_WIDTH = 20


class Effect(NamedTuple):
    name: str
    relative_times: dict[str, float]
    """For each value, its fastest trial's time over the fastest of all. The least comes first."""

    @property
    def worst(self) -> float:
        return max(self.relative_times.values())


def effects_of(result: Result) -> list[Effect]:
    """Of the block and each parameter that was timed at two values or more, the largest first."""
    timed = timed_trials(result.trials)
    names = dict.fromkeys(name for each in timed for name in each.trial.parameters)
    effects = []
    for name in (*names, *[_BLOCK] * (not result.options.block_macro)):
        fastest = fastest_by(timed, partial(_value_of, name))
        if len(fastest) > 1:
            ranked = sorted(fastest.items(), key=lambda each: each[1].us)
            effects.append(Effect(name, {value: it.us / ranked[0][1].us for value, it in ranked}))
    return sorted(effects, key=lambda effect: -effect.worst)


def parameters_html(canvas: Canvas, result: Result, color: str) -> Html:
    if result.search is None or result.best is None:
        return Html()
    title = "The fastest time so far"
    charts = [canvas.chart(title, partial(draw_convergence, result=result, color=color))]
    if not (effects := effects_of(result)):
        return page.side_by_side(*charts)
    draw = partial(draw_effects, effects=effects, color=color)
    charts.insert(0, canvas.chart("What each parameter's worst value costs", draw))
    note = "Each value has the time of its fastest trial, relative to the fastest of all."
    if result.search.configurations > result.search.evaluations:
        note += " A search spends few trials on poor values, so their cost may be overstated."
    rows = [(effect.name, _listing(effect)) for effect in effects]
    return joined(
        page.side_by_side(*charts),
        labelled_html(rows),
        element("p", note, class_="aside"),
    )


def draw_effects(axes: "Axes", effects: Sequence[Effect], color: str) -> None:
    rows = range(len(effects))
    bars = axes.barh(rows, [each.worst - 1 for each in effects], 0.6, left=1, color=color)
    labels = [f"{each.worst:.2f}\N{MULTIPLICATION SIGN}" for each in effects]
    axes.bar_label(bars, labels, padding=4)
    names = [shortened(printable(each.name), _NAME_WIDTH) for each in effects]
    axes.set_yticks(rows, names, parse_math=False)
    axes.invert_yaxis()
    axes.grid(visible=False)
    axes.set_xlim(1, 1.01 + 1.2 * (effects[0].worst - 1))
    axes.set_xlabel("time, relative to the best value's")


def draw_convergence(axes: "Axes", result: Result, color: str) -> None:
    numbered = list(enumerate(result.trials, 1))
    numbers = [at for at, trial in numbered if trial.median_us]
    times = [trial.median_us for _, trial in numbered if trial.median_us]
    axes.plot(numbers, times, ".", color=color, alpha=0.35, markeredgewidth=0, label="a trial")
    so_far = list(itertools.accumulate(times, min))
    axes.step([*numbers, len(numbered)], [*so_far, so_far[-1]], where="post", color=color)
    if result.best is not None and result.best.median_us:
        place = result.trials.index(result.best) + 1, result.best.median_us
        axes.plot(*place, "*", color=WINNER, markersize=15, label="best")
    if failed := [at for at, trial in numbered if trial.status != "ok"]:
        look: dict[str, Any] = {"color": FAILED, "transform": axes.get_xaxis_transform()}
        axes.plot(failed, [0.03] * len(failed), "x", label="failed", **look)
    axes.set_yscale("log")
    axes.set_ylim(min(times) / 1.5, max(times) * 1.5)
    plain_log_ticks(axes.yaxis, min(times), max(times))
    axes.locator_params(axis="x", integer=True)
    axes.set_xlabel("trial")
    axes.set_ylabel("median time (\N{MICRO SIGN}s)")


def _value_of(name: str, trial: Trial) -> str:
    return format_extents(trial.threads) if name == _BLOCK else str(trial.parameters.get(name))


def _listing(effect: Effect) -> str:
    texts = [f"{value} ({time:.2f})" for value, time in effect.relative_times.items()]
    if len(texts) > _MOST_VALUES:
        texts[_MOST_VALUES - 1 : -1] = ["\N{HORIZONTAL ELLIPSIS}"]
    return ", ".join(texts)
