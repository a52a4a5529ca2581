"""Triton: the `CompiledKernel` that a launch or `warmup` returns, or a function with one such.

Triton fixes the block and its shared memory when it compiles, so only the grid is left to choose.
"""

import dataclasses
from collections.abc import Callable, Hashable
from typing import Any

from launchcfg.frameworks.code_matching import best_build
from launchcfg.frameworks.origin import Adapted
from launchcfg.frameworks.protocol import class_names, not_ready
from launchcfg.frameworks.triton_signatures import signature_of
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.model.notes import triton_note
from launchcfg.runtimes.current import current_place


def identity(given: Any) -> Hashable:
    compiled: Hashable = _compiled(given)
    return compiled


def change_probe(given: Any) -> Callable[[], object] | None:
    return current_place if "CompiledKernel" in class_names(given) else None


def adapt(given: Any, asked: Device | None) -> Adapted:
    compiled = _compiled(given)
    metadata = compiled.metadata
    build = best_build(compiled.kernel, compiled.name, None)
    if build is None:
        raise InputError(f"the binary of the Triton kernel {compiled.name} does not hold it")
    threads = metadata.num_warps * metadata.target.warp_size
    signature = signature_of(compiled, build)
    constants = ", ".join(
        f"{each.name}={each.value}"
        for each in (signature.parameters if signature else ())
        if type(each.value) is int and each.value > 1
    )
    kernel = dataclasses.replace(
        build,
        required_threads=(threads, 1, 1),
        dynamic_shared_bytes=metadata.shared,
        cluster=None,  # Triton's grid counts programs, and its launcher multiplies by `num_ctas`.
        notes=(*build.notes, triton_note(threads, metadata.num_warps, constants)),
        signature=signature,
        cooperative=bool(getattr(metadata, "launch_cooperative_grid", False)),
    )
    # It is loaded on whichever GPU is current, and needs none until then.
    return kernel, None


def _compiled(given: Any) -> Any:
    if "CompiledKernel" in class_names(given):
        return given
    function = given
    while "JITFunction" not in class_names(function) and hasattr(function, "fn"):
        function = function.fn  # `autotune` and `heuristics` wrap it.
    if hasattr(function, "device_caches"):
        caches = [each[0] for each in function.device_caches.values()]
    else:  # Before Triton 3.3.
        caches = list(getattr(function, "cache", {}).values())
    builds = {id(each): each for cache in caches for each in cache.values()}
    if len(builds) == 1 and "CompiledKernel" in class_names(only := next(iter(builds.values()))):
        return only
    name = getattr(function, "__name__", "kernel")
    state = f"has {len(builds)} builds" if len(builds) > 1 else "is not compiled yet"
    # An autotuner's `warmup` gives a list of every build, and its launch gives the one it chose.
    call = ".warmup(*args, grid=(1,))" if function is given else "[grid](*args)"
    raise not_ready(f"the Triton kernel {name} {state}", f"compiled = {name}{call}")
