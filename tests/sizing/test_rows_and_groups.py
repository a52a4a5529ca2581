"""`per_block`, a fractional `per_thread` and `strict`, in everything that takes the options."""

import shlex
import warnings
from fractions import Fraction

import numpy as np
import pytest

from launchcfg import (
    InputError,
    Kernel,
    LaunchcfgWarning,
    NoLegalLaunchError,
    explain,
    load,
    suggest,
)
from launchcfg.model import notes
from tests.support.command_line import launchcfg
from tests.support.fixtures import EXAMPLES

KERNEL = Kernel(target="sm_90", registers=32)


@pytest.mark.parametrize(
    ("n", "per_block", "blocks"),
    [
        (8192, 1, 8192),
        (1001, 4, 251),
        (0, 1, 0),
        ((100, 7), 1, (100, 7)),
        ((100, 70), (32, 8), (4, 9)),
    ],
)
@pytest.mark.parametrize("threads", [None, 32, 1024])
def test_per_block_fixes_the_grid_whatever_the_block(n, per_block, blocks, threads):
    assert suggest(KERNEL, n, per_block=per_block, threads=threads).blocks == blocks
    candidates = explain(KERNEL, n, per_block=per_block, threads=threads).candidates
    assert {each.blocks for each in candidates} == {blocks}


def test_a_block_for_each_row_of_a_batch_is_one_thread_deep():
    candidates = explain(KERNEL, (3, 4096), per_block=1).candidates
    assert {each.threads for each in candidates} == {(2**bits, 1) for bits in range(5, 11)}


def test_exact_rows_ask_only_that_per_block_divides_n():
    assert suggest(KERNEL, 7 * 3, per_block=3, exact=True).threads % 32 == 0
    with pytest.raises(NoLegalLaunchError, match="multiple of 3"):
        suggest(KERNEL, 22, per_block=3, exact=True)


@pytest.mark.parametrize("share", [1 / 8, Fraction(1, 8), np.float32(0.125), (1 / 8,)])
def test_eight_threads_work_on_each_element(share):
    assert suggest(KERNEL, 1001, per_thread=share, threads=256) == (256, 32)


@pytest.mark.parametrize("group", [3, 32, 64, 96, 1024])
@pytest.mark.parametrize("n", [1000, (1000, 20)])
def test_no_element_is_split_between_blocks(group, n):
    for each in explain(KERNEL, n, per_thread=1 / group).candidates:
        threads, blocks = np.ravel(each.threads)[0], np.ravel(each.blocks)[0]
        assert threads % group == 0
        assert blocks == -(-1000 * group // threads)


def test_a_listed_block_that_splits_an_element_is_refused():
    with pytest.raises(NoLegalLaunchError, match="would split an element"):
        suggest(KERNEL, 1000, per_thread=1 / 64, threads=96)


def test_exact_groups_divide_n():
    assert suggest(KERNEL, 7, per_thread=1 / 32, exact=True, max_threads=128) == (32, 7)


@pytest.mark.parametrize(
    "options",
    [
        {"per_block": 0},
        {"per_block": 0.5},
        {"per_block": (1, 2)},
        {"per_block": 1, "per_thread": 2},
        {"per_thread": -0.5},
        {"per_thread": 1 / 2048},
        {"per_thread": float("nan")},
        {"per_thread": "1/8"},
        {"strict": "no"},
    ],
)
def test_bad_values_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        suggest(KERNEL, 1000, **options)


def test_strict_raises_at_every_call_what_is_otherwise_a_warning():
    kernel = Kernel(target="sm_90", registers=32, notes=(notes.NO_BOUNDS,))
    with pytest.warns(LaunchcfgWarning):
        suggest(kernel, 1000)
    for call in (suggest, suggest, explain):
        with pytest.raises(NoLegalLaunchError) as raised:
            call(kernel, 1000, strict=True)
        assert notes.NO_BOUNDS in str(raised.value)
    with warnings.catch_warnings(action="error"):
        settled = suggest(kernel, 1000, max_threads=128, strict=True)
    assert settled == suggest(kernel, 1000, max_threads=128)


def test_a_portable_kernel_takes_them():
    portable = load(EXAMPLES / "vcopy.fatbin")
    options = {"per_thread": 1 / 4, "threads": 128, "strict": True}
    assert suggest(portable, 1000, device="h100", **options) == (128, 32)


@pytest.mark.parametrize(
    ("words", "blocks"),
    [("--per-block 4", 250), ("--per-thread 1/8", 63), ("--per-thread 0.5 --strict", 16)],
)
def test_so_does_the_command_line(words, blocks):
    asked = shlex.split(f"-n 1000 -t 128 --json {words}")
    assert launchcfg("suggest", EXAMPLES / "vcopy.cubin", *asked).document["blocks"] == blocks
