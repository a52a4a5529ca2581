"""AMD's HIP runtime through hip-python: loading it, checking calls and choosing the device."""

import ctypes
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from launchcfg.model.errors import DeviceUnavailableError
from launchcfg.runtimes.hip_device import PROPERTIES_BYTES
from launchcfg.runtimes.protocol import DriverError


def driver() -> Any:
    """The binding's module. Importing it starts nothing."""
    try:
        from hip import hip
    except ImportError:
        raise DeviceUnavailableError(
            "hip-python is not installed: run `pip install 'launchcfg[hip]'`"
        ) from None
    return hip


def device_count() -> int:
    """Start the runtime. With no GPU, this raises."""
    hip = driver()
    try:
        status, count = hip.hipGetDeviceCount()
    except RuntimeError as error:
        # hip-python ends its message with the loader's, as the repr of bytes.
        reason = re.sub(r".*: b['\"](.*)['\"]$", r"\1", str(error))
        raise DeviceUnavailableError(
            f"AMD's HIP runtime does not load ({reason}): install ROCm 6.0 or later, and set "
            "ROCM_PATH if it is not in /opt/rocm"
        ) from None
    if status == hip.hipError_t.hipErrorNoDevice or (not status and count == 0):
        raise DeviceUnavailableError(
            "AMD's HIP runtime sees no GPU: check rocminfo, access to /dev/kfd, "
            "HIP_VISIBLE_DEVICES and ROCR_VISIBLE_DEVICES"
        )
    if status:
        raise DeviceUnavailableError(f"AMD's HIP runtime does not start: {status.name}")
    return int(count)


def checked(function: Callable[..., Any], *arguments: Any) -> Any:
    """The value that a call returned after its status, or the values if there are several."""
    try:
        status, *values = function(*arguments)
    except RuntimeError:
        # hip-python looks each function up when it is first called.
        raise DriverError(
            f"the HIP runtime has no {function.__name__}: install ROCm 6.0 or later"
        ) from None
    if status:
        # HIP also keeps the error, and the host program's next check would take it for its own.
        with suppress(RuntimeError):
            driver().hipGetLastError()
        raise DriverError(f"{status.name} in {function.__name__}")
    return values[0] if len(values) == 1 else tuple(values)


def optional(function: Callable[..., Any], *arguments: Any) -> Any:
    """Like `checked`, but `None` where this runtime lacks the function or refuses the call."""
    try:
        return checked(function, *arguments)
    except DriverError:
        return None


def properties_of(ordinal: int) -> bytes:
    properties = checked(driver().hipGetDeviceProperties, ordinal)
    return ctypes.string_at(int(properties), PROPERTIES_BYTES)


@contextmanager
def device_set_to(ordinal: int) -> Iterator[None]:
    hip = driver()
    previous = optional(hip.hipGetDevice) or 0
    if previous != ordinal:
        checked(hip.hipSetDevice, ordinal)
    try:
        yield
    finally:
        if previous != ordinal:
            optional(hip.hipSetDevice, previous)
