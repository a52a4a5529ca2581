"""Where a sweep's launches run: a process that can be replaced after a crash or a hang.

It is a fresh interpreter and not `multiprocessing`, which would run the caller's script again.
"""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import IO, Any

from launchcfg.model.code import Source
from launchcfg.model.device import Device
from launchcfg.model.errors import DeviceUnavailableError, LaunchcfgError
from launchcfg.model.kernel import Kernel
from launchcfg.runtimes.attached import device_at, split_address
from launchcfg.runtimes.protocol import DriverError, LaunchRefusedError
from launchcfg.worker.messages import GREETING, Job, TrialFailedError

# For all that is not a launch: starting a driver, compiling, copying.
_PATIENCE_SECONDS = 600.0

_LOG_TAIL_BYTES = 2000
_START = (
    "import sys; parent, folder, runtimes, *sys.path[:] = sys.argv[1:]; "
    "from launchcfg.worker.server import serve; serve(int(parent), folder, runtimes.split())"
)


class Worker(ABC):
    """Calls the methods of a `Launcher`."""

    handle: tuple[str, int] | None = None
    """As in a `Job`: the caller's function, if the worker is this process."""

    @property
    def is_isolated(self) -> bool:
        return self.handle is None

    @abstractmethod
    def assign(self, job: Job) -> None:
        """Errors here are the sweep's own, and not one trial's."""

    def call(self, method: str, *arguments: Any) -> Any:
        """Raises `TrialFailedError` for whatever a launch can cause."""
        try:
            return self._call(method, arguments)
        except LaunchRefusedError as error:
            raise TrialFailedError("refused", str(error)) from None
        except DriverError as error:
            self._discard()
            raise TrialFailedError("crashed", str(error)) from None
        except TrialFailedError as failure:
            if failure.spoils_worker:
                self._discard()
            raise

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _call(self, method: str, arguments: tuple[Any, ...]) -> Any: ...

    @abstractmethod
    def _discard(self) -> None:
        """Never trust the device's present state again."""


class ProcessWorker(Worker):
    def __init__(self, runtimes: Sequence[str], folder: str, timeout_seconds: float) -> None:
        """Start the process. Its drivers start while the caller does other work."""
        self._folder = folder
        self._log_path = os.path.join(folder, "worker.log")
        self._timeout_seconds = timeout_seconds
        self._process: subprocess.Popen[bytes] | None = None
        self._start(runtimes)

    def devices(self) -> tuple[list[Device], dict[str, str]]:
        """As `attached_devices`. Call it once, first."""
        found: tuple[list[Device], dict[str, str]] = self._setting_up(self._receive)
        return found

    def open(self, device: Device, *, on_first_use: bool = False) -> None:
        """This too goes on while the caller does other work, unless it is put off."""
        self._device = device
        self._is_put_off = on_first_use
        if not on_first_use:
            self._send("open", (device,))
            self._is_opening = True

    def assign(self, job: Job) -> None:
        self._job = job
        self._when_open("assign", job)

    def build(self, source: Source) -> list[Kernel]:
        """Have an OpenCL driver build a source there, so that it is never loaded here too."""
        kernels: list[Kernel] = self._when_open("build", source)
        return kernels

    def close(self) -> None:
        self._discard()

    def _when_open(self, method: str, argument: Any) -> Any:
        if self._process is None:
            assert self._device.address is not None
            self._start([split_address(self._device.address)[0]])
            device_at(self._device.address, *self.devices())
            self.open(self._device)
        if self._is_put_off:
            self.open(self._device)
        if self._is_opening:
            self._setting_up(self._receive)
            self._is_opening = False
        self._send(method, (argument,))
        return self._setting_up(self._receive)

    def _call(self, method: str, arguments: tuple[Any, ...]) -> Any:
        if self._process is None:
            try:
                self.assign(self._job)
            except LaunchcfgError as error:
                reason = f"the device did not recover from an earlier trial: {error}"
                raise TrialFailedError("crashed", reason, spoils_worker=True) from None
        self._send(method, arguments)
        return self._receive()

    def _discard(self) -> None:
        process, self._process = self._process, None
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
        arguments = [str(os.getpid()), self._folder, " ".join(runtimes), *map(str, sys.path)]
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
                    env={**os.environ, **overrides, "TMPDIR": self._folder},
                    start_new_session=True,
                )
        except OSError as error:
            raise DeviceUnavailableError(f"the worker process cannot start: {error}") from None
        self._answers: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        relay = self._process.stdout, self._answers
        threading.Thread(target=_relay, args=relay, daemon=True).start()

    def _send(self, method: str, arguments: tuple[Any, ...]) -> None:
        assert self._process is not None and self._process.stdin is not None
        # If it has died, `_receive` finds out and says why.
        with contextlib.suppress(OSError):
            self._process.stdin.write(pickle.dumps((method, arguments)))
            self._process.stdin.flush()

    def _receive(self) -> Any:
        launching = False
        while True:
            limit = self._timeout_seconds if launching else _PATIENCE_SECONDS
            try:
                kind, value = self._answers.get(timeout=limit)
            except queue.Empty:
                what = "the launch" if launching else "the driver"
                reason = f"{what} did not finish within {limit:g} s"
                raise TrialFailedError("timeout", reason, spoils_worker=True) from None
            if kind == "result":
                return value
            if kind == "error":
                raise value
            if kind == "ended":
                raise TrialFailedError("crashed", self._cause_of_death(), spoils_worker=True)
            launching = value

    def _setting_up(self, step: Callable[[], Any]) -> Any:
        try:
            return step()
        except TrialFailedError as failure:
            self._discard()
            raise DeviceUnavailableError(f"before any launch, {failure.reason}") from None

    def _cause_of_death(self) -> str:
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
        return ": ".join([f"the worker process died ({cause})", *last_words])


class LocalWorker(Worker):
    """Launches a function that only this process has loaded. Nothing here survives a fault."""

    def __init__(self, device: Device, handle: tuple[str, int]) -> None:
        from launchcfg.worker.launcher import Launcher

        self._launcher = Launcher(device, lambda _: None)
        self.handle = handle
        self._is_sound = True

    def assign(self, job: Job) -> None:
        self._launcher.assign(job)

    def close(self) -> None:
        self._launcher.close()

    def _call(self, method: str, arguments: tuple[Any, ...]) -> Any:
        if not self._is_sound:
            raise TrialFailedError("refused", "not tried: an earlier launch damaged this process")
        return getattr(self._launcher, method)(*arguments)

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
