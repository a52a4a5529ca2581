"""The page for binaries on a device, and the occupancy part of a sweep's page."""

from collections.abc import Sequence
from functools import partial

from launchcfg.model.resident import Occupancy
from launchcfg.model.vendor_words import words_of
from launchcfg.reports import occupancy_charts, page, phrases
from launchcfg.reports.figures import Canvas
from launchcfg.reports.markup import Html, element, joined, table_html
from launchcfg.reports.occupancy_curves import Profile
from launchcfg.reports.page import Series
from launchcfg.reports.terminal import percent
from launchcfg.residency.advice import ways_to_raise

Shown = Sequence[tuple[Profile, Series]]


def occupancy_page(profiles: Sequence[Profile], files: Sequence[str]) -> str:
    facts = [(page.kernel_label(each.kernel), each.at.device.name) for each in profiles]
    shown = list(zip(profiles, page.series_for(facts, files), strict=True))
    canvas = Canvas()
    names, devices = (dict.fromkeys(column) for column in zip(*facts, strict=True))
    curves = [
        occupancy_charts.Curve(
            {row.threads: row.fraction for row in each.rows}, each.at.threads, series.color
        )
        for each, series in shown
    ]
    marked = " or ".join(dict.fromkeys(str(each.at.threads) for each in profiles))
    over_sizes = partial(
        occupancy_charts.draw_over_sizes, curves=curves, mark_label=f"{marked} threads"
    )
    tables = [
        page.folded(joined("Every size ", series.tag()), _size_table(profile))
        for profile, series in shown
    ]
    return page.whole_page(
        ", ".join(names),
        f"Predicted occupancy on {' and '.join(devices)}. Nothing was launched.",
        *(_verdict(profile, series) for profile, series in shown),
        page.section(
            "Occupancy against block size",
            page.key([series for _, series in shown]),
            page.side_by_side(
                canvas.chart("Predicted occupancy", over_sizes),
                element(
                    "p",
                    f"{_caution(shown)} To pick a launch, run "
                    "launchcfg suggest or launchcfg sweep.",
                    class_="aside",
                ),
            ),
            *tables,
        ),
        page.section("What limits occupancy", resource_charts(canvas, shown)),
    )


def resource_section(canvas: Canvas, shown: Shown) -> Html:
    """For a sweep's page, where the verdict has said nothing of occupancy."""
    if not shown:
        return Html()
    remarks = [
        page.remark(series, f"{_headline(each.at)}: {_explanation(each)}") for each, series in shown
    ]
    caution = element("p", _caution(shown), class_="aside")
    return page.section("What limits occupancy", *remarks, resource_charts(canvas, shown), caution)


def resource_charts(canvas: Canvas, shown: Shown) -> Html:
    sizes = {profile.at.threads for profile, _ in shown}
    at = f", at {sizes.pop()} threads" if len(sizes) == 1 else ""
    charts = (
        canvas.chart(f"Against {resource}{at}", partial(draw, profiles=_colored(shown)))
        for resource, draw in (
            ("registers", occupancy_charts.draw_over_registers),
            ("shared memory", occupancy_charts.draw_over_shared),
        )
    )
    return joined(page.key([series for _, series in shown]), page.side_by_side(*charts))


def _caution(shown: Shown) -> str:
    waves = " or ".join(dict.fromkeys(words_of(each.at.device).wave for each, _ in shown))
    return (
        f"Occupancy is the share of the device's {waves} slots that the kernel can fill. It is "
        "predicted from the kernel's resources, and more of it is not always faster."
    )


def _colored(shown: Shown) -> occupancy_charts.Colored:
    return [(profile, series.color) for profile, series in shown]


def _headline(at: Occupancy) -> str:
    state = f"{percent(at.fraction)} occupancy" if at.blocks else "Cannot launch"
    return f"{state} at {at.threads} threads"


def _explanation(profile: Profile) -> str:
    at = profile.at
    _, _, summary = phrases.occupancy_summary(at).partition(": ")
    ways = ways_to_raise(profile.kernel, at.device, at.threads, at.shared_bytes)
    return " ".join([f"{summary}.", *(f"With {way}." for way in ways)])


def _verdict(profile: Profile, series: Series) -> Html:
    at = profile.at
    unknown = ", ".join(at.unknown).replace("_", " ")
    warnings = [*profile.kernel.notes, unknown and f"Unknown, and taken not to limit: {unknown}."]
    return element(
        "div",
        series.label and element("h2", series.tag()),
        element("p", _headline(at), class_="headline"),
        element("p", _explanation(profile)),
        element(
            "p",
            f"{phrases.kernel_title(profile.kernel)}: "
            f"{phrases.kernel_resources(profile.kernel, at.device)}. "
            f"{phrases.device_title(at.device)}.",
            class_="aside",
        ),
        *(element("p", warning, class_="warning") for warning in warnings if warning),
        class_="verdict",
    )


def _size_table(profile: Profile) -> Html:
    waves = f"{words_of(profile.at.device).wave}s"
    headers = ("threads", f"blocks per {profile.at.unit}", waves, "occupancy", "limited by")
    rows = [
        (
            row.threads,
            row.blocks,
            row.waves,
            percent(row.fraction),
            row.reason or phrases.limiter_names(row),
        )
        for row in profile.rows
    ]
    classes = [None if row.blocks else "failed" for row in profile.rows]
    return table_html(headers, rows, ">>>><", classes)
