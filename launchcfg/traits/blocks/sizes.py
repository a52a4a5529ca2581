"""Weighs the evidence of indices, shuffles, assertions and shared memory into rules."""

from collections.abc import Iterable, Iterator
from itertools import product
from math import prod

from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.conditions import FALSE, TRUE
from launchcfg.traits.blocks.constraints import LARGEST_BLOCK, Bound, EqualAxes, Rule
from launchcfg.traits.blocks.evaluation import Evaluator, Shape
from launchcfg.traits.blocks.indices import Indices
from launchcfg.traits.blocks.machine import Machine
from launchcfg.traits.blocks.shared_samples import SharedSamples, Survivors
from launchcfg.traits.blocks.votes import Vote

# A block that loads a halo has more threads than the step of its index, but not twice as many.
_MOST_WITH_HALO = 2
_NARROWEST_WAVE = 32
_SIDES = [1 << bit for bit in range(1, LARGEST_BLOCK.bit_length())]


def first_exact(bounds: Iterable[Bound]) -> list[Rule]:
    """On each axis, the first bound that names one size, or else all of them."""
    listed = list(bounds)
    exact = {each.axis: each for each in reversed(listed) if each.is_exact}
    return [each for each in listed if exact.get(each.axis, each) is each]


def asserted_bounds(machine: Machine) -> Iterator[Bound]:
    """From tests on the block's size alone, where a failure traps or skips every store."""
    logic = machine.algebra.logic
    guards = dict.fromkeys(access.guard for access in machine.memory if access.kind != "load")
    for axis, size in enumerate(machine.algebra.size):
        can_hold = machine.tests_of(size.sources)
        works = TRUE
        if guards and all(guard.sources & size.sources for guard in guards):
            works = FALSE
            for guard in guards:
                works = logic.either(works, can_hold(guard))
        for failure in machine.failures:
            if failure.sources & size.sources and can_hold(failure) is not TRUE:
                works = logic.choose(can_hold(failure), FALSE, works)
        if works.sources:
            evaluator = Evaluator(machine, (1, 1, 1), 0)
            evaluator.assume(size, list(range(1, LARGEST_BLOCK + 1)))
            passing = evaluator.truth(works)
            sizes = [] if isinstance(passing, int) else [k for k, ok in enumerate(passing, 1) if ok]
            if sizes and (sizes[0] > 1 or sizes[-1] < LARGEST_BLOCK):
                most = sizes[-1] if sizes[-1] < LARGEST_BLOCK else None
                yield Bound(axis, sizes[0], most, "it tests its block's size")


def last_thread_bounds(machine: Machine, indices: Indices) -> Iterator[Bound]:
    """From `if (threadIdx.x == 255)`, which leaves a job to what it takes for the last thread."""
    stores = (each for each in (*machine.memory, *machine.shared) if each.kind != "load")
    guards = dict.fromkeys(access.guard for access in stores)
    passing = (indices.threads_passing(g, 0) for g in guards if not g.sources & src.ANY_SIZE)
    threads = max((each.stop for each in passing if len(each) == 1), default=0)
    if threads > _NARROWEST_WAVE:
        is_last = not threads % _NARROWEST_WAVE and not machine.used() & src.SIZE[0]
        yield Bound(
            0, threads, threads if is_last else None, f"it gives thread {threads - 1} a job"
        )


def last_picked_wave(machine: Machine, indices: Indices) -> int:
    """The threads up to the end of the last wave that a test picks, as a scan does each one."""
    picked = (
        indices.threads_passing(test, axis)
        for test in machine.algebra.picks
        for axis in (0, src.TOTAL)
        if test.sources & src.INDICES[axis]
    )
    ends = (each.stop for each in picked if len(each) <= _NARROWEST_WAVE)
    last = max((end for end in ends if not end % _NARROWEST_WAVE), default=0)
    return last and max(last, 2 * _NARROWEST_WAVE)  # A test for the first wave implies a second.


def with_shared_memory(rules: list[Rule], shared: SharedSamples, is_one_size: bool) -> list[Rule]:
    """The rules, with those that shared memory adds or corrects.

    `is_one_size` says that the kernel never looks at its block's size, so has just one.
    """
    names = shared.axis_names
    if not names:
        return rules
    fixed = _fixed_extents(rules)
    voted = _voted_shapes(fixed, names)
    if len(voted) == 1 and shared.passes(voted[0]):
        return rules
    found = shared.survivors(voted)
    if not (found.too_large or found.too_small):
        return rules
    own = [rule for rule in rules if rule.axes <= {*names.values()}]
    right = _agreeing(found, voted) if voted else _allowed(found.right, own)
    if not right:  # Shared memory is the surer evidence.
        rules, fixed = [rule for rule in rules if rule not in own], {}
        right, is_one_size = found.right, is_one_size or bool(voted)
    has_fixed_side = len(names) > 1 and any(len({s[axis] for s in right}) == 1 for axis in names)
    # Where only a load keeps the block small, each thread takes one entry of a whole table.
    empties_table = len(names) == 1 and not found.too_large and max(found.right) < max(found.tried)
    if empties_table or (found.too_large and (is_one_size or has_fixed_side)):
        right = [_fullest(right)]
    return rules + [rule for rule in _described(right, found, names) if rule.axes - fixed.keys()]


