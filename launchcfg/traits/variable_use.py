"""Which of its module's variables a kernel's machine code refers to."""

import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from launchcfg.binaries.elf import STT_FUNC, Elf, Symbol
from launchcfg.binaries.machine_code import machine_code
from launchcfg.binaries.variables import Variable, relocations, variables_of
from launchcfg.model.kernel import Kernel

# From sm_70 an instruction has 16 bytes. `__constant__` data is in bank 3, and the addresses of
# other variables are in bank 4.
_FIRST_WIDE_ARCHITECTURE = 70
_DATA_BANK, _ADDRESS_BANK = 3, 4
_FORMS_WITH_CONSTANT = (3, 5)
_FORMS_WITH_IMMEDIATE = (2, 4)
_BAR, _LDC, _ULDC, _ULDC_INDEXED, _LDCU = 0xB1D, 0xB82, 0xAB9, 0xABB, 0x7AC
_LOAD_BYTES = {2: 2, 3: 2, 4: 4, 5: 8, 6: 16}

# AMD's code adds a literal to the program counter: s_getpc_b64 on gfx9, 10 and 11, then s_add_u32.
_GET_PC, _GET_PC_MASK = (0xBE801C00, 0xBE801F00, 0xBE804700), 0xFF80FFFF
_ADD_LITERAL, _ADD_LITERAL_MASK = 0x8000FF00, 0xFF80FF00


class _ConstantRead(NamedTuple):
    bank: int
    start: int
    end: int
    is_indexed: bool
    """A register is added to those offsets."""


def variables_used(kernel: Kernel) -> tuple[Variable, ...]:
    """Where the code cannot be read, that is all of them."""
    found = kernel._caches.code
    if "variables" not in found:
        found["variables"] = _used(kernel, variables_of(kernel))
    used: tuple[Variable, ...] = found["variables"]
    return used


def _used(kernel: Kernel, variables: tuple[Variable, ...]) -> tuple[Variable, ...]:
    code = variables and machine_code(kernel)
    if not code or kernel.image is None:
        return variables
    elf = Elf(kernel.image.read())
    if kernel.image.format == "hsaco":
        symbols = set(_amd_symbols(elf, kernel.name))
    else:
        architecture = int("".join(filter(str.isdigit, kernel.target or "")) or 0)
        if architecture < _FIRST_WIDE_ARCHITECTURE or len(code) % 16:
            return variables
        symbols = set(_nvidia_symbols(elf, kernel.name, code, variables))
    return tuple(variable for variable in variables if variable.symbol in symbols)


def _nvidia_symbols(
    elf: Elf, name: str | None, code: bytes, variables: Sequence[Variable]
) -> Iterator[str]:
    if text := elf.section(f".text.{name}"):
        yield from (symbol for _, symbol in relocations(elf, text))
    table = elf.section(f".nv.constant{_ADDRESS_BANK}")
    addresses = dict(relocations(elf, table)) if table else {}
    words = list(struct.iter_unpack("<QQ", code))
    reads = [read for word in words if (read := _constant_read(*word))]
    for read in reads:
        if read.bank == _ADDRESS_BANK:
            yield from (each for at, each in addresses.items() if read.start - 8 < at < read.end)

    data = [read for read in reads if read.bank == _DATA_BANK]
    indexed = [read for read in data if read.is_indexed]
    # An unrolled loop has offsets past its array's end, which it never reaches.
    continuations = {read.end for read in indexed}
    data = [read for read in data if not (read.is_indexed and read.start in continuations)]
    # An indexed load may also have its array's start in the register.
    starts = {low >> 32 for low, _ in words if low >> 9 & 7 in _FORMS_WITH_IMMEDIATE} - {0}
    may_hold_start = any(read.start == 0 for read in indexed)
    for each in variables:
        start, end = each.offset_bytes, each.offset_bytes + each.size_bytes
        is_read = any(read.start < end and start < read.end for read in data)
        is_indexed = may_hold_start and each.size_bytes > 8 and start in starts
        if each.is_constant and (is_read or is_indexed):
            yield each.symbol


def _constant_read(low: int, high: int) -> _ConstantRead | None:
    opcode = low & 0xFFF
    if opcode >> 9 not in _FORMS_WITH_CONSTANT or opcode == _BAR:
        return None
    offset = low >> 37 & 0x1FFFF if opcode == _LDCU else low >> 38 & 0xFFFF
    is_load = opcode in (_LDC, _ULDC, _ULDC_INDEXED, _LDCU)
    size_bytes = _LOAD_BYTES.get(high >> 9 & 7, 1) if is_load else 1
    has_register = opcode in (_LDC, _LDCU) and low >> 24 & 0xFF != 0xFF
    is_indexed = has_register or opcode == _ULDC_INDEXED
    return _ConstantRead(low >> 54 & 0x1F, offset, offset + size_bytes, is_indexed)


def _amd_symbols(elf: Elf, name: str | None) -> Iterator[str]:
    """Those that the function refers to, itself or through the functions that it calls."""
    through_table = dict(relocations(elf))
    pending = [symbol for symbol in elf.symbols if symbol.name == name]
    seen = set(pending)
    while pending:
        for address in _amd_addresses(elf, pending.pop()):
            for symbol in elf.symbols:
                is_inside = symbol.section_index and 0 <= address - symbol.value < symbol.size
                if symbol not in seen and (is_inside or through_table.get(address) == symbol.name):
                    seen.add(symbol)
                    pending += [symbol] if symbol.type == STT_FUNC else []
                    yield symbol.name


def _amd_addresses(elf: Elf, function: Symbol) -> Iterator[int]:
    code = elf.symbol_data(function)
    words = struct.unpack_from(f"<{len(code) // 4}I", code)
    counter = None
    for at, word in enumerate(words[:-1]):
        if word & _GET_PC_MASK in _GET_PC:
            counter = function.value + 4 * (at + 1)
        elif counter is not None and word & _ADD_LITERAL_MASK == _ADD_LITERAL:
            yield (counter + words[at + 1]) % 2**32
            counter = None
