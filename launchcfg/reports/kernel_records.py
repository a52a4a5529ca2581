"""A file's kernels as records, for JSON and CSV."""

from collections.abc import Iterable
from typing import Any

from launchcfg.binaries.names import demangle
from launchcfg.model.integers import format_extents
from launchcfg.model.resident import Occupancy
from launchcfg.reports.csv_text import csv_text
from launchcfg.reports.documents import public_fields
from launchcfg.sizing.survey import Surveyed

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


def kernel_records(builds: Iterable[Surveyed]) -> list[dict[str, Any]]:
    """Each kernel's fields, with its demangled name and its occupancy at the best block."""
    # A library's builds share few parameters and occupancies, so each is converted once.
    converted: dict[int, dict[str, Any]] = {}
    records = []
    for kernel, occupancy, obstacle in builds:
        record = public_fields(kernel)
        if kernel.parameters:
            record["parameters"] = [
                converted.get(id(each)) or converted.setdefault(id(each), public_fields(each))
                for each in kernel.parameters
            ]
        if occupancy is not None and id(occupancy) not in converted:
            converted[id(occupancy)] = occupancy_record(occupancy)
        record["demangled_name"] = kernel.name and demangle(kernel.name)
        record["occupancy"] = converted.get(id(occupancy))
        record["no_occupancy_reason"] = obstacle
        records.append(record)
    return records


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
