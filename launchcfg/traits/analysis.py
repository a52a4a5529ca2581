"""From a decoded program to its traits."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from math import inf, isfinite, log2
from typing import Literal

from launchcfg.traits import values
from launchcfg.traits.control_flow import Graph, graph_of
from launchcfg.traits.dataflow import Flow, Touch
from launchcfg.traits.description import Access, Loop, LoopKind, Strides, Traits, Work
from launchcfg.traits.program import Instruction, Op, Program, UnreadableCodeError
from launchcfg.traits.values import Value

# A compare-and-swap retry, or a walk over a wave's lanes that merges their atomics, is this short.
_MAX_ATOMIC_LOOP_INSTRUCTIONS = 24

_OF_THE_BLOCK = values.BLOCK_INDEX | values.BLOCKS_DATA | values.GATHERED
_ASSUMED_CHANNELS = 2
# A counter whose steps grow or shrink by this much is doubled or halved, rounding aside.
_DOUBLING = 1.8

_COUNTED = {
    Op.SHARED_ACCESS: "shared_accesses",
    Op.LOCAL_ACCESS: "local_accesses",
    Op.TRANSCENDENTAL: "transcendentals",
    Op.DOUBLE: "doubles",
    Op.SHUFFLE: "shuffles",
    Op.BARRIER: "barriers",
    Op.SHARED_ATOMIC: "shared_atomics",
}
_ACCESS_KINDS: dict[Op, Literal["load", "store", "atomic"]] = {
    Op.GLOBAL_LOAD: "load",
    Op.GLOBAL_STORE: "store",
    Op.GLOBAL_ATOMIC: "atomic",
}
_ATOMICS = {
    0: "thread_atomics",
    values.FEW_IN_WAVE: "wave_atomics",
    values.FEW_IN_BLOCK: "block_atomics",
}


def analyse(program: Program, arguments: Mapping[int, int] | None = None) -> Traits:
    """`arguments` has the words of the kernel's arguments that are known, by their offsets."""
    if not any(each.op is Op.END for each in program.instructions):
        raise UnreadableCodeError
    graph = graph_of(program.instructions)
    flow = Flow(program, graph, arguments or {})
    loops, innermost, counting = _find_loops(graph, flow)
    retrying = {
        run
        for first, body in graph.loops.items()
        if _only_retries(graph, flow, first)
        for run in body
    }
    counts: dict[int | None, Counter[str]] = {k: Counter() for k in (None, *range(len(loops)))}
    code: dict[int | None, list[Instruction]] = {k: [] for k in counts}
    accesses = []
    striding = 0
    for run in sorted(flow.first):
        loop = innermost.get(run)
        code[loop] += graph.runs[run]
        if run in retrying and not flow.first[run].verdicts:
            retried = sum(each.op is Op.SHARED_ATOMIC for each in graph.runs[run])
            counts[loop]["retried_atomics"] += retried
        shared_out = loop is not None and loops[loop].kind == "block_stride"
        for touch, step, outer_step in _touches(flow, run):
            accesses.append(_access(touch, loop, step, outer_step))
            if max(touch.address[1:4]) >= values.FAR:
                striding |= touch.address.sources
            _count(accesses[-1], values.FEW_IN_BLOCK if shared_out else touch.who, counts[loop])
    for loop, instructions in code.items():
        ops = Counter([each.op for each in instructions])
        counts[loop]["instructions"] = len(instructions) - ops[Op.NOTHING]
        counts[loop]["round_trips"] = _round_trips(instructions) if Op.GLOBAL_LOAD in ops else 0
        counts[loop].update({name: ops[op] for op, name in _COUNTED.items() if op in ops})
    read = flow.sources_read
    return Traits(
        thread_axes=_axes(read, values.THREAD_AXES),
        block_axes=_axes(read, values.BLOCK_AXES),
        reads_block_size=bool(read & values.BLOCK_SIZE),
        reads_grid_size=bool(read & values.GRID_SIZE),
        outside_loops=Work(**counts[None]),
        loops=tuple(loop._replace(body=Work(**counts[k])) for k, loop in enumerate(loops)),
        accesses=tuple(accesses),
        load_depth=values.load_depth(read),
        loop_arguments=values.argument_offsets(counting),
        stride_arguments=values.argument_offsets(striding),
    )


