"""The parts of little-endian ELF64 that GPU modules and their host files use."""

import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from launchcfg.binaries.region import NoGpuCodeError, cut
from launchcfg.model.cached_attribute import cached_attribute
from launchcfg.model.errors import InputError

MAGIC = b"\x7fELF"

ET_REL = 1
SHT_NOBITS = 8
STT_FUNC = 2

_SHT_PROGBITS, _SHT_SYMTAB, _SHT_NOTE, _SHT_DYNSYM = 1, 2, 7, 11
_PT_NOTE = 4
_SHN_XINDEX = 0xFFFF

_HEADER = struct.Struct("<4sBBxBB7xHH4x8xQQI2xHHHHH")
_SECTION = struct.Struct("<IIQQQQII16x")
_SEGMENT = struct.Struct("<I4xQ16xQ16x")
_SYMBOL = struct.Struct("<IBBHQQ")
_NOTE = struct.Struct("<III")

# Linkers let names share their tails, and NVIDIA lists some sections twice. Much more sharing than
# that only serves to make a small file take quadratic time.
_MAX_SHARING = 16


class Section(NamedTuple):
    name: str
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int


class Symbol(NamedTuple):
    name: str
    info: int
    other: int
    section_index: int
    """0 if it is not defined here."""
    value: int
    size: int

    @property
    def type(self) -> int:
        return self.info & 0xF


class Note(NamedTuple):
    owner: bytes
    type: int
    data: memoryview


