"""A profile as one offline page. Its bars are styled boxes, so it needs no matplotlib."""

import shlex
from collections.abc import Sequence

from launchcfg.profiling.result import ProfiledLaunch, ProfileResult
from launchcfg.reports import profile_findings as findings
from launchcfg.reports.markup import Html, element, joined, labelled_html, preformatted, table_html
from launchcfg.reports.page import folded, section, whole_page
from launchcfg.reports.phrases import device_title
from launchcfg.reports.sweep_table import duration
from launchcfg.reports.terminal import shortened

_MAX_BARS = 15
_MAX_ROWS = 500
_LONGEST_TITLE = 100


def profile_page(result: ProfileResult) -> str:
    command = shortened(shlex.join(result.command), _LONGEST_TITLE)
    facts = device_title(result.device) if result.device else None, result.created
    shown = result.launches[:_MAX_ROWS]
    return whole_page(
        f"Profile of {command}" if command else "Profile",
        ", ".join(filter(None, facts)),
        _verdict(result),
        *(element("p", text, class_="warning") for text in result.warnings),
        section("Where does the time go?", *_times(result, shown) if shown else ()),
        section("What do the hardware counters say?", *_counters(result, shown)),
        section("Why are the others left as they are?", _reasons(result, shown)),
    )


def _verdict(result: ProfileResult) -> Html:
    saving = findings.saving_sentence(result)
    if saving is None:
        return Html()
    changes = [
        element(
            "li",
            element("strong", findings.advice(each)),
            element("small", findings.change_detail(each)),
        )
        for each in result.winners
    ]
    held = [
        element("li", element("strong", headline), preformatted(code))
        for headline, code in findings.held_advice(result.launches)
    ]
    return element(
        "div",
        element("h2", "Which launches are worth changing?"),
        element("ol", *changes, class_="changes") if changes else None,
        element("p", saving, class_="headline"),
        element("p", findings.HELD) if held else None,
        element("ul", *held, class_="changes") if held else None,
        element("p", findings.CHECKED_ON_THIS_INPUT, class_="aside") if changes or held else None,
        class_="verdict",
    )


def _times(result: ProfileResult, shown: Sequence[ProfiledLaunch]) -> list[Html | None]:
    headers = "kernel", "line", *findings.LAUNCH_HEADERS, "best"
    rows = [
        (
            findings.name_of(each),
            each.source_line,
            *findings.launch_cells(each),
            each.best and findings.size(each.best.threads),
        )
        for each in shown
    ]
    marks = ["best" if each.best else None for each in shown]
    which = "Every launch" if len(shown) == len(result.launches) else f"The first {len(shown)}"
    return [
        labelled_html(findings.totals(result)),
        element(
            "div", *(_bar(each, shown[0].total_us) for each in shown[:_MAX_BARS]), class_="bars"
        ),
        element("p", "Orange is the time that a change saves.", class_="aside")
        if result.winners
        else None,
        folded(which, table_html(headers, rows, "<<>>>>>>>", marks)),
    ]


def _bar(launch: ProfiledLaunch, longest_us: float) -> Html:
    def piece(microseconds: float, kind: str | None = None) -> Html:
        return element("i", class_=kind, style=f"width:{microseconds / (longest_us or 1):.2%}")

    sizes = f"block {findings.size(launch.threads)}, grid {findings.size(launch.blocks)}"
    return joined(
        element("span", findings.name_of(launch), element("small", sizes) if launch.blocks else ""),
        element(
            "span", piece(launch.total_us - launch.saving_us), piece(launch.saving_us, "saved")
        ),
        element("span", f"{duration(launch.total_us)}, {findings.share(launch.share)}"),
    )


def _counters(result: ProfileResult, shown: Sequence[ProfiledLaunch]) -> list[Html]:
    rows = [
        (findings.name_of(each), findings.size(each.threads), *findings.counter_cells(each, result))
        for each in shown
        if each.counters
    ]
    if not rows:
        return []
    headers = "kernel", "threads", *findings.COUNTER_HEADERS
    collected = [(findings.name_of(e), findings.collected(e)) for e in shown if e.counters]
    meaning = (
        "Occupancy is predicted from the code, and achieved is what the hardware saw. DRAM is the "
        "traffic of one launch. The last column is how near the launch comes to the roofline: the "
        "lower of the device's ceilings for memory and for arithmetic in the kernel's precision."
    )
    return [
        element("div", table_html(headers, rows, "<" + ">" * (len(headers) - 1)), class_="scrolls"),
        element("p", meaning, class_="aside"),
        folded("The counters as collected", labelled_html(collected)),
    ]


def _reasons(result: ProfileResult, shown: Sequence[ProfiledLaunch]) -> Html | None:
    reasons = [*findings.left_alone(shown)] if result.predicted_saving_us is not None else []
    items = [element("li", element("strong", names), f": {reason}") for names, reason in reasons]
    return element("ul", *items) if items else None
