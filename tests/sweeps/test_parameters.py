"""Sweeps with parameters on PoCL. Some values make a kernel wait, so that the winner is known."""

import csv
import io
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from launchcfg import InputError, LaunchcfgWarning, NoLegalLaunchError, Sweep, sweep
from launchcfg.sweeps.measurement import Measurer
from tests.support.clusters import local_cluster
from tests.support.command_line import launchcfg
from tests.support.oracles import ROOT
from tests.support.pocl import kernel

pytestmark = pytest.mark.filterwarnings("ignore::launchcfg.LaunchcfgWarning")

N = 1000
X = np.random.default_rng(0).random(N, dtype=np.float32)
COPY = [X, np.zeros_like(X), N]

TILED = b"#if TILE == 3\n#warning odd\n#error no threes\n#endif\n" + kernel("""
    for (volatile int wait = 0; wait < (TILE == 2 || i ? 0 : 3000000); wait++);
    for (int at = i * TILE; at < min(n, (i + 1) * TILE); at++) out[at] = in[at] + (TILE == 8);
""")
# Its parameters are arguments, so a space of any size takes one build.
WAITING = kernel(
    "for (volatile int at = 0; at < wait && !i; at++); if (i < n) out[i] = in[i] + wrong;",
    "global const float* in, global float* out, int n, int wait, int wrong",
)


def waiting(cpu, wait="200000 * (abs(A - 5) + abs(B - 2))", wrong="0", **options):
    defaults = {"parameters": {"A": range(12), "B": range(12)}, "threads": 32, "budget": 0}
    return sweep(WAITING, N, args=[*COPY, wait, wrong], device=cpu, **defaults | options)


def statuses(found, name):
    return {trial.parameters[name]: trial.status for trial in found.trials}


def test_the_whole_flow_from_the_command_line(cpu, tmp_path):
    source, saved, page = tmp_path / "tiled.cl", tmp_path / "result.json", tmp_path / "page.html"
    source.write_bytes(TILED)
    np.save(tmp_path / "x.npy", X)
    common = [source, "-n", N, "-d", cpu, "-t", "32,64"]
    done = launchcfg(
        *("sweep", *common, "--budget", 0, "-o", saved, "--expect", f"out={tmp_path / 'x.npy'}"),
        *(
            "--param",
            "TILE=1,2,3,8",
            "--per-thread",
            "TILE",
            "--where",
            "threads == 64 || TILE == 1",
        ),
        *("--arg", tmp_path / "x.npy", "--arg", "f32[n]", "--arg", "n"),
    )
    assert done.status == 0, done.err
    assert "64 threads, 8 blocks, TILE=2" in done.out
    assert "// Compile with -DTILE=2" in done.out

    found = Sweep.load(saved)
    assert (found.best, found.best_parameters) == ((64, 8), {"TILE": 2})
    assert sorted(
        (each.parameters["TILE"], *each.launch, each.status) for each in found.trials
    ) == [
        (1, 32, 32, "ok"),
        (1, 64, 16, "ok"),
        (2, 64, 8, "ok"),
        (3, 64, 16, "refused"),
        (8, 64, 2, "differs"),
    ]
    [reason] = [each.reason for each in found.trials if each.status == "refused"]
    assert "no threes" in reason and "odd" not in reason
    assert json.loads(saved.read_text())["version"] == 2

    rows = csv.DictReader(io.StringIO(launchcfg("report", saved, "--csv").out))
    assert [row["TILE"] for row in rows if row["best"] == "1"] == ["2"]
    t4 = json.loads(launchcfg("report", saved, "--t4").out)["results"]
    assert {"block_size_x": 64, "TILE": 8} in [each["configuration"] for each in t4]
    assert launchcfg("report", saved, "-o", page).status == 0
    assert "Which parameters mattered" in page.read_text()

    def basis(tile):
        words = "-D", f"TILE={tile}", "--per-thread", 2, "--tuned", "--json"
        return launchcfg("suggest", *common, *words).document["basis"]

    assert (basis(2), basis(1)) == ("measured", "predicted")


