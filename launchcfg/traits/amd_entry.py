"""What an AMD kernel's registers hold on entry.

Source: LLVM's AMDGPUUsage, "Kernel Descriptor" and "Initial Kernel Execution State".
"""

import struct
from functools import lru_cache

from launchcfg.binaries.elf import Elf
from launchcfg.model.integers import round_up
from launchcfg.model.kernel import Kernel
from launchcfg.traits import amd, values
from launchcfg.traits.program import Program, UnreadableCodeError
from launchcfg.traits.values import Value

TESTED_TARGETS = {
    "gfx803": 8,
    **dict.fromkeys(("gfx900", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950"), 9),
    **dict.fromkeys(("gfx1010", "gfx1030", "gfx1031", "gfx1032"), 10),
    **dict.fromkeys(("gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151"), 11),
    **dict.fromkeys(("gfx1200", "gfx1201"), 12),
}

_DESCRIPTOR = struct.Struct("<52xIH6x")  # COMPUTE_PGM_RSRC2, and which user registers it wants.
# In the order of their enable bits: how many scalar registers each takes, and what it is.
_USER_REGISTERS = ((4, 0), (2, values.DISPATCH_POINTER), (2, 0), (2, values.ARGUMENTS_POINTER))
_TTMP7, _TTMP9 = 115, 117
_ABI_OF_V5 = 3


def program(kernel: Kernel, content: bytes, code: bytes, target: str) -> Program:
    generation = TESTED_TARGETS[target]
    abi_version, descriptors = _descriptors(content)
    descriptor = descriptors.get(f"{kernel.name}.kd", b"")
    if len(descriptor) != _DESCRIPTOR.size:
        raise UnreadableCodeError
    settings, wanted = _DESCRIPTOR.unpack(descriptor)
    initial = {}
    register = 0
    for bit, (count, pointer) in enumerate(_USER_REGISTERS):
        if wanted >> bit & 1:
            if pointer:
                initial[register] = Value(pointer, constant=0)
            register += count
    blocks = [each for axis, each in enumerate(values.BLOCK_VALUES) if settings >> 7 + axis & 1]
    threads = values.THREAD_VALUES[: (settings >> 11 & 3) + 1]
    if generation >= 12:
        initial |= {_TTMP9: values.BLOCK_VALUES[0], _TTMP7: values.mixed(blocks[1:])}
    else:
        initial.update(enumerate(blocks, settings >> 1 & 31))
    initial.update(enumerate(threads, amd.VECTOR))
    if len(threads) > 1 and (generation >= 11 or target in ("gfx90a", "gfx942", "gfx950")):
        initial[amd.VECTOR] = Value(values.PACKED_THREAD_INDEX | values.THREAD_X, x=1)
    # x is always supplied, but y and z only to a kernel that reads them.
    declared = values.mixed((*blocks, *threads)).sources & ~(values.THREAD_X | values.BLOCK_X)
    ends = [(each.offset_bytes or 0) + (each.size_bytes or 0) for each in kernel.parameters or ()]
    hidden = round_up(max(ends, default=0), 8) if abi_version >= _ABI_OF_V5 else None
    return Program(amd.decode(code, generation), initial, declared, hidden, code, generation)


@lru_cache(maxsize=1)  # Callers go through a module's kernels in turn.
def _descriptors(content: bytes) -> tuple[int, dict[str, memoryview]]:
    elf = Elf(content)
    found = [each for each in elf.symbols if each.name.endswith(".kd") and each.section_index]
    return elf.abi_version, {each.name: elf.symbol_data(each) for each in found}
