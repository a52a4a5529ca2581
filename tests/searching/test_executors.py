import os
import random
import signal
import threading
import time
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import pytest

from launchcfg import DeviceUnavailableError, LaunchcfgWarning, search
from tests.support.clusters import local_cluster

SPACE = {"A": range(1, 21), "B": range(1, 21)}


def distance(chosen):
    return 1 + abs(chosen["A"] - 7) + abs(chosen["B"] - 12)


def test_trials_run_at_once_and_do_not_depend_on_which_ends_first():
    four = threading.Barrier(4, timeout=60)

    def together(chosen):
        four.wait()
        time.sleep(random.random() / 200)
        return distance(chosen)

    with ThreadPoolExecutor(4) as many, ThreadPoolExecutor(1) as one:
        found = search(SPACE, together, evaluations=40, executor=many)
        assert found == search(SPACE, distance, evaluations=40, executor=one)
    assert len({tuple(trial.parameters.values()) for trial in found.trials}) == 40
    assert distance(found.best) <= 2


@pytest.mark.parametrize("executor", [None, ThreadPoolExecutor(1)])
def test_an_exception_in_measure_is_the_callers(executor):
    with pytest.raises(KeyError, match="C"):
        search(SPACE, lambda chosen: chosen["C"], executor=executor)


def test_a_lost_trial_costs_only_itself():
    class Lossy(ThreadPoolExecutor):
        count = 0

        def submit(self, *call):
            self.count += 1
            if self.count % 10:
                return super().submit(*call)
            lost = Future()
            lost.set_exception(ConnectionError("gone"))
            return lost

    with pytest.warns(LaunchcfgWarning, match="lost 3 of 30 trials: ConnectionError: gone"):
        found = search(SPACE, distance, evaluations=30, executor=Lossy(1))
    assert [at for at, trial in enumerate(found.trials) if trial.time is None] == [9, 19, 29]


def test_an_executor_that_ends_leaves_the_trials_so_far():
    executor = ThreadPoolExecutor(1)

    def measure(chosen):
        if len(calls) == 9:
            executor.shutdown(wait=False)
        calls.append(chosen)
        return distance(chosen)

    calls = []
    with pytest.warns(LaunchcfgWarning, match="lost 1 of"):
        found = search(SPACE, measure, evaluations=40, executor=executor)
    assert [trial.parameters for trial in found.trials[:-1]] == calls
    assert found.best == min(calls, key=distance)


def test_a_function_that_cannot_reach_the_workers_is_an_error():
    with (
        ProcessPoolExecutor(1, get_context("spawn")) as executor,
        pytest.raises(DeviceUnavailableError, match=r"no trial came back.*local object"),
    ):
        search({"A": [1, 2]}, lambda chosen: 1, executor=executor)


def test_a_dask_worker_is_killed_and_the_search_goes_on(tmp_path):
    def measure(chosen):
        with (tmp_path / "calls").open("a") as calls:
            print(os.getpid(), file=calls)
        if chosen == {"A": 3}:
            try:
                (tmp_path / "killed").touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)
            except FileExistsError:
                pass
        return 1 + abs(chosen["A"] - 7)

    with local_cluster(tmp_path) as client:
        found = search({"A": range(12)}, measure, executor=client.get_executor())
        assert search({"A": [6, 7]}, measure, executor=client).best == {"A": 7}
    assert [trial.time for trial in found.trials] == [1 + abs(a - 7) for a in range(12)]
    workers = (tmp_path / "calls").read_text().split()
    assert (tmp_path / "killed").exists()
    assert len(set(workers)) >= 2
    assert str(os.getpid()) not in workers
