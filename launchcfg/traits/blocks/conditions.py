"""Conditions, as reduced ordered binary decision diagrams (Bryant, 1986).

Equal conditions are the same object. So the two sides of a branch join to the condition that held
before it, and AMD's arithmetic on execution masks comes out as the tests in the source.
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from launchcfg.traits.blocks.sources import GATHERED
from launchcfg.traits.program import UnreadableCodeError

if TYPE_CHECKING:
    from launchcfg.traits.blocks.expressions import Expression


class Condition:
    """`if_true` where `test` holds, and `if_false` elsewhere. Later tests are nearer the root."""

    __slots__ = ("if_false", "if_true", "order", "sources", "test")

    test: "Expression"
    if_true: "Condition"
    if_false: "Condition"

    def __init__(self, order: int = -1, sources: int = 0) -> None:
        self.order = order
        self.sources = sources

    @property
    def is_tangled(self) -> bool:
        """Whether it turns on several tests of loaded data, which are cheaper to leave as one."""
        return bool(self.test.sources & (self.if_true.sources | self.if_false.sources) & GATHERED)

    def nodes(self) -> Iterator["Condition"]:
        seen, pending = {TRUE, FALSE}, [self]
        while pending:
            node = pending.pop()
            if node not in seen:
                seen.add(node)
                pending += node.if_true, node.if_false
                yield node


TRUE, FALSE = Condition(), Condition()

Outcome = tuple["Expression", bool]
"""A test, and whether it holds."""


class Logic:
    def __init__(self, max_steps: int) -> None:
        """A diagram can grow exponentially, so it gives up after `max_steps`."""
        self._max_steps = max_steps
        self._nodes: dict[tuple[Any, ...], Condition] = {}
        self._choices: dict[tuple[Condition, ...], Condition] = {}
        self._restrictions: dict[tuple[Condition, ...], Condition] = {}
        self._implied: dict[Condition, frozenset[Outcome]] = {TRUE: frozenset()}

    def renew(self) -> None:
        """Allow as many steps again."""
        self._choices.clear()
        self._restrictions.clear()

    def node(self, test: "Expression", if_true: Condition, if_false: Condition) -> Condition:
        if if_true is if_false:
            return if_true
        key = test, if_true, if_false
        found = self._nodes.get(key)
        if found is None:
            sources = test.sources | if_true.sources | if_false.sources
            found = self._nodes[key] = Condition(test.serial, sources)
            found.test, found.if_true, found.if_false = key
        return found

    def choose(self, by: Condition, a: Condition, b: Condition) -> Condition:
        """`a` where `by` holds, and `b` elsewhere."""
        if by is TRUE or a is b:
            return a
        if by is FALSE:
            return b
        a, b = TRUE if a is by else a, FALSE if b is by else b
        if a is TRUE and b is FALSE:
            return by
        key = by, a, b
        found = self._choices.get(key)
        if found is None:
            if len(self._choices) > self._max_steps:
                raise UnreadableCodeError
            top = by if by.order > a.order else a
            top = top if top.order > b.order else b
            order = top.order
            by1, by0 = (by.if_true, by.if_false) if by.order == order else (by, by)
            a1, a0 = (a.if_true, a.if_false) if a.order == order else (a, a)
            b1, b0 = (b.if_true, b.if_false) if b.order == order else (b, b)
            found = self.node(top.test, self.choose(by1, a1, b1), self.choose(by0, a0, b0))
            self._choices[key] = found
        return found

    def both(self, a: Condition, b: Condition) -> Condition:
        return self.choose(a, b, FALSE)

    def either(self, a: Condition, b: Condition) -> Condition:
        return self.choose(a, TRUE, b)

    def negate(self, a: Condition) -> Condition:
        return self.choose(a, FALSE, TRUE)

    def given(self, a: Condition, known: Condition) -> Condition:
        """A simpler condition that equals `a` wherever `known` holds (Coudert and Madre, 1990)."""
        if a is known:
            return TRUE
        if known.order < 0 or a.order < 0:
            return a
        found = self._restrictions.get((a, known))
        if found is None:
            if len(self._restrictions) > self._max_steps:
                raise UnreadableCodeError
            if known.order > a.order:
                found = self.given(a, self.either(known.if_true, known.if_false))
            else:
                shared = known.order == a.order
                true, false = (known.if_true, known.if_false) if shared else (known, known)
                if false is FALSE:
                    found = self.given(a.if_true, true)
                elif true is FALSE:
                    found = self.given(a.if_false, false)
                else:
                    sides = self.given(a.if_true, true), self.given(a.if_false, false)
                    found = self.node(a.test, *sides)
            self._restrictions[a, known] = found
        return found

    def ignoring(
        self, is_free: Callable[["Expression"], object]
    ) -> Callable[[Condition], Condition]:
        """A function that says where a condition can hold, if the free tests may go either way."""
        done = {TRUE: TRUE, FALSE: FALSE}

        def visit(node: Condition) -> Condition:
            if node not in done:
                sides = visit(node.if_true), visit(node.if_false)
                free = is_free(node.test)
                done[node] = self.either(*sides) if free else self.node(node.test, *sides)
            return done[node]

        return visit

    def implied(self, a: Condition) -> frozenset[Outcome]:
        """The outcomes without which `a` cannot hold."""
        if a is FALSE:
            return frozenset()
        if a not in self._implied:
            if a.if_false is FALSE:
                self._implied[a] = self.implied(a.if_true) | {(a.test, True)}
            elif a.if_true is FALSE:
                self._implied[a] = self.implied(a.if_false) | {(a.test, False)}
            else:
                self._implied[a] = self.implied(a.if_true) & self.implied(a.if_false)
        return self._implied[a]

    def factors(self, a: Condition) -> list[Condition]:
        """Conditions that hold together just where `a` does: single tests, and then the rest."""
        found = []
        for test, holds in sorted(self.implied(a), key=lambda each: each[0].serial):
            found.append(self.node(test, *((TRUE, FALSE) if holds else (FALSE, TRUE))))
            a = self.given(a, found[-1])
        return found if a is TRUE else [*found, a]
