"""Numba's kernels, which take each array as several parameters.

The order is that of `_Kernel._prepare_args` in Numba's dispatcher: two null pointers, the count
and size of the elements, the data, the shape and the strides.
"""

import math
import struct
from typing import Any

import numpy as np

from launchcfg.arguments.launch_arguments import Argument, Pointer, View
from launchcfg.arguments.parameter_types import ParameterType
from launchcfg.arguments.syntax import Variables
from launchcfg.frameworks.origin import origin_of
from launchcfg.model.errors import InputError
from launchcfg.model.integers import AXES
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
        _parameter_type(kind, names[position] if position < len(names) else None)
        for position, kind in enumerate(build.argument_types)
    ]
    count = sum(
        1 if declared.rank is None else _FIXED_PARAMETERS + 2 * declared.rank for declared in types
    )
    if kernel.parameters is not None and len(kernel.parameters) != count:
        raise InputError("this release of Numba passes its arguments in a way that is not known")
    return types


def array_parameters(
    data: Pointer, view: View, declared: ParameterType, is_generated: bool, variables: Variables
) -> tuple[Argument, ...]:
    """An array's pointer, with what goes before and after it."""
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
    strides = [
        view.dtype.itemsize * math.prod(shape[:axis] if order == "F" else shape[axis + 1 :])
        for axis in range(len(shape))
    ]
    before, after = (
        [struct.pack("=q", each) for each in side]
        for side in ((0, 0, view.count, view.dtype.itemsize), (*shape, *strides))
    )
    return *before, data, *after


def _parameter_type(kind: Any, name: str | None) -> ParameterType:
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
