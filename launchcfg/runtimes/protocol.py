"""What a sweep needs from a vendor's runtime.

`runtimes.cuda`, `runtimes.hip` and `runtimes.opencl` are each a `Runtime`: a module with three
functions. Importing one starts no driver and needs neither its binding nor NumPy.
"""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from launchcfg.model.code import Image
from launchcfg.model.counters import Counters
from launchcfg.model.device import Device
from launchcfg.model.errors import DeviceUnavailableError, InputError, LaunchcfgError
from launchcfg.model.integers import Shape
from launchcfg.model.kernel import Kernel
from launchcfg.runtimes.cache_sizes import CacheBounds

CHUNK_BYTES = 1 << 23
"""Data crosses the host in pieces of this size, so that no buffer is ever held there twice."""

SHARED_MEMORY_WORD = 0x3F81_A5C3
"""Near 1.0 as a float and large as an integer, so that a sum which takes it in shows it."""


class DriverError(DeviceUnavailableError):
    """A driver call failed. After a kernel's fault, nothing in the session can be trusted."""


class LaunchRefusedError(DriverError):
    """The driver would not start a launch. The session is still sound."""


class AddressTakenError(DriverError):
    """Memory cannot be put where it was asked for. In another process, it may."""


class CountersUnavailableError(LaunchcfgError):
    """There are no hardware counters to be had here. Everything else still works."""


@dataclass(frozen=True)
class Buffer:
    """A stretch of one device allocation."""

    allocation: Any
    """The runtime's own handle: a device address, or an OpenCL buffer."""
    size_bytes: int
    offset_bytes: int = 0

    def part(self, offset_bytes: int, size_bytes: int) -> "Buffer":
        return Buffer(self.allocation, size_bytes, self.offset_bytes + offset_bytes)


@dataclass(frozen=True)
class SharedMemory:
    """The argument for an OpenCL `local` pointer. CUDA and HIP are never given one."""

    size_bytes: int


@dataclass(frozen=True, kw_only=True)
class Call:
    """One launch of a loaded kernel."""

    function: Any
    """As `Session.load` gave it."""
    threads: Shape
    blocks: Shape
    arguments: tuple[Buffer | SharedMemory | bytes, ...]
    """One for each parameter. A scalar or a struct is its bytes."""
    dimensions: int = 1
    """How many axes the caller named, which an OpenCL kernel can ask for."""
    shared_bytes: int = 0
    """Dynamic shared memory, for CUDA and HIP."""
    cooperative: bool = False
    driver_chooses_block: bool = False
    """For OpenCL: pass only the global size, which is `threads` times `blocks`."""


class Session(ABC):
    """One device and one in-order stream, used from one thread.

    A failed call raises `DriverError`. `copy` and `clear` may return before the device has done
    the work; every other method waits for it.
    """

    free_bytes: int
    """Device memory that was free when the session opened."""
    max_buffer_bytes: int
    """The largest single allocation."""
    cache: CacheBounds
    """The size of the last-level cache. Both bounds are 0 if the driver does not say."""

    @abstractmethod
    def load(self, kernel: Kernel, code: Image) -> Any:
        """Load the code and return its function `kernel.name`."""

    def adopt(self, kind: str, handle: int) -> Any:
        """As `load`, for a function that this process has loaded. `kind` is the handle's type."""
        return handle

    def variable(self, function: Any, symbol: str) -> Buffer:
        """A `__constant__` or `__device__` variable in the module of a loaded function."""
        raise InputError("this runtime has no way to reach a module's variables")

    @abstractmethod
    def dirty_shared_memory(self) -> None:
        """Queue filling every unit's shared memory with words from `SHARED_MEMORY_WORD` up."""

    @abstractmethod
    def allocate(self, size_bytes: int) -> Buffer:
        """Return device memory that lasts until `free` or `close`."""

    def place(self, ranges: Sequence[tuple[int, int]]) -> list[Buffer]:
        """Return memory at each address and size, in place of what the last call gave."""
        raise AddressTakenError("this runtime cannot put memory at a chosen address")

    @abstractmethod
    def free(self, buffer: Buffer) -> None:
        """Give back a whole allocation."""

    @abstractmethod
    def write(self, buffer: Buffer, data: memoryview) -> None:
        """Copy `buffer.size_bytes` bytes from the host."""

    @abstractmethod
    def read(self, buffer: Buffer, data: memoryview) -> None:
        """Copy `buffer.size_bytes` bytes to the host."""

    @abstractmethod
    def copy(self, target: Buffer, source: Buffer) -> None:
        """Queue a copy between two device buffers of one size."""

    @abstractmethod
    def clear(self, buffer: Buffer) -> None:
        """Queue filling a buffer with zeros."""

    @abstractmethod
    def run(self, call: Call, started: Callable[[], None]) -> float:
        """Launch once, plainly, and return the microseconds between device events around it.

        Raises `LaunchRefusedError` if the driver rejects the launch. Call `started` before waiting
        for the kernel, and after any compiling: the launch's time-out runs from there.
        """

    def prepare(self, calls: Sequence[Call]) -> Any:
        """Turn launches that `run` has accepted into a batch for `time`, such as a graph."""
        return calls

    @abstractmethod
    def time(self, batch: Any, before: Callable[[], None]) -> float:
        """Return the device's microseconds for a whole batch, without the host's launch overhead.

        `before` queues work that must precede the batch and stay outside the timed region: it
        calls only `copy`, `clear` and `touch`. Report a zero duration as it is.
        """

    def counters(self, call: Call, before: Callable[[], None]) -> Counters:
        """Launch once for each pass of the counters. `before` prepares the device each time."""
        raise CountersUnavailableError(
            "they are read on CUDA alone. On AMD, give rocprofv3's files to `launchcfg report`"
        )

    @abstractmethod
    def close(self) -> None:
        """Free everything, and leave the thread's current context as it was found."""

    def touch(self, buffer: Buffer) -> None:  # noqa: B027 (optional, so not abstract)
        """Queue reading a buffer, which brings it into the cache, if the runtime has a way to."""

    def fingerprint(self, buffer: Buffer) -> int:
        """Return a hash of the contents that is the same in every session of this runtime."""
        staging = memoryview(bytearray(min(CHUNK_BYTES, buffer.size_bytes)))
        checksum = 0
        for start in range(0, buffer.size_bytes, CHUNK_BYTES):
            chunk = staging[: buffer.size_bytes - start]
            self.read(buffer.part(start, len(chunk)), chunk)
            checksum = zlib.crc32(chunk, checksum)
        return checksum


class Runtime(Protocol):
    """The functions of a runtime's module."""

    def list_devices(self) -> list[Device]:
        """Start the driver and describe its devices, each with `address` set, in index order.

        With none, raises `DeviceUnavailableError`, which says why and what to install.
        """

    def open_session(self, index: int) -> Session:
        """Open the device whose address ends in `index`."""

    def read_memory(self, address: int, data: memoryview) -> None:
        """Fill `data` from a device array of this process, once all work queued on it is done.

        Leaves the current context as it was. Not for OpenCL, whose arrays have no address.
        """
