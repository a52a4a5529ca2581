"""A sweep with parameters: settle the reference, give each trial a time, and time the finalists."""

import contextlib
import dataclasses
import itertools
import math
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any

from launchcfg.searching.executors import (
    InlineExecutor,
    Lost,
    answers,
    lost_to,
    submit,
    trials_at_once,
)
from launchcfg.searching.strategy import Strategy
from launchcfg.store.builds import trim_builds
from launchcfg.store.folder import store_path
from launchcfg.sweeps.building import Built
from launchcfg.sweeps.configuration_space import ConfigurationSpace
from launchcfg.sweeps.configurations import Candidates
from launchcfg.sweeps.measurement import Measurements, Progress
from launchcfg.sweeps.parameters import Tuning
from launchcfg.sweeps.remote_trials import RemoteJob, RemoteTrial
from launchcfg.sweeps.request import Request
from launchcfg.sweeps.result import Trial
from launchcfg.sweeps.summary import trial_at
from launchcfg.sweeps.trial_runner import TrialRunner
from launchcfg.sweeps.variants import Builds
from launchcfg.worker.client import Worker

# A compiler takes some 200 MB, and a container may count its host's cores.
_COMPILERS = min(os.cpu_count() or 1, 16)

# It divides evenly among 2, 3, 4 or 6 builds, so that none has more votes than another.
_VOTERS = 12
_VOTERS_WITH_EXECUTOR = 6
_ALL_VOTE_UP_TO = 24
# Enough at once for the `Measurer` to give up, if every launch crashes.
_AFTER_A_FAILURE = 10

_LEAST_FINALISTS = 6
_MOST_FINALISTS = 24
_FINALIST_MARGIN = 1.15
_MOST_FINALS = 4


