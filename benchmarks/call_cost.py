"""What `suggest` costs a call, beside cuOccupancyMaxPotentialBlockSize through cuda-bindings.

    python -m benchmarks.call_cost

Without an NVIDIA GPU and CuPy, it gives the times alone.
"""

import random
import time
import timeit
from pathlib import Path

from benchmarks.corpus.kernels import read_cubin
from launchcfg import Kernel, LaunchcfgError, devices, get_device, load, suggest

VCOPY = Path(__file__).parents[1] / "examples" / "vcopy.cu"
NEW_SIZES = 10_000


def repeated_us(statement, scope):
    timer = timeit.Timer(statement, globals={"suggest": suggest, **scope})
    timer.timeit(2)
    calls = max(100, int(0.01 / (timer.timeit(100) / 100)))
    return min(timer.repeat(9, calls)) / calls * 1e6


def new_n_us(kernel, dimensions, call=suggest, **options):
    """Amortised from the first call on, over n spread evenly in log from 1,000 to 100 million."""
    draw = random.Random(dimensions)
    sizes = {}
    while len(sizes) < NEW_SIZES:
        n = tuple(int(10 ** (draw.uniform(3, 8) / dimensions)) for _ in range(dimensions))
        sizes[n if dimensions > 1 else n[0]] = None
    start = time.perf_counter()
    for n in sizes:
        call(kernel, n, **options)
    return (time.perf_counter() - start) / len(sizes) * 1e6


def with_n_as_scalar(kernel, n, **options):
    return suggest(kernel, n, scalars={3: 2048, 4: n}, **options)


def cupy_kernel_and_driver_us():
    import cupy
    from cuda.bindings import driver

    kernel = cupy.RawKernel(VCOPY.read_text(), "vcopy")
    kernel.compile()
    function = driver.CUfunction(kernel.kernel.ptr)
    scope = {"ask": driver.cuOccupancyMaxPotentialBlockSize, "function": function}
    assert scope["ask"](function, 0, 0, 0)[0] == 0
    return kernel, repeated_us("ask(function, 0, 0, 0)", scope)


def has_cuda():
    try:
        return any(device.address == "cuda:0" for device in devices())
    except LaunchcfgError:
        return False


def main():
    raw, driver_us = cupy_kernel_and_driver_us() if has_cuda() else (None, None)
    device = get_device("cuda:0" if raw else "h100")
    kernels = {"Kernel": load(VCOPY, device=device), "CuPy kernel": raw}
    stencil = load(VCOPY.with_name("stencil.cu"), device=device)
    rows = {"cuOccupancyMaxPotentialBlockSize": driver_us}
    for label, kernel in kernels.items():
        if kernel is None:
            continue
        scope = {"kernel": kernel, "device": device}
        for options in ("", "device='h100'", "device=device", "tuned=True", "shared=4096"):
            call = f"suggest(kernel, 1_000_000, {options})"
            rows[f"repeated, {label} {options}"] = repeated_us(call, scope)
        rows[f"new n, {label}"] = new_n_us(kernel, 1)
    scope = {"kernel": kernels["Kernel"], "stencil": stencil}
    scope["wrapper"] = type("Wrapper", (), {"__launchcfg_kernel__": lambda _: scope["kernel"]})()
    rows["repeated, __launchcfg_kernel__"] = repeated_us("suggest(wrapper, 10**6)", scope)
    rows["repeated, 2-D"] = repeated_us("suggest(stencil, (1920, 1080))", scope)
    for options in ("threads=[128, 256]", "shared=lambda t: 4 * t"):
        rows[f"repeated, {options}"] = repeated_us(f"suggest(kernel, 10**6, {options})", scope)
    scope["norm"] = norm = load(read_cubin("long_rows"), "rms_norm_half")
    rows["repeated, scalars"] = repeated_us("suggest(kernel, 10**6, scalars={2: 10**6})", scope)
    call = "suggest(norm, 8192, device='h100', per_block=1, scalars={3: 4096, 4: 8192})"
    rows["repeated, per_block and scalars"] = repeated_us(call, scope)
    options = {"device": "h100", "per_block": 1}
    rows["new n, per_block and scalars"] = new_n_us(norm, 1, scalars={3: 4096}, **options)
    rows["new n, which is among the scalars"] = new_n_us(norm, 1, with_n_as_scalar, **options)
    rows["new n, figures alone"] = new_n_us(Kernel(registers=32), 1, device=device)
    rows["new n, grid_stride"] = new_n_us(kernels["Kernel"], 1, grid_stride=True)
    rows["new n, 2-D"] = new_n_us(stencil, 2)
    print(device.name)
    for label, cost_us in rows.items():
        if cost_us is not None:
            ratio = f"{cost_us / driver_us:7.1f} x" if driver_us else ""
            print(f"{label:42}{cost_us:8.2f} us{ratio}")


if __name__ == "__main__":
    main()
