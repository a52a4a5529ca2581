"""Launching and timing on one OpenCL device.

Each launch is timed by its own profiling event, from its start on the device to its end, so the
host's launch overhead is never counted.
"""

import struct
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from launchcfg.model.code import Image, Source
from launchcfg.model.kernel import Kernel
from launchcfg.runtimes.opencl_devices import binding
from launchcfg.runtimes.opencl_programs import built_program
from launchcfg.runtimes.opencl_vendors import cache_bounds
from launchcfg.runtimes.protocol import (
    SHARED_MEMORY_WORD,
    Buffer,
    Call,
    DriverError,
    LaunchRefusedError,
    Session,
    SharedMemory,
)

_POLL_SECONDS = 0.001

_DIRTYING_THREADS = 64
_DIRTYING_BLOCKS_PER_UNIT = 16
# A driver keeps a little of the local memory for itself.
_RESERVED_SHARED_BYTES = 1024
_MOST_DIRTIED_BYTES = 1 << 18
# Each of a CPU driver's threads has its own local memory, and on a busy machine one thread may run
# every block. So the first blocks wait, for a limited time, until `awaited` of them have begun.
_DIRTYING_SOURCE = b"""
kernel void dirty_shared(
    volatile local uint* room, uint bytes, uint word, uint awaited, volatile global uint* begun)
{
    if (awaited && !get_local_id(0)) {
        atomic_inc(begun);
        for (uint polls = 0; *begun < awaited && polls < 1 << 28; polls++);
        atomic_max(begun, awaited);
    }
    for (uint at = get_local_id(0); 4 * at < bytes; at += get_local_size(0))
        room[at] = word + 4 * at;
}
"""


class OpenclSession(Session):
    def __init__(self, native: Any) -> None:
        self._cl = cl = binding()
        self._device = native
        self._views: dict[Buffer, Any] = {}
        with self._checked():
            self._context = cl.Context([native])
            profiling = cl.command_queue_properties.PROFILING_ENABLE
            self._queue = cl.CommandQueue(self._context, properties=profiling)
        self.free_bytes = native.global_mem_size
        self.max_buffer_bytes = native.max_mem_alloc_size
        self.cache = cache_bounds(native)

    def load(self, kernel: Kernel, code: Image) -> Any:
        program = built_program(self._context, self._device, code)
        with self._checked():
            return self._cl.Kernel(program, kernel.name)

    def dirty_shared_memory(self) -> None:
        self.clear(self._begun_count)
        self._launch(self._dirtying)

    def allocate(self, size_bytes: int) -> Buffer:
        with self._checked():
            flags = self._cl.mem_flags.READ_WRITE
            return Buffer(self._cl.Buffer(self._context, flags, size_bytes), size_bytes)

    def free(self, buffer: Buffer) -> None:
        with self._checked():
            self._queue.finish()
            for part in [part for part in self._views if part.allocation is buffer.allocation]:
                self._views.pop(part).release()
            buffer.allocation.release()

    def write(self, buffer: Buffer, data: memoryview) -> None:
        self._copy(buffer.allocation, data, dst_offset=buffer.offset_bytes)

    def read(self, buffer: Buffer, data: memoryview) -> None:
        self._copy(data, buffer.allocation, src_offset=buffer.offset_bytes)

    def copy(self, target: Buffer, source: Buffer) -> None:
        offsets = {"src_offset": source.offset_bytes, "dst_offset": target.offset_bytes}
        self._copy(target.allocation, source.allocation, byte_count=source.size_bytes, **offsets)

    def clear(self, buffer: Buffer) -> None:
        extent = buffer.offset_bytes, buffer.size_bytes
        zero = bytes(1 if (buffer.offset_bytes | buffer.size_bytes) % 4 else 4)
        with self._checked():
            self._cl.enqueue_fill_buffer(self._queue, buffer.allocation, zero, *extent)

    def run(self, call: Call, started: Callable[[], None]) -> float:
        event = self._launch(call)
        with self._checked():
            self._queue.flush()
            # PoCL compiles for each new block size before it reports the launch as running. GPU
            # drivers compile nothing here, and some never report that state.
            if self._device.type & self._cl.device_type.CPU:
                while event.command_execution_status > self._cl.command_execution_status.RUNNING:
                    time.sleep(_POLL_SECONDS)
        started()
        return self._duration_us([event])

    def time(self, batch: Any, before: Callable[[], None]) -> float:
        before()
        return self._duration_us([self._launch(call) for call in batch])

    def close(self) -> None:
        self._views.clear()

    @cached_property
    def _begun_count(self) -> Buffer:
        return self.allocate(4)

    @cached_property
    def _dirtying(self) -> Call:
        device, source = self._device, Source(language="opencl", content=_DIRTYING_SOURCE)
        size_bytes = min(device.local_mem_size - _RESERVED_SHARED_BYTES, _MOST_DIRTIED_BYTES)
        awaited = device.max_compute_units if device.type & self._cl.device_type.CPU else 0
        values = [struct.pack("=I", each) for each in (size_bytes, SHARED_MEMORY_WORD, awaited)]
        with self._checked():
            function = self._cl.Kernel(built_program(self._context, device, source), "dirty_shared")
        return Call(
            function=function,
            threads=(min(_DIRTYING_THREADS, device.max_work_group_size), 1, 1),
            blocks=(_DIRTYING_BLOCKS_PER_UNIT * device.max_compute_units, 1, 1),
            arguments=(SharedMemory(size_bytes), *values, self._begun_count),
        )

    def _launch(self, call: Call) -> Any:
        cl = self._cl
        threads = call.threads[: call.dimensions]
        size = tuple(each * blocks for each, blocks in zip(threads, call.blocks, strict=False))
        block = None if call.driver_chooses_block else threads
        try:
            for position, argument in enumerate(call.arguments):
                call.function.set_arg(position, self._native(argument))
            return cl.enqueue_nd_range_kernel(self._queue, call.function, size, block)
        except cl.Error as error:
            raise LaunchRefusedError(str(error)) from None

    def _native(self, argument: Buffer | SharedMemory | bytes) -> Any:
        if isinstance(argument, SharedMemory):
            return self._cl.LocalMemory(argument.size_bytes)
        if isinstance(argument, bytes):
            return argument
        if argument not in self._views:
            # A region cannot be empty. What follows an empty buffer is its guard zone.
            size_bytes = argument.size_bytes or 1
            self._views[argument] = argument.allocation.get_sub_region(
                argument.offset_bytes, size_bytes
            )
        return self._views[argument]

    def _duration_us(self, events: Sequence[Any]) -> float:
        with self._checked():
            self._cl.wait_for_events(events)
            return float(sum(event.profile.end - event.profile.start for event in events)) / 1000

    def _copy(self, target: Any, source: Any, **extent: int) -> None:
        with self._checked():
            self._cl.enqueue_copy(self._queue, target, source, **extent)

    @contextmanager
    def _checked(self) -> Iterator[None]:
        try:
            yield
        except self._cl.Error as error:
            raise DriverError(str(error)) from None
