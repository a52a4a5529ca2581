"""A launch's predicted time, split into a term for each cause.

Starting from an ideal launch, the causes are let in one at a time, and each one's term is the
time that it adds. The terms therefore sum to the prediction.
"""

import math

from launchcfg.model.explanation import Estimate
from launchcfg.sizing.block_profile import Profile
from launchcfg.sizing.constants import Constants
from launchcfg.sizing.cost_model import rates_of, time_ns
from launchcfg.sizing.workload import Effort

WORK = "the work itself"
IDLE_UNITS = "units left idle"
PADDING = "padding"
ROW_WIDTH = "row width"
RESIDENT_WAVES = "resident waves"
LAST_ROUND = "the last partial round"
FIXED_WORK = "fixed work per block"
CACHE = "an overflowing cache"
CONTENTION = "contention in shared memory"
BARRIERS = "barriers"
UNEVEN_ENDS = "uneven ends"
DISPATCH = "block dispatch"
UNUSUAL_SIZE = "the risk of an unusual size"

# Stands in for "no limit" in arithmetic that must stay finite.
_PLENTY = 2**40
_TIE = 1.005


def estimate(block: Profile, c: Constants, blocks: int, covering: int, n: int) -> Estimate:
    """For a grid of `blocks`, where it takes `covering` to cover n in one pass."""
    if blocks == 0:
        return Estimate(cost=c.launch_ns, terms={WORK: c.launch_ns})
    filled = n / (covering * block.elements)
    traffic = block.traffic
    compact = traffic._replace(load_lines=0, clashes=0, store_lines=0, load_sectors=0)
    now = block._replace(resident=_PLENTY, once=Effort(), traffic=compact, atomics=0)
    now = now._replace(conflicts=0, tile_edges=0, retries=0, tally=Effort())
    speeds = c._replace(dispatch_ns=0, barrier_ns=0, last_round=0, drift=0, thinning=0)
    speeds = speeds._replace(ramp_ns=0, wake_ns=0, odd_size=0, caution=0, reuse_bytes=math.inf)
    terms: dict[str, float] = {}

    def add(cause: str, total_ns: float) -> None:
        terms[cause] = total_ns - sum(terms.values())

    def predicted() -> float:
        return time_ns(rates_of(now, speeds), speeds, blocks, covering, n)

    def spread_evenly(share: float) -> float:
        # One unit as fast as all of them together, so that none can be idle.
        rates = rates_of(now._replace(waves=now.busy_waves if share < 1 else now.waves), speeds)
        once, each = (share * ns / block.units for ns in (rates.unit_once, rates.unit_pass))
        pooled = rates._replace(
            units=1,
            waves_per_simd=1,
            unit_once=once,
            unit_pass=each,
            memory_pass=rates.memory_pass * share,
        )
        return time_ns(pooled, speeds, blocks, covering, n)

    add(WORK, spread_evenly(min(filled * block.waves / block.busy_waves, 1)))
    add(PADDING, spread_evenly(1))
    # Whole blocks on whole units: too few leave units idle, and more leave a ragged end.
    add(IDLE_UNITS if blocks <= block.units * block.resident else LAST_ROUND, predicted())
    now = now._replace(traffic=traffic, conflicts=block.conflicts, tile_edges=block.tile_edges)
    add(ROW_WIDTH, predicted())
    now = now._replace(resident=block.resident)
    add(RESIDENT_WAVES, predicted())
    speeds = speeds._replace(reuse_bytes=c.reuse_bytes)
    add(CACHE, predicted())
    speeds = speeds._replace(last_round=c.last_round)
    terms[LAST_ROUND] = terms.get(LAST_ROUND, 0) + predicted() - sum(terms.values())
    terms.setdefault(IDLE_UNITS, 0)
    # A tree's steps are there because of its barriers, so they count as barriers.
    has_steps = block.once.barriers > 2
    now = now._replace(once=Effort() if has_steps else block.once, atomics=block.atomics)
    add(FIXED_WORK, predicted())
    now = now._replace(retries=block.retries)
    add(CONTENTION, predicted())
    now, speeds = block, speeds._replace(barrier_ns=c.barrier_ns)
    add(BARRIERS, predicted())
    speeds = speeds._replace(drift=c.drift, thinning=c.thinning)
    add(UNEVEN_ENDS, predicted())
    speeds = c._replace(odd_size=0, caution=0)
    add(DISPATCH, predicted())
    speeds = c
    add(UNUSUAL_SIZE, predicted())
    return Estimate(cost=predicted(), terms=terms)


def deciding_term(ranked: list[Estimate]) -> str:
    """A sentence on why the first beat the others."""
    best = ranked[0]
    rivals = [each for each in ranked if each.cost > best.cost * _TIE]
    if not rivals:
        return "the legal launches are expected to tie"
    rival = min(rivals, key=lambda each: each.cost)
    causes = [name for name in best.terms if name != WORK]
    term = max(causes, key=lambda name: rival.terms[name] - best.terms[name])
    return f"the nearest rival takes {rival.cost / best.cost - 1:.1%} longer, mostly for {term}"
