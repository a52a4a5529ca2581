"""The text of one `--arg`: `f32[n]=random`, `i32=n`, `shared[4*threads]`, `data.npy`."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from launchcfg.arguments.values import GeneratedArray
from launchcfg.model.errors import InputError
from launchcfg.model.formula import Formula
from launchcfg.model.integers import AXES, as_shape
from launchcfg.model.launch import Launch
from launchcfg.runtimes.protocol import SharedMemory

Comparison = Literal["values", "sum", "skip"]
Variables = Mapping[str, int]

EXTENT_NAMES = ("n", "nx", "ny", "nz")
_NAMES = (*EXTENT_NAMES, "threads", "tx", "ty", "tz", "blocks", "bx", "by", "bz")
_TYPES = {
    f"{kind}{bits}": np.dtype(f"{kind}{bits // 8}")
    for kind in "iuf"
    for bits in (8, 16, 32, 64)
    if (kind, bits) != ("f", 8)
}
_ALIASES = {"float": "f32", "double": "f64", "half": "f16", "int": "i32", "uint": "u32"}
_ALIASES.update({dtype.name: name for name, dtype in _TYPES.items()})

_MAX_CHARACTERS = 4096
_BUFFER = re.compile(r"(\w+)\s*\[([^\]]*)\]\s*(?:=(.*))?", re.DOTALL)
_SCALAR = re.compile(r"(\w+)\s*=(.*)", re.DOTALL)
_RANDOM = re.compile(r"random\s*(?:\((.*)\))?", re.DOTALL)
_OUTER_COMMA = re.compile(r",(?![^(]*\))")
_FORMS = "'f32[n]', 'f32[n]=random', 'i32=n', 'shared[4*threads]' or 'data.npy'"


@dataclass(frozen=True)
class NpyFile:
    path: str


def extent_variables(n: int | tuple[int, ...]) -> dict[str, int]:
    return dict(zip(EXTENT_NAMES, (math.prod(as_shape(n)), *as_shape(n)), strict=True))


def launch_variables(n: int | tuple[int, ...], launch: Launch[Any]) -> Variables:
    variables = extent_variables(n)
    for name, extent in (("threads", launch.threads), ("blocks", launch.blocks)):
        variables[name] = math.prod(as_shape(extent))
        variables.update(zip((name[0] + axis for axis in AXES), as_shape(extent), strict=True))
    return variables


def type_code(dtype: np.dtype[Any]) -> str:
    """`f32`, or NumPy's name for a type that the syntax lacks."""
    return _ALIASES.get(dtype.name, dtype.name)


def split_comparison(text: str) -> tuple[str, Comparison]:
    body, _, ending = text.strip().rpartition(":")
    if body and ending.strip() in ("sum", "skip"):
        return body.strip(), "sum" if ending.strip() == "sum" else "skip"
    return text.strip(), "values"


def evaluate(
    text: str, variables: Variables, seed: int
) -> GeneratedArray | NpyFile | SharedMemory | np.generic | float:
    """What the text stands for at one launch. A bare number takes its parameter's type later."""
    if len(text) > _MAX_CHARACTERS:
        raise InputError(f"it is longer than {_MAX_CHARACTERS} characters")
    if text.lower().endswith(".npy"):
        return NpyFile(text)
    if text.startswith("{") and text.endswith("}"):
        return _struct(text[1:-1], variables)
    if match := _BUFFER.fullmatch(text):
        length = Formula(match[2], "the length", _NAMES).whole_value(variables)
        if match[1] in ("shared", "local") and match[3] is None:
            return SharedMemory(length)
        return _buffer(_dtype(match[1]), length, (match[3] or "zeros").strip(), variables, seed)
    if _SCALAR.fullmatch(text):
        return _scalar(text, variables)
    try:
        formula = Formula(text, "a value", _NAMES)
    except InputError:
        raise InputError(f"{text!r:.60} is not like {_FORMS}") from None
    return formula.value(variables)


def converted(value: float, dtype: np.dtype[Any]) -> np.generic:
    """The number in that type, if it fits."""
    if dtype.kind == "f":
        largest = float(np.finfo(dtype).max)
        fits = abs(value) <= largest or (isinstance(value, float) and not math.isfinite(value))
    else:
        limits = np.iinfo(dtype)
        fits = limits.min <= value <= limits.max and value == int(value)
    if not fits:
        shown = value if abs(value) < 2**128 else "that number"
        raise InputError(f"{shown} does not fit in {type_code(dtype)}")
    number: np.generic = dtype.type(value)
    return number


def _dtype(name: str) -> np.dtype[Any]:
    if (code := _ALIASES.get(name, name)) not in _TYPES:
        raise InputError(f"{name!r:.60} is not one of the types {', '.join(_TYPES)}")
    return _TYPES[code]


def _buffer(
    dtype: np.dtype[Any], length: int, fill: str, variables: Variables, seed: int
) -> GeneratedArray:
    if fill == "indices":
        return GeneratedArray(dtype, length, "indices")
    if match := _RANDOM.fullmatch(fill):
        bound = match[1] and Formula(match[1], "the bound", _NAMES)
        if dtype.kind == "f":
            limit = converted(bound.value(variables), dtype).item() if bound else 1
        else:
            # Below n unless told, so that the values can serve as indices.
            wanted = bound.whole_value(variables, minimum=1) if bound else variables["n"]
            limit = min(wanted, np.iinfo(dtype).max + 1)
        return GeneratedArray(dtype, length, "random", limit, seed)
    try:
        formula = Formula({"zeros": "0", "ones": "1"}.get(fill, fill), "the fill", _NAMES)
    except InputError:
        raise InputError(
            f"a buffer holds zeros, random, random(LIMIT), indices or a number, not {fill!r:.60}"
        ) from None
    return GeneratedArray(
        dtype, length, "constant", converted(formula.value(variables), dtype).item()
    )


def _scalar(text: str, variables: Variables) -> np.generic:
    match = _SCALAR.fullmatch(text.strip())
    if match is None:
        raise InputError(f"a struct's member is written like 'i32=n', not {text.strip()!r:.60}")
    return converted(Formula(match[2], "the value", _NAMES).value(variables), _dtype(match[1]))


def _struct(members: str, variables: Variables) -> np.generic:
    values = [_scalar(member, variables) for member in _OUTER_COMMA.split(members)]
    packed = np.zeros(1, np.dtype([("", value.dtype) for value in values], align=True))
    for name, value in zip(packed.dtype.names or (), values, strict=True):
        packed[name] = value
    struct: np.generic = packed[0]
    return struct
