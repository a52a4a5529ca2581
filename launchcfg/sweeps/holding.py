"""Holding few blocks on each NVIDIA SM, so that their rows stay in its first-level cache.

That cache and shared memory are one store. Unused dynamic shared memory limits the blocks, but the
driver would then grow the shared part at the cache's cost. A small carve-out stops it doing so.
"""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

from launchcfg.catalog.architectures import NvidiaArchitecture
from launchcfg.model.device import Device
from launchcfg.model.integers import as_shape
from launchcfg.model.kernel import Kernel
from launchcfg.model.launch import Launch
from launchcfg.sizing.options import Options
from launchcfg.sizing.plan import Plan
from launchcfg.sweeps.configurations import Configuration
from launchcfg.sweeps.measurement import ArgumentSource, Measurements, Method, Progress, measure
from launchcfg.sweeps.result import CARVEOUT, RESIDENT_BLOCKS, Trial
from launchcfg.sweeps.summary import trial_at
from launchcfg.worker.client import Worker

LEAST_HELD_GAIN = 1.05
"""Over the best launch that needs nothing else."""

# The driver rounds it up to the next size that the SM has, which from sm_80 on is 8 KiB.
_CARVEOUT_PERCENT = 3
_CARVEOUT_BYTES = 8192

_RESIDENT_THREADS = (64, 128, 256, 512, 1024)
_RESIDENT_BLOCKS = (2, 4, 1)
_MOST_SECONDS = 1.0

_SECTOR_BYTES = 32
_LEAST_UNROLLED_ACCESSES = 8


def held_trial(
    worker: Worker, found: Measurements, source: ArgumentSource, method: Method, progress: Progress
) -> Trial | None:
    """One that clearly beats the winner, over which its `speedup` is. This replaces the job."""
    if not found.winners or not worker.is_isolated or method.cooperative:
        return None
    best = found.configurations[found.winners[0]]
    if not (held := list(held_configurations(best, found))):
        return None
    seconds = min(method.budget_seconds, _MOST_SECONDS)
    method = dataclasses.replace(method, first_is_baseline=True, budget_seconds=seconds)
    again = measure(worker, [best, *held], source, method, progress)
    if again.stopped == "interrupted":
        raise KeyboardInterrupt
    if not again.winners or 0 in again.failures:
        return None
    trial = trial_at(again, again.winners[0], again.samples[0])
    if (trial.speedup or 0) < LEAST_HELD_GAIN:
        return None
    # The occupancy model knows nothing of a carve-out.
    return dataclasses.replace(trial, occupancy=None, limiters=())


def held_configurations(plain: Configuration, found: Measurements) -> Iterator[Configuration]:
    """Of that build, at blocks that were sound: one for each number of resident threads.

    There are none where holding cannot be done, or is unlikely to gain.
    """
    device, kernel = plain.launch.device, plain.kernel
    row = device.architecture
    if not (isinstance(row, NvidiaArchitecture) and row.reserved_shared_bytes):
        return
    if device.runtime != "cuda" or kernel.shared_bytes or kernel.cluster:
        return
    launches = _fastest_by_threads(plain, found)
    if not (launches and _walks_rows(kernel, device)):
        return
    carved = dataclasses.replace(kernel, carveout_percent=_CARVEOUT_PERCENT)
    for threads in _RESIDENT_THREADS:
        for blocks in _RESIDENT_BLOCKS:
            launch = launches.get(threads // blocks)
            if launch and math.prod(as_shape(launch.blocks)) > blocks * device.units:
                padding_bytes = _CARVEOUT_BYTES // blocks - row.reserved_shared_bytes
                padded = Launch(launch.threads, launch.blocks, padding_bytes, False, device)
                settings = (RESIDENT_BLOCKS, blocks), (CARVEOUT, _CARVEOUT_PERCENT)
                yield Configuration(padded, carved, (*plain.parameters, *settings))
                break


def _fastest_by_threads(plain: Configuration, found: Measurements) -> dict[int, Launch[Any]]:
    sound = [index for index in found.checked if index not in found.failures]
    sound.sort(key=lambda index: min(found.samples.get(index, ()), default=math.inf), reverse=True)
    return {
        math.prod(as_shape(each.launch.threads)): each.launch
        for each in (found.configurations[index] for index in sound)
        if each.parameters == plain.parameters and not (each.cannot_win or each.launch.shared_bytes)
    }


def _walks_rows(kernel: Kernel, device: Device) -> bool:
    """Whether each thread goes over memory of its own, away from its neighbours'."""
    traits = Plan(kernel, device, Options()).traits
    accesses = traits.accesses if traits else ()
    apart = [each for each in accesses if each.stride_bytes[0] >= _SECTOR_BYTES]
    return len(apart) >= _LEAST_UNROLLED_ACCESSES or any(each.loop is not None for each in apart)
