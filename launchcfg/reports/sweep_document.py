"""A sweep's result as versioned JSON: what `sweep -o` saves and `sweep --json` prints."""

import dataclasses
import json
import math
import os
import types
import typing
from functools import cache
from typing import Any, Literal

from launchcfg.catalog.finding import device_for_target
from launchcfg.model.device import Architecture, Device
from launchcfg.model.errors import InputError
from launchcfg.model.integers import as_shape
from launchcfg.model.launch import Launch
from launchcfg.reports.documents import document, field_names, launch_fields, public_fields
from launchcfg.reports.saving import save_text
from launchcfg.sweeps.result import Result, Trial, untried

VERSION = 2
"""Version 1 tells trials apart by their launch alone. It is written where that is enough."""
MAX_FILE_BYTES = 64 << 20

_FORMAT = "launchcfg.sweep"
_LARGEST_NUMBER = 2.0**100
_LARGEST_INTEGER = 2**64
# A result that does not use these is written as release 0.1 wrote it.
_ONLY_IF_SET = (
    "baseline",
    "parameters",
    "compiler_flags",
    "per_block",
    "counters",
    "precision",
    "search",
    "held",
)
_Extent = int | tuple[int, ...]


def result_document(result: Result) -> str:
    fields = _fields(result)
    fields["options"] = _fields(result.options)
    fields["roofline"] = result.roofline and _fields(result.roofline)
    for name in ("best", "suggested", "baseline"):
        if trial := fields.get(name):
            fields[name] = _identity(trial)
    fields["ties"] = [_identity(trial) for trial in result.ties]
    fields["classic"] = result.classic and _trial_fields(result.classic)
    if result.held is not None:
        fields["held"] = _trial_fields(result.held)
    fields["trials"] = [_trial_fields(trial) for trial in result.trials]
    has_parameters = result.search is not None and any(each.parameters for each in result.trials)
    if has_parameters:
        fields["best_parameters"] = result.best.parameters if result.best else {}
    return document("sweep", fields, version=VERSION if has_parameters else 1)


def save_result(result: Result, path: str | os.PathLike[str]) -> None:
    save_text(path, result_document(result) + "\n")


def load_result(path: str | os.PathLike[str]) -> Result:
    name = os.fspath(path)
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{name} is over {MAX_FILE_BYTES >> 20} MiB, so it is no sweep result")
    try:
        fields = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is damaged, or is no sweep result: {error}") from None
    if not isinstance(fields, dict) or fields.get("format") != _FORMAT:
        raise InputError(f"{name} is no sweep result: `launchcfg sweep -o FILE` writes one")
    version = fields.get("version")
    if type(version) is int and version > VERSION:
        raise InputError(
            f"{name} has format version {version}, and this launchcfg reads up to {VERSION}: "
            "upgrade it"
        )
    try:
        if version not in (1, VERSION):
            raise _unexpected(version, "version")
        result = _Reader(fields).read_result(fields)
        _check_coherent(result)
    except InputError as error:
        raise InputError(f"{name} is damaged: {error}") from None
    return result


def _fields(value: Any) -> dict[str, Any]:
    fields = public_fields(value, without="launch")
    return {name: each for name, each in fields.items() if each or name not in _ONLY_IF_SET}


def _identity(trial: Trial) -> dict[str, Any]:
    """Enough to find it among the trials."""
    parameters = {"parameters": trial.parameters} if trial.parameters else {}
    return launch_fields(trial.launch) | parameters


def _trial_fields(trial: Trial) -> dict[str, Any]:
    return launch_fields(trial.launch) | _fields(trial)


def _unexpected(value: Any, where: str) -> InputError:
    return InputError(f"`{where.removeprefix('.')}` cannot be {json.dumps(value)[:40]}")


def _check_coherent(result: Result) -> None:
    """What reports rely on, beyond each field's type."""
    for trial in filter(None, (*result.trials, result.classic, result.held)):
        times = (trial.median_us, trial.mean_us, trial.min_us, *(trial.interval_us or (None,)))
        if (trial.status == "ok" or trial.median_us is not None) and not all(times):
            raise InputError(f"the trial at {trial.threads} threads lacks a time")
        if (trial.occupancy or 0) > 1:
            raise InputError(f"the trial at {trial.threads} threads has an occupancy over 1")
    for winner in filter(None, (result.best, *result.ties)):
        if winner.status != "ok":
            raise InputError(f"the winner at {winner.threads} threads has no sound trial")


@cache
def _annotations(kind: type) -> dict[str, Any]:
    return typing.get_type_hints(kind)


