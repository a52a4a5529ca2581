"""A sweep with parameters beside Kernel Tuner's search of the same space, with empty caches.

    pip install kernel_tuner cupy-cuda13x
    python -m benchmarks.parameters_against_kernel_tuner

Each tuner has a process of its own, and checks every trial against the same expected values. The
two winners are then timed in turn, in one sweep.
"""

import argparse
import itertools
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.signal import fftconvolve

from launchcfg import sweep
from launchcfg.model.formula import Condition

HERE = Path(__file__).parent
SIDE = 2048
BLOCKS = {"BX": [8, 16, 32, 64, 128, 256], "BY": [1, 2, 4, 8, 16, 32]}
TILES = {"COLS": [1, 2, 3, 4, 6, 8], "ROWS": [1, 2, 3, 4, 6, 8]}
WHOLE_WAVES = "32 <= BX * BY <= 1024"


class Case(NamedTuple):
    path: Path
    parameters: dict
    where: list
    args: list
    expected: np.ndarray


def case_named(name):
    random, sides = np.random.default_rng(0), [np.int32(SIDE)] * 3
    out = np.zeros((SIDE, SIDE), np.float32)
    if name == "tiled_sgemm":
        a, b = random.random((2, SIDE, SIDE), np.float32)
        return Case(
            HERE.parent / "examples" / "tiled_sgemm.cu",
            BLOCKS | TILES | {"STEP": [4, 8, 16, 32]},
            [WHOLE_WAVES, "(BX * COLS + BY * ROWS) * STEP <= 12288"],
            [a, b, out, *sides],
            a @ b,
        )
    image, weights = (random.random((side, side), np.float32) for side in (SIDE + 8, 9))
    return Case(
        HERE / "convolution.cu",
        BLOCKS | TILES | {"STAGED": [0, 1], "UNROLL": [1, 3]},
        [WHOLE_WAVES, "STAGED == 0 or (BX * COLS + 8) * (BY * ROWS + 8) <= 12288"],
        [image, weights, out, *sides[:2]],
        fftconvolve(image.astype(float), weights[::-1, ::-1], "valid").astype(np.float32),
    )


def size_of(case):
    conditions = [Condition(text, "where", case.parameters) for text in case.where]
    rows = itertools.product(*case.parameters.values())
    combinations = (dict(zip(case.parameters, row, strict=True)) for row in rows)
    return sum(all(each.value(values) for each in conditions) for values in combinations)


def swept(case, where):
    return sweep(
        case.path,
        (SIDE, SIDE),
        args=case.args,
        check={2: case.expected},
        parameters=case.parameters,
        where=where,
        block_macro="BX,BY",
        per_thread="COLS,ROWS",
        remember=False,
    )


def with_launchcfg(case, options):
    found = swept(case, case.where)
    return found.best_parameters, len(found.trials)


def with_kernel_tuner(case, options):
    from kernel_tuner import tune_kernel

    results, _ = tune_kernel(
        case.path.stem,
        case.path.read_text(),
        (SIDE, SIDE),
        case.args,
        case.parameters,
        restrictions=case.where,
        block_size_names=["BX", "BY"],
        grid_div_x=["BX", "COLS"],
        grid_div_y=["BY", "ROWS"],
        answer=[case.expected if at == 2 else None for at in range(len(case.args))],
        atol=1e-4 * case.expected.mean(),
        strategy=options.strategy,
        strategy_options={"max_fevals": options.evaluations, "time_limit": options.seconds},
        lang="CUPY",
        quiet=True,
    )
    timed = [each for each in results if isinstance(each.get("time"), float)]
    best = min(timed, key=lambda each: each["time"])
    return {name: best[name] for name in case.parameters}, len(results)


def tuned(tuner, name, options):
    case = case_named(name)
    with tempfile.TemporaryDirectory() as folder:
        for variable in ("LAUNCHCFG_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH"):
            os.environ[variable] = folder
        began = time.monotonic()
        return *tuner(case, options), time.monotonic() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("kernels", nargs="*", default=["tiled_sgemm", "convolution"])
    parser.add_argument("--strategy", default="genetic_algorithm", help="Kernel Tuner's")
    parser.add_argument("--evaluations", type=int, default=300, help="Kernel Tuner's")
    parser.add_argument("--seconds", type=float, default=3600, help="Kernel Tuner's time limit")
    options = parser.parse_args()
    for name in options.kernels:
        case, winners = case_named(name), {}
        print(f"{name}: {size_of(case)} configurations", flush=True)
        for label, tuner in (("launchcfg", with_launchcfg), ("Kernel Tuner", with_kernel_tuner)):
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                winner, trials, seconds = process.submit(tuned, tuner, name, options).result()
            print(f"  {label:12} {trials} trials in {seconds:.1f} s: {winner}", flush=True)
            winners[label] = winner
        final = swept(case, list(winners.values()).__contains__)
        for label, winner in winners.items():
            [median_us] = [each.median_us for each in final.trials if each.parameters == winner]
            print(f"  {label:12} winner on {final.device.name}: {median_us} us", flush=True)


if __name__ == "__main__":
    main()
