"""The combinations of some parameters' values that pass their restrictions."""

import itertools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from launchcfg.model.errors import InputError
from launchcfg.model.formula import Condition

MAX_COMBINATIONS = 10_000_000

Indices = NDArray[np.intp]


class Restriction(NamedTuple):
    names: Collection[str]
    """The parameters that `holds` is given."""
    holds: Callable[[dict[str, Any]], Any]
    label: str


class Space:
    """A configuration's index is its place among all combinations, in `itertools.product` order."""

    def __init__(
        self, parameters: Mapping[str, Sequence[Any]], restrictions: Sequence[Restriction] = ()
    ) -> None:
        self.names = tuple(parameters)
        self.values = tuple(parameters.values())
        self.shape = tuple(len(values) for values in self.values)
        combinations = _limited(math.prod(self.shape))
        self._strides = np.array([math.prod(self.shape[at + 1 :]) for at in range(len(self.shape))])
        self.allowed = np.ones(combinations, dtype=bool)
        """By index."""
        for at, restriction in enumerate(restrictions):
            self._restrict(restriction)
            if not self.allowed.any():
                earlier = " together with the restrictions before it" if at else ""
                raise InputError(
                    f"the space is empty: none of its {combinations:,} combinations passes "
                    f"{restriction.label}{earlier}"
                )
        self.indices: Indices = np.flatnonzero(self.allowed)

    def __len__(self) -> int:
        return len(self.indices)

    def configuration(self, index: int) -> dict[str, Any]:
        [positions] = self.positions(np.array([index]))
        return {
            name: values[at]
            for name, values, at in zip(self.names, self.values, positions, strict=True)
        }

    def positions(self, indices: Indices) -> Indices:
        """A row for each configuration: where each of its values stands in its parameter's list."""
        positions: Indices = indices[:, None] // self._strides % np.array(self.shape)
        return positions

    def indices_at(self, positions: Indices) -> Indices:
        indices: Indices = positions @ self._strides
        return indices

    def _restrict(self, restriction: Restriction) -> None:
        """Ask once for each combination of the parameters that it names, if that is still in."""
        # Parameters with one value get no axis, since NumPy has at most 32.
        varied = [name for name, size in zip(self.names, self.shape, strict=True) if size > 1]
        grid = self.allowed.reshape([size for size in self.shape if size > 1] or [1])
        others = tuple(axis for axis, name in enumerate(varied) if name not in restriction.names)
        is_in = np.asarray(grid.any(axis=others, keepdims=True))
        names = [name for name in self.names if name in restriction.names]
        combinations = itertools.product(*(self.values[self.names.index(name)] for name in names))
        left = itertools.compress(combinations, is_in.tobytes())
        answers = map(
            bool, map(restriction.holds, map(dict, map(zip, itertools.repeat(names), left)))
        )
        is_in[is_in.copy()] = np.fromiter(answers, dtype=bool)
        grid &= is_in


def checked_parameters(given: Any) -> dict[str, tuple[Any, ...]]:
    """Each name's values, without repeats. A lone value stands for a list of one."""
    if not (isinstance(given, Mapping) and all(isinstance(name, str) for name in given)):
        raise InputError(
            "parameters must be a dict from names to lists of values, like {'TILE': [8, 16]}, "
            f"not {given!r:.60}"
        )
    listed = {name: _listed(name, values) for name, values in given.items()}
    # Before any is read: a range may be of any length.
    _limited(math.prod(len(values[: MAX_COMBINATIONS + 1]) for values in listed.values()))
    return {name: _distinct(values) for name, values in listed.items()}


def restrictions_from(where: Any, names: Sequence[str]) -> list[Restriction]:
    """Read a formula, a function of a dict, or a list of those."""
    given = [] if where is None else where if isinstance(where, list | tuple) else [where]
    restrictions = []
    for each in given:
        if isinstance(each, str):
            condition = Condition(each, "where", names)
            if not condition.names:
                raise InputError(
                    f"where {condition.text!r} names no parameter: it may use {', '.join(names)}"
                )
            restrictions += [
                Restriction(clause.names, clause.value, f"where {clause.text!r}")
                for clause in condition.clauses()
            ]
        elif callable(each):
            restrictions.append(Restriction(names, each, "the function given as where"))
        else:
            raise InputError(
                f"where must be a formula, a function of a dict or a list of them, not {each!r:.60}"
            )
    return restrictions


def _listed(name: str, values: Any) -> Sequence[Any]:
    if isinstance(values, np.ndarray | np.generic):
        values = values.tolist()
    if isinstance(values, str | bytes) or not hasattr(values, "__iter__"):
        return (values,)
    if not isinstance(values, range):
        values = tuple(itertools.islice(values, MAX_COMBINATIONS + 1))
    if not values:
        raise InputError(f"the space is empty: the parameter {name} has no values")
    listed: Sequence[Any] = values
    return listed


def _distinct(values: Sequence[Any]) -> tuple[Any, ...]:
    plain = (value.item() if isinstance(value, np.generic) else value for value in values)
    # By repr, since a value need not be hashable.
    return tuple({repr(value): value for value in plain}.values())


def _limited(combinations: int) -> int:
    if combinations > MAX_COMBINATIONS:
        raise InputError(
            f"the space is too large: its values make over {MAX_COMBINATIONS:,} combinations "
            "before any restriction, which is the limit; list fewer values"
        )
    return combinations
