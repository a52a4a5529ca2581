"""Ask for a configuration, and tell its time: small spaces are listed, and large ones searched."""

from collections import deque
from collections.abc import Iterable

import numpy as np
from scipy.special import ndtr

from launchcfg.searching.features import BlockSides, Features, Floats
from launchcfg.searching.gaussian_process import GaussianProcess, blas_limiter
from launchcfg.searching.space import Indices, Space

_RANDOM_STARTS = 8
# A step scores a sample of the space, so that its cost does not grow with the space.
_RANDOM_CANDIDATES = 600
_NEARBY_CANDIDATES = 600
_PARENTS = 5
# What a gain counts for, where it is promised by a block of an unusual size.
_UNUSUAL_WEIGHT = 0.1
# After this many trials with no gain, the model's uncertainty counts double, and so on.
_PATIENCE = 10
# The model's cost grows with the cube of this.
_MAX_MODELLED = 256


class Strategy:
    """No configuration is asked for twice. Several may be asked for before any is told."""

    def __init__(self, space: Space, evaluations: int, seed: int, block: BlockSides = ()) -> None:
        self.is_exhaustive = len(space) <= evaluations
        self._budget = evaluations
        self._space = space
        self._random = np.random.default_rng(seed)
        self._is_untried = space.allowed.copy()
        self._untried_count = len(space)
        self._preferred: deque[int] = deque()
        self._in_order = (index for index in space.indices if self._is_untried[index])
        self._pending: set[int] = set()
        self._times: dict[int, float] = {}
        self._fitted_count = 0
        if not self.is_exhaustive:
            self._features = Features(space, block, self._random)
            self._model = GaussianProcess(self._features.of(space.indices[:1]).shape[1])
            self._on_one_thread = blas_limiter()

    @property
    def left(self) -> int:
        """How many more it would ask for."""
        return max(min(self._budget, self._untried_count), 0)

    def is_untried(self, index: int) -> bool:
        return bool(self._is_untried[index])

    def ask(self) -> int | None:
        """The index of the configuration to try next, or `None` when there are no more."""
        if not self.left:
            return None
        while self._preferred:
            if self.take(index := self._preferred.popleft()):
                return index
        if self.is_exhaustive:
            index = int(next(self._in_order))
        else:
            with self._on_one_thread():
                index = int(self._most_promising())
        self.take(index)
        return index

    def take(self, index: int) -> bool:
        """Count a configuration as asked for, unless it has been, or the budget is spent."""
        if not (self.left and self._is_untried[index]):
            return False
        self.exclude([index])
        self._pending.add(index)
        self._budget -= 1
        return True

    def tell(self, index: int, time: float | None) -> None:
        """`None` is a failure, which makes the configurations near it less promising."""
        self._pending.remove(index)
        self._times[index] = np.inf if time is None else time

    def drop(self, index: int, *, refund: bool = False) -> None:
        """No time will come, and that says nothing of the configurations near it."""
        self._pending.remove(index)
        self._budget += refund

    def prefer(self, indices: Iterable[int]) -> None:
        """Ask for these next."""
        self._preferred += indices

    def exclude(self, indices: Iterable[int]) -> None:
        """Never ask for these."""
        for index in indices:
            self._untried_count -= int(self._is_untried[index])
            self._is_untried[index] = False

    def stop(self) -> None:
        self._budget = 0

    def _most_promising(self) -> np.intp:
        candidates = self._random_candidates()
        tried = len(self._times) + len(self._pending)
        if tried < _RANDOM_STARTS or len(set(self._times.values())) < 2:
            usual = candidates[self._features.has_usual_block(candidates)]
            start: np.intp = (usual if len(usual) and tried < _RANDOM_STARTS else candidates)[0]
            return start

        known, targets = self._observations()
        points = self._features.of(np.array([*known, *sorted(self._pending)]))
        if len(self._times) >= 1.5 * self._fitted_count:
            self._model.fit(points[: len(known)], targets)
            self._fitted_count = len(self._times)
        candidates = np.union1d(candidates, self._near(known[:_PARENTS]))
        mean, deviation = self._model.predict(points, targets, self._features.of(candidates))
        # The model grows too sure around one peak, while a narrow one elsewhere may be higher.
        # Every fourth step believes it all the same, so that the known peak is climbed to its top.
        since_best = len(self._times) - list(self._times).index(known[0]) if tried % 4 else 0
        gain = _expected_gain(mean - targets[0], deviation * (1 + since_best / _PATIENCE))
        gain[~self._features.has_usual_block(candidates)] *= _UNUSUAL_WEIGHT
        best: np.intp = candidates[gain.argmax()]
        return best

    def _observations(self) -> tuple[Indices, Floats]:
        """The configurations to model, fastest first, and their standardised speeds."""
        indices, times = np.array(list(self._times)), np.array(list(self._times.values()))
        order = times.argsort(kind="stable")
        if len(order) > _MAX_MODELLED:
            half = _MAX_MODELLED // 2
            order = order[np.r_[:half, np.linspace(half, len(order) - 1, half, dtype=int)]]
        return indices[order], _standardised_speeds(times[order])

    def _random_candidates(self) -> Indices:
        drawn = self._random.choice(self._space.indices, _RANDOM_CANDIDATES)
        untried: Indices = drawn[self._is_untried[drawn]]
        return untried if len(untried) else np.flatnonzero(self._is_untried)

    def _near(self, parents: Indices) -> Indices:
        """Untried configurations that differ from one of `parents` in up to three values."""
        shape = np.array(self._space.shape)
        positions = self._space.positions(self._random.choice(parents, _NEARBY_CANDIDATES))
        rows = np.arange(_NEARBY_CANDIDATES)
        for count in (len(rows), len(rows) * 2 // 3, len(rows) // 3):
            axes = self._random.choice(np.flatnonzero(shape > 1), count)
            # Short steps are the likelier ones, which matters in a long list of values.
            steps = (shape[axes] ** self._random.random(count)).astype(int)
            steps *= self._random.choice([-1, 1], count)
            positions[rows[:count], axes] += steps
        near = self._space.indices_at(positions % shape)
        untried: Indices = near[self._is_untried[near]]
        return untried


def _standardised_speeds(times: Floats) -> Floats:
    """Speeds are modelled, since a few very long times would swamp the fit."""
    shortest = times[times > 0].min(initial=1e300)
    speeds = shortest / np.maximum(times, shortest / 2)  # A coarse clock may give a time of 0.
    slowest = speeds[speeds > 0].min()
    if slowest < speeds.max():
        speeds = np.maximum(speeds, slowest)  # A failure is as bad as that, and no worse.
    standardised: Floats = (speeds - speeds.mean()) / (speeds.std() or 1)
    return standardised


def _expected_gain(lead: Floats, deviation: Floats) -> Floats:
    """The mean of `max(x, 0)`, where x is normal with the mean `lead`."""
    z = lead / deviation
    gain: Floats = lead * ndtr(z) + deviation * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
    return gain
