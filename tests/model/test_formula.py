import pytest

from launchcfg import InputError
from launchcfg.model.formula import Formula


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
