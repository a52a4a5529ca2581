"""What a buffer holds before a launch, described so that any process can stream it in chunks."""

import hashlib
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from launchcfg.arguments.number_types import kind_of
from launchcfg.model.errors import DeviceUnavailableError
from launchcfg.runtimes.protocol import CHUNK_BYTES

Fill = Literal["constant", "random", "indices"]


def chunk_counts(dtype: np.dtype[Any], count: int) -> Iterator[tuple[int, int]]:
    """The start and length, in elements, of each chunk."""
    step = max(1, CHUNK_BYTES // dtype.itemsize)
    return ((start, min(step, count - start)) for start in range(0, count, step))


def bytes_of(array: NDArray[Any]) -> memoryview:
    """A contiguous 1-D array's own memory."""
    return array.view(np.uint8).data


@dataclass(frozen=True)
class GeneratedArray:
    dtype: np.dtype[Any]
    count: int
    fill: Fill = "constant"
    value: float = 0
    """The constant, or what random values stay below."""
    seed: int = 0

    @property
    def size_bytes(self) -> int:
        return self.count * self.dtype.itemsize

    def chunks(self) -> Iterator[NDArray[Any]]:
        generator = np.random.default_rng(self.seed) if self.fill == "random" else None
        for start, length in chunk_counts(self.dtype, self.count):
            if self.fill == "indices":
                with np.errstate(over="ignore"):
                    yield np.arange(start, start + length).astype(self.dtype)
            elif generator is None:
                yield np.full(length, self.value, self.dtype)
            elif kind_of(self.dtype) == "f":
                values = generator.random(length, dtype=np.float32)
                values *= self.value
                yield values.astype(self.dtype, copy=False)
            else:
                yield generator.integers(int(self.value), size=length, dtype=self.dtype)

    def array(self) -> NDArray[Any]:
        whole = np.empty(self.count, self.dtype)
        for (start, length), chunk in zip(
            chunk_counts(self.dtype, self.count), self.chunks(), strict=True
        ):
            whole[start : start + length] = chunk
        return whole


@dataclass(frozen=True)
class FileArray:
    """An array's memory in a file. The file system's cache holds it, and can give it back."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    order: Literal["C", "F"]
    path: str

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def size_bytes(self) -> int:
        return self.count * self.dtype.itemsize

    def chunks(self) -> Iterator[NDArray[Any]]:
        """Each chunk is valid until the next is asked for."""
        staging = None
        with open(self.path, "rb") as file:
            for _, length in chunk_counts(self.dtype, self.count):
                staging = np.empty(length, self.dtype) if staging is None else staging[:length]
                file.readinto(bytes_of(staging))
                yield staging

    def array(self) -> NDArray[Any]:
        if not self.size_bytes:
            return np.empty(self.shape, self.dtype)
        # Mapped, so that an argument which a check function never reads costs no memory.
        return np.asarray(np.memmap(self.path, self.dtype, "c", shape=self.shape, order=self.order))


Contents = GeneratedArray | FileArray


def is_zeros(contents: Contents) -> bool:
    return (
        isinstance(contents, GeneratedArray) and contents.fill == "constant" and not contents.value
    )


def write_chunks(path: str, chunks: Iterator[NDArray[Any]]) -> None:
    try:
        with open(path, "wb") as file:
            for chunk in chunks:
                file.write(bytes_of(chunk))
    except OSError as error:
        raise DeviceUnavailableError(
            f"a sweep keeps its buffers in {os.path.dirname(path)}, which cannot be written "
            f"({error.strerror}): set TMPDIR to a folder with room"
        ) from None


def store_array(array: NDArray[Any], folder: str, *, by_content: bool = False) -> FileArray:
    """Write an array's memory to a new file. `by_content` gives equal arrays one file."""
    order: Literal["C", "F"] = "F" if np.isfortran(array) else "C"
    dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
    in_order = array.T if order == "F" else array
    flat = in_order.reshape(-1) if in_order.flags.c_contiguous else in_order.flat

    def chunks() -> Iterator[NDArray[Any]]:
        for start, length in chunk_counts(dtype, array.size):
            yield np.ascontiguousarray(flat[start : start + length], dtype)

    digest = hashlib.sha256(b"" if by_content else os.urandom(16))
    for chunk in chunks() if by_content else ():
        digest.update(bytes_of(chunk))
    path = os.path.join(folder, digest.hexdigest())
    if not os.path.exists(path):
        write_chunks(path, chunks())
    return FileArray(dtype, array.shape, order, path)
