"""Tuning one range of n: its candidate launches, and their times in microseconds."""

import math
import statistics
from typing import Any

from launchcfg.model.errors import NoLegalLaunchError
from launchcfg.model.integers import extents
from launchcfg.model.launch import Launch
from launchcfg.online.elimination import Elimination
from launchcfg.sizing.plan import Plan
from launchcfg.sizing.shapes import is_power_of_two
from launchcfg.store.results import launch_like

CANDIDATES = 8

# Below this share of the suggestion's predicted speed, a size is not worth the program's time.
_HOPELESS = 0.4


def size_class(sizes: tuple[int, ...]) -> tuple[int, ...]:
    """Extents that round to the same power of two share a range. 0 stands apart."""
    return tuple([(extent * extent).bit_length() // 2 if extent else -1 for extent in sizes])


def shortlist(plan: Plan, n: Any, first: Launch[Any]) -> list[Launch[Any]]:
    """The best-ranked launch of each power of two, then the next best.

    The top of the ranking alone would be near neighbours, which the model gets wrong together.
    """
    ranked = plan.ranked(n)
    most = ranked[0].estimate.cost / _HOPELESS
    hopeful = [each for each in ranked if each.estimate.cost <= most]
    spread: dict[int, Launch[Any]] = {}
    for each in hopeful:
        if is_power_of_two(each.occupancy.threads):
            spread.setdefault(each.occupancy.threads, each.launch)
    launches = [first, *spread.values(), *(each.launch for each in hopeful)]
    return list(dict.fromkeys(launches))[:CANDIDATES]


class RangeTuning:
    def __init__(self, plan: Plan, n: Any, first: Launch[Any]) -> None:
        self.n = n
        """The first that was seen. Times for others are scaled to it."""
        self.launches = shortlist(plan, n, first)
        self.elimination = Elimination(len(self.launches))
        self._plan = plan
        self._elements = math.prod(extents(n, "n"))

    def launch_for(self, candidate: int, n: Any) -> Launch[Any] | None:
        """`None` if that candidate is not legal at this n."""
        launch = self.launches[candidate]
        if n == self.n:
            return launch
        try:
            return launch_like(self._plan, launch.threads, launch.blocks, self.n, n)
        except NoLegalLaunchError:
            return None

    def report(self, candidate: int, n: Any, elapsed_us: float | None) -> None:
        scale = self._elements / math.prod(extents(n, "n"))
        self.elimination.report(candidate, elapsed_us * scale if elapsed_us else None)

    def median_us(self, candidate: int) -> float | None:
        samples = self.elimination.samples[candidate]
        return statistics.median(samples) if samples else None

    def summary(self) -> dict[str, Any]:
        best = self.launches[self.elimination.leader()]
        return {
            "n": self.n,
            "settled": self.elimination.winner is not None,
            "threads": best.threads,
            "blocks": best.blocks,
            "trials": [
                {
                    "threads": launch.threads,
                    "blocks": launch.blocks,
                    "samples": len(self.elimination.samples[candidate]),
                    "median_us": self.median_us(candidate),
                }
                for candidate, launch in enumerate(self.launches)
            ],
        }
