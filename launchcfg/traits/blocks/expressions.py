"""Integer expressions in a normal form: polynomials over atoms.

An atom is an index, a size, an argument, or an operation that no polynomial can express. Equal
expressions are the same object. The low word of a 64-bit value stands for all of it, since no
index that matters here overflows.
"""

from collections.abc import Iterable
from operator import attrgetter
from typing import Any

from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.conditions import Condition

Monomial = tuple["Expression", ...]
Terms = dict[Monomial, int]

WORD = 0xFFFFFFFF
_SIGN = 0x80000000
# Hashes and random number generators would otherwise expand without end.
_MAX_TERMS = 32
_MAX_DEGREE = 6

_SERIAL = attrgetter("serial")


def signed(number: int) -> int:
    return (number + _SIGN & WORD) - _SIGN


class Expression:
    __slots__ = ("condition", "constant", "most", "op", "operands", "serial", "sources", "terms")

    def __init__(self, serial: int, op: str, operands: tuple[Any, ...], sources: int) -> None:
        self.serial = serial
        self.op = op
        """`sum` for a polynomial or a constant. Anything else is an atom."""
        self.operands = operands
        self.sources = sources
        self.terms: Terms = {(self,): 1}
        self.constant: int | None = None
        self.most: int | None = None
        """Its greatest value, if that is known and it is never negative."""
        self.condition: Condition | None = None
        """For a mask, which is -1 where this holds and 0 elsewhere."""

    @property
    def is_thread_index(self) -> bool:
        return self.op in ("thread", "rank")

    def __repr__(self) -> str:
        if self.op == "sum":
            terms = ("*".join([str(k), *map(repr, atoms)]) for atoms, k in self.terms.items())
            return f"({' + '.join(terms) or 0})"
        return f"{self.op}#{self.serial}"


