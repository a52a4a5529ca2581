"""Where a sweep's launches run: a process that can be replaced after a crash or a hang.

It is a fresh interpreter and not `multiprocessing`, which would run the caller's script again.
"""

import contextlib
import dataclasses
import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import IO, TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from launchcfg.model.code import Source
from launchcfg.model.device import Device
from launchcfg.model.errors import DeviceUnavailableError, LaunchcfgError
from launchcfg.model.kernel import Kernel
from launchcfg.runtimes.attached import device_at
from launchcfg.runtimes.protocol import DriverError, LaunchRefusedError
from launchcfg.worker.messages import GREETING, Job, LaunchSpec, TrialFailedError

if TYPE_CHECKING:  # It needs NumPy, which is imported while the worker starts.
    from launchcfg.worker.launcher import Launcher

_Arguments = ParamSpec("_Arguments")
_Answer = TypeVar("_Answer")

# For all that is not a launch: starting a driver, compiling, copying.
_PATIENCE_SECONDS = 600.0
_LEAST_WAIT_STEPS = 10
_RETRIES = 2

_LOG_TAIL_BYTES = 2000
_START = (
    "import sys; parent, folder, runtimes, *sys.path[:] = sys.argv[1:]; "
    "from launchcfg.worker.server import serve; serve(int(parent), folder, runtimes.split())"
)


class CompilerLostError(DeviceUnavailableError):
    """An OpenCL driver crashed or hung on one source. A new worker may build others."""


class Worker(ABC):
    """Runs functions of a `Launcher`, wherever that is."""

    device: Device
    folder: str
    """For the files that the sweep and the launcher share."""
    is_isolated: bool
    """Whether it is another process, which a crash or a hang can be allowed to cost."""

    @abstractmethod
    def assign(self, job: Job) -> None:
        """Errors here and in `extend` are the sweep's own, and not one trial's."""

    @abstractmethod
    def extend(self, specs: tuple[LaunchSpec, ...]) -> None:
        """Add launches to the job, over the buffers that it has."""

    def call(
        self,
        function: "Callable[Concatenate[Launcher, _Arguments], _Answer]",
        *arguments: _Arguments.args,
        **keywords: _Arguments.kwargs,
    ) -> _Answer:
        """As in `call(Launcher.check, 0)`. Whatever a launch can cause is a `TrialFailedError`."""
        try:
            answer: _Answer = self._call(function, arguments, keywords)
        except LaunchRefusedError as error:
            raise TrialFailedError("refused", str(error)) from None
        except DriverError as error:
            self._discard()
            raise TrialFailedError("crashed", str(error)) from None
        except TrialFailedError as failure:
            if failure.spoils_worker:
                self._discard()
            raise
        return answer

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _call(self, function: Callable[..., Any], arguments: Any, keywords: Any) -> Any: ...

    @abstractmethod
    def _discard(self) -> None:
        """Never trust the device's present state again."""


def retried(attempt: Callable[[], _Answer]) -> _Answer:
    """For a launch that has passed its check: its failure may be a pause or a lost worker."""
    for _ in range(_RETRIES):
        with contextlib.suppress(TrialFailedError):
            return attempt()
    return attempt()


