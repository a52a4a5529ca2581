"""Which of a few candidates a running program should try next, and when to stop. Numbers only."""

import statistics
from collections.abc import Callable

MAX_TURNS = 88
"""Leaves a dozen launches, of the hundred promised, for the last times to arrive."""

# A candidate is dropped once it has this many samples and is slower than the leader by this much.
_DROP_RULES = ((3, 1.30), (5, 1.10), (8, 1.03))

_TIE = 1.005


class Elimination:
    """Candidates are numbered from 0, the suggestion. Times may arrive late, or never."""

    def __init__(self, count: int) -> None:
        self.samples: list[list[float]] = [[] for _ in range(count)]
        self.winner: int | None = 0 if count == 1 else None
        self._running = list(range(count))
        self._turns = [0] * count
        self._awaited = 0

    def take_turn(self, is_legal: Callable[[int], bool] = lambda _: True) -> int | None:
        """The candidate to time now, or `None` if no more are wanted. `report` must follow."""
        if self.winner is not None or sum(self._turns) >= MAX_TURNS:
            return None
        # In rotation, so that a clock or cache that drifts slows them all alike.
        candidate = min(self._running, key=self._turns.__getitem__)
        if not is_legal(candidate):
            # It cannot serve every n of this range, so it cannot be the answer for the range.
            self._running.remove(candidate)
            self._settle_if_done()
            return self.take_turn(is_legal)
        self._turns[candidate] += 1
        self._awaited += 1
        return candidate

    def report(self, candidate: int, cost: float | None) -> None:
        """`None` gives the turn back: the launch failed, or was not timed."""
        self._awaited -= 1
        if cost is None:
            self._turns[candidate] -= 1
        elif self.winner is None:
            self.samples[candidate].append(cost)
            self._drop_losers()
        self._settle_if_done()

    def leader(self) -> int:
        """The best so far. The suggestion keeps the lead until it is clearly beaten."""
        if self.winner is not None:
            return self.winner
        costs = self._costs()
        best = min(costs, key=costs.__getitem__, default=self._running[0])
        if 0 in self._running and (0 not in costs or costs[0] <= costs[best] * _TIE):
            return 0
        return best

    def _settle_if_done(self) -> None:
        is_spent = sum(self._turns) >= MAX_TURNS and not self._awaited
        if is_spent or len(self._running) == 1:
            self.winner = self.leader()

    def _costs(self) -> dict[int, float]:
        return {each: _typical(self.samples[each]) for each in self._running if self.samples[each]}

    def _drop_losers(self) -> None:
        # Compare whole rounds only: the GPU may have sped up since a rival's last turn.
        rounds = {len(self.samples[each]) for each in self._running}
        if len(rounds) > 1:
            return
        count = rounds.pop()
        margin = min((ratio for needed, ratio in _DROP_RULES if count >= needed), default=None)
        if margin is not None:
            # Even its best time must lose to what the leader takes as a rule.
            bar = margin * min(statistics.median(self.samples[each]) for each in self._running)
            self._running = [each for each in self._running if min(self.samples[each]) <= bar]


def _typical(samples: list[float]) -> float:
    """The mean of the faster half. A busy host or GPU only ever adds time."""
    return statistics.fmean(sorted(samples)[: (len(samples) + 1) // 2])
