"""Reading any framework's array: its contents, and where it lies. A sweep launches on copies."""

import ctypes
import math
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from launchcfg.arguments.number_types import SMALL_FLOATS, dtype_named
from launchcfg.arguments.values import bytes_of
from launchcfg.model.errors import InputError
from launchcfg.runtimes.attached import runtime_named
from launchcfg.runtimes.current import loaded_driver

MAX_SURROUNDING_BYTES = 1 << 22

_HOST = "host"

# DLDeviceType and DLDataTypeCode, in dlpack.h. Types 3 and 11 are pinned host memory.
_DLPACK_SPACES = {1: _HOST, 3: _HOST, 11: _HOST, 2: "cuda", 13: "cuda", 10: "hip"}
_DLPACK_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
_DLPACK_SMALL_FLOATS = {4: "bf16", 10: "f8e4m3", 11: "f8e4m3fnuz", 12: "f8e5m2", 13: "f8e5m2fnuz"}


class _Tensor(ctypes.Structure):
    """DLTensor, with which a `dltensor` capsule begins."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class MemoryRange(NamedTuple):
    space: str
    """Whose addresses these are: the host's, a runtime's or one OpenCL buffer's."""
    start: int
    end: int


class _Layout(NamedTuple):
    space: str
    address: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None
    owner: Any = None
    """What keeps the memory alive, if the array itself may not."""

    @property
    def order(self) -> Any:
        """`C` or `F`, or `None` if the array has gaps."""
        if self.strides is None or 0 in self.shape:
            return "C"
        for order, step in (("C", -1), ("F", 1)):
            axes = [axis for axis in zip(self.shape, self.strides, strict=True) if axis[0] != 1]
            expected = self.dtype.itemsize
            for extent, stride in axes[::step]:
                if stride != expected:
                    break
                expected *= extent
            else:
                return order
        return None


def is_array(value: Any) -> bool:
    return (
        isinstance(value, np.ndarray)
        or is_opencl_buffer(value)
        or _is_opencl_array(value)
        or hasattr(value, "__dlpack_device__")
        or hasattr(value, "__cuda_array_interface__")
    )


def is_opencl_buffer(value: Any) -> bool:
    cl = sys.modules.get("pyopencl")
    return cl is not None and isinstance(value, cl.Buffer)


def host_array(value: Any) -> NDArray[Any] | None:
    """The contents of any kind of array, or `None` if `value` is not one."""
    if isinstance(value, np.ndarray):
        return value
    if is_opencl_buffer(value):
        cl, whole = sys.modules["pyopencl"], np.empty(value.size, np.uint8)
        cl.enqueue_copy(cl.CommandQueue(value.context), whole, value)
        return whole
    if _is_opencl_array(value):
        if not value.flags.forc:
            raise _not_contiguous()
        queue = value.queue or sys.modules["pyopencl"].CommandQueue(value.context)
        fetched: NDArray[Any] = value.get(queue)
        return fetched
    if not is_array(value):
        return None
    layout = _layout_of(value)
    if layout is None:
        if np.lib.NumpyVersion(np.__version__) < "2.1.0":
            raise InputError("copying an array from this kind of device needs NumPy 2.1 or later")
        return np.from_dlpack(value, device="cpu")
    if layout.order is None:
        if layout.space != _HOST:
            raise _not_contiguous()
        return np.from_dlpack(value.detach() if hasattr(value, "detach") else value)
    array = np.empty(layout.shape, layout.dtype, layout.order)
    _read(layout.space, layout.address, bytes_of(array.ravel("K")))
    return array


def memory_range(value: Any) -> MemoryRange | None:
    """`None` for an array that has gaps, or no address that can be compared."""
    if is_opencl_buffer(value):
        return None
    if _is_opencl_array(value):
        if not (value.flags.forc and hasattr(value.base_data, "int_ptr")):
            return None
        return MemoryRange(str(value.base_data.int_ptr), value.offset, value.offset + value.nbytes)
    layout = _layout_of(value)
    if layout is None or layout.order is None or 0 in layout.shape or not layout.dtype.isnative:
        return None
    size_bytes = math.prod(layout.shape) * layout.dtype.itemsize
    return MemoryRange(layout.space, layout.address, layout.address + size_bytes)


