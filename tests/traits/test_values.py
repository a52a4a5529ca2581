from math import inf, nan

import pytest

from launchcfg.traits.analysis import _trips
from launchcfg.traits.values import THREAD_VALUES, Value, constant, multiplied, shifted_right


def test_a_long_chain_of_multiplications_saturates():
    value = THREAD_VALUES[0]
    for _ in range(100):
        value = multiplied(value, constant(0x41C64E6D))
    assert shifted_right(value, constant(3)).x == inf


@pytest.mark.parametrize("first", [-1e300, -40, -1, 0, 1e-300, 7, 1e300, inf, nan])
@pytest.mark.parametrize("growth", [-2, 0, 0.5, 1, 2, inf])
def test_a_loops_trips_are_positive_or_unknown_whatever_its_counter_does(first, growth):
    _, trips = _trips(*(Value(amount=each) for each in (first, first + 3, first + 3 + 3 * growth)))
    assert trips is None or 0 < trips < inf
