"""The roofline: how fast a device can copy and multiply, measured with two small kernels."""

import dataclasses
import struct
from pathlib import Path

import numpy as np

from launchcfg.arguments.launch_arguments import Allocation, LaunchArguments, Pointer
from launchcfg.arguments.values import GeneratedArray
from launchcfg.loading.from_source import Builder
from launchcfg.model.code import Source
from launchcfg.model.counters import Ceilings, Counters
from launchcfg.model.device import Device
from launchcfg.model.errors import LaunchcfgError
from launchcfg.sweeps.result import Result, Roofline
from launchcfg.worker.client import Worker
from launchcfg.worker.launcher import Launcher
from launchcfg.worker.messages import Job, LaunchSpec, Restoring, TrialFailedError

_THREADS = 256
_SAMPLES = 8
_FLOAT = np.dtype(np.float32)

_COPY_BYTES_PER_THREAD = 16
_COPY_CACHES = 8
_MIN_COPY_BYTES = 1 << 26
_MAX_COPY_BYTES = 1 << 29

_FLOPS_PER_ROUND = 2 * 64
_ROUNDS = 1024
_FMA_BLOCKS_PER_UNIT = 24


def with_roofline(
    result: Result, moved_bytes: float | None, flops: float | None, worker: Worker, build: Builder
) -> Result:
    """If a launch's bytes or FLOPs are given or were counted. This replaces the worker's job."""
    best = result.best
    counters = (best and best.counters) or Counters()
    moved_bytes = counters.dram_bytes if moved_bytes is None else moved_bytes
    flops = (counters.flops or None) if flops is None else flops
    if (moved_bytes, flops) == (None, None) or best is None or not best.median_us:
        return result
    seconds = best.median_us / 1e6
    ceilings, notes = None, []
    try:
        if result.stopped != "interrupted":
            ceilings = measure_ceilings(worker, build, with_f64=bool(counters.flops_f64))
    except (LaunchcfgError, TrialFailedError) as error:
        notes = [no_ceilings(error)]
    except KeyboardInterrupt:
        result = dataclasses.replace(result, stopped="interrupted")
    precision = ceilings.precision_of(counters) if ceilings and counters.flops else None
    roofline = Roofline(
        moved_bytes=moved_bytes,
        flops=flops,
        bytes_per_second=None if moved_bytes is None else moved_bytes / seconds,
        flops_per_second=None if flops is None else flops / seconds,
        peak_bytes_per_second=ceilings.bytes_per_second if ceilings else None,
        peak_flops_per_second=ceilings.flops_per_second(precision or "f32") if ceilings else None,
        precision=precision,
    )
    return dataclasses.replace(result, roofline=roofline, warnings=(*result.warnings, *notes))


def no_ceilings(error: Exception) -> str:
    return f"the device's ceilings were not measured: {error.args[-1]}"


def measure_ceilings(worker: Worker, build: Builder, *, with_f64: bool) -> Ceilings:
    """This replaces the worker's job. OpenCL has no counters, and so no kernel for f64."""
    device = worker.device
    kernels = {kernel.name: kernel for kernel in build(_source_for(device), device)}
    threads = min(_THREADS, *(kernel.max_threads or _THREADS for kernel in kernels.values()))

    # A CPU's buffers are the host's memory, which a sweep promises to be sparing with.
    wanted = 0 if device.is_cpu else _COPY_CACHES * worker.call(Launcher.cache_bytes)
    copy_blocks = min(max(wanted, _MIN_COPY_BYTES), _MAX_COPY_BYTES) // (
        threads * _COPY_BYTES_PER_THREAD
    )
    data = GeneratedArray(_FLOAT, copy_blocks * threads * _COPY_BYTES_PER_THREAD // 4, value=1)
    copy = LaunchSpec(
        kernel=kernels["ceiling_copy"],
        threads=(threads, 1, 1),
        blocks=(copy_blocks, 1, 1),
        arguments=_arguments({"source": data, "target": data}),
    )
    fma_blocks = device.units * _FMA_BLOCKS_PER_UNIT
    sums = GeneratedArray(_FLOAT, fma_blocks * threads)
    fmas = [
        LaunchSpec(
            kernel=kernels[name],
            threads=(threads, 1, 1),
            blocks=(fma_blocks, 1, 1),
            arguments=_arguments(
                {"sums": sums}, struct.pack("=f", 0.5), struct.pack("=i", _ROUNDS)
            ),
        )
        for name in ("ceiling_fma", "ceiling_fma_f64")[: 1 + with_f64]
    ]
    worker.assign(Job((copy, *fmas)))
    copy_us, *fma_us = (
        min(worker.call(Launcher.time_batch, index, Restoring()) for _ in range(_SAMPLES))
        for index in range(1 + len(fmas))
    )
    rates = [1e6 * sums.count * _ROUNDS * _FLOPS_PER_ROUND / each for each in fma_us]
    return Ceilings(
        bytes_per_second=2e6 * data.size_bytes / copy_us,
        f32_flops_per_second=rates[0],
        f64_flops_per_second=rates[1] if with_f64 else None,
    )


def _arguments(buffers: dict[str, GeneratedArray], *values: bytes) -> LaunchArguments:
    allocations = {name: Allocation(contents) for name, contents in buffers.items()}
    parameters: tuple[Pointer | bytes, ...] = *map(Pointer, buffers), *values
    return LaunchArguments(parameters=parameters, allocations=allocations, views={})


def _source_for(device: Device) -> Source:
    if device.runtime == "opencl":
        return Source(language="opencl", content=Path(__file__).with_suffix(".cl").read_bytes())
    text = Path(__file__).with_suffix(".cu").read_bytes()
    if device.runtime == "cuda":
        return Source(language="cuda", content=text)
    return Source(language="hip", content=b"#include <hip/hip_runtime.h>\n" + text)
