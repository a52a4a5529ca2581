"""Kernels that take the block, or its x axis, to be one wave or whole waves."""

from collections.abc import Iterator

from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.constraints import Bound
from launchcfg.traits.blocks.evaluation import Evaluator
from launchcfg.traits.blocks.indices import Indices
from launchcfg.traits.blocks.machine import Machine

_LEAST_LANES = 4


def wave_bounds(machine: Machine, indices: Indices, wave: int, is_scaled: bool) -> Iterator[Bound]:
    used, lanes = machine.used(), machine.algebra.lanes_along_x
    if bound := _one_wave(machine, indices, wave, is_scaled):
        yield bound
    elif lanes and used & src.THREAD[1] and (machine.shuffles or used & src.RANK):
        yield Bound(0, lanes, None, f"it divides x among groups of {lanes} lanes")


def _one_wave(machine: Machine, indices: Indices, wave: int, is_scaled: bool) -> Bound | None:
    """Where a sum by shuffles is used as if it were over all the threads along x."""
    lanes = _reduced_lanes(machine, indices, wave)
    results = [
        access for access in machine.memory if machine.sources(access.value_sources) & src.SHUFFLED
    ]
    if lanes is None or not results:
        return None
    used = machine.used()
    reads_shared = any(each.kind != "store" for each in machine.shared)
    may_cross_waves = (
        reads_shared
        and any(machine.sources(each.value_sources) & src.SHUFFLED for each in machine.shared)
    ) or any(machine.sources(each.value_sources) & src.FROM_SHARED for each in machine.shuffles)
    # With a row of the block for each result, what goes through shared memory is not along x.
    if may_cross_waves and not any(
        machine.sources(access.address) & src.THREAD[1] for access in (*results, *machine.shared)
    ):
        return None
    sums = f"it sums over {lanes} lanes"
    for axis in (0, src.TOTAL):
        limits = {indices.thread_limit(access.guard, axis) for access in results}
        if limits == {1} and not (may_cross_waves and used & (src.WITHIN_WAVE | src.RANK)):
            return Bound(axis, lanes, lanes, f"{sums}, and only thread 0 stores the result")
    if used & src.THREAD[0] and not (is_scaled or used & (src.WITHIN_WAVE | src.RANK)):
        return Bound(0, lanes, lanes, f"{sums}, and never tells one such group from another")
    return None


def _reduced_lanes(machine: Machine, indices: Indices, wave: int) -> int | None:
    """How many lanes the shuffles gather from, if they form a tree."""
    evaluator = Evaluator(machine, (wave, 1, 1), 0)
    distances = set()
    for shuffle in machine.shuffles:
        if indices.thread_limit(shuffle.guard, 0) == 1:
            continue  # The compiler sums over the wave before an atomic, even for a lone thread.
        sources = machine.sources(shuffle.lane)
        if sources & (src.ANY_CARRIED | src.SIZE[0]) and not sources & src.LOADED:
            return None if sources & src.ARGUMENT else wave  # No loop reaches past a wave.
        if not sources & (src.NOT_KNOWN | src.ANY_SIZE):
            lane = evaluator.value(shuffle.lane)
            distances.add(lane if isinstance(lane, int) else lane[0])
    lanes = 1
    while lanes in distances and lanes < wave:
        lanes *= 2
    return lanes if lanes >= _LEAST_LANES else None