def _axes(sources: int, bits: Iterable[int]) -> str:
    return "".join(axis for axis, bit in zip("xyz", bits, strict=True) if sources & bit)


def _round_trips(code: Iterable[Instruction]) -> int:
    """A wave issues in order, so a load starts only once all that was used before it has come."""
    load, store = Op.GLOBAL_LOAD, Op.GLOBAL_STORE
    started = ended = 0
    pending: dict[int, int] = {}
    for _, op, writes, reads, _, _, _ in code:
        if pending:
            for each in reads:
                if isinstance(each, int) and each in pending:
                    ended = max(ended, pending.pop(each))
        if op is load:
            started = ended + 1
            pending.update(dict.fromkeys(writes, started))
        elif op is store and pending:
            # What it stores is not decoded, and is most likely the oldest load that is unused.
            ended = max(ended, pending.pop(next(iter(pending))))
    return started


def _touches(flow: Flow, run: int) -> Iterator[tuple[Touch, float, float]]:
    """Each access, and how far it moves in a trip of its loop and of the loop around that."""
    touches = flow.first[run].touches
    if run not in flow.second:
        yield from ((touch, 0, 0) for touch in touches)
        return
    inner, outer = (
        {each.instruction.address: each.address for each in trips[run].touches}
        if run in trips
        else {}
        for trips in (flow.second, flow.outer)
    )
    for instruction, address, who in touches:
        second = inner.get(instruction.address, address)
        later = outer.get(instruction.address, address)
        step, outer_step = abs(second.amount - address.amount), abs(later.amount - address.amount)
        touch = Touch(instruction, values.mixed((address, second, later)), who)
        yield touch, step if step < inf else 0, outer_step if outer_step < inf else 0


def _access(touch: Touch, loop: int | None, step: float, outer_step: float) -> Access:
    sources, x, y, z, _, _ = touch.address
    size_bytes = touch.instruction.size_bytes
    strides, is_axis_assumed = _strides(x, y, z, size_bytes)
    return Access(
        _ACCESS_KINDS[touch.instruction.op],
        size_bytes,
        strides,
        gathered=bool(sources & values.GATHERED),
        loop=loop,
        moves_with_block=bool(sources & _OF_THE_BLOCK),
        step_bytes=step,
        outer_step_bytes=outer_step,
        arguments=values.argument_offsets(sources),
        is_axis_assumed=is_axis_assumed,
        is_by_few=touch.who == values.FEW_IN_BLOCK,
    )


@lru_cache(maxsize=64)
def _strides(x: float, y: float, z: float, size_bytes: int) -> tuple[Strides, bool]:
    """With whether the short one is a guess."""
    steps = x, y, z
    moving = [step for step in steps if step]
    x, y, z = (step if step < values.FAR else inf for step in steps)
    if len(moving) < 2 or not values.FAR <= min(moving) < inf:
        return (x, y, z), False
    # In `in[(y * w + x) * channels]` every stride is unknown, but an array is contiguous along
    # some axis. Take the one with the fewest unknown factors, and x before the others.
    near = _ASSUMED_CHANNELS * size_bytes
    axis = steps.index(min(moving))
    return (near if axis == 0 else x, near if axis == 1 else y, near if axis == 2 else z), True


def _count(access: Access, who: int, counts: Counter[str]) -> None:
    counts["gathers"] += access.gathered
    if access.kind == "atomic":
        # Blocks that each add to a place of their own do not wait for each other.
        is_own = access.moves_with_block and not access.gathered and who
        counts["global_stores" if is_own else _ATOMICS[who]] += 1
    else:
        counts[f"global_{access.kind}s"] += 1


