"""For any kernel, device, n and options: an error of ours, or a launch that keeps the promises."""

import math
import random
from collections import Counter

import pytest

from launchcfg import Kernel, LaunchcfgError, explain, get_device, occupancy, suggest
from tests.support.launch_checker import faults

DEVICES = [
    "sm_53", "sm_61", "T4", "A100", "RTX 4090", "H100", "RTX 5090",
    "MI50", "MI250X", "MI300A", "MI355X", "RX 6800", "RX 7900 XTX",
    "UHD 630", "xe-lp", "Arc A770", "Max 1100",
]  # fmt: skip


def sometimes(rng, chance, choices):
    return rng.choice(choices) if rng.random() < chance else None


def random_kernel(rng, device):
    fields = {
        "registers": sometimes(rng, 0.9, range(270)),
        "shared_bytes": sometimes(rng, 0.6, [0, 4, 4000, 16384, 49152]),
        "dynamic_shared_bytes": sometimes(rng, 0.05, [1024, 70_000]),
        "barriers": sometimes(rng, 0.7, [0, 0, 1, 3]),
        "max_threads": sometimes(rng, 0.3, [1, 20, 33, 48, 96, 100, 256, 384, 1024, 4096]),
        "required_threads": sometimes(rng, 0.08, [64, 96, 1024, (16, 4), (8, 4, 2), 2048]),
    }
    if device.vendor == "nvidia":
        fields["cluster"] = sometimes(
            rng, 0.1 * (device.target == "sm_90"), [2, 3, (2, 2), (1, 1, 4)]
        )
    elif device.vendor == "intel":
        fields["registers"] = rng.choice([128, 128, 256])
        fields["wave_size"] = rng.choice([16, 32])
    elif len(device.target) == 7:
        fields["wave_size"] = rng.choice([32, 64, None])
        fields["wgp_mode"] = rng.choice([True, False, None])
    return Kernel(**fields)


def random_extent(rng, bits):
    return rng.choice(
        [
            rng.randrange(0, 70),
            2 ** rng.randrange(bits),
            2 ** rng.randrange(bits) + rng.choice([-1, 1]),
            rng.randrange(2 ** rng.randrange(1, bits)),
            rng.choice([1000, 1080, 1920, 65535 * 4 + 1, 1_000_003]),
        ]
    )


def random_options(rng, dimensions):
    per_byte = rng.choice([4, 8, 100, 4096])
    shapes = {2: [(16, 16), (32, 3), (1, 1024)], 3: [(8, 8, 4), (1, 1, 128), (5, 3, 2)]}
    options = {
        "shared": sometimes(rng, 0.3, [100, 40_000, 65_536, 200_000, lambda t: per_byte * t + 128]),
        "per_thread": sometimes(rng, 0.2, [2, 3, 16, 1 / 8, 1.5, (4, 1 / 2, 3)[:dimensions]]),
        "threads": sometimes(
            rng, 0.15, [[256], [100, 2000], [32, 64, 128, 1024], shapes.get(dimensions)]
        ),
        "max_threads": sometimes(rng, 0.15, [1, 31, 100, 256, 5000]),
        "power_of_two": sometimes(rng, 0.3, [True, False]),
        "exact": sometimes(rng, 0.15, [True]),
        "grid_stride": sometimes(rng, 0.25, [True]),
        "cooperative": sometimes(rng, 0.12, [True]),
    }
    if options["per_thread"] is None:
        options["per_block"] = sometimes(rng, 0.15, [1, 4, 1000, (32, 8, 1)[:dimensions]])
    return {name: value for name, value in options.items() if value is not None}


def random_case(rng):
    device = get_device(rng.choice(DEVICES))
    dimensions = rng.choice([0, 0, 0, 1, 2, 2, 3])
    n = tuple(random_extent(rng, 44 if dimensions < 2 else 27) for _ in range(dimensions or 1))
    return (
        random_kernel(rng, device),
        device,
        n if dimensions else n[0],
        random_options(rng, dimensions or 1),
    )


@pytest.mark.parametrize("seed", range(4))
def test_every_answer_is_legal_and_covering(seed):
    rng = random.Random(seed)
    outcomes = Counter()
    for _ in range(500):
        kernel, device, n, options = case = random_case(rng)
        try:
            launch = suggest(kernel, n, device=device, **options)
        except LaunchcfgError:
            outcomes["refused"] += 1
            continue
        outcomes["answered"] += 1
        assert faults(launch, kernel, device, n, **options) == [], (launch, case)
        if options.get("cooperative"):
            held = occupancy(kernel, launch.threads, device=device, shared=launch.shared_bytes)
            blocks = launch.blocks if isinstance(n, int) else math.prod(launch.blocks)
            assert blocks <= held.blocks * held.units, case
        if outcomes["answered"] % 8 == 0:  # It estimates every candidate, which is slow.
            assert explain(kernel, n, device=device, **options).launch == launch, case
    assert outcomes["answered"] > outcomes["refused"] > 0


class Proposal(tuple):
    shared_bytes = 0
    needs_shared_opt_in = False


def test_a_1d_request_is_refused_only_if_the_checker_accepts_no_size_and_prefers_whole_waves():
    rng = random.Random(9)
    refusals = 0
    for _ in range(120):
        device = get_device(rng.choice(["A100", "MI250X", "RX 7900 XTX"]))
        kernel = Kernel(
            registers=rng.randrange(8, 256),
            barriers=rng.choice([0, 1]),
            max_threads=rng.choice([None, 20, 48, 100]),
        )
        n, exact = random_extent(rng, 44) + 1, rng.random() < 0.5
        legal = [
            threads
            for threads in range(1, 1025)
            if not faults(Proposal((threads, -(-n // threads))), kernel, device, n, exact=exact)
        ]
        try:
            threads, _ = suggest(kernel, n, device=device, exact=exact)
        except LaunchcfgError:
            refusals += 1
            assert legal == []
        else:
            wave = 64 if device.target == "gfx90a" else 32
            assert threads in ([size for size in legal if size % wave == 0] or legal)
    assert refusals > 0


def test_the_checker_finds_faults():
    kernel, device = Kernel(registers=162, max_threads=256), get_device("RTX 4090")
    assert faults(Proposal((256, 4)), kernel, device, 1000) == []
    assert faults(Proposal((256, 3)), kernel, device, 1000) == ["covers n"]
    assert faults(Proposal((256, 5)), kernel, device, 1000) == ["no spare block"]
    assert faults(Proposal((512, 2)), kernel, device, 1000) == ["launch bound", "registers"]
