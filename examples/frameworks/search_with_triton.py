"""Triton: search a matrix product's tiles, `num_warps` and `num_stages` together."""

import torch
import triton
import triton.language as tl

from launchcfg import search


@triton.jit
def product(a, b, c, N: tl.constexpr, ROWS: tl.constexpr, COLS: tl.constexpr, STEP: tl.constexpr):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    cols = tl.program_id(1) * COLS + tl.arange(0, COLS)[None, :]
    total = tl.zeros((ROWS, COLS), tl.float32)
    for start in range(0, N, STEP):
        k = start + tl.arange(0, STEP)
        total += tl.dot(tl.load(a + rows * N + k[None, :]), tl.load(b + k[:, None] * N + cols))
    tl.store(c + rows * N + cols, total)


n = 2048
a, b = torch.rand(2, n, n, dtype=torch.float16, device="cuda")
c = torch.empty(n, n, device="cuda")
expected = a.float() @ b.float()


def measure(chosen):
    def launch():
        product[n // chosen["ROWS"], n // chosen["COLS"]](a, b, c, n, **chosen)

    c.zero_()
    try:
        launch()
    except triton.OutOfResources:
        return None
    return triton.testing.do_bench(launch) if torch.allclose(c, expected, rtol=1e-2) else None


found = search(
    {
        "ROWS": [32, 64, 128, 256],
        "COLS": [32, 64, 128, 256],
        "STEP": [32, 64, 128],
        "num_warps": [2, 4, 8],
        "num_stages": [2, 3, 4],
    },
    measure,
    where="ROWS * COLS <= 4096 * num_warps",  # The sums must fit in registers.
    evaluations=25,
)
print(f"Triton: {found.best} takes {measure(found.best):.3f} ms")
