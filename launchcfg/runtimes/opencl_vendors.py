"""Which row of the tables an OpenCL GPU is, by each vendor's device queries."""

import ctypes
import dataclasses
from typing import Any

from launchcfg.catalog.architectures import AmdArchitecture, IntelArchitecture
from launchcfg.catalog.finding import device_for_target
from launchcfg.model.device import Device, Vendor
from launchcfg.model.errors import InputError
from launchcfg.model.integers import divide_up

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
    if not native.type & _CL_DEVICE_TYPE_GPU:
        return None
    extensions = native.extensions.split()
    name, units = native.name.strip(), native.max_compute_units
    target = None
    if "cl_nv_device_attribute_query" in extensions:
        target = f"sm_{native.compute_capability_major_nv}{native.compute_capability_minor_nv}"
    elif "cl_amd_device_attribute_query" in extensions and name.startswith("gfx"):
        target, name = name, native.board_name_amd.strip() or name
    elif "cl_intel_device_attribute_query" in extensions:
        target = _intel_target(native)
    if target is None:
        return None
    try:
        device = device_for_target(target)
    except InputError:
        return None
    row = device.architecture
    if isinstance(row, IntelArchitecture):
        # The driver counts EUs, and a part may have one fused off.
        units = divide_up(units, row.simds)
    elif isinstance(row, AmdArchitecture) and row.paired_units:
        units *= 2
    return dataclasses.replace(device, name=name, units=units)


def _intel_target(native: Any) -> str | None:
    import pyopencl

    from launchcfg.binaries.intel_targets import family_of_ip

    version = ctypes.c_uint32()
    # Looking in pyopencl's extension module finds the OpenCL library that it was linked with.
    query = getattr(ctypes.CDLL(pyopencl._cl.__file__), "clGetDeviceInfo", None)
    if query is None or query(
        ctypes.c_void_p(native.int_ptr),
        _CL_DEVICE_IP_VERSION_INTEL,
        ctypes.c_size_t(ctypes.sizeof(version)),
        ctypes.byref(version),
        None,
    ):
        return None
    packed = version.value
    if packed >> 22:
        return family_of_ip(packed >> 22, packed >> 14 & 0xFF)
    numbers = packed >> 16, packed >> 8 & 0xFF
    return _EARLY_FAMILIES.get(numbers) or family_of_ip(*numbers)
