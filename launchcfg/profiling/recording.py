"""The second run of the program, which saves snapshots of the chosen launches."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from launchcfg.model.kernel import Kernel
from launchcfg.profiling.candidates import Candidates
from launchcfg.profiling.code import variables_to_save
from launchcfg.profiling.folder import ProfileFolder
from launchcfg.profiling.program import Program, Run
from launchcfg.profiling.result import ProfiledLaunch
from launchcfg.profiling.rules import snapshot_rule
from launchcfg.profiling.selection import ordinals_to_require, ordinals_to_snapshot
from launchcfg.profiling.snapshot import Recording, Snapshot
from launchcfg.profiling.trace import Site, SnapshotFailure

# A snapshot waits for the device, so a kernel that waits for a later launch would never end.
_PATIENCE_FACTOR, _PATIENCE_SECONDS = 10, 300

_NOT_LAUNCHED = "the program did not make this launch in its second run"
_FAILURES = {
    "unreadable": "the memory that it uses could not be read",
    "unwritable": "its snapshot could not be written",
    "parameters": "its parameters could not be read",
    "failed": "it failed in the program's second run",
    "user_event": "it is queued behind a user event, so a snapshot could not wait for it",
    "shared_virtual_memory": "it takes a pointer to shared virtual memory",
}


@dataclass(frozen=True)
class Recorded:
    recordings: list[Recording]
    reasons: dict[int, str]
    """For the chosen launches that have no recording."""
    warnings: list[str]
    run: Run


def record(
    program: Program,
    first: Run,
    chosen: Mapping[int, tuple[Site, Candidates]],
    launches: Sequence[ProfiledLaunch],
    folder: ProfileFolder,
    limit_bytes: int,
) -> Recorded:
    """`chosen` goes by places in `launches`."""
    rules: list[str] = []
    numbers: dict[int, dict[int, int]] = {}
    for at, (site, candidates) in chosen.items():
        kernel = candidates.kernel
        for ordinal in ordinals_to_snapshot(site, candidates):
            numbers.setdefault(at, {})[ordinal] = len(rules)
            rules.append(
                snapshot_rule(
                    launches[at],
                    number=len(rules),
                    ordinal=ordinal,
                    parameters=_layout(kernel, site),
                    variables=variables_to_save(kernel) if site.key.runtime != "opencl" else (),
                )
            )
    log = os.open(folder.log_path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    try:
        second = program.run(
            rules,
            data_folder=folder.data,
            data_limit_bytes=limit_bytes,
            log=log,
            timeout_seconds=_PATIENCE_FACTOR * first.ending.seconds + _PATIENCE_SECONDS,
        )
    finally:
        os.close(log)
    recordings, reasons = [], {}
    for at, (site, candidates) in chosen.items():
        found = {place: second.trace.snapshots.get(number) for place, number in numbers[at].items()}
        snapshots = tuple(each for each in found.values() if isinstance(each, Snapshot))
        required = (found[ordinal] for ordinal in ordinals_to_require(site, candidates))
        if snapshots and all(isinstance(each, Snapshot) for each in required):
            assert site.code is not None
            recordings.append(Recording(launch=at, code=site.code, snapshots=snapshots))
        else:
            failures = (each for each in found.values() if isinstance(each, SnapshotFailure))
            reasons[at] = _why_missing(next(failures, None), limit_bytes)
    return Recorded(recordings, reasons, _warnings(first, second), second)


def difference(first: Run, later: Run) -> str | None:
    """One way in which the later run launched differently."""
    before, after = first.trace.counts, later.trace.counts
    for key in before | after:
        if before[key] != after[key]:
            return f"{key} was launched {after[key]} times, not {before[key]}"
    return None


def _layout(kernel: Kernel, site: Site) -> list[tuple[int, int]]:
    parameters = kernel.parameters or ()
    if site.key.runtime == "opencl":
        return [(0, 0 if each.kind == "buffer" else 1) for each in parameters]
    return [(each.offset_bytes or 0, each.size_bytes or 0) for each in parameters]


def _why_missing(failure: SnapshotFailure | None, limit_bytes: int) -> str:
    if failure is None:
        return _NOT_LAUNCHED
    if failure.cause in _FAILURES:
        return _FAILURES[failure.cause]
    return (
        f"it reaches {failure.reached_bytes:,} bytes of memory, and all snapshots together have a "
        f"limit of {limit_bytes:,}: raise --snapshot-limit, or name fewer kernels with -k"
    )


def _warnings(first: Run, second: Run) -> list[str]:
    if second.ending.was_interrupted:
        return []
    if second.ending.timed_out:
        return ["the program did not finish its second run in time, and was stopped"]
    found = []
    if second.ending.status != first.ending.status:
        found.append(
            f"the program's second run had exit status {second.ending.status}, not "
            f"{first.ending.status}"
        )
    if how := difference(first, second):
        found.append(
            f"the program launched differently in its second run ({how}), so the predicted saving "
            "holds only for runs like the first"
        )
    return found
