"""The kernels of tests/traits/blocks, built once for each target."""

import subprocess
import tempfile
import warnings
from functools import cache
from pathlib import Path

from launchcfg import LaunchcfgWarning, suggest
from launchcfg.binaries.reading import read_contents
from tests.support.oracles import ROOT, need_module, need_program

FOLDER = ROOT / "tests/traits/blocks"
DEVICES = {
    "sm_80": "A100",
    "sm_90": "H100",
    "sm_120": "RTX 5090",
    "gfx90a": "MI250X",
    "gfx1100": "RX 7900 XTX",
}


def compiled(source, target):
    """The bytes of a cubin or a code object."""
    if target.startswith("sm_"):
        nvrtc = need_module("cuda.bindings.nvrtc")
        _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernels.cu", 0, [], [])
        flags = [f"-arch={target}".encode(), f"-I{FOLDER}".encode()]
        assert nvrtc.nvrtcCompileProgram(program, len(flags), flags) == (0,)
        content = b" " * nvrtc.nvrtcGetCUBINSize(program)[1]
        nvrtc.nvrtcGetCUBIN(program, content)
        return content
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "hip").mkdir()
        (folder / "hip/hip_runtime_api.h").touch()
        (folder / "kernels.hip").write_text(source)
        flags = ["-nogpuinc", "-nogpulib", "-O3", "--offload-device-only", "--no-gpu-bundle-output"]
        flags += [f"--offload-arch={target}", f"-I{folder}", f"-I{FOLDER}", "-include"]
        flags += [ROOT / "launchcfg/compilers/substitute.hip", "kernels.hip", "-o", "out"]
        subprocess.run([need_program("clang-22"), *flags], cwd=folder, check=True)
        return (folder / "out").read_bytes()


@cache
def module(file, target):
    return compiled((FOLDER / file).read_text(), target)


@cache
def built(file, target):
    return {kernel.name: kernel for kernel in read_contents(module(file, target)).kernels}


def suggested(kernel, n, **options):
    """The launch, and its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        launch = suggest(kernel, n, device=DEVICES.get(kernel.target, "H100"), **options)
    assert all(each.category is LaunchcfgWarning for each in caught)
    return launch, [str(each.message) for each in caught]
