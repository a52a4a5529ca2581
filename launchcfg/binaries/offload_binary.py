"""LLVM's offload binaries, in which OpenMP programs keep an ordinary module for each target.

Source: llvm/Object/OffloadBinary.h, and `containerizeOpenMPSPIRVImage` for Intel's wrapper.
"""

import struct

from launchcfg.binaries.elf import Elf
from launchcfg.binaries.region import Region, cut
from launchcfg.model.errors import InputError

MAGIC = b"\x10\xff\x10\xad"

_HEADER = struct.Struct("<4xIQQQ")
_ENTRY = struct.Struct("<24xQQ")
_INTEL_IMAGE_SECTIONS = "__openmp_offload_spirv_"


def offload_binary_size(data: memoryview) -> int:
    return _header(data)[0]


def images(region: Region) -> list[Region]:
    size, table_start, count = _header(region.data)
    table = cut(region.data, table_start, count * _ENTRY.size, "the offload binary's table")
    found = [
        region.part(at, length, "an offload image") for at, length in _ENTRY.iter_unpack(table)
    ]
    if sum(len(image.data) for image in found) > size:
        raise InputError("corrupt: the offload binary's images overlap")
    return [image for image in found if image.data]


def wrapped_images(elf: Elf, region: Region) -> list[Region]:
    """OpenMP wraps each of Intel's images in a section of an ELF file. Other files have none."""
    sections = [each for each in elf.sections if each.name.startswith(_INTEL_IMAGE_SECTIONS)]
    elf.check_disjoint(sections)
    return [region.part(each.offset, each.size, "an offload image") for each in sections]


def _header(data: memoryview) -> tuple[int, int, int]:
    """Its size, where its entries start, and how many there are."""
    header = cut(data, 0, _HEADER.size, "the offload binary's header")
    version, size, table_start, count = _HEADER.unpack(header)
    if version not in (1, 2):
        raise InputError(f"an offload binary of version {version}; versions 1 and 2 are read")
    cut(data, _HEADER.size, size - _HEADER.size, "the offload binary")
    # Version 1 has one entry, and gives its size in place of the count.
    return size, table_start, 1 if version == 1 else count
