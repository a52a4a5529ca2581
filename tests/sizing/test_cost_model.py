"""The cost model's answers: for the right reasons, steady, and prudent where nothing was timed."""

import itertools
import math
import random

import pytest

from benchmarks.corpus.kernels import corpus
from benchmarks.corpus.rules import compiled
from launchcfg import Kernel, explain, get_device, suggest
from launchcfg.catalog.tables import parse_toml, table_text
from launchcfg.model.device import Architecture, Device
from launchcfg.sizing import cost_breakdown
from launchcfg.sizing.constants import Constants, Pipes, Typical, pipes_of
from launchcfg.sizing.loop_counts import guessed_length, loop_counts
from launchcfg.sizing.options import Options
from launchcfg.sizing.plan import Plan
from launchcfg.sizing.workload import Effort, workload_of
from launchcfg.traits.reading import traits_of

DEVICES = ["H100", "A100", "RTX 4090", "MI250X", "MI300X", "RX 7900 XTX", "Arc A770", "Max 1100"]

# Time against the best block's, at 64 to 1024 threads, in the dedispersion and convolution sweeps
# of AutoTuningAssociation/benchmark_hub (MIT).
PUBLISHED_SIZES = (64, 128, 256, 512, 1024)
PUBLISHED_AMD_SWEEPS = {
    "MI250X": [(1.15, 1.05, 1.01, 1.01, 1.01), (1.01, 1.02, 1.03, 1.07, 1.07)],
    "W6600": [(1.21, 1.10, 1.04, 1.03, 1.01), (1.29, 1.14, 1.04, 1.05, 1.34)],
    "W7800": [(1.19, 1.13, 1.04, 1.00, 1.00), (1.15, 1.08, 1.02, 1.03, 1.21)],
}


def explained(name, n, **options):
    kernel = corpus()[name]
    return explain(compiled(kernel), n, device="H100", **kernel.options | options)


def doublings_apart(a, b):
    return abs(math.log2(a / b))


@pytest.mark.parametrize(
    ("name", "n", "loser", "cause"),
    [
        ("fill_value", 30_000_000, 64, cost_breakdown.DISPATCH),
        ("black_scholes", 4000, 1024, cost_breakdown.IDLE_UNITS),
        ("copy_floats", 30_000_000, 768, cost_breakdown.RESIDENT_WAVES),
        ("spline_table_32k", 4_000_000, 256, cost_breakdown.FIXED_WORK),
        ("bitonic_block_sort", 4_000_000, 1024, cost_breakdown.BARRIERS),
        ("row_cosine_double", 2**20, 256, cost_breakdown.CACHE),
        ("private_histogram_mode", 2**20, 256, cost_breakdown.CACHE),
        ("rank_filter_tile_13", (4096, 4096), (16, 16), cost_breakdown.ROW_WIDTH),
        ("kmeans_accumulate", 2**22, 1024, cost_breakdown.CONTENTION),
        ("logistic_map", 132 * 2048 + 1, 1024, cost_breakdown.LAST_ROUND),
        ("vortex_particles_tiled", 2**17, 128, cost_breakdown.UNEVEN_ENDS),
        ("swapped_axpy", (4096, 4096), (256, 1), cost_breakdown.ROW_WIDTH),
        ("julia_set", (129, 20_000), (128, 2), cost_breakdown.PADDING),
    ],
)
def test_a_poor_block_loses_for_the_known_cause(name, n, loser, cause):
    candidates = explained(name, n).candidates
    pair = [candidates[0].estimate, next(c.estimate for c in candidates if c.threads == loser)]
    assert cause in cost_breakdown.deciding_term(pair)


@pytest.mark.parametrize(
    ("name", "n", "threads", "absent"),
    [
        (
            "saxpy",
            132 * 2048 * 8,
            256,
            (
                cost_breakdown.PADDING,
                cost_breakdown.IDLE_UNITS,
                cost_breakdown.FIXED_WORK,
                cost_breakdown.BARRIERS,
            ),
        ),
        (
            "julia_set",
            (4096, 4096),
            (32, 8),
            (cost_breakdown.PADDING, cost_breakdown.IDLE_UNITS, cost_breakdown.BARRIERS),
        ),
        ("black_scholes", 4000, 1024, (cost_breakdown.FIXED_WORK, cost_breakdown.BARRIERS)),
    ],
)
def test_a_cause_that_a_launch_lacks_costs_nothing_and_none_saves_time(name, n, threads, absent):
    (candidate,) = explained(name, n, threads=threads).candidates
    terms = candidate.estimate.terms
    assert [terms[cause] for cause in absent] == pytest.approx([0] * len(absent), abs=1e-6)
    assert min(terms.values()) > -1e-6


