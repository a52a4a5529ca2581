"""Takes each configuration of a search from its build to a first time, and tells the strategy.

A configuration is named by its index in the space. The `Measurer` numbers those that it is given.
"""

import dataclasses
import math
from collections.abc import Iterable, Sequence

from launchcfg.model.errors import InputError, NoLegalLaunchError
from launchcfg.searching.strategy import Strategy
from launchcfg.sweeps.building import Built, build_point, with_same_arguments
from launchcfg.sweeps.configuration_space import ConfigurationSpace, Shape
from launchcfg.sweeps.configurations import Configuration
from launchcfg.sweeps.journal import Journal, journal_key
from launchcfg.sweeps.measurement import Measurer, Progress
from launchcfg.sweeps.preparation import Prepared, prepare
from launchcfg.sweeps.remote_trials import RemoteTrial
from launchcfg.sweeps.request import Request
from launchcfg.sweeps.result import Trial, untried
from launchcfg.sweeps.summary import trial_at
from launchcfg.sweeps.variants import Builds
from launchcfg.worker.client import Worker


class TrialRunner:
    # These two exist once `numbers` has an entry.
    prepared: Prepared
    measurer: Measurer

    def __init__(
        self,
        request: Request,
        worker: Worker,
        builds: Builds,
        points: ConfigurationSpace,
        strategy: Strategy,
        progress: Progress,
    ) -> None:
        self._request = request
        self._worker = worker
        self._builds = builds
        self._points = points
        self._strategy = strategy
        self._progress = progress
        self._journal: Journal | None = None
        self._has_compiled = False
        self.configurations: dict[int, Configuration] = {}
        """Those that were built here."""
        self.numbers: dict[int, int] = {}
        self.first_trials: dict[int, Trial] = {}
        """Each as it first came: from here, an executor's worker or an earlier run."""

    @property
    def fastest_us(self) -> float:
        times = (trial.median_us for trial in self.first_trials.values())
        return min(filter(None, times), default=math.inf)

    def build(self, index: int) -> Built:
        """Any thread may call this."""
        points = self._points
        return build_point(points.point(index), self._request, self._builds, points.options)

    def check(self, built: Iterable[tuple[int, Built]]) -> list[int]:
        """Launch once each that can be, and give their indexes."""
        indexes = []
        for index, (configuration, suitable, compiles) in built:
            self._has_compiled |= compiles
            # Two striding grids are one, where a build's own grid is smaller than both.
            if configuration is None or configuration in self.configurations.values():
                self._pass_over(index, suitable)
                continue
            self._narrow(index, suitable, compiles)
            self.configurations[index] = configuration
            indexes.append(index)
        numbers = self._add(indexes)
        if len(numbers) == 1:
            self.measurer.check(numbers[0])
        elif numbers:
            self.measurer.check_all(numbers)
        return [index for index in indexes if index in self.numbers]

    def screen(self, index: int) -> None:
        """Give a checked configuration its first time."""
        number = self.numbers[index]
        if number in self.measurer.sound:
            self.measurer.screen(number, self.fastest_us)
        self._record(index, trial_at(self.measurer.measurements(), number))

    def accept(self, index: int, remote: RemoteTrial) -> bool:
        """False if it must be tried here too."""
        trial, suitable, compiles = remote
        if trial is None:
            self._pass_over(index, suitable)
            return True
        # The doubt that one which differs casts on a majority comes from the trials that ran here.
        failures = self.measurer.measurements().failures.values()
        if trial.status == "differs" and all(each.status != "differs" for each in failures):
            return False
        self._narrow(index, suitable, compiles)
        self._record(index, trial)
        return True

    def resume(self) -> int:
        """Take over an earlier run's trials, and count them. Later ones go into the journal."""
        space, found = self._points.space, self.measurer.measurements()
        key = journal_key(self._request, self._builds, found, (space.names, space.values))
        self._journal = Journal(key)
        before = len(self.first_trials)
        for index, trial in self._journal.read(self._worker.device).items():
            if index < len(space.allowed) and self._strategy.take(index):
                self.first_trials[index] = trial
                self._strategy.tell(index, trial.median_us)
        return len(self.first_trials) - before

    def finish(self) -> None:
        if self._journal is not None:
            self._journal.remove()

    def why_nothing_launches(self) -> InputError | NoLegalLaunchError:
        first = next(iter(self.configurations.values()))
        values = ", ".join(f"{name}={value}" for name, value in first.parameters)
        tried = f"of the {len(self.configurations)} that were tried"
        example = f"With {values}: {first.refusal}" if values else first.refusal
        if self._has_compiled:
            return NoLegalLaunchError(f"no configuration can launch, {tried}. {example}")
        return InputError(f"no configuration compiles, {tried}. {example}")

    def _add(self, indexes: Sequence[int]) -> list[int]:
        """Hand the configurations to the measurer, and give the numbers of those that it takes."""
        numbers = []
        for index in indexes:
            if not self.numbers and self.configurations[index].refusal is None:
                self._start([self.configurations[each] for each in indexes])
            elif self.numbers:
                first = self.configurations[next(iter(self.numbers))].kernel
                self.configurations[index] = with_same_arguments(self.configurations[index], first)
            own = self.configurations[index]
            try:
                if own.refusal is None:
                    [self.numbers[index]] = self.measurer.add([own])
                    numbers.append(self.numbers[index])
            except InputError as error:
                if not self.numbers:
                    raise
                # The arguments suit other values, so a formula among them fails at these.
                own = self.configurations[index] = dataclasses.replace(own, refusal=str(error))
            if own.refusal is not None:
                if self._points.candidates.baseline and not self.numbers:
                    raise NoLegalLaunchError(f"the baseline cannot launch: {own.refusal}")
                self._record(index, untried(own.launch, dict(own.parameters), own.refusal))
        return numbers

    def _start(self, configurations: Sequence[Configuration]) -> None:
        launchable = [each for each in configurations if each.refusal is None]
        self.prepared = prepare(self._request, self._worker, self._builds, launchable)
        arguments, method = self.prepared.arguments, self.prepared.method
        self.measurer = Measurer(self._worker, arguments, method, self._progress)

    def _record(self, index: int, trial: Trial) -> None:
        if index in self.first_trials:
            return
        self.first_trials[index] = trial
        self._strategy.tell(index, trial.median_us)
        # A failure may be the fault of an option that the caller puts right before resuming.
        if self._journal is not None and trial.status == "ok":
            self._journal.append(index, trial)

    def _narrow(self, index: int, suitable: tuple[Shape, ...] | None, compiles: bool) -> None:
        """Spend no trials on the blocks that a build is now known not to suit."""
        suits_none = suitable == () or not compiles
        if suitable or (suits_none and not self._strategy.is_exhaustive):
            others, shape = self._points.of_same_build(index), self._points.shape
            self._strategy.exclude(each for each in others if shape(each) not in (suitable or ()))

    def _pass_over(self, index: int, suitable: tuple[Shape, ...] | None) -> None:
        """It is no trial. The block that its build suits best takes its place."""
        if index in self.first_trials:
            return
        self._strategy.drop(index, refund=True)
        if suitable:
            self._narrow(index, suitable, compiles=True)
            others, shape = self._points.of_same_build(index), self._points.shape
            self._strategy.prefer([each for each in others if shape(each) == suitable[0]][:1])
