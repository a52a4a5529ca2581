"""Compiling a source only once: its binary is kept under a digest of all that decides it."""

import glob
import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache

from launchcfg.compilers.compiling import Compiled, compile_with_notes, installed_compilers
from launchcfg.compilers.includes import texts_of
from launchcfg.compilers.job import Compiler
from launchcfg.model.code import Source
from launchcfg.model.device import Device
from launchcfg.store.builds import read_build, write_build
from launchcfg.store.identity import key_of

# Such as NVCC_APPEND_FLAGS and HIPCC_COMPILE_FLAGS_APPEND.
_SETTING_PREFIXES = ("NVCC_", "HIPCC_", "HIPRTC_", "AMD_COMGR_", "CCC_", "IGC_")


class BuildCache:
    """For one sweep, during which the installed compilers are taken to stay as they are."""

    def __init__(self) -> None:
        self._is_abandoned = False
        # Looking for them takes longer than all else that this process does for a build.
        self._installed = cache(lambda vendor, language: [*installed_compilers(vendor, language)])
        self._toolchain = cache(lambda *route: _toolchain(self._installed(*route)))

    def compile(self, source: Source, device: Device) -> Compiled:
        """As `compile_with_notes`."""
        key = self._key(source, device)
        if key and (binary := read_build(key)):
            return Compiled(binary, "the build cache", ())
        compiled = compile_with_notes(
            source, device, installed=self._installed, is_abandoned=lambda: self._is_abandoned
        )
        # The second key differs if a header was edited while the compiler ran.
        if key and not compiled.notes and key == self._key(source, device):
            write_build(key, compiled.binary)
        return compiled

    @contextmanager
    def abandoning(self) -> Iterator[None]:
        """Meanwhile, any `compile` that another thread is in soon raises `InputError`."""
        self._is_abandoned = True
        try:
            yield
        finally:
            self._is_abandoned = False

    def _key(self, source: Source, device: Device) -> str | None:
        texts, is_complete = texts_of(source)
        if not is_complete:
            return None
        return key_of(
            [
                [hashlib.sha256(text).hexdigest() for text in texts],
                (source.language, source.target, source.options),
                (device.target or device.unlisted_target, device.cuda_major),
                self._toolchain(device.vendor, source.language),
            ]
        )


def _toolchain(compilers: Iterable[Compiler]) -> list[object]:
    paths = [path for compiler in compilers for path in compiler.files]
    # This package writes the compilers' commands, so an upgrade of it counts too.
    paths += sorted(glob.glob(os.path.join(glob.escape(os.path.dirname(__file__)), "*.*")))
    return [
        [(path, os.path.getsize(path), os.path.getmtime(path)) for path in paths],
        {name: value for name, value in os.environ.items() if name.startswith(_SETTING_PREFIXES)},
    ]
