"""Launching and timing on one NVIDIA GPU.

A batch is a graph. It is queued, with its two events, behind a kernel that holds the stream, so
the device never waits for the host between the events.
"""

import ctypes
import math
import struct
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

from launchcfg.model.code import Image
from launchcfg.model.counters import Counters
from launchcfg.model.integers import Shape, divide_up
from launchcfg.model.kernel import Kernel
from launchcfg.model.notes import Doubt, doubts_of
from launchcfg.runtimes.cache_sizes import CacheBounds
from launchcfg.runtimes.cuda_driver import (
    checked,
    context_on,
    describe,
    device_attribute,
    started_driver,
)
from launchcfg.runtimes.cuda_placement import mapped_at
from launchcfg.runtimes.cupti import Cupti
from launchcfg.runtimes.packed_arguments import PackedArguments, address_of
from launchcfg.runtimes.protocol import (
    SHARED_MEMORY_WORD,
    Buffer,
    Call,
    DriverError,
    LaunchRefusedError,
    Session,
)

_ONE: Shape = (1, 1, 1)
_PORTABLE_CLUSTER_BLOCKS = 8

# A driver call that waits for the held stream would otherwise never return.
_HOLD_LIMIT_NS = 20_000_000

_HASH_THREADS = 256
_HASH_BLOCKS_PER_UNIT = 8
_DIRTYING_BLOCKS_PER_UNIT = 4

_CALIBRATION_LAUNCHES = 17
_CALIBRATION_SAMPLES = 15


