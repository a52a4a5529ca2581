"""The smaller grids that a grid-stride kernel may be given."""

import math
from typing import NamedTuple

from launchcfg.model.integers import divide_up, round_up
from launchcfg.sizing.coverage import Extents

_NO_CAP = 2**64
_PASSES = (2, 4, 8, 16)
_DEVICE_FILLS = (0.25, 0.5, 1, 2, 4, 8, 16)


class Thinning(NamedTuple):
    """A way to shrink a grid: give each block several passes, or cap the blocks."""

    passes: int = 1
    most_blocks: int = _NO_CAP


WHOLE = Thinning()


def thinnings(resident_blocks: int) -> list[Thinning]:
    """Those worth weighing, where the device holds `resident_blocks` at once."""
    return [
        WHOLE,
        *(Thinning(passes=passes) for passes in _PASSES),
        *(Thinning(most_blocks=math.ceil(resident_blocks * fills)) for fills in _DEVICE_FILLS),
    ]


def thinned(grid: Extents, thinning: Thinning, cluster: Extents) -> Extents:
    """Shrink a legal grid, the slowest axis first so that rows stay whole, in whole clusters."""
    if thinning is WHOLE or 0 in grid:
        return grid
    room = min(divide_up(math.prod(grid), thinning.passes), thinning.most_blocks)
    kept = []
    for count, step in zip(grid, cluster, strict=True):
        kept.append(min(count, round_up(room, step)))
        room = max(room // kept[-1], 1)
    return tuple(kept)
