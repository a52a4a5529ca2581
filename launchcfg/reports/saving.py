"""Writing a report or a result where the user asked."""

import os
from collections.abc import Iterable
from pathlib import Path

from launchcfg.model.errors import InputError
from launchcfg.store.atomic_write import write_atomically


def check_output(path: str, inputs: Iterable[str]) -> None:
    """Refuse an `-o` that cannot or must not be written, before the work and not after it."""
    folder = os.path.dirname(os.path.realpath(path))
    if os.path.isdir(path) or not path:
        raise InputError(f"cannot write {path!r}: name a file")
    if not (os.path.exists(path) or os.path.isdir(folder)):
        raise InputError(f"cannot write {path}: there is no folder {folder}")
    if not os.access(path if os.path.exists(path) else folder, os.W_OK):
        raise InputError(f"cannot write {path}: permission denied")
    for file in inputs if os.path.isfile(path) else ():
        if os.path.isfile(file) and os.path.samefile(path, file):
            raise InputError(f"-o would overwrite the input {file}: name another file")


def save_text(path: str | os.PathLike[str], text: str) -> None:
    try:
        # Renaming over /dev/stdout or a pipe would replace it and not write to it.
        if os.path.exists(path) and not os.path.isfile(path):
            Path(path).write_bytes(text.encode())
        else:
            write_atomically(os.path.realpath(path), text.encode())
    except OSError as error:
        raise InputError(f"cannot write {os.fspath(path)}: {error.strerror}") from None
