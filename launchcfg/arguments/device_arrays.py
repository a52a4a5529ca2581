"""Copying a framework's device array to the host. A sweep never launches on the array itself."""

import ctypes
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from launchcfg.arguments.values import bytes_of
from launchcfg.model.errors import InputError
from launchcfg.runtimes.attached import runtime_named
from launchcfg.runtimes.current import loaded_driver

# DLDeviceType and DLDataTypeCode, in dlpack.h.
_DLPACK_CPU = 1
_DLPACK_RUNTIMES = {2: "cuda", 13: "cuda", 10: "hip"}
_DLPACK_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}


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


def host_array(value: Any) -> NDArray[Any] | None:
    """The contents of any kind of array, or `None` if `value` is not one."""
    if isinstance(value, np.ndarray):
        return value
    cl = sys.modules.get("pyopencl")
    if cl is not None and isinstance(value, cl.Buffer):
        whole = np.empty(value.size, np.uint8)
        cl.enqueue_copy(cl.CommandQueue(value.context), whole, value)
        return whole
    if (arrays := sys.modules.get("pyopencl.array")) and isinstance(value, arrays.Array):
        if not value.flags.forc:
            raise _not_contiguous()
        queue = value.queue or sys.modules["pyopencl"].CommandQueue(value.context)
        fetched: NDArray[Any] = value.get(queue)
        return fetched
    if getattr(value, "requires_grad", False):
        value = value.detach()
    if hasattr(value, "__dlpack_device__"):
        try:
            return _from_dlpack(value)
        except (BufferError, TypeError):
            # DLPack has no structs, and cannot mark an array read-only in the form read here.
            if not hasattr(value, "__cuda_array_interface__"):
                raise InputError("the array cannot be exported through DLPack") from None
    interface = getattr(value, "__cuda_array_interface__", None)
    return None if interface is None else _from_interface(interface)


def _from_interface(interface: dict[str, Any]) -> NDArray[Any]:
    if interface.get("mask") is not None:
        raise InputError("a masked device array cannot be a kernel's argument")
    dtype = np.dtype(interface["typestr"])
    if dtype.kind == "V" and interface.get("descr"):
        dtype = np.dtype(interface["descr"])
    # Frameworks offer this interface on ROCm too.
    runtime = "hip" if loaded_driver("hip") and not loaded_driver("cuda") else "cuda"
    shape, strides = tuple(interface["shape"]), interface.get("strides")
    return _fetched(runtime, interface["data"][0], dtype, shape, strides)


def _from_dlpack(value: Any) -> NDArray[Any]:
    device_type = int(value.__dlpack_device__()[0])
    if device_type == _DLPACK_CPU:
        return np.from_dlpack(value)
    if device_type not in _DLPACK_RUNTIMES:
        return np.from_dlpack(value, device="cpu")
    capsule = value.__dlpack__()
    unwrap = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    pointer = unwrap(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    tensor = _Tensor.from_address(pointer)
    size = max(1, tensor.bits * tensor.lanes // 8)
    # NumPy has no bfloat16 or 8-bit floats, so those are compared bit for bit.
    kind = _DLPACK_KINDS.get(tensor.code, "V") if tensor.lanes == 1 else "V"
    shape = tuple(tensor.shape[: tensor.ndim]) if tensor.ndim else ()
    strides = [each * size for each in tensor.strides[: tensor.ndim]] if tensor.strides else None
    address = (tensor.data or 0) + tensor.byte_offset
    return _fetched(
        _DLPACK_RUNTIMES[device_type], address, np.dtype(f"{kind}{size}"), shape, strides
    )


def _fetched(
    runtime: str, address: int, dtype: np.dtype[Any], shape: tuple[int, ...], strides: Any
) -> NDArray[Any]:
    array = np.empty(shape, dtype)
    if not array.size:
        return array
    if strides is not None:
        layouts = (array, array.reshape(shape[::-1]).T)
        matching = [
            layout
            for layout in layouts
            if all(
                extent == 1 or own == given
                for extent, own, given in zip(shape, layout.strides, strides, strict=True)
            )
        ]
        if not matching:
            raise _not_contiguous()
        array = matching[0]
    runtime_named(runtime).read_memory(address, bytes_of(array.ravel("K")))
    return array


def _not_contiguous() -> InputError:
    return InputError("the device array has gaps: pass a contiguous one, as the kernel would get")
