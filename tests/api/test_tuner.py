"""The Tuner over a CUDA driver with an invented clock, and for real on OpenCL."""

import json
import math
import random
import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from launchcfg import (
    DeviceUnavailableError,
    InputError,
    LaunchcfgWarning,
    Tuner,
    explain,
    load,
    suggest,
)
from launchcfg.frameworks.streams import current_stream
from launchcfg.runtimes.launch_timers import stream_address
from tests.support.block_kernels import built
from tests.support.fixtures import EXAMPLES
from tests.support.oracles import need_module
from tests.support.started_cuda import started_cuda  # noqa: F401 (a fixture)

N = 10**7
SIZES = [128, 256, 384, 512, 1024]


@pytest.fixture
def vcopy():
    return load(EXAMPLES / "vcopy.cubin")


def duration_us(threads, n=N):
    return n / 1e5 * (1 + abs(math.log2(threads / 384)) / 8)


def run(cuda, tuner, count, n=N, *, waits=True, stream=None):
    used = []
    for _ in range(count):
        with tuner.launch(n, stream=stream) as (threads, blocks):
            assert (blocks - 1) * threads < n <= blocks * threads
            cuda.launch(duration_us(threads, n), waits=waits, stream=stream or 0)
        used.append(threads)
    return used


@pytest.mark.parametrize("waits", [True, False])
def test_it_settles_within_100_launches_and_then_makes_no_call(cuda, vcopy, waits):
    tuner = Tuner(vcopy, threads=SIZES)
    used = run(cuda, tuner, 100, waits=waits)
    assert used[0] == suggest(vcopy, N, threads=SIZES).threads
    assert set(used) <= set(SIZES)
    assert (tuner.best(N) is not None) == waits
    cuda.synchronize()
    assert tuner.best(N).threads == 384
    made = cuda.events_made
    assert run(cuda, tuner, 5) == [384] * 5
    assert (cuda.events_made, cuda.events) == (made, {})


def test_it_skips_blocks_that_the_code_rules_out_and_says_so_once(cuda):
    tuner = Tuner(built("assumptions.cu", "sm_90")["tree_at_most_128"])
    with pytest.warns(LaunchcfgWarning, match="skipped.*at most 128 threads") as caught:
        used = run(cuda, tuner, 30)
    assert max(used) == 128
    assert [str(each.message) for each in caught] == [tuner.timings()["skipped"]]


def test_timings_are_plain(cuda, vcopy):
    tuner = Tuner(vcopy, threads=SIZES)
    assert tuner.timings()["ranges"] == []
    run(cuda, tuner, 100)
    (study,) = json.loads(json.dumps(tuner.timings()))["ranges"]
    assert (study["n"], study["settled"], study["threads"]) == (N, True, 384)
    for trial in study["trials"]:
        assert trial["median_us"] == pytest.approx(duration_us(trial["threads"]), rel=1e-5)


def test_n_may_differ_at_every_launch(cuda, vcopy):
    tuner, draw = Tuner(vcopy, threads=SIZES), random.Random(0)
    for _ in range(100):
        run(cuda, tuner, 1, draw.randrange(6 * 10**6, 11 * 10**6))
    assert tuner.best(7_000_001).threads == 384
    assert tuner.best(1000) is None


def test_the_winner_is_stored_on_request_and_spares_the_next_tuner(cuda, vcopy):
    tuner = Tuner(vcopy, threads=SIZES)
    run(cuda, tuner, 100)
    assert explain(vcopy, N, threads=SIZES, tuned=True).basis == "predicted"
    assert tuner.remember() == 1
    assert suggest(vcopy, N, threads=SIZES, tuned=True).threads == 384
    assert run(cuda, Tuner(vcopy, threads=SIZES, tuned=True), 9) == [384] * 9
    run(cuda, Tuner(vcopy, threads=SIZES[1:], remember=True), 100)
    assert suggest(vcopy, N, threads=SIZES[1:], tuned=True).threads == 384


def test_nothing_is_timed_in_a_graph_capture(cuda, vcopy):
    tuner = Tuner(vcopy, threads=SIZES)
    run(cuda, tuner, 4, stream=0x7000, waits=False)
    cuda.capturing.add(0x8000)
    made = cuda.events_made
    assert len(set(run(cuda, tuner, 9, stream=0x8000))) == 1
    assert cuda.events_made == made
    run(cuda, tuner, 1, stream=0x7000)
    assert (cuda.events_made, cuda.capture_mode) == (made + 2, 0)


