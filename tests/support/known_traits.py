"""What the source of tests/traits/known_kernels.cu says, whichever vendor it is built for."""

from math import inf

from launchcfg.sizing.constants import pipes_of
from launchcfg.sizing.loop_counts import loop_counts
from launchcfg.sizing.workload import workload_of


def workload(traits):
    return workload_of(traits, loop_counts(traits, has_rows=False), pipes_of(None))


def check_known_traits(traits):
    def those(test):
        return {name for name, each in traits.items() if test(each)}

    def strides(name, kind):
        return {each.stride_bytes for each in traits[name].accesses if each.kind == kind}

    assert those(lambda t: not t.reads_block_size) == {"fixed_size"}
    assert those(lambda t: t.reads_grid_size) == {"grid_stride"}
    assert those(lambda t: t.has_grid_stride_loop) == {"grid_stride"}
    assert those(lambda t: workload(t).step.barriers) == {"tree_sum"}
    assert those(lambda t: workload(t).tile.barriers) == {"tiles"}
    assert those(lambda t: workload(t).table.slots) == {"histogram", "look_up"}
    assert those(lambda t: t.total.block_atomics) == {"tree_sum", "histogram"}
    assert those(lambda t: t.total.thread_atomics) == {"scatter_add"}
    assert those(lambda t: t.total.wave_atomics) == {"wave_sum"}
    assert [loop.trips for loop in traits["counted"].loops] == [100]
    assert [traits[name].load_depth for name in ("volume", "copy", "gather")] == [0, 1, 2]
    assert {each.size_bytes for each in traits["copy_wide"].accesses} == {16}
    assert strides("transpose", "load") == {(4, inf, 0)}
    assert strides("transpose", "store") == {(inf, 4, 0)}
    assert strides("fixed_pitch", "store") == {(16384, 4, 0)}
    assert strides("outer_product", "load") == {(4, 0, 0), (0, 4, 0)}
