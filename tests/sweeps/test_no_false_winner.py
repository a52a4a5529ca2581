"""Sweeps on PoCL whose result could mislead: each says so, and none is stored."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from launchcfg import LaunchcfgWarning, NoLegalLaunchError, Sweep, sweep
from launchcfg.worker.client import ProcessWorker
from launchcfg.worker.launcher import Launcher
from tests.support.command_line import launchcfg
from tests.support.pocl import kernel, statuses

pytestmark = pytest.mark.filterwarnings("ignore::launchcfg.LaunchcfgWarning")

HERE = Path(__file__).parent
N = 1024
X = np.random.default_rng(0).random(N, dtype=np.float32) + 1
LONGER = np.r_[X, X[:1]]
COPY = [X, np.zeros_like(X), N]


def stored():
    return launchcfg("cache", "list", "--json").document["results"]


@pytest.mark.parametrize("poison", [0, np.nan])
def test_a_sum_that_is_not_finite_proves_nothing(cpu, poison):
    options = {"device": cpu, "threads": [64, 256, 1024], "budget": 0}
    args = [np.where(np.arange(N) == 5, np.float32(poison), X), "f32[blocks]:sum", N]
    with pytest.warns(LaunchcfgWarning, match="argument 1 are not finite"):
        sweep(HERE / "nan_sum.cl", N, args=args, **options)
    assert stored() == []


@pytest.mark.parametrize(
    ("body", "warning"),
    [
        ("out[i] = sqrt(-in[i]);", "argument 1 are not finite"),
        ("if (in[i] > 2) out[i] = 1;", "changed no buffer"),
        ("out[i] = i ? in[i] : NAN;", None),
    ],
)
def test_a_result_is_stored_exactly_if_there_is_no_doubt(cpu, body, warning):
    found = sweep(kernel(body), N, args=COPY, device=cpu, threads=[8, 64], budget=0)
    assert [warning in each for each in found.warnings] == ([True] if warning else [])
    assert len(stored()) == (warning is None)


PARTIAL_SUMS = kernel(
    "out[i] = in[i]; if (!get_local_id(0)) sums[get_group_id(0)] = min(size, 64);",
    "global const float* in, global float* out, global float* sums",
)
NANS = kernel("out[i] = NAN;")


@pytest.mark.parametrize(
    ("source", "options", "warning"),
    [
        (
            PARTIAL_SUMS,
            {"args": [X, "f32[n]", "f32[blocks]"], "check": {1: X}},
            "2 has no expected",
        ),
        (kernel("out[i ^ size] = in[i];"), {"args": [X, "f32[n+threads]", N]}, "only its sum"),
        (kernel("out[i] = size;"), {"check": {1: "skip"}}, "nothing that the kernel changed was"),
        (NANS, {"check": lambda x, out, n: np.testing.assert_allclose(out, x * np.nan)}, "finite"),
        (kernel("out[i] = 1; if (size == 2) out[n] = 1;"), {"baseline": 2}, "the baseline fails"),
        (
            kernel("out[i] = in[i] + 1;"),
            {"args": [LONGER[1:], LONGER[:-1], N]},
            "1 overlaps another",
        ),
    ],
)
def test_a_check_that_covers_too_little_is_a_doubt(cpu, source, options, warning):
    found = sweep(source, N, device=cpu, threads=[64, 256], budget=0, **{"args": COPY} | options)
    assert warning in found.warnings[0]
    assert stored() == []


def test_inputs_may_overlap_at_any_offset(cpu):
    source = kernel("d[i] = b[i] - a[i];", "global float* a, global float* b, global float* d")
    options = {"args": [LONGER[:-1], LONGER[1:], "f32[n]"], "check": {"d": np.diff(LONGER)}}
    found = sweep(source, N, device=cpu, threads=64, budget=0, **options)
    assert (statuses(found), found.warnings) == ({64: "ok"}, ())


def test_two_sizes_that_disagree_give_no_winner_unless_one_is_the_baseline(cpu, tmp_path):
    options = {"args": COPY, "device": cpu, "threads": [8, 64], "budget": 0}
    source = kernel("out[i] = in[i] * size;")
    assert sweep(source, N, **options).best is None
    found = sweep(source, N, baseline=64, **options)
    assert (found.best, statuses(found)) == (found.baseline, {8: "differs", 64: "ok"})
    found.save(tmp_path / "result.json")
    assert Sweep.load(tmp_path / "result.json").baseline == (64, 16)


def test_a_size_that_changes_what_the_baseline_leaves_alone_differs(cpu):
    source = kernel("b[i] = 1; if (size == 8) a[i] = 2;", "global float* a, global float* b")
    found = sweep(source, N, args=["f32[n]"] * 2, device=cpu, threads=8, baseline=64, budget=0)
    assert found.trials[0].reason == "it changed argument 0, which the baseline leaves alone"


def test_a_guessed_loop_count_is_named(cpu):
    source = kernel(
        "for (int j = 0; j < taps; j++) x[i] += 1;", "global float* x, int n, int taps, int stride"
    )
    (warning,) = sweep(source, N, device=cpu, threads=8, budget=0).warnings
    assert warning.startswith("argument 2 (int taps) was guessed as 1: if that is a loop's count")


def test_when_the_first_sizes_all_crash_the_rest_are_not_tried(cpu):
    source = kernel("*(volatile global float*)0 = 1;")
    found = sweep(source, N, args=COPY, device=cpu, threads=[1 << each for each in range(11)])
    assert list(statuses(found).values()) == ["crashed"] * 4
    assert found.warnings[0].startswith("the first 4 sizes all failed")


def test_shared_memory_is_dirty_before_a_checked_launch(cpu):
    # It sums 64 slots, so a smaller block is right only if the others happen to hold zeros.
    source = kernel(
        "slots[get_local_id(0)] = in[i]; barrier(CLK_LOCAL_MEM_FENCE);"
        "if (!get_local_id(0)) for (int j = 0; j < 64; j++) out[get_group_id(0)] += slots[j];",
        "global const float* in, global float* out, local float* slots",
    )
    args = ["f32[n]", "f32[blocks]", "shared[256]"]
    options = {"check": {1: ("sum", 0)}, "device": cpu, "threads": [32, 64], "budget": 0}
    assert statuses(sweep(source, N, args=args, **options)) == {32: "differs", 64: "ok"}


def test_a_repeated_block_macro_means_equal_sides(cpu):
    source = kernel("x[get_global_id(1) * 32 + i] = size == T;", "global int* x")
    options = {"args": ["i32[n]"], "block_macro": "T,T", "device": cpu, "budget": 0}
    found = sweep(source, (32, 32), threads=[(4, 4), (8, 4), (8, 8)], check=[[1] * N], **options)
    assert [(trial.parameters, trial.status) for trial in found.trials] == [
        ({"T": 4}, "ok"),
        ({"T": 8}, "ok"),
    ]
    with pytest.raises(NoLegalLaunchError, match="equal sides"):
        sweep(source, (32, 32), threads=[(8, 4)], **options)


@pytest.mark.parametrize(
    ("function", "kills", "status"),
    [
        (Launcher.check, 1, "ok"),
        (Launcher.time_batch, 1, "ok"),
        (Launcher.time_batch, 9, "crashed"),
    ],
)
def test_a_size_is_tried_again_after_its_worker_is_killed(
    cpu, monkeypatch, function, kills, status
):
    send, left = ProcessWorker._send, [kills]

    def send_after_killing(worker, message):
        # The second configuration is the block of 64.
        if isinstance(message, tuple) and (message[0], message[1][0]) == (function, 1) and left[0]:
            left[0] -= 1
            worker._process.kill()
        send(worker, message)

    monkeypatch.setattr(ProcessWorker, "_send", send_after_killing)
    found = sweep(HERE / "pause.cl", N, args=COPY, device=cpu, threads=64, baseline=8, budget=0)
    assert left[0] < kills
    assert statuses(found) == {8: "ok", 64: status}
    assert [each[:35] for each in found.warnings[:1]] == (
        [] if status == "ok" else ["64 threads passed the check and the"]
    )
    assert len(stored()) == (status == "ok")


@pytest.mark.skipif(sys.platform != "linux", reason="stops a process")
def test_a_pause_is_not_held_against_a_launch():
    script = (
        "import queue, threading, os\n"
        "from launchcfg.worker.client import ProcessWorker\n"
        "worker = object.__new__(ProcessWorker)\n"
        "worker._answers = answers = queue.SimpleQueue()\n"
        "threading.Thread(target=lambda: answers.put(('result', input()))).start()\n"
        "print(flush=True)\n"
        "print(worker._next_answer(2)[0])"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as run:
        run.stdout.readline()
        time.sleep(0.05)
        os.kill(run.pid, signal.SIGSTOP)
        time.sleep(2.2)
        os.kill(run.pid, signal.SIGCONT)
        time.sleep(0.1)
        assert run.communicate(b"\n")[0] == b"result\n"
