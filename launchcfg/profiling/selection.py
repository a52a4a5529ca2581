"""Which launches are worth a snapshot and can have one, and why the others are left alone."""

import bisect
import itertools
from collections.abc import Container, Iterable, Sequence

from launchcfg.binaries.name_patterns import NamePatterns
from launchcfg.binaries.names import short_name
from launchcfg.model.kernel import Kernel
from launchcfg.profiling.callers import is_library_kernel
from launchcfg.profiling.candidates import Candidates
from launchcfg.profiling.geometry import LaunchKind, times
from launchcfg.profiling.trace import Site

_MOST_REPLAYED = 64
# As in opencl_kernels.c.
_MOST_SCALAR_SETS = 8

# Of the time of the kernels that may be tried. A library's time is left out, so that the user's own
# kernels are tried even beside it. Once enough is covered, a launch needs a share of its own.
_ENOUGH_SHARE = 0.9
_LEAST_SHARE = 0.01

_KINDS = {
    LaunchKind.COOPERATIVE: "it is a cooperative launch, whose grid must stay resident",
    LaunchKind.CLUSTERED: "it is launched in clusters",
    LaunchKind.OFFSET: "it is launched with a global offset",
}


def asked_for(symbols: Iterable[str], patterns: NamePatterns) -> tuple[set[str], list[str]]:
    """The kernels that are meant, and the patterns that match none."""
    picked, unmatched = patterns.picked([Kernel(name=symbol) for symbol in set(symbols)])
    return {kernel.name or "" for kernel in picked}, unmatched


def reasons_to_skip(sites: Sequence[Site], asked: Container[str] | None) -> list[str | None]:
    """One for each site, which come by falling time. `None` marks those to replay."""
    reasons = [_unwanted(site, asked) or _impossible(site, sites[0]) for site in sites]
    eligible = [at for at, reason in enumerate(reasons) if reason is None]
    total_ns, covered_ns = sum(sites[at].total_ns for at in eligible), 0
    for rank, at in enumerate(eligible):
        is_minor = sites[at].total_ns < _LEAST_SHARE * total_ns
        if is_minor and covered_ns >= _ENOUGH_SHARE * total_ns and asked is None:
            reasons[at] = "it takes too little of the time to be worth a replay"
        elif rank >= _MOST_REPLAYED:
            reasons[at] = f"only the {_MOST_REPLAYED} launches that take the most time are replayed"
        covered_ns += sites[at].total_ns
    return reasons


def unreplayable(kernel: Kernel, site: Site) -> str | None:
    kinds = {parameter.kind for parameter in kernel.parameters or ()}
    # An OpenCL buffer is a handle, which only the kernel's description tells from a number.
    if kernel.parameters is None or (site.key.runtime == "opencl" and None in kinds):
        return "its code does not describe its parameters"
    if "other" in kinds:
        return "it takes an image, a sampler or a pipe, which a snapshot cannot hold"
    if kernel.cluster not in (None, (1, 1, 1)):
        return _KINDS[LaunchKind.CLUSTERED]
    return None


def uncheckable(site: Site, candidates: Candidates) -> str | None:
    # Ordinals count within a process, so two processes may have other scalars at the same one.
    reachable = min(_MOST_SCALAR_SETS, len(set(site.scalars.values())))
    if len(site.scalars) > reachable and candidates.needs_all_scalars_checked:
        return (
            "it may depend on its block, and its scalar arguments take more values than can be "
            "checked"
        )
    return None


def ordinals_to_require(site: Site, candidates: Candidates) -> list[int]:
    """Those without whose snapshots there is no advice: one for each set of scalars."""
    is_needed = len(site.scalars) > 1 and candidates.needs_all_scalars_checked
    return list(site.scalars.values()) if is_needed else []


def ordinals_to_snapshot(site: Site, candidates: Candidates) -> list[int]:
    """A typical launch to time, and others to check on.

    The typical one is the median by time spent, so that many trivial launches do not outvote the
    few that do the work. The first launch is the one most likely to change all of its output.
    """
    ordered = sorted(zip(site.durations_ns, site.ordinals, strict=True))
    spent = list(itertools.accumulate(duration for duration, _ in ordered))
    typical = ordered[bisect.bisect_left(spent, spent[-1] / 2)][1]
    first, last = min(site.ordinals), max(site.ordinals)
    others = list(dict.fromkeys(each for each in (first, last) if each != typical))
    if not candidates.listed():
        return [typical]
    others = others if candidates.needs_more_checks else others[:1]
    return list(dict.fromkeys((typical, *others, *ordinals_to_require(site, candidates))))


def _unwanted(site: Site, asked: Container[str] | None) -> str | None:
    if asked is not None:
        return None if site.key.symbol in asked else "it is not among those asked for"
    if is_library_kernel(site):
        return "it is a library's own kernel: name it with -k to try it"
    return None


def _impossible(site: Site, hottest: Site) -> str | None:
    geometry = site.key.geometry
    if short_name(site.key.symbol).startswith(("nccl", "rccl")):
        return "it waits for other GPUs, so it cannot run alone"
    if site.key.kind in _KINDS:
        return _KINDS[site.key.kind]
    if not site.ordinals:
        return "it runs only in graphs, where its parameters cannot be seen"
    if not all(geometry.global_size):
        return "it has no threads"
    if not any(site.durations_ns):
        return "it has no time"
    if site.code is None:
        return "its code could not be identified"
    if not is_on_device_of(site, hottest):
        return "it ran on another device than the kernel that takes the most time"
    if geometry.block and times(geometry.block, geometry.grid or (0, 0, 0)) != geometry.global_size:
        return "its block does not divide its global size"
    return None


def is_on_device_of(site: Site, other: Site) -> bool:
    places = {(each.key.runtime, each.device and each.device.name) for each in (site, other)}
    return len(places) == 1 and site.device is not None
