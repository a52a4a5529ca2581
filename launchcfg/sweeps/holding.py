"""Holding few blocks on each NVIDIA SM, so that their rows stay in its first-level cache.

That cache and shared memory are one store. Unused dynamic shared memory limits the blocks, but the
driver would then grow the shared part at the cache's cost. A small carve-out stops it doing so.
"""

import dataclasses
import math
from collections.abc import Iterator

from launchcfg.catalog.architectures import NvidiaArchitecture
from launchcfg.model.integers import as_shape
from launchcfg.model.launch import Launch
from launchcfg.sweeps.configurations import Configuration
from launchcfg.sweeps.measurement import ArgumentSource, Measurements, Method, Progress, measure
from launchcfg.sweeps.result import CARVEOUT, RESIDENT_BLOCKS, Trial
from launchcfg.sweeps.summary import trial_at
from launchcfg.traits.description import Traits
from launchcfg.worker.client import Worker

# The driver rounds it up to the next size that the SM has, which from sm_80 on is 8 KiB.
_CARVEOUT_PERCENT = 3
_CARVEOUT_BYTES = 8192

_RESIDENT_THREADS = (64, 128, 256, 512, 1024)
_RESIDENT_BLOCKS = (2, 4, 1)
_LEAST_GAIN = 1.05
_MOST_SECONDS = 1.0

_SECTOR_BYTES = 32
_LEAST_UNROLLED_ACCESSES = 8


def held_trial(
    worker: Worker,
    found: Measurements,
    traits: Traits | None,
    source: ArgumentSource,
    method: Method,
    progress: Progress,
) -> Trial | None:
    """One that clearly beats the winner, over which its `speedup` is. This replaces the job."""
    if not (found.winners and worker.is_isolated and traits and _walks_rows(traits)):
        return None
    best = found.configurations[found.winners[0]]
    if method.cooperative or not (held := list(_held_configurations(best, found))):
        return None
    seconds = min(method.budget_seconds, _MOST_SECONDS)
    method = dataclasses.replace(method, first_is_baseline=True, budget_seconds=seconds)
    again = measure(worker, [best, *held], source, method, progress)
    if again.stopped == "interrupted":
        raise KeyboardInterrupt
    if not again.winners or 0 in again.failures:
        return None
    trial = trial_at(again, again.winners[0], again.samples[0])
    if (trial.speedup or 0) < _LEAST_GAIN:
        return None
    # The occupancy model knows nothing of a carve-out.
    return dataclasses.replace(trial, occupancy=None, limiters=())


def _walks_rows(traits: Traits) -> bool:
    """Whether each thread goes over memory of its own, away from its neighbours'."""
    apart = [each for each in traits.accesses if each.stride_bytes[0] >= _SECTOR_BYTES]
    return len(apart) >= _LEAST_UNROLLED_ACCESSES or any(each.loop is not None for each in apart)


def _held_configurations(best: Configuration, found: Measurements) -> Iterator[Configuration]:
    """Of the winner's build, at blocks that were sound: one for each number of resident threads."""
    device, kernel = best.launch.device, best.kernel
    row = device.architecture
    if not (isinstance(row, NvidiaArchitecture) and row.reserved_shared_bytes):
        return
    if device.runtime != "cuda" or kernel.shared_bytes or kernel.cluster:
        return
    slowest_first = sorted(found.samples, key=lambda index: -min(found.samples[index], default=0))
    sound = (found.configurations[index] for index in slowest_first if index not in found.failures)
    launches = {
        math.prod(as_shape(each.launch.threads)): each.launch
        for each in sound
        if each.parameters == best.parameters and not (each.cannot_win or each.launch.shared_bytes)
    }
    carved = dataclasses.replace(kernel, carveout_percent=_CARVEOUT_PERCENT)
    for threads in _RESIDENT_THREADS:
        for blocks in _RESIDENT_BLOCKS:
            launch = launches.get(threads // blocks)
            if launch and math.prod(as_shape(launch.blocks)) > blocks * device.units:
                padding_bytes = _CARVEOUT_BYTES // blocks - row.reserved_shared_bytes
                padded = Launch(launch.threads, launch.blocks, padding_bytes, False, device)
                settings = (RESIDENT_BLOCKS, blocks), (CARVEOUT, _CARVEOUT_PERCENT)
                yield Configuration(padded, carved, (*best.parameters, *settings))
                break
