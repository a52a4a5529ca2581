"""`profile`, and the `Profile` that it returns."""

import contextlib
import json
import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from launchcfg.model.errors import InputError, LaunchcfgWarning
from launchcfg.model.integers import whole_number
from launchcfg.profiling.result import ProfileResult
from launchcfg.reports.profile_document import load_profile, profile_document
from launchcfg.reports.profile_text import profile_text

_Path = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class Profile(ProfileResult):
    """A program's launches, and which of them to change. Print it for the answer."""

    @classmethod
    def load(cls, folder: _Path) -> Self:
        """Read what `profile(..., output=folder)` saved. This needs no device."""
        return cls(**vars(load_profile(folder)))

    def to_dict(self) -> dict[str, Any]:
        """The fields of `launchcfg profile --json`."""
        fields: dict[str, Any] = json.loads(profile_document(self))
        return fields

    def __str__(self) -> str:
        return profile_text(self)


def profile(
    command: str | Sequence[_Path] | None,
    *,
    output: _Path | None = None,
    kernels: str | Sequence[str] = (),
    trace_only: bool = False,
    counters: bool = False,
    confirm: bool = False,
    snapshot_limit: int | None = None,
) -> Profile:
    """Find the launches of an unmodified program that a different block makes faster.

    The program is run twice, or once with `trace_only`. `confirm` runs it once more, with the
    faster launches applied. With no `command`, the snapshots in `output` are replayed again.

    `output` is a folder to keep the profile in, for `launchcfg run` and `launchcfg report`.
    `kernels` names the kernels to try, as whole names, parts of names or wildcards. `counters` adds
    NVIDIA's hardware counters. `snapshot_limit` is the most bytes that the snapshots may take:
    by default 32 GiB, or half of the disk's free space if that is less.
    """
    found = profiled(
        command,
        output=output,
        kernels=kernels,
        trace_only=trace_only,
        counters=counters,
        confirm=confirm,
        snapshot_limit=snapshot_limit,
    )
    for text in found.warnings:
        warnings.warn(text, LaunchcfgWarning, stacklevel=2)
    return found


def profiled(
    command: str | Sequence[_Path] | None,
    *,
    output: _Path | None,
    kernels: str | Sequence[str],
    trace_only: bool,
    counters: bool,
    confirm: bool,
    snapshot_limit: int | None,
    stdout: int | None = None,
    announce: Callable[[str], None] = lambda _: None,
) -> Profile:
    """`profile`, with the command's extras: where the program prints, and word of each step."""
    from launchcfg.profiling.folder import opened_for_writing
    from launchcfg.profiling.process import RepeatedInput
    from launchcfg.profiling.program import Program
    from launchcfg.profiling.run import Profiler, ProfileRequest

    patterns = (kernels,) if isinstance(kernels, str) else tuple(kernels or ())
    if not all(isinstance(pattern, str) for pattern in patterns):
        raise InputError(f"kernels are named by text, not {kernels!r:.60}")
    if trace_only and (counters or confirm or patterns):
        raise InputError("a trace alone replays nothing, so it has no kernels, counters or confirm")
    if command is None and (output is None or trace_only or confirm):
        raise InputError(
            "there is no command to profile. Without one, a saved profile's folder can be replayed "
            "again, but not traced or confirmed"
        )
    request = ProfileRequest(
        kernels=patterns,
        trace_only=trace_only,
        counters=counters,
        confirm=confirm,
        snapshot_limit_bytes=None
        if snapshot_limit is None
        else whole_number(snapshot_limit, "the snapshot limit"),
    )
    with contextlib.ExitStack() as cleanup:
        if command is None:
            assert output is not None
            subject: Program | ProfileResult = load_profile(output)
        else:
            stdin = None if trace_only else cleanup.enter_context(RepeatedInput())
            subject = Program(command, stdin=stdin, stdout=stdout)
        folder = cleanup.enter_context(opened_for_writing(output))

        def save(result: ProfileResult) -> None:
            folder.write(folder.result_path, profile_document(result) + "\n")

        profiler = Profiler(request, folder, save, announce)
        if isinstance(subject, Program):
            return Profile(**vars(profiler.profile(subject)))
        return Profile(**vars(profiler.replay_saved(subject)))
