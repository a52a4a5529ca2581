"""The blocks at which a kernel's shared stores stay in their arrays and its loads see stores.

Each check is tried on a sample of blocks. One that fails at all of them shows a harmless habit of
the kernel, or a gap in this analysis, and is passed over.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache, partial
from itertools import product
from math import prod
from typing import NamedTuple

from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.constraints import DynamicShared
from launchcfg.traits.blocks.evaluation import Shape
from launchcfg.traits.blocks.expressions import Monomial
from launchcfg.traits.blocks.footprints import Group, LongLoopError, SharedAccesses
from launchcfg.traits.blocks.machine import Machine

# In thinner blocks, neighbours' accesses miss each other by accident.
_LEAST_EXTENTS = (4, 2, 2)
_LEAST_THREADS = 16
# By the number of axes: enough blocks to see whether a need grows with the threads alone.
_GROWING_BLOCKS = (
    [()],
    [(64,), (128,), (256,)],
    [(16, 8), (32, 4), (16, 16)],
    [(8, 4, 4), (4, 8, 4), (8, 4, 8)],
)
# Two stores that start closer than this write one array: a halo and the cells within it, say.
_LEAST_ARRAY_BYTES = 32
_LEAST_PITCH = 32
_ALL_BYTES = (1 << (1 << 20)) - 1


class Check(NamedTuple):
    fails: Callable[[Shape], object]
    evidence: str


class Survivors(NamedTuple):
    tried: list[Shape]
    right: list[Shape]
    fitting: list[Shape]
    """Those that are not too large, whether or not they are too small."""
    too_large: str | None
    too_small: str | None
    """The evidence against the others."""


class SharedMemory:
    def __init__(
        self, machine: Machine, static_bytes: int, max_threads: int, wave: int, is_flat: bool
    ) -> None:
        self._static_bytes, self._max_threads, self._wave = static_bytes, max_threads, wave
        self._algebra = machine.algebra
        self._groups = groups = SharedAccesses(machine).groups
        used = 0
        for group in groups:
            used |= group.sources if group.is_exact else group.address_sources & src.THREAD[0]
        self.axes = [a for a in range(3) if used & (src.THREAD[a] | src.SIZE[a])]
        """Those that the accesses depend on. With only the rank, x stands for the whole block."""
        self.by_rank = bool(used & src.RANK) and not self.axes
        if used & src.RANK:
            self.axes = sorted({0, 1, *self.axes}) if self.axes else [0]
        if is_flat and self.axes:
            self.axes, self.by_rank = [0], False
        side = {0: 1, 1: 64, 2: 16, 3: 8}[len(self.axes)]
        self._typical = self._shape([side] * len(self.axes))
        self._starts = {group: self._start(group) for group in groups}
        self._stores = [each for each in groups if each.access.kind == "store"]
        self._loads = [each for each in groups if each.access.kind != "store"]
        self._array_of = cache(self._array_from)
        self._written = cache(self._written_before)

    def _shape(self, extents: list[int] | tuple[int, ...]) -> Shape:
        found = dict(zip(self.axes, extents, strict=True))
        return found.get(0, 1), found.get(1, 1), found.get(2, 1)

    def _start(self, group: Group) -> int:
        if group.is_exact:
            try:
                if touched := group.footprint(self._typical).touched:
                    return (touched & -touched).bit_length() - 1
            except LongLoopError:
                group.is_exact = group.is_certain = False
        return max(0, min(group.offsets))

    def _touched(self, group: Group, shape: Shape) -> int:
        try:
            return group.footprint(shape).touched
        except LongLoopError:
            return self._array_of(group)

    def _is_dynamic(self, group: Group) -> bool:
        if not self._static_bytes:
            return True
        only_rises = group.is_exact or min(group.terms.values(), default=1) > 0
        is_past = self._starts[group] >= self._static_bytes
        if is_past and group.is_exact and group.follows_block:  # It may be past only at this size.
            is_past = min(group.offsets) >= self._static_bytes
        return is_past and only_rises and group.access.kind != "load"

    def dynamic(self) -> DynamicShared | None:
        groups = [each for each in self._groups if self._is_dynamic(each)]
        if not groups:
            return None
        certain = [each for each in groups if each.is_certain and each.access.kind == "store"]
        needs = {
            (
                prod(shape),
                max((self._touched(each, shape).bit_length() for each in certain), default=0),
            )
            for shape in map(self._shape, _GROWING_BLOCKS[len(self.axes)])
        }
        if not certain:
            return DynamicShared()
        (few, least), (many, most) = min(needs), max(needs)
        slope = Fraction(most - least, many - few or 1)
        if any(end != least + slope * (threads - few) for threads, end in needs):
            return DynamicShared()
        fixed = int(least - slope * few) - self._static_bytes
        # The last thread's field need not end its slot.
        return DynamicShared(slope, max(fixed, 0) if fixed >= 0 or not slope else fixed)

    def unread_slots(self) -> int | None:
        """The most threads that fit, where arguments hide which fixed slots each of them takes."""
        own_slots = [
            group
            for group in self._stores
            if group.address_sources & src.ARGUMENT
            and not (group.follows_block or group.is_guarded or group.address_sources & src.LOADED)
            and any(atom.is_thread_index for atoms in group.terms for atom in atoms)
            and not self._is_dynamic(group)
        ]
        if not own_slots:
            return None
        phase = own_slots[0].access.barriers_before
        each_bytes = sum(
            group.access.size_bytes * len(group.offsets)
            for group in own_slots
            if group.access.barriers_before == phase
        )
        slots = self._static_bytes // each_bytes
        return 1 << slots.bit_length() - 1 if 0 < slots < self._max_threads else None

    def _samples(self) -> list[Shape]:
        powers = [1 << bit for bit in range(self._max_threads.bit_length())]
        sides = [[e for e in powers[::-1] if e >= _LEAST_EXTENTS[axis]] for axis in self.axes]
        return [
            self._shape(extents)
            for extents in product(*sides)
            if _LEAST_THREADS <= prod(extents) <= self._max_threads
        ]

    def passes(self, shape: Shape) -> bool:
        """Whether every check that needs no other block to compare with passes."""
        return not any(
            check.fails(shape) for check in (*self._store_checks(), *self._load_checks())
        )

    def survivors(self, proposed: list[Shape]) -> Survivors:
        """Try powers of two, the `proposed` shapes, and the sizes near any limit that shows."""
        tried = list(dict.fromkeys(self._samples() + proposed))
        found = self._narrow(tried, [])
        if len(found.right) == len(tried):
            return found
        fullest = self._fullest(found) if found.too_large else []
        if len(self.axes) == 1:
            # An array may have a spare slot or two, so the largest that fits need not be right.
            top = prod(fullest[0]) // self._wave if fullest else 0
            waves = {top, top - 1, top - 2, self._fewest_waves(found)}
            tried = sorted({*tried, *(self._shape([k * self._wave]) for k in waves if k > 0)})
        return self._narrow(tried, fullest)

    def _fewest_waves(self, found: Survivors) -> int:
        """Below the least power of two that is right, there may be a count of waves that is."""
        least = min(found.right)
        checks = [*self._load_checks(), *self._fill_checks(found.fitting)]
        checks = [check for check in checks if not check.fails(least)]
        waves = range(prod(least) // self._wave // 2 + 1, prod(least) // self._wave)

        def passes(count: int) -> bool:
            return not any(check.fails(self._shape([count * self._wave])) for check in checks)

        return waves.start + bisect_left(waves, True, key=passes)

    def _fullest(self, found: Survivors) -> list[Shape]:
        """The largest block that fits, which for a 12 x 12 tile is none of the samples."""
        checks = [c for c in self._store_checks() if not any(map(c.fails, found.fitting))]
        extents = [max(found.fitting, key=prod)[axis] for axis in self.axes]
        for place, extent in enumerate(extents):

            def fails(size: int, place: int = place) -> bool:
                shape = self._shape([*extents[:place], size, *extents[place + 1 :]])
                return prod(shape) > self._max_threads or any(c.fails(shape) for c in checks)

            extents[place] += bisect_left(range(extent + 1, 2 * extent), True, key=fails)
        square = [min(extents)] * len(extents)  # A padded row is longer than the tile's side.
        return [self._shape(square), self._shape(extents)]

    def _narrow(self, tried: list[Shape], last_resorts: list[Shape]) -> Survivors:
        right = list(dict.fromkeys(tried + last_resorts))

        def apply(checks: Iterator[Check]) -> str | None:
            evidence = None
            for check in checks:
                passing = [shape for shape in right if not check.fails(shape)]
                if 0 < len(passing) < len(right):
                    right[:], evidence = passing, check.evidence
            return evidence

        too_large = apply(self._store_checks())
        fitting = list(right)
        too_small = apply(self._load_checks())
        if too_small:
            too_large = apply(self._loss_checks(min(right, key=prod))) or too_large
        too_small = apply(self._fill_checks([s for s in right if s in tried] or right)) or too_small
        right = [shape for shape in right if shape in tried] or right[:1]
        return Survivors(tried, right, fitting, too_large, too_small)

    def _store_checks(self) -> Iterator[Check]:
        yield from self._pitch_checks()
        stores = [each for each in self._stores if each.is_certain]
        for group in stores:
            if not group.sources & src.ANY_THREAD:
                continue
            start, at = self._starts[group], self._address_in_words(group)
            neighbours = [
                self._starts[other]
                for other in stores
                if other.access.barriers_before == group.access.barriers_before
                and self._starts[other] >= start + _LEAST_ARRAY_BYTES
                and not other.follows_block
            ]
            if start < self._static_bytes:
                array = f"{self._static_bytes:,}-byte shared array"
                yield Check(
                    partial(self._reaches, group, -1 << self._static_bytes),
                    f"it stores to a {array}{at}",
                )
            yield Check(
                partial(self._overlaps, group), f"it stores to shared rows of a fixed length{at}"
            )
            for end in sorted(set(neighbours))[:1]:
                yield Check(
                    partial(self._reaches, group, 1 << end),
                    f"it stores to a {end - start:,}-byte shared array{at}",
                )

    def _pitch_checks(self) -> Iterator[Check]:
        """For `slots[row][thread]`, where the row is not known."""
        for group in self._stores:
            if group.is_exact or group.follows_block or group.is_guarded:
                continue
            stride = group.terms.get((self._algebra.thread[0],), 0)
            pitches = [
                k // stride
                for k in group.terms.values()
                if stride > 0 and not k % stride and k >= _LEAST_PITCH * stride
            ]
            if pitches and len(group.terms) == 2:
                yield Check(
                    partial(_is_wider, pitches[0]),
                    f"it stores to shared rows of {pitches[0]}, a column for each thread",
                )

    def _reaches(self, group: Group, forbidden: int, shape: Shape) -> bool:
        return bool(self._touched(group, shape) & forbidden)

    def _overlaps(self, group: Group, shape: Shape) -> bool:
        try:
            return group.footprint(shape).overlaps
        except LongLoopError:
            return False

    def _address_in_words(self, group: Group) -> str:
        algebra = self._algebra
        is_flat = algebra.rank is algebra.thread[0]
        names: dict[Monomial, str] = {
            (atom,): f"thread {axis}" for atom, axis in zip(algebra.thread, "xyz", strict=True)
        }
        names[(algebra.rank,)] = "thread" if is_flat else "the thread's rank"
        if not group.terms.keys() <= names.keys():
            return " by the thread index"
        terms = sorted(group.terms.items(), key=lambda term: -term[1])
        return " at " + " + ".join(f"{k} x {names[atoms]}" for atoms, k in terms)

    def _array_from(self, group: Group) -> int:
        """From where it starts to where the next array seems to."""
        start = self._starts[group]
        later = [
            self._starts[other]
            for other in self._stores
            if other.is_exact
            and self._starts[other] >= max(group.offsets) + _LEAST_ARRAY_BYTES
            and other.address_sources & src.ANY_THREAD
        ]
        return (
            _ALL_BYTES >> start << start
            if not later
            else (1 << max(min(later), start)) - (1 << start)
        )

    def _written_before(self, count: int, shape: Shape) -> int:
        """What the first `count` stores may write."""
        written = 0
        for group in self._stores[:count]:
            written |= self._touched(group, shape) if group.is_exact else self._array_of(group)
        return written

    def _stores_before(self, load: Group) -> int:
        outermost = load.access.loops[:1]
        return max(
            (
                count
                for count, store in enumerate(self._stores, 1)
                if store.place < load.place or (outermost and store.access.loops[:1] == outermost)
            ),
            default=0,
        )

    def _is_unwritten(self, group: Group, stores: int, shape: Shape) -> bool:
        touched = self._touched(group, shape)
        return touched & self._written(stores, shape) != touched

    def _load_checks(self) -> Iterator[Check]:
        for group in self._loads:
            if group.is_certain:
                yield Check(
                    partial(self._is_unwritten, group, self._stores_before(group)),
                    "it reads shared memory that other blocks would leave unwritten",
                )

    def _loss_checks(self, smallest: Shape) -> Iterator[Check]:
        """For a kernel that gathers a fixed number of slots, and would drop any beyond them."""
        if not all(each.is_exact and not each.follows_block for each in self._loads):
            return

        @cache
        def read(shape: Shape) -> int:
            found = 0
            for group in self._loads:
                found |= self._touched(group, shape)
            return found

        def is_lost(group: Group, shape: Shape) -> bool:
            more = self._touched(group, shape) & ~self._touched(group, smallest)
            return bool(more) and not more & read(shape)

        for group in self._stores:
            if group.is_certain:
                yield Check(partial(is_lost, group), "it gathers a fixed number of shared slots")

    def _fill_checks(self, shapes: list[Shape]) -> Iterator[Check]:
        """For a table that is filled in one pass, and read at places that are not known."""
        readers = [each for each in self._loads if not each.is_certain and not each.follows_block]
        for group in self._stores:
            if (
                not (readers and group.is_exact and group.address_sources & src.ANY_THREAD)
                or group.follows_block
            ):
                continue
            table = 0
            for shape in shapes:
                table |= self._touched(group, shape)
            if not group.is_certain:
                table &= self._array_of(group)
            if self._starts[group] < self._static_bytes:
                table &= (1 << self._static_bytes) - 1
            start, end = self._starts[group], table.bit_length()
            reading = [each for each in readers if start <= self._starts[each] < end]
            if not reading:
                continue
            stores = max(map(self._stores_before, reading))

            def fails(shape: Shape, table: int = table, stores: int = stores) -> bool:
                return table & self._written(stores, shape) != table

            grows_with_any_block = not group.is_guarded and all(
                fails(shape) for shape in shapes if prod(shape) < self._max_threads
            )
            if not grows_with_any_block:
                yield Check(fails, f"it fills a {end - start:,}-byte shared table in one pass")


def _is_wider(threads: int, shape: Shape) -> bool:
    return shape[0] > threads
