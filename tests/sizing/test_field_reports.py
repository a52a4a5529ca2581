"""Launch failures that public projects have met, each with the thread that reports it."""

import pytest

from launchcfg import (
    InputError,
    Kernel,
    NoLegalLaunchError,
    get_device,
    launch_configuration,
    occupancy,
    suggest,
)
from launchcfg.model.device import Architecture, Device

KIB = 1024
SIZES_OF_N = [1, 1000, 116_737, 466_943, 2**20, 2**27]


def test_registers_are_shared_out_by_sub_partition():
    """HazyResearch/ThunderKittens#37: plain division gives 404."""
    kernel = Kernel(registers=162, barriers=0)
    assert occupancy(kernel, 384, device="RTX 4090").blocks == 1
    assert occupancy(kernel, 385, device="RTX 4090").blocks == 0
    with pytest.raises(NoLegalLaunchError, match="registers"):
        suggest(kernel, 2**20, device="RTX 4090", threads=512)


def test_a_debug_build_gets_its_own_limit():
    """karpathy/llm.c#261: the same name needs more registers under -G."""
    release, debug = (Kernel(name="k", target="sm_80", registers=count) for count in (40, 96))
    assert suggest(release, 2**20, threads=[1024]).threads == 1024
    assert suggest(debug, 2**20, threads=[512, 1024]).threads == 512


@pytest.mark.parametrize("n", SIZES_OF_N)
def test_real_register_use_overrules_the_declared_bound(n):
    """kokkos/kokkos#9402: declared for 1024 threads, and 4 registers over."""
    kernel = Kernel(registers=132, max_threads=1024)
    assert occupancy(kernel, 1024, device="MI300A").blocks == 0
    assert suggest(kernel, n, device="MI300A", threads=[512, 1024]).threads == 512
    assert suggest(kernel, n, device="MI300A").threads <= 512


@pytest.mark.parametrize("n", SIZES_OF_N)
def test_the_launch_bound_holds(n):
    """ggml-org/llama.cpp#10610."""
    kernel = Kernel(target="gfx90a", registers=8, max_threads=256)
    assert suggest(kernel, n).threads <= 256
    assert launch_configuration(kernel).threads == 256
    assert "256" in occupancy(kernel, 1024).reason


@pytest.mark.parametrize(
    ("bound", "device", "barriers", "threads"),
    [(48, "A100", 0, 32), (33, "A100", 0, 32), (48, "MI210", 0, 48), (48, "MI210", 1, 32)],
)
def test_an_odd_bound_does_not_collapse_the_block(bound, device, barriers, threads):
    """kokkos/kokkos#9339: stepping down by 32 landed on 16 or 1."""
    kernel = Kernel(registers=32, max_threads=bound, barriers=barriers)
    assert suggest(kernel, 2**20, device=device).threads == threads


def test_large_grf_lowers_the_largest_block_on_xe3():
    """openvinotoolkit/openvino#35072."""
    kernel = Kernel(target="xe3-lpg", registers=256, wave_size=16)
    assert occupancy(kernel, 1024).blocks == 0
    assert suggest(kernel, 2**24, threads=[512, 1024]).threads == 512


def test_the_x_limit_binds_below_the_total():
    """hashcat/hashcat#4729: Adreno allows 2048 threads, but 1024 along x."""
    limits = Architecture(
        wave_size=64,
        max_threads=2048,
        max_block=(1024, 1024, 1024),
        max_grid=(2**31, 2**31, 2**31),
        max_shared_bytes=32 * KIB,
    )
    adreno = Device(name="Adreno", vendor="other", target=None, units=4, architecture=limits)
    assert suggest(Kernel(), 2**24, device=adreno, threads=[1024, 2048]).threads == 1024
    assert suggest(Kernel(), (4096, 4096), device=adreno, threads=(1024, 2)).threads == (1024, 2)


def test_the_grid_stays_within_65535_along_y():
    """triton-lang/triton#580."""
    kernel, n = Kernel(target="sm_80", registers=32), (64, 262_144)
    assert suggest(kernel, n).blocks[1] <= 65_535
    assert suggest(kernel, n, threads=[(32, 4), (32, 8)]) == ((32, 8), (2, 32_768))
    with pytest.raises(NoLegalLaunchError, match="65536 blocks along y, and the limit is 65535"):
        suggest(kernel, n, threads=(32, 4))


def test_amd_grids_stay_below_2_to_the_32_threads():
    """cupy/cupy#9746."""
    kernel = Kernel(target="gfx942", registers=16)
    assert suggest(kernel, 2**33, threads=128, grid_stride=True).blocks <= 33_554_431
    with pytest.raises(NoLegalLaunchError, match=r"8589934592 threads along x.*4294967295"):
        suggest(kernel, 2**33, threads=128)


@pytest.mark.parametrize("options", [{}, {"exact": True}, {"grid_stride": True}])
def test_nothing_to_do_is_no_blocks(options):
    """JuliaGPU/KernelAbstractions.jl#472 and numba/numba#5023."""
    threads, blocks = suggest(Kernel(target="sm_90"), 0, **options)
    assert (threads % 32, blocks) == (0, 0)
    assert threads > 0


