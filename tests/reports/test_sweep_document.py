import contextlib
import json
import os
from pathlib import Path

import pytest

from launchcfg import InputError, Sweep

SAMPLE = Path(__file__).parents[1] / "released" / "sweep-v1.json"


def places(value):
    """Every container in a document with each of its keys, but only the start of a long list."""
    for key in value if isinstance(value, dict) else range(min(len(value), 2)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.parametrize("sample", [SAMPLE, SAMPLE.with_name("sweep-v2.json")], ids=["1", "2"])
def test_each_version_is_read_and_written_back_unchanged(tmp_path, sample):
    Sweep.load(sample).save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(sample.read_text())
    assert os.listdir(tmp_path) == ["again.json"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_result_that_a_shell_redirected_is_read(tmp_path, encoding):
    (tmp_path / "r.json").write_text(SAMPLE.read_text(), encoding, newline="\r\n")
    assert Sweep.load(tmp_path / "r.json").trials == Sweep.load(SAMPLE).trials


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: "[]", "no sweep result"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "version 3.*upgrade"),
        (lambda text: text.replace('"ok"', '"fine"'), r"trials\[0\].status"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, change, message):
    (tmp_path / "r.json").write_text(change(SAMPLE.read_text()))
    with pytest.raises(InputError, match=message):
        Sweep.load(tmp_path / "r.json")


def test_any_one_wrong_field_is_refused_or_harmless(tmp_path):
    document = json.loads(SAMPLE.read_text())
    keep = [document[name]["threads"] for name in ("best", "suggested")]
    document["trials"] = [trial for trial in document["trials"] if trial["threads"] in keep]
    document["ties"] = []
    for container, key in list(places(document)):
        right = container[key]
        for container[key] in (None, 0, -1, float("nan"), "x", [], {}):
            (tmp_path / "r.json").write_text(json.dumps(document))
            with contextlib.suppress(InputError):
                assert "best" in str(Sweep.load(tmp_path / "r.json"))
        container[key] = right


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "r.json").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        Sweep.load(SAMPLE).save(tmp_path / "r.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
