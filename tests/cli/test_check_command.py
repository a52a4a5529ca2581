import pytest

from tests.support.build_logs import LOGS, ptxas_log
from tests.support.command_line import launchcfg
from tests.support.fixtures import EXAMPLES, FIXTURES

CUBIN = FIXTURES / "nvidia/sm_90.cubin"
HSACO = FIXTURES / "amd/gfx90a-v6.hsaco"


def check(*words):
    """The exit status and the JSON, once it is seen that the text form ends the same way."""
    outcome = launchcfg("check", *words, "--json")
    text = launchcfg("check", *words)
    assert text.status == outcome.status
    assert max(map(len, text.out.splitlines()), default=0) <= 80
    if not outcome.out:
        return outcome.status, outcome.err
    assert outcome.document["passed"] == (outcome.status == 0)
    return outcome.status, outcome.document


def failed(*words):
    status, document = check(*words)
    assert status == (1 if document["failures"] else 0), document["errors"]
    return [failure["name"] for failure in document["failures"]]


@pytest.mark.parametrize(
    ("floor", "names"),
    [
        ("0.25", []),
        ("25.1%", ["padded"]),
        ("37.5 %", ["padded"]),
        (".5", ["padded", "matrix"]),
        ("1", ["padded", "matrix"]),
    ],
)
def test_the_floor(floor, names):
    assert failed(HSACO, "--min-occupancy", floor) == names


def test_a_failure_names_the_kernel_and_its_limiter():
    out = " ".join(launchcfg("check", HSACO, "--min-occupancy", "50%").out.split())
    assert "matrix for gfx90a:xnack- occupancy is 37.5%" in out and "registers (132" in out


def test_the_block_flags_set_where_occupancy_is_taken():
    words = (CUBIN, "-k", "tile", "--min-occupancy", "75%")
    assert failed(*words) == []
    assert failed(*words, "-t", "32") == failed(*words, "--shared", "200000") == ["tile"]
    assert failed(CUBIN, "--min-occupancy", "0", "-t", "256") == ["bounded"]


@pytest.mark.parametrize("file", [CUBIN, HSACO, LOGS / "sm_90.log"])
def test_scratch(file):
    assert failed(file, "--no-scratch", "-k", "stack", "-k", "tile") == ["stack"]
    assert failed(file, "--no-scratch", "-k", "scale") == []


def test_a_drop_names_the_resource_that_moved(tmp_path):
    old = ptxas_log(tmp_path, "old", a={}, b={}, grew={}, better={"registers": 200}, gone={})
    new = ptxas_log(
        tmp_path,
        a={"registers": 64},
        b={"shared": 48000},
        grew={"registers": 32},
        better={},
        fresh={"registers": 255},
    )
    status, document = check(new, "--baseline", old, "-t", "256")
    assert status == 1
    assert {each["name"]: each["moved"] for each in document["failures"]} == {
        "a": {"registers": {"old": 16, "new": 64}},
        "b": {"shared_bytes": {"old": 0, "new": 48000}},
    }
    assert [each["name"] for each in document["added"] + document["removed"]] == ["fresh", "gone"]
    assert "100% to 50%: registers 16 -> 64" in launchcfg("check", new, "--baseline", old).out


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("_Z1kPf", "_Z1kPfi"),
        ("_ZN15_GLOBAL__N__aaa1kEv", "_ZN15_GLOBAL__N__bbb1kEv"),
        ("_ZN13_INTERNAL_aaa1kEv", "_ZN13_INTERNAL_bbb1kEv"),
    ],
)
def test_a_new_parameter_or_hash_does_not_hide_a_drop(tmp_path, before, after):
    old = ptxas_log(tmp_path, "old", **{before: {}}, other={})
    new = ptxas_log(tmp_path, **{after: {"registers": 99}}, other={})
    assert failed(new, "--baseline", old) == [after]


