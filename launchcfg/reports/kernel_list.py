"""A file's kernels as terminal text."""

import itertools
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from launchcfg.model.printable import printable
from launchcfg.model.resident import Occupancy
from launchcfg.reports.build_names import target_name
from launchcfg.reports.phrases import resource_names
from launchcfg.reports.terminal import WIDTH, counted, labelled, percent, table
from launchcfg.sizing.survey import Surveyed

NamedBuild = tuple[str, Surveyed]

_INDENT = "  "
_LONGEST_NAME = 6 * WIDTH
_HEADERS = ("target", "regs", "shared", "scratch", "block", "occupancy", "limiter")
_ALIGN = "<>>>>><"
_LIMITER_NAMES = {"scalar_registers": "SGPRs"}
_MOST_LIMITERS = 2


def list_text(builds: Sequence[NamedBuild]) -> str:
    """One row a build. Names that do not fit beside their rows stand above them."""
    header, *rows = build_table([build for _, build in builds]).split("\n")
    names = [name for name, _ in builds]
    printed = {name: printable(name) for name in names}
    name_width = max(map(len, ("kernel", *printed.values())))
    if name_width + len(_INDENT) + max(map(len, (header, *rows))) <= WIDTH:
        cells = zip(("kernel", *map(printed.get, names)), (header, *rows), strict=True)
        return "\n".join(f"{name:{name_width}}{_INDENT}{row}" for name, row in cells)
    lines = [_INDENT + header]
    for name, group in itertools.groupby(zip(names, rows, strict=True), lambda each: each[0]):
        lines.append(wrapped_name(name))
        lines += [_INDENT + row for _, row in group]
    return "\n".join(lines)


def build_table(builds: Sequence[Surveyed]) -> str:
    return table(_HEADERS, map(_cells, builds), _ALIGN)


def list_footer(builds: Sequence[NamedBuild]) -> str:
    """The totals, and what holds for some of the builds."""
    functions = counted(len({name for name, _ in builds}), "kernel")
    entries = [("total", f"{functions}, {counted(len(builds), 'build')}; sizes are in bytes")]
    remarks: Counter[tuple[str, str]] = Counter()
    for _, (kernel, _, obstacle) in builds:
        if obstacle is not None:
            remarks["no occupancy", obstacle] += 1
        for note in kernel.notes:
            remarks["note", note] += 1
    for (label, text), count in remarks.items():
        share = "" if count == len(builds) else f" ({counted(count, 'build')})"
        entries.append((label, text + share))
    if any(_is_upper_bound(build.occupancy) for _, build in builds):
        entries.append(("<=", "registers or shared memory are unknown, and taken not to limit"))
    return labelled(entries)


@lru_cache(maxsize=1024)
def wrapped_name(name: str) -> str:
    """Broken after commas where it can be. `textwrap` is too slow for thousands of names."""
    text = printable(name)
    if len(text) > _LONGEST_NAME:
        text = f"{text[: _LONGEST_NAME // 2]}...{text[-_LONGEST_NAME // 2 :]}"
    lines = []
    hang = 2 * _INDENT
    while len(text) > WIDTH:
        end = text.rfind(", ", len(hang) + 1, WIDTH + 1) + 1 or WIDTH
        lines.append(text[:end])
        text = hang + text[end:].lstrip()
    return "\n".join((*lines, text))


def _cells(build: Surveyed) -> tuple[object, ...]:
    kernel, occupancy, _ = build
    shared_bytes = kernel.shared_bytes
    if kernel.dynamic_shared_bytes:
        shared_bytes = (shared_bytes or 0) + kernel.dynamic_shared_bytes
    figures = (target_name(kernel), kernel.registers, shared_bytes, kernel.scratch_bytes)
    if occupancy is None:
        return (*figures, None, None, "not in the tables" if build.is_unlisted else None)
    if not occupancy.blocks:
        return (*figures, None, "no launch", main_limiters(occupancy))
    fraction = ("<=" if _is_upper_bound(occupancy) else "") + percent(occupancy.fraction)
    return (*figures, occupancy.threads, fraction, main_limiters(occupancy))


def main_limiters(occupancy: Occupancy) -> str:
    """Wave slots are what limits a full unit, and otherwise only when nothing else does."""
    others = [_LIMITER_NAMES.get(each, each) for each in occupancy.limiters if each != "waves"]
    named = others[:_MOST_LIMITERS] if others and occupancy.fraction < 1 else ["waves"]
    return resource_names(named, occupancy.device)


def _is_upper_bound(occupancy: Occupancy | None) -> bool:
    return occupancy is not None and not {"registers", "shared"}.isdisjoint(occupancy.unknown)
