"""Files laid out as CuPy 14 writes them, around the example cubin."""

import hashlib

import pytest

from launchcfg import InputError, kernels, load
from tests.support.fixtures import EXAMPLES

CUBIN = (EXAMPLES / "vcopy.cubin").read_bytes()
NAMES = b"\x93CUPYNE\0" + (1).to_bytes(4, "little") + (5).to_bytes(4, "little") + b"vcopy"


def test_the_zero_that_cupy_strips_is_put_back_and_no_more():
    assert load(CUBIN[:-1]).image.read() == CUBIN
    with pytest.raises(InputError, match="truncated"):
        load(CUBIN[:-2])


@pytest.mark.parametrize("names", [b"", NAMES], ids=["plain", "with name expressions"])
def test_a_cache_folder_reads_as_its_cubins(names, tmp_path):
    payload = names + CUBIN[:-1]
    (tmp_path / "key.cubin").write_bytes(hashlib.sha1(payload).hexdigest().encode() + payload)
    assert kernels(tmp_path) == kernels(CUBIN)
