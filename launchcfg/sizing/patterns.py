"""A kernel's accesses to global memory, grouped by how they go through it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from math import inf, sqrt
from typing import Literal, NamedTuple

from launchcfg.sizing.loop_counts import Count, Counts, Place
from launchcfg.traits.description import Access, Strides, Traits

SECTOR_BYTES = 32
LINE_BYTES = 128
UNALIGNED_BYTES = LINE_BYTES + 4
"""Stands for any stride longer than a line that is no multiple of one."""

# A loop that moves on by more elements than it can be unrolled is not going along a row.
_MOST_UNROLLED = 16
# The chance that an array is not contiguous along the axis that it is taken to be.
_WRONG_AXIS = 0.2
# Beyond this many loads with the same strides, the rest mostly read a stencil's neighbours again.
_SEPARATE_ARRAYS = 2

Order = Literal["neighbours", "along", "across"]
Members = list[tuple[Access, int]]
"""The accesses of a pattern, each with its copies."""


class Pattern(NamedTuple):
    """Instructions with the same strides and, in a loop, the same array."""

    access: Access
    runs: float
    place: Place = "element"
    order: Order = "neighbours"
    """What the runs of one thread touch.

    - `neighbours`: partly what other threads do, as in a stencil.
    - `along`: one element after another, from the same cache lines.
    - `across`: new cache lines each time.
    """
    passes: float = 1
    """How often it goes over the same data."""
    visits: float = 0
    """The runs that are apart in time. Loads of one trip go together, unless it also stores."""
    is_kept: bool = False
    """Whether a later pass comes back to the array that it loads."""


def patterns_of(traits: Traits, accesses: Counter[Access], counts: Counts) -> tuple[Pattern, ...]:
    """`accesses` has those of the traits, counted: unrolling makes many that are equal."""
    groups: dict[Pattern, Members] = defaultdict(list)
    for access, copies in accesses.items():
        count = counts[access.loop]
        if count.place in ("element", "row", "staging") and count.runs:
            order = order_of(access, count, traits)
            groups[Pattern(_alike(access, order), 0, count.place, order)].append((access, copies))
    stores = sum(
        _runs(members, counts)
        for key, members in groups.items()
        if key.order == "neighbours" and key.access.kind == "store" and key.access.moves_with_block
    )
    patterns = [
        pattern
        for key, members in groups.items()
        for pattern in _summed(key, members, traits, counts, stores)
    ]
    walks = [each for each in patterns if each.order != "neighbours"]
    revisited = {each.access.arguments for each in walks if each.passes > 1}
    return tuple(
        each._replace(is_kept=True)
        if each.access.kind == "load" and each.access.arguments in revisited and each in walks
        else each
        for each in patterns
    )


def order_of(access: Access, count: Count, traits: Traits) -> Order:
    if access.loop is None or count.place == "staging":
        return "neighbours"
    kind = traits.loops[access.loop].kind
    is_near = access.step_bytes <= _MOST_UNROLLED * access.size_bytes
    if is_scattered(access):
        # A sparse row starts where loaded data says, and goes on from there.
        return "along" if kind == "data" and is_near and access.step_bytes else "neighbours"
    if kind == "grid_stride":
        return "neighbours"
    if count.place == "row":
        return "across"
    strides = access.stride_bytes[: max(traits.dimensions, 1)]
    if len(strides) > 1 and all(strides) and min(strides) < SECTOR_BYTES:
        return "neighbours"
    return "along" if is_near else "across"


def is_scattered(access: Access) -> bool:
    """Whether loaded data sends each thread to a place of its own."""
    return access.gathered and next(filter(None, access.stride_bytes), 0) == inf


def _alike(access: Access, order: Order) -> Access:
    """Without the details that make no difference to the traffic."""
    x, y, z = (
        (UNALIGNED_BYTES if each % LINE_BYTES else LINE_BYTES) if LINE_BYTES < each < inf else each
        for each in access.stride_bytes
    )
    return Access(
        access.kind,
        access.size_bytes,
        (x, y, z),
        gathered=order == "neighbours" and is_scattered(access),
        moves_with_block=access.moves_with_block,
        arguments=frozenset() if order == "neighbours" else access.arguments,
    )


def _summed(
    key: Pattern, members: Members, traits: Traits, counts: Counts, stores: float
) -> Iterator[Pattern]:
    """`stores` is how many words a thread writes apart from its walks."""
    runs = _runs(members, counts)
    alike, _, place, order, *_ = key
    is_axis_assumed = any(access.is_axis_assumed for access, _ in members)
    if order == "neighbours":
        fresh = runs
        if alike.kind == "load" and not alike.gathered:
            arrays = len({access.arguments for access, _ in members})
            fresh = min(runs, max(sqrt(_SEPARATE_ARRAYS * runs), arrays, stores))
        yield Pattern(alike, runs, place, order, runs / fresh)
        if is_axis_assumed:
            # So that a block which would be ruined by a wrong guess is not chosen.
            x, y, z = alike.stride_bytes
            swapped = alike._replace(stride_bytes=(y, x, z))
            yield Pattern(swapped, runs * _WRONG_AXIS, place, order, runs / fresh)
        return

    passes = _passes(members, traits, counts)
    visits, is_guessed = 0.0, False
    for access, copies in members:
        loop = traits.loops[access.loop or 0]
        is_guessed |= loop.is_assumed or not loop.trips
        together = 1 if loop.body.global_stores else max(access.step_bytes / access.size_bytes, 1)
        visits += copies * counts[access.loop].runs / together * (access.kind == "load")
    if order == "along" and is_guessed:
        row_bytes = max(runs / passes, 1) * alike.size_bytes
        strides = _end_to_end(alike.stride_bytes, row_bytes, is_axis_assumed)
        alike = alike._replace(stride_bytes=strides)
    yield Pattern(alike, runs, place, order, passes, visits)


def _runs(members: Members, counts: Counts) -> float:
    return sum(copies * counts[access.loop].runs for access, copies in members)


def _passes(members: Members, traits: Traits, counts: Counts) -> float:
    """Each loop over an array is a pass, and so is each trip of a loop around it that stays put."""
    parents = {traits.loops[access.loop or 0].parent for access, _ in members}
    runs = 0.0
    firsts: dict[int | None, float] = defaultdict(float)
    for access, copies in members:
        if access.loop not in parents:
            count = counts[access.loop]
            moves_on = access.outer_step_bytes or traits.loops[access.loop or 0].kind == "data"
            runs += copies * count.runs
            firsts[access.loop] += copies * (count.runs if moves_on else count.trips)
    # What unrolling leaves over looks like a part of another pass.
    return max(round(runs / max(firsts.values())), 1)


def _end_to_end(strides: Strides, row_bytes: float, is_axis_assumed: bool) -> Strides:
    """Rows of an unknown pitch are taken to lie as far apart as they are guessed to be long."""
    nearest = min(filter(None, strides), default=0)
    if nearest < inf and not is_axis_assumed:
        return strides
    changed = list(strides)
    changed[strides.index(nearest)] = row_bytes if row_bytes < LINE_BYTES else inf
    return changed[0], changed[1], changed[2]
