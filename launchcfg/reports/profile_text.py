"""A profile for the terminal: what to change first, then where the time went."""

import textwrap
from collections.abc import Iterator, Sequence

from launchcfg.profiling.result import HeldLaunch, ProfiledLaunch, ProfileResult
from launchcfg.reports import profile_findings as findings
from launchcfg.reports.csv_text import csv_text
from launchcfg.reports.phrases import device_title
from launchcfg.reports.terminal import WIDTH, counted, labelled, paragraph, shortened, table

_MAX_CHANGES = 10
_MAX_ROWS = 20
_LEAST_NAME_WIDTH = 16
_HELD_HEADERS = "held_threads", "held_blocks", "held_shared_bytes", "held_gain"


def profile_text(result: ProfileResult) -> str:
    shown = result.launches[:_MAX_ROWS]
    parts = [*_answer(result)]
    if shown:
        device = [("device", device_title(result.device))] if result.device else []
        parts += [labelled([*device, *findings.totals(result)]), _launches(result, shown)]
    if measured := [each for each in shown if findings.has_known_counters(each)]:
        rows = [findings.counter_cells(each, result) for each in measured]
        parts.append(_named_table(measured, findings.COUNTER_HEADERS, rows))
    if others := [each for each in shown if each.counters and each not in measured]:
        lines = (f"{findings.name_of(each)}: {findings.collected(each)}" for each in others)
        parts.append("\n".join(paragraph(line, label="- ") for line in lines))
    reasons = [*findings.left_alone(shown)] if result.predicted_saving_us is not None else []
    if reasons:
        lines = (paragraph(f"{names}: {reason}", label="- ") for names, reason in reasons)
        parts.append("\n".join(["Left as they are:", *lines]))
    if result.warnings:
        parts.append("\n".join(paragraph(text, label="warning: ") for text in result.warnings))
    return "\n\n".join(parts)


def profile_csv(result: ProfileResult) -> str:
    sizes = "threads", "blocks", "global_size"
    plain = "shared_bytes", "count", "total_us", "share", "occupancy", "source_line", "gain"
    counters = "achieved_occupancy", "dram_bytes", "flops_f16", "flops_f32", "flops_f64"
    rows = (
        (
            each.kernel,
            *(findings.size(getattr(each, name)) for name in sizes),
            *(getattr(each, name) for name in plain),
            *(map(findings.size, each.best) if each.best else (None, None)),
            *(getattr(each.counters, name, None) for name in counters),
            each.reason,
            *_held_cells(each.held),
        )
        for each in result.launches
    )
    headers = "kernel", *sizes, *plain, "best_threads", "best_blocks", *counters, "reason"
    return csv_text((*headers, *_HELD_HEADERS), rows)


def _held_cells(held: HeldLaunch | None) -> tuple[object, ...]:
    if held is None:
        return (None,) * len(_HELD_HEADERS)
    return *map(findings.size, held.launch), held.launch.shared_bytes, held.gain


def _answer(result: ProfileResult) -> Iterator[str]:
    if result.winners:
        yield "\n".join(
            f"{paragraph(findings.advice(each))}\n"
            f"{paragraph(findings.change_detail(each), label='    ')}"
            for each in result.winners[:_MAX_CHANGES]
        )
    if rest := result.winners[_MAX_CHANGES:]:
        yield f"The page and --json also list {counted(len(rest), 'smaller change')}."
    if saving := findings.saving_sentence(result):
        yield paragraph(saving)
    held = [
        f"{paragraph(headline)}\n{textwrap.indent(code, '    ')}"
        for headline, code in findings.held_advice(result.launches)
    ]
    if held:
        yield "\n".join([paragraph(findings.HELD), *held])
    if result.winners or held:
        yield paragraph(findings.CHECKED_ON_THIS_INPUT)
    if any(each.source_line is None for each in result.winners):
        yield paragraph("Build the program with -g to see the line of each launch.")


def _launches(result: ProfileResult, shown: Sequence[ProfiledLaunch]) -> str:
    rows = [*map(findings.launch_cells, shown)]
    text = _named_table(shown, findings.LAUNCH_HEADERS, rows)
    if rest := result.launches[len(shown) :]:
        rest_share = findings.share(sum(each.share for each in rest))
        text += f"\nand {len(rest):,} more, with {rest_share} of the time: --json lists them all"
    return text


def _named_table(
    launches: Sequence[ProfiledLaunch], headers: Sequence[str], rows: Sequence[Sequence[object]]
) -> str:
    """With the kernels' names in front, cut to the room that the other columns leave."""
    align = ">" * len(headers)
    taken = max(map(len, table(headers, rows, align).splitlines()))
    width = max(WIDTH - taken - 2, _LEAST_NAME_WIDTH)
    named = (
        (shortened(each.kernel, width), *row) for each, row in zip(launches, rows, strict=True)
    )
    return table(("kernel", *headers), named, "<" + align)
