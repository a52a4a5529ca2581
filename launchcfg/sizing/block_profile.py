"""The counts that decide how one block of a kernel runs, whatever the device's speeds are."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from launchcfg.model.integers import divide_up
from launchcfg.sizing.coverage import Block, Extents
from launchcfg.sizing.footprint import Footprint, footprint, wave_shape
from launchcfg.sizing.loop_counts import Place
from launchcfg.sizing.shapes import is_power_of_two
from launchcfg.sizing.workload import Effort, Workload

# With no occupancy model, a GPU's unit is taken to be like most: this many threads, four ways.
_ASSUMED_RESIDENT_THREADS = 1024
_ASSUMED_SIMDS = 4
_SHARED_BANKS = 32
_LINE_WORDS = 32
_NO_EFFORT = Effort()
# Atomics on a column's sum meet only those of the blocks above and below.
_COLUMN_SHARE = 0.1


class Profile(NamedTuple):
    units: float
    simds: float
    resident: float
    """Blocks that a unit holds."""
    waves: float
    busy_waves: float
    """Those with a thread inside n."""
    elements: float
    """What those threads cover in one pass."""
    doublings: float
    """The block's size in powers of two above one wave."""
    each_pass: Effort
    """One wave's work for one pass over its elements."""
    once: Effort
    """One wave's work however many passes it makes."""
    tally: Effort
    """What one wave does in a pass while the others wait, to add up their results."""
    traffic: Footprint
    scratch_bytes: float
    scratch_accesses: float
    """Those of all its waves, in a pass."""
    atomics: float
    """On addresses that all blocks share."""
    tile_edges: float
    """For a tile of several axes that is staged behind a barrier: its border over its area.

    The more often the tile is read, the less that counts.
    """
    conflicts: float
    """One wave's accesses to such a tile, if it straddles rows: their banks then collide."""
    retries: float
    """Pairs of its waves that may spoil each other's compare-and-swap in shared memory."""
    size_bits: float
    """The logarithm of its threads, to base 2."""
    odd: float
    """1 if the block is no power of two, else 0."""


def profile_of(workload: Workload, block: Block, simds: int, inside: Extents) -> Profile:
    """`inside` is the part of the block that lies within n, or 0 where n goes on past it."""
    occupancy = block.occupancy
    threads = occupancy.threads
    resident = occupancy.blocks
    if occupancy.device.target is None and not occupancy.device.is_cpu:
        resident, simds = max(_ASSUMED_RESIDENT_THREADS // threads, 1), _ASSUMED_SIMDS
    waves = divide_up(threads, occupancy.wave_size)
    shape, is_line = block.shape, len(block.shape) == 1
    busy = [part or whole for part, whole in zip(inside, shape, strict=True)]
    wave = list(map(min, wave_shape(shape, occupancy.wave_size), busy))
    size_bits = math.log2(threads)
    once = workload.thread.plus(workload.step, size_bits).plus(workload.table, 1 / threads)
    each_pass = workload.element.plus(workload.tile, 1 / threads).plus(workload.row, 1 / threads)
    staged = 1.0
    if workload.staging.slots:
        staged = math.prod(1 + workload.halo / side for side in shape)
        # Waves that have nothing to copy on a last trip skip it, but wait for those that do.
        trips = math.prod(math.ceil(1 + workload.halo / side) for side in shape)
        each_pass = each_pass.plus(workload.staging, (staged + trips) / 2)
    covered: Sequence[float] = busy
    if not (is_line or workload.row.slots):
        axes = zip(busy, block.elements, shape, strict=True)
        covered = [side * most / whole for side, most, whole in axes]
    tile_edges = conflicts = 0.0
    if workload.element.barriers and not is_line:
        tile_edges = sum(1 / side for side in covered) / max(workload.shared_accesses, 1)
        conflicts = workload.shared_accesses * (shape[0] % _SHARED_BANKS > 0)
    scales: dict[Place, float] = {"element": 1, "row": 1 / threads, "staging": staged}
    traffic = footprint(workload.patterns, scales, busy, wave, list(map(bool, inside)), covered)
    columns = _COLUMN_SHARE * workload.column_atomics * max(busy[0] / _LINE_WORDS, 1)
    return Profile(
        units=occupancy.units,
        simds=simds,
        resident=resident,
        waves=waves,
        busy_waves=min(waves, math.prod(map(divide_up, busy, wave))),
        elements=math.prod(busy) * math.prod(block.elements) / threads,
        doublings=math.log2(waves),
        each_pass=each_pass,
        once=once,
        tally=_NO_EFFORT.plus(workload.tally, waves),
        traffic=traffic,
        scratch_bytes=threads * workload.scratch_bytes,
        scratch_accesses=waves * workload.scratch_accesses,
        atomics=workload.block_atomics + waves * workload.wave_atomics + columns,
        tile_edges=tile_edges,
        conflicts=conflicts,
        retries=workload.retried_atomics * waves * waves,
        size_bits=size_bits,
        odd=not is_power_of_two(threads),
    )
