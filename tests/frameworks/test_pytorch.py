"""PyTorch's objects: a real extension module, and objects shaped like those of PyTorch 2.13.

test_pytorch_on_gpu.py runs the same ground on PyTorch itself.
"""

import ctypes
import importlib.util
import json
import math
import subprocess
import sys
import sysconfig
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest

from launchcfg import (
    DeviceUnavailableError,
    InputError,
    explain,
    get_device,
    kernels,
    load,
    suggest,
)
from launchcfg.frameworks.device_objects import address_of
from launchcfg.loading import files
from tests.support.fixtures import EXAMPLES, FIXTURES
from tests.support.framework_objects import instance
from tests.support.oracles import need_program
from tests.support.started_cuda import started_cuda  # noqa: F401 (a fixture)


@pytest.fixture
def extension(tmp_path):
    """As Python would import it, but for its code, which is never run."""

    def make(library):
        module = ModuleType("fused_ops")
        module.__file__ = str(tmp_path / f"fused_ops{EXTENSION_SUFFIXES[0]}")
        (tmp_path / module.__file__).write_bytes(library.read_bytes())
        return module

    return make


def torch_device(kind, index=None):
    return instance("torch.device", type=kind, index=index)


def test_an_extension_module_reads_as_its_file(extension):
    library = FIXTURES / "amd" / "library.so"
    module = extension(library)
    assert kernels(module) == kernels(library)
    assert load(module, "vcopy", device="MI250X") == load(library, "vcopy", device="MI250X")
    with pytest.raises(InputError, match=r"so name one: .*vcopy"):
        suggest(module, 1000)


def test_an_extension_of_one_kernel_is_read_once(cuda, extension, monkeypatch):
    module = extension(EXAMPLES / "vcopy.fatbin")
    launch = suggest(module, 10**7)
    assert (launch, launch.device.address) == (suggest(module.__file__, 10**7), "cuda:0")
    monkeypatch.setattr(files, "read_contents", None)
    assert suggest(module, 10**7) is launch


@pytest.mark.parametrize(
    ("given", "hint"),
    [
        (json, "json is no compiled extension"),
        (math.floor, r"floor is a host function(?s:.*)launchcfg\.load\(extension"),
        (instance("torch._ops.OpOverloadPacket"), r"host code(?s:.*)launchcfg\.load"),
        (instance("torch.cuda._utils._CudaModule"), "kernel = module.name"),
        (instance("torch.Tensor"), "not Tensor(?s:.*)PyTorch(?s:.*)Warp(?s:.*)__launchcfg_kernel"),
    ],
)
def test_what_is_no_kernel_gets_the_way_to_one(given, hint):
    with pytest.raises(InputError, match=hint):
        suggest(given, 1000)


def test_a_kernel_from_compile_kernel(cuda):
    handle = ctypes.c_void_p(cuda.load("scale", registers=72, threads=384))
    explanation = explain(instance("torch.cuda._utils._CudaKernel", func=handle), 10**7)
    kernel = explanation.kernel
    assert (kernel.name, kernel.registers, kernel.max_threads) == ("scale", 72, 384)
    assert explanation.device.address == "cuda:0"


@pytest.mark.parametrize(
    "spec",
    [
        1,
        np.int64(1),
        "cuda:1",
        torch_device("cuda", 1),
        instance("warp._src.context.Device", is_cuda=True, ordinal=1),
        instance("cuda.core._device.Device", device_id=1),
    ],
)
def test_every_name_for_the_second_gpu_needs_no_binding(cuda, spec, monkeypatch):
    monkeypatch.setitem(sys.modules, "cuda.bindings", None)
    launch = suggest(EXAMPLES / "vcopy.fatbin", 1000, device=spec)
    assert (launch.device.address, launch.device.target) == ("cuda:1", "sm_80")


def test_a_torch_device_with_no_index_is_the_current_gpu(cuda):
    kernel, device = load(EXAMPLES / "vcopy.fatbin"), torch_device("cuda")
    for index in (0, 1):
        cuda.thread.gpu = index
        assert suggest(kernel, 1000, device=device).device.address == f"cuda:{index}"


def test_pytorch_starts_the_driver_and_says_whose_it_is(cuda, monkeypatch):
    gpu = SimpleNamespace(is_available=lambda: True, init=lambda: setattr(cuda, "started", True))
    torch = SimpleNamespace(cuda=gpu, version=SimpleNamespace(hip=None))
    monkeypatch.setitem(sys.modules, "torch", torch)
    cuda.started = False
    assert get_device(torch_device("cuda", 1)).target == "sm_80"
    torch.version.hip = "6.4"
    assert address_of(torch_device("cuda", 1)) == "hip:1"


def test_devices_that_are_not_there(cuda):
    with pytest.raises(DeviceUnavailableError, match="no cuda:2; attached: cuda:0"):
        get_device(2)
    with pytest.raises(InputError, match="no CUDA or HIP device"):
        get_device(torch_device("cpu"))
    with pytest.raises(InputError, match="index"):
        get_device(-1)


def test_the_extension_of_the_manual_as_python_imports_it(tmp_path):
    path, source = tmp_path / "norms.so", EXAMPLES / "frameworks" / "rms_norm_extension.cu"
    nvcc = need_program("nvcc")
    flags = ["-arch=sm_90", "-shared", "-Xcompiler=-fPIC", f"-I{sysconfig.get_path('include')}"]
    # NVIDIA's wheels keep the runtime library in `lib`, where nvcc does not look.
    libraries = f"-L{Path(nvcc).parents[1] / 'lib'}"
    subprocess.run([nvcc, *flags, libraries, source, "-o", path], check=True)
    norms = importlib.util.module_from_spec(importlib.util.spec_from_file_location("norms", path))

    kernel = load(norms, "rms_norm")
    assert (kernel.target, kernel.shared_bytes, kernel.barriers) == ("sm_90", 128, 1)
    assert kernels(norms) == [kernel]
    with pytest.raises(InputError, match="launch is a host function"):
        suggest(norms.launch, 1000)