def contradiction(rules: list[Rule], votes: list[Vote], shared: SharedSamples) -> str | None:
    """What speaks against the size that the rules name, unless shared memory bears it out."""
    fixed = _fixed_extents(rules)
    named = _voted_shapes(fixed, shared.axis_names)
    if len(named) == 1 and shared.needs_all_of(named[0]):
        return None
    exact = (vote for vote in votes if not vote.is_limited and vote.threads < LARGEST_BLOCK)
    if not fixed and (vote := next(exact, None)):
        return f"its indices point to {vote.threads} threads, which its shared memory does not suit"
    for vote in (vote for vote in votes if vote.axis in fixed):
        size = fixed[vote.axis]
        is_also_tested = not vote.is_limited and vote._replace(is_limited=True) in votes
        if is_also_tested and vote.kind == "block" and vote.threads == size:
            return "it seems to have further threads that load a halo"
        has_halo = vote.threads < size < _MOST_WITH_HALO * vote.threads
        if not (vote.is_limited or has_halo) and vote.threads % size:
            return f"its indices point to {vote.threads} threads as well as {size}"
    if len(named) == 1 and not shared.passes(named[0]):
        x, y, z = named[0]
        if x * y * z % _NARROWEST_WAVE or (y > 1 and shared.passes((x, y // 4 or 1, z))):
            return "its indices point to a block that its shared memory does not suit"
    return None


def guessed_axes(rules: list[Rule], shown: list[Rule], shared: SharedSamples) -> set[int]:
    """Those that shared memory fixed only at the most that fits, beside the `shown` rules."""
    fixed = _fixed_extents(rules)
    named = _voted_shapes(fixed, shared.axis_names)
    is_needed = len(named) == 1 and shared.needs_all_of(named[0])
    return set() if is_needed else fixed.keys() - _fixed_extents(shown).keys()


def _fixed_extents(rules: list[Rule]) -> dict[int, int]:
    fixed = {rule.axis: rule.least for rule in rules if isinstance(rule, Bound) and rule.is_exact}
    if {0, 1} <= fixed.keys():
        fixed.setdefault(src.TOTAL, prod(fixed.values()))
    return fixed


def _voted_shapes(fixed: dict[int, int], names: dict[int, int]) -> list[Shape]:
    if not fixed.keys() & names.values():
        return []
    sides = [
        [1] if axis not in names else [fixed[names[axis]]] if names[axis] in fixed else _SIDES
        for axis in range(3)
    ]
    return [(x, y, z) for x, y, z in product(*sides) if x * y * z <= LARGEST_BLOCK]


def _agreeing(found: Survivors, voted: list[Shape]) -> list[Shape]:
    if right := [shape for shape in found.right if shape in voted]:
        return right
    fitting = [shape for shape in found.fitting if shape in voted]
    has_halo = fitting and any(
        all(
            step <= side < _MOST_WITH_HALO * step
            for side, step in zip(shape, _fullest(fitting), strict=True)
        )
        for shape in found.right
    )
    # Otherwise what it reads unwritten lies beyond its block's slots, and goes unused.
    return [] if has_halo else fitting


def _allowed(shapes: list[Shape], rules: list[Rule]) -> list[Shape]:
    return [shape for shape in shapes if all(rule.holds(shape) for rule in rules)]


def _fullest(shapes: list[Shape]) -> Shape:
    return max(shapes, key=lambda shape: (prod(shape), -max(shape)))


def _described(right: list[Shape], found: Survivors, names: dict[int, int]) -> list[Rule]:
    """The fewest rules that admit these shapes, and no other that was tried."""
    large = found.too_large or found.too_small or ""
    small = found.too_small or large

    def bounds(axis: int, values: list[int], tried: list[int]) -> list[Rule]:
        least, most = min(values), max(values)
        if least == most:
            evidence = large if large == small else f"{large}, and {small.removeprefix('it ')}"
            return [Bound(axis, least, most, evidence)]
        lower: list[Rule] = [Bound(axis, least, None, small)] * (least > min(tried))
        return lower + [Bound(axis, 1, most, large)] * (most < max(tried))

    sides = [
        rule
        for axis, name in names.items()
        for rule in bounds(name, [s[axis] for s in right], [s[axis] for s in found.tried])
    ]
    if len(names) == 1 or len(right) == 1:
        return sides
    total = bounds(src.TOTAL, list(map(prod, right)), list(map(prod, found.tried)))
    square: list[Rule] = [EqualAxes(0, 1, small)] * all(x == y for x, y, _ in right)
    wrong = [shape for shape in found.tried if shape not in right]
    for rules in (total, sides, sides + total, square + sides + total):
        if not _allowed(wrong, rules):
            for rule in rules[::-1]:
                if not _allowed(wrong, [each for each in rules if each is not rule]):
                    rules.remove(rule)
            return rules
    return _described([_fullest(right)], found, names)
