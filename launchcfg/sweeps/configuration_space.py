"""Every configuration that a sweep with parameters may try, before any of them is built."""

import dataclasses
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from launchcfg.loading.resolving import plan_for
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.model.integers import as_shape, extents
from launchcfg.model.kernel import Kernel
from launchcfg.model.launch import Launch
from launchcfg.searching.features import BlockSides
from launchcfg.searching.parameters import MAX_COMBINATIONS, Restriction
from launchcfg.searching.space import Space
from launchcfg.sizing.options import Options
from launchcfg.sizing.plan import Plan
from launchcfg.sweeps.configurations import Candidates, candidates_for
from launchcfg.sweeps.parameters import BLOCK_NAMES, Tuning, n_variables
from launchcfg.sweeps.request import Request
from launchcfg.sweeps.variants import Builds

Shape = tuple[int, ...]

# No parameter can have this name.
_LAUNCH = "the launch"
_POWERS_OF_TWO = tuple(1 << bit for bit in range(11))


@dataclass(frozen=True)
class Point:
    """A configuration that has no build yet."""

    values: dict[str, Any]
    launch: Launch[Any]
    """Its block is final. Its grid and shared memory may depend on the build."""
    is_baseline: bool
    other_blocks: tuple[Shape, ...]
    """Those that the same build may be tried with."""
    refusal: str | None
    """Why no build could be launched so."""


