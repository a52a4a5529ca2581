"""A CUDA driver that the program under test has started: two GPUs, and an invented clock.

It answers through the same ctypes arguments as libcuda. Its figures for functions are those that
driver 580 gives on an H100.
"""

import ctypes
import threading
from collections import defaultdict
from types import SimpleNamespace

import pytest

from launchcfg.api import call_cache
from launchcfg.frameworks import adapting
from launchcfg.runtimes import current, launch_timers, loaded_libraries

NOT_INITIALIZED, INVALID_CONTEXT, INVALID_HANDLE, NOT_READY = 3, 201, 400, 600
GPUS = (
    (b"NVIDIA H100 80GB HBM3", {16: 132, 75: 9, 76: 0}),
    (b"NVIDIA A100-SXM4-40GB", {16: 108, 75: 8, 76: 0}),
)


def _answer(reference, value):
    reference._obj.value = value
    return 0


class StartedCuda:
    def __init__(self):
        self.started = True
        self.thread = threading.local()
        self.thread.gpu = 0
        self.functions = {}
        self.events = {}
        self.events_made = 0
        self.queued_until_us = defaultdict(float)
        self.done_until_us = {}
        self.event_us = 0.0
        self.host_us = 0.0
        self.capturing = set()
        self.capture_mode = 0

    def load(self, name, *, kind="Func", handle=None, parameters=((0, 8), (8, 8), (16, 4)), **more):
        """Return a handle. The defaults are those of examples/vcopy.cubin."""
        figures = {"threads": 1024, "shared": 0, "registers": 10, "cluster": 0, "sm": 90} | more
        attributes = dict(zip((0, 1, 4, 11, 6), figures.values(), strict=True))
        handle = handle or 0x10000 + 0x100 * len(self.functions)
        self.functions[handle] = kind, name.encode(), attributes, parameters
        return handle

    def launch(self, duration_us, *, waits=True, stream=0):
        self.queued_until_us[stream] += duration_us
        if waits:
            self.synchronize()

    def synchronize(self):
        self.done_until_us = dict(self.queued_until_us)

    def cuDeviceGetCount(self, count):
        return _answer(count, len(GPUS)) if self.started else NOT_INITIALIZED

    def cuCtxGetDevice(self, ordinal):
        if not self.started:
            return NOT_INITIALIZED
        return _answer(ordinal, self.thread.gpu) if hasattr(self.thread, "gpu") else INVALID_CONTEXT

    def cuDevicePrimaryCtxGetState(self, ordinal, flags, active):
        return _answer(active, 1)

    def cuDeviceGetName(self, name, size, ordinal):
        name.value = GPUS[ordinal][0]
        return 0

    def cuDeviceTotalMem_v2(self, size, ordinal):
        return _answer(size, 80 << 30)

    def cuDeviceGetAttribute(self, value, attribute, ordinal):
        return _answer(value, GPUS[ordinal][1][attribute])

    def _attribute(self, kind, value, attribute, handle):
        found = self.functions.get(handle.value)
        if found is None or found[0] != kind:
            return INVALID_HANDLE
        return _answer(value, found[2].get(attribute, 0))

    def cuFuncGetAttribute(self, value, attribute, handle):
        return self._attribute("Func", value, attribute, handle)

    def cuKernelGetAttribute(self, value, attribute, handle, ordinal):
        return self._attribute("Kernel", value, attribute, handle)

    def cuFuncGetName(self, name, handle):
        return _answer(name, self.functions[handle.value][1])

    def cuFuncGetParamInfo(self, handle, index, offset, size):
        parameters = self.functions[handle.value][3]
        if index.value >= len(parameters):
            return 1
        _answer(offset, parameters[index.value][0])
        return _answer(size, parameters[index.value][1])

    cuKernelGetName, cuKernelGetParamInfo = cuFuncGetName, cuFuncGetParamInfo

    def cuKernelGetLibrary(self, library, handle):
        return _answer(library, handle.value + 8)

    def cuStreamIsCapturing(self, stream, state):
        return _answer(state, (stream.value or 0) in self.capturing)

    def cuThreadExchangeStreamCaptureMode(self, mode):
        self.capture_mode, mode._obj.value = mode._obj.value, self.capture_mode
        return 0

    def cuEventCreate(self, event, flags):
        self.events_made += 1
        self.events[self.events_made] = None
        return _answer(event, self.events_made)

    def cuEventRecord(self, event, stream):
        assert (stream.value or 0) not in self.capturing, "the event went into the graph"
        stream = stream.value or 0
        if self.queued_until_us[stream] <= self.host_us:  # An idle stream follows the host.
            self.queued_until_us[stream] = self.done_until_us[stream] = self.host_us
        self.events[event.value] = stream, self.queued_until_us[stream]
        self.queued_until_us[stream] += self.event_us
        return 0

    def cuEventQuery(self, event):
        assert not self.capturing or self.capture_mode == 2, "the query ruined the capture"
        stream, time_us = self.events[event.value]
        return NOT_READY if time_us > self.done_until_us.get(stream, 0) else 0

    def cuEventElapsedTime(self, milliseconds, start, end):
        elapsed_us = self.events[end.value][1] - self.events[start.value][1]
        return _answer(milliseconds, elapsed_us / 1000)

    def cuEventDestroy_v2(self, event):
        del self.events[event.value]
        return 0


@pytest.fixture(name="cuda")
def started_cuda(monkeypatch):
    driver = StartedCuda()
    found = {"libcuda": driver}, ctypes.c_void_p()
    monkeypatch.setattr(loaded_libraries, "find_loaded", lambda stems: found)
    monkeypatch.setattr(current, "_libraries_changed", True)
    monkeypatch.setattr(current, "_drivers", {})
    monkeypatch.setattr(current, "_fixed_place", None)
    clock = SimpleNamespace(perf_counter=lambda: driver.host_us / 1e6)
    monkeypatch.setattr(launch_timers, "time", clock)
    yield driver
    adapting._remembered.clear()
    call_cache.FOREIGN_CALLS.clear()
