"""One sweep on an open worker: build, list the launches, measure them, and sum up."""

import dataclasses
import math
import time
import warnings
from typing import NamedTuple

from launchcfg.loading.resolving import plan_for
from launchcfg.model.errors import DeviceUnavailableError, LaunchcfgWarning
from launchcfg.model.integers import as_shape
from launchcfg.model.launch import Launch
from launchcfg.sizing.plan import Plan
from launchcfg.store.results import remember
from launchcfg.sweeps.configurations import candidates_for
from launchcfg.sweeps.counters import with_counters
from launchcfg.sweeps.doubts import doubts_about, measured_nothing, why_no_winner
from launchcfg.sweeps.holding import held_trial
from launchcfg.sweeps.ineffective import ignored_caps, ignored_parameters
from launchcfg.sweeps.measurement import Measurements, Progress, measure, shared_bytes_of
from launchcfg.sweeps.parameters import Tuning
from launchcfg.sweeps.preparation import Prepared, prepare, with_known_scalars
from launchcfg.sweeps.request import Request
from launchcfg.sweeps.result import Result, SearchRecord
from launchcfg.sweeps.roofline import with_roofline
from launchcfg.sweeps.summary import result_of, with_trials
from launchcfg.sweeps.variants import Builds
from launchcfg.worker.client import Worker

_IN_PROCESS = (
    "the kernel ran in this process, where a crash would have cost its GPU context and no "
    "time-out applies"
)


class _Measured(NamedTuple):
    plan: Plan
    """For the winner's build."""
    prepared: Prepared
    found: Measurements
    result: Result


def run_sweep(request: Request, worker: Worker, progress: Progress) -> Result:
    builds = Builds(request, worker)
    if request.tuning is None:
        plan, prepared, found, result = _of_one_build(request, worker, builds, progress)
    else:
        plan, prepared, found, result = _searched(request, request.tuning, worker, builds, progress)
    guessed = request.args is None
    if measured_nothing(found, guessed=guessed):
        found = dataclasses.replace(found, winners=())
        result = dataclasses.replace(result, best=None, ties=())

    doubts = [*doubts_about(found, math.prod(as_shape(request.n)), prepared.guessed_counts)]
    notes = [] if found.winners else [why_no_winner(found, guessed=guessed)]
    notes += [
        *doubts,
        *result.warnings,
        *_notes(request, plan, found, result),
        *([] if worker.is_isolated else [_IN_PROCESS]),
    ]
    result = dataclasses.replace(result, warnings=tuple(notes))
    if request.counters:
        result = with_counters(result, found, worker, progress)
    try:
        if result.stopped != "interrupted":
            held = held_trial(worker, found, prepared.arguments, prepared.method, progress)
            result = dataclasses.replace(result, held=held)
    except KeyboardInterrupt:
        result = dataclasses.replace(result, stopped="interrupted")
    result = with_roofline(result, request.moved_bytes, request.flops, worker, builds.kernels_in)
    is_usual = not (guessed or request.cold or result.stopped == "interrupted")
    if (is_usual and not doubts) if request.remember is None else request.remember:
        _store(request, plan, result)
    return dataclasses.replace(result, wall_seconds=round(time.monotonic() - request.began, 3))


def _of_one_build(
    request: Request, worker: Worker, builds: Builds, progress: Progress
) -> _Measured:
    try:
        kernel = builds.only()
    except DeviceUnavailableError as error:
        # Whether a driver takes SPIR-V shows only now.
        raise request.choice.no_device(str(error)) if request.choice.is_spirv else error from None
    plan = plan_for(kernel, worker.device, request.formulas.applied(request.options, {}))
    plan.warnings(request.n)  # Under `strict`, refuse before anything is launched.
    candidates = candidates_for(plan, request.n, request.baseline, may_crash=worker.is_isolated)
    launchable = [each for each in candidates.configurations if each.refusal is None]
    prepared = prepare(request, worker, builds, launchable)
    if request.args is not None and plan.traits is not None:
        ends = map(prepared.arguments, (launchable[0], launchable[-1]))
        plan = with_known_scalars(plan, *ends)
        candidates = candidates_for(plan, request.n, request.baseline, may_crash=worker.is_isolated)
        launchable = [each for each in candidates.configurations if each.refusal is None]
    found = measure(worker, launchable, prepared.arguments, prepared.method, progress)
    return _Measured(
        plan, prepared, found, result_of(request, plan, candidates, found, builds.flags)
    )


def _searched(
    request: Request, tuning: Tuning, worker: Worker, builds: Builds, progress: Progress
) -> _Measured:
    # Only it needs SciPy, which takes as long to import as all the rest of a sweep.
    from launchcfg.sweeps.parameter_search import ParameterSearch

    search = ParameterSearch(request, tuning, worker, builds, progress)
    found = search.run()
    best = found.configurations[found.winners[0] if found.winners else 0]
    values = dict(best.parameters)
    plan = plan_for(best.kernel, worker.device, request.formulas.applied(request.options, values))
    result = result_of(request, plan, search.candidates(), found, builds.flags)
    record = None
    if tuning.evaluations is not None:
        record = SearchRecord(
            configurations=len(search.points.space),
            evaluations=tuning.evaluations,
            seed=tuning.seed,
            resumed=search.resumed,
            best_flags=builds.flags_for(values),
        )
    notes = ignored_caps(found.configurations)
    notes += ignored_parameters(found.configurations, builds.names_for_code_alone)
    if untried := search.points.values_with_no_block():
        notes.append(
            f"{', '.join(untried):.200} passed `where` with none of the usual blocks, and so went "
            "untried: list any other blocks in `threads`"
        )
    if search.losses:
        notes.append(
            f"the executor lost {len(search.losses)} of the trials, which ran here instead: "
            f"{search.losses[0]}"
        )
    result = with_trials(result, search.in_order(result.trials), record)
    return _Measured(
        plan, search.runner.prepared, found, dataclasses.replace(result, warnings=(*notes,))
    )


def _notes(request: Request, plan: Plan, found: Measurements, result: Result) -> list[str]:
    """What to know besides, which casts no doubt on the winner."""
    notes = []
    if result.best and result.suggested_trial and result.suggested.status != "ok":
        remedy = "tell `suggest` the sizes that the kernel is right for"
        if request.tuning is not None and request.tuning.code_names:
            remedy = f"it has each parameter's first value, so list others first, or {remedy}"
        notes.append(f"the suggested launch fails ({result.suggested.status}): {remedy}")
    if request.block_macros:  # Each block has its own build, so the winner's code limits no other.
        return notes
    # OpenCL's shared memory may have been among the arguments, of which the plan knows nothing.
    launch = plan.choose(request.n)
    passed_bytes = map(shared_bytes_of, found.configurations, found.bindings)
    if plan.device.runtime == "opencl":
        launch = Launch(launch.threads, launch.blocks, max(passed_bytes), False, plan.device)
    return [*notes, *filter(None, [plan.skipped(request.n)]), *plan.warnings(request.n, launch)]


def _store(request: Request, plan: Plan, result: Result) -> None:
    best = result.best
    if best is None or best.median_us is None:
        return
    # It is filed under the winner's own build, so no other values of the parameters find it.
    if result.kernel.image is None:
        if request.remember:
            message = "the result was not stored: there is no one binary to file it under"
            warnings.warn(message, LaunchcfgWarning, stacklevel=4)
        return
    remember(result.kernel, result.device, plan.options, result.n, best.launch, best.median_us)
