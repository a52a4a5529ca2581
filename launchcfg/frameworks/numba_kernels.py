"""Numba, for CUDA and HIP: a `@jit` function, or one of its `overloads`."""

import os
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from launchcfg.frameworks.builds import one_for_all
from launchcfg.frameworks.handles import HANDLE_TYPES, adapt_function, device_in_use
from launchcfg.frameworks.origin import Adapted
from launchcfg.frameworks.protocol import class_names, not_ready
from launchcfg.frameworks.signatures import numba_signature
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.runtimes.current import current_place


def identity(given: Any) -> Hashable:
    return tuple(_builds(given))


def change_probe(given: Any) -> Callable[[], object]:
    if not hasattr(given, "overloads"):
        return current_place
    return lambda: (current_place(), len(given.specializations), *given.overloads.values())


def adapt(given: Any, asked: Device | None) -> Adapted:
    name = given.py_func.__name__ if hasattr(given, "overloads") else ""
    return one_for_all([*map(_adapt_build, _builds(given))], name, f"{name}.specialize(*args)")


def for_arguments(given: Any, args: Sequence[Any]) -> Any:
    """Its one build if it has just one, and otherwise the build that these arguments would run."""
    if not hasattr(given, "overloads") or given.targetoptions.get("device"):
        return given
    if len(given.overloads) == 1 or any(isinstance(each, str | os.PathLike) for each in args):
        return given
    try:
        return given.specialize(*args)
    except Exception as error:  # Numba has no one type for what it cannot compile.
        name = given.py_func.__name__
        raise InputError(f"Numba cannot compile {name} for these arguments: {error}") from error


def compiled_overloads(dispatcher: Any, is_kernel: Callable[[Any], bool]) -> list[Any]:
    """Its builds, but for those that were compiled only for other kernels to call."""
    name = dispatcher.py_func.__name__
    if dispatcher.targetoptions.get("device"):
        raise InputError(f"{name} is a device function, which cannot be launched")
    # `forall` and `specialize` compile into a copy of the dispatcher.
    by_types = {
        types: build
        for each in (*dispatcher.specializations.values(), dispatcher)
        for types, build in each.overloads.items()
        if is_kernel(build)
    }
    if not by_types:
        raise not_ready(f"the Numba kernel {name} is not compiled yet", f"{name}.specialize(*args)")
    return list(by_types.values())


def _builds(given: Any) -> list[Any]:
    if "_Kernel" in class_names(given):
        return [given]
    return compiled_overloads(given, lambda build: "_Kernel" in class_names(build))


def _adapt_build(build: Any) -> Adapted:
    library = build.library
    is_hip = hasattr(library, "get_codeobj")
    device_in_use("hip" if is_hip else "cuda")  # Fails where Numba would start the driver.
    function = library.get_cufunc()
    handle, types = function.handle, getattr(build, "argument_types", None) or None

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
        signature=types and numba_signature("numba", getattr(build, "py_func", None), types),
    )
