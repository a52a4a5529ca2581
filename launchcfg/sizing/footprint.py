"""How a block's shape lays its threads over memory."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from launchcfg.sizing.loop_counts import Place
from launchcfg.sizing.patterns import LINE_BYTES, SECTOR_BYTES, Pattern
from launchcfg.traits.description import Access

# Beyond this many loads of one pattern, the rest mostly read a stencil's neighbours again.
_SEPARATE_ARRAYS = 2
_FEWEST_STENCIL_LOADS = 4


class Footprint(NamedTuple):
    """One block's traffic for one pass over its elements."""

    wave_lines: float
    """Cache lines, counted wave by wave: the first-level cache looks up one a cycle."""
    load_sectors: float
    """Sectors fetched by the block, whose waves share that cache."""
    store_sectors: float
    """Sectors written, counted wave by wave, since stores go straight through."""
    rows: float
    """Separate stretches of memory. Short ones waste the bursts of the memory behind the caches."""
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
    waves = math.prod(block) / math.prod(wave)
    wave_spans = [whole and a == b for whole, a, b in zip(spans, block, wave, strict=True)]
    lines = loads = stores = rows = moved = held = reread = walked = 0.0
    for access, runs, place, order, passes, visits in patterns:
        size, is_load = access.size_bytes, access.kind == "load"
        runs *= scales[place]
        count, length = _stretches(access, wave, wave_spans)
        lines += runs * waves * count * (1 + (length - size) / LINE_BYTES)
        if not is_load:
            stores += runs * waves * count * (1 + (length - size) / SECTOR_BYTES)
        count, length = _stretches(access, block, spans)
        fresh, halo = runs / passes, 1.0
        if order == "neighbours" and is_load:
            fresh, halo = (
                min(runs, math.sqrt(_SEPARATE_ARRAYS * runs)),
                _halo(access, runs, covered),
            )
        own_bytes = fresh * math.prod(block) * (SECTOR_BYTES if access.gathered else size)
        if order == "along":
            # The trips lengthen each stretch, and add none.
            length, fresh = length + fresh * size, 1
            own_bytes = min(own_bytes, count * length)
        if is_load:
            loads += fresh * halo * count * (1 + (length - size) / SECTOR_BYTES)
        if not (access.moves_with_block and all(access.stride_bytes[: len(block)])):
            continue
        rows += fresh * count
        moved += own_bytes
        reread += own_bytes * (passes - 1)
        kept = own_bytes * min(passes - 1, 1)
        if order == "along" and (apart := min(access.stride_bytes[: len(block)])) >= SECTOR_BYTES:
            kept = max(kept, math.prod(block) * min(apart, LINE_BYTES))
            walked += visits * math.prod(block)
        held += kept
    return Footprint(lines, loads, stores, rows, moved, held, reread, walked)


def _halo(access: Access, runs: float, block: Sequence[float]) -> float:
    """How much more a stencil fetches for the rows around its block. A tall block needs fewer."""
    strides = access.stride_bytes[: len(block)]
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
        if not joined:
            count *= box[axis]
        elif axis == fastest:
            length += (box[axis] - 1) * strides[axis]
        else:
            length *= box[axis]
        # A box that covers whole rows runs on into the next row, if the array is dense.
        joined = joined and spans[axis]
    return count, length
