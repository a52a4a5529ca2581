"""How long a launch should take.

Five things can each hold a launch up, and they overlap, so the time is a smooth maximum of them:

- latency: a unit holds only so many blocks, and each lives for a while;
- throughput: the busiest unit's schedulers and cache have only so many cycles;
- memory: the bytes that the whole chip moves;
- dispatch: blocks are started one after another;
- atomics: those on a shared address go one after another too.

What overlaps with nothing is then added: the launch's start and end, and a cache that overflows.
There is only arithmetic here, so that the fitting script can run this very code on arrays.
"""

from typing import NamedTuple

from launchcfg.sizing.block_profile import Profile
from launchcfg.sizing.constants import Constants
from launchcfg.sizing.workload import Effort

_USUAL_SIZE_BITS = 8


class Rates(NamedTuple):
    """What one block costs, in nanoseconds: once, and for each pass over its elements."""

    units: float
    resident: float
    elements: float
    waves_per_simd: float
    life_once: float
    life_pass: float
    life_missing: float
    """What a pass lives longer if its data is not in the cache."""
    unit_once: float
    unit_pass: float
    memory_pass: float
    cache_share: float
    """How much of the last-level cache a pass fills."""
    overflow_pass: float
    """What a unit spends more on a pass, if its cache loses what the block comes back to."""
    held_share: float
    """How much of the unit's room for such data a block takes."""
    drift: float
    """The share of a round that is lost if a unit's blocks end at different times."""
    atomics: float
    odd_size: float
    unusual_size: float


def rates_of(block: Profile, c: Constants) -> Rates:
    def life(effort: Effort) -> float:
        slots, waits, hits, barriers = effort
        waiting = waits * c.wait_ns + hits * c.hit_ns + barriers * block.doublings * c.barrier_ns
        return slots * c.dependent_ns + waiting

    traffic, each = block.traffic, block.each_pass
    border = c.tile_edge * block.tile_edges
    slot_ns = c.slot_ns / block.simds
    life_pass = life(each) + life(block.tally) + each.waits * c.wait_ns * border
    slots = block.busy_waves * (each.slots + block.conflicts * c.conflict) + block.tally.slots
    return Rates(
        units=block.units,
        resident=block.resident,
        elements=block.elements,
        waves_per_simd=block.waves / block.simds,
        life_once=c.turnover_ns + life(block.once),
        life_pass=life_pass,
        life_missing=each.waits * c.miss_ns * (1 + c.miss_straggle * block.doublings),
        unit_once=block.waves * block.once.slots * slot_ns,
        unit_pass=slots * slot_ns
        + (traffic.load_lines * c.line_ns + traffic.load_sectors * c.load_sector_ns) * (1 + border)
        + traffic.clashes * c.clash_ns
        + traffic.store_lines * c.store_line_ns
        + block.retries * c.retry_ns,
        memory_pass=traffic.bytes_moved * c.byte_ns / block.units,
        cache_share=traffic.bytes_moved / (c.cache_bytes * block.units),
        overflow_pass=traffic.reread_bytes * c.reread_ns
        + traffic.walked_sectors * c.refetch_ns
        + block.scratch_accesses * c.scratch_ns,
        held_share=(traffic.held_bytes + block.scratch_bytes) / c.reuse_bytes,
        drift=c.drift * life_pass / (life_pass + c.drift_ns),
        atomics=block.atomics * c.atomic_ns,
        odd_size=1 + c.odd_size * block.odd,
        unusual_size=c.caution * (block.size_bits - _USUAL_SIZE_BITS) ** 2,
    )


def time_ns(rates: Rates, c: Constants, blocks: float, covering: float, n: float) -> float:
    """For a grid of `blocks`, where it takes `covering` to cover n in one pass."""
    units, resident = rates.units, rates.resident
    full_passes = n / rates.elements
    overflow = (full_passes * rates.cache_share) ** 4
    missing = overflow / (1 + overflow)

    on_unit = -(-blocks // units)
    together = resident + (on_unit - resident) * (on_unit < resident)
    rounds = -(-on_unit // resident)
    rounds = rounds + (on_unit / together - rounds) * (1 - c.last_round)
    passes = covering / blocks
    longest = passes + (-(-covering // blocks) - passes) * c.last_round
    latency = rounds * (
        rates.life_once + longest * (rates.life_pass + missing * rates.life_missing)
    )

    filled = full_passes / covering
    worked = on_unit * (covering // blocks) - (-(covering % blocks) // units)
    worked = worked * (filled + c.padding * (1 - filled))
    throughput = on_unit * rates.unit_once + worked * rates.unit_pass
    # Waves are dealt whole to a unit's schedulers, and the busiest of those sets the pace.
    on_simd = on_unit * rates.waves_per_simd
    throughput *= 1 + (on_simd > 1) * (-on_simd % 1) / on_simd

    memory = full_passes * rates.memory_pass * (c.cached + (1 - c.cached) * missing)
    atomics = blocks * rates.atomics
    limit = (
        latency * latency + throughput * throughput + memory * memory + atomics * atomics
    ) ** 0.5

    # A unit's long blocks drift apart, and it runs half empty before the last of them ends.
    exposed = rates.drift * throughput * (together - 1) / on_unit
    # With few blocks on a unit, one block's waiting is seldom hidden by another's work.
    exposed += c.lockstep * latency / resident
    # The first round must be started, and the last round's atomics come all at once.
    exposed += (c.ramp_ns + c.closing * rates.atomics) * blocks * together / on_unit
    # A thinner grid gets no credit for a less crowded cache: it loses more than the model sees.
    held = covering / units
    crowding = ((held + (resident - held) * (held > resident)) * rates.held_share) ** 2
    exposed += worked * rates.overflow_pass * crowding / (1 + crowding)

    busy = limit + exposed
    # Starting blocks shares no hardware with running them, so the two overlap almost wholly.
    busy = busy * (1 + (blocks * c.dispatch_ns / busy) ** 8) ** (1 / 8)

    idle = (blocks < units) * (1 - blocks / units)
    total: float = c.launch_ns + c.wake_ns * units * (1 - idle) + busy
    # With few rounds the time follows from counting blocks, which leaves less to get wrong.
    risk = rates.odd_size + rates.unusual_size * on_unit / (on_unit + resident)
    uneven: float = passes**c.thinning
    return total * uneven * (risk + c.idle_caution * idle)
