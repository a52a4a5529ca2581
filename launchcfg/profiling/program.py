"""One run of the user's program with the tracer in it."""

import os
import shlex
import struct
import sys
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from launchcfg.model.errors import DeviceUnavailableError, InputError
from launchcfg.profiling.process import Ending, RepeatedInput, run_process
from launchcfg.profiling.trace import Trace, read_trace
from launchcfg.profiling.tracer_build import tracer_library
from launchcfg.runtimes.cupti import cupti_libraries

_ERROR = struct.Struct("i")
_INJECTION = "CUDA_INJECTION64_PATH"


@dataclass(frozen=True)
class Run:
    ending: Ending
    trace: Trace
    write_error: str | None
    """Why the tracer could not write all that it had."""


class Program:
    def __init__(
        self, command: Any, *, stdin: RepeatedInput | None = None, stdout: int | None = None
    ) -> None:
        """Without `stdin` and `stdout`, the program has this process's own."""
        if sys.platform != "linux":
            raise DeviceUnavailableError("a program can be profiled only on Linux")
        self.command = _words(command)
        self._stdin = stdin
        self._stdout = stdout
        if other := os.environ.get(_INJECTION):
            raise InputError(
                f"another profiler is attached ({_INJECTION} is {other}), and CUDA takes only "
                "one: run launchcfg outside it"
            )

    def run(
        self,
        rules: Iterable[str] = (),
        *,
        data_folder: Path | None = None,
        data_limit_bytes: int = 0,
        log: int | None = None,
        timeout_seconds: float | None = None,
    ) -> Run:
        """Launches are timed if there is a `data_folder`. A `log` takes the program's output."""
        with tempfile.TemporaryDirectory(prefix="launchcfg-", ignore_cleanup_errors=True) as name:
            folder = Path(name)
            (folder / "rules").write_bytes(os.fsencode("".join(rules)))
            (folder / "error").write_bytes(_ERROR.pack(0))
            environment = _environment(folder)
            if data_folder is not None:
                environment["LAUNCHCFG_TRACE_DATA"] = str(data_folder.absolute())
                environment["LAUNCHCFG_TRACE_LIMIT"] = str(data_limit_bytes)
            with self._stdin.opened() if self._stdin else nullcontext() as stdin:
                ending = run_process(
                    self.command,
                    environment,
                    stdin=stdin,
                    stdout=self._stdout if log is None else log,
                    stderr=log,
                    timeout_seconds=timeout_seconds,
                )
            (number,) = _ERROR.unpack((folder / "error").read_bytes())
            return Run(ending, read_trace(folder), os.strerror(number) if number else None)


def _words(command: Any) -> tuple[str, ...]:
    """Text is split as a shell would split it, but no shell runs it."""
    try:
        listed: Sequence[Any] = shlex.split(command) if isinstance(command, str) else command
        words = tuple(map(os.fsdecode, [listed] if isinstance(listed, os.PathLike) else listed))
    except (TypeError, ValueError):
        words = ()
    if not words or any("\0" in word for word in words):
        raise InputError(f"a command is a list of words, like ['./app', '5'], not {command!r:.60}")
    return words


def _environment(folder: Path) -> dict[str, str]:
    library = tracer_library(folder)
    # The loaders split their lists at these characters.
    if any(character in str(library) for character in " :"):
        (folder / "tracer.so").symlink_to(library)
        library = folder / "tracer.so"
    # Settings of an outer profile must not reach an inner one.
    found = {k: v for k, v in os.environ.items() if not k.startswith("LAUNCHCFG_TRACE")}
    additions = {
        "LD_PRELOAD": str(library),
        "OPENCL_LAYERS": str(library),
        # AddressSanitizer would stop a program in which another library is loaded before it.
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }
    for name, value in additions.items():
        found[name] = ":".join(filter(None, (found.get(name), value)))
    return {
        # Otherwise JAX takes most of the device as one allocation, which a snapshot would hold.
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        **found,
        _INJECTION: str(library),
        "LAUNCHCFG_TRACE": str(folder),
        "LAUNCHCFG_TRACE_CUPTI": ":".join(cupti_libraries()),
        # From its cache, pyopencl would give the driver other code in the second run.
        "PYOPENCL_NO_CACHE": "1",
    }
