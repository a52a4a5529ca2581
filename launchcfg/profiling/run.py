"""One profile, start to end: trace the program, snapshot it, replay, and confirm."""

import dataclasses
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from launchcfg.binaries.name_patterns import NamePatterns
from launchcfg.loading.from_source import build_kernels
from launchcfg.model.device import Device
from launchcfg.model.errors import DeviceUnavailableError, InputError, LaunchcfgError
from launchcfg.model.kernel import Kernel
from launchcfg.profiling.applying import confirm
from launchcfg.profiling.candidates import Candidates
from launchcfg.profiling.code import constraints_for, kernels_in, may_see_its_block
from launchcfg.profiling.folder import ProfileFolder
from launchcfg.profiling.program import Program, Run
from launchcfg.profiling.recording import record
from launchcfg.profiling.replay_device import ReplayDevice
from launchcfg.profiling.result import ProfiledLaunch, ProfileResult
from launchcfg.profiling.selection import (
    asked_for,
    is_on_device_of,
    reasons_to_skip,
    uncheckable,
    unreplayable,
)
from launchcfg.profiling.snapshot import Code, Recording
from launchcfg.profiling.summary import by_falling_time, summarise, with_occupancies
from launchcfg.profiling.trace import Site
from launchcfg.worker.messages import TrialFailedError

if TYPE_CHECKING:
    from launchcfg.profiling.replay import Replay


@dataclass(frozen=True, kw_only=True)
class ProfileRequest:
    kernels: tuple[str, ...]
    """Patterns. With none, the program's own kernels that take the most time."""
    trace_only: bool
    counters: bool
    confirm: bool
    snapshot_limit_bytes: int | None


