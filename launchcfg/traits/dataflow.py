"""Follows indices, sizes and loaded data through a program's registers.

It is an estimate and no proof: a loop is followed at most twice, not to a fixed point. Two more
trips through its own code then show how far its counter and its addresses move.
"""

from collections.abc import Callable, Mapping, Sequence, Set
from typing import NamedTuple

from launchcfg.traits import values
from launchcfg.traits.control_flow import Graph
from launchcfg.traits.program import Instruction, Op, Operand, Program
from launchcfg.traits.values import UNKNOWN, Value, added, either, mixed

Registers = dict[int, Value]

# The second pass shows what a loop carries from one trip to the next. Long programs go without.
_MAX_INSTRUCTIONS_FOR_TWO_PASSES = 4000

# Byte offsets in hsa_kernel_dispatch_packet_t, and in the hidden arguments of code object v5
# (LLVM's "User Guide for AMDGPU Backend").
_DISPATCH_SIZES = ((range(4, 10), values.BLOCK_SIZE), (range(12, 24), values.GRID_SIZE))
_HIDDEN_SIZES = ((range(12), values.GRID_SIZE), (range(12, 24), values.BLOCK_SIZE))

_STEERED = frozenset((Op.GLOBAL_LOAD, Op.GLOBAL_STORE, Op.GLOBAL_ATOMIC, Op.BRANCH, Op.END))

_ARITHMETIC: dict[Op, Callable[[Sequence[Value]], Value]] = {
    Op.ADD: added,
    Op.MULTIPLY_ADD: lambda v: values.multiplied_and_added(v[0], v[1], v[2:]),
    Op.MULTIPLY_HIGH: values.quotient,
    Op.SHIFT_ADD: lambda v: added((values.shifted_left(v[0], v[1]), *v[2:])),
    Op.ADD_SHIFT: lambda v: values.shifted_left(added(v[:2]), v[2]),
    Op.SHIFT_RIGHT: lambda v: values.shifted_right(v[0], v[1]),
    Op.MASK: lambda v: values.masked(v[0], v[1]),
    Op.BIT_FIELD: lambda v: values.bit_field(v[0], v[1]),
    Op.COMPARE: lambda v: values.compared(v[0], v[1], v[2:]),
}


class Touch(NamedTuple):
    """One access to global memory."""

    instruction: Instruction
    address: Value
    who: int
    """`FEW_IN_BLOCK`, `FEW_IN_WAVE`, or 0 if every thread may do it."""


