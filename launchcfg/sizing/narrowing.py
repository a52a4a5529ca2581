"""What a kernel's code says of the blocks to choose from.

It only ever narrows a choice. Where no legal block suits the code, all of them stay, and
`doubts.py` says what is wrong with the one that is chosen.
"""

import math
from collections.abc import Iterator
from itertools import product

from launchcfg.sizing.options import Options
from launchcfg.sizing.shapes import powers_of_two, shapes_of
from launchcfg.traits.blocks.constraints import BlockConstraints, Bound, Rule
from launchcfg.traits.blocks.sources import TOTAL

Extents = tuple[int, ...]

_WAVE = 32


class Narrowing:
    def __init__(self, constraints: BlockConstraints, options: Options, dimensions: int) -> None:
        self._constraints, self._options, self._dimensions = constraints, options, dimensions
        self.rules = [rule for rule in constraints.rules if rule.dimensions <= dimensions]
        self.whole_axes = [
            axis
            for axis in sorted(constraints.unguarded_axes)
            if axis < dimensions and not (options.per_block or options.exact)
        ]
        """Those along which the block should divide n."""
        self._covered_axes = [axis for axis in constraints.single_block_axes if axis < dimensions]
        if options.per_block and not constraints.unsettled:
            self._covered_axes = []
        self.depends_on_n = bool(self.whole_axes or self._covered_axes)

    def broken_rule(self, shape: Extents) -> Rule | None:
        return next((rule for rule in self.rules if not rule.holds(shape)), None)

    def has_room(self, threads: int, shared_bytes: int) -> bool:
        """Whether the dynamic shared memory is enough, if any was asked for."""
        needed = self._constraints.dynamic_shared
        return not (needed and shared_bytes) or shared_bytes >= needed.least_bytes(threads)

    def suits(self, shape: Extents, elements: Extents, n: Extents) -> bool:
        """Whether no thread falls past an unchecked end, and a lone block covers n."""
        return not any(n[axis] % elements[axis] for axis in self.whole_axes) and all(
            max(shape[axis], 0 if self._options.per_block else elements[axis]) >= n[axis]
            for axis in self._covered_axes
        )

    def own_shapes(self, max_threads: int) -> Iterator[Extents]:
        """Those that the rules name, which need not be powers of two or whole waves."""
        bounds = [rule for rule in self.rules if isinstance(rule, Bound)]
        if total := self._constraints.fixed_extent(TOTAL):
            yield from shapes_of(total, self._dimensions)
        elif bounds:
            sides = []
            for axis in range(self._dimensions):
                own = [each for each in bounds if each.axis % TOTAL == axis]
                least = max((each.least for each in own), default=1)
                most = min((each.most or max_threads for each in own), default=max_threads)
                powers = [size for size in powers_of_two(max_threads) if least <= size <= most]
                # A floor of whole waves is what a collective reads. Its ceiling may be padding.
                sides.append(powers or sorted({least, most if least % _WAVE else least}))
            yield from (shape for shape in product(*sides) if math.prod(shape) <= max_threads)
