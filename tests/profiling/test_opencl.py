"""The whole flow on PoCL, from C and from pyopencl."""

import json
import shutil
import stat
import sys

import pytest

from launchcfg import Profile, profile
from tests.support.command_line import launchcfg
from tests.support.fixtures import EXAMPLES
from tests.support.oracles import need_module
from tests.support.profiling import PROGRAMS, by_kernel, command, line_of, opencl_program

N = 1 << 17


@pytest.fixture(scope="module")
def profiled(tmp_path_factory, tracer_cache):
    folder = tmp_path_factory.mktemp("profiles") / "traps"
    words = "profile", "--json", "--confirm", "-o", folder, "--", *opencl_program()
    outcome = command(*words, LAUNCHCFG_CACHE_DIR=tracer_cache)
    assert outcome.status == 0, outcome.err
    return folder, outcome


def test_the_trace_has_the_programs_own_counts_copies_and_lines(profiled):
    _, outcome = profiled
    launches = by_kernel(outcome.document)
    counts = {name: each["count"] for name, each in launches.items()}
    assert counts == {"scale": 5, "by_group": 2, "first_of_group": 2, "in_phases": 2}
    assert {(each["threads"], each["blocks"]) for each in launches.values()} == {(1, N)}
    assert sum(each["share"] for each in launches.values()) == pytest.approx(1)
    assert launches["scale"]["source_line"].endswith(line_of(PROGRAMS / "traps.c", "line of scale"))
    copies = outcome.document["copies"]
    assert (copies["to_device_bytes"], copies["to_host_bytes"]) == (6 * 4 * N, 2 * 4 * N)
    # The first run and the confirming one are heard.
    assert outcome.err.split().count("right") == 2


def test_a_faster_size_is_found_and_confirmed(profiled):
    _, outcome = profiled
    scale = by_kernel(outcome.document)["scale"]
    assert scale["best"]["threads"] * scale["best"]["blocks"] == N
    assert scale["reason"] is None and scale["measured_gain"] is not None
    saving_us = scale["total_us"] * (1 - 1 / scale["gain"])
    assert outcome.document["predicted_saving_us"] == pytest.approx(saving_us)


@pytest.mark.parametrize("kernel", ["by_group", "first_of_group", "in_phases"])
def test_a_size_that_is_right_only_by_luck_is_not_advised(profiled, kernel):
    launch = by_kernel(profiled[1].document)[kernel]
    assert launch["replayed"] and launch["best"] is None
    assert "output" in launch["reason"]


def test_the_folder_is_private_and_reads_back_whole(profiled):
    folder, outcome = profiled
    assert {stat.S_IMODE(e.stat().st_mode) for e in (folder, *folder.rglob("*"))} == {0o700, 0o600}
    assert Profile.load(folder).to_dict() == outcome.document
    text = launchcfg("report", folder).out
    assert text.startswith(f"at {line_of(PROGRAMS / 'traps.c', 'line of scale')}, 1 thread to ")


@pytest.mark.parametrize("mode, changed", [("once", ["scale"]), ("half", []), ("rebuilt", [])])
def test_run_changes_only_the_launch_that_was_checked(profiled, mode, changed):
    outcome = command("run", "--json", profiled[0], "--", *opencl_program(), mode)
    assert (outcome.status, outcome.err.split()[0]) == (0, "right")
    assert [each["kernel"] for each in outcome.document["changed"]] == changed
    assert ("none was changed" in outcome.err) == (not changed)


def test_run_really_launches_the_size_in_the_profile(profiled, tmp_path):
    document = json.loads(json.dumps(profiled[1].document))
    launches = by_kernel(document)
    launches["in_phases"] |= {"best": launches["scale"]["best"], "gain": 2.0}
    (tmp_path / "profile.json").write_text(json.dumps(document))
    assert command("run", tmp_path, "--", *opencl_program())[:2] == (1, "wrong\n")


def test_a_saved_profile_is_replayed_again_without_the_program(profiled, tmp_path):
    folder = shutil.copytree(profiled[0], tmp_path / "moved")
    again = profile(None, output=folder, kernels="scale")
    assert [each.kernel for each in again.winners] == ["scale"]
    assert again.measured_saving_us is None and Profile.load(folder) == again


@pytest.mark.parametrize("damage", ["cut", "removed", "index", "overwritten"])
def test_a_damaged_folder_is_one_error_and_stays_as_it_is(profiled, tmp_path, damage):
    folder = shutil.copytree(profiled[0], tmp_path / "damaged")
    largest = max((folder / "snapshots").iterdir(), key=lambda path: path.stat().st_size)
    target = folder / "snapshots" / "index.json" if damage == "index" else largest
    rest = b"x" * (target.stat().st_size - 100) if damage == "overwritten" else b""
    target.unlink() if damage == "removed" else target.write_bytes(target.read_bytes()[:100] + rest)
    outcome = launchcfg("profile", "-o", folder)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1) and "damaged" in outcome.err
    assert Profile.load(folder).to_dict() == profiled[1].document


def test_an_earlier_profile_in_the_folder_takes_none_of_the_limit(profiled, tmp_path):
    folder = shutil.copytree(profiled[0], tmp_path / "again")
    (folder / "snapshots" / ("0" * 32)).write_bytes(bytes(2 << 20))
    found = profile([*opencl_program(), "half"], output=folder, snapshot_limit=2 << 20)
    assert found.launches[0].replayed


def test_the_example_is_profiled_from_python(capfd):
    need_module("pyopencl")
    example = EXAMPLES / "opencl_program.py"
    found = profile([sys.executable, example], kernels=["brighten", "sum_tiles"], confirm=True)
    launches = {each.kernel: each for each in found.launches}
    assert found.winners == [launches["brighten"]] and found.measured_saving_us is not None
    assert launches["brighten"].source_line.endswith(line_of(example, "    brighten(queue"))
    assert launches["sum_tiles"].replayed and launches["sum_tiles"].best is None
    assert capfd.readouterr().out == "mean brightness 0.7504\n" * 2


PLANE = """
import numpy as np, pyopencl as cl
queue = cl.CommandQueue(context := cl.create_some_context(False))
kernel = cl.Program(context, '''kernel void fill(global int *out, global int *none, long2 by) {
    out[get_global_id(1) * 96 + get_global_id(0)] += none ? 0 : by.y; }''').build().fill
whole = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.zeros(2048, np.int32))
for offset in (None, (0, 1)):
    kernel(queue, (96, 5), None, whole[4096:], None, np.int64([1, 2]), global_offset=offset)
queue.finish()
"""


def test_the_drivers_own_block_a_sub_buffer_and_a_null_buffer_replay():
    need_module("pyopencl")
    plain, offset = sorted(
        profile([sys.executable, "-c", PLANE], kernels="fill").launches,
        key=lambda e: not e.replayed,
    )
    assert (plain.replayed, plain.threads, plain.blocks) == (True, None, None)
    assert plain.global_size == (96, 5) and "global offset" in offset.reason
