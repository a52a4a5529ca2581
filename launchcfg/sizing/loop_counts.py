"""How often each loop of a kernel runs, and for what: an element, a thread or a block."""

from collections import Counter
from typing import Literal, NamedTuple

from launchcfg.traits.description import Traits
from launchcfg.traits.values import ASSUMED_AMOUNT

Place = Literal["element", "thread", "step", "tally", "table", "tile", "row", "staging"]
"""The fields of `Workload`, which explains them."""


# Where neither the code nor `scalars` says how often a loop runs, these are assumed.
_DATA_TRIPS = 32
_INNER_TRIPS = 3
_TABLE_ENTRIES = 256
_LAUNCH_VALUES = 2**24
_SHORTEST, _LONGEST = 8, 8192
_MOST_GUESSED_TRIPS = 128
SHORTEST_ROW = 256

_FEW_TRIPS = 3
_REMAINDER_TRIPS = 0.5
_HALO_TRIPS = 1.5
_ASSUMED_HALO, _MOST_HALO = 6, 64
_WAVE_REDUCTION_TRIPS = 5
_WAVE_THREADS = 32
# Nested loops can multiply up to anything, and past this no ranking changes.
_MOST_RUNS = 1e7


class Count(NamedTuple):
    place: Place
    runs: float
    """Of its body, in all."""
    trips: float
    """For each time that it is entered."""


Counts = dict[int | None, Count]
"""By the loop's index, with `None` for the code outside loops."""


def guessed_length(n: int, least: int = 1) -> int:
    """How many values each of n elements is taken to have.

    Many long rows would not fit in memory, and a few short ones take too little time to matter.
    """
    return min(max(2 * _LAUNCH_VALUES >> n.bit_length(), least, _SHORTEST), _LONGEST)


def loop_counts(traits: Traits, has_rows: bool, length: int = _DATA_TRIPS) -> Counts:
    """`has_rows` says that a block's work is the same whatever its size.

    `length` stands for the bound of a loop where that is unknown.
    """
    counts: Counts = {None: Count("thread" if traits.has_grid_stride_loop else "element", 1, 1)}
    for index, loop in enumerate(traits.loops):
        outer = counts[loop.parent]
        place, trips = _place_and_trips(traits, index, outer, has_rows, length)
        runs = trips if loop.kind == "grid_stride" else outer.runs * trips
        counts[index] = Count(place, min(runs, _MOST_RUNS), min(trips, _MOST_RUNS))
    return counts


def halo_of(traits: Traits, counts: Counts) -> float:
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
    traits: Traits, index: int, outer: Count, has_rows: bool, length: int
) -> tuple[Place, float]:
    loop = traits.loops[index]
    if loop.kind == "grid_stride":
        return "element", _unrolling_share(traits, index)
    if loop.is_remainder:
        return outer.place, _REMAINDER_TRIPS
    if outer.place == "staging" or (outer.place, loop.kind) == ("tile", "block_stride"):
        return outer.place, _unrolling_share(traits, index)
    if _is_tail(traits, index):
        return outer.place, 0
    if loop.kind not in ("block_stride", "block_steps"):
        return outer.place, _trips(traits, index, outer, length)
    nest = [k for k, each in enumerate(traits.loops) if index in (k, each.parent)]
    bodies = [traits.loops[k].body for k in nest]
    has_loads = any(body.global_loads for body in bodies)
    has_own_data = any(each.loop in nest and each.moves_with_block for each in traits.accesses)
    has_barriers = any(body.barriers for body in bodies)
    if loop.kind == "block_steps" and not (has_loads or has_own_data or has_barriers):
        return _over_the_block(traits, index, outer)
    if outer.place in ("table", "row"):
        return outer.place, _trips(traits, index, outer, length)
    if has_rows and (has_own_data or (loop.kind == "block_stride" and not loop.body.block_atomics)):
        return "row", _shared_trips(traits, index, max(length, SHORTEST_ROW))
    if loop.kind == "block_stride":
        if has_own_data and traits.dimensions > 1 and loop.trips:
            return "staging", _unrolling_share(traits, index)
        if has_own_data:
            # Not a table but the block's own tile, with a halo that takes one more short trip.
            return outer.place, _HALO_TRIPS * _unrolling_share(traits, index)
        return "table", _shared_trips(traits, index, _TABLE_ENTRIES)
    if not has_barriers:
        return outer.place, 1
    if has_loads:
        return "tile", _shared_trips(
            traits, index, min(length, _MOST_GUESSED_TRIPS) * _WAVE_THREADS
        )
    return "step", 1


def _over_the_block(traits: Traits, index: int, outer: Count) -> tuple[Place, float]:
    """For a loop over something that each thread or wave of the block left in shared memory."""
    share = _unrolling_share(traits, index)
    share = min(share, 1 / max(traits.loops[index].body.shared_accesses, 1))
    # Within a loop that steps by the block, the block's size cancels out.
    if outer.place == "tile":
        return "element", share
    if outer.place == "row":
        return "element", share / _WAVE_THREADS
    return "tally", share


def _is_tail(traits: Traits, index: int) -> bool:
    """Whether it takes one at a time the last few elements of an array that is read as vectors."""
    if traits.loops[index].kind != "window" or traits.loops[index].parent is not None:
        return False
    widths = {each.arguments: each.size_bytes for each in traits.accesses if each.loop is None}
    own = [each for each in traits.accesses if each.loop == index]
    return any(widths.get(each.arguments, 0) > each.size_bytes for each in own)


def _shared_trips(traits: Traits, index: int, guessed_elements: float) -> float:
    """Those of all the threads of a block together."""
    loop = traits.loops[index]
    if loop.trips is None:
        return guessed_elements / max(loop.body.shared_accesses, _copies(traits, index))
    if loop.is_assumed:
        return guessed_elements * min(loop.trips / ASSUMED_AMOUNT, 1)
    return loop.trips


def _trips(traits: Traits, index: int, outer: Count, length: int) -> float:
    loop = traits.loops[index]
    if loop.body.shuffles and not loop.body.global_loads:
        return _WAVE_REDUCTION_TRIPS
    if loop.trips and not loop.is_assumed:
        return loop.trips
    share = _unrolling_share(traits, index)
    if not share and (loop.trips or 0) <= _FEW_TRIPS:
        return _REMAINDER_TRIPS
    share = loop.trips / ASSUMED_AMOUNT if loop.trips else min(share, 1 / _copies(traits, index))
    is_inner = outer.place == "step" or (loop.parent is not None and outer.runs > _FEW_TRIPS)
    is_sparse_row = loop.kind == "data" and loop.body.global_loads
    trips = _DATA_TRIPS if is_sparse_row else min(length, _MOST_GUESSED_TRIPS)
    return min(share, 1) * (_INNER_TRIPS if is_inner else trips)


def _unrolling_share(traits: Traits, index: int) -> float:
    """Its trips for each trip of the source's loop, which unrolling splits into several loops.

    The longest of them does nearly all the work, and the shortest is one trip of the source.
    """
    loop = traits.loops[index]
    alike = {
        k: each
        for k, each in enumerate(traits.loops)
        if each.parent == loop.parent and each.kind == loop.kind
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


def _copies(traits: Traits, index: int) -> float:
    """How often a loop is unrolled, as far as its accesses show: each array then has so many."""
    own = [each for each in traits.accesses if each.loop == index and each.step_bytes]
    counts = Counter((each.kind, each.arguments, each.step_bytes / each.size_bytes) for each in own)
    return max(min((min(count, key[2]) for key, count in counts.items()), default=1), 1)
