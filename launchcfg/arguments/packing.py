"""One launch's values as parameters: buffers get allocations, and structs get C's layout."""

import ctypes
import dataclasses
import os
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from launchcfg.arguments.array_store import ArrayStore, PlacedArray
from launchcfg.arguments.device_arrays import is_array, is_opencl_buffer
from launchcfg.arguments.framework_parameters import array_parameters
from launchcfg.arguments.launch_arguments import (
    POINTER_BYTES,
    Allocation,
    Argument,
    Comparison,
    LaunchArguments,
    Pointer,
    Struct,
    View,
    argument_name,
)
from launchcfg.arguments.number_types import converted, kind_of, type_code
from launchcfg.arguments.parameter_types import ParameterType
from launchcfg.arguments.scalars import (
    C_VALUES,
    check_element,
    not_an_argument,
    packed_value,
    sized,
    typed,
)
from launchcfg.arguments.syntax import (
    ArrayFile,
    Interior,
    Reference,
    Variables,
    evaluate,
    split_comparison,
)
from launchcfg.arguments.values import FileArray, GeneratedArray
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.model.integers import format_extents, round_up
from launchcfg.model.kernel import Parameter
from launchcfg.runtimes.protocol import SharedMemory

# CL_DEVICE_MEM_BASE_ADDR_ALIGN is at least this, and a sub-buffer must start on it.
OPENCL_ALIGNMENT_BYTES = 128
_MAX_STRUCT_DEPTH = 16
_MEMBER = ParameterType(parameter=Parameter())