class ProcessWorker(Worker):
    is_isolated = True

    def __init__(self, runtimes: Sequence[str], folder: str, timeout_seconds: float) -> None:
        """Start the process. Its drivers start while the caller does other work."""
        self.folder = folder
        self._log_path = os.path.join(folder, "worker.log")
        self._timeout_seconds = timeout_seconds
        self._process: subprocess.Popen[bytes] | None = None
        self._has_job = False
        self._start(runtimes)

    def devices(self) -> tuple[list[Device], dict[str, str]]:
        """As `attached_devices`. Call it once, first."""
        found: tuple[list[Device], dict[str, str]] = self._setting_up(self._receive)
        return found

    def open(self, device: Device, *, on_first_use: bool = False) -> None:
        """This too goes on while the caller does other work, unless it is put off."""
        self.device = device
        self._is_put_off = on_first_use
        if not on_first_use:
            self._send(device)
            self._is_opening = True

    def assign(self, job: Job) -> None:
        from launchcfg.worker.launcher import Launcher

        self._job = job
        self._when_open(Launcher.assign, job)
        self._has_job = True

    def extend(self, specs: tuple[LaunchSpec, ...]) -> None:
        from launchcfg.worker.launcher import Launcher

        if self._has_job:
            self._when_open(Launcher.extend, specs)
        self._job = dataclasses.replace(self._job, specs=self._job.specs + specs)

    def build(self, source: Source) -> list[Kernel]:
        """Have an OpenCL driver build a source there, so that it is never loaded here too."""
        from launchcfg.worker.launcher import Launcher

        self._be_open()
        self._send((Launcher.build, (source,), {}))
        try:
            kernels: list[Kernel] = self._receive()
        except TrialFailedError as failure:
            self._discard()
            raise CompilerLostError(f"while the driver compiled it, {failure.reason}") from None
        return kernels

    def close(self) -> None:
        self._discard()

    def _when_open(self, function: "Callable[[Launcher, Any], None]", argument: Any) -> None:
        self._be_open()
        self._send((function, (argument,), {}))
        self._setting_up(self._receive)

    def _be_open(self) -> None:
        if self._process is None:
            assert self.device.address is not None and self.device.runtime is not None
            self._start([self.device.runtime])
            device_at(self.device.address, *self.devices())
            self.open(self.device)
        if self._is_put_off:
            self.open(self.device)
        if self._is_opening:
            self._setting_up(self._receive)
            self._is_opening = False

    def _call(self, function: Callable[..., Any], arguments: Any, keywords: Any) -> Any:
        if not self._has_job:
            try:
                self.assign(self._job)
            except LaunchcfgError as error:
                reason = f"the device did not recover from an earlier trial: {error}"
                raise TrialFailedError("crashed", reason, spoils_worker=True) from None
        self._send((function, arguments, keywords))
        return self._receive()

    def _discard(self) -> None:
        process, self._process, self._has_job = self._process, None, False
        if process is None:
            return
        if sys.platform != "win32":
            # With its children: a driver may be running a linker.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()
        with contextlib.suppress(OSError):
            assert process.stdin is not None
            process.stdin.close()

    def _start(self, runtimes: Sequence[str]) -> None:
        arguments = [str(os.getpid()), self.folder, " ".join(runtimes), *map(str, sys.path)]
        # Blocking launches would put the host's overhead into every time.
        overrides = {"OPENBLAS_NUM_THREADS": "1", "CUDA_LAUNCH_BLOCKING": "0"}
        try:
            with open(self._log_path, "wb") as log:
                # In a session of its own, Ctrl-C reaches only the sweep.
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", _START, *arguments],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env={**os.environ, **overrides, "TMPDIR": self.folder},
                    start_new_session=True,
                )
        except OSError as error:
            raise DeviceUnavailableError(f"the worker process cannot start: {error}") from None
        self._answers: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        relay = self._process.stdout, self._answers
        threading.Thread(target=_relay, args=relay, daemon=True).start()

    def _send(self, message: object) -> None:
        assert self._process is not None and self._process.stdin is not None
        # If it has died, `_receive` finds out and says why.
        with contextlib.suppress(OSError):
            self._process.stdin.write(pickle.dumps(message))
            self._process.stdin.flush()

    def _receive(self) -> Any:
        launching = False
        while True:
            limit = self._timeout_seconds if launching else _PATIENCE_SECONDS
            kind, value = self._next_answer(limit)
            if kind == "result":
                return value
            if kind == "error":
                raise value
            if kind == "ended":
                raise self._death()
            if kind == "late":
                what = "the launch" if launching else "the driver"
                reason = f"{what} did not finish within {limit:g} s"
                raise TrialFailedError("timeout", reason, spoils_worker=True)
            launching = value

    def _next_answer(self, limit_seconds: float) -> tuple[str, Any]:
        # Counting steps and not seconds keeps a pause (Ctrl-Z) from being held against a launch.
        steps = max(_LEAST_WAIT_STEPS, math.ceil(limit_seconds))
        for _ in range(steps):
            with contextlib.suppress(queue.Empty):
                return self._answers.get(timeout=limit_seconds / steps)
        return "late", None

    def _setting_up(self, step: Callable[[], Any]) -> Any:
        try:
            return step()
        except TrialFailedError as failure:
            self._discard()
            raise DeviceUnavailableError(f"before any launch, {failure.reason}") from None

    def _death(self) -> TrialFailedError:
        process = self._process
        assert process is not None
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(1)
        self._discard()
        status = process.returncode
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        last_words = []
        with contextlib.suppress(OSError), open(self._log_path, "rb") as log:
            log.seek(max(0, os.path.getsize(self._log_path) - _LOG_TAIL_BYTES))
            last_words = log.read().decode(errors="replace").strip().splitlines()[-1:]
        reason = ": ".join([f"the worker process died ({cause})", *last_words])
        was_killed = sys.platform != "win32" and -status in (signal.SIGKILL, signal.SIGHUP)
        return TrialFailedError("crashed", reason, spoils_worker=True, was_killed=was_killed)


class LocalWorker(Worker):
    """Launches a function that only this process has loaded. Nothing here survives a fault."""

    is_isolated = False

    def __init__(self, device: Device, handle: tuple[str, int], folder: str) -> None:
        from launchcfg.worker.launcher import Launcher

        self.device, self.folder = device, folder
        self._launcher = Launcher(device, lambda _: None, handle)
        self._is_sound = True

    def assign(self, job: Job) -> None:
        self._launcher.assign(job)

    def extend(self, specs: tuple[LaunchSpec, ...]) -> None:
        self._launcher.extend(specs)

    def close(self) -> None:
        self._launcher.session.close()

    def _call(self, function: Callable[..., Any], arguments: Any, keywords: Any) -> Any:
        if not self._is_sound:
            raise TrialFailedError("refused", "not tried: an earlier launch damaged this process")
        return function(self._launcher, *arguments, **keywords)

    def _discard(self) -> None:
        self._is_sound = False


def _relay(pipe: IO[bytes], answers: "queue.SimpleQueue[tuple[str, Any]]") -> None:
    """A thread reads, since a pipe cannot be read with a time-out on every platform."""
    with pipe:
        try:
            next(line for line in pipe if line.endswith(GREETING))
            while True:
                answers.put(pickle.load(pipe))
        except Exception:  # A dying process can leave any bytes in the pipe.
            answers.put(("ended", None))
