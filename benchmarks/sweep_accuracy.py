"""How good are a sweep's pick and its times? `python -m benchmarks.sweep_accuracy [KERNEL ...]`

Each corpus kernel is swept at a small and a large n, and then every block size is timed by the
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


def arguments_of(entry, n):
    buffers = iter(BUFFERS[entry.name])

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


def measure(recorder, entry, n):
    began = time.monotonic()
    # Millions of floats added to one total, in any order, round more than the default allows.
    found = sweep(
        load(entry.cubin(), entry.name),
        n,
        args=arguments_of(entry, n),
        tolerance=1e-3,
        remember=False,
        **entry.options,
    )
    seconds = time.monotonic() - began
    if found.best is None:
        print(found)
        return None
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", default=list(BUFFERS))
    parser.add_argument("-n", type=int, nargs="+", default=[SMALL_N, LARGE_N])
    parser.add_argument("--raw", type=argparse.FileType("w"), help="keep every time, as JSON lines")
    args = parser.parse_args()
    warnings.simplefilter("ignore", LaunchcfgWarning)
    recorder, rows = Recorder(), []
    for name in args.kernels:
        entry = corpus()[name]
        for n in args.n:
            if row := measure(recorder, entry, min(n, entry.most_elements({}))):
                rows.append(row)
                print(
                    "{kernel:25} {n:9} pick {pick:4} score {score:.3f} {reported_us:8.2f} us, "
                    "replay {replay_us:8.2f} us, {seconds:.1f} s".format(**row)
                )
                if args.raw:
                    print(json.dumps(row), file=args.raw, flush=True)
    scores = [row["score"] for row in rows]
    ratios = [row["reported_us"] / row["replay_us"] for row in rows]
    print(
        f"{recorder.gpu.name}, {len(rows)} cases: score {statistics.geometric_mean(scores):.4f}, "
        f"worst {min(scores):.3f}; reported over replay {min(ratios):.3f} to {max(ratios):.3f}"
    )


if __name__ == "__main__":
    main()
