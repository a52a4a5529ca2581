"""Numbers and plain structs as bytes, and whether a value suits the parameter that it is for."""

import ctypes
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from launchcfg.arguments.launch_arguments import View
from launchcfg.arguments.number_types import converted, kind_of, type_code
from launchcfg.arguments.parameter_types import ParameterType
from launchcfg.arguments.values import FileArray
from launchcfg.model.errors import InputError

C_VALUES = (ctypes._SimpleCData, ctypes.Structure, ctypes.Union, ctypes.Array)

_Array = TypeVar("_Array", FileArray, View)


def packed_value(value: Any, declared: ParameterType) -> tuple[bytes, str]:
    """A scalar or a struct as bytes, and as text."""
    if not isinstance(value, (np.generic, int, float, bytes, *C_VALUES)):
        raise not_an_argument(value)
    if declared.parameter.kind in ("buffer", "shared"):
        raise InputError(f"it takes {declared.wanted}, not a value")
    if isinstance(value, int | float) and not isinstance(value, np.generic):
        value = converted(value, _type_for(value, declared))
    packed = value.tobytes() if isinstance(value, np.generic) else bytes(value)
    is_number = isinstance(value, np.generic) and kind_of(value.dtype) in "iuf"
    given = type_code(value.dtype) if is_number else "what was given"
    packed = sized(packed, declared, given)
    if is_number and declared.element is not None and _is_other_type(value.dtype, declared.element):
        raise InputError(f"it takes {type_code(declared.element)}, not {given}")
    return packed, f"{given}={value}" if is_number else f"{len(packed)} bytes"


def sized(packed: bytes, declared: ParameterType, given: str = "what was given") -> bytes:
    element = declared.element
    if declared.lanes == 3 and element is not None and len(packed) == 3 * element.itemsize:
        packed = packed.ljust(declared.size_bytes or 0, b"\0")
    if declared.size_bytes not in (None, len(packed)):
        raise InputError(f"it takes {declared.wanted}, and {given} has {len(packed)}")
    return packed


def not_an_argument(value: Any) -> InputError:
    return InputError(
        f"it must be an array, a number, a struct or text like 'f32[n]', not {type(value).__name__}"
    )


def check_element(given: np.dtype[Any], declared: ParameterType, relation: str) -> None:
    wanted = declared.element
    if wanted is None or kind_of(given) not in "iuf":
        return
    # Bytes, structs and complex numbers are often passed under another type on purpose, and small
    # floats as integers.
    if given.itemsize == wanted.itemsize:
        are_floats = kind_of(given) == kind_of(wanted) == "f"
        is_wrong = (given.itemsize > 2 or are_floats) and _is_other_type(given, wanted)
    else:
        is_wrong = not any(each.itemsize == 1 and each.kind in "iu" for each in (given, wanted))
    if is_wrong:
        raise InputError(
            f"it {relation} {type_code(wanted)}, and the array holds {type_code(given)}"
        )


def typed(raw: _Array, declared: ParameterType) -> _Array:
    """Memory that has no type of its own takes its parameter's, or else is bytes."""
    element, size_bytes = declared.element, raw.count * raw.dtype.itemsize
    if element is None or size_bytes % element.itemsize:
        element = np.dtype(np.uint8)
    if element.itemsize == raw.dtype.itemsize:
        return replace(raw, dtype=element)
    return replace(raw, dtype=element, shape=(size_bytes // element.itemsize,), order="C")


def _is_other_type(given: np.dtype[Any], wanted: np.dtype[Any]) -> bool:
    return given != wanted and "f" in (kind_of(given), kind_of(wanted))


def _type_for(number: float, declared: ParameterType) -> np.dtype[Any]:
    if declared.element is not None:
        return declared.element
    size_bytes = declared.size_bytes or 4
    if size_bytes not in ((2, 4, 8) if isinstance(number, float) else (1, 2, 4, 8)):
        raise InputError(f"it takes {declared.wanted}, not a plain number")
    if isinstance(number, float):
        return np.dtype(f"f{size_bytes}")
    return np.dtype(f"{'i' if number < 2 ** (8 * size_bytes - 1) else 'u'}{size_bytes}")
