"""Replaying one recorded launch in the sweep engine, and deciding whether another size is better.

The program's own size goes first, and must give the program's output. The other sizes are then
timed on that snapshot. One that is faster must also agree with the program's size on a second
launch of the program, and on scrambled data. Held launches go the same way as other sizes.
"""

import dataclasses
import math
import os
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from launchcfg.arguments.parameter_types import parameter_types_of
from launchcfg.arguments.values import FileArray
from launchcfg.model.counters import Counters
from launchcfg.model.errors import LaunchcfgError
from launchcfg.model.integers import as_shape, format_extents
from launchcfg.model.kernel import Kernel
from launchcfg.model.launch import Launch
from launchcfg.profiling.candidates import Candidates
from launchcfg.profiling.code import constraints_for, source_of
from launchcfg.profiling.geometry import Geometry
from launchcfg.profiling.result import HeldLaunch, ProfiledLaunch, without_advice
from launchcfg.profiling.scrambling import scrambled
from launchcfg.profiling.snapshot import Recording
from launchcfg.profiling.snapshot_arguments import SnapshotArguments
from launchcfg.residency.calculator import compute_occupancy
from launchcfg.runtimes.protocol import AddressTakenError
from launchcfg.sweeps.configurations import Configuration
from launchcfg.sweeps.holding import LEAST_HELD_GAIN, held_configurations
from launchcfg.sweeps.measurement import Measurer, Method
from launchcfg.sweeps.result import CARVEOUT, RESIDENT_BLOCKS
from launchcfg.sweeps.sampling import is_clearly_slower
from launchcfg.worker.client import ProcessWorker
from launchcfg.worker.counting import counters_of
from launchcfg.worker.messages import TrialFailedError

# A CPU shares its cores with other work, so its times vary more.
_LEAST_GPU_GAIN, _LEAST_CPU_GAIN = 1.02, 1.1
# A size that adds threads must beat one that keeps them by this much.
_ROUNDING_PENALTY = 1.01
_TIMING_SECONDS = 0.5
_MOST_REGIONS = 500
# Each costs a new worker.
_MOST_CRASHES = 3
_PLACING_ATTEMPTS = 3


class _NoAdviceError(LaunchcfgError):
    """Why this launch gets no advice."""


class _Checked(NamedTuple):
    """A job in which the program's own size, at index 0, has passed its check."""

    measurer: Measurer
    changed: frozenset[str]


