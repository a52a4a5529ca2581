"""A snapshot as the sweep engine's arguments, and the program's output as its reference."""

import bisect
import itertools
import struct
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from launchcfg.arguments.launch_arguments import (
    POINTER_BYTES,
    Allocation,
    Argument,
    BoundArguments,
    LaunchArguments,
    Pointer,
    Struct,
    View,
    argument_name,
)
from launchcfg.arguments.parameter_types import ParameterType
from launchcfg.arguments.values import Contents, FileArray, GeneratedArray
from launchcfg.binaries.names import demangle
from launchcfg.model.integers import round_up
from launchcfg.profiling.snapshot import Region, SavedArgument, Snapshot
from launchcfg.runtimes.protocol import SharedMemory

_BYTE = np.dtype(np.uint8)

# As in snapshots.c.
_LARGEST_ELEMENT_BYTES = 16

# Around memory at its own address, this much is watched for stray writes, but only in its pages:
# past them a write faults, and the driver may keep those addresses for itself.
_MARGIN_BYTES, _PAGE_BYTES = 1 << 18, 1 << 21
_MARGIN_VALUE = 0xA5


class SnapshotArguments:
    """Regions go by names that messages can use, such as `argument 1` or `variable weights`."""

    def __init__(
        self, snapshot: Snapshot, folder: Path, types: Sequence[ParameterType] | None
    ) -> None:
        self._snapshot = snapshot
        self._folder = folder
        self._sorted = sorted(snapshot.regions, key=lambda region: region.address)
        pointing: dict[Region, list[int]] = {region: [] for region in snapshot.regions}
        for position, argument in enumerate(snapshot.arguments):
            for _, region, _ in self._pointers_in(argument):
                pointing[region].append(position)
        self._names = _names(pointing)
        self.needs_its_addresses = any(
            region.holds_pointers or not (positions or region.variable)
            for region, positions in pointing.items()
        )
        """If memory holds pointers, or some of it has no parameter, it cannot move."""
        self.regions = {name: region for region, name in self._names.items()}
        if types is None or len(types) != len(snapshot.arguments):
            pointing, types = {region: [] for region in pointing}, ()
        declared = {self._names[r]: [types[at] for at in each] for r, each in pointing.items()}
        self.elements = {
            name: _element(each, self.regions[name]) for name, each in declared.items()
        }
        """What the kernel's signature says that each holds, or `None`."""
        self.read_only = {
            n for n, each in declared.items() if each and all(t.is_const for t in each)
        }

    @property
    def changed(self) -> set[str]:
        """By the program's own launch."""
        return {name for name, region in self.regions.items() if region.is_changed}

    def before(self, name: str) -> FileArray:
        return self._array(name, self.regions[name].before)

    def outputs(self) -> dict[str, FileArray]:
        return {name: self._array(name, self.regions[name].after) for name in sorted(self.changed)}

    def bound(self, *, in_place: bool, replaced: Mapping[str, FileArray]) -> BoundArguments:
        """With `in_place`, allocations lie at the program's addresses. Otherwise they are moved,
        which gives each its own guard zones, and the parameters' pointers follow them."""
        allocations = {
            name: Allocation(
                replaced.get(name) or self.before(name),
                symbol=region.variable,
                address=region.address if in_place and not region.variable else None,
            )
            for name, region in self.regions.items()
        }
        for address, contents in self._margins() if in_place else ():
            allocations[f"the memory at {address:#x}"] = Allocation(contents, address=address)
        arguments = LaunchArguments(
            parameters=tuple(map(self._parameter, self._snapshot.arguments)),
            allocations=allocations,
            views={name: View.of(name, each.contents) for name, each in allocations.items()},
        )
        return BoundArguments(arguments)

    def _array(self, name: str, file: str) -> FileArray:
        dtype = _BYTE if (element := self.elements[name]) is None else element
        count = self.regions[name].size_bytes // dtype.itemsize
        return FileArray(dtype, (count,), "C", str(self._folder.absolute() / file))

    def _parameter(self, argument: SavedArgument) -> Argument:
        if argument.shared_bytes is not None:
            return SharedMemory(argument.shared_bytes)
        pointers = tuple(
            (at, Pointer(self._names[region], offset))
            for at, region, offset in self._pointers_in(argument)
        )
        data = bytes(POINTER_BYTES) if argument.value is None else bytes.fromhex(argument.value)
        if pointers and len(data) == POINTER_BYTES:
            return pointers[0][1]
        return Struct(data, pointers) if pointers else data

    def _pointers_in(self, argument: SavedArgument) -> Iterator[tuple[int, Region, int]]:
        """Each one's offset in the argument, its region, and its offset in that."""
        if argument.address:
            region = next(each for each in self._sorted if each.address == argument.address)
            yield 0, region, argument.offset
        # OpenCL's regions have handles and no addresses, so none of its values is a pointer.
        if argument.value is None or any(each.address for each in self._snapshot.arguments):
            return
        data = bytes.fromhex(argument.value)
        for at in range(0, len(data) - POINTER_BYTES + 1, POINTER_BYTES):
            (word,) = struct.unpack_from("<Q", data, at)
            # Where indices begin at 1, a pointer lies one element before its array.
            if found := self._region_at(word) or self._region_at(word + _LARGEST_ELEMENT_BYTES):
                yield at, found, word - found.address

    def _region_at(self, address: int) -> Region | None:
        """The end of a region counts as inside it."""
        below = bisect.bisect_right(self._sorted, address, key=lambda region: region.address)
        region = self._sorted[below - 1] if below else None
        return region if region and address - region.address <= region.size_bytes else None

    def _margins(self) -> Iterator[tuple[int, Contents]]:
        placed = [region for region in self._sorted if not region.variable]
        covered = 0
        for region, following in itertools.zip_longest(placed, placed[1:]):
            end = region.address + region.size_bytes
            page_start = region.address - region.address % _PAGE_BYTES
            first = max(covered, region.address - _MARGIN_BYTES, page_start)
            covered = min(end + _MARGIN_BYTES, round_up(end, _PAGE_BYTES))
            covered = min(covered, following.address) if following else covered
            for start, stop in ((first, region.address), (end, covered)):
                if start < stop:
                    yield start, GeneratedArray(_BYTE, stop - start, value=_MARGIN_VALUE)


def _names(pointing: Mapping[Region, Sequence[int]]) -> dict[Region, str]:
    names: dict[Region, str] = {}
    for region, positions in pointing.items():
        name = argument_name(positions[0]) if positions else None
        if region.variable:
            name = f"variable {demangle(region.variable)}"
        is_free = name is not None and name not in names.values()
        names[region] = name if name and is_free else f"the allocation at {region.address:#x}"
    return names


def _element(types: Sequence[ParameterType], region: Region) -> np.dtype[Any] | None:
    """Only if every parameter that points into it agrees, since a pool holds arrays of any type."""
    elements = [each.element if each.parameter.kind == "buffer" else None for each in types]
    if not elements or any(each is None or each != elements[0] for each in elements):
        return None
    element = elements[0]
    return None if element is None or region.size_bytes % element.itemsize else element
