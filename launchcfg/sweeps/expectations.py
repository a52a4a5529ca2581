"""The caller's `check`, as a function or as a reference and a comparison for each buffer."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from launchcfg.arguments.array_store import ArrayStore
from launchcfg.arguments.launch_arguments import BoundArguments, Comparison, View
from launchcfg.arguments.number_types import kind_of, widened
from launchcfg.arguments.syntax import ArrayFile
from launchcfg.arguments.values import FileArray, store_array
from launchcfg.model.errors import InputError
from launchcfg.worker.buffer_comparison import Reference, total_of

Check = Callable[..., Any] | Sequence[Any] | Mapping[Any, Any] | None


class Expectations:
    """Raises `InputError` for a check that does not suit the arguments."""

    def __init__(self, check: Check, bindings: Sequence[BoundArguments], folder: str) -> None:
        self.function: Callable[..., Any] | None = None
        self.references: dict[str, Reference] = {}
        self.comparisons: dict[str, Comparison] = {}
        """By the views' names. A buffer that is passed twice goes by its first."""
        self.uneven: set[str] = set()
        """Those that are compared by their sums only because their lengths differ."""
        self._folder = folder
        self._views = bindings[0].arguments.views
        for name, view in self._views.items():
            # Results of different lengths have nothing in common but their sum.
            varies = len({each.arguments.views.get(name, view).count for each in bindings}) > 1
            comparison = "sum" if varies and view.comparison == "values" else view.comparison
            if comparison != view.comparison:
                self.uneven.add(self._first_name(name))
            if self.comparisons.setdefault(self._first_name(name), comparison) == "values":
                self.comparisons[self._first_name(name)] = comparison
        if callable(check):
            self.function = _taking_arguments(check, len(bindings[0].values))
        else:
            for name, wanted in _by_name(check, bindings[0]).items():
                try:
                    self._expect(name, wanted)
                except InputError as error:
                    raise InputError(f"the check of {name}: {error}") from None
        for name, comparison in self.comparisons.items():
            if comparison == "sum" and kind_of(self._views[name].dtype) not in "iufcb":
                raise InputError(f"{name} holds no numbers to sum: have it skipped")

    def admit(self, bound: BoundArguments) -> bool:
        """Take note of a later launch's buffers. Say if one is now compared in another way."""
        before = dict(self.comparisons)
        for name, view in self._views.items():
            count, name = bound.arguments.views.get(name, view).count, self._first_name(name)
            if count != view.count and self.comparisons[name] == "values":
                self.comparisons[name] = "sum"
                self.uneven.add(name)
                if isinstance(expected := self.references.get(name), FileArray):
                    self.references[name] = total_of(expected.chunks())
        return self.comparisons != before

    def _first_name(self, name: str) -> str:
        return next(first for first, view in self._views.items() if view == self._views[name])

    def _expect(self, name: str, wanted: Any) -> None:
        if name not in self._views:
            raise InputError("it is not a buffer")
        name = self._first_name(name)
        if isinstance(wanted, str) and wanted in ("sum", "skip"):
            self.comparisons[name] = "sum" if wanted == "sum" else "skip"
            self.uneven.discard(name)
            return
        if isinstance(wanted, tuple) and len(wanted) == 2 and isinstance(wanted[0], str):
            if wanted[0] != "sum":
                raise InputError(f"a pair is ('sum', value), not {wanted!r:.60}")
            self.comparisons[name], wanted = "sum", wanted[1]
            self.uneven.discard(name)
        expected = self._array(wanted, self._views[name])
        if self.comparisons[name] != "sum":
            self.references[name] = self._laid_out_like(self._views[name], expected)
        elif kind_of(expected.dtype) in "iufcb":
            self.references[name] = total_of(expected.chunks())
        else:
            raise InputError(f"{expected.dtype} cannot be summed")

    def _array(self, wanted: Any, view: View) -> FileArray:
        if isinstance(wanted, FileArray):
            return wanted
        if isinstance(wanted, str | os.PathLike):
            path = os.fspath(wanted)
            wanted = ArrayFile(path, None if path.lower().endswith(".npy") else view.dtype)
        elif isinstance(wanted, int | float | complex | list | np.generic):
            try:
                wanted = np.atleast_1d(wanted)
            except ValueError:
                raise InputError("its rows are not all of one length") from None
        expected = ArrayStore(self._folder).copy(wanted)
        if expected is None:
            raise InputError(f"give an array, 'sum', 'skip' or ('sum', value), not {wanted!r:.60}")
        # NumPy saves bf16 and fp8 as raw items.
        if expected.dtype == np.dtype(f"V{view.dtype.itemsize}"):
            return FileArray(view.dtype, expected.shape, expected.order, expected.path)
        return expected

    def _laid_out_like(self, view: View, expected: FileArray) -> FileArray:
        if expected.count != view.count:
            raise InputError(f"{expected.count} values are expected of a buffer of {view.count}")
        order = view.order if len(view.shape) > 1 else expected.order
        if (expected.dtype, expected.order) == (view.dtype, order):
            return expected
        values = widened(expected.array())
        is_whole = view.dtype.kind in "iub"
        are_numbers = values.dtype.kind in "iufb" and kind_of(view.dtype) in "iufb"
        if not (are_numbers or np.can_cast(values.dtype, view.dtype, "same_kind")):
            raise InputError(f"{expected.dtype} is expected of a buffer of {view.dtype}")
        with np.errstate(all="ignore"):
            array = values.astype(view.dtype, order=order)
        if is_whole and not np.array_equal(array, values):
            raise InputError(f"the expected values do not fit in {view.dtype}")
        return store_array(array, self._folder)


def _by_name(check: Any, bound: BoundArguments) -> dict[str, Any]:
    count = len(bound.values)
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
    found = {}
    for key, wanted in check.items():
        name = key if key in bound.arguments.views else bound.names.get(str(key))
        if name is None:
            names = ", ".join(each for each in bound.names if not each.isdecimal())
            known = f" or one of {names:.300}" if names else ""
            raise InputError(f"there is no argument {key!r:.60}: give 0 to {count - 1}{known}")
        if wanted is not None:
            found[name] = wanted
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
