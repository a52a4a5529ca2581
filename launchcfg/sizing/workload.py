"""What a kernel asks of a device, sorted by how often it is asked: per element, thread or block.

Only counts are made here. `cost_model.py` turns them into time.
"""

from collections import Counter
from typing import NamedTuple, get_args

from launchcfg.sizing.constants import Pipes
from launchcfg.sizing.loop_counts import Counts, Place, halo_of
from launchcfg.sizing.patterns import SECTOR_BYTES, Pattern, is_scattered, order_of, patterns_of
from launchcfg.traits.description import Access, Traits, Work

_ATOMICS_A_REQUEST = 32
# A flush spreads over many addresses, and requests overlap: it counts by the root of its entries
# over this.
_FLUSHED_AT_ONCE = 20
# A round trip after the first often finds its line on the way, or belongs to a branch not taken.
_LATER_WAIT = 0.45
# A wave that gathers waits for the slowest of many places, which counts as this many round trips.
_SCATTERED_WAIT = 2.5
# Retries were timed on tables of about this many entries. They grow as a table shrinks.
_USUAL_ENTRIES = 256


class Effort(NamedTuple):
    """What one wave does in some stretch of code."""

    slots: float = 0
    """Scheduler cycles, by the busiest pipe."""
    waits: float = 0
    """Round trips beyond the unit's own cache, one after another."""
    hits: float = 0
    """Round trips to that cache."""
    barriers: float = 0

    def plus(self, other: "Effort", times: float = 1) -> "Effort":
        if not any(other):
            return self
        slots, waits, hits, barriers = other
        return Effort(
            self[0] + times * slots,
            self[1] + times * waits,
            self[2] + times * hits,
            self[3] + times * barriers,
        )


class Workload(NamedTuple):
    element: Effort
    """For each pass over a thread's elements: a grid-stride loop's body, or else all the code."""
    thread: Effort = Effort()
    """Once a thread, around a grid-stride loop."""
    step: Effort = Effort()
    """For each doubling of the block: a tree reduction's or a scan's step."""
    tally: Effort = Effort()
    """For each wave of the block: adding up what they left in shared memory, one by one."""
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
    column_atomics: float = 0
    """For each column of a block, on an address that the blocks above and below it share."""
    patterns: tuple[Pattern, ...] = ()
    shared_accesses: float = 0
    retried_atomics: float = 0
    scratch_accesses: float = 0
    """All three for each element."""
    scratch_bytes: float = 0
    """For each thread."""


def workload_of(traits: Traits, counts: Counts, pipes: Pipes, scratch_bytes: int = 0) -> Workload:
    accesses = Counter(traits.accesses)
    efforts = dict.fromkeys(get_args(Place), Effort())
    waits = _waits_by_loop(traits, accesses, counts)
    block_atomics = wave_atomics = shared = retried = scratch = entries = 0.0
    for index, (place, runs, _) in counts.items():
        work = traits.outside_loops if index is None else traits.loops[index].body
        # In a tree's steps most waves skip the accesses, and only come to the barrier.
        rates = pipes._replace(shared_slots=1) if place == "step" else pipes
        efforts[place] = efforts[place].plus(_effort(work, waits.get(index, 0), rates), runs)
        wave_atomics += work.wave_atomics
        if place == "table":
            block_atomics += (work.block_atomics * runs / _FLUSHED_AT_ONCE) ** 0.5
            entries = max(entries, runs * work.shared_accesses)
        else:
            block_atomics += work.block_atomics
        if place == "element":
            shared += runs * work.shared_accesses
            retried += runs * work.retried_atomics
            scratch += runs * work.local_accesses
    if traits.has_grid_stride_loop:
        # Every thread adding its own total is, to the memory system, a burst from each wave.
        wave_atomics += traits.outside_loops.thread_atomics * _ATOMICS_A_REQUEST
    return Workload(
        **efforts,
        halo=halo_of(traits, counts),
        block_atomics=block_atomics,
        wave_atomics=wave_atomics,
        column_atomics=sum(accesses[each] for each in accesses if _sums_columns(each, traits)),
        patterns=patterns_of(traits, accesses, counts),
        shared_accesses=shared,
        retried_atomics=retried * (_USUAL_ENTRIES / (entries + 4)) ** (1 / 3),
        scratch_accesses=scratch,
        scratch_bytes=scratch_bytes,
    )


def _waits_by_loop(
    traits: Traits, accesses: Counter[Access], counts: Counts
) -> dict[int | None, float]:
    """By loop, what each round trip counts for: 0 if the unit's own cache serves it."""
    rates: dict[int | None, float] = {}
    for access in accesses:
        if access.kind != "load" or not access.moves_with_block:
            continue
        rate, count = _SCATTERED_WAIT if is_scattered(access) else 1.0, counts[access.loop]
        if access.loop is not None and count.place != "staging":
            loop, order = traits.loops[access.loop], order_of(access, count, traits)
            if order == "along" and not access.gathered:
                rate = min(access.step_bytes / SECTOR_BYTES / max(loop.body.round_trips, 1), 1)
            elif order == "neighbours" and not access.gathered and loop.kind != "grid_stride":
                rate = 0
        rates[access.loop] = max(rate, rates.get(access.loop, 0))
    return rates


def _sums_columns(access: Access, traits: Traits) -> bool:
    x, y, _ = access.stride_bytes
    is_by_column = traits.dimensions > 1 and x > 0 and not y and access.moves_with_block
    return is_by_column and access.kind == "atomic" and access.is_by_few and not access.gathered


def _effort(work: Work, wait: float, pipes: Pipes) -> Effort:
    on_chip = work.shared_accesses + work.shared_atomics + work.shuffles + work.local_accesses
    slots = max(
        work.instructions,
        pipes.double_slots * work.doubles,
        pipes.transcendental_slots * work.transcendentals,
        pipes.shared_slots * on_chip,
    )
    waits = wait * (1 + _LATER_WAIT * (work.round_trips - 1))
    return Effort(slots, waits, max(1 - wait, 0) * work.round_trips, work.barriers)
