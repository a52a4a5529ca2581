"""The frame of a self-contained page, and the pieces that its sections share."""

from collections import Counter
from collections.abc import Sequence
from importlib import resources
from itertools import cycle
from typing import NamedTuple

from launchcfg.binaries.names import short_name
from launchcfg.model.kernel import Kernel
from launchcfg.reports.markup import Html, element, joined
from launchcfg.reports.terminal import shortened

_LONGEST_NAME = 80

# The browser itself then refuses scripts and requests. The icon spares it asking for one.
_HEAD = Html(
    '<meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">"
    '<link rel="icon" href="data:,">'
)


class Series(NamedTuple):
    """How one of the things on a page is told from the others."""

    label: str
    """Empty if it is alone."""
    color: str

    def tag(self) -> Html:
        swatch = element("i", class_="swatch", style=f"background:{self.color}")
        return element("span", swatch, self.label) if self.label else Html()


def series_for(facts: Sequence[Sequence[str]], files: Sequence[str]) -> list[Series]:
    """Label each by the facts in which they differ, and by its file where those are not enough."""
    from launchcfg.reports.figures import COLORS  # A page with no charts needs no matplotlib.

    differing = [column for column in zip(*facts, strict=True) if len(set(column)) > 1]
    labels = [", ".join(column[at] for column in differing) for at in range(len(facts))]
    for extras in (files, [f"#{at + 1}" for at in range(len(facts))]):
        uses = Counter(labels)
        labels = [
            label if uses[label] == 1 else ", ".join(filter(None, (label, extra)))
            for label, extra in zip(labels, extras, strict=True)
        ]
    return [Series(*each) for each in zip(labels, cycle(COLORS))]


def kernel_label(kernel: Kernel) -> str:
    return shortened(short_name(kernel.name), _LONGEST_NAME) if kernel.name else "unnamed"


def whole_page(title: str, subtitle: str, *sections: Html) -> str:
    sheet = Html(resources.files(__package__).joinpath("page.css").read_text(encoding="utf-8"))
    head = element("head", _HEAD, element("title", title), element("style", sheet))
    header = element("header", element("h1", title), element("p", subtitle))
    footer = element("footer", "Drawn by launchcfg")
    body = element("body", element("main", header, *sections, footer))
    return f"<!DOCTYPE html>\n{element('html', head, body, lang='en')}\n"


def section(title: str, *content: Html | None) -> Html:
    """Left out if it is empty."""
    return element("section", element("h2", title), *content) if any(content) else Html()


def side_by_side(*charts: Html | None) -> Html:
    return element("div", *charts, class_="pair") if any(charts) else Html()


def key(series: Sequence[Series]) -> Html:
    tags = [each.tag() for each in series]
    return element("p", *tags, class_="key") if any(tags) else Html()


def remark(series: Series, text: str | None, kind: str | None = None) -> Html:
    """A paragraph about one of the series."""
    if not text:
        return Html()
    return element("p", series.label and joined(series.tag(), ": "), text, class_=kind)


def folded(summary: str, content: Html) -> Html:
    wide = element("div", content, class_="scrolls")
    return element("details", element("summary", summary), wide)