class Packer:
    """Collects the allocations and views of one launch as its values are packed."""

    def __init__(
        self,
        store: ArrayStore,
        place: Callable[[Any], PlacedArray],
        variables: Variables,
        device: Device,
    ) -> None:
        self.store = store
        self._place = place
        self._variables = variables
        self._is_opencl = device.runtime == "opencl"
        self.allocations: dict[str, Allocation] = {}
        self.views: dict[str, View] = {}
        self.names: dict[str, str] = {}

    def arguments(self, parameters: Iterable[Argument]) -> LaunchArguments:
        return LaunchArguments(
            parameters=tuple(parameters), allocations=self.allocations, views=self.views
        )

    def parameter(
        self, given: Any, declared: ParameterType, position: int
    ) -> tuple[tuple[Argument, ...], str, Any]:
        """What the launch takes for one argument, its text, and what a check function gets."""
        kind, name = declared.parameter.kind, argument_name(position)
        if kind == "other":
            raise InputError("images and samplers are not supported")
        if kind == "shared" and not self._is_opencl:
            raise InputError("it is an OpenCL local pointer, so sweep on an opencl device")
        self.names |= dict.fromkeys([str(position), *filter(None, [declared.parameter.name])], name)
        text = given.strip() if isinstance(given, str) else None
        value, comparison = self.evaluated(given, position)
        if isinstance(value, np.ndarray) and kind == "value":
            value = _passed_by_value(value, declared)
        if _is_buffer(value):
            pointer, view = self._buffer(value, declared, name, comparison)
            text = text or f"{type_code(view.dtype)}[{format_extents(view.shape or 1)}]"
            if declared.rank is None:
                return (pointer,), text, view
            is_generated = isinstance(value, GeneratedArray)
            return (
                array_parameters(pointer, view, declared, is_generated, self._variables),
                text,
                view,
            )
        if declared.rank is not None:
            raise InputError("it takes an array")
        if isinstance(value, SharedMemory):
            self._check_shared(value, declared)
            return (value,), text or f"shared[{value.size_bytes}]", value.size_bytes
        if value is None and kind in ("buffer", None):
            return (bytes(POINTER_BYTES),), "null", None
        if members_of(value) is not None and kind in ("value", None):
            if declared.element is not None:  # A vector, whose lanes have a type.
                lanes = members_of(value) or {}
                value = tuple(self._lane(each, declared.element) for each in lanes.values())
            struct, _, plain = self.struct(value, name, str(position))
            data = sized(struct.data, declared)
            packed = Struct(data, struct.pointers) if struct.pointers else data
            return (packed,), text or f"{len(data)} bytes", plain
        if isinstance(given, str) and members_of(value) is not None:
            raise InputError(f"it takes {declared.wanted}, not a struct")
        data, written = packed_value(value, declared)
        return (data,), text or written, value

    def evaluated(self, given: Any, seed: int | str) -> tuple[Any, Comparison]:
        """Text and paths as the values that they stand for."""
        if isinstance(given, str):
            body, comparison = split_comparison(given)
            seed = seed if isinstance(seed, int) else zlib.crc32(seed.encode())
            return evaluate(body, self._variables, seed), comparison
        if isinstance(given, os.PathLike):
            return ArrayFile(os.fspath(given)), "values"
        if (cl := sys.modules.get("pyopencl")) and isinstance(given, cl.LocalMemory):
            return SharedMemory(given.size), "values"
        return given, "values"

    def struct(self, value: Any, name: str, key: str, depth: int = 0) -> tuple[Struct, int, Any]:
        """Its bytes, its alignment, and what a check function gets. `key` is the caller's name."""
        members = members_of(value)
        if not members or depth > _MAX_STRUCT_DEPTH:
            raise InputError(
                f"a struct has 1 or more members, nested up to {_MAX_STRUCT_DEPTH} deep"
            )
        data, widest = b"", 1
        pointers: list[tuple[int, Pointer]] = []
        shown = {}
        for label, given in members.items():
            try:
                inner = f"{name}.{label}", f"{key}.{label}"
                member, alignment, shown[label] = self._member(given, *inner, depth)
            except InputError as error:
                raise InputError(f"member {label}: {error}") from None
            start, widest = round_up(len(data), alignment), max(widest, alignment)
            data = data.ljust(start, b"\0") + member.data
            pointers += [(start + offset, pointer) for offset, pointer in member.pointers]
        if pointers and self._is_opencl:
            raise InputError("OpenCL cannot pass a buffer inside a struct")
        data = data.ljust(round_up(len(data), widest), b"\0")
        plain = tuple(shown.values()) if isinstance(value, tuple | list) else shown
        return Struct(data, tuple(pointers)), widest, plain

    def _lane(self, given: Any, element: np.dtype[Any]) -> np.generic:
        value, _ = self.evaluated(given, 0)
        data, _ = packed_value(value, ParameterType(parameter=Parameter(), element=element))
        lane: np.generic = np.frombuffer(data, element)[0]
        return lane

    def _member(self, given: Any, name: str, key: str, depth: int) -> tuple[Struct, int, Any]:
        value, comparison = self.evaluated(given, name)
        if isinstance(value, np.ndarray) and not value.ndim:
            value = value[()]
        if _is_buffer(value):
            self.names[key] = name
            pointer, view = self._buffer(value, _MEMBER, name, comparison)
            return Struct(bytes(POINTER_BYTES), ((0, pointer),)), POINTER_BYTES, view
        if value is None:
            return Struct(bytes(POINTER_BYTES)), POINTER_BYTES, None
        if members_of(value) is not None:
            return self.struct(value, name, key, depth + 1)
        if type(value) is float:
            # The struct's padding could hide the wrong width.
            raise InputError("say how wide the float is, as in 'f32=1.5' or np.float32(1.5)")
        if type(value) in (int, bool):
            value = np.bool_(value) if type(value) is bool else converted(value, np.dtype("i4"))
        if isinstance(value, np.generic):
            return Struct(value.tobytes()), value.dtype.alignment, value
        if isinstance(value, C_VALUES):
            return Struct(bytes(value)), ctypes.alignment(value), value
        raise not_an_argument(value)

    def _buffer(
        self, value: Any, declared: ParameterType, name: str, comparison: Comparison
    ) -> tuple[Pointer, View]:
        if declared.parameter.kind not in ("buffer", None):
            raise InputError(f"it takes {declared.wanted}, not a buffer")
        value, offset = (value.buffer, value.offset) if isinstance(value, Interior) else (value, 0)
        view = self._view(value, declared, name)
        check_element(view.dtype, declared, "points to")
        pointer = _advanced(view, offset)
        if self._is_opencl and pointer.offset_bytes % OPENCL_ALIGNMENT_BYTES:
            raise InputError(
                f"it starts {pointer.offset_bytes} bytes into {pointer.allocation}, and OpenCL can "
                f"pass only multiples of {OPENCL_ALIGNMENT_BYTES}"
            )
        self.views[name] = dataclasses.replace(view, comparison=comparison)
        return pointer, view

    def _view(self, value: Any, declared: ParameterType, name: str) -> View:
        if isinstance(value, Reference):
            whole = self.views.get(self.names.get(value.name, ""))
            if whole is None:
                raise InputError(f"&{value.name:.60} is not a buffer that comes before it")
            rest = whole.count - value.offset
            return (
                View(_advanced(whole, value.offset), whole.dtype, (rest,))
                if value.offset
                else whole
            )
        if isinstance(value, GeneratedArray | ArrayFile):
            contents = value if isinstance(value, GeneratedArray) else self.store.copy(value)
            assert contents is not None
            if isinstance(contents, FileArray) and _is_raw(contents.dtype):
                contents = typed(contents, declared)
            self.allocations[name] = Allocation(contents)
            return View.of(name, contents)
        allocation, view = self._place(value)
        owner = next(
            (known for known, each in self.allocations.items() if each is allocation), name
        )
        self.allocations[owner] = allocation
        view = dataclasses.replace(view, start=Pointer(owner, view.start.offset_bytes))
        has_no_type = is_opencl_buffer(value) or _is_raw(view.dtype)
        return typed(view, declared) if has_no_type and declared.element is not None else view

    def _check_shared(self, shared: SharedMemory, declared: ParameterType) -> None:
        if not self._is_opencl:
            raise InputError("only OpenCL passes shared memory as an argument: use `shared`")
        if declared.parameter.kind not in ("shared", None):
            raise InputError(f"it takes {declared.wanted}, not shared memory")
        if not shared.size_bytes:
            raise InputError("shared memory must be at least 1 byte")


