import itertools
import math
import random
import statistics
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from threadpoolctl import threadpool_info, threadpool_limits

from launchcfg import InputError, LaunchcfgWarning, search
from launchcfg.searching.gaussian_process import GaussianProcess

SIZES = [1, 2, 4, 8, 16, 32, 64, 128]
TILED = {"X": SIZES, "Y": SIZES, "TILE": range(1, 9), "PAD": [0, 1], "KIND": ["row", "col", None]}


def tiled_time(chosen):
    """Least, at 1, for X=64, Y=4, TILE=3, PAD=1 and KIND='col'. The largest tiles fail."""
    if chosen["X"] * chosen["TILE"] > 512:
        return None
    gaps = (math.log2(chosen[name] / best) for name, best in [("X", 64), ("Y", 4), ("TILE", 3)])
    penalties = 1.2 ** (1 - chosen["PAD"]) * (1 if chosen["KIND"] == "col" else 1.3)
    return (1 + sum(abs(gap) for gap in gaps) / 4) * penalties


def combinations(parameters):
    return [
        dict(zip(parameters, row, strict=True)) for row in itertools.product(*parameters.values())
    ]


def tried(found):
    return [trial.parameters for trial in found.trials]


@given(
    st.lists(st.sets(st.integers(0, 6), min_size=1, max_size=4), min_size=3, max_size=3),
    st.lists(st.sampled_from(["A <= B", "A + B + C < 12", "C != 2", "A % 2 == C % 2"]), max_size=3),
)
def test_a_small_space_is_listed_as_python_would_list_it(values, where):
    parameters = dict(zip("ABC", map(sorted, values), strict=True))
    expected = [
        each for each in combinations(parameters) if all(eval(text, dict(each)) for text in where)
    ]
    if expected:
        assert tried(search(parameters, lambda chosen: 1, where=where)) == expected
    else:
        with pytest.raises(InputError, match="the space is empty"):
            search(parameters, lambda chosen: 1, where=where)


