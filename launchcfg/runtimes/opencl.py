"""The OpenCL runtime: Intel GPUs, and any other device that pyopencl sees."""

from launchcfg.model.device import Device
from launchcfg.model.errors import DeviceUnavailableError
from launchcfg.runtimes.opencl_devices import described, native_devices
from launchcfg.runtimes.protocol import Session


def list_devices() -> list[Device]:
    return [described(native, f"opencl:{at}") for at, native in enumerate(native_devices())]


def open_session(index: int) -> Session:
    from launchcfg.runtimes.opencl_session import OpenclSession

    return OpenclSession(native_devices()[index])


def read_memory(address: int, data: memoryview) -> None:
    raise DeviceUnavailableError("OpenCL memory has no address: pass the pyopencl array itself")
