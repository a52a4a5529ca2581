"""`occupancy` and `launch_configuration`: the questions that need no n."""

from collections.abc import Sequence
from typing import Any, SupportsIndex

from launchcfg.loading.device_lookup import DeviceLike
from launchcfg.loading.resolving import resolve
from launchcfg.model.integers import extents, is_sequence
from launchcfg.model.resident import LaunchConfiguration, Occupancy
from launchcfg.residency.classic import classic_configuration
from launchcfg.sizing.options import Options, SharedSize
from launchcfg.sizing.survey import occupancy_at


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
    return occupancy_at(build, target, shape if is_sequence(threads) else shape[0], options)


def launch_configuration(
    kernel: Any,
    *,
    device: DeviceLike | None = None,
    shared: SharedSize = 0,
    max_threads: int | None = None,
) -> LaunchConfiguration:
    """The occupancy rule: the largest block of the highest occupancy. `suggest` is often faster."""
    options = Options.checked(shared=shared, max_threads=max_threads)
    build, target = resolve(kernel, device)
    return classic_configuration(
        build,
        target,
        lambda threads: options.shared_for(threads, build.dynamic_shared_bytes),
        options.max_threads,
    )
