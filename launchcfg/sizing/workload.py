"""What a kernel asks of a device, sorted by how often it is asked: per element, thread or block.

Only counts are made here. `cost_model.py` turns them into time.
"""

from collections import defaultdict
from typing import NamedTuple, get_args

from launchcfg.sizing.loop_counts import Place, loop_counts
from launchcfg.traits.description import Access, Traits, Work

# Walks over sparse rows differ less in length than iterations that run until they converge.
_UNEVEN_IF_LOADING = 0.3
# Scheduler cycles that one wave's instruction takes in a narrower pipe. An SM has 128 FP32 lanes,
# 64 for doubles, 16 for special functions and 32 for shared memory (CUDA programming guide,
# "Arithmetic Instructions", compute capability 9.0).
_DOUBLE_SLOTS = 2
_TRANSCENDENTAL_SLOTS = 8
_SHARED_SLOTS = 4
_LOADS_IN_FLIGHT = 16
_ATOMICS_A_REQUEST = 32
# A flush spreads over many addresses, so a wave's share is one request, and requests overlap.
_FLUSHED_AT_ONCE = 80


class Effort(NamedTuple):
    """What one wave does in some stretch of code."""

    slots: float = 0
    """Scheduler cycles, by the busiest pipe."""
    waits: float = 0
    """Round trips to memory, one after another."""
    barriers: float = 0

    def plus(self, other: "Effort", times: float = 1) -> "Effort":
        return Effort(*[mine + times * theirs for mine, theirs in zip(self, other, strict=True)])


class Workload(NamedTuple):
    element: Effort
    """For each pass over a thread's elements: a grid-stride loop's body, or else all the code."""
    thread: Effort = Effort()
    """Once a thread, around a grid-stride loop."""
    step: Effort = Effort()
    """For each doubling of the block: a tree reduction's or a scan's step."""
    table: Effort = Effort()
    """Once a block, shared out among its threads: filling or flushing a table."""
    tile: Effort = Effort()
    """Like `table`, but the threads then wait for each other at every tile."""
    row: Effort = Effort()
    """Like `table`, but on the block's own data, and for each pass: a row under `per_block`."""
    block_atomics: float = 0
    """Atomics on an address that all blocks share, for each block."""
    wave_atomics: float = 0
    """The same, for each wave."""
    uneven: float = 0
    """The share of the work in loops whose length differs between threads."""
    accesses: tuple[tuple[Access, float], ...] = ()
    """Global memory instructions, each with its runs per element."""


def workload_of(traits: Traits, *, has_rows: bool = False) -> Workload:
    loops = traits.loops
    strides = traits.has_grid_stride_loop
    places = loop_counts(traits, has_rows)
    efforts = dict.fromkeys(get_args(Place), Effort())
    block_atomics = wave_atomics = uneven_slots = 0.0
    for index, (place, runs, _) in places.items():
        work = traits.outside_loops if index is None else loops[index].body
        effort = _effort(work, traits.load_depth)
        efforts[place] = efforts[place].plus(effort, runs)
        if index is not None and loops[index].kind == "data":
            uneven_slots += runs * effort.slots * (_UNEVEN_IF_LOADING if work.global_loads else 1)
        block_atomics += work.block_atomics * (runs / _FLUSHED_AT_ONCE if place == "table" else 1)
        wave_atomics += work.wave_atomics
    accesses: dict[Access, float] = defaultdict(float)
    for access in traits.accesses:
        place, runs, _ = places[access.loop]
        if place == "element" and runs:
            accesses[Access(*access[:4], None, access.moves_with_block)] += runs
    if strides:
        # Every thread adding its own total is, to the memory system, a burst from each wave.
        wave_atomics += traits.outside_loops.thread_atomics * _ATOMICS_A_REQUEST
    return Workload(
        **efforts,
        block_atomics=block_atomics,
        wave_atomics=wave_atomics,
        uneven=min(1, uneven_slots / max(efforts["element"].slots, 1)),
        accesses=tuple(accesses.items()),
    )


def _effort(work: Work, load_depth: int) -> Effort:
    on_chip = work.shared_accesses + work.shared_atomics + work.shuffles + work.local_accesses
    slots = max(
        work.instructions,
        _DOUBLE_SLOTS * work.doubles,
        _TRANSCENDENTAL_SLOTS * work.transcendentals,
        _SHARED_SLOTS * on_chip,
    )
    waits = 0.0
    if work.global_loads:
        waits = min(load_depth, 1 + work.gathers) + work.global_loads / _LOADS_IN_FLIGHT
    return Effort(slots, waits, work.barriers)
