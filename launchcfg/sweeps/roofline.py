"""The roofline: how fast a device can copy and multiply, measured with two small kernels."""

import struct
from pathlib import Path

import numpy as np

from launchcfg.arguments.values import GeneratedArray
from launchcfg.loading.from_source import Builder
from launchcfg.model.code import Source
from launchcfg.model.device import Device
from launchcfg.worker.client import Worker
from launchcfg.worker.messages import Job, LaunchSpec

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


def measure_ceilings(worker: Worker, device: Device, build: Builder) -> tuple[float, float]:
    """Bytes and FLOPs a second. This replaces the worker's job."""
    kernels = {kernel.name: kernel for kernel in build(_source_for(device), device)}
    threads = min(_THREADS, *(kernel.max_threads or _THREADS for kernel in kernels.values()))

    # A CPU's buffers are the host's memory, which a sweep promises to be sparing with.
    wanted = 0 if device.is_cpu else _COPY_CACHES * worker.call("cache_bytes")
    copy_blocks = min(max(wanted, _MIN_COPY_BYTES), _MAX_COPY_BYTES) // (
        threads * _COPY_BYTES_PER_THREAD
    )
    data = GeneratedArray(_FLOAT, copy_blocks * threads * _COPY_BYTES_PER_THREAD // 4, value=1)
    copy = LaunchSpec(
        kernel=kernels["ceiling_copy"],
        threads=(threads, 1, 1),
        blocks=(copy_blocks, 1, 1),
        arguments=(data, data),
    )
    fma_blocks = device.units * _FMA_BLOCKS_PER_UNIT
    sums = GeneratedArray(_FLOAT, fma_blocks * threads)
    fma = LaunchSpec(
        kernel=kernels["ceiling_fma"],
        threads=(threads, 1, 1),
        blocks=(fma_blocks, 1, 1),
        arguments=(sums, struct.pack("=f", 0.5), struct.pack("=i", _ROUNDS)),
    )
    worker.assign(Job((copy, fma)))
    copy_us, fma_us = (
        min(worker.call("sample", index, ()) for _ in range(_SAMPLES)) for index in (0, 1)
    )
    flops = sums.count * _ROUNDS * _FLOPS_PER_ROUND
    return 2e6 * data.size_bytes / copy_us, 1e6 * flops / fma_us


def _source_for(device: Device) -> Source:
    if device.runtime == "opencl":
        return Source(language="opencl", content=Path(__file__).with_suffix(".cl").read_bytes())
    text = Path(__file__).with_suffix(".cu").read_bytes()
    if device.runtime == "cuda":
        return Source(language="cuda", content=text)
    return Source(language="hip", content=b"#include <hip/hip_runtime.h>\n" + text)
