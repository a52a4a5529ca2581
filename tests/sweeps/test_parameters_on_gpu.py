import numpy as np
import pytest

from launchcfg import sweep
from tests.support.oracles import ROOT, need_module

pytestmark = pytest.mark.gpu

ROW_WALK = b"""
extern "C" __global__ void row_scan(float* out, const float* in, int n, int width) {
    long row = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int j = 0; row < n && j < width; j++) out[row * width + j] = sum += in[row * width + j];
}
"""


def test_a_search_finds_a_register_tile_for_a_product():
    a, b = np.random.default_rng(0).random((2, 2048, 2048), np.float32)
    found = sweep(
        ROOT / "examples" / "tiled_sgemm.cu",
        (2048, 2048),
        args=[a, b, "f32[n]", 2048, 2048, 2048],
        check={2: a @ b},
        parameters={"COLS": [1, 2, 4, 8], "ROWS": [1, 2, 4, 8], "STEP": [8, 16, 32]},
        max_registers=[None, 64],
        block_macro="BX,BY",
        per_thread="COLS,ROWS",
        evaluations=40,
    )
    print(found)
    assert {trial.status for trial in found.trials} <= {"ok", "refused"}
    assert max(trial.speedup or 0 for trial in found.trials) > 1.5
    assert found.best_parameters["COLS"] * found.best_parameters["ROWS"] > 1


def test_a_walk_over_rows_is_faster_with_few_blocks_held():
    found = sweep(ROW_WALK, 10**6, args=["f32[27*n]", "f32[27*n]=random", "n", 27])
    print(found)
    assert found.held.speedup > 1.2


def test_nvidias_opencl_keeps_to_a_register_cap():
    need_module("pyopencl")
    a, b = np.random.default_rng(0).random((2, 512, 512), np.float32)
    found = sweep(
        ROOT / "examples" / "tiled_sgemm.cl",
        (512, 512),
        args=[a, b, "f32[n]", 512, 512, 512],
        check={2: a @ b},
        parameters={"COLS": 8, "ROWS": 8, "STEP": 8, "BX": 16, "BY": 8},
        max_registers=[None, 48],
        block_macro="BX,BY",
        per_thread="COLS,ROWS",
    )
    print(found)
    free, capped = sorted(found.trials, key=lambda each: each.parameters["max_registers"] or 0)
    assert (found.device.vendor, found.device.runtime, found.warnings) == ("nvidia", "opencl", ())
    assert (free.status, capped.status) == ("ok", "ok")
    # 64 sums do not fit in 48 registers, so more blocks fit on an SM, and each of them spills.
    assert capped.occupancy == 40 / 64 > free.occupancy
    assert capped.median_us > free.median_us