class ConfigurationSpace:
    """The launch is the slowest axis, so that neighbours need different builds."""

    def __init__(self, request: Request, tuning: Tuning, builds: Builds, device: Device) -> None:
        self._request = request
        self._tuning = tuning
        self._builds_count = math.prod(map(len, tuning.values.values()))
        self._restricts_blocks = any({*BLOCK_NAMES} & {*each.names} for each in tuning.restrictions)
        self.candidates = self._candidates(builds, device)
        listed = [
            each for each in self.candidates.configurations if self._has_listed_sides(each.launch)
        ]
        # Blocks that cannot launch are shown as refused, unless a search would pay for them.
        if len(listed) * self._builds_count > (tuning.evaluations or math.inf):
            listed = [each for each in listed if each.refusal is None]
        if request.options.threads is None and not tuning.sides:
            listed = listed[: MAX_COMBINATIONS // self._builds_count]
        if not listed:
            raise InputError(
                f"the space is empty: no block that can launch has the listed values of "
                f"{', '.join(tuning.sides)}"
            )
        self._launches = listed
        self._shapes = [extents(each.launch.threads, "threads") for each in listed]
        grids = [math.prod(as_shape(each.launch.blocks)) for each in listed]
        axis = self._shapes
        if request.options.grid_stride:
            axis = [(*shape, grid) for shape, grid in zip(axis, grids, strict=True)]
        restrictions = [self._on_this_space(each, axis) for each in tuning.restrictions]
        self.space = Space({_LAUNCH: axis, **tuning.values}, restrictions)
        self._allowed = self.space.allowed.reshape(len(listed), -1)
        self.block_sides: BlockSides = [
            (_LAUNCH, sides) for sides in zip(*self._shapes, strict=True)
        ]

    def point(self, index: int) -> Point:
        values = self.space.configuration(index)
        del values[_LAUNCH]
        candidate = self._launches[index // self._builds_count]
        return Point(
            values | dict(candidate.parameters),
            candidate.launch,
            candidate == self.candidates.baseline,
            tuple(self.shape(each) for each in self.of_same_build(index)),
            candidate.refusal,
        )

    def launch(self, index: int) -> Launch[Any]:
        return self._launches[index // self._builds_count].launch

    def shape(self, index: int) -> Shape:
        return self._shapes[index // self._builds_count]

    def of_same_build(self, index: int) -> list[int]:
        return (
            [index] if self._tuning.block_macros else self._with_values(index % self._builds_count)
        )

    def with_first_values(self) -> list[int]:
        """The baseline's, if there is one, and then the others by rank."""
        if self.candidates.baseline is None:
            return self._with_values(int(self._allowed.any(axis=0).argmax()))
        if self._launches[0] != self.candidates.baseline or not self._allowed[0].any():
            raise InputError("the baseline's block is not in the space, whatever the other values")
        return self._with_values(int(self._allowed[0].argmax()))

    def spread_evenly(self, seed: int) -> Iterator[int]:
        """Every configuration, at random but for taking the parameters' combinations in turn."""
        random = np.random.default_rng(seed)
        combinations = random.permutation(np.flatnonzero(self._allowed.any(axis=0)))
        for turn in range(len(self._launches)):
            for combination in map(int, combinations):
                shuffler = np.random.default_rng([seed, combination])
                yield from map(int, shuffler.permutation(self._with_values(combination))[turn:][:1])

    def values_with_no_block(self) -> list[str]:
        """Those that `where` may allow only with a block that the caller would have to list."""
        if not self._restricts_blocks or self.options.threads is not None:
            return []
        values = self._tuning.values
        varied = [name for name in values if len(values[name]) > 1]
        grid = np.reshape(self._allowed.any(axis=0), [len(values[name]) for name in varied])
        return [
            f"{name}={value}"
            for axis, name in enumerate(varied)
            for at, value in enumerate(values[name])
            if not np.moveaxis(grid, axis, 0)[at].any()
        ]

    def _with_values(self, combination: int) -> list[int]:
        rows = np.flatnonzero(self._allowed[:, combination])
        return [int(row) * self._builds_count + combination for row in rows]

    def _candidates(self, builds: Builds, device: Device) -> Candidates:
        request, tuning = self._request, self._tuning
        n, options, macros = request.n, request.options, tuning.block_macros
        if tuning.sides and options.threads is None:
            options = dataclasses.replace(options, threads=self._listed_blocks(device))
        self.options: Options = options
        """The caller's, with `threads` set if the block's sides are among the parameters."""
        if tuning.code_names or tuning.sides:
            # Any one build's limits would rule out blocks that suit another.
            plan = Plan(Kernel(), device, dataclasses.replace(options, scalars=(), strict=False))
        elif macros:
            listed = options.block_sizes(len(macros)) or ()
            plan = plan_for(
                builds.for_any_block(macros, listed), device, options
            ).for_rebuilt_kernels()
        else:
            kernel = builds.with_values({})
            if tuning.values:  # A register cap allows larger blocks.
                kernel = dataclasses.replace(kernel, registers=None, allocated_registers=None)
            plan = plan_for(kernel, device, options)
        is_narrowed = self._restricts_blocks or len({*macros}) < len(macros)
        return candidates_for(
            plan, n, request.baseline, may_crash=False, macros=macros, every_block=is_narrowed
        )

    def _listed_blocks(self, device: Device) -> tuple[Shape, ...]:
        macros, sides = self._tuning.block_macros, self._tuning.sides
        most = device.architecture.max_threads
        names = list(dict.fromkeys(macros))
        # Longer sides are too long for any block, and would only multiply the work here.
        choices = [sorted(sides.get(name, _POWERS_OF_TWO))[:most] for name in names]
        blocks = []
        for chosen in itertools.product(*choices):
            block = tuple(chosen[names.index(name)] for name in macros)
            if math.prod(block) <= most or len(names) == 1:
                blocks.append(block)
        return tuple(blocks) or (block,)

    def _has_listed_sides(self, launch: Launch[Any]) -> bool:
        pairs = zip(self._tuning.block_macros, as_shape(launch.threads), strict=False)
        return all(side in self._tuning.sides.get(name, (side,)) for name, side in pairs)

    def _on_this_space(self, restriction: Restriction, axis: list[Shape]) -> Restriction:
        """Its names of the block's sides, and of n, are no axes here."""
        macros, dimensions = self._tuning.block_macros, len(extents(self._request.n, "n"))
        derived = {}
        for launch in axis:
            block = as_shape(launch[:dimensions])
            every = {
                **n_variables(self._request.n),
                **dict(zip(BLOCK_NAMES, (math.prod(block), *block), strict=True)),
                **dict(zip(macros, block, strict=False)),
            }
            derived[launch] = {name: every[name] for name in every if name in restriction.names}
        if {*macros, *BLOCK_NAMES}.isdisjoint(restriction.names):
            fixed = next(iter(derived.values()))
            return restriction._replace(holds=lambda values: restriction.holds(values | fixed))

        def holds(values: dict[str, Any]) -> Any:
            values.update(derived[values.pop(_LAUNCH)])
            return restriction.holds(values)

        return Restriction({_LAUNCH, *restriction.names}, holds, restriction.label)
