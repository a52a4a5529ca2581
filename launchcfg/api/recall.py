"""Finding the `Answers` for a call to `suggest` without working them out again.

Two levels. A resolved Kernel holds its `Answers` by device and options. Whatever the caller
passed holds a `Shortcut` to them by the arguments as given, which skips resolving for as long as
its probe reads the same. Nothing is keyed on a value that could change, and every table is bounded.
"""

import dataclasses
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from launchcfg.api.answers import Answers, chosen_folder, chosen_tables
from launchcfg.api.portable import PortableKernel
from launchcfg.api.resolving import plan_for, resolve
from launchcfg.api.shared_function_answers import SharedFunctionAnswers
from launchcfg.model.device import Device
from launchcfg.model.kernel import Kernel
from launchcfg.model.launch import Launch
from launchcfg.runtimes.current import current_place
from launchcfg.sizing.options import Options

AnyAnswers = Answers | SharedFunctionAnswers

MAX_PER_KERNEL = 128
MAX_OBJECTS = 512

OPTION_NAMES = (
    "shared",
    "per_thread",
    "threads",
    "max_threads",
    "power_of_two",
    "exact",
    "grid_stride",
    "cooperative",
)

NO_KEY = object()
"""For options of other types, such as arrays."""

_PLAIN_TYPES = frozenset((int, bool, type(None)))


@dataclasses.dataclass(slots=True)
class Shortcut:
    probe: Callable[[], object]
    reading: object
    launches: dict[Any, Launch[Any]]
    answers: AnyAnswers
    device: object
    """The argument, held so that no other object can take its `id`."""


FOREIGN: dict[int, tuple[dict[Hashable, Shortcut], object]] = {}
"""By `id`, for objects that cannot hold their shortcuts. Each is held, for the same reason."""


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
            value = None  # `SharedFunctionAnswers` tells functions apart.
        elif kind not in _PLAIN_TYPES and kind is not range:
            return None
        parts.append(value)
    return tuple(parts), types


def unwrapped(given: Any) -> tuple[Any, dict[Hashable, Shortcut] | None]:
    """What a wrapper stands for now, which may differ at every call, and its shortcuts."""
    if not hasattr(given, "__launchcfg_kernel__"):
        return given, None
    inner = given.__launchcfg_kernel__()
    if type(inner) is Kernel or type(inner) is PortableKernel:
        return inner, inner.__dict__.get("_shortcuts")
    held = FOREIGN.get(id(inner))
    return inner, None if held is None else held[0]


def recall(
    given: Any, n: Any, device: Any, values: tuple[Any, ...], tuned: bool, key: Hashable
) -> tuple[Launch[Any], Sequence[str]]:
    """Answer the long way, and leave a shortcut under `key`."""
    probe = None if key is NO_KEY else _probe_for(given, device, tuned)
    reading = probe and probe()
    options = Options.checked(**dict(zip(OPTION_NAMES, values, strict=True)))
    kernel, target = resolve(given, device)
    kept: dict[Hashable, Any] = kernel.__dict__.setdefault("_answers", {})
    kind: type[AnyAnswers] = Answers
    if callable(options.shared):
        kind, options = SharedFunctionAnswers, dataclasses.replace(options, shared=0)
    setting: Any = kind, target, options, tuned and _store_state()
    answers: AnyAnswers = kept.get(setting) or _keep(
        kept, setting, kind(plan_for(kernel, target, options), tuned)
    )
    if probe is not None:
        shortcut = Shortcut(probe, reading, answers.launches, answers, device)
        _keep(_shortcuts_of(given), key, shortcut)
    return answers.answer(n, values[0])


def _probe_for(given: Any, device: Any, tuned: bool) -> Callable[[], object] | None:
    """`None` where the answer rests on something that we cannot watch, such as a file."""
    if isinstance(device, str):
        if type(device) is not str or device.strip().lower().endswith(".toml"):
            return None
    elif not isinstance(device, Device | None):
        return None
    if isinstance(given, Kernel | PortableKernel):
        probe: Callable[[], object] | None = current_place if device is None else chosen_tables
    elif hasattr(given, "__launchcfg_kernel__") or isinstance(given, str | bytes):
        return None
    else:
        from launchcfg.frameworks.adapting import change_probe

        probe = change_probe(given)
    if probe is None or not tuned:
        return probe
    from launchcfg.store.results import revision

    return lambda: (probe(), revision(), chosen_folder())


def _store_state() -> Hashable:
    from launchcfg.store.results import revision

    return revision(), chosen_folder()


def _shortcuts_of(given: Any) -> dict[Hashable, Shortcut]:
    if type(given) is Kernel or type(given) is PortableKernel:
        shortcuts: dict[Hashable, Shortcut] = given.__dict__.setdefault("_shortcuts", {})
        return shortcuts
    if id(given) not in FOREIGN and len(FOREIGN) >= MAX_OBJECTS:
        FOREIGN.clear()
    return FOREIGN.setdefault(id(given), ({}, given))[0]


def _keep(table: dict[Hashable, Any], key: Hashable, value: Any) -> Any:
    if len(table) >= MAX_PER_KERNEL:
        table.clear()
    table[key] = value
    return value
