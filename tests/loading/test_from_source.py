"""Template instances named in source."""

import pytest

from launchcfg import InputError, load
from tests.support.command_line import launchcfg
from tests.support.oracles import need_module

SOURCE = """
namespace blas {
template <class T> __global__ void fill(T* x) { x[threadIdx.x] = 1; }
template __global__ void fill<float>(float*);
}
"""


def test_only_a_new_instance_needs_its_namespace(tmp_path):
    need_module("cuda.bindings.nvrtc")
    path = tmp_path / "fill.cu"
    path.write_text(SOURCE)
    assert load(path, "fill<float>", device="h100").name == "_ZN4blas4fillIfEEvPT_"
    assert load(path, "blas::fill<int>", device="h100").name == "_ZN4blas4fillIiEEvPT_"
    assert "_ZN4blas4fillIf" in launchcfg("inspect", path, "-k", "fill<float>", "-d", "h100").out
    with pytest.raises(InputError, match='"fill" is undefined'):
        load(path, "fill<int>", device="h100")
