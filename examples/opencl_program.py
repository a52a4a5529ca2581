"""An ordinary OpenCL program that knows nothing of launchcfg. Try:

launchcfg profile --confirm -- python examples/opencl_program.py
"""

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void brighten(global const float* image, global float* out, float gain) {
    size_t i = get_global_id(0);
    out[i] = fmin(image[i] * gain, 1.0f);
}

// Right for groups of 64 and no others.
kernel void sum_tiles(global const float* image, global float* sums) {
    local float tile[64];
    size_t i = get_local_id(0);
    tile[i] = image[get_global_id(0)];
    for (int step = 32; step; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < step) tile[i] += tile[i + step];
    }
    if (i == 0) sums[get_group_id(0)] = tile[0];
}
"""
PIXELS = 1 << 20

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
program = cl.Program(context, SOURCE).build()
brighten, sum_tiles = program.brighten, program.sum_tiles

image = np.random.default_rng(0).random(PIXELS, np.float32)
sums = np.empty(PIXELS // 64, np.float32)
image_buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=image)
bright_buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, image.nbytes)
sums_buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, sums.nbytes)

for gain in np.linspace(1, 2, 20, dtype=np.float32):
    brighten(queue, (PIXELS,), (2,), image_buffer, bright_buffer, gain)
sum_tiles(queue, (PIXELS,), (64,), bright_buffer, sums_buffer)
cl.enqueue_copy(queue, sums, sums_buffer)

expected = np.minimum(image * 2, 1).reshape(-1, 64).sum(axis=1)
if not np.allclose(sums, expected, rtol=1e-5):
    raise SystemExit("the sums are wrong")
print(f"mean brightness {sums.sum() / PIXELS:.4f}")
