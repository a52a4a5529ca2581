"""NVIDIA's driver API through cuda-python: loading it, checking calls and borrowing contexts."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from launchcfg.model.errors import DeviceUnavailableError
from launchcfg.runtimes.protocol import DriverError

# By CUcomputemode.
_COMPUTE_MODES = {
    2: ". Its compute mode is prohibited, which `nvidia-smi -c` changes",
    3: ". Its compute mode is exclusive-process, so only one process can use it. If that is your "
    "own program, sweep a kernel that it has loaded with in_process=True, or sweep before it "
    "starts the GPU",
}


def driver() -> Any:
    """The binding's module. Importing it starts nothing."""
    try:
        from cuda.bindings import driver as module
    except ImportError:
        raise DeviceUnavailableError(
            "cuda-python is not installed: run `pip install 'launchcfg[cuda]'`"
        ) from None
    return module


def started_driver() -> Any:
    cuda = driver()
    try:
        (status,) = cuda.cuInit(0)
    except (RuntimeError, OSError):
        raise DeviceUnavailableError(
            "NVIDIA's driver (libcuda) was not found: install it, or give the container the GPU"
        ) from None
    if status == cuda.CUresult.CUDA_ERROR_NO_DEVICE:
        raise DeviceUnavailableError(
            "NVIDIA's driver sees no GPU: check nvidia-smi and CUDA_VISIBLE_DEVICES"
        )
    if status:
        raise DeviceUnavailableError(f"NVIDIA's driver does not start: {describe(status)}")
    return cuda


def checked(result: tuple[Any, ...]) -> Any:
    """The value that a call returned after its status, or the values if there are several."""
    status, *values = result
    if status:
        raise DriverError(describe(status))
    return values[0] if len(values) == 1 else tuple(values)


def describe(status: Any) -> str:
    failed, text = driver().cuGetErrorString(status)
    return str(status.name) if failed else f"{text.decode()} ({status.name})"


def device_attribute(device: Any, name: str) -> int:
    cuda = driver()
    attribute = getattr(cuda.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
    return int(checked(cuda.cuDeviceGetAttribute(attribute, device)))


@contextmanager
def pushed(context: Any) -> Iterator[None]:
    cuda = driver()
    checked(cuda.cuCtxPushCurrent(context))
    try:
        yield
    finally:
        cuda.cuCtxPopCurrent()


@contextmanager
def context_on(ordinal: int) -> Iterator[None]:
    """Work in the thread's current context if it is on that device, else in the primary one."""
    cuda = driver()
    device = checked(cuda.cuDeviceGet(ordinal))
    status, current = cuda.cuCtxGetDevice()
    if not status and int(current) == int(device):
        yield
        return
    status, context = cuda.cuDevicePrimaryCtxRetain(device)
    if status:
        mode = _COMPUTE_MODES.get(device_attribute(device, "COMPUTE_MODE"), "")
        raise DriverError(f"cuda:{ordinal} gives no context: {describe(status)}{mode}")
    try:
        with pushed(context):
            yield
    finally:
        cuda.cuDevicePrimaryCtxRelease(device)
