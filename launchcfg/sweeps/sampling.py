"""Which launch to time next, when to stop and who won. This sees only numbers."""

import itertools
import math
import random
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Literal

CONFIDENCE = 0.95

# The least that can give a 95% interval for a median.
_INTERVAL_SAMPLES = 6

_MIN_ROUNDS = 3
_CONFIDENT_ROUNDS = 7
# A leader with no rival left but a wide interval may only have been lucky so far.
_UNRIVALLED_ROUNDS = 15
MAX_ROUNDS = 40
_CONFIDENT_WIDTH = 0.005

# How far apart two intervals must be for one launch to be clearly slower, by the number of samples.
# The last also keeps a real but trifling gain from displacing the suggestion.
_MARGINS = {1: 3.0, 2: 1.5, 3: 1.1, 4: 1.05, 5: 1.03}
_SETTLED_MARGIN = 1.003


@cache
def _rank(count: int) -> int:
    """How many samples at each end lie outside the median's interval, by the sign test."""
    if count < _INTERVAL_SAMPLES:
        return 0
    ways = itertools.accumulate(math.comb(count, below) for below in range(count // 2))
    return sum(each / 2**count <= (1 - CONFIDENCE) / 2 for each in ways) - 1


def median_interval(samples: Sequence[float]) -> tuple[float, float]:
    """It assumes nothing of the distribution, so that a stray slow sample does not widen it."""
    ordered = sorted(samples)
    rank = _rank(len(ordered))
    return ordered[rank], ordered[-1 - rank]


def is_clearly_slower(samples: Sequence[float], other: Sequence[float]) -> bool:
    margin = _MARGINS.get(min(len(samples), len(other)), _SETTLED_MARGIN)
    return median_interval(samples)[0] > margin * median_interval(other)[1]


class InterleavedSampler:
    """Times the configurations in turn, so that drift in the device's speed hits them all alike."""

    def __init__(
        self, configurations: Iterable[int], wins_ties: int, cannot_win: Iterable[int]
    ) -> None:
        """Those that `cannot_win` are timed for comparison."""
        self._wins_ties = wins_ties
        self._cannot_win = set(cannot_win)
        self.samples: dict[int, list[float]] = {
            configuration: [] for configuration in configurations
        }

    def run(
        self,
        sample: Callable[[int], float | None],
        budget_seconds: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> Literal["confident", "budget", "rounds"]:
        """`sample` gives one time, or `None` if the configuration has failed."""
        deadline = clock() + budget_seconds
        shuffler = random.Random(0)
        running = list(self.samples)
        for finished in range(MAX_ROUNDS):
            if finished >= _CONFIDENT_ROUNDS and self._is_confident(finished):
                return "confident"
            if finished >= _MIN_ROUNDS and clock() > deadline:
                return "budget"
            for configuration in shuffler.sample(running, len(running)):
                if (duration := sample(configuration)) is None:
                    del self.samples[configuration]
                else:
                    self.samples[configuration].append(duration)
            # A busy device can slow one sample by any amount, so only haste drops anyone yet.
            is_early = finished + 1 < _MIN_ROUNDS and clock() <= deadline
            running = sorted(self.samples) if is_early else self.contenders()
            # Gains are stated against these, so they must see the same drift as the winner.
            references = {self._wins_ties, *self._cannot_win} & self.samples.keys()
            running += sorted(references - set(running))
        return "rounds"

    def contenders(self) -> list[int]:
        """Those not clearly slower than the fastest, fastest first."""
        timed = {
            configuration: samples
            for configuration, samples in self.samples.items()
            if samples and configuration not in self._cannot_win
        }
        ranked = sorted(timed, key=lambda configuration: statistics.median(timed[configuration]))
        return [each for each in ranked if not is_clearly_slower(timed[each], timed[ranked[0]])]

    def winner(self) -> int | None:
        contenders = self.contenders()
        return self._wins_ties if self._wins_ties in contenders else next(iter(contenders), None)

    def _is_confident(self, rounds: int) -> bool:
        intervals = [
            median_interval(self.samples[configuration]) for configuration in self.contenders()
        ]
        are_narrow = all(high <= low * (1 + _CONFIDENT_WIDTH) for low, high in intervals)
        return are_narrow or (len(intervals) == 1 and rounds >= _UNRIVALLED_ROUNDS)
