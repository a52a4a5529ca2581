"""HTML in which every string is escaped, unless this module built it."""

import html
from collections.abc import Iterable, Sequence

from launchcfg.model.printable import printable
from launchcfg.reports.terminal import UNKNOWN

_ALIGNMENTS = {"<": "text-align:left", ">": "text-align:right"}


class Html(str):
    """Markup that is safe as it stands. Any operation on it gives plain text again."""


def joined(*parts: str | None) -> Html:
    return Html("".join(_escaped(part) for part in parts if part))


def element(name: str, /, *children: str | None, **attributes: str | None) -> Html:
    """`class_` stands for `class`, and `aria_label` for `aria-label`."""
    written = "".join(
        f' {key.strip("_").replace("_", "-")}="{_escaped(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Html(f"<{name}{written}>{joined(*children)}</{name}>")


def preformatted(text: str) -> Html:
    """Elsewhere a line break is spelled out, like any other control character."""
    return element("pre", Html("\n".join(map(_escaped, text.split("\n")))))


def table_html(
    headers: Sequence[str],
    rows: Iterable[Sequence[object]],
    align: str,
    row_classes: Sequence[str | None] = (),
) -> Html:
    """The counterpart of `terminal.table`."""

    def line(tag: str, cells: Sequence[object], kind: str | None = None) -> Html:
        written = (
            element(tag, _cell_text(cell), style=_ALIGNMENTS[side])
            for cell, side in zip(cells, align, strict=True)
        )
        return element("tr", *written, class_=kind)

    classes = iter(row_classes)
    body = (line("td", row, next(classes, None)) for row in rows)
    return element("table", element("thead", line("th", headers)), element("tbody", *body))


def labelled_html(entries: Iterable[tuple[str, str]]) -> Html:
    """The counterpart of `terminal.labelled`."""
    left = _ALIGNMENTS["<"]
    rows = (
        element("tr", element("th", label, style=left), element("td", text, style=left))
        for label, text in entries
    )
    return element("table", element("tbody", *rows), class_="labelled")


def _cell_text(cell: object) -> str:
    if cell is None:
        return UNKNOWN
    return cell if isinstance(cell, str) else str(cell)


def _escaped(text: str) -> str:
    if isinstance(text, Html):
        return text
    return html.escape(printable(text))
