"""How a kernel's code narrows the choice, and what the options do to that."""

import json
from dataclasses import replace

import pytest

from launchcfg import Kernel, NoLegalLaunchError, Parameter, explain, get_device
from launchcfg.cli.main import main
from launchcfg.sizing.options import Options
from launchcfg.sizing.plan import Plan
from launchcfg.sweeps.configurations import candidates_for
from tests.support.block_kernels import built, module, suggested


def kernel(name):
    return (built("assumptions.cu", "sm_90") | built("idioms.cu", "sm_90"))[name]


def plan_of(name, **options):
    return Plan(kernel(name), get_device("H100"), Options.checked(**options))


def test_threads_overrules_the_code():
    assert suggested(kernel("literal_index_512"), 10_000, threads=64) == ((64, 157), [])
    assert suggested(kernel("reads_per_block_512"), 1000, threads=512) == ((512, 2), [])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("literal_index_512", {"max_threads": 128}),
        ("literal_index_512", {"exact": True}),
        ("tiled_loop_192", {"power_of_two": True}),
    ],
)
def test_options_that_rule_out_the_right_block_give_a_warning_and_no_error(name, options):
    _, (warning,) = suggested(kernel(name), 1280, **options)
    assert "the kernel needs exactly" in warning
    with pytest.raises(NoLegalLaunchError, match="the kernel needs exactly"):
        suggested(kernel(name), 1280, strict=True, **options)


def test_exact_finds_a_block_that_is_no_power_of_two():
    assert suggested(kernel("tiled_loop_192"), 1920, exact=True) == ((192, 10), [])


@pytest.mark.parametrize(
    ("name", "n", "options"),
    [
        ("block_per_row_scale", 1000, {"per_block": 1}),
        ("lone_block_sum_64", 1000, {"per_block": 1000}),
        ("lone_block_sum_64", 64, {}),
        ("warp_rows_256", 1000, {"per_thread": 1 / 32}),
        ("halo_256_step_254", 100_000, {"per_block": 254}),
        ("dynamic_tree", 1000, {"shared": lambda threads: 4 * threads}),
        ("row_of_any_length", 1000, {"per_block": 1, "threads": 100}),
        ("unguarded_line", 1001, {"exact": True}),
        ("unguarded_line", 0, {}),
    ],
)
def test_the_option_that_a_warning_names_settles_it(name, n, options):
    assert suggested(kernel(name), n, strict=True, **options)[1] == []


def test_a_fixed_amount_of_shared_memory_limits_the_block():
    assert suggested(kernel("dynamic_swap"), 10**7, shared=256) == ((64, 156_250), [])
    _, (warning,) = suggested(kernel("dynamic_swap"), 10**7, shared=256, threads=128)
    assert "too little" in warning


def test_a_doubt_comes_at_every_n_and_call_for_which_it_holds():
    unguarded = kernel("unguarded_line")
    counts = [len(suggested(unguarded, n)[1]) for n in (4096, 1001, 1001, 4096, 1003, 10**6)]
    assert counts == [0, 1, 1, 0, 1, 0]
    assert 10**6 % suggested(unguarded, 10**6)[0].threads == 0


def test_a_block_that_won_at_one_n_is_refused_at_another_that_it_would_overrun():
    plan = plan_of("unguarded_line")
    assert plan.launch_at(256, 4096) == (256, 16)
    with pytest.raises(NoLegalLaunchError, match="covers n and no more"):
        plan.launch_at(256, 4096 + 32)
    assert "covers n and no more" in plan.skipped(4096 + 32)


def test_axes_that_n_lacks_or_the_kernel_ignores():
    assert "give n 2 extents" in suggested(kernel("tile_at_most_16x16"), 1000)[1][0]
    assert "along y," in suggested(kernel("safe_each_warp_adds"), (100, 100))[1][0]
    assert suggested(kernel("safe_each_warp_adds"), (100, 1))[1] == []
    assert suggested(kernel("literal_index_16x16"), (100, 1)) == (((16, 16), (7, 1)), [])


def test_a_local_parameter_needs_shared_even_with_no_code():
    opencl = Kernel(target="sm_90", parameters=(Parameter(kind="shared"),))
    assert "pass its bytes as shared" in suggested(opencl, 1000)[1][0]
    assert suggested(opencl, 1000, shared=1024)[1] == []
    assert "was not read" in explain(opencl, 1000).findings[0]


def test_a_sweep_tries_only_right_blocks_and_says_so():
    plan = plan_of("tree_at_most_128")
    tried = candidates_for(plan, 10**6, None, may_crash=True).configurations
    assert {each.launch.threads for each in tried} == {32, 64, 128}
    assert "at most 128 threads" in plan.skipped(10**6)
    assert plan_of("tree_at_most_128", threads=[64, 256]).skipped(10**6) is None
    assert plan_of("safe_slots_1024").skipped(10**6) is None
    assert len(plan.for_rebuilt_kernels().legal_blocks(10**6)) == 6


def test_a_copy_with_no_code_is_not_narrowed():
    assert suggested(replace(kernel("literal_index_512"), image=None), 1000)[0].threads != 512


def test_inspect_gives_the_finding_and_calls_no_block_best(tmp_path, capsys):
    path = tmp_path / "kernels.cubin"
    path.write_bytes(module("assumptions.cu", "sm_90"))
    finding = "it multiplies its block index by 512: exactly 512 threads"
    assert main(["inspect", str(path), "-k", "literal_index_512"]) == 0
    text = capsys.readouterr().out
    assert finding in text
    assert "best" not in text
    assert main(["inspect", str(path), "-k", "literal_index_512", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["kernels"][0]["findings"] == [finding]
