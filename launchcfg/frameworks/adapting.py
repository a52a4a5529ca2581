"""From any framework's kernel object to a Kernel.

An object is known by the package that defines its class, so no framework is ever imported here.
"""

import importlib
from collections.abc import Callable, Hashable
from typing import Any, cast

from launchcfg.frameworks.handles import HANDLE_TYPES, kernel_from_handle
from launchcfg.frameworks.origin import Adapted, origin_of
from launchcfg.frameworks.protocol import Adapter, class_names
from launchcfg.model.caches import keep
from launchcfg.model.device import Device
from launchcfg.runtimes.current import current_place

MAX_REMEMBERED = 512
"""Each entry keeps its object alive, so that no other can take its address."""

_NUMBA_DISPATCHERS = {"CUDADispatcher", "HIPDispatcher"}

# The adapter's module and the classes that it takes, by the package that defines them.
_ADAPTERS = {
    "cupy": ("cupy_kernels", {"RawKernel", "Function", "RawModule", "ElementwiseKernel"}),
    "numba": ("numba_kernels", {*_NUMBA_DISPATCHERS, "_Kernel"}),
    "cuda": ("cuda_core_kernels", {"Kernel"}),
    "pyopencl": ("pyopencl_kernels", {"Kernel", "Program"}),
    "pycuda": ("pycuda_kernels", {"Function", "Module", "CudaModule"}),
    "triton": ("triton_kernels", {"CompiledKernel", "KernelInterface"}),
}

_remembered: dict[Hashable, tuple[Adapted, Any]] = {}


def adapt(given: Any, asked: Device | None = None) -> Adapted | None:
    """The kernel and its own device, or `None` if `given` is no framework's kernel.

    The same function gives the same Kernel again, and with it all that was worked out for it.
    """
    if type(given).__name__ in HANDLE_TYPES:
        return _adapt_handle(given)
    adapter = _adapter_for(given)
    if adapter is None:
        return None
    key: Any = adapter, adapter.identity(given), asked, current_place()
    entry = _remembered.get(key) or _remember(key, adapter.adapt(given, asked), given)
    return entry[0]


def is_from_framework(given: Any) -> bool:
    return _adapter_for(given) is not None


def change_probe(given: Any) -> Callable[[], object] | None:
    """A cheap function whose value changes whenever the object may stand for another Kernel.

    `None` if there is no such thing, and the object must be adapted each time.
    """
    if not is_from_framework(given) or "KernelInterface" in class_names(given):
        return None
    if class_names(given) & _NUMBA_DISPATCHERS:
        return lambda: (current_place(), len(given.specializations), *given.overloads.values())
    return current_place


def module_code(given: Any) -> Any:
    """The bytes or path inside a cuda.core `ObjectCode`, which `load` reads; else `None`."""
    kind = type(given)
    if kind.__name__ != "ObjectCode" or not kind.__module__.startswith("cuda.core"):
        return None
    return given.code


def _adapter_for(given: Any) -> Adapter | None:
    for kind in type(given).__mro__:
        module, classes = _ADAPTERS.get(str(kind.__module__).partition(".")[0], ("", ()))
        if kind.__name__ in classes:
            return cast(Adapter, importlib.import_module(f"launchcfg.frameworks.{module}"))
    return None


def _adapt_handle(handle: Any) -> Adapted:
    # Nothing keeps a bare handle loaded, and its address may be reused, so it is read every time.
    kernel = kernel_from_handle(handle)
    origin = origin_of(kernel)
    assert origin is not None
    key = origin.kind, origin.handle, origin.device, kernel
    return (_remembered.get(key) or _remember(key, (kernel, origin.device), None))[0]


def _remember(key: Hashable, adapted: Adapted, given: Any) -> tuple[Adapted, Any]:
    return _remembered.get(key) or keep(_remembered, key, (adapted, given), MAX_REMEMBERED)
