"""`suggest` replayed on the H100 recording, so that its score cannot slip unseen."""

from functools import cache

import pytest

from benchmarks.corpus import scoring
from benchmarks.corpus.kernels import corpus
from benchmarks.corpus.recording import read_cases
from benchmarks.corpus.scoring import BEST_SHAPE, LINE, NUMBERS, PLANE, STRIDE, SUGGEST, VENDOR
from tests.support.oracles import ROOT


@cache
def held_out(group):
    return scoring.table(group, scoring.select(group, held_out=True))


def test_the_recording_is_of_the_kernels_as_they_stand():
    recorded = {(case.kernel.name, case.digest) for case in read_cases()}
    assert recorded == {(kernel.name, kernel.digest) for kernel in corpus().values()}


def test_one_dimension():
    rows = held_out(LINE)
    assert rows[SUGGEST].score >= 0.96
    assert rows[SUGGEST].good_share >= 0.9
    assert rows[NUMBERS].score >= 0.93


def test_two_and_three_dimensions():
    rows = held_out(PLANE)
    assert rows[SUGGEST].score >= max(0.9, rows[BEST_SHAPE].score + 0.04)
    assert rows[SUGGEST].worst >= 0.4


def test_grid_strides():
    assert held_out(STRIDE)[SUGGEST].score >= 0.95


@pytest.mark.parametrize("group", scoring.GROUPS)
def test_the_manual_has_the_present_scores(group):
    table = scoring.markdown(group, scoring.select(group, held_out=True), held_out(group))
    assert table in (ROOT / "docs" / "benchmarks.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", ["README.md", "docs/scores.svg"])
def test_so_do_the_readme_and_its_chart(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    for rule in (SUGGEST, VENDOR, "always 256"):
        assert f"{held_out(LINE)[rule].score:.1%}" in text
