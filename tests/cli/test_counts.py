"""A typed n is read as its writer meant it, or refused with the ways to write it."""

import pytest

from launchcfg import InputError
from launchcfg.cli.counts import parse_extents


@pytest.mark.parametrize(
    ("text", "n"),
    [
        ("1M", 10**6),
        ("4.1M", 4_100_000),
        ("64k", 64_000),
        ("1Mi", 2**20),
        ("3*2Ki+1", 6145),
        ("1<<20", 2**20),
        ("(1 << 10) x 4Ki", (1024, 4096)),
        ("2Kx1K", (2000, 1000)),
        ("1,048,576", 2**20),
        ("262,144", 2**18),
        ("100,000", 10**5),
        ("12,500", 12_500),
        ("1.000.000", 10**6),
        ("1'000'000", 10**6),
        ("1 000 000", 10**6),
        ("1,920x1,080", (1920, 1080)),
        ("10.0", 10),
        ("2*max(3,4)", 8),
    ],
)
def test_what_can_mean_only_one_thing_is_read(text, n):
    assert parse_extents(text, "n") == n


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("10.000", "10000 or 10"),
        ("1920,1080", "as 1920x1080"),
        ("(64, 64, 8)", "as 64x64x8"),
        ("640,480", "640480 or 640x480"),
        ("64,256", "64256 or 64x256"),
        ("1<<9999", "too large"),
        ("1<<-1", "must be a number"),
        ("1.5<<2", "must be a number"),
        ("1.0001k", "whole number"),
        ("1MB", "must be a number"),
    ],
)
def test_the_rest_is_refused_with_a_hint(text, hint):
    with pytest.raises(InputError, match=hint):
        parse_extents(text, "n")
