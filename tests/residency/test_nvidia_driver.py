"""Equality with the CUDA driver: on a real GPU, and with its recorded answers on an H100."""

import gzip
import json
import re
from pathlib import Path

import pytest

from launchcfg import (
    Kernel,
    NoLegalLaunchError,
    get_device,
    kernels,
    launch_configuration,
    occupancy,
    suggest,
)
from tests.support.driver_occupancy import Gpu

ONE, ZERO = (1).to_bytes(4, "little"), bytes(4)
RECORDED = Path(__file__).parent / "recorded" / "cuda-driver-h100.json.gz"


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
        # The driver's rule ignores `__block_size__`, and names blocks that it then refuses.
        for limit, *theirs in [] if kernel.required_threads else rule["classic"]:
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


def run_ends(first, last):
    return {first, (first + last) // 2, last}


def kernel_named(name, answers):
    """With the driver's figures, and what the name says that the source asks for."""
    asked = {word: int(number) for word, number in re.findall(r"([a-z]+)(\d+)", name)}
    return Kernel(
        name=name,
        target="sm_90",
        registers=answers["registers"],
        shared_bytes=answers["shared_bytes"],
        barriers=asked["barriers"],
        max_threads=asked.get("bound"),
        required_threads=(asked["required"], 1, 1) if "required" in asked else None,
        cluster=(asked["cluster"], 1, 1) if "cluster" in asked else None,
    )


def test_equals_the_recorded_driver():
    recorded = json.loads(gzip.decompress(RECORDED.read_bytes()))
    assert len(recorded["kernels"]) >= 50
    device = device_of(recorded["device"])
    found = [
        difference
        for name, answers in recorded["kernels"].items()
        for difference in differences(kernel_named(name, answers), device, answers, run_ends)
    ]
    assert found == []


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
        sizes = edges | {edge + 1 for edge in edges}
        # With `__block_size__`, CUDA reads a block of 1 as "the size that is built in".
        for threads in sorted(sizes - {1} if kernel.required_threads else sizes):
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
