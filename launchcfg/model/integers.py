"""Whole numbers and extents as callers give them, checked once at the edge."""

import operator
from typing import Any

from launchcfg.model.errors import InputError

Shape = tuple[int, int, int]
"""An extent along x, y and z."""

AXES = "xyz"

# Past any address space, so that later arithmetic and messages never meet a huge integer.
_LARGEST_BITS = 64


def whole_number(value: Any, what: str, *, minimum: int = 0) -> int:
    """Return `value` as a plain int. NumPy integers count, and so do whole floats like 1e6."""
    if type(value) is int:
        number = value
    elif _is_whole_float(value):
        number = int(value)
    elif isinstance(value, bool):
        raise InputError(f"{what} must be a whole number, not {value}")
    else:
        try:
            number = operator.index(value)
        except TypeError:
            raise InputError(f"{what} must be a whole number, not {value!r:.60}") from None
    if number.bit_length() > _LARGEST_BITS:
        raise InputError(f"{what} must be from {minimum} to 2^{_LARGEST_BITS} - 1")
    if number < minimum:
        raise InputError(f"{what} must be at least {minimum}, not {number}")
    return number


def _is_whole_float(value: Any) -> bool:
    # NumPy's float32 is no `float`.
    is_float = isinstance(value, float) or getattr(getattr(value, "dtype", None), "kind", "") == "f"
    return is_float and getattr(value, "ndim", 0) == 0 and float(value).is_integer()


def is_sequence(value: Any) -> bool:
    """Whether `value` lists several numbers: a tuple, a list, a range or a 1-D array."""
    return isinstance(value, tuple | list | range) or getattr(value, "ndim", None) == 1


def extents(value: Any, what: str, *, minimum: int = 0) -> tuple[int, ...]:
    """Return a number, or a sequence of one to three, as a tuple of that length."""
    if type(value) is tuple and 0 < len(value) <= len(AXES):
        # Plain ints are what a framework passes on every launch.
        for extent in value:
            if type(extent) is not int or not minimum <= extent < 1 << _LARGEST_BITS:
                break
        else:
            return value
    if not is_sequence(value):
        return (whole_number(value, what, minimum=minimum),)
    if not 1 <= len(value) <= len(AXES):
        raise InputError(f"{what} must have 1 to 3 dimensions, not {len(value)}")
    return tuple([whole_number(extent, what, minimum=minimum) for extent in value])


def as_shape(value: int | tuple[int, ...]) -> Shape:
    """Pad an extent with ones to three dimensions."""
    padded = (value, 1, 1) if isinstance(value, int) else (*value, 1, 1)
    return padded[0], padded[1], padded[2]


def format_extents(value: int | tuple[int, ...]) -> str:
    """Write an extent as users type it: `256` or `32x8`."""
    return str(value) if isinstance(value, int) else "x".join(map(str, value))


def divide_up(amount: int, step: int) -> int:
    return -(-amount // step)


def round_up(amount: int, step: int) -> int:
    return -(-amount // step) * step
