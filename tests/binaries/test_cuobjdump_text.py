import subprocess

import pytest

from launchcfg import kernels, load
from launchcfg.model.notes import RESERVATION, UNLINKED_CUBIN
from tests.support.build_logs import figures, read_text
from tests.support.fixtures import FIXTURES
from tests.support.oracles import need_program

FIELDS = ("target", "registers", "shared_bytes", "scratch_bytes")


def dumped(name):
    return subprocess.check_output([need_program("cuobjdump"), "-res-usage", FIXTURES / name])


@pytest.mark.parametrize("name", ["nvidia/library.a", "nvidia/program"])
def test_the_text_gives_the_figures_of_its_binary(name):
    assert figures(dumped(name), FIELDS) == figures(FIXTURES / name, FIELDS)


def test_a_bare_cubin_names_no_target_so_only_a_device_settles_its_reservation():
    declared = load(FIXTURES / "nvidia/sm_90.cubin", "tile").shared_bytes
    text = dumped("nvidia/sm_90.cubin")
    assert load(text, "tile", device="h100").shared_bytes == declared
    unsettled = load(text, "tile")
    assert unsettled.shared_bytes == declared + 1024 and RESERVATION in unsettled.notes
    declared = load(FIXTURES / "nvidia/sm_75-abi7.cubin", "tile").shared_bytes
    assert load(dumped("nvidia/sm_75-abi7.cubin"), "tile", device="t4").shared_bytes == declared


def test_shared_memory_below_the_reservation_shows_unlinked_code():
    step = next(each for each in kernels(dumped("nvidia/unlinked.o")) if each.shared_bytes)
    assert step.shared_bytes == 256 and UNLINKED_CUBIN in step.notes


def test_a_cut_anywhere_in_the_figures_is_reported():
    text = dumped("nvidia/sm_90.cubin").decode()
    whole = len(read_text(text)[0])
    for end in range(text.rindex("  REG:"), text.rindex("SAMPLER:")):
        found, problems = read_text(text[:end])
        assert (len(found), len(problems)) == (whole - 1, 1)
