"""Checks each configuration's results, and then times the sound ones."""

import contextlib
import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from launchcfg.arguments.launch_arguments import BoundArguments
from launchcfg.model.integers import as_shape, extents
from launchcfg.runtimes.protocol import SharedMemory
from launchcfg.sweeps.configurations import Configuration
from launchcfg.sweeps.expectations import Check, Expectations
from launchcfg.sweeps.output_check import OutputChecker
from launchcfg.sweeps.restoring import restoring_for
from launchcfg.sweeps.result import Basis, Stop
from launchcfg.sweeps.sampling import MAX_ROUNDS, InterleavedSampler
from launchcfg.worker.client import Worker, retried
from launchcfg.worker.launcher import Launcher
from launchcfg.worker.messages import (
    CheckedLaunch,
    Copies,
    Job,
    LaunchSpec,
    Restoring,
    TrialFailedError,
)

Progress = Callable[[str, int, int], None]
"""Told the stage, and how many of its steps are done, of how many."""

ArgumentSource = Callable[[Configuration], BoundArguments]

_WARM_UP_SECONDS = 0.025

# A configuration gets up to three first samples: fewer once it is this far behind the fastest.
_HOPELESS = (3.0, 1.5, 0)

# While every launch has crashed, these thread counts are tried next, and then the sweep ends:
# each crash costs a new worker, and the arguments are the likely cause.
_SIZES_AFTER_A_CRASH = (256, 32, 1024)
_MOST_FIRST_CRASHES = len(_SIZES_AFTER_A_CRASH) + 1


@dataclass(frozen=True, kw_only=True)
class Method:
    """How launches are made, checked and timed."""

    check: Check = None
    tolerance: float | None = None
    first_is_baseline: bool = False
    """The first configuration is known to be right. With no `check`, it is the reference."""
    cooperative: bool = False
    cold: bool = False
    budget_seconds: float


@dataclass(frozen=True, kw_only=True)
class Measurements:
    """Configurations are named by their index. One that was never tried is in no mapping."""

    configurations: tuple[Configuration, ...]
    bindings: tuple[BoundArguments, ...]
    checked: Mapping[int, CheckedLaunch]
    failures: Mapping[int, TrialFailedError]
    samples: Mapping[int, Sequence[float]]
    winners: tuple[int, ...]
    """The best, and then those that cannot be told from the fastest."""
    basis: Basis
    changed: frozenset[str]
    """The allocations that any sound launch changed."""
    compared: tuple[str, ...]
    """The buffers in those that were not skipped."""
    uneven: tuple[str, ...]
    """Those of them that were compared by their sums only because their lengths differ."""
    baseline_failed: bool
    restoring: Restoring
    unchecked: tuple[str, ...]
    """The buffers that no expected values cover, and whose results depend on the launch."""
    not_finite: tuple[str, ...]
    lost: tuple[int, ...]
    """Those that passed their check, and then kept failing while they were timed."""
    gave_up: bool
    """The first few all crashed, so the rest were not tried."""
    copies: Copies | None
    stopped: Stop | None


def measure(
    worker: Worker,
    configurations: Sequence[Configuration],
    source: ArgumentSource,
    method: Method,
    progress: Progress,
) -> Measurements:
    """The first wins any tie. After Ctrl-C this returns what is known, if anything was tried."""
    measurer = Measurer(worker, source, method, progress)
    try:
        measurer.check_all(measurer.add(configurations))
        measurer.vote()
        measurer.time(measurer.sound)
    except KeyboardInterrupt:
        measurer.interrupt()
    return measurer.measurements()


def spec_of(configuration: Configuration, bound: BoundArguments, cooperative: bool) -> LaunchSpec:
    launch = configuration.launch
    return LaunchSpec(
        kernel=configuration.kernel,
        threads=as_shape(launch.threads),
        blocks=as_shape(launch.blocks),
        arguments=bound.arguments,
        dimensions=len(extents(launch.threads, "threads")),
        shared_bytes=launch.shared_bytes,
        cooperative=cooperative,
        driver_chooses_block=configuration.driver_chooses_block,
    )


def shared_bytes_of(configuration: Configuration, bound: BoundArguments) -> int:
    """A launch's dynamic shared memory, which OpenCL takes among the arguments."""
    parameters = bound.arguments.parameters
    passed = sum(each.size_bytes for each in parameters if isinstance(each, SharedMemory))
    return passed or configuration.launch.shared_bytes


def shared_memory_refusal(
    configuration: Configuration, bound: BoundArguments
) -> TrialFailedError | None:
    """PoCL would launch with too much, and overrun its own memory."""
    wanted = shared_bytes_of(configuration, bound) + (configuration.kernel.shared_bytes or 0)
    if wanted <= (limit := configuration.launch.device.architecture.max_shared_bytes):
        return None
    reason = f"{wanted} bytes of shared memory are more than the limit of {limit}"
    return TrialFailedError("refused", reason)


