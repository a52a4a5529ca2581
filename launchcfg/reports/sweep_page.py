"""The page for one sweep, or for several overlaid: the verdict, then the evidence."""

import shlex
from collections.abc import Iterator, Sequence
from functools import partial
from math import prod

from launchcfg.model.integers import as_shape, format_extents
from launchcfg.reports import (
    heat_maps,
    occupancy_charts,
    page,
    parameter_effects,
    phrases,
    rate_charts,
    sweep_gains,
    sweep_html,
    sweep_table,
    time_charts,
)
from launchcfg.reports.figures import Canvas
from launchcfg.reports.markup import Html, element, joined, labelled_html
from launchcfg.reports.occupancy_curves import profile_of, recorded_curve
from launchcfg.reports.occupancy_page import resource_section
from launchcfg.reports.page import Series
from launchcfg.reports.terminal import byte_size
from launchcfg.sweeps.result import Result


def sweep_page(results: Sequence[Result], files: Sequence[str]) -> str:
    facts = [
        (page.kernel_label(each.kernel), each.device.name, f"n = {format_extents(each.n)}")
        for each in results
    ]
    drawn = _Sections(list(zip(results, page.series_for(facts, files), strict=True)))
    names, devices, sizes = (list(dict.fromkeys(column)) for column in zip(*facts, strict=True))
    if len(results) == 1:
        where = f"{phrases.device_title(results[0].device)}, {sizes[0]}"
    else:
        alike = [column[0] for column in (devices, sizes) if len(column) == 1]
        where = ", ".join([f"{len(results)} sweeps compared", *alike])
    return page.whole_page(
        names[0] if len(names) == 1 else f"{len(names)} kernels",
        where,
        drawn.verdicts(),
        drawn.parameters(),
        drawn.times(),
        drawn.roofline(),
        drawn.resources(),
        drawn.copies(),
        drawn.records(),
    )


