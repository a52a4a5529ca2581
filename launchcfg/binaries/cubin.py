"""NVIDIA cubins, in ELF ABI 7 (to CUDA 12) and 8 (CUDA 13, and Blackwell in 12).

NVIDIA does not publish the layout. The attribute names are those that `cuobjdump -elf` prints.
"""

import re
import struct
from collections.abc import Callable, Iterator
from functools import lru_cache
from math import prod

from launchcfg.binaries.elf import ET_REL, STT_FUNC, Elf, Section
from launchcfg.model.code import Image
from launchcfg.model.errors import InputError
from launchcfg.model.integers import Shape
from launchcfg.model.kernel import Kernel, Parameter
from launchcfg.model.notes import OPEN_CLUSTER, RECURSION, UNLINKED_CUBIN

MACHINE = 190

_STO_ENTRY = 0x10
_FORMAT_SIZED = 4

_MAX_THREADS = 0x05
_REQNTID = 0x10
_MIN_STACK_SIZE = 0x12
_KPARAM_INFO = 0x17
_REGCOUNT = 0x2F
_CTA_PER_CLUSTER = 0x3D
_EXPLICIT_CLUSTER = 0x3E
_KPARAM_INFO_V2 = 0x45
_NUM_BARRIERS = 0x4C
_BLOCKS_ARE_CLUSTERS = 0x5B
_COMPAT_ACCELERATOR_TARGET = 0x09

_UNBOUNDED_STACK = 0xFFFFFFFF

# From sm_90 the linker counts the driver's reservation into each shared section that it emits.
RESERVED_SHARED_BYTES = 1024
_RESERVED_FROM_SM = 90

_RECORD = struct.Struct("<BBH")


def reserves_shared(target: str) -> bool:
    return int(target.strip("sm_af")) >= _RESERVED_FROM_SM


def cubin_target(elf: Elf) -> str:
    """`sm_90`, with the `a` or `f` of an architecture- or family-specific build."""
    number = _sm_number(elf)
    if elf.abi_version < 8:
        return f"sm_{number}a" if elf.flags & 0x800 else f"sm_{number}"
    compatibility = dict(_records(elf, elf.section(".nv.compat")))
    if elf.flags & 0x8 or any(compatibility.get(_COMPAT_ACCELERATOR_TARGET, b"")):
        return f"sm_{number}a"
    # Only the command line that ptxas keeps in its tool note tells a family build.
    tool = elf.section(".note.nv.tkinfo")
    if tool and re.search(rb"sm_%df\b" % number, elf.section_data(tool)):
        return f"sm_{number}f"
    return f"sm_{number}"


def confirmed_target(elf: Elf, listed: str) -> str:
    """The target of a cubin that a fatbin lists as `listed`. Either may have the suffix."""
    own = cubin_target(elf) if elf.machine == MACHINE else None
    if own is None or own.rstrip("af") != listed.rstrip("af"):
        raise InputError(f"corrupt: listed as a cubin for {listed}, which it is not")
    return max(own, listed, key=len)


def read_cubin(
    elf: Elf, target: str, image: Image, wants_name: Callable[[str], bool]
) -> list[Kernel]:
    if not elf.symbols:
        raise InputError("corrupt: a cubin with no symbol table")
    entries = {
        symbol.name: index
        for index, symbol in enumerate(elf.symbols)
        if symbol.other & _STO_ENTRY
        and symbol.type == STT_FUNC
        and symbol.section_index
        and wants_name(symbol.name)
    }
    if not entries:
        return []
    elf.check_disjoint([each for each in elf.sections if each.name.startswith(".nv.info")])
    figures = {}
    for attribute, payload in _records(elf, elf.section(".nv.info")):
        if attribute in (_REGCOUNT, _MIN_STACK_SIZE):
            index, value = struct.unpack("<II", payload)
            figures[attribute, index] = value
    return [
        _kernel(
            elf,
            name,
            target,
            image,
            registers=figures.get((_REGCOUNT, index)),
            stack_bytes=figures.get((_MIN_STACK_SIZE, index)),
        )
        for name, index in entries.items()
    ]


