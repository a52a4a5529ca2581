"""One stored result, and its JSON."""

import dataclasses
import json
import math
from dataclasses import dataclass
from typing import Any

from launchcfg.model.integers import AXES

FORMAT = "launchcfg.result"
VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Entry:
    key: str
    """Of the kernel's code, its symbol and the device."""
    kernel: str | None
    device: str
    options: dict[str, Any]
    n: tuple[int, ...]
    threads: tuple[int, ...]
    blocks: tuple[int, ...]
    median_us: float
    measured_at: str
    """In UTC, as ISO 8601."""

    def encoded(self) -> bytes:
        fields = {"format": FORMAT, "version": VERSION, **dataclasses.asdict(self)}
        return json.dumps(fields, allow_nan=False).encode() + b"\n"


def decoded(content: bytes) -> Entry | None:
    """`None` for anything but a whole entry of this version."""
    try:
        fields = json.loads(content)
        if (fields["format"], fields["version"]) != (FORMAT, VERSION):
            return None
        values = {each.name: fields[each.name] for each in dataclasses.fields(Entry)}
        for name in ("n", "threads", "blocks"):
            values[name] = tuple(values[name])
        entry = Entry(**values)
        # JSON as Python reads it may hold NaN, which must not reach `cache list --json`.
        entry.encoded()
        return entry if _is_sound(entry) else None
    except (ValueError, LookupError, TypeError, RecursionError, OverflowError):
        return None


def _is_sound(entry: Entry) -> bool:
    return (
        1 <= len(entry.n) == len(entry.threads) == len(entry.blocks) <= len(AXES)
        and all(
            type(extent) is int and 0 < extent < 1 << 64
            for extent in (*entry.n, *entry.threads, *entry.blocks)
        )
        and all(isinstance(text, str) for text in (entry.key, entry.device, entry.measured_at))
        and isinstance(entry.kernel, str | None)
        and isinstance(entry.options, dict)
        and isinstance(scalars := entry.options.get("scalars", {}), dict)
        and all(type(value) is int for value in scalars.values())
        and 0 < float(entry.median_us + 0) < math.inf
    )
