"""From the caller's arguments to what a launch takes, checked against the kernel's parameters."""

import ctypes
import sys
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from launchcfg.arguments.device_arrays import host_array
from launchcfg.arguments.numba_arrays import frame_of
from launchcfg.arguments.parameter_types import ParameterType
from launchcfg.arguments.syntax import (
    Comparison,
    NpyFile,
    Variables,
    converted,
    evaluate,
    launch_variables,
    split_comparison,
    type_code,
)
from launchcfg.arguments.values import (
    Argument,
    Contents,
    FileArray,
    Frame,
    GeneratedArray,
    SameBuffer,
    store_array,
)
from launchcfg.model.errors import InputError
from launchcfg.model.integers import format_extents
from launchcfg.model.kernel import Parameter
from launchcfg.model.launch import Launch
from launchcfg.runtimes.protocol import SharedMemory

GivenArguments = Sequence[Any] | Callable[[Launch[Any]], Sequence[Any]]

_POINTER_BYTES = 8
_UNKNOWN = ParameterType(parameter=Parameter())
_C_VALUES = (ctypes._SimpleCData, ctypes.Structure, ctypes.Union, ctypes.Array)


@dataclass(frozen=True)
class BoundArgument:
    """One argument of one launch."""

    argument: Argument
    text: str
    """In the syntax of `--arg`, as near as it can be."""
    value: Any = None
    """What a check function is given, unless it is a buffer."""
    comparison: Comparison = "values"
    frame: Frame = field(default_factory=Frame)


class Binder:
    """Binds the arguments of each launch. An array is copied once, however many share it."""

    def __init__(
        self, types: Sequence[ParameterType] | None, folder: str, takes_shared: bool
    ) -> None:
        self._types = types
        self._folder = folder
        self._takes_shared = takes_shared
        self._files: dict[str, FileArray] = {}
        self._arrays: dict[int, tuple[Callable[[], Any], FileArray]] = {}
        for position, declared in enumerate(types or ()):
            if declared.parameter.kind == "other":
                raise InputError(
                    f"{declared.label(position)} is an image or a sampler: not supported"
                )
            if declared.parameter.kind == "shared" and not takes_shared:
                raise InputError(
                    f"{declared.label(position)} is an OpenCL local pointer: sweep it on OpenCL"
                )

    def bind(self, given: GivenArguments, n: Any, launch: Launch[Any]) -> list[BoundArgument]:
        values = given(launch) if callable(given) else given
        if not isinstance(values, list | tuple):
            raise InputError(
                "args must be a list, or a function of the launch that returns one, not "
                f"{type(values).__name__}"
            )
        types = [_UNKNOWN] * len(values) if self._types is None else self._types
        if len(values) != len(types):
            listed = ", ".join(_declaration(declared.parameter) for declared in types)
            raise InputError(
                f"the kernel takes {len(types)} argument{'s' * (len(types) != 1)} ({listed:.300}), "
                f"and {len(values)} {'was' if len(values) == 1 else 'were'} given"
            )
        variables = launch_variables(n, launch)
        bound: list[BoundArgument] = []
        for position, (value, declared) in enumerate(zip(values, types, strict=True)):
            try:
                one = self._bind_one(value, declared, variables, position, callable(given))
                if declared.rank is not None:
                    if not isinstance(one.argument, GeneratedArray | FileArray):
                        raise InputError("it takes an array")
                    one = replace(one, frame=frame_of(one.argument, declared, n))
            except InputError as error:
                raise InputError(f"{declared.label(position)}: {error}") from None
            first = next(at for at, other in enumerate(values) if other is value)
            if (
                first < position
                and isinstance(one.argument, FileArray)
                and not isinstance(value, str)
            ):
                one = replace(one, argument=SameBuffer(first))
            bound.append(one)
        return bound

    def stored(self, value: Any, *, may_repeat: bool = False) -> FileArray | None:
        """A copy of any kind of array, or `None` if `value` is not one."""
        if isinstance(value, NpyFile):
            if value.path not in self._files:
                self._files[value.path] = self._copied(_npy_array(value.path), False)
            return self._files[value.path]
        reference, known = self._arrays.get(id(value), (lambda: None, None))
        # A function may refill one array for each launch.
        if known is not None and reference() is value and not may_repeat:
            return known
        array = host_array(value)
        if array is None:
            return None
        stored = self._copied(array, may_repeat)
        try:
            # Weakly, or a function's fresh arrays would pile up, one set a launch.
            self._arrays[id(value)] = weakref.ref(value), stored
        except TypeError:
            self._arrays[id(value)] = (lambda: value), stored
        return stored

    def _copied(self, array: NDArray[Any], may_repeat: bool) -> FileArray:
        if array.dtype.hasobject or array.dtype.kind == "U" or not array.dtype.itemsize:
            raise InputError(f"an array of {array.dtype} cannot go to a device")
        return store_array(np.asarray(array), self._folder, by_content=may_repeat)

    def _bind_one(
        self,
        value: Any,
        declared: ParameterType,
        variables: Variables,
        position: int,
        may_repeat: bool,
    ) -> BoundArgument:
        text = None
        comparison: Comparison = "values"
        if isinstance(value, str):
            text = value.strip()
            body, comparison = split_comparison(text)
            value = evaluate(body, variables, seed=position)
        if (cl := sys.modules.get("pyopencl")) and isinstance(value, cl.LocalMemory):
            value = SharedMemory(value.size)
        if (
            isinstance(value, np.ndarray)
            and declared.parameter.kind == "value"
            and _is_one_value(value)
        ):
            value = value.reshape(-1)[0]
        elif (
            isinstance(value, np.ndarray)
            and declared.parameter.kind == "value"
            and declared.lanes > 1
        ):
            _check_type(value.dtype, declared, "is a vector of")
            value = value.tobytes()

        if isinstance(value, SharedMemory):
            self._check_shared(value, declared)
            return BoundArgument(value, text or f"shared[{value.size_bytes}]", value.size_bytes)
        contents: Contents | None = value if isinstance(value, GeneratedArray) else None
        if contents is None and not isinstance(value, np.generic):
            contents = self.stored(value, may_repeat=may_repeat)
        if cl and isinstance(value, cl.Buffer) and isinstance(contents, FileArray):
            contents = _typed(contents, declared)
        if contents is not None:
            _check_buffer(contents, declared)
            shape = contents.shape if isinstance(contents, FileArray) else ()
            text = text or f"{type_code(contents.dtype)}[{format_extents(shape or 1)}]"
            return BoundArgument(contents, text, comparison=comparison)
        packed, written = _packed_value(value, declared)
        return BoundArgument(packed, text or written, value)

    def _check_shared(self, shared: SharedMemory, declared: ParameterType) -> None:
        if not self._takes_shared:
            raise InputError("only OpenCL passes shared memory as an argument: use `shared`")
        if declared.parameter.kind not in ("shared", None):
            raise InputError(f"it takes {_wanted(declared)}, not shared memory")
        if not shared.size_bytes:
            raise InputError("shared memory must be at least 1 byte")


