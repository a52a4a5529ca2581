"""The corpus, and the arithmetic that scores a rule on it. Times here are made up."""

import json
import math

import pytest

from benchmarks.corpus import recording, rules, scoring
from benchmarks.corpus.kernels import SOURCES, corpus
from benchmarks.corpus.launches import launches_to_time, problems_to_record
from benchmarks.corpus.recording import Case
from launchcfg import occupancy


def made_up(name, extents, times_us):
    return Case(corpus()[name], extents, "H100", "", times_us)


def test_every_kernel_in_the_sources_is_read_and_matches_its_cubin():
    assert len(corpus()) == sum(path.read_text().count("__global__") for path in SOURCES.iterdir())
    for kernel in corpus().values():
        assert len(rules.compiled(kernel).parameters) == len(kernel.arguments), kernel.name


@pytest.mark.parametrize(
    "name",
    [
        "saxpy",
        "tree_dot_atomic",
        "stride_tree_sum",
        "julia_set",
        "volume_scale",
        "rms_norm_half",
        "normalise_row_per_wave",
    ],
)
def test_the_recorder_times_whatever_suggest_chooses(name):
    kernel = corpus()[name]

    def resident_blocks(threads):
        shared = kernel.shared_bytes(threads)
        held = occupancy(rules.compiled(kernel), threads, device="H100", shared=shared)
        return held.blocks * held.units

    for extents, _ in problems_to_record(kernel):
        launches = launches_to_time(kernel, extents, resident_blocks)
        case = made_up(name, extents, dict.fromkeys(launches, 1.0))
        for rule in (rules.suggested, rules.suggested_from_numbers):
            assert rule(case) in launches


def test_scores_are_ratios_to_the_best_combined_by_geometric_mean():
    case = made_up("saxpy", (1024,), {((128,), (8,)): 2.0, ((256,), (4,)): 8.0})
    scores = [scoring.score(case, rules.fixed((threads,))) for threads in (128, 256, 512)]
    assert scores == [1, 0.25, 0.25]
    assert scoring.summarise(scores) == pytest.approx((math.cbrt(1 / 16), 0.25))


def test_a_launch_that_was_not_timed_is_never_flattered():
    times_us = {((128,), (10,)): 2.0, ((128,), (40,)): 3.0}
    strided = made_up("stride_saxpy", (5120,), times_us)
    assert scoring.time_us(strided, ((128,), (20,))) == 3.0
    for launch in ((128,), (5,)), ((256,), (20,)):
        with pytest.raises(LookupError, match="not timed"):
            scoring.time_us(strided, launch)


def test_packing_keeps_the_last_recording_of_each_case(tmp_path):
    line = {"kernel": "saxpy", "step": 0, "digest": "d", "device": "H100", "extents": [64]}
    line["drawn"] = {}
    lines = [{"kernel": "saxpy", "step": 1}]
    lines += [line | {"times_us": [[[[32], [2]], time_us]]} for time_us in (9.0, 1.23456)]
    raw, packed = tmp_path / "raw.jsonl", tmp_path / "packed.json.xz"
    raw.write_text("\n".join(map(json.dumps, lines)))
    assert recording.pack([raw], packed) == 1
    (case,) = recording.read_cases(packed)
    assert (case.n, case.times_us) == (64, {((32,), (2,)): 1.235})
