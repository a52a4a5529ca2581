"""The runs of straight-line code in a program, the paths between them, and its loops."""

from collections.abc import Sequence
from typing import NamedTuple

from launchcfg.traits.program import Instruction, Op, UnreadableCodeError

# Finding a loop's body takes time in proportion to the program, and so does each computed jump.
_MAX_LOOPS = 512
_MAX_SWITCH_TARGETS = 64
# Division and square root call their slow paths from a run that only passes the arguments.
_MAX_SLOW_CALL_INSTRUCTIONS = 12
_REAL_WORK = (Op.GLOBAL_LOAD, Op.GLOBAL_STORE, Op.SHARED_ACCESS, Op.MULTIPLY_HIGH)


class Graph(NamedTuple):
    runs: list[Sequence[Instruction]]
    successors: list[list[int]]
    """For each run. After a conditional branch, its target comes first."""
    order: list[int]
    """The runs that can be reached, each before those that it leads to, loops aside."""
    loops: dict[int, set[int]]
    """The runs of each loop, by the first of them. Outer loops come before inner ones."""


def graph_of(instructions: Sequence[Instruction]) -> Graph:
    runs = _split(instructions)
    successors = _link(runs)
    order, back_edges = _walk(successors)
    if len(back_edges) > _MAX_LOOPS:
        raise UnreadableCodeError
    return Graph(runs, successors, order, _loops(successors, order, back_edges))


def _split(instructions: Sequence[Instruction]) -> list[Sequence[Instruction]]:
    index_at = {each.address: index for index, each in enumerate(instructions)}
    starts = {0, len(instructions)}
    first_jump = Op.BRANCH
    for index, each in enumerate(instructions):
        if each.op >= first_jump:
            starts.add(index + 1)
            if each.target is not None:
                if each.target not in index_at:
                    raise UnreadableCodeError
                starts.add(index_at[each.target])
    edges = sorted(starts)
    return [instructions[edges[k] : edges[k + 1]] for k in range(len(edges) - 1)]


def _link(runs: list[Sequence[Instruction]]) -> list[list[int]]:
    run_at = {run[0].address: index for index, run in enumerate(runs)}
    successors: list[list[int]] = []
    for index, run in enumerate(runs):
        last = run[-1]
        following = []
        is_jump = last.op is Op.BRANCH or (last.op is Op.CALL and not _is_slow_call(index, run))
        if is_jump and last.target is not None:
            following.append(run_at[last.target])
        goes_on = last.op < Op.BRANCH or last.op is Op.CALL or last.reads
        if goes_on and index + 1 < len(runs):
            following.append(index + 1)
        successors.append(following)
    # A computed jump's targets are in a table elsewhere: take the runs that nothing else leads to.
    named = {run[-1].target for run in runs}
    entered = {each for following in successors for each in following}
    orphans = [k for k, run in enumerate(runs) if k not in entered and run[0].address not in named]
    for index, run in enumerate(runs):
        if run[-1].op is Op.SWITCH:
            successors[index] += [k for k in orphans if k > index][:_MAX_SWITCH_TARGETS]
    return successors


def _is_slow_call(index: int, run: Sequence[Instruction]) -> bool:
    return (
        index > 0
        and len(run) <= _MAX_SLOW_CALL_INSTRUCTIONS
        and not any(each.op in _REAL_WORK for each in run)
    )


def _walk(successors: list[list[int]]) -> tuple[list[int], list[tuple[int, int]]]:
    """Depth first: the runs in reverse postorder, and the edges that close a cycle."""
    finished: list[int] = []
    back_edges = []
    on_path = {0: True}
    path = [(0, iter(successors[0]))]
    while path:
        run, remaining = path[-1]
        following = next(remaining, None)
        if following is None:
            on_path[run] = False
            finished.append(run)
            path.pop()
        elif following not in on_path:
            on_path[following] = True
            path.append((following, iter(successors[following])))
        elif on_path[following]:
            back_edges.append((run, following))
    return finished[::-1], back_edges


def _loops(
    successors: list[list[int]], order: list[int], back_edges: list[tuple[int, int]]
) -> dict[int, set[int]]:
    rank = {run: place for place, run in enumerate(order)}
    predecessors: dict[int, list[int]] = {run: [] for run in order}
    for run in order:
        for following in successors[run]:
            predecessors[following].append(run)
    loops: dict[int, set[int]] = {}
    for last, first in sorted(back_edges, key=lambda edge: rank[edge[1]]):
        body = loops.setdefault(first, {first})
        pending = [last]
        while pending:
            run = pending.pop()
            # The rank keeps out what leads into the middle of a loop with two entries.
            if run not in body and rank[run] > rank[first]:
                body.add(run)
                pending += predecessors[run]
    return loops
