"""What Triton and Warp keep beside a binary in their caches: its block and its shared memory."""

import os
import re
from dataclasses import replace
from typing import Any

from launchcfg.model.errors import InputError
from launchcfg.model.integers import extents, whole_number
from launchcfg.model.kernel import Kernel
from launchcfg.model.notes import EMPTY_SETTINGS, NO_WARP_BLOCK, triton_note

_MAX_JSON_BYTES = 1 << 20
_MAX_SOURCE_BYTES = 256 << 20

_WARP_KERNELS = ("_cuda_kernel_forward", "_cuda_kernel_backward")
_WARP_BLOCK = rb"#define WP_TILE_BLOCK_DIM (\d{1,9})\b"
_WARP_TILES = rb"\btile_(?:register|shared)_t\s*<|(?<!#define )\bWP_TILE_BLOCK_DIM\b"


def with_cache_settings(kernels: list[Kernel], path: str | None) -> list[Kernel]:
    """Complete the kernels of the binary, PTX or assembly at `path`, if a framework wrote it.

    The code alone claims no shared memory, which would overstate its occupancy.
    """
    if path is None or not kernels:
        return kernels
    stem = os.path.splitext(path)[0]
    if any((kernel.name or "").endswith(_WARP_KERNELS) for kernel in kernels):
        return _with_warp_settings(kernels, re.sub(r"\.sm\d+[af]?$", "", stem))
    return _with_triton_settings(kernels, stem)


def _with_triton_settings(kernels: list[Kernel], stem: str) -> list[Kernel]:
    folder, name = os.path.split(f"{stem}.json")
    content = _content(f"{stem}.json", _MAX_JSON_BYTES)
    settings = _json_object(content)
    if {"num_warps", "shared"} <= settings.keys():
        return [_triton_kernel(kernel, settings) for kernel in kernels]
    others = (os.path.join(folder, f"__grp__{name}"), f"{stem}.ttgir")
    if b'"num_warps"' in (content or b"") or any(map(os.path.exists, others)):
        raise InputError(
            f"Triton keeps this kernel's shared memory and block size in {name}, which is missing "
            "or damaged"
        )
    # Triton's file begins with its hash. With less than that, nothing says whose file it is.
    is_cut = content is not None and not settings and content.startswith(b'{"hash"')
    if is_cut or (content is not None and content.strip() in (b"", b"{", b"{}")):
        if _is_standard_output(f"{stem}.json"):
            return kernels  # As in `launchcfg inspect k.cubin --json > k.json`.
        return [replace(kernel, notes=(*kernel.notes, EMPTY_SETTINGS)) for kernel in kernels]
    return kernels


def _triton_kernel(kernel: Kernel, settings: dict[str, Any]) -> Kernel:
    waves = whole_number(settings["num_warps"], "Triton's num_warps", minimum=1)
    blocks = whole_number(settings.get("num_ctas", 1), "Triton's num_ctas", minimum=1)
    cluster: Any = kernel.cluster
    if cluster is None and blocks > 1:
        cluster = extents(settings.get("cluster_dims") or blocks, "Triton's cluster_dims")
    block = kernel.required_threads or (waves * (kernel.wave_size or 32), 1, 1)
    return replace(
        kernel,
        dynamic_shared_bytes=whole_number(settings["shared"], "Triton's shared"),
        required_threads=block,
        notes=(*kernel.notes, triton_note(block[0], waves)),
        cluster=cluster,
    )


def _with_warp_settings(kernels: list[Kernel], stem: str) -> list[Kernel]:
    """Warp builds a module for one block size, on which only its tiles depend."""
    meta = _content(f"{stem}.meta", _MAX_JSON_BYTES)
    if meta is None:
        return kernels
    sizes = _json_object(meta)
    source = _content(f"{stem}.cu", _MAX_SOURCE_BYTES) or b""
    block = re.search(_WARP_BLOCK, source)
    may_have_tiles = block is None or re.search(_WARP_TILES, source) is not None

    def completed(kernel: Kernel) -> Kernel:
        key = f"{kernel.name}_smem_bytes"
        if key not in sizes:
            raise InputError(
                f"Warp keeps this kernel's shared memory in {os.path.basename(stem)}.meta, which "
                "is damaged"
            )
        kernel = replace(kernel, dynamic_shared_bytes=whole_number(sizes[key], f"Warp's {key}"))
        if not (may_have_tiles or kernel.dynamic_shared_bytes):
            return kernel
        if block is None:
            return replace(kernel, notes=(*kernel.notes, NO_WARP_BLOCK))
        return replace(kernel, required_threads=(int(block[1]), 1, 1))

    return list(map(completed, kernels))


def _content(path: str, max_bytes: int) -> bytes | None:
    """`None` if there is no such file, and empty if it cannot be read."""
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            return file.read(min(max_bytes, os.path.getsize(path)))
    except OSError:
        return b""


def _json_object(content: bytes | None) -> dict[str, Any]:
    if not content:
        return {}
    import json

    try:
        value = json.loads(content)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _is_standard_output(path: str) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.fstat(1))
    except OSError:
        return False
