"""A sweep with parameters beside Kernel Tuner's search of the same space, with empty caches.

    pip install kernel_tuner cupy-cuda13x
    python -m benchmarks.parameters_against_kernel_tuner [--seeds 3]

Each run has a new process, and is timed from before the tuner's import to its answer. Both check
every trial against the same expected values. Kernel Tuner may make 300 trials, and `sweep` half as
many. All winners are then timed in turn, in one sweep.
"""

import argparse
import os
import random
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np

from benchmarks.own_spaces import CASES, arrays_for


class Run(NamedTuple):
    winner: dict
    trials: int
    seconds: float


def swept(case, args, expected, **options):
    from launchcfg import sweep

    return sweep(
        case.path,
        expected.shape,
        args=args,
        check={2: expected},
        parameters=case.parameters,
        block_macro="BX,BY",
        per_thread="COLS,ROWS",
        remember=False,
        **{"where": case.where, **options},
    )


def with_launchcfg(case, args, expected, evaluations, seed):
    found = swept(case, args, expected, evaluations=evaluations, seed=seed)
    return found.best_parameters, len(found.trials)


def with_kernel_tuner(case, args, expected, evaluations, seed):
    from kernel_tuner import tune_kernel

    random.seed(seed)
    np.random.seed(seed)
    results, _ = tune_kernel(
        case.path.stem,
        case.path.read_text(),
        expected.shape,
        args,
        case.parameters,
        restrictions=case.where,
        block_size_names=["BX", "BY"],
        grid_div_x=["BX", "COLS"],
        grid_div_y=["BY", "ROWS"],
        answer=[expected if at == 2 else None for at in range(len(args))],
        atol=1e-4 * expected.mean(),
        # Of ten strategies, it came nearest to the best of the recorded spaces in 200 trials.
        strategy="genetic_algorithm",
        strategy_options={"max_fevals": evaluations},
        lang="CUPY",
        quiet=True,
    )
    timed = [each for each in results if isinstance(each.get("time"), float)]
    best = min(timed, key=lambda each: each["time"])
    return {name: best[name] for name in case.parameters}, len(results)


TUNERS = {"launchcfg": (with_launchcfg, 150), "Kernel Tuner": (with_kernel_tuner, 300)}


def timed_run(tuner, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        for variable in ("LAUNCHCFG_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH"):
            os.environ[variable] = folder
        began = time.monotonic()
        return Run(*tuner(*arguments), time.monotonic() - began)


def in_a_new_process(tuner, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(timed_run, tuner, *arguments).result()


def compare(name, seeds):
    subject = CASES[name], *arrays_for(name)
    runs = {label: [] for label in TUNERS}
    for seed in range(seeds):
        for label, (tuner, evaluations) in TUNERS.items():
            runs[label].append(in_a_new_process(tuner, *subject, evaluations, seed))
            print(f"{name}, seed {seed}, {label}: {runs[label][-1]}", flush=True)
    winners = [run.winner for each in runs.values() for run in each]
    final = swept(*subject, where=winners.__contains__)
    print(f"{name}: {len(CASES[name].configurations())} configurations, on {final.device.name}")
    means = []
    for label, each in runs.items():
        times = [t.median_us for run in each for t in final.trials if t.parameters == run.winner]
        means.append((statistics.mean(run.seconds for run in each), statistics.mean(times)))
        print(f"  {label}: {means[-1][0]:.2f} s, winners of {times} us")
    wall, winner = np.divide(*means)
    print(f"  ours over theirs: {wall:.3f} of the wall time, {winner:.3f} of the winner's time")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("kernels", nargs="*", default=[*CASES])
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    # So that no timed run is the one that reads the libraries from the disk.
    first = options.kernels[0]
    for tuner, _ in TUNERS.values():
        in_a_new_process(tuner, CASES[first], *arrays_for(first), 4, 0)
    for name in options.kernels:
        compare(name, options.seeds)


if __name__ == "__main__":
    main()
