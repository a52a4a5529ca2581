"""From a framework's device object, or a bare index, to an address such as `cuda:1`."""

import numbers
import sys
from typing import Any

from launchcfg.frameworks.protocol import packages_of
from launchcfg.model.errors import DeviceUnavailableError, InputError
from launchcfg.model.integers import whole_number
from launchcfg.runtimes.attached import attached_devices
from launchcfg.runtimes.current import started_driver

_INDEXED_RUNTIMES = ("cuda", "hip")


def torch_runtime() -> str:
    """PyTorch says `cuda` on AMD's GPUs too."""
    version = getattr(sys.modules.get("torch"), "version", None)
    return "hip" if getattr(version, "hip", None) else "cuda"


def cupy_runtime() -> str:
    return "hip" if sys.modules["cupy"].cuda.runtime.is_hip else "cuda"


def address_of(given: Any) -> str:
    match packages_of(given)[0], type(given).__name__:
        case "torch", "device" if given.type == "cuda":
            return _of_torch(given.index)
        case "warp", "Device" if given.is_cuda:
            return f"cuda:{given.ordinal}"
        case "torch" | "warp", "device" | "Device":
            raise InputError(
                f"{given} is no CUDA or HIP device: name a GPU such as 'h100', or an attached "
                "device such as 'opencl:0'"
            )
        case "cupy", "Device":
            return f"{cupy_runtime()}:{given.id}"
        case "cuda", "Device":
            return f"cuda:{given.device_id}"
    if isinstance(given, bool) or not isinstance(given, numbers.Integral):
        raise InputError(
            "a device is a name such as 'h100' or 'cuda:0', a GPU's index, or a device object of "
            f"PyTorch, CuPy, Warp or cuda.core, not {given!r:.60}"
        )
    index = whole_number(given, "a GPU's index")
    return f"{_runtime_in_use(index)}:{index}"


def _of_torch(index: int | None) -> str:
    runtime = torch_runtime()
    if started_driver(runtime) is None and sys.modules["torch"].cuda.is_available():
        # Through PyTorch, which needs no binding and may bundle a runtime of its own.
        sys.modules["torch"].cuda.init()
    if index is None and (driver := started_driver(runtime)):
        index = driver.current_ordinal()
    return f"{runtime}:{index or 0}"


def _runtime_in_use(index: int) -> str:
    """The one that the program has started, or else the first that has a GPU."""
    for runtime in _INDEXED_RUNTIMES:
        if started_driver(runtime):
            return runtime
    found, missing = attached_devices(_INDEXED_RUNTIMES)
    if not found:
        reasons = "".join(f"\n  {runtime}: {reason}" for runtime, reason in missing.items())
        raise DeviceUnavailableError(f"there is no CUDA or HIP device {index}{reasons}")
    return found[0].runtime or ""
