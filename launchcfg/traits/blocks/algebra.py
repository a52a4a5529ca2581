"""Shifts, bitwise operations, comparisons and choices, kept polynomial wherever they are."""

from collections.abc import Callable

from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.conditions import FALSE, TRUE, Condition, Logic
from launchcfg.traits.blocks.expressions import WORD, Expression, Polynomials, signed

OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "shift_left": lambda a, b: signed(a << (b & 63)),
    "shift_right": lambda a, b: (a & WORD) >> (b & 63),
    "shift_right_signed": lambda a, b: signed(a) >> (b & 63),
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "high": lambda a, b: signed((a & WORD) * (b & WORD) >> 32),
    "high_signed": lambda a, b: signed(a) * signed(b) >> 32,
    "less": lambda a, b: a & WORD < b & WORD,
    "less_signed": lambda a, b: signed(a) < signed(b),
    "equal": lambda a, b: not (a - b) & WORD,
}
"""What each atom of two operands computes."""

# A mask of this many low bits only trims an index to the width of a multiplier or an address.
_WIDE_MASK = (1 << 24) - 1
_LANE_BITS = range(2, 7)
_WAVE_BITS = 5


class Algebra(Polynomials):
    def __init__(self, max_threads: int, is_flat: bool, logic: Logic) -> None:
        super().__init__(max_threads, is_flat)
        self.logic = logic
        self.lanes_along_x = 0
        """The widest wave that the code has divided x into."""
        self.picks: set[Condition] = set()
        """Each test for one thread or one wave, even if it only chooses between values."""
        self._extremes: dict[Expression, tuple[str, bool]] = {}
        """Each minimum and maximum: its test, and whether it is a maximum."""
        self.zero.condition, self.ones.condition = FALSE, TRUE

    def _operation(
        self, op: str, a: Expression, b: Expression, most: int | None = None, sources: int = 0
    ) -> Expression:
        if a.constant is not None and b.constant is not None:
            return self.number(OPERATIONS[op](a.constant, b.constant))
        return self.atom(op, (a, b), a.sources | b.sources | sources, most)

    def add(self, a: Expression, *others: Expression) -> Expression:
        total = super().add(a, *others)
        if total.sources & (src.WITHIN_WAVE | src.ANY_SIZE) and min(total.terms.values()) < 0:
            return self._with_remainder(total)
        return total

    def _with_remainder(self, a: Expression) -> Expression:
        """Write `t - 32 * (t / 32)` as `t & 31`."""
        for atoms, coefficient in a.terms.items():
            if coefficient > 0 or len(atoms) != 1 or atoms[0].op not in ("shift_right", "and"):
                continue
            whole, by = atoms[0].operands
            is_shift = atoms[0].op == "shift_right"
            divisor = 1 << (by.constant or 0) % 32 if is_shift else -(by.constant or 0) % (1 << 31)
            times = -coefficient / divisor if is_shift else -coefficient
            is_there = all(a.terms.get(each) == k * times for each, k in whole.terms.items())
            if is_there and divisor > 1 and not divisor & divisor - 1:
                change = super().add(
                    self.bit_and(whole, self.number(divisor - 1)), self.negate(whole)
                )
                return super().add(
                    a, self.scale(change, int(times)), self.scale(atoms[0], -coefficient)
                )
        return a

    def _split(self, a: Expression, bits: int) -> tuple[Expression, Expression]:
        """q and r with `a == (q << bits) + r`, where q has every term that can go there."""
        low = (1 << bits) - 1
        whole = {atoms: k >> bits for atoms, k in a.terms.items() if not k & low}
        if not whole:
            return self.zero, a
        rest = {atoms: k for atoms, k in a.terms.items() if k & low}
        return self.polynomial(whole), self.polynomial(rest)

    def _within_wave(self, a: Expression, bits: int) -> int:
        """The source to add to `a` split at that bit, if that parts a wave's lanes from it."""
        is_index = a.sources & src.ANY_THREAD and not a.sources & (src.ARGUMENT | src.LOADED)
        if not (is_index and bits in _LANE_BITS and min(a.terms.values()) > 0):
            return 0
        if a.terms.get((self.thread[0],)) == 1 and a.sources & src.ANY_THREAD == src.THREAD[0]:
            self.lanes_along_x = max(self.lanes_along_x, 1 << bits if bits >= _WAVE_BITS else 0)
        return src.WITHIN_WAVE

    def shift_left(self, a: Expression, by: Expression) -> Expression:
        if by.constant is not None:
            return self.scale(a, 1 << (by.constant & 63))
        return self.multiply(a, self._operation("shift_left", self.one, by))

    def shift_right(self, a: Expression, by: Expression, op: str = "shift_right") -> Expression:
        bits = by.constant
        if bits is None or a.constant is not None or not 0 <= bits < 32:
            return self._operation(op, a, by, a.most)
        # The top bits of a word are its sign or a hash, which depend on how it wraps round.
        may_wrap = a.most is None and (bits > 20 or not a.sources & src.NOT_KNOWN)
        if bits == 31 and _is_natural(a) and max(a.terms.values()) <= _WIDE_MASK:
            return self.zero
        whole, rest = (self.zero, a) if may_wrap and bits else self._split(a, bits)
        if rest.most is not None and not rest.most >> bits:
            return whole
        most = None if rest.most is None else rest.most >> bits
        if most is not None:
            op = "shift_right"
        return self.add(whole, self._operation(op, rest, by, most, self._within_wave(rest, bits)))

    def shift_right_signed(self, a: Expression, by: Expression) -> Expression:
        return self.shift_right(a, by, "shift_right_signed")

    def shift_pair_right(self, low: Expression, high: Expression, by: Expression) -> Expression:
        """The low word of a 64-bit shift."""
        if by.constant is not None and by.constant >= 32:
            return self.shift_right(high, self.number(by.constant - 32))
        if low is self.zero and by.constant is not None:
            return self.scale(high, 1 << 32 - (by.constant & 31))
        return self.shift_right(low, by)

    def field(self, a: Expression, start: Expression, width: Expression) -> Expression:
        mask = self.add(self.shift_left(self.one, width), self.ones)
        return self.bit_and(self.shift_right(a, start), mask)

    def signed_field(self, a: Expression, start: Expression, width: Expression) -> Expression:
        if width.constant is None or not 0 < width.constant < 32:
            return self.inexact(a, start, width)
        shifted, sign = self.shift_right(a, start), 1 << width.constant - 1
        if shifted.sources & src.NOT_KNOWN and sign > _WIDE_MASK >> 2:
            return shifted
        if shifted.most is not None and shifted.most < sign:
            return shifted
        raised = self.field(self.add(shifted, self.number(sign)), self.zero, width)
        return self.add(raised, self.number(-sign))

    def high(self, a: Expression, b: Expression, op: str = "high") -> Expression:
        """The high word of a product."""
        a, b = (b, a) if a.constant is not None and b.constant is None else (a, b)
        if a.constant is None and (b.constant or 0) > 0 and (b.constant or 0).bit_count() == 1:
            shift = "shift_right" if op == "high" else "shift_right_signed"
            return self.shift_right(a, self.number(33 - (b.constant or 0).bit_length()), shift)
        if a.most is not None and b.constant is not None and (op == "high" or b.constant >= 0):
            most = OPERATIONS["high"](a.most, b.constant)
            return self._operation("high", a, b, most) if most else self.zero
        return self._operation(op, a, b)

    def high_signed(self, a: Expression, b: Expression) -> Expression:
        return self.high(a, b, "high_signed")

    def bit_not(self, a: Expression) -> Expression:
        if a.condition is not None:
            return self.mask(self.logic.negate(a.condition))
        return self.subtract(self.ones, a)

    def bit_and(self, a: Expression, b: Expression) -> Expression:
        if a.condition is not None and b.condition is not None:
            return self.mask(self.logic.both(a.condition, b.condition))
        a, b = (b, a) if a.constant is not None else (a, b)
        mask = b.constant
        if a is b:
            return a
        if _wraps_negative_index(a, b) or _wraps_negative_index(b, a):
            return self.zero
        if mask is None or a.constant is not None:
            return self._operation("and", a, b, a.most if b.most is None else b.most)
        if mask > 0:
            a = self._split(a, mask.bit_length())[1]
        possible = _possible_bits(a)
        if not possible & mask:
            return self.zero
        lost = possible & ~mask
        if not lost or (mask > 0 and not lost & _WIDE_MASK and a.sources & src.NOT_KNOWN):
            return a
        most = possible & mask if mask > 0 or possible > 0 else None
        split = self._within_wave(a, (mask if mask & 1 else ~mask & mask - 1).bit_length())
        return self._operation("and", a, b, most, split)

    def bit_or(self, a: Expression, b: Expression) -> Expression:
        if a.condition is not None and b.condition is not None:
            return self.mask(self.logic.either(a.condition, b.condition))
        return a if a is b else self._merge_bits("or", a, b)

    def bit_xor(self, a: Expression, b: Expression) -> Expression:
        if a.condition is not None and b.condition is not None:
            unlike = self.logic.choose(a.condition, self.logic.negate(b.condition), b.condition)
            return self.mask(unlike)
        if self.ones in (a, b):
            return self.bit_not(a if b is self.ones else b)
        return self._merge_bits("xor", a, b)

    def _merge_bits(self, op: str, a: Expression, b: Expression) -> Expression:
        left, right = _possible_bits(a), _possible_bits(b)
        # `block << 8 | thread` is meant as a sum, which it is for the blocks that suit the kernel.
        joins = op == "or" and any(
            low.op == "thread" and high.sources & src.ANY_BLOCK and not _possible_bits(high) & 7
            for low, high in ((a, b), (b, a))
        )
        if joins or not left & right:
            return self.add(a, b)
        most = WORD >> 1 if _is_natural(a) and _is_natural(b) else None
        return self._operation(op, a, b, left | right if left | right > 0 else most)

    def mask(self, condition: Condition) -> Expression:
        if condition.order < 0:
            return self.ones if condition is TRUE else self.zero
        found = self.atom("select", (condition, self.ones, self.zero), condition.sources)
        found.condition = condition
        return found

    def truth(self, a: Expression) -> Condition:
        """Where it is not 0."""
        return a.condition or self.logic.negate(self._test("equal", a, self.zero))

    def as_mask(self, a: Expression) -> Expression:
        return a if a.condition else self.mask(self.truth(a))

    def less(self, a: Expression, b: Expression) -> Expression:
        return self.mask(self._test("less", a, b))

    def less_signed(self, a: Expression, b: Expression) -> Expression:
        return self.mask(self._test("less_signed", a, b))

    def equal(self, a: Expression, b: Expression) -> Expression:
        return self.mask(self._test("equal", a, b))

    def _test(self, op: str, a: Expression, b: Expression) -> Condition:
        logic = self.logic
        if a is b:
            return TRUE if op == "equal" else FALSE
        if a.constant is not None:
            if b.constant is not None:
                return TRUE if OPERATIONS[op](a.constant, b.constant) else FALSE
            if op == "equal":
                return self._test(op, b, a)
            if a.constant != (-1 if op == "less" else WORD >> 1):
                return logic.negate(self._test(op, b, self.number(a.constant + 1)))
        if op == "equal" and (a.sources ^ b.sources) & src.ANY_THREAD == sum(src.THREAD):
            # `rank == 0` comes out of the compiler as `(z * size_y + y) * size_x == -x`.
            for difference in (self.subtract(a, b), self.subtract(b, a)):
                if difference is self.rank:
                    return self._test(op, difference, self.zero)
        if b.constant is not None and a.op == "select" and not a.operands[0].is_tangled:
            by, first, second = a.operands
            # Also `slot >= 0` after `slot = keep ? atomicAdd(..) : -1`, which repeats that test.
            sides = [each for each in (first, second) if each.constant is None]
            if not sides or (len(sides) == 1 and sides[0].sources & src.TICKET):
                return logic.choose(by, self._test(op, first, b), self._test(op, second, b))
        if (found := self._test_of_parts(op, a, b)) is not None:
            return found
        if b.constant is not None and op != "equal":
            if b.constant == 0 and (op == "less" or _is_natural(a)):
                return FALSE
            if a.most is not None and a.most < b.constant and a.op != "size":
                return TRUE
        if a.op == "block" and b.op == "grid" and a.operands == b.operands:
            return FALSE if op == "equal" else TRUE
        if op == "less_signed" and a.most is not None and b.most is not None:
            op = "less"
        found = logic.node(self.atom(op, (a, b), a.sources | b.sources), TRUE, FALSE)
        if op == "equal" and b.constant is not None and a.sources & ~src.WITHIN_WAVE in src.INDICES:
            self.picks.add(found)
        return found

    def _test_of_parts(self, op: str, a: Expression, b: Expression) -> Condition | None:
        """Undo the compiler's joining of two tests, as in `max(x, y) < 7` and `(x | y) == 0`."""
        logic, limit = self.logic, b.constant
        if a in self._extremes and self._extremes[a][0] == op:
            join = logic.both if self._extremes[a][1] else logic.either
            return join(*(self._test(op, part, b) for part in a.operands[1:]))
        if b in self._extremes and self._extremes[b][0] == op and a.is_thread_index:
            join = logic.either if self._extremes[b][1] else logic.both
            return join(*(self._test(op, a, part) for part in b.operands[1:]))
        if op == "equal" and limit == 0 and a.op == "and" and a.sources & src.ANY_BLOCK:
            whole, mask = a.operands
            if (mask.constant or 0) < 0 and (-mask.constant).bit_count() == 1:
                return self._test("less", whole, self.negate(mask))
        if a.op != "or" or limit is None or a.sources & src.LOADED:
            return None
        if op == "less_signed":
            join, applies = logic.either, limit == 0
        else:
            join, applies = logic.both, limit == 0 if op == "equal" else limit.bit_count() == 1
        return join(*(self._test(op, part, b) for part in a.operands)) if applies else None

    def select(self, by: Expression, a: Expression, b: Expression) -> Expression:
        return self.choose(self.truth(by), a, b)

    def choose(self, by: Condition, a: Expression, b: Expression) -> Expression:
        if by is TRUE or a is b:
            return a
        if by is FALSE:
            return b
        if a.condition is not None and b.condition is not None:
            return self.mask(self.logic.choose(by, a.condition, b.condition))
        sources = by.sources | a.sources | b.sources
        other = b if a.sources & by.sources & src.ANY_BLOCK else a
        # What a loop carries may be the same index, a few rounds on.
        if (
            a.sources ^ b.sources
        ) & by.sources & src.ANY_BLOCK and other.sources < src.FIRST_CARRIED:
            sources |= src.CLAMPED
        most = None if a.most is None or b.most is None else max(a.most, b.most)
        return self.atom("select", (by, a, b), sources, most)

    def minimum(self, a: Expression, b: Expression) -> Expression:
        # Before code object 5, AMD's block size is the least of itself and the rest of the grid.
        for size, rest in ((a, b), (b, a)):
            if size.op == "size" and rest.sources & src.ANY_GRID:
                axis = size.operands[0]
                if rest is self.multiply(size, self.subtract(self.grid[axis], self.block[axis])):
                    return size
        return self._extreme("less", False, a, b)

    def minimum_signed(self, a: Expression, b: Expression) -> Expression:
        return self._extreme("less_signed", False, a, b)

    def maximum(self, a: Expression, b: Expression) -> Expression:
        return self._extreme("less", True, a, b)

    def maximum_signed(self, a: Expression, b: Expression) -> Expression:
        return self._extreme("less_signed", True, a, b)

    def absolute(self, a: Expression) -> Expression:
        return a if _is_natural(a) else self.maximum_signed(a, self.negate(a))

    def _extreme(self, op: str, is_greater: bool, a: Expression, b: Expression) -> Expression:
        found = self.choose(self._test(op, a, b), *((b, a) if is_greater else (a, b)))
        if (
            found is not a
            and found is not b
            and found.op == "select"
            and not found.sources & src.LOADED
        ):
            self._extremes[found] = op, is_greater
        return found

    def by_table(self, table: Expression, *inputs: Expression) -> Expression:
        """A bitwise function from its truth table, in which the first input is the highest bit."""
        return self._by_table(table.constant or 0, inputs)

    def _by_table(self, table: int, inputs: tuple[Expression, ...]) -> Expression:
        if not inputs:
            return self.ones if table & 1 else self.zero
        first, half = inputs[0], 1 << len(inputs) - 1
        full = (1 << half) - 1
        high, low = table >> half & full, table & full
        if high == low or first is self.zero:
            return self._by_table(low, inputs[1:])
        if high ^ low == full and high != full != low:
            return self.bit_xor(first, self._by_table(low, inputs[1:]))
        if low == 0 or high == 0:
            first = first if high else self.bit_not(first)
            return self.bit_and(first, self._by_table(high | low, inputs[1:]))
        if high == full or low == full:
            first = first if high == full else self.bit_not(first)
            return self.bit_or(first, self._by_table(high & low, inputs[1:]))
        if high & low == low:
            rest = self.bit_and(first, self._by_table(high, inputs[1:]))
            return self.bit_or(rest, self._by_table(low, inputs[1:]))
        return self.bit_or(
            self.bit_and(first, self._by_table(high, inputs[1:])),
            self.bit_and(self.bit_not(first), self._by_table(low, inputs[1:])),
        )


def _is_natural(a: Expression) -> bool:
    """Whether it is made of indices and sizes, and so never negative."""
    return all(
        k > 0 and all(atom.most is not None or atom.op in ("block", "grid") for atom in atoms)
        for atoms, k in a.terms.items()
    )


def _wraps_negative_index(sign: Expression, length: Expression) -> bool:
    """Numba adds `high_word >> 31 & length` to each index, for Python's negative ones."""
    return (
        length.op == "argument"
        and sign.op == "shift_right_signed"
        and sign.operands[1].constant == 31
        and bool(sign.sources & (src.INEXACT | src.ANY_CARRIED))
    )


def _possible_bits(a: Expression) -> int:
    if a.constant is not None:
        return a.constant
    lowest = 0
    for atoms, coefficient in a.terms.items():
        for atom in atoms:
            if atom.op == "and" and (mask := atom.operands[1].constant):
                coefficient *= mask & -mask
        lowest |= coefficient
    above = -(lowest & -lowest)
    return above if a.most is None else above & (1 << a.most.bit_length()) - 1
