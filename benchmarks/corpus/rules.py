"""Ways to pick a launch for a recorded case: launchcfg's, the vendor's, and fixed sizes."""

import functools
import math
import warnings
from collections.abc import Callable

import launchcfg
from benchmarks.corpus.kernels import CorpusKernel
from benchmarks.corpus.launches import Extents, Geometry
from benchmarks.corpus.recording import Case
from launchcfg.model.integers import extents

Rule = Callable[[Case], Geometry]


@functools.cache
def _module(cubin: bytes) -> dict[str | None, launchcfg.Kernel]:
    return {kernel.name: kernel for kernel in launchcfg.kernels(cubin)}


def compiled(kernel: CorpusKernel) -> launchcfg.Kernel:
    return _module(kernel.cubin())[kernel.name]


@functools.cache
def numbers_only(kernel: CorpusKernel) -> launchcfg.Kernel:
    """What the driver's function attributes tell: no code, and no barrier count."""
    whole = compiled(kernel)
    return launchcfg.Kernel(
        target=whole.target,
        registers=whole.registers,
        shared_bytes=whole.shared_bytes,
        scratch_bytes=whole.scratch_bytes,
        max_threads=whole.max_threads,
    )


def device_of(case: Case) -> str:
    return "H200" if "H200" in case.device else "H100"


def _suggestion(kernel: launchcfg.Kernel, case: Case) -> Geometry:
    with warnings.catch_warnings(action="ignore", category=launchcfg.LaunchcfgWarning):
        block, grid = launchcfg.suggest(
            kernel, case.n, device=device_of(case), tuned=False, **case.kernel.options
        )
    return extents(block, "block"), extents(grid, "grid")


def suggested(case: Case) -> Geometry:
    return _suggestion(compiled(case.kernel), case)


def suggested_from_numbers(case: Case) -> Geometry:
    return _suggestion(numbers_only(case.kernel), case)


def vendor(case: Case) -> Geometry:
    """`cuOccupancyMaxPotentialBlockSize`'s block, and for a grid-stride loop its grid too."""
    kernel = case.kernel
    found = launchcfg.launch_configuration(
        compiled(kernel), device=device_of(case), shared=kernel.options.get("shared", 0)
    )
    block, grid = fixed((found.threads,))(case)
    if kernel.grid_stride:
        held = launchcfg.occupancy(
            compiled(kernel), block[0], device=device_of(case), shared=kernel.shared_bytes(block[0])
        )
        grid = (min(grid[0], held.blocks * held.units),)
    return block, grid


def fixed(wanted: Extents) -> Rule:
    """Always that block over all of n; where the kernel cannot take it, the nearest below."""

    def rule(case: Case) -> Geometry:
        def distance(launch: Geometry) -> tuple[float, ...]:
            block, grid = launch
            apart = sum(abs(math.log(a / b)) for a, b in zip(block, wanted, strict=True))
            return math.prod(block) > math.prod(wanted), apart, -math.prod(grid)

        whole = [launch for launch in case.times_us if launch[0] == wanted]
        return min(whole or case.times_us, key=distance)

    return rule
