"""Equality with the CUDA driver on a real GPU."""

import pytest

from launchcfg import (
    NoLegalLaunchError,
    get_device,
    kernels,
    launch_configuration,
    occupancy,
    suggest,
)
from tests.support.driver_occupancy import Gpu

ONE, ZERO = (1).to_bytes(4, "little"), bytes(4)


@pytest.fixture(scope="module")
def gpu():
    return Gpu()


def device_of(facts):
    return get_device(f"sm_{facts['major']}{facts['minor']}", units=facts["units"])


def differences(kernel, device, answers, sizes_of_run):
    """Yield each answer of the driver's about one kernel that is not ours."""
    for rule in answers["rules"]:
        fixed, per_thread = rule["shared"]

        def shared(threads, fixed=fixed, per_thread=per_thread):
            return fixed + per_thread * threads

        first = 1
        for blocks, length in rule["block_runs"]:
            for threads in sizes_of_run(first, first + length - 1):
                ours = occupancy(kernel, threads, device=device, shared=shared(threads))
                if ours.blocks != blocks and not forbidden(kernel, threads, ours):
                    yield kernel.name, rule["shared"], threads, blocks, ours.blocks
            first += length
        for limit, *theirs in rule["classic"]:
            try:
                found = launch_configuration(
                    kernel, device=device, shared=shared, max_threads=limit or None
                )
                ours = [found.threads, found.resident_blocks]
            except NoLegalLaunchError:
                ours = [0, 0]
            if ours != theirs:
                yield kernel.name, rule["shared"], f"classic under {limit}", theirs, ours


def forbidden(kernel, threads, ours):
    """Sizes that the kernel forbids get 0 from us, whatever the driver counts for them."""
    if kernel.required_threads:
        return ours.blocks == 0 and threads != kernel.required_threads[0]
    return ours.blocks == 0 and threads > (kernel.max_threads or 1024)


def every_size(first, last):
    return range(first, last + 1)


@pytest.mark.gpu
def test_equals_the_driver_at_every_block_size(gpu):
    recorded = gpu.record()["kernels"]
    builds = kernels(gpu.cubin)
    assert len(builds) == len(recorded) >= 50
    device = device_of(gpu.facts)
    found = [
        difference
        for kernel in builds
        for difference in differences(kernel, device, recorded[kernel.name], every_size)
    ]
    assert found == []


@pytest.mark.gpu
def test_a_block_launches_if_and_only_if_we_count_one(gpu):
    device, functions = device_of(gpu.facts), gpu.functions()
    wrong = []
    for kernel in kernels(gpu.cubin):
        edges = {kernel.max_threads or 1, *range(32, 1025, 32)}
        for threads in sorted(edges | {edge + 1 for edge in edges}):
            status, _ = gpu.run(functions[kernel.name], threads, 8, 0, n=1, spare=0)
            if (status == 0) != (occupancy(kernel, threads, device=device).blocks > 0):
                wrong.append((kernel.name, threads, status))
    assert wrong == []


@pytest.mark.gpu
@pytest.mark.parametrize(
    "options",
    [{}, {"power_of_two": False}, {"shared": 60_000}, {"shared": lambda threads: 200 * threads}],
    ids=["plain", "any size", "opted in", "shared by size"],
)
def test_every_suggested_launch_writes_each_element_once(gpu, options):
    device, functions = device_of(gpu.facts), gpu.functions()
    wrong = []
    for kernel in kernels(gpu.cubin):
        for n in (1, 31, 1000, 40_001, 1_000_003):
            launch = suggest(kernel, n, device=device, **options)
            threads, grid = launch
            if kernel.grid_counts_clusters and kernel.cluster:
                grid //= kernel.cluster[0]
            if launch.needs_shared_opt_in:
                gpu.opt_in(functions[kernel.name], launch.shared_bytes)
            status, counts = gpu.run(functions[kernel.name], threads, grid, launch.shared_bytes, n)
            if status or counts != ONE * n + ZERO * 4096:
                wrong.append((kernel.name, n, launch, status))
    assert wrong == []
