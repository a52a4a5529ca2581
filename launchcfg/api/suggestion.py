"""`suggest`."""

import warnings
from collections.abc import Collection, Sequence
from typing import Any, SupportsIndex, overload

from launchcfg.api.call_cache import FOREIGN_CALLS, NO_KEY, options_key, resolved_cache, unwrapped
from launchcfg.api.environment import SWITCHED_ON, tuned_setting, wants_tuned
from launchcfg.api.scalars_cache import AnyLaunchCache
from launchcfg.loading.device_lookup import DeviceLike, with_address
from launchcfg.loading.portable import PortableKernel
from launchcfg.model.device import Device
from launchcfg.model.errors import LaunchcfgWarning
from launchcfg.model.kernel import Kernel
from launchcfg.model.launch import Launch
from launchcfg.sizing.options import PerBlock, PerThread, ScalarValues, SharedSize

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
    per_thread: PerThread = 1,
    per_block: PerBlock | None = None,
    threads: Sizes | None = None,
    max_threads: int | None = None,
    power_of_two: bool | None = None,
    exact: bool = False,
    grid_stride: bool = False,
    cooperative: bool = False,
    scalars: ScalarValues | None = None,
    strict: bool = False,
    tuned: bool | None = None,
) -> Launch[int]: ...
@overload
def suggest(
    kernel: Any,
    n: Sequence[SupportsIndex],
    *,
    device: DeviceLike | None = None,
    shared: SharedSize = 0,
    per_thread: PerThread = 1,
    per_block: PerBlock | None = None,
    threads: Sizes | None = None,
    max_threads: int | None = None,
    power_of_two: bool | None = None,
    exact: bool = False,
    grid_stride: bool = False,
    cooperative: bool = False,
    scalars: ScalarValues | None = None,
    strict: bool = False,
    tuned: bool | None = None,
) -> Launch[tuple[int, ...]]: ...
def suggest(
    kernel: Any,
    n: Any,
    *,
    device: DeviceLike | None = None,
    shared: SharedSize = 0,
    per_thread: PerThread = 1,
    per_block: PerBlock | None = None,
    threads: Sizes | None = None,
    max_threads: int | None = None,
    power_of_two: bool | None = None,
    exact: bool = False,
    grid_stride: bool = False,
    cooperative: bool = False,
    scalars: ScalarValues | None = None,
    strict: bool = False,
    tuned: bool | None = None,
) -> Launch[Any]:
    """A legal, fast `threads, blocks` that covers n elements, with no launch.

    It keeps to the blocks that the kernel's code seems right for, and warns of what no block can
    mend. That can miss, so list the sizes in `threads` if you know them.

    n: a count, or 1 to 3 extents with x, the fastest-varying index, first.
    device: a product, an architecture or an attached device; by default the kernel's own.
    shared: dynamic shared bytes, or a function of the block's total thread count.
    per_thread: elements that each thread handles, or 1/8 where eight threads share one. One number
        counts along x.
    per_block: elements that each block handles whatever its size: 1 for a block a row.
    threads: one size or shape, or a list of them.
    max_threads: the largest block to consider.
    power_of_two: whether the block must be one; by default it must unless there is no barrier.
    exact: cover exactly n, for a kernel with no bounds check.
    grid_stride: the kernel loops over the grid, which may then be smaller than n.
    cooperative: keep the whole grid resident at once.
    scalars: values of the kernel's integer parameters, by position from 0 or by name. They give
        its loop counts and strides.
    strict: raise on a doubt about whether the launch is right for the kernel, and not warn.
    tuned: prefer a stored, measured winner; by default only if LAUNCHCFG_TUNED=1.

    Raises `NoLegalLaunchError` if nothing fits, and `InputError` for a bad argument.
    """
    # A repeated call must cost about as little as asking the driver, so it is all inline, and
    # tests by identity, which tells 1 from True and is safe for an array.
    if tuned is None:
        tuned = tuned_setting() in SWITCHED_ON
    elif tuned is not True and tuned is not False:
        tuned = wants_tuned(tuned)
    key: Any = device
    if device is not None and type(device) is not str:
        if type(device) is not Device:
            device = with_address(device)  # `tensor.device` is a new object each time.
        key = device if type(device) is str else id(device)
    # fmt: off
    if (
        shared is _NO_SHARED and per_thread is _ONE_EACH and per_block is None and threads is None
        and max_threads is None and power_of_two is None
        and exact is False and grid_stride is False and cooperative is False and strict is False
    ):
        if tuned or scalars is not None:
            key = key, tuned, scalars is None
    else:
        values = (
            shared, per_thread, per_block, threads, max_threads, power_of_two,
            exact, grid_stride, cooperative, strict,
        )
        if (
            type(shared) is int and (type(per_thread) is int or type(per_thread) is float)
            and (per_block is None or type(per_block) is int)
            and (threads is None or type(threads) is int)
            and (max_threads is None or type(max_threads) is int)
            and (power_of_two is None or type(power_of_two) is bool)
            and type(exact) is type(grid_stride) is type(cooperative) is type(strict) is bool
        ):
            key = key, tuned, scalars is None, values
        else:
            stated = options_key(values)
            key = (key, tuned, scalars is None, stated) if stated else NO_KEY
    # fmt: on

    if type(kernel) is Kernel or type(kernel) is PortableKernel:
        calls = kernel._caches.calls
    elif held := FOREIGN_CALLS.get(id(kernel)):
        calls = held[0]
    else:
        kernel, calls = unwrapped(kernel)
    entry = calls.get(key)
    if entry and entry.read_state() == entry.state:
        cache: AnyLaunchCache = entry.cache if scalars is None else entry.cache.cache_for(scalars)
        if type(n) is int or _is_plain_tuple(n):
            known = cache.launches.get(n)
            if known is not None:
                return known
    else:
        given = shared, per_thread, per_block, threads, max_threads, power_of_two
        flags = exact, grid_stride, cooperative, strict
        cache = resolved_cache(kernel, device, given + flags, scalars, tuned, key)
    launch, messages = cache.answer(n, shared)
    for message in messages:
        warnings.warn(message, LaunchcfgWarning, stacklevel=2)
    return launch


def _is_plain_tuple(n: Any) -> bool:
    if type(n) is not tuple:
        return False
    for extent in n:  # noqa: SIM110 (a generator would double the cost of the call)
        if type(extent) is not int:
            return False
    return True