class Flow:
    """What the dataflow found, by run. A run on a slow path has no entry."""

    def __init__(self, program: Program, graph: Graph, arguments: Mapping[int, int]) -> None:
        """`arguments` has the words that are known, by their offsets."""
        self.touches: dict[int, list[Touch]] = {}
        self.conditions: dict[int, Value] = {}
        """What decides the branch that ends a run."""
        self.next_touches: dict[int, list[Touch]] = {}
        """The accesses on the second trip of the innermost loop around the run."""
        self.outer_touches: dict[int, list[Touch]] = {}
        """And on the second trip of the loop around that one."""
        self.next_conditions: dict[int, list[Value]] = {}
        """The conditions on the second and third trips of the innermost loop."""
        self.sources_read = program.declared_sources
        self._program = program
        self._graph = graph
        self._given = {
            values.argument(offset): values.given_argument(offset, word)
            for offset, word in arguments.items()
        }
        self._carried: dict[int, Registers] = {}
        self._loop_exits: dict[int, dict[int, int]] = {}
        """For a run that may leave a loop: each run that it leaves to, and that loop."""
        self._written: dict[int, set[int]] = {}
        for first, body in graph.loops.items():
            code = (each for run in body for each in graph.runs[run])
            self._written[first] = {register for each in code for register in each.writes}
            for run in body:
                for following in set(graph.successors[run]) - body:
                    self._loop_exits.setdefault(run, {})[following] = first
        self._follow()
        if graph.loops and len(program.instructions) <= _MAX_INSTRUCTIONS_FOR_TWO_PASSES:
            self._follow()
        self._follow_next_trips()

    def _follow(self) -> None:
        # With its registers, a run gets the (run, successor, who) of each selective branch that
        # every path to it takes.
        waiting: dict[int, tuple[Registers, frozenset[tuple[int, int, int]]]]
        waiting = {0: (dict(self._program.initial), frozenset())}
        done = set()
        for run in self._graph.order:
            if run not in waiting:
                continue
            done.add(run)
            registers, taken = waiting.pop(run)
            if run in self._graph.loops:
                self._enter_loop(run, registers)
            verdicts = {who for _, _, who in taken}
            self.touches[run], condition = self._execute(self._graph.runs[run], registers, verdicts)
            if self._graph.runs[run][-1].op >= Op.BRANCH:
                self.conditions[run] = condition
            exits = self._loop_exits.get(run, {})
            who = 0 if exits else values.who_passes(condition.sources)
            successors = self._graph.successors[run]
            if condition.sources & values.HUGE_ANGLE:
                successors = successors[:1]
            for following in successors:
                now_taken = taken | {(run, following, who)} if who else taken
                if following in done:
                    self._carried[following] = registers
                    continue
                mine = self._left(exits[following], registers) if following in exits else registers
                if following in waiting:
                    theirs, also_taken = waiting[following]
                    _merge(theirs, mine)
                    waiting[following] = (theirs, also_taken & now_taken)
                else:
                    waiting[following] = (dict(mine), now_taken)

    def _follow_next_trips(self) -> None:
        around: dict[int, list[int]] = {}
        for first, body in self._graph.loops.items():
            if first in self._carried:
                for run in body & self.touches.keys():
                    around[run] = [first, *around.get(run, ())[:1]]
        states = {first: dict(registers) for first, registers in self._carried.items()}
        order = [run for run in self._graph.order if run in around]
        runs: dict[int, list[int]] = {first: [] for first in states}
        for run in order:
            for first in around[run]:
                runs[first].append(run)
        code = {first: _steering(self._graph, each) for first, each in runs.items()}
        for run in order:
            inner, *outer = around[run]
            self.next_touches[run], condition = self._execute(code[inner][run], states[inner])
            self.next_conditions[run] = [condition]
            for first in outer:
                self.outer_touches[run], _ = self._execute(code[first][run], states[first])
        for run in order:
            inner = around[run][0]
            self.next_conditions[run].append(self._execute(code[inner][run], states[inner])[1])

    def _enter_loop(self, first: int, registers: Registers) -> None:
        carried = self._carried.get(first, {})
        for register in self._written[first]:
            start = registers.get(register, UNKNOWN)
            sources, x, y, z, _, _ = mixed((start, carried.get(register, UNKNOWN)))
            registers[register] = Value(sources, x, y, z, None, start.amount)

    def _left(self, first: int, registers: Registers) -> Registers:
        """The registers after a loop."""
        after = dict(registers)
        for register in self._written[first] & after.keys():
            value = after[register]
            if value.constant is None:
                after[register] = Value(value.sources | values.LEFT_OVER, *value[1:])
        return after

    def _execute(
        self, code: Sequence[Instruction], registers: Registers, verdicts: Set[int] = frozenset()
    ) -> tuple[list[Touch], Value]:
        """Update the registers, and give the run's accesses and the condition that ends it."""
        touches: list[Touch] = []
        known, given = registers.get, self._given
        for instruction in code:
            _, op, writes, reads, guard, _, _ = instruction
            operands = [known(each, UNKNOWN) if isinstance(each, int) else each for each in reads]
            if given:
                operands = [given.get(each, each) for each in operands]
            if op >= Op.BRANCH:
                return touches, operands[0] if len(operands) == 1 else mixed(operands)
            if op is Op.MOVE:
                _move(instruction, operands, registers)
                continue
            result = _ARITHMETIC.get(op, mixed)(operands)
            if op >= Op.UNIFORM_LOAD:
                address = added(operands)
                self.sources_read |= address.sources
                if address.sources & values.POINTERS and self._load_sizes(
                    instruction, address, registers
                ):
                    continue
                is_global = Op.GLOBAL_LOAD <= op <= Op.GLOBAL_ATOMIC
                result = values.loaded(address, is_global=op is Op.GLOBAL_LOAD)
                if op in (Op.GLOBAL_ATOMIC, Op.SHARED_ATOMIC):
                    result = result._replace(sources=result.sources | values.ATOMIC_STATE)
                if is_global:
                    own = 0 if guard is None else values.who_passes(known(guard, UNKNOWN).sources)
                    who = values.who_passes(sum(verdicts | {own}))
                    touches.append(Touch(instruction, address, who))
            self.sources_read |= result.sources
            for register in writes:
                registers[register] = result
        return touches, UNKNOWN

    def _load_sizes(self, load: Instruction, address: Value, registers: Registers) -> bool:
        """Carry out a load from AMD's arguments or dispatch packet, if that is what it is."""
        if load.op not in (Op.UNIFORM_LOAD, Op.GLOBAL_LOAD):
            return False
        start, fields = 0, _DISPATCH_SIZES
        if not address.sources & values.DISPATCH_POINTER:
            hidden = self._program.hidden_arguments_offset
            start, fields = (1 << 32 if hidden is None else hidden), _HIDDEN_SIZES
        for word, register in enumerate(load.writes):
            if address.constant is None:
                # The last block of an OpenCL grid may be smaller, so the offset is chosen late.
                sources = values.BLOCK_SIZE if load.size_bytes == 2 else 0
            else:
                offset = address.constant + 4 * word - start
                sources = sum(source for span, source in fields if offset in span)
            registers[register] = Value(sources, amount=float(sources == values.BLOCK_SIZE))
            if not sources and address.constant is not None and fields is _HIDDEN_SIZES:
                registers[register] = values.argument(address.constant + 4 * word)
            # A wide load may cover sizes that nothing uses. Err towards having read them.
            self.sources_read |= sources
        return True


def _steering(graph: Graph, runs: Sequence[int]) -> dict[int, list[Instruction]]:
    """Of a loop's runs, the instructions that its branches and addresses come from."""
    needed: set[Operand] = set()
    kept: dict[int, list[Instruction]] = {}
    # Twice, since what the end of a trip computes is needed at the start of the next.
    for run in [*reversed(runs)] * 2:
        kept[run] = []
        for each in reversed(graph.runs[run]):
            if each.op in _STEERED or not needed.isdisjoint(each.writes):
                if each.guard is None:
                    needed.difference_update(each.writes)
                needed.update(each.reads)
                kept[run].append(each)
        kept[run].reverse()
    return kept


def _move(move: Instruction, operands: list[Value], registers: Registers) -> None:
    for word, register in enumerate(move.writes):
        value = operands[word if word < len(operands) else 0]
        # A guarded move picks between two values, unless it sets up a guarded multiplication.
        if move.guard is not None and not value.constant:
            value = either(value, registers.get(register, value))
        registers[register] = value


def _merge(into: Registers, other: Registers) -> None:
    for register, value in other.items():
        held = into.setdefault(register, value)
        if held is not value:
            into[register] = either(held, value)
