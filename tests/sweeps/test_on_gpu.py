"""Whole sweeps on a real NVIDIA GPU, through CUDA and through OpenCL."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from launchcfg import InputError, explain, load, suggest, sweep
from tests.support.oracles import ROOT, need_module

pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("ignore::launchcfg.LaunchcfgWarning")]

TROUBLES = Path(__file__).with_name("troubles.cu")
EXAMPLES = ROOT / "examples"
N = 100_003
X = np.random.default_rng(0).random(N, dtype=np.float32)
COPY = {"args": [X, np.zeros_like(X), N], "check": {1: X}}


def statuses(found):
    return {trial.threads: trial.status for trial in found.trials}


def all_ok(found):
    return found.best is not None and set(statuses(found).values()) == {"ok"}


def test_a_bare_source_is_swept_at_every_whole_wave():
    found = sweep(EXAMPLES / "vcopy.cu")
    assert statuses(found) == dict.fromkeys(range(32, 1025, 32), "ok")
    assert found.copies.to_device_bytes == 8 << 20
    assert found._result.restored == ()


def test_each_fault_costs_one_trial():
    sizes = [32, 64, 96, 128, 160, 256, 512]
    found = sweep(load(TROUBLES, "faults"), N, args=COPY["args"], threads=sizes, timeout=0.7)
    expected = {64: "crashed", 96: "out_of_bounds", 128: "timeout", 160: "differs"}
    assert statuses(found) == dict.fromkeys(sizes, "ok") | expected


@pytest.mark.parametrize("n", [N, 20_000_000])
def test_a_kernel_that_traps_on_used_input_never_sees_any(n):
    found = sweep(load(TROUBLES, "add_once"), n, args=["f32[n]=random", n], threads=[128, 256])
    assert all_ok(found)
    assert found._result.restored == (0,)


def test_one_wrong_byte_at_an_odd_end_is_found():
    args = ["u8[n]=random(256)", "u8[n]", N]
    found = sweep(load(TROUBLES, "invert"), N, args=args, threads=[32, 64, 128])
    assert statuses(found) == {32: "ok", 64: "differs", 128: "ok"}


def test_shared_memory_above_48_kib_is_opted_into():
    found = sweep(load(TROUBLES, "staged"), N, shared=lambda threads: 128 * threads, **COPY)
    assert all_ok(found)
    assert any(trial.launch.needs_shared_opt_in for trial in found.trials)


@pytest.mark.parametrize("cooperative", [False, True])
def test_grids_are_swept_too(cooperative):
    options = {"grid_stride": True, "cooperative": cooperative}
    found = sweep(load(TROUBLES, "strided"), 2_000_000, **options)
    assert all_ok(found)
    assert cooperative or len({t.blocks for t in found.trials if t.threads == 256}) > 2


@pytest.mark.parametrize("name", ["clustered", "sized"])
def test_clusters(name):
    found = sweep(load(TROUBLES, name), N, **COPY)
    assert all_ok(found), found


def test_a_struct_and_a_cold_cache():
    class Line(ctypes.Structure):
        _fields_ = (("n", ctypes.c_int), ("slope", ctypes.c_double))

    options = {"args": ["f32[n]", Line(N, 0.5)], "check": [np.arange(N) / 2, None]}
    assert all_ok(sweep(load(TROUBLES, "line"), N, cold=True, **options))


def test_a_block_macro_compiles_each_size():
    source = b"""extern "C" __global__ void __launch_bounds__(B) copy(float* in, float* out, int n)
    { int i = blockIdx.x * B + threadIdx.x; if (i < n) out[i] = in[i]; }"""
    found = sweep(source, N, block_macro="B", threads=[64, 256, 1024], **COPY)
    assert statuses(found) == {64: "ok", 256: "ok", 1024: "ok"}


def test_ptx_with_guessed_arguments(tmp_path):
    (tmp_path / "k.cu").write_text(
        'extern "C" __global__ void axpy(int n, float a, const float* x, float* y)'
        "{ int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) y[i] += a * x[i]; }"
    )
    for form in ("ptx", "cubin"):
        command = ["nvcc", f"-{form}", "-arch=native", "k.cu", "-o", f"k.{form}"]
        subprocess.run(command, cwd=tmp_path, check=True)
        found = sweep(tmp_path / f"k.{form}")
        assert all_ok(found)
        assert found._result.arguments[:2] == ("i32=n", "f32=1.5")


def test_buffers_too_large_are_refused():
    with pytest.raises(InputError, match="use a smaller n"):
        sweep(EXAMPLES / "vcopy.cu", args=["f32[2^38]", "f32[n]", "n"])


def test_hidden_devices_stay_hidden():
    command = [sys.executable, "-m", "launchcfg", "sweep", EXAMPLES / "vcopy.cu"]
    done = subprocess.run(command, env={**os.environ, "CUDA_VISIBLE_DEVICES": ""}, check=False)
    assert done.returncode == 3


@pytest.mark.parametrize("in_process", [None, True])
def test_a_cupy_kernel_leaves_its_arrays_context_and_stream(in_process):
    cupy = need_module("cupy")
    kernel = cupy.RawKernel(TROUBLES.read_text(), "add_once")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = cupy.asarray(X)
        context = cupy.cuda.driver.ctxGetCurrent()
        found = sweep(kernel, N, args=[x, N], check=[X + 10, None], in_process=in_process)
        assert cupy.cuda.get_current_stream() == stream
        assert cupy.cuda.driver.ctxGetCurrent() == context
        assert np.array_equal(x.get(), X)
    assert all_ok(found)
    assert suggest(kernel, N, tuned=True) == found.best


def test_a_numba_kernel_takes_its_arrays_whole():
    cuda = need_module("numba.cuda")

    @cuda.jit("void(float32, float32[:, ::1], float32[:, :])")
    def scale(factor, image, out):
        x, y = cuda.grid(2)
        if y < image.shape[0] and x < image.shape[1]:
            out[y, x] = factor * image[y, x]

    image = X[:60_000].reshape(200, 300)
    args = [2, cuda.to_device(image), np.zeros_like(image, order="F")]
    assert all_ok(sweep(scale, (300, 200), args=args, check={2: 2 * image}))
    assert all_ok(sweep(scale, (300, 200)))


def test_a_triton_kernel_has_one_size():
    torch, triton = need_module("torch"), need_module("triton")
    global tl  # Triton looks names up in the module.
    tl = triton.language

    @triton.jit
    def copy(x, out, n):
        at = tl.program_id(0) * 512 + tl.arange(0, 512)
        tl.store(out + at, tl.load(x + at, at < n), at < n)

    x, out = torch.tensor(X, device="cuda"), torch.zeros(N, device="cuda")
    compiled = copy.warmup(x, out, N, grid=(1,))
    found = sweep(compiled, N, args=[x, out, N, None, None], check={1: X}, per_thread=4)
    assert statuses(found) == {128: "ok"}


def test_a_bare_handle_runs_in_this_process():
    cupy = need_module("cupy")
    function = cupy.RawKernel((EXAMPLES / "vcopy.cu").read_text(), "vcopy").kernel
    found = sweep(function, N, **COPY)
    assert all_ok(found)
    assert any("in this process" in warning for warning in found.warnings)


def test_torch_tensors_and_the_cuda_array_interface():
    torch = need_module("torch")
    x = torch.tensor(X, device="cuda", requires_grad=True)
    out = torch.zeros(N, device="cuda")

    class Bare:
        __cuda_array_interface__ = out.__cuda_array_interface__

    assert all_ok(sweep(EXAMPLES / "vcopy.cu", N, args=[x, Bare(), N], check={1: x}))
    assert not out.any()
    with pytest.raises(InputError, match="contiguous"):
        sweep(EXAMPLES / "vcopy.cu", N // 2, args=[x[::2], out, N // 2])


VARIABLES = ROOT / "tests" / "arguments" / "variables.cu"


def test_constant_data_is_given_and_its_absence_is_a_warning():
    weights, options = (
        np.arange(9, dtype=np.float32),
        {"args": ["f32[n]=1", N], "threads": [64, 256]},
    )
    kernel = load(VARIABLES, "filter")
    (warning,) = sweep(kernel, N, **options).warnings
    assert "the kernel reads weights, radius, which nothing has set" in warning
    assert explain(kernel, N, device="cuda:0", threads=[64, 256], tuned=True).basis == "predicted"
    symbols = {"weights": weights, "radius": 4}
    found = sweep(kernel, N, symbols=symbols, check={0: 6.0 * np.arange(N)}, **options)
    assert all_ok(found)
    assert found.warnings == ()


def test_a_variable_may_point_to_a_buffer_or_be_an_output():
    options = {"args": ["f32[n]", N], "threads": [64, 256]}
    symbols = {"table": (X[:10].copy(), 10)}
    expected = {0: np.resize(X[:10], N)}
    assert all_ok(sweep(load(VARIABLES, "indirect"), N, symbols=symbols, check=expected, **options))
    symbols = {"heights": "f32[100]=1", "visits": "u32=5"}
    expected = {0: 1.0 + np.resize([2, 3, 5, 7], N), "visits": [N + 5]}
    assert all_ok(sweep(load(VARIABLES, "counted"), N, symbols=symbols, check=expected, **options))


def test_a_struct_holds_views_of_one_device_array():
    cupy = need_module("cupy")
    whole = cupy.asarray(np.r_[X, X, X])
    fields = {"u": whole[1 : N + 1], "v": whole[2 * N :], "n": N}
    expected = {"0.v": X + X + np.roll(X, -2)}
    assert all_ok(sweep(load(TROUBLES, "add_neighbours"), N, args=[fields], check=expected))


def test_shared_memory_is_dirty_before_a_checked_launch():
    options = {"args": ["f32[n]", "f32[1]", N], "check": {1: [0]}, "threads": [64, 128, 256]}
    found = sweep(load(TROUBLES, "sum_of_256"), N, **options)
    assert statuses(found) == {64: "differs", 128: "differs", 256: "ok"}


def test_a_kernel_that_is_faster_on_its_own_output_is_timed_on_fresh_input():
    n, options = 4_000_000, {"threads": 256}
    fresh = sweep(load(TROUBLES, "converge"), n, args=["f32[n]=1", n], **options)
    settled = sweep(load(TROUBLES, "converge"), n, args=["f32[n]=0.0001", n], **options)
    assert fresh.trials[0].median_us > 5 * settled.trials[0].median_us


def test_an_output_that_spares_the_kernel_its_work_is_restored():
    found = sweep(load(TROUBLES, "memoised"), N, args=["f32[n]=1", "f32[n]", N], threads=256)
    assert found._result.restored == (1,)


def test_bf16_tensors_are_compared_as_numbers():
    torch = need_module("torch")
    x = torch.rand(300, 1000, device="cuda").bfloat16()
    expected = x.float() * torch.rsqrt(x.float().pow(2).mean(1, keepdim=True) + 1e-6)
    kernel, args = load(TROUBLES.with_name("rms.cu"), "rms"), [x, torch.zeros_like(x), 1000]
    for check in (None, {1: expected}):
        assert all_ok(sweep(kernel, 300, per_block=1, args=args, check=check))


def test_opencl_goes_past_the_drivers_false_limit_of_256():
    need_module("pyopencl")
    found = sweep(EXAMPLES / "vcopy.cl", 1 << 24, bytes="8*n")
    print(found)
    assert found.device.vendor == "nvidia"
    assert found.kernel.registers
    assert all_ok(found)
    assert statuses(found)[1024] == "ok"
    assert 0.4 < found.roofline.bytes_per_second / found.roofline.peak_bytes_per_second < 1.2


def test_an_opencl_reduction():
    need_module("pyopencl")
    found = sweep(EXAMPLES / "reduce.cl")
    assert statuses(found) == dict.fromkeys([32, 64, 128, 256, 512, 1024], "ok")
