"""The sizes that a kernel's indices into global memory take the block to have.

An index is a number in mixed radix: in `256 * block + thread`, or `thread + 256 * round`, each
element is met once just if the thread's digit runs up to the next stride.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from math import gcd
from typing import NamedTuple

from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.conditions import TRUE, Condition
from launchcfg.traits.blocks.constraints import EqualAxes
from launchcfg.traits.blocks.evaluation import Evaluator
from launchcfg.traits.blocks.expressions import Expression, Monomial, Terms, monomial
from launchcfg.traits.blocks.machine import Access, Machine

_LARGEST_BLOCK = 1024
_MAX_ALTERNATIVES = 5
# A loop with a smaller step is more likely to slide a window than to tile the data.
_LEAST_LOOP_EXTENTS = (8, 4, 4, 8)
_VARYING = src.ANY_THREAD | src.ANY_BLOCK | src.ANY_CARRIED
_OF_THE_LAUNCH = _VARYING | src.ANY_SIZE | src.ANY_GRID


class Vote(NamedTuple):
    axis: int
    threads: int
    evidence: str
    is_limited: bool
    """Whether a test keeps further threads out, so that a larger block would do no harm."""
    elements: int | None = None
    """How far the index moves from one block to the next along the same axis."""
    is_weak: bool = False
    """Whether it rests on constant offsets alone, which may be those of separate arrays."""


@dataclass(eq=False)
class Index:
    """Expressions that differ only by an offset that is the same for the whole grid."""

    terms: Terms
    is_address: bool
    sources: int
    offsets: list[Terms] = field(default_factory=list)
    accesses: list[Access] = field(default_factory=list)


class Indices:
    def __init__(self, machine: Machine) -> None:
        self._machine, self._algebra = machine, machine.algebra
        self._evaluator = cache(self._evaluator_along)
        self.thread_limit = cache(self._thread_limit)
        self._own_tests = cache(self._tests_along)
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
        algebra = self._algebra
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
        machine, algebra, found = self._machine, self._algebra, []
        for each in self._alternatives(machine.linear(a)):
            terms = {
                atoms: k
                for atoms, k in each.terms.items()
                if algebra.sources_of(atoms) & _OF_THE_LAUNCH
                or (is_address and len(atoms) == k == 1)
            }
            whole = algebra.polynomial(terms)
            if (whole, is_address) not in self._grouped:
                self._grouped[whole, is_address] = Index(terms, is_address, machine.sources(whole))
            offset = {atoms: k for atoms, k in each.terms.items() if atoms not in terms}
            found.append((self._grouped[whole, is_address], offset))
        return found

    def _add_operands(self, atom: Expression, access: Access) -> None:
        """An index may be inside a division or a comparison."""
        if not (self._machine.sources(atom) & src.ANY_THREAD and self._is_new(atom)):
            return
        operands = [each for each in atom.operands if isinstance(each, Expression)]
        if atom.op.startswith("less"):
            operands = [self._algebra.subtract(*operands)]
        elif atom.sources & src.GATHERED:
            return
        for each in operands:
            self._add(each, access, is_address=False)

    def _alternatives(self, a: Expression) -> list[Expression]:
        """With each choice made both ways, as after a loop that may not have run."""
        algebra, found = self._algebra, [a]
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

    def _evaluator_along(self, axis: int) -> Evaluator:
        x, y, z = (_LARGEST_BLOCK if a == axis % src.TOTAL else 1 for a in range(3))
        return Evaluator(self._machine, (x, y, z), src.INDICES[axis])

    def _tests_along(self, axis: int) -> Callable[[Condition], Condition]:
        return self._algebra.logic.ignoring(
            lambda test: test.sources & ~src.WITHIN_WAVE != src.INDICES[axis]
        )

    def _thread_limit(self, guard: Condition, axis: int) -> int | None:
        """How many threads along the axis it takes to reach the last one that a guard lets in."""
        own = self._own_tests(axis)(guard)
        passing = 1 if own is TRUE else self._evaluator(axis).truth(own)
        if isinstance(passing, int) or True not in passing:
            return None
        limit = len(passing) - passing[::-1].index(True)
        # One thread of each wave, or every other thread, is no limit.
        return limit if limit <= _LARGEST_BLOCK - 64 else None

    def _first_thread(self, guard: Condition, axis: int) -> int:
        passing = self._evaluator(axis).truth(self._own_tests(axis)(guard))
        return passing.index(True) if isinstance(passing, list) and True in passing else 0

    def limit_of(self, index: Index, axis: int) -> int | None:
        limits = [self.thread_limit(access.guard, axis) for access in index.accesses]
        return None if None in limits else max(limit or 0 for limit in limits)

    def thread_digits(self, index: Index) -> Iterator[tuple[int, Expression, Monomial, int]]:
        """Each term that is one thread index, or a function of one, times something fixed."""
        for atoms, coefficient in index.terms.items():
            varying = [atom for atom in atoms if atom.sources & _VARYING]
            own = varying[0].sources & ~src.WITHIN_WAVE if len(varying) == 1 else 0
            if own in src.INDICES:
                rest = tuple(atom for atom in atoms if atom is not varying[0])
                yield src.INDICES.index(own), varying[0], rest, coefficient

    def votes(self, reads_size: bool) -> Iterator[Vote]:
        for index in self.all:
            digits = list(self.thread_digits(index))
            for axis, atom, unit, coefficient in digits:
                # In `t - 20 * (t / 20)`, which is a remainder, t is no digit of its own.
                is_remainder = atom.is_thread_index and any(
                    other is not atom and other_axis == axis for other_axis, other, _, _ in digits
                )
                if not is_remainder and not self.is_stepped(index, axis):
                    yield from self._vote(index, axis, atom, unit, coefficient, reads_size)

    def _vote(
        self,
        index: Index,
        axis: int,
        atom: Expression,
        unit: Monomial,
        stride: int,
        reads_size: bool,
    ) -> Iterator[Vote]:
        algebra, values = self._algebra, self._evaluator(axis).value(atom)
        if isinstance(values, int):
            return
        first = values[0]

        def threads_to(distance: int) -> int | None:
            wanted = first + distance // stride
            return (
                values.index(wanted)
                if not distance % stride and wanted in values
                else (
                    _LARGEST_BLOCK
                    if distance == stride * (2 * values[-1] - values[-1] + 1 - first)
                    and values[-1] > values[_LARGEST_BLOCK // 2 - 1]
                    else None
                )
            )

        offsets = self._offsets(index, unit, stride)
        strides = self._strides(index, atom, unit, stride)
        scale = index.terms.get(monomial(*unit, algebra.block[axis % 3], algebra.size[axis % 3]), 0)
        limit = self.limit_of(index, axis)
        if index.sources & (src.ANY_SCALED if axis == src.TOTAL else src.SCALED[axis]):
            # Each thread has several elements, and finds them a fixed distance apart.
            apart = [step for step, count in offsets if count * stride == scale and step > 1]
            if apart and atom.is_thread_index:
                yield Vote(axis, apart[0], f"it finds a thread's elements {apart[0]} apart", False)
                return
            strides = [(k, other) for k, other in strides if other.op == "grid"]
        own_block = next(
            (k // stride for k, other in strides if other is algebra.block[axis % 3]), None
        )
        for distance, other in strides:
            steps = distance // stride
            tiling = [step for step, count in offsets if not steps % step and count * step >= steps]
            threads = threads_to(min(tiling, default=steps) * stride)
            if tiling and other.op != "carried" and (threads or 0) < 2:  # Those of a stencil.
                threads = threads_to(distance)
            if threads is None:
                return
            if other.op == "carried" and threads < _LEAST_LOOP_EXTENTS[axis]:
                continue
            if limit is None and threads <= (
                skipped := min(self._first_thread(a.guard, axis) for a in index.accesses)
            ):
                threads += skipped  # The block's second half takes a tile of its own.
            is_limited = (
                limit is not None
                and limit <= max(threads, steps) * 2
                and (other.op != "carried" or limit <= threads)
                and not (tiling and limit > threads)
            )
            evidence = {
                "block": f"it multiplies its block index by {steps}",
                "carried": f"it steps a loop by {steps} from the thread index",
                "grid": f"it multiplies its grid's size by {steps}",
            }.get(other.op, f"it numbers its threads in rows of {steps}")
            yield Vote(
                axis, limit if is_limited and limit else threads, evidence, is_limited, own_block
            )
            return
        if limit is not None and atom.is_thread_index and index.is_address:
            yield Vote(axis, limit, f"its first {limit} threads each handle one element", True)
        elif not reads_size and atom.is_thread_index and index.is_address:
            for step, _ in offsets:
                if not step % 32 and step <= _LARGEST_BLOCK:
                    yield Vote(
                        axis,
                        step,
                        f"it finds a thread's elements {step} apart",
                        False,
                        is_weak=True,
                    )

    def _strides(
        self, index: Index, atom: Expression, unit: Monomial, stride: int
    ) -> list[tuple[int, Expression]]:
        """The larger coefficients in the same unit, least first, with what each multiplies."""
        found = []
        for atoms, coefficient in index.terms.items():
            rest = [each for each in atoms if each not in unit]
            if len(rest) > 1 and any(each.op == "grid" for each in rest):
                rest = [each for each in rest if each.op != "carried"]
            elif len(rest) != len(atoms) - len(unit):
                continue
            if (
                len(rest) == 1
                and rest[0] is not atom
                and rest[0].op in ("block", "grid", "carried", "thread")
            ):
                is_counter = (
                    rest[0].op != "carried"
                    or self._machine.carried[rest[0]].loop.counter is rest[0]
                )
                if is_counter and not coefficient % stride and coefficient // stride > 1:
                    found.append((coefficient, rest[0]))
        return sorted(found, key=lambda each: abs(each[0]))

    def _offsets(self, index: Index, unit: Monomial, stride: int) -> list[tuple[int, int]]:
        """The step and length of each set of evenly spaced offsets, in the thread's strides."""
        sets = defaultdict(set)
        for offset in index.offsets:
            others = frozenset((atoms, k) for atoms, k in offset.items() if atoms != unit)
            sets[others].add(offset.get(unit, 0))
        found = []
        for members in sets.values():
            least = min(members)
            places = {(member - least) // abs(stride) for member in members}
            step = gcd(*places)
            if step and max(places) == step * (len(places) - 1):
                found.append((step, len(places)))
        return found

    def equal_axes(self) -> Iterator[EqualAxes]:
        """In `block_y * size_y + thread_x`, x must run as far as y."""
        algebra = self._algebra
        for index in self.all:
            for axis, atom, unit, coefficient in self.thread_digits(index):
                if axis == src.TOTAL or not atom.is_thread_index:
                    continue
                scaled_by = {
                    size
                    for block in algebra.block
                    for size in range(3)
                    if index.terms.get(monomial(*unit, block, algebra.size[size])) == coefficient
                }
                for size in scaled_by if axis not in scaled_by else ():
                    if index.terms.get(monomial(*unit, algebra.thread[size])) != coefficient:
                        yield EqualAxes(
                            min(axis, size),
                            max(axis, size),
                            "it adds one axis's thread index to another's block offset",
                        )


def _is_open(atom: Expression) -> bool:
    """Whether it is a choice between indices that the block's shape does not settle."""
    if atom.op != "select" or atom.sources & src.CLAMPED:
        return False
    by, first, second = atom.operands
    is_unknown = by.sources & (src.NOT_KNOWN | src.ANY_CARRIED)
    return bool(is_unknown and (first.sources | second.sources) & _VARYING)
