import csv
import io
import subprocess
import sys

import pytest

from launchcfg import kernels, launch_configuration, occupancy
from tests.support.build_logs import LOGS, ptxas_log
from tests.support.command_line import launchcfg
from tests.support.fixtures import EXAMPLES, FIXTURES, all_fixtures
from tests.support.oracles import need_module

CUBIN = FIXTURES / "nvidia/sm_90.cubin"
HSACO = FIXTURES / "amd/gfx90a-v6.hsaco"


def listed(*words, field="demangled_name"):
    outcome = launchcfg("inspect", *words, "--json")
    assert outcome.status == 0, outcome.err
    return [kernel[field] for kernel in outcome.document["kernels"]]


def rows_of(*words):
    return list(csv.DictReader(io.StringIO(launchcfg("inspect", *words, "--csv").out)))


@pytest.mark.parametrize("path", all_fixtures(), ids=lambda path: path.name)
def test_every_file_fits_80_columns_or_is_refused_in_one_message(path):
    outcome = launchcfg("inspect", path)
    if outcome.status:
        assert outcome.status == 2 and not outcome.out and outcome.err.count("\n") == 1
    else:
        assert max(map(len, outcome.out.splitlines())) <= 80


@pytest.mark.parametrize("path", [CUBIN, HSACO, FIXTURES / "intel/gen9.bin"])
def test_json_and_csv_have_the_figures_that_python_gives(path):
    records = launchcfg("inspect", path, "--json").document["kernels"]
    for kernel, record, row in zip(kernels(path), records, rows_of(path), strict=True):
        best = launch_configuration(kernel).occupancy
        assert record["name"] == row["name"] == kernel.name
        assert record["registers"] == int(row["registers"]) == kernel.registers
        assert [each["size_bytes"] for each in record["parameters"]] == [
            each.size_bytes for each in kernel.parameters
        ]
        assert record["occupancy"]["fraction"] == float(row["occupancy"]) == best.fraction
        assert record["occupancy"]["threads"] == int(row["threads"]) == best.threads
        assert record["occupancy"]["limiters"] == row["limiters"].split() == list(best.limiters)


def test_parameters_take_their_types_from_the_signature():
    out = launchcfg("inspect", FIXTURES / "nvidia/sm_90.cubin", "-k", "scale<double>").out
    assert [line.split()[3:5] for line in out.splitlines()[-2:]] == [
        ["buffer", "double*"],
        ["value", "double"],
    ]


def test_one_kernel_shows_its_fields_and_parameters():
    out = " ".join(launchcfg("inspect", FIXTURES / "amd/gfx906-v3.hsaco").out.split())
    for fact in ("scalar registers 7", "required threads 16x4x1", "2 16 16 value float4 factor"):
        assert fact in out
    out = " ".join(launchcfg("inspect", FIXTURES / "amd/plain.hipfb").out.split())
    assert "wavefront size 32 on gfx11-generic, gfx1100; 64 on gfx90a:xnack+" in out


def test_a_device_picks_builds_and_the_block_flags_apply():
    assert listed(EXAMPLES / "vcopy.fatbin", "-d", "rtx 4090", field="target") == ["sm_86"]
    (found,) = listed(CUBIN, "-k", "tile", "-t", "64", "--shared", "300*threads", field="occupancy")
    (tile,) = (kernel for kernel in kernels(CUBIN) if kernel.name == "tile")
    assert found["fraction"] == occupancy(tile, 64, shared=19200).fraction < 0.5
    assert "no launch" in launchcfg("inspect", CUBIN, "-t", "256").out  # `bounded` takes 192.


@pytest.mark.parametrize(
    ("patterns", "count"),
    [
        (["scale"], 2),
        (["scale<float>"], 1),
        (["scale<f*"], 1),
        (["blas::*"], 2),
        (["fill(int*)"], 1),
        (["_Z4fillPf"], 1),
        (["BOUND"], 1),
        (["?ile", "fill"], 3),
        (["[st]*"], 4),
    ],
)
def test_patterns(patterns, count):
    assert len(listed(CUBIN, *(f"-k{pattern}" for pattern in patterns))) == count


def test_a_whole_name_does_not_match_longer_ones(tmp_path):
    log = ptxas_log(tmp_path, copy={}, copy_v2={})
    assert listed(log, "-k", "copy") == ["copy"]
    assert listed(log, "-k", "cop") == ["copy", "copy_v2"]


def test_a_pattern_that_matches_nothing_offers_near_names():
    outcome = launchcfg("inspect", CUBIN, "-k", "tile", "-k", "scael")
    assert outcome.status == 2 and "Did you mean scale" in outcome.err


