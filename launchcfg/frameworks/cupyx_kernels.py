"""`cupyx.jit.rawkernel`, which compiles a build for each set of argument types at its launch."""

import sys
from collections.abc import Callable, Hashable
from typing import Any

from launchcfg.frameworks.builds import one_for_all
from launchcfg.frameworks.cupy_kernels import cached_binary, handle_kind
from launchcfg.frameworks.handles import adapt_function
from launchcfg.frameworks.origin import Adapted
from launchcfg.frameworks.protocol import not_ready
from launchcfg.model.device import Device
from launchcfg.runtimes.current import current_place


def identity(given: Any) -> Hashable:
    return tuple(function.ptr for function, _ in _builds(given))


def change_probe(given: Any) -> Callable[[], object]:
    return lambda: (current_place(), len(given._cache))


def adapt(given: Any, asked: Device | None) -> Adapted:
    return one_for_all([_adapt_build(*build) for build in _builds(given)], given._func.__name__)


def _builds(given: Any) -> list[tuple[Any, Any]]:
    """Each function that is loaded on the current GPU, with its generated source."""
    # Asking for the current GPU would start the driver, if no launch has.
    ordinal = given._cache and sys.modules["cupy"].cuda.get_device_id()
    builds = [
        (given._cache[types, ordinal][0], generated)
        for types, generated in given._cached_codes.items()
        if given._cache and (types, ordinal) in given._cache
    ]
    if not builds:
        name = given._func.__name__
        raise not_ready(
            f"the cupyx.jit kernel {name} is compiled only by its first launch",
            f"{name}[blocks, threads](*args)",
        )
    return builds


def _adapt_build(function: Any, generated: Any) -> Adapted:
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
    )
