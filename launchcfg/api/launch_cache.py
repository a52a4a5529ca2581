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
    return sizes if sizes is n or is_sequence(n) else sizes[0]


class LaunchCache:
    def __init__(self, plan: Plan, tuned: bool) -> None:
        self.plan = plan
        self.launches: dict[Any, Launch[Any]] = {}
        """By n, as an int or a tuple of ints."""
        self._doubted: dict[Any, tuple[Launch[Any], Sequence[str]]] = {}
        """Kept apart, so that a repeated call warns again."""
        self._has_remarked = False
        self._quiet: set[int] = set()
        """The dimensions of n, with 0 for an int, at which there is never anything to say."""
        self._stored = None
        if tuned:
            from launchcfg.store.results import StoredResults

            self._stored = StoredResults(plan)

    def answer(self, n: Any, shared: Any = None) -> tuple[Launch[Any], Sequence[str]]:
        """The launch and its warnings. Those about the kernel as a whole come only once.

        `shared` is there to match `SharedFunctionCache`.
        """
        dimensions = 0
        if type(n) is not int:
            n = plain_n(n)
            dimensions = len(n) if type(n) is tuple else 0
        launches = self.launches
        launch = launches.get(n)
        if launch is not None:
            return launch, ()
        if dimensions in self._quiet and len(launches) < MAX_LAUNCHES:
            # Most new n on a framework's launch path, where every call counts.
            launch = launches[n] = self.plan.choose(n)
            return launch, ()
        if n in self._doubted:
            return self._doubted[n]
        measured = self._stored and self._stored.winner(n)
        launch = measured[0] if measured else self.plan.choose(n)
        # Before the launch is kept, so that a refusal under `strict` comes again at every call.
        messages = self.plan.warnings(n, launch)
        if messages:
            doubts = [each for each in messages if each not in self.plan.remarks]
            messages, self._has_remarked = doubts if self._has_remarked else messages, True
            if doubts:
                keep(self._doubted, n, (launch, doubts), MAX_LAUNCHES)
                return launch, messages
        elif self._stored is None and not self.plan.may_doubt(dimensions or 1):
            self._quiet.add(dimensions)
        keep(launches, n, launch, MAX_LAUNCHES)
        return launch, messages
