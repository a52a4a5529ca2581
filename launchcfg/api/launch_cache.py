"""The launches for one kernel, device and set of options, kept so that a repeat is a look-up."""

from collections.abc import Sequence
from typing import Any

from launchcfg.model.caches import keep
from launchcfg.model.integers import extents, is_sequence
from launchcfg.model.launch import Launch
from launchcfg.sizing.plan import Plan

MAX_LAUNCHES = 1024


def plain_n(n: Any) -> int | tuple[int, ...]:
    sizes = extents(n, "n")
    return sizes if is_sequence(n) else sizes[0]


class LaunchCache:
    def __init__(self, plan: Plan, tuned: bool) -> None:
        self.plan = plan
        self.launches: dict[Any, Launch[Any]] = {}
        """By n, as an int or a tuple of ints."""
        self._checked_axes: set[tuple[bool, ...]] = set()
        self._warned: set[str] = set()
        self._stored = None
        if tuned:
            from launchcfg.store.results import StoredResults

            self._stored = StoredResults(plan)

    def answer(self, n: Any, shared: Any = None) -> tuple[Launch[Any], Sequence[str]]:
        """The launch, and any warning that has not been given for this plan yet.

        `shared` is there to match `SharedFunctionCache`.
        """
        axes_in_use: tuple[bool, ...] = ()
        if type(n) is not int:
            n = plain_n(n)
            if type(n) is tuple:
                axes_in_use = tuple([extent > 1 for extent in n])
        launches = self.launches
        launch = launches.get(n)
        if launch is None:
            measured = self._stored and self._stored.winner(n)
            launch = measured[0] if measured else self.plan.choose(n)
            keep(launches, n, launch, MAX_LAUNCHES)
        if axes_in_use in self._checked_axes:
            return launch, ()
        self._checked_axes.add(axes_in_use)
        messages = [each for each in self.plan.warnings(n) if each not in self._warned]
        self._warned.update(messages)
        return launch, messages
