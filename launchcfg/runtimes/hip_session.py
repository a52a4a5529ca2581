"""Launching and timing on one AMD GPU, in the default stream.

A batch is queued, with its two events, while the stream waits for a word of memory to change, so
the device never waits for the host between the events.
"""

import ctypes
import struct
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any

from launchcfg.binaries.reading import read_contents
from launchcfg.compilers.compiling import compile_with_notes
from launchcfg.model.code import Image, Source
from launchcfg.model.errors import LaunchcfgError
from launchcfg.model.kernel import Kernel
from launchcfg.runtimes.hip_device import cache_bounds, device_from_properties
from launchcfg.runtimes.hip_driver import checked, device_set_to, driver, optional, properties_of
from launchcfg.runtimes.launch_timers import HIP_TIMING_EVENT
from launchcfg.runtimes.packed_arguments import PackedArguments, address_of
from launchcfg.runtimes.protocol import (
    SHARED_MEMORY_WORD,
    Buffer,
    Call,
    DriverError,
    LaunchRefusedError,
    Session,
)

# HIP blocks in a launch call once its queue or argument pool is full, which a held stream would
# never relieve.
_HOLD_LIMIT_SECONDS = 0.05

_DIRTYING_THREADS = 256
_DIRTYING_BLOCKS_PER_UNIT = 4
_DIRTYING_SOURCE = b"""
#include <hip/hip_runtime.h>
extern "C" __global__ void dirty_shared(unsigned bytes, unsigned word)
{
    extern __shared__ unsigned room[];
    for (unsigned at = threadIdx.x; 4 * at < bytes; at += blockDim.x)
        ((volatile unsigned*)room)[at] = word + 4 * at;
}
"""