class Replay:
    def __init__(
        self,
        worker: ProcessWorker,
        folder: Path,
        launch: ProfiledLaunch,
        kernel: Kernel,
        recording: Recording,
    ) -> None:
        self._worker = worker
        self._launch = launch
        self._kernel = kernel
        self._own = Geometry.of(launch, launch.runtime)
        source = source_of(recording.code, folder) if recording.code.format == "source" else None
        types = parameter_types_of(kernel, source)
        self._sources = [SnapshotArguments(each, folder, types) for each in recording.snapshots]
        constraints = constraints_for(kernel, recording.code, folder)
        self._candidates = Candidates(kernel, constraints, worker.device, self._own)
        self._mean_us = launch.total_us / launch.count
        self._least_gain = _LEAST_CPU_GAIN if worker.device.is_cpu else _LEAST_GPU_GAIN
        self._crashes = 0
        self._rejections: dict[Configuration, str] = {}

    def advice(self) -> ProfiledLaunch:
        """The launch, with a `best` or a `reason`, and with any `held`."""
        launch = dataclasses.replace(without_advice(self._launch, None), measured_gain=None)
        try:
            checked = self._reproduced()
        except _NoAdviceError as error:
            return dataclasses.replace(launch, replayed=False, reason=str(error))
        launch = dataclasses.replace(launch, replayed=True)
        sizes = [*map(self._configuration, self._candidates.listed(self._mean_us))]
        gains = self._gains(checked, sizes)
        reason = None if gains else self._why_none_gains(sizes)
        held = held_configurations(self._configuration(self._own), checked.measurer.measurements())
        held_gains = self._gains(checked, [*held])
        try:
            right = self._right_on_other_data([*gains, *held_gains])
        except _NoAdviceError as error:
            return dataclasses.replace(launch, reason=reason or str(error))
        if best := next((each for each in gains if each in right), None):
            launch = dataclasses.replace(launch, best=best.launch, gain=gains[best])
        else:
            launch = dataclasses.replace(launch, reason=reason or self._why_none_is_right([*gains]))
        least = LEAST_HELD_GAIN * (launch.gain or 1)
        faster = (_held(e, gain) for e, gain in held_gains.items() if e in right and gain >= least)
        return dataclasses.replace(launch, held=next(faster, None))

    def counters(self) -> Counters:
        """At the program's own size, for a launch that `advice` has replayed."""
        self._reproduced()
        return self._worker.call(counters_of, 0)

    def _reproduced(self) -> _Checked:
        source = self._sources[0]
        if len(source.regions) > _MOST_REGIONS:
            raise _NoAdviceError(f"it reaches more than {_MOST_REGIONS} allocations")
        return self._own_size(source, {})

    def _own_size(self, source: SnapshotArguments, replaced: Mapping[str, FileArray]) -> _Checked:
        """Outputs must be equal in every bit, unless the program's own size varies by itself."""
        outputs = {} if replaced else source.outputs()
        for tolerance in (0.0, None):
            method = Method(
                check=outputs,
                tolerance=tolerance,
                first_is_baseline=True,
                budget_seconds=_TIMING_SECONDS,
            )
            measurer = self._job(source, replaced, method)
            is_sound = measurer.check(0) and measurer.check(1)
            found = measurer.measurements()
            if is_sound:
                changed = found.checked[0].changed
                if replaced or changed <= source.changed:
                    return _Checked(measurer, changed)
                failure = TrialFailedError("differs", f"it changed {min(changed - source.changed)}")
                break
            failure = next(iter(found.failures.values()))
            if failure.status != "differs":
                break
        raise _NoAdviceError(
            f"a replay at its own size does not give the program's output ({failure.reason})"
        )

    def _job(
        self, source: SnapshotArguments, replaced: Mapping[str, FileArray], method: Method
    ) -> Measurer:
        # Only CUDA hands out chosen addresses. Elsewhere such a replay fails, and says so.
        in_place = source.needs_its_addresses and self._launch.runtime == "cuda"
        bound = source.bound(in_place=in_place, replaced=replaced)
        for _ in range(_PLACING_ATTEMPTS):
            measurer = Measurer(self._worker, lambda _: bound, method, lambda *_: None)
            try:
                measurer.add([self._configuration(self._own)] * 2)
            except AddressTakenError:
                self._worker.close()  # The next one's memory is laid out differently.
            except LaunchcfgError as error:
                self._worker.close()
                raise _NoAdviceError(f"it cannot be replayed: {error}") from None
            else:
                return measurer
        raise _NoAdviceError("its memory could not be put at the program's addresses")

    def _gains(
        self, checked: _Checked, sizes: Sequence[Configuration]
    ) -> dict[Configuration, float]:
        """What each size that is clearly faster would gain in the program, the best first."""
        if not (sound := self._passing(checked, sizes)):
            return {}
        checked.measurer.time([0, *sound.values()])
        samples = checked.measurer.measurements().samples
        own = samples.get(0, ())
        # On a CPU, a launch that took longer was slowed by other work, as the new one will be.
        traced_us = 0 if self._worker.device.is_cpu else self._mean_us
        gains = {
            size: _gain(statistics.median(own), statistics.median(samples[index]), traced_us)
            for size, index in sound.items()
            if own and samples.get(index) and is_clearly_slower(own, samples[index])
        }

        def merit(size: Configuration) -> float:
            keeps_threads = as_shape(size.launch.global_size) == self._own.global_size
            return gains[size] / (1 if keeps_threads else _ROUNDING_PENALTY)

        faster = [size for size, gain in gains.items() if gain >= self._least_gain]
        return {size: gains[size] for size in sorted(faster, key=merit, reverse=True)}

    def _why_none_gains(self, sizes: Sequence[Configuration]) -> str:
        if not sizes:
            return self._candidates.why_few()
        if all(size in self._rejections for size in sizes):
            return f"no other size gives the same output ({self._rejection(sizes[0])})"
        return f"no other size is at least {self._least_gain - 1:.0%} faster"

    def _why_none_is_right(self, faster: Sequence[Configuration]) -> str:
        return f"the faster sizes give another output on other data ({self._rejection(faster[0])})"

    def _right_on_other_data(self, sizes: list[Configuration]) -> list[Configuration]:
        for source in self._sources[1:]:
            sizes = sizes and list(self._passing(self._own_size(source, {}), sizes))
        return sizes and self._passing_when_scrambled(sizes)

    def _passing_when_scrambled(self, sizes: Sequence[Configuration]) -> list[Configuration]:
        source = self._sources[0]
        outputs = {name for each in self._sources for name in each.changed}
        # Other inputs may be more than the kernel can take. Other outputs rarely are.
        for inputs_too in (True, False) if outputs else (True,):
            replaced = scrambled(source, outputs, self._worker.folder, inputs_too=inputs_too)
            try:
                checked = self._own_size(source, replaced)
                if checked.changed:
                    return list(self._passing(checked, sizes))
            except _NoAdviceError:
                continue
            finally:
                for array in replaced.values():
                    os.unlink(array.path)
        raise _NoAdviceError(
            "other sizes cannot be checked, since it fails on scrambled data"
            if outputs
            else "other sizes cannot be checked, since it changes no memory that can be compared"
        )

    def _passing(
        self, checked: _Checked, sizes: Sequence[Configuration]
    ) -> dict[Configuration, int]:
        """Those that give the reference's output, with their indexes in the job."""
        measurer, found = checked.measurer, {}
        for size, index in zip(sizes, measurer.add(sizes) if sizes else (), strict=True):
            if self._crashes >= _MOST_CRASHES:
                self._rejections[size] = "it was not tried, since too many others crashed"
                continue
            is_sound = measurer.check(index)
            measured = measurer.measurements()
            if not is_sound:
                failure = measured.failures[index]
                self._crashes += failure.status in ("crashed", "timeout") or failure.spoils_worker
                self._rejections[size] = failure.reason
            elif others := measured.checked[index].changed - checked.changed:
                self._rejections[size] = f"it changed {min(others)}"
            else:
                found[size] = index
        return found

    def _rejection(self, size: Configuration) -> str:
        return f"at {format_extents(size.launch.threads)} threads, {self._rejections[size]}"

    def _configuration(self, geometry: Geometry) -> Configuration:
        """With no block, its launch is one of blocks of one thread."""
        block, grid = geometry.block or (1, 1, 1), geometry.grid or geometry.global_size
        device, shared_bytes = self._worker.device, geometry.shared_bytes
        occupancy = compute_occupancy(self._kernel, device, math.prod(block), shared_bytes)
        extents = self._own.extent(block), self._own.extent(grid)
        launch = Launch(*extents, shared_bytes, occupancy.needs_shared_opt_in, device)
        return Configuration(launch, self._kernel, driver_chooses_block=geometry.block is None)


def _held(size: Configuration, gain: float) -> HeldLaunch:
    settings = dict(size.parameters)
    return HeldLaunch(
        launch=size.launch,
        resident_blocks=settings[RESIDENT_BLOCKS],
        carveout_percent=settings[CARVEOUT],
        gain=gain,
    )


def _gain(own_us: float, new_us: float, traced_us: float) -> float:
    """The program's launch may take longer than its replay, as with page faults or memory on the
    host. Another size then saves only the time that it saves in the replay."""
    return 1 / (1 - (own_us - new_us) / max(own_us, traced_us))
