"""pyopencl: pass the Kernel, and launch with `global_size`. Then tune it as it runs."""

import numpy
import pyopencl
import pyopencl.array

from launchcfg import Tuner, suggest

SOURCE = """
kernel void axpy(float a, global const float* x, global float* y, int n) {
    int i = get_global_id(0);
    if (i < n) y[i] += a * x[i];
}
"""
context = pyopencl.create_some_context(interactive=False)
timed = pyopencl.command_queue_properties.PROFILING_ENABLE  # Only the Tuner needs this.
queue = pyopencl.CommandQueue(context, properties=timed)
axpy = pyopencl.Program(context, SOURCE).build().axpy
n = 100_003
x = pyopencl.array.to_device(queue, numpy.arange(n, dtype="float32"))
y = pyopencl.array.to_device(queue, numpy.zeros(n, dtype="float32"))
arguments = numpy.float32(1), x.data, y.data, numpy.int32(n)

launch = suggest(axpy, n)
axpy(queue, (launch.global_size,), (launch.threads,), *arguments)
print(f"pyopencl: {launch.blocks} blocks of {launch.threads} threads on {launch.device.name}")

tuner = Tuner(axpy)
for _ in range(100):
    with tuner.launch(n) as launch:
        tuner.record(axpy(queue, (launch.global_size,), (launch.threads,), *arguments))

assert (y.get() == 101 * x.get()).all()
print(f"tuned: {tuner.best(n).threads} threads")
