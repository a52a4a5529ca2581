"""Timing a program's own launches by device events, without ever waiting for the device."""

import sys
import time
from ctypes import byref, c_float, c_int, c_void_p
from typing import Any

from launchcfg.model.errors import DeviceUnavailableError, InputError
from launchcfg.model.integers import whole_number
from launchcfg.runtimes.current import lost_to_fork
from launchcfg.runtimes.started_drivers import StartedDriver

# The same in CUDA and HIP.
_NOT_READY = 600
_CAPTURE_MODE_RELAXED = 2

HIP_TIMING_EVENT = 0x2000_0000
"""hipEventDisableSystemFence: without it, each event writes back and empties the caches."""

# How far the device's time between two events strays from the host's, on an empty stream.
_HOST_JITTER_US, _HOST_JITTER_SHARE = 3.0, 0.1
# A block that took longer than any call to launch has waited for its kernel, and so does time it.
_LONGEST_LAUNCH_CALL_US = 250.0

_CL_COMPLETE = 0
_CL_COMMAND_NDRANGE_KERNEL = 0x11F0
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
        is_cuda = driver.runtime == "cuda"
        create = ("EventCreate", 0) if is_cuda else ("EventCreateWithFlags", HIP_TIMING_EVENT)
        for _ in range(2):
            self._events.append(c_void_p(driver.number(*create, kind=c_void_p)))
        if status := driver.status("EventRecord", self._events[0], self._stream):
            raise DeviceUnavailableError(f"{driver.prefix}EventRecord failed with error {status}")
        self._began = time.perf_counter()
        self._host_us = 0.0
        self._was_backlogged = False

    def stop(self) -> bool:
        status = self._driver.status("EventRecord", self._events[1], self._stream)
        self._host_us = (time.perf_counter() - self._began) * 1e6
        self._was_backlogged = self._query("EventQuery", self._events[0]) == _NOT_READY
        return status == 0

    def elapsed_us(self) -> float | None:
        """`None` while the device is not through, and 0 if there will be no time."""
        if lost_to_fork(self._driver.runtime):
            return 0.0
        milliseconds = c_float()
        status = self._query("EventQuery", self._events[1]) or self._query(
            "EventElapsedTime", byref(milliseconds), *self._events
        )
        if status == _NOT_READY:
            return None
        return 0.0 if status else milliseconds.value * 1000

    def is_hosts_time(self, elapsed_us: float) -> bool:
        """Whether the stream just followed the host from one event to the other.

        Then the launch went to another stream, or was over before the call that made it.
        """
        if self._was_backlogged or elapsed_us > _LONGEST_LAUNCH_CALL_US:
            return False
        return abs(elapsed_us - self._host_us) <= _HOST_JITTER_US + _HOST_JITTER_SHARE * elapsed_us

    def _query(self, function: str, *arguments: Any) -> int:
        # In the default mode, a query from any thread ruins a graph capture on any stream.
        mode = c_int(_CAPTURE_MODE_RELAXED)
        self._driver.status("ThreadExchangeStreamCaptureMode", byref(mode))
        status = self._driver.status(function, *arguments)
        self._driver.status("ThreadExchangeStreamCaptureMode", byref(mode))
        return status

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
        if status < _CL_COMPLETE or self._event.command_type != _CL_COMMAND_NDRANGE_KERNEL:
            return 0.0
        profile = self._event.profile
        return max(int(profile.end) - int(profile.start), 0) / 1000