def test_a_failed_launch_is_not_a_time(cuda, vcopy):
    tuner = Tuner(vcopy, threads=SIZES)
    for _ in range(20):
        with pytest.raises(KeyError), tuner.launch(N):
            raise KeyError
    assert {each["samples"] for each in tuner.timings()["ranges"][0]["trials"]} == {0}
    run(cuda, tuner, 100)
    assert tuner.best(N).threads == 384


def test_an_empty_launch_is_left_out(cuda, vcopy):
    tuner = Tuner(vcopy)
    for _ in range(3):
        with tuner.launch(0) as launch:
            assert launch.blocks == 0
    assert tuner.timings()["ranges"] == []


def test_threads_share_a_tuner(cuda, vcopy):
    tuner = Tuner(vcopy, threads=SIZES)

    def work(_):
        for _ in range(50):
            with tuner.launch(N):
                cuda.launch(100)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    cuda.synchronize()
    assert tuner.best(N).threads in SIZES


def test_with_no_times_it_says_so_and_keeps_the_suggestion(cuda, vcopy):
    tuner = Tuner(vcopy)
    cuda.cuEventRecord = lambda event, stream: 400
    with pytest.warns(LaunchcfgWarning, match="gets no times") as caught:
        used = run(cuda, tuner, 30)
    assert (len(caught), set(used[10:])) == (1, {suggest(vcopy, N).threads})


def use_torch(monkeypatch, stream, *, hip=None):
    current = SimpleNamespace(cuda_stream=stream)
    gpu = SimpleNamespace(is_initialized=lambda: True, current_stream=lambda: current)
    torch = SimpleNamespace(cuda=gpu, version=SimpleNamespace(hip=hip))
    monkeypatch.setitem(sys.modules, "torch", torch)


def use_cupy(monkeypatch, stream):
    current = SimpleNamespace(ptr=stream)
    gpu = SimpleNamespace(runtime=SimpleNamespace(is_hip=False), get_current_stream=lambda: current)
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(cuda=gpu))


@pytest.mark.parametrize("use", [use_torch, use_cupy])
def test_it_times_the_frameworks_current_stream(cuda, vcopy, use, monkeypatch):
    use(monkeypatch, 0x7000)
    tuner = Tuner(vcopy, threads=SIZES)
    for _ in range(100):
        with tuner.launch(N) as (threads, _):
            cuda.launch(duration_us(threads), stream=0x7000)
    assert tuner.best(N).threads == 384


def test_a_kernel_heeds_only_its_own_frameworks_stream(monkeypatch):
    use_torch(monkeypatch, 0x7000), use_cupy(monkeypatch, 0x8000)
    packages = {"cupyx.jit": 0x8000, "triton.jit": 0x7000, "numba.cuda": 0, "other": 0x7000}
    for package, stream in packages.items():
        assert current_stream(type("Kernel", (), {"__module__": package})(), "cuda") == stream
    use_torch(monkeypatch, 0x7000, hip="6.4")
    assert [current_stream(object(), each) for each in ("cuda", "hip")] == [0x8000, 0x7000]


@pytest.mark.parametrize(
    ("launch_call_us", "other_work_us"), [(45, 0), (12, 1000)], ids=["idle", "busy"]
)
def test_it_does_not_settle_on_another_streams_times(cuda, vcopy, launch_call_us, other_work_us):
    tuner, draw, used = Tuner(vcopy, remember=True), random.Random(0), []
    cuda.event_us = 2.5
    with pytest.warns(LaunchcfgWarning, match="cannot be the kernel's.*`stream`") as caught:
        for _ in range(100):
            cuda.host_us += 5
            cuda.launch(other_work_us, waits=False)
            with tuner.launch(N) as launch:
                cuda.host_us += launch_call_us * draw.uniform(1, 1.5)
                cuda.launch(duration_us(launch.threads), stream=0x7000, waits=False)
            cuda.synchronize()
            used.append(launch)
    assert (len(caught), caught[0].filename) == (1, __file__)
    assert set(used[10:]) == {suggest(vcopy, N)}
    assert (tuner.best(N), tuner.remember(), cuda.events) == (None, 0, {})


