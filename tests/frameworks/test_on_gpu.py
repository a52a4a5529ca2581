"""Each framework's real objects, with the driver's own answers as the oracle."""

import ctypes
import gc
import runpy
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from launchcfg import (
    InputError,
    Kernel,
    LaunchcfgWarning,
    NoLegalLaunchError,
    Tuner,
    explain,
    get_device,
    occupancy,
    suggest,
    sweep,
)
from tests.support.oracles import ROOT

pytestmark = pytest.mark.gpu

EXAMPLES = ROOT / "examples" / "frameworks"
SOURCE = """
template <int SIZE> __global__ void __launch_bounds__(512) tile(float* out, int n) {
    __shared__ float part[SIZE];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    part[threadIdx.x] = i;
    __syncthreads();
    if (i < n) out[i] = part[(threadIdx.x + 1) % blockDim.x];
}
extern "C" __global__ void add(int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] += 1;
}
extern "C" __global__ void __cluster_dims__(2, 1, 1) paired(int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] += 1;
}
"""


@pytest.fixture(scope="module")
def cupy():
    module = pytest.importorskip("cupy")
    module.zeros(1)
    return module


@pytest.fixture(scope="module")
def driver():
    return pytest.importorskip("cuda.bindings.driver")


def built(given):
    return explain(given, 1000).kernel


def assert_occupancy_is_the_drivers(driver, given, handle):
    for threads in (32, 96, 256, 512):
        _, blocks = driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(handle, threads, 0)
        assert occupancy(given, threads).blocks == blocks


def python(program):
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_example_gives_right_results(path):
    if path.stem in ("with_pycuda", "with_pyopencl", "with_warp"):
        pytest.importorskip(path.stem.removeprefix("with_"))
    python(f"import runpy; runpy.run_path({str(path)!r})")


def test_cupy_binary_comes_from_its_cache_without_a_second_compile(cupy, driver, monkeypatch):
    module = cupy.RawModule(code=SOURCE, name_expressions=["tile<3000>"])
    kernel = module.get_function("tile<3000>")
    monkeypatch.setattr(cupy.cuda.compiler, "_NVRTCProgram", None)
    found = built(kernel)
    assert (found.shared_bytes, found.barriers, found.max_threads) == (12000, 1, 512)
    assert found.image is not None
    assert built(module.get_function("tile<3000>")) is found
    assert_occupancy_is_the_drivers(driver, kernel, driver.CUfunction(kernel.kernel.ptr))
    assert suggest(kernel, 1000).device == get_device("cuda:0")


@pytest.mark.parametrize(
    "options", [{"backend": "nvcc"}, {"options": ("--use_fast_math", "-DUNUSED=1")}], ids=str
)
def test_cupy_binary_under_other_options(cupy, options):
    assert built(cupy.RawKernel(SOURCE, "add", **options)).barriers == 0


def test_cupy_module_from_a_file(cupy, tmp_path):
    path = tmp_path / "add.cubin"
    path.write_bytes(built(cupy.RawKernel(SOURCE, "add")).image.read())
    assert built(cupy.RawModule(path=str(path)).get_function("add")).barriers == 0


def test_cupy_cooperative_kernel_is_kept_resident(cupy):
    kernel = cupy.RawKernel(SOURCE, "add", enable_cooperative_groups=True)
    with pytest.raises(NoLegalLaunchError, match="resident"):
        suggest(kernel, 10**8)
    threads, blocks = suggest(kernel, 10**8, grid_stride=True)
    kernel((blocks,), (threads,), (cupy.zeros(8, dtype="int32"), cupy.int32(8)))


def test_cupy_kernel_from_a_thread_with_no_context(cupy):
    kernel = cupy.RawKernel(SOURCE + "// on a thread", "add")
    kernel.compile()
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(built, kernel).result().barriers == 0


def test_a_sweep_of_a_cupy_kernel_is_remembered(cupy):
    kernel, out = cupy.RawKernel(SOURCE, "add"), cupy.zeros(10**6, dtype="int32")
    best = sweep(kernel, out.size, args=[out, cupy.int32(out.size)]).best
    explanation = explain(kernel, out.size, tuned=True)
    assert (explanation.launch, explanation.basis) == (best, "measured")
    assert not out.any()


