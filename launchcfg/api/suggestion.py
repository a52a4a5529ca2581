"""`suggest`."""

import warnings
from collections.abc import Collection, Sequence
from typing import Any, SupportsIndex, overload

from launchcfg.api.device_lookup import DeviceLike
from launchcfg.api.resolving import resolve
from launchcfg.model.errors import LaunchcfgWarning
from launchcfg.model.launch import Launch
from launchcfg.sizing.options import Options, SharedSize
from launchcfg.sizing.plan import Plan

Sizes = int | Collection[int | Sequence[int]]


@overload
def suggest(
    kernel: Any,
    n: SupportsIndex,
    *,
    device: DeviceLike | None = None,
    shared: SharedSize = 0,
    per_thread: int | Sequence[int] = 1,
    threads: Sizes | None = None,
    max_threads: int | None = None,
    power_of_two: bool | None = None,
    exact: bool = False,
    grid_stride: bool = False,
    cooperative: bool = False,
    tuned: bool | None = None,
) -> Launch[int]: ...
@overload
def suggest(
    kernel: Any,
    n: Sequence[SupportsIndex],
    *,
    device: DeviceLike | None = None,
    shared: SharedSize = 0,
    per_thread: int | Sequence[int] = 1,
    threads: Sizes | None = None,
    max_threads: int | None = None,
    power_of_two: bool | None = None,
    exact: bool = False,
    grid_stride: bool = False,
    cooperative: bool = False,
    tuned: bool | None = None,
) -> Launch[tuple[int, ...]]: ...
def suggest(
    kernel: Any,
    n: Any,
    *,
    device: DeviceLike | None = None,
    shared: SharedSize = 0,
    per_thread: int | Sequence[int] = 1,
    threads: Sizes | None = None,
    max_threads: int | None = None,
    power_of_two: bool | None = None,
    exact: bool = False,
    grid_stride: bool = False,
    cooperative: bool = False,
    tuned: bool | None = None,
) -> Launch[Any]:
    """A legal, fast `threads, blocks` that covers n elements, with no launch.

    The kernel must be right at any legal block size (powers of two, if it may have a barrier),
    or `threads` must list the sizes that it is right for.

    n: a count, or 1 to 3 extents with x, the fastest-varying index, first.
    device: a product, an architecture or an attached device; by default the kernel's own.
    shared: dynamic shared bytes, or a function of the block's total thread count.
    per_thread: elements that each thread handles; one number counts along x.
    threads: one size or shape, or a list of them.
    max_threads: the largest block to consider.
    power_of_two: whether the block must be one; by default it must unless there is no barrier.
    exact: cover exactly n, for a kernel with no bounds check.
    grid_stride: the kernel loops over the grid, which may then be smaller than n.
    cooperative: keep the whole grid resident at once.
    tuned: prefer a stored, measured winner; by default only if LAUNCHCFG_TUNED=1.

    Raises `NoLegalLaunchError` if nothing fits, and `InputError` for a bad argument.
    """
    options = Options.checked(
        shared=shared,
        per_thread=per_thread,
        threads=threads,
        max_threads=max_threads,
        power_of_two=power_of_two,
        exact=exact,
        grid_stride=grid_stride,
        cooperative=cooperative,
    )
    plan = Plan(*resolve(kernel, device), options)
    launch = plan.choose(n)
    for message in plan.warnings(n):
        warnings.warn(message, LaunchcfgWarning, stacklevel=2)
    return launch