def surroundings(value: Any, inner: MemoryRange) -> tuple[bytes, bytes]:
    """What lies just before and after a slice, in the array that it was cut from."""
    if _is_opencl_array(value):
        return b"", b""
    # PyTorch's name for that array, and NumPy's and CuPy's.
    bases = [getattr(value, name, None) for name in ("_base", "base")]
    outer = next((memory_range(base) for base in bases if is_array(base)), None)
    if outer is None or outer.space != inner.space:
        return b"", b""
    before, after = (
        bytearray(min(max(size_bytes, 0), MAX_SURROUNDING_BYTES))
        for size_bytes in (inner.start - outer.start, outer.end - inner.end)
    )
    _read(inner.space, inner.start - len(before), memoryview(before))
    _read(inner.space, inner.end, memoryview(after))
    return bytes(before), bytes(after)


def _is_opencl_array(value: Any) -> bool:
    arrays = sys.modules.get("pyopencl.array")
    return arrays is not None and isinstance(value, arrays.Array)


def _layout_of(value: Any) -> _Layout | None:
    """`None` on a device whose memory only its own framework can read."""
    if isinstance(value, np.ndarray):
        return _Layout(_HOST, value.ctypes.data, value.dtype, value.shape, value.strides)
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        value = value.detach()
        # Older releases do not export fp8 through DLPack.
        if (name := str(value.dtype).removeprefix("torch.")) in SMALL_FLOATS.values():
            layout = _from_dlpack(value.view(torch.int16 if name == "bfloat16" else torch.uint8))
            return layout and layout._replace(dtype=dtype_named(name))
    if hasattr(value, "__dlpack_device__"):
        try:
            return _from_dlpack(value)
        except (BufferError, TypeError):
            # DLPack has no structs, and cannot mark an array read-only in the form read here.
            if _DLPACK_SPACES.get(int(value.__dlpack_device__()[0])) == _HOST:
                array = np.from_dlpack(value)
                return _Layout(
                    _HOST, array.ctypes.data, array.dtype, array.shape, array.strides, array
                )
            if not hasattr(value, "__cuda_array_interface__"):
                raise InputError("the array cannot be exported through DLPack") from None
    return _from_interface(value.__cuda_array_interface__)


def _from_interface(interface: dict[str, Any]) -> _Layout:
    if interface.get("mask") is not None:
        raise InputError("a masked device array cannot be a kernel's argument")
    dtype = np.dtype(interface["typestr"])
    if dtype.kind == "V" and interface.get("descr"):
        dtype = np.dtype(interface["descr"])
    # Frameworks offer this interface on ROCm too.
    runtime = "hip" if loaded_driver("hip") and not loaded_driver("cuda") else "cuda"
    shape, strides = tuple(interface["shape"]), interface.get("strides")
    return _Layout(runtime, interface["data"][0], dtype, shape, strides and tuple(strides))


def _from_dlpack(value: Any) -> _Layout | None:
    space = _DLPACK_SPACES.get(int(value.__dlpack_device__()[0]))
    if space is None:
        return None
    capsule = value.__dlpack__()
    unwrap = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    pointer = unwrap(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    tensor = _Tensor.from_address(pointer)
    size = max(1, tensor.bits * tensor.lanes // 8)
    if tensor.lanes == 1 and tensor.code in _DLPACK_SMALL_FLOATS:
        dtype = dtype_named(_DLPACK_SMALL_FLOATS[tensor.code])
    else:
        dtype = np.dtype(
            f"{_DLPACK_KINDS.get(tensor.code, 'V') if tensor.lanes == 1 else 'V'}{size}"
        )
    shape = tuple(tensor.shape[: tensor.ndim]) if tensor.ndim else ()
    strides = (
        tuple(each * size for each in tensor.strides[: tensor.ndim]) if tensor.strides else None
    )
    return _Layout(space, (tensor.data or 0) + tensor.byte_offset, dtype, shape, strides, capsule)


def _read(space: str, address: int, data: memoryview) -> None:
    if not data:
        return
    if space == _HOST:
        ctypes.memmove(ctypes.addressof(ctypes.c_char.from_buffer(data)), address, len(data))
    else:
        runtime_named(space).read_memory(address, data)


def _not_contiguous() -> InputError:
    return InputError("the device array has gaps: pass a contiguous one, as the kernel would get")
