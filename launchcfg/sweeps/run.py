"""One sweep on an open worker: build, list the launches, measure them, and sum up."""

import dataclasses
import time
import warnings
from collections.abc import Sequence
from functools import partial

from launchcfg.arguments.binding import Binder, GivenArguments
from launchcfg.arguments.framework_parameters import framework_parameter_types
from launchcfg.arguments.guessing import guessed_counts, guesses
from launchcfg.arguments.parameter_types import ParameterType, parameter_types_of
from launchcfg.arguments.syntax import launch_variables
from launchcfg.loading.resolving import plan_for
from launchcfg.model.errors import DeviceUnavailableError, InputError, LaunchcfgWarning
from launchcfg.model.integers import extents
from launchcfg.sizing.plan import Plan
from launchcfg.store.results import remember
from launchcfg.sweeps.configurations import Candidates, candidates_for, rebuilt
from launchcfg.sweeps.counters import with_counters
from launchcfg.sweeps.doubts import doubts_about, measured_nothing, why_no_winner
from launchcfg.sweeps.guess_choice import chosen_guess
from launchcfg.sweeps.measurement import ArgumentSource, Method, Progress, measure
from launchcfg.sweeps.request import Request
from launchcfg.sweeps.result import Result
from launchcfg.sweeps.roofline import with_roofline
from launchcfg.sweeps.summary import result_of
from launchcfg.sweeps.variants import Builds
from launchcfg.worker.client import Worker

_IN_PROCESS = (
    "the kernel ran in this process, where a crash would have cost its GPU context and no "
    "time-out applies"
)


def run_sweep(request: Request, worker: Worker, progress: Progress) -> Result:
    builds = Builds(request.choice.kernel, worker.device, worker, request.block_macros)
    try:
        plan, candidates = _planned(request, builds, worker)
    except DeviceUnavailableError as error:
        # Whether a driver takes SPIR-V shows only now.
        raise request.choice.no_device(str(error)) if request.choice.is_spirv else error from None
    launchable = [each for each in candidates.configurations if each.refusal is None]
    cooperative = plan.options.cooperative

    types = framework_parameter_types(plan.kernel)
    types = types or parameter_types_of(launchable[0].kernel, builds.source)
    source_for = partial(_argument_source, request, worker, types)
    args, counts = request.args, []
    if args is None:
        options = guesses(types, len(extents(request.n, "n")))
        args = chosen_guess(worker, options, launchable, source_for, cooperative)
        may_loop = plan.traits is None or plan.traits.loops
        counts = guessed_counts(types or (), args) if may_loop else []

    method = Method(
        check=request.check,
        tolerance=request.tolerance,
        first_is_baseline=request.baseline is not None,
        cooperative=cooperative,
        cold=request.cold,
        budget_seconds=request.budget_seconds,
    )
    found = measure(worker, launchable, source_for(args), method, progress)
    guessed = request.args is None
    if measured_nothing(found, guessed=guessed):
        found = dataclasses.replace(found, winners=())

    doubts = [*doubts_about(found, counts)]
    result = result_of(request, plan, candidates, found, builds.flags)
    notes = [] if found.winners else [why_no_winner(found, guessed=guessed)]
    notes += [
        *doubts,
        *_notes(request, plan, result),
        *([] if worker.is_isolated else [_IN_PROCESS]),
    ]
    result = dataclasses.replace(result, warnings=tuple(notes))
    if request.counters:
        result = with_counters(result, found, worker, progress)
    result = with_roofline(result, request.moved_bytes, request.flops, worker, builds.kernels_in)
    is_usual = not (guessed or request.cold or result.stopped == "interrupted")
    if (is_usual and not doubts) if request.remember is None else request.remember:
        _store(request, plan, result)
    return dataclasses.replace(result, wall_seconds=round(time.monotonic() - request.began, 3))


def _planned(request: Request, builds: Builds, worker: Worker) -> tuple[Plan, Candidates]:
    n, macros = request.n, request.block_macros
    if not macros:
        plan = plan_for(builds.only(), worker.device, request.options)
        plan.warnings(n)  # Under `strict`, refuse before anything is launched.
        return plan, candidates_for(plan, n, request.baseline, may_crash=worker.is_isolated)
    dimensions = len(extents(n, "n"))
    kernel = builds.for_any_block(request.options.block_sizes(dimensions) or (), dimensions)
    plan = plan_for(kernel, worker.device, request.options).for_rebuilt_kernels()
    candidates = candidates_for(plan, n, request.baseline, may_crash=False, macros=macros)
    return plan, rebuilt(candidates, plan, n, builds.for_block)


def _argument_source(
    request: Request, worker: Worker, types: Sequence[ParameterType] | None, args: GivenArguments
) -> ArgumentSource:
    if request.symbols and not worker.is_isolated:
        raise InputError(
            "with in_process, the variables are as the program set them: drop `symbols`"
        )
    if request.symbols and worker.device.runtime == "opencl":
        raise InputError(
            "OpenCL has no way to set a program's variables, so `symbols` cannot apply"
        )
    reaches_variables = worker.is_isolated and worker.device.runtime != "opencl"
    binder = Binder(args, request.symbols if reaches_variables else None, types, worker.folder)
    return lambda each: binder.bind(
        each.kernel, each.launch, launch_variables(request.n, each.launch)
    )


def _notes(request: Request, plan: Plan, result: Result) -> list[str]:
    """What to know besides, which casts no doubt on the winner."""
    notes = []
    if result.best and result.baseline and result.baseline.status != "ok":
        notes.append(f"the baseline fails ({result.baseline.status}), so no gain over it is given")
    if result.best and result.suggested_trial and result.suggested.status != "ok":
        notes.append(
            f"the suggested launch fails ({result.suggested.status}): tell `suggest` the sizes "
            "that the kernel is right for"
        )
    notes += filter(None, [plan.skipped(request.n)])
    return notes if request.block_macros else [*notes, *plan.warnings(request.n)]


def _store(request: Request, plan: Plan, result: Result) -> None:
    best = result.best
    if best is None or best.median_us is None:
        return
    # With a block macro, each size is other code, and `suggest` is given just one.
    if request.block_macros or result.kernel.image is None:
        if request.remember:
            message = "the result was not stored: there is no one binary to file it under"
            warnings.warn(message, LaunchcfgWarning, stacklevel=4)
        return
    remember(result.kernel, result.device, plan.options, result.n, best.launch, best.median_us)
