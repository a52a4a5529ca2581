"""Sweep results with invented times, for the cases that no recording has."""

import dataclasses
import math

from launchcfg import Kernel, Launch, get_device, occupancy
from launchcfg.model.integers import extents
from launchcfg.reports.sweep_document import save_result
from launchcfg.sweeps.result import Result, Roofline, Settings, Trial
from launchcfg.worker.messages import Copies

KERNEL = Kernel(name="scale", target="sm_90", registers=40, shared_bytes=4096)
TIMES = {32: 40.0, 64: 21.0, 128: 10.1, 256: 10.0, 512: 12.0, 640: "differs", 768: 15.0}


def made_up(times=TIMES, *, kernel=KERNEL, device="h100", n=1 << 20, suggested=None, **changes):
    """`times` gives each block, or launch `with_grid`, its microseconds or its failed status.

    The fastest wins, those within 2% tie, and the last is the occupancy rule.
    """
    found = dataclasses.replace(get_device(device), address="cuda:0")
    trials = [_trial(kernel, found, n, key, time) for key, time in times.items()]
    timed = sorted((each for each in trials if each.median_us), key=lambda each: each.median_us)
    fields = {
        "kernel": kernel,
        "device": found,
        "n": n,
        "options": Settings(),
        "arguments": ("f32[n]=random", "f32[n]", "i32=n"),
        "arguments_guessed": False,
        "restored": (),
        "compared_with": "majority",
        "best": timed[0] if timed else None,
        "ties": tuple(t for t in timed[1:] if t.median_us < 1.02 * timed[0].median_us),
        "suggested": trials[list(times).index(suggested) if suggested else 0],
        "classic": trials[-1],
        "trials": tuple(trials),
        "copies": Copies(
            to_device_bytes=8 << 20, to_device_us=700.0, to_host_bytes=4 << 20, to_host_us=300.0
        ),
        "roofline": roofline(memory=0.5, arithmetic=0.01),
        "stopped": "confident",
        "warnings": (),
        "created": "2026-01-02T03:04:05+00:00",
        "wall_seconds": 1.5,
    }
    return Result(**fields | changes)


def roofline(memory=None, arithmetic=None):
    """Rates at these shares of ceilings of 2 TB/s and 50 TFLOP/s."""
    return Roofline(
        moved_bytes=memory and memory * 2e7,
        flops=arithmetic and arithmetic * 5e8,
        bytes_per_second=memory and memory * 2e12,
        flops_per_second=arithmetic and arithmetic * 5e13,
        peak_bytes_per_second=2e12,
        peak_flops_per_second=5e13,
    )


def saved(result, path):
    save_result(result, path)
    return path


def _trial(kernel, device, n, key, time):
    if isinstance(key, Launch):
        threads, blocks = key
    else:
        grid = tuple(-(-a // b) for a, b in zip(extents(n, "n"), extents(key, ""), strict=True))
        threads, blocks = key, grid[0] if isinstance(n, int) else grid
    predicted = occupancy(kernel, math.prod(extents(threads, "")), device=device)
    known = {
        "launch": Launch(threads, blocks, 0, False, device),
        "occupancy": predicted.fraction,
        "limiters": predicted.limiters,
    }
    if isinstance(time, str):
        return Trial(status=time, reason="argument 1 differs at element 7", **known)
    samples = (0.97 * time, time, 1.04 * time)
    return Trial(
        status="ok",
        median_us=time,
        mean_us=sum(samples) / 3,
        min_us=samples[0],
        first_us=3 * time,
        variation=0.035,
        interval_us=(samples[0], samples[-1]),
        samples_us=samples,
        **known,
    )


def with_grid(threads, blocks):
    """A key of `times` for a launch whose grid does not cover n."""
    return Launch(threads, blocks, 0, False, None)
