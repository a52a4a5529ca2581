"""AMD code objects, v3 to v6: the metadata note and each kernel's descriptor.

Source: LLVM's AMDGPUUsage, "Code Object Metadata" and "Kernel Descriptor".
"""

import re
import struct
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, Literal

from launchcfg.binaries import amd_targets
from launchcfg.binaries.elf import ET_REL, Elf
from launchcfg.model.code import Image
from launchcfg.model.errors import InputError
from launchcfg.model.integers import round_up
from launchcfg.model.kernel import Kernel, Parameter
from launchcfg.model.notes import DYNAMIC_STACK, NO_DESCRIPTOR, UNLINKED_HSACO

MACHINE = 224

_OS_ABI_HSA = 64
_NEWEST_VERSION = 6
_METADATA_NOTE = (b"AMDGPU", 32)
_DESCRIPTOR_SUFFIX = ".kd"
_RSRC1_OFFSET = 48
_SGPR_ENCODING_UNIT = 8

_KINDS: dict[str, Literal["buffer", "value", "shared"]] = {
    "global_buffer": "buffer",
    "by_value": "value",
    "dynamic_shared_pointer": "shared",
}


def hsaco_target(elf: Elf) -> str:
    if elf.os_abi != _OS_ABI_HSA:
        raise InputError("an AMD shader for PAL or Mesa, not a code object for HIP or OpenCL")
    version = elf.abi_version + 2
    if version == 2:
        raise InputError(
            "AMD code object v2 is not supported: rebuild with -mcode-object-version=4 or later"
        )
    if version > _NEWEST_VERSION:
        raise InputError(f"AMD code object v{version}; v3 to v{_NEWEST_VERSION} are read")
    if target := amd_targets.PROCESSORS.get(elf.flags & 0xFF):
        return target
    # A processor newer than the table. The triple's form varies, so it is searched and not split.
    for metadata in _metadata(elf):
        triple = metadata.get("amdhsa.target")
        if isinstance(triple, str) and (found := re.search(r"gfx[0-9a-z-]+", triple)):
            return found[0]
    raise InputError(f"an AMD code object for an unknown processor, {elf.flags & 0xFF:#x}")


def read_hsaco(
    elf: Elf, target: str, image: Image, wants_name: Callable[[str], bool]
) -> list[Kernel]:
    descriptors = {
        symbol.name: symbol for symbol in elf.symbols if symbol.name.endswith(_DESCRIPTOR_SUFFIX)
    }
    # Symbols are far cheaper than metadata, and most modules of a library lack the wanted name.
    if descriptors and not any(
        wants_name(name.removesuffix(_DESCRIPTOR_SUFFIX)) for name in descriptors
    ):
        return []
    unlinked = elf.type == ET_REL and any(
        symbol.name and not symbol.section_index for symbol in elf.symbols
    )
    features = amd_targets.insisted_features(elf, target)

    kernels = []
    has_metadata = False
    try:
        for metadata in _metadata(elf):
            has_metadata = True
            for entry in metadata["amdhsa.kernels"]:
                name = entry[".symbol"].removesuffix(_DESCRIPTOR_SUFFIX)
                # "init" and "fini" kernels are the runtime's to launch.
                if entry.get(".kind", "normal") != "normal" or not wants_name(name):
                    continue
                symbol = descriptors.get(entry[".symbol"])
                descriptor = None if symbol is None else elf.symbol_data(symbol)
                kernels.append(kernel_of(entry, target, features, descriptor, image, unlinked))
    except KeyError as error:
        raise InputError(f"corrupt: its metadata lacks {error}") from None
    except (TypeError, AttributeError):
        raise InputError("corrupt: its metadata has a field of the wrong type") from None
    if not has_metadata:
        raise InputError("corrupt: a code object with no metadata note")
    return kernels


