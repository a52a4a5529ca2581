"""Numba's kernels, which take each array as several parameters.

The order is that of `_Kernel._prepare_args` in Numba's dispatcher: two null pointers, the count
and size of the elements, the data, the shape and the strides.
"""

import math
import struct
from typing import Any

import numpy as np

from launchcfg.arguments.parameter_types import ParameterType
from launchcfg.arguments.values import Contents, FileArray, Frame
from launchcfg.frameworks.origin import origin_of
from launchcfg.model.errors import InputError
from launchcfg.model.integers import as_shape
from launchcfg.model.kernel import Kernel, Parameter

_FIXED_PARAMETERS = 5


def numba_parameter_types(kernel: Kernel) -> list[ParameterType] | None:
    """One for each argument of the Python function, or `None` if the kernel is not Numba's."""
    origin = origin_of(kernel)
    build = origin and origin.owner
    if build is None or not hasattr(build, "argument_types"):
        return None
    code = getattr(getattr(build, "py_func", None), "__code__", None)
    names = code.co_varnames[: code.co_argcount] if code else ()
    types = [
        _need(kind, names[position] if position < len(names) else None)
        for position, kind in enumerate(build.argument_types)
    ]
    count = sum(
        1 if declared.rank is None else _FIXED_PARAMETERS + 2 * declared.rank for declared in types
    )
    if kernel.parameters is not None and len(kernel.parameters) != count:
        raise InputError("this release of Numba passes its arguments in a way that is not known")
    return types


def frame_of(contents: Contents, declared: ParameterType, n: Any) -> Frame:
    """What goes before and after an array's data."""
    if contents.dtype != declared.element:
        raise InputError(f"it was compiled for {declared.element}, not {contents.dtype}")
    if isinstance(contents, FileArray):
        shape, order = contents.shape, contents.order
    else:
        # A generated buffer of n elements has n's shape, with x last.
        like_n = as_shape(n)[: declared.rank][::-1]
        shape = like_n if math.prod(like_n) == contents.count else (contents.count,)
        order = "F" if declared.order == "F" else "C"
    is_either_order = sum(extent > 1 for extent in shape) < 2
    if len(shape) != declared.rank or not (declared.order in (order, None) or is_either_order):
        raise InputError(f"the array has shape {shape} in {order} order")
    strides = [
        contents.dtype.itemsize * math.prod(shape[:axis] if order == "F" else shape[axis + 1 :])
        for axis in range(len(shape))
    ]
    before, after = (0, 0, contents.count, contents.dtype.itemsize), (*shape, *strides)
    return Frame(*(tuple(struct.pack("=q", each) for each in side) for side in (before, after)))


def _need(kind: Any, name: str | None) -> ParameterType:
    is_array = hasattr(kind, "layout")
    element = kind.dtype if is_array else kind
    try:
        # Only a record has a `dtype` of its own.
        dtype = np.dtype(getattr(element, "dtype", None) or str(element))
    except TypeError:
        dtype = None
    if dtype is None or not (is_array or dtype.kind in "iufb"):
        raise InputError(f"a sweep passes arrays and real numbers to Numba, not {kind}")
    if not is_array:
        parameter = Parameter(name=name, kind="value", type_name=str(kind))
        return ParameterType(
            parameter=parameter, element=np.dtype("u1") if dtype.kind == "b" else dtype
        )
    return ParameterType(
        parameter=Parameter(name=name, kind="buffer", type_name=str(kind)),
        element=dtype,
        rank=kind.ndim,
        order=kind.layout if kind.layout in "CF" else None,
    )
