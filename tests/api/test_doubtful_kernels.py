"""Kernels whose figures are not final, or that come from a log which names no architecture."""

import re
import warnings

import pytest

from launchcfg import (
    InputError,
    Kernel,
    LaunchcfgWarning,
    get_device,
    kernels,
    load,
    occupancy,
    suggest,
)
from launchcfg.compilers.compiling import can_compile
from launchcfg.model import notes
from tests.support.fixtures import EXAMPLES, FIXTURES


def warnings_of(kernel, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        suggest(kernel, 1000, **options)
    assert all(each.category is LaunchcfgWarning for each in caught)
    return [str(each.message) for each in caught]


def test_suggest_warns_of_unlinked_code():
    kernel = kernels(FIXTURES / "nvidia/unlinked.o")[0]
    assert warnings_of(kernel, threads=64) == [notes.UNLINKED_CUBIN]


@pytest.mark.parametrize(
    ("note", "by_default", "with_a_limit"),
    [
        (notes.UNLINKED_HSACO, True, True),
        (notes.NO_DESCRIPTOR, True, True),
        (notes.OPEN_CLUSTER, True, True),
        (notes.HIDDEN_LIMIT, True, True),
        (notes.NO_BOUNDS, True, False),
        (notes.RECURSION, False, False),
        (notes.DYNAMIC_STACK, False, False),
        (notes.RESERVATION, False, False),
    ],
)
def test_suggest_warns_only_where_the_launch_may_be_refused(note, by_default, with_a_limit):
    kernel = Kernel(target="sm_90", registers=32, notes=(note,))
    assert warnings_of(kernel) == [note] * by_default
    assert warnings_of(kernel, max_threads=128) == [note] * with_a_limit


NVLINK_LOG = (
    b"nvlink info    : Function properties for 'k':\n"
    b"nvlink info    : used 24 registers, used 1 barriers, 0 stack, 0 bytes smem, 0 bytes lmem\n"
)


@pytest.mark.parametrize(
    ("log", "own", "other", "built_for"),
    [
        (FIXTURES / "logs/gfx90a-v6.log", "MI210", "h100", "an AMD GPU"),
        (FIXTURES / "logs/clang-15.log", "MI210", "Arc B580", "an AMD GPU"),
        (NVLINK_LOG, "h100", "RX 7900 XTX", "an NVIDIA GPU"),
    ],
)
def test_a_log_with_no_architecture_still_has_a_vendor(log, own, other, built_for):
    kernel = kernels(log)[0]
    assert kernel.target is None
    assert occupancy(kernel, 64, device=own).blocks > 0
    for call in (
        lambda: suggest(kernel, 1000, device=other),
        lambda: kernels(log, device=other),
        lambda: load(log, kernel.name, device=other),
    ):
        with pytest.raises(InputError, match=f"is built for {built_for}, but"):
            call()


def test_a_file_for_another_device_does_not_vouch_for_a_name():
    with pytest.raises(InputError, match=r"plain\.fatbin is built for sm_"):
        load(FIXTURES / "nvidia/plain.fatbin", "no_such_kernel", device="MI300X")


@pytest.mark.parametrize(
    "path", [EXAMPLES / "vcopy.cu", EXAMPLES / "vcopy.hip", FIXTURES / "nvidia/vcopy.ptx"]
)
def test_the_devices_offered_for_source_can_take_it(path):
    for call in (lambda: suggest(path, 1), lambda: kernels(path)):
        with pytest.raises(InputError, match="such as") as raised:
            call()
        offered = re.findall("'([^']+)'", str(raised.value).partition("such as")[2])
        assert offered
        assert all(can_compile(load(path).sources[0], get_device(name)) for name in offered)
