"""`suggest`."""

import warnings
from collections.abc import Collection, Sequence
from typing import Any, SupportsIndex, overload

from launchcfg.api.call_cache import FOREIGN_CALLS, NO_KEY, options_key, suggest_uncached, unwrapped
from launchcfg.api.environment import SWITCHED_ON, tuned_setting, wants_tuned
from launchcfg.loading.device_lookup import DeviceLike
from launchcfg.loading.portable import PortableKernel
from launchcfg.model.errors import LaunchcfgWarning
from launchcfg.model.kernel import Kernel
from launchcfg.model.launch import Launch
from launchcfg.sizing.options import SharedSize

Sizes = int | Collection[int | Sequence[int]]

_NO_SHARED = 0
_ONE_EACH = 1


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
    # A repeated call must cost about as little as asking the driver, so it is all inline, and
    # tests by identity, which tells 1 from True and is safe for an array.
    if tuned is None:
        tuned = tuned_setting() in SWITCHED_ON
    elif tuned is not True and tuned is not False:
        tuned = wants_tuned(tuned)
    key: Any = device if device is None or type(device) is str else id(device)
    # fmt: off
    if (
        shared is _NO_SHARED and per_thread is _ONE_EACH and threads is None
        and max_threads is None and power_of_two is None
        and exact is False and grid_stride is False and cooperative is False
    ):
        if tuned:
            key = (key,)
    else:
        values = (
            shared, per_thread, threads, max_threads, power_of_two, exact, grid_stride, cooperative
        )
        if (
            type(shared) is type(per_thread) is int
            and (threads is None or type(threads) is int)
            and (max_threads is None or type(max_threads) is int)
            and (power_of_two is None or type(power_of_two) is bool)
            and type(exact) is type(grid_stride) is type(cooperative) is bool
        ):
            key = key, tuned, values
        else:
            key = (key, tuned, stated) if (stated := options_key(values)) else NO_KEY
    # fmt: on

    if type(kernel) is Kernel or type(kernel) is PortableKernel:
        calls = kernel._caches.calls
    elif held := FOREIGN_CALLS.get(id(kernel)):
        calls = held[0]
    else:
        kernel, calls = unwrapped(kernel)
    entry = calls.get(key)
    if entry and entry.read_state() == entry.state:
        if type(n) is int:
            launch: Launch[Any] | None = entry.launches.get(n)
        else:
            launch = entry.launches.get(n) if _is_plain_tuple(n) else None
        if launch is not None:
            return launch
        launch, messages = entry.cache.answer(n, shared)
    else:
        given = shared, per_thread, threads, max_threads, power_of_two, exact, grid_stride
        launch, messages = suggest_uncached(kernel, n, device, (*given, cooperative), tuned, key)
    for message in messages:
        warnings.warn(message, LaunchcfgWarning, stacklevel=2)
    assert launch is not None
    return launch


def _is_plain_tuple(n: Any) -> bool:
    if type(n) is not tuple:
        return False
    for extent in n:  # noqa: SIM110 (a generator would double the cost of the call)
        if type(extent) is not int:
            return False
    return True
