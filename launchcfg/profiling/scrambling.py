"""A snapshot with other values in it, on which a wrong launch cannot pass by luck.

A program's own data hides two faults. Work that is left undone does not show where the output held
the answer already, as it does from a benchmark's second launch on. And a wrong index does not show
where all inputs are alike. The changes are small, so that loops end and indices stay in range.
"""

import os
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from launchcfg.arguments.values import FileArray, write_chunks
from launchcfg.profiling.snapshot_arguments import SnapshotArguments

# A prime, so that the noise lines up with no row and no block.
_NOISE_PERIOD = 65521
_LARGEST_SHRINKING = 1 / 16
# Fewer equal integers are more likely sizes than data.
_LEAST_UNIFORM_COUNT = 64
# As the exponent field of an f32: from about 1e-9 to 1e9.
_USUAL_EXPONENTS = 97, 157


def scrambled(
    source: SnapshotArguments, outputs: Collection[str], folder: str, *, inputs_too: bool
) -> dict[str, FileArray]:
    """New contents for some of the regions, in files that the caller removes.

    `outputs` are those that a launch was seen to change. With none, any region may be one.
    """
    found = {}
    for number, (name, region) in enumerate(source.regions.items()):
        is_wanted = name in outputs or (inputs_too and not region.variable)
        if is_wanted and not region.holds_pointers:
            before, is_typed = source.before(name), source.elements[name] is not None
            is_open = name not in source.read_only and (is_typed or not outputs)
            scrambler = _Scrambler(number, may_be_written=name in outputs or is_open)
            path = os.path.join(folder, f"scrambled-{number}-{inputs_too}")
            write_chunks(path, scrambler.chunks(before, is_typed))
            found[name] = FileArray(before.dtype, before.shape, "C", path)
    return found


class _Scrambler:
    """Each region changes in its own way, or a copy of one into another would again be done."""

    def __init__(self, number: int, *, may_be_written: bool) -> None:
        self._period = np.random.default_rng(number).random(_NOISE_PERIOD, np.float32)
        # The same for all integers, so that distinct indices stay distinct and cause no race.
        self._flipped_bits = 1 + number % 3 if may_be_written else 0

    def chunks(self, array: FileArray, is_typed: bool) -> Iterator[NDArray[Any]]:
        for chunk in array.chunks():
            if not is_typed:
                self._words(chunk[: len(chunk) // 4 * 4].view(np.uint32))
            elif chunk.dtype.kind == "f":
                self._floats(chunk)
            else:
                self._integers(chunk.view(f"u{min(chunk.itemsize, 8)}"))
            yield chunk

    def _floats(self, values: NDArray[Any]) -> None:
        noise = np.resize(self._period, len(values))
        with np.errstate(all="ignore"):
            values *= 1 - noise * np.float32(_LARGEST_SHRINKING)
            np.copyto(values, noise, where=(values == 0) | ~np.isfinite(values), casting="unsafe")

    def _integers(self, values: NDArray[Any]) -> None:
        if len(values) >= _LEAST_UNIFORM_COUNT and values.min() == values.max():
            values ^= np.resize(self._period < 0.5, len(values))
        else:
            values ^= self._flipped_bits

    def _words(self, words: NDArray[np.uint32]) -> None:
        """Of unknown type. Those that look like floats get other low bits."""
        exponents = words >> 23 & 0xFF
        look_like_floats = (exponents >= _USUAL_EXPONENTS[0]) & (exponents <= _USUAL_EXPONENTS[1])
        low_bits = np.resize((self._period * 255).astype(np.uint32) + 1, len(words))
        words ^= np.where(look_like_floats, low_bits, np.uint32(self._flipped_bits))
