"""A sweep's result as terminal text: the trials, then the verdict."""

import math
import shlex
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from launchcfg.model.integers import format_extents
from launchcfg.model.launch import Launch
from launchcfg.model.printable import printable
from launchcfg.model.vendor_words import words_of
from launchcfg.reports.launch_code import held_code, launch_code
from launchcfg.reports.phrases import OCCUPANCY_RULE, device_title, kernel_resources, kernel_title
from launchcfg.reports.sweep_gains import roofline_answer
from launchcfg.reports.terminal import (
    WIDTH,
    byte_size,
    counted,
    labelled,
    paragraph,
    percent,
    printable_lines,
    table,
)
from launchcfg.sweeps.result import RESIDENT_BLOCKS, Result, Roofline, Trial
from launchcfg.worker.messages import Copies

_MOST_NAMED_LAUNCHES = 8
_MOST_REASON_LINES = 8
_MOST_SEARCHED_ROWS = 20

_TEXT_COLUMNS = (" ", "occupancy", "status")

_STOPS = {
    "confident": "until the fastest were clear",
    "budget": "until the time budget ran out",
    "rounds": "for the most rounds allowed",
    "interrupted": "until interrupted",
}
_CHECKS = {
    "expected": "checked against expected values",
    "function": "checked by a function",
    "baseline": "checked against the baseline's",
    "majority": "compared between sizes",
}


def sweep_text(result: Result) -> str:
    resources = kernel_resources(result.kernel, result.device)
    heading = [
        ("kernel", f"{kernel_title(result.kernel)}: {resources}"),
        ("device", device_title(result.device)),
        ("n", format_extents(result.n)),
    ]
    parts = [labelled(heading), _arguments(result)]
    # Under guessed arguments that changed nothing, the times are those of doing nothing.
    if result.best is not None or any(trial.status != "ok" for trial in result.trials):
        parts += [_table(result), "\n".join(_failures(result))]
    parts.append(labelled(verdict_entries(result)))
    if code := launch_code(result):
        parts.append(f"To launch it:\n{textwrap.indent([*code.values()][-1], '  ')}")
    if held := held_code(result):
        parts.append(f"To launch it held:\n{textwrap.indent(held, '  ')}")
    return "\n\n".join(filter(None, parts))


def duration(microseconds: float) -> str:
    """With its unit: `1.13 us`, `25.0 ms`."""
    for unit, scale in (("s", 1e6), ("ms", 1e3)):
        if microseconds >= scale:
            return f"{figure(microseconds / scale)} {unit}"
    return f"{figure(microseconds)} us"


def launch_phrase(launch: Launch[Any]) -> str:
    blocks = "1 block" if launch.blocks == 1 else f"{format_extents(launch.blocks)} blocks"
    return f"{format_extents(launch.threads)} threads, {blocks}"


def trial_phrase(result: Result, trial: Trial) -> str:
    return ", ".join([launch_phrase(trial.launch), *_settings(result, trial)])


def parameter_columns(result: Result, trials: Sequence[Trial]) -> list[tuple[str, list[str]]]:
    """The block macros are left out, since the block shows them."""
    names = dict.fromkeys(name for trial in trials for name in trial.parameters)
    return [
        (printable(name), [str(trial.parameters.get(name)) for trial in trials])
        for name in names
        if name not in result.options.block_macro
    ]


def _settings(result: Result, trial: Trial) -> list[str]:
    return [f"{name}={value}" for name, [value] in parameter_columns(result, [trial])]


def _rates(roofline: Roofline) -> str:
    fmas = f"{roofline.precision or 'f32'} FMAs"
    rates = [
        f"{figure(rate / 1e9)} {unit}" + (f" ({ceiling}: {figure(peak / 1e9)})" if peak else "")
        for rate, peak, unit, ceiling in (
            (roofline.bytes_per_second, roofline.peak_bytes_per_second, "GB/s", "a large copy"),
            (roofline.flops_per_second, roofline.peak_flops_per_second, "GFLOP/s", fmas),
        )
        if rate is not None
    ]
    return " and ".join(rates) + "."


def figure(value: float | None, digits: int = 3) -> str:
    if not value:
        return "-" if value is None else "0"
    return f"{value:.{max(0, digits - 1 - math.floor(math.log10(value)))}f}"


