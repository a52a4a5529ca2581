"""What `cuobjdump -res-usage` prints."""

import re

from launchcfg.binaries.cubin import RESERVED_SHARED_BYTES, reserves_shared
from launchcfg.binaries.log_lines import Findings, marked_lines, named
from launchcfg.model.kernel import Kernel
from launchcfg.model.notes import NO_BOUNDS, RECURSION, RESERVATION, UNLINKED_CUBIN

_MARKER = re.compile(
    r"\b(?:arch = (?P<target>sm_\d{2,3}[af]?)\b|Function (?P<name>[^\s:]+):"
    r"|(?P<usage>REG:)|(?P<module>Resource usage:))"
)
_USAGE = re.compile(
    r"(\d{1,10}) +STACK:(\d{1,10}|UNKNOWN) +SHARED:(\d{1,10}) +LOCAL:(\d{1,10}) (.*)SAMPLER:"
)
_PARAMETER_BANK = "CONSTANT[0]:"


def read_cuobjdump_text(text: str) -> Findings:
    """A fatbin's modules each follow a header with their target. A bare cubin's has none."""
    findings = Findings()
    is_relocatable = "--compile-only" in text
    announced = target = None
    waiting: tuple[int, str] | None = None
    for line in marked_lines(text, _MARKER):
        kind = line.marker.lastgroup
        usage = _USAGE.match(line.after) if kind == "usage" else None
        if waiting is not None and usage is None:
            findings.problems.append(_lacks_figures(*waiting))
        elif kind == "usage" and waiting is None:
            findings.problems.append((line.number, "truncated: figures whose kernel is not named"))
        elif waiting is not None and usage and _PARAMETER_BANK in usage[5]:
            # Device functions are listed too, but only a kernel has a bank for its parameters.
            findings.kernels.append(
                (waiting[0], _kernel(waiting[1], target, usage, is_relocatable))
            )
        waiting = (line.number, line.marker["name"]) if kind == "name" else None
        if kind == "target":
            announced = target = line.marker["target"]
        elif kind == "module":
            announced, target = None, announced
    if waiting is not None:
        findings.problems.append(_lacks_figures(*waiting))
    return findings


def _lacks_figures(number: int, name: str) -> tuple[int, str]:
    return number, f"truncated or garbled: the figures of {named(name)}"


def _kernel(name: str, target: str | None, usage: re.Match[str], is_relocatable: bool) -> Kernel:
    notes = [NO_BOUNDS]
    scratch_bytes = int(usage[2]) + int(usage[4]) if usage[2].isdigit() else None
    if scratch_bytes is None:
        notes.append(RECURSION)
    shared_bytes = int(usage[3])
    is_reserved = target is not None and reserves_shared(target)
    # Only the link adds the reservation, so a size below it shows that there was no link.
    if is_relocatable or (is_reserved and 0 < shared_bytes < RESERVED_SHARED_BYTES):
        notes.append(UNLINKED_CUBIN)
    elif is_reserved and shared_bytes:
        shared_bytes -= RESERVED_SHARED_BYTES
    elif target is None and shared_bytes >= RESERVED_SHARED_BYTES:
        notes.append(RESERVATION)
    return Kernel(
        name=name,
        target=target,
        registers=int(usage[1]),
        shared_bytes=shared_bytes,
        scratch_bytes=scratch_bytes,
        spill_bytes=0 if scratch_bytes == 0 else None,
        wave_size=32,
        notes=tuple(notes),
    )
