"""Follows indices, sizes and loaded data through a program's registers.

It is an estimate and no proof: the code is followed once, not to a fixed point. Two more trips
through each loop then show what it carries over, and how far its counter and its addresses move.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from launchcfg.traits import values
from launchcfg.traits.control_flow import Graph
from launchcfg.traits.program import Instruction, Op, Operand, Program
from launchcfg.traits.values import UNKNOWN, ZERO, Value, added, either, mixed

Registers = dict[int, Value]

# Byte offsets in hsa_kernel_dispatch_packet_t, and in the hidden arguments of code object v5
# (LLVM's "User Guide for AMDGPU Backend").
_DISPATCH_SIZES = ((range(4, 10), values.BLOCK_SIZE), (range(12, 24), values.GRID_SIZE))
_HIDDEN_SIZES = ((range(12), values.GRID_SIZE), (range(12, 24), values.BLOCK_SIZE))

# After the call to a slow path, this many instructions take its result and jump back.
_MAX_RETURN_INSTRUCTIONS = 4

# Looking up an enum's member takes as long as following a simple instruction.
_MOVE, _OTHER, _GLOBAL_LOAD = Op.MOVE, Op.OTHER, Op.GLOBAL_LOAD
_FIRST_ACCESS, _FIRST_JUMP = Op.UNIFORM_LOAD, Op.BRANCH
_GLOBAL = frozenset((Op.GLOBAL_LOAD, Op.GLOBAL_STORE, Op.GLOBAL_ATOMIC))
_ATOMIC = frozenset((Op.GLOBAL_ATOMIC, Op.SHARED_ATOMIC))
_EXITS = frozenset((Op.BRANCH, Op.END))

_ARITHMETIC: dict[Op, Callable[[Sequence[Value]], Value]] = dict.fromkeys(Op, mixed) | {
    Op.ADD: added,
    Op.MULTIPLY_ADD: lambda v: values.multiplied_and_added(v[0], v[1], v[2:]),
    Op.MULTIPLY_HIGH: values.quotient,
    Op.SHIFT_ADD: lambda v: added((values.shifted_left(v[0], v[1]), *v[2:])),
    Op.ADD_SHIFT: lambda v: values.shifted_left(added(v[:2]), v[2]),
    Op.SHIFT_RIGHT: lambda v: added((values.shifted_right(v[0], v[1]), *v[2:])),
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


class Trip(NamedTuple):
    """What one pass through a run met."""

    touches: list[Touch]
    condition: Value
    """What decides the branch that ends the run."""
    verdicts: int
    """`FEW_IN_BLOCK` or `FEW_IN_WAVE` if only a few threads come this way."""


class Flow:
    """What the dataflow found, by run. A run on a slow path has no entry."""

    def __init__(self, program: Program, graph: Graph, arguments: Mapping[int, int]) -> None:
        """`arguments` has the words that are known, by their offsets."""
        self.first: dict[int, Trip] = {}
        self.second: dict[int, Trip] = {}
        """The next trip of the innermost loop around the run."""
        self.outer: dict[int, Trip] = {}
        """The next trip of the loop around that one."""
        self.third_conditions: dict[int, Value] = {}
        self.sources_read = program.declared_sources
        self._program = program
        self._graph = graph
        self._given = {
            values.argument(offset): values.given_argument(offset, word)
            for offset, word in arguments.items()
        }
        self._slow = _slow_detours(graph)
        self._carried: dict[int, Registers] = {}
        self._loop_exits: dict[int, dict[int, int]] = {}
        """For a run that may leave a loop: each run that it leaves to, and that loop."""
        self._written: dict[int, set[int]] = {}
        for first, body in graph.loops.items():
            self._written[first] = {
                register for run in body for each in graph.runs[run] for register in each.writes
            }
            for run in body:
                for following in graph.successors[run]:
                    if following not in body:
                        self._loop_exits.setdefault(run, {})[following] = first
        self._follow()
        self._follow_next_trips()

    def _follow(self) -> None:
        # With its registers, a run gets the (run, successor, who) of each selective branch that
        # every path to it takes.
        waiting: dict[int, tuple[Registers, frozenset[tuple[int, int, int]]]]
        waiting = {0: (dict(self._program.initial), frozenset())}
        for run in self._graph.order:
            if run not in waiting or run in self._slow:
                continue
            registers, taken = waiting.pop(run)
            if run in self._graph.loops:
                self._enter_loop(run, registers)
            verdicts = sum({who for _, _, who in taken})
            self.first[run] = trip = self._execute(self._graph.runs[run], registers, verdicts)
            exits = self._loop_exits.get(run, {})
            who = 0 if exits else values.who_passes(trip.condition.sources)
            successors = self._graph.successors[run]
            if trip.condition.sources & values.HUGE_ANGLE:
                successors = successors[:1]
            for following in successors:
                now_taken = taken | {(run, following, who)} if who else taken
                if following in self.first:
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
        graph = self._graph
        around: dict[int, list[int]] = {}
        """The innermost loop around a run, and the one around that."""
        for first, body in graph.loops.items():
            if first in self._carried:
                for run in body & self.first.keys():
                    around[run] = [first, *around.get(run, ())[:1]]
        for first, registers in self._carried.items():
            runs = [run for run in graph.order if first in around.get(run, ())]
            steering = _slice({run: graph.runs[run] for run in runs}, _GLOBAL | _EXITS)
            state = dict(registers)
            for run in runs:
                trips = self.second if around[run][0] == first else self.outer
                trips[run] = self._execute(steering[run], state)
            own = {run: steering[run] for run in runs if around[run][0] == first}
            for run, code in _slice(own, _EXITS).items():
                self.third_conditions[run] = self._execute(code, state).condition

    def _enter_loop(self, first: int, registers: Registers) -> None:
        for register in self._written[first] & registers.keys():
            if (start := registers[register]).constant is not None:
                registers[register] = start._replace(constant=None)

    def _left(self, first: int, registers: Registers) -> Registers:
        """The registers after a loop."""
        after = dict(registers)
        for register in self._written[first] & after.keys():
            after[register] = values.left_over(after[register])
        return after

    def _execute(
        self, code: Sequence[Instruction], registers: Registers, verdicts: int = 0
    ) -> Trip:
        """Update the registers."""
        touches: list[Touch] = []
        known, given = registers.get, self._given
        condition, read = UNKNOWN, 0
        for instruction in code:
            _, op, writes, reads, guard, _, size_bytes = instruction
            operands = []
            for each in reads:  # A comprehension would cost a call.
                operands.append(known(each, UNKNOWN) if isinstance(each, int) else each)
            if given:
                operands = [given.get(each, each) for each in operands]
            if op is _MOVE:
                _move(instruction, operands, registers)
                continue
            if op < _FIRST_ACCESS:
                if guard and op is _OTHER and _is_zero_divisor_case(instruction, registers):
                    continue
                result = _ARITHMETIC[op](operands)
            else:
                address = operands[0] if len(operands) == 1 else added(operands)
                if op >= _FIRST_JUMP:
                    condition = address if len(operands) == 1 else mixed(operands)
                    break
                read |= address.sources
                if address.sources & values.POINTERS and self._load_sizes(
                    instruction, address, registers
                ):
                    continue
                result = values.loaded(address, size_bytes, op is _GLOBAL_LOAD)
                if op in _ATOMIC:
                    result = result._replace(sources=result.sources | values.ATOMIC_STATE)
                if op in _GLOBAL:
                    own = 0 if guard is None else values.who_passes(known(guard, UNKNOWN).sources)
                    who = (verdicts or own) and values.who_passes(verdicts | own)
                    touches.append(Touch(instruction, address, who))
            read |= result[0]
            for register in writes:
                registers[register] = result
        self.sources_read |= read
        return Trip(touches, condition, verdicts)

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


def _slow_detours(graph: Graph) -> set[int]:
    """The runs that only call the slow path of a division or a square root, and come back.

    The result of such a call is not followed, so they would hand on a stale register for it.
    """
    runs, successors = graph.runs, graph.successors
    detours = set()
    for run, following in enumerate(successors):
        if len(following) == 2 and runs[call := following[1]][-1].op is Op.CALL:
            fast, back = following[0], call + 1
            if successors[call] != [back] or runs[run][-1].op is Op.CALL:
                continue
            if back == fast or (
                len(runs[back]) <= _MAX_RETURN_INSTRUCTIONS
                and successors[back] in ([fast], successors[fast])
            ):
                detours.add(call)
    return detours


def _slice(
    runs: Mapping[int, Sequence[Instruction]], wanted: frozenset[Op]
) -> dict[int, list[Instruction]]:
    """Of a loop's runs, the wanted instructions and those that their operands come from."""
    needed: set[Operand] = set()
    kept: dict[int, list[Instruction]] = {}
    # Twice, since what the end of a trip computes is needed at the start of the next.
    for run in [*runs][::-1] * 2:
        kept[run] = code = []
        for each in reversed(runs[run]):
            _, op, writes, reads, guard, _, _ = each
            if op in wanted or not needed.isdisjoint(writes):
                if guard is None:
                    needed.difference_update(writes)
                needed.update(reads)
                code.append(each)
        code.reverse()
    return {run: kept[run] for run in runs}


def _is_zero_divisor_case(instruction: Instruction, registers: Registers) -> bool:
    """NVIDIA's division ends by putting ~divisor in place of the quotient if the divisor is 0."""
    reads, writes = instruction.reads, instruction.writes
    if not (len(reads) == 3 and reads[0] is reads[2] is ZERO and writes and reads[1] != writes[0]):
        return False
    return bool(registers.get(writes[0], UNKNOWN).sources)


def _move(move: Instruction, operands: list[Value], registers: Registers) -> None:
    for word, register in enumerate(move.writes):
        value = operands[word if word < len(operands) else 0]
        # A guarded move picks between two values, unless it sets up a guarded multiplication or
        # an address. Loaded data that it overwrites is then stale.
        if move.guard is not None and not value.constant:
            old = registers.get(register, value)
            if value.constant == 0 or not old.sources & ~value.sources & values.LOADED:
                value = either(value, old)
        registers[register] = value


def _merge(into: Registers, other: Registers) -> None:
    for register, value in other.items():
        held = into.setdefault(register, value)
        if held is not value and held != value:
            into[register] = mixed((held, value))
