"""Triton: the block is fixed at compile time, so ask for the grid and the occupancy."""

import torch
import triton
import triton.language as tl

from launchcfg import explain, suggest

ELEMENTS_PER_PROGRAM = 1024
WAVES = 4


@triton.jit
def axpy(a, x, y, n, TILE: tl.constexpr):
    i = tl.program_id(0) * TILE + tl.arange(0, TILE)
    tl.store(y + i, a * tl.load(x + i, mask=i < n) + tl.load(y + i, mask=i < n), mask=i < n)


n = 1_000_003
x, y = torch.arange(n, dtype=torch.float32, device="cuda"), torch.ones(n, device="cuda")
arguments = 2.0, x, y, n, ELEMENTS_PER_PROGRAM
compiled = axpy.warmup(*arguments, num_warps=WAVES, grid=(1,))

threads, blocks = suggest(compiled, n, per_block=ELEMENTS_PER_PROGRAM)
axpy[(blocks,)](*arguments, num_warps=WAVES)

assert (y == 2 * x + 1).all()
occupancy = explain(compiled, n, per_block=ELEMENTS_PER_PROGRAM).occupancy
print(f"Triton: {blocks} blocks of {threads} threads, occupancy {occupancy.fraction:.0%}")
