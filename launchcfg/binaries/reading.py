"""From a path or bytes to kernels: telling the formats apart, and walking containers."""

import os
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from launchcfg.binaries import (
    archive,
    cubin,
    cupy_cache,
    elf,
    fatbin,
    host_file,
    hsaco,
    offload_bundle,
    patch_tokens,
    sources,
    zebin,
)
from launchcfg.binaries.compression import Expander
from launchcfg.binaries.contents import Contents, Place
from launchcfg.binaries.foreign import refuse_known_foreign, unrecognised
from launchcfg.binaries.region import NoGpuCodeError, Region, region_of_bytes, region_of_file
from launchcfg.binaries.text import decode_text, text_bytes
from launchcfg.binaries.triton_cache import with_triton_settings
from launchcfg.model.code import Image, ImageFormat, Source
from launchcfg.model.errors import InputError
from launchcfg.model.kernel import Kernel
from launchcfg.model.printable import printable

Readable = str | os.PathLike[str] | bytes | bytearray | memoryview
Filter = Callable[[str], bool]

# The deepest real case is 4: an archive, an object, a compressed bundle and the bundle in it.
MAX_NESTING = 8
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
) -> Contents:
    """Read a file, a folder or bytes, parsing only the targets and mangled names that are wanted.

    PTX that lies beside a fatbin's cubins is spare: it is left out if `wants_target` took one of
    them, or if `spare_ptx` is off and no target was asked for. Images are fetched again on first
    need; `keep_images` holds on to those that would have to be decompressed again.

    Raises `InputError` if nothing at all can be read. Otherwise damage goes in `problems`.
    """
    path = None if isinstance(source, bytes | bytearray | memoryview) else _path_of(source)
    walk = _Walk(path or _label_of(source), wants_target, wants_name, spare_ptx, keep_images)
    place = Place(walk.contents.label, path)
    if path is not None and os.path.isdir(path):
        walk.folder(path)
    else:
        with walk.guard(place):
            walk.file(_region_of(source), place)
    problems = walk.contents.problems
    if problems and not walk.sound_modules:
        more = f" (and {len(problems) - 1} more like it)" if len(problems) > 1 else ""
        raise InputError(problems[0] + more)
    if not walk.sound_modules:
        raise InputError(f"{place.label}: no compiled GPU kernel was found in it")
    return walk.contents


def _label_of(content: Readable) -> str:
    return STANDARD_INPUT if isinstance(content, PipedBytes) else "the bytes given"


def _region_of(source: Readable) -> Region:
    if isinstance(source, bytes | bytearray | memoryview):
        return region_of_bytes(bytes(source))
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


