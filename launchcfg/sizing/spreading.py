"""The order in which to try launches, for whoever can time only a few."""

import math
from collections.abc import Sequence

from launchcfg.model.explanation import Candidate
from launchcfg.model.integers import as_shape

LEADING = 8
# A block counts as this much slower for each like it that comes earlier, and less for each
# doubling between them: of the resident waves, of the width, and at this weight of the size.
# Chosen on the fitting kernels.
_LIKENESS_PENALTY = 0.25
_SIZE_WEIGHT = 0.5


def spread_out(ranked: Sequence[Candidate]) -> list[Candidate]:
    """The first, then promising blocks that are unlike those before them, then the rest in order.

    The top of a ranking is near neighbours, which the model gets wrong together.
    """
    costs = {index: math.log(each.estimate.cost) for index, each in enumerate(ranked)}
    order: list[int] = []
    while costs and len(order) < LEADING:
        latest = min(costs, key=costs.__getitem__) if order else 0
        order.append(latest)
        del costs[latest]
        for index in costs:
            costs[index] += _LIKENESS_PENALTY * math.exp(-_distance(ranked[latest], ranked[index]))
    return [ranked[index] for index in (*order, *costs)]


def _distance(a: Candidate, b: Candidate) -> float:
    def doublings(first: int, second: int) -> float:
        return abs(math.log2(first / second))

    apart = _SIZE_WEIGHT * doublings(a.occupancy.threads, b.occupancy.threads)
    apart += doublings(a.occupancy.waves, b.occupancy.waves)
    first, second = as_shape(a.threads), as_shape(b.threads)
    return apart + (0 if isinstance(a.threads, int) else doublings(first[0], second[0]))
