"""Axes along which a block must be one thread deep."""

from functools import cache

import pytest

from launchcfg import Kernel, LaunchcfgWarning, NoLegalLaunchError, explain, kernels, suggest
from tests.support.oracles import need_module, need_program

SOURCE = b"""
#define INDEX(axis) (blockIdx.axis * blockDim.axis + threadIdx.axis)
extern "C" __global__ void rows(float* a, int width) {
    if (INDEX(x) < width) a[blockIdx.y * width + INDEX(x)] += 1;
}
extern "C" __global__ void rows_along_x(float* a, int width) {
    if (INDEX(y) < width) a[blockIdx.x * width + INDEX(y)] += 1;
}
extern "C" __global__ void batches(float* a, int width, int height) {
    if (INDEX(x) < width && INDEX(y) < height)
        a[(blockIdx.z * height + INDEX(y)) * width + INDEX(x)] += 1;
}
extern "C" __global__ void by_block(float* a) { a[blockIdx.x] += 1; }
"""
every_device = pytest.mark.parametrize("device", ["h100", "MI300X", "RX 7900 XTX"])


@cache
def built(device):
    if device == "h100":
        need_module("cuda.bindings.nvrtc")
    else:
        need_program("clang-22")
    source = SOURCE if device == "h100" else b"#include <hip/hip_runtime.h>" + SOURCE
    return {kernel.name: kernel for kernel in kernels(source, device=device)}


@every_device
@pytest.mark.parametrize("options", [{}, {"threads": 256}, {"exact": True}])
@pytest.mark.parametrize(
    ("name", "n", "axis"),
    [("rows", (1024, 600), 1), ("rows_along_x", (600, 1024), 0), ("batches", (64, 64, 8), 2)],
)
def test_an_axis_indexed_by_block_gets_a_block_for_each_element(device, options, name, n, axis):
    for candidate in explain(built(device)[name], n, **options).candidates:
        assert (candidate.threads[axis], candidate.blocks[axis]) == (1, n[axis])


def test_more_rows_than_a_grid_has_are_refused():
    with pytest.raises(NoLegalLaunchError, match="70000 blocks along y"):
        suggest(built("h100")["rows"], (1024, 70_000))


def test_a_shape_that_the_caller_gives_stands():
    assert suggest(built("h100")["rows"], (1024, 600), threads=(32, 8)) == ((32, 8), (32, 75))


@every_device
def test_a_kernel_with_no_thread_index_is_warned_of(device):
    with pytest.warns(LaunchcfgWarning, match="but no thread index"):
        suggest(built(device)["by_block"], 1000)
    kernel = built(device)["by_block"]
    assert explain(kernel, 1000, threads=1).warnings == kernel.notes


@pytest.mark.parametrize("n", [(1, 1), (10, 1), (1, 1, 1), (10, 1, 1), (3, 5, 1), (3, 1, 5)])
@pytest.mark.parametrize("options", [{}, {"threads": 128}])
def test_a_block_is_flat_along_a_y_or_z_of_extent_one(n, options):
    threads, _ = suggest(Kernel(registers=32), n, device="h100", **options)
    assert all(threads[axis] == 1 for axis in range(1, len(n)) if n[axis] == 1)