class HipSession(Session):
    def __init__(self, index: int) -> None:
        self._hip = hip = driver()
        self._allocations: set[int] = set()
        # HIP reads a module's bytes again when it first launches from it.
        self._code: list[bytes] = []
        self._modules: dict[int, Any] = {}
        with ExitStack() as cleanup:
            self._cleanup = cleanup
            cleanup.enter_context(device_set_to(index))
            properties = properties_of(index)
            self.cache = cache_bounds(properties)
            self._device = device_from_properties(properties, index)
            total_bytes = self._device.memory_bytes
            free_bytes, _ = optional(hip.hipMemGetInfo) or (total_bytes, None)
            self.free_bytes = self.max_buffer_bytes = int(free_bytes or 0)
            self._start, self._stop = self._event(), self._event()
            self._gate = self._signal()
            self._cleanup = cleanup.pop_all()

    def load(self, kernel: Kernel, code: Image) -> Any:
        assert kernel.name is not None
        self._code.append(code.read())
        try:
            module = checked(self._hip.hipModuleLoadData, self._code[-1])
        except DriverError as error:
            raise DriverError(
                f"the HIP runtime cannot load the {kernel.target} module ({error}): "
                "it may be built for another GPU, or by a compiler newer than the runtime"
            ) from None
        self._cleanup.callback(optional, self._hip.hipModuleUnload, module)
        function = int(checked(self._hip.hipModuleGetFunction, module, kernel.name.encode()))
        self._modules[function] = module
        return function

    def variable(self, function: Any, symbol: str) -> Buffer:
        found = checked(self._hip.hipModuleGetGlobal, self._modules[function], symbol.encode())
        return Buffer(int(found[0]), int(found[1]))

    def dirty_shared_memory(self) -> None:
        if self._dirtying is not None:
            self._dirtying()

    def allocate(self, size_bytes: int) -> Buffer:
        # For no bytes HIP gives no pointer.
        address = int(checked(self._hip.hipMalloc, max(size_bytes, 1)))
        self._allocations.add(address)
        return Buffer(address, size_bytes)

    def free(self, buffer: Buffer) -> None:
        self._allocations.remove(buffer.allocation)
        checked(self._hip.hipFree, buffer.allocation)

    def write(self, buffer: Buffer, data: memoryview) -> None:
        self._copy(address_of(buffer), data, buffer.size_bytes, "HostToDevice")

    def read(self, buffer: Buffer, data: memoryview) -> None:
        self._copy(data, address_of(buffer), buffer.size_bytes, "DeviceToHost")

    def copy(self, target: Buffer, source: Buffer) -> None:
        self._copy(address_of(target), address_of(source), source.size_bytes, "DeviceToDevice")

    def clear(self, buffer: Buffer) -> None:
        checked(self._hip.hipMemset, address_of(buffer), 0, buffer.size_bytes)

    def run(self, call: Call, started: Callable[[], None]) -> float:
        launch = self._launcher(call)
        started()
        self._queue_between_events([launch])
        return self._elapsed_us()

    def prepare(self, calls: Sequence[Call]) -> Any:
        launchers = {call: self._launcher(call) for call in set(calls)}
        # A cooperative launch goes through a queue of its own, and waits there for the stream.
        return [launchers[call] for call in calls], not calls[0].cooperative

    def time(self, batch: Any, before: Callable[[], None]) -> float:
        launches, may_hold = batch
        before()
        with ExitStack() as hold:
            if may_hold and self._gate is not None:
                hold.enter_context(self._held(self._gate))
            self._queue_between_events(launches)
        return self._elapsed_us()

    def close(self) -> None:
        optional(self._hip.hipStreamSynchronize, None)
        while self._allocations:
            optional(self._hip.hipFree, self._allocations.pop())
        self._cleanup.close()

    @cached_property
    def _dirtying(self) -> Callable[[], None] | None:
        """AMD has no portable form of code, so this takes a compiler, which may be missing."""
        size_bytes = self._device.architecture.max_shared_bytes
        try:
            source = Source(language="hip", content=_DIRTYING_SOURCE)
            (kernel,) = read_contents(compile_with_notes(source, self._device).binary).kernels
            assert kernel.image is not None
            function = self.load(kernel, kernel.image)
        except LaunchcfgError:
            return None
        arguments = struct.pack("<I", size_bytes), struct.pack("<I", SHARED_MEMORY_WORD)
        return self._launcher(
            Call(
                function=function,
                threads=(_DIRTYING_THREADS, 1, 1),
                blocks=(_DIRTYING_BLOCKS_PER_UNIT * self._device.units, 1, 1),
                arguments=arguments,
                shared_bytes=size_bytes,
            )
        )

    @contextmanager
    def _held(self, gate: ctypes.c_uint64) -> Iterator[None]:
        hip = self._hip
        ticket = gate.value + 1

        def release() -> None:
            gate.value = ticket

        watchdog = threading.Timer(_HOLD_LIMIT_SECONDS, release)
        watchdog.start()
        try:
            condition = ticket, hip.hipStreamWaitValueGte, 0xFFFF_FFFF
            if optional(hip.hipStreamWaitValue32, None, ctypes.addressof(gate), *condition) is None:
                self._gate = None
            yield
        finally:
            release()
            watchdog.cancel()
            watchdog.join()

    def _queue_between_events(self, launches: Sequence[Callable[[], None]]) -> None:
        checked(self._hip.hipEventRecord, self._start, None)
        for launch in launches:
            launch()
        checked(self._hip.hipEventRecord, self._stop, None)

    def _elapsed_us(self) -> float:
        checked(self._hip.hipEventSynchronize, self._stop)
        return 1000 * float(checked(self._hip.hipEventElapsedTime, self._start, self._stop))

    def _launcher(self, call: Call) -> Callable[[], None]:
        """Pack the arguments once, for a launch that may be queued hundreds of times."""
        hip = self._hip
        arguments = PackedArguments(call.arguments)
        settings = call.function, *call.blocks, *call.threads, call.shared_bytes, None

        def launch() -> None:
            try:
                if call.cooperative:
                    checked(hip.hipModuleLaunchCooperativeKernel, *settings, arguments.address)
                else:
                    checked(hip.hipModuleLaunchKernel, *settings, arguments.address, None)
            except DriverError as error:
                raise LaunchRefusedError(str(error)) from None

        return launch

    def _copy(self, target: object, source: object, size_bytes: int, direction: str) -> None:
        if size_bytes:
            kind = getattr(self._hip.hipMemcpyKind, f"hipMemcpy{direction}")
            checked(self._hip.hipMemcpy, target, source, size_bytes, kind)

    def _event(self) -> Any:
        hip = self._hip
        event = optional(hip.hipEventCreateWithFlags, HIP_TIMING_EVENT) or checked(
            hip.hipEventCreate
        )
        self._cleanup.callback(optional, hip.hipEventDestroy, event)
        return event

    def _signal(self) -> ctypes.c_uint64 | None:
        """A word that the host can write and a stream can wait for, if the device has such."""
        hip = self._hip
        signal = optional(hip.hipExtMallocWithFlags, 8, hip.hipMallocSignalMemory)
        if signal is None:
            return None
        self._cleanup.callback(optional, hip.hipFree, signal)
        gate = ctypes.c_uint64.from_address(int(signal))
        gate.value = 0
        return gate
