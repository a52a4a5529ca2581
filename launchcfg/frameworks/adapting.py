"""From any framework's kernel object to a Kernel.

An object is known by the package that defines its class, so no framework is ever imported here.
"""

import importlib
from collections.abc import Callable, Hashable
from types import BuiltinFunctionType
from typing import Any, cast

from launchcfg.frameworks.handles import HANDLE_TYPES, kernel_from_handle
from launchcfg.frameworks.modules import is_module
from launchcfg.frameworks.origin import Adapted, origin_of
from launchcfg.frameworks.protocol import Adapter, not_ready
from launchcfg.model.caches import keep
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.runtimes.current import current_place

MAX_REMEMBERED = 512
"""Each entry keeps its object alive, so that no other can take its address."""

# The adapter's module and the classes that it takes, by the package that defines them. Some of
# these are no kernels, and their adapter says how to get one.
_ADAPTERS = {
    "torch": ("torch_kernels", {"_CudaKernel", "_CudaModule", "OpOverload", "OpOverloadPacket"}),
    "cupy": ("cupy_kernels", {"RawKernel", "Function", "RawModule", "ElementwiseKernel"}),
    "cupyx": ("cupyx_kernels", {"_JitRawKernel"}),
    "numba": ("numba_kernels", {"CUDADispatcher", "HIPDispatcher", "_Kernel"}),
    "numba_cuda_mlir": ("numba_mlir_kernels", {"MLIRDispatcher", "CompileResult"}),
    "cuda": ("cuda_core_kernels", {"Kernel"}),
    "pyopencl": ("pyopencl_kernels", {"Kernel", "Program"}),
    "pycuda": ("pycuda_kernels", {"Function", "Module", "CudaModule"}),
    "triton": ("triton_kernels", {"CompiledKernel", "KernelInterface"}),
    "warp": ("warp_kernels", {"Kernel"}),
}

_KINDS_TAKEN = """
  PyTorch: an extension module, or what torch.cuda._compile_kernel gives
  CuPy: a RawKernel, or a cupyx.jit.rawkernel
  Numba: a jit function of numba-cuda, numba-cuda-mlir or numba-hip
  Triton: a compiled kernel, or a jit function with one build
  Warp: a wp.kernel
  cuda.core: a Kernel or an ObjectCode
  pyopencl: a Kernel
  PyCUDA: a Function
  cuda-python and hip-python: a CUfunction, a CUkernel or a hipFunction_t
  any other: an object with a __launchcfg_kernel__() method"""

_remembered: dict[Hashable, tuple[Adapted, Any]] = {}


def adapt(given: Any, asked: Device | None = None) -> Adapted:
    """The kernel and its own device.

    The same function gives the same Kernel again, and with it all that was worked out for it.
    """
    if type(given).__name__ in HANDLE_TYPES:
        return _adapt_handle(given)
    adapter = _adapter_for(given)
    if adapter is None:
        raise _not_a_kernel(given)
    key: Any = adapter, adapter.identity(given), asked, current_place()
    entry = _remembered.get(key) or _remember(key, adapter.adapt(given, asked), given)
    return entry[0]


def is_from_framework(given: Any) -> bool:
    return _adapter_for(given) is not None


def for_arguments(given: Any, args: Any) -> Any:
    """Of a function that is compiled for its arguments' types, the build for a list of them."""
    adapter = _adapter_for(given)
    if adapter is None or not hasattr(adapter, "for_arguments"):
        return given
    return adapter.for_arguments(given, args) if isinstance(args, list | tuple) else given


def change_probe(given: Any) -> Callable[[], object] | None:
    """A cheap function whose value changes whenever the object may stand for another Kernel.

    `None` if there is no such thing, and the object must be adapted each time.
    """
    adapter = _adapter_for(given)
    if adapter is None:
        return current_place if is_module(given) else None
    return adapter.change_probe(given) if hasattr(adapter, "change_probe") else current_place


def _not_a_kernel(given: Any) -> InputError:
    if isinstance(given, BuiltinFunctionType):
        return not_ready(
            f"{given.__name__} is a host function, and the kernels are in its extension module",
            'kernel = launchcfg.load(extension, "name of the __global__ function")',
        )
    return InputError(
        "a kernel is what `load` gives, a path, bytes or a framework's kernel object, not "
        f"{type(given).__name__}. These objects are taken:{_KINDS_TAKEN}"
    )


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
