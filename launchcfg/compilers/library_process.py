"""Runs a compiler that comes as a library: `PREFIX LIBRARY INPUT OUTPUT [FLAG ...]`.

It is a process of its own so that a timeout can end it, and because hiprtc segfaults on a target
that it does not know. It needs only ctypes, so the library alone is enough, with no binding.
"""

import ctypes
import glob
import os
import sys
from typing import Any

_NVJITLINK_INPUT_PTX = 2
# From this release on, NVRTC starts the GPU's driver to look in its cache, unless told not to.
# That takes longer than most compilations, and processes wait for each other to do it.
_NVRTC_WITH_CACHE = (12, 9)


class _Library:
    def __init__(self, prefix: str, path: str) -> None:
        # These libraries open their companions by bare name, which fails inside a wheel.
        folder = glob.escape(os.path.dirname(path))
        for pattern in (f"lib{prefix}-builtins.so*", f"{prefix}-builtins*.dll"):
            for companion in glob.glob(os.path.join(folder, pattern)):
                ctypes.CDLL(companion)
        self._library = ctypes.CDLL(path)
        self._prefix = prefix

    def call(self, name: str, *arguments: Any) -> int:
        try:
            function = self._library[self._prefix + name]
        except AttributeError:
            # Early releases of nvJitLink 12 export only versioned names.
            function = self._library[f"__{self._prefix}{name}_12_0"]
        return int(function(*arguments))

    def version(self) -> tuple[int, int]:
        major, minor = ctypes.c_int(), ctypes.c_int()
        self.call("Version", ctypes.byref(major), ctypes.byref(minor))
        return major.value, minor.value

    def fetch(self, name: str, handle: ctypes.c_void_p) -> bytes:
        size = ctypes.c_size_t()
        if self.call(f"Get{name}Size", handle, ctypes.byref(size)) or not size.value:
            return b""
        content = ctypes.create_string_buffer(size.value + 1)
        return b"" if self.call(f"Get{name}", handle, content) else content.raw[: size.value]


def _compile(library: _Library, file: str, flags: Any, product: str) -> tuple[int, bytes, bytes]:
    """NVRTC and hiprtc share this interface, but for the name of what they produce."""
    handle = ctypes.c_void_p()
    name = os.fsencode(os.path.basename(file))
    status = library.call("CreateProgram", ctypes.byref(handle), _read(file), name, 0, None, None)
    if status:
        return status, b"", b""
    status = library.call("CompileProgram", handle, len(flags), flags)
    return (
        status,
        b"" if status else library.fetch(product, handle),
        library.fetch("ProgramLog", handle),
    )


def _assemble(library: _Library, file: str, flags: Any) -> tuple[int, bytes, bytes]:
    handle = ctypes.c_void_p()
    ptx = _read(file) + b"\0"
    size = ctypes.c_size_t(len(ptx))
    status = (
        library.call("Create", ctypes.byref(handle), len(flags), flags)
        or library.call("AddData", handle, _NVJITLINK_INPUT_PTX, ptx, size, os.fsencode(file))
        or library.call("Complete", handle)
    )
    binary = b"" if status else library.fetch("LinkedCubin", handle)
    return status, binary, library.fetch("ErrorLog", handle) if handle else b""


def _read(file: str) -> bytes:
    with open(file, "rb") as stream:
        return stream.read()


def _main(prefix: str, path: str, file: str, output: str, *words: str) -> str | None:
    try:
        library = _Library(prefix, path)
    except OSError as error:
        return str(error)
    if prefix == "nvrtc" and library.version() >= _NVRTC_WITH_CACHE:
        words = (*words, "--no-cache")
    flags = (ctypes.c_char_p * len(words))(*map(os.fsencode, words))
    if prefix == "nvJitLink":
        status, binary, log = _assemble(library, file, flags)
    else:
        product = "CUBIN" if prefix == "nvrtc" else "Code"
        status, binary, log = _compile(library, file, flags, product)
    if not binary:
        return log.rstrip(b"\0").decode(errors="replace") or f"{prefix} gave no binary ({status})."
    with open(output, "wb") as stream:
        stream.write(binary)
    return None


if __name__ == "__main__":
    sys.exit(_main(*sys.argv[1:]))
