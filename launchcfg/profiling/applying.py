"""Running the program with the winners in place of its own sizes."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from launchcfg.profiling.folder import ProfileFolder
from launchcfg.profiling.geometry import Geometry, LaunchKind
from launchcfg.profiling.program import Program, Run
from launchcfg.profiling.recording import difference
from launchcfg.profiling.result import ProfiledLaunch, ProfileResult, without_advice
from launchcfg.profiling.rules import change_rule
from launchcfg.profiling.summary import problems_of
from launchcfg.profiling.trace import SiteKey, Trace


@dataclass(frozen=True)
class Applied:
    exit_status: int
    changed: Sequence[ProfiledLaunch]
    """The winners whose launch the program made."""
    warnings: Sequence[str]


def apply_winners(program: Program, result: ProfileResult) -> Applied:
    """Run it once, untimed."""
    winners = result.winners
    run = program.run(map(change_rule, winners))
    changed = [each for each in winners if _key(each) in run.trace.sites]
    warnings = problems_of(run.trace)
    if not winners:
        warnings.append("the profile has no faster launch, so the program ran unchanged")
    elif missed := [each for each in winners if each not in changed]:
        names = ", ".join(dict.fromkeys(each.kernel for each in missed))
        warnings.append(
            f"no launch of {names} had the code, block, grid and shared memory that were checked, "
            "so none was changed: profile this build on this input"
        )
    return Applied(run.ending.status, changed, warnings)


def confirm(
    program: Program, result: ProfileResult, first: Run, second: Run, folder: ProfileFolder
) -> ProfileResult:
    """Run it with the winners, and measure what they save over the first run."""
    third = program.run(map(change_rule, result.winners), data_folder=folder.data)
    if third.write_error:
        raise folder.unwritable(third.write_error)
    if third.ending.was_interrupted:
        return dataclasses.replace(result, interrupted=True)
    if third.ending.status != first.ending.status:
        how = f"its exit status was {third.ending.status}, not {first.ending.status}"
        return _withdrawn(result, how)
    # A program that never launches the same way twice cannot be held to that.
    if difference(first, second) is None and (other := difference(first, third)):
        return _withdrawn(result, other)
    if problems := problems_of(third.trace):
        return dataclasses.replace(result, warnings=(*result.warnings, *problems))
    launches = tuple(
        _measured(each, third.trace) if each.best else each for each in result.launches
    )
    # The other kernels are left out: on a busy machine, their noise would outweigh the saving.
    saving_us = sum(
        each.total_us * (1 - 1 / each.measured_gain)
        for each in launches
        if each.best and each.measured_gain
    )
    return dataclasses.replace(result, launches=launches, measured_saving_us=float(saving_us))


def _measured(launch: ProfiledLaunch, trace: Trace) -> ProfiledLaunch:
    site = trace.sites.get(_key(launch))
    if site is None or not site.total_ns:
        return launch
    gain = launch.total_us / launch.count / (site.total_ns / 1000 / site.count)
    launch = dataclasses.replace(launch, measured_gain=gain)
    if gain > 1:
        return launch
    return without_advice(launch, "another size was faster in a replay, but not in the program")


def _key(launch: ProfiledLaunch) -> SiteKey:
    geometry = Geometry.of(launch, launch.runtime)
    return SiteKey(launch.runtime, launch.symbol, launch.code, geometry, LaunchKind.PLAIN)


def _withdrawn(result: ProfileResult, how: str) -> ProfileResult:
    reason = f"with the faster launches applied, the program behaved differently: {how}"
    launches = tuple(
        without_advice(each, reason) if each.best or each.held else each for each in result.launches
    )
    warning = f"{reason}. All advice is withdrawn: try the kernels one by one, with -k"
    return dataclasses.replace(result, launches=launches, warnings=(*result.warnings, warning))
