"""One thread's registers as expressions, and the record of what it does with them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, NamedTuple

from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.algebra import Algebra
from launchcfg.traits.blocks.conditions import FALSE, TRUE, Condition
from launchcfg.traits.blocks.expressions import Expression

Tree = int | Expression | tuple[Any, ...] | list[int]
"""A register's number, a value, a function and the trees of its arguments, or `inexact_of`."""

NOWHERE = -1
"""The register that takes a result which nothing reads."""

# A register that was written under more conditions than this holds data, not an index.
_MAX_CHOICES = 12
_DATA_CHOICE_COST = 4


@dataclass(slots=True)
class Step:
    """What one instruction does. All of its trees are worked out before any register changes."""

    writes: list[tuple[int, Tree]]
    guard: Tree | None = None
    """A mask of the threads that execute it. For a branch, of those that take it."""
    if_any: bool | None = None
    """For a branch on AMD's execution mask: whether it is taken while any thread is running."""


def inexact_of(operands: Iterable[object]) -> Tree:
    """The result of an operation that is not followed, from the registers among its operands."""
    return [each for each in operands if type(each) is int]


@dataclass(eq=False)
class Loop:
    counter: Expression
    """How many times the thread has gone round."""
    entered: Condition
    repeats: Condition = FALSE
    """Where a thread that has entered goes round again."""
    bits: int = 0
    """Of all that it carries."""


@dataclass(eq=False)
class Carried:
    """A register that a loop changes, as it is at the top of the loop."""

    loop: Loop
    before: "Content"
    atom: Expression | None = None
    """Made when the loop first reads it, as `start` is. Most are written first."""
    start: Expression = field(init=False)
    following: Expression = field(init=False)


@dataclass(slots=True, eq=False)
class Choice:
    """A register that holds one thing or another. Most are never read, so it is not simplified."""

    by: Condition
    first: "Content"
    second: "Content"


Content = Expression | Choice | Carried | int | None
"""An int is the sources of an inexact value. Most of a kernel computes such, and needs no more."""


class Access(NamedTuple):
    kind: Literal["load", "store", "atomic"]
    address: Expression
    size_bytes: int
    guard: Condition
    loops: tuple[Loop, ...]
    barriers_before: int
    value_sources: int
    unused_bytes: tuple[int, int] = (0, 0)
    """At each end of a load that was widened to take several words at once."""


class Shuffle(NamedTuple):
    lane: Expression
    """The one that lane 0 reads."""
    value_sources: int
    guard: Condition


