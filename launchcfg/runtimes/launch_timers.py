"""Timing a program's own launches by device events, without ever waiting for the device."""

import sys
from ctypes import byref, c_float, c_int, c_void_p
from typing import Any

from launchcfg.model.errors import DeviceUnavailableError, InputError
from launchcfg.model.integers import whole_number
from launchcfg.runtimes.current import lost_to_fork
from launchcfg.runtimes.started_drivers import StartedDriver

# The same in CUDA and HIP.
_NOT_READY = 600
_CAPTURE_MODE_RELAXED = 2

_CL_COMPLETE = 0
_CL_QUEUE_PROFILING_ENABLE = 2


def stream_address(stream: Any) -> int:
    """Of a stream from CuPy, Numba, cuda.core, PyTorch, PyCUDA or the bindings, or an address."""
    if hasattr(stream, "__cuda_stream__"):
        protocol = stream.__cuda_stream__
        return int((protocol() if callable(protocol) else protocol)[1])
    for name in ("ptr", "cuda_stream", "handle"):
        if hasattr(stream, name):
            stream = getattr(stream, name)
            break
    if isinstance(stream, c_void_p):
        return stream.value or 0
    if type(stream).__name__ in ("CUstream", "cudaStream_t", "ihipStream_t"):
        return int(stream)
    return whole_number(stream, "a stream that is no framework's object")


def is_capturing(driver: StartedDriver, stream: int) -> bool:
    """Also true where the driver refuses, as for the default stream while another is captured."""
    state = c_int()
    return bool(driver.status("StreamIsCapturing", c_void_p(stream), byref(state)) or state.value)


class StreamTimer:
    """A CUDA or HIP event on either side of a launch. Making one records the first."""

    def __init__(self, driver: StartedDriver, stream: int) -> None:
        self._driver = driver
        self._stream = c_void_p(stream)
        self._events: list[c_void_p] = []
        create = "EventCreate" if driver.runtime == "cuda" else "EventCreateWithFlags"
        for _ in range(2):
            self._events.append(c_void_p(driver.number(create, 0, kind=c_void_p)))
        if status := driver.status("EventRecord", self._events[0], self._stream):
            raise DeviceUnavailableError(f"{driver.prefix}EventRecord failed with error {status}")

    def stop(self) -> bool:
        return self._driver.status("EventRecord", self._events[1], self._stream) == 0

    def elapsed_us(self) -> float | None:
        """`None` while the device is not through, and 0 if there will be no time."""
        driver = self._driver
        if lost_to_fork(driver.runtime):
            return 0.0
        # In the default mode, a query from any thread ruins a graph capture on any stream.
        mode = c_int(_CAPTURE_MODE_RELAXED)
        driver.status("ThreadExchangeStreamCaptureMode", byref(mode))
        milliseconds = c_float()
        status = driver.status("EventQuery", self._events[1]) or driver.status(
            "EventElapsedTime", byref(milliseconds), *self._events
        )
        driver.status("ThreadExchangeStreamCaptureMode", byref(mode))
        if status == _NOT_READY:
            return None
        return 0.0 if status else milliseconds.value * 1000

    def __del__(self) -> None:
        # At exit the context may be gone already, and its events with it.
        if not sys.is_finalizing() and not lost_to_fork(self._driver.runtime):
            destroy = "EventDestroy_v2" if self._driver.runtime == "cuda" else "EventDestroy"
            for event in self._events:
                self._driver.status(destroy, event)


class OpenClTimer:
    """The event of the launch itself, which holds its start and end."""

    def __init__(self, event: Any) -> None:
        queue = getattr(event, "command_queue", None)
        if queue is None:
            raise InputError(f"record takes the pyopencl event of the launch, not {event!r:.60}")
        if not queue.properties & _CL_QUEUE_PROFILING_ENABLE:
            raise InputError(
                "the queue does not time its launches: make it with "
                "properties=pyopencl.command_queue_properties.PROFILING_ENABLE"
            )
        self._event = event

    def elapsed_us(self) -> float | None:
        """As `StreamTimer.elapsed_us`."""
        status = self._event.command_execution_status
        if status > _CL_COMPLETE:
            return None
        if status < _CL_COMPLETE:
            return 0.0
        profile = self._event.profile
        return max(int(profile.end) - int(profile.start), 0) / 1000
