"""What a started driver reports of a function that the program has loaded."""

import ctypes
from ctypes import byref, c_size_t, c_void_p
from typing import Literal

from launchcfg.model.errors import DeviceUnavailableError, InputError
from launchcfg.model.kernel import Kernel, Parameter
from launchcfg.runtimes.started_drivers import StartedDriver

HandleKind = Literal["CUfunction", "CUkernel", "hipFunction"]

# CUfunction_attribute. HIP numbers the first five alike.
_MAX_THREADS, _SHARED_BYTES, _SCRATCH_BYTES, _REGISTERS, _BINARY_VERSION = 0, 1, 3, 4, 6
_CLUSTER_EXTENTS = (11, 12, 13)

_MAX_PARAMETERS = 32_764  # CUDA's limit on their bytes.


def describe_function(driver: StartedDriver, kind: HandleKind, handle: int, ordinal: int) -> Kernel:
    """The driver knows nothing of barriers or of a required block, so those stay unknown."""
    pointer = c_void_p(handle)
    family, where = ("Kernel", (ordinal,)) if kind == "CUkernel" else ("Func", ())

    def attribute(which: int) -> int:
        return driver.number(f"{family}GetAttribute", which, pointer, *where)

    try:
        registers, shared_bytes, scratch_bytes, max_threads = map(
            attribute, (_REGISTERS, _SHARED_BYTES, _SCRATCH_BYTES, _MAX_THREADS)
        )
    except DeviceUnavailableError as error:
        raise InputError(f"{handle:#x} is no {kind} that is loaded: {error}") from None
    if kind == "hipFunction":
        name, parameters, cluster = _hip_name(driver, pointer), None, None
        target = driver.device(ordinal).target
    else:
        name, parameters = _cuda_name(driver, family, pointer), _parameters(driver, family, pointer)
        target = f"sm_{attribute(_BINARY_VERSION)}"
        try:
            x, y, z = map(attribute, _CLUSTER_EXTENTS)
            cluster = (x, y or 1, z or 1) if x else None
        except DeviceUnavailableError:  # Before CUDA 11.8 there were no clusters.
            cluster = None
    return Kernel(
        name=name,
        target=target,
        registers=registers,
        shared_bytes=shared_bytes,
        scratch_bytes=scratch_bytes,
        max_threads=max_threads or None,
        cluster=cluster,
        parameters=parameters,
    )


def _cuda_name(driver: StartedDriver, family: str, pointer: c_void_p) -> str | None:
    name = ctypes.c_char_p()
    driver.status(f"{family}GetName", byref(name), pointer)  # From CUDA 12.3.
    return name.value.decode(errors="replace") if name.value else None


def _hip_name(driver: StartedDriver, pointer: c_void_p) -> str | None:
    name_of = getattr(driver.library, "hipKernelNameRef", None)
    if name_of is None:
        return None
    name_of.restype = ctypes.c_char_p
    return (name_of(pointer) or b"").decode(errors="replace") or None


def _parameters(
    driver: StartedDriver, family: str, pointer: c_void_p
) -> tuple[Parameter, ...] | None:
    function = f"{family}GetParamInfo"
    if not hasattr(driver.library, driver.prefix + function):  # From CUDA 12.4.
        return None
    found = []
    offset, size = c_size_t(), c_size_t()
    for index in range(_MAX_PARAMETERS):
        if driver.status(function, pointer, c_size_t(index), byref(offset), byref(size)):
            break
        found.append(Parameter(offset_bytes=offset.value, size_bytes=size.value))
    return tuple(found)
