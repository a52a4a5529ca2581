"""Intel's patch tokens, which drivers of 2022 and before write by default.

Source: intel/intel-graphics-compiler, IGC/AdaptorOCL/ocl_igc_shared/executable_format/.
"""

import struct
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise

from launchcfg.binaries.elf import Elf
from launchcfg.binaries.intel_parameters import described_parameter
from launchcfg.binaries.intel_targets import intel_target
from launchcfg.binaries.region import cut
from launchcfg.binaries.zebin import PSEUDO_KERNEL, SPIRV_SECTION_TYPE
from launchcfg.model.code import Image
from launchcfg.model.errors import InputError
from launchcfg.model.integers import divide_up, whole_number
from launchcfg.model.kernel import Kernel, Parameter

MAGIC = b"CTNI"
ELF_TYPES = range(0xFF01, 0xFF05)
"""The driver's wrapper, from source to executable. Only the last holds device code."""

_DEVICE_BINARY_SECTION_TYPE = 0xFF000005

_PROGRAM = struct.Struct("<4s4xI4xI4xI")
_KERNEL = struct.Struct("<12x7I")
_TOKEN = struct.Struct("<II")
_ARGUMENT = struct.Struct("<6I")

_LOCAL_SURFACE = 15
_SCRATCH_SLOTS = (18, 55)
_EXECUTION_ENVIRONMENT = 23
_ARGUMENT_INFO = 26
_PRIVATE_MEMORY = 38

# Words of the execution environment.
_SIMD_SIZE, _BARRIERS, _GRF_COUNT = 3, 5, 20


def device_binary(data: memoryview) -> memoryview | None:
    """The program itself, from the driver's ELF wrapper or from bare tokens."""
    return data if data[: len(MAGIC)] == MAGIC else _section(data, _DEVICE_BINARY_SECTION_TYPE)


def wrapped_spirv(data: memoryview) -> memoryview:
    """What a wrapper with no device code holds, such as a fat archive's `generic_ir`."""
    spirv = _section(data, SPIRV_SECTION_TYPE)
    if spirv is None:
        raise InputError("an Intel program that is not built for any GPU yet")
    return spirv


def _section(data: memoryview, section_type: int) -> memoryview | None:
    elf = Elf(data)
    return next(
        (elf.section_data(each) for each in elf.sections if each.type == section_type), None
    )


def patch_token_target(program: memoryview) -> str:
    return intel_target(core=_program_header(program)[0])


def read_patch_tokens(
    program: memoryview, target: str, image: Image, wants_name: Callable[[str], bool]
) -> list[Kernel]:
    return [
        _kernel(name, tokens, target, image)
        for name, _, tokens in _kernels(program)
        if name != PSEUDO_KERNEL and wants_name(name)
    ]


def patch_token_code(data: memoryview) -> dict[str, memoryview]:
    program = device_binary(data)
    return {} if program is None else {name: code for name, code, _ in _kernels(program)}


def _program_header(program: memoryview) -> tuple[int, int, int]:
    magic, core, count, token_bytes = _PROGRAM.unpack(
        cut(program, 0, _PROGRAM.size, "the program header")
    )
    if magic != MAGIC:
        raise InputError("corrupt: its device binary is not patch tokens")
    return core, count, token_bytes


def _kernels(program: memoryview) -> Iterator[tuple[str, memoryview, memoryview]]:
    """Each kernel's name, code and tokens."""
    _, count, token_bytes = _program_header(program)
    position = _PROGRAM.size + token_bytes
    for _ in range(count):
        name_bytes, token_bytes, *heap_bytes, code_bytes = _KERNEL.unpack(
            cut(program, position, _KERNEL.size, "a kernel header")
        )
        position += _KERNEL.size
        body = cut(program, position, name_bytes + sum(heap_bytes) + token_bytes, "a kernel")
        position += len(body)
        code = body[name_bytes:][: min(code_bytes, heap_bytes[0])]
        yield _text(body[:name_bytes]), code, body[len(body) - token_bytes :]


def _tokens(data: memoryview) -> Iterator[tuple[int, memoryview]]:
    position = 0
    while position < len(data):
        token, size = _TOKEN.unpack_from(data, position)
        yield token, cut(data, position + _TOKEN.size, size - _TOKEN.size, f"token {token}")
        position += size


def _kernel(name: str, data: memoryview, target: str, image: Image) -> Kernel:
    tokens = {}
    parameters = {}
    for token, payload in _tokens(data):
        tokens[token] = payload
        if token == _ARGUMENT_INFO:
            parameters[_word(payload, 0)] = _parameter(payload)
    if _EXECUTION_ENVIRONMENT not in tokens:
        raise InputError(f"corrupt: kernel {name!r:.80} has no execution environment")
    environment = tokens[_EXECUTION_ENVIRONMENT]
    wave_size = whole_number(_word(environment, _SIMD_SIZE), "the SIMD size", minimum=1)
    x, y, z = (_word(environment, axis) for axis in range(3))

    # Scratch is per wave, and so is private memory unless the token's next word says per thread.
    wave_bytes = sum(_word(tokens[slot], 1) for slot in _SCRATCH_SLOTS if slot in tokens)
    if private := tokens.get(_PRIVATE_MEMORY):
        per_thread = len(private) < 20 or _word(private, 4)
        wave_bytes += _word(private, 3) * (wave_size if per_thread else 1)

    return Kernel(
        name=name,
        target=target,
        registers=_word(environment, _GRF_COUNT),
        shared_bytes=_word(tokens[_LOCAL_SURFACE], 1) if _LOCAL_SURFACE in tokens else 0,
        scratch_bytes=divide_up(wave_bytes, wave_size),
        spill_bytes=None if wave_bytes else 0,
        wave_size=wave_size,
        barriers=_word(environment, _BARRIERS),
        required_threads=(x, y or 1, z or 1) if x else None,
        parameters=tuple(parameters[index] for index in sorted(parameters)),
        image=image,
    )


def _parameter(payload: memoryview) -> Parameter:
    _, *sizes = _ARGUMENT.unpack_from(payload)
    bounds = pairwise(accumulate(sizes, initial=_ARGUMENT.size))
    address_space, _, name, typed, _ = (_text(payload[start:end]) for start, end in bounds)
    return described_parameter(name, address_space, typed)


def _word(payload: memoryview, index: int) -> int:
    return int.from_bytes(cut(payload, 4 * index, 4, "a token's field"), "little")


def _text(data: memoryview) -> str:
    return bytes(data).partition(b"\0")[0].decode(errors="replace")
