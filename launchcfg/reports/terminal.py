"""Plain text for an 80-column terminal.

Tables are laid out here and not by rich, which is too slow for a library's thousands of kernels.
"""

import textwrap
from collections.abc import Iterable, Sequence

from launchcfg.model.printable import printable

WIDTH = 80
UNKNOWN = "-"

_GAP = "  "


def printable_lines(text: str) -> str:
    """`printable` for a message of several lines, such as a compiler's log."""
    return "\n".join(printable(line.removesuffix("\r").expandtabs()) for line in text.split("\n"))


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def paragraph(text: str, *, label: str = "") -> str:
    """Wrap text to the width, hanging under its label."""
    return textwrap.fill(
        printable(text),
        WIDTH,
        initial_indent=label,
        subsequent_indent=" " * len(label),
        break_on_hyphens=False,
    )


def labelled(entries: Iterable[tuple[str, str]]) -> str:
    """A column of labels, each with its wrapped text beside it."""
    listed = list(entries)
    width = max(len(label) for label, _ in listed) + len(_GAP)
    return "\n".join(paragraph(text, label=label.ljust(width)) for label, text in listed)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], align: str) -> str:
    """Aligned columns. `align` has a `<` or a `>` for each, and `None` prints as unknown."""
    lines = [list(headers)]
    lines += [[UNKNOWN if cell is None else printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    layout = _GAP.join(f"{{:{side}{width}}}" for side, width in zip(align, widths, strict=True))
    return "\n".join(layout.format(*line).rstrip() for line in lines)


def percent(fraction: float) -> str:
    return f"{fraction:.0%}"


def byte_size(count: int) -> str:
    """Exact where that is short: `100 B`, `48 KiB`, `79.6 GiB`."""
    for unit, size in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if count >= size and count % size == 0:
            return f"{count // size} {unit}"
        if count >= size > 1 << 10:
            return f"{count / size:.1f} {unit}"
    return f"{count} B"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
