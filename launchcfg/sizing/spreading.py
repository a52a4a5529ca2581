"""The order in which to try launches, for whoever can time only a few."""

import math
from collections.abc import Sequence

from launchcfg.model.explanation import Candidate
from launchcfg.model.integers import as_shape
from launchcfg.sizing.cost_breakdown import UNUSUAL_SIZE

LEADING = 8
# A block counts as this much slower for each like it that comes earlier, and less for each
# doubling of its size, or of half its width, that lies between them. Chosen on the fitting kernels.
_LIKENESS_PENALTY = 0.25
_WIDTH_WEIGHT = 0.5


def spread_out(ranked: Sequence[Candidate]) -> list[Candidate]:
    """The first, then promising blocks that are unlike those before them, then the rest in order.

    The top of a ranking is near neighbours, which the model gets wrong together.
    """
    # A launch that is timed carries no risk.
    costs = {
        index: math.log(each.estimate.cost - each.estimate.terms.get(UNUSUAL_SIZE, 0))
        for index, each in enumerate(ranked)
    }
    order: list[int] = []
    while costs and len(order) < LEADING:
        latest = min(costs, key=costs.__getitem__) if order else 0
        order.append(latest)
        del costs[latest]
        for index in costs:
            costs[index] += _LIKENESS_PENALTY * math.exp(-_distance(ranked[latest], ranked[index]))
    return [ranked[index] for index in (*order, *costs)]


def _distance(a: Candidate, b: Candidate) -> float:
    size = abs(math.log2(a.occupancy.threads / b.occupancy.threads))
    if isinstance(a.threads, int):
        return size
    return size + _WIDTH_WEIGHT * abs(math.log2(as_shape(a.threads)[0] / as_shape(b.threads)[0]))
