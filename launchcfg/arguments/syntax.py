"""The text of one `--arg`: `f32[n]=random`, `i32=n`, `{f32[n],i32=n}`, `&0+n`, `data.npy`."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from launchcfg.arguments.launch_arguments import Comparison
from launchcfg.arguments.number_types import converted, dtype_named, kind_of
from launchcfg.arguments.values import GeneratedArray
from launchcfg.model.errors import InputError
from launchcfg.model.formula import Formula
from launchcfg.model.integers import AXES, as_shape
from launchcfg.model.launch import Launch
from launchcfg.runtimes.protocol import SharedMemory

Variables = Mapping[str, float]

_MAX_CHARACTERS = 4096
_BUFFER = re.compile(r"(\w+)\s*\[([^\]]*)\]\s*(?:=(.*))?", re.DOTALL)
_SCALAR = re.compile(r"(\w+)\s*=(.*)", re.DOTALL)
_RANDOM = re.compile(r"random\s*(?:\((.*)\))?", re.DOTALL)
_REFERENCE = re.compile(r"&\s*([\w.]+)\s*(?:\+(.*))?", re.DOTALL)
_RAW_SUFFIXES = (".bin", ".raw", ".dat")
_FORMS = "'f32[n]', 'f32[n]=random', 'i32=n', '{f32[n],i32=n}', 'shared[4*threads]' or 'data.npy'"


@dataclass(frozen=True)
class ArrayFile:
    """A NumPy file, or raw binary data. Without a `dtype`, that takes its parameter's."""

    path: str
    dtype: np.dtype[Any] | None = None
    count: int | None = None


@dataclass(frozen=True)
class Reference:
    """A pointer so many elements into an earlier argument's buffer."""

    name: str
    offset: int


@dataclass(frozen=True)
class Interior:
    """A pointer so many elements into a buffer of its own."""

    buffer: GeneratedArray | ArrayFile
    offset: int


def launch_variables(n: int | tuple[int, ...], launch: Launch[Any]) -> dict[str, float]:
    """`n`, `threads` and `blocks`, which are totals, and their axes `nx`, `tx`, `bx` and so on."""
    variables: dict[str, float] = {}
    for name, extent in (("n", n), ("threads", launch.threads), ("blocks", launch.blocks)):
        variables[name] = math.prod(as_shape(extent))
        variables.update(zip((name[0] + axis for axis in AXES), as_shape(extent), strict=True))
    return variables


def split_comparison(text: str) -> tuple[str, Comparison]:
    body, _, ending = text.strip().rpartition(":")
    if body and ending.strip() in ("sum", "skip"):
        return body.strip(), "sum" if ending.strip() == "sum" else "skip"
    return text.strip(), "values"


def evaluate(text: str, variables: Variables, seed: int) -> Any:
    """What the text stands for at one launch.

    A struct is the tuple of its members' texts, and a bare number takes its parameter's type later.
    """
    if len(text) > _MAX_CHARACTERS:
        raise InputError(f"it is longer than {_MAX_CHARACTERS} characters")
    if text == "null":
        return None
    if text.startswith("{") and text.endswith("}"):
        return _members(text[1:-1])
    if match := _REFERENCE.fullmatch(text):
        return Reference(match[1], _whole(match[2] or "0", "the offset", variables))
    start, _, offset = text.rpartition("@")
    if start and not _names_file(text):
        buffer = evaluate(start.strip(), variables, seed)
        if not isinstance(buffer, GeneratedArray | ArrayFile):
            raise InputError("only a buffer takes an offset, as in 'f32[n+8]@8'")
        return Interior(buffer, _whole(offset, "the offset", variables))
    if match := _BUFFER.fullmatch(text):
        return _buffer(match[1], match[2].strip(), match[3], variables, seed)
    if match := _SCALAR.fullmatch(text):
        if not _names_file(text):
            value = Formula(match[2], "the value", variables).value(variables)
            return converted(value, dtype_named(match[1]))
        return ArrayFile(text)
    try:
        formula = Formula(text, "a value", variables)
    except InputError:
        if _names_file(text):
            return ArrayFile(text)
        raise InputError(f"{text!r:.60} is not like {_FORMS}") from None
    return formula.value(variables)


def _names_file(text: str) -> bool:
    return text.lower().endswith((".npy", *_RAW_SUFFIXES)) or os.path.isfile(text)


def _whole(text: str, what: str, variables: Variables, minimum: int = 0) -> int:
    return Formula(text, what, variables).whole_value(variables, minimum=minimum)


def _members(text: str) -> tuple[str, ...]:
    """Split at the commas that are inside no bracket."""
    members, depth = [""], 0
    for character in text:
        depth += (character in "([{") - (character in ")]}")
        if character == "," and not depth:
            members.append("")
        else:
            members[-1] += character
    return tuple(members)


def _buffer(
    type_name: str, length: str, fill: str | None, variables: Variables, seed: int
) -> GeneratedArray | ArrayFile | SharedMemory:
    if type_name in ("shared", "local") and fill is None:
        return SharedMemory(_whole(length, "the length", variables))
    dtype, fill = dtype_named(type_name), (fill or "zeros").strip()
    try:
        kind, value = _fill(dtype, fill, variables)
    except InputError:
        if not _names_file(fill):
            raise
        return ArrayFile(fill, dtype, _whole(length, "the length", variables) if length else None)
    count = _whole(length, "the length", variables)
    return GeneratedArray(dtype, count, kind, value, seed if kind == "random" else 0)


def _fill(dtype: np.dtype[Any], fill: str, variables: Variables) -> tuple[Any, float]:
    if fill == "indices":
        return "indices", 0
    if match := _RANDOM.fullmatch(fill):
        if kind_of(dtype) == "f":
            bound = Formula(match[1] or "1", "the bound", variables).value(variables)
            return "random", converted(bound, dtype).item()
        # Below n unless told, so that the values can serve as indices.
        wanted = _whole(match[1] or "n", "the bound", variables, minimum=1)
        return "random", min(wanted, np.iinfo(dtype).max + 1)
    try:
        formula = Formula({"zeros": "0", "ones": "1"}.get(fill, fill), "the fill", variables)
    except InputError:
        raise InputError(
            "a buffer holds zeros, random, random(LIMIT), indices, a number or a file's data, not "
            f"{fill!r:.60}"
        ) from None
    return "constant", converted(formula.value(variables), dtype).item()
