"""Which bytes of shared memory an access touches, for a given block.

A set of bytes is the bits of one integer. An address falls into parts that vary independently,
such as `68 * y`, `4 * x` and a loop's offset, so each part is worked out once for each extent.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import chain, compress
from math import prod
from operator import and_
from typing import NamedTuple

from launchcfg.model.cached_attribute import cached_attribute
from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.conditions import FALSE, TRUE, Condition
from launchcfg.traits.blocks.evaluation import Evaluator, Shape, each, spread
from launchcfg.traits.blocks.expressions import Expression, Terms, signed
from launchcfg.traits.blocks.machine import Access, Loop, Machine

# More than any GPU has. Addresses beyond it count as this one.
_CEILING = 1 << 19
# How many rounds of loops to follow, where the address is one for all threads and where it is not.
_MAX_UNIFORM_ROUNDS, _MAX_ROUNDS = 128, 12


class LongLoopError(Exception):
    """A loop goes round too often to follow."""


class Offsets(NamedTuple):
    """A set of numbers: `least` plus each of `steps`."""

    least: int
    steps: Collection[int]

    @staticmethod
    def of(values: Iterable[int]) -> "Offsets":
        ordered = sorted(set(values))
        if len(ordered) < 2:
            return Offsets(signed(ordered[0]) if ordered else 0, range(len(ordered)))
        least, span = ordered[0], ordered[-1] - ordered[0]
        step = ordered[1] - least
        if span < _CEILING and ordered == list(
            range(least, least + span + 1, step)[: len(ordered) + 1]
        ):
            return Offsets(least, range(0, span + 1, step))
        return Offsets(least, {min(value - least, _CEILING) for value in ordered})

    def added_to(self, bits: int) -> int:
        """The set of all sums, less `least`."""
        steps = self.steps
        if isinstance(steps, range):
            done = 1
            while done < len(steps):
                more = min(done, len(steps) - done)
                bits |= bits << more * steps.step
                done += more
            return bits if steps else 0
        if bits == 1:
            marks = bytearray(max(steps) // 8 + 1)
            for step in steps:
                marks[step >> 3] |= 1 << (step & 7)
            return int.from_bytes(marks, "little")
        found = 0
        for step in steps:
            found |= bits << step
        return found


class Footprint(NamedTuple):
    touched: int
    overlaps: bool
    """Whether independent parts of the address meet, as a row does with the next when too long."""


@dataclass(eq=False)
class _Part:
    variables: int
    terms: Terms = field(default_factory=dict)
    conditions: list[Condition] = field(default_factory=list)
    loops: list[tuple[Loop, Condition]] = field(default_factory=list)
    sources: int = 0
    key: object = None
    """The same for equal parts of different accesses."""


class Group:
    """Accesses of one kind that differ only by constant offsets."""

    def __init__(self, memory: "SharedAccesses", access: Access, terms: Terms, place: int) -> None:
        machine = memory.machine
        self._memory = memory
        self.access, self.terms, self.place = access, terms, place
        self.offsets: set[int] = set()
        self.address_sources = machine.sources(machine.algebra.polynomial(terms))
        guard = memory.known_part(access.guard)
        # The rounds of a tree by the block's size together touch no more than its address allows.
        is_loosened = machine.sources(guard.sources & src.ANY_CARRIED) & src.ANY_SIZE
        is_loosened = is_loosened and not self.address_sources & src.ANY_CARRIED
        guard = memory.loop_free_part(guard) if is_loosened else guard
        self.is_guarded = bool(machine.sources(guard) & src.ANY_THREAD)
        """Whether a known test keeps some threads out."""
        self.sources = self.address_sources | machine.sources(guard)
        self._loops: list[tuple[Loop, Condition]] = []
        is_endless = False
        for loop in reversed(access.loops):
            if self.sources & loop.bits:
                repeats = memory.known_part(loop.repeats)
                is_endless |= repeats is TRUE
                self._loops.insert(0, (loop, repeats))
                self.sources |= machine.sources(repeats)
        looped = sum(loop.bits for loop in access.loops)
        around = memory.within_data(access.guard).sources
        for loop, _ in self._loops:
            around |= loop.repeats.sources
        self.follows_block = bool(machine.sources(around | self.sources) & src.ANY_SIZE)
        """Whether the block's size has a say in what it touches."""
        self.is_exact = not (
            self.sources & (src.NOT_KNOWN | src.ANY_CARRIED & ~looped)
            or is_endless
            or (self._loops and self.follows_block)
        )
        """Whether `footprint` can say what it may touch."""
        self.is_certain = (
            self.is_exact
            and not (is_loosened or memory.has_unknown_limit(access.guard))
            and all(repeats is loop.repeats for loop, repeats in self._loops)
        )
        """Whether it does touch all that, in a block that lies within the data."""
        self._parts = self._split(guard) if self.is_exact else []

    @property
    def is_by_thread(self) -> bool:
        return bool(self.address_sources & src.ANY_THREAD)

    def is_with(self, other: "Group") -> bool:
        """Whether no barrier and no loop parts the two."""
        mine, theirs = self.access, other.access
        return mine.barriers_before == theirs.barriers_before and mine.loops == theirs.loops

    def _split(self, guard: Condition) -> list[_Part]:
        machine, parts = self._memory.machine, list[_Part]()
        mixes_rank = self.sources & src.RANK and self.sources & (src.ANY_THREAD - src.RANK)

        def part_for(sources: int) -> _Part:
            variables = sources & (src.ANY_THREAD | src.ANY_CARRIED)
            variables |= src.RANK if mixes_rank and variables & src.ANY_THREAD else 0
            variables |= sum(loop.bits for loop, _ in self._loops if loop.bits & variables)
            joined = _Part(variables, sources=sources)
            for other in [part for part in parts if part.variables & variables]:
                parts.remove(other)
                joined.variables |= other.variables
                joined.sources |= other.sources
                joined.terms |= other.terms
                joined.conditions += other.conditions
            parts.append(joined)
            return joined

        for atoms, coefficient in self.terms.items():
            part_for(machine.sources(machine.algebra.sources_of(atoms))).terms[atoms] = coefficient
        for condition in machine.algebra.logic.factors(guard):
            part_for(machine.sources(condition)).conditions.append(condition)
        for loop, repeats in self._loops:
            part_for(machine.sources(repeats) | loop.counter.sources)
        for part in parts:
            part.loops = [pair for pair in self._loops if pair[0].bits & part.variables]
            part.key = frozenset(part.terms.items()), *part.conditions, *part.loops
        return parts

    def footprint(self, shape: Shape) -> Footprint:
        """Raises `LongLoopError`."""
        constants, by_shape = self._known
        if shape not in by_shape:
            sets = [constants, *(self._memory.offsets_of(part, shape) for part in self._parts)]
            starts = 1
            for offsets in sorted(sets, key=lambda s: (isinstance(s.steps, range), -len(s.steps))):
                starts = offsets.added_to(starts)
            overlaps = starts.bit_count() < prod(len(offsets.steps) for offsets in sets)
            before, after = self.access.unused_bytes
            touched = Offsets(0, range(self.access.size_bytes - before - after)).added_to(starts)
            touched <<= before
            least = min(signed(sum(offsets.least for offsets in sets)), _CEILING)
            touched = touched << least if least >= 0 else touched >> -least
            by_shape[shape] = Footprint(touched, overlaps)
        return by_shape[shape]

    @cached_attribute
    def _known(self) -> tuple[Offsets, dict[Shape, Footprint]]:
        """Shared with any group that touches the same bytes, as a load and a later store do."""
        width = self.access.size_bytes, self.access.unused_bytes
        key = *(part.key for part in self._parts), frozenset(self.offsets), width
        return Offsets.of(self.offsets), self._memory.footprints.setdefault(key, {})


