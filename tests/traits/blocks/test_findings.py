"""What `suggest` makes of kernels that assume something of their launch, on five targets."""

import json
import subprocess

import pytest

from launchcfg import explain, kernels
from launchcfg.binaries.names import demangle
from launchcfg.traits.blocks.wording import ANY_BLOCK, findings
from launchcfg.traits.reading import constraints_of
from tests.support.block_kernels import DEVICES, FOLDER, built, suggested
from tests.support.oracles import need_program

every_target = pytest.mark.parametrize("target", DEVICES)

MEASURED = json.loads((FOLDER / "assumptions.json").read_text())["kernels"]
# What no block can mend, by the option that the warning must name.
NEEDS = {
    "lone_block_sum_64": "per_block=n",
    "block_per_row_scale": "per_block",
    "block_per_row_sum": "per_block",
    "dynamic_swap": "shared, with at least 4 bytes a thread",
    "dynamic_tree": "shared, with at least 4 bytes a thread",
    "reads_per_block_512": "pass that size as threads",
    "writes_per_block_512": "pass that size as threads",
}


@every_target
def test_each_block_is_one_that_was_right_on_a_gpu_or_comes_with_a_warning(target):
    wrong = {}
    for name, label in MEASURED.items():
        n = label["n"] if isinstance(label["n"], int) else tuple(label["n"])
        right = [each if isinstance(each, int) else tuple(each) for each in label["right"]]
        (threads, _), warnings = suggested(built("assumptions.cu", target)[name], n)
        needs = NEEDS.get(name)
        if target == "gfx90a" and name == "unguarded_line":  # No block of 64 lanes divides n.
            needs = "exact=True"
        if needs:
            is_as_wanted = len(warnings) == 1 and needs in warnings[0]
        else:
            is_as_wanted = not warnings and (threads in right or is_unmeasured(name, threads))
        if not is_as_wanted:
            wrong[name] = threads, warnings
    assert wrong == {}


def is_unmeasured(name, threads):
    """Only some 2-D shapes were run."""
    return name == "unguarded_width_from_grid" and not any(1000 % each for each in threads)


@every_target
def test_no_block_that_was_wrong_on_a_gpu_is_called_right(target):
    for name, label in MEASURED.items():
        constraints = constraints_of(built("assumptions.cu", target)[name])
        if isinstance(label["n"], int) and name not in NEEDS and "guard" not in name:
            allowed = {
                k for k in (32, 64, 128, 256, 512, 1024) if constraints.verdict((k,)) == "right"
            }
            wanted = {k for k in label["right"] if k & k - 1 == 0}
            assert allowed == (set() if name == "lone_block_covers_n" else wanted), name


@every_target
def test_kernels_that_suit_any_block_have_no_finding(target):
    both = built("assumptions.cu", target) | built("idioms.cu", target)
    found = {
        name: findings(constraints_of(k)) for name, k in both.items() if name.startswith("safe")
    }
    # One fills 16 slots in one pass, which every block of whole waves does.
    assert found.pop("safe_small_table")[0].endswith("at least 16 threads")
    assert found == dict.fromkeys(found, (ANY_BLOCK,))


