"""Time the corpus on an NVIDIA GPU: `python -m benchmarks.corpus.recorder RAW.jsonl [FAMILY ...]`.

Each case is appended as soon as it is timed, and a second run goes on where the first stopped.
`python -m benchmarks.corpus.recording RAW.jsonl` then packs the file.
"""

import argparse
import faulthandler
import json
import math
import statistics
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from benchmarks.corpus.buffers import Buffers, outputs_agree
from benchmarks.corpus.driver import Gpu
from benchmarks.corpus.kernels import CorpusKernel, Problem, corpus
from benchmarks.corpus.launches import (
    CASES_PER_KERNEL,
    Geometry,
    launches_to_time,
    problems_to_record,
)

ROUNDS = 5
# Longer launches vary less, and need fewer rounds.
_STEADY_US, _STEADY_ROUNDS = 200, 3
_GRAPH_US = 120
_MOST_REPEATS = 40
_EVENT_OVERHEAD_US = 3
_QUEUEING_US = 40
# A launch this many times slower than the best is timed once, not in every round.
_HOPELESS = 1.7
_STEP_LIMIT_S = 12
_MOST_FAULTS = 2
_CHECKED_EXTENTS = {1: (3001,), 2: (75, 41), 3: (21, 13, 11)}


class Recorder:
    def __init__(self) -> None:
        self.gpu = Gpu()
        self._buffers = Buffers(self.gpu)
        self._modules: dict[str, Any] = {}

    def _prepare(self, kernel: CorpusKernel, problem: Problem) -> list[Geometry]:
        if kernel.family not in self._modules:
            self._modules[kernel.family] = self.gpu.load(kernel.cubin())
        self._kernel = kernel
        module = self._modules[kernel.family]
        self._function = self.gpu.function(module, kernel.name, kernel.shared_bytes(1024))
        self._values = self._buffers.prepare(kernel, problem)
        return launches_to_time(
            kernel,
            problem.extents,
            lambda size: self.gpu.resident_blocks(self._function, size, kernel.shared_bytes(size)),
        )

    def _launch(self, geometry: Geometry, repeats: int = 1) -> None:
        shared_bytes = self._kernel.shared_bytes(math.prod(geometry[0]))
        self.gpu.launch(self._function, geometry, shared_bytes, self._values, repeats)

    def wrong_launches(self, kernel: CorpusKernel) -> list[Geometry]:
        """The launches whose output differs from the first's, on a small awkward extent."""
        drawn = {name: span[0] for name, span in kernel.ranges.items()}
        problem = Problem(_CHECKED_EXTENTS[len(kernel.extent_names)], drawn)
        first, wrong = None, []
        for geometry in self._prepare(kernel, problem):
            self._launch(geometry)
            outputs = self._buffers.take_outputs(kernel, problem)
            first = first or outputs
            if not outputs_agree(kernel, first, outputs):
                wrong.append(geometry)
        return wrong

    def time_case(self, kernel: CorpusKernel, problem: Problem) -> dict[Geometry, float]:
        """Each launch's median time in microseconds, over interleaved rounds of graph replays."""
        launches = self._prepare(kernel, problem)
        once_us = self._time_singly(launches)
        fastest_us = min(once_us.values())
        graphs = {}
        for geometry, single_us in once_us.items():
            # Contenders share one count, so that a replay's own cost weighs on them alike.
            typical_us = fastest_us if single_us < _HOPELESS * fastest_us else single_us
            if typical_us == fastest_us or single_us < _GRAPH_US:
                repeats = math.ceil(_GRAPH_US / max(typical_us - _EVENT_OVERHEAD_US, 1))
                repeats = min(repeats, _MOST_REPEATS)
                self.gpu.begin_graph()
                self._launch(geometry, repeats)
                graphs[geometry] = self.gpu.end_graph(), repeats
        samples: dict[Geometry, list[float]] = {geometry: [] for geometry in graphs}
        running = list(graphs)
        for _ in range(ROUNDS if fastest_us < _STEADY_US else _STEADY_ROUNDS):
            round_us = self._time_round([graphs[geometry] for geometry in running])
            for geometry, time_us in zip(running, round_us, strict=True):
                samples[geometry].append(time_us)
            running = [each for each in running if min(samples[each]) < _HOPELESS * min(round_us)]
        for graph, _ in graphs.values():
            self.gpu.call("cuGraphExecDestroy", graph)
        return once_us | {each: statistics.median(times) for each, times in samples.items()}

    def _time_singly(self, launches: list[Geometry]) -> dict[Geometry, float]:
        # With work queued ahead, the events time the GPU and not this loop.
        self._buffers.keep_busy(_QUEUEING_US * len(launches))
        self._launch(launches[len(launches) // 2])
        self.gpu.mark(0)
        for index, geometry in enumerate(launches):
            self._launch(geometry)
            self.gpu.mark(index + 1)
        self.gpu.wait()
        return {each: self.gpu.elapsed_us(index, index + 1) for index, each in enumerate(launches)}

    def _time_round(self, graphs: list[tuple[Any, int]]) -> list[float]:
        for index, (graph, repeats) in enumerate(graphs):
            # An untimed replay keeps the GPU busy; a long launch just before does that already.
            if repeats > 1 or index == 0:
                self.gpu.replay(graph)
            self.gpu.mark(2 * index)
            self.gpu.replay(graph)
            self.gpu.mark(2 * index + 1)
        self.gpu.wait()
        return [
            self.gpu.elapsed_us(2 * index, 2 * index + 1) / repeats
            for index, (_, repeats) in enumerate(graphs)
        ]


def record(path: Path, kernels: Iterable[CorpusKernel], seconds: float) -> None:
    """Append the cases that `path` lacks, one of each kernel at a time, until time is up."""
    deadline = time.monotonic() + seconds
    lines = [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
    # A fault ends the process, so a step is noted before it starts and never tried twice.
    tried = {(line["kernel"], line["step"]) for line in lines}
    checked = {line["kernel"] for line in lines if "wrong" in line}
    done = {(line["kernel"], line["step"]) for line in lines if len(line) > 2}
    faults = Counter(name for name, _ in tried - done)
    checked -= {name for name, count in faults.items() if count >= _MOST_FAULTS}
    recorder = Recorder()
    kernels = list(kernels)
    with path.open("a", buffering=1) as raw:
        for step in range(-1, CASES_PER_KERNEL):
            for kernel in kernels:
                if time.monotonic() > deadline:
                    return
                if (kernel.name, step) in tried or (step >= 0 and kernel.name not in checked):
                    continue
                line: dict[str, Any] = {"kernel": kernel.name, "step": step}
                print(json.dumps(line), file=raw)
                # This ends the process even while it is blocked in the driver.
                faulthandler.dump_traceback_later(_STEP_LIMIT_S, exit=True)
                if step < 0:
                    line["wrong"] = recorder.wrong_launches(kernel)
                    if line["wrong"]:
                        print(f"{kernel.name} is wrong at {line['wrong'][:3]}")
                    checked.add(kernel.name)
                else:
                    problem = problems_to_record(kernel)[step]
                    line |= {"digest": kernel.digest, "device": recorder.gpu.name}
                    line |= problem._asdict()
                    line["times_us"] = list(recorder.time_case(kernel, problem).items())
                faulthandler.cancel_dump_traceback_later()
                print(json.dumps(line), file=raw)
            print(f"step {step} done, {deadline - time.monotonic():.0f} s left")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("raw", type=Path)
    parser.add_argument("only", nargs="*", help="families or kernels; all if none is named")
    parser.add_argument("--seconds", type=float, default=600)
    args = parser.parse_args()
    wanted = [k for k in corpus().values() if not args.only or {k.family, k.name} & set(args.only)]
    record(args.raw, wanted, args.seconds)


if __name__ == "__main__":
    main()
