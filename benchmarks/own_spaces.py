"""The tuning spaces of this project's tiled product and convolution."""

import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

HERE = Path(__file__).parent
SIDE = 2048
_BLOCKS = {"BX": [8, 16, 32, 64, 128, 256], "BY": [1, 2, 4, 8, 16, 32]}
_TILES = {"COLS": [1, 2, 3, 4, 6, 8], "ROWS": [1, 2, 3, 4, 6, 8]}
_WHOLE_WAVES = "32 <= BX * BY <= 1024"


class Case(NamedTuple):
    path: Path
    parameters: dict
    where: list

    def configurations(self):
        from launchcfg.model.formula import Condition

        conditions = [Condition(text, "where", self.parameters) for text in self.where]
        rows = itertools.product(*self.parameters.values())
        combinations = (dict(zip(self.parameters, row, strict=True)) for row in rows)
        return [values for values in combinations if all(e.value(values) for e in conditions)]


CASES = {
    "tiled_sgemm": Case(
        HERE.parent / "examples" / "tiled_sgemm.cu",
        _BLOCKS | _TILES | {"STEP": [4, 8, 16, 32]},
        [_WHOLE_WAVES, "(BX * COLS + BY * ROWS) * STEP <= 12288"],
    ),
    "convolution": Case(
        HERE / "convolution.cu",
        _BLOCKS | _TILES | {"STAGED": [0, 1], "UNROLL": [1, 3]},
        [_WHOLE_WAVES, "STAGED == 0 or (BX * COLS + 8) * (BY * ROWS + 8) <= 12288"],
    ),
}


def arrays_for(name, side=SIDE):
    """The kernel's arguments, and what the third of them must come to hold."""
    random, sides = np.random.default_rng(0), [np.int32(side)] * 3
    out = np.zeros((side, side), np.float32)
    if name == "tiled_sgemm":
        a, b = random.random((2, side, side), np.float32)
        return [a, b, out, *sides], a @ b
    image, weights = (random.random((each, each), np.float32) for each in (side + 8, 9))
    shifted = sliding_window_view(image, (side, side))
    return [image, weights, out, *sides[:2]], np.einsum("ij,ijkl->kl", weights, shifted)
