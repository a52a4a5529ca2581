from math import inf

from launchcfg.traits.values import THREAD_VALUES, constant, multiplied, shifted_right


def test_a_long_chain_of_multiplications_saturates():
    value = THREAD_VALUES[0]
    for _ in range(100):
        value = multiplied(value, constant(0x41C64E6D))
    assert shifted_right(value, constant(3)).x == inf
