import itertools
import random

import pytest

from launchcfg.sweeps.sampling import MAX_ROUNDS, InterleavedSampler, median_interval
from tests.support.oracles import need_module

stats = need_module("scipy.stats")


def raced(means, noise, *, baseline_only=(), seed=0, budget=1e9):
    draw = random.Random(seed)
    sampler = InterleavedSampler(range(len(means)), 0, baseline_only)
    ticks = itertools.count()
    stopped = sampler.run(
        lambda at: means[at] and draw.gauss(means[at], noise * means[at]),
        budget,
        lambda: next(ticks),
    )
    return sampler, stopped


@pytest.mark.parametrize("count", [6, 7, 9, 12, 25, 40])
def test_the_interval_is_that_of_scipys_quantile_test(count):
    samples = [random.Random(at).random() for at in range(count)]
    assert median_interval(samples) == tuple(stats.quantile_test(samples).confidence_interval())


def test_a_clear_loser_is_dropped_early_and_the_race_stops_when_settled():
    sampler, stopped = raced([10, 9, 50], 0.0005)
    assert (stopped, sampler.winner(), sampler.contenders()) == ("confident", 1, [1])
    assert [len(samples) for samples in sampler.samples.values()] == [7, 7, 3]


def test_noise_alone_seldom_displaces_the_suggestion():
    assert sum(raced([10] * 16, 0.05, seed=seed)[0].winner() == 0 for seed in range(40)) >= 38


def test_a_two_percent_gain_is_found_under_one_percent_of_noise():
    assert {raced([10, 10, 9.8, 10], 0.01, seed=seed)[0].winner() for seed in range(20)} == {2}


def test_a_trifling_gain_is_a_tie():
    sampler, _ = raced([10, 9.99], 0)
    assert (sampler.winner(), sampler.contenders()) == (0, [1, 0])


def test_limits_end_a_race_that_never_settles():
    sampler, stopped = raced([10, 10], 0.2)
    assert (stopped, len(sampler.samples[0])) == ("rounds", MAX_ROUNDS)
    sampler, stopped = raced([10, 10], 0.2, budget=0)
    assert (stopped, len(sampler.samples[0])) == ("budget", 3)


def test_neither_a_baseline_nor_a_failed_configuration_wins():
    sampler, _ = raced([None, 12, 5], 0, baseline_only=[2])
    assert (sampler.winner(), len(sampler.samples[2])) == (1, 7)
    assert raced([None], 0)[0].winner() is None