def test_handles_of_both_kinds(cupy, driver):
    cubin = built(cupy.RawKernel(SOURCE, "add")).image.read()
    _, library = driver.cuLibraryLoadData(cubin, [], [], 0, [], [], 0)
    _, kernel = driver.cuLibraryGetKernel(library, b"paired")
    _, function = driver.cuKernelGetFunction(kernel)
    described = Kernel.from_handle(int(kernel), kind="CUkernel")
    assert (
        described
        == Kernel.from_handle(function, kind="CUfunction")
        == built(kernel)
        == built(function)
    )
    assert described == Kernel.from_handle(ctypes.c_void_p(int(function)), kind="CUfunction")
    assert (described.name, described.cluster) == ("paired", (2, 1, 1))
    assert [each.size_bytes for each in described.parameters] == [8, 4]
    assert suggest(function, 1).blocks == 2
    with pytest.raises(InputError, match="no CUfunction"):
        Kernel.from_handle(int(kernel), kind="CUfunction")


def test_cuda_core_kernel_finds_its_own_code(cupy):
    core = pytest.importorskip("cuda.core")
    core.Device().set_current()
    options = core.ProgramOptions(arch=f"sm_{core.Device().arch}")
    modules = [
        core.Program(SOURCE.replace("+= 1", f"+= {step}"), "c++", options).compile("cubin")
        for step in (1, 2, 3)
    ]
    for module in modules[:2]:
        assert built(module.get_kernel("add")).image.read() == module.code
    orphan = modules.pop().get_kernel("add")
    gc.collect()
    assert built(orphan).image is None
    assert built(orphan).registers == orphan.attributes.num_regs


def test_numba_kernel_as_it_gains_builds(cupy):
    cuda = pytest.importorskip("numba.cuda")

    @cuda.jit
    def root(values):
        i = cuda.grid(1)
        if i < values.size:
            values[i] = values[i] ** 0.3

    with pytest.raises(InputError, match=r"root.specialize\(\*args\)"):
        suggest(root, 1000)
    root[128, 32](cupy.ones(8, dtype="float32"))
    assert built(root).image is not None
    assert [built(root).registers] == list(root.get_regs_per_thread().values())
    root[128, 32](cupy.ones(8, dtype="complex128"))
    assert built(root).registers == max(root.get_regs_per_thread().values())


def all_ok(found):
    return found.best is not None and {trial.status for trial in found.trials} == {"ok"}


def test_an_uncompiled_numba_kernel_is_swept_with_its_arguments(cupy):
    cuda = pytest.importorskip("numba.cuda")

    @cuda.jit
    def scale(values, factor):
        i = cuda.grid(1)
        if i < values.size:
            values[i] *= factor

    values = cupy.arange(10**5, dtype="float32")
    assert all_ok(sweep(scale, values.size, args=[values, 2.0], check={0: 2 * values}, budget=0.2))


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_cupyx_kernel(cupy, driver):
    from cupyx import jit

    @jit.rawkernel()
    def row_ends(matrix, out, factor):
        i = jit.grid(1)
        if i < out.size:
            out[i] = factor * matrix[i, 2]

    matrix = cupy.asfortranarray(cupy.random.rand(10**5, 3, dtype="float32"))
    args = matrix, cupy.zeros(10**5, "float32"), cupy.float32(2)
    with pytest.raises(InputError, match="first launch"):
        suggest(row_ends, 10**5)
    row_ends[1, 32](*args)
    ((function, _),) = row_ends._cache.values()
    assert built(row_ends).barriers == 0
    assert_occupancy_is_the_drivers(driver, row_ends, driver.CUfunction(function.ptr))
    assert all_ok(sweep(row_ends, 10**5, args=args, check={1: 2 * matrix[:, 2]}, budget=0.2))


def test_tuner_times_cupys_current_stream(cupy):
    kernel, out = cupy.RawKernel(SOURCE, "add"), cupy.zeros(30_000_000, dtype="int32")
    kernel.compile()
    tuner = Tuner(built(kernel))
    with cupy.cuda.Stream(non_blocking=True) as stream:
        for _ in range(100):
            with tuner.launch(out.size) as (threads, blocks):
                kernel((blocks,), (threads,), (out, cupy.int32(out.size)))
        stream.synchronize()
    assert tuner.best(out.size) is not None


