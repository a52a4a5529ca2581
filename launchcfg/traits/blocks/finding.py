"""From a kernel to its `BlockConstraints`.

`walk` takes a `Machine` through the code once, with indices and sizes as symbols, and records each
access with its address and guard. `indices`, `shared_memory` and `waves` then say which blocks
those suit, and `grid_use` what they need of the grid.
"""

from dataclasses import replace

from launchcfg.model.integers import AXES
from launchcfg.model.kernel import Kernel
from launchcfg.model.notes import UNLINKED_CUBIN
from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.algebra import Algebra
from launchcfg.traits.blocks.conditions import Logic
from launchcfg.traits.blocks.constraints import BlockConstraints, Bound, Rule, from_metadata
from launchcfg.traits.blocks.grid_use import GridUse
from launchcfg.traits.blocks.indices import Indices
from launchcfg.traits.blocks.machine import Machine
from launchcfg.traits.blocks.shared_memory import SharedMemory
from launchcfg.traits.blocks.sizes import asserted_bounds, voted_bounds, with_shared_memory
from launchcfg.traits.blocks.walk import Walk
from launchcfg.traits.blocks.waves import one_wave_bound
from launchcfg.traits.control_flow import graph_of
from launchcfg.traits.description import Traits
from launchcfg.traits.program import Op, Program, UnreadableCodeError

_LARGEST_BLOCK = 1024
_LOGIC_STEPS, _LOGIC_STEPS_PER_INSTRUCTION = 3000, 20


def from_code(kernel: Kernel, program: Program, traits: Traits) -> BlockConstraints:
    known = replace(
        from_metadata(kernel),
        thread_axes=frozenset(map(AXES.index, traits.thread_axes)),
        block_axes=frozenset(map(AXES.index, traits.block_axes)),
    )
    if UNLINKED_CUBIN in kernel.notes:  # Its shared addresses are still to be filled in.
        return known
    machine = new_machine(kernel, program, traits)
    try:
        walk(machine, kernel, program, traits)
        known = replace(known, is_read=True)
    except (UnreadableCodeError, RecursionError):
        machine.algebra.logic.renew()  # What it has met so far is still evidence.
    if _hides_work(kernel, program, machine):
        return from_metadata(kernel)
    try:
        return _judge(kernel, machine, traits, known)
    except (UnreadableCodeError, RecursionError):
        return replace(known, is_read=False)


def new_machine(kernel: Kernel, program: Program, traits: Traits) -> Machine:
    logic = Logic(_LOGIC_STEPS + _LOGIC_STEPS_PER_INSTRUCTION * len(program.instructions))
    return Machine(Algebra(_max_threads(kernel), traits.thread_axes in ("", "x"), logic))


def walk(machine: Machine, kernel: Kernel, program: Program, traits: Traits) -> None:
    graph = graph_of(program.instructions)
    if _is_amd(kernel):
        from launchcfg.traits.amd import EXEC, VECTOR
        from launchcfg.traits.blocks.amd import AmdSemantics

        amd = AmdSemantics(machine, program, traits.thread_axes, _wave(kernel))
        Walk(machine, graph, amd.step, EXEC, VECTOR).run()
    else:
        from launchcfg.traits.blocks.nvidia import NvidiaSemantics

        Walk(machine, graph, NvidiaSemantics(machine, program).step).run()


def _is_amd(kernel: Kernel) -> bool:
    return kernel.image is not None and kernel.image.format == "hsaco"


def _wave(kernel: Kernel) -> int:
    return kernel.wave_size or 32


def _max_threads(kernel: Kernel) -> int:
    return min(kernel.max_threads or _LARGEST_BLOCK, _LARGEST_BLOCK)


def _hides_work(kernel: Kernel, program: Program, machine: Machine) -> bool:
    """Whether it seems to leave its work, and so its indices, to a function that was not read."""
    calls = any(each.op is Op.CALL for each in program.instructions)
    return (
        calls
        and not any(machine.sources(each.address) & src.ANY_THREAD for each in machine.memory)
        and (_is_amd(kernel) or not machine.memory)
    )


