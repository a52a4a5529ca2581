"""Hardware counters in a sweep."""

import pytest

from launchcfg import LaunchcfgWarning, Sweep, load, sweep
from launchcfg.model.counters import Ceilings, Counters
from tests.support.fixtures import EXAMPLES
from tests.support.oracles import need_module

DOUBLES = """__global__ void axpy(const double* x, double* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = 3 * x[i] + 1;
}"""


def test_the_roof_is_that_of_the_precision_which_needs_the_most_time():
    geforce = Ceilings(bytes_per_second=1e12, f32_flops_per_second=64e12, f64_flops_per_second=1e12)
    mixed = Counters(dram_bytes=1e6, flops_f32=32e6, flops_f64=2e6)
    assert (geforce.precision_of(mixed), geforce.least_us(mixed)) == ("f64", 2)
    streaming = Counters(dram_bytes=3e6, flops_f32=64e6, flops_f64=0)
    assert (geforce.precision_of(streaming), geforce.least_us(streaming)) == ("f32", 3)


def test_with_no_counters_one_warning_says_so_and_the_sweep_goes_on():
    need_module("pyopencl")
    args = ["f32[n]=random", "f32[n]", "i32=n"]
    with pytest.warns(LaunchcfgWarning):
        found = sweep(EXAMPLES / "vcopy.cl", 4096, args=args, threads=[64, 128], counters=True)
    assert sum("no hardware counters" in text for text in found.warnings) == 1
    assert found.best is not None and found.roofline is None


@pytest.mark.gpu
def test_a_double_precision_kernel_gets_its_own_roofline(tmp_path):
    (tmp_path / "axpy.cu").write_text(DOUBLES)
    n, args = 1 << 25, ["f64[n]=random", "f64[n]", "i32=n"]
    found = sweep(load(tmp_path / "axpy.cu"), n, args=args, threads=[32, 256], counters=True)
    assert (found.roofline.flops, found.roofline.precision) == (2 * n, "f64")
    # What is written last stays in the cache.
    assert 0.8 * 16 * n < found.roofline.moved_bytes < 1.05 * 16 * n
    assert all(0 < each.counters.achieved_occupancy <= each.occupancy for each in found.trials)
    found.save(tmp_path / "sweep.json")
    assert Sweep.load(tmp_path / "sweep.json").trials == found.trials
