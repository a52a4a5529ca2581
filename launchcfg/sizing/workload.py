"""What a kernel asks of a device, sorted by how often it is asked: per element, thread or block.

Only counts are made here. `cost_model.py` turns them into time.
"""

from typing import NamedTuple, get_args

from launchcfg.sizing.constants import Pipes
from launchcfg.sizing.loop_counts import Place, halo_of, loop_counts
from launchcfg.sizing.patterns import Pattern, patterns_of
from launchcfg.traits.description import Traits, Work

_LOADS_IN_FLIGHT = 16
_ATOMICS_A_REQUEST = 32
# A flush spreads over many addresses, and requests overlap: it counts by the root of its entries
# over this.
_FLUSHED_AT_ONCE = 20


class Effort(NamedTuple):
    """What one wave does in some stretch of code."""

    slots: float = 0
    """Scheduler cycles, by the busiest pipe."""
    waits: float = 0
    """Round trips to memory, one after another."""
    barriers: float = 0

    def plus(self, other: "Effort", times: float = 1) -> "Effort":
        slots, waits, barriers = other
        if not (slots or waits or barriers):
            return self
        return Effort(self[0] + times * slots, self[1] + times * waits, self[2] + times * barriers)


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
    staging: Effort = Effort()
    """For each element of a tile with a halo, which the block copies to shared memory."""
    halo: float = 0
    """How much wider than the block that tile is, on each axis."""
    block_atomics: float = 0
    """Atomics on an address that all blocks share, for each block."""
    wave_atomics: float = 0
    """The same, for each wave."""
    patterns: tuple[Pattern, ...] = ()
    shared_accesses: float = 0
    retried_atomics: float = 0
    scratch_accesses: float = 0
    """All three for each element."""
    scratch_bytes: float = 0
    """For each thread."""


def workload_of(
    traits: Traits, pipes: Pipes, *, has_rows: bool = False, scratch_bytes: int = 0
) -> Workload:
    loops = traits.loops
    strides = traits.has_grid_stride_loop
    places = loop_counts(traits, has_rows)
    efforts = dict.fromkeys(get_args(Place), Effort())
    block_atomics = wave_atomics = shared = retried = scratch = 0.0
    for index, (place, runs, _) in places.items():
        work = traits.outside_loops if index is None else loops[index].body
        # In a tree's steps most waves skip the accesses, and only come to the barrier.
        rates = pipes._replace(shared_slots=1) if place == "step" else pipes
        effort = _effort(work, traits.load_depth, rates)
        efforts[place] = efforts[place].plus(effort, runs)
        if place == "table":
            block_atomics += (work.block_atomics * runs / _FLUSHED_AT_ONCE) ** 0.5
        else:
            block_atomics += work.block_atomics
        wave_atomics += work.wave_atomics
        if place == "element":
            shared += runs * work.shared_accesses
            retried += runs * work.retried_atomics
            scratch += runs * work.local_accesses
    if strides:
        # Every thread adding its own total is, to the memory system, a burst from each wave.
        wave_atomics += traits.outside_loops.thread_atomics * _ATOMICS_A_REQUEST
    return Workload(
        **efforts,
        block_atomics=block_atomics,
        wave_atomics=wave_atomics,
        halo=halo_of(traits, places),
        patterns=patterns_of(traits, places),
        shared_accesses=shared,
        retried_atomics=retried,
        scratch_accesses=scratch,
        scratch_bytes=scratch_bytes,
    )


def _effort(work: Work, load_depth: int, pipes: Pipes) -> Effort:
    on_chip = work.shared_accesses + work.shared_atomics + work.shuffles + work.local_accesses
    slots = max(
        work.instructions,
        pipes.double_slots * work.doubles,
        pipes.transcendental_slots * work.transcendentals,
        pipes.shared_slots * on_chip,
    )
    waits = 0.0
    if work.global_loads:
        waits = min(load_depth, 1 + work.gathers) + work.global_loads / _LOADS_IN_FLIGHT
    return Effort(slots, waits, work.barriers)
