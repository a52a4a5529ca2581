"""One compilation: a private folder with the source in it, and the processes that work there."""

import contextlib
import math
import os
import re
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from launchcfg.binaries.text import text_bytes
from launchcfg.compilers.flags import Flags, directive_for, parse_flags
from launchcfg.model.code import Source
from launchcfg.model.errors import DeviceUnavailableError, InputError

_SUFFIXES = {"cuda": ".cu", "hip": ".hip", "opencl": ".cl", "ptx": ".ptx", "spirv": ".spv"}

# nvcc passes its arguments through a shell and splits them at commas, and ocloc splits them at
# spaces. Any other folder is reached through a link.
_PLAIN_WORD = re.compile(r"[\w./:=+-]+" if os.name == "posix" else r".+", re.ASCII)

# The macros that a compiler's own headers look at, which it reads before the source. All others
# are defined in the source: on the command line, `-DT=float` breaks hiprtc's templates.
_SETTING = re.compile(r"-[DU](NDEBUG|(_|CUDA_|HIP_)\w+)(=\w*)?", re.ASCII)

_POLL_SECONDS = 0.25


class CompilerFailedError(Exception):
    """A compiler gave no binary. The message is its log."""


@dataclass(frozen=True)
class Job:
    """A source file laid out in a folder that is removed afterwards."""

    source: Source
    target: str
    folder: Path
    file: Path
    flags: Flags
    timeout_seconds: float
    is_abandoned: Callable[[], bool] = lambda: False

    @property
    def output(self) -> Path:
        return self.folder / "kernel.bin"

    def preprocessor_flags(self) -> list[str]:
        """`-I`, and the `-D` and `-U` that are not in the file, as words for any compiler."""
        macros = [word for word in self.flags.macros if _SETTING.fullmatch(word)]
        return macros + [self.include_flag(folder) for folder in self.flags.folders]

    def include_flag(self, folder: str | Path) -> str:
        if _PLAIN_WORD.fullmatch(str(folder)):
            return f"-I{folder}"
        link = f"include{len(os.listdir(self.folder))}"
        (self.folder / link).symlink_to(folder)
        return f"-I{link}"

    def offer_headers(self, headers: Mapping[str, str]) -> str:
        """Write these headers, by name, and give the flag that finds them."""
        root = self.folder / "headers"
        for folder in {(root / name).parent for name in headers}:
            folder.mkdir(parents=True, exist_ok=True)
        for name, text in headers.items():
            (root / name).write_bytes(text.encode())
        return self.include_flag(root)

    def run(self, *command: str | Path, environment: Mapping[str, str] | None = None) -> bytes:
        """Run a command that writes `output`, and give those bytes."""
        self.output.unlink(missing_ok=True)
        status, log = self._wait_for([str(word) for word in command], environment or {})
        if status == 0 and self.output.exists():
            return self.output.read_bytes()
        if status < 0:
            log += f"\nThe compiler crashed ({signal.strsignal(-status)})."
        log = log.replace(str(self.file), label_of(self.source))
        log = re.sub(r"(?m)^Command was: .*", "", log.replace(f"{self.folder}{os.sep}", ""))
        raise CompilerFailedError(log.strip() or f"It ended with status {status} and no output.")

    def _wait_for(self, command: Sequence[str], environment: Mapping[str, str]) -> tuple[int, str]:
        try:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env={**os.environ, "TMPDIR": str(self.folder), **environment},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            raise CompilerFailedError(f"cannot start {command[0]}: {error.strerror}") from None
        with process:
            try:
                log = self._log_of(process)
            finally:
                if process.returncode is None:
                    _kill_with_children(process)
        return process.returncode, log.decode(errors="replace")

    def _log_of(self, process: "subprocess.Popen[bytes]") -> bytes:
        what = f"compiling {label_of(self.source)} for {self.target}"
        for _ in range(math.ceil(self.timeout_seconds / _POLL_SECONDS)):
            if self.is_abandoned():
                raise InputError(f"{what} was abandoned")
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=_POLL_SECONDS)[0]
        raise InputError(
            f"{what} took more than the limit of {self.timeout_seconds:g} s: compile it yourself "
            "and give the binary"
        )


@dataclass(frozen=True)
class Compiler:
    """One installed way from a language to a binary."""

    name: str
    build: Callable[[Job], bytes]
    files: tuple[str, ...]
    """Its programs and libraries, which change when it is upgraded."""
    note: str | None = None
    """Why its figures may differ from those of the vendor's own compiler."""
    cuda_major: Callable[[], int | None] = lambda: None
    """Finds the major release of CUDA that it belongs to."""


def label_of(source: Source) -> str:
    return source.path or f"kernel{_SUFFIXES[source.language]}"


@contextlib.contextmanager
def laid_out(source: Source, target: str, timeout_seconds: float) -> Iterator[Job]:
    home = Path(source.path).absolute().parent if source.path else None
    flags = parse_flags(source.options, home)
    with contextlib.ExitStack() as stack:
        try:
            folder = Path(stack.enter_context(TemporaryDirectory("", "launchcfg-", _plain_root())))
            # As deep as the original, or `#include "../x.h"` would look in the shared /tmp first.
            nest = folder.joinpath(*"_" * len(home.parts if home else ()))
            nest.mkdir(parents=True, exist_ok=True)
            file = nest / f"kernel{_SUFFIXES[source.language]}"
            file.write_bytes(_prepared_content(source, flags))
        except OSError as error:
            raise DeviceUnavailableError(
                f"compiling needs a temporary folder (set TMPDIR): {error}"
            ) from None
        yield Job(source, target, folder, file, flags, timeout_seconds)


def _plain_root() -> str:
    """A link is no help if the path to it has a space too, and PoCL takes no quoting."""
    usual = gettempdir()
    return usual if _PLAIN_WORD.fullmatch(usual) or not os.access("/tmp", os.W_OK) else "/tmp"


def _prepared_content(source: Source, flags: Flags) -> bytes:
    """What a compiler is given: the source, with its own name and line numbers for messages."""
    if source.language == "spirv":
        return source.content
    if source.language == "ptx":
        return text_bytes(source.content)
    lines = [directive_for(word) for word in flags.macros if not _SETTING.fullmatch(word)]
    lines += [f'#include "{file}"\n' for file in flags.first_files]
    label = re.sub(r'["\\\x00-\x1f]', "_", label_of(source))
    lines.append(f'#line 1 "{label}"\n')
    return "".join(lines).encode(errors="replace") + text_bytes(source.content) + b"\n"


def _kill_with_children(process: "subprocess.Popen[bytes]") -> None:
    if os.name == "posix":
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
