"""A sweep's result as versioned JSON: what `sweep -o` saves and `sweep --json` prints."""

import math
import os
from typing import Any

from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.model.integers import as_shape
from launchcfg.model.launch import Launch
from launchcfg.reports.documents import document, launch_fields, public_fields
from launchcfg.reports.saving import save_text
from launchcfg.store.typed_json import TypedReader, load_document, name_of, unexpected
from launchcfg.sweeps.result import Result, Trial, untried

VERSION = 2
"""Version 1 tells trials apart by their launch alone. It is written where that is enough."""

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


def load_result(path: str | os.PathLike[str] | None) -> Result:
    remedy = "`launchcfg sweep -o FILE` writes one"
    fields = load_document(path, "sweep", VERSION, "sweep result", remedy)
    try:
        result = _Reader(fields).read_result(fields)
        _check_coherent(result)
    except InputError as error:
        raise InputError(f"{name_of(path)} is damaged: {error}") from None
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
            raise InputError(f"the winner at {winner.threads} threads has no passing trial")


class _Reader(TypedReader):
    def __init__(self, fields: dict[str, Any]) -> None:
        self._n = self.read(fields.get("n"), _Extent, "n")
        self._device = super().read(fields.get("device"), Device, "device")

    def read_result(self, fields: dict[str, Any]) -> Result:
        for name in ("trials", "best"):
            if name not in fields:
                raise InputError(f"`{name}` is missing")
        trials = self.read(fields["trials"], tuple[Trial, ...], "trials")

        def found(value: Any, where: str) -> Trial:
            if not isinstance(value, dict):
                raise unexpected(value, where)
            launch = self._read_launch(value, where)
            parameters = self.read(value.get("parameters", {}), dict[str, Any], where)
            same = (
                each for each in trials if (each.launch, each.parameters) == (launch, parameters)
            )
            return next(same, None) or untried(launch, parameters)

        ties = fields.get("ties")
        if not isinstance(ties, list):
            raise unexpected(ties, "ties")
        roles = {
            name: None if fields.get(name) is None else found(fields[name], name)
            for name in ("best", "baseline")
        }
        result: Result = self.read_fields(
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
        if kind is Device:
            return self._device
        if kind is Trial and isinstance(value, dict):
            return self.read_fields(value, Trial, where, launch=self._read_launch(value, where))
        # A parameter's value, which may be negative.
        if kind is Any and isinstance(value, int | float | str | None):
            return value
        return super().read(value, kind, where)

    def _read_launch(self, value: dict[str, Any], where: str) -> Launch[Any]:
        def field(name: str, kind: Any) -> Any:
            return self.read(value.get(name), kind, f"{where}.{name}")

        extents = field("threads", _Extent), field("blocks", _Extent)
        for name, extent in zip(("threads", "blocks"), extents, strict=True):
            if _axes(extent) != _axes(self._n) or not math.prod(as_shape(extent)):
                raise unexpected(extent, f"{where}.{name}")
        details = field("shared_bytes", int), field("needs_shared_opt_in", bool)
        return Launch(*extents, *details, self._device)


def _axes(extent: _Extent) -> int | None:
    if isinstance(extent, int):
        return None
    if not 1 <= len(extent) <= 3:
        raise InputError(f"an extent has {len(extent)} dimensions")
    return len(extent)
