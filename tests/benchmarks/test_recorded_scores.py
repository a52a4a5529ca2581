"""`suggest` replayed on the H100 recording, so that its score cannot slip unseen.

Only kernels that the model is fitted to are replayed. A gate on the held-out ones would let them
steer every change, and they would no longer be held out.
"""

import re
import zlib

import pytest

from benchmarks.corpus import rules, scoring
from benchmarks.corpus.kernels import corpus
from benchmarks.corpus.recording import read_cases
from benchmarks.corpus.scoring import LINE, PLANE, ROW, STRIDE
from tests.support.oracles import ROOT


def scored(group, rule, *, is_long):
    """On half of the long cases, or a third of the other kernels: enough to see a slip."""
    cases = [
        each for each in scoring.select(group, held_out=False) if each.kernel.is_long == is_long
    ]
    third = [each for each in cases if zlib.crc32(each.kernel.name.encode()) % 3 == 0]
    return scoring.summarise(
        scoring.score(case, rule) for case in (cases[::2] if is_long else third)
    )


def test_the_recording_is_of_the_kernels_as_they_stand():
    recorded = {(case.kernel.name, case.digest) for case in read_cases()}
    assert recorded == {(kernel.name, kernel.digest) for kernel in corpus().values()}


@pytest.mark.parametrize(("group", "least"), [(LINE, 0.965), (PLANE, 0.955), (STRIDE, 0.96)])
def test_launches_of_every_length(group, least):
    assert scored(group, rules.suggested, is_long=False).score >= least


@pytest.mark.parametrize(("group", "least"), [(LINE, 0.965), (PLANE, 0.955), (ROW, 0.965)])
def test_long_launches_with_scalars(group, least):
    assert scored(group, rules.suggested_with_scalars, is_long=True).score >= least


@pytest.mark.parametrize(("group", "least"), [(LINE, 0.965), (PLANE, 0.945), (ROW, 0.92)])
def test_and_without(group, least):
    assert scored(group, rules.suggested, is_long=True).score >= least


def test_the_readme_repeats_figures_that_the_manual_and_the_chart_have():
    readme, manual, chart = (
        (ROOT / page).read_text(encoding="utf-8")
        for page in ("README.md", "docs/benchmarks.md", "docs/scores.svg")
    )
    headline = readme.partition("## How good it is")[2].partition("![")[0]
    figures = re.findall(r"(\d\d)\.(\d)%", headline)
    assert figures
    for whole, tenths in figures:
        assert f"| 0.{whole}{tenths} |" in manual and f"{whole}.{tenths}%" in chart
