"""The answers for one kernel, device and set of options, kept so that asking again is a look-up."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any

from launchcfg.catalog.finding import FILES_VARIABLE
from launchcfg.model.errors import InputError
from launchcfg.model.integers import extents, is_sequence
from launchcfg.model.launch import Launch
from launchcfg.sizing.plan import Plan

MAX_LAUNCHES = 1024

# `os.environ.get` takes as long as a whole repeated `suggest`. The dict under it is kept current.
_environ: Any = os.environ
RAW_ENVIRONMENT: dict[Any, Any] = _environ._data
TUNED_VARIABLE = _environ.encodekey("LAUNCHCFG_TUNED")
SWITCHED_ON = frozenset(map(_environ.encodevalue, ("1", "true", "True", "TRUE", "yes", "on")))
chosen_folder = partial(RAW_ENVIRONMENT.get, _environ.encodekey("LAUNCHCFG_CACHE_DIR"))
chosen_tables = partial(RAW_ENVIRONMENT.get, _environ.encodekey(FILES_VARIABLE))


def wants_tuned(tuned: Any) -> bool:
    if tuned is None:
        return RAW_ENVIRONMENT.get(TUNED_VARIABLE) in SWITCHED_ON
    if is_sequence(tuned) or tuned not in (True, False):
        raise InputError(f"tuned must be True or False, not {tuned!r:.60}")
    return bool(tuned)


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
            if len(launches) >= MAX_LAUNCHES:
                launches.clear()
            launches[n] = launch
        if axes_in_use in self._checked_axes:
            return launch, ()
        self._checked_axes.add(axes_in_use)
        messages = [each for each in self.plan.warnings(n) if each not in self._warned]
        self._warned.update(messages)
        return launch, messages