class Machine:
    """The methods that take only expressions are the functions that a `Tree` may name."""

    def __init__(self, algebra: Algebra) -> None:
        self.algebra = algebra
        self.registers: dict[int, Content] = {}
        self.shared_window = algebra.atom("window", (), src.SHARED_WINDOW | src.ARGUMENT)
        self.guard = TRUE
        """Which threads execute the present instruction."""
        self.loops: tuple[Loop, ...] = ()
        self.barriers = 0
        self.shared: list[Access] = []
        self.memory: list[Access] = []
        self.shuffles: list[Shuffle] = []
        self.failures: list[Condition] = []
        """Where the kernel traps, or calls the runtime, as `assert` does."""
        self.carried: dict[Expression, Carried] = {}
        self.tests_of = cache(self._tests_of)
        """Where a condition can hold, going by its tests of one source alone."""
        self.used = cache(self._used)
        self._closures: dict[int, int] = {}
        self._linear: dict[Expression, Expression] = {}
        self._resolved: dict[tuple[Choice, Condition], Expression | None] = {}

    def value(self, tree: Any) -> Expression:
        kind = type(tree)
        if kind is int:
            content = self.registers.get(tree)
            if type(content) is Expression:
                return content
            found = self.read(content, self.guard)
            if type(content) is int:
                self.registers[tree] = found
            return found
        if kind is tuple:
            return tree[0](*map(self.value, tree[1:]))  # type: ignore[no-any-return]
        return self.read(self.inexact_sources(tree), self.guard) if kind is list else tree

    def inexact_sources(self, numbers: list[int]) -> int:
        sources, registers, guard = src.INEXACT, self.registers, self.guard
        for number in numbers:
            content = registers.get(number)
            if type(content) is Choice and (
                content.by is guard or self.algebra.logic.given(content.by, guard) is TRUE
            ):
                content = content.first
            if type(content) is int:
                sources |= content
            elif type(content) is Expression:
                sources |= content.sources
            elif content is not None:
                sources |= self.read(content, guard).sources
        return sources

    def read(self, content: Content, guard: Condition) -> Expression:
        return self._resolve(content, guard, _MAX_CHOICES) or self.algebra.inexact()

    def _resolve(self, content: Content, guard: Condition, room: int) -> Expression | None:
        while type(content) is Choice:
            by = self.algebra.logic.given(content.by, guard)
            if by.order < 0:
                content = content.first if by is TRUE else content.second
                continue
            key = content, guard
            if key not in self._resolved:
                self._resolved[key] = self._either(content, by, guard, room)
            return self._resolved[key]
        if isinstance(content, int):
            return self.algebra.fresh("inexact", (), content)
        if isinstance(content, Carried):
            return content.atom or self.carry(content)
        assert not isinstance(content, Choice)
        return content

    def _either(
        self, choice: Choice, by: Condition, guard: Condition, room: int
    ) -> Expression | None:
        logic = self.algebra.logic
        if room <= 0 or (room < _MAX_CHOICES and by.is_tangled):
            return self.algebra.fresh("inexact", (), by.sources | src.INEXACT)
        room -= _DATA_CHOICE_COST if by.test.sources & src.GATHERED else 1
        first = self._resolve(choice.first, logic.both(guard, by), room)
        second = self._resolve(choice.second, logic.choose(by, FALSE, guard), room)
        if first is None or second is None:
            return first or second
        if first.op == second.op == "inexact":
            return self.algebra.fresh("inexact", (), by.sources | first.sources | second.sources)
        return self.algebra.choose(by, first, second)

    def carry(self, carried: Carried) -> Expression:
        bit = src.FIRST_CARRIED << len(self.carried)
        atom = carried.atom = self.algebra.fresh("carried", (), bit)
        self.carried[atom] = carried
        carried.loop.bits |= bit
        carried.following = atom
        carried.start = self.read(carried.before, carried.loop.entered)
        return atom

    def is_counter(self, atom: Expression) -> bool:
        carried = self.carried.get(atom)
        return carried is not None and carried.loop.counter is atom

    def sources(self, of: Expression | Condition | int) -> int:
        """With those of all that it takes from loops. Only for use once the walk is over."""
        sources = of if isinstance(of, int) else of.sources
        if sources < src.FIRST_CARRIED:
            return sources
        if not self._closures:
            for atom, each in self.carried.items():
                self._closures[atom.sources] = each.start.sources | each.following.sources
        key = ~(sources & src.ANY_CARRIED)
        if key not in self._closures:
            found, seen = ~key, 0
            while pending := found & src.ANY_CARRIED & ~seen:
                seen |= pending & -pending
                found |= self._closures[pending & -pending]
            self._closures[key] = found
        return sources | self._closures[key]

    def _used(self) -> int:
        """The sources of every address, and of every condition that an access is under."""
        used = 0
        for access in (*self.memory, *self.shared):
            used |= access.address.sources | access.guard.sources
            for loop in access.loops:
                used |= loop.repeats.sources
        return self.sources(used)

    def stored(self) -> int:
        """The sources of every value that is written to memory."""
        stored = 0
        for access in (*self.memory, *self.shared):
            stored |= access.value_sources
        return self.sources(stored)

    def _tests_of(self, source: int) -> Callable[[Condition], Condition]:
        return self.algebra.logic.ignoring(lambda test: test.sources & ~src.WITHIN_WAVE != source)

    def linear(self, a: Expression) -> Expression:
        """With each value that a loop steps evenly written as `start + step * counter`."""
        if a.sources < src.FIRST_CARRIED:
            return a
        if a not in self._linear:
            algebra = self.algebra
            self._linear[a] = a
            if a.op == "sum":
                parts = [algebra.zero]
                for atoms, coefficient in a.terms.items():
                    parts.append(algebra.number(coefficient))
                    for atom in atoms:
                        parts[-1] = algebra.multiply(parts[-1], self.linear(atom))
                self._linear[a] = algebra.add(*parts)
            elif (carried := self.carried.get(a)) is not None:
                step = algebra.subtract(carried.following, a)
                if not step.sources & carried.loop.bits:
                    steps = algebra.multiply(self.linear(step), carried.loop.counter)
                    self._linear[a] = algebra.add(self.linear(carried.start), steps)
        return self._linear[a]

    def _record(
        self, space: list[Access], kind: Any, address: Expression, size: Expression, sources: int
    ) -> Expression:
        if self.guard is not FALSE:
            where = self.guard, self.loops, self.barriers
            space.append(Access(kind, address, size.constant or 0, *where, sources))
        return address

    def loaded(self, address: Expression, sources: int = 0) -> Expression:
        """What any load gives, with no record of the access."""
        varies = address.sources & (src.ANY_THREAD | src.GATHERED | src.ANY_CARRIED)
        sources |= src.LOADED | (src.GATHERED if varies else 0)
        sources |= address.sources & (src.TICKET | src.ANY_DATA | src.BLOCK_DATA)
        if address.sources & (src.BLOCK[0] | src.SCALED[0]) == src.BLOCK[0]:
            sources |= src.BLOCK_DATA
        sources |= (address.sources & ~src.RANK & src.ANY_THREAD) * src.DATA[0]
        return self.algebra.fresh("loaded", (), sources)

    def load(self, address: Expression, size: Expression) -> Expression:
        return self.loaded(self._record(self.memory, "load", address, size, 0))

    def store(self, address: Expression, size: Expression, value: Expression) -> Expression:
        return self._record(self.memory, "store", address, size, value.sources)

    def atomic(self, address: Expression, size: Expression, value: Expression) -> Expression:
        self._record(self.memory, "atomic", address, size, value.sources)
        return self.loaded(address, src.GATHERED)

    def atomic_add(self, address: Expression, size: Expression, value: Expression) -> Expression:
        self._record(self.memory, "atomic", address, size, value.sources)
        return self.loaded(address, src.GATHERED | src.TICKET)

    def loaded_shared(self, address: Expression) -> Expression:
        return self.loaded(address, src.FROM_SHARED)

    def load_shared(self, address: Expression, size: Expression) -> Expression:
        return self.loaded_shared(self._record(self.shared, "load", address, size, 0))

    def load_shared_words(self, unused_bytes: tuple[int, int], *operands: Expression) -> Expression:
        loaded = self.load_shared(*operands)
        if self.guard is not FALSE:
            self.shared[-1] = self.shared[-1]._replace(unused_bytes=unused_bytes)
        return loaded

    def store_shared(self, address: Expression, size: Expression, value: Expression) -> Expression:
        return self._record(self.shared, "store", address, size, value.sources)

    def atomic_shared(self, address: Expression, size: Expression, value: Expression) -> Expression:
        self._record(self.shared, "atomic", address, size, value.sources)
        return self.loaded(address, src.GATHERED | src.FROM_SHARED | src.TICKET)

    def generic(self, kind: str, high: Expression, *operands: Expression) -> Expression:
        """An access through a pointer whose high word says which memory it is in."""
        loads, stores = (self.load, self.load_shared), (self.store, self.store_shared)
        acts: Any = {"load": loads, "store": stores}.get(kind, (self.atomic, self.atomic_shared))
        found: Expression = acts[bool(high.sources & src.SHARED_WINDOW)](*operands)
        return found

    def shuffle(self, value: Expression, lane: Expression) -> Expression:
        self.shuffles.append(Shuffle(lane, value.sources, self.guard))
        return self.algebra.fresh("inexact", (), value.sources | src.INEXACT | src.SHUFFLED)

    def over_wave(self, value: Expression, lanes: Expression) -> Expression:
        """A sum or a vote in one instruction, as the shuffles that it stands for."""
        for bit in range((lanes.constant or 0).bit_length() - 1):
            value = self.shuffle(value, self.algebra.number(1 << bit))
        return value

    def barrier(self) -> Expression:
        self.barriers += 1
        return self.algebra.zero

    def fail(self) -> Expression:
        self.failures.append(self.guard)
        return self.algebra.zero
