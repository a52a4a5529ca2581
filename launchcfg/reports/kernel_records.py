"""A file's kernels as records, for JSON and CSV."""

import json
from collections.abc import Iterable
from operator import attrgetter
from typing import Any

from launchcfg.binaries.names import demangle
from launchcfg.model.integers import format_extents
from launchcfg.model.kernel import Kernel
from launchcfg.model.resident import Occupancy
from launchcfg.reports.csv_text import csv_text
from launchcfg.reports.documents import document, public_fields
from launchcfg.sizing.survey import Surveyed
from launchcfg.traits.blocks.wording import findings
from launchcfg.traits.reading import constraints_of

_KERNEL_COLUMNS = (
    "target",
    "features",
    "registers",
    "allocated_registers",
    "scalar_registers",
    "shared_bytes",
    "dynamic_shared_bytes",
    "scratch_bytes",
    "spill_bytes",
    "wave_size",
    "barriers",
    "max_threads",
    "required_threads",
    "cluster",
    "wgp_mode",
)
_OCCUPANCY_COLUMNS = ("device", "threads", "blocks", "occupancy", "limiters")
_OCCUPANCY_FIELDS = ("threads", "blocks", "waves", "fraction", "limiters", "unknown", "reason")

_encode = json.JSONEncoder(default=public_fields, allow_nan=False).encode


def kernels_document(
    fields: dict[str, Any], builds: Iterable[Surveyed], *, reads_code: bool
) -> str:
    """`fields`, and under `kernels` each build with its demangled name and highest occupancy.

    A library's builds repeat a few hundred names, figures and parameter lists. Encoding each of
    those once is several times faster than encoding every build.
    """
    figure_names = [name for name in public_fields(Kernel()) if name not in ("name", "parameters")]
    figures_of = attrgetter(*figure_names)
    names: dict[str | None, str] = {}
    figures: dict[object, str] = {}
    parameters: dict[object, str] = {}
    records = []
    for kernel, occupancy, obstacle in builds:
        name = kernel.name
        if name not in names:
            names[name] = _members(name=name, demangled_name=name and demangle(name))
        key = (figures_of(kernel), id(occupancy), obstacle)
        if key not in figures:
            figures[key] = _members(
                **dict(zip(figure_names, key[0], strict=True)),
                occupancy=occupancy_record(occupancy) if occupancy else None,
                no_occupancy_reason=obstacle,
            )
        # Readers share equal parameters, and hashing one by value would cost as much as encoding.
        layout = None if kernel.parameters is None else tuple(map(id, kernel.parameters))
        if layout not in parameters:
            parameters[layout] = _members(parameters=kernel.parameters)
        code = f", {_members(findings=findings(constraints_of(kernel)))}" if reads_code else ""
        records.append(f"{{{names[name]}, {figures[key]}, {parameters[layout]}{code}}}")
    return f'{document("inspect", fields)[:-1]}, "kernels": [{", ".join(records)}]}}'


def _members(**values: Any) -> str:
    """A JSON object without its braces."""
    return _encode(values)[1:-1]


def occupancy_record(occupancy: Occupancy) -> dict[str, Any]:
    """What differs from build to build, with the device by name."""
    fields = {name: getattr(occupancy, name) for name in _OCCUPANCY_FIELDS}
    return {**fields, "device": occupancy.device.name}


def kernels_csv(builds: Iterable[Surveyed]) -> str:
    headers = ("name", "demangled_name", *_KERNEL_COLUMNS, *_OCCUPANCY_COLUMNS, "notes")
    return csv_text(headers, map(_row, builds))


def _row(build: Surveyed) -> list[object]:
    kernel, occupancy, obstacle = build
    row: list[object] = [kernel.name, kernel.name and demangle(kernel.name)]
    row += [_cell(getattr(kernel, name)) for name in _KERNEL_COLUMNS]
    if occupancy is None:
        row += [None] * len(_OCCUPANCY_COLUMNS)
    else:
        row += [occupancy.device.name, occupancy.threads, occupancy.blocks, occupancy.fraction]
        row.append(_cell(occupancy.limiters))
    reason = obstacle or (occupancy and occupancy.reason)
    return [*row, " ".join((*kernel.notes, reason) if reason else kernel.notes)]


def _cell(value: Any) -> object:
    if not isinstance(value, tuple):
        return value
    return format_extents(value) if value and isinstance(value[0], int) else " ".join(value)
