"""Takes a `Machine` through every path of a kernel, and through each loop once."""

from collections.abc import Callable
from typing import NamedTuple

from launchcfg.traits.blocks.conditions import FALSE, TRUE, Condition
from launchcfg.traits.blocks.machine import (
    NOWHERE,
    Carried,
    Choice,
    Content,
    Loop,
    Machine,
    Step,
)
from launchcfg.traits.control_flow import Graph
from launchcfg.traits.program import Instruction, Op


class Edge(NamedTuple):
    path: Condition
    registers: dict[int, Content]
    skips: int = 0
    """How many branches it took that only save a wave from running with no thread active."""


class Walk:
    def __init__(
        self,
        machine: Machine,
        graph: Graph,
        step_of: Callable[[Instruction], Step],
        execution_mask: int | None = None,
        first_masked: int = 0,
    ) -> None:
        """Registers below `first_masked` are written whatever `execution_mask` holds."""
        self._machine = machine
        self._logic = machine.algebra.logic
        self._graph = graph
        self._execution_mask = execution_mask
        self._first_masked = first_masked
        nothing = Op.NOTHING
        self._steps = {
            run: [step_of(each) for each in graph.runs[run] if each.op is not nothing]
            for run in graph.order
        }
        self._rank = {run: place for place, run in enumerate(graph.order)}
        self._arriving: dict[int, list[Edge]] = {0: [Edge(TRUE, machine.registers)]}
        self._done: set[int] = set()
        self._open: list[set[int]] = []
        """The runs of each loop that the walk is in."""

    def run(self) -> None:
        self._visit(self._graph.order)

    def _visit(self, runs: list[int]) -> None:
        for run in runs:
            if run not in self._done and run in self._arriving:
                edge = self._merge(self._arriving.pop(run))
                if run in self._graph.loops:
                    self._loop(run, edge)
                else:
                    self._execute(run, edge)

    def _merge(self, edges: list[Edge]) -> Edge:
        edges.sort(key=lambda edge: edge.skips)
        path, registers, skips = edges[0]
        for edge in edges[1:]:
            joined = self._logic.either(path, edge.path)
            if joined is path:
                continue
            by, others = self._logic.given(path, joined), edge.registers
            merged = {**others, **registers}
            for number, content in registers.items():
                if others.get(number, content) is not content:
                    merged[number] = Choice(by, content, others[number])
            path, registers = joined, merged
        return Edge(path, registers, skips)

    def _running(self, edge: Edge) -> Condition:
        if self._execution_mask is None:
            return edge.path
        mask = self._machine.read(edge.registers[self._execution_mask], edge.path)
        return self._logic.both(edge.path, self._machine.algebra.truth(mask))

    def _loop(self, first: int, entry: Edge) -> None:
        machine, logic, algebra = self._machine, self._logic, self._machine.algebra
        body = self._graph.loops[first]
        loop = Loop(algebra.zero, self._running(entry))
        counting = Carried(loop, algebra.zero)
        loop.counter = machine.carry(counting)
        counting.following = algebra.add(loop.counter, algebra.one)
        written = {number for run in body for step in self._steps[run] for number, _ in step.writes}
        # A thread that is still going round has the bit of the execution mask that it came with.
        changed = {
            number: Carried(loop, entry.registers[number])
            for number in sorted(written & entry.registers.keys() - {self._execution_mask})
        }
        waiting = {run: len(edges) for run, edges in self._arriving.items()}
        machine.loops += (loop,)
        self._open.append(body)
        self._execute(first, entry._replace(registers={**entry.registers, **changed}))
        self._visit(sorted(body, key=self._rank.__getitem__))
        self._open.pop()
        machine.loops = machine.loops[:-1]
        if first not in self._arriving:
            return
        back = self._merge(self._arriving.pop(first))
        again = self._running(back)
        loop.repeats = logic.given(again, loop.entered)
        pending = dict(changed)
        while read := [(number, each) for number, each in pending.items() if each.atom]:
            for number, each in read:
                each.following = machine.read(back.registers[number], again)
                del pending[number]
        # The threads that go round leave in the end, so the last way out takes them too.
        exits = [run for run, edges in self._arriving.items() if len(edges) > waiting.get(run, 0)]
        if exits:
            latches = [run for run in body if first in self._graph.successors[run]]
            usual = {each for run in latches for each in self._graph.successors[run]}
            edges = self._arriving[max(exits, key=lambda run: (run in usual, -self._rank[run]))]
            edges[-1] = edges[-1]._replace(path=logic.either(edges[-1].path, back.path))

    def _execute(self, run: int, edge: Edge) -> None:
        machine, logic = self._machine, self._logic
        self._done.add(run)
        path, first_masked = edge.path, self._first_masked
        registers = machine.registers = dict(edge.registers)
        value, inexact_sources = machine.value, machine.inexact_sources
        mask, guarded_by = TRUE, None
        machine.guard = path
        for step in self._steps[run]:
            # AMD's mask guards nearly every instruction, and seldom changes.
            guard = step.guard
            held = registers.get(guard) if type(guard) is int else guard
            if held is not guarded_by:
                machine.guard, mask, guarded_by = path, TRUE, held
                if guard is not None:
                    mask = machine.algebra.truth(value(guard))
                    machine.guard = logic.both(mask, path)
            if mask is TRUE and len(step.writes) == 1:  # Most are, and need none of what follows.
                number, tree = step.writes[0]
                registers[number] = inexact_sources(tree) if type(tree) is list else value(tree)
                continue
            results: list[tuple[int, Content]] = []
            for number, tree in step.writes:
                results.append(
                    (number, inexact_sources(tree) if type(tree) is list else value(tree))
                )
            for number, result in results:
                if mask is TRUE or number < first_masked:
                    registers[number] = result
                else:
                    old = registers.get(number)
                    if type(old) is Choice and old.by is mask:
                        old = old.second
                    registers[number] = result if old is None else Choice(mask, result, old)
        registers.pop(NOWHERE, None)
        self._leave(run, Edge(path, registers, edge.skips), mask)

    def _leave(self, run: int, edge: Edge, taken: Condition) -> None:
        logic, last = self._logic, self._graph.runs[run][-1]
        successors = self._graph.successors[run]
        edges = [edge] * len(successors)
        if last.op is Op.END and successors:
            edges = [edge._replace(path=logic.choose(taken, FALSE, edge.path))]
        elif last.op is Op.BRANCH and len(successors) == 2:
            if_any = self._steps[run][-1].if_any
            if if_any is None:
                if self._execution_mask is not None:
                    taken = logic.given(taken, self._running(edge))
                paths = logic.both(taken, edge.path), logic.choose(taken, FALSE, edge.path)
                edges = [edge._replace(path=path) for path in paths]
            elif not self._open or self._open[-1].issuperset(successors):
                edges[if_any] = edge._replace(skips=edge.skips + 1)
        elif last.op is Op.SWITCH:
            algebra, rest = self._machine.algebra, edge.path
            for place in range(len(edges) - 1):
                case = algebra.truth(algebra.inexact())
                edges[place] = edge._replace(path=logic.both(case, rest))
                rest = logic.choose(case, FALSE, rest)
                edges[-1] = edge._replace(path=rest)
        for following, each in zip(successors, edges, strict=True):
            if each.path is not FALSE:
                self._arriving.setdefault(following, []).append(each)
