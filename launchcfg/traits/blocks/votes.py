"""The sizes that a kernel's indices take the block to have.

An index is a number in mixed radix: in `256 * block + thread`, or `thread + 256 * round`, each
element is met once just if the thread's digit runs up to the next stride. Each index votes, since
a window or a padded row can look like a tile.
"""

from collections import defaultdict
from collections.abc import Iterator
from math import gcd
from typing import NamedTuple

from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.constraints import LARGEST_BLOCK, Bound, EqualAxes
from launchcfg.traits.blocks.expressions import Expression, monomial
from launchcfg.traits.blocks.indices import Digit, Index, Indices

# By axis. A loop with a smaller step is more likely to slide a window than to tile the data.
_LEAST_LOOP_EXTENTS = (8, 4, 4, 8)
_UNROLLINGS = (2, 4, 8)
_LEAST_WAVE = 32
_NOT_OF_THE_BLOCK = src.ANY_THREAD | src.ANY_SIZE | src.ANY_SCALED | src.LOADED | src.ANY_CARRIED
_EVIDENCE = {
    "block": "it multiplies its block index by {}",
    "carried": "it steps a loop by {} from the thread index",
    "grid": "it multiplies its grid's size by {}",
    "thread": "it numbers its threads in rows of {}",
    "offsets": "it finds a thread's elements {} apart",
    "repeats": "thread {} would store where an earlier one does",
    "limit": "its first {} threads each handle one element",
}


class Vote(NamedTuple):
    axis: int
    threads: int
    kind: str
    """What the next stride belongs to: a key of `_EVIDENCE`."""
    step: int
    is_limited: bool = False
    """Whether a test keeps further threads out, so that a larger block would do no harm."""
    elements: int | None = None
    """How far the index moves from one block to the next along the same axis."""


def votes_of(indices: Indices, reads_size: bool) -> list[Vote]:
    votes, weak = list[Vote](), list[Vote]()
    for index in indices.all:
        swizzled = _swizzled(indices, index)
        votes += _swizzled_votes(indices, index) if swizzled else ()
        for digit in () if swizzled else index.digits:
            # In `t - 20 * (t / 20)`, which is a remainder, t is no digit of its own.
            is_remainder = digit.atom.is_thread_index and any(
                other is not digit and other.axis == digit.axis for other in index.digits
            )
            if is_remainder or indices.is_stepped(index, digit.axis):
                continue
            if vote := _vote(indices, index, digit):
                votes.append(vote)
            elif index.is_address and digit.atom.is_thread_index and not reads_size:
                # Constant offsets alone may be those of separate arrays.
                steps = (step for step, _ in _offsets(index, digit) if not step % _LEAST_WAVE)
                weak += [Vote(digit.axis, step, "offsets", step) for step in steps]
    return votes + [each for each in weak if all(vote.axis != each.axis for vote in votes)]


def _swizzled(indices: Indices, index: Index) -> bool:
    """Whether it falls back from one thread to the next, as `32 * (t % 8) + t / 8` does."""
    digits = index.digits
    if len(digits) < 2 or any(each.unit or each.axis != digits[0].axis for each in digits):
        return False
    values = indices.values_of(digits)
    return values != sorted(values)


def _swizzled_votes(indices: Indices, index: Index) -> Iterator[Vote]:
    """No stride says where such an index ends, so find the first thread to repeat a store."""
    axis, by_thread = index.digits[0].axis, src.ANY_THREAD | src.GATHERED
    others = sum(bool(indices.algebra.sources_of(atoms) & by_thread) for atoms in index.terms)
    is_stored = index.is_address and any(each.kind == "store" for each in index.accesses)
    if (
        not is_stored
        or others > len(index.digits)
        or index.sources & (src.ANY_SIZE | src.ANY_SCALED)
    ):
        return
    offsets, seen = {offset.get((), 0) for offset in index.offsets}, set[int]()
    for thread, start in enumerate(indices.values_of(index.digits)):
        places = {start + offset for offset in offsets}
        if not seen.isdisjoint(places):
            if not thread % _LEAST_WAVE and not indices.limit_of(index, axis):
                yield Vote(axis, thread, "repeats", thread)
            return
        seen |= places


def _vote(indices: Indices, index: Index, digit: Digit) -> Vote | None:
    algebra, axis = indices.algebra, digit.axis
    block, size = algebra.block[axis % src.TOTAL], algebra.size[axis % src.TOTAL]
    offsets, strides = _offsets(index, digit), _strides(indices, index, digit)
    limit = indices.limit_of(index, axis)
    if index.sources & (src.ANY_SCALED if axis == src.TOTAL else src.SCALED[axis]):
        each = index.terms.get(monomial(*digit.unit, block, size), 0) / digit.stride
        apart = [step for step, count in offsets if count == each and step > 1]
        if apart and digit.atom.is_thread_index:
            return Vote(axis, apart[0], "offsets", apart[0])
        strides = [(step, other) for step, other in strides if other.op == "grid"]
    elements = next((step for step, other in strides if other is block), None)
    for step, other in strides:
        kind = _kind_of(indices, other) or ""
        is_loop = kind == "carried"
        tilings = [part for part, count in offsets if not step % part and count * part >= step]
        threads = indices.threads_to(digit, min(tilings, default=step))
        if tilings and not is_loop and (threads or 0) < 2:  # The offsets are a stencil's.
            threads = indices.threads_to(digit, step)
        if threads is None:
            return None
        if is_loop and threads < _LEAST_LOOP_EXTENTS[axis]:
            continue
        if limit is not None and limit <= (threads if is_loop or tilings else 2 * threads):
            return Vote(axis, limit, kind, step, True, elements)
        skipped = indices.first_thread(index, axis)
        if limit is None and skipped >= threads:  # The block's second half has a tile of its own.
            threads += skipped
        return Vote(axis, threads, kind, step, False, elements)
    if limit is not None and digit.atom.is_thread_index and index.is_address:
        return Vote(axis, limit, "limit", limit, is_limited=True)
    return None


