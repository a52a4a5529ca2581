"""The CUDA runtime: NVIDIA GPUs through cuda-python."""

import dataclasses
from collections.abc import Callable

from launchcfg.catalog.finding import device_for_target
from launchcfg.model.device import Architecture, Device
from launchcfg.model.errors import InputError
from launchcfg.model.integers import as_shape
from launchcfg.runtimes.cuda_driver import (
    checked,
    context_on,
    driver,
    started_driver,
)
from launchcfg.runtimes.protocol import Session

_MAX_NAME_BYTES = 256

# CUdevice_attribute, in cuda.h.
_MAX_THREADS_PER_BLOCK = 1
_MAX_BLOCK_DIMS = (2, 3, 4)
_MAX_GRID_DIMS = (5, 6, 7)
_MAX_SHARED_MEMORY = 8
_WARP_SIZE = 10
_MULTIPROCESSOR_COUNT = 16
_MAJOR, _MINOR = 75, 76
_MAX_SHARED_MEMORY_OPTIN = 97
_MPS_ENABLED, _MPS_ENABLED_SINCE = 133, 12030


def list_devices() -> list[Device]:
    count = checked(started_driver().cuDeviceGetCount())
    return [device_of(ordinal) for ordinal in range(count)]


def device_of(ordinal: int) -> Device:
    """Describe one GPU of a driver that has been started. This creates no context."""
    cuda = driver()
    device = checked(cuda.cuDeviceGet(ordinal))
    return device_from_figures(
        ordinal,
        checked(cuda.cuDeviceGetName(_MAX_NAME_BYTES, device)).partition(b"\0")[0].decode(),
        int(checked(cuda.cuDeviceTotalMem(device))),
        lambda number: checked(cuda.cuDeviceGetAttribute(cuda.CUdevice_attribute(number), device)),
        checked(cuda.cuDriverGetVersion()),
    )


def device_from_figures(
    ordinal: int, name: str, memory_bytes: int, attribute: Callable[[int], int], version: int
) -> Device:
    """Describe a GPU through any binding.

    `attribute` answers a `CUdevice_attribute` number. `version` is the driver's: 12040 for 12.4.
    """
    target = f"sm_{attribute(_MAJOR)}{attribute(_MINOR)}"
    units = attribute(_MULTIPROCESSOR_COUNT)
    try:
        described = device_for_target(target)
    except InputError:
        # Newer than the tables: its launch limits are known, and its occupancy is not.
        limits = Architecture(
            wave_size=attribute(_WARP_SIZE),
            max_threads=attribute(_MAX_THREADS_PER_BLOCK),
            max_block=as_shape(tuple(map(attribute, _MAX_BLOCK_DIMS))),
            max_grid=as_shape(tuple(map(attribute, _MAX_GRID_DIMS))),
            max_shared_bytes=attribute(_MAX_SHARED_MEMORY_OPTIN),
            shared_opt_in_bytes=attribute(_MAX_SHARED_MEMORY),
        )
        described = Device(
            name=name,
            vendor="nvidia",
            target=None,
            unlisted_target=target,
            units=units,
            architecture=limits,
        )
    return dataclasses.replace(
        described,
        name=name,
        units=units,
        units_assumed=False,
        address=f"cuda:{ordinal}",
        memory_bytes=memory_bytes,
        cuda_major=version // 1000 or None,
        uses_mps=version >= _MPS_ENABLED_SINCE and bool(attribute(_MPS_ENABLED)),
    )


def open_session(index: int) -> Session:
    from launchcfg.runtimes.cuda_session import CudaSession

    return CudaSession(index)


def read_memory(address: int, data: memoryview) -> None:
    cuda = started_driver()
    where = cuda.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
    with context_on(checked(cuda.cuPointerGetAttribute(where, address))):
        # Not every array says which stream is writing it, so wait for them all.
        checked(cuda.cuCtxSynchronize())
        checked(cuda.cuMemcpyDtoH(data, address, len(data)))
