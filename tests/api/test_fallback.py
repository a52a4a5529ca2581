import pickle

import pytest

from launchcfg import InputError, Kernel, load, suggest
from launchcfg.api.fallback import with_fallback
from tests.support.containers import fatbin, fatbin_entry
from tests.support.fixtures import EXAMPLES, FIXTURES
from tests.support.oracles import need_module

CUBIN = (EXAMPLES / "vcopy.cubin").read_bytes()
PTX = (FIXTURES / "nvidia" / "vcopy.ptx").read_bytes()
# What plain nvcc embeds in a program.
CUBIN_AND_PTX = fatbin([fatbin_entry(CUBIN, 90), fatbin_entry(PTX, 80, kind=1)])


def test_one_build_is_a_kernel_that_keeps_its_ptx_through_pickling():
    need_module("cuda.bindings")
    kernel = pickle.loads(pickle.dumps(load(CUBIN_AND_PTX)))
    assert isinstance(kernel, Kernel) and kernel == load(CUBIN)
    assert with_fallback(kernel).for_device("H100") is kernel
    assert with_fallback(kernel).for_device("B200").target == "sm_100"


def test_without_ptx_there_is_nothing_to_fall_back_on():
    kernel = load(CUBIN)
    assert with_fallback(kernel) is kernel
    with pytest.raises(InputError, match="built for sm_90"):
        suggest(kernel, 1000, device="B200")
