"""How near `search` comes to the best configuration, on recorded tuning spaces.

    python -m benchmarks.search_score FOLDER [--seeds 10] [--development] [--executor]

The timings are by Floris-Jan Willemsen, Rob V. van Nieuwpoort and Ben van Werkhoven, "FAIR
Benchmark Hub for Auto-Tuning" (MIT licence, doi:10.5281/zenodo.15364124), at commit 8eeb99e of
https://github.com/AutoTuningAssociation/benchmark_hub. Convolution and dedispersion come from
Lurati, Heldens, Sclocco and van Werkhoven, "Bringing Auto-Tuning to HIP" (2024).

FOLDER holds a `<kernel>-<gpu>.csv.xz` for each space, with a row for each configuration that passes
the restrictions: the parameters that vary, `time_ms` (empty for a failure) and `failure`.
"""

import argparse
import csv
import lzma
import math
import random
import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from launchcfg import search

BUDGETS = (25, 50, 100)
REPORTED = {
    "convolution": ("a100", "a4000", "mi250x", "w6600", "w7800"),
    "dedispersion": ("a100", "a4000", "a6000", "mi250x", "w6600", "w7800"),
    "convolution2": ("rtx2080ti", "rtx3090"),
    "gemm": ("rtx3090", "titanrtx"),
    "pnpoly": ("rtx3060laptop", "rtx3090"),
}
# Try changes to the search on these first: each look at the reported spaces fits it to them.
DEVELOPMENT = {
    "convolution": ("a6000", "mi50"),
    "convolution2": ("rtx3060laptop", "titanrtx"),
    "gemm": ("rtx2080ti", "rtx3060laptop"),
}
BLOCK_SIDES = ("block_size_x", "block_size_y", "MDIMC", "NDIMC")


class RecordedSpace:
    def __init__(self, path):
        with lzma.open(path, "rt", encoding="utf-8", newline="") as file:
            (*self.names, _, _), *rows = csv.reader(file)
        self.times = {tuple(map(int, row)): float(time) if time else None for *row, time, _ in rows}
        self.fastest = min(filter(None, self.times.values()))
        self.block = [name for name in BLOCK_SIDES if name in self.names]

    def searched(self, seed, executor):
        columns = zip(self.names, zip(*self.times, strict=True), strict=True)
        found = search(
            {name: sorted(set(values)) for name, values in columns},
            lambda configuration: self.times[tuple(configuration.values())],
            where=lambda configuration: tuple(configuration.values()) in self.times,
            evaluations=max(BUDGETS),
            seed=seed,
            block_macro=self.block,
            executor=executor,
        )
        return [trial.time for trial in found.trials]

    def sampled(self, seed):
        """The strongest simple rival: at random, among blocks of 64, 128, 256 or 512 threads."""
        axes = [self.names.index(name) for name in self.block]
        usual = [
            time
            for row, time in self.times.items()
            if math.prod(row[axis] for axis in axes) in (64, 128, 256, 512)
        ]
        return random.Random(seed).sample(usual, max(BUDGETS))

    def scores(self, runs):
        """The mean share of the best speed. A shorter search is the start of a longer one."""
        return [
            statistics.mean(self.fastest / min(filter(None, times[:budget])) for times in runs)
            for budget in BUDGETS
        ]


def show(label, scores):
    print(f"{label:28}", *(f"{score:6.3f}" for score in scores), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--development", action="store_true", help="score the other spaces")
    parser.add_argument("--executor", action="store_true", help="choose 8 trials ahead")
    options = parser.parse_args()
    executor = ThreadPoolExecutor(1) if options.executor else None
    seeds = range(options.seeds)

    print("Timings: Willemsen, van Nieuwpoort and van Werkhoven, doi:10.5281/zenodo.15364124")
    print(f"{'evaluations':28}", *(f"{budget:6}" for budget in BUDGETS))
    searched, sampled = [], []
    for kernel, gpus in (DEVELOPMENT if options.development else REPORTED).items():
        for gpu in gpus:
            space = RecordedSpace(options.folder / f"{kernel}-{gpu}.csv.xz")
            searched.append(space.scores([space.searched(seed, executor) for seed in seeds]))
            sampled.append(space.scores([space.sampled(seed) for seed in seeds]))
            show(f"{kernel}-{gpu}", searched[-1])
    for label, rows in (("search", searched), ("random", sampled)):
        show(f"{label}: mean", map(statistics.mean, zip(*rows, strict=True)))
        show(f"{label}: worst space", map(min, zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
