"""The OpenCL runtime in awkward surroundings, and on the answers of other vendors' drivers."""

import os
import tempfile
from types import SimpleNamespace

import pytest

from launchcfg import DeviceUnavailableError, load
from launchcfg.runtimes.opencl_vendors import cache_bounds, table_device
from tests.support.fixtures import EXAMPLES
from tests.support.machine import Machine
from tests.support.oracles import need_module

VCOPY = EXAMPLES / "vcopy.cl"


def gpu(extension, **answers):
    return SimpleNamespace(type=4, extensions=extension, **answers)


@pytest.mark.parametrize(("mode", "reported"), [(None, 48), ("0", 96)])
def test_rdna_units_are_cus_whichever_way_the_driver_counts(mode, reported, monkeypatch):
    if mode:
        monkeypatch.setenv("GPU_ENABLE_WGP_MODE", mode)
    answers = {"name": "gfx1100", "board_name_amd": "", "max_compute_units": reported}
    assert table_device(gpu("cl_amd_device_attribute_query", **answers)).units == 96


def test_nvidias_opencl_has_no_opt_in_for_shared_memory_and_hides_its_l2():
    native = gpu(
        "cl_nv_device_attribute_query",
        name="NVIDIA GeForce RTX 3090",
        compute_capability_major_nv=8,
        compute_capability_minor_nv=6,
        max_compute_units=82,
        global_mem_cache_size=2_351_104,
        local_mem_size=49152,
    )
    assert table_device(native).architecture.max_shared_bytes == 49152
    assert cache_bounds(native).least_bytes <= 6 << 20 <= cache_bounds(native).most_bytes


@pytest.mark.parametrize(
    ("target", "cache_mib"),
    [("gfx90a", 8), ("gfx942", 256), ("gfx1030", 128), ("gfx1034", 16), ("gfx1103", 2)],
)
def test_the_bounds_on_amds_cache_hold_its_specified_size(target, cache_mib):
    native = gpu("cl_amd_device_attribute_query", name=target, global_mem_cache_size=16384)
    least_bytes, most_bytes = cache_bounds(native)
    assert least_bytes <= cache_mib << 20 <= most_bytes <= 8 * cache_mib << 20


def test_a_space_in_both_the_temporary_folder_and_the_sources(tmp_path, monkeypatch):
    need_module("pyopencl")
    home, scratch = tmp_path / "my kernels", tmp_path / "my scratch"
    home.mkdir(), scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    (home / "size.h").write_text("#define SIZE 48\n")
    kernel = "kernel __attribute__((reqd_work_group_size(SIZE, 1, 1))) void k() {}"
    (home / "k.cl").write_text(f'#include "size.h"\n{kernel}')
    assert load(home / "k.cl", device="opencl:0").required_threads == (48, 1, 1)


def test_a_sweep_needs_no_home_folder(tmp_path):
    need_module("pyopencl")
    (tmp_path / "file").touch()
    (tmp_path / "scratch").mkdir()
    environment = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    environment |= {"HOME": str(tmp_path / "file" / "home"), "TMPDIR": str(tmp_path / "scratch")}
    process = Machine(tmp_path, environment).launchcfg("sweep", VCOPY, "-n", 999, "-t", 64)
    assert process.returncode == 0, process.stderr
    assert not list((tmp_path / "scratch").iterdir())


def test_an_old_pyopencl_is_refused_with_the_remedy(monkeypatch):
    monkeypatch.setattr(need_module("pyopencl"), "VERSION", (2025, 2, 7))
    with pytest.raises(DeviceUnavailableError, match="pip install --upgrade pyopencl"):
        load(VCOPY, device="opencl:0")
