"""Remembering measured winners, and finding the one for a launch."""

import math
import time
import warnings
from typing import Any

from launchcfg.model.device import Device
from launchcfg.model.errors import LaunchcfgWarning, NoLegalLaunchError
from launchcfg.model.integers import divide_up, extents
from launchcfg.model.kernel import Kernel
from launchcfg.model.launch import Launch
from launchcfg.residency.calculator import wave_size_of
from launchcfg.sizing.options import Options
from launchcfg.sizing.plan import Plan
from launchcfg.sizing.scalars import position_of
from launchcfg.store.entry import Entry
from launchcfg.store.folder import file_name, read_entries, store_path, write_entry
from launchcfg.store.identity import stated_options, subject_key

NEARBY_FACTOR = 2
"""A result serves an n that is within this factor of its own, along every axis."""

_read: dict[tuple[str, str], dict[str, Entry]] = {}
_revision = object()


def revision() -> object:
    """Changes whenever this process remembers a result."""
    return _revision


def remember(
    kernel: Kernel, device: Device, options: Options, n: Any, launch: Launch[Any], median_us: float
) -> bool:
    """Store a winner. False if the kernel's code cannot be had, or the folder cannot be written."""
    global _revision
    key = subject_key(kernel, device)
    sizes = extents(n, "n")
    if key is None or 0 in sizes or not 0 < median_us < math.inf:
        return False
    stated = stated_options(options, len(sizes))
    if options.scalars and kernel.parameters is not None:
        stated["scalars"] = {str(position_of(kernel, key)): value for key, value in options.scalars}
    entry = Entry(
        key=key,
        kernel=kernel.name,
        device=device.name,
        options=stated,
        n=sizes,
        threads=extents(launch.threads, "threads"),
        blocks=extents(launch.blocks, "blocks"),
        median_us=float(median_us),
        measured_at=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
    )
    root = store_path()
    try:
        write_entry(root, entry)
    except OSError as error:
        message = f"the result was not stored in {root}: {error.strerror or error}"
        warnings.warn(message, LaunchcfgWarning, stacklevel=3)
        return False
    _entries(root, key)[file_name(entry)] = entry
    _revision = object()
    return True


class StoredResults:
    """Those for one plan, as they stood when this was made."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        # A release whose tables lacked the product stored under the driver's name for it.
        keys = {subject_key(plan.kernel, plan.device, name) for name in (None, plan.device.name)}
        entries = [each for key in keys if key for each in _entries(store_path(), key).values()]
        self._entries = sorted(entries, key=lambda entry: entry.measured_at, reverse=True)
        self._matching: dict[int, list[Entry]] = {}

    def winner(self, n: Any) -> tuple[Launch[Any], Entry] | None:
        """The launch of the nearest result that is still legal for this n."""
        if not self._entries:
            return None
        sizes = extents(n, "n")
        if len(sizes) not in self._matching:
            forms = [stated_options(self._plan.options, each) for each in (len(sizes), None)]
            self._matching[len(sizes)] = [
                entry
                for entry in self._entries
                if {key: each for key, each in entry.options.items() if key != "scalars"} in forms
                and self._scalars_apart(entry) <= NEARBY_FACTOR
            ]
        nearby = [entry for entry in self._matching[len(sizes)] if _is_nearby(entry.n, sizes)]
        nearby.sort(key=lambda each: (self._scalars_apart(each), _distance(each.n, sizes), each.n))
        for entry in nearby:
            try:
                launch = launch_like(self._plan, entry.threads, entry.blocks, entry.n, n)
            except NoLegalLaunchError:
                continue
            if self._is_offered(launch, n):
                return launch, entry
        return None

    def _scalars_apart(self, entry: Entry) -> float:
        """The largest factor between a value that was measured and the one given now."""
        stored = entry.options.get("scalars", {})
        given = {key: value or 1 for key, value in self._plan.scalars if str(key) in stored}
        measured = self._plan.rounder.rounded((key, stored[str(key)]) for key in given)
        pairs = [(value or 1, given[key]) for key, value in measured]
        # A result that names none of them serves any, but after one that is known to be near.
        return max((max(pair) / min(pair) for pair in pairs), default=NEARBY_FACTOR)

    def _is_offered(self, launch: Launch[Any], n: Any) -> bool:
        """A block is whole waves unless the limits or options leave it otherwise at this n."""
        plan = self._plan
        threads = math.prod(extents(launch.threads, "threads"))
        return threads % wave_size_of(plan.kernel, plan.device) == 0 or any(
            each.threads == launch.threads for each in plan.ranked(n)
        )


def launch_like(plan: Plan, threads: Any, blocks: Any, measured_n: Any, n: Any) -> Launch[Any]:
    """Carry a launch over to another n: its block, and its grid too if that strides."""
    launch = plan.launch_at(threads, n)
    if not plan.options.grid_stride:
        return launch
    sizes = extents(measured_n, "n")
    axes = zip(
        sizes,
        plan.options.elements_of(extents(threads, "threads")),
        extents(blocks, "blocks"),
        extents(launch.blocks, "blocks"),
        strict=True,
    )
    grid = tuple(
        min(count, most) if count < divide_up(extent, each) else most
        for extent, each, count, most in axes
    )
    return plan.launch_at(threads, n, grid)


def _entries(root: str, key: str) -> dict[str, Entry]:
    # Read once, so that the answers do not shift while other ranks write.
    if (root, key) not in _read:
        _read.setdefault((root, key), {file_name(each): each for each in read_entries(root, key)})
    return _read[root, key]


def _is_nearby(measured: tuple[int, ...], n: tuple[int, ...]) -> bool:
    return len(measured) == len(n) and all(
        max(pair) <= NEARBY_FACTOR * min(pair) for pair in zip(measured, n, strict=True)
    )


def _distance(measured: tuple[int, ...], n: tuple[int, ...]) -> float:
    return sum(abs(math.log(a / b)) for a, b in zip(measured, n, strict=True))