class Profiler:
    """`result` is whole after each step, so that an error or Ctrl-C leaves what was known."""

    result: ProfileResult

    def __init__(
        self,
        request: ProfileRequest,
        folder: ProfileFolder,
        save: Callable[[ProfileResult], None],
        announce: Callable[[str], None],
    ) -> None:
        self._request = request
        self._folder = folder
        self._save = save
        self._announce = announce
        self._patterns = NamePatterns(request.kernels)
        self._recordings: list[Recording] = []

    def profile(self, program: Program) -> ProfileResult:
        if not self._request.trace_only:
            runs = "up to three times" if self._request.confirm else "twice"
            self._announce(f"tracing the program, which will be run {runs}")
        first = program.run(data_folder=self._folder.data)
        if first.write_error:
            raise self._folder.unwritable(first.write_error)
        sites = by_falling_time(first.trace)
        self.result = summarise(program.command, first, sites)
        self._folder.forget_recordings({site.code.file for site in sites if site.code})
        self._save(self.result)
        with self._saving():
            try:
                self._advise(program, first, sites)
            finally:
                self._folder.keep_only(self._recordings)
        return self.result

    def replay_saved(self, saved: ProfileResult) -> ProfileResult:
        asked, _ = asked_for((each.symbol for each in saved.launches), self._patterns)
        stored = self._folder.recordings(len(saved.launches))
        recordings = [each for each in stored if saved.launches[each.launch].symbol in asked]
        if not recordings or saved.device is None:
            which = " of those kernels" if stored else ""
            raise InputError(f"the profile in {self._folder.path} has no snapshot{which} to replay")
        launches = [saved.launches[each.launch] for each in recordings]
        longest_us = max(launch.total_us / launch.count for launch in launches)
        with ReplayDevice(launches[0].runtime, saved.device, longest_us) as device:
            kernels = {
                each.launch: self._saved_kernel(each.code, launch.symbol, device)
                for each, launch in zip(recordings, launches, strict=True)
            }
            self.result = dataclasses.replace(saved, measured_saving_us=None, interrupted=False)
            with self._saving():
                self._replay(recordings, kernels, device)
        return self.result

    @contextmanager
    def _saving(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            self._update(interrupted=True)
        finally:
            self._explain_the_rest("the profile ended before its replay")
            if not self._request.trace_only:
                saving_us = sum((each.saving_us for each in self.result.launches), 0.0)
                self._update(predicted_saving_us=saving_us)
            if self._request.confirm and not (self.result.winners or self.result.interrupted):
                self._update(measured_saving_us=0.0)
            self._save(self.result)

    def _advise(self, program: Program, first: Run, sites: Sequence[Site]) -> None:
        reasons = self._reasons_to_skip(first, sites)
        self._explain(dict(enumerate(reasons)))
        if not sites or sites[0].device is None:
            return
        longest_us = max(max(site.durations_ns, default=0) for site in sites) / 1000
        with ReplayDevice(sites[0].key.runtime, sites[0].device, longest_us) as device:
            chosen = self._read_kernels(sites, reasons, device)
            if not chosen:
                return
            self._announce("running it again, with its output hidden, to take snapshots")
            if os.isatty(0):
                self._announce("if it reads from the keyboard, type the same input again")
            limit_bytes = self._request.snapshot_limit_bytes
            limit_bytes = self._folder.default_limit_bytes() if limit_bytes is None else limit_bytes
            recorded = record(
                program, first, chosen, self.result.launches, self._folder, limit_bytes
            )
            if recorded.run.write_error:
                raise self._folder.unwritable(recorded.run.write_error)
            self._recordings = recorded.recordings
            self._explain(recorded.reasons)
            self._warn(*recorded.warnings)
            if recorded.run.ending.was_interrupted:
                raise KeyboardInterrupt
            kernels = {at: each.kernel for at, (_, each) in chosen.items()}
            try:
                self._replay(recorded.recordings, kernels, device)
            except DeviceUnavailableError as error:
                self._cannot_replay(error)
        if self._request.confirm and self.result.winners:
            self._announce("running it with the faster launches, to measure them")
            advised = self.result.launches
            self.result = confirm(program, self.result, first, recorded.run, self._folder)
            # Replaying the folder again must not bring back what the program has refuted.
            self._recordings = [
                each
                for each in self._recordings
                if advised[each.launch].reason == self.result.launches[each.launch].reason
            ]

    def _reasons_to_skip(self, first: Run, sites: Sequence[Site]) -> list[str | None]:
        if self._request.trace_only:
            return ["only a trace was asked for"] * len(sites)
        if first.ending.was_interrupted or first.ending.fatal_signal:
            return ["the program did not run to its end"] * len(sites)
        asked, unmatched = asked_for((site.key.symbol for site in sites), self._patterns)
        self._warn(*(f"the program launched no kernel like {text!r:.60}" for text in unmatched))
        return reasons_to_skip(sites, asked if self._request.kernels else None)

    def _read_kernels(
        self, sites: Sequence[Site], reasons: Sequence[str | None], device: ReplayDevice
    ) -> dict[int, tuple[Site, Candidates]]:
        """Fill in the occupancies, and give the launches that can be replayed."""
        described = self._described(sites[0], device)
        if described is None:
            return {}
        by_code: dict[Code, list[int]] = defaultdict(list)
        for at, site in enumerate(sites):
            # OpenCL source has to be built, which is wasted where it gives no occupancy.
            is_useful = described.target is not None or reasons[at] is None
            if site.code and is_useful and is_on_device_of(site, sites[0]):
                by_code[site.code].append(at)
        kernels: dict[int, Kernel] = {}
        failures: dict[int, str | None] = {}
        for code, places in by_code.items():
            symbols = {sites[at].key.symbol for at in places}
            try:
                found = kernels_in(code, self._folder.data, symbols, described, device.build)
                cause = "it is not in the module that was saved"
            except LaunchcfgError as error:
                found, cause = {}, f"its code cannot be read: {error}"
            for at in places:
                if kernel := found.get(sites[at].key.symbol):
                    kernels[at] = kernel
                failures[at] = reasons[at] or (unreplayable(kernel, sites[at]) if kernel else cause)
        self.result = with_occupancies(self.result, kernels, described)
        chosen = {}
        for code, places in by_code.items():
            for at in (at for at in places if failures[at] is None):
                known = constraints_for(kernels[at], code, self._folder.data)
                may_see = may_see_its_block(kernels[at], code, self._folder.data)
                others = Candidates(kernels[at], known, described, sites[at].key.geometry, may_see)
                failures[at] = uncheckable(sites[at], others)
                chosen[at] = sites[at], others
        self._explain(failures)
        return {at: chosen[at] for at in sorted(chosen) if failures[at] is None}

    def _described(self, site: Site, device: ReplayDevice) -> Device | None:
        """The tracer describes CUDA's and HIP's devices in full, and OpenCL's only by name."""
        if site.key.runtime != "opencl":
            return site.device
        try:
            return device.device
        except DeviceUnavailableError as error:
            self._cannot_replay(error)
            return None

    def _saved_kernel(self, code: Code, symbol: str, device: ReplayDevice) -> Kernel:
        found = kernels_in(code, self._folder.data, {symbol}, device.device, device.build)
        if symbol not in found:
            raise InputError(f"the profile in {self._folder.path} is damaged: it lacks {symbol}")
        return found[symbol]

    def _replay(
        self, recordings: Sequence[Recording], kernels: Mapping[int, Kernel], device: ReplayDevice
    ) -> None:
        worker, launches = device.worker, self.result.launches
        # It needs NumPy, which a trace does not. With a worker, that is there.
        from launchcfg.profiling.replay import Replay

        replays = {}
        for recording in recordings:
            at = recording.launch
            self._announce(f"replaying {launches[at].kernel:.60}")
            replays[at] = Replay(worker, self._folder.data, launches[at], kernels[at], recording)
            self._set({at: replays[at].advice()})
        if self._request.counters:
            self._count(
                {at: each for at, each in replays.items() if self.result.launches[at].replayed},
                device,
            )

    def _count(self, replays: "Mapping[int, Replay]", device: ReplayDevice) -> None:
        """After all timing, which the counters would disturb."""
        from launchcfg.sweeps.counters import no_counters
        from launchcfg.sweeps.roofline import measure_ceilings, no_ceilings

        phrase = no_counters
        try:
            for at, replay in replays.items():
                counted = dataclasses.replace(self.result.launches[at], counters=replay.counters())
                self._set({at: counted})
            phrase = no_ceilings
            if replays:
                self._update(ceilings=measure_ceilings(device.worker, build_kernels, with_f64=True))
        except (LaunchcfgError, TrialFailedError) as error:
            self._warn(phrase(error))

    def _cannot_replay(self, error: DeviceUnavailableError) -> None:
        if self._explain_the_rest("the device could not be opened for a replay"):
            self._warn(f"launches could not be replayed: {error}")

    def _explain_the_rest(self, reason: str) -> bool:
        """Give it to the launches with no verdict yet, and say whether there were any."""
        launches = enumerate(self.result.launches)
        undecided = [at for at, each in launches if each.best is None and each.reason is None]
        self._explain(dict.fromkeys(undecided, reason))
        return bool(undecided)

    def _explain(self, reasons: Mapping[int, str | None]) -> None:
        launches = self.result.launches
        self._set(
            {at: dataclasses.replace(launches[at], reason=why) for at, why in reasons.items()}
        )

    def _set(self, changed: Mapping[int, ProfiledLaunch]) -> None:
        launches = tuple(changed.get(at, each) for at, each in enumerate(self.result.launches))
        self._update(launches=launches)

    def _warn(self, *warnings: str) -> None:
        self._update(warnings=tuple(dict.fromkeys((*self.result.warnings, *warnings))))

    def _update(self, **changes: Any) -> None:
        self.result = dataclasses.replace(self.result, **changes)
