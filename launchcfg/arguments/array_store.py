"""The caller's arrays and files, copied so that the worker can read them.

Arrays that overlap in the caller's memory overlap on the device too.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from launchcfg.arguments.device_arrays import MemoryRange, host_array, memory_range, surroundings
from launchcfg.arguments.launch_arguments import Allocation, Pointer, View
from launchcfg.arguments.number_types import type_code
from launchcfg.arguments.syntax import ArrayFile
from launchcfg.arguments.values import FileArray, bytes_of, store_array
from launchcfg.model.errors import InputError


class PlacedArray(NamedTuple):
    allocation: Allocation
    """The very same object for arrays that overlap."""
    view: View
    """Its allocation has no name yet."""


class ArrayStore:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._files: dict[ArrayFile, FileArray] = {}

    def copy(self, value: Any, *, by_content: bool = False) -> FileArray | None:
        """Of a file or any kind of array, or `None` if `value` is neither.

        `by_content` gives equal arrays one file.
        """
        if isinstance(value, ArrayFile):
            if value not in self._files:
                self._files[value] = self._read(value)
            return self._files[value]
        array = host_array(value)
        return None if array is None else self._stored(array, by_content)

    def place(self, group: Sequence[Any], *, by_content: bool) -> dict[int, PlacedArray]:
        """Give arrays that overlap, or a lone one, an allocation. They come by rising address."""
        ranges = [each for each in map(memory_range, group) if each is not None]
        if len(group) == 1:
            contents = self.copy(group[0], by_content=by_content)
            assert contents is not None
            views = [View.of("", contents)]
        else:
            contents, views = self._joined(group, ranges, by_content)
        before = after = None
        if ranges:
            whole = ranges[0]._replace(end=max(each.end for each in ranges))
            # In files, since an allocation is sent to the worker again with every launch.
            before, after = (
                self._stored(np.frombuffer(side, np.uint8), by_content) if side else None
                for side in surroundings(group[0], whole)
            )
        allocation = Allocation(contents, before=before, after=after)
        return {
            id(array): PlacedArray(allocation, view)
            for array, view in zip(group, views, strict=True)
        }

    def _joined(
        self, group: Sequence[Any], ranges: Sequence[MemoryRange], by_content: bool
    ) -> tuple[FileArray, list[View]]:
        start = ranges[0].start
        memory = np.empty(max(each.end for each in ranges) - start, np.uint8)
        views = []
        for value, place in zip(group, ranges, strict=True):
            array = host_array(value)
            assert array is not None
            _check_plain(array)
            memory[place.start - start : place.end - start] = bytes_of(array.ravel("K"))
            order: Any = "F" if np.isfortran(array) else "C"
            views.append(View(Pointer("", place.start - start), array.dtype, array.shape, order))
        dtype = views[0].dtype
        if all(
            view.dtype == dtype and not view.start.offset_bytes % dtype.itemsize for view in views
        ):
            memory = memory.view(dtype)
        return self._stored(memory, by_content), views

    def _stored(self, array: NDArray[Any], by_content: bool) -> FileArray:
        _check_plain(array)
        return store_array(np.asarray(array), self._folder, by_content=by_content)

    def _read(self, file: ArrayFile) -> FileArray:
        try:
            found = self._npy(file) if file.path.lower().endswith(".npy") else _raw(file)
        except OSError as error:
            raise InputError(f"cannot read {file.path}: {error.strerror}") from None
        if file.count not in (None, found.count):
            raise InputError(f"{file.path} holds {found.count:,} values, not {file.count:,}")
        return found

    def _npy(self, file: ArrayFile) -> FileArray:
        try:
            found = self._stored(np.lib.format.open_memmap(file.path, "r"), False)
        except (ValueError, EOFError) as error:
            raise InputError(f"{file.path} is no plain NumPy array: {error}") from None
        if file.dtype is None or file.dtype == found.dtype:
            return found
        # NumPy saves bf16 and fp8 as raw items.
        if found.dtype != np.dtype(f"V{file.dtype.itemsize}"):
            raise InputError(
                f"{file.path} holds {type_code(found.dtype)}, not {type_code(file.dtype)}"
            )
        return replace(found, dtype=file.dtype)


def _raw(file: ArrayFile) -> FileArray:
    """The worker reads it where it lies."""
    if os.path.exists(file.path) and not os.path.isfile(file.path):
        raise InputError(f"{file.path} is not a plain file")
    with open(file.path, "rb") as opened:
        if opened.read(len(np.lib.format.MAGIC_PREFIX)) == np.lib.format.MAGIC_PREFIX:
            raise InputError(f"{file.path} is a NumPy file: give it a name that ends in .npy")
    size_bytes = os.path.getsize(file.path)
    dtype = np.dtype("V1") if file.dtype is None else file.dtype
    if size_bytes % dtype.itemsize:
        raise InputError(
            f"{file.path} has {size_bytes:,} bytes, which is no whole number of {type_code(dtype)}"
        )
    return FileArray(dtype, (size_bytes // dtype.itemsize,), "C", os.path.abspath(file.path))


def _check_plain(array: NDArray[Any]) -> None:
    if array.dtype.hasobject or array.dtype.kind == "U" or not array.dtype.itemsize:
        raise InputError(f"an array of {array.dtype} cannot go to a device")


def is_aligned(group: Sequence[Any], alignment_bytes: int) -> bool:
    """Whether arrays that overlap all start a multiple of so many bytes apart."""
    starts = [place.start for place in map(memory_range, group) if place]
    return not any((start - starts[0]) % alignment_bytes for start in starts)


def overlapping(arrays: Sequence[Any]) -> Iterator[list[Any]]:
    """The arrays in groups that must share an allocation, each by rising address."""
    ranged = [(memory_range(array), array) for array in {id(a): a for a in arrays}.values()]
    yield from ([array] for place, array in ranged if place is None)
    group: list[Any] = []
    space, end = "", 0
    for place, array in sorted(((p, a) for p, a in ranged if p), key=lambda each: each[0]):
        if group and (place.space != space or place.start >= end):
            yield group
            group = []
        space, end = place.space, max(end, place.end) if group else place.end
        group.append(array)
    if group:
        yield group