class Polynomials:
    def __init__(self, max_threads: int, is_flat: bool) -> None:
        """`is_flat` says that the code reads no thread index but x, which is then the rank."""
        self._count = 0
        self._known: dict[object, Expression] = {}
        self._numbers: dict[int, Expression] = {}
        self._monomial_sources: dict[Monomial, int] = {(): 0}
        self.zero, self.one, self.ones = self.number(0), self.number(1), self.number(-1)
        self.thread = self._axes("thread", src.THREAD, max_threads - 1)
        self.block = self._axes("block", src.BLOCK, None)
        self.size = self._axes("size", src.SIZE, max_threads)
        self.grid = self._axes("grid", src.GRID, None)
        rank = self.atom("rank", (), src.RANK, max_threads - 1)
        self.rank = self.thread[0] if is_flat else rank

    def _axes(self, name: str, bits: Iterable[int], most: int | None) -> list[Expression]:
        return [self.atom(name, (axis,), bit, most) for axis, bit in enumerate(bits)]

    def fresh(self, op: str, operands: tuple[Any, ...], sources: int) -> Expression:
        """An atom that equals no other."""
        self._count += 1
        return Expression(self._count, op, operands, sources)

    def atom(
        self, op: str, operands: tuple[Any, ...], sources: int, most: int | None = None
    ) -> Expression:
        found = self._known.get((op, operands))
        if found is None:
            found = self._known[op, operands] = self.fresh(op, operands, sources)
            found.most = most
        return found

    def inexact(self, *operands: Expression) -> Expression:
        sources = src.INEXACT
        for each in operands:
            sources |= each.sources
        self._count += 1
        return Expression(self._count, "inexact", operands, sources)

    def number(self, value: int) -> Expression:
        found = self._numbers.get(value)
        if found is None:
            wrapped = signed(value)
            if wrapped != value:
                return self.number(wrapped)
            found = self._numbers[value] = self.fresh("sum", (), 0)
            found.terms = {(): value} if value else {}
            found.constant = value
            found.most = value if value >= 0 else None
        return found

    def polynomial(self, terms: Terms) -> Expression:
        """The terms have no coefficient of 0, and are not changed afterwards."""
        if len(terms) <= 1:
            atoms, coefficient = next(iter(terms.items()), ((), 0))
            if not atoms:
                return self.number(coefficient)
            if coefficient == len(atoms) == 1:
                return atoms[0]
        key = frozenset(terms.items())
        found = self._known.get(key)
        if found is None:
            sources, known = 0, self._monomial_sources
            for atoms in terms:
                sources |= known[atoms] if atoms in known else self.sources_of(atoms)
            if len(terms) > _MAX_TERMS:
                return self.fresh("inexact", (), sources | src.INEXACT)
            found = self._known[key] = self.fresh("sum", (), sources)
            found.terms = terms
            found.most = None if sources & src.NOT_KNOWN else _greatest(terms)
        return found

    def sources_of(self, atoms: Monomial) -> int:
        sources = self._monomial_sources.get(atoms)
        if sources is None:
            sources = 0
            for atom in atoms:
                sources |= atom.sources
            if len(atoms) > 1 and sources & src.ANY_SIZE:
                for block, size, scaled in zip(src.BLOCK, src.SIZE, src.SCALED, strict=True):
                    # Not `size * (block / size)`, which counts the rounds of a loop.
                    has_block = any(atom.sources & (block | size) == block for atom in atoms)
                    sources |= scaled if has_block and sources & size else 0
                if sources & (src.ANY_BLOCK | src.ANY_GRID):
                    sources &= ~src.ANY_SIZE
            self._monomial_sources[atoms] = sources
        return sources

    def add(self, a: Expression, *others: Expression) -> Expression:
        terms = None
        for other in others:
            if other is not self.zero:
                terms = dict(a.terms) if terms is None else terms
                for atoms, coefficient in other.terms.items():
                    if total := (terms.get(atoms, 0) + coefficient + _SIGN & WORD) - _SIGN:
                        terms[atoms] = total
                    else:
                        del terms[atoms]
        if terms is None:
            return a
        found = self.polynomial(terms)
        if found.sources & src.SIZE[0] and found.sources & (src.THREAD[1] | src.THREAD[2]):
            return self._with_rank(found)
        return found

    def _with_rank(self, a: Expression) -> Expression:
        """Write `y * size_x + x` as the rank, so that a block's shape does not matter to it."""
        (x, y, z), (size_x, size_y, _) = self.thread, self.size
        terms = dict(a.terms)
        for first, factors in ((x, (y, size_x)), (self.rank, (z, size_x, size_y))):
            for atoms, coefficient in list(terms.items()):
                rest = tuple(atom for atom in atoms if atom is not first)
                partner, merged = monomial(*rest, *factors), monomial(*rest, self.rank)
                if len(rest) == len(atoms) - 1 and terms.get(partner) == coefficient:
                    del terms[partner], terms[atoms]
                    if total := terms.pop(merged, 0) + coefficient:
                        terms[merged] = total
        return self.polynomial(terms)

    def negate(self, a: Expression) -> Expression:
        return self.scale(a, -1)

    def subtract(self, a: Expression, b: Expression) -> Expression:
        return self.add(a, self.scale(b, -1))

    def scale(self, a: Expression, factor: int) -> Expression:
        if factor == 1:
            return a
        return self.polynomial(
            {atoms: total for atoms, k in a.terms.items() if (total := signed(k * factor))}
        )

    def multiply(self, a: Expression, b: Expression) -> Expression:
        if b.constant is not None:
            return self.scale(a, b.constant)
        if a.constant is not None:
            return self.scale(b, a.constant)
        if len(a.terms) * len(b.terms) > _MAX_TERMS:
            return self.inexact(a, b)
        terms: Terms = {}
        for left, j in a.terms.items():
            for right, k in b.terms.items():
                atoms = monomial(*left, *right)
                if len(atoms) > _MAX_DEGREE:
                    return self.inexact(a, b)
                terms[atoms] = signed(terms.get(atoms, 0) + j * k)
        return self.polynomial({atoms: k for atoms, k in terms.items() if k})


def monomial(*atoms: Expression) -> Monomial:
    return tuple(sorted(atoms, key=_SERIAL))


def _greatest(terms: Terms) -> int | None:
    total = 0
    for atoms, coefficient in terms.items():
        if coefficient < 0:
            return None
        for atom in atoms:
            if atom.most is None:
                return None
            coefficient *= atom.most
        total += coefficient
    return total if total < _SIGN else None
