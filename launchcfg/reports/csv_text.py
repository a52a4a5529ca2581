"""CSV that a spreadsheet shows as it is written, whatever the cells hold."""

import csv
import io
from collections.abc import Iterable, Sequence

from launchcfg.model.printable import printable

_FORMULA_STARTS = ("=", "+", "-", "@")


def csv_cell(value: object) -> object:
    """Spell out text's control characters, and put `'` before what would run as a formula."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip(' "').startswith(_FORMULA_STARTS) else text


def csv_text(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A header line and the rows, each ending in a newline. `None` is an empty cell."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(csv_cell, headers))
    writer.writerows(map(csv_cell, row) for row in rows)
    return out.getvalue()
