"""A launch's arguments as CUDA and HIP take them: an array of pointers to their values."""

import ctypes
import struct
from collections.abc import Iterable

from launchcfg.runtimes.protocol import Buffer, SharedMemory


class PackedArguments:
    """Owns the memory behind `address`, so it must outlive the launch call."""

    def __init__(self, arguments: Iterable[Buffer | SharedMemory | bytes]) -> None:
        self._values = [ctypes.create_string_buffer(_bytes_of(each)) for each in arguments]
        self._pointers = (ctypes.c_void_p * len(self._values))(*map(ctypes.addressof, self._values))
        self.address = ctypes.addressof(self._pointers) if self._values else 0


def address_of(buffer: Buffer) -> int:
    return int(buffer.allocation + buffer.offset_bytes)


def _bytes_of(argument: Buffer | SharedMemory | bytes) -> bytes:
    assert not isinstance(argument, SharedMemory)
    return struct.pack("<Q", address_of(argument)) if isinstance(argument, Buffer) else argument
