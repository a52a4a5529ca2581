"""numba-cuda-mlir: a `@cuda.jit` function, or one of its `overloads`. Each holds its cubin."""

import dataclasses
from collections.abc import Hashable
from typing import Any

from launchcfg.frameworks.builds import one_for_all
from launchcfg.frameworks.code_matching import best_build
from launchcfg.frameworks.numba_kernels import change_probe, compiled_overloads
from launchcfg.frameworks.origin import Adapted
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError

__all__ = ["adapt", "change_probe", "identity"]


def identity(given: Any) -> Hashable:
    return tuple(map(id, _builds(given)))


def adapt(given: Any, asked: Device | None) -> Adapted:
    adapted = [_adapt_build(build.metadata) for build in _builds(given)]
    name = given.py_func.__name__ if len(adapted) > 1 else ""
    return one_for_all(adapted, name, f"{name}.specialize(*args)")


def _builds(given: Any) -> list[Any]:
    if not hasattr(given, "overloads"):
        return [given]
    return compiled_overloads(given, lambda build: bool(build.metadata.get("cubin")))


def _adapt_build(metadata: dict[str, Any]) -> Adapted:
    kernel = best_build(metadata.get("cubin"), metadata["func_name"], None)
    if kernel is None:
        raise InputError(f"{metadata['func_name']} is a device function, which cannot be launched")
    # It is loaded on whichever GPU is current, and needs none until then.
    return dataclasses.replace(kernel, cooperative=bool(metadata.get("use_cooperative"))), None
