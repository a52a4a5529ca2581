"""The versioned JSON that `--json` prints, with the Python field names."""

import dataclasses
import json
from functools import cache
from typing import Any

from launchcfg.model.device import Device
from launchcfg.model.launch import Launch

_DEVICE_LIMITS = ("wave_size", "max_threads", "max_block", "max_grid", "max_shared_bytes")


def document(command: str, fields: dict[str, Any], *, version: int = 1) -> str:
    """One JSON object. `fields` may hold the model's values, and launches via `launch_fields`.

    Each command's format has a version of its own.
    """
    whole = {"format": f"launchcfg.{command}", "version": version, **fields}
    return json.dumps(whole, default=public_fields, allow_nan=False)


def launch_fields(launch: Launch[Any]) -> dict[str, Any]:
    """JSON would write a launch as the bare pair that it is."""
    names = ("threads", "blocks", "global_size", "shared_bytes", "needs_shared_opt_in")
    return {name: getattr(launch, name) for name in names}


def public_fields(value: Any, *, without: str = "") -> dict[str, Any]:
    """The fields of one of the model's values, one level deep."""
    fields = {name: getattr(value, name) for name in field_names(value.__class__)}
    if isinstance(value, Device):
        fields["limits"] = {name: getattr(value.architecture, name) for name in _DEVICE_LIMITS}
    fields.pop(without, None)
    return fields


@cache
def field_names(kind: type) -> tuple[str, ...]:
    return tuple(
        each.name
        for each in dataclasses.fields(kind)
        if each.name not in getattr(kind, "_PRIVATE_FIELDS", ()) and not each.name.startswith("_")
    )