class Elf:
    """An ELF file over bytes that are not copied. Its tables are parsed on first use."""

    def __init__(self, data: bytes | memoryview) -> None:
        self.data = memoryview(data)
        header = _HEADER.unpack(cut(self.data, 0, _HEADER.size, "the ELF header"))
        if header[0] != MAGIC:
            raise InputError("not an ELF file")
        if header[1:3] != (2, 1):
            raise NoGpuCodeError("an ELF file that is not 64-bit little-endian, as GPU code is")
        self.os_abi: int = header[3]
        self.abi_version: int = header[4]
        self.type: int = header[5]
        self.machine: int = header[6]
        self.flags: int = header[9]
        self._segment_table: tuple[int, int, int] = header[7], header[10], header[11]
        self._section_table: tuple[int, int, int] = header[8], header[12], header[13]
        self._names_index: int = header[14]

    @cached_attribute
    def sections(self) -> list[Section]:
        offset, entry_size, count = self._section_table
        if not offset:
            return []
        # Past 65,279 sections the real count and index are kept in the first entry.
        first = self._table(_SECTION, offset, entry_size, 1, "the section table")[0]
        rows = self._table(_SECTION, offset, entry_size, count or first[5], "the section table")
        names_index = first[6] if self._names_index == _SHN_XINDEX else self._names_index
        if names_index >= len(rows):
            raise InputError("corrupt: the section names are not in the section table")
        names_offset, names_size = rows[names_index][4:6]
        names = _names(cut(self.data, names_offset, names_size, "the section names"), rows)
        return [Section(name, *row[1:]) for name, row in zip(names, rows, strict=True)]

    @cached_attribute
    def _sections_by_name(self) -> dict[str, Section]:
        return {section.name: section for section in self.sections}

    def section(self, name: str) -> Section | None:
        return self._sections_by_name.get(name)

    def section_data(self, section: Section) -> memoryview:
        if section.type == SHT_NOBITS:
            return self.data[:0]
        return cut(self.data, section.offset, section.size, f"section {section.name!r:.60}")

    @property
    def segment_table_end(self) -> int:
        offset, entry_size, count = self._segment_table
        return offset + entry_size * count

    @property
    def size(self) -> int:
        """Where its last table or section ends, for a file that other data may follow."""
        offset, entry_size, _ = self._section_table
        ends = [each.offset + each.size for each in self.sections if each.type != SHT_NOBITS]
        tables = (_HEADER.size, self.segment_table_end, offset + entry_size * len(self.sections))
        return max(*tables, *ends)

    def check_extents(self) -> None:
        """Refuse a file that is cut short, even if the parts to be read are all there."""
        self._segments()
        for section in self.sections:
            if section.type == _SHT_PROGBITS and section.offset + section.size > len(self.data):
                self.section_data(section)

    def check_disjoint(self, sections: Sequence[Section]) -> None:
        """Refuse sections that are about to be parsed if they cannot all fit in the file."""
        if sum(section.size for section in sections) > len(self.data):
            raise InputError("corrupt: its sections are larger than the file")

    @cached_attribute
    def symbols(self) -> list[Symbol]:
        """The full symbol table in index order, or the dynamic one of a stripped file."""
        tables = {section.type: section for section in self.sections}
        table = tables.get(_SHT_SYMTAB) or tables.get(_SHT_DYNSYM)
        return [] if table is None else self.symbols_in(table)

    def symbols_in(self, table: Section) -> list[Symbol]:
        if table.link >= len(self.sections):
            raise InputError("corrupt: the symbol names are not in the section table")
        count = table.size // _SYMBOL.size
        rows = self._table(_SYMBOL, table.offset, _SYMBOL.size, count, "the symbol table")
        names = _names(self.section_data(self.sections[table.link]), rows)
        return [Symbol(name, *row[1:]) for name, row in zip(names, rows, strict=True)]

    def symbol_data(self, symbol: Symbol) -> memoryview:
        what = f"symbol {symbol.name!r:.60}"
        if not 0 < symbol.section_index < len(self.sections):
            raise InputError(f"corrupt: {what} is in no section")
        section = self.sections[symbol.section_index]
        start = symbol.value - (0 if self.type == ET_REL else section.address)
        if start < 0:
            raise InputError(f"corrupt: {what} lies before its section")
        return cut(self.section_data(section), start, symbol.size, what)

    def notes(self) -> Iterator[Note]:
        """Every note, found through the program headers if the sections were stripped."""
        if self.sections:
            spans = [(each.offset, each.size) for each in self.sections if each.type == _SHT_NOTE]
        else:
            spans = [(offset, size) for kind, offset, size in self._segments() if kind == _PT_NOTE]
        if sum(size for _, size in spans) > len(self.data):
            raise InputError("truncated or corrupt: its notes are larger than the file")
        for offset, size in spans:
            yield from notes_in(cut(self.data, offset, size, "the notes"))

    def _segments(self) -> list[tuple[int, ...]]:
        offset, entry_size, count = self._segment_table
        return self._table(_SEGMENT, offset, entry_size, count, "the program header table")

    def _table(
        self, row: struct.Struct, offset: int, entry_size: int, count: int, what: str
    ) -> list[tuple[int, ...]]:
        if not count:
            return []
        if entry_size != row.size:
            raise InputError(f"corrupt: {what} has entries of {entry_size} bytes, not {row.size}")
        return list(row.iter_unpack(cut(self.data, offset, count * row.size, what)))


def notes_in(data: memoryview) -> Iterator[Note]:
    position = 0
    while position + _NOTE.size <= len(data):
        owner_size, size, kind = _NOTE.unpack_from(data, position)
        position += _NOTE.size
        owner = bytes(cut(data, position, owner_size, "a note's name")).rstrip(b"\0")
        position += (owner_size + 3) & ~3
        yield Note(owner, kind, cut(data, position, size, "a note"))
        position += (size + 3) & ~3


def _names(table: memoryview, rows: list[tuple[int, ...]]) -> list[str]:
    """Look up each row's first field in a string table."""
    strings = bytes(table) + b"\0"
    allowance = _MAX_SHARING * (len(strings) + len(rows) * _SYMBOL.size)
    found: dict[int, str] = {}
    for start in {row[0] for row in rows}:
        end = strings.find(b"\0", start)
        if end < 0:
            raise InputError("corrupt: a name lies outside its string table")
        allowance -= end - start
        if allowance < 0:
            raise InputError("corrupt: its names overlap")
        found[start] = strings[start:end].decode(errors="replace")
    return [found[row[0]] for row in rows]
