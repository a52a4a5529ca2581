import argparse

import pytest

from launchcfg import InputError
from launchcfg.cli import parameter_flags, sweep_command
from tests.support.command_line import launchcfg
from tests.support.oracles import ROOT, need_module


def options(*words):
    parser = argparse.ArgumentParser()
    sweep_command.add_arguments(parser)
    return parameter_flags.sweep_options(parser.parse_args(["k.cu", *words]))


def test_values_are_numbers_where_they_can_be_and_code_otherwise():
    given = options(
        "--param", "A = 8, -1,0x10,0.5,true,2^4,3**2,", "--param", "T=pair<int, 2>,0.5f,010"
    )
    assert given["parameters"] == {
        "A": [8, -1, 16, 0.5, True, 16, 9],
        "T": ["pair<int, 2>", "0.5f", "010"],
    }
    assert options("--max-registers", "32, None")["max_registers"] == [32, None]


@pytest.mark.parametrize(
    ("typed", "passed"),
    [
        ("tile_xxtile_y", "tile_x,tile_y"),
        ("2 x tile_y", "2 , tile_y"),
        ("max(tile_x, 2),tile_y", "max(tile_x, 2),tile_y"),
        ("4x2", (4, 2)),
    ],
)
def test_a_formulas_axes_may_be_separated_by_an_x(typed, passed):
    words = "--param", "tile_x=1", "--param", "tile_y=1", "--per-thread", typed
    assert options(*words)["per_thread"] == passed


def test_a_parameter_with_no_values_is_refused():
    with pytest.raises(InputError, match="written like TILE=8,16,32"):
        options("--param", "TILE")
    done = launchcfg("sweep", ROOT / "examples" / "vcopy.cl", "--param", "TILE=")
    assert (done.status, "TILE has no values" in done.err) == (2, True)


@pytest.mark.parametrize("address", ["bad://", "no-port"])
def test_a_scheduler_that_is_no_address_is_refused_at_once(address):
    need_module("distributed")
    done = launchcfg("sweep", ROOT / "examples" / "vcopy.cl", "--scheduler", address)
    assert (done.status, "--scheduler takes HOST:PORT" in done.err) == (2, True)
