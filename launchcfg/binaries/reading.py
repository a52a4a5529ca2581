"""From a path or bytes to kernels: one file of any kind, or a folder of binaries."""

import os
from typing import Any

from launchcfg.binaries import file_names, sources
from launchcfg.binaries.binary_reader import BinaryReader, Filter
from launchcfg.binaries.cache_files import with_cache_settings
from launchcfg.binaries.contents import Contents, Place
from launchcfg.binaries.folders import files_under
from launchcfg.binaries.foreign import unrecognised
from launchcfg.binaries.region import Region, region_of_bytes, region_of_file
from launchcfg.binaries.text import decode_text, text_bytes
from launchcfg.model.errors import InputError

Readable = str | os.PathLike[str] | bytes | bytearray | memoryview

MAX_TEXT_BYTES = 256 << 20
_SNIFFED_BYTES = 4096

# A folder can hold gigabytes in files that are each small.
_MAPPED_IN_FOLDERS_FROM_BYTES = 256 << 10

STANDARD_INPUT = "standard input"


class PipedBytes(bytes):
    """What standard input held, so that messages can call it that."""


def read_contents(
    source: Readable,
    *,
    wants_target: Filter | None = None,
    wants_name: Filter | None = None,
    spare_ptx: bool = True,
    keep_images: bool = False,
    name_left_out: bool = False,
) -> Contents:
    """Read a file, a folder or bytes, parsing only the targets and mangled names that are wanted.

    PTX that lies beside a fatbin's cubins is spare: it is left out if `wants_target` took one of
    them, or if `spare_ptx` is off and no target was asked for. Images are fetched again on first
    need; `keep_images` holds on to those that would have to be decompressed again.
    `name_left_out` fills `Contents.left_out`, at the cost of opening the unwanted modules too.

    Raises `InputError` if nothing at all can be read. Otherwise damage goes in `problems`.
    """
    path = None if isinstance(source, bytes | bytearray | memoryview) else _path_of(source)
    contents = Contents(path or _label_of(source))
    reader = _Reader(contents, wants_target, wants_name, spare_ptx, keep_images, name_left_out)
    place = Place(contents.label, path)
    if path is not None and os.path.isdir(path):
        reader.read_folder(path)
    else:
        with reader.guard(place):
            reader.read_file(_region_of(source), place)
    problems = contents.problems
    if problems and not reader.sound_modules:
        more = f" (and {len(problems) - 1} more like it)" if len(problems) > 1 else ""
        raise InputError(problems[0] + more)
    if not reader.sound_modules:
        raise InputError(f"{place.label}: no compiled GPU kernel was found in it")
    return contents


def _label_of(content: Readable) -> str:
    return STANDARD_INPUT if isinstance(content, PipedBytes) else "the bytes given"


def _region_of(source: Readable) -> Region:
    if isinstance(source, bytes | bytearray | memoryview):
        return region_of_bytes(source if isinstance(source, bytes) else bytes(source))
    return region_of_file(os.fsdecode(source))


def _path_of(source: Any) -> str:
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"expected a path or bytes, not {type(source).__name__}")
    path = os.fsdecode(source)
    if not path:
        raise InputError("the path is empty")
    if ("\n" in path or "{" in path) and not os.path.exists(path):
        raise InputError(f"no such file: {path!r:.60}. To give source text, pass it as bytes")
    return path


class _Reader(BinaryReader):
    """Adds what no container holds: folders, source and build logs."""

    def read_folder(self, path: str) -> None:
        uncompiled = []
        matters = file_names.may_be_code if self.name_left_out else file_names.is_named_as_code
        for file_path in files_under(path, lambda at, why: self.report(Place(at), why), matters):
            place = Place(file_path, file_path)
            if file_names.is_uncompiled(file_path):
                uncompiled.append(place)
                continue
            with self.guard(place, may_be_foreign=True):
                region = region_of_file(file_path, _MAPPED_IN_FOLDERS_FROM_BYTES)
                self.begin_file(region)
                self.read_member(file_path, region, place)
        # Beside binaries they are the compiler's intermediate files, and would list twice.
        has_binaries = bool(self.sound_modules or self.contents.problems)
        for place in uncompiled if self.name_left_out or not has_binaries else ():
            with self.guard(place, may_be_foreign=True):
                if has_binaries:
                    self._leave_out_uncompiled(region_of_file(place.label), place)
                else:
                    self.read_file(region_of_file(place.label), place)

    def _leave_out_uncompiled(self, region: Region, place: Place) -> None:
        file_names.refuse_placeholder(place.label, region.data)
        for name in sources.entry_names_in(region.data):
            self.leave_out(name, f"{place.label}, which is not compiled")

    def read_file(self, region: Region, place: Place) -> None:
        if not region.data:
            raise InputError("empty (0 bytes)")
        self.begin_file(region)
        if self.read_binary(region, place):
            return
        if len(region.data) > MAX_TEXT_BYTES:
            raise InputError(
                f"it is no GPU binary, and its {len(region.data):,} bytes are over the limit of "
                f"{MAX_TEXT_BYTES >> 20} MiB for text"
            )
        if not self._read_text(text_bytes(region.data), place):
            raise unrecognised(bytes(region.data[:16]))

    def _read_text(self, text: bytes, place: Place) -> bool:
        """Read source, PTX or a build log. False if the text is none of them."""
        if text.isspace():
            raise InputError("empty (only white space)")
        if not text or b"\0" in text[:_SNIFFED_BYTES]:
            # No compiler takes NULs, but PowerShell leaves them in a log that it appends to.
            return self._read_log(text, place)
        source = sources.ptx_file(text, place.path) or sources.source_by_extension(text, place.path)
        # Logs quote source lines, so they must be recognised before the guess by content.
        if source is None and self._read_log(text, place):
            return True
        source = source or sources.source_by_content(text, place.path)
        if source is not None:
            self.add_source(source, place)
        return source is not None

    def _read_log(self, text: bytes, place: Place) -> bool:
        from launchcfg.binaries.build_log import read_build_log

        findings = read_build_log(decode_text(text))
        if findings is None:
            return False
        for number, problem in findings.problems:
            self.report(place.inside(f"line {number}"), problem)
        for number, kernel in findings.kernels:
            self.sound_modules += 1
            if kernel.target is not None and not self.wants_target(kernel.target):
                self.leave_out(kernel.name or "", f"a build for {kernel.target}")
            elif self.wants_name(kernel.name or ""):
                targets, variant = findings.variants.get(number, ((), kernel))
                if self.is_for_one_device and any(map(self.wants_target, targets)):
                    kernel = variant
                found = with_cache_settings([kernel], place.path)
                self.contents.add_kernels(found, place.inside(f"line {number}"))
        return True
