"""Raw CUDA and HIP handles, which most adapters come down to."""

import ctypes
import dataclasses
from collections.abc import Callable
from typing import Any

from launchcfg.frameworks.code_matching import matching_build
from launchcfg.frameworks.origin import Adapted, Origin
from launchcfg.frameworks.signatures import Signature
from launchcfg.model.device import Device
from launchcfg.model.errors import DeviceUnavailableError, InputError
from launchcfg.model.integers import whole_number
from launchcfg.model.kernel import Kernel
from launchcfg.runtimes.current import loaded_driver, lost_to_fork
from launchcfg.runtimes.loaded_functions import HandleKind, describe_function
from launchcfg.runtimes.started_drivers import StartedDriver, StartedHip

HANDLE_TYPES: dict[str, HandleKind] = {
    "CUfunction": "CUfunction",
    "cudaFunction_t": "CUfunction",
    "CUkernel": "CUkernel",
    "cudaKernel_t": "CUkernel",
    "ihipModuleSymbol_t": "hipFunction",
}
"""By the names that cuda-python and hip-python give them."""

_KINDS: dict[str, HandleKind] = {
    "cufunction": "CUfunction",
    "function": "CUfunction",
    "cuda": "CUfunction",
    "cukernel": "CUkernel",
    "kernel": "CUkernel",
    "hipfunction": "hipFunction",
    "hipfunction_t": "hipFunction",
    "hip": "hipFunction",
}

# No system maps the first page, so a small number is a mistake that would crash the driver.
_LOWEST_ADDRESS = 4096


def kernel_from_handle(handle: Any, kind: str | None = None) -> Kernel:
    """`kind` is needed for a bare address, which does not say what it points to."""
    typed = HANDLE_TYPES.get(type(handle).__name__)
    if kind is None and typed is None:
        raise InputError("say what the handle is: kind='CUfunction', 'CUkernel' or 'hipFunction'")
    named = typed if kind is None else _KINDS.get(str(kind).lower())
    if named is None:
        raise InputError(
            f"kind must be 'CUfunction', 'CUkernel' or 'hipFunction', not {kind!r:.60}"
        )
    if typed not in (None, named):
        raise InputError(f"the handle is a {typed}, not a {named}")
    if isinstance(handle, ctypes.c_void_p):
        handle = handle.value or 0
    address = whole_number(handle if typed is None else int(handle), "a handle")
    if address < _LOWEST_ADDRESS:
        raise InputError(f"{address} is no {named}: pass the handle of a kernel that is loaded")
    return adapt_function(named, address, owner=handle)[0]


def adapt_function(
    kind: HandleKind,
    handle: int,
    *,
    owner: Any,
    name: str | None = None,
    find_code: Callable[[Kernel], Any] | None = None,
    cooperative: bool = False,
    signature: Signature | None = None,
) -> Adapted:
    """Ask the driver, and prefer the binary that `find_code` gives if it bears the driver out."""
    driver, ordinal = driver_in_use("hip" if kind == "hipFunction" else "cuda")
    device = driver.device(ordinal)
    reported = describe_function(driver, kind, handle, ordinal)
    kernel = matching_build(reported, name, device, find_code)
    origin = Origin(kind, handle, device, owner)
    kernel = dataclasses.replace(
        kernel, cooperative=bool(cooperative), origin=origin, signature=signature
    )
    return kernel, device


def driver_in_use(runtime: str) -> tuple[StartedDriver, int]:
    """The driver that an object of the caller's came from, and the calling thread's GPU."""
    driver = loaded_driver(runtime)
    if isinstance(driver, StartedHip) and not driver.is_started():
        driver.take_as_started()
    if lost_to_fork(runtime):
        raise DeviceUnavailableError(
            f"{runtime.upper()} was started before this process was forked, and cannot be used "
            "in it: start processes with 'spawn', or fork first"
        )
    if driver is None or not driver.is_started():
        raise DeviceUnavailableError(
            f"this process has not started {runtime.upper()}, so it has no such kernel loaded"
        )
    return driver, driver.current_ordinal() or 0


def device_in_use(runtime: str) -> Device:
    driver, ordinal = driver_in_use(runtime)
    return driver.device(ordinal)