def test_waves_per_sub_partition_limit_blocks():
    """kokkos/kokkos#5739: the naive answer is 3."""
    assert occupancy(Kernel(registers=92), 224, device="A100").blocks == 2


@pytest.mark.parametrize("n", SIZES_OF_N)
def test_registers_in_one_granule_give_one_answer(n):
    """kokkos/kokkos#5624."""
    before, after = (Kernel(target="sm_80", registers=count) for count in (41, 43))
    assert suggest(before, n) == suggest(after, n)
    assert launch_configuration(before).threads == launch_configuration(after).threads


def test_shared_memory_above_48_kib_is_counted_as_opted_in_and_says_so():
    """NVIDIA/cutlass#532."""
    kernel = Kernel(target="sm_80", registers=32, shared_bytes=0)
    held = occupancy(kernel, 256, shared=64 * KIB)
    assert (held.blocks, held.needs_shared_opt_in) == (2, True)
    assert suggest(kernel, 2**20, shared=64 * KIB).needs_shared_opt_in
    assert not suggest(kernel, 2**20, shared=48 * KIB).needs_shared_opt_in


def test_shared_memory_can_force_less_than_a_wave():
    """hashcat/hashcat#2888."""
    kernel = Kernel(registers=64, shared_bytes=0)
    launch = suggest(kernel, 2**20, device="RTX 2080 Ti", shared=lambda threads: 4 * KIB * threads)
    assert (launch.threads, launch.shared_bytes, launch.needs_shared_opt_in) == (16, 64 * KIB, True)


def test_too_much_shared_memory_names_both_numbers():
    """kokkos/kokkos#7414."""
    with pytest.raises(NoLegalLaunchError, match=r"65,?552.*65,?536"):
        suggest(Kernel(target="gfx90a"), 1000, shared=65_552)


@pytest.mark.parametrize(("threads", "blocks"), [(64, 32), (128, 16), (256, 8), (512, 4)])
def test_two_blocks_per_cu_is_no_real_limit(threads, blocks):
    """ROCm/clr#121."""
    assert occupancy(Kernel(registers=16), threads, device="MI210").blocks == blocks


def test_rdna_units_are_labelled_and_the_wave_size_is_the_kernels():
    """ROCm/hip#3198."""
    wgp = occupancy(Kernel(wgp_mode=True, wave_size=64), 256, device="RX 7900 XT")
    cu = occupancy(Kernel(wgp_mode=False, wave_size=32), 256, device="RX 7900 XT")
    assert (wgp.unit, wgp.units, wgp.wave_size) == ("WGP", 42, 64)
    assert (cu.unit, cu.units, cu.wave_size) == ("CU", 84, 32)


def test_a_wgp_pools_128_kib_but_a_block_gets_64():
    """ROCm/rocm-systems#9571."""
    kernel = Kernel(target="gfx1100", registers=24, wgp_mode=True)
    assert occupancy(kernel, 256, shared=64 * KIB).blocks == 2
    assert occupancy(kernel, 256, shared=64 * KIB + 1).blocks == 0


def test_hips_second_launch_bound_counts_waves_per_simd():
    """ROCm/hip#2521: asking for at most 2 pads the allocation to 169 registers."""
    kernel = Kernel(target="gfx90a", registers=4, allocated_registers=169)
    assert occupancy(kernel, 64).waves == 2 * 4


def test_a_cooperative_grid_is_resident_or_refused():
    """cupy/cupy#3894."""
    kernel = Kernel(registers=64, shared_bytes=0, barriers=1)
    options = {"device": "A100", "cooperative": True, "threads": 256}
    assert suggest(kernel, 2**26, grid_stride=True, **options).blocks <= 4 * 108
    assert suggest(kernel, 4 * 108 * 256, **options).blocks == 4 * 108
    with pytest.raises(NoLegalLaunchError, match=r"433 blocks.*holds 432"):
        suggest(kernel, 4 * 108 * 256 + 1, **options)
    with pytest.raises(InputError, match=r"real (SM|CU) count"):
        suggest(kernel, 1000, device="sm_80", cooperative=True)
    assert suggest(kernel, 256, device=get_device("sm_80", units=1), cooperative=True).blocks >= 1


def test_the_grid_counts_blocks_in_whole_clusters():
    """NVIDIA/cuda-python#2578."""
    kernel = Kernel(target="sm_90", cluster=(2, 2, 1))
    assert suggest(kernel, (48, 48), threads=(16, 16)).blocks == (4, 4)


def test_blocks_and_global_size_have_different_names():
    """omlins/ParallelStencil.jl#100."""
    launch = suggest(Kernel(target="gfx90a"), (1000, 30), threads=(64, 4))
    assert (launch.blocks, launch.global_size) == ((16, 8), (1024, 32))


@pytest.mark.parametrize("n", [521, 1_000_001, 8000])
def test_awkward_n_is_padded_unless_exact(n):
    """intel/compute-runtime#725: Level Zero suggests 1 for 521."""
    kernel = Kernel(target="xe-lp", registers=128, wave_size=32, barriers=0)
    assert suggest(kernel, n).threads % 32 == 0
    assert suggest(kernel, n, exact=True).global_size == n
