"""How long a launch should take, with a term for each cause."""

import math

from launchcfg.model.explanation import Estimate
from launchcfg.model.integers import divide_up
from launchcfg.sizing.legality import Block, Extents

_DISPATCH_PER_BLOCK = 200.0
_LEAST_WAVES_BUSY = 0.25


def estimate(block: Block, grid: Extents, n: Extents) -> Estimate:
    """The cost of the busiest unit, in thread slots."""
    occupancy = block.occupancy
    per_unit = divide_up(max(math.prod(grid), 1), occupancy.units)
    trips = math.prod(
        divide_up(extent, elements * count) if count else 1
        for extent, elements, count in zip(n, block.elements, grid, strict=True)
    )
    padded = divide_up(occupancy.threads, occupancy.wave_size) * occupancy.wave_size
    work = per_unit * padded * trips
    terms = {
        "work on the busiest unit": float(work),
        "resident waves": work * (1 / max(occupancy.fraction, _LEAST_WAVES_BUSY) - 1),
        "block dispatch": (per_unit - 1) * _DISPATCH_PER_BLOCK * 256 / (256 + padded),
    }
    return Estimate(cost=sum(terms.values()), terms=terms)