@pytest.mark.parametrize(
    "file", [FIXTURES / "nvidia/program", FIXTURES / "amd/plain.hipfb", FIXTURES / "intel/fat.ar"]
)
def test_a_build_is_no_worse_than_itself(file):
    status, document = check(file, "--baseline", file)
    assert status == 0 and document["compared"] == document["checked"] > 1


def test_builds_for_different_targets_are_compared_only_on_a_device(tmp_path):
    old = ptxas_log(tmp_path, "old", k={})
    new = ptxas_log(tmp_path, k={"target": "sm_86", "registers": 80})
    status, document = check(new, "--baseline", old)
    assert status == 2 and "no build in common" in document["errors"][0]["message"]
    assert failed(new, "--baseline", old, "-d", "rtx 3090") == ["k"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((CUBIN,), "nothing to check"),
        ((CUBIN, "--min-occupancy", "50"), "0.5 or 50%"),
        ((CUBIN, "--min-occupancy", "nan"), "0.5 or 50%"),
        ((CUBIN, "--min-occupancy=-1"), "0.5 or 50%"),
        ((CUBIN, "--no-scratch", "-k", "tile", "-k", "absent"), "absent"),
        ((CUBIN, "--baseline", "absent.cubin"), "absent.cubin"),
        ((CUBIN, "--baseline", EXAMPLES / "vcopy.cubin"), "no build in common"),
        ((CUBIN, "--no-scratch", "-d", "MI210"), "sm_90"),
        ((FIXTURES / "nvidia/unlinked.o", "--min-occupancy", "0.1"), "Not final"),
        ((FIXTURES / "nvidia/unlinked.o", "--no-scratch"), "Not final"),
        ((FIXTURES / "nvidia/ptx-only.fatbin", "--no-scratch"), "name a device"),
        ((LOGS / "nvlink.log", "--no-scratch", "-k", "recursive"), "recursion"),
        ((LOGS / "clang-15.log", "--min-occupancy", "0.1"), "which architecture"),
        ((LOGS / "clang-15.log", "--min-occupancy", "0.1", "-d", "h100"), "AMD"),
        ((LOGS / "gfx90a-v6.log", "--min-occupancy", "0.3", "-d", "MI210"), "padded"),
    ],
)
def test_what_cannot_be_read_is_an_error(words, cause):
    outcome = launchcfg("check", *words)
    assert outcome.status == 2 and cause in outcome.err
    assert "ok:" not in outcome.out


def test_an_unknown_target_is_an_error_in_either_build(tmp_path):
    log = ptxas_log(tmp_path, known={}, future={"target": "sm_990"})
    for words in (("--min-occupancy", "0.1"), ("--baseline", log)):
        status, document = check(log, *words)
        assert status == 2 and "not in the tables" in document["errors"][0]["message"]


@pytest.mark.parametrize("lost", ["bytes stack frame", "Used 17"])
def test_a_lost_line_is_an_error(tmp_path, lost):
    log = ptxas_log(tmp_path, first={}, last={"registers": 17})
    log.write_text("".join(line for line in log.read_text().splitlines(True) if lost not in line))
    assert check(log, "--no-scratch")[0] == 2


def test_a_damaged_entry_is_an_error_in_either_file(tmp_path):
    whole, cut = FIXTURES / "nvidia/plain.fatbin", tmp_path / "cut.fatbin"
    cut.write_bytes(whole.read_bytes().replace(b"\x7fELF", b"junk", 1))
    assert launchcfg("inspect", cut).status == 0
    assert check(cut, "--no-scratch")[0] == check(whole, "--baseline", cut)[0] == 2


def test_one_cause_for_many_builds_is_said_once():
    outcome = launchcfg("check", FIXTURES / "logs" / "gfx90a-v6.log", "--min-occupancy", "0.1")
    lines = [line for line in outcome.err.splitlines() if "which architecture" in line]
    assert (outcome.status, len(lines)) == (2, 1)
    assert " more: the file does not say" in lines[0]
