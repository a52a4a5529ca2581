"""The Tuner's decisions, on made-up times."""

import random
import statistics
from collections import deque

import pytest

from launchcfg.online.elimination import MAX_TURNS, Elimination


def play(cost_of, count, lag=0):
    """Give the winner and the turns taken, with times that arrive `lag` launches late."""
    elimination, awaited, turns = Elimination(count), deque(), []
    while elimination.winner is None:
        candidate = elimination.take_turn()
        if candidate is not None:
            awaited.append((candidate, cost_of(candidate, len(turns))))
            turns.append(candidate)
        if len(awaited) > lag or candidate is None:
            elimination.report(*awaited.popleft())
    return elimination.winner, turns


@pytest.mark.parametrize("lag", [0, 5, 1000])
def test_it_finds_the_best_through_noise_and_stalls(lag):
    draw, scores = random.Random(lag), []
    for _ in range(100):
        costs = [100 * (1 + draw.expovariate(6)) for _ in range(8)]

        def noisy(candidate, turn, costs=costs):
            return costs[candidate] + draw.expovariate(1 / 3) + 500 * (draw.random() < 0.1)

        winner, turns = play(noisy, len(costs), lag)
        assert len(turns) <= MAX_TURNS
        scores.append(min(costs) / costs[winner])
    assert min(scores) >= 0.97
    assert statistics.geometric_mean(scores) >= 0.997


def test_clear_losers_cost_three_launches_each():
    assert play(lambda candidate, turn: [200, 100, 300][candidate], 3) == (1, [0, 1, 2] * 3)


def test_the_suggestion_keeps_a_tie():
    assert play(lambda candidate, turn: [100.3, 100, 100.1][candidate], 3)[0] == 0


def test_a_gpu_that_is_still_speeding_up_does_not_decide():
    def warming(candidate, turn):
        return [104, 100, 106, 108][candidate] * max(1, 2 - turn / 12)

    assert play(warming, 4)[0] == 1


def test_a_lost_time_gives_the_turn_back():
    elimination = Elimination(2)
    for _ in range(2 * MAX_TURNS):
        assert elimination.take_turn() == 0
        elimination.report(0, None)
    assert elimination.winner is None


def test_a_candidate_that_turns_out_illegal_leaves():
    elimination = Elimination(2)
    assert elimination.take_turn(lambda candidate: candidate == 1) is None
    assert elimination.winner == 1


def test_one_candidate_needs_no_time():
    assert (Elimination(1).winner, Elimination(1).take_turn()) == (0, None)
