"""Which launches a sweep tries."""

import dataclasses
import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from launchcfg.model.errors import InputError, NoLegalLaunchError
from launchcfg.model.integers import as_shape, divide_up, extents
from launchcfg.model.kernel import Kernel
from launchcfg.model.launch import Launch
from launchcfg.residency.calculator import compute_occupancy, wave_size_of
from launchcfg.residency.classic import classic_configuration
from launchcfg.sizing.plan import Plan
from launchcfg.sizing.shapes import is_power_of_two

# Every 1-D and 2-D block fits. In 3-D, those that the model ranks lowest are left out.
_MOST_BLOCKS = 128
# A CPU's driver compiles the kernel again for each block.
_MOST_CPU_BLOCKS = 24

# Grids to try with `grid_stride`, in multiples of the one that fills the device once.
_GRID_MULTIPLES = (1, 2, 4, 8, 16, 32, 64)
_MOST_GRID_SWEPT_BLOCKS = 12


@dataclass(frozen=True)
class Configuration:
    launch: Launch[Any]
    kernel: Kernel
    refusal: str | None = None
    """Why it cannot be launched after all."""
    baseline_only: bool = False
    """The vendor's rule, at a size that the kernel may not be right for. It only gets timed."""


def configurations_for(
    plan: Plan, n: Any, *, with_classic: bool
) -> tuple[list[Configuration], Launch[Any] | None]:
    """The suggestion first, then the others by rank; and the launch of the vendor's rule."""
    launches = [plan.choose(n), *_blocks(plan, n)]
    if plan.options.grid_stride:
        launches += _grids(plan, n, launches)
    configurations = [Configuration(launch, plan.kernel) for launch in dict.fromkeys(launches)]
    classic = _classic(plan, n)
    if classic is None and with_classic and plan.options.power_of_two is None:
        relaxed = dataclasses.replace(plan.options, power_of_two=False)
        if classic := _classic(Plan(plan.kernel, plan.device, relaxed), n):
            configurations.append(Configuration(classic, plan.kernel, baseline_only=True))
    elif classic is not None and classic not in launches:
        configurations.append(Configuration(classic, plan.kernel))
    return [*configurations, *_ruled_out(plan, n, launches)], classic


def rebuilt(
    configurations: list[Configuration], plan: Plan, n: Any, build: Callable[[Any], Kernel]
) -> list[Configuration]:
    """Give each entrant the kernel that was compiled for its block."""

    def attempt(threads: Any) -> Kernel | InputError:
        try:
            return build(threads)
        except InputError as error:
            return error

    blocks = list(dict.fromkeys(configuration.launch.threads for configuration in configurations))
    # OpenCL is built by the worker, which does one thing at a time.
    is_opencl = plan.device.runtime == "opencl"
    pool = ThreadPoolExecutor(1 if is_opencl else os.cpu_count())
    try:
        kernels = dict(zip(blocks, pool.map(attempt, blocks), strict=True))
    finally:
        pool.shutdown(cancel_futures=True)
    found = []
    for configuration in configurations:
        kernel = kernels[configuration.launch.threads]
        try:
            if isinstance(kernel, InputError):
                raise kernel
            own = Plan(kernel, plan.device, plan.options)
            found.append(
                Configuration(
                    own.launch_at(configuration.launch.threads, n, configuration.launch.blocks),
                    kernel,
                )
            )
        except (InputError, NoLegalLaunchError) as error:
            found.append(dataclasses.replace(configuration, refusal=str(error)))
    return found


def _blocks(plan: Plan, n: Any) -> list[Launch[Any]]:
    """Every block that is legal, also those that the model does not bother to rank."""
    launches = {candidate.threads: candidate.launch for candidate in plan.ranked(n)}
    sizes = extents(n, "n")
    for block in plan.legal_blocks(n):
        launch = plan.launch_at(block.shape, n)
        launches.setdefault(launch.threads, launch)
    most = _MOST_CPU_BLOCKS if plan.device.is_cpu else _MOST_BLOCKS
    is_complete = plan.options.threads is not None or (len(sizes) == 1 and not plan.options.exact)
    return list(launches.values())[: None if is_complete else most]


def _ruled_out(plan: Plan, n: Any, launches: list[Launch[Any]]) -> Iterator[Configuration]:
    """The sizes that the caller listed and that are not legal, so that none goes missing."""
    sizes = extents(n, "n")
    totals = {math.prod(as_shape(launch.threads)) for launch in launches}
    for listed in dict.fromkeys(plan.options.block_sizes(len(sizes)) or ()):
        if listed in totals:
            continue
        shape = as_shape(listed)[: len(sizes)]
        try:
            plan.launch_at(shape, n)
        except NoLegalLaunchError as error:
            grid = tuple(map(divide_up, sizes, plan.options.elements_of(shape)))
            pair: tuple[Any, Any] = (shape, grid) if isinstance(n, tuple) else (shape[0], grid[0])
            yield Configuration(Launch(*pair, 0, False, plan.device), plan.kernel, str(error))


def _grids(plan: Plan, n: Any, launches: list[Launch[Any]]) -> Iterator[Launch[Any]]:
    blocks = list(dict.fromkeys(launch.threads for launch in launches))
    if plan.options.threads is None:
        blocks[1:] = [each for each in blocks[1:] if is_power_of_two(math.prod(as_shape(each)))]
    for threads in blocks[:_MOST_GRID_SWEPT_BLOCKS]:
        whole = plan.launch_at(threads, n)
        total = math.prod(as_shape(threads))
        occupancy = compute_occupancy(plan.kernel, plan.device, total, whole.shared_bytes)
        yield whole
        for multiple in _GRID_MULTIPLES:
            yield _with_grid(plan, n, whole, multiple * occupancy.blocks * occupancy.units)


def _with_grid(plan: Plan, n: Any, whole: Launch[Any], count: int) -> Launch[Any]:
    """The launch with about that many blocks, cut from the slowest axis first."""
    grid = []
    clusters = plan.kernel.cluster or (1, 1, 1)
    for most, cluster in zip(extents(whole.blocks, "blocks"), clusters, strict=False):
        grid.append(min(most, max(count - count % cluster, cluster)))
        count //= grid[-1]
    try:
        return plan.launch_at(whole.threads, n, tuple(grid))
    except NoLegalLaunchError:
        return whole


def _classic(plan: Plan, n: Any) -> Launch[Any] | None:
    """The vendor's rule gives only a count: in 2-D and 3-D, it is laid out in rows of one wave."""
    kernel, device, options = plan.kernel, plan.device, plan.options
    if device.target is None:
        return None
    dimensions = len(extents(n, "n"))
    try:
        rule = classic_configuration(
            kernel,
            device,
            lambda threads: options.shared_for(threads, kernel.dynamic_shared_bytes),
            options.max_threads,
        )
        width = (
            rule.threads
            if dimensions == 1
            else math.gcd(rule.threads, wave_size_of(kernel, device))
        )
        launch = plan.launch_at(kernel.required_threads or (width, rule.threads // width), n)
    except (NoLegalLaunchError, InputError, LookupError):
        # A `shared` function need only hold for the sizes in `threads`.
        return None
    return _with_grid(plan, n, launch, rule.resident_blocks) if options.grid_stride else launch
