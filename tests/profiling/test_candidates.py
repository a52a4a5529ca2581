"""Which other sizes a program's launch may be given."""

import pytest

from launchcfg import Kernel, get_device
from launchcfg.profiling.candidates import Candidates
from launchcfg.profiling.geometry import Geometry, times
from launchcfg.traits.blocks.constraints import BlockConstraints, Bound

X, XY = frozenset({0}), frozenset({0, 1})


def listed(block, grid, *, shared=0, opencl_axes=0, kernel=None, **known):
    """As (block, grid, shared bytes)."""
    known = {"is_read": True, "may_have_barrier": False, "thread_axes": X} | known
    own = Geometry(block, times(block, grid), shared, opencl_axes)
    kernel = Kernel(registers=32, **{"shared_bytes": 0, "barriers": 0} | (kernel or {}))
    found = Candidates(kernel, BlockConstraints(**known), get_device("h100"), own).listed(10)
    return {(each.block, each.grid, each.shared_bytes) for each in found}


def flat(threads, blocks, **facts):
    found = listed((threads, 1, 1), (blocks, 1, 1), **facts)
    return {(block[0], grid[0]) for block, grid, _ in found}


def test_a_grid_is_rounded_up_only_behind_a_bounds_check():
    assert {(32, 2002), (128, 501), (1024, 63)} <= flat(64, 1001)
    assert flat(64, 1001, unguarded_axes=X) == flat(64, 1001, is_read=False) == {(32, 2002)}


def test_the_grid_stays_for_a_block_a_row_and_may_for_a_loop_over_the_grid():
    assert {blocks for _, blocks in flat(256, 100, row_axes=X)} == {100}
    assert {(128, 100), (128, 200)} <= flat(256, 100, strided_axes=X)
    assert (128, 100) not in flat(256, 100)


def test_only_the_axes_whose_thread_index_is_read_vary():
    assert {block[1] for block, _, _ in listed((256, 1, 1), (4, 512, 1))} == {1}
    assert ((32, 8, 1), (32, 64, 1), 0) in listed((256, 1, 1), (4, 512, 1), thread_axes=XY)


def test_dynamic_shared_memory_grows_with_the_block_but_never_past_the_opt_in():
    found = listed((256, 1, 1), (64, 1, 1), shared=16384)
    assert {block[0]: shared for block, _, shared in found} == {
        **dict.fromkeys((32, 64, 128), 16384),
        512: 32768,
    }


def test_opencl_keeps_its_global_size_and_never_outgrows_local_memory():
    assert {a * b for a, b in flat(10, 100, is_read=False, opencl_axes=1)} == {1000}
    assert flat(128, 8, is_read=False, opencl_axes=1, shared=512) == {(32, 32), (64, 16)}


@pytest.mark.parametrize(
    "blocks, facts",
    [
        (1, {"may_have_barrier": True, "kernel": {"barriers": 1, "shared_bytes": 4}}),
        (64, {"may_have_barrier": True, "kernel": {"barriers": 1}}),
        (64, {"kernel": {"required_threads": 256}}),
        (64, {"rules": (Bound(0, 256, 256, "it steps by 256"),)}),
        (64, {"unsettled": "it reads one value for each block"}),
    ],
)
def test_nothing_is_tried_where_a_check_could_pass_by_luck(blocks, facts):
    assert flat(256, blocks, **facts) == set()
