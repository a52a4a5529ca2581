"""Checks that a block's shared stores stay in their arrays, and that its loads see stores."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cache, partial
from itertools import pairwise
from math import gcd, prod
from typing import NamedTuple

from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.constraints import LARGEST_BLOCK, DynamicShared
from launchcfg.traits.blocks.evaluation import Shape
from launchcfg.traits.blocks.expressions import Monomial
from launchcfg.traits.blocks.footprints import Group, LongLoopError, SharedAccesses
from launchcfg.traits.blocks.machine import Machine

# By the number of axes: enough blocks to see whether a need grows with the threads alone.
_GROWING_BLOCKS = (
    [()],
    [(64,), (128,), (256,)],
    [(16, 16), (16, 8), (32, 4)],
    [(8, 4, 8), (8, 4, 4), (4, 8, 4)],
)
# Two stores that start closer than this write one array: a halo and the cells within it, say.
_LEAST_ARRAY_BYTES = 32
_LEAST_PITCH = 32
_LEAST_SLOTS = 32
_BEYOND_ANY_ARRAY = 1 << 20


class Check(NamedTuple):
    fails: Callable[[Shape], object]
    evidence: str
    is_proof: bool = False
    """Whether no kernel could fail it on purpose."""


class SharedMemory:
    def __init__(self, machine: Machine, static_bytes: int, is_flat: bool) -> None:
        """`is_flat` says that the kernel has no use for any axis but x."""
        self._algebra, self._static_bytes, self.is_flat = machine.algebra, static_bytes, is_flat
        accesses = SharedAccesses(machine)
        self._groups = groups = accesses.groups
        open_ended = (each for each in groups if not each.is_exact)
        self._first_rows = [*filter(None, map(accesses.first_row_of, open_ended))]
        self.axis_names = _axis_names([*groups, *self._first_rows], is_flat)
        """The axes that the accesses depend on, each with the axis that a rule on it is for."""
        self._stores = [group for group in groups if group.access.kind == "store"]
        self._loads = [group for group in groups if group.access.kind != "store"]
        self._starts = {group: self._start(group) for group in (*groups, *self._first_rows)}
        self._array_of = cache(self._array_from)
        self._writes_back = cache(self._is_write_back)
        self._written = cache(self._written_by)

    def shape(self, extents: Sequence[int]) -> Shape:
        """From an extent for each of `axis_names`."""
        found = dict(zip(self.axis_names, extents, strict=True))
        return found.get(0, 1), found.get(1, 1), found.get(2, 1)

    def _start(self, group: Group) -> int:
        if group.is_exact:
            try:
                typical = self.shape(_GROWING_BLOCKS[len(self.axis_names)][0])
                if touched := group.footprint(typical).touched:
                    return (touched & -touched).bit_length() - 1
            except LongLoopError:
                group.is_exact = group.is_certain = False
        return min(max(0, min(group.offsets)), _BEYOND_ANY_ARRAY)

    def _touched(self, group: Group, shape: Shape) -> int:
        try:
            return group.footprint(shape).touched if group.is_exact else self._array_of(group)
        except LongLoopError:
            return self._array_of(group)

    def _array_from(self, group: Group) -> int:
        """From where it starts to where the next array seems to."""
        start, past = self._starts[group], max(group.offsets) + _LEAST_ARRAY_BYTES
        by_thread = (each for each in self._stores if each.is_exact and each.is_by_thread)
        later = (self._starts[each] for each in by_thread if self._starts[each] >= past)
        end = self._static_bytes if start < self._static_bytes else _BEYOND_ANY_ARRAY
        return (1 << max(min((*later, end)), start)) - (1 << start)

    def _is_dynamic(self, group: Group) -> bool:
        """Whether it writes behind the static arrays, where the launch's own memory begins."""
        if not self._static_bytes:
            return True
        return group.access.kind != "load" and self._is_behind_static(group)

    def _is_behind_static(self, group: Group) -> bool:
        start = min(group.offsets) if group.follows_block else self._starts[group]
        only_rises = group.is_exact or min(group.terms.values(), default=1) > 0
        return start >= self._static_bytes and only_rises

    def dynamic(self) -> DynamicShared | None:
        groups = [group for group in self._groups if self._is_dynamic(group)]
        stores = [group for group in groups if group.is_certain and group.access.kind == "store"]
        if not stores:
            return DynamicShared() if groups else None
        needs = [
            (prod(shape), max(self._touched(group, shape).bit_length() for group in stores))
            for shape in map(self.shape, _GROWING_BLOCKS[len(self.axis_names)])
        ]
        (few, least), (many, most) = min(needs), max(needs)
        slope = Fraction(most - least, many - few or 1)
        if slope < 0 or any(end != least + slope * (threads - few) for threads, end in needs):
            return DynamicShared()
        return DynamicShared(slope, int(least - slope * few) - self._static_bytes)

    def hidden_slots(self) -> int | None:
        """The most threads that fit, where arguments hide which fixed slots each of them takes."""
        groups = [
            group
            for group in self._stores
            if group.address_sources & (src.ARGUMENT | src.LOADED) == src.ARGUMENT
            and any(atom.is_thread_index for atoms in group.terms for atom in atoms)
            and not (group.follows_block or group.is_guarded or self._is_dynamic(group))
        ]
        together = [group for group in groups if group.is_with(groups[0])]
        thread_bytes = sum(group.access.size_bytes * len(group.offsets) for group in together)
        slots = self._static_bytes // thread_bytes if thread_bytes else 0
        return 1 << slots.bit_length() - 1 if _LEAST_SLOTS <= slots < LARGEST_BLOCK else None

    def store_checks(self) -> Iterator[Check]:
        """A block that fails one is too large."""
        writers = [each for each in self._groups if each.is_certain and each.access.kind != "load"]
        by_thread = [group for group in writers if group.sources & src.ANY_THREAD]
        for group in (*by_thread, *(each for each in self._first_rows if each.is_certain)):
            if self._starts[group] < self._static_bytes:
                past_the_end = partial(self._reaches, group, -1 << self._static_bytes)
                yield Check(past_the_end, self._stores_to(group, self._static_bytes), True)
        yield from self._pitch_checks()
        yield from self._queue_checks()
        if not any(group.sources & src.THREAD[1] for group in by_thread):
            yield from self._row_checks()
        for group in by_thread:
            if group.access.kind == "store":
                evidence = f"it stores to shared rows of a fixed length {self._place_of(group)}"
                yield Check(partial(self._overlaps, group), evidence)
                start = self._starts[group]
                fixed = (each for each in writers if each.is_with(group) and not each.follows_block)
                ends = [self._starts[each] - start for each in fixed]
                if size := min((end for end in ends if end >= _LEAST_ARRAY_BYTES), default=0):
                    into_the_next = partial(self._reaches, group, 1 << start + size)
                    yield Check(into_the_next, self._stores_to(group, size))

    def _pitch_checks(self) -> Iterator[Check]:
        """For `slots[row][thread]`, where the row is not known."""
        column = (self._algebra.thread[0],)
        for group in self._groups:
            is_open = not (
                group.is_exact or group.is_guarded or group.address_sources & src.ANY_SIZE
            )
            if is_open and group.access.kind != "load" and (stride := group.terms.get(column)):
                rows = [k for atoms, k in group.terms.items() if atoms != column]
                apart = (offset - min(group.offsets) for offset in group.offsets)
                rows += [k for k in apart if rows and k >= _LEAST_PITCH * stride]  # If unrolled.
                threads, is_fraction = divmod(gcd(*rows), stride)
                if threads >= _LEAST_PITCH and not is_fraction:
                    evidence = f"it stores to shared rows of {threads}, a column for each thread"
                    yield Check(partial(_is_wider, threads), evidence)

    def _row_checks(self) -> Iterator[Check]:
        """For a tile that a loop fills, where only the loads say how long its rows are."""
        x, y, _ = self._algebra.thread
        for group in (*self._loads, *self._first_rows):
            stride, pitch = group.terms.get((x,), 0), group.terms.get((y,), 0)
            if group.is_exact and not group.is_guarded and 0 < stride < pitch:
                # A window of several columns leaves that many fewer for the threads.
                columns = sorted({offset % pitch for offset in group.offsets})
                gap = max(
                    after - before for before, after in pairwise([*columns, columns[0] + pitch])
                )
                evidence = f"it reads shared rows of a fixed length {self._place_of(group)}"
                yield Check(partial(_is_wider, gap // stride), evidence)

    def _queue_checks(self) -> Iterator[Check]:
        """For `queue[atomicAdd(&length, 1)]`, to which every thread may add once."""
        for group in self._stores:
            if self.is_flat and _is_queue(group) and self._starts[group] < self._static_bytes:
                slots = self._array_of(group).bit_count() // group.access.size_bytes
                if slots >= _LEAST_SLOTS:
                    evidence = "each thread may add to a shared queue of a fixed length"
                    yield Check(partial(_is_wider, slots), evidence)

    def is_sized_by_argument(self) -> bool:
        """Whether each thread fills a slot, and a tree over the slots starts from an argument."""
        fills = any(
            each.is_certain and each.is_by_thread and not each.is_guarded for each in self._stores
        )
        if not fills or any(group.follows_block for group in self._groups):
            return False
        return any(
            group.address_sources & (src.ARGUMENT | src.LOADED) == src.ARGUMENT
            and group.address_sources & src.ANY_CARRIED
            and group.is_by_thread
            for group in self._loads
        )

    def _reaches(self, group: Group, forbidden: int, shape: Shape) -> bool:
        return bool(self._touched(group, shape) & forbidden)

    def _overlaps(self, group: Group, shape: Shape) -> bool:
        try:
            return group.footprint(shape).overlaps
        except LongLoopError:
            return False

    def _stores_to(self, group: Group, size_bytes: int) -> str:
        verb = "reads" if group.access.kind == "load" else "stores to"
        return f"it {verb} a {size_bytes:,}-byte shared array {self._place_of(group)}"

    def _place_of(self, group: Group) -> str:
        algebra = self._algebra
        names: dict[Monomial, str] = {
            (atom,): f"thread.{axis}" for atom, axis in zip(algebra.thread, "xyz", strict=True)
        }
        names[algebra.rank,] = "thread"
        if not group.terms or not group.terms.keys() <= names.keys():
            return "by the thread index"
        terms = sorted(group.terms.items(), key=lambda term: -term[1])
        return "at " + " + ".join(f"{k} x {names[atoms]}" for atoms, k in terms)

    def _written_by(self, stores: int, shape: Shape) -> int:
        """What the first so many stores may write."""
        written = 0
        for group in self._stores[:stores]:
            if not self._writes_back(group):
                written |= self._touched(group, shape)
        return written

    def _is_write_back(self, store: Group) -> bool:
        """Whether it only replaces what was loaded first, as a swap does, and so fills nothing."""
        return bool(store.access.loops) and any(
            load.place < store.place
            and load.is_with(store)
            and load.terms == store.terms
            and load.offsets >= store.offsets
            for load in self._loads
        )

    def _stores_before(self, load: Group) -> int:
        loop = load.access.loops[:1]
        before = (
            count
            for count, store in enumerate(self._stores, 1)
            if store.place < load.place or (loop and store.access.loops[:1] == loop)
        )
        return max(before, default=0)

    def _misses(self, wanted: int, stores: int, shape: Shape) -> bool:
        return wanted & self._written(stores, shape) != wanted

    def _is_unwritten(self, load: Group, stores: int, shape: Shape) -> bool:
        return self._misses(self._touched(load, shape), stores, shape)

    def load_checks(self) -> Iterator[Check]:
        """A block that fails one is too small, or has the wrong shape."""
        for group in self._loads:
            if group.is_certain:
                fails = partial(self._is_unwritten, group, self._stores_before(group))
                yield Check(fails, "it reads shared memory that other blocks would leave unwritten")

    def loss_checks(self, smallest: Shape) -> Iterator[Check]:
        """For a kernel that gathers a fixed number of slots, and would drop any beyond them."""
        static = bool(self._static_bytes)
        loads = [each for each in self._loads if not (static and self._is_behind_static(each))]
        if not (loads and all(each.is_exact for each in loads)):
            return
        scalars = [each for each in self._stores if each.is_exact and not each.terms]

        def is_lost(store: Group, shape: Shape) -> bool:
            more = self._touched(store, shape) & ~self._touched(store, smallest)
            first = more & -more  # Later ones may land on another variable, which is read.
            is_read = any(self._reaches(load, first, shape) for load in loads)
            return bool(more) and (
                not is_read or any(self._reaches(each, first, shape) for each in scalars)
            )

        for group in self._stores:
            if group.is_certain and not (static and self._is_dynamic(group)):
                yield Check(partial(is_lost, group), "it gathers a fixed number of shared slots")

    def fill_checks(self, shapes: list[Shape]) -> Iterator[Check]:
        """For a table that is filled in one pass, and read at places that are not known."""
        readers = [
            each
            for each in self._loads
            if each.terms and not (each.is_certain or each.follows_block)
        ]
        for group in self._stores if readers else ():
            if not (group.is_exact and group.is_by_thread) or group.follows_block:
                continue
            # A slot for each wave, or for each thread in dynamic memory, is no table.
            by_wave = group.address_sources & src.WITHIN_WAVE and len(group.terms) == 1
            if by_wave or (self._is_dynamic(group) and not group.is_guarded):
                continue
            start, table = self._starts[group], self._table_of(group, shapes)
            reading = [each for each in readers if start <= self._starts[each] < table.bit_length()]
            if not reading:
                continue
            fails = partial(self._misses, table, max(map(self._stores_before, reading)))
            # An array with a slot for each thread of the largest block is no table.
            smaller = (shape for shape in shapes if prod(shape) < LARGEST_BLOCK)
            if group.is_guarded or not all(map(fails, smaller)):
                size = table.bit_length() - start
                yield Check(fails, f"it fills a {size:,}-byte shared table in one pass")

    def _table_of(self, group: Group, shapes: list[Shape]) -> int:
        table = 0
        for shape in shapes:
            table |= self._touched(group, shape)
        if not group.is_certain:
            table &= self._array_of(group)
        if self._starts[group] < self._static_bytes:
            table &= (1 << self._static_bytes) - 1
        return table


def _axis_names(groups: list[Group], is_flat: bool) -> dict[int, int]:
    used = 0
    for group in groups:
        used |= group.sources if group.is_exact else group.address_sources & src.THREAD[0]
        used |= src.THREAD[0] if _is_queue(group) and is_flat else 0
    axes = [axis for axis in range(3) if used & (src.THREAD[axis] | src.SIZE[axis])]
    if is_flat:
        return {0: 0} if axes or used & src.RANK else {}
    if used & src.RANK and not axes:  # Blocks along x then stand for all of as many threads.
        return {0: src.TOTAL}
    return {axis: axis for axis in (sorted({0, 1, *axes}) if used & src.RANK else axes)}


def _is_queue(group: Group) -> bool:
    drawn = src.TICKET | src.FROM_SHARED
    is_store = group.access.kind == "store"
    return is_store and group.address_sources & drawn == drawn and not group.access.loops


def _is_wider(threads: int, shape: Shape) -> bool:
    return shape[0] > threads
