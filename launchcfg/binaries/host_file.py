"""Executables, libraries and objects: finding the device code that they carry."""

import re
import struct
from collections.abc import Iterator

from launchcfg.binaries import fatbin, offload_bundle
from launchcfg.binaries.elf import SHT_NOBITS, Elf
from launchcfg.binaries.region import NoGpuCodeError, Region, cut
from launchcfg.model.errors import InputError

CONTAINER_MAGICS = (fatbin.MAGIC, offload_bundle.MAGIC, offload_bundle.COMPRESSED_MAGIC)

# Each false start can cost a pass over the rest of the section.
_MAX_FALSE_STARTS = 32
_BITCODE_SECTIONS = ("__CLANG_OFFLOAD_BUNDLE__", ".llvm.offloading")

_PE_HEADER = struct.Struct("<6xH12xH2x")
_PE_SECTION = struct.Struct("<8sI4xII16x")
_PE_NAMES = (b".nv_fatb", b".hip_fat")  # A linked PE file keeps 8 characters of a section's name.


def elf_device_sections(elf: Elf, region: Region) -> list[Region]:
    names = {section.name for section in elf.sections}
    # A linked -rdc program keeps the unlinked code too, whose figures are not final.
    wanted = (".hip_fatbin", ".nv_fatbin" if ".nv_fatbin" in names else "__nv_relfatbin")
    sections = [each for each in elf.sections if each.name in wanted and each.type != SHT_NOBITS]
    if sections:
        elf.check_disjoint(sections)
        return [region.part(each.offset, each.size, f"section {each.name}") for each in sections]
    if ".rocm_kpack_ref" in names:
        raise InputError("its device code was moved out to .kpack archives, which are not read")
    if any(name.startswith(_BITCODE_SECTIONS) for name in names):
        raise InputError(
            "its device code is not linked yet (-fgpu-rdc), so it has no register counts: read "
            "the linked executable or library"
        )
    raise NoGpuCodeError("an ELF file with no GPU code (no .hip_fatbin or .nv_fatbin section)")


def is_pe(data: memoryview) -> bool:
    return bytes(data[:2]) == b"MZ" and bytes(data[_pe_start(data) :][:4]) == b"PE\0\0"


def _pe_start(data: memoryview) -> int:
    return int.from_bytes(data[0x3C:0x40], "little")


def pe_device_sections(region: Region) -> list[Region]:
    data = region.data
    start = _pe_start(data)
    count, optional_bytes = _PE_HEADER.unpack(cut(data, start, _PE_HEADER.size, "the PE header"))
    table_start = start + _PE_HEADER.size + optional_bytes
    table = cut(data, table_start, count * _PE_SECTION.size, "the section table")
    sections = {
        name: region.part(offset, min(used_bytes, stored_bytes), f"section {name.decode()}")
        for name, used_bytes, stored_bytes, offset in _PE_SECTION.iter_unpack(table)
        if name in _PE_NAMES
    }
    if not sections:
        raise NoGpuCodeError("a Windows program with no GPU code")
    return list(sections.values())


def containers_in(section: Region) -> Iterator[Region | str]:
    """Yield the fatbins or bundles that lie end to end, and a complaint for each damaged run."""
    data = section.data
    position = false_starts = 0
    damaged = False
    while found := re.compile(rb"[^\0]").search(data, position):
        position = found.start()
        try:
            size = _container_size(data[position:])
        except InputError as error:
            if not damaged:
                yield f"from byte {position:,} of its GPU code: {error}" if position else str(error)
            damaged = True
            false_starts += 1
            if false_starts == _MAX_FALSE_STARTS:
                yield f"too damaged to read past byte {position:,} of its GPU code"
                return
            position = _next_container(data, position + 1)
            continue
        damaged = False
        yield section.part(position, size, "a container")
        position += size


def _container_size(data: memoryview) -> int:
    start = bytes(data[: len(offload_bundle.MAGIC)])
    if start.startswith(fatbin.MAGIC):
        return fatbin.fatbin_size(data)
    if start.startswith(offload_bundle.MAGIC):
        return offload_bundle.bundle_size(data)
    if start.startswith(offload_bundle.COMPRESSED_MAGIC):
        size = offload_bundle.compressed_bundle_size(data)
        if size is not None:
            return size
        following = re.compile(re.escape(start[:8])).search(data, 8)
        return following.start() if following else len(data)
    raise InputError("corrupt: neither a fatbin nor an offload bundle starts there")


def _next_container(data: memoryview, position: int) -> int:
    found = re.compile(b"|".join(map(re.escape, CONTAINER_MAGICS))).search(data, position)
    return found.start() if found else len(data)
