"""One kernel's instructions, cut from its module."""

import struct
from bisect import bisect_right
from functools import lru_cache

from launchcfg.binaries.elf import ET_REL, STT_FUNC, Elf
from launchcfg.binaries.patch_tokens import patch_token_code
from launchcfg.model.code import ImageFormat
from launchcfg.model.errors import InputError
from launchcfg.model.kernel import Kernel


def machine_code(kernel: Kernel) -> bytes | None:
    """`None` for a kernel that was typed in or read from a log, or whose code cannot be found.

    A cubin's includes the device functions that it calls, unless built with -rdc; an AMD or Intel
    kernel's includes only those that were inlined.
    """
    if kernel.image is None or kernel.name is None:
        return None
    try:
        code = _functions(kernel.image.format, kernel.image.read()).get(kernel.name)
    except (InputError, struct.error):
        return None
    return bytes(code) if code else None


def compiler_constants(kernel: Kernel) -> memoryview:
    """A cubin kernel's constant bank 2, where ptxas keeps numbers that fit no instruction."""
    assert kernel.image is not None
    return _constant_banks(kernel.image.read()).get(f".nv.constant2.{kernel.name}", memoryview(b""))


@lru_cache(maxsize=1)
def _constant_banks(content: bytes) -> dict[str, memoryview]:
    elf = Elf(content)
    sections = (each for each in elf.sections if each.name.startswith(".nv.constant2."))
    return {section.name: elf.section_data(section) for section in sections}


@lru_cache(maxsize=1)  # Callers go through a module's kernels in turn.
def _functions(format: ImageFormat, content: bytes) -> dict[str, memoryview]:
    if format == "patch_tokens":
        return patch_token_code(memoryview(content))
    elf = Elf(content)
    if format == "hsaco":
        return _amd_functions(elf)
    return {
        section.name.removeprefix(".text."): elf.section_data(section)
        for section in elf.sections
        if section.name.startswith(".text.")
    }


def _amd_functions(elf: Elf) -> dict[str, memoryview]:
    """Assembly written by hand often gives no size, so such a function runs up to the next one."""
    names = {symbol.name for symbol in elf.symbols}
    symbols = [
        symbol
        for symbol in elf.symbols
        if 0 < symbol.section_index < len(elf.sections)
        and (symbol.type == STT_FUNC or f"{symbol.name}.kd" in names)
    ]
    starts = sorted((symbol.section_index, symbol.value) for symbol in symbols)
    functions = {}
    for symbol in symbols:
        if not symbol.size:
            section = elf.sections[symbol.section_index]
            following = bisect_right(starts, (symbol.section_index, symbol.value))
            end = section.size + (0 if elf.type == ET_REL else section.address)
            if following < len(starts) and starts[following][0] == symbol.section_index:
                end = starts[following][1]
            symbol = symbol._replace(size=end - symbol.value)
        functions[symbol.name] = elf.symbol_data(symbol)
    return functions
