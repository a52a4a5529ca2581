"""From a point of the space to a configuration: its build, and its launch under that build."""

import dataclasses
import re
from typing import Any, NamedTuple

from launchcfg.loading.resolving import plan_for
from launchcfg.model.errors import InputError, NoLegalLaunchError
from launchcfg.model.integers import extents
from launchcfg.model.kernel import Kernel
from launchcfg.model.launch import Launch
from launchcfg.sizing.options import Options
from launchcfg.sizing.plan import Plan
from launchcfg.sweeps.configuration_space import Point, Shape
from launchcfg.sweeps.configurations import Configuration, only_block
from launchcfg.sweeps.request import Request
from launchcfg.sweeps.variants import Builds

_ERROR_LINE = re.compile(r"\b(?:error|fatal)\b", re.IGNORECASE)


class Built(NamedTuple):
    configuration: Configuration | None
    """`None` if the build does not suit this block, and does suit another."""
    suitable: tuple[Shape, ...] | None = None
    """Those of the point's `other_blocks` that the build suits, best first. `None` if unknown."""
    compiles: bool = True


def build_point(point: Point, request: Request, builds: Builds, options: Options) -> Built:
    """Nothing is launched. What cannot be is a configuration with a `refusal`."""
    parameters = tuple(point.values.items())

    def refused(reason: str, kernel: Kernel) -> Configuration:
        return Configuration(point.launch, kernel, parameters, refusal=reason)

    if point.refusal is not None:
        return Built(refused(point.refusal, Kernel()))
    try:
        kernel = builds.with_values(point.values)
    except InputError as error:
        return Built(refused(_first_error(str(error)), Kernel()), compiles=False)
    shape, suitable = extents(point.launch.threads, "threads"), None
    try:
        options = request.formulas.applied(options, point.values)
        if point.is_baseline:
            options = only_block(options, shape)
        plan = plan_for(kernel, point.launch.device, options)
        if options.threads is None and not request.block_macros:
            suitable = _suitable_blocks(plan, request.n, point.other_blocks)
            if suitable and shape not in suitable:
                return Built(None, suitable)
        # Reading the code takes about as long as compiling it, and here the block is settled.
        figures = plan_for(dataclasses.replace(kernel, image=None), plan.device, options)
        launch = _launch_like(point.launch, plan if suitable else figures, request.n)
        if options.strict and not request.block_macros:
            plan.warnings(request.n)
    except (InputError, NoLegalLaunchError) as error:
        return Built(refused(str(error), kernel), suitable)
    return Built(Configuration(launch, kernel, parameters), suitable)


def _suitable_blocks(plan: Plan, n: Any, blocks: tuple[Shape, ...]) -> tuple[Shape, ...]:
    ranked = [extents(each.threads, "threads") for each in plan.ranked(n)]
    legal = dict.fromkeys([*ranked, *(block.shape for block in plan.legal_blocks(n))])
    return tuple(shape for shape in legal if shape in blocks)


def _launch_like(wanted: Launch[Any], plan: Plan, n: Any) -> Launch[Any]:
    whole = plan.launch_at(wanted.threads, n)
    if not plan.options.grid_stride:
        return whole
    grids = extents(wanted.blocks, "blocks"), extents(whole.blocks, "blocks")
    return plan.launch_at(wanted.threads, n, tuple(map(min, *grids)))


def with_same_arguments(configuration: Configuration, first: Kernel) -> Configuration:
    """Refuse a build that would misread the arguments, which are laid out for the first."""
    own, others = (
        [(each.kind, each.size_bytes) for each in kernel.parameters or ()]
        for kernel in (configuration.kernel, first)
    )
    if own == others or configuration.refusal:
        return configuration
    reason = "its arguments differ in number or size from the first build's: sweep it on its own"
    return dataclasses.replace(configuration, refusal=reason)


def _first_error(message: str) -> str:
    """The heading, and the first line of the log that is no mere warning."""
    heading, *log = message.splitlines()
    first = next(filter(_ERROR_LINE.search, log), None)
    return message if first is None else f"{heading}\n{first}"
