"""Counts and extents as people type them: `1M`, `1<<20`, `1,048,576`, `1920x1080`."""

import re

from launchcfg.model.errors import InputError
from launchcfg.model.formula import Formula
from launchcfg.sizing.shapes import is_power_of_two

_TIMES = re.compile(r"(?<=[\d)kKmMgGi])\s*[xX\N{MULTIPLICATION SIGN}]")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.'\s])\d{3}(\1\d{3}){0,6}")
_LISTED = re.compile(r"[(\[]?\s*(\d+(\s*,\s*\d+){1,2})\s*[)\]]?")
_MULTIPLE = re.compile(r"(?<![\w.])(\d{1,20})(?:\.(\d{1,9}))?\s*([kKmMgG])(i?)(?![\w.])")


def parse_extents(text: str, what: str) -> int | tuple[int, ...]:
    if re.fullmatch(r"\s*0[xX]\d+\s*", text):
        raise InputError(
            f"{what} {text!r} could be hexadecimal or two extents: write it in decimal"
        )
    values = tuple(_count(part.strip(), what) for part in split_axes(text))
    return values[0] if len(values) == 1 else values


def split_axes(text: str) -> list[str]:
    return _TIMES.split(text)


def _count(text: str, what: str) -> int:
    if grouped := _GROUPED.fullmatch(text):
        return _ungrouped(text, grouped[1], what)
    if listed := _LISTED.fullmatch(text):
        extents = re.sub(r"\s*,\s*", "x", listed[1])
        raise InputError(f"{what} {text!r} looks like extents: write them as {extents}")
    return Formula(_MULTIPLE.sub(_multiplied_out, text), what).whole_value()


def _ungrouped(text: str, separator: str, what: str) -> int:
    """A number with its digits in threes, unless it reads as well in another way."""
    groups = text.split(separator)
    number = int("".join(groups))
    if separator == "." and len(groups) == 2:
        other = f"{float(text):g}"
    elif separator in ", " and _could_be_extents(groups) and not is_power_of_two(number):
        other = "x".join(groups)
    else:
        return number
    raise InputError(f"{what} {text!r} could be {number} or {other}: write the one that you mean")


def _could_be_extents(groups: list[str]) -> bool:
    """As `640,480` and `64,256` could, but not `12,500` or `640,000`."""
    if len(groups) > 3 or any(group.startswith("0") for group in groups):
        return False
    return len(groups[0]) == 3 or all(is_power_of_two(int(group)) for group in groups)


def _multiplied_out(match: re.Match[str]) -> str:
    whole, decimals, prefix, binary = match.groups("")
    factor = (1024 if binary else 1000) ** ("KMG".index(prefix.upper()) + 1)
    # In integers, since 4.1 * 1e6 is no whole float.
    return f"({int(whole + decimals) * factor}/{10 ** len(decimals)})"
