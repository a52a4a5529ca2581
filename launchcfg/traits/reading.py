"""From a kernel to what its machine code shows."""

from collections.abc import Mapping

from launchcfg.binaries.machine_code import machine_code
from launchcfg.model.errors import LaunchcfgError
from launchcfg.model.kernel import Kernel
from launchcfg.traits.analysis import analyse
from launchcfg.traits.blocks.constraints import BlockConstraints, from_metadata
from launchcfg.traits.description import Traits
from launchcfg.traits.program import Program, UnreadableCodeError


def traits_of(kernel: Kernel, scalars: Mapping[int, int] | None = None) -> Traits | None:
    """Read the kernel's machine code. None if it has none, or none that a decoder was tested on.

    `scalars` has values of its parameters, by position. Nothing is cached here:
    a caller that asks often keeps the answer.
    """
    try:
        program = program_of(kernel)
        return None if program is None else analyse(program, _words(kernel, scalars or {}))
    except (UnreadableCodeError, LaunchcfgError):
        return None


def _words(kernel: Kernel, scalars: Mapping[int, int]) -> dict[int, int]:
    """By offset. A 64-bit value is all in its low word, since only its magnitude is followed."""
    words = {}
    for position, parameter in enumerate(kernel.parameters or ()):
        offset = parameter.offset_bytes
        if position in scalars and offset is not None and parameter.size_bytes in (4, 8):
            words[offset] = scalars[position]
            if parameter.size_bytes == 8:
                words[offset + 4] = 0
    return words


def constraints_of(kernel: Kernel) -> BlockConstraints:
    """Which launches the kernel is right for. The kernel keeps the answer."""
    found = kernel._caches.code
    if "constraints" not in found:
        found["constraints"] = _read_constraints(kernel, found.setdefault("traits", {}))
    constraints: BlockConstraints = found["constraints"]
    return constraints


def _read_constraints(kernel: Kernel, traits: dict[object, Traits | None]) -> BlockConstraints:
    """`traits` is the kernel's cache of them, by scalars. Filling it saves decoding again."""
    try:
        program = program_of(kernel)
        if program is not None and () not in traits:
            traits[()] = analyse(program)
    except (UnreadableCodeError, LaunchcfgError):
        program = None
    if program is None or (known := traits[()]) is None:
        return from_metadata(kernel)

    from launchcfg.traits.blocks.finding import from_code

    return from_code(kernel, program, known)


def program_of(kernel: Kernel) -> Program | None:
    if kernel.image is None or kernel.target is None:
        return None
    if kernel.image.format == "cubin":
        from launchcfg.traits import nvidia

        number = kernel.target.removeprefix("sm_").rstrip("af")
        if number.isdecimal() and int(number) in nvidia.TESTED_ARCHITECTURES:
            code = machine_code(kernel)
            return nvidia.decode(code, int(number)) if code else None
    if kernel.image.format == "hsaco":
        from launchcfg.traits import amd_entry

        if kernel.target in amd_entry.TESTED_TARGETS and (code := machine_code(kernel)):
            return amd_entry.program(kernel, kernel.image.read(), code, kernel.target)
    return None
