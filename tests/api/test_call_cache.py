"""A remembered answer must always equal one that is worked out afresh."""

import copy
import gc
import pickle
import subprocess
import sys
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from launchcfg import (
    Kernel,
    LaunchcfgError,
    LaunchcfgWarning,
    NoLegalLaunchError,
    explain,
    get_device,
    load,
    suggest,
)
from launchcfg.api import call_cache, launch_cache
from launchcfg.sizing.plan import Plan
from tests.support.fixtures import EXAMPLES
from tests.support.started_cuda import started_cuda  # noqa: F401 (a fixture)

# Values that are equal, or hash alike, and yet may mean different things.
LOOKALIKES = {
    "n": [1, True, 1.0, (1,), (True,), [1], 4096, (64, 64), [64, 64], (64.0, 64), numpy.int64(7)],
    "device": [None, "h100", "H200", get_device("h100", units=2)],
    "shared": [0, False, 1, True, 50_000, lambda t: 200 * t, lambda t: True, lambda t: 1],
    "per_thread": [1, True, 2, (2, 1), (1, 2), [True], 0.5, Fraction(1, 2), 1.0],
    "per_block": [None, 1, True, (1, 2), [2, 1]],
    "scalars": [None, {}, {0: 1}, {0: 1.5}, {0: [1]}, {-1: 1}, [(0, 1)], 0],
    "strict": [False, True, 1, "no"],
    "threads": [None, 1, True, (32, 8), [32, 8], [8, 32], [(32, 8)], numpy.array([64, 32])],
    "power_of_two": [None, False, True, 0],
    "exact": [False, True, 1, "yes"],
}
SHARED_KERNEL = Kernel(target="sm_90", registers=40)


def outcome(function, kernel, **arguments):
    try:
        result = function(kernel, **arguments)
    except LaunchcfgError as error:
        return type(error)
    launch = getattr(result, "launch", result)
    return tuple(launch), launch.shared_bytes, launch.device


@pytest.mark.parametrize("name", LOOKALIKES)
def test_lookalikes_are_told_apart(name):
    kernel = Kernel(target="sm_90", registers=40)
    for value in LOOKALIKES[name] * 2:
        arguments = {"n": (64, 64), name: value}
        assert outcome(suggest, kernel, **arguments) == outcome(explain, kernel, **arguments)


@given(
    st.fixed_dictionaries(
        {"n": st.sampled_from(LOOKALIKES["n"])},
        optional={name: st.sampled_from(each) for name, each in list(LOOKALIKES.items())[1:]},
    )
)
def test_any_history_of_calls(arguments):
    expected = outcome(explain, SHARED_KERNEL, **arguments)
    assert [outcome(suggest, SHARED_KERNEL, **arguments) for _ in range(2)] == [expected] * 2


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"device": "h100"},
        {"shared": 64},
        {"threads": [64, 128]},
        {"shared": abs},
        {"tuned": True},
    ],
    ids=str,
)
def test_a_repeated_call_works_nothing_out(monkeypatch, options):
    kernel = load(EXAMPLES / "vcopy.cubin")
    first = suggest(kernel, 5000, **options)
    monkeypatch.setattr(call_cache, "resolve", None)
    monkeypatch.setattr(Plan, "choose", None)
    assert suggest(kernel, 5000, **options) is first


def test_a_list_that_is_changed_in_place():
    kernel, sizes = Kernel(target="sm_90"), [64]
    assert suggest(kernel, 1000, threads=sizes).threads == 64
    sizes[0] = 128
    assert suggest(kernel, 1000, threads=sizes).threads == 128


def test_a_function_is_asked_every_time_and_never_kept():
    kernel, each_bytes = Kernel(target="sm_90"), 4

    def shared(threads):
        return each_bytes * threads

    assert suggest(kernel, 1000, shared=shared, threads=64).shared_bytes == 256
    each_bytes = 8
    assert suggest(kernel, 1000, shared=shared, threads=64).shared_bytes == 512
    watched = weakref.ref(shared)
    del shared
    assert watched() is None


