"""The worker process: it answers pickled calls to a `Launcher`, on standard input and output."""

import importlib
import os
import pickle
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from launchcfg.model.device import Device
from launchcfg.model.errors import LaunchcfgError
from launchcfg.runtimes.attached import attached_devices
from launchcfg.worker.messages import GREETING, TrialFailedError

_PARENT_POLL_SECONDS = 0.1


def serve(parent: int, folder: str, runtimes: list[str]) -> None:
    """List the devices, open the one that is sent, and then run each function that is sent."""
    answers = os.fdopen(os.dup(1), "wb")
    answers.write(GREETING)
    # What a kernel prints must not end up among the answers.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    _forbid_core_dumps()
    # A scheduler sends this to both processes. The parent's end is then this one's cue to clean up.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, args=(parent, folder), daemon=True).start()
    # NVIDIA's driver takes longer to start than NumPy does to import, so the two overlap. HIP must
    # come first, as in `attached_devices`.
    modules = ["numpy.random", "launchcfg.worker.launcher"] if runtimes == ["cuda"] else []
    importing = threading.Thread(target=lambda: [*map(importlib.import_module, modules)])
    importing.start()

    def send(kind: str, value: Any) -> None:
        pickle.dump((kind, value), answers)
        answers.flush()

    def answer(work: Callable[..., Any], *arguments: Any, **keywords: Any) -> None:
        try:
            send("result", work(*arguments, **keywords))
        except (LaunchcfgError, TrialFailedError) as error:
            send("error", error)

    launcher = None

    def open_launcher(device: Device) -> None:
        nonlocal launcher
        importing.join()
        from launchcfg.worker.launcher import Launcher

        launcher = Launcher(device, lambda launching: send("launching", launching))

    try:
        answer(attached_devices, runtimes)
        answer(open_launcher, pickle.load(sys.stdin.buffer))
        while True:
            function, arguments, keywords = pickle.load(sys.stdin.buffer)
            answer(function, launcher, *arguments, **keywords)
    except (EOFError, BrokenPipeError):
        _abandon(folder)


def _forbid_core_dumps() -> None:
    """Crashes are routine here, and a dump would be as large as the buffers."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _end_with_parent(parent: int, folder: str) -> None:
    """Even in the middle of a launch that never returns."""
    if sys.platform == "win32":
        import _winapi  # There, `getppid` goes on giving the id of a parent that has ended.

        handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent)
        _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
    else:
        while os.getppid() == parent:
            time.sleep(_PARENT_POLL_SECONDS)
    _abandon(folder)


def _abandon(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if sys.platform != "win32":
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(1)
