"""Tuning one range of n: its candidate launches, and their times in microseconds."""

import math
import statistics
from typing import Any

from launchcfg.model.errors import NoLegalLaunchError
from launchcfg.model.integers import extents
from launchcfg.model.launch import Launch
from launchcfg.online.elimination import Elimination
from launchcfg.residency.calculator import compute_occupancy
from launchcfg.sizing.plan import Plan
from launchcfg.store.results import launch_like

CANDIDATES = 8

# Below this share of the suggestion's predicted speed, a size is not worth the program's time.
_HOPELESS = 0.4

# Less than any GPU takes: for a launch between two events, and for each time that it fills.
_LEAST_LAUNCH_US, _LEAST_FILL_US = 3.0, 0.15

_ENOUGH_FALSE_SAMPLES = 8


def size_class(sizes: tuple[int, ...]) -> tuple[int, ...]:
    """Extents that round to the same power of two share a range. 0 stands apart."""
    return tuple([(extent * extent).bit_length() // 2 if extent else -1 for extent in sizes])


def shortlist(plan: Plan, n: Any, first: Launch[Any]) -> list[Launch[Any]]:
    """The leading candidates, which are spread out, but for those that have no hope."""
    ranked = plan.ranked(n)
    most = ranked[0].estimate.cost / _HOPELESS
    launches = [first, *(each.launch for each in ranked if each.estimate.cost <= most)]
    return list(dict.fromkeys(launches))[:CANDIDATES]


class RangeTuning:
    def __init__(self, plan: Plan, n: Any, first: Launch[Any]) -> None:
        self.n = n
        """The first that was seen. Times for others are scaled to it."""
        self.launches = shortlist(plan, n, first)
        self.elimination = Elimination(len(self.launches))
        self._false_samples = 0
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

    def reject(self, candidate: int) -> None:
        """In place of `report`, for a sample that cannot be the kernel's time."""
        self._false_samples += 1
        self.elimination.report(candidate, None)

    @property
    def is_abandoned(self) -> bool:
        """Most samples were false, so the rest prove nothing, and there will be no winner."""
        if self.elimination.winner is not None or self._false_samples < _ENOUGH_FALSE_SAMPLES:
            return False
        return self._false_samples >= sum(map(len, self.elimination.samples))

    def leader(self) -> int:
        return 0 if self.is_abandoned else self.elimination.leader()

    def least_us(self, launch: Launch[Any]) -> float:
        """A time that the launch cannot beat on a stream, whatever its kernel does."""
        plan = self._plan
        if plan.device.target is None:
            return _LEAST_LAUNCH_US
        threads = math.prod(extents(launch.threads, "threads"))
        held = compute_occupancy(plan.kernel, plan.device, threads, launch.shared_bytes)
        fills = math.prod(extents(launch.blocks, "blocks")) / (held.blocks * held.units)
        return _LEAST_LAUNCH_US + fills * _LEAST_FILL_US

    def median_us(self, candidate: int) -> float | None:
        samples = self.elimination.samples[candidate]
        return statistics.median(samples) if samples else None

    def summary(self) -> dict[str, Any]:
        best = self.launches[self.leader()]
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