def test_a_function_is_asked_for_the_sizes_that_a_later_n_needs():
    kernel = Kernel(target="sm_90", barriers=0)
    for n in (1024, 77, 1024, 13):
        launch = suggest(kernel, n, shared=lambda threads: 4 * threads, exact=True)
        assert (launch.threads * launch.blocks, launch.shared_bytes) == (n, 4 * launch.threads)


@pytest.mark.parametrize("shared", [lambda t: t / 32 * 4, lambda t: 4096 // (t // 32)])
def test_a_function_need_not_hold_where_an_earlier_one_was_asked(shared):
    kernel = Kernel(target="sm_90")
    suggest(kernel, 10**6, shared=lambda threads: 10_000 * threads)
    assert suggest(kernel, 10**6, shared=shared) == explain(kernel, 10**6, shared=shared).launch


def test_a_recycled_id():
    kernel = Kernel(target="sm_90")
    for units in range(1, 200):
        assert suggest(kernel, 1000, device=get_device("h100", units=units)).device.units == units
        assert suggest(Kernel(target="sm_90", required_threads=units), 1000).threads == units


def test_a_wrapper_may_change_its_kernel():
    class Wrapper:
        def __launchcfg_kernel__(self):
            return self.kernel

    wrapper = Wrapper()
    for threads in (64, 128):
        wrapper.kernel = Kernel(target="sm_90", required_threads=threads)
        assert suggest(wrapper, 1000).threads == threads


def test_the_answer_follows_each_threads_current_gpu(cuda):
    kernel = load(EXAMPLES / "vcopy.fatbin")

    def targets_seen(gpu):
        cuda.thread.gpu = gpu
        return {suggest(kernel, 1000 + step % 50).device.target for step in range(2000)}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(targets_seen, (0, 1, 0, 1))) == [{"sm_90"}, {"sm_80"}] * 2


def test_the_answer_changes_when_the_program_starts_the_driver(cuda):
    kernel, cuda.started = Kernel(target="sm_90"), False
    assert suggest(kernel, 1000).device.address is None
    cuda.started = True
    assert suggest(kernel, 1000).device.address == "cuda:0"


def test_memory_is_bounded_and_goes_with_the_kernel(monkeypatch):
    monkeypatch.setattr(launch_cache, "MAX_LAUNCHES", 10)
    monkeypatch.setattr(call_cache, "MAX_PER_KERNEL", 10)
    kernel = Kernel(target="sm_90")
    for step in range(50):
        suggest(kernel, 1, shared=step)
        suggest(kernel, step)
    assert max(len(kernel._caches.launches), len(kernel._caches.calls)) <= 10
    assert max(len(each.launches) for each in kernel._caches.launches.values()) <= 10
    assert pickle.dumps(kernel) == pickle.dumps(Kernel(target="sm_90"))
    watched = weakref.ref(kernel)
    del kernel
    gc.collect()
    assert watched() is None


def test_a_warning_comes_once_and_points_at_the_caller():
    kernel = Kernel(target="sm_90", cluster=16)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for n in (1000, 1000, 2000):
            suggest(kernel, n)
    assert [(each.category, each.filename) for each in caught] == [(LaunchcfgWarning, __file__)]


@pytest.mark.parametrize("copied", [copy.copy, lambda kernel: pickle.loads(pickle.dumps(kernel))])
def test_a_copy_of_a_cooperative_kernel_is_cooperative(copied):
    kernel = Kernel(target="sm_90", cooperative=True)
    assert suggest(kernel, 1000, device="h100") == suggest(copied(kernel), 1000, device="h100")
    with pytest.raises(NoLegalLaunchError, match="resident at once"):
        suggest(copied(kernel), 10**7, device="h100")


def test_the_first_call_may_come_while_os_environ_is_a_plain_dict():
    script = (
        "import sys, launchcfg, unittest.mock as mock\n"
        "with mock.patch('os.environ', {'LAUNCHCFG_TUNED': '1', 'LAUNCHCFG_CACHE_DIR': 'none'}):\n"
        "    launchcfg.suggest(sys.argv[1], 1000)\n"
        "    assert launchcfg.api.environment.wants_tuned(None)\n"
        "assert not launchcfg.api.environment.wants_tuned(None)"
    )
    subprocess.run([sys.executable, "-c", script, EXAMPLES / "vcopy.cubin"], check=True)
