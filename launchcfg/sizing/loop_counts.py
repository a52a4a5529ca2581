"""How often each loop of a kernel runs, and for what: an element, a thread or a block."""

from typing import Literal, NamedTuple

from launchcfg.traits.description import Loop, Traits
from launchcfg.traits.values import ASSUMED_AMOUNT

Place = Literal["element", "thread", "step", "table", "tile", "row", "staging"]
"""The fields of `Workload`, which explains them."""

# Where neither the code nor `scalars` says how often a loop runs, these are assumed.
_LOOP_TRIPS = ASSUMED_AMOUNT
ROW_ELEMENTS = 2048
_TABLE_ENTRIES = 256
_INNER_TRIPS = 3
_LEAST_TRIPS = 1.5
_REMAINDER_TRIPS = 0.5
_HALO_TRIPS = 1.5
_ASSUMED_HALO, _MOST_HALO = 6, 64
_WAVE_REDUCTION_TRIPS = 5
# Nested loops can multiply up to anything, and past this no ranking changes.
_MOST_RUNS = 1e7


class Count(NamedTuple):
    place: Place
    runs: float
    """Of its body, in all."""
    trips: float
    """For each time that it is entered."""


def loop_counts(traits: Traits, has_rows: bool) -> dict[int | None, Count]:
    """By the loop's index, with `None` for the code outside loops.

    `has_rows` says that a block's work is the same whatever its size.
    """
    outside = Count("thread" if traits.has_grid_stride_loop else "element", 1, 1)
    counts: dict[int | None, Count] = {None: outside}
    for index, loop in enumerate(traits.loops):
        outer = counts[loop.parent]
        place, trips = _place_and_trips(traits, index, outer, has_rows)
        runs = trips if loop.kind == "grid_stride" else outer.runs * trips
        counts[index] = Count(place, min(runs, _MOST_RUNS), min(trips, _MOST_RUNS))
    return counts


def halo_of(traits: Traits, counts: dict[int | None, Count]) -> float:
    """How much wider than its block a staged tile is: in a block of one thread, the rest of it."""
    sides = [1.0]
    for index, loop in enumerate(traits.loops):
        if counts[index].place == "staging" and loop.trips and loop.body.global_loads:
            # A tile is filled by a loop for each axis, or by one over all of it.
            is_inner = counts[loop.parent].place == "staging"
            sides.append(loop.trips if is_inner else loop.trips ** (1 / traits.dimensions))
    is_assumed = any(loop.is_assumed for loop in traits.loops if loop.kind == "block_stride")
    return min(max(sides) - 1, _ASSUMED_HALO if is_assumed else _MOST_HALO)


def _place_and_trips(
    traits: Traits, index: int, outer: Count, has_rows: bool
) -> tuple[Place, float]:
    loop = traits.loops[index]
    if loop.kind == "grid_stride":
        return "element", _unrolling_share(loop, traits)
    if loop.is_remainder:
        return outer.place, _REMAINDER_TRIPS
    if outer.place == "staging" or (outer.place, loop.kind) == ("tile", "block_stride"):
        return outer.place, _unrolling_share(loop, traits)
    if loop.kind not in ("block_stride", "block_steps") or outer.place in ("table", "row"):
        return outer.place, _trips(loop, traits, outer)
    nest = [k for k, each in enumerate(traits.loops) if index in (k, each.parent)]
    has_own_data = any(each.loop in nest and each.moves_with_block for each in traits.accesses)
    if has_rows and (has_own_data or (loop.kind == "block_stride" and loop.is_assumed)):
        return "row", _shared_trips(loop, ROW_ELEMENTS)
    if loop.kind == "block_stride":
        if has_own_data and traits.dimensions > 1 and loop.trips:
            return "staging", _unrolling_share(loop, traits)
        if has_own_data:
            # Not a table but the block's own tile, with a halo that takes one more short trip.
            return outer.place, _HALO_TRIPS * _unrolling_share(loop, traits)
        return "table", _shared_trips(loop, _TABLE_ENTRIES)
    bodies = [traits.loops[k].body for k in nest]
    if any(body.barriers for body in bodies):
        if not any(body.global_loads for body in bodies):
            return "step", 1
        return "tile", _shared_trips(loop, _LOOP_TRIPS * _LOOP_TRIPS)
    if outer.place == "tile":
        # Every thread goes through every tile, so the tiles' size cancels out.
        return "element", _unrolling_share(loop, traits)
    return outer.place, 1


def _shared_trips(loop: Loop, usual_elements: float) -> float:
    """Those of all the threads of a block together."""
    if loop.trips is None:
        return usual_elements / max(loop.body.shared_accesses, 1)
    if loop.is_assumed:
        return usual_elements * min(loop.trips / ASSUMED_AMOUNT, 1)
    return loop.trips


def _trips(loop: Loop, traits: Traits, outer: Count) -> float:
    is_inner = outer.place == "step" or (loop.parent is not None and outer.runs > _INNER_TRIPS)
    if loop.body.shuffles and not loop.body.global_loads:
        return _WAVE_REDUCTION_TRIPS
    if loop.trips and not loop.is_assumed:
        return loop.trips
    if is_inner:
        return _INNER_TRIPS
    if loop.trips:
        return min(max(loop.trips, _LEAST_TRIPS), _LOOP_TRIPS)
    share = _unrolling_share(loop, traits)
    return max(_LOOP_TRIPS * share, _INNER_TRIPS) if share else _REMAINDER_TRIPS


def _unrolling_share(loop: Loop, traits: Traits) -> float:
    """Its trips for each trip of the source's loop, which unrolling splits into several loops.

    The longest of them does nearly all the work, and the shortest is one trip of the source.
    """
    alike = {
        index: each
        for index, each in enumerate(traits.loops)
        if (each.kind, each.parent) == (loop.kind, loop.parent)
    }
    # Beside a nest, a compiler may put a short copy for when the inner loop has no trips.
    nests = [alike[each.parent] for each in traits.loops if each.parent in alike]
    bodies = sorted(each.body for each in nests or alike.values())
    if loop.body != bodies[-1]:
        return 0
    shortest, longest = (each.global_loads + each.global_stores for each in (bodies[0], loop.body))
    if 0 < shortest < longest:
        return shortest / longest
    return bodies[0].instructions / loop.body.instructions
