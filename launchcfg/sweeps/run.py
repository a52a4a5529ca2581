"""A sweep once its device is open: from the kernel's build to a `Result`. This needs NumPy."""

import dataclasses
import time
import warnings
from typing import Any

from launchcfg.arguments.numba_arrays import numba_parameter_types
from launchcfg.arguments.parameter_types import parameter_types_of
from launchcfg.loading.portable import PortableKernel
from launchcfg.loading.resolving import plan_for
from launchcfg.model.device import Device
from launchcfg.model.errors import LaunchcfgError, LaunchcfgWarning, NoLegalLaunchError
from launchcfg.model.integers import extents
from launchcfg.model.kernel import Kernel
from launchcfg.sizing.options import Options
from launchcfg.store.results import remember
from launchcfg.sweeps.configurations import configurations_for, rebuilt
from launchcfg.sweeps.measurement import Measurer, Progress, Request
from launchcfg.sweeps.result import Result, Roofline, Settings
from launchcfg.sweeps.roofline import measure_ceilings
from launchcfg.sweeps.summary import trials_of, warnings_of, winners
from launchcfg.sweeps.variants import Builds
from launchcfg.worker.client import Worker
from launchcfg.worker.messages import TrialFailedError

_IN_PROCESS = (
    "the kernel ran in this process, where a crash would have cost its GPU context and no "
    "time-out applies"
)


class SweepRun:
    def __init__(
        self,
        given: Kernel | PortableKernel,
        device: Device,
        options: Options,
        n: Any,
        macros: tuple[str, ...],
        worker: Worker,
    ) -> None:
        """Compile, and list the launches to try."""
        self._worker = worker
        self._macros = macros
        self._has_unchecked = False
        self._builds = builds = Builds(given, device, worker, macros)
        dimensions = len(extents(n, "n"))
        if macros:
            kernel = builds.for_any_block(options.block_sizes(dimensions) or (), dimensions)
        else:
            kernel = builds.only()
        self.plan = plan_for(kernel, device, options)
        if not macros:
            self.plan.warnings(n)  # Under `strict`, refuse before anything is launched.
        self._configurations, self._classic = configurations_for(
            self.plan, n, with_classic=worker.is_isolated and not macros
        )
        if macros:
            self._configurations = rebuilt(self._configurations, self.plan, n, builds.for_block)
            if all(configuration.refusal for configuration in self._configurations):
                raise NoLegalLaunchError(f"no size can launch: {self._configurations[0].refusal}")

    def result(
        self,
        request: Request,
        folder: str,
        work: tuple[float | None, float | None],
        progress: Progress,
        began: float,
    ) -> Result:
        """Run it. `work` is the bytes and FLOPs of a launch."""
        plan, suggested = self.plan, self._configurations[0].launch
        launchable = [
            configuration for configuration in self._configurations if configuration.refusal is None
        ]
        types = numba_parameter_types(plan.kernel) or parameter_types_of(
            launchable[0].kernel, self._builds.source
        )
        measurer = Measurer(request, launchable, types, self._worker, folder)
        measurer.run(progress)

        self._has_unchecked = bool(measurer.unchecked)
        found = trials_of(measurer, self._configurations, suggested)
        trials = [trial for configuration, trial in found if not configuration.baseline_only]
        ranked = winners(measurer)
        best = ranked[0] if ranked else None
        shown = next((at for at, each in enumerate(launchable) if each.launch == best), 0)
        notes = warnings_of(measurer, trials, best is not None)
        notes += [] if self._macros else plan.warnings(request.n)
        notes += [] if self._worker.is_isolated else [_IN_PROCESS]
        result = Result(
            kernel=launchable[shown].kernel,
            device=plan.device,
            n=request.n,
            options=self._settings(request),
            arguments=tuple(bound.text for bound in measurer.bindings[shown]),
            arguments_guessed=request.args is None,
            restored=tuple(sorted(measurer.restored)),
            compared_with=measurer.checker.basis,
            best=best,
            ties=tuple(ranked[1:]),
            suggested=suggested,
            classic=next((trial for _, trial in found if trial.launch == self._classic), None),
            trials=tuple(trials),
            copies=measurer.copies,
            roofline=None,
            stopped=measurer.stopped,
            warnings=tuple(notes),
            created=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            wall_seconds=0,
        )
        if work != (None, None):
            result = self._with_roofline(result, *work)
        return dataclasses.replace(result, wall_seconds=round(time.monotonic() - began, 3))

    def remember(self, result: Result, wanted: bool | None) -> None:
        winner = result.trial_of(result.best)
        if winner is None or winner.median_us is None:
            return
        if not (_is_sound(result) and not self._has_unchecked if wanted is None else wanted):
            return
        # With a block macro, each size is other code, and `suggest` is given just one.
        stored = not self._macros and remember(
            result.kernel,
            result.device,
            self.plan.options,
            result.n,
            winner.launch,
            winner.median_us,
        )
        if wanted and not stored and (self._macros or result.kernel.image is None):
            message = "the result was not stored: there is no one binary to file it under"
            warnings.warn(message, LaunchcfgWarning, stacklevel=3)

    def _settings(self, request: Request) -> Settings:
        names = {each.name for each in dataclasses.fields(Settings)}
        given = {name: value for name, value in vars(self.plan.options).items() if name in names}
        given["threads"] = self.plan.options.block_sizes(len(extents(request.n, "n")))
        return Settings(**given, cold=request.cold, block_macro=self._macros)

    def _with_roofline(self, result: Result, moved: float | None, flops: float | None) -> Result:
        winner = result.trial_of(result.best)
        if winner is None or winner.median_us is None:
            return result
        peaks: tuple[float | None, float | None] = None, None
        notes = []
        try:
            if result.stopped != "interrupted":
                peaks = measure_ceilings(self._worker, result.device, self._builds.kernels_in)
        except (LaunchcfgError, TrialFailedError) as error:
            notes = [f"the device's ceilings were not measured: {error.args[-1]}"]
        except KeyboardInterrupt:
            result = dataclasses.replace(result, stopped="interrupted")
        seconds = winner.median_us / 1e6
        roofline = Roofline(
            moved_bytes=moved,
            flops=flops,
            bytes_per_second=None if moved is None else moved / seconds,
            flops_per_second=None if flops is None else flops / seconds,
            peak_bytes_per_second=peaks[0],
            peak_flops_per_second=peaks[1],
        )
        return dataclasses.replace(result, roofline=roofline, warnings=(*result.warnings, *notes))


def _is_sound(result: Result) -> bool:
    """The caller's own arguments, a full warm sweep, and no `differs` without a reference."""
    has_doubt = result.compared_with == "majority" and any(
        trial.status == "differs" for trial in result.trials
    )
    is_usual = result.stopped != "interrupted" and not result.options.cold
    return is_usual and not (result.arguments_guessed or has_doubt)
