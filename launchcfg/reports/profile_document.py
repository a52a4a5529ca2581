"""A profile as versioned JSON: what its folder holds and `profile --json` prints."""

import os
import typing
from typing import Any

from launchcfg.binaries.text import decode_text
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.model.integers import extents
from launchcfg.model.launch import Launch
from launchcfg.profiling.result import (
    RESULT_MARK,
    RESULT_NAME,
    Extent,
    HeldLaunch,
    ProfiledLaunch,
    ProfileResult,
)
from launchcfg.reports.documents import document, launch_fields, public_fields
from launchcfg.store.typed_json import TypedReader, load_document, unexpected

VERSION = 1


def profile_document(result: ProfileResult) -> str:
    fields = public_fields(result)
    fields["launches"] = [*map(_fields_of, result.launches)]
    return document("profile", fields, version=VERSION)


def _fields_of(launch: ProfiledLaunch) -> dict[str, Any]:
    best, held = launch.best, launch.held
    return public_fields(launch) | {
        "best": best and launch_fields(best),
        "held": held and launch_fields(held.launch) | public_fields(held, without="launch"),
    }


def is_profile_document(path: str | os.PathLike[str]) -> bool:
    """By how it begins."""
    try:
        with open(path, "rb") as file:
            return RESULT_MARK in decode_text(file.read(256))
    except OSError:
        return False


def load_profile(path: str | os.PathLike[str]) -> ProfileResult:
    """From a profile's folder, or from its JSON."""
    remedy = "`launchcfg profile -o FOLDER -- COMMAND` makes one"
    name = os.path.join(path, RESULT_NAME) if os.path.isdir(path) else os.fspath(path)
    if not os.path.lexists(name):
        raise InputError(f"there is no profile in {os.fspath(path)}: {remedy}")
    fields = load_document(name, "profile", VERSION, "profile", remedy)
    try:
        result: ProfileResult = _Reader(fields).read(fields, ProfileResult, "")
    except InputError as error:
        raise InputError(f"{name} is damaged: {error}") from None
    return result


class _Reader(TypedReader):
    def __init__(self, fields: dict[str, Any]) -> None:
        self._device = self.read(fields.get("device"), Device | None, "device")

    def read(self, value: Any, kind: Any, where: str) -> Any:
        if where == ".measured_saving_us" and isinstance(value, float) and value < 0:
            return -super().read(-value, kind, where)
        if typing.get_origin(kind) is Launch and isinstance(value, dict) and self._device:
            kinds: dict[str, Any] = {"threads": Extent, "blocks": Extent}
            kinds |= {"shared_bytes": int, "needs_shared_opt_in": bool}
            given = {name: self.read(value.get(name), each, where) for name, each in kinds.items()}
            return Launch(**given, device=self._device)
        if kind is HeldLaunch and isinstance(value, dict):
            return self.read_fields(value, kind, where, launch=self.read(value, Launch[Any], where))
        found = super().read(value, kind, where)
        if kind is ProfiledLaunch and not _is_coherent(found):
            raise unexpected(value, where)
        return found


def _is_coherent(launch: ProfiledLaunch) -> bool:
    """What reports and `launchcfg run` rely on, beyond each field's type."""
    # OpenCL allows a launch of no threads, and a program may launch an empty grid by mistake.
    grids = [(size, 0) for size in (launch.global_size, launch.blocks)]
    advised = *(launch.best or ()), *(launch.held.launch if launch.held else ())
    sizes = [*grids, *((size, 1) for size in (launch.threads, *advised))]
    listed = [extents(size, "a size", minimum=least) for size, least in sizes if size is not None]
    return (
        len({len(size) for size in listed}) == 1
        and launch.count > 0
        and launch.share <= 1
        and (launch.best is None) == (not launch.gain)
    )