class _Walk:
    """One reading: its filters, its decompression budget and what it has found."""

    def __init__(
        self,
        label: str,
        wants_target: Filter | None,
        wants_name: Filter | None,
        spare_ptx: bool,
        keep_images: bool,
    ) -> None:
        self.contents = Contents(label)
        self.sound_modules = 0
        """Those read, or passed over as unwanted."""
        self._one_device = wants_target is not None
        self._wants_target = wants_target or _everything
        self._wants_name = wants_name or _everything
        self._spare_ptx = spare_ptx
        self._keep_images = keep_images
        self._expander = Expander(0)
        self._containers = 0

    @contextmanager
    def guard(self, place: Place, *, may_be_foreign: bool = False) -> Iterator[None]:
        """Turn a failure into one problem, so that the entries around it are still read."""
        try:
            yield
        except InputError as error:
            if not (may_be_foreign and isinstance(error, NoGpuCodeError)):
                self._report(place, str(error))
        except struct.error:
            self._report(place, "truncated or corrupt: a record is not of the size that it must be")
        except MemoryError:
            self._report(place, "there is not enough memory to read it")

    def _report(self, place: Place, problem: str) -> None:
        # Labels hold names from inside the file, and end up on terminals.
        self.contents.problems.append(printable(f"{place.label}: {problem}"))

    def folder(self, path: str) -> None:
        uncompiled = []
        for file_path in self._files_under(path):
            place = Place(file_path, file_path)
            if file_path.lower().endswith((".ptx", ".spv")):
                uncompiled.append(place)
                continue
            with self.guard(place, may_be_foreign=True):
                region = region_of_file(file_path, _MAPPED_IN_FOLDERS_FROM_BYTES)
                self._expander = Expander(len(region.data))
                # The name never decides the format, only whether an unknown one is damage.
                named_as_code = file_path.endswith((".cubin", ".fatbin", ".hsaco", ".zebin"))
                (self._entry if named_as_code else self._binary)(region, place)
        # Beside binaries they are the compiler's intermediate files, and would list twice.
        for place in () if self.sound_modules or self.contents.problems else uncompiled:
            with self.guard(place, may_be_foreign=True):
                self.file(region_of_file(place.label), place)

    def _files_under(self, path: str) -> Iterator[str]:
        """In name order, each file once however many links lead to it."""

        def unreadable(error: OSError) -> None:
            self._report(Place(error.filename), f"cannot be read: {error.strerror}")

        seen = set()
        for folder, folders, names in os.walk(path, onerror=unreadable):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            for name in sorted(names):
                file_path = os.path.join(folder, name)
                real_path = os.path.realpath(file_path)
                if real_path not in seen and os.path.isfile(real_path):
                    seen.add(real_path)
                    yield file_path

    def file(self, region: Region, place: Place) -> None:
        if not region.data:
            raise InputError("empty (0 bytes)")
        self._expander = Expander(len(region.data))
        if self._binary(region, place):
            return
        if len(region.data) > MAX_TEXT_BYTES:
            raise InputError(
                f"it is no GPU binary, and its {len(region.data):,} bytes are over the limit of "
                f"{MAX_TEXT_BYTES >> 20} MiB for text"
            )
        if not self._text(text_bytes(region.data), place):
            raise unrecognised(bytes(region.data[:16]))

    def _text(self, text: bytes, place: Place) -> bool:
        """Read source, PTX or a build log. False if the text is none of them."""
        if text.isspace():
            raise InputError("empty (only white space)")
        if not text or b"\0" in text[:_SNIFFED_BYTES]:
            # No compiler takes NULs, but PowerShell leaves them in a log that it appends to.
            return self._log(text, place)
        source = sources.ptx_file(text, place.path) or sources.source_by_extension(text, place.path)
        # Logs quote source lines, so they must be recognised before the guess by content.
        if source is None and self._log(text, place):
            return True
        source = source or sources.source_by_content(text, place.path)
        if source is not None:
            self._add_source(source, place)
        return source is not None

    def _log(self, text: bytes, place: Place) -> bool:
        from launchcfg.binaries.build_log import read_build_log

        findings = read_build_log(decode_text(text))
        if findings is None:
            return False
        for number, problem in findings.problems:
            self._report(place.inside(f"line {number}"), problem)
        for number, kernel in findings.kernels:
            self.sound_modules += 1
            is_for_device = kernel.target is None or self._wants_target(kernel.target)
            if not (is_for_device and self._wants_name(kernel.name or "")):
                continue
            variant = findings.variants.get(number)
            if variant and self._one_device and self._wants_target(variant.target or ""):
                kernel = variant
            found = with_triton_settings([kernel], place.path) if place.path else [kernel]
            self.contents.add_kernels(found, place.inside(f"line {number}"))
        return True

    def _binary(self, region: Region, place: Place) -> bool:
        """Read any binary form, by its first bytes. False if it has none of their marks."""
        if place.depth > MAX_NESTING:
            raise InputError(f"containers nest more than {MAX_NESTING} deep, which is the limit")
        start = bytes(region.data[:32])
        if start.startswith(elf.MAGIC):
            self._elf(region, place)
        elif start.startswith(fatbin.MAGIC) and place.depth:
            self._fatbin(region, place)
        elif start.startswith(offload_bundle.MAGIC) and place.depth:
            self._bundle(region, place)
        elif start.startswith(offload_bundle.COMPRESSED_MAGIC) and place.depth:
            expanded = offload_bundle.expand_bundle(region, self._expander)
            self._entry(expanded, Place(place.label, None, place.container, place.depth + 1))
        elif start.startswith(host_file.CONTAINER_MAGICS):
            self._containers_in(region, place)  # A dumped section holds several.
        elif start.startswith(archive.MAGIC):
            self._archive(region, place)
        elif start.startswith(patch_tokens.MAGIC):
            self._patch_tokens(region, place)
        elif start.startswith(sources.SPIRV_MAGIC):
            self._add_source(sources.spirv_source(region.data, place.path), place)
        elif host_file.is_pe(region.data):
            for section in host_file.pe_device_sections(region):
                self._containers_in(section, place)
        elif cached := cupy_cache.cached_module(region):
            self._elf(cached, place)
        else:
            refuse_known_foreign(start)
            return False
        return True

    def _entry(self, region: Region, place: Place) -> None:
        """Read what a container says is device code."""
        if not region.data:
            raise InputError("empty (0 bytes)")
        if not self._binary(region, place):
            raise InputError(f"corrupt: not GPU code (it begins {bytes(region.data[:8]).hex(' ')})")

    def _elf(self, region: Region, place: Place) -> None:
        module = elf.Elf(region.data)
        if module.machine == cubin.MACHINE:
            if mended := cupy_cache.with_last_byte(module, region):
                region, module = mended, elf.Elf(mended.data)
            target = cubin.cubin_target(module)
            self._module("cubin", cubin.read_cubin, module, target, region, place)
        elif module.machine == hsaco.MACHINE:
            target = hsaco.hsaco_target(module)
            self._module("hsaco", hsaco.read_hsaco, module, target, region, place)
        elif module.machine == zebin.MACHINE or module.type in zebin.TYPES:
            target = zebin.zebin_target(module)
            self._module("zebin", zebin.read_zebin, module, target, region, place)
        elif module.type in patch_tokens.ELF_TYPES:
            self._patch_tokens(region, place)
        else:
            for section in host_file.elf_device_sections(module, region):
                self._containers_in(section, place)

    def _patch_tokens(self, region: Region, place: Place) -> None:
        program = patch_tokens.device_binary(region.data)
        if program is None:
            spirv = patch_tokens.wrapped_spirv(region.data)
            self._add_source(sources.spirv_source(spirv, None), place)
            return
        target = patch_tokens.patch_token_target(program)
        self._module("patch_tokens", patch_tokens.read_patch_tokens, program, target, region, place)

    def _module(
        self,
        format: ImageFormat,
        read: Callable[[Any, str, Image, Filter], list[Kernel]],
        parsed: elf.Elf | memoryview,
        target: str,
        region: Region,
        place: Place,
    ) -> None:
        if self._wants_target(target):
            if isinstance(parsed, elf.Elf):
                parsed.check_extents()
            image = Image(format, region.fetcher())
            kernels = read(parsed, target, image, self._wants_name)
            if kernels and place.path:
                kernels = with_triton_settings(kernels, place.path)
            if kernels and self._keep_images and region.is_expanded:
                image = Image(format, bytes(region.data))
                kernels = [replace(kernel, image=image) for kernel in kernels]
            self.contents.add_kernels(kernels, place)
        self.sound_modules += 1

    def _add_source(self, source: Source, place: Place) -> None:
        names = sources.entry_names(source)
        if names is None or [name for name in names if self._wants_name(name)]:
            self.contents.add_source(source, place)
        self.sound_modules += 1

    def _containers_in(self, section: Region, place: Place) -> None:
        found = list(host_file.containers_in(section))
        for number, container in enumerate(found, 1):
            if isinstance(container, str):
                self._report(place, container)
                continue
            label = f"{place.label}, module {number}" if len(found) > 1 else place.label
            inner = Place(label, None, None, place.depth + 1)
            with self.guard(inner):
                self._entry(container, inner)

    def _bundle(self, region: Region, place: Place) -> None:
        self._containers += 1
        container = self._containers
        for entry in offload_bundle.compiled_entries(region.data):
            inner = place.inside(entry.id.rpartition("--")[2], container)
            with self.guard(inner):
                self._entry(region.part(entry.offset, entry.size, "the entry"), inner)

    def _fatbin(self, region: Region, place: Place) -> None:
        self._containers += 1
        container = self._containers
        entries, damage = fatbin.fatbin_entries(region)
        cubins = [entry for entry in entries if entry.kind == fatbin.CUBIN]
        wanted = [entry for entry in cubins if self._wants_target(entry.target)]
        self.sound_modules += len(cubins) - len(wanted)
        kernels_before = len(self.contents.kernels)
        for entry in wanted:
            inner = place.inside(entry.target, container)
            with self.guard(inner):
                code = entry.open(self._expander)
                module = elf.Elf(code.data)
                target = cubin.confirmed_target(module, entry.target)
                self._module("cubin", cubin.read_cubin, module, target, code, inner)

        # Every form of a translation unit has the same kernels, so its cubins speak for its PTX.
        has_wanted_kernel = len(self.contents.kernels) > kernels_before
        needs_ptx = not wanted or (self._spare_ptx and has_wanted_kernel and not self._one_device)
        for entry in entries:
            inner = place.inside(entry.target, container)
            if entry.kind == fatbin.PTX and needs_ptx:
                with self.guard(inner):
                    self._add_source(sources.embedded_ptx(entry.open(self._expander).data), inner)
            elif entry.kind not in (fatbin.PTX, fatbin.CUBIN) and not cubins:
                self._report(inner, "only LTO IR, which has no register counts until it is linked")
        if damage:
            self._report(place, damage)

    def _archive(self, region: Region, place: Place) -> None:
        for name, member in list(archive.archive_members(region)):
            inner = place.inside(name)
            with self.guard(inner, may_be_foreign=True):
                # Intel names members by pointer size and GPU, `64.12.55.8`; the rest is padding.
                (self._entry if name.startswith("64.") else self._binary)(member, inner)


def _everything(_: str) -> bool:
    return True
