"""Programs written against a release keep working, and what it stored still opens."""

import json
from pathlib import Path

import pytest

from launchcfg import Tuner, explain, get_device, load
from tests.support import surface
from tests.support.fixtures import EXAMPLES
from tests.support.started_cuda import started_cuda  # noqa: F401 (a fixture)

HERE = Path(__file__).parent


@pytest.mark.filterwarnings("ignore::launchcfg.LaunchcfgWarning")
@pytest.mark.parametrize("recorded", sorted(HERE.glob("surface-*.txt")), ids=lambda path: path.stem)
def test_nothing_that_was_released_is_gone_or_changed(recorded, monkeypatch):
    monkeypatch.setenv("LAUNCHCFG_CACHE_DIR", str(surface.STORE_SAMPLE))
    present = {*surface.python_lines(), *surface.flag_lines(), *surface.json_lines()}
    assert [line for line in recorded.read_text().splitlines() if line not in present] == []


def test_a_device_file_of_version_1_opens_whole(monkeypatch):
    monkeypatch.setenv("LAUNCHCFG_DEVICES", str(HERE / "devices-v1.toml"))
    prototype, partition = get_device("proto"), get_device("A100 3g.20gb")
    assert (prototype.name, prototype.target, prototype.units) == ("Prototype 1", "gfx960", 200)
    assert prototype.architecture.max_shared_bytes == 204800
    assert (partition.target, partition.units) == ("sm_80", 42)


def test_a_tuners_timings_keep_every_field_of_version_1(cuda):
    recorded = json.loads((HERE / "timings-v1.json").read_text())
    (sample,) = recorded["ranges"]
    times = {trial["threads"]: trial["median_us"] for trial in sample["trials"]}
    tuner = Tuner(load(EXAMPLES / "vcopy.cubin"), threads=sorted(times))
    for _ in range(100):
        with tuner.launch(sample["n"]) as (threads, _):
            cuda.launch(times[threads])
    timings = json.loads(json.dumps(tuner.timings()))
    assert set(surface.paths("", recorded)) <= set(surface.paths("", timings))
    assert (timings["version"], timings["ranges"][0]["threads"]) == (1, sample["threads"])


@pytest.mark.filterwarnings("ignore::launchcfg.LaunchcfgWarning")
def test_a_winner_that_was_stored_under_a_sorted_shape_serves_that_shape_alone(monkeypatch):
    monkeypatch.setenv("LAUNCHCFG_CACHE_DIR", str(HERE / "store-v1-shape"))
    asked = EXAMPLES / "vcopy.cubin", (1024, 1024)
    assert explain(*asked, device="h100", threads=(32, 8), tuned=True).basis == "measured"
    assert explain(*asked, device="h100", threads=(8, 32), tuned=True).basis == "predicted"
