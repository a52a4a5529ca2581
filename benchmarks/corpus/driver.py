"""The few CUDA driver calls that recording needs.

It shares no code with launchcfg's own runtimes, so that a recording can check a sweep.
"""

import ctypes
from collections.abc import Sequence
from ctypes import byref, c_float, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

from benchmarks.corpus.launches import Geometry
from launchcfg.model.integers import as_shape

_UNITS_ATTRIBUTE = 16
_MAX_THREADS_ATTRIBUTE = 0
_MAX_DYNAMIC_SHARED_ATTRIBUTE = 8
_DEFAULT_SHARED_BYTES = 48 * 1024


class DriverError(RuntimeError):
    pass


class Gpu:
    """The first CUDA device, with one stream."""

    def __init__(self) -> None:
        self._cuda = ctypes.CDLL("libcuda.so.1")
        self.call("cuInit", 0)
        self.call("cuCtxSetCurrent", self._made("cuDevicePrimaryCtxRetain", 0))
        self._stream = self._made("cuStreamCreate", 0)
        self._events: list[c_void_p] = []
        self.units = self._number("cuDeviceGetAttribute", _UNITS_ATTRIBUTE, 0)
        name = ctypes.create_string_buffer(128)
        self.call("cuDeviceGetName", name, len(name), 0)
        self.name = name.value.decode()

    def call(self, function: str, *arguments: Any) -> None:
        status = getattr(self._cuda, function)(*arguments)
        if status:
            raise DriverError(f"{function} failed with CUDA error {status}")

    def _made(self, function: str, *arguments: Any) -> c_void_p:
        handle = c_void_p()
        self.call(function, byref(handle), *arguments)
        return handle

    def _number(self, function: str, *arguments: Any) -> int:
        number = c_int()
        self.call(function, byref(number), *arguments)
        return number.value

    def allocate(self, size_bytes: int) -> int:
        return self._made("cuMemAlloc_v2", c_size_t(size_bytes)).value or 0

    def read(self, address: int, size_bytes: int) -> bytes:
        self.wait()
        copy = ctypes.create_string_buffer(size_bytes)
        self.call("cuMemcpyDtoH_v2", copy, c_uint64(address), c_size_t(size_bytes))
        return copy.raw

    def load(self, cubin: bytes) -> c_void_p:
        return self._made("cuModuleLoadData", cubin)

    def function(self, module: c_void_p, name: str, most_shared_bytes: int = 0) -> c_void_p:
        function = self._made("cuModuleGetFunction", module, name.encode())
        if most_shared_bytes > _DEFAULT_SHARED_BYTES:
            attribute = _MAX_DYNAMIC_SHARED_ATTRIBUTE
            self.call("cuFuncSetAttribute", function, attribute, most_shared_bytes)
        return function

    def resident_blocks(self, function: c_void_p, threads: int, shared_bytes: int) -> int:
        """Over the whole device; 0 if the block cannot launch."""
        if threads > self._number("cuFuncGetAttribute", _MAX_THREADS_ATTRIBUTE, function):
            return 0
        call = "cuOccupancyMaxActiveBlocksPerMultiprocessor"
        return self.units * self._number(call, function, threads, c_size_t(shared_bytes))

    def launch(
        self,
        function: c_void_p,
        geometry: Geometry,
        shared_bytes: int,
        values: Sequence[Any],
        repeats: int = 1,
    ) -> None:
        pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
        sizes = (*as_shape(geometry[1]), *as_shape(geometry[0]), shared_bytes)
        for _ in range(repeats):
            self.call("cuLaunchKernel", function, *sizes, self._stream, pointers, None)

    def begin_graph(self) -> None:
        self.call("cuStreamBeginCapture_v2", self._stream, 0)

    def end_graph(self) -> c_void_p:
        graph = c_void_p()
        self.call("cuStreamEndCapture", self._stream, byref(graph))
        ready = self._made("cuGraphInstantiateWithFlags", graph, c_uint64(0))
        self.call("cuGraphDestroy", graph)
        self.call("cuGraphUpload", ready, self._stream)
        return ready

    def replay(self, graph: c_void_p) -> None:
        self.call("cuGraphLaunch", graph, self._stream)

    def mark(self, index: int) -> None:
        """Record the event of that number."""
        while len(self._events) <= index:
            self._events.append(self._made("cuEventCreate", 0))
        self.call("cuEventRecord", self._events[index], self._stream)

    def elapsed_us(self, start: int, end: int) -> float:
        milliseconds = c_float()
        self.call("cuEventElapsedTime", byref(milliseconds), self._events[start], self._events[end])
        return 1000 * milliseconds.value

    def wait(self) -> None:
        self.call("cuStreamSynchronize", self._stream)
