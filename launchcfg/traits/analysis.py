"""From a decoded program to its traits."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from launchcfg.traits import values
from launchcfg.traits.control_flow import Graph, graph_of
from launchcfg.traits.dataflow import Flow, Touch
from launchcfg.traits.description import Access, Loop, LoopKind, Traits, Work
from launchcfg.traits.program import Op, Program, UnreadableCodeError
from launchcfg.traits.values import UNKNOWN, Value

# A compare-and-swap retry, or a walk over a wave's lanes that merges their atomics, is this short.
_MAX_ATOMIC_LOOP_INSTRUCTIONS = 24

_COUNTED = {
    Op.SHARED_ACCESS: "shared_accesses",
    Op.LOCAL_ACCESS: "local_accesses",
    Op.TRANSCENDENTAL: "transcendentals",
    Op.DOUBLE: "doubles",
    Op.MATRIX: "matrix_operations",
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


def analyse(program: Program) -> Traits:
    if not any(each.op is Op.END for each in program.instructions):
        raise UnreadableCodeError
    graph = graph_of(program.instructions)
    flow = Flow(program, graph)
    loops, innermost = _find_loops(graph, flow)
    counts: dict[int | None, Counter[str]] = {k: Counter() for k in (None, *range(len(loops)))}
    accesses = []
    for run, touches in sorted(flow.touches.items()):
        loop = innermost.get(run)
        ops = Counter(each.op for each in graph.runs[run])
        counts[loop]["instructions"] += ops.total() - ops[Op.NOTHING]
        counts[loop].update({name: ops[op] for op, name in _COUNTED.items() if op in ops})
        shared_out = loop is not None and loops[loop].kind == "block_stride"
        for touch in touches:
            accesses.append(_access(touch, loop))
            _count(accesses[-1], values.FEW_IN_BLOCK if shared_out else touch.who, counts[loop])
    read = flow.sources_read
    return Traits(
        thread_axes=_axes(read, values.THREAD_AXES),
        block_axes=_axes(read, values.BLOCK_AXES),
        reads_block_size=bool(read & values.BLOCK_SIZE),
        reads_grid_size=bool(read & values.GRID_SIZE),
        calls_out=any(each.op is Op.CALL and each.target is None for each in program.instructions),
        outside_loops=Work(**counts[None]),
        loops=tuple(loop._replace(body=Work(**counts[k])) for k, loop in enumerate(loops)),
        accesses=tuple(accesses),
        load_depth=values.load_depth(read),
    )


def _axes(sources: int, bits: Iterable[int]) -> str:
    return "".join(axis for axis, bit in zip("xyz", bits, strict=True) if sources & bit)


def _access(touch: Touch, loop: int | None) -> Access:
    sources, x, y, z, _ = touch.address
    kind = _ACCESS_KINDS[touch.instruction.op]
    gathered = bool(sources & values.GATHERED)
    moves = gathered or bool(sources & values.BLOCK_INDEX)
    return Access(kind, touch.instruction.size_bytes, (x, y, z), gathered, loop, moves)


def _count(access: Access, who: int, counts: Counter[str]) -> None:
    counts["gathers"] += access.gathered
    if access.kind == "atomic":
        counts[_ATOMICS[who]] += 1
    else:
        counts[f"global_{access.kind}s"] += 1
        counts[f"global_{access.kind}_bytes"] += access.size_bytes


def _find_loops(graph: Graph, flow: Flow) -> tuple[list[Loop], dict[int, int]]:
    """The real loops, with empty bodies, and for each run the innermost of them around it."""
    loops: list[Loop] = []
    innermost: dict[int, int] = {}
    for first, body in graph.loops.items():
        exits = [
            run
            for run in sorted(body & flow.conditions.keys())
            if not body.issuperset(graph.successors[run]) or graph.runs[run][-1].op is Op.END
        ]
        if not exits:  # It is on a slow path, or it is the trap behind the code.
            continue
        # Other ways out are the `break`s of the source, or the copies that unrolling makes.
        closing = [run for run in exits if first in graph.successors[run]] or exits
        condition = flow.conditions[closing[-1]]
        length = sum(each.op is not Op.NOTHING for run in body for each in graph.runs[run])
        if condition.sources & values.ATOMIC_STATE and length <= _MAX_ATOMIC_LOOP_INSTRUCTIONS:
            continue
        loads = any(each.op is Op.GLOBAL_LOAD for run in body for each in graph.runs[run])
        kind = _kind(condition.sources, loads)
        trips = _trips(graph, flow, first, condition) if kind == "counted" else None
        loops.append(Loop(kind, Work(), innermost.get(first), trips, condition.constant))
        innermost.update(dict.fromkeys(body, len(loops) - 1))
    return loops, innermost


def _kind(sources: int, loads_memory: bool) -> LoopKind:
    if sources & values.GRID_SIZE and sources & values.BLOCK_INDEX:
        return "grid_stride"
    by_index: LoopKind = "window" if loads_memory and not sources & values.LOADED else "data"
    if sources & (values.GATHERED | values.LANE):
        return by_index
    if sources & values.THREAD_INDEX:
        steps_by_block = sources & values.BLOCK_SIZE and not sources & values.BLOCK_INDEX
        return "block_stride" if steps_by_block else by_index
    if sources & values.LOADED:
        return "data"
    return "block_steps" if sources & values.BLOCK_SIZE else "counted"


def _trips(graph: Graph, flow: Flow, first: int, condition: Value) -> int | None:
    """Look for `counter += step` and a comparison of that counter with the loop's bound."""
    if condition.constant is None:
        return None
    code = [each for run in graph.loops[first] for each in graph.runs[run]]
    compared = {operand for each in code if each.op is Op.COMPARE for operand in each.reads[:2]}
    for each in code:
        counter = each.writes[0] if each.op is Op.ADD and each.writes else None
        if counter is not None and counter in compared and counter in each.reads:
            step = sum(term.constant or 0 for term in each.reads if isinstance(term, Value))
            start = flow.before_loop.get(first, {}).get(counter, UNKNOWN).constant
            if step and start is not None and (condition.constant - start) * step > 0:
                return -((start - condition.constant) // step)
    return None
