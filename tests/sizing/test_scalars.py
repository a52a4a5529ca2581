"""`scalars`: from a parameter's value to loop counts, strides and the suggestion."""

import dataclasses
import math

import numpy as np
import pytest

from benchmarks.corpus.kernels import corpus
from benchmarks.corpus.rules import compiled
from launchcfg import InputError, Kernel, explain, get_device, load, suggest
from launchcfg.arguments.launch_arguments import BoundArguments, LaunchArguments, Pointer
from launchcfg.sizing import plan
from launchcfg.sizing.loop_counts import loop_counts
from launchcfg.sizing.options import Options
from launchcfg.store.results import remember
from launchcfg.sweeps.preparation import with_known_scalars
from launchcfg.traits.reading import traits_of
from tests.support.command_line import launchcfg
from tests.support.fixtures import EXAMPLES

pytestmark = pytest.mark.filterwarnings("ignore::launchcfg.LaunchcfgWarning")

HIDDEN, ROWS = 3, 4

SOURCE = """
extern "C" __global__ void walk(const float* a, float* out, int width, long long passes, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float sum = 0;
    for (long long pass = 0; pass < passes; pass++)
        for (int j = 0; j < width; j++) sum = sum * pass + a[i * width + j];
    out[i] = sum;
}
"""

TEMPLATE = """
template <class T> __global__ void scale(T* __restrict__ x, T factor, /* a row's */ int cols = 1) {
    for (int j = threadIdx.x; j < cols; j += blockDim.x) x[blockIdx.x * cols + j] *= factor;
}
"""


@pytest.fixture
def rms_norm():
    return dataclasses.replace(compiled(corpus()["rms_norm_half"]))


def for_rows(function, kernel, scalars, **options):
    return function(kernel, 8192, device="h100", per_block=1, scalars=scalars, **options)


@pytest.mark.parametrize(
    ("suffix", "device"),
    [("cu", "sm_80"), ("cu", "sm_90"), ("cu", "sm_120"), ("hip", "gfx90a"), ("hip", "gfx1100")],
)
def test_loads_and_strides_are_those_of_the_source(tmp_path, suffix, device):
    path = tmp_path / f"walk.{suffix}"
    path.write_text("#include <hip/hip_runtime.h>\n" * (suffix == "hip") + SOURCE)
    kernel = load(path, device=device)
    for width, passes in (1000, 10), (4096, 300):
        traits = traits_of(kernel, {2: width, 3: passes})
        counts = loop_counts(traits, has_rows=False)
        loads = [each for each in traits.accesses if each.kind == "load"]
        words = sum(counts[each.loop].runs * each.size_bytes / 4 for each in loads)
        assert words == pytest.approx(width * passes, rel=0.2)
        assert {each.stride_bytes[0] for each in loads} == {4 * width}


def test_with_run_time_strides_on_both_axes_x_is_taken_to_be_contiguous():
    kernel = compiled(corpus()["letterbox_resize_bytes"])
    for x, y, _ in (each.stride_bytes for each in traits_of(kernel).accesses):
        assert x <= 4 and y == math.inf


@pytest.mark.parametrize("value", [0, 1, -7, 2**64 - 1])
@pytest.mark.parametrize(
    "name", ["hidden_markov_forward", "convolve_through_tile", "top_p_threshold"]
)
def test_no_value_breaks_the_model(name, value):
    kernel = corpus()[name]
    scalars = {at: value for at, each in enumerate(kernel.arguments) if each.is_integer}
    n = [4096] * len(kernel.extent_names)
    found = explain(compiled(kernel), n, device="h100", scalars=scalars, **kernel.options)
    assert all(0 < each.estimate.cost < math.inf for each in found.candidates)


def test_a_longer_row_gets_a_larger_block(rms_norm):
    blocks = [for_rows(suggest, rms_norm, {HIDDEN: size}).threads for size in (256, 2048, 32768)]
    assert blocks == sorted(blocks) and blocks[0] < blocks[-1]


def test_each_call_is_answered_for_the_values_that_it_has_then(rms_norm):
    scalars = {}
    for size in (256, 32768, np.int64(256), 32768.0, np.array(256)):
        scalars[HIDDEN] = size
        assert for_rows(suggest, rms_norm, scalars) == for_rows(explain, rms_norm, scalars).launch


def test_so_is_one_with_a_function_for_shared(rms_norm):
    for size in (256, 32768, 256):
        asked = rms_norm, {HIDDEN: size}
        launch = for_rows(suggest, *asked, shared=lambda threads: 4 * threads)
        assert launch == for_rows(explain, *asked, shared=lambda threads: 4 * threads).launch
        assert launch.shared_bytes == 4 * launch.threads