def test_a_restriction_sees_only_what_passed_those_before_it():
    where = ["B > 0", "A % B == 0", lambda chosen: chosen["A"] // chosen["B"] > 1]
    found = search({"A": [4, 6], "B": [0, 3, 4]}, lambda chosen: 1, where=where)
    assert tried(found) == [{"A": 6, "B": 3}]


def test_a_search_beats_random_trials_and_repeats_none():
    searched, sampled = [], []
    for seed in range(4):
        found = search(TILED, tiled_time, where="X * Y <= 1024", evaluations=50, seed=seed)
        assert len({tuple(each.values()) for each in tried(found)}) == len(found.trials) == 50
        assert all(each["X"] * each["Y"] <= 1024 for each in tried(found))
        assert [trial.time for trial in found.trials] == list(map(tiled_time, tried(found)))
        searched.append(tiled_time(found.best))
        others = random.Random(seed).sample(combinations(TILED), 50)
        sampled.append(min(filter(None, map(tiled_time, others))))
    assert statistics.mean(searched) < 1.05 < 1.2 < statistics.mean(sampled)


def test_the_seed_decides_the_trials_and_a_shorter_search_starts_a_longer_one():
    short, long, other = (
        tried(search(TILED, tiled_time, evaluations=count, seed=seed))
        for count, seed in [(12, 1), (16, 1), (12, 2)]
    )
    assert short == long[:12] != other


def test_it_starts_among_usual_blocks():
    found = search(TILED, tiled_time, evaluations=8, block_macro="X,Y")
    assert {each["X"] * each["Y"] for each in tried(found)} <= {64, 128, 256, 512}


@settings(max_examples=25)
@given(st.lists(st.sampled_from([None, 0, 1e-9, 1, 1, 1e9, math.inf, math.nan]), min_size=1))
def test_any_times_are_survived(times):
    answers = itertools.cycle(times)
    found = search(
        {"A": range(4), "B": "x", "C": range(4)}, lambda _: next(answers), evaluations=15
    )
    assert len({tuple(each.values()) for each in tried(found)}) == 15
    timed = [trial for trial in found.trials if trial.time is not None]
    assert all(math.isfinite(trial.time) for trial in timed)
    assert found.best == (min(timed, key=lambda trial: trial.time).parameters if timed else None)


def test_values_are_plain_and_distinct_and_measure_cannot_change_them():
    parameters = {"A": np.array([8, 8, 16]), "B": [[1], [1]], "C": "float", "D": (np.int8(1),)}
    found = search(parameters, lambda chosen: np.float32(chosen.pop("A")))
    assert tried(found) == [{"A": a, "B": [1], "C": "float", "D": 1} for a in (8, 16)]
    assert {type(found.best["A"]), type(found.best["D"])} == {int}


def test_a_million_combinations_take_little_memory():
    parameters = {name: range(1, 11) for name in "ABCDEF"}
    tracemalloc.start()
    found = search(parameters, lambda chosen: sum(chosen.values()), where="A <= B", evaluations=40)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
    assert sum(found.best.values()) <= 8


def test_a_long_search_models_only_some_of_its_trials(monkeypatch):
    monkeypatch.setattr("launchcfg.searching.strategy._MAX_MODELLED", 16)
    assert tiled_time(search(TILED, tiled_time, evaluations=80).best) < 1.15


def test_ctrl_c_keeps_the_trials_so_far():
    def measure(chosen):
        if chosen["A"] == 3:
            raise KeyboardInterrupt
        return 9 - chosen["A"]

    with pytest.warns(LaunchcfgWarning, match="interrupted after 3 trials"):
        found = search({"A": range(9)}, measure)
    assert (found.interrupted, found.best) == (True, {"A": 2})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"parameters": {}}, "no parameters"),
        ({"parameters": [8, 16]}, "must be a dict"),
        ({"parameters": {"A": [1], "B": []}}, "the parameter B has no values"),
        ({"parameters": dict.fromkeys("ABCDEFGHIJKL", range(10))}, "over 10,000,000"),
        ({"parameters": {"A": range(10**30)}}, "over 10,000,000"),
        ({"where": "A > 99"}, "none of its 2 combinations passes where 'A > 99'"),
        ({"where": lambda chosen: None}, "passes the function"),
        ({"where": "B > 1"}, "names B, which is not a parameter"),
        ({"where": "1 < 2"}, "names no parameter"),
        ({"where": 3}, "must be a formula"),
        ({"measure": 3}, "measure must be a function"),
        ({"measure": lambda chosen: "1.5"}, r"for \{'A': 0\} it returned '1.5'"),
        ({"measure": lambda chosen: -1}, "0 or more"),
        ({"measure": lambda chosen: np.ones(2)}, "0 or more"),
        ({"evaluations": 0}, "evaluations must be at least 1"),
        ({"seed": 0.5}, "seed must be a whole number"),
        ({"block_macro": "B"}, "names 'B', which is not a parameter"),
        ({"block_macro": "A"}, "side A must be at least 1"),
        ({"executor": 4}, "must be a concurrent.futures.Executor"),
    ],
)
def test_bad_input_is_refused_with_its_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        search(**{"parameters": {"A": [0, 1]}, "measure": lambda chosen: 1} | options)


def test_the_models_gradient_is_that_of_its_loss():
    numbers = np.random.default_rng(0)
    points, targets, logs = numbers.random((12, 3)), numbers.normal(size=12), numbers.normal(size=5)
    model, gaps = GaussianProcess(3), np.abs(points[:, None] - points)
    expected = approx_fprime(logs, lambda at: model.loss(at, gaps, targets)[0])
    assert model.loss(logs, gaps, targets)[1] == pytest.approx(expected, abs=1e-4)


def test_a_trial_under_way_lowers_the_doubt_near_it_and_leaves_the_mean():
    points, targets, at = np.array([[0], [0.5], [1]]), np.array([-1.0, 1.0]), np.array([[0.9]])
    mean, deviation = GaussianProcess(1).predict(points[:2], targets, at)
    later_mean, later_deviation = GaussianProcess(1).predict(points, targets, at)
    assert later_mean == pytest.approx(mean)
    assert later_deviation < 0.7 * deviation


def test_the_model_has_one_thread_and_the_caller_keeps_its_own(monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    predict, in_model, in_measure = GaussianProcess.predict, set(), set()
    monkeypatch.setattr(
        GaussianProcess, "predict", lambda *given: in_model.update(threads()) or predict(*given)
    )
    with threadpool_limits(2):
        search(TILED, lambda at: in_measure.update(threads()) or tiled_time(at), evaluations=10)
    assert (in_model, in_measure) == ({1}, {2})