def test_repeated_names_are_numbered_as_k_takes_them():
    program = FIXTURES / "nvidia/program"
    assert "step#2" in launchcfg("inspect", program).out
    assert listed(program, "-k", "step#2", field="shared_bytes") == [256, 256]


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        (["registers"], "cabd"),
        (["registers", "--reverse"], "dbac"),
        (["scratch"], "bcad"),
        (["shared"], "acbd"),
        (["occupancy"], "acbd"),
        (["name"], "abcd"),
    ],
)
def test_sorting_puts_the_worst_first(tmp_path, order, expected):
    log = ptxas_log(
        tmp_path,
        c={"registers": 128, "shared": 8},
        a={"registers": 40, "shared": 48000},
        b={"registers": 20, "scratch": 8},
        d={"registers": 8, "target": "sm_990"},
    )
    assert "".join(listed(log, "-t", "32", "--sort", *order)) == expected


def test_an_unknown_target_is_listed_with_a_clear_word(tmp_path):
    log = ptxas_log(tmp_path, known={}, future={"target": "sm_990"})
    outcome = launchcfg("inspect", log)
    assert outcome.status == 0 and "sm_990 is not in the tables" in outcome.out
    assert listed(log, field="no_occupancy_reason") == [None, "sm_990 is not in the tables"]


def test_remarks_need_an_amd_device_for_occupancy():
    log = LOGS / "gfx90a-v6.log"
    assert "name a device" in " ".join(launchcfg("inspect", log).out.split())
    assert "is built for an AMD GPU, but H100" in launchcfg("inspect", log, "-d", "h100").err
    assert all(listed(log, "-d", "MI210", field="occupancy"))


@pytest.mark.parametrize("name", ["=cmd|'/c calc'!A1", "\t=1+1", '@a\x07\x9b2J,"b"', "w" * 900])
def test_a_name_stays_text(tmp_path, name):
    content = (FIXTURES / "logs/gfx906-v3.s").read_text()
    quoted = name.encode("unicode_escape").decode().replace('"', '\\"')
    metadata = content[content.index("\t.amdgpu_metadata") :]
    path = tmp_path / "named.s"
    path.write_text(content.split("\n\t.p")[0] + "\n" + metadata.replace("reqd.kd", f'"{quoted}"'))
    both = tmp_path / "both.s"
    both.write_text(path.read_text() + content)

    assert listed(path, field="name") == [name]
    for file in (path, both):
        lines = launchcfg("inspect", file).out.split("\n")
        assert all(line.isprintable() and len(line) <= 80 for line in lines)
    (row,) = rows_of(path)
    assert all(cell.isprintable() and cell[:1] not in set("=+-@") for cell in row.values())


def test_damage_is_a_warning_and_the_rest_is_listed(tmp_path):
    log = ptxas_log(tmp_path, whole={})
    log.write_text(log.read_text() + "ptxas info : Compiling entry function 'cut' for 'sm_80'\n")
    outcome = launchcfg("inspect", log, "--json")
    assert outcome.status == 0 and "'cut'" in outcome.err
    assert len(outcome.document["kernels"]) == len(outcome.document["problems"]) == 1


def test_source_takes_compiler_flags_and_template_names(tmp_path):
    need_module("cuda.bindings.nvrtc")
    source = tmp_path / "k.cu"
    source.write_text(
        "template <int N> __global__ void k(float* p) {"
        " __shared__ float s[N * TILE]; s[threadIdx.x] = *p; __syncthreads(); *p = s[1]; }"
    )
    words = (source, "-d", "a100", "-DTILE=16", "-k", "k<2>", "-k", "k<4>")
    assert listed(*words, field="shared_bytes") == [128, 256]
    assert "compiled already" in launchcfg("inspect", CUBIN, "-DTILE=16").err


@pytest.mark.parametrize(
    "words",
    [
        ("inspect",),
        ("occupancy", "-k", "tile", "-d", "h100"),
        ("suggest", "-k", "tile", "-n", "1e6", "-d", "h100"),
        ("check", "-k", "tile", "--no-scratch"),
    ],
)
def test_a_dash_is_standard_input(words, monkeypatch):
    log = LOGS / "sm_90.log"
    piped = io.BytesIO(log.read_text().encode("utf-16"))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped))
    assert launchcfg(*words, "-") == launchcfg(*words, log)
    assert "2>&1" in launchcfg(*words, "-").err


def test_listing_starts_no_driver_and_loads_nothing_heavy():
    script = (
        "import sys; from launchcfg.cli.main import main; main(['inspect', sys.argv[1]]);"
        "heavy = ('numpy', 'rich', 'ctypes', 'launchcfg.runtimes', 'launchcfg.compilers');"
        "sys.exit(str([name for name in heavy if name in sys.modules]))"
    )
    done = subprocess.run([sys.executable, "-c", script, CUBIN], capture_output=True, text=True)
    assert done.stderr.strip() == "[]"