class SharedAccesses:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.known_part = machine.algebra.logic.ignoring(
            lambda test: machine.sources(test) & src.NOT_KNOWN
        )
        self.loop_free_part = machine.algebra.logic.ignoring(
            lambda test: test.sources & src.ANY_CARRIED
        )
        self.within_data = machine.algebra.logic.ignoring(self._is_about_data)
        self.footprints: dict[object, dict[Shape, Footprint]] = {}
        self._offsets: dict[object, Offsets] = {}
        self._first_threads: dict[object, tuple[int, dict[int, int]]] = {}
        self._evaluators: dict[object, Evaluator] = {}
        groups: dict[object, Group] = {}
        for place, access in enumerate(machine.shared):
            terms = dict(machine.linear(access.address).terms)
            offset = terms.pop((), 0)
            key = frozenset(terms.items()), access._replace(address=None, value_sources=0)  # type: ignore[arg-type]
            if key not in groups:
                groups[key] = Group(self, access, terms, place)
            groups[key].offsets.add(offset)
        self.groups = [
            each for each in groups.values() if self.known_part(each.access.guard) is not FALSE
        ]

    def first_row_of(self, group: Group) -> Group | None:
        """For `slots[thread][k]` with an unknown k, the same access at k = 0."""
        machine = self.machine
        sources = {
            atoms: machine.sources(machine.algebra.sources_of(atoms)) for atoms in group.terms
        }
        unknown = src.NOT_KNOWN | src.ANY_CARRIED
        known = {atoms: k for atoms, k in group.terms.items() if not sources[atoms] & unknown}
        others = [atoms for atoms in group.terms if atoms not in known]
        if not (known and others) or any(
            group.terms[a] < 0 or sources[a] & src.ANY_THREAD for a in others
        ):
            return None
        if (
            self.has_unknown_limit(group.access.guard)
            or group.access.guard.sources & src.ANY_CARRIED
        ):
            return None
        first = Group(self, group.access._replace(loops=()), known, group.place)
        least, pitch = min(group.offsets), max(known.values())
        first.offsets.add(least)
        if len(known) > 1:  # A tile, which may be one of several that are read together.
            first.offsets |= {offset for offset in group.offsets if not (offset - least) % pitch}
        return first

    def has_unknown_limit(self, guard: Condition) -> bool:
        """Whether a test such as `threadIdx.x < count` keeps out an unknown number of threads."""
        return any(self._is_limit(node.test) for node in guard.nodes())

    def _is_limit(self, test: Expression) -> bool:
        sources = self.machine.sources(test)
        return bool(
            sources & src.ANY_THREAD
            and sources & src.NOT_KNOWN
            and not any(self._is_global(side) for side in test.operands)
        )

    def _is_about_data(self, test: Expression) -> bool:
        """`tile * size + k < n` and `tile * size + k != own` keep no k out of most tiles."""
        index, limit = map(self.machine.sources, test.operands)
        return bool(index & src.ANY_BLOCK) if test.op == "equal" else limit == src.ARGUMENT

    def _is_global(self, side: Expression) -> bool:
        """True also of `tile * size + thread`, in a loop over tiles."""
        machine = self.machine
        sources = machine.sources(side)
        if sources & (src.ANY_BLOCK | src.GATHERED):
            return True
        atoms = chain.from_iterable(machine.linear(side).terms)
        return bool(sources & src.ANY_THREAD) and any(map(machine.is_counter, atoms))

    def offsets_of(self, part: _Part, shape: Shape) -> Offsets:
        varies = part.sources & (src.ANY_THREAD | src.ANY_SIZE)
        if varies in src.INDICES:
            # A smaller block has the first threads of a larger one.
            threads = prod(shape) if varies == src.RANK else shape[src.THREAD.index(varies)]
            key: object = part.key, threads
            if key not in self._offsets:
                if self._first_threads.get(part.key, (0,))[0] < threads:
                    self._first_threads[part.key] = threads, self._evaluate(part, shape)
                firsts = self._first_threads[part.key][1]
                self._offsets[key] = Offsets.of([at for at, t in firsts.items() if t < threads])
        else:
            key = part.key, shape if varies else None
            if key not in self._offsets:
                self._offsets[key] = Offsets.of(self._evaluate(part, shape))
        return self._offsets[key]

    def _evaluate(self, part: _Part, shape: Shape) -> dict[int, int]:
        """Each value that the part takes, with the first thread at which it does."""
        place = shape, part.sources & src.ANY_THREAD
        if place not in self._evaluators:
            self._evaluators[place] = Evaluator(self.machine, *place)
        evaluator, found = self._evaluators[place], list[tuple[int, int]]()
        most = _MAX_ROUNDS if place[1] else _MAX_UNIFORM_ROUNDS
        for count, running in enumerate(evaluator.rounds(part.loops, part.sources)):
            if count == most:
                raise LongLoopError
            for condition in part.conditions:
                running = each(and_, running, evaluator.truth(condition))
            pairs = zip(range(evaluator.threads), spread(evaluator.total(part.terms)), strict=False)
            found += pairs if running == 1 else compress(pairs, spread(running))
        found.sort(reverse=True)
        return {value: thread for thread, value in found}