def test_a_large_space_is_searched_and_later_builds_are_held_to_the_majority(cpu):
    found = waiting(cpu, wrong="A // 11", evaluations=50, where="B <= A")
    assert (
        len({tuple(each.parameters.values()) for each in found.trials}) == len(found.trials) == 50
    )
    assert found.best_parameters == {"A": 5, "B": 2}
    assert all((each.status == "differs") == (each.parameters["A"] == 11) for each in found.trials)
    assert "differs" in [each.status for each in found.trials[12:]]
    assert all(each.parameters["B"] <= each.parameters["A"] for each in found.trials)
    samples = sorted(len(each.samples_us) for each in found.trials if each.status == "ok")
    assert samples[len(samples) // 2] == 1 < samples[-1]


def test_two_builds_that_disagree_give_no_winner(cpu):
    found = waiting(cpu, "0", "A", parameters={"A": [0, 1]}, threads=[32, 64])
    assert (found.best, found.best_parameters) == (None, {})
    assert "no majority agrees" in found.warnings[0]


def test_the_baseline_is_the_first_values_and_the_reference(cpu):
    found = waiting(cpu, "0", "min(A, 1)", parameters={"A": [0, 1, 2]}, baseline=32)
    assert statuses(found, "A") == {0: "ok", 1: "differs", 2: "differs"}


@pytest.mark.parametrize("reference", [{"check": {1: ("sum", N)}}, {"baseline": 32}, {}])
def test_a_length_may_be_a_formula_and_is_then_compared_by_its_sum(cpu, reference):
    source = kernel(
        "if (i < count) out[i] = (n + count - 1 - i) / count + (count == 30);",
        "int n, global int* out, int count",
    )
    options = {"parameters": {"K": [10, 20, 30, 5]}, "threads": 32, "budget": 0, **reference}
    found = sweep(source, N, args=["n", "i32[K]", "K"], device=cpu, **options)
    assert statuses(found, "K") == {10: "ok", 20: "ok", 30: "differs", 5: "ok"}
    assert not any("only its sum" in each for each in found.warnings)


@pytest.mark.parametrize(("check", "is_doubted"), [({1: X}, True), ({1: ("sum", X)}, False)])
def test_a_padded_output_of_which_only_the_sum_can_be_compared_is_a_doubt(cpu, check, is_doubted):
    source = kernel(
        "if (i < n) out[pad ? n - 1 - i : i] = scratch[0] = in[i];",
        "global const float* in, global float* out, int n, int pad, local float* scratch",
    )
    options = {"parameters": {"PAD": [0, 8]}, "threads": 1, "budget": 0, "check": check}
    found = sweep(source, N, args=[X, "f32[n+PAD]", N, "PAD", "shared[4]"], device=cpu, **options)
    assert ["only its sum" in each for each in found.warnings] == [True] * is_doubted


def test_a_build_that_crashes_the_drivers_compiler_costs_one_trial(cpu):
    source = b"#if M == 1\n#pragma clang __debug crash\n#endif\n" + kernel("out[0] = 1;")
    options = {"parameters": {"M": range(3)}, "threads": 32, "baseline": 32, "budget": 0}
    found = sweep(source, N, args=COPY, device=cpu, **options)
    assert statuses(found, "M") == {0: "ok", 1: "refused", 2: "ok"}
    assert "while the driver compiled it, the worker process died" in found.trials[1].reason


def test_a_parameter_may_be_the_number_of_blocks(cpu):
    found = waiting(
        cpu, "A", parameters={"A": [4, 7]}, per_block=f"ceil({N} / A)", check={1: "skip"}
    )
    assert [each.blocks for each in found.trials] == [4, 7]


def test_values_at_which_an_argument_cannot_be_made_are_refused(cpu):
    found = waiting(cpu, "i32=12/A", parameters={"A": [1, 0, 3]})
    assert statuses(found, "A") == {1: "ok", 0: "refused", 3: "ok"}


def test_listed_block_macros_give_the_blocks_of_a_tiled_product(cpu):
    random = np.random.default_rng(0)
    a, b = random.random((20, 12), np.float32), random.random((12, 30), np.float32)
    found = sweep(
        ROOT / "examples" / "tiled_sgemm.cl",
        (30, 20),
        args=[a, b, "f32[n]", 30, 20, 12],
        check={"c": a @ b},
        parameters={"BX": [3, 4], "BY": 2, "COLS": [2, 4], "ROWS": 2, "STEP": 8},
        block_macro="BX,BY",
        per_thread=("COLS", "ROWS"),
        where=lambda chosen: chosen["BX"] + chosen["COLS"] in (5, 8),
        device=cpu,
        budget=0,
    )
    assert {each.launch: each.status for each in found.trials} == {
        ((3, 2), (5, 5)): "ok",
        ((4, 2), (2, 5)): "ok",
    }


def test_a_search_spends_no_trials_on_blocks_that_a_build_forbids(cpu):
    source = b"__attribute__((reqd_work_group_size(B, 1, 1))) " + kernel("if (i < n) out[i] = 1;")
    options = {"parameters": {"B": [32, 64]}, "evaluations": 4, "budget": 0}
    found = sweep(source, N, args=COPY, device=cpu, **options)
    assert sorted((each.parameters["B"], each.threads, each.status) for each in found.trials) == [
        (32, 32, "ok"),
        (64, 64, "ok"),
    ]


def test_where_may_pick_any_usual_block_and_a_value_that_gets_none_is_named(cpu):
    source = kernel("out[0] = 1;", "global int* out, int side")
    options = {"parameters": {"T": [2, 8, 12]}, "where": "tx == T == ty", "budget": 0}
    found = sweep(source, (256, 256), args=["i32[1]", "T"], device=cpu, **options)
    assert (8, 8) in [each.threads for each in found.trials]
    assert "T=12 passed `where` with none of the usual blocks" in found.warnings[0]


def test_a_million_combinations_are_searched(cpu):
    parameters = {name: range(10) for name in "ABCDEF"}
    found = waiting(cpu, "A+B+C+D+E+F", parameters=parameters, evaluations=3, threads=None)
    assert [each.status for each in found.trials] == ["ok"] * 3


def test_ctrl_c_keeps_the_trials_and_the_same_sweep_goes_on_from_them(cpu, monkeypatch):
    checks = []

    def check(*values):
        checks.append(values)
        if len(checks) == 25:
            raise KeyboardInterrupt

    first = waiting(cpu, "12*A + B", check=check, evaluations=30)
    assert first.interrupted and first.best and len(first.trials) == 24
    screen, screened = Measurer.screen, []
    monkeypatch.setattr(Measurer, "screen", lambda *given: screened.append(screen(*given)))
    second = waiting(cpu, "12*A + B", check=check, evaluations=30)
    assert [each.parameters for each in second.trials[:24]] == [e.parameters for e in first.trials]
    assert len(second.trials) == 30 and "23 of the trials resumed" in " ".join(str(second).split())
    assert len(screened) == 30 - 23
    assert not list(Path(os.environ["LAUNCHCFG_CACHE_DIR"]).glob("unfinished/*"))


def test_a_killed_sweep_resumes_and_its_winner_is_checked_again(cpu, tmp_path):
    (tmp_path / "k.cl").write_bytes(WAITING)
    words = ["sweep", tmp_path / "k.cl", "-n", N, "-t", 32, "-d", cpu, "--budget", 0, "--json"]
    words += ["--param", f"A={','.join(map(str, range(24)))}", "--arg=f32[n]=1", "--arg=f32[n]"]
    words += ["--arg=n", "--arg=200000*A", "--arg=0"]
    command = [sys.executable, "-m", "launchcfg", *map(str, words), "--expect", f"1={N}"]
    store = Path(os.environ["LAUNCHCFG_CACHE_DIR"])
    with subprocess.Popen(command, env={**os.environ, "TMPDIR": str(tmp_path)}) as process:
        while sum(each.read_text().count("\n") for each in store.glob("unfinished/*")) < 5:
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
    [journal] = store.glob("unfinished/*")
    lines = journal.read_text().splitlines()
    # A slow configuration claims to be the fastest, and the last line is cut short.
    liar = json.loads(lines[1]) | {"index": 23, "parameters": {"A": 23}, "median_us": 1e-3}
    journal.write_text("\n".join([*lines, json.dumps(liar), lines[1][:40]]))
    found = launchcfg(*words, "--expect", f"1={N}").document
    assert found["search"]["resumed"] >= 5
    assert sorted(each["parameters"]["A"] for each in found["trials"]) == list(range(24))
    assert found["best_parameters"]["A"] < 5


def test_on_dask_a_worker_is_killed_and_no_trial_is_lost(cpu, tmp_path):
    own = os.getpid()

    def check(x, out, n, wait, wrong):
        (tmp_path / f"checked-by-{os.getpid()}").touch()
        if wait == 6000000 and os.getpid() != own and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return bool((x == out).all())

    options = {"parameters": {"A": [2, 0, 3, 1]}, "check": check}
    (tmp_path / "k.cl").write_bytes(WAITING)
    words = ["sweep", tmp_path / "k.cl", "-n", N, "-t", 32, "-d", cpu, "--budget", 0, "--json"]
    words += ["--param=A=0,1", "--expect=1=0", "--arg=f32[n]", "--arg=f32[n]=1", "--arg=n"]
    words += ["--arg=0", "--arg=A"]
    with local_cluster(tmp_path) as client:
        found = waiting(cpu, "2000000*A", "A % 2 * (3 - A)", executor=client, **options)
        done = launchcfg(*words, "--scheduler", client.scheduler.address)
    assert ([each["status"] for each in done.document["trials"]], done.err) == (
        ["ok", "differs"],
        "",
    )
    assert statuses(found, "A") == {0: "ok", 1: "differs", 2: "ok", 3: "ok"}
    assert found.best_parameters == {"A": 0}
    assert (tmp_path / "killed").exists() and len(list(tmp_path.glob("checked-by-*"))) >= 3


def test_workers_hold_their_trials_to_the_majority(cpu, monkeypatch):
    monkeypatch.setattr("launchcfg.sweeps.parameter_search._VOTERS_WITH_EXECUTOR", 1)
    with ThreadPoolExecutor(1) as executor:
        found = waiting(cpu, "0", "A // 2", parameters={"A": range(4)}, executor=executor)
    assert statuses(found, "A") == {0: "ok", 1: "ok", 2: "differs", 3: "differs"}


def test_the_trials_of_a_broken_executor_run_here(cpu):
    executor = ThreadPoolExecutor(1)
    executor.shutdown()
    with pytest.warns(LaunchcfgWarning, match="lost 2 of the trials, which ran here"):
        found = waiting(cpu, "A", parameters={"A": range(3)}, check={1: X}, executor=executor)
    assert statuses(found, "A") == dict.fromkeys(range(3), "ok")


def test_a_worker_with_another_device_is_refused(cpu, monkeypatch):
    class Smaller(ThreadPoolExecutor):
        def submit(self, *call):
            monkeypatch.setenv("POCL_MAX_PTHREAD_COUNT", "1" if os.cpu_count() > 1 else "2")
            return super().submit(*call)

    with Smaller(1) as executor, pytest.raises(InputError, match="unlike devices"):
        waiting(cpu, "A", parameters={"A": range(2)}, check={1: X}, executor=executor)


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (TILED + b"// UNROLL", {"parameters": {"TILE": 1, "UNROLL": 2}}, "UNROLL.*never uses it"),
        (b"#define TILE 4\n" + TILED, {}, "defines TILE itself.*#ifndef TILE"),
        (b"#ifdef TILE\n#endif\n" + WAITING, {}, "never uses its value.*`#if`"),
        (TILED + b"kernel void other() {}", {}, "^the source has 2 kernels, so name one"),
        (TILED, {"where": "TILE * threads < 2"}, "the space is empty"),
        (TILED, {"parameters": {"TILE": 3}}, r"(?s)no configuration compiles.*TILE=3.*no threes"),
        (TILED, {"max_registers": [32]}, "max_registers is for CUDA"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_space_that_cannot_be_swept_gets_one_message(cpu, source, options, cause):
    with pytest.raises(InputError, match=cause):
        sweep(source, N, args=COPY, device=cpu, **{"parameters": {"TILE": [1, 2]}} | options)


def test_a_space_in_which_nothing_can_launch_says_why(cpu):
    with pytest.raises(NoLegalLaunchError, match=r"no configuration can launch.*A=0.*shared"):
        waiting(cpu, "A", parameters={"A": [0, 1]}, shared="2^40 + A * threads")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"parameters": {"A": []}}, "the space is empty"),
        ({"parameters": {"A B": [1]}}, "must be that of a macro"),
        ({"parameters": {"threads": [1]}}, "a meaning of its own"),
        ({"parameters": {"A": ["1\n#define B"]}}, "one line of code"),
        ({"parameters": {"A": ["1 \\"]}}, "one line of code"),
        ({"parameters": {"A": [None]}}, "a number or one line"),
        ({"parameters": dict.fromkeys("ABCDEFGH", range(10))}, "too large"),
        ({"parameters": {"A": [1]}, "where": "B > 1"}, "names B, which is not a parameter"),
        ({"parameters": {"A": [1]}, "per_thread": "B"}, "per_thread must be .* arithmetic in A"),
        ({"parameters": {"B": [0]}, "block_macro": "B"}, "B must be at least 1"),
        ({"max_registers": [0]}, "max_registers must be at least 1"),
        ({"evaluations": 0}, "evaluations must be at least 1"),
    ],
)
def test_bad_parameters_are_refused_before_a_device_is_looked_for(options, cause):
    with pytest.raises(InputError, match=cause):
        sweep(TILED, N, device="opencl:99", **options)