class CudaSession(Session):
    def __init__(self, index: int) -> None:
        self._cuda = cuda = started_driver()
        self._allocations: set[int] = set()
        self._clusters: dict[int, Shape] = {}
        self._modules: dict[int, Any] = {}
        self._index = index
        self._placed = ExitStack()
        self._ticket = 0
        with ExitStack() as cleanup:
            self._cleanup = cleanup
            cleanup.enter_context(context_on(index))
            device = checked(cuda.cuDeviceGet(index))
            l2_bytes = device_attribute(device, "L2_CACHE_SIZE")
            self.cache = CacheBounds(l2_bytes, l2_bytes)
            self._units = device_attribute(device, "MULTIPROCESSOR_COUNT")
            self._shared_bytes = device_attribute(device, "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN")
            # A stream that waits for the default one would wait for the caller's work too.
            flags = cuda.CUstream_flags.CU_STREAM_NON_BLOCKING
            self._stream = self._owned(cuda.cuStreamCreate(flags), cuda.cuStreamDestroy)
            self._start = self._owned(cuda.cuEventCreate(0), cuda.cuEventDestroy)
            self._stop = self._owned(cuda.cuEventCreate(0), cuda.cuEventDestroy)
            gate = self._owned(
                cuda.cuMemHostAlloc(4, cuda.CU_MEMHOSTALLOC_DEVICEMAP), cuda.cuMemFreeHost
            )
            self._gate = ctypes.c_uint32.from_address(int(gate))
            self._gate.value = self._ticket
            self._gate_address = int(checked(cuda.cuMemHostGetDevicePointer(gate, 0)))
            module = self._module(Path(__file__).with_name("cuda_helpers.ptx").read_bytes())
            self._idle, self._hold, self._hash, self._dirty = (
                checked(cuda.cuModuleGetFunction(module, name))
                for name in (b"idle", b"hold", b"fingerprint", b"dirty_shared")
            )
            self._sums = self.allocate(8 * _HASH_THREADS)
            self.free_bytes = self.max_buffer_bytes = int(checked(cuda.cuMemGetInfo())[0])
            self._cleanup = cleanup.pop_all()

    def load(self, kernel: Kernel, code: Image) -> Any:
        assert kernel.name is not None
        for note in kernel.notes:
            if Doubt.LOADING in doubts_of(note):
                raise DriverError(f"the driver cannot load {kernel.name}. {note}")
        module = self._module(code.read())
        function = checked(self._cuda.cuModuleGetFunction(module, kernel.name.encode()))
        self._modules[int(function)] = module
        if kernel.cluster and math.prod(kernel.cluster) > _PORTABLE_CLUSTER_BLOCKS:
            allowed = self._attribute("NON_PORTABLE_CLUSTER_SIZE_ALLOWED")
            checked(self._cuda.cuFuncSetAttribute(function, allowed, 1))
        if kernel.carveout_percent is not None:
            carveout = self._attribute("PREFERRED_SHARED_MEMORY_CARVEOUT")
            checked(self._cuda.cuFuncSetAttribute(function, carveout, kernel.carveout_percent))
        if kernel.cluster and kernel.grid_counts_clusters:
            self._clusters[int(function)] = kernel.cluster
        return function

    def adopt(self, kind: str, handle: int) -> Any:
        if kind == "CUkernel":
            return checked(self._cuda.cuKernelGetFunction(handle))
        return self._cuda.CUfunction(handle)

    def variable(self, function: Any, symbol: str) -> Buffer:
        module = self._modules[int(function)]
        address, size_bytes = checked(self._cuda.cuModuleGetGlobal(module, symbol.encode()))
        return Buffer(int(address), int(size_bytes))

    def dirty_shared_memory(self) -> None:
        # A block takes all of a unit's shared memory, so the first of them go one to each unit.
        call = Call(
            function=self._dirty,
            threads=(_HASH_THREADS, 1, 1),
            blocks=(_DIRTYING_BLOCKS_PER_UNIT * self._units, 1, 1),
            arguments=(
                struct.pack("<I", self._shared_bytes),
                struct.pack("<I", SHARED_MEMORY_WORD),
            ),
            shared_bytes=self._shared_bytes,
        )
        self._opt_in(call)
        self._launch(call)

    def allocate(self, size_bytes: int) -> Buffer:
        address = int(checked(self._cuda.cuMemAlloc(size_bytes)))
        self._allocations.add(address)
        return Buffer(address, size_bytes)

    def place(self, ranges: Sequence[tuple[int, int]]) -> list[Buffer]:
        self._finish()
        self._placed.close()
        self._placed = mapped_at(ranges, self._index)
        return [Buffer(*each) for each in ranges]

    def free(self, buffer: Buffer) -> None:
        self._finish()
        self._allocations.remove(buffer.allocation)
        checked(self._cuda.cuMemFree(buffer.allocation))

    def write(self, buffer: Buffer, data: memoryview) -> None:
        checked(self._cuda.cuMemcpyHtoDAsync(address_of(buffer), data, len(data), self._stream))
        self._finish()

    def read(self, buffer: Buffer, data: memoryview) -> None:
        checked(self._cuda.cuMemcpyDtoHAsync(data, address_of(buffer), len(data), self._stream))
        self._finish()

    def copy(self, target: Buffer, source: Buffer) -> None:
        ends = address_of(target), address_of(source)
        checked(self._cuda.cuMemcpyDtoDAsync(*ends, source.size_bytes, self._stream))

    def clear(self, buffer: Buffer) -> None:
        checked(self._cuda.cuMemsetD8Async(address_of(buffer), 0, buffer.size_bytes, self._stream))

    def touch(self, buffer: Buffer) -> None:
        width = 1 if (address_of(buffer) | buffer.size_bytes) % 4 else 4
        count = buffer.size_bytes // width
        blocks = min(divide_up(count, _HASH_THREADS), self._units * _HASH_BLOCKS_PER_UNIT)
        arguments = buffer, struct.pack("<Q", count), struct.pack("<I", width), self._sums
        self._launch(
            Call(
                function=self._hash,
                threads=(_HASH_THREADS, 1, 1),
                blocks=(max(blocks, 1), 1, 1),
                arguments=arguments,
            )
        )

    def fingerprint(self, buffer: Buffer) -> int:
        self.clear(self._sums)
        self.touch(buffer)
        sums = memoryview(bytearray(self._sums.size_bytes))
        self.read(self._sums, sums)
        return sum(sums.cast("Q")) % 2**64

    def run(self, call: Call, started: Callable[[], None]) -> float:
        self._opt_in(call)
        started()
        checked(self._cuda.cuEventRecord(self._start, self._stream))
        self._launch(call)
        checked(self._cuda.cuEventRecord(self._stop, self._stream))
        return self._elapsed_us()

    def prepare(self, calls: Sequence[Call]) -> Any:
        cuda = self._cuda
        self._opt_in(calls[0])
        # In the global mode, capturing would forbid calls in the program's other threads.
        mode = cuda.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
        checked(cuda.cuStreamBeginCapture(self._stream, mode))
        try:
            launchers = {call: self._launcher(call) for call in set(calls)}
            for call in calls:
                launchers[call]()
        finally:
            captured = cuda.cuStreamEndCapture(self._stream)
        graph = checked(captured)
        try:
            batch = self._owned(cuda.cuGraphInstantiate(graph, 0), cuda.cuGraphExecDestroy)
        finally:
            cuda.cuGraphDestroy(graph)
        checked(cuda.cuGraphUpload(batch, self._stream))
        return batch

    def time(self, batch: Any, before: Callable[[], None]) -> float:
        overhead_us = self._overhead_us
        before()
        measured_us = self._held_us(batch)
        # Under a coarse timer a short launch can read as less than the overhead.
        return max(measured_us - overhead_us, measured_us / 10)

    def counters(self, call: Call, before: Callable[[], None]) -> Counters:
        def launch(counting: AbstractContextManager[None]) -> None:
            before()
            self._finish()
            with counting:
                self._launch(call)
                self._finish()

        self._opt_in(call)
        context = int(checked(self._cuda.cuCtxGetCurrent()))
        return self._cupti.counters(self._index, context, launch)

    def close(self) -> None:
        self._cuda.cuStreamSynchronize(self._stream)
        self._placed.close()
        while self._allocations:
            self._cuda.cuMemFree(self._allocations.pop())
        self._cleanup.close()

    @cached_property
    def _cupti(self) -> Cupti:
        return Cupti(checked(self._cuda.cuDriverGetVersion()))

    @cached_property
    def _overhead_us(self) -> float:
        """What the events and the start of a graph add to a batch, whatever its length."""
        idle = Call(function=self._idle, threads=_ONE, blocks=_ONE, arguments=())
        batches = self.prepare([idle]), self.prepare([idle] * _CALIBRATION_LAUNCHES)
        one_us, many_us = (
            sorted(self._held_us(batch) for _ in range(_CALIBRATION_SAMPLES))[
                _CALIBRATION_SAMPLES // 2
            ]
            for batch in batches
        )
        return max(0.0, one_us - (many_us - one_us) / (_CALIBRATION_LAUNCHES - 1))

    def _held_us(self, batch: Any) -> float:
        cuda = self._cuda
        self._ticket += 1
        arguments = (
            struct.pack("<Q", self._gate_address),
            struct.pack("<I", self._ticket),
            struct.pack("<Q", _HOLD_LIMIT_NS),
        )
        self._launch(Call(function=self._hold, threads=_ONE, blocks=_ONE, arguments=arguments))
        try:
            checked(cuda.cuEventRecord(self._start, self._stream))
            checked(cuda.cuGraphLaunch(batch, self._stream))
            checked(cuda.cuEventRecord(self._stop, self._stream))
        finally:
            self._gate.value = self._ticket
        return self._elapsed_us()

    def _elapsed_us(self) -> float:
        checked(self._cuda.cuEventSynchronize(self._stop))
        return 1000 * float(checked(self._cuda.cuEventElapsedTime(self._start, self._stop)))

    def _launch(self, call: Call) -> None:
        self._launcher(call)()

    def _launcher(self, call: Call) -> Callable[[], None]:
        """Pack the arguments once, for a launch that may be queued hundreds of times."""
        cuda = self._cuda
        arguments = PackedArguments(call.arguments)
        cluster = self._clusters.get(int(call.function), _ONE)
        grid = [blocks // size for blocks, size in zip(call.blocks, cluster, strict=True)]
        settings = call.function, *grid, *call.threads, call.shared_bytes, self._stream

        def launch() -> None:
            if call.cooperative:
                (status,) = cuda.cuLaunchCooperativeKernel(*settings, arguments.address)
            else:
                (status,) = cuda.cuLaunchKernel(*settings, arguments.address, 0)
            if status:
                raise LaunchRefusedError(describe(status))

        return launch

    def _opt_in(self, call: Call) -> None:
        cuda = self._cuda
        limit = self._attribute("MAX_DYNAMIC_SHARED_SIZE_BYTES")
        allowed_bytes = checked(cuda.cuFuncGetAttribute(limit, call.function))
        if call.shared_bytes > allowed_bytes:
            (status,) = cuda.cuFuncSetAttribute(call.function, limit, call.shared_bytes)
            if status:
                raise LaunchRefusedError(f"{call.shared_bytes} shared bytes: {describe(status)}")
            # The function may be the caller's own.
            self._cleanup.callback(cuda.cuFuncSetAttribute, call.function, limit, allowed_bytes)

    def _attribute(self, name: str) -> Any:
        return getattr(self._cuda.CUfunction_attribute, f"CU_FUNC_ATTRIBUTE_{name}")

    def _module(self, code: bytes) -> Any:
        try:
            return self._owned(self._cuda.cuModuleLoadData(code + b"\0"), self._cuda.cuModuleUnload)
        except DriverError as error:
            major, minor = divmod(checked(self._cuda.cuDriverGetVersion()) // 10, 100)
            raise DriverError(
                f"the driver cannot load the module: {error}. The driver is for CUDA "
                f"{major}.{minor}, and loads no binary from a later major release"
            ) from None

    def _owned(self, result: tuple[Any, ...], destroy: Callable[[Any], Any]) -> Any:
        handle = checked(result)
        self._cleanup.callback(destroy, handle)
        return handle

    def _finish(self) -> None:
        checked(self._cuda.cuStreamSynchronize(self._stream))
