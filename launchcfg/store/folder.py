"""The store on disk: `<key of kernel and device>/<key of options>-<n>.json`.

There is no index and no lock. A file appears by a rename, whole or not at all, so any number of
processes and hosts can share the folder, and `rsync --update` merges two stores.
"""

import contextlib
import os
import re
from collections.abc import Iterator

from launchcfg.model.integers import format_extents
from launchcfg.store.atomic_write import write_atomically
from launchcfg.store.entry import Entry, decoded
from launchcfg.store.identity import KEY_DIGITS, key_of

MAX_ENTRY_BYTES = 1 << 20
UNFINISHED_SWEEPS = "unfinished"
"""The folder that has the journals of sweeps that can be resumed."""

_KEY = re.compile(rf"[0-9a-f]{{{KEY_DIGITS}}}")
_ENTRY = re.compile(rf"{_KEY.pattern}-[0-9x]+\.json")
_JOURNAL = re.compile(rf"{_KEY.pattern}\.jsonl")
_UNFINISHED = re.compile(rf"({_ENTRY.pattern}\.|\.launchcfg-)[0-9a-f]+\.part")


def store_path() -> str:
    """It need not exist yet."""
    if chosen := os.environ.get("LAUNCHCFG_CACHE_DIR"):
        return os.path.abspath(os.path.expanduser(chosen))
    import platformdirs

    return platformdirs.user_cache_dir("launchcfg", appauthor=False)


def file_name(entry: Entry) -> str:
    return f"{key_of(entry.options)}-{format_extents(entry.n)}.json"


def write_entry(root: str, entry: Entry) -> None:
    """Raises `OSError`, and then leaves any older result as it was."""
    path = os.path.join(root, entry.key, file_name(entry))
    os.makedirs(os.path.dirname(path), exist_ok=True)
    write_atomically(path, entry.encoded())


def read_entries(root: str, key: str) -> list[Entry]:
    """The sound results for one kernel and device. Never fails."""
    return [entry for _, entry in _read_folder(root, key) if entry is not None]


def read_store(root: str) -> tuple[list[Entry], list[str]]:
    """Every result, and the paths of the files that should hold one and do not."""
    found = [each for key in _names(root, _KEY) for each in _read_folder(root, key)]
    return (
        [entry for _, entry in found if entry is not None],
        [path for path, entry in found if entry is None],
    )


def clear_store(root: str) -> int:
    """Remove the results and count them. The folder may be anyone's, so all else stays."""
    removed = 0
    for key in (*_names(root, _KEY), UNFINISHED_SWEEPS):
        folder = os.path.join(root, key)
        patterns = [_JOURNAL] if key == UNFINISHED_SWEEPS else [_ENTRY, _UNFINISHED]
        for name in [name for pattern in patterns for name in _names(folder, pattern)]:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(os.path.join(folder, name))
                removed += name.endswith(".json")
        with contextlib.suppress(OSError):
            os.rmdir(folder)
    return removed


def _read_folder(root: str, key: str) -> Iterator[tuple[str, Entry | None]]:
    folder = os.path.join(root, key)
    for name in _names(folder, _ENTRY):
        path = os.path.join(folder, name)
        entry = decoded(_content(path))
        is_in_place = entry is not None and (entry.key, file_name(entry)) == (key, name)
        yield path, entry if is_in_place else None


def _content(path: str) -> bytes:
    if not os.path.isfile(path):  # Opening a pipe would wait for ever.
        return b""
    try:
        with open(path, "rb") as file:
            return file.read(MAX_ENTRY_BYTES)
    except OSError:
        return b""


def _names(folder: str, pattern: re.Pattern[str]) -> list[str]:
    try:
        return sorted(filter(pattern.fullmatch, os.listdir(folder)))
    except OSError:
        return []
