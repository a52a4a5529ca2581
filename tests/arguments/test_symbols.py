"""`__constant__` and `__device__` variables, in what the vendors' compilers build."""

import re
import struct
from functools import cache
from pathlib import Path

import pytest

from launchcfg import InputError, kernels
from launchcfg.traits.variable_use import variables_used
from tests.support.oracles import need_module

np = need_module("numpy")

from launchcfg.arguments.launch_arguments import Pointer  # noqa: E402
from tests.support.binding import binder_for, bound_by  # noqa: E402

TEXT = Path(__file__).with_name("variables.cu").read_text()
USES = {name: set(used.split()) for used, name in re.findall(r"// uses:(.*)\n.* void (\w+)", TEXT)}


@cache
def built(target):
    need_module("cuda.bindings.nvrtc")
    header = "#include <hip/hip_runtime.h>\n" if target.startswith("gfx") else ""
    return {each.name: each for each in kernels((header + TEXT).encode(), device=target)}


def bound(name, symbols, folder, target="sm_90"):
    kernel = built(target)[name]
    return bound_by(binder_for(kernel, ["f32[n]", 200], folder, symbols), kernel)


def contents(found, name):
    return found.arguments.allocations[f"variable {name}"].contents.array().tobytes()


@pytest.mark.parametrize("target", ["sm_75", "sm_90", "sm_120", "gfx90a", "gfx1100", "gfx1201"])
def test_each_kernel_uses_what_its_source_does(target):
    found = {name: {each.name for each in variables_used(built(target)[name])} for name in USES}
    assert found == USES


@pytest.mark.parametrize("target", ["sm_90", "gfx90a"])
def test_only_what_is_used_and_has_no_value_is_unset(tmp_path, target):
    assert set(bound("filter", {}, tmp_path, target).unset) == {"weights", "radius"}
    assert bound("filter", {"radius": 0}, tmp_path, target).unset == ("weights",)
    assert bound("indexed", {}, tmp_path, target).unset == ("others",)
    counted = bound("counted", {"heights": "f32[100]=1"}, tmp_path, target)
    assert counted.unset == ("grid::visits",)
    assert contents(counted, "primes") == struct.pack("4i", 2, 3, 5, 7)


def test_contents_may_be_arrays_numbers_text_or_structs_with_buffers(tmp_path):
    symbols = {"weights": np.ones(2, "f4"), "radius": "i32=ny", "primes": "i32[1]=11", "preset": 7}
    found = bound("plain", symbols | {"table": (np.ones(3, "f4"), 3)}, tmp_path)
    assert contents(found, "weights") == struct.pack("9f", 1, 1, *[0] * 7)
    assert contents(found, "primes") == struct.pack("4i", 11, 3, 5, 7)
    assert contents(found, "radius") + contents(found, "preset") == struct.pack("2i", 10, 7)
    assert contents(found, "table") == struct.pack("Pi4x", 0, 3)
    table = found.arguments.allocations["variable table"]
    assert table.pointers == ((0, Pointer("variable table.0")),)


def test_a_variable_that_is_given_a_zero_is_compared_as_that_number(tmp_path):
    views = bound("plain", {"visits": 0, "radius": 0.0, "heights": 0}, tmp_path).arguments.views
    found = [(view.dtype.name, view.comparison) for view in [*views.values()][1:]]
    assert found == [("int32", "values"), ("float32", "values"), ("uint8", "values")]


@pytest.mark.parametrize(
    ("symbols", "message"),
    [
        ({"weight": 1}, "no variable 'weight': the module has .*weights"),
        ({"weights": np.ones(9)}, "weights: it has 36 bytes, and what was given has 72"),
        ({"weights": 1.5}, "36 bytes, not a plain number"),
        ({"visits": 1, "grid::visits": 2}, "name one variable"),
    ],
)
def test_a_wrong_symbol_is_named(tmp_path, symbols, message):
    with pytest.raises(InputError, match=message):
        bound("plain", symbols, tmp_path)
