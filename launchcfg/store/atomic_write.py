"""Replacing a file so that a reader sees the old content or the new, whatever goes wrong."""

import contextlib
import os


def write_atomically(path: str, content: bytes) -> None:
    """Raises `OSError`, and then leaves any older file as it was."""
    # Random, because process ids repeat between the hosts of a cluster.
    name = f".launchcfg-{os.urandom(8).hex()}.part"
    unfinished = os.path.join(os.path.dirname(path), name)
    try:
        with open(unfinished, "xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(unfinished, path)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(unfinished)
