import numpy as np
import pytest

from launchcfg import InputError, Kernel, NoLegalLaunchError, get_device, suggest
from launchcfg.sizing.options import Options
from launchcfg.sizing.plan import Plan

KERNEL = Kernel(target="sm_90", registers=32, shared_bytes=0, barriers=1)


@pytest.mark.parametrize(
    ("n", "cause"),
    [
        (-1, "at least 0"),
        (2.5, "whole number"),
        (float("nan"), "whole number"),
        (float("inf"), "whole number"),
        ("1000", "whole number"),
        (None, "whole number"),
        (True, "whole number"),
        (10**400, "2\\^64"),
        ((), "1 to 3 dimensions"),
        ((1, 2, 3, 4), "1 to 3 dimensions"),
        ((8, -8), "at least 0"),
        ((8, True), "whole number"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_n_names_its_cause(n, cause):
    suggest(KERNEL, 1)
    suggest(KERNEL, (8, 1))
    with pytest.raises(InputError, match=cause):
        suggest(KERNEL, n)


@pytest.mark.parametrize("n", [np.int32(10**6), np.uint64(10**6), np.array(10**6), 1e6])
def test_numpy_integers_and_whole_floats_are_integers(n):
    threads, blocks = suggest(KERNEL, n, per_thread=np.int8(2), shared=np.int64(8))
    assert (threads, blocks) == suggest(KERNEL, 10**6, per_thread=2, shared=8)
    assert type(threads) is type(blocks) is int


@pytest.mark.parametrize("n", [[640, 480], np.array([640, 480]), (np.int16(640), 480)])
def test_any_sequence_gives_tuples(n):
    assert suggest(KERNEL, n) == suggest(KERNEL, (640, 480))


@pytest.mark.parametrize(
    "options",
    [
        {"shared": -1},
        {"shared": "8*threads"},
        {"shared": lambda threads: threads / 7},
        {"shared": lambda threads: None},
        {"per_thread": 0},
        {"per_thread": (2, 2)},
        {"threads": 0},
        {"threads": []},
        {"threads": "256"},
        {"threads": (16, 16)},
        {"threads": range(1, 10**12)},
        {"max_threads": 0},
        {"exact": "false"},
        {"power_of_two": [True]},
    ],
    ids=lambda options: next(iter(options)),
)
def test_a_bad_option_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        suggest(KERNEL, 1000, **options)


@pytest.mark.parametrize(
    ("threads", "dimensions", "sizes"),
    [
        (256, 1, (256,)),
        ([16, 32], 1, (16, 32)),
        ((128, 256), 1, (128, 256)),
        ((256, 1, 1), 1, ((256,),)),
        ({96}, 1, (96,)),
        (range(32, 97, 32), 1, (32, 64, 96)),
        ((32, 8), 2, ((32, 8),)),
        ([32, 8], 2, ((32, 8),)),
        ((64, 64), 2, ((64, 64),)),
        ([128, 256], 2, (128, 256)),
        ((32, 8), 3, ((32, 8, 1),)),
        ([(16, 16), [32, 8], 64], 2, ((16, 16), (32, 8), 64)),
    ],
)
def test_threads_is_a_shape_or_a_list(threads, dimensions, sizes):
    assert Options.checked(threads=threads).block_sizes(dimensions) == sizes


def test_one_number_of_elements_per_thread_counts_along_x():
    assert suggest(KERNEL, (1024, 64), threads=(32, 8), per_thread=4).blocks == (8, 8)
    assert suggest(KERNEL, (1024, 64), threads=(32, 8), per_thread=(4, 2)).blocks == (8, 4)


def test_listed_sizes_need_not_be_waves_or_powers_of_two():
    assert suggest(KERNEL, 1000, threads=100) == (100, 10)


def test_exact_gives_up_whole_waves_but_not_the_power_of_two():
    assert suggest(KERNEL, 10**6 + 8, exact=True) == (8, 125_001)
    assert suggest(KERNEL, 251 * 4001, exact=True, power_of_two=False) == (251, 4001)


def test_a_required_shape_needs_an_n_with_its_axes():
    kernel = Kernel(target="sm_90", required_threads=(16, 4))
    assert suggest(kernel, (100, 10)) == ((16, 4), (7, 3))
    with pytest.raises(NoLegalLaunchError, match="16x4"):
        suggest(kernel, 1000)
    with pytest.raises(NoLegalLaunchError, match="requires a block of 16x4"):
        suggest(kernel, (100, 10), threads=(8, 8))


def test_fixed_dynamic_shared_memory_is_not_counted_twice():
    kernel = Kernel(target="sm_90", dynamic_shared_bytes=4096)
    assert suggest(kernel, 1000).shared_bytes == 4096
    assert suggest(kernel, 1000, shared=4096).shared_bytes == 4096


@pytest.mark.parametrize(
    ("options", "threads", "blocks", "cause"),
    [
        ({}, 96, None, "power of two"),
        ({}, 2048, None, "1024"),
        ({}, 256, 3, "takes 40"),
        ({"threads": [128]}, 256, None, "not among"),
        ({"exact": True}, 256, None, "multiple of 256"),
        ({"grid_stride": True}, 256, 41, "takes 40"),
        ({"grid_stride": True}, 256, 0, "takes 40"),
    ],
)
def test_a_launch_from_elsewhere_is_judged_by_the_same_rules(options, threads, blocks, cause):
    plan = Plan(KERNEL, get_device("h100"), Options.checked(**options))
    with pytest.raises(NoLegalLaunchError, match=cause):
        plan.launch_at(threads, 10_000, blocks)


def test_a_smaller_grid_is_accepted_with_grid_stride():
    plan = Plan(KERNEL, get_device("h100"), Options.checked(grid_stride=True))
    assert plan.launch_at(256, 10_000, 7) == (256, 7)


def test_numpy_floats_tables_of_shapes_and_key_views_count():
    assert suggest(KERNEL, np.float32(1e6)) == suggest(KERNEL, 10**6)
    assert suggest(KERNEL, (64, 64), threads=np.array([[32, 8]])) == ((32, 8), (2, 8))
    assert suggest(KERNEL, 1000, threads={64: "a"}.keys()) == (64, 16)
    with pytest.raises(InputError, match="whole number"):
        suggest(KERNEL, np.float32(1.5))


@pytest.mark.parametrize(
    ("figures", "n", "options", "ending"),
    [
        ({}, 1000, {"shared": 70_000}, "on MI300X: use less shared memory"),
        ({}, 1000, {"threads": 2048}, "the limit is 1024: give other `threads`"),
        ({"registers": 600}, 1000, {}, "limit of 512: rebuild the kernel for this device"),
        ({"required_threads": 96}, 1000, {"threads": 64}, "block of 96 threads, not 64: give"),
        ({}, 2**32, {}, "with a block of 64 threads, the grid needs 4294967296 threads"),
        ({}, 1000, {"exact": True, "per_thread": 3}, "with a block of 1 thread, n must"),
    ],
)
def test_a_refusal_says_what_to_change(figures, n, options, ending):
    with pytest.raises(NoLegalLaunchError, match=ending):
        suggest(Kernel(**figures), n, device="MI300X", **options)


def test_a_striding_grid_at_its_limit_is_whole_clusters():
    plan = Plan(
        Kernel(target="sm_90", cluster=(1, 2, 1)),
        get_device("h100"),
        Options.checked(grid_stride=True),
    )
    # The limit along y is 65,535 blocks, which is odd.
    assert plan.launch_at((32, 1), (32, 10**6)).blocks == (1, 65_534)
