"""From a trace to the profile's list of launches, with what the user should know about it."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from launchcfg.binaries.names import short_name
from launchcfg.model.device import Device
from launchcfg.model.integers import as_shape
from launchcfg.model.kernel import Kernel
from launchcfg.profiling.callers import source_lines
from launchcfg.profiling.program import Run
from launchcfg.profiling.result import ProfiledLaunch, ProfileResult
from launchcfg.profiling.trace import Site, Trace
from launchcfg.residency.calculator import compute_occupancy
from launchcfg.runtimes.cupti import NO_CUPTI

_PROBLEMS = {
    "no_cupti": f"CUDA's launches could not be seen. {NO_CUPTI}",
    "other_profiler": "CUDA's launches could not be seen, because another profiler has CUPTI, "
    "which takes only one: run the program without it",
    "cupti_failed": "CUDA's launches could not be seen, because CUPTI does not start: install the "
    "release of nvidia-cuda-cupti that matches the driver's CUDA version",
    "lost_records": "some CUDA launches are missing from the trace, as happens when the program "
    "starts a profiler of its own, such as torch.profiler: run it without",
    "unchanged": "this CUDA driver did not take the changed sizes, so the program ran with its own",
}
_NOTHING_LAUNCHED = (
    "the program launched no kernel through CUDA, HIP or OpenCL. If it should have: it must not "
    "clear its environment or run under another profiler, and OpenCL's loader must support layers "
    "(ocl-icd 2.3 or later)"
)


def by_falling_time(trace: Trace) -> list[Site]:
    sites = (site for site in trace.sites.values() if site.count)
    return sorted(sites, key=lambda site: site.total_ns, reverse=True)


def summarise(command: tuple[str, ...], run: Run, sites: Sequence[Site]) -> ProfileResult:
    total_ns = run.trace.total_ns
    lines = source_lines(sites)
    launches = (_launch(site, total_ns, line) for site, line in zip(sites, lines, strict=True))
    return ProfileResult(
        command=command,
        exit_status=run.ending.status,
        device=sites[0].device if sites else None,
        launches=tuple(launches),
        copies=run.trace.copies,
        warnings=tuple(_warnings(run, sites)),
        interrupted=run.ending.was_interrupted,
        _program_was_interrupted=run.ending.was_interrupted,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
    )


def with_occupancies(
    result: ProfileResult, kernels: Mapping[int, Kernel], device: Device
) -> ProfileResult:
    """`kernels` has those that could be read, by their launch's place in the result."""
    launches = list(result.launches)
    for at, kernel in kernels.items():
        launch = launches[at]
        if device.target is not None and launch.threads is not None:
            threads = math.prod(as_shape(launch.threads))
            occupancy = compute_occupancy(kernel, device, threads, launch.shared_bytes)
            launches[at] = dataclasses.replace(launch, occupancy=occupancy.fraction)
    return dataclasses.replace(result, launches=tuple(launches), device=device)


def problems_of(trace: Trace) -> list[str]:
    return [text for word, text in _PROBLEMS.items() if word in trace.problems]


def _launch(site: Site, total_ns: int, line: str | None) -> ProfiledLaunch:
    geometry = site.key.geometry
    return ProfiledLaunch(
        kernel=short_name(site.key.symbol),
        count=site.count,
        threads=geometry.block and geometry.extent(geometry.block),
        blocks=geometry.grid and geometry.extent(geometry.grid),
        global_size=geometry.extent(geometry.global_size),
        shared_bytes=geometry.shared_bytes,
        total_us=site.total_ns / 1000,
        share=site.total_ns / total_ns if total_ns else 0.0,
        source_line=line,
        runtime=site.key.runtime,
        symbol=site.key.symbol,
        code=site.key.code,
    )


def _warnings(run: Run, sites: Sequence[Site]) -> list[str]:
    found = problems_of(run.trace)
    if run.ending.was_interrupted:
        found.append("the program was interrupted: this is the trace up to then")
    elif signal := run.ending.fatal_signal:
        found.append(f"the program was ended by {signal}: this is the trace up to then")
    elif not (sites or found):
        found.append(_NOTHING_LAUNCHED)
    if run.ending.status and not run.ending.fatal_signal:
        found.append(f"the program's exit status was {run.ending.status}")
    if untimed := sum(site.durations_ns.count(0) for site in sites):
        found.append(f"{untimed} of the launches failed or had not finished, and have no time")
    return found
