"""Cooperative grids on AMD, with AMD's own HIP runtime as the judge."""

import pytest

from launchcfg import Kernel, NoLegalLaunchError, suggest
from tests.support.amd import real_hip
from tests.support.oracles import need_program

KERNELS = """
#include <hip/hip_runtime.h>
#define COPY(name, last) extern "C" __global__ void name(const float* in, float* out, int n) { \\
    asm volatile("" ::: last); \\
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) \\
        out[i] = in[i]; }
COPY(light, "v8") COPY(middling, "v81") COPY(heavy, "v105")
"""

# HIP tests the grid against the `gridSize` that its search for a block size also gives.
GRIDS = """
    import itertools, warnings
    from launchcfg import NoLegalLaunchError, kernels, occupancy, suggest
    from launchcfg.runtimes import hip

    warnings.simplefilter("ignore")
    api, answer = hip.driver(), []
    for index, device in enumerate(hip.list_devices()):
        session = hip.open_session(index)
        for kernel in kernels(sys.argv[1], device=device):
            function = session.load(kernel, kernel.image)
            for threads, shared in itertools.product((64, 192, 256, 512), (0, 12288, 40000)):
                options = dict(device=device, threads=threads, shared=shared, cooperative=True)
                low, high = 1, 10**4
                while low < high:
                    middle = (low + high + 1) // 2
                    try:
                        low = suggest(kernel, middle * threads, **options).blocks
                    except NoLegalLaunchError:
                        high = middle - 1
                strided = suggest(kernel, 2**24, grid_stride=True, **options).blocks
                theirs, _ = hip.checked(
                    api.hipModuleOccupancyMaxPotentialBlockSize, function, shared, threads)
                held = occupancy(kernel, threads, device=device, shared=shared)
                resident = held.blocks * held.units
                answer.append([device.target, shared, low, strided, theirs, resident])
        session.close()
"""


def test_no_grid_is_larger_than_hip_accepts(tmp_path):
    need_program("clang-22")
    (tmp_path / "copies.hip").write_text(KERNELS)
    machine = real_hip(tmp_path, "gfx908:sramecc+:xnack- 120", "gfx942 304", "gfx1100 96")
    rows = machine.ask(GRIDS, tmp_path / "copies.hip")
    assert len(rows) == 3 * 3 * 12
    for target, shared, largest, strided, theirs, resident in rows:
        assert strided <= largest <= min(theirs, resident)
        # With LDS on RDNA, later releases accept less than this one does.
        if not (target == "gfx1100" and shared):
            assert largest == min(theirs, resident)


def test_later_releases_give_a_workgroup_processor_the_lds_of_one_cu():
    kernel = Kernel(target="gfx1100", registers=8, shared_bytes=12288, wave_size=32)
    options = {"device": "RX 7900 XTX", "threads": 256, "cooperative": True}
    assert suggest(kernel, 240 * 256, **options).blocks == 240
    with pytest.raises(NoLegalLaunchError, match="holds 240"):
        suggest(kernel, 241 * 256, **options)
