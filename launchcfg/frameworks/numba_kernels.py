"""Numba, for CUDA and HIP: a `@jit` function, or one of its `overloads`."""

from collections.abc import Hashable
from typing import Any

from launchcfg.frameworks.builds import most_demanding
from launchcfg.frameworks.handles import HANDLE_TYPES, adapt_function, device_in_use
from launchcfg.frameworks.origin import Adapted
from launchcfg.frameworks.protocol import class_names, not_ready
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError


def identity(given: Any) -> Hashable:
    return tuple(_builds(given))


def adapt(given: Any, asked: Device | None) -> Adapted:
    adapted = [_adapt_build(build) for build in _builds(given)]
    if len(adapted) == 1:
        return adapted[0]
    name = given.py_func.__name__
    kernel = most_demanding([each for each, _ in adapted], name, f"{name}.specialize(*args)")
    return kernel, adapted[0][1]


def _builds(given: Any) -> list[Any]:
    if "_Kernel" in class_names(given):
        return [given]
    name = given.py_func.__name__
    if given.targetoptions.get("device"):
        raise InputError(f"{name} is a device function, which cannot be launched")
    # `forall` and `specialize` compile into a copy of the dispatcher.
    by_types = {
        types: build
        for dispatcher in (*given.specializations.values(), given)
        for types, build in dispatcher.overloads.items()
        if "_Kernel" in class_names(build)  # The rest were compiled for other kernels to call.
    }
    builds = list(by_types.values())
    if not builds:
        raise not_ready(f"the Numba kernel {name} is not compiled yet", f"{name}.specialize(*args)")
    return builds


def _adapt_build(build: Any) -> Adapted:
    library = build.library
    is_hip = hasattr(library, "get_codeobj")
    device_in_use("hip" if is_hip else "cuda")  # Fails where Numba would start the driver.
    function = library.get_cufunc()
    handle = function.handle

    def find_code(_: object) -> Any:
        code = library.get_codeobj() if is_hip else library.get_cubin()
        return getattr(code, "code", code)  # numba-cuda wraps it in an ObjectCode.

    # Which kind of handle CUDA's is has changed between releases.
    kind = "hipFunction" if is_hip else HANDLE_TYPES.get(type(handle).__name__, "CUfunction")
    return adapt_function(
        kind,
        int(getattr(handle, "value", handle)),
        owner=build,
        name=function.name,
        find_code=find_code,
        cooperative=bool(build.cooperative),
    )
