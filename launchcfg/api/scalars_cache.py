"""A cache of launches for each set of `scalars`, which may differ at every call."""

import dataclasses
from collections.abc import Callable
from typing import Any

from launchcfg.api.launch_cache import LaunchCache
from launchcfg.api.shared_function_cache import SharedFunctionCache
from launchcfg.model.caches import keep
from launchcfg.sizing.options import checked_scalars
from launchcfg.sizing.plan import Plan
from launchcfg.sizing.scalars import Scalars

AnyLaunchCache = LaunchCache | SharedFunctionCache

MAX_AS_GIVEN = 1024
MAX_PLANS = 128


class ScalarsCache:
    def __init__(self, plan: Plan, cache_of: Callable[[Plan], AnyLaunchCache]) -> None:
        """The plan's own `scalars` are not used."""
        self._plan, self._cache_of = plan, cache_of
        self._as_given: dict[tuple[Any, ...], AnyLaunchCache] = {}
        self._rounded: dict[Scalars, AnyLaunchCache] = {}

    def cache_for(self, scalars: Any) -> AnyLaunchCache:
        try:
            if known := self._as_given.get(tuple(scalars.items())):
                return known
        except (TypeError, AttributeError):
            pass  # It is no mapping, or holds an array.
        given = checked_scalars(scalars)
        rounded = self._plan.rounder.rounded(given)
        cache = self._rounded.get(rounded)
        if cache is None:
            plan = self._plan
            options = dataclasses.replace(plan.options, scalars=rounded)
            cache = self._cache_of(Plan(plan.kernel, plan.device, options))
            keep(self._rounded, rounded, cache, MAX_PLANS)
        return keep(self._as_given, given, cache, MAX_AS_GIVEN)