def _arguments(result: Result) -> str:
    if not (result.arguments_guessed and result.arguments):
        return ""
    lines = ["The arguments were guessed. To change them, copy and edit:", " "]
    for flag in (f"--arg {shlex.quote(printable(text))}" for text in result.arguments):
        if len(lines[-1]) + len(flag) + len("  \\") > WIDTH:
            lines[-1] += " \\"
            lines.append(" ")
        lines[-1] += f" {flag}"
    return "\n".join(lines)


def _table(result: Result) -> str:
    medians = [trial.median_us for trial in result.trials if trial.median_us]
    unit, scale = ("ms", 1e3) if min(medians, default=0) >= 1e3 else ("us", 1.0)

    def time(microseconds: float | None, digits: int = 3) -> str:
        return figure(microseconds and microseconds / scale, digits)

    def spread(trial: Trial) -> str:
        if trial.interval_us is None or not trial.median_us or len(trial.samples_us) < 2:
            return "-"
        low, high = trial.interval_us
        reach = max(high - trial.median_us, trial.median_us - low) / trial.median_us
        return f"{reach:.1%}" if reach < 0.1 else percent(reach)

    trials = _rows(result)
    columns = {
        " ": [_mark(result, trial) for trial in trials],
        "threads": [format_extents(trial.threads) for trial in trials],
        "blocks": [format_extents(trial.blocks) for trial in trials],
        f"median {unit}": [time(trial.median_us, 4) for trial in trials],
        "+/-": [spread(trial) for trial in trials],
        "mean": [time(trial.mean_us) for trial in trials],
        "min": [time(trial.min_us) for trial in trials],
        "first": [time(trial.first_us) for trial in trials],
        "CV": ["-" if trial.variation is None else f"{trial.variation:.1%}" for trial in trials],
        "gain": ["-" if trial.speedup is None else f"{trial.speedup:.2f}x" for trial in trials],
        "occupancy": [_occupancy_cell(result, trial) for trial in trials],
        "achieved": [achieved_occupancy(trial) or "-" for trial in trials],
        "status": [trial.status.replace("differs", "DIFFERS") for trial in trials],
    }
    if result.device.target is None:
        del columns["occupancy"]
    elif set(columns["status"]) == {"ok"}:
        del columns["status"]
    if not any(trial.counters for trial in trials):
        del columns["achieved"]
    if not result.options.grid_stride:
        del columns["blocks"]
    if not medians:
        columns = {name: cells for name, cells in columns.items() if set(cells) - {"-"}}
    # The saved result has every figure. A terminal gets those that fit.
    for spare in ("mean", "first", "min", "CV", None):
        shown = [*columns.items()]
        after_block = [*columns].index("threads") + 1
        shown[after_block:after_block] = parameter_columns(result, trials)
        rows = zip(*(cells for _, cells in shown), strict=True)
        align = "".join("<" if name in _TEXT_COLUMNS else ">" for name, _ in shown)
        text = table([name for name, _ in shown], rows, align)
        if spare is None or max(map(len, text.splitlines())) <= WIDTH:
            break
        columns.pop(spare, None)
    if left_out := len(result.trials) - len(trials):
        text += f"\n{left_out} more are in the JSON result."
    return f"{text}\n{_legend(result)}" if medians else text


def achieved_occupancy(trial: Trial) -> str | None:
    fraction = trial.counters.achieved_occupancy if trial.counters else None
    return None if fraction is None else percent(fraction)


def _rows(result: Result) -> Sequence[Trial]:
    """Of a search: the fastest, and those that gains are stated over."""
    if result.search is None:
        return result.trials
    ranked = sorted(result.trials, key=lambda trial: trial.median_us or math.inf)
    marked = result.best, result.baseline, result.suggested
    return [each for at, each in enumerate(ranked) if at < _MOST_SEARCHED_ROWS or each in marked]


def _mark(result: Result, trial: Trial) -> str:
    marks = {
        "*": [result.best],
        "=": result.ties,
        "b": [result.baseline],
        "s": [result.suggested],
        "o": [result.classic],
    }
    return "".join(mark for mark, trials in marks.items() if trial in trials)


def _legend(result: Result) -> str:
    if result.baseline:
        return f"* best, = tied, b baseline, s suggested, o {OCCUPANCY_RULE}; gain is over b"
    return f"* best, = tied with it, s suggested, o {OCCUPANCY_RULE}; gain is over s"


def _occupancy_cell(result: Result, trial: Trial) -> str:
    if trial.occupancy is None:
        return "-"
    limiter = trial.limiters[0].replace("_registers", "") if trial.limiters else ""
    return f"{percent(trial.occupancy):>4} {words_of(result.device).reword(limiter)}"


