"""The best of the legal launches.

Weighing every launch takes too long for a framework's launch path. So n is sorted into buckets,
each with a shortlist of the launches that win somewhere in it, and only those are weighed at the
exact n. A shortlist depends on its bucket alone, so an answer never depends on earlier calls.
"""

from math import prod
from operator import le
from typing import NamedTuple

from launchcfg.model.caches import keep
from launchcfg.model.explanation import Estimate
from launchcfg.model.integers import divide_up
from launchcfg.residency.calculator import simds_per_unit
from launchcfg.sizing.block_profile import Profile, profile_of
from launchcfg.sizing.constants import constants_for, pipes_of, typical_kernel
from launchcfg.sizing.cost_model import Rates, rates_of, time_ns
from launchcfg.sizing.coverage import Block, Extents, resident_blocks
from launchcfg.sizing.grids import WHOLE, Thinning, thinned, thinnings
from launchcfg.sizing.legality import Legality
from launchcfg.sizing.loop_counts import guessed_length, loop_counts
from launchcfg.sizing.shapes import is_power_of_two
from launchcfg.sizing.typical import typical_constants, typical_workload
from launchcfg.sizing.workload import Workload, workload_of
from launchcfg.traits.description import Traits

_MOST_REMEMBERED = 2048
_MOST_ELEMENTS = 2**64
# A 1-D bucket is the n that share this many leading bits. With more axes it is an octave of each.
_LEADING_BITS = 2
# Where in its bucket each axis is sampled, as a share of the way from the top to the bottom.
_LINE_SAMPLES = (0, 0.19, 0.41, 0.6, 0.79, 0.99)
_PLANE_SAMPLES = (0.05, 0.45, 0.95)
# With so many blocks for each unit, one more or less hardly shows, and two samples are enough.
_MANY_BLOCKS, _SMOOTH_SAMPLES = 32, (0.21, 0.79)
# A smaller gain is below the model's accuracy, and chasing it would make the answer jump about.
_CLEAR_GAIN = 1.025
# In a long launch of few blocks it comes from how they fall on the units, which is counted exactly.
_LONG_NS, _COUNTED_GAIN = 30_000, 1.01


class Entry(NamedTuple):
    """A block, and a way to size its grid."""

    block: Block
    thinning: Thinning
    rates: Rates


