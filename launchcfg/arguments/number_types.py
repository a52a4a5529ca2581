"""The types of numbers in buffers and scalars, with the small floats that NumPy lacks."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from launchcfg.model.errors import DeviceUnavailableError, InputError

_NUMPY_NAMES = {
    f"{kind}{bits}": np.dtype(f"{kind}{bits // 8}").name
    for kind in "iuf"
    for bits in (8, 16, 32, 64)
    if (kind, bits) != ("f", 8)
}
# ml_dtypes's names, which are PyTorch's and JAX's too. The `fnuz` formats are those of AMD's MI300.
SMALL_FLOATS = {
    "bf16": "bfloat16",
    "f8e4m3": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
    "f8e4m3fnuz": "float8_e4m3fnuz",
    "f8e5m2fnuz": "float8_e5m2fnuz",
}
_NAMES = _NUMPY_NAMES | SMALL_FLOATS
_CODES = {name: code for code, name in _NAMES.items()}
_ALIASES = _CODES | {"float": "f32", "double": "f64", "half": "f16", "int": "i32", "uint": "u32"}


def dtype_named(name: str) -> np.dtype[Any]:
    """From `f32`, `float32` or `float`."""
    if (code := _ALIASES.get(name, name)) in _NUMPY_NAMES:
        return np.dtype(_NUMPY_NAMES[code])
    if code not in SMALL_FLOATS:
        raise InputError(f"{name!r:.60} is not one of the types {', '.join(_NAMES)}")
    small_float: np.dtype[Any] = np.dtype(getattr(_ml_dtypes(), SMALL_FLOATS[code]))
    return small_float


def type_code(dtype: np.dtype[Any]) -> str:
    """`f32`, or NumPy's name for a type that the syntax lacks."""
    return _CODES.get(dtype.name, dtype.name)


def kind_of(dtype: np.dtype[Any]) -> str:
    """NumPy's `kind`, but `f` for the small floats, most of which NumPy takes for raw bytes."""
    return "f" if _is_small_float(dtype) else dtype.kind


def float_limits(dtype: np.dtype[Any]) -> Any:
    return (_ml_dtypes() if _is_small_float(dtype) else np).finfo(dtype)


def widened(array: NDArray[Any]) -> NDArray[Any]:
    """In a type where a difference or a sum neither overflows nor rounds to nothing."""
    is_narrow = kind_of(array.dtype) == "f" and array.itemsize < 4
    return array.astype(np.float32) if is_narrow else array


def converted(value: float, dtype: np.dtype[Any]) -> np.generic:
    """The number in that type, if it fits."""
    if kind_of(dtype) == "f":
        largest = float(float_limits(dtype).max)
        fits = abs(value) <= largest or (isinstance(value, float) and not math.isfinite(value))
    else:
        limits = np.iinfo(dtype)
        fits = limits.min <= value <= limits.max and value == int(value)
    if not fits:
        shown = value if abs(value) < 2**128 else "that number"
        raise InputError(f"{shown} does not fit in {type_code(dtype)}")
    number: np.generic = dtype.type(value)
    return number


def _is_small_float(dtype: np.dtype[Any]) -> bool:
    return dtype.name.startswith(("bfloat", "float8_"))


def _ml_dtypes() -> Any:
    try:
        import ml_dtypes
    except ImportError:
        raise DeviceUnavailableError(
            "bf16 and fp8 need the ml_dtypes package: run `pip install ml_dtypes`"
        ) from None
    return ml_dtypes
