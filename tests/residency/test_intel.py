"""Intel's recorded driver answers and its worked examples."""

import csv
import gzip
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from launchcfg.catalog.finding import find_device
from launchcfg.model.kernel import Kernel
from launchcfg.residency.calculator import compute_occupancy

RECORDED = Path(__file__).with_name("recorded")

# Recording: Xe-cores simulated, then the cases that are equal, that differ by the driver's pooling
# of shared memory, and that differ by its pooling of hardware threads.
RECORDINGS = {
    "cfl-driver22": (3, 656, 0, 136),
    "icllp-driver22": (8, 624, 0, 168),
    "tgllp-driver22": (6, 1004, 0, 316),
    "tgllp-driver26": (6, 1320, 0, 0),
    "acm-g10-driver22": (32, 2438, 0, 1610),
    "acm-g10-driver26": (32, 4048, 0, 0),
    "mtl-h-driver26": (8, 4048, 0, 0),
    "pvc-driver22": (56, 1460, 374, 1750),
    "pvc-driver26": (56, 3210, 374, 0),
    "lnl-driver26": (8, 3210, 374, 0),
    "ptl-driver26": (12, 3178, 406, 0),
}


def on(device, threads, wave_size=32, shared_bytes=0, barriers=0, registers=128):
    kernel = Kernel(wave_size=wave_size, barriers=barriers, registers=registers, shared_bytes=0)
    found = find_device(device) if isinstance(device, str) else device
    return compute_occupancy(kernel, found, threads, shared_bytes)


def judge(case, device, pools_threads):
    """Name how the driver's whole-device count relates to ours."""
    threads, wave_size, shared = case["wg"], case["simd"], case["slm"]
    kernel = (threads, wave_size, shared, case["barrier"], case["grf"])
    ours = on(device, *kernel)
    if ours.blocks * ours.units == case["driver_groups"]:
        return "equal"

    # Both quirks treat the device as one large core, so they are our rules on such a core.
    row = device.architecture
    one_core = replace(
        row,
        simds=row.simds * device.units,
        max_waves=row.max_waves * device.units,
        shared_pool_bytes=row.shared_pool_bytes * device.units,
        barrier_slots=row.barrier_slots * device.units,
    )
    pooled = on(replace(device, architecture=one_core), *kernel).limits
    limits = {resource: limit * device.units for resource, limit in ours.limits.items()}
    if shared and min({**limits, "shared": pooled["shared"]}.values()) == case["driver_groups"]:
        return "shared pooled"
    if pools_threads and min(pooled.values()) == case["driver_groups"]:
        return "threads pooled"
    return f"unexplained: {case}, {ours.limits}"


@pytest.mark.parametrize("name", RECORDINGS)
def test_equals_the_driver_but_for_its_two_roundings(name):
    units, equal, shared_pooled, threads_pooled = RECORDINGS[name]
    product, _, version = name.partition("-driver")
    device = find_device(product, units=units)
    with gzip.open(RECORDED / f"intel-{name}.csv.gz", "rt") as file:
        cases = [{key: int(value) for key, value in row.items()} for row in csv.DictReader(file)]
    verdicts = Counter(judge(case, device, pools_threads=version == "22") for case in cases)
    assert verdicts == Counter(
        {"equal": equal, "shared pooled": shared_pooled, "threads pooled": threads_pooled}
    )


# The examples below are from oneapi-src/oneAPI-samples, "Thread Mapping and Occupancy".


@pytest.mark.parametrize(
    ("product", "hardware_threads"),
    [
        ("UHD P630", 168),
        ("Iris Plus G7", 448),
        ("Iris Xe", 672),
        ("Max 1100", 3584),
        ("Max 1550", 8192),
    ],
)
def test_hardware_threads_of_a_product(product, hardware_threads):
    found = on(product, 32)
    assert found.max_waves * found.units == hardware_threads


