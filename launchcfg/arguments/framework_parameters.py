"""Kernels written in Python, whose frameworks do not pass their arguments one for one."""

import math
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from launchcfg.arguments.launch_arguments import POINTER_BYTES, Argument, Pointer, Struct, View
from launchcfg.arguments.number_types import SMALL_FLOATS, dtype_named, kind_of
from launchcfg.arguments.parameter_types import ParameterType
from launchcfg.arguments.syntax import Variables
from launchcfg.frameworks.signatures import PythonParameter, Signature
from launchcfg.model.errors import InputError
from launchcfg.model.integers import AXES
from launchcfg.model.kernel import Kernel, Parameter


def framework_parameter_types(kernel: Kernel) -> list[ParameterType] | None:
    """One for each argument that a launch passes, or `None` if the binary's parameters serve."""
    signature: Signature | None = kernel.signature
    if signature is None:
        return None
    if signature.convention == "warp":
        raise InputError(
            "a sweep cannot pass arguments as Warp does: tune its own launches with a Tuner"
        )
    types = [_type_of(each, signature) for each in signature.parameters if not each.is_constant]
    count = sum(map(_binary_parameters, types)) + len(signature.appended)
    if kernel.parameters is not None and len(kernel.parameters) != count:
        raise InputError(
            "this release of the framework passes arguments in a way that is not known"
        )
    return types


def without_constants(signature: Signature, values: Sequence[Any]) -> list[int] | None:
    """The positions of what a launch passes, if `values` has the compiled-in arguments too."""
    parameters = signature.parameters
    passed = [at for at, each in enumerate(parameters) if not each.is_constant]
    # Then the list is that of the binary, with the framework's own buffers written out.
    is_whole = signature.appended and len(values) == len(passed) + len(signature.appended)
    if len(values) != len(parameters) or (is_whole and values[-1] is None):
        return None
    for position, (value, each) in enumerate(zip(values, parameters, strict=True)):
        if each.is_constant and isinstance(value, int | float) and value != each.value:
            raise InputError(
                f"argument {position} ({each.name}) is {value}, and the kernel was compiled with "
                f"{each.value}"
            )
    return passed


def array_parameters(
    data: Pointer, view: View, declared: ParameterType, is_generated: bool, variables: Variables
) -> tuple[Argument, ...]:
    """An array's pointer, with the figures that its framework passes beside it."""
    if view.dtype != declared.element:
        raise InputError(f"it was compiled for {declared.element}, not {view.dtype}")
    shape, order = view.shape, view.order
    if is_generated:
        # A buffer of n elements has n's shape, with x last.
        like_n = tuple(int(variables[f"n{axis}"]) for axis in AXES[: declared.rank])[::-1]
        shape = like_n if math.prod(like_n) == view.count else shape
        order = "F" if declared.order == "F" else "C"
    is_either_order = sum(extent > 1 for extent in shape) < 2
    if len(shape) != declared.rank or not (declared.order in (order, None) or is_either_order):
        raise InputError(f"the array has shape {shape} in {order} order")
    steps = [
        math.prod(shape[:axis] if order == "F" else shape[axis + 1 :]) for axis in range(len(shape))
    ]
    return _laid_out(declared, data, shape, steps)


def _laid_out(
    declared: ParameterType, data: Pointer, shape: Sequence[int], steps: Sequence[int]
) -> tuple[Argument, ...]:
    """`steps` are the strides in elements."""
    assert declared.element is not None
    count, item_bytes = math.prod(shape), declared.element.itemsize
    strides = [step * item_bytes for step in steps]
    if declared.convention == "cupy":  # `CArray`, in CuPy's carray.cuh.
        figures = b"".join(_words(count, *shape, *strides))
        return (Struct(bytes(POINTER_BYTES) + figures, ((0, data),)),)
    if declared.convention == "memref":  # MLIR's descriptor: two pointers, and then an offset.
        return data, data, *_words(0, *shape, *steps)
    # `_Kernel._prepare_args`, in Numba's dispatcher. The first two are null pointers.
    return *_words(0, 0, count, item_bytes), data, *_words(*shape, *strides)


def _words(*numbers: int) -> list[bytes]:
    return [struct.pack("=q", each) for each in numbers]


def _binary_parameters(declared: ParameterType) -> int:
    if declared.rank is None:
        return 1
    ones = [1] * declared.rank
    return len(_laid_out(declared, Pointer(""), ones, ones))


def _type_of(given: PythonParameter, signature: Signature) -> ParameterType:
    dtype = _dtype(given.element)
    if given.is_buffer:
        # A bare pointer is passed alike whatever it points to.
        is_known = dtype is not None or given.rank is None
    else:
        is_known = dtype is not None and kind_of(dtype) in "iufb"
        dtype = np.dtype("u1") if dtype is not None and dtype.kind == "b" else dtype
    if not is_known:
        raise InputError(
            f"a sweep passes such a kernel only arrays and real numbers, not {given.type_name}"
        )
    kind: Any = "buffer" if given.is_buffer else "value"
    return ParameterType(
        parameter=Parameter(name=given.name, kind=kind, type_name=given.type_name),
        element=dtype,
        rank=given.rank,
        order=given.order,
        convention=signature.convention,
    )


def _dtype(element: Any) -> np.dtype[Any] | None:
    if isinstance(element, str) and element in SMALL_FLOATS.values():
        return dtype_named(element)
    try:
        return None if element is None else np.dtype(element)
    except TypeError:
        return None
