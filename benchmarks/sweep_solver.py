"""Sweeps each kernel of `solver.cu` from its executable: `python -m benchmarks.sweep_solver`.

The solver has what real programs have: templates, `__constant__` data, a struct of pointers and a
sparse matrix. The times at its own block sizes are set beside those of a trace of the program.
"""

import json
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

from launchcfg import LaunchcfgWarning, load, sweep

ROWS, SIDE = 1_000_000, 4096
VECTOR, SCALAR, FIELD = "f64[n]=1", "f64[1]=1", "f32[n]=0.3"
WEIGHTS = np.array([-5.7, 1.7, -0.3, 0.07, -0.017, 0.003, -5e-4, 5e-5, -2e-6], np.float32)


def sweeps(folder):
    """By kernel: what `sweep` is given, with the program's own block as the baseline."""
    matrix = [folder / f"{name}.bin" for name in ("ptr", "col", "val")]
    vectors = {"n": ROWS, "baseline": 256}
    fields = {"n": SIDE * SIDE, "baseline": 256}
    return {
        "cg::spmv<double>": {**vectors, "args": ["n", *matrix, VECTOR, "f64[n]"]},
        "cg::dot<double, 256>": {**vectors, "args": ["n", VECTOR, VECTOR, "f64[1]"]},
        "cg::axpy<double>": {**vectors, "args": ["n", SCALAR, SCALAR, 1.0, VECTOR, VECTOR]},
        "cg::xpay<double>": {**vectors, "args": ["n", SCALAR, SCALAR, VECTOR, VECTOR]},
        "cg::norm2<double>": {
            **vectors,
            "args": ["n", VECTOR, "f64[1]"],
            "shared": lambda threads: 8 * threads,
            "grid_stride": True,
        },
        "stencil": {
            "n": (SIDE, SIDE),
            "baseline": (16, 16),
            "args": ["{i32=nx,i32=ny,i32=nx,f32=0.01}", FIELD, FIELD],
            "symbols": {"c_w": WEIGHTS, "c_radius": 8},
        },
        "react": {
            **fields,
            "args": [FIELD, FIELD, "n"],
            "symbols": {"c_model": "{i32=40,f32=0.01}"},
        },
        "relax": {**fields, "args": ["{f32[n]=0.4,f32[n]=0.3,i32=n}"]},
    }


def traced(program):
    """Each kernel's launch and its mean time in microseconds, in the program itself."""
    command = [
        sys.executable,
        "-m",
        "launchcfg",
        "profile",
        "--trace-only",
        "--json",
        "--",
        program,
    ]
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, cwd=program.parent)
    return json.loads(done.stdout)["launches"]


def time_at(found, blocks):
    """A striding kernel is timed at several grids, of which the nearest is taken."""
    same = [each for each in found.trials if each.threads == found.baseline.threads]
    return min(same, key=lambda each: abs(np.prod(each.blocks) - np.prod(blocks))).median_us


def main():
    warnings.simplefilter("always", LaunchcfgWarning)
    with tempfile.TemporaryDirectory() as temporary:
        program = Path(temporary, "solver")
        source = Path(__file__).with_name("solver.cu")
        subprocess.run(["nvcc", "-O3", "-arch=native", source, "-o", program], check=True)
        subprocess.run([program, "dump"], cwd=temporary, check=True)
        launches = traced(program)
        for name, options in sweeps(program.parent).items():
            bare = name.removeprefix("cg::").partition("<")[0]
            own = next(each for each in launches if bare in str(each["kernel"]))
            own_us = own["total_us"] / own["count"]
            options |= {"kernel": load(program, name), "remember": False}
            warm = sweep(**options)
            cold = sweep(**options, cold=True, threads=options["baseline"])
            warm_us, cold_us = (time_at(each, own["blocks"]) for each in (warm, cold))
            gain = next(each.speedup for each in warm.trials if each.launch == warm.best)
            print(
                f"{warm.device.name} {bare:8} program {own_us:7.2f} us, "
                f"warm {warm_us / own_us:.2f} of it, cold {cold_us / own_us:.2f}; "
                f"best {warm.best.threads}, {gain:.2f}x"
            )


if __name__ == "__main__":
    main()
