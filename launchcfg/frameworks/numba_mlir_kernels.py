"""numba-cuda-mlir: a `@cuda.jit` function, or one of its `overloads`. Each holds its cubin."""

import dataclasses
from collections.abc import Hashable
from typing import Any

from launchcfg.frameworks.builds import one_for_all
from launchcfg.frameworks.code_matching import best_build
from launchcfg.frameworks.numba_kernels import change_probe, compiled_overloads, for_arguments
from launchcfg.frameworks.origin import Adapted
from launchcfg.frameworks.signatures import numba_signature
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError

__all__ = ["adapt", "change_probe", "for_arguments", "identity"]


def identity(given: Any) -> Hashable:
    return tuple(map(id, _builds(given)))


def adapt(given: Any, asked: Device | None) -> Adapted:
    function = getattr(given, "py_func", None)
    adapted = [_adapt_build(build, function) for build in _builds(given)]
    name = getattr(function, "__name__", "")
    return one_for_all(adapted, name, f"{name}.specialize(*args)")


def _builds(given: Any) -> list[Any]:
    if not hasattr(given, "overloads"):
        return [given]
    return compiled_overloads(given, lambda build: bool(build.metadata.get("cubin")))


def _adapt_build(build: Any, function: Any) -> Adapted:
    metadata = build.metadata
    kernel = best_build(metadata.get("cubin"), metadata["func_name"], None)
    if kernel is None:
        raise InputError(f"{metadata['func_name']} is a device function, which cannot be launched")
    kernel = dataclasses.replace(
        kernel,
        cooperative=bool(metadata.get("use_cooperative")),
        signature=numba_signature("memref", function, build.signature.args),
    )
    # It is loaded on whichever GPU is current, and needs none until then.
    return kernel, None