class _Reader:
    """Rebuilds values from JSON by their annotations. No number in a result is negative."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self._n = self.read(fields.get("n"), _Extent, "n")
        self._device = self._read_device(fields.get("device"))

    def read_result(self, fields: dict[str, Any]) -> Result:
        for name in ("trials", "best"):
            if name not in fields:
                raise InputError(f"`{name}` is missing")
        trials = self.read(fields["trials"], tuple[Trial, ...], "trials")

        def found(value: Any, where: str) -> Trial:
            if not isinstance(value, dict):
                raise _unexpected(value, where)
            launch = self._read_launch(value, where)
            parameters = self.read(value.get("parameters", {}), dict[str, Any], where)
            same = (
                each for each in trials if (each.launch, each.parameters) == (launch, parameters)
            )
            return next(same, None) or untried(launch, parameters)

        ties = fields.get("ties")
        if not isinstance(ties, list):
            raise _unexpected(ties, "ties")
        roles = {
            name: None if fields.get(name) is None else found(fields[name], name)
            for name in ("best", "baseline")
        }
        result: Result = self._read_fields(
            fields,
            Result,
            "",
            trials=trials,
            suggested=found(fields.get("suggested"), "suggested"),
            ties=tuple(found(each, f"ties[{at}]") for at, each in enumerate(ties)),
            **roles,
        )
        return result

    def read(self, value: Any, kind: Any, where: str) -> Any:
        origin, members = typing.get_origin(kind), typing.get_args(kind)
        if origin in (types.UnionType, typing.Union):
            if value is None and type(None) in members:
                return None
            if type(value) in members:
                return self.read(value, type(value), where)
            is_list = isinstance(value, list)
            fitting = [each for each in members if (typing.get_origin(each) is tuple) == is_list]
            return self.read(value, (fitting or members)[0], where)
        if origin is tuple and isinstance(value, list):
            kinds = [members[0]] * len(value) if members[-1] is Ellipsis else members
            if len(kinds) == len(value):
                return tuple(
                    self.read(each, kinds[at], f"{where}[{at}]") for at, each in enumerate(value)
                )
        elif kind is Device:
            return self._device
        elif origin is dict and isinstance(value, dict):
            if all(isinstance(each, int | float | str | None) for each in value.values()):
                return value
        elif dataclasses.is_dataclass(kind) and isinstance(value, dict):
            return self._read_fields(value, kind, where)
        elif origin is Literal and value in members:
            return value
        elif kind in (int, float) and type(value) in (int, kind):
            largest = _LARGEST_INTEGER if kind is int else _LARGEST_NUMBER
            if value == 0 or 1 / largest < value < largest:
                return kind(value)
        elif type(value) is kind:
            return value
        raise _unexpected(value, where)

    def _read_fields(self, value: dict[str, Any], kind: Any, where: str, **given: Any) -> Any:
        if kind is Trial:
            given["launch"] = self._read_launch(value, where)
        for each in dataclasses.fields(kind):
            if each.name in given or each.name not in field_names(kind):
                continue
            if each.name in value:
                annotation = _annotations(kind)[each.name]
                given[each.name] = self.read(value[each.name], annotation, f"{where}.{each.name}")
            elif each.default is each.default_factory is dataclasses.MISSING:
                raise InputError(f"`{f'{where}.{each.name}'.removeprefix('.')}` is missing")
        return kind(**given)

    def _read_launch(self, value: dict[str, Any], where: str) -> Launch[Any]:
        def field(name: str, kind: Any) -> Any:
            return self.read(value.get(name), kind, f"{where}.{name}")

        extents = field("threads", _Extent), field("blocks", _Extent)
        for name, extent in zip(("threads", "blocks"), extents, strict=True):
            if _axes(extent) != _axes(self._n) or not math.prod(as_shape(extent)):
                raise _unexpected(extent, f"{where}.{name}")
        details = field("shared_bytes", int), field("needs_shared_opt_in", bool)
        return Launch(*extents, *details, self._device)

    def _read_device(self, value: Any) -> Device:
        if not isinstance(value, dict):
            raise _unexpected(value, "device")
        limits = self.read(value.get("limits"), Architecture, "device.limits")
        device: Device = self._read_fields(value, Device, "device", architecture=limits)
        if not (device.units and limits.wave_size and limits.max_threads):
            raise InputError("`device` has a limit of 0")
        try:
            row = device_for_target(device.target or "").architecture
        except InputError:
            # Swept with a table that this installation lacks: the times can still be shown.
            return dataclasses.replace(device, target=None)
        return dataclasses.replace(device, architecture=row)


def _axes(extent: _Extent) -> int | None:
    if isinstance(extent, int):
        return None
    if not 1 <= len(extent) <= 3:
        raise InputError(f"an extent has {len(extent)} dimensions")
    return len(extent)
