"""Reading a stored JSON document back into dataclasses, checked against their annotations."""

import dataclasses
import json
import os
import types
import typing
from functools import cache
from typing import Any, Literal

from launchcfg.catalog.finding import device_for_target
from launchcfg.model.device import Architecture, Device
from launchcfg.model.errors import InputError

MAX_FILE_BYTES = 64 << 20

_LARGEST_NUMBER = 2.0**100
_LARGEST_INTEGER = 2**64


def name_of(path: str | os.PathLike[str] | None) -> str:
    return "standard input" if path is None else os.fspath(path)


def load_document(
    path: str | os.PathLike[str] | None, kind: str, latest: int, what: str, remedy: str
) -> dict[str, Any]:
    """The fields of a `launchcfg.KIND` document of a version from 1 to `latest`.

    With no path, it is read from standard input.
    """
    name = name_of(path)
    try:
        with open(0 if path is None else path, "rb", closefd=path is not None) as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{name} is over {MAX_FILE_BYTES >> 20} MiB, so it is no {what}")
    try:
        fields = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is damaged, or is no {what}: {error}") from None
    if not isinstance(fields, dict) or fields.get("format") != f"launchcfg.{kind}":
        raise InputError(f"{name} is no {what}: {remedy}")
    version = fields.get("version")
    if type(version) is not int or version < 1:
        raise InputError(f"{name} is damaged: {unexpected(version, 'version')}")
    if version > latest:
        raise InputError(
            f"{name} has format version {version}, and this launchcfg reads up to {latest}: "
            "upgrade it"
        )
    return fields


def unexpected(value: Any, where: str) -> InputError:
    return InputError(f"`{where.removeprefix('.')}` cannot be {json.dumps(value)[:40]}")


@cache
def _annotations(kind: type) -> dict[str, Any]:
    return typing.get_type_hints(kind)


class TypedReader:
    """No number may be negative. A subclass extends `read` for what annotations do not say."""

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
        elif origin is dict and isinstance(value, dict):
            return {
                key: self.read(each, members[1], f"{where}.{key}") for key, each in value.items()
            }
        elif kind is Device and isinstance(value, dict):
            return self._read_device(value, where)
        elif dataclasses.is_dataclass(kind) and isinstance(value, dict):
            return self.read_fields(value, kind, where)
        elif origin is Literal and value in members:
            return value
        elif kind in (int, float) and type(value) in (int, kind):
            largest = _LARGEST_INTEGER if kind is int else _LARGEST_NUMBER
            if value == 0 or 1 / largest < value < largest:
                return kind(value)
        elif type(value) is kind:
            return value
        raise unexpected(value, where)

    def read_fields(self, value: dict[str, Any], kind: Any, where: str, /, **given: Any) -> Any:
        for each in dataclasses.fields(kind):
            if each.name in given or each.name in getattr(kind, "_PRIVATE_FIELDS", ()):
                continue
            if each.name in value:
                annotation = _annotations(kind)[each.name]
                given[each.name] = self.read(value[each.name], annotation, f"{where}.{each.name}")
            elif each.default is each.default_factory is dataclasses.MISSING:
                raise InputError(f"`{f'{where}.{each.name}'.removeprefix('.')}` is missing")
        return kind(**given)

    def _read_device(self, value: dict[str, Any], where: str) -> Device:
        limits = self.read(value.get("limits"), Architecture, f"{where}.limits")
        device: Device = self.read_fields(value, Device, where, architecture=limits)
        if not (device.units and limits.wave_size and limits.max_threads):
            raise InputError("`device` has a limit of 0")
        try:
            row = device_for_target(device.target or "").architecture
        except InputError:
            # Made with a table that this installation lacks: the times can still be shown.
            return dataclasses.replace(device, target=None)
        return dataclasses.replace(device, architecture=row)
