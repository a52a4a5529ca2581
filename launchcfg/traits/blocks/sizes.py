"""Weighs the evidence of indices, shared memory and assertions into rules on the block."""

from collections.abc import Iterator
from itertools import product
from math import prod

from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.conditions import TRUE
from launchcfg.traits.blocks.constraints import Bound, EqualAxes, Rule
from launchcfg.traits.blocks.evaluation import Evaluator, Shape
from launchcfg.traits.blocks.indices import Vote
from launchcfg.traits.blocks.machine import Machine
from launchcfg.traits.blocks.shared_memory import SharedMemory, Survivors

_LARGEST_BLOCK = 1024
# A block that loads a halo has more threads than the step of its index, but not twice as many.
_MOST_WITH_HALO = 2


def voted_bounds(votes: list[Vote], max_threads: int) -> list[Bound]:
    """Of several strides, the least is the block's size: the others span several rounds of it."""
    found = []
    for axis in range(4):
        own = [vote for vote in votes if vote.axis == axis and vote.threads <= max_threads]
        own = [vote for vote in own if not vote.is_weak] or own
        floor = max((v for v in own if v.is_limited), key=lambda v: v.threads, default=None)
        exact = [v for v in own if not v.is_limited]
        exact = [v for v in exact if not floor or v.threads >= floor.threads] or exact
        if exact:
            vote = min(exact, key=lambda v: v.threads)
            found.append(Bound(axis, vote.threads, vote.threads, vote.evidence))
        elif floor and floor.threads > 1:
            found.append(Bound(axis, floor.threads, None, floor.evidence))
    return found


def asserted_bounds(machine: Machine) -> Iterator[Bound]:
    """From tests on the block's size alone, where a failure traps or skips every store."""
    algebra = machine.algebra
    logic = algebra.logic
    for axis, size in enumerate(algebra.size):
        can_hold = logic.ignoring(lambda test, size=size: test.sources != size.sources)  # type: ignore[misc]
        works = TRUE
        guards = {access.guard for access in machine.memory if access.kind != "load"}
        if guards and all(guard.sources & size.sources for guard in guards):
            works = logic.negate(TRUE)
            for guard in guards:
                works = logic.either(works, can_hold(guard))
        for failure in machine.failures:
            if failure.sources & size.sources:
                works = (
                    logic.choose(can_hold(failure), logic.negate(TRUE), works)
                    if can_hold(failure) is not TRUE
                    else works
                )
        if works.sources:
            evaluator = Evaluator(machine, (1, 1, 1), 0)
            evaluator.assume(size, list(range(1, _LARGEST_BLOCK + 1)))
            passing = evaluator.truth(works)
            sizes = [] if isinstance(passing, int) else [k for k, ok in enumerate(passing, 1) if ok]
            if sizes and (sizes[0] > 1 or sizes[-1] < _LARGEST_BLOCK):
                most = sizes[-1] if sizes[-1] < _LARGEST_BLOCK else None
                yield Bound(axis, sizes[0], most, "it tests its block's size")


def with_shared_memory(
    rules: list[Rule], shared: SharedMemory, is_one_size: bool
) -> tuple[list[Rule], bool]:
    """The rules with those that shared memory adds or corrects, and whether it corrected any.

    `is_one_size` says that the kernel never looks at its block's size, so has just one.
    """
    if not shared.axes:
        return rules, False
    names = {axis: src.TOTAL if shared.by_rank else axis for axis in shared.axes}
    fixed = {r.axis: r.least for r in rules if isinstance(r, Bound) and r.least == r.most}
    if shared.by_rank and src.TOTAL not in fixed and {0, 1} <= fixed.keys():
        fixed[src.TOTAL] = prod(fixed.values())
    powers = [1 << bit for bit in range(1, _LARGEST_BLOCK.bit_length())]
    sides = [
        [1] if axis not in names else [fixed[names[axis]]] if names[axis] in fixed else powers
        for axis in range(3)
    ]
    voted = [(x, y, z) for x, y, z in product(*sides) if x * y * z <= _LARGEST_BLOCK]
    is_voted = any(name in fixed for name in names.values())
    if len(voted) == 1 and shared.passes(voted[0]):
        return rules, False
    found = shared.survivors(voted if is_voted else [])
    if not (found.too_large or found.too_small):
        return rules, False
    is_corrected = False
    right = found.right
    if is_voted:
        right = [shape for shape in found.right if shape in voted]
        fitting = [shape for shape in found.fitting if shape in voted]
        if (
            not right
            and fitting
            and not any(
                all(a < _MOST_WITH_HALO * b for a, b in zip(shape, fitting[-1], strict=True))
                for shape in found.right
            )
        ):
            right = fitting  # What it reads unwritten is beyond its block's slots, and unused.
        if not right:
            is_corrected = is_one_size = True
            right = found.right
            rules = [r for r in rules if not (isinstance(r, Bound) and r.axis in names.values())]
    else:
        relevant = [
            r
            for r in rules
            if (isinstance(r, EqualAxes) and {r.first, r.second} <= names.keys())
            or (isinstance(r, Bound) and r.axis in names.values())
        ]
        agreed = [shape for shape in right if all(rule.holds(shape) for rule in relevant)]
        if not agreed:
            rules = [rule for rule in rules if rule not in relevant]
        right = agreed or right
    has_one_side = len(names) > 1 and any(len({s[axis] for s in right}) == 1 for axis in names)
    if (is_one_size or has_one_side) and found.too_large:
        right = [max(right, key=lambda shape: (prod(shape), -max(shape)))]
    added = [
        r
        for r in _described(right, found, names)
        if not (isinstance(r, Bound) and r.axis in fixed and not is_corrected)
    ]
    return rules + added, is_corrected


def _described(right: list[Shape], found: Survivors, names: dict[int, int]) -> list[Rule]:
    """The fewest rules that admit these shapes, and no other that was tried."""
    large = found.too_large or found.too_small or ""
    small = found.too_small or large

    def bounds(axis: int, values: list[int], tried: list[int]) -> list[Rule]:
        least, most = min(values), max(values)
        if least == most:
            evidence = large if large == small else f"{large}, and {small.removeprefix('it ')}"
            return [Bound(axis, least, most, evidence)]
        lower = [Bound(axis, least, None, small)] * (least > min(tried))
        return [*lower, *[Bound(axis, 1, most, large)] * (most < max(tried))]

    total = bounds(src.TOTAL, list(map(prod, right)), list(map(prod, found.tried)))
    sides = [
        rule
        for axis, name in names.items()
        for rule in bounds(name, [s[axis] for s in right], [s[axis] for s in found.tried])
    ]
    if len(names) == 1 or len(right) == 1:
        return sides
    square: list[Rule] = [EqualAxes(0, 1, small)] * all(x == y for x, y, _ in right)
    for rules in (total, sides, sides + total, square + sides + total):
        if all(shape in right for shape in found.tried if all(rule.holds(shape) for rule in rules)):
            return _without_needless(rules, right, found.tried)
    return _described([max(right, key=lambda shape: (prod(shape), -max(shape)))], found, names)


def _without_needless(rules: list[Rule], right: list[Shape], tried: list[Shape]) -> list[Rule]:
    wrong = [shape for shape in tried if shape not in right]
    for rule in rules[::-1]:
        others = [each for each in rules if each is not rule]
        if not any(all(each.holds(shape) for each in others) for shape in wrong):
            rules = others
    return rules
