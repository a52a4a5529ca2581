"""AMD's instruction formats, from the "Microcode Formats" chapter of each ISA manual."""

from functools import cache
from typing import NamedTuple

from launchcfg.traits.program import UnreadableCodeError


class Format(NamedTuple):
    name: str
    prefix: str
    """The top bits of the first word."""
    opcode_shift: int
    opcode_bits: int
    size_bytes: int
    """Without a literal or other extra words."""


def formats_of(generation: int) -> list[Format]:
    """The formats that compute kernels use, longest prefix first."""
    rows = [
        ("SOP1", "101111101", 8, 8, 4),
        ("SOPC", "101111110", 16, 7, 4),
        ("SOPP", "101111111", 16, 7, 4),
        ("SOPK", "1011", 23, 5, 4),
        ("SOP2", "10", 23, 7, 4),
        ("VOP1", "0111111", 9, 8, 4),
        ("VOPC", "0111110", 17, 8, 4),
        ("VOP2", "0", 25, 6, 4),
    ]
    if generation < 10:
        rows += [("SMEM", "110000", 18, 8, 8), ("VOP3", "110100", 16, 10, 8)]
        rows += [("DS", "110110", 17, 8, 8)]
    else:
        rows += [("VOP3", "110101", 16, 10, 8), ("VOP3P", "11001100", 16, 7, 8)]
        rows += [("DS", "110110", 18, 8, 8), ("VOPD", "110010", 22, 4, 8)]
        rows += [("SMEM", "111101", *((18, 8) if generation < 12 else (13, 6)), 8)]
    if generation < 12:
        rows += [("FLAT", "110111", 18, 7, 8), ("BUFFER", "111000", 18, 7, 8)]
    else:
        rows += [("FLAT", "111011", 14, 8, 12), ("BUFFER", "110001", 14, 8, 12)]
    return sorted((Format(*row) for row in rows), key=lambda each: -len(each.prefix))


@cache
def format_of(generation: int, top_bits: int) -> Format:
    """From the top nine bits of an instruction's first word."""
    for form in formats_of(generation):
        if f"{top_bits:09b}".startswith(form.prefix):
            return form
    raise UnreadableCodeError


@cache
def names_in(table: str) -> dict[tuple[str, int], str]:
    """One generation of a table of opcodes, by format and opcode."""
    names = {}
    form = name = ""
    for word in table.split():
        if word[0].isdigit():
            first, _, last = word.partition("-")
            names.update({(form, code): name for code in range(int(first), int(last or first) + 1)})
        elif word.isupper():
            form = word
        else:
            name = word
    return names
