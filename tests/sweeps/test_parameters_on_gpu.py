import numpy as np
import pytest

from launchcfg import sweep
from tests.support.oracles import ROOT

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
