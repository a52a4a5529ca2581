"""The HIP runtime: AMD GPUs through hip-python."""

import ctypes

from launchcfg.model.device import Device
from launchcfg.runtimes.hip_device import device_from_properties
from launchcfg.runtimes.hip_driver import (
    checked,
    device_count,
    device_set_to,
    driver,
    properties_of,
)
from launchcfg.runtimes.protocol import Session


def list_devices() -> list[Device]:
    return [device_from_properties(properties_of(each), each) for each in range(device_count())]


def open_session(index: int) -> Session:
    from launchcfg.runtimes.hip_session import HipSession

    device_count()
    return HipSession(index)


def read_memory(address: int, data: memoryview) -> None:
    device_count()
    hip = driver()
    ordinal = ctypes.c_int()
    where = hip.hipPointer_attribute.HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL
    checked(hip.hipPointerGetAttribute, ctypes.addressof(ordinal), where, address)
    with device_set_to(ordinal.value):
        # Not every array says which stream is writing it, so wait for them all.
        checked(hip.hipDeviceSynchronize)
        checked(hip.hipMemcpy, data, address, len(data), hip.hipMemcpyKind.hipMemcpyDeviceToHost)
