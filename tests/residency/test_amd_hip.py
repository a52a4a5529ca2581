"""AMD's HIP 6.3.3 runtime as an oracle: each recorded answer is equal, or differs for a reason.

A reason is a fault of HIP's, written as a change to the kernel or the table row. Our own calculator
then has to give HIP's number exactly, so no second model of the hardware is involved.
"""

import csv
import gzip
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

from launchcfg.catalog.finding import find_device
from launchcfg.model.kernel import Kernel
from launchcfg.residency.calculator import compute_occupancy

RECORDING = Path(__file__).with_name("recorded") / "hip-6.3.3-occupancy.csv.gz"


def ignores_the_launch_bound(kernel, row):
    return {"max_threads": None}, {}


def never_sees_wgp_mode(kernel, row):
    return {"wgp_mode": False}, {}


def assumes_32_waves_a_cu(kernel, row):
    return {}, {"max_waves": 32}


def has_no_lds_granule(kernel, row):
    return {}, {"shared_granule_bytes": 1}


def leaves_out_the_trap_handler(kernel, row):
    return {"scalar_registers": max(0, kernel["scalar_registers"] - 16)}, {}


def rounds_to_24_with_a_bit_mask(kernel, row):
    if row.register_granule != 24:
        return {}, {}
    masked = (kernel["registers"] + 23) & ~23
    return {"registers": masked}, {"register_granule": 1, "max_registers": 512}


FAULTS = (
    ignores_the_launch_bound,
    never_sees_wgp_mode,
    assumes_32_waves_a_cu,
    has_no_lds_granule,
    leaves_out_the_trap_handler,
    rounds_to_24_with_a_bit_mask,
)


@cache
def changed_device(target, changes):
    device = find_device(target)
    return replace(device, architecture=replace(device.architecture, **dict(changes)))


@cache
def with_faults(target, fields, faults):
    kernel, row_changes = dict(fields), {}
    for fault in faults:
        kernel_change, row_change = fault(kernel, find_device(target).architecture)
        kernel.update(kernel_change)
        row_changes.update(row_change)
    return Kernel(**kernel), changed_device(target, tuple(row_changes.items()))


def blocks(case, faults):
    fields = (
        ("registers", case["vgpr_count"]),
        ("scalar_registers", case["sgpr_count"]),
        ("shared_bytes", case["static_lds"]),
        ("max_threads", case["max_threads"]),
        ("wave_size", case["wave_size"]),
        ("wgp_mode", bool(case["wgp_mode"])),
    )
    kernel, device = with_faults(case["arch"], fields, faults)
    return compute_occupancy(kernel, device, case["threads"], case["dynamic_lds"]).blocks


def reasons(case):
    """Drop faults one by one for as long as HIP's answer stays: what is left explains it."""
    if blocks(case, ()) == case["hip_blocks"]:
        return ()
    needed = FAULTS
    for fault in reversed(FAULTS):
        without = tuple(each for each in needed if each is not fault)
        if blocks(case, without) == case["hip_blocks"]:
            needed = without
    return needed


@cache
def recorded():
    with gzip.open(RECORDING, "rt") as file:
        return [
            {key: value if key == "arch" else int(value) for key, value in row.items()}
            for row in csv.DictReader(file)
        ]


def test_with_hips_faults_every_answer_is_equal():
    assert len(recorded()) == 17_280
    assert [case for case in recorded() if blocks(case, FAULTS) != case["hip_blocks"]] == []


def test_each_difference_has_its_reasons():
    found = [reasons(case) for case in recorded()]
    assert Counter(map(len, found)) == {0: 5095, 1: 7865, 2: 4211, 3: 108, 4: 1}
    assert Counter(each[0] for each in found if len(each) == 1) == {
        never_sees_wgp_mode: 4799,
        ignores_the_launch_bound: 2598,
        assumes_32_waves_a_cu: 184,
        leaves_out_the_trap_handler: 171,
        has_no_lds_granule: 93,
        rounds_to_24_with_a_bit_mask: 20,
    }
