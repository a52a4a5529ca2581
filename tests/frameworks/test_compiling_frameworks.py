"""The real Warp and numba-cuda-mlir, which compile with no GPU. cuobjdump is the oracle."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.machine import Machine
from tests.support.oracles import TOOLS, need_path, need_program

REPORT = """
import json, warnings
from launchcfg import InputError, explain, suggest

def report(kernel, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            launch = suggest(kernel, 10**7, **options)
        except InputError as error:
            return str(error)
    built = explain(kernel, 10**7, **options).kernel
    if built.image:
        open(f"{built.name}.cubin", "wb").write(built.image.read())
    warned = [str(each.message) for each in caught]
    figures = "name", "target", "registers", "required_threads", "dynamic_shared_bytes"
    return {key: getattr(built, key) for key in figures} | {"launch": launch, "warned": warned}
"""

WARP = """
from typing import Any
import warp as wp

@wp.kernel
def plain(values: wp.array(dtype=float)):
    values[wp.tid()] = wp.sin(values[wp.tid()])

@wp.func
def block_total(value: float):
    return wp.tile_sum(wp.tile(value))[0]

@wp.kernel
def together(values: wp.array(dtype=float)):
    values[wp.tid()] = block_total(values[wp.tid()])

@wp.kernel
def generic(values: wp.array(dtype=Any)):
    values[wp.tid()] += values[0]

wp.set_module_options({"block_dim": 64, "enable_backward": False})
concrete = wp.overload(generic, [wp.array(dtype=wp.float64)])
kernels = {"plain": plain, "together": together, "generic": generic, "concrete": concrete}
answer = {name: report(kernel, device="a100") for name, kernel in kernels.items()}
answer |= {"amd": report(plain, device="MI300X"), "cpu": report(plain)}
answer["meta"] = json.load(open(next(Path("cache").rglob("*.meta"))))
"""

NUMBA_MLIR = """
from numba_cuda_mlir import cuda, tools

# All that it asks of a GPU when it compiles.
tools.get_gpu_compute_capability = lambda kind=str: (9, 0) if kind is tuple else "sm_90"

@cuda.jit
def power(values):
    i = cuda.grid(1)
    if i < values.size:
        values[i] = values[i] * values[i] + values[0]

answer = {"none": report(power)}
power.compile("void(float32[::1])")
answer["one"] = report(power)
power.compile("void(complex128[:])")
answer |= {"both": report(power), "last": report([*power.overloads.values()][-1])}
"""


def answers(folder, program):
    variables = {
        "PYTHONPATH": str(need_path(TOOLS / "frameworks")),
        "WARP_CACHE_PATH": str(folder / "cache"),
        "CUDA_VISIBLE_DEVICES": "",
    }
    # These frameworks read a kernel's source from its file.
    (folder / "program.py").write_text(f"from pathlib import Path\n{REPORT}{program}")
    script = """
    import contextlib
    with contextlib.redirect_stdout(sys.stderr):
        from program import answer
    """
    return Machine(folder, os.environ | variables).ask(script)


def registers_by_cuobjdump(folder, name):
    command = [need_program("cuobjdump"), "-res-usage", Path(folder, f"{name}.cubin")]
    listing = subprocess.check_output(command, text=True)
    return int(re.search(rf"Function {re.escape(name)}:\s+REG:(\d+)", listing)[1])


@pytest.fixture(scope="module")
def warp(tmp_path_factory):
    folder = tmp_path_factory.mktemp("warp")
    return folder, answers(folder, WARP)


@pytest.mark.parametrize("name", ["plain", "concrete"])
def test_a_warp_kernel_is_compiled_for_the_named_gpu(warp, name):
    folder, found = warp[0], warp[1][name]
    assert (found["target"], found["required_threads"], found["warned"]) == ("sm_80", None, [])
    assert found["registers"] == registers_by_cuobjdump(folder, found["name"])


def test_a_warp_kernel_with_tiles_keeps_its_block(warp):
    found = warp[1]["together"]
    assert found["launch"] == [64, 10**7 // 64]
    assert "block_dim of 64" in found["warned"][-1]
    assert found["dynamic_shared_bytes"] == warp[1]["meta"][f"{found['name']}_smem_bytes"]


def test_what_warp_cannot_size(warp):
    assert "wp.overload(generic" in warp[1]["generic"]
    assert "for NVIDIA GPUs, not for MI300X" in warp[1]["amd"]
    assert "current device is the CPU" in warp[1]["cpu"]


def test_a_numba_mlir_kernel_as_it_gains_builds(tmp_path):
    found = answers(tmp_path, NUMBA_MLIR)
    assert "power.specialize(*args)" in found["none"]
    each = [registers_by_cuobjdump(tmp_path, found[build]["name"]) for build in ("one", "last")]
    assert each[0] < each[1]
    assert [found[build]["registers"] for build in ("one", "last", "both")] == [*each, each[1]]
