"""Everything that is known of one function, as terminal text."""

import dataclasses
from collections.abc import Callable, Hashable, Sequence
from operator import attrgetter
from typing import Any, TypeVar

from launchcfg.binaries.names import demangle, parameter_types
from launchcfg.model.integers import format_extents
from launchcfg.model.kernel import Kernel, Parameter
from launchcfg.reports import phrases
from launchcfg.reports.build_names import target_name
from launchcfg.reports.kernel_list import build_table
from launchcfg.reports.terminal import labelled, shortened, table
from launchcfg.sizing.survey import Surveyed
from launchcfg.traits.blocks.wording import findings
from launchcfg.traits.reading import constraints_of

_Value = TypeVar("_Value", bound=Hashable)

_SHOWN_ELSEWHERE = ("name", "target", "features", "parameters", "notes", "image", "sources")
_IN_THE_TABLE = ("registers", "shared_bytes", "scratch_bytes")
_FIELDS = tuple(each for each in dataclasses.fields(Kernel) if each.name not in _SHOWN_ELSEWHERE)
_LONGEST_NAME = 1000
_LONGEST_PARAMETER_TEXT = 22


def detail_text(builds: Sequence[Surveyed]) -> str:
    """The fields and parameters of one function's builds, each said once where they agree."""
    kernels = [build.kernel for build in builds]
    name = kernels[0].name or "unnamed"
    head = [("kernel", shortened(demangle(name), _LONGEST_NAME))]
    if demangle(name) != name:
        head.append(("symbol", shortened(name, _LONGEST_NAME)))
    remarks = [*_findings(kernels), *_remarks(builds)]
    if len(builds) == 1:
        head.append(("target", target_name(kernels[0]) or "unknown"))
        parts = [labelled([*head, *_fields(kernels), *_occupancy(builds[0]), *remarks])]
    else:
        parts = [labelled(head), build_table(builds)]
        if rest := [*_fields(kernels), *remarks]:
            parts.append(labelled(rest))
    layouts = _targets_by_value(kernels, _typed_parameters)
    for parameters, targets in layouts.items():
        if parameters is not None:
            heading = labelled([("on", targets)]) + "\n" if len(layouts) > 1 else ""
            parts.append(heading + _parameter_table(parameters))
    return "\n\n".join(parts)


def _fields(kernels: Sequence[Kernel]) -> list[tuple[str, str]]:
    entries = []
    for field in _FIELDS:
        if field.name in _IN_THE_TABLE and len(kernels) > 1:
            continue
        values = _targets_by_value(kernels, attrgetter(field.name))
        if set(values) == {field.default} and field.name not in _IN_THE_TABLE:
            continue
        texts = [
            _value_text(value) + (f" on {targets}" if len(values) > 1 else "")
            for value, targets in values.items()
        ]
        entries.append((phrases.kernel_words(kernels[0]).reword(field.name), "; ".join(texts)))
    return entries


def _value_text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple):
        return format_extents(value)
    return "unknown" if value is None else str(value)


def _occupancy(build: Surveyed) -> list[tuple[str, str]]:
    occupancy = build.occupancy
    if occupancy is None or not occupancy.blocks:
        return []
    entries = [
        ("device", phrases.device_title(occupancy.device)),
        ("block", f"{occupancy.threads} threads, for the highest occupancy"),
        ("occupancy", phrases.occupancy_summary(occupancy)),
    ]
    if occupancy.unknown:
        unknown = ", ".join(occupancy.unknown).replace("_", " ")
        entries.append(("unknown", f"{unknown}: taken not to limit"))
    return entries


def _findings(kernels: Sequence[Kernel]) -> list[tuple[str, str]]:
    found = _targets_by_value(kernels, lambda kernel: findings(constraints_of(kernel)))
    return [
        ("code", finding + (f" (on {targets})" if len(found) > 1 else ""))
        for each, targets in found.items()
        for finding in each
    ]


def _remarks(builds: Sequence[Surveyed]) -> list[tuple[str, str]]:
    remarks = []
    for kernel, occupancy, obstacle in builds:
        if obstacle is not None:
            remarks.append(("no occupancy", obstacle))
        elif occupancy is not None and occupancy.reason is not None:
            remarks.append(("cannot launch", occupancy.reason))
        remarks += [("note", note) for note in kernel.notes]
    return list(dict.fromkeys(remarks))


def _targets_by_value(
    kernels: Sequence[Kernel], value_of: Callable[[Kernel], _Value]
) -> dict[_Value, str]:
    targets: dict[_Value, list[str]] = {}
    for kernel in kernels:
        targets.setdefault(value_of(kernel), []).append(target_name(kernel) or "an unknown target")
    return {value: ", ".join(names) for value, names in targets.items()}


def _typed_parameters(kernel: Kernel) -> tuple[Parameter, ...] | None:
    """CUDA and HIP binaries hold no types, but a mangled name does."""
    types = parameter_types(kernel.name or "")
    if kernel.parameters is None or types is None or len(types) != len(kernel.parameters):
        return kernel.parameters
    return tuple(
        dataclasses.replace(
            each,
            type_name=each.type_name or type_name,
            kind=each.kind or ("buffer" if type_name.endswith("*") else "value"),
        )
        for each, type_name in zip(kernel.parameters, types, strict=True)
    )


def _parameter_table(parameters: tuple[Parameter, ...]) -> str:
    if not parameters:
        return "no parameters"
    rows = [
        (
            number,
            each.offset_bytes,
            each.size_bytes,
            each.kind,
            *(
                text and shortened(text, _LONGEST_PARAMETER_TEXT)
                for text in (each.type_name, each.name)
            ),
        )
        for number, each in enumerate(parameters)
    ]
    return table(("parameter", "offset", "bytes", "kind", "type", "name"), rows, ">>><<<")
