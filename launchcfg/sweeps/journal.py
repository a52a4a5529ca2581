"""The trials of a sweep that has not ended, so that it can go on after Ctrl-C or a kill.

A file has a line of JSON for each trial. Its times only steer the search: no trial wins without
being checked and timed again.
"""

import contextlib
import dataclasses
import json
from pathlib import Path
from typing import Any

from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.model.integers import extents
from launchcfg.model.launch import Launch
from launchcfg.store.folder import UNFINISHED_SWEEPS, store_path
from launchcfg.store.identity import key_of, source_digest, stated_options, subject_key
from launchcfg.store.typed_json import TypedReader
from launchcfg.sweeps.measurement import Measurements
from launchcfg.sweeps.request import Request
from launchcfg.sweeps.result import Trial
from launchcfg.sweeps.variants import Builds

FORMAT = "launchcfg.trial"
VERSION = 1

_Extent = int | tuple[int, ...]


class Journal:
    """It never fails: where the store cannot be written, a sweep starts afresh."""

    def __init__(self, key: str) -> None:
        """`key` covers all that a trial's outcome depends on, but for its own configuration."""
        self._path = Path(store_path(), UNFINISHED_SWEEPS, f"{key}.jsonl")

    def read(self, device: Device) -> dict[int, Trial]:
        """By the index of their configurations."""
        try:
            lines = self._path.read_bytes().splitlines()
        except OSError:
            return {}
        return dict(filter(None, (decoded(line, device) for line in lines)))

    def append(self, index: int, trial: Trial) -> None:
        launch = trial.launch
        fields = {each.name: getattr(trial, each.name) for each in dataclasses.fields(trial)}
        fields["launch"] = (*launch, launch.shared_bytes, launch.needs_shared_opt_in)
        line = json.dumps({"format": FORMAT, "version": VERSION, "index": index, **fields})
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="utf-8") as file:
                # The break comes first, since a kill may have cut the last line short.
                file.write(f"\n{line}")

    def remove(self) -> None:
        with contextlib.suppress(OSError):
            self._path.unlink()
            self._path.parent.rmdir()


def journal_key(request: Request, builds: Builds, found: Measurements, axes: object) -> str:
    """`axes` are the values that a configuration's index stands for."""
    first = found.configurations[0]
    code = (
        source_digest(builds.source)
        if builds.source
        else subject_key(first.kernel, first.launch.device)
    )
    return key_of(
        [
            (code, request.choice.kernel.name, first.launch.device.name, request.n, repr(axes)),
            stated_options(request.options, len(extents(request.n, "n"))),
            (request.formulas.texts, request.block_macros, request.cold, request.tolerance),
            (found.bindings[0].texts, found.basis),
        ]
    )


def decoded(line: bytes, device: Device) -> tuple[int, Trial] | None:
    """`None` for anything but a whole trial of this version."""
    reader = TypedReader()
    try:
        fields: dict[str, Any] = json.loads(line)
        if (fields["format"], fields["version"]) != (FORMAT, VERSION):
            return None
        threads, blocks, shared_bytes, opts_in = reader.read(
            fields["launch"], tuple[_Extent, _Extent, int, bool], "launch"
        )
        given = {
            "launch": Launch(threads, blocks, shared_bytes, opts_in, device),
            "parameters": dict(fields["parameters"]),
        }
        trial: Trial = reader.read_fields(fields, Trial, "", **given)
        index: int = reader.read(fields["index"], int, "index")
    except (InputError, ValueError, LookupError, TypeError, RecursionError):
        return None
    return (index, trial) if trial.status != "ok" or trial.median_us else None
