"""The best of the legal launches.

Weighing every launch takes too long for a framework's launch path. So n is sorted into buckets,
each with a shortlist of the launches that win somewhere in it, and only those are weighed at the
exact n. A shortlist depends on its bucket alone, so an answer never depends on earlier calls.
"""

from collections.abc import Iterable, Sequence
from math import prod
from operator import le
from typing import NamedTuple

from launchcfg.model.explanation import Estimate
from launchcfg.model.integers import divide_up
from launchcfg.residency.calculator import simds_per_unit
from launchcfg.sizing.constants import constants_for, typical_kernel
from launchcfg.sizing.grids import WHOLE, Thinning, thinned, thinnings
from launchcfg.sizing.legality import Block, Extents, Legality, resident_blocks
from launchcfg.sizing.profile import Profile, profile_of
from launchcfg.sizing.timing import Rates, rates_of, time_ns
from launchcfg.sizing.typical import typical_workload
from launchcfg.sizing.workload import workload_of
from launchcfg.traits.kind import Traits

_MOST_REMEMBERED = 2048
# A 1-D bucket is the n that share this many leading bits. With more axes it is an octave of each.
_LEADING_BITS = 2
# Where in its bucket each axis is sampled, as a share of the way from the top to the bottom.
_SAMPLES = {1: (0, 0.21, 0.47, 0.72, 0.99), 2: (0, 0.45, 0.95), 3: (0, 0.45, 0.95)}


class Entry(NamedTuple):
    """A block, and a way to size its grid."""

    block: Block
    thinning: Thinning
    rates: Rates


