"""The counts that decide how one block of a kernel runs, whatever the device's speeds are."""

import math
from typing import NamedTuple

from launchcfg.model.integers import divide_up
from launchcfg.sizing.footprint import Footprint, footprint, wave_shape
from launchcfg.sizing.legality import Block, Extents
from launchcfg.sizing.loop_counts import Place
from launchcfg.sizing.shapes import is_power_of_two
from launchcfg.sizing.workload import Effort, Workload

# With no occupancy model, a GPU's unit is taken to be like most: this many threads, four ways.
_ASSUMED_RESIDENT_THREADS = 1024
_ASSUMED_SIMDS = 4
_SHARED_BANKS = 32
_LINE_WORDS = 32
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
    busy = [part or whole for part, whole in zip(inside, block.shape, strict=True)]
    wave = list(map(min, wave_shape(block.shape, occupancy.wave_size), busy))
    spans = [part > 0 for part in inside]
    once = workload.thread.plus(workload.step, math.log2(threads))
    once = once.plus(workload.table, 1 / threads)
    is_tiled = len(busy) > 1 and workload.element.barriers > 0
    staged = math.prod(1 + workload.halo / side for side in block.shape)
    # Waves that have nothing to copy on a last trip skip it, but wait for those that do.
    trips = math.prod(math.ceil(1 + workload.halo / side) for side in block.shape)
    each_pass = workload.element.plus(workload.tile.plus(workload.row), 1 / threads)
    scales: dict[Place, float] = {"element": 1, "row": 1 / threads, "staging": staged}
    axes = zip(busy, block.elements, block.shape, strict=True)
    covered = [side if workload.row.slots else side * most / whole for side, most, whole in axes]
    traffic = footprint(workload.patterns, scales, busy, wave, spans, covered)
    columns = _COLUMN_SHARE * workload.column_atomics * max(busy[0] / _LINE_WORDS, 1)
    return Profile(
        units=occupancy.units,
        simds=simds,
        resident=resident,
        waves=waves,
        busy_waves=min(waves, math.prod(map(divide_up, busy, wave))),
        elements=math.prod(busy) * math.prod(block.elements) / threads,
        doublings=math.log2(waves),
        each_pass=each_pass.plus(workload.staging, (staged + trips) / 2),
        once=once,
        tally=Effort().plus(workload.tally, waves),
        traffic=traffic,
        scratch_bytes=threads * workload.scratch_bytes,
        scratch_accesses=waves * workload.scratch_accesses,
        atomics=workload.block_atomics + waves * workload.wave_atomics + columns,
        tile_edges=sum(1 / side for side in covered) * is_tiled / max(workload.shared_accesses, 1),
        conflicts=workload.shared_accesses * is_tiled * (block.shape[0] % _SHARED_BANKS > 0),
        retries=workload.retried_atomics * waves * waves,
        size_bits=math.log2(threads),
        odd=not is_power_of_two(threads),
    )
