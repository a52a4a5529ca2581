"""Triton's cache: the block size and shared memory are in a JSON file beside each binary."""

import os
from dataclasses import replace
from typing import Any

from launchcfg.model.errors import InputError
from launchcfg.model.integers import extents, whole_number
from launchcfg.model.kernel import Kernel

_MAX_JSON_BYTES = 1 << 20


def with_triton_settings(kernels: list[Kernel], path: str) -> list[Kernel]:
    """Complete the kernels of the binary, PTX or assembly at `path`, if Triton wrote it."""
    settings = _settings(os.path.splitext(path)[0] + ".json")
    if settings is None:
        return kernels
    return [_completed(kernel, settings) for kernel in kernels]


def _settings(path: str) -> dict[str, Any] | None:
    folder, name = os.path.split(path)
    is_triton = os.path.exists(os.path.join(folder, f"__grp__{name}"))
    settings = None
    if os.path.isfile(path):
        import json

        try:
            with open(path, "rb") as file:
                content = file.read(_MAX_JSON_BYTES)
            is_triton |= b'"num_warps"' in content
            settings = json.loads(content)
        except (OSError, ValueError, RecursionError):
            pass
    if isinstance(settings, dict) and {"num_warps", "shared"} <= settings.keys():
        return settings
    if is_triton:
        # The binary alone claims no shared memory, which would overstate its occupancy.
        raise InputError(
            f"Triton keeps this kernel's shared memory and block size in {name}, which is missing "
            "or damaged"
        )
    return None


def _completed(kernel: Kernel, settings: dict[str, Any]) -> Kernel:
    waves = whole_number(settings["num_warps"], "Triton's num_warps", minimum=1)
    blocks = whole_number(settings.get("num_ctas", 1), "Triton's num_ctas", minimum=1)
    cluster: Any = kernel.cluster
    if cluster is None and blocks > 1:
        cluster = extents(settings.get("cluster_dims") or blocks, "Triton's cluster_dims")
    return replace(
        kernel,
        dynamic_shared_bytes=whole_number(settings["shared"], "Triton's shared"),
        required_threads=kernel.required_threads or (waves * (kernel.wave_size or 32), 1, 1),
        cluster=cluster,
    )