IDIOMS = {
    "tiled_loop_192": (192, None),
    "four_each_128": (128, None),
    "shifted_index_64": (64, None),
    "wide_index_256": (256, None),
    "asserts_96": (96, None),
    "volatile_tree_64": (64, None),
    "tile_12x12": ((12, 12), None),
    "transpose_32x8": ((32, 8), None),
    "halo_256_step_254": (256, "pass per_block, with 254"),
    "warp_rows_256": (256, "pass per_block, with 8"),
    "row_loop_128": (128, "pass per_block"),
    "rows_of_128": (128, "1 if n counts the rows"),
    "unguarded_pairs_128": (128, "takes 256 elements with 128 threads"),
    "last_thread_256": (256, None),
    "flushes_256": (256, None),
    "tree_from_an_argument": (None, "pass that size as threads"),
    "returns_before_its_slot": (None, "does not check its index"),
    "checks_only_the_block": (None, "does not check its index"),
    "fixed_grid_30": (128, "a grid of 30 blocks"),
    "row_of_any_length": (None, "pass that size as threads"),
    "both_shared": (None, "at least 8 bytes a thread"),
    "unguarded_border": (None, "does not check its index"),
    "swizzled_32": (32, "pass per_block"),
    "bitonic_256": (256, None),
    "halo_32x6": ((32, 6), None),
    "tile_from_a_quotient_16x16": ((16, 16), "pass per_block"),
    "halo_of_any_block": (None, "each block shares 2 of its threads' elements"),
    "halo_without_shared_memory": (None, "further threads that load a halo"),
    "bias_by_thread": (None, "indexes an array by the thread alone"),
    "four_of_a_row": (None, "a fixed number of elements"),
    "tiles_from_an_argument": (None, "how many times it steps on"),
    "blocks_in_a_row": (None, "how many blocks make up a row"),
    "fixed_threads_8192": (None, "pass 8192 as n"),
    "one_result": (None, "stores its result to the same place"),
    "counts_unchecked": (None, "does not check its index"),
    "skips_a_partial_block": (None, "does not check its index"),
    "segment_for_each_block": (None, "a row or tile for each block"),
    "flattened_tiles_64": (64, "a row or tile for each block"),
    "unguarded_halo": (None, "does not check its index"),
    "row_within_its_slots": (128, "an argument gives its rows' length"),
    "wave_for_each_row": (None, "pass per_thread=1/"),
    "eight_for_each_row": (None, "per_thread=1/8"),
    "halo_from_an_argument_256": (256, "a row or tile for each block"),
    "four_rows_of_32": (32, "a row or tile for each block"),
    "scratch_for_one_thread": (1, None),
    "warp_totals_128": (128, None),
    "share_of_the_blocks_total": (None, "a total over its block"),
}


@every_target
def test_idioms(target):
    wrong = {}
    for name, (block, warning) in IDIOMS.items():
        n = (1001, 1001) if isinstance(block, tuple) else 1_000_003
        (threads, _), warnings = suggested(built("idioms.cu", target)[name], n)
        warns_as_wanted = warnings and warning in warnings[0] if warning else not warnings
        if block not in (None, threads) or not warns_as_wanted:
            wrong[name] = threads, warnings
    assert wrong == {}


@every_target
@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("columns_at_most_64", (64,), (128,)),
        ("rows_at_most_64", (64,), (128,)),
        ("queue_at_most_256", (256,), (512,)),
        ("tail_at_least_64", (64,), (32,)),
        ("square_steps", (8, 8), (32, 8)),
        ("traps_above_96", (96,), (128,)),
        ("looped_tile_at_most_16x16", (16, 16), (32, 8)),
        ("checked_tiles_at_most_128", (128,), (256,)),
        ("any_window_at_most_16x16", (16, 16), (32, 8)),
        ("any_window_at_most_16x16", (16, 16), (8, 32)),
        ("slots_for_one_row", (128, 1), (128, 2)),
    ],
)
def test_limits(target, name, right, wrong):
    constraints = constraints_of(built("idioms.cu", target)[name])
    assert (constraints.verdict(right), constraints.verdict(wrong)) == ("right", "wrong")


def test_the_option_that_a_warp_for_each_row_asks_for_ends_the_warning():
    kernel = built("idioms.cu", "sm_90")["wave_for_each_row"]
    (threads, blocks), warnings = suggested(kernel, 4096, per_thread=1 / 32)
    assert (threads * blocks, warnings) == (32 * 4096, [])


@every_target
def test_a_finding_gives_its_evidence(target):
    kernel = built("assumptions.cu", target)["slots_at_most_64"]
    explanation = explain(kernel, 10**6, device=DEVICES[target])
    assert explanation.findings == (
        "it stores to a 512-byte shared array at 4 x thread: at most 64 threads",
    )
    assert "512-byte shared array" in str(explanation)


@pytest.mark.parametrize("target", ["sm_80", "sm_90", "sm_120"])
def test_cubs_collectives_each_get_their_own_size(target, tmp_path):
    command = [need_program("nvcc"), "-cubin", f"-arch={target}", FOLDER / "collectives.cu"]
    subprocess.run([*command, "-o", tmp_path / "cub.cubin"], check=True)
    found = {
        demangle(each.name): suggested(each, 10**6) for each in kernels(tmp_path / "cub.cubin")
    }
    assert len(found) == 25
    for name, (launch, warnings) in found.items():
        assert f"<{launch.threads}>" in name
        assert warnings == [], name
