"""Works out expressions and conditions for every thread of one block."""

from collections.abc import Callable, Iterator, Sequence
from itertools import repeat
from math import prod
from operator import add, and_, mul
from typing import Any

from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.algebra import OPERATIONS
from launchcfg.traits.blocks.conditions import FALSE, TRUE, Condition
from launchcfg.traits.blocks.expressions import Expression, Terms
from launchcfg.traits.blocks.machine import Loop, Machine

Shape = tuple[int, int, int]
Values = int | list[int]
"""One number for all the threads, or one for each."""


def each(function: Callable[[int, int], int], a: Values, b: Values) -> Values:
    if isinstance(a, int):
        return function(a, b) if isinstance(b, int) else list(map(function, repeat(a), b))
    return list(map(function, a, repeat(b) if isinstance(b, int) else b))


def spread(a: Values) -> Any:
    return repeat(a) if isinstance(a, int) else a


class Evaluator:
    """For expressions that have none of the sources in `NOT_KNOWN`."""

    def __init__(self, machine: Machine, shape: Shape, indices: int) -> None:
        """The threads differ in the `indices`, which are source bits. Any other index is 0."""
        self._machine = machine
        algebra = machine.algebra
        self._fixed: dict[Expression | Condition, Values] = {TRUE: 1, FALSE: 0}
        self._fixed.update(zip(algebra.size, shape, strict=True))
        self._carried: dict[Expression | Condition, Values] = {}
        self._in_round: dict[Expression | Condition, Values] = {}
        whole = indices & src.RANK
        extents = [
            extent if whole or indices & bit else 1
            for extent, bit in zip(shape, src.THREAD, strict=True)
        ]
        self.threads = prod(extents)
        self._fixed[algebra.rank] = list(range(self.threads))
        for axis, extent in enumerate(extents):
            values: Values = 0
            if indices & src.THREAD[axis]:
                inner = prod(extents[:axis])
                run = sorted(list(range(extent)) * inner) if inner > 1 else list(range(extent))
                values = run * prod(extents[axis + 1 :])
            self._fixed[algebra.thread[axis]] = values

    def assume(self, atom: Expression, values: Values) -> None:
        self._fixed[atom] = values

    def value(self, a: Expression) -> Values:
        if a.constant is not None:
            return a.constant
        known = self._fixed if a.sources < src.FIRST_CARRIED else self._in_round
        if a not in known:
            if a.op == "sum":
                known[a] = self.total(a.terms)
            elif a.op == "carried":
                return self._carried[a]
            elif a.op == "select":
                by, first, second = a.operands
                known[a] = _choose(self.truth(by), self.value(first), self.value(second))
            else:
                known[a] = each(OPERATIONS[a.op], *map(self.value, a.operands))
        return known[a]

    def total(self, terms: Terms) -> Values:
        varying: Values = 0
        fixed = 0
        for atoms, coefficient in terms.items():
            product: Values = coefficient
            for atom in atoms:
                value = self.value(atom)
                product = value if product == 1 else each(mul, product, value)
            if isinstance(product, int):
                fixed += product
            else:
                varying = each(add, varying, product) if varying else product
        return each(add, varying, fixed) if fixed else varying

    def truth(self, a: Condition) -> Values:
        known = self._fixed if a.sources < src.FIRST_CARRIED else self._in_round
        if a not in known:
            test = self.value(a.test)
            if a.if_true is not TRUE or a.if_false is not FALSE:
                test = _choose(test, self.truth(a.if_true), self.truth(a.if_false))
            known[a] = test
        return known[a]

    def rounds(
        self, loops: Sequence[tuple[Loop, Condition]], wanted: int, running: Values = 1
    ) -> Iterator[Values]:
        """Go round nested loops, each while its condition holds, and yield who is still running.

        `wanted` has the bits of the carried values to follow.
        """
        if not loops:
            yield running
            return
        loop, repeats = loops[0]
        followed = {
            atom: carried
            for atom, carried in self._machine.carried.items()
            if atom.sources & wanted & loop.bits
        }
        state = [self.value(carried.start) for carried in followed.values()]
        while True:
            self._carried.update(zip(followed, state, strict=True))
            self._in_round.clear()
            yield from self.rounds(loops[1:], wanted, running)
            running = each(and_, running, self.truth(repeats))
            if not (running if isinstance(running, int) else any(running)):
                return
            state = [self.value(carried.following) for carried in followed.values()]


def _choose(by: Values, a: Values, b: Values) -> Values:
    if isinstance(by, int):
        return a if by else b
    return [x if test else y for test, x, y in zip(by, spread(a), spread(b), strict=False)]
