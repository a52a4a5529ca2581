"""What `ptxas -v` and `nvlink -v` print, and so `nvcc --resource-usage`, NVRTC and nvJitLink."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace

from launchcfg.binaries.cubin import RESERVED_SHARED_BYTES, reserves_shared
from launchcfg.binaries.log_lines import Findings, Line, marked_lines, named
from launchcfg.binaries.pairing import Pairing
from launchcfg.model.kernel import Kernel
from launchcfg.model.notes import (
    CUT_LOG,
    NO_BOUNDS,
    RECURSION,
    RESERVATION,
    SEPARATE_FUNCTIONS,
    UNLINKED_CUBIN,
)

_COMPILING, _PROPERTIES, _TIMED = (
    "Compiling entry function",
    "Function properties for",
    "Compile time =",
)
_MARKER = re.compile(
    rf"info[ \t]*+:[ \t]*+(?:(?P<entry>{_COMPILING})|(?P<properties>{_PROPERTIES})"
    r"|(?P<usage>[Uu]sed)(?= \d+ reg))| bytes stack frame(?P<frame>,)"
    r"|Stack size for entry (?P<recursion>function)"
    r"|nvcc(?:\.exe)?\"?(?P<command> )(?=(?:[^\n]{0,200}? )?--?[a-zA-Z])"
)
_ENTRY = re.compile(r"'(.+?)'(?: for '(sm_\d{2,3}[af]?)')?")
_LINKED_ENTRY = re.compile(r"'(.+)':")
_LINKED_TARGET = re.compile(r" \(target: (sm_\d{2,3}[af]?)\)$")
_FRAME = re.compile(r"(?<!\d)\d{1,10}$")
_SPILLS = re.compile(r"(\d{1,10}) bytes spill stores, \d+ bytes spill loads")
# For sm_1x, shared memory was written as a sum: `24+16 bytes smem`.
_FIGURE = re.compile(r"(?:used )?(\d{1,10})(?:\+(\d{1,10}))? ([a-z ]+|bytes cmem\[\d+\])")
_RELOCATABLE = re.compile(
    r"(?:^|\s)(?:-dc|--device-c|(?:-rdc|--relocatable-device-code)[= ]true)\b"
)
NOT_SHOWN = "Resource usage is not shown as the final resource allocation"
_DEVICE_LINK_SIGNS = (NOT_SHOWN, "cmake_device_link", "--compile-only")
# The calling convention gives this many to any kernel that calls a function outside itself.
_FEWEST_REGISTERS_OF_A_CALLER = 24

_REGISTERS, _BARRIERS, _SHARED, _LOCAL = "registers", "barriers", "bytes smem", "bytes lmem"
_WHOLE_STACK, _LINKED_STACK = "bytes cumulative stack size", "stack"
_UNITS = (_REGISTERS, _BARRIERS, _SHARED, _LOCAL, _WHOLE_STACK, _LINKED_STACK, "bytes cmem[")
_CUT, _DAMAGED = "cut", "damaged"


@dataclass
class _Figures:
    frame: tuple[int, int] | None = None
    """Its own stack frame, and its spill stores."""
    usage: dict[str, int] | None = None
    is_tangled: bool = False


@dataclass
class _Entry:
    line: int
    name: str
    target: str | None
    is_linked: bool = False
    is_relocatable: bool = False
    figures: _Figures = field(default_factory=_Figures)


class _Job:
    """The lines that one job of a build wrote, as far as the log tells jobs apart."""

    def __init__(self) -> None:
        self.is_relocatable = False
        self.properties: dict[str, Pairing[_Entry, _Figures]] = defaultdict(Pairing)
        self.frames: Pairing[_Figures, tuple[int, int]] = Pairing()
        self.usages: dict[object, Pairing[_Figures, dict[str, int]]] = defaultdict(Pairing)
        """ptxas's under `None`, and nvlink's for each target."""

    def settle(self) -> None:
        for figures, frame in self.frames.results():
            figures.frame = frame
        for usages in self.usages.values():
            for figures, usage in usages.results():
                figures.usage, figures.is_tangled = usage, usage is None
        for properties in self.properties.values():
            for entry, own in properties.results():
                entry.figures = own or _Figures(is_tangled=True)


def read_ptxas_log(text: str) -> Findings:
    """Device functions are left out, and what nvlink says of a kernel replaces what ptxas said."""
    log = _Log(text)
    for line in marked_lines(text, _MARKER):
        log.take(line)
    return log.finish()


class _Log:
    def __init__(self, text: str) -> None:
        self._findings = Findings()
        self._entries: list[_Entry] = []
        self._jobs: dict[str, _Job] = defaultdict(_Job)
        self._recursive: set[tuple[str, str | None]] = set()
        # Before CUDA 4, and after a `grep`, the usage follows the entry directly.
        self._has_properties = _PROPERTIES in text
        # Versions that time themselves also total every stack, unless a link is still to come.
        self._totals_stacks = _TIMED in text
        # Only -rdc and -G compile and time device functions on their own, and -G totals stacks.
        has_own_functions = text.count(_TIMED) > text.count(_COMPILING) and _WHOLE_STACK not in text
        self._may_await_link = has_own_functions or any(each in text for each in _DEVICE_LINK_SIGNS)

    def take(self, line: Line) -> None:
        job = self._jobs[line.job]
        rest, target = line.after, None
        if labelled := _LINKED_TARGET.search(rest):
            rest, target = rest[: labelled.start()], labelled[1]
        match line.marker.lastgroup:
            case "command":
                job.is_relocatable = _RELOCATABLE.search(rest) is not None
            case "entry":
                self._entry(line, job)
            case "properties":
                self._properties(line.number, rest, target, job)
            case "frame":
                frame, spills = _FRAME.search(line.before), _SPILLS.fullmatch(rest)
                if frame and spills:
                    job.frames.answer((int(frame[0]), int(spills[1])))
            case "usage":
                # ptxas writes "Used", and nvlink "used".
                writer = None if line.marker["usage"] == "Used" else ("nvlink", target)
                if not job.usages[writer].answer(_usage(rest, line.is_whole)):
                    self._report(line.number, "truncated: figures whose kernel is not named")
            case "recursion":
                self._recursive.add((rest.partition("'")[2].rpartition("'")[0], target))

    def _entry(self, line: Line, job: _Job) -> None:
        found = _ENTRY.fullmatch(line.after)
        if found is None or (found[2] is None and self._has_properties):
            self._report(line.number, f"truncated or garbled: the entry {line.after:.120}")
            return
        entry = _Entry(line.number, found[1], found[2], is_relocatable=job.is_relocatable)
        self._entries.append(entry)
        if self._has_properties:
            job.properties[entry.name].wait(entry)
        else:
            job.usages[None].wait(entry.figures)

    def _properties(self, number: int, rest: str, target: str | None, job: _Job) -> None:
        figures = _Figures()
        if linked := _LINKED_ENTRY.fullmatch(rest):
            self._entries.append(_Entry(number, linked[1], target, is_linked=True, figures=figures))
            job.usages["nvlink", target].wait(figures)
        elif rest.startswith("'"):
            self._report(number, f"truncated or garbled: the entry {rest:.120}")
        else:
            job.frames.wait(figures)
            # A name that no entry waits for is a device function's.
            if rest in job.properties and job.properties[rest].answer(figures):
                job.usages[None].wait(figures)

    def _report(self, number: int, problem: str) -> None:
        self._findings.problems.append((number, problem))

    def finish(self) -> Findings:
        for job in self._jobs.values():
            job.settle()
        for entry in self._final_entries():
            usage, name = entry.figures.usage, named(entry.name)
            if entry.figures.is_tangled:
                self._report(
                    entry.line,
                    f"the figures of {name} are mixed up with another's: build with "
                    "`make --output-sync` or Ninja",
                )
            elif usage is None:
                self._report(entry.line, f"truncated: {name} has no line with its registers")
            elif _DAMAGED in usage:
                self._report(entry.line, f"truncated or garbled: the figures of {name}")
            else:
                self._findings.kernels.append((entry.line, self._kernel(entry, usage)))
        return self._findings

    def _final_entries(self) -> list[_Entry]:
        """nvlink names a target only when it has several; otherwise it is the one compiled for."""
        compiled: dict[str, set[str | None]] = defaultdict(set)
        linked: set[tuple[str, str | None]] = set()
        for entry in self._entries:
            if not entry.is_linked:
                compiled[entry.name].add(entry.target)
                continue
            if entry.target is None and len(compiled[entry.name]) == 1:
                (entry.target,) = compiled[entry.name]
            linked.add((entry.name, entry.target))
        return [
            entry
            for entry in self._entries
            if entry.is_linked or (entry.name, entry.target) not in linked
        ]

    def _kernel(self, entry: _Entry, usage: dict[str, int]) -> Kernel:
        frame_bytes, spill_bytes = entry.figures.frame or (None, None)
        scratch_bytes = usage.get(_LINKED_STACK, usage.get(_WHOLE_STACK, frame_bytes))
        if _LOCAL in usage:
            scratch_bytes = (scratch_bytes or 0) + usage[_LOCAL]
        shared_bytes = usage.get(_SHARED, 0)
        notes = [NO_BOUNDS]
        if not self._recursive.isdisjoint([(entry.name, None), (entry.name, entry.target)]):
            notes.append(RECURSION)
            scratch_bytes = None
        awaits_total = self._totals_stacks and scratch_bytes and _WHOLE_STACK not in usage
        if not entry.is_linked:
            if entry.is_relocatable or (awaits_total and _CUT not in usage):
                notes.append(UNLINKED_CUBIN)
            elif self._may_await_link and usage[_REGISTERS] >= _FEWEST_REGISTERS_OF_A_CALLER:
                notes.append(SEPARATE_FUNCTIONS)
        elif shared_bytes >= RESERVED_SHARED_BYTES:
            if entry.target is None:
                notes.append(RESERVATION)
            elif reserves_shared(entry.target):
                shared_bytes -= RESERVED_SHARED_BYTES

        kernel = Kernel(
            name=entry.name,
            target=entry.target,
            registers=usage[_REGISTERS],
            shared_bytes=shared_bytes,
            scratch_bytes=scratch_bytes,
            spill_bytes=0 if scratch_bytes == 0 else spill_bytes,
            wave_size=32,
            barriers=usage.get(_BARRIERS),
            notes=tuple(notes),
        )
        if _CUT in usage:
            return replace(kernel, shared_bytes=None, notes=(*notes, CUT_LOG))
        return kernel


def _usage(text: str, is_whole: bool) -> dict[str, int]:
    """The figures by their units, from `8 registers, used 1 barriers, 400 bytes smem`."""
    usage = {}
    for piece in text.split(", "):
        found = _FIGURE.fullmatch(piece)
        if found is None or any(unit != found[3] and unit.startswith(found[3]) for unit in _UNITS):
            return {_DAMAGED: 1}
        usage[found[3]] = int(found[1]) + int(found[2] or 0)
    if _REGISTERS not in usage:
        return {_DAMAGED: 1}
    # Shared memory is left out when it is 0, so only a later figure shows that it was not cut off.
    if not is_whole and _SHARED not in usage and "cmem" not in text:
        usage[_CUT] = 1
    return usage
