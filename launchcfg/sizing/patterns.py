"""A kernel's accesses to global memory, grouped by how they go through it."""

from collections import defaultdict
from math import inf
from typing import Literal, NamedTuple

from launchcfg.sizing.loop_counts import Count, Place
from launchcfg.traits.description import Access, Traits

SECTOR_BYTES = 32
LINE_BYTES = 128
# A loop that moves on by more elements than it can be unrolled is not going along a row.
_MOST_UNROLLED = 16
# The chance that an array is not contiguous along the axis that it is taken to be.
_WRONG_AXIS = 0.2

Order = Literal["neighbours", "along", "across"]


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


def patterns_of(traits: Traits, counts: dict[int | None, Count]) -> tuple[Pattern, ...]:
    runs: dict[Pattern, float] = defaultdict(float)
    # Of those runs, the ones that are the first at their address in each loop.
    firsts: dict[Pattern, dict[int | None, float]] = defaultdict(lambda: defaultdict(float))
    visits: dict[Pattern, float] = defaultdict(float)
    for access in traits.accesses:
        count = counts[access.loop]
        if count.place not in ("element", "row", "staging") or not count.runs:
            continue
        order = _order(access, count, traits)
        x, y, z = (inf if stride >= LINE_BYTES else stride for stride in access.stride_bytes)
        alike = Access(
            access.kind,
            access.size_bytes,
            (x, y, z),
            gathered=access.gathered and order == "neighbours",
            moves_with_block=access.moves_with_block,
            arguments=frozenset() if order == "neighbours" else access.arguments,
        )
        key = Pattern(alike, 0, count.place, order)
        runs[key] += count.runs
        if access.is_axis_assumed and order == "neighbours":
            # So that a block which would be ruined by a wrong guess is not chosen.
            runs[key._replace(access=alike._replace(stride_bytes=(y, x, z)))] += (
                count.runs * _WRONG_AXIS
            )
        if access.kind == "load" and access.loop is not None:
            is_serial = traits.loops[access.loop].body.global_stores
            together = 1 if is_serial else max(access.step_bytes / access.size_bytes, 1)
            visits[key] += count.runs / together
        firsts[key][access.loop] += count.runs if access.outer_step_bytes else count.trips
    return tuple(
        key._replace(
            runs=total,
            visits=visits[key],
            passes=1 if key.order == "neighbours" else max(total / max(firsts[key].values()), 1),
        )
        for key, total in runs.items()
    )


def _order(access: Access, count: Count, traits: Traits) -> Order:
    if access.loop is None or count.place == "staging":
        return "neighbours"
    is_near = access.step_bytes <= _MOST_UNROLLED * access.size_bytes
    if access.gathered:
        # A sparse row starts where loaded data says, and goes on from there.
        is_walked = traits.loops[access.loop].kind == "data" and is_near and access.step_bytes
        return "along" if is_walked else "neighbours"
    if traits.loops[access.loop].kind == "grid_stride":
        return "neighbours"
    if count.place == "row":
        return "across"
    strides = access.stride_bytes[: max(traits.dimensions, 1)]
    if len(strides) > 1 and all(strides) and min(strides) < SECTOR_BYTES:
        return "neighbours"
    return "along" if is_near else "across"
