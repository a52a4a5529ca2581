"""The checks that guard a build: an occupancy floor, no scratch, and no drop since an older one."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from launchcfg.binaries.names import demangle, short_name
from launchcfg.model.notes import Doubt, doubts_of
from launchcfg.sizing.survey import Surveyed

Check = Literal["min_occupancy", "no_scratch", "baseline"]

_COMPARED_FIELDS = (
    "registers",
    "allocated_registers",
    "scalar_registers",
    "shared_bytes",
    "dynamic_shared_bytes",
    "barriers",
    "wave_size",
    "max_threads",
    "required_threads",
    "wgp_mode",
    "scratch_bytes",
    "target",
)
# nvcc names a file's private namespace after a hash that changes from build to build.
_PRIVATE_NAMESPACE = re.compile(r"\b_INTERNAL_\w+")
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Failure:
    check: Check
    build: Surveyed
    old: Surveyed | None = None
    moved: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    """Each field that differs from the baseline's: before and after."""


@dataclass(frozen=True)
class Unreadable:
    build: Surveyed
    reason: str
    in_baseline: bool = False


@dataclass
class Verdict:
    failures: list[Failure] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)
    compared: int = 0
    added: list[Surveyed] = field(default_factory=list)
    removed: list[Surveyed] = field(default_factory=list)


def check_builds(
    builds: Sequence[Surveyed],
    *,
    floor: float | None = None,
    no_scratch: bool = False,
    baseline: Sequence[Surveyed] | None = None,
    one_device: bool = False,
) -> Verdict:
    """With `one_device`, a build is compared with the baseline's whatever target each is for."""
    verdict = Verdict()
    older = {} if baseline is None else _counterparts(builds, baseline, one_device)
    for index, build in enumerate(builds):
        old = older.get(index)
        doubts = []
        if floor is not None or old is not None:
            doubts.append(_occupancy_doubt(build))
            if doubts[-1] is None:
                _check_occupancy(build, floor, old, verdict)
        if no_scratch and build.kernel.scratch_bytes:
            verdict.failures.append(Failure("no_scratch", build))
        elif no_scratch:
            doubts.append(_scratch_doubt(build))
        verdict.unreadable += [Unreadable(build, doubt) for doubt in dict.fromkeys(doubts) if doubt]
    if baseline is not None:
        kept = set(map(id, older.values()))
        verdict.compared = len(older)
        verdict.added = [build for index, build in enumerate(builds) if index not in older]
        verdict.removed = [build for build in baseline if id(build) not in kept]
    return verdict


def _check_occupancy(
    build: Surveyed, floor: float | None, old: Surveyed | None, verdict: Verdict
) -> None:
    fraction = _fraction(build)
    if floor is not None and (fraction < floor - _ROUNDING or not fraction):
        verdict.failures.append(Failure("min_occupancy", build))
    if old is None:
        return
    if doubt := _occupancy_doubt(old):
        verdict.unreadable.append(Unreadable(old, doubt, in_baseline=True))
    elif fraction < _fraction(old) - _ROUNDING or not fraction:
        pairs = {
            name: (getattr(old.kernel, name), getattr(build.kernel, name))
            for name in _COMPARED_FIELDS
        }
        moved = {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
        verdict.failures.append(Failure("baseline", build, old, moved))


def _fraction(build: Surveyed) -> float:
    return build.occupancy.fraction if build.occupancy else 0.0


def _occupancy_doubt(build: Surveyed) -> str | None:
    kernel = build.kernel
    for note in kernel.notes:
        if Doubt.OCCUPANCY in doubts_of(note):
            return note
    if kernel.registers is None:
        return "its registers are unknown"
    if kernel.shared_bytes is None:
        return "its shared memory is unknown"
    return build.obstacle


def _scratch_doubt(build: Surveyed) -> str | None:
    for note in build.kernel.notes:
        if Doubt.SCRATCH in doubts_of(note):
            return note
    return "its scratch is unknown" if build.kernel.scratch_bytes is None else None


def _counterparts(
    builds: Sequence[Surveyed], baseline: Sequence[Surveyed], one_device: bool
) -> dict[int, Surveyed]:
    """The baseline's build for each index that has one: by whole name, then less its parameters."""
    found: dict[int, int] = {}
    for spell in (demangle, short_name):
        taken = set(found.values())
        new = _groups(builds, spell, one_device, skipping=set(found))
        old = _groups(baseline, spell, one_device, skipping=taken)
        for key in new.keys() & old.keys():
            if len(new[key]) != len(old[key]):
                # Which of them came or went is unknown, so the worst meets the worst.
                new[key].sort(key=lambda index: _fraction(builds[index]))
                old[key].sort(key=lambda index: _fraction(baseline[index]))
            found.update(zip(new[key], old[key], strict=False))
    return {index: baseline[old_index] for index, old_index in found.items()}


def _groups(
    builds: Sequence[Surveyed], spell: Callable[[str], str], one_device: bool, skipping: set[int]
) -> dict[tuple[str, str | None], list[int]]:
    groups = defaultdict(list)
    for index in sorted(range(len(builds)), key=lambda index: builds[index].kernel.features):
        kernel = builds[index].kernel
        if index not in skipping:
            name = _PRIVATE_NAMESPACE.sub("", spell(kernel.name or ""))
            target = kernel.target or ""
            # sm_90a and sm_90 run on one device.
            target = target.rstrip("af") if target.startswith("sm_") else target
            groups[name, None if one_device else target].append(index)
    return groups
