"""Compiled binaries, kept in the store's folder. Losing one only costs a compilation.

A file is the SHA-256 of a binary, and then the binary. The folder's name has the format's version.
"""

import contextlib
import hashlib
import os
from pathlib import Path

from launchcfg.store.atomic_write import write_atomically
from launchcfg.store.folder import store_path

MAX_BYTES = 512 << 20

_FOLDER = "builds-1"
_SUFFIX = ".build"
_DIGEST_BYTES = 32


def read_build(key: str) -> bytes | None:
    path = Path(store_path(), _FOLDER, key + _SUFFIX)
    try:
        content = path.read_bytes()
    except OSError:
        return None
    with contextlib.suppress(OSError):
        path.touch()
    digest, binary = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
    return binary if hashlib.sha256(binary).digest() == digest else None


def write_build(key: str, binary: bytes) -> None:
    folder = os.path.join(store_path(), _FOLDER)
    with contextlib.suppress(OSError):
        os.makedirs(folder, exist_ok=True)
        path = os.path.join(folder, key + _SUFFIX)
        write_atomically(path, hashlib.sha256(binary).digest() + binary)


def trim_builds(root: str, most_bytes: int = MAX_BYTES) -> None:
    """Remove those that were used longest ago, until the rest fit."""
    # Another process may be removing them too.
    with contextlib.suppress(OSError):
        files = [(path, path.stat()) for path in Path(root, _FOLDER).glob(f"*{_SUFFIX}")]
        for path, status in sorted(files, key=lambda each: -each[1].st_mtime):
            most_bytes -= status.st_size
            if most_bytes < 0:
                path.unlink()
        os.rmdir(os.path.join(root, _FOLDER))  # It fails unless nothing is left.
