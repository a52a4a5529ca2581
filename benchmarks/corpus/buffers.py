"""A corpus kernel's arguments on the device."""

import ctypes
import math
from ctypes import c_int, c_uint, c_uint64
from typing import Any

import numpy as np

from benchmarks.corpus.driver import Gpu
from benchmarks.corpus.kernels import Argument, CorpusKernel, Problem, read_cubin

_BUFFER_BYTES = 2**30
_MOST_ARGUMENTS = 12
_COMPARED_BYTES = 2**17
_FILL_LAUNCH = (256,), (2048,)
_FILL_US = 400
# In the order of fill.cu's enumeration.
_PATTERNS = ("zeros", "bits", "floats", "doubles", "halves", "below", "near", "rows", "skewed")
_OUTPUT_TYPES = {"float": "f4", "double": "f8", "__half": "f2"}
_SCALARS = {
    "int": c_int,
    "unsigned": c_uint,
    "long long": ctypes.c_int64,
    "size_t": c_uint64,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
}


def _pattern(kernel: CorpusKernel, argument: Argument, problem: Problem) -> tuple[str, int]:
    if argument.setting:
        name, _, amount = argument.setting.partition(":")
        return name, int(kernel.value(amount or "1", problem))
    if argument.is_written and kernel.words.get("compare") == "total":
        return "zeros", 1
    for prefix, name in (("float", "floats"), ("double", "doubles"), ("__half", "halves")):
        if argument.type_name.startswith(prefix):
            return name, 1
    if argument.is_written:
        return "zeros", 1
    return ("below", math.prod(problem.extents)) if argument.type_name == "int" else ("bits", 1)


class Buffers:
    """A gigabyte for each argument position, filled afresh for each case."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._base = gpu.allocate(_MOST_ARGUMENTS * _BUFFER_BYTES)
        self._fill = gpu.function(gpu.load(read_cubin("fill")), "fill")

    def _address(self, position: int) -> int:
        return self._base + position * _BUFFER_BYTES

    def _refill(
        self, kernel: CorpusKernel, position: int, problem: Problem, size_bytes: int
    ) -> None:
        name, amount = _pattern(kernel, kernel.arguments[position], problem)
        words = (
            size_bytes // 4,
            _PATTERNS.index(name),
            amount,
            math.prod(problem.extents),
            position,
        )
        values = [c_uint64(self._address(position)), *map(c_uint, words)]
        self._gpu.launch(self._fill, _FILL_LAUNCH, 0, values)

    def keep_busy(self, duration_us: float) -> None:
        """Queue at least that much work, on a buffer that no kernel uses."""
        spare = c_uint64(self._address(_MOST_ARGUMENTS - 1))
        values = [spare, *map(c_uint, (_BUFFER_BYTES // 4, _PATTERNS.index("bits"), 1, 1, 0))]
        self._gpu.launch(self._fill, _FILL_LAUNCH, 0, values, math.ceil(duration_us / _FILL_US))

    def prepare(self, kernel: CorpusKernel, problem: Problem) -> list[Any]:
        """Fill the buffers, and return the values to launch with."""
        values: list[Any] = []
        for position, argument in enumerate(kernel.arguments):
            if argument.is_buffer:
                self._refill(kernel, position, problem, _BUFFER_BYTES)
                values.append(c_uint64(self._address(position)))
            else:
                value = kernel.scalar(argument, problem)
                value = int(value) if argument.is_integer else value
                values.append(_SCALARS[argument.type_name](value))
        return values

    def take_outputs(self, kernel: CorpusKernel, problem: Problem) -> list[np.ndarray]:
        """Read the start of each written buffer, and put its first contents back."""
        outputs = []
        for position, argument in enumerate(kernel.arguments):
            if argument.is_written:
                kind = _OUTPUT_TYPES.get(argument.type_name.rstrip("234"), "u4")
                content = self._gpu.read(self._address(position), _COMPARED_BYTES)
                outputs.append(np.frombuffer(content, kind))
                self._refill(kernel, position, problem, _COMPARED_BYTES)
        return outputs


def outputs_agree(kernel: CorpusKernel, first: list[np.ndarray], other: list[np.ndarray]) -> bool:
    """Whether two launches gave the same answer, up to the order of floating-point sums."""
    compare = kernel.words.get("compare")
    if compare == "none":
        return True
    # A row's sum depends on the block, and a value near 0 that is worked out from it more so.
    tolerances = (2e-3, 2e-3) if compare == "loose" or kernel.per_block else (1e-4, 1e-6)
    for expected, found in zip(first, other, strict=True):
        if compare == "total":
            expected, found = expected.sum(), found.sum()
        if np.array_equal(expected, found):
            continue
        if expected.dtype.kind != "f" or not np.allclose(expected, found, *tolerances, True):
            return False
    return True
