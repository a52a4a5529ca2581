"""Reports of a recorded search: 14 trials of a tiled product on PoCL."""

import dataclasses
import json
import os
import shutil
from pathlib import Path

import pytest

from launchcfg import Sweep, get_device
from launchcfg.reports.exports import results_csv
from launchcfg.reports.launch_code import launch_code
from launchcfg.sweeps.journal import Journal
from tests.support.oracles import ROOT, need_module

RELEASED = ROOT / "tests" / "released"
FOUND = Sweep.load(RELEASED / "sweep-v2.json")


def test_an_effect_is_the_fastest_time_at_each_value():
    need_module("matplotlib")
    from launchcfg.reports.parameter_effects import effects_of

    effects = effects_of(FOUND._result)
    assert [each.name for each in effects] == ["ROWS", "BX", "BY", "COLS", "STEP"]
    assert effects[0].relative_times == pytest.approx(
        {"4": 1, "1": 94.80 / 54.99, "2": 302.0 / 54.99}, rel=1e-3
    )


def test_a_parameter_is_text_in_the_page_and_the_table_whatever_a_file_calls_it(tmp_path):
    need_module("matplotlib")
    from launchcfg.reports.sweep_page import sweep_page

    text = (RELEASED / "sweep-v2.json").read_text()
    (tmp_path / "r.json").write_text(text.replace("ROWS", json.dumps("<i>$\\x$\x1b")[1:-1]))
    found = Sweep.load(tmp_path / "r.json")
    page = sweep_page([found._result], ["r.json"])
    assert "&lt;i&gt;$" in page and "<i>" not in page
    assert "\x1b" not in page + str(found)


def test_a_parameter_never_takes_the_name_of_another_column():
    trials = [dataclasses.replace(FOUND.trials[0], parameters={"status": 1, "TILE": 8})]
    header, row = results_csv([dataclasses.replace(FOUND._result, trials=trials)]).splitlines()
    assert header.endswith(",parameter status,TILE") and row.endswith(",1,8")


def test_the_lines_to_paste_have_a_register_cap_that_is_no_flag():
    best = dataclasses.replace(FOUND._result.best, parameters={"max_registers": 48})
    result = dataclasses.replace(FOUND._result, best=best, device=get_device("gfx90a"))
    assert "with __attribute__((amdgpu_num_vgpr(24)))" in launch_code(result)["HIP"]


def test_a_journal_of_version_1_opens_whole():
    folder = Path(os.environ["LAUNCHCFG_CACHE_DIR"], "unfinished")
    folder.mkdir()
    shutil.copy(RELEASED / "journal-v1.jsonl", folder / "key.jsonl")
    assert Journal("key").read(FOUND.device) == {7: FOUND.trials[0]}
