"""Warp: a launch takes only the block, and works out the grid itself."""

import warp as wp

from launchcfg import suggest


@wp.kernel
def axpy(a: float, x: wp.array(dtype=float), y: wp.array(dtype=float)):
    i = wp.tid()
    y[i] += a * x[i]


n = 1_000_003
x, y = wp.ones(n), wp.ones(n)

threads = suggest(axpy, n).threads
wp.launch(axpy, dim=n, inputs=[2.0, x, y], block_dim=threads)

assert (y.numpy() == 3).all()
print(f"Warp: blocks of {threads} threads")
