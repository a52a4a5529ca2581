"""From a kernel to its `BlockConstraints`.

`walk` takes a `Machine` through the code once, with indices and sizes as symbols, and records each
access with its address and guard. `votes`, `shared_memory` and `waves` then say which blocks those
suit, and `grid_use` what they need of the grid.
"""

from collections.abc import Iterable
from dataclasses import replace

from launchcfg.model.integers import AXES
from launchcfg.model.kernel import Kernel
from launchcfg.model.notes import UNLINKED_CUBIN
from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.algebra import Algebra
from launchcfg.traits.blocks.bounds_checks import BoundsChecks
from launchcfg.traits.blocks.conditions import Logic
from launchcfg.traits.blocks.constraints import (
    LARGEST_BLOCK,
    BlockConstraints,
    Bound,
    EqualAxes,
    Rule,
    from_metadata,
)
from launchcfg.traits.blocks.grid_use import GridUse
from launchcfg.traits.blocks.hidden_sizes import HiddenSizes
from launchcfg.traits.blocks.indices import Indices
from launchcfg.traits.blocks.machine import Machine
from launchcfg.traits.blocks.races import blocks_share_a_result, shared_race_bounds
from launchcfg.traits.blocks.shared_memory import SharedMemory
from launchcfg.traits.blocks.shared_samples import SharedSamples
from launchcfg.traits.blocks.sizes import (
    asserted_bounds,
    contradiction,
    first_exact,
    guessed_axes,
    last_picked_wave,
    last_thread_bounds,
    with_shared_memory,
)
from launchcfg.traits.blocks.votes import equal_axes, is_spare_room, voted_bounds, votes_of
from launchcfg.traits.blocks.walk import Walk
from launchcfg.traits.blocks.waves import wave_bounds
from launchcfg.traits.control_flow import graph_of
from launchcfg.traits.description import Traits
from launchcfg.traits.program import Instruction, Op, Program, UnreadableCodeError

_LOGIC_STEPS, _LOGIC_STEPS_PER_INSTRUCTION, _MOST_LOGIC_STEPS = 5000, 20, 40_000
_NVIDIA_WAVE = 32
_INDIRECT = frozenset({Op.CALL, Op.LOCAL_ACCESS})
_ALL_AXES = frozenset(range(len(AXES)))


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
        pass  # What it has met so far is still evidence.
    machine.algebra.logic.renew()
    indirect = [each for each in program.instructions if each.op in _INDIRECT]
    if _hides_indices(kernel, indirect, machine, known):
        return from_metadata(kernel)
    if known.is_read:
        known = _with_used_axes(known, machine, _is_amd(kernel) and not indirect)
    try:
        return _Judge(kernel, machine, known).constraints(traits.reads_grid_size)
    except (UnreadableCodeError, RecursionError):
        return replace(known, is_read=False)


def new_machine(kernel: Kernel, program: Program, traits: Traits) -> Machine:
    steps = _LOGIC_STEPS + _LOGIC_STEPS_PER_INSTRUCTION * len(program.instructions)
    logic = Logic(min(steps, _MOST_LOGIC_STEPS))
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

        Walk(machine, graph, NvidiaSemantics(machine, program, kernel).step).run()


def _is_amd(kernel: Kernel) -> bool:
    return kernel.image is not None and kernel.image.format == "hsaco"


def _wave(kernel: Kernel) -> int:
    return kernel.wave_size or _NVIDIA_WAVE


def _max_threads(kernel: Kernel) -> int:
    return min(kernel.max_threads or LARGEST_BLOCK, LARGEST_BLOCK)


def _hides_indices(
    kernel: Kernel, indirect: list[Instruction], machine: Machine, known: BlockConstraints
) -> bool:
    """Whether they go through a function that was not read, or the stack, and are lost to view."""
    calls_out = any(each.target is None and each.op is Op.CALL for each in indirect)
    addresses = [machine.sources(each.address) for each in machine.memory]
    if (
        calls_out
        and addresses
        and not known.block_axes
        and all(each & src.INEXACT for each in addresses)
    ):
        return True
    if (machine.used() | machine.stored()) & (src.ANY_THREAD | src.ANY_BLOCK):
        return False
    if known.thread_axes or known.block_axes:
        return bool(indirect)
    return calls_out and _is_amd(kernel)


def _with_used_axes(
    known: BlockConstraints, machine: Machine, is_handed_x: bool
) -> BlockConstraints:
    """Without those that `Traits` lists, and that the kernel has no use for."""
    used = machine.used() | machine.stored()
    threads, blocks = known.thread_axes, known.block_axes
    if used & src.RANK and not used & (src.THREAD[1] | src.THREAD[2]):
        threads &= {0}  # Cooperative groups read y and z, only to make the rank.
    if is_handed_x:  # AMD does so unasked.
        threads -= {0} if not used & (src.THREAD[0] | src.RANK) else set()
        blocks -= {0} if not used & src.BLOCK[0] else set()
    return replace(known, thread_axes=threads, block_axes=blocks)


