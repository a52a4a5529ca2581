"""From a snapshot's bytes to the engine's arguments."""

import struct
from itertools import pairwise
from pathlib import Path

import pytest

from launchcfg.arguments.launch_arguments import Pointer, Struct
from launchcfg.profiling.snapshot import Region, SavedArgument, Snapshot
from launchcfg.profiling.snapshot_arguments import SnapshotArguments

FIRST, NEXT, FAR, VARIABLE = 0x7F00_0000_0000, 0x7F00_0000_0200, 0x7F00_1000_0000, 0x7E00_0000_0000


def source(*values, holds_pointers=False):
    regions = [
        Region(address=FIRST, size_bytes=400, before="a", after="b", holds_pointers=holds_pointers),
        Region(address=NEXT, size_bytes=512, before="c", after="c"),
        Region(address=FAR, size_bytes=64, before="d", after="d"),
        Region(address=VARIABLE, size_bytes=8, before="e", after="e", variable="weights"),
    ]
    arguments = tuple(SavedArgument(value=value.hex()) for value in values)
    return SnapshotArguments(Snapshot(arguments=arguments, regions=tuple(regions)), Path(), None)


def words(*addresses):
    return struct.pack(f"<{len(addresses)}Q", *addresses)


def test_pointers_follow_their_memory_from_any_place_in_a_parameter():
    pair = words(7, NEXT + 512, VARIABLE + 4)
    found = source(words(FIRST + 16), pair, words(FAR - 4), words(12345))
    assert not found.needs_its_addresses and found.changed == {"argument 0"}
    assert found.bound(in_place=False, replaced={}).arguments.parameters == (
        Pointer("argument 0", 16),
        Struct(pair, ((8, Pointer("argument 1", 512)), (16, Pointer("variable weights", 4)))),
        Pointer("argument 2", -4),
        words(12345),
    )


@pytest.mark.parametrize("last, holds_pointers", [(FAR, True), (0, False)])
def test_memory_that_cannot_move_is_placed_with_margins_inside_its_pages(last, holds_pointers):
    found = source(words(FIRST), words(NEXT), words(last), holds_pointers=holds_pointers)
    assert found.needs_its_addresses
    allocations = found.bound(in_place=True, replaced={}).arguments.allocations.values()
    spans = sorted((a.address, a.address + a.contents.size_bytes) for a in allocations if a.address)
    gaps = [(end, start) for (_, end), (start, _) in pairwise(spans) if end != start]
    margin = 1 << 18
    assert gaps == [(NEXT + 512 + margin, FAR)]
    assert (spans[0][0], spans[-1][1]) == (FIRST, FAR + 64 + margin)
