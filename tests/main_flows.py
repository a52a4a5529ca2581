"""One pass over every dependency, which .ci/lowest-versions.sh runs at their lowest versions.

The usual run leaves this file out, since other tests cover the same ground in depth.
"""

import json
from dataclasses import replace

import distributed
import ml_dtypes
import numpy as np
import pytest

from launchcfg import get_device, load, search, sweep
from tests.support.amd import MI210, stand_in_hip
from tests.support.command_line import launchcfg
from tests.support.fixtures import EXAMPLES, FIXTURES

PTX = b".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry idle() { ret; }"


@pytest.mark.parametrize(
    ("path", "device"),
    [
        (FIXTURES / "nvidia" / "lz4.fatbin", "h100"),
        (FIXTURES / "nvidia" / "zstd.fatbin", "h100"),
        (FIXTURES / "amd" / "compressed-v3.hipfb", "MI250X"),
        (EXAMPLES / "vcopy.zebin", "UHD 630"),
    ],
)
def test_the_commands_that_need_no_gpu(path, device):
    for command, *flags in (["inspect"], ["occupancy"], ["suggest", "-n", "2^20", "--explain"]):
        named = ["-k", "vcopy"] if command != "inspect" else []
        outcome = launchcfg(command, path, *named, "-d", device, *flags)
        assert (outcome.status, "vcopy" in outcome.out) == (0, True), outcome.err


@pytest.mark.parametrize("cuda_major", [12, 13])
@pytest.mark.parametrize("source", [EXAMPLES / "vcopy.cu", PTX], ids=["CUDA", "PTX"])
def test_each_release_of_cuda_compiles_for_its_driver(source, cuda_major):
    kernel = load(source, device=replace(get_device("h100"), cuda_major=cuda_major))
    elf_abi_version = kernel.image.read()[8]
    assert (elf_abi_version, kernel.notes) == ({12: 7, 13: 8}[cuda_major], ())


def test_a_sweep_on_opencl_and_its_page(tmp_path):
    outcome = launchcfg("sweep", EXAMPLES / "vcopy.cl", "-n", "4096", "-t", "64,128", "--json")
    assert [trial["status"] for trial in json.loads(outcome.out)["trials"]][:2] == ["ok", "ok"]
    (tmp_path / "sweep.json").write_text(outcome.out)
    assert launchcfg("report", tmp_path / "sweep.json", "-o", tmp_path / "page.html").status == 0
    assert "<svg" in (tmp_path / "page.html").read_text()


def test_a_sweep_on_hip(tmp_path):
    process = stand_in_hip(tmp_path, MI210).launchcfg("sweep", EXAMPLES / "vcopy.hsaco", "--json")
    assert json.loads(process.stdout)["best"]["threads"] == 128


def test_a_sweep_of_bf16_numbers():
    source = b"kernel void negate(global ushort* p) { p[get_global_id(0)] ^= 0x8000; }"
    values = np.arange(256).astype(ml_dtypes.bfloat16)
    found = sweep(source, 256, args=[values], check={0: -values}, threads=64, budget=0.1)
    assert [trial.status for trial in found.trials] == ["ok"]


def test_a_search_on_dask():
    def measure(configuration):
        return 1 + abs(configuration["x"] - 13)

    with distributed.Client(processes=False, n_workers=1, dashboard_address=None) as client:
        found = search({"x": range(40)}, measure, evaluations=25, executor=client.get_executor())
    assert found.best == {"x": 13}
