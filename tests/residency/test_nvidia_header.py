"""Equality with NVIDIA's own calculator, cuda_occupancy.h, on 100,000 seeded cases."""

import random
import subprocess
from pathlib import Path

import pytest

from launchcfg.catalog.finding import find_device
from launchcfg.catalog.tables import families
from launchcfg.model.errors import NoLegalLaunchError
from launchcfg.model.kernel import Kernel
from launchcfg.residency.calculator import compute_occupancy
from launchcfg.residency.classic import classic_configuration
from tests.support.oracles import CUDA_WHEELS, need_path, need_program

KIB = 1024
NO_LIMIT = 2**31 - 1
RESOURCES = ("waves", "blocks", "registers", "shared", "barriers")

# The header's inputs, typed apart from our tables: threads per SM, registers per block, and KiB of
# shared memory per SM and per block. From CCCL's arch_traits.h; 7.2 is as 7.0, and 10.1 as 11.0.
CAPABILITIES = {
    50: (2048, 65536, 64, 48),
    52: (2048, 65536, 96, 48),
    53: (2048, 32768, 64, 48),
    60: (2048, 65536, 64, 48),
    61: (2048, 65536, 96, 48),
    62: (2048, 32768, 64, 48),
    70: (2048, 65536, 96, 96),
    72: (2048, 65536, 96, 96),
    75: (1024, 65536, 64, 64),
    80: (2048, 65536, 164, 163),
    86: (1536, 65536, 100, 99),
    87: (1536, 65536, 164, 163),
    88: (1536, 65536, 100, 99),
    89: (1536, 65536, 100, 99),
    90: (2048, 65536, 228, 227),
    100: (2048, 65536, 228, 227),
    101: (1536, 65536, 228, 227),
    103: (2048, 65536, 228, 227),
    107: (1024, 65536, 228, 227),
    110: (1536, 65536, 228, 227),
    120: (1536, 65536, 100, 99),
    121: (1536, 65536, 100, 99),
}
CASES_EACH = -(-100_000 // len(CAPABILITIES))


@pytest.fixture(scope="module")
def ask_header(tmp_path_factory):
    include = need_path(CUDA_WHEELS / "include" / "cuda_occupancy.h").parent
    program = tmp_path_factory.mktemp("header") / "ask_header"
    source = Path(__file__).with_name("ask_header.c")
    subprocess.run([need_program("cc"), "-O1", "-I", include, source, "-o", program], check=True)

    def ask(cases):
        lines = "\n".join(" ".join(map(str, case)) for case in cases)
        done = subprocess.run([program], input=lines, capture_output=True, text=True, check=True)
        return [tuple(map(int, line.split())) for line in done.stdout.splitlines()]

    return ask


def random_case(rng, pool_bytes, block_bytes):
    """Registers, static shared, barriers, bound, dynamic shared (fixed, per thread), threads."""
    static = rng.choice([0, 0, rng.randrange(4 * KIB), rng.randrange(48 * KIB + 1)])
    step_edge = max(0, pool_bytes // rng.randint(1, 32) - static - rng.choice([0, KIB]))
    fixed = rng.choice(
        [
            0,
            0,
            0,
            rng.randrange(8 * KIB),
            rng.randrange(block_bytes + KIB),
            max(0, step_edge + rng.randint(-260, 260)),
            block_bytes - static + rng.randint(0, 1),
        ]
    )
    bound = rng.choice([1024, 32 * rng.randint(1, 32), rng.randint(1, 1024), 128, 256])
    return (
        rng.choice([rng.randint(0, 40), rng.randint(16, 128), rng.randint(0, 258)]),
        static,
        rng.choice([0, 1, 1, rng.randint(2, 16)]),
        bound,
        fixed,
        rng.choice([0, 0, 0, 4, rng.randint(1, 200)]),
        rng.choice([rng.randint(1, bound), rng.randint(1, bound), 32 * rng.randint(1, 33)]),
    )


def our_classic(kernel, device, shared_for):
    try:
        found = classic_configuration(kernel, device, shared_for, None)
    except NoLegalLaunchError:
        return 0, 0
    return found.threads, found.resident_blocks


def test_every_capability_in_the_table_is_compared():
    assert set(families("nvidia")) == {f"sm_{number}" for number in CAPABILITIES}


@pytest.mark.parametrize("number", CAPABILITIES)
def test_equals_the_header(ask_header, number):
    device = find_device(f"sm_{number}")
    unit_threads, block_registers, pool_kib, block_kib = CAPABILITIES[number]
    sizes = (pool_kib * KIB, block_kib * KIB)
    reserved = KIB if number >= 80 else 0
    described = (*divmod(number, 10), unit_threads, block_registers, *sizes, reserved, device.units)
    rng = random.Random(number)
    cases = [random_case(rng, *sizes) for _ in range(CASES_EACH)]

    for case, answer in zip(cases, ask_header([described + each for each in cases]), strict=True):
        registers, static, barriers, bound, fixed, per_thread, threads = case
        blocks, classic_threads, classic_grid, *limits = answer
        kernel = Kernel(
            registers=registers, shared_bytes=static, barriers=barriers, max_threads=bound
        )

        def shared_for(threads, fixed=fixed, per_thread=per_thread):
            return fixed + per_thread * threads

        ours = compute_occupancy(kernel, device, threads, shared_for(threads))
        if threads > bound:
            # The header counts blocks that the launch bound forbids.
            assert (ours.blocks, ours.limits["threads"]) == (0, 0), case
        else:
            assert ours.blocks == blocks, case
        if threads <= 1024:
            assert [ours.limits.get(each, NO_LIMIT) for each in RESOURCES] == limits, case
        assert (ours.reason is None) == (ours.blocks > 0), case

        classic = our_classic(kernel, device, shared_for)
        if classic_threads == 0 and 0 < classic[0] < 32:
            # The header gives up at one wave; we go on to the part waves that fit.
            assert static + shared_for(classic[0]) <= sizes[1] < static + shared_for(32), case
        else:
            assert classic == (classic_threads, classic_grid), case
