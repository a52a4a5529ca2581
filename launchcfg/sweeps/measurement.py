"""One sweep's course: settle the arguments, check every launch, then time the sound ones."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from launchcfg.arguments.binding import Binder, BoundArgument, GivenArguments
from launchcfg.arguments.guessing import as_partial_sums, guesses
from launchcfg.arguments.parameter_types import ParameterType
from launchcfg.arguments.values import FileArray, GeneratedArray
from launchcfg.model.integers import as_shape, extents
from launchcfg.runtimes.protocol import SharedMemory
from launchcfg.sweeps.configurations import Configuration
from launchcfg.sweeps.output_check import Check, OutputChecker
from launchcfg.sweeps.sampling import MAX_ROUNDS, InterleavedSampler
from launchcfg.worker.client import Worker
from launchcfg.worker.messages import CheckedLaunch, Copies, Job, LaunchSpec, TrialFailedError

Progress = Callable[[str, int, int], None]
"""Told the stage, and how many of its steps are done, of how many."""

_WARM_UP_SECONDS = 0.025

# Restoring between longer launches disturbs their timing too little to matter.
_PROBE_BELOW_US = 1000


@dataclass(frozen=True, kw_only=True)
class Request:
    n: int | tuple[int, ...]
    args: GivenArguments | None
    check: Check
    tolerance: float | None
    cooperative: bool
    cold: bool
    budget_seconds: float


class Measurer:
    """Entrants are named by their index. The first wins any tie."""

    def __init__(
        self,
        request: Request,
        configurations: Sequence[Configuration],
        types: Sequence[ParameterType] | None,
        worker: Worker,
        folder: str,
    ) -> None:
        self.request = request
        self.configurations = configurations
        self._types = types
        self._worker = worker
        self._folder = folder
        self._device = configurations[0].launch.device
        self._binder = Binder(types, folder, self._device.runtime == "opencl")
        self._baseline_only = {
            at for at, configuration in enumerate(configurations) if configuration.baseline_only
        }
        self.bindings: list[list[BoundArgument]] = []
        self.outcomes: dict[int, CheckedLaunch] = {}
        self.failures: dict[int, TrialFailedError] = {}
        self.sampler = InterleavedSampler((), 0, ())
        self.restored: frozenset[int] = frozenset()
        self.copies: Copies | None = None
        self.stopped: Literal["confident", "budget", "rounds", "interrupted"] | None = None

    @property
    def sound(self) -> list[int]:
        return [index for index in self.outcomes if index not in self.failures]

    @property
    def changed(self) -> frozenset[int]:
        """The buffers that any sound launch changed."""
        return frozenset().union(*(self.outcomes[index].changed for index in self.sound))

    @property
    def unchecked(self) -> list[int]:
        return self.checker.unchecked({index: self.outcomes[index] for index in self.sound})

    def shared_bytes(self, index: int) -> int:
        """A launch's dynamic shared memory, which OpenCL takes among the arguments."""
        arguments = (bound.argument for bound in self.bindings[index])
        passed = sum(each.size_bytes for each in arguments if isinstance(each, SharedMemory))
        return passed or self.configurations[index].launch.shared_bytes

    def run(self, progress: Progress) -> None:
        """After Ctrl-C this returns with what is known, once any launch has been tried."""
        try:
            if self.request.args is None:
                self._guess()
            else:
                self._assign(self.request.args)
            for index in range(len(self.configurations)):
                progress("checking", index, len(self.configurations))
                if index not in self.outcomes and index not in self.failures:
                    self._check(index)
            self._vote()
            if set(self.sound) - self._baseline_only:
                self._time(progress)
        except KeyboardInterrupt:
            if not (self.outcomes or self.failures):
                raise
            self._salvage()

    def _assign(self, args: GivenArguments) -> None:
        request = self.request
        self.outcomes, self.failures = {}, {}
        self.bindings = [
            self._binder.bind(args, request.n, each.launch) for each in self.configurations
        ]
        self.checker = OutputChecker(self._worker, self._folder, self.bindings, request.tolerance)
        self.checker.take(request.check, self._types, self._binder)
        specs = (
            LaunchSpec(
                kernel=configuration.kernel,
                threads=as_shape(configuration.launch.threads),
                blocks=as_shape(configuration.launch.blocks),
                arguments=tuple(each.argument for each in bound),
                frames=tuple(each.frame for each in bound),
                dimensions=len(extents(request.n, "n")),
                shared_bytes=configuration.launch.shared_bytes,
                cooperative=request.cooperative,
            )
            for configuration, bound in zip(self.configurations, self.bindings, strict=True)
        )
        self._worker.assign(Job(tuple(specs), request.cold, self._worker.handle))

    def _guess(self) -> None:
        """Take the first guess under which the suggestion runs and changes something."""
        options = guesses(self._types, len(extents(self.request.n, "n")))
        # A wrong guess can crash, which only a worker process can afford.
        for guess in options if self._worker.is_isolated else options[:1]:
            self._assign(guess)
            self._check(0)
            if 0 in self.outcomes and self.outcomes[0].changed:
                if per_block := self._written_per_block():
                    self._assign(
                        [
                            as_partial_sums(text) if at in per_block else text
                            for at, text in enumerate(guess)
                        ]
                    )
                return
            if 0 in self.failures and self.failures[0].status in ("timeout", "refused"):
                break
        if guess != options[0]:
            self._assign(options[0])

    def _written_per_block(self) -> set[int]:
        """The buffers that get one value a block, at two launches with different grids."""
        grids = {
            _total_blocks(configuration): at for at, configuration in enumerate(self.configurations)
        }
        first = _total_blocks(self.configurations[0])
        other = min(grids.keys() - {first}, key=lambda blocks: abs(blocks - first), default=None)
        if other is None:
            return set()
        try:
            found = self._with_length(self.outcomes[0].changed, first)
            if found:
                self._worker.call("check", grids[other])
            return self._with_length(found, other)
        except TrialFailedError:
            return set()

    def _with_length(self, positions: frozenset[int] | set[int], length: int) -> set[int]:
        return {at for at in positions if self._worker.call("is_changed_up_to", at, length)}

    def _check(self, index: int) -> None:
        wanted = self.shared_bytes(index) + (self.configurations[index].kernel.shared_bytes or 0)
        # PoCL would launch it, and overrun its own memory.
        if wanted > (limit := self._device.architecture.max_shared_bytes):
            reason = f"{wanted} bytes of shared memory are more than the limit of {limit}"
            self.failures[index] = TrialFailedError("refused", reason)
            return
        try:
            outcome = self._worker.call("check", index)
            if wrong := self.checker.against_reference(index, outcome):
                self.failures[index] = TrialFailedError("differs", wrong)
            self.outcomes[index] = outcome
        except TrialFailedError as failure:
            self.failures[index] = failure

    def _vote(self) -> None:
        if self.checker.basis != "majority":
            return
        voters = {at: self.outcomes[at] for at in self.sound if at not in self._baseline_only}
        differing = self.checker.outside_majority(voters)
        majority = [at for at in voters if at not in differing]
        for baseline in self._baseline_only.intersection(self.sound) if majority else ():
            pair = {at: self.outcomes[at] for at in (majority[0], baseline)}
            if wrong := self.checker.between(pair):
                differing[baseline] = wrong
        for index, wrong in differing.items():
            self.failures[index] = TrialFailedError("differs", wrong)

    def _time(self, progress: Progress) -> None:
        leader = self.sound[0]
        self.restored = self.changed
        try:
            self.copies = self._worker.call("copies", leader, self.changed)
            if self._may_probe(leader) and self._worker.call(
                "only_overwrites", leader, self.outcomes[leader]
            ):
                self.restored -= self.outcomes[leader].changed
        except TrialFailedError:
            pass  # A kernel that faults on other contents surely reads them.

        def sample(index: int) -> float | None:
            progress("timing", max(map(len, self.sampler.samples.values()), default=0), MAX_ROUNDS)
            try:
                duration_us: float = self._worker.call("sample", index, self.restored)
            except TrialFailedError as failure:
                self.failures[index] = failure
                return None
            return duration_us

        warm = time.monotonic() + _WARM_UP_SECONDS
        while sample(leader) and time.monotonic() < warm:
            pass
        self.sampler = InterleavedSampler(self.sound, 0, self._baseline_only)
        self.stopped = self.sampler.run(sample, self.request.budget_seconds)

    def _may_probe(self, index: int) -> bool:
        """Whether to look for outputs that need no restoring, so that launches run back to back.

        The test fills them with other values. That is safe with floats, which are not indices.
        """
        outcome = self.outcomes[index]
        arguments = [self.bindings[index][position].argument for position in outcome.changed]
        return (
            self._worker.is_isolated
            and not (self._device.is_cpu or self.request.cold)
            and min(each.first_us for each in self.outcomes.values()) < _PROBE_BELOW_US
            and bool(arguments)
            and all(
                isinstance(each, GeneratedArray | FileArray) and each.dtype.kind in "fc"
                for each in arguments
            )
        )

    def _salvage(self) -> None:
        """Judge what has run with no more launches."""
        if not self.sampler.samples:
            voters = {at: self.outcomes[at] for at in self.sound if at not in self._baseline_only}
            groups = (
                self.checker.identical(voters) if self.checker.basis == "majority" else [[*voters]]
            )
            majority = groups[0] if groups and 2 * len(groups[0]) > len(voters) else []
            for index in voters.keys() - set(majority):
                self.failures[index] = TrialFailedError(
                    "differs", "not in every bit, and there was no time to compare with a tolerance"
                )
            self.sampler = InterleavedSampler(majority, 0, ())
        if not all(self.sampler.samples.values()):
            self.sampler.samples = {at: [self.outcomes[at].first_us] for at in self.sampler.samples}
        self.stopped = "interrupted"


def _total_blocks(configuration: Configuration) -> int:
    return math.prod(as_shape(configuration.launch.blocks))
