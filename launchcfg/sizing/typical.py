"""The workload assumed of a kernel whose code cannot be read, from its resource numbers."""

from launchcfg.sizing.constants import Constants, Typical
from launchcfg.sizing.legality import Legality
from launchcfg.sizing.loop_counts import SHORTEST_ROW
from launchcfg.sizing.patterns import Pattern
from launchcfg.sizing.workload import Effort, Workload
from launchcfg.traits.description import Access

_INFINITE = float("inf")
_ALONG_ROWS = Access("load", 4, (4, _INFINITE, _INFINITE))
_ALONG_COLUMNS = Access("store", 4, (_INFINITE, 4, _INFINITE))
_USUAL_REGISTERS = 24
# A value or two for each wave is a reduction's scratch space, and no table.
_WAVE_SCRATCH_BYTES = 512
# Few registers may still hide a long loop, which idle units would hold up.
_IDLE_CAUTION = 0.1


def typical_constants(constants: Constants, typical: Typical) -> Constants:
    """Less is known, so unusual blocks are a greater risk, and no drift can be counted on."""
    return constants._replace(
        caution=max(constants.caution, typical.caution),
        idle_caution=max(constants.idle_caution, _IDLE_CAUTION),
        thinning=typical.thinning,
        drift=0,
    )


def typical_workload(legality: Legality, typical: Typical, length: int) -> Workload:
    """More registers mean more work, and shared memory means barriers or a table.

    `length` is the guess at a row's.
    """
    kernel, options, vendor = legality.kernel, legality.options, legality.device.vendor
    # An Intel kernel is given a whole register file, so its count says nothing of its length.
    registers = kernel.registers if kernel.registers and vendor != "intel" else _USUAL_REGISTERS
    # Allocation rounds up to eight, and so two builds that differ by less get one answer.
    code = (-(-registers // 8) / 2) ** typical.growth
    elements = options.per_thread[0] ** 0.5
    fixed_bytes = (kernel.shared_bytes or 0) + (0 if callable(options.shared) else options.shared)
    # A table wants the largest block, which is a bet: published AMD sweeps lose 34% on it.
    has_table = fixed_bytes > _WAVE_SCRATCH_BYTES and vendor == "nvidia"
    has_barrier = bool(fixed_bytes or options.shared or kernel.barriers)
    may_reduce = (vendor == "nvidia" and fixed_bytes > 0) or (has_barrier and options.grid_stride)
    entry = Effort(typical.entry_slots, typical.entry_waits)
    if options.per_block:
        # A row is gone through, and then reduced.
        row_elements = max(length, SHORTEST_ROW)
        return Workload(
            element=Effort(typical.slots, typical.waits),
            step=Effort(typical.step_slots, barriers=1),
            row=Effort().plus(entry, row_elements),
            patterns=(Pattern(_ALONG_ROWS, typical.words * row_elements, "row", "across"),),
        )
    return Workload(
        element=Effort(typical.slots * code * elements, typical.waits * code**0.5),
        thread=Effort(typical.slots * options.grid_stride),
        step=Effort(typical.step_slots, barriers=1) if has_barrier else Effort(),
        table=Effort().plus(entry, fixed_bytes / 4 * has_table),
        block_atomics=typical.block_atomics * may_reduce,
        patterns=(
            Pattern(_ALONG_ROWS, typical.words * elements),
            Pattern(_ALONG_ROWS._replace(kind="store"), elements),
            Pattern(_ALONG_COLUMNS, typical.column_share * (legality.dimensions > 1)),
        ),
    )
