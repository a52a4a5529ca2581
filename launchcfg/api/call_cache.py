"""From the arguments of `suggest`, as they were given, to their `LaunchCache`.

There are two levels. A resolved Kernel keeps a `LaunchCache` for each device and set of options.
Whatever the caller passed keeps a `CallCacheEntry` for each call, which spares resolving them for
as long as the process's state reads the same. No key can change, and every table is bounded.
"""

import dataclasses
from collections.abc import Callable, Hashable
from functools import partial
from numbers import Rational
from typing import Any

from launchcfg.api.environment import chosen_folder, chosen_tables
from launchcfg.api.launch_cache import LaunchCache
from launchcfg.api.scalars_cache import AnyLaunchCache, ScalarsCache
from launchcfg.api.shared_function_cache import SharedFunctionCache
from launchcfg.loading.portable import PortableKernel
from launchcfg.loading.resolving import plan_for, resolve
from launchcfg.model.caches import keep
from launchcfg.model.device import Device
from launchcfg.model.kernel import Kernel
from launchcfg.runtimes.current import current_place
from launchcfg.sizing.options import Options

MAX_PER_KERNEL = 128
MAX_OBJECTS = 512

OPTION_NAMES = (
    "shared",
    "per_thread",
    "per_block",
    "threads",
    "max_threads",
    "power_of_two",
    "exact",
    "grid_stride",
    "cooperative",
    "strict",
)

NO_KEY = object()
"""For options of other types, such as arrays."""

_PLAIN_TYPES = frozenset((int, float, bool, type(None)))


@dataclasses.dataclass(slots=True)
class CallCacheEntry:
    read_state: Callable[[], object]
    """Reads what the answer rests on besides the arguments, such as the current GPU."""
    state: object
    cache: Any
    """A `ScalarsCache` if the call gives scalars, and otherwise the launches' own cache."""
    device: object
    """The argument, held so that no other object can take its `id`."""


FOREIGN_CALLS: dict[int, tuple[dict[Hashable, CallCacheEntry], object]] = {}
"""By `id`, for objects that cannot hold their calls. Each is held, for the same reason."""


def options_key(values: tuple[Any, ...]) -> Hashable | None:
    """Equal only for options that mean the same: True is not 1, and a list is not a tuple."""
    types = tuple(map(type, values))
    if _PLAIN_TYPES.issuperset(types):
        return values, types
    parts: list[Hashable] = []
    for value, kind in zip(values, types, strict=True):
        if kind is tuple or kind is list:
            value = options_key(tuple(value))
            if value is None:
                return None
        elif callable(value):
            value = None  # `SharedFunctionCache` tells functions apart.
        elif not (kind in _PLAIN_TYPES or kind is range or isinstance(value, Rational)):
            return None
        parts.append(value)
    return tuple(parts), types


def unwrapped(given: Any) -> tuple[Any, dict[Hashable, CallCacheEntry]]:
    """What a wrapper stands for now, which may differ at every call, and its calls."""
    if not hasattr(given, "__launchcfg_kernel__"):
        return given, {}
    inner = given.__launchcfg_kernel__()
    if type(inner) is Kernel or type(inner) is PortableKernel:
        return inner, inner._caches.calls
    held = FOREIGN_CALLS.get(id(inner))
    return inner, {} if held is None else held[0]


def resolved_cache(
    given: Any, device: Any, values: tuple[Any, ...], scalars: Any, tuned: bool, key: Hashable
) -> AnyLaunchCache:
    """Resolve the kernel, the device and the options, and cache the call under `key`."""
    read_state = None if key is NO_KEY else _state_reader(given, device, tuned)
    state = read_state and read_state()
    options = Options.checked(**dict(zip(OPTION_NAMES, values, strict=True)))
    kernel, target = resolve(given, device)
    kept = kernel._caches.launches
    kind: type[AnyLaunchCache] = LaunchCache
    if callable(options.shared):
        kind, options = SharedFunctionCache, dataclasses.replace(options, shared=0)
    setting = kind, target, options, scalars is None, tuned and _store_state()
    cache = kept.get(setting)
    if cache is None:
        plan, cache_of = plan_for(kernel, target, options), partial(kind, tuned=tuned)
        cache = cache_of(plan) if scalars is None else ScalarsCache(plan, cache_of)
        keep(kept, setting, cache, MAX_PER_KERNEL)
    if read_state is not None:
        keep(
            _calls_of(given), key, CallCacheEntry(read_state, state, cache, device), MAX_PER_KERNEL
        )
    return cache.cache_for(scalars) if isinstance(cache, ScalarsCache) else cache


def _state_reader(given: Any, device: Any, tuned: bool) -> Callable[[], object] | None:
    """`None` where the answer rests on something that we cannot watch, such as a file."""
    if isinstance(device, str):
        if type(device) is not str or device.strip().lower().endswith(".toml"):
            return None
    elif not isinstance(device, Device | None):
        return None
    if isinstance(given, Kernel | PortableKernel):
        read_state: Callable[[], object] | None = current_place if device is None else chosen_tables
    elif hasattr(given, "__launchcfg_kernel__") or isinstance(given, str | bytes):
        return None
    else:
        from launchcfg.frameworks.adapting import change_probe

        read_state = change_probe(given)
    if read_state is None or not tuned:
        return read_state
    from launchcfg.store.results import revision

    return lambda: (read_state(), revision(), chosen_folder())


def _store_state() -> Hashable:
    from launchcfg.store.results import revision

    return revision(), chosen_folder()


def _calls_of(given: Any) -> dict[Hashable, CallCacheEntry]:
    if type(given) is Kernel or type(given) is PortableKernel:
        return given._caches.calls
    held = FOREIGN_CALLS.get(id(given)) or keep(FOREIGN_CALLS, id(given), ({}, given), MAX_OBJECTS)
    return held[0]
