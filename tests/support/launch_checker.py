"""Whether a launch is legal and covering, written apart from the library's own rules.

It takes only plain numbers from the tables, and restates the rest from the vendors' manuals.
"""

import math
from fractions import Fraction


def ceiling(amount, step):
    return (amount + step - 1) // step


def padded(value):
    value = (value,) if isinstance(value, int | float) else tuple(value)
    return value + (1,) * (3 - len(value))


def registers_fit(kernel, device, threads):
    registers = max(kernel.registers or 0, kernel.allocated_registers or 0)
    if device.vendor == "nvidia":
        per_warp = ceiling(registers, 8) * 8 * 32
        warps = ceiling(ceiling(threads, 32), 4) * 4
        per_block = 32768 if device.target in ("sm_53", "sm_62") else 65536
        return registers <= 256 and per_warp * warps <= per_block
    if device.vendor == "amd":
        wave = kernel.wave_size or (64 if len(device.target) == 6 else 32)
        file, granule = AMD_REGISTER_FILES[device.target]
        simds = 4
        if len(device.target) == 7:
            file, granule = file * 32 // wave, granule * 32 // wave
            simds = 2 if kernel.wgp_mode is False else 4
        return (
            ceiling(ceiling(threads, wave), simds) * ceiling(registers, granule) * granule <= file
        )
    simd = kernel.wave_size
    if simd is None:
        return True
    eus, per_eu = INTEL_THREADS[device.target]
    if registers > 128 and device.target not in ("gen9", "xe-lp"):
        per_eu = 4
    return ceiling(threads, simd) <= eus * per_eu


# VGPRs per lane and their granule.
AMD_REGISTER_FILES = {
    f"gfx{target}": figures
    for figures, targets in {
        (256, 4): "803 900 906 908 90c",
        (512, 8): "90a 942 950",
        (1024, 8): "1010 1011 1012",
        (1024, 16): "1030 1031 1032 1033 1034 1035 1036 1102 1103 1150 1152 1153",
        (1536, 24): "1100 1101 1151 1200 1201",
    }.items()
    for target in targets.split()
}
INTEL_THREADS = {"gen9": (8, 7), "xe-lp": (16, 7), "xe-hpg": (16, 8), "xe-hpc": (8, 8)}
MAX_THREADS = {"gen9": 256, "xe-lp": 512}
MAX_SHARED_KIB = {
    "sm_53": 48,
    "sm_61": 48,
    "sm_75": 64,
    "sm_80": 163,
    "sm_89": 99,
    "sm_90": 227,
    "sm_120": 99,
    "gfx950": 160,
    "xe-hpc": 128,
}


def faults(launch, kernel, device, n, **options):
    """Every promise that the launch breaks, by name."""
    threads, blocks = launch
    block, grid, extent = padded(threads), padded(blocks), padded(n)
    per_thread = padded(options.get("per_thread", 1))
    cluster = kernel.cluster or (1, 1, 1)
    total = math.prod(block)
    shared = options.get("shared", 0)
    shared = max(shared(total) if callable(shared) else shared, kernel.dynamic_shared_bytes or 0)
    all_shared = shared + (kernel.shared_bytes or 0)
    covered = [t * Fraction(p) for t, p in zip(block, per_thread, strict=True)]
    covered = padded(options.get("per_block", covered))
    reach = [e * b for e, b in zip(covered, grid, strict=True)]
    step = [e * c for e, c in zip(covered, cluster, strict=True)]
    listed = options.get("threads")
    free_size = listed is None and kernel.required_threads is None
    wants_power = options.get("power_of_two")
    if wants_power is None:
        wants_power = free_size and kernel.barriers != 0
    empty = 0 in extent

    holds = {
        "types follow n": type(threads) is type(blocks) is type(n)
        and (isinstance(n, int) or len(threads) == len(blocks) == len(n)),
        "block is not empty": min(block) >= 1,
        "device's block limit": total <= MAX_THREADS.get(device.target, 1024),
        "launch bound": total <= (kernel.max_threads or total),
        "max_threads": total <= (options.get("max_threads") or total),
        "required size": kernel.required_threads in (None, block),
        "listed size": listed is None or total in listed or threads in listed,
        "power of two": not wants_power or bin(total).count("1") == 1,
        "registers": registers_fit(kernel, device, total),
        "shared memory": all_shared <= MAX_SHARED_KIB.get(device.target, 64) * 1024,
        "shared bytes reported": launch.shared_bytes == shared,
        "opt-in reported": launch.needs_shared_opt_in
        == (device.vendor == "nvidia" and all_shared > 48 * 1024),
        "whole elements": all(e % 1 == 0 for e in covered),
        "whole clusters": all(b % c == 0 for b, c in zip(grid, cluster, strict=True)),
        "empty exactly when n is": (0 in grid) == empty,
        "no spare block": all(r - s < e for r, s, e in zip(reach, step, extent, strict=True)),
        "covers n": empty
        or options.get("grid_stride")
        or all(r >= e for r, e in zip(reach, extent, strict=True)),
        "exact": not options.get("exact")
        or all(e % s == 0 for e, s in zip(extent, step, strict=True)),
    }
    if device.vendor == "nvidia":
        holds["block z"] = block[2] <= 64
        holds["grid axes"] = empty or (grid[0] < 2**31 and max(grid[1:]) <= 65535)
    if device.vendor == "amd":
        holds["2^32 threads"] = empty or all(
            t * b < 2**32 for t, b in zip(block, grid, strict=True)
        )
    return [name for name, held in holds.items() if not held]
