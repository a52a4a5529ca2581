"""How a block's shape lays its threads over memory."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from launchcfg.traits.description import Access

SECTOR_BYTES = 32
_LINE_BYTES = 128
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


def wave_shape(shape: Sequence[int], wave_size: int) -> list[int]:
    """The threads of a block that make one wave: x runs fastest."""
    box = []
    for threads in shape:
        box.append(min(threads, wave_size))
        wave_size = max(wave_size // threads, 1)
    return box


def footprint(
    accesses: Sequence[tuple[Access, float]],
    block: Sequence[int],
    wave: Sequence[int],
    spans: Sequence[bool],
) -> Footprint:
    """`block` and `wave` count only threads within n; `spans` marks the axes that they cover."""
    waves = math.prod(block) / math.prod(wave)
    wave_spans = [whole and a == b for whole, a, b in zip(spans, block, wave, strict=True)]
    lines = loads = stores = rows = moved = 0.0
    for access, runs in accesses:
        size = access.size_bytes
        count, length = _stretches(access, wave, wave_spans)
        lines += runs * waves * count * (1 + (length - size) / _LINE_BYTES)
        if access.kind != "load":
            stores += runs * waves * count * (1 + (length - size) / SECTOR_BYTES)
        count, length = _stretches(access, block, spans)
        if access.kind == "load":
            halo = _halo(access, runs, block)
            runs = min(runs, math.sqrt(_SEPARATE_ARRAYS * runs))
            loads += runs * halo * count * (1 + (length - size) / SECTOR_BYTES)
        if access.moves_with_block and all(access.stride_bytes[: len(block)]):
            rows += runs * count
            moved += runs * math.prod(block) * (SECTOR_BYTES if access.gathered else size)
    return Footprint(lines, loads, stores, rows, moved)


def _halo(access: Access, runs: float, block: Sequence[int]) -> float:
    """How much more a stencil fetches for the rows around its block. A tall block needs fewer."""
    strides = access.stride_bytes[: len(block)]
    if runs < _FEWEST_STENCIL_LOADS or not 0 < min(strides) < _LINE_BYTES:
        return 1
    extra_rows = runs ** (1 / len(block)) - 1
    return math.prod(
        1 + extra_rows / threads
        for threads, stride in zip(block, strides, strict=True)
        if stride >= _LINE_BYTES
    )


def _stretches(access: Access, box: Sequence[int], spans: Sequence[bool]) -> tuple[float, float]:
    """How many unbroken stretches of memory a box of threads touches, and their bytes."""
    count, length = 1.0, float(access.size_bytes)
    strides = access.stride_bytes
    axes = [axis for axis in range(len(box)) if strides[axis]]
    if not axes:
        return count, length
    fastest = min(axes, key=strides.__getitem__)
    joined = strides[fastest] < _LINE_BYTES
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
