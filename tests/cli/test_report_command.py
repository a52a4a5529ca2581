import csv
import dataclasses
import io
import json
import os
import subprocess
import sys

import jsonschema
import pytest

from launchcfg import Sweep
from tests.support.command_line import launchcfg
from tests.support.made_up_sweeps import KERNEL, made_up, saved
from tests.support.oracles import ROOT, TOOLS, need_path

BINARY = ROOT / "examples" / "vcopy.hsaco"
EVERY_STATUS = {
    32: 2.0,
    64: "differs",
    96: "out_of_bounds",
    128: "refused",
    160: "crashed",
    192: "timeout",
}


@pytest.fixture
def result(tmp_path):
    return saved(made_up(suggested=512), tmp_path / "result.json")


def refusal(*words):
    outcome = launchcfg("report", *words)
    assert (outcome.status, outcome.out) == (2, "")
    assert outcome.err.count("\n") == 1
    return outcome.err


def test_without_an_output_it_prints_the_sweeps_table(result):
    table = str(Sweep.load(result))
    assert launchcfg("report", result) == (0, table + "\n", "")
    assert launchcfg("report", result, result).out.count(f"== {result}\n{table}") == 2


def test_a_result_is_known_by_its_content_however_it_was_saved(result, tmp_path):
    resaved = tmp_path / "result"
    resaved.write_text("\n" + result.read_text(), encoding="utf-16")
    assert launchcfg("report", resaved) == launchcfg("report", result)


def test_json_has_the_result_and_its_verdict(result):
    printed = launchcfg("report", result, "--json").document
    assert (printed["format"], printed["version"]) == ("launchcfg.report", 1)
    (only,) = printed["results"]
    assert only["trials"] == json.loads(result.read_text())["trials"]
    assert (only["gain_over_suggested"], only["gain_over_classic"]) == (1.2, 1.5)


def test_the_page_compares_results(result, tmp_path):
    other = saved(made_up({64: 30.0, 256: 25.0}, device="h200"), tmp_path / "other.json")
    page = tmp_path / "page.html"
    assert launchcfg("report", other, result, "-o", page, "--json").document["output"] == str(page)
    text = page.read_text(encoding="utf-8")
    verdict = text[text.index("<body>") : text.index("<svg")]
    for words in ("H100 SXM</span> is fastest, at 2.50 times", "1.20\u00d7", "1.50\u00d7"):
        assert words in verdict
    assert "://" not in text


def test_a_binary_gives_the_occupancy_part_alone():
    words = (BINARY, "-d", "MI250X", "--shared", "20000")
    (only,) = launchcfg("report", *words, "-t", "256", "--json").document["results"]
    assert only["occupancy"] == launchcfg("occupancy", *words, "--json").document["occupancy"]
    assert only["threads"] == 256
    assert only["over_shared_bytes"][:2] == [[0, 1.0], [8193, 0.875]]
    assert "blocks/CU" in launchcfg("report", *words).out


def test_csv_has_a_row_for_each_trial_and_no_formula(result, tmp_path):
    named = made_up({(32, 8): 1.5}, n=(64, 64), kernel=dataclasses.replace(KERNEL, name='=1+1,"\n'))
    other, exported = saved(named, tmp_path / "other.json"), tmp_path / "trials.CSV"
    assert launchcfg("report", result, other, "-o", exported).status == 0
    assert launchcfg("report", result, other, "--csv").out == exported.read_text()
    *rows, last = csv.DictReader(io.StringIO(exported.read_text()))
    assert [(row["threads"], row["status"], row["median_us"]) for row in rows] == [
        (str(trial.threads), trial.status, str(trial.median_us or ""))
        for trial in Sweep.load(result).trials
    ]
    marks = ("best", "tie", "suggested", "classic")
    marked = {mark: [row["threads"] for row in rows if row[mark] == "1"] for mark in marks}
    assert marked == {"best": ["256"], "tie": ["128"], "suggested": ["512"], "classic": ["768"]}
    assert (last["kernel"], last["threads"], last["threads_y"]) == ("'=1+1,\"\\n", "32x8", "8")


def test_t4_is_valid_by_kernel_tuners_schema(tmp_path):
    shipped = TOOLS / "kernel-tuner/kernel_tuner/schema/T4/1.0.0/results-schema.json"
    schema = json.loads(need_path(shipped).read_text())
    failing = saved(made_up(EVERY_STATUS), tmp_path / "result.json")
    for path in (*(ROOT / "examples" / "results").glob("*.json"), failing):
        exported = launchcfg("report", path, "--t4").document
        jsonschema.validate(exported, schema)
        assert len(exported["results"]) == len(Sweep.load(path).trials)
    exported["results"][0]["invalidity"] = "ok"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(exported, schema)