class _Judge:
    def __init__(self, kernel: Kernel, machine: Machine, known: BlockConstraints) -> None:
        self._kernel, self._machine, self._known = kernel, machine, known
        self._indices = Indices(machine)
        self._grid = GridUse(machine, self._indices)
        self._scaled = frozenset(filter(self._grid.is_scaled, _ALL_AXES))
        used = machine.used()
        self._reads_size = bool(used & (src.ANY_SIZE | src.ANY_SCALED))
        self._uses_lanes = bool(used & src.ANY_THREAD or machine.shuffles)
        self._does_work = any(access.kind != "load" for access in machine.memory)
        # Cooperative groups read all three axes, only to make the rank.
        is_flat = not used & sum((*src.THREAD[1:], *src.BLOCK[1:]))
        self._shared = SharedMemory(machine, kernel.shared_bytes or 0, is_flat)
        self._votes = [
            vote._replace(axis=0) if is_flat else vote
            for vote in votes_of(self._indices, self._reads_size)
            if not is_spare_room(vote, self._scaled)
        ]

    def constraints(self, reads_grid_size: bool) -> BlockConstraints:
        dynamic = self._shared.dynamic() or self._known.dynamic_shared
        hint = last_picked_wave(self._machine, self._indices)
        samples = SharedSamples(self._shared, _max_threads(self._kernel), _wave(self._kernel), hint)
        shown = self._rules()
        rules = with_shared_memory(shown, samples, not self._reads_size)
        found = replace(
            self._known,
            rules=tuple(rules),
            unsettled=contradiction(rules, self._votes, samples),
            dynamic_shared=dynamic,
        )
        guessed = guessed_axes(rules, shown, samples)
        return self._with_grid(self._with_doubt(found, reads_grid_size, guessed))

    def _rules(self) -> list[Rule]:
        kernel, machine, indices = self._kernel, self._machine, self._indices
        max_threads, wave = _max_threads(kernel), _wave(kernel)
        rules = first_exact(
            (
                *asserted_bounds(machine),
                *voted_bounds(self._votes, max_threads),
                *shared_race_bounds(machine),
                *last_thread_bounds(machine, indices),
                *wave_bounds(machine, indices, wave, 0 in self._scaled),
            )
        )
        return [*rules, *equal_axes(indices)]

    def _with_doubt(
        self, found: BlockConstraints, reads_grid_size: bool, guessed: set[int]
    ) -> BlockConstraints:
        """With any sign of a size that the code does not show, and the best guess at it."""
        guess: Bound | None = None
        has_ceiling = any(isinstance(rule, Bound) and rule.most for rule in found.rules)
        if 0 not in found.thread_axes and (self._does_work or found.block_axes):
            threads = _wave(self._kernel) if self._uses_lanes and not found.thread_axes else 1
            guess = Bound(0, threads, threads, "it reads no thread index along x")
            is_open = found.block_axes and not (found.thread_axes or self._grid.is_strided(0))
            doubt = "it reads its block index but no thread index" if is_open else None
        elif not has_ceiling and (slots := self._shared.hidden_slots()):
            doubt = "it stores to a fixed shared array by the thread index and an argument"
            guess = Bound(src.TOTAL, slots, slots, doubt)
        else:
            may_vary = bool(found.dynamic_shared or reads_grid_size)
            doubt = HiddenSizes(self._machine, self._indices, self._grid).sign(
                found, may_vary, guessed
            )
            if not (doubt or has_ceiling) and self._shared.is_sized_by_argument():
                doubt = "an argument says how many threads' shared slots it gathers"
            bound = _max_threads(self._kernel)
            if doubt and not has_ceiling and found.block_axes and bound < LARGEST_BLOCK:
                guess = Bound(src.TOTAL, bound, bound, f"its launch bound is {bound}")
        rules = found.rules + ((guess,) if guess else ())
        return replace(found, rules=rules, unsettled=doubt or found.unsettled)

    def _with_grid(self, found: BlockConstraints) -> BlockConstraints:
        grid, scaled = self._grid, self._scaled
        strided = frozenset(filter(grid.is_strided, _ALL_AXES))
        if grid.draws_tickets():
            strided |= _ALL_AXES - found.block_axes
        elements = tuple(None if axis in scaled else self._elements(axis) for axis in range(3))
        tiled = scaled | {axis for axis in _ALL_AXES if elements[axis]}
        tiled -= {
            axis
            for axis in tiled - scaled
            if grid.counts_rows(axis, elements[axis])
            or grid.divides_block_index(axis)
            or grid.shortens_step(axis)
        }
        tiled -= set(filter(grid.overlap, scaled))
        for rule in found.rules:  # Either side's size will do to scale the index of a square block.
            if isinstance(rule, EqualAxes) and rule.axes & scaled:
                tiled |= rule.axes
        threaded = found.thread_axes | ({0} if self._uses_lanes else set())
        single = (threaded | {0}) - found.block_axes - strided if self._does_work else frozenset()
        rows = frozenset(filter(grid.uses_block, threaded - tiled))
        return replace(
            found,
            needed_axes=frozenset(filter(grid.is_needed, _ALL_AXES)),
            row_axes=rows - strided,
            single_block_axes=single,
            unguarded_axes=self._unguarded(threaded - rows, single, strided & scaled),
            strided_axes=strided,
            has_one_result=0 in found.block_axes and blocks_share_a_result(self._machine),
            threads_per_row=(
                grid.threads_per_row(bool(self._machine.shuffles))
                if 0 in scaled - strided
                else None
            ),
            fixed_threads=grid.fixed_threads(),
            fixed_grid=grid.fixed_grid(),
            elements_per_block=elements,
        )

    def _elements(self, axis: int) -> int | None:
        own = (vote.elements for vote in self._votes if vote.axis % src.TOTAL == axis)
        return max(filter(None, own), default=None)

    def _unguarded(
        self, axes: Iterable[int], single: frozenset[int], strided: frozenset[int]
    ) -> frozenset[int]:
        checks = BoundsChecks(self._machine, self._indices)
        return frozenset(
            axis
            for axis in axes
            if (
                checks.runs_past_the_end(axis, src.THREAD[axis] | src.RANK)
                if axis in single
                # With a grid stride, an address by the block index alone is that block's result.
                else checks.needs_whole_blocks(
                    axis, (src.SCALED if axis in strided else src.BLOCK)[axis]
                )
            )
        )