def _npy_array(path: str) -> NDArray[Any]:
    try:
        return np.lib.format.open_memmap(path, "r")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, EOFError) as error:
        raise InputError(f"{path} is no plain NumPy array: {error}") from None


def _typed(raw: FileArray, declared: ParameterType) -> FileArray:
    """Memory that has no type of its own takes its parameter's."""
    if declared.element is None or raw.size_bytes % declared.element.itemsize:
        return raw
    return replace(
        raw,
        dtype=declared.element,
        shape=(raw.size_bytes // declared.element.itemsize,),
    )


def _is_one_value(array: NDArray[Any]) -> bool:
    return array.ndim == 0 or (array.size == 1 and array.dtype.names is not None)


def _declaration(parameter: Parameter) -> str:
    known = " ".join(filter(None, (parameter.type_name, parameter.name)))
    if known or parameter.kind == "buffer":
        return known or "a buffer"
    return f"{parameter.size_bytes} bytes" if parameter.size_bytes else "unknown"


def _wanted(declared: ParameterType) -> str:
    if declared.parameter.kind == "shared":
        return "a size of shared memory, like 'shared[4*threads]'"
    if declared.parameter.kind == "buffer":
        return "a buffer"
    return f"a value of {declared.size_bytes} bytes" if declared.size_bytes else "a value"


def _check_buffer(contents: Contents, declared: ParameterType) -> None:
    if declared.parameter.kind not in ("buffer", None):
        raise InputError(f"it takes {_wanted(declared)}, not a buffer")
    _check_type(contents.dtype, declared, "points to")


def _check_type(given: np.dtype[Any], declared: ParameterType, relation: str) -> None:
    wanted = declared.element
    # Bytes, structs and complex numbers are often passed under another type on purpose.
    if wanted is None or given.kind not in "iuf" or 1 in (given.itemsize, wanted.itemsize):
        return
    if given.itemsize != wanted.itemsize or (given.itemsize > 2 and _is_other_kind(given, wanted)):
        raise InputError(
            f"it {relation} {type_code(wanted)}, and the array holds {type_code(given)}"
        )


def _is_other_kind(given: np.dtype[Any], wanted: np.dtype[Any]) -> bool:
    return (given.kind == "f") != (wanted.kind == "f")


def _packed_value(value: Any, declared: ParameterType) -> tuple[bytes, str]:
    """A scalar or a struct as bytes, and as text."""
    if value is None and declared.parameter.kind in ("buffer", None):
        return bytes(_POINTER_BYTES), "null"
    if not isinstance(value, (np.generic, int, float, bytes, *_C_VALUES)):
        raise InputError(
            "it must be an array, a number, a struct or text like 'f32[n]', not "
            f"{type(value).__name__}"
        )
    if declared.parameter.kind in ("buffer", "shared"):
        raise InputError(f"it takes {_wanted(declared)}, not a value")
    if isinstance(value, int | float) and not isinstance(value, np.generic):
        value = converted(value, _type_for(value, declared))
    packed = value.tobytes() if isinstance(value, np.generic) else bytes(value)
    is_number = isinstance(value, np.integer | np.floating)
    given = type_code(value.dtype) if is_number else "what was given"
    if (
        declared.lanes == 3
        and declared.element is not None
        and len(packed) == 3 * declared.element.itemsize
    ):
        packed = packed.ljust(declared.size_bytes or 0, b"\0")
    if declared.size_bytes not in (None, len(packed)):
        raise InputError(f"it takes {_wanted(declared)}, and {given} has {len(packed)}")
    if is_number and declared.element is not None and _is_other_kind(value.dtype, declared.element):
        raise InputError(f"it takes {type_code(declared.element)}, not {given}")
    return packed, f"{given}={value}" if is_number else f"{len(packed)} bytes"


def _type_for(number: float, declared: ParameterType) -> np.dtype[Any]:
    if declared.element is not None:
        return declared.element
    size_bytes = declared.size_bytes or 4
    if size_bytes not in ((2, 4, 8) if isinstance(number, float) else (1, 2, 4, 8)):
        raise InputError(f"it takes {_wanted(declared)}, not a plain number")
    if isinstance(number, float):
        return np.dtype(f"f{size_bytes}")
    return np.dtype(f"{'i' if number < 2 ** (8 * size_bytes - 1) else 'u'}{size_bytes}")