def test_t4_is_in_milliseconds_and_only_sound_trials_are_correct(tmp_path):
    exported = tmp_path / "t4.json"
    launchcfg("report", saved(made_up(EVERY_STATUS), tmp_path / "r.json"), "--t4", "-o", exported)
    sound, *failed = json.loads(exported.read_text())["results"]
    assert sound["configuration"] == {"block_size_x": 32}
    assert sound["measurements"][0] == {"name": "time", "value": 0.002, "unit": "ms"}
    assert sound["times"]["runtimes"] == pytest.approx([0.00194, 0.002, 0.00208])
    assert (sound["invalidity"], sound["correctness"]) == ("correct", 1)
    reasons = ["correctness", "correctness", "constraints", "runtime", "timeout"]
    assert [(each["invalidity"], each["correctness"]) for each in failed] == [
        (r, 0) for r in reasons
    ]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda text: text[: len(text) // 2], "is damaged"),
        (lambda text: "", "is damaged"),
        (lambda text: "[]", "is no sweep result"),
        (lambda text: text.replace('"version": 1', '"version": 99'), "version 99"),
        (lambda text: text.replace('"median_us": 10.0', '"median_us": NaN'), "median_us"),
        (lambda text: text.replace('"trials"', '"trails"'), "`trials` is missing"),
    ],
)
def test_a_damaged_or_newer_result_is_refused_and_the_old_page_stays(result, spoil, words):
    result.write_text(spoil(result.read_text()))
    page = result.with_suffix(".html")
    page.write_text("old")
    message = refusal(result, "-o", page)
    assert words in message
    assert str(result) in message
    assert page.read_text() == "old"


def test_an_input_is_never_overwritten(result, tmp_path):
    before = result.read_bytes()
    (tmp_path / "soft.html").symlink_to(result)
    (tmp_path / "hard.csv").hardlink_to(result)
    for name in ("result.json", "soft.html", "hard.csv"):
        assert "would overwrite the input" in refusal(result, "--t4", "-o", tmp_path / name)
    assert result.read_bytes() == before


def test_a_failed_write_leaves_the_old_file_and_nothing_else(result, tmp_path, monkeypatch):
    def disk_is_full(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "out.csv").write_text("old")
    monkeypatch.setattr(os, "fsync", disk_is_full)
    assert "No space left" in refusal(result, "-o", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "old"
    assert sorted(os.listdir(tmp_path)) == ["out.csv", "result.json"]


def test_requests_that_make_no_sense_are_refused(result, tmp_path):
    assert "cannot read" in refusal(tmp_path / "missing.json")
    assert "name a file" in refusal(result, "-o", tmp_path)
    assert "cannot write" in refusal(result, "-o", tmp_path / "missing" / "out.csv")
    assert "--t4" in refusal(result, "-o", tmp_path / "out.json")
    assert "one sweep" in refusal(result, result, "--t4")
    assert "add -o" in refusal(result, "--csv", "--json")
    assert "-d is for a binary" in refusal(result, "-d", "h100")
    assert "not both" in refusal(result, BINARY)
    assert "no times to export" in refusal(BINARY, "-d", "MI250X", "--csv")
    assert "at most 10" in refusal(*[result] * 11, "-o", tmp_path / "out.html")
    assert os.listdir(tmp_path) == ["result.json"]


def without(modules, *words, piped=None):
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({modules!r}));"
        "from launchcfg.cli.main import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", script, "report", *words]
    return subprocess.run(command, input=piped, capture_output=True, text=True, check=False)


def test_it_needs_no_gpu_software_and_only_the_page_needs_matplotlib(result, tmp_path):
    gpu = ["cuda", "hip", "pyopencl", "scipy"]
    base = [*gpu, "numpy", "matplotlib"]
    page = tmp_path / "page.html"
    for words in ([result], [result, "--csv"], [result, "--t4"], [BINARY, "-d", "MI250X"]):
        assert without(base, *words).stdout == launchcfg("report", *words).out != ""
    assert without(base, "-", piped=result.read_text()).stdout == launchcfg("report", result).out
    refused = without(base, result, "-o", page)
    assert (refused.returncode, refused.stderr.count("\n"), page.exists()) == (2, 1, False)
    assert "[report]" in refused.stderr
    assert without(gpu, result, "-o", page).returncode == 0
    assert "<svg" in page.read_text(encoding="utf-8")
