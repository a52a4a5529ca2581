"""Which row of the tables an OpenCL GPU is, by each vendor's device queries."""

import ctypes
import dataclasses
import sys
from typing import Any

from launchcfg.binaries.intel_targets import family_of_ip, ip_version_text
from launchcfg.catalog.architectures import AmdArchitecture, IntelArchitecture
from launchcfg.catalog.compatibility import ip_version_of
from launchcfg.catalog.finding import device_for_target, find_device
from launchcfg.model.device import Device, Vendor
from launchcfg.model.errors import InputError
from launchcfg.model.integers import divide_up
from launchcfg.runtimes.cache_sizes import CacheBounds, amd_cache_bounds, nvidia_opencl_cache_bounds
from launchcfg.runtimes.hip_device import compute_units

_PCI_VENDORS: dict[int, Vendor] = {0x1002: "amd", 0x10DE: "nvidia", 0x8086: "intel"}
_CL_DEVICE_TYPE_GPU = 4

# From cl_intel_device_attribute_query, for which pyopencl has no names.
_CL_DEVICE_IP_VERSION_INTEL = 0x4250

# Until 2023 Intel's driver packed the version in bytes, and numbered these two families apart.
_EARLY_FAMILIES = {(12, 7): "xe-hpg", (12, 8): "xe-hpc"}


def vendor_of(native: Any) -> Vendor:
    return _PCI_VENDORS.get(native.vendor_id, "other")


def table_device(native: Any) -> Device | None:
    """The GPU with its occupancy model, or `None` if it has none or its driver does not say."""
    try:
        device = device_for_target(reported_target(native) or "")
    except InputError:
        return None
    row, name, units = device.architecture, native.name.strip(), native.max_compute_units
    if isinstance(row, IntelArchitecture):
        # The driver counts EUs, and a part may have one fused off.
        units = divide_up(units, row.simds)
        row = dataclasses.replace(row, ip_version=_intel_ip_version(native))
    elif isinstance(row, AmdArchitecture):
        name, units = native.board_name_amd.strip() or name, compute_units(row, units)
    else:
        # NVIDIA's OpenCL has no way to opt in to more shared memory.
        most_bytes = min(row.max_shared_bytes, native.local_mem_size)
        row = dataclasses.replace(row, max_shared_bytes=most_bytes, shared_opt_in_bytes=None)
    return dataclasses.replace(device, name=name, units=units, architecture=row)


def reported_target(native: Any) -> str | None:
    """A GPU's architecture, as its driver gives it."""
    if not native.type & _CL_DEVICE_TYPE_GPU:
        return None
    extensions, name = native.extensions.split(), native.name.strip()
    if "cl_nv_device_attribute_query" in extensions:
        return f"sm_{native.compute_capability_major_nv}{native.compute_capability_minor_nv}"
    if "cl_amd_device_attribute_query" in extensions and name.startswith("gfx"):
        return str(name)
    return _intel_target(native) if "cl_intel_device_attribute_query" in extensions else None


def cache_bounds(native: Any) -> CacheBounds:
    target, reported_bytes = reported_target(native) or "", native.global_mem_cache_size
    if target.startswith("gfx"):
        return amd_cache_bounds(target, None)
    if target.startswith("sm_"):
        return nvidia_opencl_cache_bounds(reported_bytes)
    return CacheBounds(reported_bytes, reported_bytes)


def _intel_target(native: Any) -> str | None:
    packed = _packed_ip_version(native)
    if packed >> 22:
        return family_of_ip(packed >> 22, packed >> 14 & 0xFF)
    numbers = packed >> 16, packed >> 8 & 0xFF
    return _EARLY_FAMILIES.get(numbers) or family_of_ip(*numbers)


def _intel_ip_version(native: Any) -> str | None:
    """The early form of the version does not tell chips apart, but the product's name may."""
    if (packed := _packed_ip_version(native)) >> 22:
        return ip_version_text(packed)
    try:
        return ip_version_of(find_device(native.name))
    except InputError:
        return None


def _packed_ip_version(native: Any) -> int:
    """0 if the driver does not say."""
    import pyopencl

    version = ctypes.c_uint32()
    # A look-up in pyopencl's extension module goes on to the OpenCL library that it was linked
    # with, except on Windows.
    library = "OpenCL.dll" if sys.platform == "win32" else pyopencl._cl.__file__
    query = getattr(ctypes.CDLL(library), "clGetDeviceInfo", None)
    if query is None or query(
        ctypes.c_void_p(native.int_ptr),
        _CL_DEVICE_IP_VERSION_INTEL,
        ctypes.c_size_t(ctypes.sizeof(version)),
        ctypes.byref(version),
        None,
    ):
        return 0
    return version.value