def _failures(result: Result) -> Iterator[str]:
    alike: dict[tuple[str, str], list[Trial]] = {}
    for trial in result.trials:
        if trial.status != "ok":
            alike.setdefault((trial.status, trial.reason or ""), []).append(trial)
    for (status, reason), trials in list(alike.items())[:_MOST_NAMED_LAUNCHES]:
        first, *log = reason.splitlines() or [""]
        yield paragraph(f"{status} at {size_list(result, trials)}: {first}")
        yield from (f"  {printable_lines(line)}" for line in log[:_MOST_REASON_LINES])
    if len(alike) > _MOST_NAMED_LAUNCHES:
        yield f"{len(alike) - _MOST_NAMED_LAUNCHES} more reasons are in the JSON result."


def size_list(result: Result, trials: Iterable[Trial]) -> str:
    names = [
        format_extents(trial.threads)
        + (f" ({format_extents(trial.blocks)} blocks)" if result.options.grid_stride else "")
        + (f" ({', '.join(settings)})" if (settings := _settings(result, trial)) else "")
        for trial in trials
    ]
    more = len(names) - _MOST_NAMED_LAUNCHES
    return ", ".join(names[:_MOST_NAMED_LAUNCHES]) + (f" and {more} more" if more > 0 else "")


def verdict_entries(result: Result) -> Iterator[tuple[str, str]]:
    best = result.best
    warnings = result.warnings
    if best is None or best.median_us is None:
        yield "best", f"none: {warnings[0] if warnings else 'no size ran correctly'}"
        warnings = warnings[1:]
    else:
        yield "best", f"{trial_phrase(result, best)}: {duration(best.median_us)}"
        if result.ties:
            yield "ties", size_list(result, result.ties) + _why_kept(result, best)
        if result.held is not None:
            yield "held", held_sentence(result.held)
        if result.baseline is not None:
            yield "baseline", _against(result, result.baseline, best)
        yield "suggested", _against(result, result.suggested_trial, best)
        if result.classic is not None:
            yield OCCUPANCY_RULE, _against(result, result.classic, best)
        if result.copies is not None:
            yield "copies", _copies(result.copies)
        if result.roofline is not None:
            answer = roofline_answer(result)
            question = f" Can another launch help? {answer}" if answer else ""
            yield "roofline", _rates(result.roofline) + question
        yield "method", method_sentence(result)
    for warning in warnings:
        yield "warning", warning


def held_sentence(held: Trial) -> str:
    resident = f"only {held.parameters.get(RESIDENT_BLOCKS)} on an SM at a time"
    gain = f"{held.speedup or 0:.2f} times as fast as the best"
    return f"{launch_phrase(held.launch)}, {resident}: {duration(held.median_us or 0)}, {gain}"


def _why_kept(result: Result, best: Trial) -> str:
    if all((tie.median_us or 0) >= (best.median_us or 0) for tie in result.ties):
        return ""
    kept = "baseline" if best == result.baseline else "suggestion"
    return f". The lead is within the noise, so the {kept} stays the best"


def _against(result: Result, trial: Trial | None, best: Trial) -> str:
    if trial is None:
        return "not tried"
    if trial == best:
        return "the same"
    if trial.median_us is None or best.median_us is None:
        return f"{trial_phrase(result, trial)}: {trial.status}"
    return (
        f"{trial_phrase(result, trial)}: {duration(trial.median_us)}, "
        f"{trial.median_us / best.median_us:.2f} times the best"
    )


def _copies(copies: Copies) -> str:
    return (
        f"{byte_size(copies.to_device_bytes)} to the device in {duration(copies.to_device_us)}, "
        f"{byte_size(copies.to_host_bytes)} back in {duration(copies.to_host_us)}"
    )


def method_sentence(result: Result) -> str:
    cache = "cold" if result.options.cold else "warm"
    stop = _STOPS[result.stopped or "rounds"]
    trials = counted(len(result.trials), "trial")
    if (search := result.search) and search.configurations > search.evaluations:
        trials += f" of {search.configurations:,} configurations, searched"
    parts = [
        f"{trials} with a {cache} cache, timed {stop}",
        f"results {_CHECKS[result.compared_with]}",
    ]
    if search and search.resumed:
        parts.append(f"{search.resumed} of the trials resumed from an earlier run")
    if result.restored:
        positions = ", ".join(map(str, result.restored))
        parts.append(
            f"argument{'s' * (len(result.restored) > 1)} {positions} restored outside the timing"
        )
    return "; ".join(parts)