def _kernel(
    elf: Elf,
    name: str,
    target: str,
    image: Image,
    *,
    registers: int | None,
    stack_bytes: int | None,
) -> Kernel:
    text, info = elf.section(f".text.{name}"), elf.section(f".nv.info.{name}")
    if text is None or info is None:
        raise InputError(f"corrupt: kernel {name!r:.80} has no code or no attributes")
    if registers is None:
        registers = text.info >> 24 or None  # Where older toolkits keep it; 0 from sm_90.

    attributes = {}
    parameters = {}
    for attribute, payload in _records(elf, info):
        if attribute in (_KPARAM_INFO, _KPARAM_INFO_V2):
            ordinal, parameter = _parameter(attribute, payload)
            parameters[ordinal] = parameter
        else:
            attributes[attribute] = payload

    barriers: int | None = text.flags >> 20 & 0x7F
    if _NUM_BARRIERS in attributes:
        barriers = int.from_bytes(attributes[_NUM_BARRIERS][:4], "little")
    notes = []
    if elf.type == ET_REL:
        notes.append(UNLINKED_CUBIN)
        barriers = barriers or None  # A function that it calls may have one.
    if stack_bytes == _UNBOUNDED_STACK:
        notes.append(RECURSION)
        stack_bytes = None
    if _EXPLICIT_CLUSTER in attributes and _CTA_PER_CLUSTER not in attributes:
        notes.append(OPEN_CLUSTER)
    bound = _shape(attributes.get(_MAX_THREADS))

    return Kernel(
        name=name,
        target=target,
        registers=registers,
        shared_bytes=_declared_shared_bytes(elf, name),
        scratch_bytes=stack_bytes,
        spill_bytes=0 if stack_bytes == 0 else None,
        wave_size=32,
        barriers=barriers,
        max_threads=prod(bound) if bound else None,
        required_threads=_shape(attributes.get(_REQNTID)),
        cluster=_shape(attributes.get(_CTA_PER_CLUSTER)),
        grid_counts_clusters=_BLOCKS_ARE_CLUSTERS in attributes,
        parameters=tuple([parameters[ordinal] for ordinal in sorted(parameters)]),
        notes=tuple(notes),
        image=image,
    )


def _sm_number(elf: Elf) -> int:
    if elf.abi_version > 8:
        raise InputError(f"a cubin of ELF ABI {elf.abi_version}; the newest that is read is 8")
    return (elf.flags >> 8 if elf.abi_version == 8 else elf.flags) & 0xFF


def _declared_shared_bytes(elf: Elf, name: str) -> int:
    section = elf.section(f".nv.shared.{name}")
    if section is None:
        return 0
    reserved = elf.type != ET_REL and _sm_number(elf) >= _RESERVED_FROM_SM
    if reserved and section.size >= RESERVED_SHARED_BYTES:
        return section.size - RESERVED_SHARED_BYTES
    return section.size


def _records(elf: Elf, section: Section | None) -> Iterator[tuple[int, bytes]]:
    """Yield each attribute with its payload, or with the two bytes that hold a small value."""
    if section is None:
        return
    data = bytes(elf.section_data(section))
    position, end = 0, len(data)
    while position < end:
        layout, attribute, size = _RECORD.unpack_from(data, position)
        position += 4
        if layout == _FORMAT_SIZED and position + size <= end:
            yield attribute, data[position : position + size]
            position += size
        elif 0 < layout < _FORMAT_SIZED:
            yield attribute, data[position - 2 : position]
        else:
            raise InputError(f"corrupt: section {section.name!r:.80} has a broken attribute")


@lru_cache(maxsize=1024)
def _parameter(attribute: int, payload: bytes) -> tuple[int, Parameter]:
    ordinal, offset, packed = struct.unpack("<4xHHI", payload)
    if attribute == _KPARAM_INFO:
        size, space = packed >> 18, packed >> 8 & 0xF
    else:
        size, space = packed & 0xFFFF, packed >> 24 & 0xF
    # Only a pointer that the PTX marks `.ptr` has a space: any other 8 bytes could be either.
    if size != 8:
        return ordinal, Parameter(kind="value", offset_bytes=offset, size_bytes=size)
    return ordinal, Parameter(kind="buffer" if space else None, offset_bytes=offset, size_bytes=8)


def _shape(payload: bytes | None) -> Shape | None:
    return None if payload is None else struct.unpack("<III", payload)
