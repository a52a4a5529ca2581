"""The `__constant__` and `__device__` variables of a cubin or an AMD code object."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from launchcfg.binaries.elf import Elf, Section
from launchcfg.binaries.names import demangle
from launchcfg.model.errors import InputError
from launchcfg.model.kernel import Kernel

_STT_OBJECT = 1
_SHT_RELA, _SHT_NOBITS, _SHT_REL = 4, 8, 9

_SECTIONS = {
    "cubin": (".nv.constant3", ".nv.global", ".nv.global.init"),
    "hsaco": (".bss", ".data", ".rodata", ".data.rel.ro"),
}
_CONSTANT_SECTIONS = (".nv.constant3", ".rodata", ".data.rel.ro")
# String literals, kernel descriptors, and the tables of the vendors' own libraries.
_COMPILERS_OWN = re.compile(r"[$.]|__(unnamed|cuda|nv|hip|oc[km]l|const\.)|.*\.kd$")
_PRIVATE_SCOPE = re.compile(r"_INTERNAL_\w+::|\(anonymous namespace\)::")


@dataclass(frozen=True)
class Variable:
    symbol: str
    name: str
    """As in the source, with its namespaces."""
    size_bytes: int
    offset_bytes: int
    """In a cubin, from the start of its section; in a code object, from the start of the whole."""
    is_constant: bool
    holds_addresses: bool
    """The loader fills in part of it, as for a table of functions."""
    initial: bytes = field(compare=False, repr=False)
    """Empty if it starts as zeros."""

    @property
    def is_zeros(self) -> bool:
        return not (self.initial or self.holds_addresses)


def variables_of(kernel: Kernel) -> tuple[Variable, ...]:
    """Those of the kernel's whole module."""
    image = kernel.image
    if image is None or image.format not in _SECTIONS:
        return ()
    try:
        return _variables(image.format, image.read())
    except struct.error:
        raise InputError("corrupt: the module's relocations are cut short") from None


def relocations(elf: Elf, target: Section | None = None) -> Iterator[tuple[int, str]]:
    """Where the loader writes an address, and whose. With no `target`, the dynamic ones."""
    for section in elf.sections:
        if section.type not in (_SHT_RELA, _SHT_REL):
            continue
        if section.name.partition(".rel")[2].removeprefix("a") != (
            target.name if target else ".dyn"
        ):
            continue
        if section.link >= len(elf.sections):
            raise InputError("corrupt: the relocations' symbols are not in the section table")
        symbols = elf.symbols if target else elf.symbols_in(elf.sections[section.link])
        layout = "<QII8x" if section.type == _SHT_RELA else "<QII"
        for offset, _, index in struct.iter_unpack(layout, elf.section_data(section)):
            yield offset, symbols[index].name if index < len(symbols) else ""


@lru_cache(maxsize=1)  # A sweep asks for each of its launches.
def _variables(format: str, content: bytes) -> tuple[Variable, ...]:
    elf = Elf(content)
    found = {}
    for index, section in enumerate(elf.sections):
        if section.name not in _SECTIONS[format]:
            continue
        patched = [offset for offset, _ in relocations(elf, section if format == "cubin" else None)]
        for symbol in elf.symbols:
            is_data = symbol.section_index == index and symbol.type == _STT_OBJECT and symbol.size
            if not is_data or _COMPILERS_OWN.match(symbol.name):
                continue
            initial = b"" if section.type == _SHT_NOBITS else bytes(elf.symbol_data(symbol))
            found[symbol.name] = Variable(
                symbol=symbol.name,
                name=_PRIVATE_SCOPE.sub("", demangle(symbol.name)),
                size_bytes=symbol.size,
                offset_bytes=symbol.value,
                is_constant=section.name in _CONSTANT_SECTIONS,
                holds_addresses=any(0 <= at - symbol.value < symbol.size for at in patched),
                initial=initial if initial.strip(b"\0") else b"",
            )
    return tuple(found.values())
