"""Warp: a `@wp.kernel`. Its launches take the block as `block_dim`, and work out the grid.

Warp usually loads PTX, which has no figures, so we have it compile the module to a cubin as well.
That needs no GPU, and Warp keeps the file in its cache.
"""

import dataclasses
import re
import sys
from collections.abc import Hashable
from pathlib import Path
from typing import Any

from launchcfg.frameworks.code_matching import best_build
from launchcfg.frameworks.device_objects import address_of
from launchcfg.frameworks.origin import Adapted
from launchcfg.frameworks.protocol import not_ready
from launchcfg.frameworks.signatures import Signature
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.model.notes import Doubt, Note
from launchcfg.runtimes.attached import attached_device

# Tiles, and CUDA's own means in a native snippet, have the threads of a block work together.
_USES_THE_BLOCK = re.compile(r"\b((un)?tile\w*|block_dim)\s*\(|threadIdx|blockDim|WP_TILE")


def identity(given: Any) -> Hashable:
    if given.is_generic:
        raise not_ready(
            f"the Warp kernel {given.key} is generic", f"kernel = wp.overload({given.key}, types)"
        )
    warp = sys.modules["warp"]
    return id(given), given.module.get_module_hash(), str(warp.get_device())


def change_probe(given: Any) -> None:
    """Any new function or option in the kernel's module changes its build."""


def adapt(given: Any, asked: Device | None) -> Adapted:
    device = asked or attached_device(address_of(_current_gpu(given)))
    target = device.target or device.unlisted_target or ""
    if not target.startswith("sm_"):
        raise InputError(f"Warp compiles {given.key} for NVIDIA GPUs, not for {device.name}")
    cubin = _compiled(given.module, int(target.removeprefix("sm_")))
    kernel = best_build(cubin, f"{given.get_mangled_name()}_cuda_kernel_forward", None)
    if kernel is None:
        raise InputError(f"the cubin that Warp compiled does not hold {given.key}")
    kernel = dataclasses.replace(kernel, signature=Signature("warp"))
    if not kernel.dynamic_shared_bytes and not _uses_the_block(given.adj, set()):
        # From the files alone, tiles anywhere in the module fix the block of all its kernels.
        return dataclasses.replace(kernel, required_threads=None), device
    threads = given.module.options["block_dim"]
    note = Note(
        Doubt.BOUNDS,
        f"Its threads work together, so Warp compiles the block into it. It is sized for its "
        f"module's block_dim of {threads}: if your launches use another, set that with "
        f"wp.set_module_options, and otherwise pass threads={threads}.",
    )
    fixed = dataclasses.replace(kernel, required_threads=(threads, 1, 1))
    return dataclasses.replace(fixed, notes=(*kernel.notes, note)), device


def _current_gpu(given: Any) -> Any:
    device = sys.modules["warp"].get_device()
    if not device.is_cuda:
        raise InputError(
            f"Warp's current device is the CPU: say which GPU {given.key} is for, such as 'h100'"
        )
    return device


def _compiled(module: Any, architecture: int) -> Path:
    warp = sys.modules["warp"]
    try:
        warp.compile_aot_module(module, arch=architecture, use_ptx=False)
    except Exception as error:  # Warp has no one type for its compiler's errors.
        message = f"Warp cannot compile {module.name} for sm_{architecture}: {error}"
        raise InputError(message) from error
    folder = Path(warp.config.kernel_cache_dir, module.get_module_identifier())
    # The name ends in `a` or `f` if Warp is configured to compile for such a target.
    return min(folder.glob(f"*.sm{architecture}*.cubin"))


def _uses_the_block(adjoint: Any, seen: set[int]) -> bool:
    """By the source of a kernel or function, and of all that it calls."""
    if _USES_THE_BLOCK.search(adjoint.source):
        return True
    for function in adjoint.get_references()[2]:
        if function.is_builtin() or id(function) in seen:
            continue
        seen.add(id(function))
        for each in (function, *function.user_overloads.values()):
            if _USES_THE_BLOCK.search(each.native_snippet or "") or _uses_the_block(each.adj, seen):
                return True
    return False
