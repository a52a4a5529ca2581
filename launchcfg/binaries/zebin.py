"""Intel's zebin: an ELF file whose `.ze_info` section describes the kernels in YAML.

Source: intel/intel-graphics-compiler, IGC/ZEBinWriter/zebin/spec/zeinfo.md.
"""

from collections.abc import Callable
from typing import Any

from launchcfg.binaries.elf import Elf, notes_in
from launchcfg.binaries.intel_parameters import described_parameter
from launchcfg.binaries.intel_targets import intel_target, ip_version_text
from launchcfg.binaries.plain_yaml import parse_plain_yaml
from launchcfg.model.code import Image
from launchcfg.model.errors import InputError
from launchcfg.model.integers import divide_up, whole_number
from launchcfg.model.kernel import Kernel, Parameter

MACHINE = 205
TYPES = range(0xFF11, 0xFF14)
"""Older writers mark a zebin by its ELF type, and put the product family in `e_machine`."""

SPIRV_SECTION_TYPE = 0xFF000009

_PRODUCT_NOTE, _CORE_NOTE, _IP_VERSION_NOTE = 1, 2, 6
_SPILL_SIZE_FROM_VERSION = (1, 39)
# The compiler's holder for functions that are called by address.
PSEUDO_KERNEL = "Intel_Symbol_Table_Void_Program"


def zebin_target(elf: Elf) -> str:
    notes = _compatibility_notes(elf)
    return intel_target(
        ip_version=notes.get(_IP_VERSION_NOTE, 0),
        product=notes.get(_PRODUCT_NOTE, 0),
        core=notes.get(_CORE_NOTE, 0),
    )


def _compatibility_notes(elf: Elf) -> dict[int, int]:
    # Only this section: `.note.intelgt.metrics` is typed as notes and holds none.
    section = elf.section(".note.intelgt.compat")
    if section is None:
        if elf.machine != MACHINE:
            return {_PRODUCT_NOTE: elf.machine}
        raise InputError("corrupt: a zebin that does not say which GPU it is for")
    return {
        note.type: int.from_bytes(note.data[:4], "little")
        for note in notes_in(elf.section_data(section))
    }


def _insisted_ip_version(elf: Elf) -> tuple[str, ...]:
    """On another chip the driver compiles the module's SPIR-V again, if it has kept any."""
    if any(section.type == SPIRV_SECTION_TYPE for section in elf.sections):
        return ()
    notes = _compatibility_notes(elf)
    version = ip_version_text(notes.get(_IP_VERSION_NOTE, 0), notes.get(_PRODUCT_NOTE, 0))
    return (version,) if version else ()


def read_zebin(
    elf: Elf, target: str, image: Image, wants_name: Callable[[str], bool]
) -> list[Kernel]:
    section = elf.section(".ze_info")
    if section is None:
        raise InputError("corrupt: a zebin with no .ze_info section")
    info = parse_plain_yaml(bytes(elf.section_data(section)).rstrip(b"\0"), ".ze_info")
    features = _insisted_ip_version(elf)
    try:
        version = tuple(int(number) for number in info["version"].split("."))
        described = {
            each["name"]: _described_parameters(each.get("args_info") or [])
            for each in info.get("kernels_misc_info") or []
        }
        return [
            _kernel(entry, described.get(entry["name"]), version, target, features, image)
            for entry in info.get("kernels") or []
            if entry["name"] != PSEUDO_KERNEL and wants_name(str(entry["name"]))
        ]
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"corrupt: .ze_info lacks {error}") from None
    except (TypeError, AttributeError, ValueError):
        raise InputError("corrupt: .ze_info has a field of the wrong type") from None


def _kernel(
    entry: dict[str, Any],
    parameters: tuple[Parameter, ...] | None,
    version: tuple[int, ...],
    target: str,
    features: tuple[str, ...],
    image: Image,
) -> Kernel:
    # A key at its default is left out, so a missing size or count is a known 0.
    environment = entry["execution_env"]
    wave_size = whole_number(int(environment["simd_size"]), "simd_size", minimum=1)
    scratch_bytes = sum(
        divide_up(int(buffer["size"]), 1 if buffer.get("is_simt_thread") == "true" else wave_size)
        for buffer in entry.get("per_thread_memory_buffers") or []
    )
    spill_bytes = None if scratch_bytes else 0
    if version >= _SPILL_SIZE_FROM_VERSION:
        spill_bytes = divide_up(int(environment.get("spill_size", 0)), wave_size)
    required: Any = tuple(int(extent) for extent in environment.get("required_work_group_size", ()))
    return Kernel(
        name=entry["name"],
        target=target,
        features=features,
        registers=int(environment["grf_count"]),
        shared_bytes=int(environment.get("slm_size", 0)),
        scratch_bytes=scratch_bytes,
        spill_bytes=spill_bytes,
        wave_size=wave_size,
        barriers=int(environment.get("barrier_count", 0)),
        required_threads=required if any(required) else None,
        parameters=parameters or _payload_parameters(entry.get("payload_arguments") or []),
        image=image,
    )


def _described_parameters(arguments: list[dict[str, str]]) -> tuple[Parameter, ...]:
    return tuple(
        described_parameter(
            str(each.get("name", "")), each.get("address_qualifier", ""), each.get("type_name", "")
        )
        for each in sorted(arguments, key=lambda each: int(each["index"]))
    )


def _payload_parameters(payload: list[dict[str, str]]) -> tuple[Parameter, ...] | None:
    """What is known with no descriptions. The payload leaves out arguments that are never used."""
    parameters = {}
    for each in payload:
        if each["arg_type"] == "arg_byvalue":
            parameters[int(each["arg_index"])] = Parameter(kind="value")
        elif each["arg_type"] == "arg_bypointer":
            space = each.get("addrspace")
            parameters[int(each["arg_index"])] = (
                Parameter(kind="buffer", size_bytes=8)
                if space in ("global", "constant")
                else Parameter(kind="shared" if space == "local" else "other")
            )
    if sorted(parameters) != list(range(len(parameters))):
        return None
    return tuple(parameters[index] for index in sorted(parameters))
