"""What AMD's integer operations compute, by their names in `amd_operations.py`.

Each takes the algebra, and then the instruction's source operands in order.
"""

from collections.abc import Callable

from launchcfg.traits.blocks.algebra import Algebra
from launchcfg.traits.blocks.expressions import WORD, Expression

Formula = Callable[..., Expression]


def low_half(g: Algebra, a: Expression) -> Expression:
    return g.bit_and(a, g.number(0xFFFF))


def _reverse(g: Algebra, a: Expression) -> Expression:
    if a.constant is None:
        return g.inexact(a)
    return g.number(int(f"{a.constant & WORD:032b}"[::-1], 2))


def _shift_add(bits: int) -> Formula:
    return lambda g, a, b: g.add(g.scale(a, 1 << bits), b)


ARITHMETIC: dict[str, Formula] = {
    "move": lambda g, a: a,
    "reverse": _reverse,
    "add": lambda g, a, b: g.add(a, b),
    "sub": lambda g, a, b: g.subtract(a, b),
    "subrev": lambda g, a, b: g.subtract(b, a),
    "add3": lambda g, a, b, c: g.add(a, b, c),
    "mul": lambda g, a, b: g.multiply(a, b),
    "mad": lambda g, a, b, c: g.add(g.multiply(a, b), c),
    "mul_hi_u": lambda g, a, b: g.high(a, b),
    "mul_hi_i": lambda g, a, b: g.high_signed(a, b),
    "min_u": lambda g, a, b: g.minimum(a, b),
    "min_i": lambda g, a, b: g.minimum_signed(a, b),
    "max_u": lambda g, a, b: g.maximum(a, b),
    "max_i": lambda g, a, b: g.maximum_signed(a, b),
    "min3": lambda g, a, b, c: g.minimum_signed(g.minimum_signed(a, b), c),
    "max3": lambda g, a, b, c: g.maximum_signed(g.maximum_signed(a, b), c),
    "med3": lambda g, a, b, c: g.maximum_signed(
        g.minimum_signed(a, b), g.minimum_signed(g.maximum_signed(a, b), c)
    ),
    "abs_i": lambda g, a: g.absolute(a),
    "sign_extend": lambda g, a: g.signed_field(a, g.zero, g.number(16)),
    "bfe_u": lambda g, a, b, c: g.field(a, b, c),
    "bfe_i": lambda g, a, b, c: g.signed_field(a, b, c),
    "bfi": lambda g, a, b, c: g.bit_or(g.bit_and(a, b), g.bit_and(g.bit_not(a), c)),
    "lshl": lambda g, a, b: g.shift_left(a, b),
    "lshr": lambda g, a, b: g.shift_right(a, b),
    "ashr": lambda g, a, b: g.shift_right_signed(a, b),
    "lshlrev": lambda g, a, b: g.shift_left(b, a),
    "lshrrev": lambda g, a, b: g.shift_right(b, a),
    "ashrrev": lambda g, a, b: g.shift_right_signed(b, a),
    "alignbit": lambda g, a, b, c: g.inexact(a, c) if a is b else g.shift_pair_right(b, a, c),
    "lshl_add": lambda g, a, b, c: g.add(g.shift_left(a, b), c),
    "add_lshl": lambda g, a, b, c: g.shift_left(g.add(a, b), c),
    "lshl_or": lambda g, a, b, c: g.bit_or(g.shift_left(a, b), c),
    **{f"lshl{bits}_add": _shift_add(bits) for bits in range(1, 5)},
    "and_or": lambda g, a, b, c: g.bit_or(g.bit_and(a, b), c),
    "or3": lambda g, a, b, c: g.bit_or(g.bit_or(a, b), c),
    "xad": lambda g, a, b, c: g.add(g.bit_xor(a, b), c),
    "mov_half": low_half,
    "xor_half": lambda g, a, b: low_half(g, g.bit_xor(a, b)),
    "add_half": lambda g, a, b: low_half(g, g.add(a, b)),
    "sub_half": lambda g, a, b: low_half(g, g.subtract(a, b)),
    "mul_half": lambda g, a, b: low_half(g, g.multiply(a, b)),
    "mad_half": lambda g, a, b, c: low_half(g, g.add(g.multiply(a, b), c)),
    "and_half": lambda g, a, b: low_half(g, g.bit_and(a, b)),
    "or_half": lambda g, a, b: low_half(g, g.bit_or(a, b)),
    "lshlrev_half": lambda g, a, b: low_half(g, g.shift_left(b, a)),
    "lshrrev_half": lambda g, a, b: g.shift_right(low_half(g, b), a),
}

# The scalar forms of these also combine masks of threads.
BITWISE: dict[str, Formula] = {
    "not": lambda g, a: g.bit_not(a),
    "and": lambda g, a, b: g.bit_and(a, b),
    "or": lambda g, a, b: g.bit_or(a, b),
    "xor": lambda g, a, b: g.bit_xor(a, b),
    "and_not": lambda g, a, b: g.bit_and(a, g.bit_not(b)),
    "or_not": lambda g, a, b: g.bit_or(a, g.bit_not(b)),
    "nand": lambda g, a, b: g.bit_not(g.bit_and(a, b)),
    "nor": lambda g, a, b: g.bit_not(g.bit_or(a, b)),
    "xnor": lambda g, a, b: g.bit_not(g.bit_xor(a, b)),
}

COMPARISONS: dict[str, Formula] = {
    "eq": lambda g, a, b: g.equal(a, b),
    "ne": lambda g, a, b: g.bit_not(g.equal(a, b)),
    "lt_u": lambda g, a, b: g.less(a, b),
    "gt_u": lambda g, a, b: g.less(b, a),
    "ge_u": lambda g, a, b: g.bit_not(g.less(a, b)),
    "le_u": lambda g, a, b: g.bit_not(g.less(b, a)),
    "lt_i": lambda g, a, b: g.less_signed(a, b),
    "gt_i": lambda g, a, b: g.less_signed(b, a),
    "ge_i": lambda g, a, b: g.bit_not(g.less_signed(a, b)),
    "le_i": lambda g, a, b: g.bit_not(g.less_signed(b, a)),
    "bitcmp0": lambda g, a, b: g.equal(g.field(a, b, g.one), g.zero),
    "bitcmp1": lambda g, a, b: g.as_mask(g.field(a, b, g.one)),
}
