"""What the command says when it cannot sweep. tests/tuning has the sweeps themselves."""

import shlex

import pytest

from tests.support.command_line import launchcfg
from tests.support.oracles import ROOT

VCOPY = ROOT / "examples" / "vcopy.hsaco"


def test_with_no_matching_gpu_it_gives_a_suggest_line_that_works(monkeypatch):
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "-1")
    done = launchcfg("sweep", VCOPY, "-n", "1e6", "--max-threads", 128, "--json")
    assert (done.status, done.out) == (3, "")
    assert "hip:" in done.err
    _, *words = shlex.split(done.err.splitlines()[-1])
    assert launchcfg(*words, "--json").document["threads"] <= 128


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-n", "0"], "nothing to time"),
        (["--timeout", "0"], "timeout must be above 0"),
        (["--tolerance", "2"], "at most 1"),
        (["--bytes", "8*threads"], "arithmetic in n"),
        (["--expect", "out.npy"], "--expect is written like"),
        (["-o", "absent/r.json"], "there is no folder"),
        (["-o", VCOPY], "would overwrite the input"),
        (["-d", "cuda:x"], "written cuda:0"),
        (["-DA=1"], "compiled already"),
    ],
)
def test_bad_flags_are_refused_before_a_device_is_sought(flags, message):
    done = launchcfg("sweep", VCOPY, *flags)
    assert done.status == 2
    assert message in done.err
