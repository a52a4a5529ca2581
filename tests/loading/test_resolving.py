"""Which kernel and which device a call means."""

import pickle

import pytest

from launchcfg import (
    InputError,
    Kernel,
    PortableKernel,
    explain,
    get_device,
    load,
    occupancy,
    suggest,
)
from tests.support.oracles import ROOT
from tests.support.started_cuda import started_cuda  # noqa: F401 (a fixture)

HSACO = ROOT / "examples" / "vcopy.hsaco"
BUILDS = tuple(
    Kernel(name="k", target=target, registers=registers)
    for target, registers in [("sm_80", 10), ("sm_86", 20), ("gfx90a", 30)]
)


class Wrapper:
    def __init__(self, inner=None):
        self.inner = inner or self

    def __launchcfg_kernel__(self):
        return self.inner


def test_a_path_bytes_and_wrappers_stand_for_the_kernel():
    expected = suggest(load(HSACO), 10**6)
    for given in (HSACO, str(HSACO), HSACO.read_bytes(), Wrapper(Wrapper(HSACO))):
        assert suggest(given, 10**6) == expected


@pytest.mark.parametrize(("given", "cause"), [(Wrapper(), "keeps returning"), (3.5, "not float")])
def test_anything_else_is_no_kernel(given, cause):
    with pytest.raises(InputError, match=cause):
        suggest(given, 10, device="h100")


def test_the_sole_target_stands_in_for_the_device():
    explanation = explain(BUILDS[2], 1000)
    assert (explanation.device.target, explanation.device.units_assumed) == ("gfx90a", True)
    assert "assumed" in explanation.device_reason


def test_without_one_target_a_device_must_be_named():
    with pytest.raises(InputError, match="sm_80, sm_86, gfx90a"):
        suggest(PortableKernel("k", BUILDS), 1000)
    with pytest.raises(InputError, match="no target"):
        suggest(Kernel(registers=32), 1000)


def test_the_current_gpu_counts_only_for_its_own_vendors_kernels(cuda):
    cuda.thread.gpu = 1
    assert explain(PortableKernel("k", BUILDS), 1000).kernel.target == "sm_80"
    assert explain(Kernel(registers=32), 1000).device.address == "cuda:1"
    assert explain(BUILDS[2], 1000).device.target == "gfx90a"


@pytest.mark.parametrize(("device", "registers"), [("A100", 10), ("RTX 4090", 20), ("MI210", 30)])
def test_a_portable_kernel_serves_each_device(device, registers):
    kernel = PortableKernel("k", BUILDS)
    assert kernel.for_device(device).registers == registers
    assert pickle.loads(pickle.dumps(kernel)) == kernel


@pytest.mark.parametrize("kernel", [BUILDS[0], PortableKernel("k", BUILDS)])
@pytest.mark.parametrize(("device", "target"), [("h100", "sm_90"), ("MI300X", "gfx942")])
def test_a_kernel_for_another_device_names_both(kernel, device, target):
    with pytest.raises(InputError, match=f"built for sm_80.*runs {target}"):
        occupancy(kernel, 256, device=device)


def test_source_for_another_vendor_names_its_language():
    with pytest.raises(InputError, match="HIP source, which compiles for AMD GPUs, not for H100"):
        suggest(ROOT / "examples" / "vcopy.hip", 1000, device="h100")


def test_occupancy_checks_a_shape_axis_by_axis():
    kernel = Kernel(target="sm_90")
    assert occupancy(kernel, (16, 16)) == occupancy(kernel, 256)
    refused = occupancy(kernel, (1, 1, 128))
    assert (refused.blocks, refused.limiters) == (0, ("threads",))
    assert "128 threads along z, and the limit is 64" in refused.reason


@pytest.mark.parametrize("spec", [None, True, 0.0, b"h100"])
def test_what_names_no_device(spec):
    with pytest.raises(InputError, match="a device is a name"):
        get_device(spec)
