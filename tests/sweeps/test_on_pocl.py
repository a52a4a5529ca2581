"""Whole sweeps of real kernels on PoCL. Times on a shared CPU are noisy, so no winner is named."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from launchcfg import InputError, Sweep, load, suggest, sweep
from tests.support.command_line import launchcfg
from tests.support.oracles import ROOT, need_module
from tests.support.pocl import kernel, statuses

pytestmark = pytest.mark.filterwarnings("ignore::launchcfg.LaunchcfgWarning")

N = 1000
X = np.random.default_rng(0).random(N, dtype=np.float32)
COPY = [X, np.zeros_like(X), N]


TROUBLES = kernel("""
    if (size == 16 && i == 0) *(volatile global float*)0 = 1;
    if (size == 32 && i == 0) while (*(volatile global const float*)in >= 0);
    if (size == 64 && i == 0) out[n + 1] = 1;
    if (i < n) out[i] = size == 128 ? 2 * in[i] : in[i];
""")


def test_each_fault_costs_one_trial_and_a_doubtful_sweep_is_not_remembered(cpu):
    sizes = [8, 16, 32, 64, 128, 256]
    found = sweep(TROUBLES, N, args=COPY, device=cpu, threads=sizes, timeout=1, budget=0)
    expected = ["ok", "crashed", "timeout", "out_of_bounds", "differs", "ok"]
    assert statuses(found) == dict(zip(sizes, expected, strict=True))
    assert found.trials[3].reason == "it wrote 8 bytes past the end of argument 1"
    assert found.best.threads in (8, 256)
    assert "128 threads DIFFER" in found.warnings[0]
    assert launchcfg("cache", "list", "--json").document["results"] == []


def test_a_kernel_in_place_always_gets_fresh_input_and_the_winner_is_remembered(cpu):
    source = kernel(
        "if (i < n) { if (x[i] >= 10) *(volatile global int*)0 = 1; x[i] += 10; }",
        "global float* x, int n",
    )
    x, options = X.copy(), {"device": cpu, "threads": [8, 64]}
    found = sweep(source, N, args=[x, N], check=lambda x, n: x == X + 10, budget=0, **options)
    assert statuses(found) == {8: "ok", 64: "ok"}
    assert np.array_equal(x, X)
    assert (found.copies.to_device_bytes, found.copies.to_host_bytes) == (4 * N, 4 * N)
    assert suggest(load(source), N, tuned=True, **options) == found.best
    assert len(launchcfg("cache", "list", "--json").document["results"]) == 1


def test_a_kernel_that_is_right_at_one_size_needs_a_reference_to_win(cpu):
    source = kernel("i = get_group_id(0) * 64 + get_local_id(0); if (i < n) out[i] = in[i];")
    options = {"args": COPY, "device": cpu, "threads": [32, 64, 128], "budget": 0}
    blind = sweep(source, N, **options)
    assert (blind.best, set(statuses(blind).values())) == (None, {"differs"})
    checked = sweep(source, N, check={"out": X}, **options)
    assert statuses(checked) == {32: "differs", 64: "ok", 128: "differs"}
    assert checked.best.threads == 64


def test_a_reduction_takes_arguments_by_launch_and_is_compared_by_its_sum(cpu):
    cl = need_module("pyopencl")
    arrays = need_module("pyopencl.array")
    context = cl.Context(cl.get_platforms()[-1].get_devices())
    x = arrays.to_device(cl.CommandQueue(context), X)

    def args(launch):
        return [x, np.zeros(launch.blocks, np.float32), N, cl.LocalMemory(4 * launch.threads)]

    source = ROOT / "examples" / "reduce.cl"
    found = sweep(source, N, args=args, device=cpu, threads=[16, 24, 32], budget=0)
    assert statuses(found) == {16: "ok", 24: "differs", 32: "ok"}
    assert "the sum is" in found.trials[1].reason
    assert np.array_equal(x.get(), X)


def test_raw_buffers_take_their_parameters_type_and_illegal_sizes_are_listed(cpu):
    cl = need_module("pyopencl")
    context = cl.Context(cl.get_platforms()[-1].get_devices())
    partial = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.zeros_like(X))
    args = [X, partial, N, "shared[4*threads + (threads//64)*10^8]"]
    options = {"check": {1: "sum"}, "threads": [16, 32, 64, 10**6], "device": cpu, "budget": 0}
    found = sweep(ROOT / "examples" / "reduce.cl", N, args=args, **options)
    assert statuses(found) == {16: "ok", 32: "ok", 64: "refused", 10**6: "refused"}


def test_a_clamp_past_the_end_and_an_unchecked_buffer_are_noticed(cpu):
    source = kernel(
        "x[i] = fmax(x[i], 0); if (i == 0) *seen = size;", "global float* x, global int* seen"
    )
    found = sweep(source, N, args=[X, "i32[1]"], check={0: X}, device=cpu, threads=[4, 8, 16])
    assert statuses(found) == {4: "ok", 8: "ok", 16: "out_of_bounds"}
    assert "argument 1 has no expected values" in found.warnings[0]


@pytest.mark.parametrize(
    ("check", "message"),
    [
        (lambda *_: (False, "why"), "True, False or None"),
        ([[0.5]], "do not fit in int32"),
        ([[[1], [1, 2]]], "one length"),
    ],
)
def test_a_check_that_could_only_pass_is_refused(cpu, check, message):
    with pytest.raises(InputError, match=message):
        sweep(kernel("*x = 0;", "global int* x"), 1, args=["i32[1]"], check=check, device=cpu)


def test_one_array_passed_twice_is_one_buffer(cpu):
    source = kernel(
        "if (i < n) { a[i] += 1; b[i] *= 2; }", "global float* a, global float* b, int n"
    )
    found = sweep(source, N, args=[X, X, N], check=[(X + 1) * 2, None, None], device=cpu, threads=8)
    assert statuses(found) == {8: "ok"}


def test_a_block_macro_compiles_each_size_and_a_size_that_fails_is_refused(cpu):
    source = b"#if B == 32\n#error not 32\n#endif\n" + kernel(
        "i = get_group_id(0) * B + get_local_id(0); if (i < n) out[i] = in[i] * SCALE;"
    )
    options = {"block_macro": "B", "compiler_flags": "-DSCALE=2", "threads": [16, 32, 64]}
    found = sweep(source, N, args=COPY, check={1: 2 * X}, device=cpu, budget=0, **options)
    assert statuses(found) == {16: "ok", 32: "refused", 64: "ok"}
    assert "not 32" in found.trials[1].reason


def test_the_command_guesses_partial_sums_saves_and_draws_a_roofline(cpu, tmp_path):
    saved = tmp_path / "result.json"
    source = ROOT / "examples" / "reduce.cl"
    words = ["-d", cpu, "-n", N, "-t", "16,32", "--budget", 0, "--bytes", "4*n", "-o", saved]
    done = launchcfg("sweep", source, *words)
    assert (done.status, done.err) == (0, "")
    assert "--arg 'f32[n]=random' --arg 'f32[blocks]:sum' --arg i32=n" in done.out
    found = Sweep.load(saved)
    assert str(found) + "\n" == done.out
    median_us = next(trial.median_us for trial in found.trials if trial.launch == found.best)
    assert found.roofline.bytes_per_second == pytest.approx(4 * N / median_us * 1e6)
    assert found.roofline.peak_bytes_per_second > 1e8 < found.roofline.peak_flops_per_second


def test_a_stencil_in_two_dimensions_with_files(cpu, tmp_path):
    image = X.reshape(25, 40)
    blurred = image.copy()
    around = image[:-2, 1:-1] + image[2:, 1:-1] + image[1:-1, :-2] + image[1:-1, 2:]
    blurred[1:-1, 1:-1] = 0.2 * (image[1:-1, 1:-1] + around)
    np.save(tmp_path / "in.npy", image)
    np.save(tmp_path / "out.npy", blurred)
    words = [f"--arg={each}" for each in (tmp_path / "in.npy", "f32[n]", "nx", "ny")]
    words += ["--expect", f"out={tmp_path / 'out.npy'}", "-n", "40x25", "-t", "8x4,16x1", "--json"]
    done = launchcfg("sweep", ROOT / "examples" / "stencil.cl", "-d", cpu, "--budget=0", *words)
    trials = [(each["threads"], each["blocks"], each["status"]) for each in done.document["trials"]]
    assert trials == [([16, 1], [3, 25], "ok"), ([8, 4], [5, 7], "ok")]


def test_a_stencil_gets_a_plane_and_a_noisy_start_up_does_no_harm(cpu, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('hello', end='', flush=True)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    words = ["-d", cpu, "--max-threads", 1, "--budget", 0, "--json"]
    done = launchcfg("sweep", ROOT / "examples" / "stencil.cl", *words)
    assert (done.status, done.document["n"]) == (0, [1024, 1024])


def test_a_kernel_that_changes_nothing_under_a_guess_measures_nothing(cpu, tmp_path):
    (tmp_path / "k.cl").write_bytes(kernel("if (in[0] > 2) out[0] = 1;"))
    done = launchcfg("sweep", tmp_path / "k.cl", "-d", cpu, "-n", N, "-t", 8, "--budget", 0)
    assert done.status == 1
    assert "nothing was measured" in done.out


def test_bad_input_is_refused_before_any_launch(cpu):
    with pytest.raises(InputError, match="undeclared identifier 'nothing'"):
        sweep(kernel("out[i] = nothing;"), device=cpu)
    with pytest.raises(InputError, match="use a smaller n"):
        sweep(TROUBLES, N, args=["f32[2^42]", "f32[n]", N], device=cpu)
    source = b"typedef struct { int n; double a; } Line;" + kernel("", "Line line")
    with pytest.raises(InputError, match="a value of 16 bytes, and what was given has 8"):
        sweep(source, N, args=["{i32=n,f32=1}"], device=cpu)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL, signal.SIGTERM])
def test_a_signal_in_a_hung_launch_leaves_nothing_behind(cpu, tmp_path, sent):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    script = tmp_path / "unguarded.py"
    source = kernel("while (size != n && *(volatile global const float*)in >= 0);")
    first = suggest(load(source), N, device=cpu, threads=[32, 256]).threads
    script.write_text(
        "import numpy as np\nfrom launchcfg import sweep\n"
        "def check(x, out, n): print('checked', flush=True)\n"
        f"args = ['f32[n]=random', 'f32[n]', {first}]\n"
        f"found = sweep({source!r}, {N}, args=args, check=check, device={cpu!r}, timeout=60,\n"
        "              threads=[32, 256])\n"
        "print(found.interrupted, [(trial.threads, trial.status) for trial in found.trials])\n"
    )
    environment = {**os.environ, "TMPDIR": str(temporary)}
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, env=environment) as run:
        assert run.stdout.readline() == b"checked\n"
        (worker,) = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
        time.sleep(0.5)
        if sent == signal.SIGTERM:  # As a scheduler does.
            os.kill(int(worker), sent)
        run.send_signal(sent)
        printed = run.stdout.read()
    assert printed == (f"True [({first}, 'ok')]\n".encode() if sent == signal.SIGINT else b"")
    deadline = time.monotonic() + 10
    while _is_alive(worker) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not _is_alive(worker)
    assert list(temporary.iterdir()) == []


def _is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_overlapping_views_are_one_buffer_and_a_slice_may_read_its_halo(cpu):
    source = kernel(
        "if (i < n) { high[i] = halo[i - 1] + halo[i + 1]; low[i + 32] += 1; }",
        "global float* low, global float* high, global const float* halo, int n",
    )
    both = np.zeros(600, np.float32)
    args = [both[:532], both[32:], X[7:507], 500]
    expected = np.r_[X[6:506] + X[8:508] + 1, np.zeros(68, np.float32)]

    def check(low, high, halo, n):
        return np.allclose(high, expected) and np.array_equal(low[32:], high[:n])

    for each in (check, {"high": expected}):
        found = sweep(source, 500, args=args, check=each, device=cpu, threads=[4, 8], budget=0)
        assert statuses(found) == {4: "ok", 8: "ok"}


def test_a_write_past_a_slice_is_out_of_bounds(cpu):
    args = [X, np.zeros(2000, np.float32)[:N], N]
    found = sweep(kernel("out[i] = 1;"), N, args=args, device=cpu, threads=[8, 16], budget=0)
    assert statuses(found) == {8: "ok", 16: "out_of_bounds"}


def test_bf16_is_compared_as_numbers(cpu):
    source = kernel(
        "if (i < n) x[i] += size == 8 ? 1 : size == 16 ? 0 : 64;", "global short* x, int n"
    )
    x = X.astype(need_module("ml_dtypes").bfloat16)
    found = sweep(source, N, args=[x, N], check={0: x}, device=cpu, threads=[8, 16, 32], budget=0)
    assert statuses(found) == {8: "ok", 16: "ok", 32: "differs"}


def test_blocks_in_two_dimensions_get_a_plane_and_the_flags_are_kept(cpu, tmp_path):
    (tmp_path / "k.cl").write_bytes(kernel("x[get_global_id(1) * W + i] = 1;", "global int* x"))
    words = ["-d", cpu, "-t", "8x8", "-DW=1024", "--budget=0", "--json"]
    found = launchcfg("sweep", tmp_path / "k.cl", *words).document
    assert (found["n"], found["options"]["compiler_flags"]) == ([1024, 1024], ["-DW=1024"])
