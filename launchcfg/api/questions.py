"""`occupancy` and `launch_configuration`: the questions that need no n."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, SupportsIndex

from launchcfg.api.device_lookup import DeviceLike
from launchcfg.api.resolving import resolve
from launchcfg.model.integers import extents, is_sequence
from launchcfg.model.resident import LaunchConfiguration, Occupancy
from launchcfg.residency.calculator import compute_occupancy
from launchcfg.residency.classic import classic_configuration
from launchcfg.sizing.legality import shape_fault
from launchcfg.sizing.options import Options, SharedSize


def occupancy(
    kernel: Any,
    threads: SupportsIndex | Sequence[SupportsIndex],
    *,
    device: DeviceLike | None = None,
    shared: SharedSize = 0,
) -> Occupancy:
    """What one unit holds at this block size: a thread count, or a shape with x first.

    `shared` is dynamic shared memory in bytes, or a function of the thread count. A block that
    cannot launch is no error: it has `blocks == 0` and a `reason`.
    """
    shape = extents(threads, "threads", minimum=1)
    options = Options.checked(shared=shared)
    build, target = resolve(kernel, device)
    count = math.prod(shape)
    shared_bytes = options.shared_for(count, build.dynamic_shared_bytes)
    result = compute_occupancy(build, target, count, shared_bytes)
    fault = shape_fault(build, target, shape) if is_sequence(threads) and result.blocks else None
    if fault is None:
        return result
    return dataclasses.replace(
        result,
        blocks=0,
        waves=0,
        fraction=0.0,
        limiters=("threads",),
        limits={**result.limits, "threads": 0},
        reason=fault,
    )


def launch_configuration(
    kernel: Any,
    *,
    device: DeviceLike | None = None,
    shared: SharedSize = 0,
    max_threads: int | None = None,
) -> LaunchConfiguration:
    """The classic rule: the largest block of the highest occupancy. `suggest` is usually faster."""
    options = Options.checked(shared=shared, max_threads=max_threads)
    build, target = resolve(kernel, device)
    return classic_configuration(
        build,
        target,
        lambda threads: options.shared_for(threads, build.dynamic_shared_bytes),
        options.max_threads,
    )
