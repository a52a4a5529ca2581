"""From measurements to a `Result`: a trial for each configuration, with its statistics."""

import dataclasses
import statistics
import time
from collections.abc import Sequence
from typing import Any

from launchcfg.arguments.launch_arguments import BoundArguments
from launchcfg.model.integers import as_shape, extents
from launchcfg.model.launch import Launch
from launchcfg.residency.calculator import compute_occupancy
from launchcfg.sizing.plan import Plan
from launchcfg.sweeps.configurations import Candidates, Configuration
from launchcfg.sweeps.measurement import Measurements, shared_bytes_of
from launchcfg.sweeps.request import Request
from launchcfg.sweeps.result import Result, SearchRecord, Settings, Trial, untried
from launchcfg.sweeps.sampling import median_interval


def result_of(
    request: Request,
    plan: Plan,
    candidates: Candidates,
    found: Measurements,
    compiler_flags: tuple[str, ...],
) -> Result:
    """With no warnings and no roofline yet."""
    suggested = candidates.suggested
    trials = trials_of(found, candidates.baseline or suggested)
    for each in candidates.configurations:
        if each.refusal is not None:
            trials[each] = untried(each.launch, dict(each.parameters), each.refusal)
    listed = [trial for each, trial in trials.items() if not each.cannot_win]
    winners = [trials[found.configurations[index]] for index in found.winners]
    shown = found.winners[0] if found.winners else 0
    restored = found.restoring.each_launch | found.restoring.each_batch
    return Result(
        kernel=found.configurations[shown].kernel,
        device=plan.device,
        n=request.n,
        options=_settings(request, plan, compiler_flags),
        arguments=found.bindings[shown].texts,
        arguments_guessed=request.args is None,
        restored=_positions(found.bindings[shown], restored),
        compared_with=found.basis,
        best=winners[0] if winners else None,
        ties=tuple(winners[1:]),
        suggested=trials.get(suggested) or untried(suggested.launch, dict(suggested.parameters)),
        baseline=trials.get(candidates.baseline) if candidates.baseline else None,
        classic=trials.get(candidates.classic) if candidates.classic else None,
        trials=tuple(sorted(listed, key=lambda trial: _order(trial.launch))),
        copies=found.copies,
        roofline=None,
        stopped=found.stopped,
        warnings=(),
        created=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        wall_seconds=0,
    )


def with_trials(result: Result, trials: Sequence[Trial], search: SearchRecord | None) -> Result:
    """`trials` are the result's own and those that were timed elsewhere, in the order of trial."""
    reference_us = (result.baseline or result.suggested).median_us
    trials = [
        dataclasses.replace(each, speedup=_rounded(reference_us / each.median_us))
        if reference_us and each.median_us and not each.speedup
        else each
        for each in trials
    ]
    if search is None:
        trials.sort(key=lambda trial: _order(trial.launch))
    return dataclasses.replace(result, trials=tuple(trials), search=search)


def trials_of(found: Measurements, gains_over: Configuration) -> dict[Configuration, Trial]:
    """A configuration that was neither failed nor timed, as after Ctrl-C, has none."""
    timed = {found.configurations[index]: samples for index, samples in found.samples.items()}
    return {
        each: trial_at(found, index, timed.get(gains_over))
        for index, each in enumerate(found.configurations)
        if index in found.failures or timed.get(each)
    }


def trial_at(found: Measurements, index: int, reference: Sequence[float] | None = None) -> Trial:
    """It must have failed or been timed. `reference` has the samples that its gain is over."""
    each = found.configurations[index]
    fields = _prediction(each, shared_bytes_of(each, found.bindings[index]))
    if checked := found.checked.get(index):
        fields["first_us"] = _rounded(checked.first_us)
    if failure := found.failures.get(index):
        fields.update(status=failure.status, reason=failure.reason)
    else:
        fields.update(_statistics(found.samples[index], reference), status="ok")
    return Trial(launch=each.launch, parameters=dict(each.parameters), **fields)


def _settings(request: Request, plan: Plan, compiler_flags: tuple[str, ...]) -> Settings:
    names = {each.name for each in dataclasses.fields(Settings)}
    given = {name: value for name, value in vars(plan.options).items() if name in names}
    given["threads"] = plan.options.block_sizes(len(extents(request.n, "n")))
    return Settings(
        **given, cold=request.cold, block_macro=request.block_macros, compiler_flags=compiler_flags
    )


def _positions(bound: BoundArguments, allocations: frozenset[str]) -> tuple[int, ...]:
    """Of the arguments that point into the allocations, themselves or through a member."""
    views = bound.arguments.views
    keys = (
        key.partition(".")[0]
        for key, name in bound.names.items()
        if name in views and views[name].allocation in allocations
    )
    return tuple(sorted({int(key) for key in keys if key.isdecimal()}))


def _order(launch: Launch[Any]) -> tuple[int, ...]:
    x, y, z = as_shape(launch.threads)
    return x * y * z, x, y, *as_shape(launch.blocks)[::-1]


def _prediction(configuration: Configuration, shared_bytes: int) -> dict[str, Any]:
    launch = configuration.launch
    if launch.device.target is None:
        return {}
    threads = _order(launch)[0]
    occupancy = compute_occupancy(configuration.kernel, launch.device, threads, shared_bytes)
    return {"occupancy": occupancy.fraction, "limiters": occupancy.limiters}


def _statistics(samples: Sequence[float], reference: Sequence[float] | None) -> dict[str, Any]:
    median, mean = statistics.median(samples), statistics.fmean(samples)
    return {
        "median_us": _rounded(median),
        "mean_us": _rounded(mean),
        "min_us": _rounded(min(samples)),
        "variation": _rounded(statistics.stdev(samples) / mean) if len(samples) > 1 else None,
        "interval_us": tuple(map(_rounded, median_interval(samples))),
        "speedup": _rounded(statistics.median(reference) / median) if reference else None,
        "samples_us": tuple(map(_rounded, samples)),
    }


def _rounded(value: float) -> float:
    """No timer gives more digits, and they would double the size of a saved result."""
    return float(f"{value:.6g}")
