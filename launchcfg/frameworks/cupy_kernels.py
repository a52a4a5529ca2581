"""CuPy: a `RawKernel`, which is also what `RawModule.get_function` gives, or its `Function`."""

import sys
from collections.abc import Hashable
from types import FunctionType, SimpleNamespace
from typing import Any

from launchcfg.frameworks.device_objects import cupy_runtime
from launchcfg.frameworks.handles import adapt_function
from launchcfg.frameworks.origin import Adapted
from launchcfg.frameworks.protocol import class_names, not_ready
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.runtimes.current import started_driver
from launchcfg.runtimes.loaded_functions import HandleKind

_COMPILE_STEPS = (
    "_compile_module_with_cache",
    "_compile_with_cache_cuda",
    "_compile_with_cache_hip",
)


def identity(given: Any) -> Hashable:
    is_raw_kernel = "RawKernel" in class_names(given)
    return _function(given).ptr, is_raw_kernel and given.enable_cooperative_groups, is_raw_kernel


def adapt(given: Any, asked: Device | None) -> Adapted:
    function = _function(given)
    kind = handle_kind()
    if function is given:
        return adapt_function(kind, function.ptr, owner=function)
    return adapt_function(
        kind,
        function.ptr,
        owner=function,
        name=given.name,
        find_code=lambda _: _binary_of(given),
        cooperative=given.enable_cooperative_groups,
    )


def handle_kind() -> HandleKind:
    return "hipFunction" if cupy_runtime() == "hip" else "CUfunction"


def _function(given: Any) -> Any:
    names = class_names(given)
    if "Function" in names:
        return given
    if "RawModule" in names:
        raise not_ready("a RawModule is not one kernel", 'kernel = module.get_function("name")')
    if "RawKernel" not in names:
        raise InputError("CuPy sizes an ElementwiseKernel's launches itself: pass a RawKernel")
    # Reading `kernel` compiles, as the launch would. It must not be what starts the driver.
    if started_driver(cupy_runtime()) is None:
        raise not_ready(f"the CuPy kernel {given.name} is not compiled yet", "kernel.compile()")
    return given.kernel


class _UnloadedModule:
    """Takes the place of CuPy's `Module`, and keeps the binary that it is told to load."""

    binary: bytes | None = None
    mapping: Any = None

    def load(self, binary: bytes) -> None:
        self.binary = binary

    def _set_mapping(self, mapping: Any) -> None:
        self.mapping = mapping


def _binary_of(kernel: Any) -> bytes | str | None:
    if kernel.file_path:
        return str(kernel.file_path)
    state = kernel.__getstate__()
    if state["translate_cucomplex"] or state["jitify"]:
        return None  # CuPy rewrites the source for these, in code that Python cannot call.
    settings = ("backend", "enable_cooperative_groups", "name_expressions")
    return cached_binary(state["code"], state["options"], **{key: state[key] for key in settings})


def cached_binary(source: str, options: tuple[str, ...], **settings: Any) -> bytes | None:
    """The binary that CuPy loaded, which it keeps only in its cache, under a private key.

    We run copies of CuPy's own look-up whose `Module` is ours. That finds the very file, or
    compiles alike where there is none, and changes nothing that another thread can see.
    """
    core, compiler = sys.modules["cupy._core.core"], sys.modules["cupy.cuda.compiler"]
    scope = dict(vars(compiler))
    scope["function"] = SimpleNamespace(
        Module=_UnloadedModule, LinkState=compiler.function.LinkState
    )
    for name in _COMPILE_STEPS:
        step = scope[name]
        scope[name] = FunctionType(step.__code__, scope, name, step.__defaults__, step.__closure__)
        scope[name].__kwdefaults__ = step.__kwdefaults__
    module: _UnloadedModule = scope[_COMPILE_STEPS[0]](
        source,
        core.assemble_cupy_compiler_options(options),
        extra_source=core._get_header_source(),
        **settings,
    )
    return module.binary
