"""What a sweep launches with, and how: its arguments, given or guessed, and its method."""

import dataclasses
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from launchcfg.arguments.binding import Binder, GivenArguments
from launchcfg.arguments.framework_parameters import framework_parameter_types
from launchcfg.arguments.guessing import guessed_counts, guesses
from launchcfg.arguments.launch_arguments import BoundArguments
from launchcfg.arguments.parameter_types import ParameterType, parameter_types_of
from launchcfg.arguments.syntax import launch_variables
from launchcfg.loading.resolving import plan_for
from launchcfg.model.errors import InputError
from launchcfg.model.integers import extents
from launchcfg.sizing.plan import Plan
from launchcfg.sweeps.configurations import Configuration
from launchcfg.sweeps.guess_choice import chosen_guess
from launchcfg.sweeps.measurement import ArgumentSource, Method
from launchcfg.sweeps.parameters import numbers_among
from launchcfg.sweeps.request import Request
from launchcfg.sweeps.variants import Builds
from launchcfg.worker.client import Worker


class Prepared(NamedTuple):
    args: GivenArguments
    arguments: ArgumentSource
    method: Method
    guessed_counts: Sequence[str]
    """Describes the guessed integers that may be a loop's count."""


def prepare(
    request: Request, worker: Worker, builds: Builds, launchable: Sequence[Configuration]
) -> Prepared:
    """Arguments take their types from the first configuration, and a guess is tried on it."""
    kernel = launchable[0].kernel
    plan = plan_for(kernel, worker.device, request.options)
    cooperative = plan.options.cooperative
    types = framework_parameter_types(kernel) or parameter_types_of(kernel, builds.source)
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
    return Prepared(args, source_for(args), method, counts)


def with_known_scalars(plan: Plan, first: BoundArguments, last: BoundArguments) -> Plan:
    """The plan for the loop counts and strides that two launches' arguments agree on."""
    values = first.arguments.parameters
    if plan.traits is None or len(values) != len(plan.kernel.parameters or ()):
        return plan
    known = {
        position: int.from_bytes(value, "little", signed=True)
        for position, (value, other) in enumerate(
            zip(values, last.arguments.parameters, strict=True)
        )
        if isinstance(value, bytes)
        and len(value) in (4, 8)
        and value == other
        and (plan.kernel.parameters or ())[position].kind in ("value", None)
    }
    # The caller's own `scalars` come first.
    scalars = dict(plan.rounder.rounded(known.items())) | dict(plan.scalars)
    if scalars == dict(plan.scalars):
        return plan
    options = dataclasses.replace(plan.options, scalars=tuple(scalars.items()))
    return Plan(plan.kernel, plan.device, options)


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

    def bind(each: Configuration) -> BoundArguments:
        variables = numbers_among(dict(each.parameters)) | launch_variables(request.n, each.launch)
        return binder.bind(each.kernel, each.launch, variables)

    return bind
