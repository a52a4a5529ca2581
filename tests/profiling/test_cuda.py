"""The CUDA tracer under NVIDIA's own structures, and its replay, on stand-ins for the driver."""

import csv
import html
import json
import shutil
import signal
import sys
from dataclasses import replace

import pytest

from launchcfg import Profile, load
from launchcfg.reports.profile_page import profile_page
from launchcfg.reports.profile_text import profile_csv
from launchcfg.runtimes.cupti import PASSES, Cupti
from tests.support.fixtures import EXAMPLES
from tests.support.oracles import CUDA_WHEELS, ROOT, need_module, need_path
from tests.support.profiling import PROGRAMS, built, command

SCRIPT = """import ctypes, os, sys
library, cubin, mode = sys.argv[1:]
code = open(cubin, "rb").read()
ctypes.CDLL(library).program(code, ctypes.c_size_t(len(code)), mode.encode())
{"abort": os.abort, "_exit": lambda: os._exit(0)}.get(mode, int)()
"""


@pytest.fixture
def program(tmp_path):
    """A function from a mode to a command."""
    need_path(CUDA_WHEELS / "include" / "cupti.h")
    flags = "-shared", "-cudart=none", "-Xcompiler=-fPIC,-w", "-Xlinker=-soname,libcuda.so.1"
    source = f"-I{CUDA_WHEELS}/include", PROGRAMS / "cuda_stand_in.c"
    library = built("cuda-program.so", "nvcc", *flags, *source)
    # The tracer looks for CUPTI under CUDA_HOME first.
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "libcupti.so.13").symlink_to(library)
    (script := tmp_path / "app.py").write_text(SCRIPT)
    return lambda mode, cubin=EXAMPLES / "vcopy.cubin": (
        (sys.executable, script, library, cubin, mode)
    )


@pytest.mark.parametrize(
    "mode, status", [("exit", 0), ("_exit", 0), ("abort", 128 + signal.SIGABRT)]
)
def test_the_trace_is_whole_however_the_process_ends(program, tmp_path, mode, status):
    outcome = command("profile", "--trace-only", "--json", *program(mode), CUDA_HOME=tmp_path)
    fields = "count", "threads", "blocks", "total_us", "occupancy"
    found = [tuple(map(each.get, fields)) for each in outcome.document["launches"]]
    assert found == [(4, 256, 16, 12, 1), (2, 64, 64, 6, 1), (1, 256, 16, 3, 1)]
    assert outcome.document["launches"][0]["source_line"].endswith("app.py:4")
    assert outcome.document["copies"] == {
        "to_device_bytes": 16384,
        "to_device_us": 7,
        "to_host_bytes": 0,
        "to_host_us": 0,
    }
    assert (outcome.status, outcome.document["device"]["target"]) == (status, "sm_90")


@pytest.fixture
def settings(tmp_path):
    """For a worker that replays on the sweep's stand-in for the driver."""
    need_module("cuda.bindings")
    source = ROOT / "tests" / "runtimes" / "libcuda_stand_in.c"
    driver = built("libcuda.so.1", "cc", "-shared", "-fPIC", "-w", source)
    return {"CUDA_HOME": tmp_path, "LD_LIBRARY_PATH": driver.parent}


def test_a_launch_is_replayed_changed_and_confirmed(program, settings, tmp_path):
    folder = tmp_path / "profile"
    words = "profile", "--confirm", "--counters", "--json", "-o", folder
    outcome = command(*words, *program("exit"), **settings)
    plain, in_graph, cooperative = outcome.document["launches"]
    assert (plain["best"]["threads"], plain["best"]["blocks"]) == (192, 22)
    assert plain["held"] is None  # Its threads walk no rows.
    assert outcome.document["predicted_saving_us"] == pytest.approx(4, rel=0.01)
    assert outcome.document["measured_saving_us"] == pytest.approx(4)
    assert "only in graphs" in in_graph["reason"] and "cooperative" in cooperative["reason"]
    # This CUPTI has no counters, and the rest went on.
    assert ["counters" in text for text in outcome.document["warnings"]] == [True]
    # The allocation that no parameter points to is left out.
    assert max(path.stat().st_size for path in (folder / "snapshots").iterdir()) == 16384


