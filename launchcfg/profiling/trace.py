"""Reading what the tracer wrote in one run, and adding it up over the program's processes."""

import json
import struct
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from launchcfg.binaries.names import short_name
from launchcfg.model.device import Architecture, Device
from launchcfg.model.integers import format_extents
from launchcfg.profiling.geometry import Geometry, LaunchKind
from launchcfg.profiling.result import ProgramCopies, RuntimeName
from launchcfg.profiling.snapshot import Code, Region, SavedArgument, Snapshot
from launchcfg.runtimes.cuda import device_from_figures
from launchcfg.runtimes.hip_device import device_from_properties

# `TimeRecord` in output.c, and the subjects in tracer.h that are no site.
_TIME_RECORD = struct.Struct("qQQ")
_TO_DEVICE, _TO_HOST = -1, -2

_Event = dict[str, Any]


class SiteKey(NamedTuple):
    """What makes launches alike, in any process and any run."""

    runtime: RuntimeName
    symbol: str
    code: str | None
    geometry: Geometry
    kind: LaunchKind

    def __str__(self) -> str:
        size = format_extents(self.geometry.extent(self.geometry.global_size))
        return f"{short_name(self.symbol)} over {size} threads"


class Stack(NamedTuple):
    frames: list[tuple[str, int]]
    """Each is an object file and an address in it, the innermost first."""
    python: str
    """As faulthandler writes it."""


@dataclass
class Site:
    """Every launch of one kernel at one geometry."""

    key: SiteKey
    code: Code | None
    device: Device | None
    stack: Stack | None = None
    is_changed: bool = False
    """Whether a rule gave it other sizes."""
    graph_count: int = 0
    total_ns: int = 0
    durations_ns: "array[int]" = field(default_factory=lambda: array("Q"))
    """Of the launches outside graphs. 0 where the time is unknown."""
    ordinals: "array[int]" = field(default_factory=lambda: array("Q"))
    """For each of those, how many such launches its process had made before."""
    scalars: dict[str, int] = field(default_factory=dict)
    """For OpenCL, the digests of its first few sets of scalar arguments, each with an ordinal."""

    @property
    def count(self) -> int:
        return len(self.ordinals) + self.graph_count


class SnapshotFailure(NamedTuple):
    cause: str
    """A word of the tracer's."""
    reached_bytes: int


@dataclass
class Trace:
    sites: dict[SiteKey, Site] = field(default_factory=dict)
    copies: ProgramCopies = field(default_factory=ProgramCopies)
    snapshots: dict[int, Snapshot | SnapshotFailure] = field(default_factory=dict)
    """By their rules' numbers."""
    problems: set[str] = field(default_factory=set)
    """The tracer's words for what kept it from working."""

    @property
    def counts(self) -> Counter[SiteKey]:
        return +Counter({key: site.count for key, site in self.sites.items()})

    @property
    def total_ns(self) -> int:
        return sum(site.total_ns for site in self.sites.values())


def read_trace(folder: Path) -> Trace:
    trace = Trace()
    copied: Counter[tuple[int, str]] = Counter()
    for path in sorted(folder.glob("*.events")):
        events = _events_by_kind(path)
        sites = _add_sites(trace, events)
        for event in events["scalars"]:
            sites[event["site"]][0].scalars.setdefault(event["digest"], event["ordinal"])
        recorded = 0
        for subject, amount, duration_ns in _times(path.with_suffix(".times")):
            if subject < 0:
                copied[subject, "bytes"] += amount
                copied[subject, "ns"] += duration_ns
            elif subject in sites:
                site, is_in_graph = sites[subject]
                recorded += 1
                site.total_ns += duration_ns
                if is_in_graph:
                    site.graph_count += 1
                else:
                    site.durations_ns.append(duration_ns)
                    site.ordinals.append(amount)
        if any(event["count"] > recorded for event in events["launched"]):
            trace.problems.add("lost_records")
        trace.problems.update(event["problem"] for event in events["problem"])
        trace.snapshots.update(_snapshots(events))
    trace.copies = ProgramCopies(
        to_device_bytes=copied[_TO_DEVICE, "bytes"],
        to_device_us=copied[_TO_DEVICE, "ns"] / 1000,
        to_host_bytes=copied[_TO_HOST, "bytes"],
        to_host_us=copied[_TO_HOST, "ns"] / 1000,
    )
    return trace