def test_triton_kernel_is_swept_with_its_functions_arguments():
    example = runpy.run_path(str(EXAMPLES / "with_triton.py"))
    a, x, y, n, tile = args = example["arguments"]
    for given in (args, args[:-1], [a, x, y, n, None, None]):
        options = {"args": given, "check": {2: a * x + y}, "per_block": tile, "budget": 0.1}
        assert all_ok(sweep(example["compiled"], n, **options))


def test_triton_advice_for_an_autotuned_kernel_works():
    import triton

    example = runpy.run_path(str(EXAMPLES / "with_triton.py"))
    configs = [triton.Config({"TILE": tile}, num_warps=2) for tile in (256, 512)]
    tuned, args = triton.autotune(configs, key=["n"])(example["axpy"]), example["arguments"][:-1]
    compiled = tuned[(1,)](*args)
    with pytest.raises(InputError, match=r"compiled = axpy\[grid\]\(\*args\)"):
        suggest(tuned, 1000)
    with pytest.warns(LaunchcfgWarning, match=f"TILE={tuned.best_config.kwargs['TILE']}"):
        assert suggest(compiled, 1000).threads == 64


def test_triton_block_is_fixed(driver):
    example = runpy.run_path(str(EXAMPLES / "with_triton.py"))
    compiled = example["compiled"]
    explanation = explain(example["axpy"], 10**6, per_thread=8)
    assert explanation.launch == (128, 977)
    assert explanation.kernel.registers == compiled.n_regs
    assert "Triton fixed the block" in explanation.warnings[-1]
    function = driver.CUfunction(compiled.function)
    _, blocks = driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(function, 128, 0)
    assert explanation.occupancy.blocks == blocks


def test_tuner_leaves_graph_captures_alone(cupy):
    kernel = cupy.RawKernel(SOURCE, "add")
    out = cupy.zeros(30_000_000, dtype="int32")
    tuner, captured, other = Tuner(kernel), *(cupy.cuda.Stream(non_blocking=True) for _ in "ab")
    cupy.cuda.Device().synchronize()

    def step(stream):
        with tuner.launch(out.size, stream=stream) as (threads, blocks):
            kernel((blocks,), (threads,), (out, cupy.int32(out.size)), stream=stream)

    for _ in range(5):
        step(other)
    captured.begin_capture(cupy.cuda.runtime.streamCaptureModeGlobal)
    for _ in range(3):
        step(captured)
    beside = threading.Thread(target=tuner.timings)
    beside.start()
    beside.join()
    tuner.timings()
    graph = captured.end_capture()
    other.synchronize()
    graph.launch(captured)
    captured.synchronize()
    assert (out == 8).all()
    assert sum(each["samples"] for each in tuner.timings()["ranges"][0]["trials"]) == 4


def test_suggest_starts_no_driver_and_a_forked_child_can():
    python(f"""
import os, cupy, launchcfg
from cuda.bindings import driver
assert driver.cuDeviceGetCount()[0] == driver.CUresult.CUDA_ERROR_NOT_INITIALIZED
assert launchcfg.suggest(launchcfg.Kernel(target="sm_90", registers=32), 99).device.address is None
kernel = cupy.RawKernel({SOURCE!r}, "add")
try:
    launchcfg.suggest(kernel, 1000)
    raise SystemExit("it compiled")
except launchcfg.InputError as error:
    assert "kernel.compile()" in str(error)
assert driver.cuDeviceGetCount()[0] == driver.CUresult.CUDA_ERROR_NOT_INITIALIZED
if os.fork() == 0:
    out = cupy.zeros(1000, dtype="int32")
    launch = launchcfg.suggest(kernel, 1000)
    kernel((launch.blocks,), (launch.threads,), (out, cupy.int32(1000)))
    os._exit(0 if out.get().all() and launch.device.address == "cuda:0" else 1)
assert os.wait()[1] == 0
""")
