"""Telling the binary formats apart, and walking containers down to their modules."""

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from launchcfg.binaries import (
    archive,
    cubin,
    cupy_cache,
    device_sections,
    elf,
    fatbin,
    file_names,
    host_file,
    hsaco,
    intel_targets,
    offload_binary,
    offload_bundle,
    patch_tokens,
    sources,
    zebin,
)
from launchcfg.binaries.cache_files import with_cache_settings
from launchcfg.binaries.compression import ZSTD_MAGIC, Expander
from launchcfg.binaries.contents import Contents, Place
from launchcfg.binaries.foreign import refuse_known_foreign
from launchcfg.binaries.region import NoGpuCodeError, Region
from launchcfg.model.code import Image, ImageFormat, Source
from launchcfg.model.errors import InputError
from launchcfg.model.kernel import Kernel
from launchcfg.model.printable import printable

Filter = Callable[[str], bool]

# The deepest real case is 5: a static library, an object, a zstd frame, Intel's archive, a member.
MAX_NESTING = 8


class BinaryReader:
    """One reading: its filters, its decompression budget and what it has found.

    `reading.read_contents` explains the options.
    """

    def __init__(
        self,
        contents: Contents,
        wants_target: Filter | None,
        wants_name: Filter | None,
        spare_ptx: bool,
        keep_images: bool,
        name_left_out: bool,
    ) -> None:
        self.contents = contents
        self.sound_modules = 0
        """Those read, or passed over as unwanted."""
        self.is_for_one_device = wants_target is not None
        self.wants_target = wants_target or _everything
        self.wants_name = wants_name or _everything
        self.name_left_out = name_left_out
        self._spare_ptx = spare_ptx
        self._keep_images = keep_images
        self._expander = Expander(0)
        self._containers = 0
        self._spirv_modules: set[bytes] = set()

    @contextmanager
    def guard(self, place: Place, *, may_be_foreign: bool = False) -> Iterator[None]:
        """Turn a failure into one problem, so that the entries around it are still read."""
        try:
            yield
        except InputError as error:
            if not (may_be_foreign and isinstance(error, NoGpuCodeError)):
                self.report(place, str(error))
        except struct.error:
            self.report(place, "truncated or corrupt: a record is not of the size that it must be")
        except MemoryError:
            self.report(place, "there is not enough memory to read it")

    def report(self, place: Place, problem: str) -> None:
        # Labels hold names from inside the file, and end up on terminals.
        self.contents.problems.append(printable(f"{place.label}: {problem}"))

    def leave_out(self, name: str, where: str) -> None:
        if self.name_left_out and self.wants_name(name):
            self.contents.left_out.setdefault(name, where)

    def add_source(self, source: Source, place: Place) -> None:
        names = sources.entry_names(source)
        if names is None or [name for name in names if self.wants_name(name)]:
            self.contents.add_source(source, place)
        self.sound_modules += 1

    def begin_file(self, region: Region) -> None:
        self._expander = Expander(len(region.data))

    def read_binary(self, region: Region, place: Place) -> bool:
        """Read any binary form, by its first bytes. False if it has none of their marks."""
        if place.depth > MAX_NESTING:
            raise InputError(f"containers nest more than {MAX_NESTING} deep, which is the limit")
        start = bytes(region.data[:32])
        if start.startswith(elf.MAGIC):
            self._elf(region, place)
        elif start.startswith(device_sections.CONTAINER_MAGICS):
            if place.depth:
                self._container(region, place)
            else:
                self._section(region, place)  # A dumped section holds several.
        elif start.startswith(archive.MAGIC):
            self._archive(region, place)
        elif start.startswith(patch_tokens.MAGIC):
            self._patch_tokens(region, place)
        elif start.startswith(sources.SPIRV_MAGIC):
            self._spirv(region.data, place)
        elif host_file.is_windows_file(region.data):
            for section in host_file.windows_device_sections(region):
                self._section(section, place)
        elif cached := cupy_cache.cached_module(region):
            self._elf(cached, place)
        else:
            refuse_known_foreign(start)
            return False
        return True

    def read_member(self, name: str, region: Region, place: Place) -> None:
        """Read one file of a folder or an archive, which may well be of another kind.

        Its name never decides the format, only whether content of no known form is damage.
        """
        file_names.refuse_placeholder(name, region.data)
        if file_names.must_be_binary(name, region.data):
            self._entry(region, place)
        else:
            self.read_binary(region, place)

    def _entry(self, region: Region, place: Place) -> None:
        """Read what must be compiled code, since its container or its name says so."""
        if not region.data:
            raise InputError("empty (0 bytes)")
        if not self.read_binary(region, place):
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
        elif wrapped := offload_binary.wrapped_images(module, region):
            for image in wrapped:
                self._entry(image, Place(place.label, depth=place.depth + 1))
        elif module.machine == zebin.MACHINE or module.type in zebin.TYPES:
            target = zebin.zebin_target(module)
            self._module("zebin", zebin.read_zebin, module, target, region, place)
        elif module.type in patch_tokens.ELF_TYPES:
            self._patch_tokens(region, place)
        else:
            for section in host_file.elf_device_sections(module, region):
                self._section(section, place)

    def _patch_tokens(self, region: Region, place: Place) -> None:
        program = patch_tokens.device_binary(region.data)
        if program is None:
            self._spirv(patch_tokens.wrapped_spirv(region.data), place)
            return
        target = patch_tokens.patch_token_target(program)
        self._module("patch_tokens", patch_tokens.read_patch_tokens, program, target, region, place)

    def _spirv(self, data: memoryview, place: Place) -> None:
        source = sources.spirv_source(data, place.path)
        # A SYCL program can hold one module twice: on its own, and in an archive of its builds.
        if source.content not in self._spirv_modules:
            self._spirv_modules.add(source.content)
            self.add_source(source, place)

    def _module(
        self,
        format: ImageFormat,
        read: Callable[[Any, str, Image, Filter], list[Kernel]],
        parsed: elf.Elf | memoryview,
        target: str,
        region: Region,
        place: Place,
    ) -> None:
        def leave_out(name: str) -> bool:
            self.leave_out(name, f"a build for {target}")
            return False

        if self.wants_target(target):
            if isinstance(parsed, elf.Elf):
                parsed.check_extents()
            image = Image(format, region.fetcher())
            kernels = with_cache_settings(read(parsed, target, image, self.wants_name), place.path)
            if kernels and self._keep_images and region.is_expanded:
                image = Image(format, bytes(region.data))
                kernels = [replace(kernel, image=image) for kernel in kernels]
            self.contents.add_kernels(kernels, place)
        elif self.name_left_out:
            read(parsed, target, Image(format, b""), leave_out)
        self.sound_modules += 1

    def _section(self, section: Region, place: Place) -> None:
        found = list(device_sections.images_in(section))
        for number, image in enumerate(found, 1):
            if isinstance(image, str):
                self.report(place, image)
                continue
            label = f"{place.label}, module {number}" if len(found) > 1 else place.label
            self._image(image, Place(label, depth=place.depth + 1))

    def _image(self, image: Region, place: Place) -> None:
        """SYCL and OpenMP keep CPU code and libraries with no kernel among their GPU images."""
        with self.guard(place, may_be_foreign=True):
            if image.data[: len(ZSTD_MAGIC)] == ZSTD_MAGIC:
                image = self._expander.expand_frame(image)
            if bytes(image.data[:2]) == b"//":  # The comment that compilers put before PTX.
                self.add_source(sources.embedded_ptx(image.data), place)
            else:
                self._entry(image, place)

    def _container(self, region: Region, place: Place) -> None:
        start = bytes(region.data[:32])
        inner = Place(place.label, None, place.container, place.depth + 1)
        if start.startswith(fatbin.MAGIC):
            self._fatbin(region, place)
        elif start.startswith(offload_bundle.MAGIC):
            self._bundle(region, place)
        elif start.startswith(offload_bundle.COMPRESSED_MAGIC):
            self._entry(offload_bundle.expand_bundle(region, self._expander), inner)
        else:
            for image in offload_binary.images(region):
                self._image(image, inner)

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
        wanted = [entry for entry in cubins if self.wants_target(entry.target)]
        self.sound_modules += len(cubins) - len(wanted)
        kernels_before = len(self.contents.kernels)
        # Every form of a translation unit has the same kernels, so one speaks for the others.
        for entry in wanted or (cubins[-1:] if self.name_left_out else ()):
            inner = place.inside(entry.target, container)
            with self.guard(inner):
                code = entry.open(self._expander)
                module = elf.Elf(code.data)
                target = cubin.confirmed_target(module, entry.target)
                self._module("cubin", cubin.read_cubin, module, target, code, inner)

        has_wanted_kernel = len(self.contents.kernels) > kernels_before
        needs_ptx = not wanted or (
            self._spare_ptx and has_wanted_kernel and not self.is_for_one_device
        )
        for entry in entries:
            inner = place.inside(entry.target, container)
            if entry.kind == fatbin.PTX and needs_ptx:
                with self.guard(inner):
                    self.add_source(sources.embedded_ptx(entry.open(self._expander).data), inner)
            elif entry.kind not in (fatbin.PTX, fatbin.CUBIN) and not cubins:
                self.report(inner, "only LTO IR, which has no register counts until it is linked")
        if damage:
            self.report(place, damage)

    def _archive(self, region: Region, place: Place) -> None:
        members = list(archive.archive_members(region))
        ip_versions = intel_targets.telling_ip_versions(name for name, _ in members)
        kernels = self.contents.kernels
        for name, member in members:
            inner, first = place.inside(name), len(kernels)
            with self.guard(inner, may_be_foreign=True):
                if name.startswith(intel_targets.MEMBER_PREFIX):
                    self._entry(member, inner)
                else:
                    self.read_member(name, member, inner)
            if version := ip_versions.get(name):
                kernels[first:] = [replace(each, features=(version,)) for each in kernels[first:]]


def _everything(_: str) -> bool:
    return True