@pytest.mark.parametrize(
    ("threads", "blocks", "percent"),
    [
        (128, 16, 100),
        (256, 8, 100),
        (384, 5, 93.75),
        (512, 4, 100),
        (640, 3, 93.75),
        (768, 2, 75),
        (896, 2, 87.5),  # Intel prints 89.5 for 56 of 64.
        (1024, 2, 100),
        (1152, 0, 0),
    ],
)
def test_xe_core_occupancy_on_ponte_vecchio(threads, blocks, percent):
    found = on("pvc", threads, barriers=1)
    assert (found.blocks, 100 * found.fraction) == (blocks, percent)


@pytest.mark.parametrize(
    ("product", "threads", "percents"),
    [
        ("UHD P630", 256, {1: 4.7, 2: 9.5, 3: 14.2, 5: 23.8, 8: 38, 12: 57, 20: 95, 24: 100}),
        ("Max 1100", 1024, {1: 0.9, 8: 7.1, 56: 50, 112: 100}),
    ],
)
def test_whole_device_occupancy_by_grid(product, threads, percents):
    found = on(product, threads)
    resident = found.blocks * found.units
    ours = {grid: 100 * found.fraction * min(grid, resident) / resident for grid in percents}
    assert ours == pytest.approx(percents, abs=0.25)


@pytest.mark.parametrize(
    ("threads", "wave_size", "shared_kib", "barriers", "blocks"),
    [
        (256, 32, 0, 0, [7, 14, 16, 8, 8]),
        (32, 32, 0, 1, [32, 64, 128, 64, 64]),
        (96, 32, 0, 0, [18, 37, 42, 21, 21]),
        (256, 32, 8, 1, [7, 8, 16, 8, 8]),
        (128, 16, 32, 1, [2, 2, 4, 4, 4]),
        (256, 16, 64, 1, [1, 1, 2, 2, 2]),
    ],
)
def test_equals_intels_calculator_given_its_side_of_the_disputed_constants(
    threads, wave_size, shared_kib, barriers, blocks
):
    calculator = {
        "gen9": {},
        "xe-lp": {"barrier_slots": 64},
        "dg2": {"barrier_slots": 128, "shared_pool_bytes": 131072},
        "pvc": {"barrier_slots": 64},
        "bmg": {"barrier_slots": 64},
    }
    ours = []
    for name, constants in calculator.items():
        device = find_device(name)
        device = replace(device, architecture=replace(device.architecture, **constants))
        ours.append(on(device, threads, wave_size, shared_kib * 1024, barriers).blocks)
    assert ours == blocks


@pytest.mark.parametrize(("wave_size", "resident"), [(32, 64), (16, 32)])
def test_resident_blocks_measured_on_an_arc_140v(wave_size, resident):
    """From llandsmeer-ai/pjrt-ocl, poc/08-occupancy-discovery."""
    found = on("Arc 140V", 256, wave_size, 8192, barriers=1)
    assert found.blocks * found.units == resident


def test_the_large_register_file_tops_out_at_half():
    found = on("pvc", 256, registers=256)
    assert (found.fraction, found.limiters) == (0.5, ("registers",))


@pytest.mark.parametrize(
    ("family", "registers", "wave_size", "largest"),
    [
        ("gen9", 128, 8, 256),
        ("xe-lp", 128, 8, 512),
        ("dg2", 128, 8, 1024),
        ("dg2", 256, 8, 512),
        ("dg2", 256, 16, 512),
        ("dg2", 256, 32, 1024),
        ("pvc", 256, 16, 512),
        ("pvc", 128, 1, 64),
        ("ptl", 96, 16, 1024),
        ("ptl", 160, 16, 768),
        ("ptl", 192, 16, 640),
        ("ptl", 256, 16, 512),
    ],
)
def test_largest_block(family, registers, wave_size, largest):
    assert on(family, largest, wave_size, registers=registers).blocks > 0
    refused = on(family, largest + 1, wave_size, registers=registers)
    assert refused.blocks == 0
    assert str(largest) in refused.reason
