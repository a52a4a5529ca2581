"""From the caller's arguments to what a launch takes, checked against the kernel's parameters."""

import ctypes
import sys
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from launchcfg.model.errors import InputError
from launchcfg.model.integers import format_extents
from launchcfg.model.kernel import Parameter
from launchcfg.model.launch import Launch
from launchcfg.runtimes.protocol import SharedMemory
from launchcfg.tuning.argument_syntax import (
    Comparison,
    NpyFile,
    Variables,
    converted,
    evaluate,
    launch_variables,
    split_comparison,
    type_code,
)
from launchcfg.tuning.contents import Contents, Generated, Stored, store_array
from launchcfg.tuning.device_arrays import host_array
from launchcfg.tuning.jobs import Frame, SameBuffer
from launchcfg.tuning.numba_arguments import frame_of
from launchcfg.tuning.signatures import Need

GivenArguments = Sequence[Any] | Callable[[Launch[Any]], Sequence[Any]]

_POINTER_BYTES = 8
_UNKNOWN = Need(parameter=Parameter())
_C_VALUES = (ctypes._SimpleCData, ctypes.Structure, ctypes.Union, ctypes.Array)

Argument = Contents | SameBuffer | SharedMemory | bytes


@dataclass(frozen=True)
class Bound:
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

    def __init__(self, needs: Sequence[Need] | None, folder: str, takes_shared: bool) -> None:
        self._needs = needs
        self._folder = folder
        self._takes_shared = takes_shared
        self._files: dict[str, Stored] = {}
        self._arrays: dict[int, tuple[Callable[[], Any], Stored]] = {}
        for position, need in enumerate(needs or ()):
            if need.parameter.kind == "other":
                raise InputError(f"{need.label(position)} is an image or a sampler: not supported")
            if need.parameter.kind == "shared" and not takes_shared:
                raise InputError(
                    f"{need.label(position)} is an OpenCL local pointer: sweep on an opencl device"
                )

    def bind(self, given: GivenArguments, n: Any, launch: Launch[Any]) -> list[Bound]:
        values = given(launch) if callable(given) else given
        if not isinstance(values, list | tuple):
            raise InputError(
                "args must be a list, or a function of the launch that returns one, not "
                f"{type(values).__name__}"
            )
        needs = [_UNKNOWN] * len(values) if self._needs is None else self._needs
        if len(values) != len(needs):
            listed = ", ".join(_declaration(need.parameter) for need in needs)
            raise InputError(
                f"the kernel takes {len(needs)} argument{'s' * (len(needs) != 1)} ({listed:.300}), "
                f"and {len(values)} {'was' if len(values) == 1 else 'were'} given"
            )
        variables = launch_variables(n, launch)
        bound: list[Bound] = []
        for position, (value, need) in enumerate(zip(values, needs, strict=True)):
            try:
                one = self._bind_one(value, need, variables, position, callable(given))
                if need.rank is not None:
                    if not isinstance(one.argument, Generated | Stored):
                        raise InputError("it takes an array")
                    one = replace(one, frame=frame_of(one.argument, need, n))
            except InputError as error:
                raise InputError(f"{need.label(position)}: {error}") from None
            first = next(at for at, other in enumerate(values) if other is value)
            if first < position and isinstance(one.argument, Stored) and not isinstance(value, str):
                one = replace(one, argument=SameBuffer(first))
            bound.append(one)
        return bound

    def stored(self, value: Any, *, may_repeat: bool = False) -> Stored | None:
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

    def _copied(self, array: NDArray[Any], may_repeat: bool) -> Stored:
        if array.dtype.hasobject or array.dtype.kind == "U" or not array.dtype.itemsize:
            raise InputError(f"an array of {array.dtype} cannot go to a device")
        return store_array(np.asarray(array), self._folder, by_content=may_repeat)

    def _bind_one(
        self, value: Any, need: Need, variables: Variables, position: int, may_repeat: bool
    ) -> Bound:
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
            and need.parameter.kind == "value"
            and _is_one_value(value)
        ):
            value = value.reshape(-1)[0]
        elif isinstance(value, np.ndarray) and need.parameter.kind == "value" and need.lanes > 1:
            _check_type(value.dtype, need, "is a vector of")
            value = value.tobytes()

        if isinstance(value, SharedMemory):
            self._check_shared(value, need)
            return Bound(value, text or f"shared[{value.size_bytes}]", value.size_bytes)
        contents: Contents | None = value if isinstance(value, Generated) else None
        if contents is None and not isinstance(value, np.generic):
            contents = self.stored(value, may_repeat=may_repeat)
        if cl and isinstance(value, cl.Buffer) and isinstance(contents, Stored):
            contents = _typed(contents, need)
        if contents is not None:
            _check_buffer(contents, need)
            shape = contents.shape if isinstance(contents, Stored) else ()
            text = text or f"{type_code(contents.dtype)}[{format_extents(shape or 1)}]"
            return Bound(contents, text, comparison=comparison)
        packed, written = _packed_value(value, need)
        return Bound(packed, text or written, value)

    def _check_shared(self, shared: SharedMemory, need: Need) -> None:
        if not self._takes_shared:
            raise InputError("only OpenCL passes shared memory as an argument: use `shared`")
        if need.parameter.kind not in ("shared", None):
            raise InputError(f"it takes {_wanted(need)}, not shared memory")
        if not shared.size_bytes:
            raise InputError("shared memory must be at least 1 byte")