@pytest.mark.parametrize(
    ("name", "threads", "timed_us"),
    [
        ("fill_value", 32, 565),
        ("fill_value", 256, 72),
        ("fill_value", 512, 38),
        ("copy_floats", 256, 102),
        ("copy_floats", 768, 139),
    ],
)
def test_the_constants_agree_with_a_store_and_a_copy_timed_on_an_h100(name, threads, timed_us):
    """These times are not in the recording. The fit is to rankings, so its level is rough."""
    (candidate,) = explained(name, 30_000_000, threads=threads).candidates
    assert candidate.estimate.cost / 1000 == pytest.approx(timed_us, rel=0.2)


@pytest.mark.parametrize(
    ("name", "kind"),
    [("rolling_maximum", "window"), ("erode_3x3", "window"), ("collatz_length", "data")],
)
def test_a_walk_over_neighbours_is_not_taken_for_an_uneven_loop(name, kind):
    assert {loop.kind for loop in traits_of(compiled(corpus()[name])).loops} == {kind}


def workload(name, scalars=None, target="sm_90"):
    traits = traits_of(compiled(corpus()[name]), scalars)
    counts = loop_counts(traits, has_rows=bool(corpus()[name].per_block))
    return workload_of(traits, counts, pipes_of(target))


def test_a_lane_test_written_with_warp_size_picks_a_thread_of_each_wave():
    found = workload("cosine_similarity_sums")
    assert (found.wave_atomics, found.block_atomics) == (3, 0)


def test_a_shuffle_loop_runs_once_for_each_halving_of_a_wave():
    traits = traits_of(compiled(corpus()["filtered_revenue"]))
    trip = sum(loop.body.instructions for loop in traits.loops if loop.body.shuffles)
    assert workload("filtered_revenue").thread.slots == traits.outside_loops.instructions + 5 * trip


def test_a_tile_filled_by_two_nested_loops_is_no_table():
    assert workload("harris_response_tile").table == Effort()


def test_atomics_on_a_blocks_own_address_do_not_hold_up_other_blocks():
    assert workload("tanimoto_rows").wave_atomics == 0


def test_a_row_that_is_read_in_several_passes_comes_from_memory_once():
    patterns = workload("sigma_clip_rows", {2: 4096}).patterns
    loads = [(each.runs, each.passes) for each in patterns if each.access.kind == "load"]
    assert loads == [(4 * 4096, 4)]


def test_fewer_rows_are_taken_to_be_longer():
    few, many = (explained("sigma_clip_rows", n).threads for n in (2048, 200_000))
    assert few >= 4 * many


def test_a_block_that_takes_many_elements_has_at_least_that_many():
    assert guessed_length(2**28, 4096) == 4096 > guessed_length(2**28)


def test_rows_that_lie_whole_cache_lines_apart_clash():
    def cost(depth):
        asked = {"threads": (32, 8), "scalars": {3: depth}}
        return explained("weighted_covariance_double", (512, 512), **asked).candidates[0].estimate

    assert cost(256).cost > 1.3 * cost(250).cost


def test_one_thread_that_adds_up_a_block_takes_longer_for_a_larger_one():
    assert workload("serial_tail_dot").tally.slots > 0 == workload("tree_argmax").tally.slots


def test_a_tiles_halo_is_read_off_the_loops_that_fill_it():
    names = "local_maxima_tile_3", "local_contrast_tile_7x7", "rank_filter_tile_13"
    assert [workload(name).halo for name in names] == [2, 6, 12]


def test_doubles_cost_more_on_a_gpu_with_few_lanes_for_them():
    h100, geforce = (
        workload("lorenz_ensemble_rk4", target=each).element.slots for each in ("sm_90", "sm_89")
    )
    assert geforce / h100 == pytest.approx(32, rel=0.1)


def test_the_leading_candidates_are_not_near_neighbours():
    sizes = sorted(each.threads for each in explained("lorenz_ensemble_rk4", 2**22).candidates[:4])
    assert all(larger >= 1.5 * smaller for smaller, larger in itertools.pairwise(sizes))


def test_where_no_stride_is_known_the_block_suits_either_layout():
    x, y = explained("letterbox_resize_bytes", (4096, 4096)).threads
    assert 8 <= x <= 64 and y >= 4


