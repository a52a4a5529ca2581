"""Running the user's program as it would run alone, and with the same input each time."""

import contextlib
import os
import select
import signal
import stat
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any, Self

from launchcfg.model.errors import InputError

_CHUNK_BYTES = 1 << 16
_POLL_SECONDS = 0.05
_SIGNAL_STATUS = 128
# These never end a process, so a status of 128 plus one of them is the program's own choice.
_HARMLESS_SIGNALS = {
    f"SIG{name}" for name in ("CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "WINCH")
}

# A signal to the whole group reaches the program too. If it obeys, no second one is sent.
_FORWARDING_DELAY_SECONDS = 0.25


@dataclass(frozen=True)
class Ending:
    status: int
    """As a shell gives it."""
    seconds: float
    was_interrupted: bool
    """Whether this process was told to stop meanwhile."""
    timed_out: bool

    @property
    def fatal_signal(self) -> str | None:
        """Its name, also where a shell stood between the program and this process."""
        number = self.status - _SIGNAL_STATUS
        name = signal.Signals(number).name if number in list(signal.Signals) else None
        return None if name in _HARMLESS_SIGNALS else name


class RepeatedInput:
    """This process's standard input, from its start, for one run after another.

    A file is rewound. What comes through a pipe is kept as it passes. A terminal is left alone.
    """

    def __init__(self) -> None:
        self._kept: IO[bytes] | None = None
        self._start: int | None = None
        self._why_not_kept: str | None = None
        with contextlib.suppress(OSError):
            mode = os.fstat(0).st_mode
            if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):
                self._kept = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (closed on exit)
            elif stat.S_ISREG(mode):
                self._start = os.lseek(0, 0, os.SEEK_CUR)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._kept is not None:
            self._kept.close()

    @contextlib.contextmanager
    def opened(self) -> Iterator[int | None]:
        """The descriptor to give one run, or `None` for this process's own."""
        if self._why_not_kept:
            raise InputError(
                f"cannot keep the program's input for another run: {self._why_not_kept}. Make room "
                f"in {tempfile.gettempdir()}, or redirect the input from a file"
            )
        if self._start is not None:
            os.lseek(0, self._start, os.SEEK_SET)
        if self._kept is None:
            yield None
            return
        readable, writable = os.pipe()
        has_ended = threading.Event()
        relay = threading.Thread(target=self._relay, args=(self._kept, writable, has_ended))
        relay.start()
        try:
            yield readable
        finally:
            has_ended.set()
            relay.join()
            os.close(readable)

    def _relay(self, kept: IO[bytes], pipe: int, has_ended: threading.Event) -> None:
        os.set_blocking(pipe, False)
        sent_bytes, unkept = 0, b""
        try:
            while not has_ended.is_set():
                if chunk := os.pread(kept.fileno(), _CHUNK_BYTES, sent_bytes):
                    if select.select([], [pipe], [], _POLL_SECONDS)[1]:
                        sent_bytes += os.write(pipe, chunk)
                elif unkept:
                    if select.select([], [pipe], [], _POLL_SECONDS)[1]:
                        unkept = unkept[os.write(pipe, unkept) :]
                elif select.select([0], [], [], _POLL_SECONDS)[0]:
                    if not (chunk := os.read(0, _CHUNK_BYTES)):
                        break
                    unkept = self._keep(kept, chunk)
        finally:
            os.close(pipe)

    def _keep(self, kept: IO[bytes], chunk: bytes) -> bytes:
        """Gives what a full disk did not take, which this run must still get."""
        try:
            while chunk and not self._why_not_kept:
                chunk = chunk[kept.write(chunk) :]
        except OSError as error:
            self._why_not_kept = error.strerror
        return chunk


def run_process(
    command: Sequence[str],
    environment: Mapping[str, str],
    *,
    stdin: int | None = None,
    stdout: int | None = None,
    stderr: int | None = None,
    timeout_seconds: float | None = None,
) -> Ending:
    began = time.monotonic()
    started: list[subprocess.Popen[bytes]] = []
    with _forwarding_signals(started) as received:
        try:
            # What the shell opened for it, as in `<(...)`, stays open.
            process = subprocess.Popen(
                command, env=environment, stdin=stdin, stdout=stdout, stderr=stderr, close_fds=False
            )
        except OSError as error:
            hint = f": write ./{command[0]}" if _is_here_only(command[0]) else ""
            raise InputError(f"cannot run {command[0]}: {error.strerror}{hint}") from None
        started.append(process)
        timed_out = False
        try:
            process.wait(timeout_seconds)
        except subprocess.TimeoutExpired:
            timed_out = True
            process.kill()
        code = process.wait()
    status = code if code >= 0 else _SIGNAL_STATUS - code
    return Ending(status, time.monotonic() - began, bool(received), timed_out)


def _is_here_only(program: str) -> bool:
    return os.sep not in program and os.path.isfile(program)


@contextlib.contextmanager
def _forwarding_signals(started: list["subprocess.Popen[bytes]"]) -> Iterator[list[int]]:
    """Leave it to the program what a signal means. Gives those that ask for an end."""
    ending = signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM
    received: list[int] = []

    def send(number: int) -> None:
        for process in started:
            process.send_signal(number)

    def forward(number: int, _: Any) -> None:
        received.extend([number] * (number in ending))
        if number not in (signal.SIGINT, signal.SIGQUIT) or not _is_in_foreground():
            timer = threading.Timer(_FORWARDING_DELAY_SECONDS, send, [number])
            timer.daemon = True
            timer.start()

    with contextlib.ExitStack() as handlers:
        is_main = threading.current_thread() is threading.main_thread()
        for number in (*ending, signal.SIGUSR1, signal.SIGUSR2) if is_main else ():
            # One that is ignored, as under nohup, must stay so in the program.
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                handlers.callback(signal.signal, number, signal.signal(number, forward))
        yield received


@contextlib.contextmanager
def stopping_as_on_ctrl_c() -> Iterator[list[int]]:
    """So that a hangup or `kill` leaves a result, and no snapshots of the user's data behind.

    Gives the signals that came.
    """
    received: list[int] = []

    def stop(number: int, _: Any) -> None:
        received.append(number)
        if len(received) == 1:  # Another would cut the cleaning up short.
            raise KeyboardInterrupt

    with contextlib.ExitStack() as handlers:
        is_main = threading.current_thread() is threading.main_thread()
        can_catch = is_main and sys.platform == "linux"
        for number in (signal.SIGHUP, signal.SIGTERM) if can_catch else ():
            if signal.getsignal(number) == signal.SIG_DFL:
                handlers.callback(signal.signal, number, signal.signal(number, stop))
        yield received


def _is_in_foreground() -> bool:
    """Then the terminal sends its keys' signals to the program as well."""
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