def row_walk(tmp_path):
    """The stand-ins run it as a copy: only its machine code is read."""
    (source := tmp_path / "walk.cu").write_text("""
        extern "C" __global__ void vcopy(const float* in, float* out, int n) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            for (int j = 0; i < n && j < n % 64; j++) out[i] += in[i * 64 + j];
        }""")
    (cubin := tmp_path / "walk.cubin").write_bytes(load(source, device="h100").image.read())
    return cubin


def test_a_held_launch_is_reported_beside_the_best_and_never_applied(program, settings, tmp_path):
    folder, words = tmp_path / "profile", program("exit", row_walk(tmp_path))
    document = command("profile", "--confirm", "--json", "-o", folder, *words, **settings).document
    plain = document["launches"][0]
    assert (plain["best"]["threads"], plain["best"]["shared_bytes"]) == (192, 0)
    assert plain["held"] == {
        "threads": 256,
        "blocks": 16,
        "global_size": 4096,
        "shared_bytes": 3072,
        "needs_shared_opt_in": False,
        "resident_blocks": 2,
        "carveout_percent": 3,
        "gain": pytest.approx(3, rel=0.01),
    }
    savings = document["predicted_saving_us"], document["measured_saving_us"]
    assert savings == pytest.approx((4, 4), rel=0.01)

    saved = Profile.load(folder)
    assert saved.to_dict() == document
    assert "256 threads, held to 2 blocks an SM: 3.00x" in str(saved)
    for report in (str(saved), html.unescape(profile_page(saved))):
        assert "(vcopy, cudaFuncAttributePreferredSharedMemoryCarveout, 3);\n" in report
        assert "vcopy<<<16, 256, 3072>>>(...);" in report
    row = next(csv.DictReader(profile_csv(saved).splitlines()))
    assert (row["best_threads"], row["held_threads"], row["held_shared_bytes"]) == (
        ("192", "256", "3072")
    )

    alone = replace(saved.launches[0], best=None, gain=None, reason="no other size is faster")
    text = str(replace(saved, launches=(alone,)))
    assert "No block size alone is worth" in text and "<<<" in text and "Left as" not in text


def test_a_held_launch_that_skips_its_work_is_not_reported(program, settings, tmp_path):
    words = "profile", "--json", *program("exit", row_walk(tmp_path))
    plain = command(*words, **settings, STAND_IN_HELD_DOES_NOTHING=1).document["launches"][0]
    assert (plain["best"]["threads"], plain["held"]) == (192, None)


def test_a_folder_of_version_1_opens_whole_replays_and_applies(program, settings, tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "released" / "profile-v1", tmp_path / "profile")
    stored = json.loads((folder / "profile.json").read_text())
    opened = Profile.load(folder).to_dict()["launches"]
    assert opened == [{**each, "held": None} for each in stored["launches"]]
    again = command("profile", "--json", "-o", folder, **settings).document
    assert again["launches"][0]["best"] == stored["launches"][0]["best"]
    printed = command("run", folder, "--", *program("exit"), **settings).out.splitlines()
    assert printed == ["22 blocks of 192"] * 4 + ["16 blocks of 256"] + ["64 blocks of 64"] * 2


def test_a_full_disk_is_one_error_and_the_trace_stays(program, tmp_path):
    # Room for the trace and the code, in blocks of 512 bytes, but not for a buffer.
    limited = "sh", "-c", 'ulimit -f 24; exec "$@"', "sh", *program("exit")
    outcome = command("profile", "-o", tmp_path / "full", *limited, CUDA_HOME=tmp_path)
    assert outcome.status == 2 and "cannot write the profile" in outcome.err.splitlines()[-1]
    assert Profile.load(tmp_path / "full").launches[0].count == 4


def test_a_profiler_inside_the_program_is_named(program, tmp_path):
    outcome = command("profile", *program("profiled"), CUDA_HOME=tmp_path)
    assert outcome.status == 0 and "another profiler" in outcome.out


@pytest.mark.parametrize("chip", [b"TU104", b"GA100", b"AD102", b"GH100", b"GB202"])
def test_cupti_knows_the_metrics_and_needs_one_pass_for_each_list(chip):
    need_path(CUDA_WHEELS / "lib" / "libcupti.so.13")
    assert [Cupti(13000).passes(chip, metrics) for metrics in PASSES] == [1, 1]