def members_of(value: Any) -> Mapping[Any, Any] | None:
    """Of a tuple, list, dict or dataclass, which stand for a struct."""
    if isinstance(value, tuple | list):
        return dict(enumerate(value))
    if isinstance(value, Mapping):
        return value
    is_ours = _is_buffer(value) or isinstance(value, SharedMemory)
    if dataclasses.is_dataclass(value) and not isinstance(value, type) and not is_ours:
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    return None


def arrays_in(values: Iterable[Any], depth: int = 0) -> Iterator[Any]:
    for value in values:
        if is_array(value):
            yield value
        elif depth <= _MAX_STRUCT_DEPTH and (members := members_of(value)):
            yield from arrays_in(members.values(), depth + 1)


def _is_buffer(value: Any) -> bool:
    return isinstance(value, GeneratedArray | ArrayFile | Interior | Reference) or is_array(value)


def _is_raw(dtype: np.dtype[Any]) -> bool:
    return kind_of(dtype) == "V" and dtype.names is None


def _advanced(view: View, count: int) -> Pointer:
    if count > view.count:
        raise InputError(f"an offset of {count:,} is past the end of {view.count:,} elements")
    return Pointer(view.allocation, view.start.offset_bytes + count * view.dtype.itemsize)


def _passed_by_value(array: Any, declared: ParameterType) -> Any:
    """An array of one struct, or of a vector's lanes, as that value. Any other stays an array."""
    if array.ndim == 0 or (array.size == 1 and array.dtype.names is not None):
        return array.reshape(-1)[0]
    if declared.lanes > 1:
        check_element(array.dtype, declared, "is a vector of")
        return array.tobytes()
    return array
