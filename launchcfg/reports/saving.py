"""Writing a file in one step."""

import contextlib
import os

from launchcfg.model.errors import InputError


def save_text(path: str | os.PathLike[str], text: str) -> None:
    """Replace the file so that a reader sees the old text or the new, whatever goes wrong."""
    target = os.path.realpath(path)
    # Renaming over /dev/stdout or a pipe would replace it and not write to it.
    in_place = os.path.exists(path) and not os.path.isfile(path)
    temporary = os.path.join(os.path.dirname(target), f".launchcfg-{os.urandom(8).hex()}.tmp")
    try:
        with open(path if in_place else temporary, "w", encoding="utf-8", newline="") as file:
            file.write(text)
            if not in_place:
                file.flush()
                os.fsync(file.fileno())
        if not in_place:
            os.replace(temporary, target)
    except OSError as error:
        raise InputError(f"cannot write {os.fspath(path)}: {error.strerror}") from None
    finally:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
