"""clang 22's printed occupancy as an oracle: each figure is equal, or differs for a reason.

Later versions changed the rules for scalar registers and LDS, so the version is pinned.
"""

import random
import re
import subprocess
from collections import Counter
from dataclasses import replace
from itertools import combinations

from launchcfg import kernels
from launchcfg.catalog.finding import find_device
from launchcfg.catalog.tables import families
from launchcfg.model.integers import divide_up
from launchcfg.residency.calculator import compute_occupancy, simds_per_unit
from tests.support.architectures import NOT_IN_CLANG_22
from tests.support.oracles import need_program

KERNELS_EACH = 24
BUILDS = [(target, "") for target in families("amd") if target not in NOT_IN_CLANG_22] + [
    (target, flags)
    for target in ("gfx1010", "gfx1030", "gfx1100", "gfx1201")
    for flags in ("-mwavefrontsize64", "-mcumode", "-mwavefrontsize64 -mcumode")
]

NO_LDS_GRANULE = "does not round LDS up to its granule"
EXACT_SCALARS = "counts scalar registers with no granule and no trap handler"
PART_BLOCKS = "lets part of a block fill the registers"
REASONS = (NO_LDS_GRANULE, EXACT_SCALARS, PART_BLOCKS)


def random_source(rng, target):
    row = find_device(target).architecture
    has_agprs = target in ("gfx908", "gfx90a", "gfx942", "gfx950", "gfx9-4-generic")
    lines = []
    for index in range(KERNELS_EACH):
        threads = rng.choice([32, 64, 128, 256, 1024, 32 * rng.randint(1, 32)])
        clobbers = [f"v{rng.choice([0, rng.randrange(100), rng.randrange(256)])}"]
        if has_agprs and rng.random() < 0.3:
            clobbers.append(f"a{rng.randrange(256)}")
        if rng.random() < 0.4:
            clobbers.append(f"s{rng.randrange(60, 96)}")
        just_fits = row.shared_pool_bytes // rng.randint(3, 20)
        shared = rng.choice([0, 0, just_fits, rng.randint(1, row.max_shared_bytes)])
        touch = f'local char tile[{shared}]; __asm volatile("" :: "s"(tile));' if shared else ""
        quoted = ", ".join(f'"{each}"' for each in clobbers)
        lines.append(
            f"kernel __attribute__((amdgpu_flat_work_group_size({threads}, {threads}))) "
            f'void k{index}() {{ {touch} __asm volatile("" ::: {quoted}); }}'
        )
    return "\n".join(lines)


def build(target, flags):
    """Return each kernel as read from the code object, with the waves per SIMD as printed."""
    command = [need_program("clang-22"), "-x", "cl", "--target=amdgcn-amd-amdhsa", "-nogpulib"]
    command += [f"-mcpu={target}", *flags.split(), "-cl-no-stdinc", "-O1", "-w", "-c", "-", "-o-"]
    command += ["-Rpass-analysis=kernel-resource-usage", "-fno-caret-diagnostics"]
    source = random_source(random.Random(target + flags), target)
    done = subprocess.run(command, input=source.encode(), capture_output=True)
    log = done.stderr.decode()
    assert done.returncode == 0, re.findall("error: .*", log)
    printed = dict(re.findall(r"Name: (\w+).*?Occupancy \[waves/SIMD\]: (\d+)", log, re.DOTALL))
    return [(kernel, int(printed[kernel.name])) for kernel in kernels(done.stdout)]


def waves_per_simd(kernel, device, reasons):
    """Our own limits in clang's unit, with the named simplifications of clang's."""
    row = device.architecture
    if NO_LDS_GRANULE in reasons:
        device = replace(device, architecture=replace(row, shared_granule_bytes=1))
    simds = simds_per_unit(kernel, device)
    block_waves = divide_up(kernel.max_threads, kernel.wave_size)
    limits = compute_occupancy(kernel, device, kernel.max_threads, 0).limits
    waves = {resource: blocks * block_waves for resource, blocks in limits.items()}

    one_wave = compute_occupancy(kernel, device, 1, 0).limits
    by_registers = {name: count for name, count in one_wave.items() if "registers" in name}
    if EXACT_SCALARS in reasons and row.scalar_register_file:
        per_simd = row.scalar_register_file // max(1, kernel.scalar_registers)
        by_registers["scalar_registers"] = per_simd * simds
    for resource, count in by_registers.items():
        waves[resource] = count if PART_BLOCKS in reasons else count - count % block_waves
    return divide_up(min(waves.values()), simds)


def verdict(kernel, device, printed):
    ours = compute_occupancy(kernel, device, kernel.max_threads, 0)
    assert waves_per_simd(kernel, device, REASONS) == printed, kernel
    if divide_up(ours.waves, simds_per_unit(kernel, device)) == printed:
        return ()
    return next(
        reasons
        for count in range(1, len(REASONS) + 1)
        for reasons in combinations(REASONS, count)
        if waves_per_simd(kernel, device, reasons) == printed
    )


def test_equals_clang_or_differs_for_a_named_reason():
    verdicts = Counter(
        verdict(kernel, find_device(target), printed)
        for target, flags in BUILDS
        for kernel, printed in build(target, flags)
    )
    print(verdicts)
    assert verdicts.total() == len(BUILDS) * KERNELS_EACH
    assert verdicts[()] > verdicts.total() / 2
    assert all(verdicts[(reason,)] for reason in REASONS)
