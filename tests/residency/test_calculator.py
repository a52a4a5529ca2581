import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from launchcfg import (
    Device,
    Kernel,
    NoLegalLaunchError,
    get_device,
    launch_configuration,
    occupancy,
)
from launchcfg.model.device import Architecture
from launchcfg.residency.calculator import simds_per_unit
from tests.support.architectures import known_architectures


@pytest.mark.parametrize(
    ("kernel", "threads", "measured_waves"),
    [
        (Kernel(registers=128), 256, 1661.24),
        (Kernel(registers=96, shared_bytes=65536), 256, 415.52),
        (Kernel(registers=64, scalar_registers=80, max_threads=1024), 256, 3291.76),
    ],
)
def test_waves_measured_on_an_mi250(kernel, threads, measured_waves):
    """From rocprofiler-compute's occupancy limiters example: means over a run, so a little low."""
    found = occupancy(kernel, threads, device="MI250")
    assert 0.985 < measured_waves / (found.waves * found.units) <= 1


def test_blocks_measured_on_a_gfx942():
    """From ROCm/rocm-systems PR 10618, where HIP had said 32."""
    found = occupancy(Kernel(scalar_registers=92), 64, device="gfx942")
    assert (found.blocks, found.limiters) == (28, ("scalar_registers",))


@pytest.mark.parametrize(("scalar_registers", "blocks"), [(92, 256), (76, 512)])
def test_cooperative_grids_on_a_gfx950(scalar_registers, blocks):
    """From ROCm/rocm-systems PR 11431."""
    found = occupancy(Kernel(scalar_registers=scalar_registers), 1024, device="MI355X")
    assert found.blocks * found.units == blocks


@pytest.mark.parametrize(
    ("fields", "unit", "units", "simds", "max_waves", "blocks"),
    [
        ({}, "WGP", 48, 4, 64, 6),
        ({"wgp_mode": True, "wave_size": 64}, "WGP", 48, 4, 64, 7),
        ({"wgp_mode": False}, "CU", 96, 2, 32, 3),
        ({"shared_bytes": 65536}, "WGP", 48, 4, 64, 2),
        ({"shared_bytes": 65536, "wgp_mode": False}, "CU", 96, 2, 32, 1),
        ({"allocated_registers": 169}, "WGP", 48, 4, 64, 4),
    ],
)
def test_rdna_modes(fields, unit, units, simds, max_waves, blocks):
    kernel, device = Kernel(registers=101, **fields), get_device("RX 7900 XTX")
    found = occupancy(kernel, 256, device=device)
    assert (found.unit, found.units, simds_per_unit(kernel, device)) == (unit, units, simds)
    assert (found.max_waves, found.blocks) == (max_waves, blocks)


@pytest.mark.parametrize(
    ("device", "unknown"),
    [
        ("a100", ("registers", "shared")),
        ("h100", ("registers", "shared", "barriers")),
        ("MI300X", ("registers", "shared", "scalar_registers")),
        ("gfx1100", ("registers", "shared")),
        ("Arc B580", ("registers", "shared", "barriers")),
    ],
)
def test_unknown_resources_are_listed_and_do_not_limit(device, unknown):
    found = occupancy(Kernel(), 256, device=device)
    assert (found.fraction, found.unknown) == (1, unknown)
    known = Kernel(registers=8, scalar_registers=8, shared_bytes=0, barriers=0)
    assert occupancy(known, 256, device=device).unknown == ()