class Ranker:
    def __init__(self, legality: Legality, traits: Traits | None) -> None:
        self._legality = legality
        self._constants = constants_for(legality.device)
        self._simds = simds_per_unit(legality.kernel, legality.device)
        self.workload = (
            typical_workload(legality, typical_kernel()) if traits is None else workload_of(traits)
        )
        options = legality.options
        # Code that never reads the grid's size may not loop over it, whatever the caller says.
        self._may_thin = options.grid_stride and (traits is None or traits.reads_grid_size)
        self._is_plain = not options.cooperative and prod(legality.cluster) == 1
        self._entries: dict[tuple[Extents, Extents], list[Entry]] = {}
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
        least_ns = None
        for block, (passes, most_blocks), rates in shortlist:
            covering = -(-n // block.elements[0])
            blocks = -(-covering // passes)
            if blocks > most_blocks:
                blocks = most_blocks
            if len(shortlist) == 1:
                return block, blocks
            cost_ns = time_ns(rates, self._constants, blocks, covering, n)
            if least_ns is None or cost_ns < least_ns:
                least_ns, best = cost_ns, (block, blocks)
        return best

    def best(self, n: Extents) -> tuple[Block, Extents]:
        """The first of `ranked`."""
        if 0 in n:
            return self._best_of([], n)
        if len(n) == 1:
            block, blocks = self.best_in_line(n[0])
            return block, (blocks,)
        top = _octave_tops(n)
        shortlist = self._shortlists.get(top)
        if shortlist is None:
            shortlist = self._shortlist(top, tuple(each // 2 + 1 for each in top), top)
        return self._best_of(shortlist, n)

    def ranked(self, n: Extents) -> list[tuple[Block, Extents, Estimate]]:
        """Each legal block with its best grid, the choice first and the rest by their estimates."""
        from launchcfg.sizing.cost import estimate

        chosen, chosen_grid = self.best(n)
        weighed = []
        for block, _ in self._legality.launches(n):
            grid = self._best_of(self._entries_of(block, n), n)[1]
            grid = chosen_grid if block.shape == chosen.shape else grid
            counts = self.counts(block, grid, n)
            weighed.append(
                (block, grid, estimate(self.profile(block, n), self._constants, *counts))
            )
        return sorted(weighed, key=lambda each: (each[0].shape != chosen.shape, each[2].cost))

    def profile(self, block: Block, n: Extents) -> Profile:
        return profile_of(self.workload, block, self._simds, self._inside(block, n))

    def counts(self, block: Block, grid: Extents, n: Extents) -> tuple[int, int, int]:
        """A launch's blocks, the blocks that would cover n in one pass, and its elements."""
        blocks = prod(grid)
        if not self._legality.options.grid_stride:
            return blocks, blocks, prod(n)
        return blocks, max(blocks, prod(map(divide_up, n, block.elements))), prod(n)

    def _inside(self, block: Block, n: Extents) -> Extents:
        """How much of the block lies within n on each axis; 0 where n goes on past the block."""
        if len(n) == 1:
            return (0,)
        needed = map(divide_up, _octave_tops(n), self._legality.per_thread)
        return tuple([0 if a > b else a for a, b in zip(needed, block.shape, strict=True)])

    def _entries_of(self, block: Block, n: Extents) -> list[Entry]:
        key = block.shape, self._inside(block, n)
        entries = self._entries.get(key)
        if entries is None:
            rates = rates_of(self.profile(block, n), self._constants)
            ways = thinnings(resident_blocks(block)) if self._may_thin else [WHOLE]
            if len(self._entries) >= _MOST_REMEMBERED:
                self._entries.clear()
            entries = self._entries[key] = [Entry(block, way, rates) for way in ways]
        return entries

    def _shortlist(self, key: int | Extents, bottom: Extents, top: Extents) -> list[Entry]:
        """The winners in a bucket, all legal throughout it. Empty if each n must be searched."""
        legality = self._legality
        blocks = [] if legality.options.exact else legality.usual_blocks
        blocks = [block for block in blocks if all(map(_fits, top, block.elements, block.max_grid))]
        if not self._is_plain:
            blocks = [block for block in blocks if legality.grid(block, top)]
        entries = self._contenders(blocks, top)
        winners = []
        for share in _SAMPLES[len(top)] if entries else ():
            sample = tuple([b - int((b - a) * share) for a, b in zip(bottom, top, strict=True)])
            winner = self._weigh(entries, sample)[0]
            if winner not in winners:
                winners.append(winner)
        if len(self._shortlists) >= _MOST_REMEMBERED:
            self._shortlists.clear()
        self._shortlists[key] = winners
        return winners

    def _contenders(self, blocks: Sequence[Block], n: Extents) -> list[Entry]:
        # Where no block can fill a wave, the fullest wastes the fewest lanes.
        fullest = max((block.occupancy.threads for block in blocks), default=0)
        if fullest <= self._legality.wave_size:
            blocks = [block for block in blocks if block.occupancy.threads == fullest]
        if len(n) > 1:
            # A block twice as wide as n is only padding, if a whole wave can be had without.
            top = _octave_tops(n)
            blocks = [block for block in blocks if all(map(le, block.shape, top))] or blocks
        return [entry for block in blocks for entry in self._entries_of(block, n)]

    def _best_of(self, entries: Iterable[Entry], n: Extents) -> tuple[Block, Extents]:
        if not entries:
            entries = self._contenders([block for block, _ in self._legality.launches(n)], n)
        entry, grid = self._weigh(entries, n)
        return entry.block, grid

    def _weigh(self, entries: Iterable[Entry], n: Extents) -> tuple[Entry, Extents]:
        """The fastest of entries that are all legal at n, with its grid."""
        legality, elements = self._legality, prod(n)
        is_simple = self._is_plain and not legality.options.grid_stride
        least_ns = None
        for entry in entries:
            block, thinning, rates = entry
            if is_simple:
                grid = tuple(map(divide_up, n, block.elements))
                blocks = covering = prod(grid)
            else:
                grid = thinned(legality.grid(block, n) or n, thinning, legality.cluster)
                blocks, covering, _ = self.counts(block, grid, n)
            # With nothing to do, answer as for the least that there can be.
            cost_ns = time_ns(rates, self._constants, blocks or 1, covering or 1, elements or 1)
            if least_ns is None or cost_ns < least_ns:
                least_ns, best = cost_ns, (entry, grid)
        return best


def _octave_tops(n: Extents) -> Extents:
    return tuple([1 << (extent - 1).bit_length() for extent in n])


def _fits(extent: int, elements: int, most_blocks: int) -> bool:
    return extent <= elements * most_blocks
