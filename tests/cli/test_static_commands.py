"""`devices --known`, `occupancy` and `suggest`."""

import io
import subprocess
import sys

import pytest

from launchcfg import Kernel, explain, known_devices, occupancy, suggest
from launchcfg.cli.counts import parse_extents
from launchcfg.cli.flags import parse_sizes
from launchcfg.model.printable import printable
from tests.support.command_line import launchcfg
from tests.support.oracles import ROOT

EXAMPLES = ROOT / "examples"
CUBIN = EXAMPLES / "vcopy.cubin"
HSACO = EXAMPLES / "vcopy.hsaco"


@pytest.mark.parametrize("text", ["1048576", "1_048_576", "2^20", "2**20", " 1.048576e6 "])
def test_n_is_typed_in_many_ways(text):
    assert parse_extents(text, "n") == 2**20


def test_extents_and_lists():
    assert parse_extents("1920x1080", "n") == (1920, 1080)
    assert parse_extents("2^8 X max(2, 3) x 1e2", "n") == (256, 3, 100)
    assert parse_sizes("16x16, 32x8,min(64,128)") == [(16, 16), (32, 8), 64]


@pytest.mark.parametrize("file", ["vcopy.hsaco", "vcopy.cubin", "vcopy.zebin"])
def test_suggest_answers_as_the_library_does(file):
    document = launchcfg("suggest", EXAMPLES / file, "-n", "1e6", "--json").document
    assert (document["threads"], document["blocks"]) == suggest(EXAMPLES / file, 10**6)
    assert (document["format"], document["version"]) == ("launchcfg.suggest", 1)


def test_suggest_takes_the_options():
    words = [
        "-t",
        "128,256",
        "--max-threads",
        "200",
        "--per-thread",
        "4",
        "--shared",
        "512*threads",
    ]
    outcome = launchcfg("suggest", CUBIN, "-n", "2^20", "-d", "h100", *words, "--explain", "--json")
    document = outcome.document
    assert (document["threads"], document["blocks"], document["shared_bytes"]) == (128, 2048, 65536)
    assert document["needs_shared_opt_in"] is True
    assert [each["threads"] for each in document["candidates"]] == [128]
    assert "opt-in" in launchcfg("suggest", CUBIN, "-n", "2^20", *words).out


def test_source_is_compiled_with_its_flags(tmp_path):
    source = tmp_path / "bounded.cu"
    source.write_text("__global__ __launch_bounds__(BOUND) void k(int* p) { p[threadIdx.x] = 1; }")
    document = launchcfg("occupancy", source, "-d", "h100", "-DBOUND=96", "--json").document
    assert document["kernel"]["max_threads"] == 96


def test_occupancy_from_typed_figures():
    words = ["occupancy", "-d", "a100", "--registers", "92", "--static-shared", "2^12"]
    rows = launchcfg(*words, "--json").document["occupancy"]
    kernel = Kernel(registers=92, shared_bytes=4096)
    assert [(row["threads"], row["blocks"]) for row in rows] == [
        (threads, occupancy(kernel, threads, device="a100").blocks)
        for threads in range(32, 1025, 32)
    ]
    assert "224 2 14 22% #### registers" in " ".join(launchcfg(*words).out.split())


def test_typed_figures_replace_a_files_own():
    outcome = launchcfg("occupancy", HSACO, "--registers", "256", "-t", "1024")
    assert outcome.status == 1
    assert "cannot launch" in outcome.out


def test_known_devices():
    listed = launchcfg("devices", "--known", "--json").document["devices"]
    assert [each["name"] for each in listed] == [device.name for device in known_devices()]


@pytest.mark.parametrize(
    "words",
    [
        ["devices", "--known"],
        ["devices"],
        ["occupancy", HSACO, "--shared", "100*threads"],
        ["occupancy", "-d", "RX 7900 XTX", "--registers", "200", "--scalar-registers", "90"],
        ["suggest", CUBIN, "-n", "1920x1080", "--explain"],
    ],
)
def test_output_fits_80_columns(words):
    outcome = launchcfg(*words)
    assert outcome.status == 0
    assert 0 < max(map(len, outcome.out.splitlines())) <= 80


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ([], 2, "COMMAND"),
        (["suggest", CUBIN], 2, "-n"),
        (["suggest", CUBIN, "-n", "-5"], 2, "at least 0"),
        (["suggest", CUBIN, "-n", "1.5"], 2, "whole number"),
        (["suggest", CUBIN, "-n", "0x100"], 2, "hexadecimal"),
        (["suggest", CUBIN, "-n", "8", "-d", "h10"], 2, "H100"),
        (["suggest", CUBIN, "-n", "8", "-d", "MI300X"], 2, "gfx942"),
        (["suggest", CUBIN, "-n", "8", "-k", "vcpy"], 2, "vcopy"),
        (["suggest", CUBIN, "-n", "8", "-DX=1"], 2, "compiled already"),
        (["suggest", CUBIN, "-n", "8", "--units", "4"], 2, "-d"),
        (["suggest", "absent.cubin", "-n", "8"], 2, "absent.cubin"),
        (["suggest", HSACO, "-n", "2^40"], 1, "4294967295"),
        (["suggest", CUBIN, "-n", "8", "-d", "cuda:99"], 3, "cuda:99"),
        (["occupancy", "-d", "h100"], 2, "--registers"),
    ],
)
def test_a_failure_is_one_message_and_a_status(words, status, cause):
    outcome = launchcfg(*words, "--json")
    assert (outcome.status, outcome.out) == (status, "")
    assert outcome.err.startswith("launchcfg: ")
    assert cause in outcome.err


def test_control_characters_are_spelt_out():
    assert printable("a\x1b[2J\n\u202e\N{GREEK SMALL LETTER PI}") == (
        "a\\x1b[2J\\n\\u202e\N{GREEK SMALL LETTER PI}"
    )


def test_an_architecture_is_titled_with_the_product_that_it_stands_for():
    words = "occupancy", "--registers", 32, "-t", 64, "-d", "gfx90a"
    assert "gfx90a (110 CUs as on MI250X), as asked" in launchcfg(*words).out
    assert "gfx90a (104 CUs), as asked" in launchcfg(*words, "--units", 104).out
    assert launchcfg(*words, "--json").document["device"]["stands_for"] == "MI250X"


@pytest.mark.parametrize("command", [("inspect",), ("occupancy",), ("suggest", "-n", 1)])
def test_errors_name_standard_input(monkeypatch, command):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"\x7fELF")))
    assert launchcfg(*command, "-").err.startswith("launchcfg: standard input: truncated")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize(
    ("redirect", "status", "message"),
    [(">/dev/full", 2, "launchcfg: cannot write: No space left on device\n"), (">&-", 0, "")],
)
def test_output_that_cannot_be_written_gives_no_traceback(redirect, status, message):
    command = ["sh", "-c", f'"$0" -m launchcfg devices --known {redirect}', sys.executable]
    outcome = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (outcome.returncode, outcome.stderr) == (status, message)


def test_the_resources_name_a_cluster():
    text = str(explain(Kernel(target="sm_90", cluster=4), 1000))
    assert "resources  clusters of 4x1x1 blocks" in text
