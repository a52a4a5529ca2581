"""What the source of tests/traits/known_kernels.cu says, whichever vendor it is built for."""

from math import inf


def check_known_traits(traits):
    def those(test):
        return {name for name, each in traits.items() if test(each)}

    def strides(name, kind):
        return {each.stride_bytes for each in traits[name].accesses if each.kind == kind}

    assert those(lambda t: not t.reads_block_size) == {"fixed_size"}
    assert those(lambda t: t.reads_grid_size) == {"grid_stride"}
    assert those(lambda t: t.has_grid_stride_loop) == {"grid_stride"}
    assert those(lambda t: t.has_barrier_in_loop) == {"tree_sum", "tiles"}
    assert those(lambda t: t.has_tile_loop) == {"tiles"}
    assert those(lambda t: t.has_fixed_block_work) == {"tree_sum", "histogram", "look_up"}
    assert those(lambda t: t.total.thread_atomics) == {"scatter_add"}
    assert those(lambda t: t.total.wave_atomics) == {"wave_sum"}
    assert [loop.trips for loop in traits["counted"].loops] == [100]
    assert [traits[name].load_depth for name in ("volume", "copy", "gather")] == [0, 1, 2]
    assert traits["copy_wide"].total.global_store_bytes == 16
    assert strides("transpose", "load") == {(4, inf, 0)}
    assert strides("transpose", "store") == {(inf, 4, 0)}
    assert strides("fixed_pitch", "store") == {(16384, 4, 0)}
    assert strides("outer_product", "load") == {(4, 0, 0), (0, 4, 0)}
