"""Parameters' values and restrictions as callers give them, checked once. This needs no NumPy."""

import itertools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from launchcfg.model.errors import InputError
from launchcfg.model.formula import Condition

MAX_COMBINATIONS = 10_000_000

Where = str | Callable[[dict[str, Any]], Any]


class Restriction(NamedTuple):
    names: Collection[str]
    """The parameters that `holds` is given."""
    holds: Callable[[dict[str, Any]], Any]
    label: str


def checked_parameters(given: Any) -> dict[str, tuple[Any, ...]]:
    """Each name's values, without repeats. A lone value stands for a list of one."""
    if not (isinstance(given, Mapping) and all(isinstance(name, str) for name in given)):
        raise InputError(
            "parameters must be a dict from names to lists of values, like {'TILE': [8, 16]}, "
            f"not {given!r:.60}"
        )
    listed = {name: _listed(name, values) for name, values in given.items()}
    # Before any is read: a range may be of any length.
    limited(math.prod(len(values[: MAX_COMBINATIONS + 1]) for values in listed.values()))
    return {name: _distinct(values) for name, values in listed.items()}


def restrictions_from(
    where: Any, names: Sequence[str], derived: Sequence[str] = ()
) -> list[Restriction]:
    """Read a formula, a function of a dict, or a list of those. Formulas may use `derived` too."""
    known = [*names, *derived]
    given = [] if where is None else where if isinstance(where, list | tuple) else [where]
    restrictions = []
    for each in given:
        if isinstance(each, str):
            condition = Condition(each, "where", known)
            if not condition.names:
                raise InputError(
                    f"where {condition.text!r} names no parameter: it may use {', '.join(known)}"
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
    values = _plain(values)
    if isinstance(values, str | bytes) or not hasattr(values, "__iter__"):
        return (values,)
    if not isinstance(values, range):
        values = tuple(itertools.islice(values, MAX_COMBINATIONS + 1))
    if not values:
        raise InputError(f"the space is empty: the parameter {name} has no values")
    listed: Sequence[Any] = values
    return listed


def _plain(value: Any) -> Any:
    return value.tolist() if type(value).__module__ == "numpy" else value


def _distinct(values: Sequence[Any]) -> tuple[Any, ...]:
    # By repr, since a value need not be hashable.
    return tuple({repr(value): value for value in map(_plain, values)}.values())


def limited(combinations: int) -> int:
    if combinations > MAX_COMBINATIONS:
        raise InputError(
            f"the space is too large: its values make over {MAX_COMBINATIONS:,} combinations "
            "before any restriction, which is the limit; list fewer values"
        )
    return combinations
