"""How a block's shape lays its threads over memory."""

import math
from collections.abc import Mapping, Sequence
from operator import and_, eq
from typing import NamedTuple

from launchcfg.sizing.loop_counts import Place
from launchcfg.sizing.patterns import LINE_BYTES, SECTOR_BYTES, Pattern
from launchcfg.traits.description import Access

_FEWEST_STENCIL_LOADS = 4
# The chance that an unknown pitch is a multiple of a cache line.
_ROUND_PITCHES = 0.5
# Threads that each walk a row are not all in the middle of a line at once.
_WALK_SHARE = 0.5


class Footprint(NamedTuple):
    """One block's traffic for one pass over its elements."""

    load_lines: float
    """Cache lines, counted wave by wave: the first-level cache looks up one a cycle."""
    clashes: float
    """Those that share a bank with another of their wave's, being whole lines apart."""
    store_lines: float
    """The same as `load_lines`, for stores and atomics, which go straight through."""
    load_sectors: float
    """Sectors fetched by the block, whose waves share that cache."""
    bytes_moved: float
    held_bytes: float
    """What the block comes back to. The cache loses it if too many such blocks are resident."""
    reread_bytes: float
    """What later passes over the same data then read from memory again."""
    walked_sectors: float
    """What is then fetched again by threads that each go along a row of their own."""


def wave_shape(shape: Sequence[int], wave_size: int) -> list[int]:
    """The threads of a block that make one wave: x runs fastest."""
    box = []
    for threads in shape:
        box.append(min(threads, wave_size))
        wave_size = max(wave_size // threads, 1)
    return box


def footprint(
    patterns: Sequence[Pattern],
    scales: Mapping[Place, float],
    block: Sequence[int],
    wave: Sequence[int],
    spans: Sequence[bool],
    covered: Sequence[float],
) -> Footprint:
    """`scales` turns a pattern's runs into one thread's, by its place.

    `block` and `wave` count only threads within n, and `spans` marks the axes that they cover.
    `covered` is the elements of those threads on each axis.
    """
    threads = math.prod(block)
    waves = threads / math.prod(wave)
    wave_spans = list(map(and_, spans, map(eq, block, wave)))
    is_plane = len(block) > 1
    loads = clashes = stores = sectors = moved = held = reread = walked = 0.0
    for access, runs, place, order, passes, visits, is_kept in patterns:
        size, is_load = access.size_bytes, access.kind == "load"
        strides = access.stride_bytes[: len(block)]
        runs *= scales[place]
        count, length = _stretches(access, wave, wave_spans)
        aligned = 0 if access.gathered else _alignment(strides)
        straddles = (1 - aligned) * min(length - size, LINE_BYTES)
        lines = runs * waves * count * (max(length, LINE_BYTES) + straddles) / LINE_BYTES
        if is_load:
            loads += lines
            clashes += runs * waves * (count - 1) * aligned
        else:
            stores += lines
        if not access.moves_with_block:
            continue
        count, length = _stretches(access, block, spans)
        fresh = runs / passes
        own_bytes = fresh * min(threads * size, count * length)
        if order == "along":
            # The trips lengthen each stretch, and add none.
            length += fresh * size
            own_bytes, fresh = min(fresh * threads * size, count * length), 1
        if is_load:
            halo = _halo(strides, runs, covered) if order == "neighbours" and is_plane else 1
            sectors += fresh * halo * count * (1 + (length - size) / SECTOR_BYTES)
        if access.gathered or not (place == "row" or all(strides)):
            continue
        moved += own_bytes
        if order != "neighbours":
            reread += own_bytes * (passes - 1)
        kept = own_bytes * is_kept
        if order == "along" and (apart := min(strides)) >= SECTOR_BYTES / 2:
            kept = _WALK_SHARE * max(kept, threads * min(apart, LINE_BYTES))
            walked += visits * scales[place] * threads
        held += kept
    return Footprint(loads, clashes, stores, sectors, moved, held, reread, walked)


def _alignment(strides: Sequence[float]) -> float:
    """The chance that every stretch starts on a cache line."""
    for stride in strides:
        if stride >= LINE_BYTES:
            return _ROUND_PITCHES if stride == math.inf else stride == LINE_BYTES
    return 1


def _halo(strides: Sequence[float], runs: float, block: Sequence[float]) -> float:
    """How much more a stencil fetches for the rows around its block. A tall block needs fewer."""
    if runs < _FEWEST_STENCIL_LOADS or not 0 < min(strides) < LINE_BYTES:
        return 1
    extra_rows = runs ** (1 / len(block)) - 1
    return math.prod(
        1 + extra_rows / threads
        for threads, stride in zip(block, strides, strict=True)
        if stride >= LINE_BYTES
    )


def _stretches(access: Access, box: Sequence[int], spans: Sequence[bool]) -> tuple[float, float]:
    """How many unbroken stretches of memory a box of threads touches, and their bytes."""
    count, length = 1.0, float(access.size_bytes)
    strides = access.stride_bytes
    if len(box) == 1:  # The same as below, for a kernel's first `suggest`, which comes here often.
        is_joined = strides[0] < LINE_BYTES
        return (1, length + (box[0] - 1) * strides[0]) if is_joined else (box[0], length)
    axes = [axis for axis in range(len(box)) if strides[axis]]
    if not axes:
        return count, length
    fastest = min(axes, key=strides.__getitem__)
    joined = strides[fastest] < LINE_BYTES
    for axis in sorted(axes, key=lambda axis: abs(axis - fastest)):
        if strides[axis] < LINE_BYTES and (axis == fastest or strides[axis] <= length):
            length += (box[axis] - 1) * strides[axis]
        elif not joined:
            count *= box[axis]
        else:
            length *= box[axis]
        # A box that covers whole rows runs on into the next row, if the array is dense.
        joined = joined and spans[axis]
    return count, length
