"""What HIP says about a GPU, as a `Device`. It calls nothing, so it needs no binding."""

import dataclasses
import os
import struct

from launchcfg.catalog.architectures import AmdArchitecture
from launchcfg.catalog.finding import device_for_target
from launchcfg.model.device import Architecture, Device
from launchcfg.model.errors import InputError
from launchcfg.runtimes.cache_sizes import CacheBounds, amd_cache_bounds

PROPERTIES_BYTES = 1472
"""The size of `hipDeviceProp_tR0600`, which ROCm 6.0 froze. These are offsets into it."""

_NAME = 0
_TOTAL_MEMORY = 288
_SHARED_PER_BLOCK = 296
_WARP_SIZE = 308
_MAX_THREADS = 320
_MAX_BLOCK = 324
_MAX_GRID = 336
_MULTIPROCESSORS = 388
_L2_CACHE = 616
_ARCHITECTURE_NAME = 1160

_MAX_GLOBAL_SIZE = 2**32 - 1


def device_from_properties(properties: bytes, ordinal: int) -> Device:
    """Describe `hip:ordinal` from the bytes that `hipGetDevicePropertiesR0600` wrote."""
    target = _text(properties, _ARCHITECTURE_NAME)
    processor, *features = target.split(":")
    name = _text(properties, _NAME) or processor
    units = _number(properties, _MULTIPROCESSORS)
    try:
        described = device_for_target(target)
    except InputError:
        # Newer than the tables: its launch limits are known, and its occupancy is not.
        limits = Architecture(
            wave_size=_number(properties, _WARP_SIZE),
            max_threads=_number(properties, _MAX_THREADS),
            max_block=struct.unpack_from("3i", properties, _MAX_BLOCK),
            max_grid=struct.unpack_from("3i", properties, _MAX_GRID),
            max_global_size=(_MAX_GLOBAL_SIZE, _MAX_GLOBAL_SIZE, _MAX_GLOBAL_SIZE),
            max_shared_bytes=_number(properties, _SHARED_PER_BLOCK, "Q"),
        )
        described = Device(
            name=name,
            vendor="amd",
            target=None,
            unlisted_target=processor,
            features=tuple(features),
            units=units,
            architecture=limits,
        )
    if isinstance(described.architecture, AmdArchitecture):
        units = compute_units(described.architecture, units)
    return dataclasses.replace(
        described,
        name=name,
        units=units,
        units_assumed=False,
        address=f"hip:{ordinal}",
        memory_bytes=_number(properties, _TOTAL_MEMORY, "Q"),
    )


def cache_bounds(properties: bytes) -> CacheBounds:
    return amd_cache_bounds(_text(properties, _ARCHITECTURE_NAME), _number(properties, _L2_CACHE))


def compute_units(row: AmdArchitecture, reported: int) -> int:
    """On RDNA, AMD's HIP and OpenCL halve the count of CUs unless this variable says not to."""
    setting = os.environ.get("GPU_ENABLE_WGP_MODE", "true")
    is_halved = setting == "true" or (setting.isdecimal() and int(setting) != 0)
    return 2 * reported if row.paired_units and is_halved else reported


def _number(properties: bytes, offset: int, layout: str = "i") -> int:
    return int(struct.unpack_from(layout, properties, offset)[0])


def _text(properties: bytes, offset: int) -> str:
    return properties[offset:].partition(b"\0")[0].decode(errors="replace").strip()
