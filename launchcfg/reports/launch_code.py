"""The best launch as code to paste, in Python and for the runtime that it was timed on.

The grid is a formula in n, so that the code holds at other sizes too.
"""

import re
import shlex
from typing import Any

from launchcfg.binaries.names import short_name
from launchcfg.compilers.parameters import amd_register_cap
from launchcfg.model.integers import AXES, as_shape, divide_up, extents, round_up
from launchcfg.model.launch import Launch
from launchcfg.model.printable import printable
from launchcfg.profiling.result import HeldLaunch
from launchcfg.sizing.options import Options
from launchcfg.sweeps.parameters import REGISTER_CAP
from launchcfg.sweeps.result import CARVEOUT, Result, Trial

# A name comes from a file: only what cannot be anything but a name goes into code.
_FUNCTION = re.compile(r"[A-Za-z_][\w:]{0,99}(<[\w:, *&-]{0,100}>)?", re.ASCII)
_MACRO = re.compile(r"[A-Za-z_]\w{0,99}", re.ASCII)


def launch_code(result: Result) -> dict[str, str]:
    """By language, with the runtime's own last. Empty if no launch won."""
    best = result.best
    if best is None:
        return {}
    flags = _compiler_flags(result, best)
    comment = [f"Compile with {printable(shlex.join(flags))}"] if flags else []
    if result.device.vendor == "amd" and type(cap := best.parameters.get(REGISTER_CAP)) is int:
        comment.append(f"Declare the kernel with {amd_register_cap(result.device, cap)}")
    grid = _grid(result, best.launch, "//")
    blocks = (
        grid[0] if isinstance(best.threads, int) else f"({', '.join(grid)}{',' * (len(grid) == 1)})"
    )
    python = [*(f"# {line}" for line in comment), f"threads, blocks = {best.threads}, {blocks}"]
    if result.device.runtime == "opencl":
        language, lines = "OpenCL", _opencl(result, best.launch)
    else:
        language = "HIP" if result.device.vendor == "amd" else "CUDA"
        lines = _cuda_or_hip(result, best.launch)
    native = [*(f"// {line}" for line in comment), *lines]
    return {"Python": "\n".join(python), language: "\n".join(native)}


def held_code(result: Result) -> str | None:
    """CUDA for the launch that holds fewer blocks on each SM, if one won."""
    if result.held is None or type(percent := result.held.parameters.get(CARVEOUT)) is not int:
        return None
    setting = _carveout_line(_function_name(result.kernel.name), percent)
    return "\n".join([setting, *_cuda_or_hip(result, result.held.launch)])


def held_profile_code(symbol: str, held: HeldLaunch) -> str:
    """The same for a program's launch. Nothing says what its n is, so the grid is a number."""
    name, launch = _function_name(symbol), held.launch
    grid, block = (_dim3([*map(str, extents(each, "a size"))]) for each in launch[::-1])
    call = f"{name}<<<{grid}, {block}, {launch.shared_bytes}>>>(...);"
    return f"{_carveout_line(name, held.carveout_percent)}\n{call}"


def _carveout_line(name: str, percent: int) -> str:
    attribute = "cudaFuncAttributePreferredSharedMemoryCarveout"
    return f"cudaFuncSetAttribute({name}, {attribute}, {percent});"


def _function_name(symbol: str | None) -> str:
    name = short_name(symbol or "")
    return name if _FUNCTION.fullmatch(name) else "kernel"


def _compiler_flags(result: Result, best: Trial) -> list[str]:
    if result.search is not None:
        return [*result.options.compiler_flags, *result.search.best_flags]
    macros = dict(zip(result.options.block_macro, as_shape(best.threads), strict=False))
    defined = [f"-D{name}={extent}" for name, extent in macros.items() if _MACRO.fullmatch(name)]
    return [*result.options.compiler_flags, *defined]


def _grid(
    result: Result, launch: Launch[Any], divided_by: str, *, in_clusters: bool = False
) -> list[str]:
    """A formula for the blocks on each axis."""
    sizes, settings = extents(result.n, "n"), result.options
    options = Options(per_thread=settings.per_thread, per_block=settings.per_block)
    axes = zip(
        ["n"] if len(sizes) == 1 else [f"n{axis}" for axis in AXES],
        sizes,
        options.elements_of(extents(launch.threads, "threads")),
        result.kernel.cluster or (1, 1, 1),
        extents(launch.blocks, "blocks"),
        strict=False,
    )
    formulas = []
    for name, size, elements, cluster, blocks in axes:
        step = elements * cluster
        formula = name if step == 1 else f"({name} + {step - 1}) {divided_by} {step}"
        if blocks != round_up(divide_up(size, elements), cluster):
            # A striding grid is sized to the device, and not to n.
            formula = str(blocks // cluster if in_clusters else blocks)
        elif cluster > 1 and not in_clusters:
            formula += f" * {cluster}"
        formulas.append(formula)
    return formulas


def _opencl(result: Result, launch: Launch[Any]) -> list[str]:
    threads = extents(launch.threads, "threads")
    axes = len(threads)
    sizes = [
        blocks if count == 1 else f"{blocks} * {count}"
        for blocks, count in zip(_grid(result, launch, "/"), threads, strict=True)
    ]
    lines = [
        f"size_t local[] = {{{', '.join(map(str, threads))}}};",
        f"size_t global[] = {{{', '.join(sizes)}}};",
        f"clEnqueueNDRangeKernel(queue, kernel, {axes}, NULL, global, local, 0, NULL, NULL);",
    ]
    if launch.shared_bytes:
        lines.insert(0, f"// The local-memory arguments take {launch.shared_bytes} bytes.")
    return lines


def _cuda_or_hip(result: Result, launch: Launch[Any]) -> list[str]:
    kernel = result.kernel
    name = _function_name(kernel.name)
    grid = _grid(result, launch, "/", in_clusters=kernel.grid_counts_clusters)
    geometry = f"{_dim3(grid)}, {_dim3([*map(str, extents(launch.threads, 'threads'))])}"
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


def _dim3(sides: list[str]) -> str:
    return sides[0] if len(sides) == 1 else f"dim3({', '.join(sides)})"
