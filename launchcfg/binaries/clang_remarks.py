"""What clang prints for AMD GPUs with `-Rpass-analysis=kernel-resource-usage`.

Source: `emitResourceUsageRemarks` in LLVM's AMDGPUAsmPrinter.cpp, as run in clang 15 and 22.
"""

import re
from dataclasses import dataclass, field, replace

from launchcfg.binaries.log_lines import Findings, Line, marked_lines, named
from launchcfg.model.integers import divide_up, round_up
from launchcfg.model.kernel import Kernel
from launchcfg.model.notes import ACCUMULATORS, DYNAMIC_STACK, HIDDEN_LIMIT, NO_BOUNDS, SYMBOLIC

# The linker, which compiles under -fgpu-rdc, prints a location and no "remark".
_MARKER = re.compile(
    r":(?:(?<=remark:)|(?<=\d:))[ \t]++(?:Total)?"
    r"(Function Name|[SVA]GPRs(?: Spill)?|ScratchSize|Dynamic Stack|Occupancy|LDS Size)"
    r"(?: \[[\w/]++\])?:"
)
_LOCATION = re.compile(r"(?<![\w.<>-])[\w.<>-]*+(?::\d++:\d++|\(\d++,\d++\))")
_OPTION = " [-Rpass"
_NEEDED = ("SGPRs", "VGPRs", "ScratchSize", "Occupancy", "LDS Size")

# The least that any architecture has, per SIMD and per CU.
_FEWEST_REGISTERS, _FEWEST_SHARED_BYTES, _MOST_SIMDS = 256, 65536, 4
# Neither scalar registers nor an awkward block size take a SIMD below this.
_FEWEST_WAVES_OTHERWISE = 6


@dataclass
class _Entry:
    line: int
    name: str
    names_option: bool
    values: dict[str, str] = field(default_factory=dict)
    is_tangled: bool = False


def read_clang_remarks(text: str) -> Findings:
    """The remarks name no architecture, so the kernels have no target."""
    findings = Findings()
    entries: list[_Entry] = []
    # Every line repeats its function's place in the source, which tells parallel jobs apart.
    latest: dict[tuple[str, str], _Entry] = {}
    for line in marked_lines(text, _MARKER):
        writer = (line.job, "".join(_LOCATION.findall(line.before)[-1:]))
        value, option, _ = line.after.partition(_OPTION)
        key, entry = line.marker[1], latest.get(writer)
        if key == "Function Name":
            latest[writer] = _Entry(line.number, value, bool(option))
            entries.append(latest[writer])
        elif entry is None:
            if key == "LDS Size":
                findings.problems.append((line.number, "truncated: figures with no kernel's name"))
        elif key in entry.values:
            entry.is_tangled = True
        elif _is_whole(line, entry, value):
            entry.values[key] = value

    for entry in entries:
        values, name = entry.values, named(entry.name)
        if entry.is_tangled:
            problem = f"the figures of {name} are mixed up with another's: build with "
            findings.problems.append((entry.line, problem + "`make --output-sync` or Ninja"))
        elif entry.name and all(key in values for key in _NEEDED):
            kernel = _kernel(entry)
            findings.kernels.append((entry.line, kernel))
            if ACCUMULATORS in kernel.notes:
                findings.variants[entry.line] = ("gfx908",), _on_gfx908(kernel, entry)
        elif values.get("Occupancy") != "0":  # Older versions list device functions, with zeros.
            findings.problems.append((entry.line, f"truncated: {name} lacks some of its figures"))
    return findings


def _is_whole(line: Line, entry: _Entry, value: str) -> bool:
    return bool(value) and (_OPTION in line.after if entry.names_option else line.is_whole)


def _kernel(entry: _Entry) -> Kernel:
    counts = {
        key: int(value) if re.fullmatch(r"[0-9]{1,10}", value) else None
        for key, value in entry.values.items()
        if key != "Dynamic Stack"
    }
    registers, accumulators = counts["VGPRs"], counts.get("AGPRs", 0)
    scratch_bytes, spills = counts["ScratchSize"], counts.get("VGPRs Spill")
    notes = [NO_BOUNDS]
    if registers is None or accumulators is None:
        registers = None
    elif accumulators:
        registers = round_up(registers, 4) + accumulators
        notes.append(ACCUMULATORS)
    if entry.values.get("Dynamic Stack") == "True":
        notes.append(DYNAMIC_STACK)
    if None in counts.values():
        notes.append(SYMBOLIC)
    elif (counts["Occupancy"] or 0) < _fewest_waves(registers or 0, counts["LDS Size"] or 0):
        notes.append(HIDDEN_LIMIT)
    return Kernel(
        name=entry.name,
        registers=registers,
        scalar_registers=counts["SGPRs"],
        shared_bytes=counts["LDS Size"],
        scratch_bytes=scratch_bytes,
        # Spills that went to AGPRs are counted too, and take no scratch.
        spill_bytes=(
            None if spills is None or scratch_bytes is None else min(4 * spills, scratch_bytes)
        ),
        # Only CDNA has AGPRs, and it has no wave32.
        wave_size=64 if "AGPRs" in counts else None,
        notes=tuple(notes),
    )


def _on_gfx908(kernel: Kernel, entry: _Entry) -> Kernel:
    """Its AGPRs have a register file of their own."""
    return replace(
        kernel,
        target="gfx908",
        registers=max(int(entry.values["VGPRs"]), int(entry.values["AGPRs"])),
        notes=tuple(note for note in kernel.notes if note != ACCUMULATORS),
    )


def _fewest_waves(registers: int, shared_bytes: int) -> int:
    """The lowest occupancy that these figures explain, on any architecture and at any block."""
    return min(
        _FEWEST_WAVES_OTHERWISE,
        _FEWEST_REGISTERS // round_up(registers or 1, 8),
        divide_up(_FEWEST_SHARED_BYTES // (shared_bytes or 1), _MOST_SIMDS),
    )
