"""The best launch as code to paste, in Python and for the runtime that it was timed on."""

import re

from launchcfg.binaries.names import short_name
from launchcfg.model.integers import as_shape
from launchcfg.sweeps.result import Result

# A name comes from a file: only what cannot be anything but a name goes into code.
_FUNCTION = re.compile(r"[A-Za-z_][\w:]{0,99}(<[\w:, *&-]{0,100}>)?", re.ASCII)
_MACRO = re.compile(r"[A-Za-z_]\w{0,99}", re.ASCII)


def launch_code(result: Result) -> dict[str, str]:
    """By language. Empty if no launch won."""
    if result.best is None:
        return {}
    macros = zip(result.options.block_macro, as_shape(result.best.threads), strict=False)
    flags = [f"-D{name}={extent}" for name, extent in macros if _MACRO.fullmatch(name)]
    lines = [f"// Compile with {' '.join(flags)}"] if flags else []
    code = {"Python": f"threads, blocks = {result.best.threads}, {result.best.blocks}"}
    if result.device.runtime == "opencl":
        return code | {"OpenCL": "\n".join(lines + _opencl(result))}
    language = "HIP" if result.device.vendor == "amd" else "CUDA"
    return code | {language: "\n".join(lines + _cuda_or_hip(result))}


def _opencl(result: Result) -> list[str]:
    launch = result.best
    assert launch is not None
    axes = 1 if isinstance(launch.threads, int) else len(launch.threads)
    lines = [
        f"size_t local[] = {{{_listed(launch.threads)}}}, "
        f"global[] = {{{_listed(launch.global_size)}}};",
        f"clEnqueueNDRangeKernel(queue, kernel, {axes}, NULL, global, local, 0, NULL, NULL);",
    ]
    if launch.shared_bytes:
        lines.insert(0, f"// The local-memory arguments take {launch.shared_bytes} bytes.")
    return lines


def _cuda_or_hip(result: Result) -> list[str]:
    kernel, launch = result.kernel, result.best
    assert launch is not None
    name = short_name(kernel.name or "")
    name = name if _FUNCTION.fullmatch(name) else "kernel"
    blocks = launch.blocks
    if kernel.grid_counts_clusters and kernel.cluster:
        axes = 1 if isinstance(blocks, int) else len(blocks)
        blocks = tuple(a // b for a, b in zip(as_shape(blocks), kernel.cluster, strict=True))[:axes]
    geometry = f"{_dim3(blocks)}, {_dim3(launch.threads)}"
    lines = []
    if launch.needs_shared_opt_in:
        attribute = "cudaFuncAttributeMaxDynamicSharedMemorySize"
        lines.append(f"cudaFuncSetAttribute({name}, {attribute}, {launch.shared_bytes});")
    if result.options.cooperative:
        runtime = "hip" if result.device.vendor == "amd" else "cuda"
        rest = f"{geometry}, arguments, {launch.shared_bytes}, 0"
        return [*lines, f"{runtime}LaunchCooperativeKernel((void*){name}, {rest});"]
    shared = f", {launch.shared_bytes}" if launch.shared_bytes else ""
    return [*lines, f"{name}<<<{geometry}{shared}>>>(...);"]


def _listed(extent: int | tuple[int, ...]) -> str:
    return str(extent) if isinstance(extent, int) else ", ".join(map(str, extent))


def _dim3(extent: int | tuple[int, ...]) -> str:
    return str(extent) if isinstance(extent, int) else f"dim3({_listed(extent)})"
