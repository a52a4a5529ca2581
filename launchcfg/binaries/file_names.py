"""What a file's name promises, in a folder or an archive where other kinds are passed over."""

import os
import re

from launchcfg.binaries.foreign import LFS_POINTER, LFS_PROBLEM
from launchcfg.model.errors import InputError

_UNCOMPILED = (".ptx", ".spv")
_BINARIES = (".cubin", ".fatbin", ".hsaco", ".hipfb", ".zebin", ".o", ".a", ".so")
# These are used for import stubs and other forms too, so unknown content need not be damage.
_USUALLY_BINARIES = (".co", ".obj", ".lib", ".dll", ".pyd", ".exe")
_CODE = (*_UNCOMPILED, *_BINARIES, *_USUALLY_BINARIES)
_LINKER_SCRIPT = rb"\b(?:GROUP|INPUT) *\("


def is_uncompiled(name: str) -> bool:
    return _suffix(name) in _UNCOMPILED


def is_named_as_code(name: str) -> bool:
    return _suffix(name) in _CODE


def may_be_code(name: str) -> bool:
    """Programs and folders have no suffix."""
    is_hidden = os.path.basename(name).startswith(".")
    return not is_hidden and _suffix(name) in ("", *_CODE)


def must_be_binary(name: str, data: memoryview) -> bool:
    """A linker script may stand in for a library."""
    return _suffix(name) in _BINARIES and not re.search(_LINKER_SCRIPT, data[:4096])


def refuse_placeholder(name: str, data: memoryview) -> None:
    """Refuse what a failed build or an incomplete checkout leaves in place of code."""
    if not data and is_named_as_code(name):
        raise InputError("empty (0 bytes)")
    if data[: len(LFS_POINTER)] == LFS_POINTER and may_be_code(name):
        raise InputError(LFS_PROBLEM)


def _suffix(name: str) -> str:
    """`.so` for `libfoo.so.1.2`."""
    stem, is_library, version = name.rpartition(".so.")
    if is_library and version.replace(".", "").isdecimal():
        name = f"{stem}.so"
    return os.path.splitext(name)[1].lower()
