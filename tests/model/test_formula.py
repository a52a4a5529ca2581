import itertools
import pickle

import pytest

from launchcfg import InputError
from launchcfg.model.formula import Condition, Formula


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (" 1_048_576 ", 2**20),
        ("1e6", 10**6),
        ("2.5e3", 2500),
        ("2^20+1", 2**20 + 1),
        ("3*2**4", 48),
        ("8*threads+128", 2176),
        ("ceil(1000/threads)", 4),
        ("max(threads//32, 1) % 5", 3),
        ("(2^62+2)/2", 2**61 + 1),
    ],
)
def test_arithmetic(text, value):
    assert Formula(text, "size", ["threads"]).whole_value({"threads": 256}) == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "arithmetic"),
        ("blocks", "arithmetic in threads"),
        ("__import__('os')", "arithmetic"),
        ("threads.real", "arithmetic"),
        ("'a'*9", "arithmetic"),
        ("1,024", "arithmetic"),
        ("1\0", "arithmetic"),
        ("max()", "arithmetic"),
        ("(-1)^0.5", "arithmetic"),
        ("9^9^9", "too large"),
        ("1/0", "divides by zero"),
        ("1e999", "whole number"),
        ("threads/3", "whole number"),
        ("-4", "at least 0"),
        ("(" * 5000, "longer than"),
    ],
    ids=lambda value: repr(value[:16]),
)
def test_anything_else_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        Formula(text, "size", ["threads"]).whole_value({"threads": 256})


@pytest.mark.parametrize(
    "text",
    [
        "A * B <= 12",
        "2 <= A < B != 4",
        "B == 0 or A % B == 0",
        "not A > 2 and B > 1 or KIND == 'half'",
        "A in (1, B, 4) and KIND not in ['float']",
        "abs(A - B) < 2",
        "(A > 2) + (B > 2) == 1",
        "KIND != None and A",
    ],
)
def test_a_condition_means_what_it_does_in_python(text):
    condition = pickle.loads(pickle.dumps(Condition(text, "where", ["A", "B", "KIND"])))
    for a, b, kind in itertools.product(range(6), range(6), ["float", "half", None]):
        values = {"A": a, "B": b, "KIND": kind}
        expected = eval(text, dict(values))
        assert condition.value(values) == expected
        assert all(clause.value(values) for clause in condition.clauses()) == bool(expected)


def test_a_condition_may_be_written_as_in_c_and_over_lines():
    condition = Condition("A > 1 && A < 2^2\n  || A == 7", "where", ["A"])
    assert [a for a in range(9) if condition.value({"A": a})] == [2, 3, 7]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("TILES > 1", "names TILES, which is not a parameter: it may use A, KIND"),
        ("A = 1", "must be a condition"),
        ("A is 1", "must be a condition"),
        ("__import__('os').getcwd()", "must be a condition"),
        ("KIND.upper() == 'F'", "must be a condition"),
        ("[A for A in (1, 2)]", "must be a condition"),
        ("-" * 990 + "A", "must be a condition"),
        ("KIND * 10^12 == A", "needs numbers at A=0, KIND='f'"),
        ("KIND % 10^12 == A", "needs numbers"),
        ("8 % A == 0", "divides by zero at A=0"),
    ],
    ids=lambda value: repr(value[:16]),
)
def test_a_bad_condition_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        Condition(text, "where", ["A", "KIND"]).value({"A": 0, "KIND": "f"})
