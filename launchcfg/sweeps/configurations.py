"""Which launches a sweep tries."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from launchcfg.model.errors import InputError, NoLegalLaunchError
from launchcfg.model.integers import as_shape, divide_up, extents
from launchcfg.model.kernel import Kernel
from launchcfg.model.launch import Launch
from launchcfg.residency.calculator import compute_occupancy, wave_size_of
from launchcfg.residency.classic import classic_configuration
from launchcfg.sizing.options import Options, fit_dimensions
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
    """One trial's identity: a launch, and the values of the code's parameters."""

    launch: Launch[Any]
    kernel: Kernel = field(compare=False)
    """The build with those values."""
    parameters: tuple[tuple[str, Any], ...] = ()
    refusal: str | None = field(default=None, compare=False)
    """Why it cannot be launched after all."""
    cannot_win: bool = field(default=False, compare=False)
    """The occupancy rule, at a size that the kernel may not be right for. It only gets timed."""
    driver_chooses_block: bool = False
    """An OpenCL launch with no local size. `launch` then gives only its global size."""


@dataclass(frozen=True)
class Candidates:
    configurations: tuple[Configuration, ...]
    """The baseline, the suggestion, and then the others by rank."""
    suggested: Configuration
    baseline: Configuration | None
    classic: Configuration | None


def candidates_for(
    plan: Plan,
    n: Any,
    baseline: tuple[int, ...] | None,
    *,
    may_crash: bool,
    macros: Sequence[str] = (),
    every_block: bool = False,
) -> Candidates:
    """`macros` name a block's sides. Sides that have one name are equal.

    `every_block` is for a caller that will narrow them: none is left out for its low rank.
    """

    def configured(launch: Launch[Any], **details: Any) -> Configuration:
        sides = dict(zip(macros, extents(launch.threads, "threads"), strict=False))
        return Configuration(launch, plan.kernel, tuple(sides.items()), **details)

    def suits_macros(launch: Launch[Any]) -> bool:
        return len({*zip(macros, as_shape(launch.threads), strict=False)}) == len({*macros})

    launches = [plan.choose(n), *_blocks(plan, n, every_block)]
    if plan.options.grid_stride:
        launches += _grids(plan, n, launches)
    refused = [configured(launch, refusal=why) for launch, why in _ruled_out(plan, n, launches)]
    launches = [*filter(suits_macros, launches)]
    current = baseline and _baseline(plan, n, baseline)
    if not launches or (current and not suits_macros(current)):
        raise NoLegalLaunchError(
            f"the block macros {','.join(macros)} need equal sides, which "
            f"{'the baseline does not have' if launches else 'none of the blocks has'}"
        )
    classic, is_legal = _classic(plan, n), True
    if classic is None and may_crash and plan.options.power_of_two is None:
        relaxed = dataclasses.replace(plan.options, power_of_two=False)
        classic, is_legal = _classic(Plan(plan.kernel, plan.device, relaxed), n), False
    rule = (
        configured(classic, cannot_win=not is_legal) if classic and suits_macros(classic) else None
    )
    first = configured(current) if current else None
    listed = [*filter(None, [first, *map(configured, launches), rule]), *refused]
    return Candidates(tuple(dict.fromkeys(listed)), configured(launches[0]), first, rule)


def _baseline(plan: Plan, n: Any, shape: tuple[int, ...]) -> Launch[Any]:
    """The user's own block is right for the kernel, whatever the other options would choose."""
    dimensions = len(extents(n, "n"))
    if len(shape) < dimensions:
        raise InputError(
            f"n has {dimensions} dimensions, so give the baseline's shape, as in 16x16"
        )
    options = only_block(plan.options, fit_dimensions(shape, dimensions, "baseline"))
    try:
        return Plan(plan.kernel, plan.device, options).choose(n)
    except NoLegalLaunchError as error:
        raise NoLegalLaunchError(f"the baseline cannot launch: {error}") from None


def only_block(options: Options, shape: tuple[int, ...]) -> Options:
    return dataclasses.replace(options, threads=(shape,), max_threads=None, power_of_two=None)


def _blocks(plan: Plan, n: Any, every_block: bool) -> list[Launch[Any]]:
    """Every block that is legal, also those that the model does not bother to rank."""
    launches = {candidate.threads: candidate.launch for candidate in plan.ranked(n)}
    sizes = extents(n, "n")
    for block in plan.legal_blocks(n):
        launch = plan.launch_at(block.shape, n)
        launches.setdefault(launch.threads, launch)
    most = _MOST_CPU_BLOCKS if plan.device.is_cpu else _MOST_BLOCKS
    is_complete = plan.options.threads is not None or (len(sizes) == 1 and not plan.options.exact)
    return list(launches.values())[: None if is_complete or every_block else most]


def _ruled_out(
    plan: Plan, n: Any, launches: list[Launch[Any]]
) -> Iterator[tuple[Launch[Any], str]]:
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
            yield Launch(*pair, 0, False, plan.device), str(error)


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
    """The occupancy rule gives only a count: in 2-D and 3-D, it is laid out in rows of a wave."""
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
