"""A profile from what AMD's rocprofv3 recorded: the trace and the counters, with no replay."""

import dataclasses
import math
import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

from launchcfg.binaries.names import demangle, without_signature
from launchcfg.catalog.finding import device_for_target
from launchcfg.model.counters import Counters
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.model.kernel import Kernel
from launchcfg.profiling.geometry import Geometry
from launchcfg.profiling.result import ProfiledLaunch, ProfileResult, ProgramCopies
from launchcfg.profiling.rocprof_files import Dispatch, Records, read_file, with_companions
from launchcfg.residency.calculator import compute_occupancy

_KIB = 1024
# These counters count a wave's instruction once.
_LANES = 64
_OPERATIONS = {"ADD": 1, "MUL": 1, "TRANS": 1, "FMA": 2}

_NO_REPLAY = "rocprofv3 takes no snapshots: `launchcfg profile` tries other sizes"


def read_rocprof(paths: Sequence[str], device: Device | None) -> ProfileResult:
    """The files are taken as one run. `device` stands in for the one that they name."""
    records = Records()
    files = {os.path.realpath(each): each for path in paths for each in with_companions(path)}
    for path in files.values():
        read_file(path, records)
    durations_ns = records.durations_ns or _durations_of_counted(records)
    if not durations_ns:
        raise InputError(f"{paths[0]} lists no kernel: run rocprofv3 with --kernel-trace")
    hottest = max(durations_ns, key=lambda each: sum(durations_ns[each]))
    device = device or _device(records, hottest.agent)
    # The GPUs of one machine are as a rule alike, so their launches are added up.
    merged: defaultdict[Dispatch, list[int]] = defaultdict(list)
    for dispatch, each in durations_ns.items():
        merged[dispatch._replace(agent="")] += each
    total_ns = sum(map(sum, merged.values()))
    values = _mean_values(records)
    launches = [
        _launch(dispatch, each, total_ns, values.get(dispatch.flat), device)
        for dispatch, each in merged.items()
    ]
    warnings = []
    if not total_ns:
        warnings.append("these files have no times: add --kernel-trace to rocprofv3's options")
    if device is None:
        warnings.append("no occupancy is predicted, since the GPU is not known: name it with -d")
    return ProfileResult(
        command=records.command,
        exit_status=None,
        device=device,
        launches=tuple(sorted(launches, key=lambda each: each.total_us, reverse=True)),
        copies=_copies(records),
        warnings=tuple(warnings),
    )


def _durations_of_counted(records: Records) -> Mapping[Dispatch, list[int]]:
    found = defaultdict(list)
    for dispatch, duration_ns, _ in records.counted.values():
        found[dispatch].append(duration_ns)
    return found


def _device(records: Records, agent_name: str) -> Device | None:
    agent = records.agents.get(agent_name) or next(iter(records.agents.values()), None)
    if agent is None:
        return None
    try:
        found = device_for_target(agent.target)
    except InputError:
        return None
    name = agent.product or agent.target
    return dataclasses.replace(found, name=name, units=agent.units, units_assumed=False)


def _mean_values(records: Records) -> dict[tuple[str, int, int], dict[str, float]]:
    """Each counter's mean over the launches that have it, which may be those of several passes."""
    listed: defaultdict[tuple[str, int, int], defaultdict[str, list[float]]]
    listed = defaultdict(lambda: defaultdict(list))
    for dispatch, _, values in records.counted.values():
        for name, value in values.items():
            listed[dispatch.flat][name].append(value)
    return {key: {k: fmean(v) for k, v in each.items()} for key, each in listed.items()}


def _launch(
    dispatch: Dispatch,
    durations_ns: Sequence[int],
    total_ns: int,
    values: Mapping[str, float] | None,
    device: Device | None,
) -> ProfiledLaunch:
    geometry = Geometry(dispatch.block, dispatch.global_size, 0, 0)
    assert geometry.grid is not None
    predicted = None
    if device is not None and device.target and dispatch.registers is not None:
        kernel = Kernel(
            registers=dispatch.registers,
            scalar_registers=dispatch.scalar_registers,
            shared_bytes=dispatch.shared_bytes,
        )
        predicted = compute_occupancy(kernel, device, math.prod(dispatch.block), 0).fraction
    return ProfiledLaunch(
        kernel=without_signature(demangle(dispatch.name)),
        count=len(durations_ns),
        threads=geometry.extent(dispatch.block),
        blocks=geometry.extent(geometry.grid),
        global_size=geometry.extent(dispatch.global_size),
        total_us=sum(durations_ns) / 1000,
        share=sum(durations_ns) / (total_ns or 1),
        occupancy=predicted,
        counters=_counters(values, device) if values else None,
        reason=_NO_REPLAY,
        runtime="hip",
        symbol=dispatch.name,
    )


def _counters(values: Mapping[str, float], device: Device | None) -> Counters:
    """A sum is given only if all of its terms were collected."""

    def total(weights: Mapping[str, int]) -> float | None:
        is_whole = weights.keys() <= values.keys()
        return sum(values[name] * weights[name] for name in weights) if is_whole else None

    def flops(bits: int) -> float | None:
        return total({f"SQ_INSTS_VALU_{op}_F{bits}": _LANES * n for op, n in _OPERATIONS.items()})

    occupancy = None
    wave_slots = getattr(device and device.architecture, "max_waves", None)
    if "OccupancyPercent" in values:
        occupancy = values["OccupancyPercent"] / 100
    elif "MeanOccupancyPerCU" in values and wave_slots:
        occupancy = values["MeanOccupancyPerCU"] / wave_slots
    return Counters(
        achieved_occupancy=occupancy,
        dram_bytes=total({"FETCH_SIZE": _KIB, "WRITE_SIZE": _KIB}),
        flops_f16=flops(16),
        flops_f32=flops(32),
        flops_f64=flops(64),
        collected=dict(values),
    )


def _copies(records: Records) -> ProgramCopies:
    """The CSV has no bytes, and a run without --memory-copy-trace has no copies at all."""
    sizes: Counter[str] = Counter()
    times_ns: Counter[str] = Counter()
    for direction, size_bytes, duration_ns in records.copies:
        sizes[direction.removeprefix("MEMORY_COPY_")] += size_bytes or 0
        times_ns[direction.removeprefix("MEMORY_COPY_")] += duration_ns
    has_sizes = any(size_bytes is not None for _, size_bytes, _ in records.copies)
    return ProgramCopies(
        to_device_bytes=sizes["HOST_TO_DEVICE"] if has_sizes else None,
        to_device_us=times_ns["HOST_TO_DEVICE"] / 1000 if records.copies else None,
        to_host_bytes=sizes["DEVICE_TO_HOST"] if has_sizes else None,
        to_host_us=times_ns["DEVICE_TO_HOST"] / 1000 if records.copies else None,
    )
