"""The name that the tracer gives to a file's contents, from the tracer's own function."""

import ctypes
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from launchcfg.model.errors import InputError
from launchcfg.profiling.tracer_build import tracer_library

_CHUNK_BYTES = 1 << 22


class _Digest(ctypes.Structure):
    _fields_ = (("low", ctypes.c_uint64), ("high", ctypes.c_uint64))


def digest_of(path: Path) -> str:
    digest, more = _Digest(), _digest_more()
    try:
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                digest = more(digest, chunk, len(chunk))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    return f"{digest.high:016x}{digest.low:016x}"


@cache
def _digest_more() -> Callable[[_Digest, bytes, int], _Digest]:
    with tempfile.TemporaryDirectory(prefix="launchcfg-") as scratch:
        function = ctypes.CDLL(str(tracer_library(Path(scratch)))).launchcfg_digest_more
    function.argtypes = _Digest, ctypes.c_char_p, ctypes.c_size_t
    function.restype = _Digest
    return function
