"""CUDA and HIP as the host program has loaded them, called through ctypes.

A framework's user need not have cuda-python or hip-python, and a framework may bundle its own
copy of a runtime. Only that copy knows the program's handles, streams and current device.
"""

import ctypes
from abc import ABC, abstractmethod
from ctypes import byref, c_int
from typing import Any

from launchcfg.model.device import Device, Vendor
from launchcfg.model.errors import DeviceUnavailableError

_NOT_FOUND = 500  # The same in both APIs.

_CUDA_INVALID_CONTEXT = 201

_HSA_VERSION_MAJOR = 0  # hsa_system_info_t

_NAME_BYTES = 256


class StartedDriver(ABC):
    """One loaded driver. Until `is_started` says so, nothing else may be called."""

    runtime: str
    vendor: Vendor
    prefix: str
    """What its functions' names begin with."""

    def __init__(self, library: Any) -> None:
        self.library = library
        self.device_count: int | None = None
        """Known once the driver has been seen started."""
        self._devices: dict[int, Device] = {}

    def status(self, function: str, *arguments: Any) -> int:
        """Call a function, named without its prefix. An older driver may lack it."""
        entry = getattr(self.library, self.prefix + function, None)
        return _NOT_FOUND if entry is None else int(entry(*arguments))

    def number(self, function: str, *arguments: Any, kind: Any = c_int) -> int:
        """Call a function that answers in its first argument."""
        answer = kind()
        if status := self.status(function, byref(answer), *arguments):
            raise DeviceUnavailableError(f"{self.prefix}{function} failed with error {status}")
        return int(answer.value or 0)

    def device(self, ordinal: int) -> Device:
        if ordinal not in self._devices:
            self._devices[ordinal] = self._describe(ordinal)
        return self._devices[ordinal]

    @abstractmethod
    def is_started(self) -> bool:
        """Find out, without starting it."""

    @abstractmethod
    def current_ordinal(self) -> int | None:
        """The calling thread's GPU, or `None` if it has none. Safe before the driver starts."""

    @abstractmethod
    def _describe(self, ordinal: int) -> Device: ...


class StartedCuda(StartedDriver):
    """Before `cuInit`, every call of the driver API fails and does nothing."""

    runtime, vendor, prefix = "cuda", "nvidia", "cu"

    def is_started(self) -> bool:
        if self.device_count is None:
            count = c_int()
            if self.status("DeviceGetCount", byref(count)) == 0:
                self.device_count = count.value
        return self.device_count is not None

    def current_ordinal(self) -> int | None:
        ordinal = c_int()
        status = self.library.cuCtxGetDevice(byref(ordinal))
        if status == 0:
            return ordinal.value
        if status != _CUDA_INVALID_CONTEXT:
            return None
        # A thread with no context gets device 0 at its first runtime call, if it is in use.
        flags, active = c_int(), c_int()
        self.status("DevicePrimaryCtxGetState", 0, byref(flags), byref(active))
        return 0 if active.value else None

    def _describe(self, ordinal: int) -> Device:
        from launchcfg.runtimes.cuda import device_from_figures

        name = ctypes.create_string_buffer(_NAME_BYTES)
        self.status("DeviceGetName", name, _NAME_BYTES, ordinal)
        version = c_int()
        self.status("DriverGetVersion", byref(version))
        return device_from_figures(
            ordinal,
            name.value.decode(errors="replace"),
            self.number("DeviceTotalMem_v2", ordinal, kind=ctypes.c_size_t),
            lambda attribute: self.number("DeviceGetAttribute", attribute, ordinal),
            version.value,
        )


class StartedHip(StartedDriver):
    """Any HIP call starts the runtime. HSA, below it, fails until then, so we ask there."""

    runtime, vendor, prefix = "hip", "amd", "hip"

    hsa: Any = None

    def is_started(self) -> bool:
        if self.device_count is None and self.hsa is not None:
            version = ctypes.c_uint16()
            if self.hsa.hsa_system_get_info(_HSA_VERSION_MAJOR, byref(version)) == 0:
                self.take_as_started()
        return self.device_count is not None

    def take_as_started(self) -> None:
        """For when the caller holds one of its handles, which is proof enough."""
        count = c_int()
        self.status("GetDeviceCount", byref(count))
        self.device_count = count.value

    def current_ordinal(self) -> int | None:
        if not self.is_started() or not self.device_count:
            return None
        ordinal = c_int()
        return None if self.library.hipGetDevice(byref(ordinal)) else ordinal.value

    def _describe(self, ordinal: int) -> Device:
        from launchcfg.runtimes.hip_device import PROPERTIES_BYTES, device_from_properties

        properties = ctypes.create_string_buffer(PROPERTIES_BYTES)
        if status := self.status("GetDevicePropertiesR0600", properties, ordinal):
            raise DeviceUnavailableError(
                f"HIP does not describe device {ordinal} (error {status}; it takes ROCm 6.0): "
                "name the device"
            )
        return device_from_properties(properties.raw, ordinal)
