"""Configurations as points, which lie near each other where their speeds are likely to."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from launchcfg.searching.space import Indices, Space

Floats = NDArray[np.float64]

BlockSides = Sequence[tuple[str, Sequence[int]]]
"""For each side of the block, x first: the parameter that sets it, and its extent at each value."""

_SAMPLE = 4096
_MAX_KINDS = 16
_WAVE = 32
_USUAL_THREADS = (64, 128, 256, 512)


class Features:
    """Each feature runs from 0 to 1. Those that are constant, or repeat another, are left out."""

    def __init__(self, space: Space, block: BlockSides, random: np.random.Generator) -> None:
        self._space = space
        self._tables = [_table(values) for values in space.values]
        self._sides = [(space.names.index(name), np.array(sides, float)) for name, sides in block]
        axes = [axis for axis, _ in self._sides]
        self._sizes = {
            axis: np.array(values, dtype=float)
            for axis, values in enumerate(space.values)
            if axis not in axes and len(values) > 1 and all(_is_number(v) and v > 0 for v in values)
        }
        sample = self._unscaled(random.choice(space.indices, _SAMPLE))
        low, span = sample.min(axis=0), np.ptp(sample, axis=0)
        distinct = {
            ((sample[:, at] - low[at]) / span[at]).round(6).tobytes(): at
            for at in np.flatnonzero(span > 1e-9)
        }
        self._kept = np.array(list(distinct.values()), dtype=np.intp)
        self._low, self._span = low[self._kept], span[self._kept]

    def of(self, indices: Indices) -> Floats:
        """A row for each configuration."""
        points: Floats = (self._unscaled(indices)[:, self._kept] - self._low) / self._span
        return points

    def has_usual_block(self, indices: Indices) -> NDArray[np.bool_]:
        return np.isin(self._block(self._space.positions(indices)).prod(axis=0), _USUAL_THREADS)

    def _block(self, positions: Indices) -> Floats:
        sides = [values[positions[:, axis]] for axis, values in self._sides]
        return np.array(sides or [np.ones(len(positions))])

    def _unscaled(self, indices: Indices) -> Floats:
        positions = self._space.positions(indices)
        columns: list[Any] = [table[positions[:, axis]] for axis, table in enumerate(self._tables)]
        sides = self._block(positions)
        threads = sides.prod(axis=0)
        # Tile sizes and unrolling factors multiply, to give the work of a thread.
        logs = [np.log2(values[positions[:, axis]]) for axis, values in self._sizes.items()]
        work = sum(logs, np.zeros(len(indices)))
        columns += [
            work,
            work + np.log2(threads),
            np.log2(threads),
            threads / (np.ceil(threads / _WAVE) * _WAVE),
            _is_power_of_two(threads),
            sides[0] % _WAVE == 0,
        ]
        return np.column_stack(columns)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) < 2**64


def _is_power_of_two(sizes: Floats) -> NDArray[np.bool_]:
    answers: NDArray[np.bool_] = np.frexp(sizes)[0] == 0.5
    return answers


def _table(values: Sequence[Any]) -> Floats:
    """One parameter's features: a row for each of its values."""
    if all(isinstance(value, tuple) and 0 < len(value) == len(values[0]) for value in values):
        return np.column_stack([_table(part) for part in zip(*values, strict=True)])
    is_number = np.array([_is_number(value) for value in values])
    sizes = np.array([value if _is_number(value) else np.nan for value in values], dtype=float)
    # Other values have no order, so each gets a feature of its own, up to a limit.
    kinds = np.where(is_number, -1, np.cumsum(~is_number) % _MAX_KINDS)
    columns: list[Any] = [kinds == kind for kind in np.unique(kinds[~is_number])]
    if is_number.any():
        sizes[~is_number] = sizes[is_number].max()
        columns += [np.log2(sizes), _is_power_of_two(sizes)] if sizes.min() > 0 else [sizes]
    return np.column_stack(columns).astype(float)
