"""Tune an in-place kernel on the launches that the program makes anyway."""

import cupy

from launchcfg import Tuner, suggest

step = cupy.RawKernel(
    """
    extern "C" __global__ void step(int* state, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) state[i] += 1;
    }
    """,
    "step",
)
n = 30_000_000
state = cupy.zeros(n, dtype="int32")
tuner = Tuner(step)

for _ in range(200):
    with tuner.launch(n) as (threads, blocks):
        step((blocks,), (threads,), (state, cupy.int32(n)))

assert (state == 200).all()
for trial in tuner.timings()["ranges"][0]["trials"]:
    print(f"{trial['threads']:4} threads: {trial['median_us']:.1f} us")

tuner.remember()  # From now on, any process can ask for the winner.
assert suggest(step, n, tuned=True) == tuner.best(n)