def test_explain_names_a_term():
    explanation = explained("fill_value", 30_000_000, threads=[64, 512])
    assert explanation.threads == 512
    assert cost_breakdown.DISPATCH in explanation.decided_by


def test_the_long_side_of_a_block_follows_memory():
    (x, y), (swapped_x, swapped_y) = (
        explained(name, (4096, 4096)).threads for name in ("heat_five_point", "swapped_axpy")
    )
    assert x >= 32 > y and swapped_y >= 32 > swapped_x


def test_a_grid_shrinks_only_when_the_caller_allows_it():
    n = 2**25
    threads, blocks = explained("stride_tree_sum", n, grid_stride=False).launch
    assert threads * blocks == n
    threads, blocks = explained("stride_tree_sum", n).launch
    assert 132 <= blocks < n // threads // 8


def test_code_that_never_reads_the_grid_size_keeps_its_whole_grid():
    threads, blocks = explained("fill_value", 2**25, grid_stride=True).launch
    assert threads * blocks >= 2**25


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("registers", [16, 40, 96])
def test_a_slightly_larger_n_does_not_make_the_block_jump(device, registers):
    kernel = Kernel(
        registers=128 if get_device(device).vendor == "intel" else registers, barriers=0
    )
    answers = [
        suggest(kernel, int(1000 * 1.02**step), device=device).threads for step in range(600)
    ]
    steps = [doublings_apart(a, b) for a, b in itertools.pairwise(answers) if a != b]
    assert len(steps) <= 40
    assert max(steps, default=0) <= 2


@pytest.mark.parametrize("name", ["saxpy", "black_scholes", "probe_hash_table", "tree_argmax"])
def test_nor_does_it_when_the_code_is_read(name):
    kernel = compiled(corpus()[name])
    answers = [suggest(kernel, int(1000 * 1.02**step), device="H100")[0] for step in range(540)]
    steps = [doublings_apart(a, b) for a, b in itertools.pairwise(answers) if a != b]
    assert len(steps) < len(answers) / 20
    assert max(steps) <= 2


@pytest.mark.parametrize("device", ["H100", "A100", "MI250X", "MI300A", "RX 7900 XTX"])
@pytest.mark.parametrize("n", [5000, 100_000, 2**20, 2**26])
def test_a_few_registers_do_not_make_the_block_jump(device, n):
    """kokkos/kokkos#7509: a compiler that saved registers moved the block from 256 to 1024."""
    answers = [
        suggest(Kernel(registers=count), n, device=device).threads for count in range(8, 256)
    ]
    assert max(doublings_apart(a, b) for a, b in zip(answers, answers[4:], strict=False)) <= 1


def test_small_n_is_spread_over_the_units():
    """kokkos/kokkos#8506 on an MI300A: 3405 us at 1024 threads, 858 at 256, 629 at 64."""
    for registers in (24, 64, 120):
        assert suggest(Kernel(registers=registers), 4000, device="MI300A").threads == 64


@pytest.mark.parametrize("device", ["RTX 2080 Ti", "A100", "RTX 4090"])
def test_ties_are_not_broken_towards_the_largest_block(device):
    """JuliaGPU/GPUArrays.jl#367: a sine over 2^20 floats took 30 us at 1024 and 25 at 256."""
    assert 128 <= suggest(Kernel(registers=22, barriers=0), 2**20, device=device).threads <= 512


@pytest.mark.parametrize("device", ["RTX 2080 Ti", "V100", "H100"])
def test_a_grid_stride_grid_at_least_fills_the_device(device):
    """JuliaGPU/GPUArrays.jl#301: 164 blocks took 478 us where 65,536 took 378."""
    explanation = explain(Kernel(registers=16), 2**24, device=device, grid_stride=True)
    assert explanation.blocks >= explanation.occupancy.blocks * explanation.occupancy.units


def test_blocks_shrink_for_small_n_alone():
    """NVIDIA/warp#1367: on 188 SMs, going below 256 paid only while n was small."""
    kernel, device = Kernel(registers=32, barriers=0), get_device("sm_120", units=188)
    assert suggest(kernel, 4096, device=device).threads < 256
    assert suggest(kernel, 2**24, device=device).threads in (128, 256, 512)


