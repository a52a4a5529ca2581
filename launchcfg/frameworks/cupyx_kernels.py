"""`cupyx.jit.rawkernel`, which compiles a build for each set of argument types at its launch."""

import sys
from collections.abc import Callable, Hashable
from typing import Any

from launchcfg.frameworks.builds import one_for_all
from launchcfg.frameworks.cupy_kernels import cached_binary, handle_kind
from launchcfg.frameworks.handles import adapt_function
from launchcfg.frameworks.origin import Adapted
from launchcfg.frameworks.protocol import class_names, not_ready
from launchcfg.frameworks.signatures import PythonParameter, Signature, parameter_names
from launchcfg.model.device import Device
from launchcfg.runtimes.current import current_place


def identity(given: Any) -> Hashable:
    return tuple(given._cache[key][0].ptr for key in _keys(given))


def change_probe(given: Any) -> Callable[[], object]:
    return lambda: (current_place(), len(given._cache))


def adapt(given: Any, asked: Device | None) -> Adapted:
    return one_for_all([_adapt_build(given, *key) for key in _keys(given)], given._func.__name__)


def _keys(given: Any) -> list[tuple[Any, int]]:
    """The argument types of each build that is loaded on the current GPU, with that GPU."""
    # Asking for the current GPU would start the driver, if no launch has.
    ordinal = given._cache and sys.modules["cupy"].cuda.get_device_id()
    keys = [key for key in given._cache if key[1:] == (ordinal,)]
    if not keys:
        name = given._func.__name__
        raise not_ready(
            f"the cupyx.jit kernel {name} is compiled only by its first launch",
            f"{name}[blocks, threads](*args)",
        )
    return keys


def _adapt_build(given: Any, types: Any, ordinal: int) -> Adapted:
    function, generated = given._cache[types, ordinal][0], given._cached_codes[types]
    names = parameter_names(given._func, len(types))

    def find_code(_: object) -> bytes | None:
        for_nvcc = ("-DCUPY_JIT_NVCC",) if generated.backend == "nvcc" else ()
        options = (*generated.options, *for_nvcc)
        if generated.jitify:
            return None
        return cached_binary(generated.code, options, backend=generated.backend)

    return adapt_function(
        handle_kind(),
        function.ptr,
        owner=function,
        name=generated.func_name,
        find_code=find_code,
        cooperative=generated.enable_cooperative_groups,
        signature=Signature("cupy", tuple(map(_parameter, types, names))),
    )


def _parameter(kind: Any, name: str | None) -> PythonParameter:
    if "CArray" not in class_names(kind):
        # CuPy passes a half as a float.
        element = "float32" if kind.dtype == "float16" else kind.dtype
        return PythonParameter(name=name, type_name=str(kind), element=element)
    return PythonParameter(
        name=name,
        type_name=str(kind),
        element=kind.dtype,
        is_buffer=True,
        rank=kind._ndim,
        order="C" if kind._c_contiguous else None,
    )
