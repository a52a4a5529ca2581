"""Whose results are right: by expected values, by a check function, or by majority."""

import inspect
import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from launchcfg.arguments.binding import Binder, BoundArgument
from launchcfg.arguments.parameter_types import ParameterType
from launchcfg.arguments.syntax import Comparison, NpyFile
from launchcfg.arguments.values import FileArray, GeneratedArray, SameBuffer, store_array
from launchcfg.model.errors import InputError
from launchcfg.worker.buffer_comparison import Reference, Total, total_of
from launchcfg.worker.client import Worker
from launchcfg.worker.messages import CheckedLaunch, TrialFailedError

Check = Callable[..., Any] | Sequence[Any] | Mapping[int | str, Any] | None


class OutputChecker:
    """Compares the results of a job's launches."""

    def __init__(
        self,
        worker: Worker,
        folder: str,
        bindings: Sequence[Sequence[BoundArgument]],
        tolerance: float | None,
    ) -> None:
        self._worker = worker
        self._folder = folder
        self._bindings = bindings
        self._tolerance = tolerance
        self._function: Callable[..., Any] | None = None
        self._expected: dict[int, Reference] = {}
        self._verdicts: dict[Hashable, str | None] = {}
        self._comparisons: dict[int, Comparison] = {}
        for position, bound in enumerate(bindings[0]):
            if isinstance(bound.argument, GeneratedArray | FileArray):
                lengths = {getattr(each[position].argument, "count", None) for each in bindings}
                # Results of different lengths have nothing else in common.
                varies = len(lengths) > 1 and bound.comparison == "values"
                self._comparisons[position] = "sum" if varies else bound.comparison

    @property
    def basis(self) -> Literal["expected", "function", "majority"]:
        return "function" if self._function else "expected" if self._expected else "majority"

    def take(self, check: Check, types: Sequence[ParameterType] | None, binder: Binder) -> None:
        """Take in the caller's `check`, or raise `InputError`."""
        if callable(check):
            self._function = _taking_arguments(check, len(self._bindings[0]))
        else:
            for position, wanted in _by_position(check, types, len(self._bindings[0])).items():
                try:
                    self._take_one(position, wanted, binder)
                except InputError as error:
                    raise InputError(f"the check of argument {position}: {error}") from None
        for position, comparison in self._comparisons.items():
            if comparison == "sum" and self._contents(position).dtype.kind not in "iufcb":
                raise InputError(f"argument {position} holds no numbers to sum: have it skipped")

    def against_reference(self, index: int, outcome: CheckedLaunch) -> str | None:
        """What is wrong with the launch that has just been checked, if there is a reference."""
        if self.basis == "majority":
            return None
        arguments = tuple(bound.argument for bound in self._bindings[index])
        key = arguments, tuple(outcome.fingerprints.items())
        if key not in self._verdicts:
            if self._function is None:
                self._verdicts[key] = self._worker.call("compare", self._expected, self._tolerance)
            else:
                self._verdicts[key] = _verdict_of(self._function, self._values(index, outcome))
        return self._verdicts[key]

    def identical(self, outcomes: Mapping[int, CheckedLaunch]) -> list[list[int]]:
        """The launches in groups whose results agree bit for bit, the largest first."""
        compared = self._compared(outcomes)
        groups: dict[Hashable, list[int]] = {}
        for index, outcome in outcomes.items():
            key = tuple(outcome.fingerprints.get(position) for position in compared)
            groups.setdefault(key, []).append(index)
        return sorted(groups.values(), key=len, reverse=True)

    def unchecked(self, outcomes: Mapping[int, CheckedLaunch]) -> list[int]:
        """The buffers that no expected values cover, and whose results depend on the launch."""
        return [
            position
            for position in (self._compared(outcomes) if self.basis == "expected" else ())
            if position not in self._expected
            and self._comparisons[position] == "values"
            and len({outcome.fingerprints.get(position) for outcome in outcomes.values()}) > 1
        ]

    def outside_majority(self, outcomes: Mapping[int, CheckedLaunch]) -> dict[int, str]:
        """How each launch that is not with the majority differs. With no majority, all do.

        Only one set of results is ever kept: those of the launch that the others are held to.
        """
        undecided = self.identical(outcomes)
        if len(undecided) <= 1:
            return {}
        example = None
        outvoted: list[int] = []
        while 2 * sum(map(len, undecided)) > len(outcomes):
            pivot, *others = undecided
            references = self._references(pivot[0], self._compared(outcomes))
            found = [(group, self._difference(group[0], references)) for group in others]
            agreeing = pivot + [each for group, how in found if how is None for each in group]
            undecided = [group for group, how in found if how is not None]
            example = example or next((how for _, how in found if how), None)
            if 2 * len(agreeing) > len(outcomes):
                found += [([each], self._difference(each, references)) for each in outvoted]
                return {each: how for group, how in found if how for each in group}
            outvoted += agreeing
        return dict.fromkeys(outcomes, f"no majority agrees with it; between two sizes, {example}")

    def between(self, pair: Mapping[int, CheckedLaunch]) -> str | None:
        """How the second launch's results differ from the first's."""
        if len(self.identical(pair)) == 1:
            return None
        first, second = pair
        return self._difference(second, self._references(first, self._compared(pair)))

    def _take_one(self, position: int, wanted: Any, binder: Binder) -> None:
        if isinstance(alias := self._bindings[0][position].argument, SameBuffer):
            position = alias.position
        if position not in self._comparisons:
            raise InputError("it is not a buffer")
        if isinstance(wanted, str) and wanted in ("sum", "skip"):
            self._comparisons[position] = "sum" if wanted == "sum" else "skip"
            return
        if isinstance(wanted, tuple) and len(wanted) == 2 and isinstance(wanted[0], str):
            if wanted[0] != "sum":
                raise InputError(f"a pair is ('sum', value), not {wanted!r:.60}")
            self._comparisons[position], wanted = "sum", wanted[1]
        if isinstance(wanted, str | os.PathLike):
            wanted = NpyFile(os.fspath(wanted))
        elif isinstance(wanted, int | float | complex | list | np.generic):
            wanted = np.atleast_1d(wanted)
        expected = binder.stored(wanted)
        if expected is None:
            raise InputError(f"give an array, 'sum', 'skip' or ('sum', value), not {wanted!r:.60}")
        if self._comparisons[position] != "sum":
            self._expected[position] = self._laid_out_like(self._contents(position), expected)
        elif expected.dtype.kind in "iufcb":
            self._expected[position] = total_of(expected.chunks())
        else:
            raise InputError(f"{expected.dtype} cannot be summed")

    def _laid_out_like(
        self, contents: GeneratedArray | FileArray, expected: FileArray
    ) -> FileArray:
        if expected.count != contents.count:
            raise InputError(
                f"{expected.count} values are expected of a buffer of {contents.count}"
            )
        order = contents.order if isinstance(contents, FileArray) else expected.order
        if (expected.dtype, expected.order) == (contents.dtype, order):
            return expected
        values = expected.array()
        is_whole = contents.dtype.kind in "iub"
        is_number = expected.dtype.kind in "iufb" and is_whole
        if not (is_number or np.can_cast(expected.dtype, contents.dtype, "same_kind")):
            raise InputError(f"{expected.dtype} is expected of a buffer of {contents.dtype}")
        with np.errstate(all="ignore"):
            array = values.astype(contents.dtype, order=order)
        if is_whole and not np.array_equal(array, values):
            raise InputError(f"the expected values do not fit in {contents.dtype}")
        return store_array(array, self._folder)

    def _contents(self, position: int) -> GeneratedArray | FileArray:
        contents = self._bindings[0][position].argument
        assert isinstance(contents, GeneratedArray | FileArray)
        return contents

    def _compared(self, outcomes: Mapping[int, CheckedLaunch]) -> list[int]:
        return [
            position
            for position, comparison in self._comparisons.items()
            if comparison != "skip" and any(position in each.changed for each in outcomes.values())
        ]

    def _references(self, index: int, positions: list[int]) -> dict[int, FileArray | Total] | str:
        try:
            self._worker.call("check", index)
            return {
                position: self._worker.call("total", position)
                if self._comparisons[position] == "sum"
                else self._saved(position)
                for position in positions
            }
        except TrialFailedError as failure:
            return f"a second launch failed: {failure.reason}"

    def _difference(self, index: int, references: dict[int, Reference] | str) -> str | None:
        if isinstance(references, str):
            return references
        try:
            self._worker.call("check", index)
            found: str | None = self._worker.call("compare", references, self._tolerance)
        except TrialFailedError as failure:
            return f"a second launch failed: {failure.reason}"
        return found

    def _saved(self, position: int) -> FileArray:
        path = os.path.join(self._folder, f"result-{position}")
        if os.path.exists(path):
            # A check function may have kept an array that maps the old file.
            os.unlink(path)
        saved: FileArray = self._worker.call("save", position, path)
        return saved

    def _values(self, index: int, outcome: CheckedLaunch) -> list[Any]:
        values: list[Any] = []
        for position, bound in enumerate(self._bindings[index]):
            argument = self._saved(position) if position in outcome.changed else bound.argument
            if isinstance(argument, SameBuffer):
                values.append(values[argument.position])
            elif isinstance(argument, GeneratedArray | FileArray):
                values.append(argument.array())
            else:
                values.append(bound.value)
        return values


