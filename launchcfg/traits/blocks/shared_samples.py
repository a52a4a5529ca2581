"""Tries the checks of `shared_memory.py` on a sample of blocks.

A check that fails at all of them shows a harmless habit of the kernel, or a gap in this analysis,
and is passed over.
"""

from bisect import bisect_left
from collections.abc import Iterable
from functools import partial
from itertools import product
from math import prod
from typing import NamedTuple

from launchcfg.traits.blocks.evaluation import Shape
from launchcfg.traits.blocks.shared_memory import Check, SharedMemory

# In thinner blocks, neighbours' accesses miss each other by accident.
_LEAST_EXTENTS = (4, 2, 2)
_LEAST_USUAL_BLOCK = 32
_SPARE_SLOTS = 2
_HALO_ROWS = 5


class Survivors(NamedTuple):
    tried: list[Shape]
    right: list[Shape]
    fitting: list[Shape]
    """Those that are not too large, whether or not they are too small."""
    too_large: str | None
    too_small: str | None
    """The evidence against the others."""


class SharedSamples:
    def __init__(self, memory: SharedMemory, max_threads: int, wave: int, hint: int) -> None:
        """`hint` is a count of threads that the code's tests point to, or 0."""
        self._memory, self._max_threads, self._wave = memory, max_threads, wave
        self.axis_names = memory.axis_names
        is_usable = len(self.axis_names) == 1 and 0 < hint <= max_threads
        self._hinted = [memory.shape([hint])] if is_usable else []
        self._store_checks = [*memory.store_checks()]
        self._load_checks = [*memory.load_checks()]

    def passes(self, shape: Shape) -> bool:
        """Whether every check that needs no other block to compare with passes."""
        return _passes(self._store_checks + self._load_checks, shape)

    def needs_all_of(self, shape: Shape) -> bool:
        """Whether it passes, and a narrower block would leave something unwritten."""
        narrower = (shape[0] + 1) // 2, shape[1], shape[2]
        return self.passes(shape) and not _passes(self._load_checks, narrower)

    def survivors(self, proposed: list[Shape]) -> Survivors:
        """Try powers of two, the `proposed` shapes, and the sizes near any limit that shows."""
        # The largest first, since a smaller block's addresses are then at hand.
        powers = [1 << bit for bit in reversed(range(self._max_threads.bit_length()))]
        sides = [[k for k in powers if k >= _LEAST_EXTENTS[axis]] for axis in self.axis_names]
        shapes = (self._memory.shape(s) for s in product(*sides) if prod(s) <= self._max_threads)
        tried = list(dict.fromkeys((*shapes, *proposed, *self._hinted)))
        found = self._narrow(tried, [])
        if len(found.right) == len(tried):
            return found
        fullest = self._fullest(found) if found.too_large else []
        if len(sides) == 1:
            top = prod(fullest[0]) // self._wave if fullest else 0
            waves = {*range(top - _SPARE_SLOTS, top + 1), self._fewest_waves(found)}
            tried = sorted({*tried, *(self._of_waves(count) for count in waves if count > 0)})
        return self._narrow(tried, fullest)

    def _of_waves(self, count: int) -> Shape:
        return self._memory.shape([count * self._wave])

    def _fewest_waves(self, found: Survivors) -> int:
        """Below the least power of two that is right, there may be a count of waves that is."""
        least = min(found.right)
        checks = [*self._load_checks, *self._memory.fill_checks(found.fitting)]
        checks = [check for check in checks if not check.fails(least)]
        waves = range(prod(least) // self._wave // 2 + 1, prod(least) // self._wave)
        place = bisect_left(waves, True, key=lambda k: _passes(checks, self._of_waves(k)))
        return waves.start + place if waves else 0

    def _fullest(self, found: Survivors) -> list[Shape]:
        """The largest block that fits, which for a 12 x 12 tile is none of the samples."""
        checks = [each for each in self._store_checks if not any(map(each.fails, found.fitting))]
        extents = [max(found.fitting, key=prod)[axis] for axis in self.axis_names]

        def fails(place: int, extent: int) -> bool:
            shape = self._memory.shape([*extents[:place], extent, *extents[place + 1 :]])
            return prod(shape) > self._max_threads or not _passes(checks, shape)

        for place, extent in enumerate(extents):
            larger = range(extent + 1, 2 * extent)
            extents[place] += bisect_left(larger, True, key=partial(fails, place))
        square = [min(extents)] * len(extents)  # A padded row is longer than the tile's side.
        # Within a halo, the block may be as wide as a power of two and of any lesser height.
        width, *heights = [max(found.fitting, key=prod)[axis] for axis in self.axis_names]
        lower = range(extents[1], heights[0], -1)[:_HALO_ROWS] if len(heights) == 1 else ()
        shapes = [square, extents, *([width, height] for height in lower)]
        return list(map(self._memory.shape, shapes))

    def _narrow(self, tried: list[Shape], last_resorts: list[Shape]) -> Survivors:
        right = list(dict.fromkeys(tried + last_resorts))

        def apply(checks: Iterable[Check]) -> str | None:
            evidence = None
            for check in checks:
                passing = [shape for shape in right if not check.fails(shape)]
                if 0 < len(passing) < len(right) and self._is_credible(check, passing, right):
                    right[:], evidence = passing, check.evidence
            return evidence

        too_large = apply(self._store_checks)
        fitting = list(right)
        too_small = apply(self._load_checks)
        # A scan has no use for its last wave's slot, which is then no loss.
        least = next((shape for shape in self._hinted if shape in right), min(right, key=prod))
        loss = apply(self._memory.loss_checks(least)) if too_small or self._hinted else None
        if (too_small or loss) and least in self._hinted:
            right[:], too_small = [shape for shape in right if shape >= least], too_small or loss
        too_large = loss or too_large
        usual = [shape for shape in right if shape in tried] or list(right)
        too_small = apply(self._memory.fill_checks(usual)) or too_small
        right = [shape for shape in right if shape in tried] or right[:1]
        return Survivors(tried, right, fitting, too_large, too_small)

    def _is_credible(self, check: Check, passing: list[Shape], before: list[Shape]) -> bool:
        """The lanes of one wave may overlap on purpose, which only a part of a wave avoids."""
        only_parts = max(map(prod, passing)) < _LEAST_USUAL_BLOCK <= max(map(prod, before))
        is_whole_block = len(self.axis_names) > 1 or self._memory.is_flat
        return check.is_proof or not (only_parts and is_whole_block)


def _passes(checks: list[Check], shape: Shape) -> bool:
    return not any(check.fails(shape) for check in checks)
