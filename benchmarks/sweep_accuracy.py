"""How good are a sweep's picks and times? `python -m benchmarks.sweep_accuracy [KERNEL|KIND ...]`

Each corpus kernel is swept at a small and a large n, and a few with padded outputs, in place or
with uneven work. Then every block size is timed by the
corpus's recorder, which shares no code with `sweep`: back-to-back graph replays through ctypes.
"""

import argparse
import json
import statistics
import time
import warnings

from benchmarks.corpus.kernels import Problem, corpus
from benchmarks.corpus.recorder import Recorder
from launchcfg import LaunchcfgWarning, load, sweep

SMALL_N = 40_000
LARGE_N = 16_000_000
REPLAY_US = 1000

# The buffers of each kernel, filled as the recorder fills them. Scalars come from the corpus.
_IN, _OUT = "f32[n]=random", "f32[n]"
_BITS = "u32[n]=random(2^32)"
BUFFERS = {
    "fill_value": [_OUT],
    "iota64": ["i64[n]"],
    "copy_floats": [_IN, _OUT],
    "invert_bytes": ["u8[n]=random(256)", "u8[n]"],
    "saxpy": [_IN, _IN],
    "triad_double": ["f64[n]", "f64[n]=random", "f64[n]=random"],
    "add_float4": [_IN, _IN, _OUT],
    "adam_step": [_IN, _IN, _IN, _IN],
    "second_difference": [_IN, _OUT],
    "fir_direct": ["f32[n+64]=random", "f32[64]=random", _OUT],
    "tree_sum_partials": [_IN, "f32[blocks]"],
    "shuffle_sum_block_atomic": [_IN, "f32[1]"],
    "histogram_shared_256": ["u8[n]=random(256)", "i32[256]"],
    "crc_computed_table": [_BITS, "u32[n]"],
    "stencil_halo_4": [_IN, _OUT],
    "gelu_tanh": [_IN, _OUT],
    "horner_degree_40": [_IN, _OUT],
    "logistic_map": [_IN, _OUT],
    "mandelbrot_flat": ["i32[n]"],
    "philox_uniform": [_OUT],
    "mix_150_registers": [_IN, _OUT],
    "mix_40_registers": [_IN, _OUT],
    "gather_random": [_IN, "i32[n]=random", _OUT],
    "chase_pointers": ["i32[n]=random", "i32[n]"],
}


# Cases that a sweep can mistime: the kind, the kernel, n and the buffers.
_PADDED, _TOO_LONG = "f32[n+64]", "f32[3*n]"
HARD_CASES = [
    ("padded", "copy_floats", 2_000_000, [_IN, _PADDED]),
    ("padded", "copy_floats", 1_000_000, [_TOO_LONG + "=random", _TOO_LONG]),
    ("padded", "second_difference", 500_000, [_IN, _PADDED]),
    ("padded", "gelu_tanh", 4_000_000, [_IN, _TOO_LONG]),
    ("padded", "iota64", 2_000_000, ["i64[n+64]"]),
    ("in place", "saxpy", 1_000_000, [_IN, _IN]),
    ("in place", "saxpy", 3_000_000, [_IN, _IN]),
    ("in place", "saxpy", 6_000_000, [_IN, _IN]),
    ("in place", "adam_step", 1_500_000, [_IN, _IN, _IN, _IN]),
    ("in place", "push_particles_aos", 860_000, ["f32[7*n]=random"]),
    ("uneven", "mandelbrot_flat", 10_000, ["i32[n]"]),
    ("uneven", "collatz_length", 1_000, ["i32[n]"]),
    ("uneven", "collatz_length", 30_000, ["i32[n]"]),
    ("uneven", "four_way_branch", 20_000, [_BITS, _IN, _OUT]),
    ("uneven", "four_way_branch", 150_000, [_BITS, _IN, _OUT]),
]


def arguments_of(entry, n, given):
    buffers = iter(given)

    def scalar(argument):
        kind = float if argument.type_name in ("float", "double") else int
        return kind(entry.scalar(argument, Problem((n,), {})))

    return [next(buffers) if each.is_buffer else scalar(each) for each in entry.arguments]


def replay_us(recorder, geometry, rough_us):
    """One launch of the case just recorded, in a graph so long that its own start is nothing."""
    gpu, repeats = recorder.gpu, min(max(round(REPLAY_US / rough_us), 5), 1000)
    gpu.begin_graph()
    recorder._launch(geometry, repeats)
    graph = gpu.end_graph()
    for mark in range(4):
        gpu.replay(graph)
        gpu.mark(mark)
    gpu.wait()
    gpu.call("cuGraphExecDestroy", graph)
    return statistics.median(gpu.elapsed_us(mark, mark + 1) for mark in range(3)) / repeats


def measure(recorder, entry, n, buffers):
    began = time.monotonic()
    # Millions of floats added to one total, in any order, round more than the default allows.
    found = sweep(
        load(entry.cubin(), entry.name),
        n,
        args=arguments_of(entry, n, buffers),
        tolerance=1e-3,
        remember=False,
        **entry.options,
    )
    seconds = time.monotonic() - began
    assert found.best is not None, found
    recorded = {
        block[0]: us for (block, _), us in recorder.time_case(entry, Problem((n,), {})).items()
    }
    swept = {trial.threads: trial.median_us for trial in found.trials}
    pick = found.best.threads
    return {
        "kernel": entry.name,
        "n": n,
        "pick": pick,
        "score": min(recorded.values()) / recorded[pick],
        "reported_us": swept[pick],
        "replay_us": replay_us(recorder, ((pick,), (found.best.blocks,)), recorded[pick]),
        "seconds": seconds,
        "suggested": found.suggested.threads,
        "swept": swept,
        "recorded": recorded,
    }


def usual_cases():
    return [
        ("usual", name, min(n, corpus()[name].most_elements({})), buffers)
        for name, buffers in BUFFERS.items()
        for n in (SMALL_N, LARGE_N)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="kernels or kinds of case; all if none is named")
    parser.add_argument("--raw", type=argparse.FileType("w"), help="keep every time, as JSON lines")
    args = parser.parse_args()
    warnings.simplefilter("ignore", LaunchcfgWarning)
    recorder, kinds = Recorder(), {}
    for kind, name, n, buffers in (*HARD_CASES, *usual_cases()):
        if args.only and not {kind, name} & {*args.only}:
            continue
        row = measure(recorder, corpus()[name], n, buffers)
        for group in (kind, "all"):
            kinds.setdefault(group, []).append(row)
        print(
            "{kernel:25} {n:9} pick {pick:4} score {score:.3f} {reported_us:8.2f} us, "
            "replay {replay_us:8.2f} us, {seconds:.1f} s".format(**row)
        )
        if args.raw:
            print(json.dumps(row), file=args.raw, flush=True)
    for kind, rows in kinds.items():
        scores = [row["score"] for row in rows]
        ratios = [row["reported_us"] / row["replay_us"] for row in rows]
        print(
            f"{recorder.gpu.name}, {len(rows)} cases, {kind}: score "
            f"{statistics.geometric_mean(scores):.4f}, worst {min(scores):.3f}; "
            f"reported over replay {min(ratios):.3f} to {max(ratios):.3f}"
        )


if __name__ == "__main__":
    main()