def test_launches_too_short_to_time_leave_the_long_ones_alone(cuda, vcopy):
    tuner = Tuner(vcopy, threads=SIZES)
    with pytest.warns(LaunchcfgWarning, match="n = 1000,"):
        run(cuda, tuner, 20, 1000)
    run(cuda, tuner, 100)
    assert (tuner.best(1000), tuner.best(N).threads) == (None, 384)


def test_a_block_that_waits_for_a_long_kernel_is_still_timed(cuda, vcopy):
    tuner = Tuner(vcopy, threads=SIZES)
    for _ in range(100):
        with tuner.launch(10 * N) as (threads, _):
            cuda.host_us += duration_us(threads, 10 * N)
    assert tuner.best(10 * N).threads == 384


def test_with_no_gpu(cuda, vcopy):
    cuda.started = False
    with pytest.raises(DeviceUnavailableError, match="use `suggest`"):
        run(cuda, Tuner(vcopy), 1)


def test_a_bad_file_or_option_is_refused_at_once(vcopy, tmp_path):
    with pytest.raises(InputError, match="absent"):
        Tuner(tmp_path / "absent.cubin")
    with pytest.raises(InputError, match="not int"):
        Tuner(3)
    with pytest.raises(InputError, match="per_thread"):
        Tuner(vcopy, per_thread=0)


def test_streams_of_every_kind():
    streams = [
        0x7000,
        SimpleNamespace(__cuda_stream__=lambda: (0, 0x7000)),
        SimpleNamespace(ptr=0x7000),
        SimpleNamespace(cuda_stream=0x7000),
        SimpleNamespace(handle=need_module("cuda.bindings.driver").CUstream(0x7000)),
        need_module("hip").hip.hipStream_t.fromObj(0x7000),
    ]
    assert set(map(stream_address, streams)) == {0x7000}
    with pytest.raises(InputError, match="stream"):
        stream_address("default")


@pytest.fixture(scope="module")
def opencl():
    need_module("pyopencl")
    # It asserts that an in-place kernel ran exactly as often as the program launched it.
    return SimpleNamespace(**runpy.run_path(str(EXAMPLES / "frameworks" / "with_pyopencl.py")))


def test_opencl_winner_serves_the_same_source_and_no_other(opencl):
    def basis(source):
        kernel = opencl.pyopencl.Program(opencl.context, source).build().axpy
        return explain(kernel, opencl.n, tuned=True).basis

    assert opencl.tuner.remember() == 1
    assert suggest(opencl.axpy, opencl.n, tuned=True) == opencl.tuner.best(opencl.n)
    assert basis(opencl.SOURCE) == "measured"
    assert basis(opencl.SOURCE.replace("+=", "-=")) == "predicted"


def test_opencl_queue_must_time_its_launches(opencl):
    queue, tuner = opencl.pyopencl.CommandQueue(opencl.context), Tuner(opencl.axpy)
    event = opencl.axpy(queue, (64,), None, *opencl.arguments)
    with pytest.raises(InputError, match="PROFILING_ENABLE"), tuner.launch(opencl.n):
        tuner.record(event)


def test_opencl_event_must_be_a_kernels(opencl):
    tuner = Tuner(opencl.axpy)
    with pytest.warns(LaunchcfgWarning, match="gets no times"):
        for _ in range(12):
            with tuner.launch(opencl.n):
                tuner.record(opencl.pyopencl.enqueue_marker(opencl.queue))
            opencl.queue.finish()
    assert tuner.best(opencl.n) is None


def test_pyopencl_kernel_brings_its_limits_and_device(opencl):
    source = """
    __attribute__((reqd_work_group_size(8, 4, 1))) kernel void tile(global int* out) {}
    """
    program = opencl.pyopencl.Program(opencl.context, source).build()
    launch = suggest(program.tile, (100, 100))
    assert (launch, launch.global_size) == (((8, 4), (13, 25)), (104, 100))
    assert launch.device.name == opencl.context.devices[0].name.strip()
    with pytest.raises(InputError, match=r"pyopencl\.Kernel"):
        suggest(program, 100)