def _events_by_kind(path: Path) -> defaultdict[str, list[_Event]]:
    events = defaultdict(list)
    for line in path.read_bytes().splitlines():
        try:
            event = json.loads(line.decode(errors="surrogateescape"))
        except ValueError:
            break  # The process was killed, or the disk filled up, in the middle of this line.
        events[event.pop("event")].append(event)
    return events


def _times(path: Path) -> Iterator[tuple[int, int, int]]:
    data = memoryview(path.read_bytes() if path.exists() else b"")
    return _TIME_RECORD.iter_unpack(data[: len(data) - len(data) % _TIME_RECORD.size])


def _add_sites(trace: Trace, events: dict[str, list[_Event]]) -> dict[int, tuple[Site, bool]]:
    """One process's sites by their numbers, each with whether its launches ran in a graph."""
    devices = {(each["runtime"], each["device"]): _device(each) for each in events["device"]}
    kernels = {each["kernel"]: each for each in events["kernel"]}
    stacks = {each["site"]: _stack(each) for each in events["stack"]}
    first_stacks: dict[int, Stack] = {}
    found = {}
    for event in events["site"]:
        kernel = kernels[event["kernel"]]
        is_in_graph = event["kind"] == LaunchKind.UNSEEN
        kind = LaunchKind.PLAIN if is_in_graph else LaunchKind(event["kind"])
        geometry = Geometry.from_event(event)
        key = SiteKey(kernel["runtime"], kernel["name"], kernel.get("identity"), geometry, kind)
        if key not in trace.sites:
            device = devices.get((kernel["runtime"], kernel["device"]))
            trace.sites[key] = Site(key, _code(kernel), device)
        site = trace.sites[key]
        site.is_changed |= event["is_changed"]
        # The tracer records only a kernel's first few stacks.
        if stack := stacks.get(event["site"]):
            first_stacks.setdefault(event["kernel"], stack)
        site.stack = site.stack or stack or first_stacks.get(event["kernel"])
        found[event["site"]] = site, is_in_graph
    return found


def _code(kernel: _Event) -> Code | None:
    if "file" not in kernel:
        return None
    return Code(**{name: kernel[name] for name in ("file", "format", "options", "folder")})


def _stack(event: _Event) -> Stack:
    return Stack([(each["object"], each["address"]) for each in event["frames"]], event["python"])


def _device(event: _Event) -> Device:
    figures = bytes.fromhex(event.get("figures", ""))
    if event["runtime"] == "hip":
        return device_from_properties(figures, event["device"])
    if event["runtime"] == "cuda":
        attribute = memoryview(figures).cast("i").__getitem__
        facts = event["device"], event["name"], event["memory_bytes"]
        return device_from_figures(*facts, attribute, event["version"])
    # This stands until pyopencl, if it is installed, gives the whole description.
    threads = event["max_threads"]
    limits = Architecture(
        wave_size=1,
        max_threads=threads,
        max_block=(threads, threads, threads),
        max_grid=(2**32 - 1,) * 3,
        max_shared_bytes=0,
    )
    name, units, is_cpu = event["name"].strip(), event["units"], event["is_cpu"]
    return Device(
        name=name, vendor="other", target=None, units=units, is_cpu=is_cpu, architecture=limits
    )


def _snapshots(events: dict[str, list[_Event]]) -> dict[int, Snapshot | SnapshotFailure]:
    parts: defaultdict[tuple[str, int], list[_Event]] = defaultdict(list)
    for kind in ("argument", "region"):
        for event in events[kind]:
            parts[kind, event.pop("snapshot")].append(event)
    return {
        event["snapshot"]: SnapshotFailure(event["failure"], event["reached_bytes"])
        if "failure" in event
        else Snapshot(
            arguments=tuple(SavedArgument(**each) for each in parts["argument", event["snapshot"]]),
            regions=tuple(Region(**each) for each in parts["region", event["snapshot"]]),
        )
        for event in events["snapshot"]
    }