class _Sections:
    def __init__(self, shown: Sequence[tuple[Result, Series]]) -> None:
        self._shown = shown
        self._colored = [(result, series.color) for result, series in shown]
        self._canvas = Canvas()

    def verdicts(self) -> Html:
        cards = (
            element(
                "div",
                series.label and element("h2", series.tag()),
                sweep_html.verdict_html(result),
                class_="verdict",
            )
            for result, series in self._shown
        )
        return joined(self._ranking(), *cards)

    def _ranking(self) -> Html | None:
        """Times for different n say nothing of each other."""
        if len({result.n for result, _ in self._shown}) > 1:
            return None
        bests = [
            (timed, series)
            for result, series in self._shown
            for timed in sweep_gains.timed_trials([result.best])
        ]
        if len(bests) < 2:
            return None
        (first, series), (second, other), *_ = sorted(bests, key=lambda each: each[0].us)
        if first.high_us >= second.low_us:
            words = (series.tag(), " and ", other.tag(), " are fastest, within each other's noise.")
        else:
            ratio = f" is fastest, at {second.us / first.us:.2f} times the speed of "
            words = (series.tag(), ratio, other.tag(), ".")
        return element("p", *words, class_="answer")

    def parameters(self) -> Html:
        parts: list[str] = []
        for result, series in self._shown:
            own = parameter_effects.parameters_html(self._canvas, result, series.color)
            parts += [series.label and element("h3", series.tag()), own] if own else []
        return page.section(
            "Which parameters mattered, and how the search converged", joined(*parts)
        )

    def times(self) -> Html:
        has_curve = len(self._shown) > 1 or not sweep_gains.has_shapes(self._shown[0][0])
        parts: list[str] = [self._curves()] if has_curve else []
        for result, series in self._shown:
            own = joined(*self._own_times(result, series), sweep_html.failures_html(result))
            parts += [series.label and element("h3", series.tag()), own] if own else []
        return page.section("Time against block size", joined(*parts))

    def _curves(self) -> Html:
        charts = [
            self._canvas.chart(
                "Measured time", partial(time_charts.draw_times, results=self._colored)
            )
        ]
        curves = [
            occupancy_charts.Curve(fractions, prod(as_shape(best.threads)) if best else None, color)
            for result, color in self._colored
            for fractions, best in [(recorded_curve(result), result.best)]
            if fractions
        ]
        if curves:
            sizes = time_charts.sizes_tried(result for result, _ in self._shown)
            draw = partial(
                occupancy_charts.draw_over_sizes, curves=curves, mark_label="best", sizes=sizes
            )
            charts.append(self._canvas.chart("Predicted occupancy", draw))
        else:
            reason = "Occupancy is not drawn: there is no model of this device."
            if all(result.device.is_cpu for result, _ in self._shown):
                reason = "Occupancy is not drawn: it means nothing on a CPU."
            charts.append(element("p", reason, class_="aside"))
        varied = any(
            each.options.grid_stride or each.search or sweep_gains.has_shapes(each)
            for each, _ in self._shown
        )
        note = "A line joins the fastest launch of each thread count. Dots are the other launches."
        return joined(
            page.key([series for _, series in self._shown]),
            page.side_by_side(*charts),
            element("p", note, class_="aside") if varied else None,
        )

    def _own_times(self, result: Result, series: Series) -> Iterator[Html]:
        if sweep_gains.has_shapes(result):
            maps = {"Time, relative to the fastest": heat_maps.draw_time_map}
            if any(trial.occupancy is not None for trial in result.trials):
                maps["Predicted occupancy"] = heat_maps.draw_occupancy_map
            height = heat_maps.height_inches(result)
            charts = [
                self._canvas.chart(title, partial(draw, result=result), height)
                for title, draw in maps.items()
            ]
            note = "The fastest launch is 1.00, and darker is faster. A blank was not tried."
            if len({as_shape(each.threads)[:2] for each in result.trials}) < len(result.trials):
                note += " A cell shows the best of the launches with that width and height."
            yield page.side_by_side(*charts, element("p", note, class_="aside"))
        if result.best is not None:
            build = result.best.threads, result.best.parameters
            grids = [each for each in result.trials if (each.threads, each.parameters) == build]
            if len(grids) > 1:
                title = f"Time against grid size, at {format_extents(result.best.threads)} threads"
                draw = partial(
                    time_charts.draw_grids, result=result, trials=grids, color=series.color
                )
                yield page.side_by_side(self._canvas.chart(title, draw))

    def roofline(self) -> Html:
        remarks, charts, shares = [], [], []
        placed = [each for each in self._shown if rate_charts.roof_figures(each[0].roofline)]
        if placed:
            colored = [(result, series.color) for result, series in placed]
            draw = partial(rate_charts.draw_roofline, results=colored)
            charts.append(self._canvas.chart("Roofline", draw))
        for result, series in self._shown:
            if result.roofline is None:
                continue
            remarks.append(page.remark(series, sweep_gains.roofline_answer(result), "answer"))
            remarks.append(sweep_html.rates_html(result.roofline))
            if room := sweep_gains.headroom(result.roofline):
                bars = partial(
                    rate_charts.draw_shares, result=result, room=room, color=series.color
                )
                title = _titled("Share of the ceiling", series)
                shares.append(self._canvas.chart(title, bars, rate_charts.BAR_CHART_INCHES))
        charts += [element("div", *shares)] if charts else shares
        if not remarks and any(result.best for result, _ in self._shown):
            hint = (
                "To find out, sweep with --bytes and --flops, such as --bytes '8*n' --flops n. "
                "The kernel is then placed under ceilings that are measured on the device."
            )
            remarks.append(element("p", hint, class_="aside"))
        return page.section(
            "Roofline: can any launch do better?", *remarks, page.side_by_side(*charts)
        )

    def resources(self) -> Html:
        profiles = ((profile_of(result), series) for result, series in self._shown)
        return resource_section(self._canvas, [(each, series) for each, series in profiles if each])

    def copies(self) -> Html:
        parts = []
        for result, series in self._shown:
            best = sweep_gains.timed_trials([result.best])
            if result.copies is None or not best:
                continue
            copies, kernel_us = result.copies, best[0].us
            draw = partial(
                rate_charts.draw_copies, copies=copies, kernel_us=kernel_us, color=series.color
            )
            title = _titled("Time for each step", series)
            moved = (
                f"{byte_size(copies.to_device_bytes)} in and {byte_size(copies.to_host_bytes)} out"
            )
            words = (
                element("p", sweep_gains.copies_answer(copies, kernel_us)),
                element("p", f"{moved}, from unpinned memory.", class_="aside"),
            )
            chart = self._canvas.chart(title, draw, rate_charts.BAR_CHART_INCHES)
            parts.append(page.side_by_side(chart, element("div", *words)))
        return page.section("Copies against the kernel", *parts)

    def records(self) -> Html:
        parts: list[str] = []
        for result, series in self._shown:
            flags = [f"--arg {shlex.quote(each)} " for each in result.arguments]
            entries = [
                *sweep_html.heading_entries(result),
                ("arguments", joined(*(element("span", flag, class_="flag") for flag in flags))),
                ("method", sweep_table.method_sentence(result) if result.stopped else ""),
                ("swept", f"{result.created}, in {result.wall_seconds:.1f} s"),
            ]
            parts += [
                series.label and element("h3", series.tag()),
                labelled_html(entry for entry in entries if entry[1]),
                page.folded(f"Every trial ({len(result.trials)})", sweep_html.trials_html(result)),
            ]
        return page.section("How it was measured", joined(*parts))


def _titled(title: str, series: Series) -> str:
    return f"{title}: {series.label}" if series.label else title