class Measurer:
    """The stages of `measure`, for a caller that chooses its configurations as it goes."""

    def __init__(
        self, worker: Worker, source: ArgumentSource, method: Method, progress: Progress
    ) -> None:
        self._worker = worker
        self._source = source
        self._method = method
        self._progress = progress
        self._configurations: list[Configuration] = []
        self._bindings: list[BoundArguments] = []
        self._checked: dict[int, CheckedLaunch] = {}
        self._failures: dict[int, TrialFailedError] = {}
        self._sampler = InterleavedSampler((), 0, ())
        self._earlier_samples: dict[int, list[float]] = {}
        """Of those that the sampler does not have."""
        self._with_majority: int | None = None
        self._restoring = Restoring()
        self._screening: Restoring | None = None
        self._not_finite: Sequence[str] = ()
        self._lost: list[int] = []
        self._gave_up = False
        self._copies: Copies | None = None
        self._stopped: Stop | None = None

    @property
    def sound(self) -> list[int]:
        return sorted(self._checked.keys() - self._failures.keys())

    def add(self, configurations: Sequence[Configuration]) -> range:
        """Bind their arguments, and give them to the worker. Returns their indexes."""
        method, start = self._method, len(self._configurations)
        bindings = [self._source(each) for each in configurations]
        specs = tuple(
            spec_of(each, bound, method.cooperative)
            for each, bound in zip(configurations, bindings, strict=True)
        )
        if start:  # First, so that nothing is added if the buffers do not fit.
            self._worker.extend(specs)
        self._configurations += configurations
        self._bindings += bindings
        if start:
            self._checker.admit(bindings)
        else:
            expectations = Expectations(method.check, bindings, self._worker.folder)
            self._checker: OutputChecker = OutputChecker(
                self._worker, self._bindings, expectations, method.tolerance
            )
            self._worker.assign(Job(specs, method.cold))
        return range(start, len(self._configurations))

    def check_all(self, indexes: Sequence[int]) -> None:
        pending = list(indexes)
        while pending:
            self._progress("checking", len(indexes) - len(pending), len(indexes))
            crashes = 0 if self._checked else sum(map(_costs_a_worker, self._failures.values()))
            if crashes >= _MOST_FIRST_CRASHES and len(pending) > _MOST_FIRST_CRASHES:
                self._gave_up = True
                return
            index = pending[0]
            if 0 < crashes < _MOST_FIRST_CRASHES:
                wanted = _SIZES_AFTER_A_CRASH[crashes - 1]
                index = min(pending, key=lambda each: abs(self._threads(each) - wanted))
            pending.remove(index)
            self.check(index)

    def check(self, index: int) -> bool:
        """Launch it once on fresh buffers, and say whether it is sound so far."""
        failure = shared_memory_refusal(self._configurations[index], self._bindings[index])
        if failure is None:
            failure = self._checked_once(index)
        if failure is not None and failure.was_killed:
            failure = self._checked_once(index)
        if failure is not None:
            self._failures[index] = failure
        return failure is None

    def vote(self) -> None:
        """With no reference, fail those whose results are not the majority's, now or later."""
        if self._checker.basis != "majority":
            return
        voters = self._launches(self._may_win(self.sound))
        differing = self._checker.outside_majority(voters)
        majority = [index for index in voters if index not in differing]
        self._with_majority = next(iter(majority), None)
        for index in set(self.sound) - voters.keys() if majority else ():
            if wrong := self._checker.between(self._launches([majority[0], index])):
                differing[index] = wrong
        for index, wrong in differing.items():
            self._failures[index] = TrialFailedError("differs", wrong)

    def screen(self, index: int, fastest_us: float) -> None:
        """Take a few samples of a sound configuration: enough to say whether it may win."""
        # As the final timing will be, or short launches would be ranked by how they bear restoring.
        usual = self._screening = self._screening or self._restoring_for(index)
        others = self._checked[index].changed - usual.each_batch - usual.never
        self._restoring = replace(usual, each_launch=others)
        samples = []
        for factor in _HOPELESS:
            if (duration_us := self._sample(index)) is None:
                return
            samples.append(duration_us)
            if min(samples) > factor * fastest_us:
                break
        self._earlier_samples[index] = samples

    def time(self, indexes: Sequence[int]) -> None:
        """Time sound configurations in turn, until the fastest are clear."""
        if not (contenders := self._may_win(indexes)):
            return
        self._prepare_timing(contenders[0])
        warm = time.monotonic() + _WARM_UP_SECONDS
        while self.sample(contenders[0]) and time.monotonic() < warm:
            pass
        sound = [index for index in indexes if index not in self._failures]
        self._earlier_samples |= {at: each for at, each in self._sampler.samples.items() if each}
        self._sampler = InterleavedSampler(sound, 0, set(indexes) - set(contenders))
        self._stopped = self._sampler.run(self.sample, self._method.budget_seconds)

    def sample(self, index: int) -> float | None:
        """One time for a sound configuration, in microseconds, or `None` if it is now lost."""
        rounds = max(map(len, self._sampler.samples.values()), default=0)
        self._progress("timing", rounds, MAX_ROUNDS)
        return self._sample(index)

    def _sample(self, index: int) -> float | None:
        try:
            return retried(lambda: self._worker.call(Launcher.time_batch, index, self._restoring))
        except TrialFailedError as failure:
            self._failures[index] = failure
            self._lost.append(index)
            return None

    def interrupt(self) -> None:
        """After Ctrl-C: decide on what has run, with no more launches."""
        if not (self._checked or self._failures):
            raise KeyboardInterrupt
        if self._earlier_samples and not (
            self._sampler.samples and all(self._sampler.samples.values())
        ):
            timed = [index for index in self.sound if index in self._earlier_samples]
            self._sampler = InterleavedSampler((), 0, ())
            self._sampler.samples = {index: self._earlier_samples[index] for index in timed}
        elif not self._sampler.samples:
            voters = self._launches(self._may_win(self.sound))
            is_vote = self._checker.basis == "majority"
            groups = self._checker.identical(voters) if is_vote else [[*voters]]
            majority = groups[0] if groups and 2 * len(groups[0]) > len(voters) else []
            for index in voters.keys() - set(majority):
                self._failures[index] = TrialFailedError(
                    "differs", "not in every bit, and there was no time to compare with a tolerance"
                )
            self._sampler = InterleavedSampler(majority, 0, ())
        if not all(self._sampler.samples.values()):
            self._sampler.samples = {
                at: [self._checked[at].first_us] for at in self._sampler.samples
            }
        self._stopped = "interrupted"

    def measurements(self) -> Measurements:
        sound, winner = [*self._launches(self.sound).values()], self._sampler.winner()
        ties = [index for index in self._sampler.contenders() if index != winner]
        samples = self._earlier_samples | self._sampler.samples
        return Measurements(
            configurations=tuple(self._configurations),
            bindings=tuple(self._bindings),
            checked=dict(self._checked),
            failures=dict(self._failures),
            samples={index: tuple(each) for index, each in samples.items()},
            winners=() if winner is None else (winner, *ties),
            basis=self._checker.basis,
            changed=frozenset().union(*(each.changed for each in sound)),
            compared=tuple(self._checker.compared(sound)),
            uneven=tuple(self._checker.uneven(sound)),
            baseline_failed=self._method.first_is_baseline and 0 in self._failures,
            restoring=self._restoring,
            unchecked=tuple(self._checker.unchecked(sound)),
            not_finite=tuple(self._not_finite),
            lost=tuple(self._lost),
            gave_up=self._gave_up,
            copies=self._copies,
            stopped=self._stopped,
        )

    def _checked_once(self, index: int) -> TrialFailedError | None:
        try:
            checked = self._worker.call(Launcher.check, index)
            if index == 0 and self._method.first_is_baseline:
                self._checker.take_as_reference(checked)
            wrong = self._checker.against_reference(index, checked)
            if self._with_majority is not None:
                pair = self._launches([self._with_majority]) | {index: checked}
                wrong = self._checker.between(pair)
        except TrialFailedError as failure:
            return failure
        self._checked[index] = checked
        return TrialFailedError("differs", wrong) if wrong else None

    def _prepare_timing(self, leader: int) -> None:
        worker = self._worker

        def inspect() -> None:
            checked = worker.call(Launcher.check, leader)
            self._not_finite = self._checker.not_finite(checked)
            self._copies = worker.call(Launcher.copies, leader, checked.changed)

        # If it keeps failing, timing it will too, and says so.
        with contextlib.suppress(TrialFailedError):
            retried(inspect)
        self._restoring = self._restoring_for(leader)

    def _restoring_for(self, index: int) -> Restoring:
        allocations, sound = self._bindings[index].arguments.allocations, self._launches(self.sound)
        return restoring_for(self._worker, index, sound, allocations, cold=self._method.cold)

    def _launches(self, indexes: Iterable[int]) -> dict[int, CheckedLaunch]:
        return {index: self._checked[index] for index in indexes}

    def _may_win(self, indexes: Iterable[int]) -> list[int]:
        return [index for index in indexes if not self._configurations[index].cannot_win]

    def _threads(self, index: int) -> int:
        return math.prod(as_shape(self._configurations[index].launch.threads))


def _costs_a_worker(failure: TrialFailedError) -> bool:
    return failure.status == "crashed" or failure.spoils_worker