def _by_position(check: Any, types: Sequence[ParameterType] | None, count: int) -> dict[int, Any]:
    if check is None:
        return {}
    if isinstance(check, list | tuple):
        if len(check) != count:
            raise InputError(
                f"check lists {len(check)} values for {count} arguments: use None for the others"
            )
        check = dict(enumerate(check))
    if not isinstance(check, Mapping):
        raise InputError(
            "check is a function, a list with an entry for each argument, or a dict by position or "
            f"name, not {type(check).__name__}"
        )
    names = {
        declared.parameter.name: at
        for at, declared in enumerate(types or ())
        if declared.parameter.name
    }
    found = {}
    for key, wanted in check.items():
        position = names.get(key, key)
        if not isinstance(position, int | np.integer) or not 0 <= position < count:
            known = f" or one of {', '.join(names)}" if names else ""
            raise InputError(f"there is no argument {key!r:.60}: give 0 to {count - 1}{known}")
        if wanted is not None:
            found[int(position)] = wanted
    return found


def _taking_arguments(check: Callable[..., Any], count: int) -> Callable[..., Any]:
    """A function takes the arguments one by one, or with a single parameter, as a list."""
    try:
        signature = inspect.signature(check)
    except ValueError:
        return check
    for taken, function in ((count, check), (1, lambda *values: check(list(values)))):
        try:
            signature.bind(*[None] * taken)
        except TypeError:
            continue
        return function
    raise InputError(f"the check function must take the kernel's {count} arguments, or one list")


def _verdict_of(function: Callable[..., Any], values: list[Any]) -> str | None:
    try:
        verdict = function(*values)
    except AssertionError as error:
        return " ".join(["the check failed:", *str(error).split()])[:300]
    if verdict is None:
        return None
    # Text, a pair or the size of an error would all count as true.
    flags = np.asarray(verdict if isinstance(verdict, bool | np.generic | np.ndarray) else 0)
    if flags.dtype != bool:
        raise InputError(f"a check function returns True, False or None, not {verdict!r:.60}")
    return None if flags.all() else "the check function returned False"