def _judge(
    kernel: Kernel, machine: Machine, traits: Traits, known: BlockConstraints
) -> BlockConstraints:
    indices = Indices(machine)
    grid = GridUse(machine, indices)
    axes = range(len(AXES))
    scaled = {axis for axis in axes if grid.is_scaled(axis)}
    used = 0
    for access in (*machine.memory, *machine.shared):
        used |= machine.sources(access.address.sources | access.guard.sources)
        for loop in access.loops:
            used |= machine.sources(loop.repeats)
    # Cooperative groups read all three axes, to make the rank.
    is_flat = not used & (src.THREAD[1] | src.THREAD[2] | src.BLOCK[1] | src.BLOCK[2])
    shared = SharedMemory(
        machine, kernel.shared_bytes or 0, _max_threads(kernel), _wave(kernel), is_flat
    )
    dynamic = shared.dynamic() or known.dynamic_shared
    reads_size = bool(used & (src.ANY_SIZE | src.ANY_SCALED))

    # A pitch of the largest block, beside an index that follows the block, is only room to spare.
    votes = [
        v
        for v in indices.votes(reads_size)
        if not (v.threads == _LARGEST_BLOCK and v.axis in scaled)
    ]
    if is_flat:
        votes = [vote._replace(axis=0) for vote in votes]
    rules: list[Rule] = [*asserted_bounds(machine)]
    wave = one_wave_bound(machine, indices, _wave(kernel), 0 in scaled)
    for bound in (*voted_bounds(votes, _max_threads(kernel)), *([wave] if wave else [])):
        if not any(
            isinstance(r, Bound) and r.axis == bound.axis and r.least == r.most for r in rules
        ):
            if bound.least == bound.most:
                rules = [r for r in rules if not (isinstance(r, Bound) and r.axis == bound.axis)]
            rules.append(bound)
    rules += list({rule[:2]: rule for rule in indices.equal_axes()}.values())
    rules, _ = with_shared_memory(rules, shared, not reads_size)
    unsettled = None
    if not any(isinstance(r, Bound) and r.most for r in rules) and (slots := shared.unread_slots()):
        unsettled = "it stores to a fixed shared array by the thread index and an argument"
        rules.append(Bound(src.TOTAL, slots, slots, unsettled))
    does_work = any(access.kind != "load" for access in machine.memory)
    uses_lanes = bool(used & src.ANY_THREAD or machine.shuffles)
    if 0 not in known.thread_axes and (does_work or known.block_axes):
        threads = _wave(kernel) if uses_lanes and not known.thread_axes else 1
        rules.append(Bound(0, threads, threads, "it reads no thread index along x"))
        if known.block_axes and not known.thread_axes:
            unsettled = "it reads its block index but no thread index, so one thread or one wave"
    found = replace(known, rules=tuple(rules), dynamic_shared=dynamic)

    strided = {axis for axis in axes if grid.is_strided(axis)}
    if grid.draws_tickets():
        strided |= set(axes) - known.block_axes
    elements = tuple(
        max((v.elements for v in votes if v.axis % src.TOTAL == axis and v.elements), default=None)
        if axis not in scaled
        else None
        for axis in axes
    )
    with_threads = known.thread_axes | ({0} if uses_lanes else set())
    rows = {
        axis
        for axis in with_threads - scaled - strided
        if grid.uses_block(axis) and not elements[axis]
    }
    single = (with_threads | {0}) - known.block_axes - strided if does_work else set()
    unguarded = {
        axis
        for axis in with_threads - rows
        if (axis in scaled or elements[axis] or axis in single)
        and (grid.is_unguarded(axis, axis not in single) or grid.needs_whole_blocks(axis))
    }
    return replace(
        found,
        unsettled=unsettled or _unsettled(found, grid, scaled, traits),
        needed_axes=frozenset(axis for axis in axes if grid.is_needed(axis)),
        row_axes=frozenset(rows),
        single_block_axes=frozenset(single),
        unguarded_axes=frozenset(unguarded),
        strided_axes=frozenset(strided),
        fixed_grid=grid.fixed_grid(0),
        elements_per_block=elements,
    )


def _unsettled(
    found: BlockConstraints, grid: GridUse, scaled: set[int], traits: Traits
) -> str | None:
    if found.fixed_extent(src.TOTAL):
        return None
    for axis in sorted(found.thread_axes):
        if found.fixed_extent(axis):
            continue
        passes = grid.one_pass_indices(axis)
        if axis not in scaled and passes:
            return "each thread handles one element of its block's data, with no loop over the rest"
        has_floor = any(isinstance(r, Bound) and r.least > 1 for r in found.rules)
        if not has_floor and any(
            grid.is_cut_by_argument(a, axis) for each in passes for a in each.accesses
        ):
            return "it takes a thread for each of a number of elements that an argument gives"
        kinds = grid.per_block_accesses(axis) if axis in scaled else set()
        if "load" in kinds:
            return "it reads one value for each block, which was made for one size of block"
        if kinds and not (found.dynamic_shared or traits.reads_grid_size):
            return "it writes one value for each block, so the block's size decides what they mean"
    return None
