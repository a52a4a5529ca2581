"""Executables, libraries and objects: finding the sections that carry device code.

Source: Microsoft's "PE Format" for the Windows files.
"""

import re
import struct

from launchcfg.binaries.elf import SHT_NOBITS, Elf
from launchcfg.binaries.region import NoGpuCodeError, Region, cut
from launchcfg.model.errors import InputError

# HIP's; OpenMP's and that of clang's new driver; SYCL's, and HIP's before it is linked.
_SECTIONS = (".hip_fatbin", ".llvm.offloading")
_BUNDLE_SECTIONS = "__CLANG_OFFLOAD_BUNDLE__"
_NOT_FOR_GPUS = r"x86_64|aarch64|fpga|native_cpu"
_CUDA_SECTION, _UNLINKED_CUDA_SECTION = ".nv_fatbin", "__nv_relfatbin"

_COFF_MACHINES = (b"\x64\x86", b"\x64\xaa")  # x86-64 and ARM64
_COFF_HEADER = struct.Struct("<2xH4xIIH2x")
_BIG_OBJECT_HEADER = struct.Struct("<44xIII")
_BIG_OBJECT_ID = bytes.fromhex("c7a1bad1eebaa94baf20faf66aa4dcb8")
_COFF_SECTION = struct.Struct("<8sI4xII16x")
_SYMBOL_BYTES, _BIG_SYMBOL_BYTES = 18, 20
_SHORT_NAME = 8


def elf_device_sections(elf: Elf, region: Region) -> list[Region]:
    names = {section.name for section in elf.sections}
    wanted = _device_names(names)
    sections = [each for each in elf.sections if each.name in wanted and each.type != SHT_NOBITS]
    if sections:
        elf.check_disjoint(sections)
        return [region.part(each.offset, each.size, f"section {each.name}") for each in sections]
    if ".rocm_kpack_ref" in names:
        raise InputError("its device code was moved out to .kpack archives, which are not read")
    if wanted:
        raise NoGpuCodeError("a file of debugging information, whose GPU code was left out")
    raise NoGpuCodeError(
        "an ELF file with no GPU code in the sections of CUDA, HIP, SYCL or OpenMP"
    )


def _device_names(names: set[str], length: int | None = None) -> set[str]:
    """Of a file's section names, cut to `length` characters, those that hold device code."""
    # A linked -rdc program keeps the unlinked code too, whose figures are not final.
    cuda = _CUDA_SECTION if _CUDA_SECTION[:length] in names else _UNLINKED_CUDA_SECTION
    known = {name[:length] for name in (*_SECTIONS, cuda)}
    bundles = {name for name in names if name.startswith(_BUNDLE_SECTIONS[:length])}
    return (names & known) | {name for name in bundles if not re.search(_NOT_FOR_GPUS, name)}


def is_windows_file(data: memoryview) -> bool:
    """A program, a DLL or an object file. An object has no mark but its header's values."""
    is_object = bytes(data[:2]) in _COFF_MACHINES and bytes(data[16:18]) == b"\0\0"
    return is_object or _is_big_object(data) or bool(_pe_header_start(data))


def _is_big_object(data: memoryview) -> bool:
    return data[12:28] == _BIG_OBJECT_ID


def _pe_header_start(data: memoryview) -> int:
    """0 for an object file, which begins with that header."""
    start = int.from_bytes(data[0x3C:0x40], "little")
    marks = bytes(data[:2]), bytes(data[start : start + 4])
    return start + 4 if marks == (b"MZ", b"PE\0\0") else 0


def windows_device_sections(region: Region) -> list[Region]:
    data = region.data
    start = _pe_header_start(data)
    if _is_big_object(data):
        count, symbols_start, symbols = _BIG_OBJECT_HEADER.unpack_from(data)
        table_start, symbol_bytes = _BIG_OBJECT_HEADER.size, _BIG_SYMBOL_BYTES
    else:
        header = cut(data, start, _COFF_HEADER.size, "the PE header")
        count, symbols_start, symbols, optional_bytes = _COFF_HEADER.unpack(header)
        table_start, symbol_bytes = start + len(header) + optional_bytes, _SYMBOL_BYTES
    long_names = data[symbols_start + symbols * symbol_bytes :]
    table = cut(data, table_start, count * _COFF_SECTION.size, "the section table")
    rows = [
        # Only a linked file pads its sections, and says how much of each is used.
        (_short_name(name, long_names), offset, min(used, stored) if start else stored)
        for name, used, stored, offset in _COFF_SECTION.iter_unpack(table)
    ]
    wanted = _device_names({name for name, _, _ in rows}, _SHORT_NAME)
    sections = [
        region.part(at, size, f"section {name}") for name, at, size in rows if name in wanted
    ]
    if not sections:
        raise NoGpuCodeError("a Windows program or object with no GPU code")
    if sum(len(each.data) for each in sections) > len(data):
        raise InputError("corrupt: its sections are larger than the file")
    return sections


def _short_name(name: bytes, long_names: memoryview) -> str:
    """A linked file keeps 8 characters of a name. An object has `/offset` for a longer one."""
    if name.startswith(b"/") and (offset := name[1:].rstrip(b"\0")).isdigit():
        name = bytes(long_names[int(offset) :][:_SHORT_NAME])
    return name.decode(errors="replace")