def _strides(indices: Indices, index: Index, digit: Digit) -> list[tuple[int, Expression]]:
    """The larger strides, least first and in the digit's own, with what each multiplies."""
    found = []
    for atoms, coefficient in index.terms.items():
        rest = [atom for atom in atoms if atom not in digit.unit]
        if len(rest) + len(digit.unit) != len(atoms):
            continue
        if any(atom.op == "grid" for atom in rest):
            rest = [atom for atom in rest if not indices.is_counter(atom)]
        step, is_fraction = divmod(coefficient, digit.stride)
        if len(rest) == 1 and rest[0] is not digit.atom and step > 1 and not is_fraction:
            other = rest[0]
            if _kind_of(indices, other):
                found.append((step, other))
    return sorted(found, key=lambda each: each[0])


def _kind_of(indices: Indices, atom: Expression) -> str | None:
    """Which of the index's higher digits it is, as a key of `_EVIDENCE`."""
    if atom.op in ("block", "grid", "thread") or indices.is_counter(atom):
        return atom.op
    is_of_the_block = atom.sources & src.ANY_BLOCK and not atom.sources & _NOT_OF_THE_BLOCK
    return "block" if is_of_the_block else None  # As in `block / tiles_in_a_row`.


def _offsets(index: Index, digit: Digit) -> list[tuple[int, int]]:
    """The step and length of each set of evenly spaced offsets, in the digit's strides."""
    sets = defaultdict(set)
    for offset in index.offsets:
        others = frozenset((atoms, k) for atoms, k in offset.items() if k and atoms != digit.unit)
        sets[others].add(offset.get(digit.unit, 0))
    found = []
    for members in sets.values():
        least = min(members)
        places = {(member - least) // abs(digit.stride) for member in members}
        step = gcd(*places)
        if step and max(places) == step * (len(places) - 1):
            found.append((step, len(places)))
    return found


def voted_bounds(votes: list[Vote], max_threads: int) -> Iterator[Bound]:
    for axis in range(src.TOTAL + 1):
        own = [vote for vote in votes if vote.axis == axis and vote.threads <= max_threads]
        floor = max((vote for vote in own if vote.is_limited), key=_threads, default=None)
        exact = [vote for vote in own if not vote.is_limited]
        exact = [vote for vote in exact if not floor or vote.threads >= floor.threads] or exact
        if exact:
            exact.sort(key=_threads)
            vote = max(exact, key=lambda each, exact=exact: _support(each, exact))  # type: ignore[misc]
            yield Bound(axis, vote.threads, vote.threads, _EVIDENCE[vote.kind].format(vote.step))
        elif floor and floor.threads > 1:
            yield Bound(axis, floor.threads, None, _EVIDENCE[floor.kind].format(floor.step))


def _threads(vote: Vote) -> int:
    return vote.threads


def _support(candidate: Vote, votes: list[Vote]) -> float:
    """A stride may span several rounds of the block: often a tile's, and a loop's if unrolled."""
    support = 0.0
    for vote in votes:
        rounds, is_fraction = divmod(vote.threads, candidate.threads)
        if not is_fraction and (rounds == 1 or vote.kind != "carried"):
            support += 1
        elif not is_fraction and rounds in _UNROLLINGS:
            support += 0.5
    return support


def is_spare_room(vote: Vote, scaled_axes: frozenset[int]) -> bool:
    """A pitch of the largest block, in a kernel whose index follows the block, asks for nothing."""
    return vote.threads == LARGEST_BLOCK and vote.axis in scaled_axes


def equal_axes(indices: Indices) -> list[EqualAxes]:
    """In `block_y * size_y + thread_x`, or a loop that steps so, x must run as far as y."""
    algebra, pairs = indices.algebra, set()
    for index in indices.all:
        counters = [atom for atoms in index.terms for atom in atoms if indices.is_counter(atom)]
        for axis, atom, unit, stride in index.digits:
            if axis == src.TOTAL or not atom.is_thread_index or indices.limit_of(index, axis):
                continue
            sizes = {
                other
                for block in (*algebra.block, *counters)
                for other, size in enumerate(algebra.size)
                if index.terms.get(monomial(*unit, block, size)) == stride
            }
            for other in () if axis in sizes else sizes:
                if index.terms.get(monomial(*unit, algebra.thread[other])) != stride:
                    pairs.add((min(axis, other), max(axis, other)))
    evidence = "it steps the thread index of one axis by the block's size along another"
    return [EqualAxes(first, second, evidence) for first, second in sorted(pairs)]
