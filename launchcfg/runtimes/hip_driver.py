"""AMD's HIP runtime through hip-python: loading it, checking calls and choosing the device."""

import ctypes
import importlib.util
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from launchcfg.model.errors import DeviceUnavailableError
from launchcfg.runtimes.current import loaded_driver
from launchcfg.runtimes.hip_device import PROPERTIES_BYTES
from launchcfg.runtimes.protocol import DriverError

_PATH_LOCK = threading.Lock()


def driver() -> Any:
    """The binding's module. Importing it starts nothing."""
    try:
        from hip import hip
    except ImportError:
        raise DeviceUnavailableError(
            "hip-python is not installed: run `pip install 'launchcfg[hip]'`"
        ) from None
    if hip.__name__ != "rocm.bindings.hip":  # Where it has lived since 10.0.
        raise DeviceUnavailableError(
            "this hip-python is older than 10.0: run `pip install --upgrade hip-python`, which "
            "also works with ROCm 6 and 7"
        )
    return hip


def device_count() -> int:
    """Start the runtime. With no GPU, this raises."""
    hip = driver()
    try:
        with _choosing_the_runtime():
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


@contextmanager
def _choosing_the_runtime() -> Iterator[None]:
    """Have hip-python's first call open the copy of the runtime that the program uses.

    Left alone it opens ROCm's, but PyTorch's wheels bundle another, and one copy does not know
    the memory or the functions of the other. hip-python has no setting for this.
    """
    from rocm.bindings.util import paths

    with _PATH_LOCK:
        usual = paths.get_library_path

        def chosen(name: str, *more: Any) -> Any:
            path = usual(name, *more)
            if name != "amdhip64":
                return path
            if loaded := loaded_driver("hip"):
                return os.fsencode(loaded.library._name)
            return path if os.path.isabs(path) else _runtime_of_pytorch() or path

        paths.get_library_path = chosen
        try:
            yield
        finally:
            paths.get_library_path = usual


def _runtime_of_pytorch() -> bytes | None:
    """For a machine with no ROCm but that in PyTorch's wheel. This does not import PyTorch."""
    spec = importlib.util.find_spec("torch")
    path = spec and spec.origin and Path(spec.origin).parent / "lib" / "libamdhip64.so"
    return os.fsencode(path) if path and path.exists() else None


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
