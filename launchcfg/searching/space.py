"""The combinations of some parameters' values that pass their restrictions."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from launchcfg.model.errors import InputError
from launchcfg.searching.parameters import Restriction, limited

Indices = NDArray[np.intp]


class Space:
    """A configuration's index is its place among all combinations, in `itertools.product` order."""

    def __init__(
        self, parameters: Mapping[str, Sequence[Any]], restrictions: Sequence[Restriction] = ()
    ) -> None:
        self.names = tuple(parameters)
        self.values = tuple(parameters.values())
        self.shape = tuple(len(values) for values in self.values)
        combinations = limited(math.prod(self.shape))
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
