"""What a kernel asks of a device, sorted by how often it is asked: per element, thread or block.

Only counts are made here. `timing.py` turns them into time.
"""

from collections import defaultdict
from typing import NamedTuple

from launchcfg.traits.description import Access, Loop, Traits, Work

# Machine code does not say how often a loop runs on an argument or on data, so these are assumed.
_LOOP_TRIPS = 32
_LEAST_UNROLLED_TRIPS = 3
_REMAINDER_TRIPS = 0.5
_TABLE_ENTRIES = 256
_HALO_TRIPS = 1.5
_WAVE_REDUCTION_TRIPS = 5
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
# Nested constant loops can multiply up to anything, and past this no ranking changes.
_MOST_RUNS = 1e6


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
    block_atomics: float = 0
    """Atomics on an address that all blocks share, for each block."""
    wave_atomics: float = 0
    """The same, for each wave."""
    uneven: float = 0
    """The share of the work in loops whose length differs between threads."""
    accesses: tuple[tuple[Access, float], ...] = ()
    """Global memory instructions, each with its runs per element."""


def workload_of(traits: Traits) -> Workload:
    loops = traits.loops
    strides = traits.has_grid_stride_loop
    # Where each loop's work goes, and how often its body runs there.
    places: dict[int | None, tuple[str, float]] = {None: ("thread" if strides else "element", 1)}
    for inner, loop in enumerate(loops):
        place, runs = _place(traits, inner, *places[loop.parent])
        places[inner] = place, min(runs, _MOST_RUNS)
    efforts = dict.fromkeys(("element", "thread", "step", "table", "tile"), Effort())
    block_atomics = wave_atomics = uneven_slots = 0.0
    for index, (place, runs) in places.items():
        work = traits.outside_loops if index is None else loops[index].body
        effort = _effort(work, traits.load_depth)
        efforts[place] = efforts[place].plus(effort, runs)
        if index is not None and loops[index].kind == "data":
            uneven_slots += runs * effort.slots * (_UNEVEN_IF_LOADING if work.global_loads else 1)
        block_atomics += work.block_atomics * (runs / _FLUSHED_AT_ONCE if place == "table" else 1)
        wave_atomics += work.wave_atomics
    accesses: dict[Access, float] = defaultdict(float)
    for access in traits.accesses:
        place, runs = places[access.loop]
        if place == "element" and runs:
            accesses[access._replace(loop=None)] += runs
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


def _place(traits: Traits, index: int, outer_place: str, outer_runs: float) -> tuple[str, float]:
    loop = traits.loops[index]
    alike = [each for each in traits.loops if (each.kind, each.parent) == (loop.kind, loop.parent)]
    share = _unrolling_share(loop, alike)
    if loop.kind == "grid_stride":
        return "element", share
    if loop.kind == "block_stride" and outer_place != "table":
        within = {index, *(k for k, each in enumerate(traits.loops) if each.parent == index)}
        if any(each.loop in within and each.moves_with_block for each in traits.accesses):
            # Not a table but the block's own tile, with a halo that takes one more short trip.
            return outer_place, outer_runs * _HALO_TRIPS * share
        entries = loop.bound if loop.bound and loop.bound > 1 else _TABLE_ENTRIES
        return "table", outer_runs * entries * _table_share(loop)
    if loop.kind == "block_steps":
        inner = [each.body for each in traits.loops if each.parent == index]
        has_barrier = any(each.barriers for each in (loop.body, *inner))
        if has_barrier and not any(each.global_loads for each in (loop.body, *inner)):
            return "step", outer_runs
        if has_barrier:
            return "tile", outer_runs
        if outer_place == "tile":
            return "element", _LOOP_TRIPS * _LOOP_TRIPS * share
        return outer_place, outer_runs
    if loop.trips:
        return outer_place, outer_runs * loop.trips
    if loop.body.shuffles and not loop.body.global_loads:
        return outer_place, outer_runs * _WAVE_REDUCTION_TRIPS
    if outer_place == "step" or (loop.parent is not None and outer_runs > _LEAST_UNROLLED_TRIPS):
        return outer_place, outer_runs * _LEAST_UNROLLED_TRIPS
    trips = max(_LOOP_TRIPS * share, _LEAST_UNROLLED_TRIPS) if share else _REMAINDER_TRIPS
    return outer_place, outer_runs * trips


def _unrolling_share(loop: Loop, alike: list[Loop]) -> float:
    """Its trips for each trip of the source's loop, which unrolling splits into several loops.

    The longest of them does nearly all the work, and the shortest is one trip of the source.
    """
    bodies = sorted(each.body for each in alike)
    if loop.body != bodies[-1]:
        return 0
    shortest, longest = (each.global_loads + each.global_stores for each in (bodies[0], loop.body))
    if 0 < shortest < longest:
        return shortest / longest
    return bodies[0].instructions / loop.body.instructions


def _table_share(loop: Loop) -> float:
    """An unrolled trip handles several entries, each with one access to shared memory."""
    return 1 / max(loop.body.shared_accesses, 1)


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
