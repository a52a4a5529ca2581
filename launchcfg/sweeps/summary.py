"""From an experiment's raw outcomes to its trials, its winner and its warnings."""

import shutil
import statistics
from collections.abc import Sequence
from typing import Any

from launchcfg.model.integers import as_shape, format_extents
from launchcfg.model.launch import Launch
from launchcfg.residency.calculator import compute_occupancy
from launchcfg.sweeps.configurations import Configuration
from launchcfg.sweeps.measurement import Measurer
from launchcfg.sweeps.result import Trial
from launchcfg.sweeps.sampling import median_interval

_MOST_NAMED_SIZES = 8


def trials_of(
    measurer: Measurer, configurations: Sequence[Configuration], suggested: Launch[Any]
) -> list[tuple[Configuration, Trial]]:
    """By block size. An entrant that Ctrl-C came before has none."""
    indexes = {
        configuration.launch: index for index, configuration in enumerate(measurer.configurations)
    }
    reference = measurer.sampler.samples.get(indexes.get(suggested, -1))
    trials = []
    for configuration in sorted(configurations, key=lambda each: _order(each.launch)):
        index = indexes.get(configuration.launch, -1)
        fields = _prediction(configuration, measurer.shared_bytes(index) if index >= 0 else 0)
        if outcome := measurer.outcomes.get(index):
            fields["first_us"] = _rounded(outcome.first_us)
        if configuration.refusal is not None:
            fields.update(status="refused", reason=configuration.refusal)
        elif failure := measurer.failures.get(index):
            fields.update(status=failure.status, reason=failure.reason)
        elif samples := measurer.sampler.samples.get(index):
            fields.update(_statistics(samples, reference), status="ok")
        else:
            continue
        trials.append((configuration, Trial(launch=configuration.launch, **fields)))
    return trials


def winners(measurer: Measurer) -> list[Launch[Any]]:
    """The best launch and then its ties, or none."""
    winner = measurer.sampler.winner()
    if winner is None or _did_nothing(measurer):
        return []
    ties = [index for index in measurer.sampler.contenders() if index != winner]
    return [measurer.configurations[index].launch for index in (winner, *ties)]


def warnings_of(measurer: Measurer, trials: Sequence[Trial], has_winner: bool) -> list[str]:
    found = [] if has_winner else [_why_no_winner(measurer, trials)]
    differing = [trial for trial in trials if trial.status == "differs"]
    if has_winner and differing and measurer.checker.basis == "majority":
        found.append(
            f"the results at {_sizes(differing)} threads DIFFER from those of the majority, and "
            "with no reference nothing says that the majority is right: give expected values or a "
            "check, or name the sizes that the kernel is written for"
        )
    found += [
        f"argument {position} has no expected values, and its results DIFFER between sizes: give "
        "it some, or have it skipped"
        for position in measurer.unchecked
    ]
    if has_winner and not measurer.changed:
        found.append("the kernel changed no buffer, so it may have skipped its work")
    if has_winner and 0 in measurer.failures:
        found.append(
            f"the suggested launch fails ({measurer.failures[0].status}): tell `suggest` the "
            "sizes that the kernel is right for"
        )
    if measurer.stopped == "interrupted":
        samples = max(map(len, measurer.sampler.samples.values()), default=0)
        single = ", and each time is that of a single first launch" if samples == 1 else ""
        found.append(f"interrupted: these are the trials so far{single}")
    return found


def _did_nothing(measurer: Measurer) -> bool:
    """Whether the sound launches changed nothing, when the arguments or the majority may be why."""
    if measurer.changed:
        return False
    others_did = any(outcome.changed for outcome in measurer.outcomes.values())
    return measurer.request.args is None or (others_did and measurer.checker.basis == "majority")


def _why_no_winner(measurer: Measurer, trials: Sequence[Trial]) -> str:
    statuses = {trial.status for trial in trials}
    guessed = measurer.request.args is None
    if "ok" in statuses and "differs" in statuses:
        return "most sizes changed no buffer, so their agreement proves nothing: give a check"
    if "ok" in statuses:
        return "nothing was measured: under the guessed arguments the kernel changed no buffer"
    if "differs" in statuses and measurer.checker.basis == "majority":
        return (
            "the results DIFFER between sizes, and no majority agrees: give expected values or a "
            "check, compare a buffer by its sum or skip it, or name the sizes that the kernel is "
            "written for"
        )
    if "differs" in statuses:
        return "no size gave the expected results"
    if statuses == {"crashed"} and trials[0].launch.device.is_cpu and not shutil.which("ld"):
        return "no size ran: PoCL needs `ld` and the C library's files, so install a C compiler"
    doubt = ": the guessed arguments may be wrong, or it may need dynamic shared memory"
    return "no size ran soundly" + (doubt if guessed and statuses != {"refused"} else "")


def _sizes(trials: Sequence[Trial]) -> str:
    sizes = list(dict.fromkeys(format_extents(trial.threads) for trial in trials))
    more = len(sizes) - _MOST_NAMED_SIZES
    return ", ".join(sizes[:_MOST_NAMED_SIZES]) + (f" and {more} more" if more > 0 else "")


def _order(launch: Launch[Any]) -> tuple[int, ...]:
    x, y, z = as_shape(launch.threads)
    return x * y * z, x, y, *as_shape(launch.blocks)[::-1]


def _prediction(configuration: Configuration, shared_bytes: int) -> dict[str, Any]:
    launch = configuration.launch
    if launch.device.target is None or configuration.refusal is not None:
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