def _metadata(elf: Elf) -> Iterator[dict[str, Any]]:
    """Linking leaves one note for each object that went in."""
    import msgpack

    for note in elf.notes():
        if (note.owner, note.type) != _METADATA_NOTE:
            continue
        try:
            # Skipping builds nothing, so arrays that only claim to be long are refused before
            # `unpackb` reserves room for them.
            skipper = msgpack.Unpacker(max_buffer_size=max(len(note.data), 1))
            skipper.feed(note.data)
            skipper.skip()
            metadata = msgpack.unpackb(note.data[: skipper.tell()], unicode_errors="replace")
        except (ValueError, TypeError, msgpack.UnpackException):
            metadata = None
        if not isinstance(metadata, dict):
            raise InputError("corrupt: its metadata note is not a MessagePack map")
        yield metadata


def kernel_of(
    entry: dict[str, Any],
    target: str,
    features: tuple[str, ...],
    descriptor: memoryview | None,
    image: Image | None,
    unlinked: bool,
) -> Kernel:
    """From one entry of `amdhsa.kernels`, and its descriptor if that was found."""
    registers, wave_size = entry[".vgpr_count"], entry[".wavefront_size"]
    scratch_bytes = entry[".private_segment_fixed_size"]
    wgp_mode = entry.get(".workgroup_processor_mode")  # From v5 only.
    allocated_registers = allocated_scalars = None
    notes = [UNLINKED_HSACO] if unlinked else []
    if entry.get(".uses_dynamic_stack"):
        notes.append(DYNAMIC_STACK)
    if descriptor is None:
        notes.append(NO_DESCRIPTOR)
    else:
        # The compiler pads the descriptor's counts to enforce a cap on waves.
        (rsrc1,) = struct.unpack_from("<I", descriptor, _RSRC1_OFFSET)
        unit = amd_targets.register_encoding_unit(target, wave_size)
        allocated_registers = _padded(registers, rsrc1 & 0x3F, unit)
        if amd_targets.encodes_scalar_registers(target):
            allocated_scalars = _padded(entry[".sgpr_count"], rsrc1 >> 6 & 0xF, _SGPR_ENCODING_UNIT)
        wgp_mode = rsrc1 >> 29 & 1
    if not amd_targets.has_workgroup_processors(target):
        wgp_mode = None
    spills = entry.get(".vgpr_spill_count")

    return Kernel(
        name=entry[".symbol"].removesuffix(_DESCRIPTOR_SUFFIX),
        target=target,
        features=features,
        registers=registers,
        allocated_registers=allocated_registers,
        scalar_registers=entry[".sgpr_count"],
        allocated_scalar_registers=allocated_scalars,
        shared_bytes=entry[".group_segment_fixed_size"],
        scratch_bytes=scratch_bytes,
        # Spills that went to AGPRs are counted too, and take no scratch.
        spill_bytes=None if spills is None else min(4 * spills, scratch_bytes),
        wave_size=wave_size,
        max_threads=entry[".max_flat_workgroup_size"],
        required_threads=_shape(entry.get(".reqd_workgroup_size")),
        cluster=_shape(entry.get(".cluster_dims")),
        wgp_mode=None if wgp_mode is None else bool(wgp_mode),
        parameters=_parameters(entry.get(".args", ())),
        notes=tuple(notes),
        image=image,
    )


def _padded(used: int, steps: int, unit: int) -> int | None:
    """The descriptor's count, which is in units less one, if rounding does not explain it."""
    encoded = (steps + 1) * unit
    return encoded if encoded > round_up(max(used, 1), unit) else None


def _shape(extents: Any) -> Any:
    """All zeros is the documented way to say "any"."""
    return tuple(extents) if extents and any(extents) else None


def _parameters(arguments: list[dict[str, Any]]) -> tuple[Parameter, ...]:
    return tuple(
        [
            _parameter(
                each[".value_kind"],
                each[".offset"],
                each[".size"],
                each.get(".name"),
                each.get(".type_name"),
            )
            for each in arguments
            if not each[".value_kind"].startswith("hidden_")
        ]
    )


@lru_cache(maxsize=4096, typed=True)
def _parameter(
    kind: str, offset: int, size: int, name: str | None, type_name: str | None
) -> Parameter:
    if not all(type(number) is int and number >= 0 for number in (offset, size)):
        raise TypeError
    if not all(isinstance(text, str | None) for text in (name, type_name)):
        raise TypeError
    return Parameter(
        name=name,
        kind=_KINDS.get(kind, "other"),
        type_name=type_name,
        offset_bytes=offset,
        size_bytes=size,
    )
