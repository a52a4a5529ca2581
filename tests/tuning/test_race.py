import itertools
import random

import pytest

from launchcfg.tuning.race import MAX_ROUNDS, Race, median_interval
from tests.support.oracles import need_module

stats = need_module("scipy.stats")


def raced(means, noise, *, bystanders=(), seed=0, budget=1e9):
    draw = random.Random(seed)
    race = Race(range(len(means)), 0, bystanders)
    ticks = itertools.count()
    stopped = race.run(
        lambda at: means[at] and draw.gauss(means[at], noise * means[at]),
        budget,
        lambda: next(ticks),
    )
    return race, stopped


@pytest.mark.parametrize("count", [6, 7, 9, 12, 25, 40])
def test_the_interval_is_that_of_scipys_quantile_test(count):
    samples = [random.Random(at).random() for at in range(count)]
    assert median_interval(samples) == tuple(stats.quantile_test(samples).confidence_interval())


def test_a_clear_loser_is_dropped_early_and_the_race_stops_when_settled():
    race, stopped = raced([10, 9, 50], 0.0005)
    assert (stopped, race.winner(), race.contenders()) == ("confident", 1, [1])
    assert [len(samples) for samples in race.samples.values()] == [7, 7, 3]


def test_noise_alone_seldom_displaces_the_suggestion():
    assert sum(raced([10] * 16, 0.05, seed=seed)[0].winner() == 0 for seed in range(40)) >= 38


def test_a_two_percent_gain_is_found_under_one_percent_of_noise():
    assert {raced([10, 10, 9.8, 10], 0.01, seed=seed)[0].winner() for seed in range(20)} == {2}


def test_a_trifling_gain_is_a_tie():
    race, _ = raced([10, 9.99], 0)
    assert (race.winner(), race.contenders()) == (0, [1, 0])


def test_limits_end_a_race_that_never_settles():
    race, stopped = raced([10, 10], 0.2)
    assert (stopped, len(race.samples[0])) == ("rounds", MAX_ROUNDS)
    race, stopped = raced([10, 10], 0.2, budget=0)
    assert (stopped, len(race.samples[0])) == ("budget", 3)


def test_neither_a_bystander_nor_a_failed_entrant_wins():
    race, _ = raced([None, 12, 5], 0, bystanders=[2])
    assert (race.winner(), len(race.samples[2])) == (1, 7)
    assert raced([None], 0)[0].winner() is None