class Ranker:
    def __init__(self, legality: Legality, traits: Traits | None) -> None:
        self._legality = legality
        # Code that reads fewer axes than a plane has cannot say how its rows lie in memory.
        is_telling = traits is not None and traits.dimensions >= min(legality.dimensions, 2)
        self.traits = traits if is_telling else None
        self._constants = constants_for(legality.device)
        if not is_telling:
            self._constants = typical_constants(self._constants, typical_kernel())
        self.simds = simds_per_unit(legality.kernel, legality.device)
        options = legality.options
        # Code that never reads the grid's size may not loop over it, whatever the caller says.
        self._may_thin = options.grid_stride and (traits is None or traits.reads_grid_size)
        self._is_plain = not options.cooperative and prod(legality.cluster) == 1
        self._covers_simply = self._is_plain and not options.grid_stride
        self._workloads: dict[int, Workload] = {}
        """By the guessed length. Those that are equal are one object."""
        self._entries: dict[tuple[int, Extents, Extents], list[Entry]] = {}
        self._shortlists: dict[int | Extents, list[Entry]] = {}

    def best_in_line(self, n: int) -> tuple[Block, int]:
        """`best` for one dimension and n above 0, without the tuples."""
        shift = n.bit_length() - _LEADING_BITS
        top = n | (1 << shift) - 1 if shift > 0 else n
        shortlist = self._shortlists.get(top)
        if shortlist is None:
            shortlist = self._shortlist(top, (top - (1 << max(shift, 0)) + 1,), (top,))
        if not (shortlist and self._is_plain):
            block, (blocks,) = self._best_of(shortlist, (n,))
            return block, blocks
        if len(shortlist) > 1:
            costs = self._costs_in_line(shortlist, n)
            block, (passes, most_blocks), _ = shortlist[costs.index(min(costs))]
        else:
            block, (passes, most_blocks), _ = shortlist[0]
        blocks = -(-n // (block.elements[0] * passes))
        return block, blocks if blocks < most_blocks else most_blocks

    def best(self, n: Extents) -> tuple[Block, Extents]:
        """The first of `ranked`."""
        block, grid = self._best_of_usual(n)
        if self._legality.depends_on_n and not self._legality.suits(block, n):
            return self._best_of([], n)
        return block, grid

    def _best_of_usual(self, n: Extents) -> tuple[Block, Extents]:
        if 0 in n:
            return self._best_of([], n)
        if len(n) == 1:
            block, blocks = self.best_in_line(n[0])
            return block, (blocks,)
        top = _octave_tops(n)
        shortlist = self._shortlists.get(top)
        if shortlist is None:
            shortlist = self._shortlist(top, tuple(each // 2 + 1 for each in top), top)
        if len(shortlist) == 1 and self._covers_simply:
            block = shortlist[0].block
            return block, tuple(map(divide_up, n, block.elements))
        return self._best_of(shortlist, n)

    def ranked(self, n: Extents) -> list[tuple[Block, Extents, Estimate]]:
        """Each legal block with its best grid, the choice first and the rest by their estimates."""
        from launchcfg.sizing.cost_breakdown import estimate

        chosen, chosen_grid = self.best(n)
        weighed = []
        for block, _ in self._legality.launches(n):
            grid = self._best_of(self._entries_of([block], n), n)[1]
            grid = chosen_grid if block.shape == chosen.shape else grid
            counts = self.counts(block, grid, n)
            weighed.append(
                (block, grid, estimate(self.profile(block, n), self._constants, *counts))
            )
        return sorted(weighed, key=lambda each: (each[0].shape != chosen.shape, each[2].cost))

    def profile(self, block: Block, n: Extents) -> Profile:
        return profile_of(self.workload(n), block, self.simds, self.inside(block, n))

    def length(self, n: Extents) -> int:
        """The guess at an unknown loop bound, which is the same throughout a bucket."""
        elements = n[0] if len(n) == 1 else prod(_octave_tops(n)) // 2
        return guessed_length(elements, prod(self._legality.options.per_block or ()))

    def workload(self, n: Extents) -> Workload:
        length, known = self.length(n), self._workloads
        if length not in known:
            made = self._workload_with(length)
            known[length] = next((each for each in known.values() if each == made), made)
        return known[length]

    def _workload_with(self, length: int) -> Workload:
        legality, traits = self._legality, self.traits
        if traits is None:
            return typical_workload(legality, typical_kernel(), length)
        counts = loop_counts(traits, bool(legality.options.per_block), length)
        pipes = pipes_of(legality.device.target)
        return workload_of(traits, counts, pipes, legality.kernel.scratch_bytes or 0)

    def counts(self, block: Block, grid: Extents, n: Extents) -> tuple[int, int, int]:
        """A launch's blocks, the blocks that would cover n in one pass, and its elements."""
        blocks = covering = prod(grid)
        if self._legality.options.grid_stride:
            covering = max(blocks, prod(map(divide_up, n, block.elements)))
        elements = prod(n)
        if elements > _MOST_ELEMENTS:
            # Three huge extents would overflow the model's floats, and rank as a part of them does.
            parts = elements // _MOST_ELEMENTS
            return divide_up(blocks, parts), divide_up(covering, parts), elements // parts
        return blocks, covering, elements

    def inside(self, block: Block, n: Extents) -> Extents:
        """How much of the block lies within n on each axis; 0 where n goes on past the block."""
        if len(n) == 1 or self._legality.options.per_block:
            return (0,) * len(n)
        axes = zip(_octave_tops(n), block.shape, block.elements, strict=True)
        return tuple([0 if top > most else divide_up(top * side, most) for top, side, most in axes])

    def _entries_of(self, blocks: list[Block], n: Extents) -> list[Entry]:
        workload, found = self.workload(n), []
        for block in blocks:
            inside = self.inside(block, n)
            key = id(workload), block.shape, inside
            entries = self._entries.get(key)
            if entries is None:
                rates = rates_of(profile_of(workload, block, self.simds, inside), self._constants)
                ways = thinnings(resident_blocks(block)) if self._may_thin else [WHOLE]
                entries = [Entry(block, way, rates) for way in ways]
                keep(self._entries, key, entries, _MOST_REMEMBERED)
            found += entries
        return found

    def _shortlist(self, key: int | Extents, bottom: Extents, top: Extents) -> list[Entry]:
        """The winners in a bucket, all legal throughout it. Empty if each n must be searched."""
        legality = self._legality
        blocks = [] if legality.options.exact else legality.usual_blocks
        blocks = [block for block in blocks if all(map(_fits, top, block.elements, block.max_grid))]
        if not self._is_plain:
            blocks = [block for block in blocks if legality.coverage.grid(block, top)]
        entries = self._all_entries(blocks, top)
        if not entries:
            return keep(self._shortlists, key, [], _MOST_REMEMBERED)
        largest = max(block.elements[0] for block in blocks)
        has_few = len(top) == 1 and top[0] < _MANY_BLOCKS * entries[0].rates.units * largest
        shares = _LINE_SAMPLES if has_few else _SMOOTH_SAMPLES if len(top) == 1 else _PLANE_SAMPLES
        samples = [
            tuple([high - int((high - low) * share) for low, high in zip(bottom, top, strict=True)])
            for share in shares
        ]
        costs = [self._costs(entries, sample) for sample in samples]
        gain = _COUNTED_GAIN if has_few and min(costs[0]) > _LONG_NS else _CLEAR_GAIN
        winners = [entries[index] for index in _worth_keeping(costs, gain)]
        return keep(self._shortlists, key, winners, _MOST_REMEMBERED)

    def contenders(self, blocks: list[Block], n: Extents) -> list[Block]:
        """Leave out the legal blocks that are never worth choosing."""
        # Where no block can fill a wave, the fullest wastes the fewest lanes.
        fullest = max((block.occupancy.threads for block in blocks), default=0)
        if fullest <= self._legality.wave_size:
            blocks = [block for block in blocks if block.occupancy.threads == fullest]
        if self._may_thin:
            # The grid can balance the units, which is all that other sizes are good for.
            blocks = [
                block for block in blocks if is_power_of_two(block.occupancy.threads)
            ] or blocks
        if len(n) > 1 and not self._legality.options.per_block:
            # A block twice as wide as n is only padding, if a whole wave can be had without.
            top = _octave_tops(n)
            blocks = [
                block
                for block in blocks
                if all(map(le, map(min, block.shape, block.elements), top))
            ] or blocks
        return blocks

    def _all_entries(self, blocks: list[Block], n: Extents) -> list[Entry]:
        return self._entries_of(self.contenders(blocks, n), n)

    def _best_of(self, entries: list[Entry], n: Extents) -> tuple[Block, Extents]:
        """The fastest of entries that are all legal at n; given none, of every legal launch."""
        if not entries:
            entries = self._all_entries([block for block, _ in self._legality.launches(n)], n)
        best = entries[0]
        if len(entries) > 1:
            costs = self._costs(entries, n)
            best = entries[costs.index(min(costs))]
        return best.block, self._grid(best, n)

    def _grid(self, entry: Entry, n: Extents) -> Extents:
        if self._covers_simply:
            return tuple(map(divide_up, n, entry.block.elements))
        grid = self._legality.coverage.grid(entry.block, n)
        assert grid is not None
        return thinned(grid, entry.thinning, self._legality.cluster)

    def _costs(self, entries: list[Entry], n: Extents) -> list[float]:
        if len(n) == 1 and n[0] and self._is_plain:
            return self._costs_in_line(entries, n[0])
        costs = []
        if self._covers_simply and 0 < (elements := prod(n)) <= _MOST_ELEMENTS:
            for block, _, rates in entries:
                blocks = prod(map(divide_up, n, block.elements))
                costs.append(time_ns(rates, self._constants, blocks, blocks, elements))
            return costs
        for entry in entries:
            blocks, covering, elements = self.counts(entry.block, self._grid(entry, n), n)
            # With nothing to do, answer as for the least that there can be.
            costs.append(
                time_ns(entry.rates, self._constants, blocks or 1, covering or 1, elements or 1)
            )
        return costs

    def _costs_in_line(self, entries: list[Entry], n: int) -> list[float]:
        costs = []
        for block, (passes, most_blocks), rates in entries:
            covering = -(-n // block.elements[0])
            blocks = -(-covering // passes)
            blocks = blocks if blocks < most_blocks else most_blocks
            costs.append(time_ns(rates, self._constants, blocks, covering, n))
        return costs


def _worth_keeping(costs: list[list[float]], gain: float) -> list[int]:
    """The entry that is best over all the samples, and any that clearly wins at one of them."""
    overall = [prod(column) for column in zip(*costs, strict=True)]
    kept = [overall.index(min(overall))]
    for row in costs:
        if min(row) * gain < min(row[index] for index in kept):
            kept.append(row.index(min(row)))
    return kept


def _octave_tops(n: Extents) -> Extents:
    return tuple([1 << (extent - 1).bit_length() for extent in n])


def _fits(extent: int, elements: int, most_blocks: int) -> bool:
    return extent <= elements * most_blocks
