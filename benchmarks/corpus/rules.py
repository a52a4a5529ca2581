"""Ways to pick a launch for a recorded case: launchcfg's, the vendor's, and fixed sizes."""

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any

import launchcfg
from benchmarks.corpus.kernels import CorpusKernel, Problem
from benchmarks.corpus.launches import Extents, Geometry
from benchmarks.corpus.recording import Case
from launchcfg.model.integers import extents

Rule = Callable[[Case], Geometry]

# On an H100.
_RESIDENT_THREADS = 132 * 2048
_SMALL_LAUNCH_THREADS = _RESIDENT_THREADS / 4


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


def _suggestion(kernel: launchcfg.Kernel, case: Case, **more: Any) -> Geometry:
    with warnings.catch_warnings(action="ignore", category=launchcfg.LaunchcfgWarning):
        block, grid = launchcfg.suggest(
            kernel, case.n, device=device_of(case), tuned=False, **case.kernel.options, **more
        )
    return extents(block, "block"), extents(grid, "grid")


def suggested(case: Case) -> Geometry:
    return _suggestion(compiled(case.kernel), case)


def suggested_with_scalars(case: Case) -> Geometry:
    return _suggestion(compiled(case.kernel), case, scalars=case.scalars)


def leading_candidates(case: Case) -> list[Geometry]:
    """The first four that `explain` lists and a `Tuner` tries."""
    found = launchcfg.explain(
        compiled(case.kernel), case.n, device=device_of(case), tuned=False, **case.kernel.options
    )
    return [
        (extents(each.threads, "block"), extents(each.blocks, "grid"))
        for each in found.candidates[:4]
    ]


def suggested_from_numbers(case: Case) -> Geometry:
    return _suggestion(numbers_only(case.kernel), case)


def vendor(case: Case) -> Geometry:
    """`cuOccupancyMaxPotentialBlockSize`'s block, and for a grid-stride loop its grid too."""
    kernel = case.kernel
    found = launchcfg.launch_configuration(
        compiled(kernel), device=device_of(case), shared=kernel.options.get("shared", 0)
    )
    return filling(found.threads)(case)


def filling(threads: int) -> Rule:
    """That block, and for a grid-stride loop no more blocks than the device holds at once."""

    def rule(case: Case) -> Geometry:
        kernel = case.kernel
        block, grid = fixed((threads,))(case)
        if kernel.grid_stride:
            shared = kernel.shared_bytes(block[0])
            held = launchcfg.occupancy(
                compiled(kernel), block, device=device_of(case), shared=shared
            )
            grid = (min(grid[0], held.blocks * held.units),)
        return block, grid

    return rule


def smaller_for_small_n(case: Case) -> Geometry:
    threads = case.extents[0] / case.kernel.per_thread
    return fixed((256 if threads > _SMALL_LAUNCH_THREADS else 128,))(case)


def by_row_length(case: Case) -> Geometry:
    """A thread for every 16 elements of a row, and more where the rows do not fill the device."""
    # A row's length is what the most rows are divided by: `most=5e7/heads/half_size`.
    _, *factors = case.kernel.words["most"].split("/")
    length = case.kernel.value("*".join(factors), Problem(case.extents, case.drawn))
    wanted = max(length / 16, min(_RESIDENT_THREADS / case.extents[0], length / 2))
    return fixed((min(max(2 ** round(math.log2(wanted)), 64), 1024),))(case)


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
