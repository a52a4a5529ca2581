"""Profiles of real CUDA programs."""

import signal
import sys

import pytest

from tests.support.oracles import need_module
from tests.support.profiling import PROGRAMS, built, by_kernel, command, line_of

pytestmark = pytest.mark.gpu

ANY_SIZE = "in_a_struct", "in_a_table", "to_a_variable", "plane", "from_one"
ONE_SIZE = "unchecked", "fixed_stride", "first_of_block"


def traps():
    return built("cuda-traps", "nvcc", "-O2", "-g", "-arch=native", PROGRAMS / "traps.cu")


def test_hidden_memory_is_replayed_and_no_trap_is_advised():
    outcome = command("profile", "--json", "--confirm", "--counters", traps())
    assert outcome.status == 0 and outcome.err.split().count("right") == 2
    launches = by_kernel({"launches": outcome.document["launches"][::-1]})
    assert {name for name, each in launches.items() if each["best"]} - {"atomic_sum"} == set(
        ANY_SIZE
    )
    assert {launches[name]["count"] for name in (*ANY_SIZE, *ONE_SIZE)} == {10}
    assert all(launches[name]["replayed"] for name in (*ONE_SIZE, "atomic_sum"))
    assert (launches["in_a_graph"]["count"], launches["together"]["count"]) == (3, 1)
    assert launches["plane"]["source_line"].endswith(line_of(PROGRAMS / "traps.cu", "plane<<<"))
    if counters := launches["plane"]["counters"]:
        assert (counters["flops_f32"], counters["flops_f64"]) == (2048 * 2048, 0)


def test_a_walk_over_rows_is_advised_to_hold_few_blocks_and_gains_as_predicted():
    program = built("row-walk", "nvcc", "-O2", "-arch=native", PROGRAMS / "row_walk.cu")
    (launch,) = command("profile", "--json", program).document["launches"]
    held = launch["held"]
    assert held["gain"] > 1.2 * (launch["gain"] or 1)
    edits = held["threads"], held["shared_bytes"], held["carveout_percent"]
    edited = command("profile", "--json", "--trace-only", program, *edits)
    assert edited.status == 0
    measured_gain = launch["total_us"] / edited.document["launches"][0]["total_us"]
    print(launch, measured_gain)
    assert measured_gain == pytest.approx(held["gain"], rel=0.15)


@pytest.mark.parametrize(
    "ending, status", [("abort", 128 + signal.SIGABRT), ("_exit", 0), ("reset", 0)]
)
def test_the_last_launch_is_in_the_trace_however_the_program_ends(ending, status):
    outcome = command("profile", "--json", "--trace-only", traps(), ending)
    assert outcome.status == status
    assert sum(each["count"] for each in outcome.document["launches"]) == 9 * 10 + 3 + 1 + 1


@pytest.mark.parametrize("framework", ["cupy", "numba", "torch"])
def test_a_scripts_own_kernel_is_tried_and_the_frameworks_are_listed(framework):
    need_module(framework)
    script = PROGRAMS / "in_frameworks.py"
    outcome = command("profile", "--json", "--confirm", sys.executable, script, framework)
    assert outcome.status == 0 and outcome.err.split().count("right") == 2
    (own,) = [each for each in outcome.document["launches"] if each["replayed"]]
    assert "scale" in own["kernel"] and (own["count"], own["threads"]) == (20, 32)
    assert own["best"] and script.name in own["source_line"]
