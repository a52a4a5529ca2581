"""How well a Tuner does in 100 launches, on the corpus's kernels of 50 us and more.

    python -m benchmarks.tuner_score [--seconds S] [--raw FILE]

The score is against every block size, timed by graph replay in the same run. The program either
queues its launches, or waits for each, which lets the host's delays into the Tuner's times.
"""

import argparse
import json
import math
import random
import statistics
import time
import warnings
from unittest import mock

from benchmarks.corpus.kernels import Problem, corpus
from benchmarks.corpus.recorder import Recorder
from launchcfg import LaunchcfgWarning, Tuner, load, suggest
from launchcfg.model.integers import extents

LAUNCHES = 100
SHORTEST_US = 50


def tuned(recorder, kernel, n, options, waits):
    tuner = Tuner(kernel, **options)
    for _ in range(LAUNCHES):
        with tuner.launch(n, stream=recorder.gpu._stream) as launch:
            recorder._launch(geometry_of(launch))
        if waits:
            recorder.gpu.wait()
    recorder.gpu.wait()
    return tuner


def geometry_of(launch):
    return extents(launch.threads, "threads"), extents(launch.blocks, "blocks")


def measure(recorder, entry):
    dimensions = len(entry.extent_names)
    sizes = (int((0.8 * entry.most_elements({})) ** (1 / dimensions)),) * dimensions
    n = sizes if dimensions > 1 else sizes[0]
    times_us = recorder.time_case(entry, Problem(sizes, {}))
    best_us = min(times_us.values())
    if best_us < SHORTEST_US:
        return None
    kernel = load(entry.cubin(), entry.name)
    picks = {"suggest": suggest(kernel, n, **entry.options)}
    row = {"kernel": entry.name, "n": n, "best_us": best_us, "times_us": list(times_us.items())}
    for style in ("queued", "waiting"):
        tuner = tuned(recorder, kernel, n, entry.options, waits=style == "waiting")
        picks[style] = tuner.best(n)
        assert picks[style] is not None, f"{entry.name} did not settle"
        row[f"{style}_trials"] = tuner.timings()["ranges"][0]["trials"]
    unrecorded = [each for each in map(geometry_of, picks.values()) if each not in times_us]
    if unrecorded:  # Such as a striding grid between those that the recorder tries.
        with mock.patch.object(recorder, "_prepare", return_value=list(set(unrecorded))):
            times_us |= recorder.time_case(entry, Problem(sizes, {}))
    best_us = min(times_us.values())
    return row | {rule: best_us / times_us[geometry_of(pick)] for rule, pick in picks.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=math.inf)
    parser.add_argument("--raw", type=argparse.FileType("w"), help="keep every time, as JSON")
    args = parser.parse_args()
    warnings.simplefilter("ignore", LaunchcfgWarning)
    deadline = time.monotonic() + args.seconds
    recorder, entries, rows = (
        Recorder(),
        [each for each in corpus().values() if not each.ranges],
        [],
    )
    random.Random(0).shuffle(entries)
    for entry in entries:
        if time.monotonic() < deadline and (row := measure(recorder, entry)):
            rows.append(row)
    if args.raw:
        json.dump(rows, args.raw)
    print(f"{recorder.gpu.name}: {len(rows)} kernels of {SHORTEST_US} us and more")
    for rule in ("suggest", "queued", "waiting"):
        scores = sorted((row[rule], row["kernel"]) for row in rows)
        mean = statistics.geometric_mean(score for score, _ in scores)
        good = sum(score >= 0.97 for score, _ in scores)
        worst = ", ".join(f"{name} {score:.2f}" for score, name in scores[:4])
        print(f"{rule:8} score {mean:.3f}, {good} at 0.97 or more; worst: {worst}")


if __name__ == "__main__":
    main()