def _find_loops(graph: Graph, flow: Flow) -> tuple[list[Loop], dict[int, int], int]:
    """The real loops, with empty bodies; for each run the innermost of them around it; and the
    sources of the conditions that end them."""
    loops: list[Loop] = []
    innermost: dict[int, int] = {}
    counting = 0
    steps: dict[int | None, float] = {}
    """Of the latest loop within each loop."""
    for first, body in graph.loops.items():
        closing = _closing_run(graph, flow, first)
        if closing is None or _only_retries(graph, flow, first):
            continue
        condition = _condition(flow, closing)
        touches = [each for run in body & flow.first.keys() for each in flow.first[run].touches]
        loads = any(each.instruction.op is Op.GLOBAL_LOAD for each in touches)
        kind = _kind(condition.sources, loads)
        parent = innermost.get(first)
        if kind == "grid_stride" and parent is not None and not touches:
            kind = "data"  # It only starts from the index of the loop around it.
        second = flow.second.get(closing, flow.first[closing]).condition
        step, trips = _trips(condition, second, flow.third_conditions.get(closing, second))
        if kind in ("data", "grid_stride") or condition.sources & (values.LOADED | values.DIVIDED):
            trips = None
        else:
            counting |= condition.sources
        is_remainder = bool(condition.sources & values.LEFT_OVER) and step < steps.get(parent, 0)
        steps[parent] = step
        is_assumed = bool(condition.sources & values.ASSUMED)
        loops.append(Loop(kind, Work(), parent, trips, is_assumed, is_remainder))
        innermost.update(dict.fromkeys(body, len(loops) - 1))
    return loops, innermost, counting


def _condition(flow: Flow, run: int) -> Value:
    """That of the run's branch on the first trip, with the sources that later trips add."""
    first = flow.first[run]
    sources = first.condition.sources | flow.second.get(run, first).condition.sources
    # To start from the index of a grid-stride loop does not make a loop one itself.
    sources |= flow.outer.get(run, first).condition.sources & ~(values.GRID_SIZE | values.LEFT_OVER)
    return first.condition._replace(sources=sources)


def _closing_run(graph: Graph, flow: Flow, first: int) -> int | None:
    """The run whose branch ends a loop. None on a slow path, or for the trap behind the code."""
    body = graph.loops[first]
    exits = [
        run
        for run in sorted(body & flow.first.keys())
        if not body.issuperset(graph.successors[run]) or graph.runs[run][-1].op is Op.END
    ]
    # Other ways out are the `break`s of the source, or the copies that unrolling makes.
    closing = [run for run in exits if first in graph.successors[run]] or exits
    return closing[-1] if closing else None


def _only_retries(graph: Graph, flow: Flow, first: int) -> bool:
    """Whether a loop only carries out one atomic operation."""
    closing = _closing_run(graph, flow, first)
    if closing is None or not _condition(flow, closing).sources & values.ATOMIC_STATE:
        return False
    code = (each for run in graph.loops[first] for each in graph.runs[run])
    return sum(each.op is not Op.NOTHING for each in code) <= _MAX_ATOMIC_LOOP_INSTRUCTIONS


def _kind(sources: int, loads_memory: bool) -> LoopKind:
    if sources & values.GRID_SIZE and sources & values.BLOCK_INDEX:
        return "grid_stride"
    by_index: LoopKind = "window" if loads_memory and not sources & values.LOADED else "data"
    if sources & (values.GATHERED | values.LANE):
        return by_index
    if sources & values.THREAD_INDEX:
        steps_by_block = sources & values.BLOCK_SIZE and not sources & values.GLOBAL_INDEX
        return "block_stride" if steps_by_block else by_index
    if sources & values.BLOCK_SIZE and not sources & values.GLOBAL_INDEX:
        return "block_steps"
    return "data" if sources & values.LOADED else "counted"


def _trips(first: Value, second: Value, third: Value) -> tuple[float, float | None]:
    """A loop's step and its trips, from the condition that ends it on its first three trips."""
    step = abs(second.amount - first.amount)
    distance = 2 * first.amount - second.amount
    if not step and 0 < (later := abs(third.amount - second.amount)) < inf:
        return later, 1  # The counter passed its bound, and is as far beyond it as it was short.
    if not (0 < step < inf and isfinite(distance / step)):
        return 0, None
    growth = (third.amount - second.amount) / (second.amount - first.amount)
    if growth > _DOUBLING or 0 < growth < 1 / _DOUBLING:
        return step, log2(abs(first.amount) + 1) + 1
    if distance > 0:
        return step, distance / step
    # Either the arguments end it at once, or its bound is in constant memory.
    return step, 1 if values.argument_offsets(first.sources) else None