def _npy_array(path: str) -> NDArray[Any]:
    try:
        return np.lib.format.open_memmap(path, "r")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, EOFError) as error:
        raise InputError(f"{path} is no plain NumPy array: {error}") from None


def _typed(raw: Stored, need: Need) -> Stored:
    """Memory that has no type of its own takes its parameter's."""
    if need.element is None or raw.size_bytes % need.element.itemsize:
        return raw
    return replace(raw, dtype=need.element, shape=(raw.size_bytes // need.element.itemsize,))


def _is_one_value(array: NDArray[Any]) -> bool:
    return array.ndim == 0 or (array.size == 1 and array.dtype.names is not None)


def _declaration(parameter: Parameter) -> str:
    known = " ".join(filter(None, (parameter.type_name, parameter.name)))
    if known or parameter.kind == "buffer":
        return known or "a buffer"
    return f"{parameter.size_bytes} bytes" if parameter.size_bytes else "unknown"


def _wanted(need: Need) -> str:
    if need.parameter.kind == "shared":
        return "a size of shared memory, like 'shared[4*threads]'"
    if need.parameter.kind == "buffer":
        return "a buffer"
    return f"a value of {need.size_bytes} bytes" if need.size_bytes else "a value"


def _check_buffer(contents: Contents, need: Need) -> None:
    if need.parameter.kind not in ("buffer", None):
        raise InputError(f"it takes {_wanted(need)}, not a buffer")
    _check_type(contents.dtype, need, "points to")


def _check_type(given: np.dtype[Any], need: Need, relation: str) -> None:
    wanted = need.element
    # Bytes, structs and complex numbers are often passed under another type on purpose.
    if wanted is None or given.kind not in "iuf" or 1 in (given.itemsize, wanted.itemsize):
        return
    if given.itemsize != wanted.itemsize or (given.itemsize > 2 and _is_other_kind(given, wanted)):
        raise InputError(
            f"it {relation} {type_code(wanted)}, and the array holds {type_code(given)}"
        )


def _is_other_kind(given: np.dtype[Any], wanted: np.dtype[Any]) -> bool:
    return (given.kind == "f") != (wanted.kind == "f")


def _packed_value(value: Any, need: Need) -> tuple[bytes, str]:
    """A scalar or a struct as bytes, and as text."""
    if value is None and need.parameter.kind in ("buffer", None):
        return bytes(_POINTER_BYTES), "null"
    if not isinstance(value, (np.generic, int, float, bytes, *_C_VALUES)):
        raise InputError(
            "it must be an array, a number, a struct or text like 'f32[n]', not "
            f"{type(value).__name__}"
        )
    if need.parameter.kind in ("buffer", "shared"):
        raise InputError(f"it takes {_wanted(need)}, not a value")
    if isinstance(value, int | float) and not isinstance(value, np.generic):
        value = converted(value, _type_for(value, need))
    packed = value.tobytes() if isinstance(value, np.generic) else bytes(value)
    is_number = isinstance(value, np.integer | np.floating)
    given = type_code(value.dtype) if is_number else "what was given"
    if need.lanes == 3 and need.element is not None and len(packed) == 3 * need.element.itemsize:
        packed = packed.ljust(need.size_bytes or 0, b"\0")
    if need.size_bytes not in (None, len(packed)):
        raise InputError(f"it takes {_wanted(need)}, and {given} has {len(packed)}")
    if is_number and need.element is not None and _is_other_kind(value.dtype, need.element):
        raise InputError(f"it takes {type_code(need.element)}, not {given}")
    return packed, f"{given}={value}" if is_number else f"{len(packed)} bytes"


def _type_for(number: float, need: Need) -> np.dtype[Any]:
    if need.element is not None:
        return need.element
    size_bytes = need.size_bytes or 4
    if size_bytes not in ((2, 4, 8) if isinstance(number, float) else (1, 2, 4, 8)):
        raise InputError(f"it takes {_wanted(need)}, not a plain number")
    if isinstance(number, float):
        return np.dtype(f"f{size_bytes}")
    return np.dtype(f"{'i' if number < 2 ** (8 * size_bytes - 1) else 'u'}{size_bytes}")
