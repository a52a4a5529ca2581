"""Whose results are right: by expected values, a check function, the baseline or the majority."""

import cmath
import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from launchcfg.arguments.launch_arguments import BoundArguments, View
from launchcfg.arguments.values import FileArray
from launchcfg.model.errors import InputError
from launchcfg.sweeps.expectations import Expectations
from launchcfg.sweeps.result import Basis
from launchcfg.worker.buffer_comparison import Reference
from launchcfg.worker.client import Worker, retried
from launchcfg.worker.launcher import Launcher
from launchcfg.worker.messages import CheckedLaunch, TrialFailedError

_Found = TypeVar("_Found")


class OutputChecker:
    """Compares the results of a job's launches, which are named by their index."""

    def __init__(
        self,
        worker: Worker,
        bindings: Sequence[BoundArguments],
        expectations: Expectations,
        tolerance: float | None,
    ) -> None:
        self._worker = worker
        self._bindings = bindings
        self._expected = expectations
        self._tolerance = tolerance
        self._differences: dict[Hashable, str | None] = {}
        self._first_sums: dict[str, Reference] = {}
        self._differing_sums: set[str] = set()
        """Of the buffers that no expected values cover."""
        self._baseline: tuple[CheckedLaunch, dict[str, Reference]] | None = None

    @property
    def basis(self) -> Basis:
        if self._expected.function or self._expected.references:
            return "function" if self._expected.function else "expected"
        return "baseline" if self._baseline else "majority"

    def take_as_reference(self, checked: CheckedLaunch) -> None:
        """Hold the others to the launch that has just been checked, unless there is a reference."""
        if self.basis == "majority":
            self._baseline = checked, self._results(self.compared([checked]))

    def admit(self, bindings: Sequence[BoundArguments]) -> None:
        """For launches that join the job later, whose buffers may have other lengths."""
        for bound in bindings:
            if self._expected.admit(bound) and self._baseline:
                checked = retried(lambda: self._worker.call(Launcher.check, 0))
                self._baseline = checked, self._results(self.compared([checked]))

    def against_reference(self, index: int, checked: CheckedLaunch) -> str | None:
        """What is wrong with the launch that has just been checked, if there is a reference."""
        if self.basis == "majority":
            return None
        arguments = self._bindings[index].arguments
        key = arguments.parameters, *arguments.allocations.values(), *checked.fingerprints.items()
        if key not in self._differences:
            self._differences[key] = self._against_reference(index, checked)
        return self._differences[key]

    def compared(self, launches: Sequence[CheckedLaunch]) -> list[str]:
        """The views that are not skipped, and that any of the launches changed."""
        return [
            name
            for name, comparison in self._expected.comparisons.items()
            if comparison != "skip" and any(self._allocation(name) in e.changed for e in launches)
        ]

    def uneven(self, launches: Sequence[CheckedLaunch]) -> list[str]:
        """Those of the compared views of which only the sum is, though nobody asked for that."""
        compared = self.compared(launches) if self.basis != "function" else []
        return [name for name in compared if name in self._expected.uneven]

    def identical(self, launches: Mapping[int, CheckedLaunch]) -> list[list[int]]:
        """The launches in groups whose results agree bit for bit, the largest first."""
        compared = self.compared([*launches.values()])
        groups: dict[Hashable, list[int]] = {}
        for index, checked in launches.items():
            key = tuple(checked.fingerprints.get(self._allocation(name)) for name in compared)
            groups.setdefault(key, []).append(index)
        return sorted(groups.values(), key=len, reverse=True)

    def unchecked(self, launches: Sequence[CheckedLaunch]) -> list[str]:
        """The buffers that no expected values cover, and whose results depend on the launch."""

        def varies(name: str) -> bool:
            if self._expected.comparisons[name] == "sum":
                return name in self._differing_sums
            return len({each.fingerprints.get(self._allocation(name)) for each in launches}) > 1

        return [
            name
            for name in (self.compared(launches) if self.basis == "expected" else ())
            if name not in self._expected.references and varies(name)
        ]

    def not_finite(self, checked: CheckedLaunch) -> list[str]:
        """Of the launch that has just been checked: the results that any wrong one could equal."""

        def is_finite(name: str) -> bool:
            if self._expected.comparisons[name] == "sum":
                return cmath.isfinite(self._worker.call(Launcher.total, name).value)
            return self._worker.call(Launcher.wrote_finite_values, name)

        return [name for name in self.compared([checked]) if not is_finite(name)]

    def outside_majority(self, launches: Mapping[int, CheckedLaunch]) -> dict[int, str]:
        """How each launch that is not with the majority differs. With no majority, all do.

        Only one set of results is ever kept: those of the launch that the others are held to.
        """
        undecided = self.identical(launches)
        if len(undecided) <= 1:
            return {}
        example = None
        outvoted: list[int] = []
        while 2 * sum(map(len, undecided)) > len(launches):
            pivot, *others = undecided
            references = self._references(pivot[0], self.compared([*launches.values()]))
            found = [(group, self._difference(group[0], references)) for group in others]
            agreeing = pivot + [each for group, how in found if how is None for each in group]
            undecided = [group for group, how in found if how is not None]
            example = example or next((how for _, how in found if how), None)
            if 2 * len(agreeing) > len(launches):
                found += [([each], self._difference(each, references)) for each in outvoted]
                return {each: how for group, how in found if how for each in group}
            outvoted += agreeing
        return dict.fromkeys(launches, f"no majority agrees with it; between two sizes, {example}")

    def between(self, pair: Mapping[int, CheckedLaunch]) -> str | None:
        """How the second launch's results differ from the first's."""
        if len(self.identical(pair)) == 1:
            return None
        first, second = pair
        return self._difference(second, self._references(first, self.compared([*pair.values()])))

    def _allocation(self, name: str) -> str:
        return self._bindings[0].arguments.views[name].allocation

    def _against_reference(self, index: int, checked: CheckedLaunch) -> str | None:
        if self._expected.function is not None:
            return _difference_by(self._expected.function, self._values(index, checked))
        if self._baseline is None:
            wrong = self._worker.call(Launcher.compare, self._expected.references, self._tolerance)
            if wrong is None:
                self._note_uncovered_sums()
            return wrong
        baseline, references = self._baseline
        if len(self.identical({0: baseline, 1: checked})) == 1:
            return None
        if others := [name for name in self.compared([checked]) if name not in references]:
            return f"it changed {others[0]}, which the baseline leaves alone"
        return self._worker.call(Launcher.compare, references, self._tolerance)

    def _note_uncovered_sums(self) -> None:
        for name, comparison in self._expected.comparisons.items():
            if comparison != "sum" or name in self._expected.references:
                continue
            if name not in self._first_sums:
                self._first_sums |= self._results([name])
            elif self._worker.call(
                Launcher.compare, {name: self._first_sums[name]}, self._tolerance
            ):
                self._differing_sums.add(name)

    def _results(self, names: Sequence[str]) -> dict[str, Reference]:
        """Those of the launch that has just been checked."""
        return {
            name: self._worker.call(Launcher.total, name)
            if self._expected.comparisons[name] == "sum"
            else self._saved(name)
            for name in names
        }

    def _references(self, index: int, names: Sequence[str]) -> dict[str, Reference] | str:
        return self._after_relaunch(index, lambda: self._results(names))

    def _difference(self, index: int, references: dict[str, Reference] | str) -> str | None:
        if isinstance(references, str):
            return references
        return self._after_relaunch(
            index, lambda: self._worker.call(Launcher.compare, references, self._tolerance)
        )

    def _after_relaunch(self, index: int, look: Callable[[], _Found]) -> _Found | str:
        def attempt() -> _Found:
            self._worker.call(Launcher.check, index)
            return look()

        try:
            return retried(attempt)
        except TrialFailedError as failure:
            return f"a second launch failed: {failure.reason}"

    def _saved(self, name: str) -> FileArray:
        number = list(self._bindings[0].arguments.views).index(name)
        path = os.path.join(self._worker.folder, f"result-{number}")
        if os.path.exists(path):
            # A check function may have kept an array that maps the old file.
            os.unlink(path)
        return self._worker.call(Launcher.save, name, path)

    def _values(self, index: int, checked: CheckedLaunch) -> list[Any]:
        bound = self._bindings[index]
        names = {view: name for name, view in bound.arguments.views.items()}
        arrays: dict[View, Any] = {}

        def filled(value: Any) -> Any:
            if isinstance(value, dict):
                return {label: filled(member) for label, member in value.items()}
            if isinstance(value, tuple):
                return tuple(map(filled, value))
            if not isinstance(value, View):
                return value
            if value not in arrays and value.allocation in checked.changed:
                arrays[value] = self._saved(names[value]).array()
            elif value not in arrays:
                whole = bound.arguments.allocations[value.allocation].contents
                arrays[value] = value.within(whole.array())
            return arrays[value]

        return list(map(filled, bound.values))


def _difference_by(function: Callable[..., Any], values: list[Any]) -> str | None:
    try:
        answer = function(*values)
    except AssertionError as error:
        return " ".join(["the check failed:", *str(error).split()])[:300]
    if answer is None:
        return None
    # Text, a pair or the size of an error would all count as true.
    flags = np.asarray(answer if isinstance(answer, bool | np.generic | np.ndarray) else 0)
    if flags.dtype != bool:
        raise InputError(f"a check function returns True, False or None, not {answer!r:.60}")
    return None if flags.all() else "the check function returned False"