class ParameterSearch:
    def __init__(
        self, request: Request, tuning: Tuning, worker: Worker, builds: Builds, progress: Progress
    ) -> None:
        self._request = request
        self._tuning = tuning
        self._device = worker.device
        self._builds = builds
        self._progress = progress
        self.points = ConfigurationSpace(request, tuning, builds, worker.device)
        space, sides = self.points.space, self.points.block_sides
        self._strategy = Strategy(space, tuning.evaluations or len(space), tuning.seed, sides)
        self._budget = self._strategy.left
        self.runner = TrialRunner(request, worker, builds, self.points, self._strategy, progress)
        self._compilers: Executor = InlineExecutor()
        if builds.are_parallel:
            self._compilers = ThreadPoolExecutor(_COMPILERS)
        self._suggested = self._suggestion()
        self.resumed = 0
        self.losses: list[str] = []
        """Why the executor lost each trial that it did."""

    def run(self) -> Measurements:
        """After Ctrl-C this returns what is known, if anything was tried."""
        runner = self.runner
        try:
            if self._settle_reference():
                self.resumed = self._resumed()
                self._try_the_rest()
                self._time_finalists()
                runner.finish()
        except KeyboardInterrupt:
            if not runner.numbers:
                raise
            runner.measurer.interrupt()
        finally:
            # Ctrl-C does not reach the compilers, and Python would wait for them before it ends.
            with self._builds.cache.abandoning():
                self._compilers.shutdown(cancel_futures=True)
            trim_builds(store_path())
        return runner.measurer.measurements()

    def candidates(self) -> Candidates:
        """What was built here. If the suggestion was refused, the first launch stands for it."""
        planned, built, numbers = (
            self.points.candidates,
            self.runner.configurations,
            self.runner.numbers,
        )
        first = built[next(iter(numbers))]
        suggested = built[self._suggested] if self._suggested in numbers else first
        classic = next((each for each in built.values() if each == planned.classic), None)
        return Candidates(tuple(built.values()), suggested, planned.baseline and first, classic)

    def in_order(self, measured_here: Iterable[Trial]) -> list[Trial]:
        """Every trial in the order of trial, with the latest word on each."""
        runner = self.runner
        latest = {(each.launch, *each.parameters.items()): each for each in measured_here}
        trials = []
        for index in dict.fromkeys([*runner.first_trials, *runner.configurations]):
            own = runner.configurations.get(index)
            trial = None if own is None else latest.get((own.launch, *own.parameters))
            trials.append(trial or runner.first_trials.get(index))
        return [*filter(None, trials)]

    def _suggestion(self) -> int:
        """The block that `suggest` gives for the build with the first values."""
        points = self.points
        indexes = points.with_first_values()
        planned = points.candidates.suggested.launch
        index = next((each for each in indexes if points.launch(each) == planned), indexes[0])
        self._builds.check_name(points.point(index).values)
        suitable = self.runner.build(index).suitable
        if suitable and points.shape(index) != suitable[0]:
            return next(each for each in indexes if points.shape(each) == suitable[0])
        return index

    def _settle_reference(self) -> bool:
        """Check configurations until one is sound, or with no reference, until a vote is held."""
        strategy, runner, points = self._strategy, self.runner, self.points
        indexes = points.with_first_values()
        first = [indexes[0], self._suggested] if points.candidates.baseline else [self._suggested]
        if self._request.args is None:  # To guess which buffers get a value for each block.
            first += [each for each in indexes if points.shape(each) != points.shape(first[0])][:1]
        self._check([*filter(strategy.take, first)])
        spread = filter(strategy.is_untried, points.spread_evenly(self._tuning.seed))
        while strategy.left and (count := self._still_to_check()) > 0:
            strategy.prefer(itertools.islice(spread, count))
            self._check([*itertools.islice(iter(strategy.ask, None), count)])
        if not runner.numbers:
            raise runner.why_nothing_launches()
        runner.measurer.vote()
        return bool(runner.measurer.sound)

    def _still_to_check(self) -> int:
        if not self.runner.numbers:
            return _AFTER_A_FAILURE
        found, sound = self.runner.measurer.measurements(), len(self.runner.measurer.sound)
        if found.gave_up:
            return 0
        if found.basis != "majority":
            return 0 if sound else _AFTER_A_FAILURE
        voters = _VOTERS_WITH_EXECUTOR if self._tuning.executor else _VOTERS
        if not self._strategy.is_exhaustive:
            return min(voters, max(self._budget // 2, 3)) - sound
        is_small = self._budget <= _ALL_VOTE_UP_TO or self._tuning.evaluations is None
        return self._budget if is_small and not self._tuning.executor else voters - sound

    def _check(self, indexes: Sequence[int]) -> None:
        self._progress("compiling", len(self.runner.configurations), self._budget)
        built = self._compilers.map(self.runner.build, indexes)
        self.runner.check(zip(indexes, built, strict=True))

    def _resumed(self) -> int:
        for index in self.runner.numbers:
            self.runner.screen(index)
        return self.runner.resume()

    def _try_the_rest(self) -> None:
        runner, executor = self.runner, self._tuning.executor
        start = self._start_here if executor is None else self._starter_on(executor)
        answered = answers(self._strategy, start, self._at_once(), in_order=False)
        with contextlib.closing(answered):
            for index, answer in answered:
                self._progress("searching", len(runner.first_trials), self._budget)
                if isinstance(answer, RemoteTrial) and runner.accept(index, answer):
                    continue
                if isinstance(answer, Lost):
                    self.losses.append(answer.cause)
                built = answer if isinstance(answer, Built) else runner.build(index)
                if runner.check([(index, built)]):
                    runner.screen(index)

    def _at_once(self) -> int:
        """No more than can be worked on, since each is chosen without the others' times."""
        if self._tuning.executor is not None:
            return trials_at_once(self._strategy)
        if isinstance(self._compilers, InlineExecutor):
            return 1
        # One more than the cores, so that all of them compile while the device runs a trial.
        most = self._budget if self._strategy.is_exhaustive else max(self._budget // 8, 2)
        return min(_COMPILERS + 1, most)

    def _start_here(self, index: int) -> Future[Any]:
        return submit(self._compilers, self.runner.build, index)

    def _starter_on(self, executor: Executor) -> Callable[[int], Future[Any]]:
        runner, reference = self.runner, None
        if runner.measurer.measurements().basis in ("baseline", "majority"):
            sound = [index for index, at in runner.numbers.items() if at in runner.measurer.sound]
            reference = next(map(self.points.point, sound), None)
        tuning = dataclasses.replace(self._tuning, restrictions=(), executor=None)
        request = dataclasses.replace(self._request, tuning=tuning, args=runner.prepared.args)
        job = RemoteJob(request, self.points.options, self._device, reference)

        def start(index: int) -> Future[Any]:
            try:
                return submit(executor, job.run, self.points.point(index), runner.fastest_us)
            except (RuntimeError, TypeError) as error:
                return lost_to(error)

        return start

    def _time_finalists(self) -> None:
        """Again, while a trial that was left out looks faster than the winner."""
        runner, measurer = self.runner, self.runner.measurer
        times = {at: each.median_us for at, each in runner.first_trials.items() if each.median_us}
        waiting = sorted(times, key=times.__getitem__)
        close_us = _FINALIST_MARGIN * runner.fastest_us
        count = max(sum(time <= close_us for time in times.values()), _LEAST_FINALISTS)
        # Gains are stated over these, so they must be timed beside the winner.
        kept = {0, runner.numbers.get(self._suggested, 0)}
        for final in itertools.count(1):
            count = min(count, _MOST_FINALISTS)
            called, waiting = waiting[:count], waiting[count:]
            self._check([index for index in called if index not in runner.configurations])
            finalists = kept | {runner.numbers[each] for each in called if each in runner.numbers}
            measurer.time(sorted(finalists.intersection(measurer.sound)))
            found = measurer.measurements()
            kept |= set(found.winners)
            best_us = min(
                (trial_at(found, at).median_us or 0 for at in found.winners), default=math.inf
            )
            count = sum(times[each] < best_us for each in waiting)
            if not count or (final >= _MOST_FINALS and found.winners):
                return
