"""Loading pyopencl, and describing the devices that it sees."""

import dataclasses
import importlib.metadata
import os
import tempfile
from contextlib import suppress
from functools import cache
from typing import Any

from launchcfg.model.device import Architecture, Device
from launchcfg.model.errors import DeviceUnavailableError
from launchcfg.model.integers import as_shape
from launchcfg.runtimes.opencl_vendors import reported_target, table_device, vendor_of

# OpenCL states no limit on the number of groups, but drivers count them in 32 bits.
_MAX_GRID = (2**32 - 1,) * 3

# With no better figure: a CPU's vector of floats, and the wave of most GPUs.
_CPU_WAVE_SIZE = 8
_GPU_WAVE_SIZE = 32


def binding() -> Any:
    _replace_unwritable_caches()
    try:
        import pyopencl
    except ImportError:
        raise DeviceUnavailableError(
            "pyopencl is not installed: run `pip install 'launchcfg[opencl]'`, or "
            "`pip install 'launchcfg[cpu]'` for a device that needs no GPU"
        ) from None
    return pyopencl


@cache
def _replace_unwritable_caches() -> tempfile.TemporaryDirectory[str] | None:
    """With a read-only home folder, PoCL offers no device and pyopencl cannot make a kernel."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    with suppress(OSError):
        os.makedirs(home, exist_ok=True)
    if os.access(home, os.W_OK):
        return None
    os.environ.setdefault("PYOPENCL_NO_CACHE", "1")
    try:
        folder = tempfile.TemporaryDirectory(prefix="launchcfg-", ignore_cleanup_errors=True)
    except OSError:
        return None
    os.environ.setdefault("POCL_CACHE_DIR", folder.name)
    return folder


def native_devices() -> list[Any]:
    """pyopencl's devices in the order of their addresses: GPUs first, then by platform."""
    cl = binding()
    found = []
    try:
        platforms = cl.get_platforms()
    except cl.Error:
        platforms = []
    for platform in platforms:
        try:
            found += platform.get_devices()
        except cl.Error:
            continue
    if not found:
        raise DeviceUnavailableError(
            "no OpenCL driver has a device: install your GPU's (intel-opencl-icd for Intel), or "
            f"{_cpu_remedy()} for a device that needs no GPU"
        )
    return sorted(found, key=lambda device: not device.type & cl.device_type.GPU)


def _cpu_remedy() -> str:
    try:
        importlib.metadata.distribution("pocl-binary-distribution")
    except importlib.metadata.PackageNotFoundError:
        return "run `pip install 'launchcfg[cpu]'`"
    return "give PoCL a folder that it can write (POCL_CACHE_DIR), and unset OCL_ICD_VENDORS,"


def device_of(native: Any) -> Device:
    """Describe a pyopencl device. A sub-device has no address."""
    listed = native_devices()
    return described(native, f"opencl:{listed.index(native)}" if native in listed else None)


def described(native: Any, address: str | None) -> Device:
    device = table_device(native) or _without_model(native)
    return dataclasses.replace(
        device, units_assumed=False, address=address, memory_bytes=native.global_mem_size
    )


def _without_model(native: Any) -> Device:
    is_cpu = bool(native.type & binding().device_type.CPU)
    limits = Architecture(
        wave_size=min(_CPU_WAVE_SIZE if is_cpu else _GPU_WAVE_SIZE, native.max_work_group_size),
        max_threads=native.max_work_group_size,
        max_block=as_shape(tuple(native.max_work_item_sizes[:3])),
        max_grid=_MAX_GRID,
        max_global_size=(2**native.address_bits - 1,) * 3,
        max_shared_bytes=native.local_mem_size,
    )
    return Device(
        name=native.name.strip(),
        vendor="other" if is_cpu else vendor_of(native),
        target=None,
        unlisted_target=(reported_target(native) or "").partition(":")[0] or None,
        units=native.max_compute_units,
        is_cpu=is_cpu,
        architecture=limits,
    )
