"""How long a launch should take.

Five things can each hold a launch up, and they overlap, so the time is a smooth maximum of them:

- latency: a unit holds only so many blocks, and each lives for a while;
- throughput: the busiest unit's schedulers and cache have only so many cycles;
- memory: the bytes that the whole chip moves;
- dispatch: blocks are started one after another;
- atomics: those on a shared address go one after another too.

There is only arithmetic here, so that the fitting script can run this very code on arrays.
"""

from typing import NamedTuple

from launchcfg.sizing.constants import Constants
from launchcfg.sizing.profile import Profile
from launchcfg.sizing.workload import Effort


class Rates(NamedTuple):
    """What one block costs, in nanoseconds: once, and for each pass over its elements."""

    units: float
    resident: float
    life_once: float
    life_pass: float
    unit_once: float
    unit_pass: float
    memory_pass: float
    atomics: float
    elements: float
    odd_size: float
    unusual_size: float


def rates_of(block: Profile, c: Constants) -> Rates:
    def life(effort: Effort) -> float:
        barrier_ns = c.barrier_ns + c.barrier_wave_ns * block.waves
        return (
            effort.slots * c.dependent_ns + effort.waits * c.wait_ns + effort.barriers * barrier_ns
        )

    traffic = block.traffic
    # A block keeps its place until its slowest wave is done.
    slowest = 1 + block.doublings * (c.straggle + c.uneven_straggle * block.uneven)
    slot_ns = c.slot_ns / block.simds
    idle_slots = (block.waves - block.busy_waves) * c.idle_wave_slots
    return Rates(
        units=block.units,
        resident=block.resident,
        life_once=c.turnover_ns + c.turnover_wave_ns * block.waves + life(block.once),
        life_pass=life(block.each_pass) * slowest,
        unit_once=(block.waves * block.once.slots + idle_slots) * slot_ns,
        unit_pass=block.busy_waves * block.each_pass.slots * slot_ns
        + traffic.wave_lines * c.line_ns
        + traffic.load_sectors * c.load_sector_ns
        + traffic.store_sectors * c.store_sector_ns,
        memory_pass=(traffic.bytes_moved * c.byte_ns + traffic.rows * c.row_ns) / block.units,
        atomics=block.atomics * c.atomic_ns,
        elements=block.elements,
        odd_size=1 + c.odd_size * block.odd,
        unusual_size=c.caution * (block.size_bits - c.usual_size_bits) ** 2,
    )


def time_ns(rates: Rates, c: Constants, blocks: float, covering: float, n: float) -> float:
    """For a grid of `blocks`, where it takes `covering` to cover n in one pass."""
    units, resident, life_once, life_pass, unit_once, unit_pass, memory, atomics = rates[:8]
    filled = n / (covering * rates.elements)
    on_unit = -(-blocks // units)
    passes = covering // blocks
    left_over = covering - passes * blocks
    passes_on_unit = on_unit * passes - (-left_over // units)
    rounds = on_unit / resident
    fullness = 1 + (rounds - 1) * (rounds < 1)
    rounds += (-(-on_unit // resident) - rounds) * (
        c.last_round + (1 - c.last_round) * (rounds < 1)
    )
    longest = covering / blocks
    longest += (passes + (left_over > 0) - longest) * c.last_round
    latency = rounds * (life_once + longest * life_pass)
    throughput = on_unit * unit_once + passes_on_unit * unit_pass * (
        filled + c.padding * (1 - filled)
    )
    power = c.sharpness
    slowest: float = (
        latency**power
        + throughput**power
        + (covering * filled * memory) ** power
        + (blocks * c.dispatch_ns) ** power
        + (blocks * atomics) ** power
    ) ** (1 / power)
    slowest += c.lockstep * latency / resident + c.ramp_ns * fullness * blocks * resident / on_unit
    return (c.launch_ns + slowest) * (rates.odd_size + rates.unusual_size * fullness)