@pytest.mark.parametrize(
    ("device", "fields", "threads", "shared", "limiter", "reason"),
    [
        ("h100", {}, 1025, 0, "threads", "1025 threads are more than the limit of 1024"),
        ("h100", {"max_threads": 128}, 129, 0, "threads", "launch bound of 128"),
        ("h100", {"required_threads": (16, 8)}, 64, 0, "threads", "of 16x8 threads, not 64"),
        ("4090", {"registers": 162}, 512, 0, "registers", "the limit is 384 threads"),
        ("h100", {"registers": 300}, 32, 0, "registers", "300 registers"),
        ("h100", {"barriers": 17}, 32, 0, "barriers", "17 barriers are more than the limit of 16"),
        ("h100", {"shared_bytes": 1}, 32, 232448, "shared", "1 static and 232448 dynamic"),
        ("h100", {"wave_size": 64}, 64, 0, "waves", "64 threads, and H100 SXM runs 32"),
        ("MI300A", {"registers": 132}, 1024, 0, "registers", "the limit is 768 threads"),
        ("MI300A", {}, 64, 65552, "shared", "65552 bytes.*limit of 65536"),
        ("gfx1100", {}, 64, 65537, "shared", "limit of 65536"),
        ("MI300A", {"scalar_registers": 900}, 64, 0, "scalar_registers", "900 scalar"),
        ("UHD 630", {}, 512, 0, "threads", "limit of 256"),
        ("UHD 630", {"registers": 256}, 32, 0, "registers", "limit of 128"),
        ("pvc", {"barriers": 33}, 32, 0, "barriers", "33 barriers are more than the limit of 32"),
    ],
)
def test_a_block_that_cannot_launch_says_why(device, fields, threads, shared, limiter, reason):
    found = occupancy(Kernel(**fields), threads, device=device, shared=shared)
    assert (found.blocks, found.waves, found.fraction) == (0, 0, 0)
    assert limiter in found.limiters
    assert re.search(reason, found.reason)


def test_opt_in_counts_static_and_dynamic_together():
    kernel = Kernel(shared_bytes=1024)
    assert not occupancy(kernel, 32, device="a100", shared=48128).needs_shared_opt_in
    assert occupancy(kernel, 32, device="a100", shared=48129).needs_shared_opt_in
    assert not occupancy(kernel, 64, device="MI300X", shared=60000).needs_shared_opt_in


def test_a_device_with_no_model_judges_only_legality():
    limits = Architecture(
        wave_size=8,
        max_threads=4096,
        max_block=(4096,) * 3,
        max_grid=(2**31,) * 3,
        max_shared_bytes=1000,
    )
    cpu = Device(name="cpu", vendor="other", target=None, units=4, is_cpu=True, architecture=limits)
    sizes = [(4096, 1000), (4097, 0), (8, 1001)]
    blocks = [occupancy(Kernel(), t, device=cpu, shared=shared).blocks for t, shared in sizes]
    assert blocks == [1, 0, 0]
    found = launch_configuration(Kernel(), device=cpu)
    assert (found.threads, found.resident_blocks) == (4096, 4)


@pytest.mark.parametrize(
    ("device", "fields", "options", "threads", "resident_blocks"),
    [
        ("h100", {"registers": 40}, {}, 768, 264),
        ("MI250X", {"registers": 80}, {}, 768, 220),
        ("MI250X", {"max_threads": 256}, {}, 256, 880),
        ("MI250X", {}, {"max_threads": 100}, 64, 3520),
        ("MI250X", {"required_threads": (8, 8, 3)}, {}, 192, 1100),
        ("RX 7900 XTX", {}, {}, 1024, 96),
        ("UHD 630", {"wave_size": 32}, {}, 256, 21),
        ("RTX 2080 Ti", {}, {"shared": lambda threads: 4096 * threads}, 16, 68),
    ],
)
def test_classic_rule(device, fields, options, threads, resident_blocks):
    found = launch_configuration(Kernel(**fields), device=device, **options)
    assert (found.threads, found.resident_blocks) == (threads, resident_blocks)


def test_classic_rule_with_no_legal_block():
    with pytest.raises(NoLegalLaunchError, match=r"70000 bytes.*limit of 65536"):
        launch_configuration(Kernel(), device="MI250X", shared=70_000)
    with pytest.raises(NoLegalLaunchError, match=r"256 threads.*max_threads=128"):
        launch_configuration(Kernel(required_threads=256), device="MI250X", max_threads=128)


@given(
    device=st.sampled_from(known_architectures()),
    threads=st.integers(1, 1100),
    resource=st.sampled_from(["registers", "scalar_registers", "shared_bytes", "barriers"]),
    amounts=st.lists(st.integers(0, 300) | st.integers(0, 2**40), min_size=2, max_size=2),
)
def test_needing_more_never_fits_more(device, threads, resource, amounts):
    less, more = (
        occupancy(Kernel(**{resource: amount}), threads, device=device)
        for amount in sorted(amounts)
    )
    assert 0 <= more.fraction <= less.fraction <= 1
    assert (more.blocks == 0) == (more.reason is not None)
