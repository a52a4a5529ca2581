"""A kernel's parameters as its Python function has them, where the binary's differ from those."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

Convention = Literal["numba", "memref", "cupy", "triton", "warp"]
"""How the Python arguments become the binary's parameters."""


@dataclass(frozen=True, kw_only=True)
class PythonParameter:
    name: str | None
    type_name: str
    """In the framework's words."""
    element: Any = None
    """The number's type, or that of an array's elements: a NumPy dtype, or the name of one."""
    is_buffer: bool = False
    rank: int | None = None
    """The dimensions of an array that is passed with its shape."""
    order: str | None = None
    """`C` or `F`, if such an array must have one."""
    is_constant: bool = False
    """`value` was compiled in, so the binary has no such parameter."""
    value: Any = None


@dataclass(frozen=True)
class Signature:
    convention: Convention
    parameters: tuple[PythonParameter, ...] = ()
    appended: tuple[str | None, ...] = ()
    """The buffers that the framework passes after these, in the syntax of `--arg`, or null."""


def parameter_names(function: Any, count: int) -> Sequence[str | None]:
    code = getattr(function, "__code__", None)
    names = code.co_varnames[: code.co_argcount] if code else ()
    return names if len(names) == count else [None] * count


def numba_signature(convention: Convention, function: Any, types: Iterable[Any]) -> Signature:
    kinds = list(types)
    names = parameter_names(function, len(kinds))
    return Signature(convention, tuple(map(partial(_numba_parameter, convention), kinds, names)))


def _numba_parameter(convention: Convention, kind: Any, name: str | None) -> PythonParameter:
    if not hasattr(kind, "layout"):
        return PythonParameter(name=name, type_name=str(kind), element=str(kind))
    # Only a record has a `dtype` of its own.
    element = getattr(kind.dtype, "dtype", None) or str(kind.dtype)
    if convention == "memref" and not kind.aligned:
        element = None  # numba-cuda-mlir counts the strides of such an array in bytes.
    return PythonParameter(
        name=name,
        type_name=str(kind),
        element=element,
        is_buffer=True,
        rank=kind.ndim,
        order=kind.layout if kind.layout in "CF" else None,
    )