def test_the_code_is_read_again_only_for_a_value_that_matters_and_is_far_off(rms_norm, monkeypatch):
    readings = []
    monkeypatch.setattr(
        plan, "traits_of", lambda *asked: readings.append(asked[1]) or traits_of(*asked)
    )
    for rows in range(1000, 1100):
        suggest(rms_norm, rows, per_block=1, scalars={HIDDEN: 3000 + rows, ROWS: rows})
    assert readings == [{}, {HIDDEN: 4096}]


@pytest.mark.parametrize(("suffix", "device"), [("cu", "h100"), ("hip", "MI210")])
def test_a_parameter_may_be_named_as_in_the_source(tmp_path, suffix, device):
    path = tmp_path / f"rows.{suffix}"
    path.write_text("#include <hip/hip_runtime.h>\n" * (suffix == "hip") + TEMPLATE)
    kernel = load(path, "scale<float>", device=device)
    assert [each.name for each in kernel.parameters] == ["x", "factor", "cols"]
    named, placed = (
        [
            suggest(kernel, 64, device=device, per_block=1, scalars={key: size})
            for size in (64, 2**16)
        ]
        for key in ("cols", 2)
    )
    assert named == placed and named[0].threads < named[1].threads


def test_a_sweep_takes_them_from_its_arguments(rms_norm):
    def bound(hidden):
        values = *[Pointer("x")] * 3, np.int32(hidden).tobytes(), np.int32(8192).tobytes()
        return BoundArguments(LaunchArguments(parameters=values, allocations={}, views={}))

    def scalars(given, first, last):
        asked = plan.Plan(rms_norm, get_device("h100"), Options.checked(per_block=1, scalars=given))
        return with_known_scalars(asked, bound(first), bound(last)).scalars

    assert scalars(None, 4096, 4096) == ((HIDDEN, 4096),)
    assert scalars({HIDDEN: 64}, 4096, 4096) == ((HIDDEN, 64),)
    assert scalars(None, 32, 1024) == ()


@pytest.mark.parametrize(
    ("scalars", "cause"),
    [
        ({0: 64}, "no integer"),
        ({9: 64}, "counted from 0"),
        ({-1: 64}, "at least 0"),
        ({"width": 64}, "'width', which is no parameter"),
        ({2: 0.5}, "whole number"),
        ([64], "must map"),
    ],
)
def test_a_wrong_key_or_value_is_named(scalars, cause):
    for call in (suggest, explain):
        with pytest.raises(InputError, match=cause):
            call(load(EXAMPLES / "vcopy.hsaco"), 1000, scalars=scalars)


def test_a_kernel_known_by_its_numbers_has_no_use_for_them():
    kernel = Kernel(target="sm_90", registers=32)
    assert suggest(kernel, 10**6, scalars={3: 4096, "k": -1}) == suggest(kernel, 10**6)


def test_a_stored_winner_serves_only_values_near_its_own(rms_norm):
    def store(threads, scalars):
        launch = for_rows(suggest, rms_norm, None, threads=threads)
        options = Options.checked(per_block=1, scalars=scalars, strict=True)
        assert remember(rms_norm, launch.device, options, 8192, launch, 1.0)

    def served(size):
        found = for_rows(explain, rms_norm, {HIDDEN: size}, tuned=True)
        assert found.launch == for_rows(suggest, rms_norm, {HIDDEN: size}, tuned=True)
        return found.threads if found.basis == "measured" else None

    store(1024, {HIDDEN: 256})
    store(32, {HIDDEN: 4096})
    assert list(map(served, (256, 384, 1024, 5000))) == [1024, 1024, None, 32]
    store(512, None)
    assert list(map(served, (256, 1024, 5000))) == [1024, 512, 32]
    assert explain(rms_norm, 8192, device="h100", tuned=True).basis == "predicted"


def test_the_command_line_takes_them(tmp_path, rms_norm):
    path = tmp_path / "rows.cubin"
    path.write_bytes(rms_norm.image.read())
    for text, size in ("256", 256), ("32Ki", 32768):
        words = ["-k", rms_norm.name, "-n", "8192", "-d", "h100", "--per-block", "1", "--json"]
        document = launchcfg("suggest", path, *words, "--scalar", f"{HIDDEN}={text}").document
        assert document["threads"] == for_rows(suggest, rms_norm, {HIDDEN: size}).threads
