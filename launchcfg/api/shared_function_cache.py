"""`LaunchCache` where `shared` is a function, which may be new at every call or change its mind.

A plan depends only on the values that it has asked the function for. So those are read again at
every call and are the key, and the function itself is never kept.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from launchcfg.api.launch_cache import LaunchCache
from launchcfg.model.caches import keep
from launchcfg.model.integers import whole_number
from launchcfg.model.launch import Launch
from launchcfg.sizing.plan import Plan

MAX_FUNCTIONS = 32


class _UnlistedSizeError(Exception):
    pass


class _Table:
    """Stands in for the function: first recording it, then without it."""

    def __init__(self, function: Callable[[int], int], values: dict[int, int]) -> None:
        self.function: Callable[[int], int] | None = function
        self.values = values

    def __call__(self, threads: int) -> int:
        if threads not in self.values:
            if self.function is None:
                raise _UnlistedSizeError
            self.values[threads] = whole_number(self.function(threads), f"shared({threads})")
        return self.values[threads]


class SharedFunctionCache:
    def __init__(self, plan: Plan, tuned: bool) -> None:
        """The plan's own `shared` is not used."""
        self.launches: dict[Any, Launch[Any]] = {}
        """Stays empty, since no launch is known by n alone."""
        self._plan, self._tuned = plan, tuned
        self._sizes: tuple[int, ...] = ()
        self._known: dict[tuple[tuple[int, ...], tuple[int, ...]], LaunchCache] = {}

    def answer(self, n: Any, shared: Any) -> tuple[Launch[Any], Sequence[str]]:
        sizes = self._sizes
        try:
            values = tuple(map(shared, sizes))
            if not {int}.issuperset(map(type, values)):
                values = tuple([whole_number(value, "shared") for value in values])
        except Exception:  # It need not hold where an earlier function was asked.
            sizes = values = ()
        if cache := self._known.get((sizes, values)):
            try:
                return cache.answer(n)
            except _UnlistedSizeError:
                pass
        plan, table = self._plan, _Table(shared, dict(zip(sizes, values, strict=True)))
        options = dataclasses.replace(plan.options, shared=table)
        cache = LaunchCache(Plan(plan.kernel, plan.device, options), self._tuned)
        answer = cache.answer(n)
        table.function = None
        self._sizes = sizes = tuple(table.values)
        keep(self._known, (sizes, tuple(table.values.values())), cache, MAX_FUNCTIONS)
        return answer
