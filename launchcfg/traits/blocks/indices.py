"""The expressions that a kernel indexes global memory with, or tests, by its thread and block."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from typing import NamedTuple

from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.conditions import Condition
from launchcfg.traits.blocks.constraints import LARGEST_BLOCK
from launchcfg.traits.blocks.evaluation import Evaluator
from launchcfg.traits.blocks.expressions import Expression, Monomial, Terms
from launchcfg.traits.blocks.machine import Access, Machine

_MAX_ALTERNATIVES = 5
_WIDEST_WAVE = 64
_VARYING = src.ANY_THREAD | src.ANY_BLOCK | src.ANY_CARRIED
_OF_THE_LAUNCH = _VARYING | src.ANY_SIZE | src.ANY_GRID | src.BLOCK_DATA


class Digit(NamedTuple):
    """A term `stride * unit * atom`, whose atom is one thread index or a function of one."""

    axis: int
    atom: Expression
    unit: Monomial
    stride: int


@dataclass(eq=False)
class Index:
    """Expressions that differ only by an offset that is the same for the whole grid."""

    terms: Terms
    is_address: bool
    sources: int
    digits: list[Digit]
    offsets: list[Terms] = field(default_factory=list)
    accesses: list[Access] = field(default_factory=list)


class Indices:
    def __init__(self, machine: Machine) -> None:
        self._machine, self.algebra = machine, machine.algebra
        self.is_counter = machine.is_counter
        self._evaluator = cache(self._evaluator_along)
        self.threads_passing = cache(self._threads_passing)
        self._grouped: dict[object, Index] = {}
        self._forms = cache(self._forms_of)
        self._seen: set[object] = set()
        for access in machine.memory:
            self._add(access.address, access, is_address=True)
        for access in (*machine.memory, *machine.shared):
            for condition in (access.guard, *(loop.repeats for loop in access.loops)):
                for node in condition.nodes() if self._is_new(condition) else ():
                    self._add_operands(node.test, access)
        self.all = list(self._grouped.values())
        self._stepped = {
            (axis, self._pointer(index))
            for index in self.all
            for axis in range(4)
            if self._follows_size(index, axis) and index.sources & src.INDICES[axis]
        }

    def _is_new(self, key: object) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _add(self, a: Expression, access: Access, *, is_address: bool) -> None:
        algebra = self.algebra
        if not self._machine.sources(a) & (src.ANY_THREAD | src.ANY_BLOCK):
            return
        # Unrolled code has many accesses that differ only by a number.
        constant = a.terms.get((), 0)
        base = algebra.add(a, algebra.number(-constant))
        for index, offset in self._forms(base, is_address):
            index.offsets.append({**offset, (): offset.get((), 0) + constant})
            if self._is_new((index, access.guard, access.kind)):
                index.accesses.append(access)
                for atom in chain.from_iterable(index.terms):
                    self._add_operands(atom, access)

    def _forms_of(self, a: Expression, is_address: bool) -> list[tuple[Index, Terms]]:
        machine, algebra, found = self._machine, self.algebra, []
        for each in self._alternatives(machine.linear(a)):
            terms = {
                atoms: k
                for atoms, k in each.terms.items()
                if algebra.sources_of(atoms) & _OF_THE_LAUNCH
                or (is_address and len(atoms) == k == 1)
            }
            whole = algebra.polynomial(terms)
            if (whole, is_address) not in self._grouped:
                self._grouped[whole, is_address] = Index(
                    terms, is_address, machine.sources(whole), [*self._digits(terms)]
                )
            offset = {atoms: k for atoms, k in each.terms.items() if atoms not in terms}
            found.append((self._grouped[whole, is_address], offset))
        return found

    def _add_operands(self, atom: Expression, access: Access) -> None:
        """An index may be inside a division or a comparison."""
        if not (self._machine.sources(atom) & src.ANY_THREAD and self._is_new(atom)):
            return
        operands = [each for each in atom.operands if isinstance(each, Expression)]
        if atom.op.startswith("less"):
            operands = [self.algebra.subtract(*operands)]
        elif atom.sources & src.GATHERED:
            return
        for each in operands:
            self._add(each, access, is_address=False)

    def _alternatives(self, a: Expression) -> list[Expression]:
        """With each choice made both ways, as after a loop that may not have run."""
        algebra, found = self.algebra, [a]
        for each in found:
            choices = (atoms[0] for atoms in each.terms if len(atoms) == 1 and _is_open(atoms[0]))
            if len(found) < _MAX_ALTERNATIVES and (choice := next(choices, None)):
                for side in choice.operands[1:]:
                    change = algebra.subtract(self._machine.linear(side), choice)
                    found.append(algebra.add(each, algebra.scale(change, each.terms[choice,])))
        return found

    def _pointer(self, index: Index) -> frozenset[Monomial]:
        return frozenset(
            atoms
            for atoms, k in index.terms.items()
            if k == 1 and len(atoms) == 1 and atoms[0].op == "argument"
        )

    def _follows_size(self, index: Index, axis: int) -> bool:
        sizes = src.ANY_SIZE if axis == src.TOTAL else src.SIZE[axis]
        return bool(index.sources & sizes)

    def is_stepped(self, index: Index, axis: int) -> bool:
        """Whether it, or another access to its array, moves on by the block's size."""
        return self._follows_size(index, axis) or (axis, self._pointer(index)) in self._stepped

    def _digits(self, terms: Terms) -> Iterator[Digit]:
        for atoms, coefficient in terms.items():
            varying = [atom for atom in atoms if atom.sources & _VARYING]
            own = varying[0].sources & ~src.WITHIN_WAVE if len(varying) == 1 else 0
            if own in src.INDICES:
                unit = tuple(atom for atom in atoms if atom is not varying[0])
                yield Digit(src.INDICES.index(own), varying[0], unit, coefficient)

    def _evaluator_along(self, axis: int) -> Evaluator:
        x, y, z = (LARGEST_BLOCK if each == axis % src.TOTAL else 1 for each in range(3))
        return Evaluator(self._machine, (x, y, z), src.INDICES[axis])

    def threads_to(self, digit: Digit, steps: int) -> int | None:
        """How many threads it takes for the digit to run through so many steps, if it does."""
        values = self._evaluator(digit.axis).value(digit.atom)
        if isinstance(values, int):
            return None
        if values[0] + steps in values:
            return values.index(values[0] + steps)
        still_rises = values[-1] > values[LARGEST_BLOCK // 2 - 1]
        return LARGEST_BLOCK if still_rises and values[0] + steps == values[-1] + 1 else None

    def values_of(self, digits: list[Digit]) -> list[int]:
        """The sum of digits of one axis, for each thread along it."""
        total = self._evaluator(digits[0].axis).total({(d.atom,): d.stride for d in digits})
        return [] if isinstance(total, int) else total

    def _threads_passing(self, guard: Condition, axis: int) -> range:
        """From the first thread along the axis that a guard lets in, to the last."""
        own = self._machine.tests_of(src.INDICES[axis])(guard)
        passing = 1 if own.order < 0 else self._evaluator(axis).truth(own)
        if isinstance(passing, int) or True not in passing:
            return range(LARGEST_BLOCK)
        return range(passing.index(True), len(passing) - passing[::-1].index(True))

    def thread_limit(self, guard: Condition, axis: int) -> int | None:
        """How many threads it takes to reach the last one. One of each wave is no limit."""
        limit = self.threads_passing(guard, axis).stop
        return limit if limit <= LARGEST_BLOCK - _WIDEST_WAVE else None

    def limit_of(self, index: Index, axis: int) -> int | None:
        limits = [self.thread_limit(access.guard, axis) for access in index.accesses]
        return None if None in limits else max(filter(None, limits), default=None)

    def first_thread(self, index: Index, axis: int) -> int:
        return min(self.threads_passing(access.guard, axis).start for access in index.accesses)


def _is_open(atom: Expression) -> bool:
    """Whether it is a choice between indices that the block's shape does not settle."""
    if atom.op != "select" or atom.sources & src.CLAMPED:
        return False
    by, first, second = atom.operands
    is_unknown = by.sources & (src.NOT_KNOWN | src.ANY_CARRIED)
    return bool(is_unknown and (first.sources | second.sources) & _VARYING)