@pytest.mark.parametrize("device", PUBLISHED_AMD_SWEEPS)
@pytest.mark.parametrize("registers", [16, 32, 48, 64, 96])
@pytest.mark.parametrize("shared_bytes", [0, 4096])
@pytest.mark.parametrize("n", [2**24, (4096, 4096), (25_000, 2048)])
def test_amd_answers_do_well_in_the_published_sweeps(device, registers, shared_bytes, n):
    kernel = Kernel(registers=registers, shared_bytes=shared_bytes)
    threads = suggest(kernel, n, device=device).threads
    place = PUBLISHED_SIZES.index(threads if isinstance(threads, int) else math.prod(threads))
    assert max(sweep[place] for sweep in PUBLISHED_AMD_SWEEPS[device]) <= 1.04


@pytest.mark.parametrize("n", [1000, 50_000, 10**7])
def test_a_cpu_gets_long_blocks_and_work_for_every_core(n):
    limits = Architecture(
        wave_size=8, max_threads=4096, max_block=(4096,) * 3, max_grid=(2**32,) * 3,
        max_shared_bytes=2**19,
    )  # fmt: skip
    cpu = Device(name="CPU", vendor="other", target=None, units=8, is_cpu=True, architecture=limits)
    threads, blocks = suggest(Kernel(), n, device=cpu)
    assert threads >= 64 and blocks >= 8


@pytest.mark.parametrize("options", [{}, {"grid_stride": True}])
@pytest.mark.parametrize("dimensions", [1, 2])
def test_an_answer_does_not_depend_on_earlier_calls(options, dimensions):
    """kokkos/kokkos#1641 asks for memoising, which must not show in the answers."""
    draw = random.Random(dimensions)
    sizes = [
        tuple(int(10 ** (draw.uniform(3, 6) / dimensions)) for _ in range(dimensions))
        for _ in range(200)
    ]
    first, second = (
        Plan(Kernel(registers=40, barriers=0), get_device("H100"), Options.checked(**options))
        for _ in range(2)
    )
    assert [first.choose(n) for n in sizes] == [second.choose(n) for n in sizes[::-1]][::-1]


def test_the_shortlist_gives_up_next_to_nothing():
    draw = random.Random(0)
    losses = []
    for name in ("saxpy", "black_scholes", "mix_40_registers", "stride_saxpy", "heat_five_point"):
        for _ in range(12):
            dimensions = len(corpus()[name].extent_names)
            n = [int(10 ** (draw.uniform(3, 7.5) / dimensions)) for _ in range(dimensions)]
            costs = [each.estimate.cost for each in explained(name, n).candidates]
            losses.append(costs[0] / min(costs) - 1)
    assert sum(losses) / len(losses) < 0.005


@pytest.mark.parametrize("n", [2**64 - 1, (2**64 - 1,) * 3])
@pytest.mark.parametrize("per_thread", [1, 2**63])
def test_the_largest_n_overflows_nothing(n, per_thread):
    explanation = explain(Kernel(), n, device="H100", grid_stride=True, per_thread=per_thread)
    assert all(math.isfinite(each.estimate.cost) for each in explanation.candidates)


def test_every_constant_says_where_it_came_from():
    table = parse_toml(table_text("cost.toml"))
    assert table.pop("version") == 1
    for row in table.pop("pipes"):
        assert set(row) - {*Pipes._fields, "targets"} == {"source"}
        assert all(get_device(target).target == target for target in row.get("targets", ()))
    for name, section in table.items():
        known = Typical._fields if name == "typical" else Constants._fields
        assert set(section) - set(known) == {"basis", "source"}
        assert (section["basis"] == "carried over") == (name not in ("nvidia", "typical"))


def loads_of(name):
    return [each for each in traits_of(compiled(corpus()[name])).accesses if each.kind == "load"]


def test_an_index_survives_a_division_by_an_argument():
    assert all(each.moves_with_block for each in loads_of("channel_affine"))


@pytest.mark.parametrize("name", ["fir_direct", "delay_and_sum_beamform", "gravity_tiled"])
def test_a_register_that_held_loaded_data_before_makes_no_gather(name):
    assert not any(each.gathered for each in loads_of(name))


def test_lanes_that_share_a_loaded_row_start_read_side_by_side():
    strides = {
        each.stride_bytes[0] for each in loads_of("factor_dots_eight_lanes") if each.gathered
    }
    assert strides == {4}


def test_round_trips_count_the_loads_that_must_wait_for_one_another():
    def most_in_a_trip(name):
        body = max(loop.body for loop in traits_of(compiled(corpus()[name])).loops)
        return body.global_loads, body.round_trips

    assert most_in_a_trip("chase_pointers") == (16, 16)
    assert most_in_a_trip("column_mean")[1] <= 3
    assert traits_of(compiled(corpus()["saxpy"])).outside_loops.round_trips == 1
