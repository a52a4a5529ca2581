"""The shared libraries that this process has already loaded. Nothing here loads one.

Asking the loader for a library that is absent makes it search the disk, which costs many times
a whole `suggest`. So we read its list instead (`struct link_map` in <link.h>). The loader only
ever appends, so one pointer, the `next` of the last entry, tells whether anything is new.
"""

import ctypes
import os
import sys
from collections.abc import Collection
from typing import Any

_RTLD_DI_LINKMAP = 2


class _Entry(ctypes.Structure):
    _fields_ = (
        ("base", ctypes.c_void_p),
        ("path", ctypes.c_char_p),
        ("dynamic", ctypes.c_void_p),
        ("next", ctypes.c_void_p),
    )


def find_loaded(stems: Collection[str]) -> tuple[dict[str, Any], ctypes.c_void_p]:
    """Open those of the libraries (`libcuda`, `nvcuda`) that are loaded, whatever their version.

    Also returns a pointer that is true once the answer may be out of date.
    """
    if sys.platform == "linux":
        return _find_in_link_map(stems)
    if sys.platform == "win32":
        is_loaded = ctypes.windll.kernel32.GetModuleHandleW
        found = {stem: ctypes.CDLL(stem) for stem in stems if is_loaded(stem)}
        return found, ctypes.c_void_p(not found)
    return {}, ctypes.c_void_p()


def _find_in_link_map(stems: Collection[str]) -> tuple[dict[str, Any], ctypes.c_void_p]:
    found: dict[str, Any] = {}
    entry = _entry_of(ctypes.CDLL(None))
    if entry is None:
        return found, ctypes.c_void_p()
    while True:
        path = entry.path or b""
        # Wheels rename what they bundle: libamdhip64-3f1c02a7.so.6.
        name = os.fsdecode(path.rpartition(b"/")[2].partition(b".")[0])
        stem = name if name in stems else name.rpartition("-")[0]
        if stem in stems and stem not in found and (library := _reopen(path)) is not None:
            found[stem] = library
        following = entry.next
        if not following:
            break
        entry = _Entry.from_address(following)
    # Holding the last library open keeps its entry from being freed while we watch it.
    last = _reopen(path)
    pinned = None if last is None else _entry_of(last)
    if pinned is None or ctypes.addressof(pinned) != ctypes.addressof(entry):
        return found, ctypes.c_void_p(True)
    return found, ctypes.c_void_p.from_address(ctypes.addressof(entry) + _Entry.next.offset)


def _reopen(path: bytes) -> Any:
    try:
        return ctypes.CDLL(os.fsdecode(path), mode=os.RTLD_NOLOAD | os.RTLD_LAZY)
    except OSError:
        return None


def _entry_of(library: Any) -> _Entry | None:
    dlinfo = getattr(ctypes.CDLL(None), "dlinfo", None)
    address = ctypes.c_void_p()
    handle = ctypes.c_void_p(library._handle)
    if dlinfo is None or dlinfo(handle, _RTLD_DI_LINKMAP, ctypes.byref(address)):
        return None
    return _Entry.from_address(address.value or 0)
