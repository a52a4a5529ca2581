"""The entry point: pick the command, run it, and turn errors into exit statuses."""

import argparse
import errno
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from launchcfg import __version__
from launchcfg.model.errors import (
    DeviceUnavailableError,
    InputError,
    LaunchcfgError,
    LaunchcfgWarning,
    NoLegalLaunchError,
)
from launchcfg.reports.terminal import printable_lines

COMMANDS = {
    "devices": "list the attached devices, or the products that can be named",
    "inspect": "list a file's kernels with their registers, shared memory and occupancy",
    "occupancy": "show a kernel's occupancy at each block size, and what limits it",
    "suggest": "pick the block and grid for n elements, without launching anything",
    "sweep": "time every sensible block size on an attached device",
    "profile": "find the launches of an unmodified program that are worth changing",
    "run": "run a program with a profile's faster launches, with no rebuild",
    "report": "show saved sweeps or a profile again, as text or an offline page",
    "check": "fail if a kernel has low occupancy, uses scratch or has got worse",
    "cache": "list, clear or locate the stored results",
}

_EXIT_STATUSES = {NoLegalLaunchError: 1, InputError: 2, DeviceUnavailableError: 3}
_INTERRUPTED = 130
_PIPE_CLOSED = 141


class _Formatter(argparse.HelpFormatter):
    def _fill_text(self, text: str, width: int, indent: str) -> str:
        """An indented line is a command to copy, and so is not wrapped."""
        fill = super()._fill_text
        return "\n".join(
            line if line.startswith(" ") else fill(line, width, indent) for line in text.split("\n")
        )


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    # With standard output closed, a script wants only the exit status.
    sys.stdout = sys.stdout or io.StringIO()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A kernel's name need not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", LaunchcfgWarning)
            warnings.showwarning = _show_warning
            args = _parser(words).parse_args(words)
            status: int = args.run(args)
        sys.stdout.flush()
    except LaunchcfgError as error:
        print(f"launchcfg: {printable_lines(str(error))}", file=sys.stderr)
        return next((code for kind, code in _EXIT_STATUSES.items() if isinstance(error, kind)), 1)
    except MemoryError:
        print("launchcfg: there is not enough memory for this input", file=sys.stderr)
        return _EXIT_STATUSES[InputError]
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        _discard_output()  # `| head` has seen enough.
        return _PIPE_CLOSED
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        print(f"launchcfg: cannot write: {error.strerror}", file=sys.stderr)
        _discard_output()
        return _EXIT_STATUSES[InputError]
    return status


def _discard_output() -> None:
    """Python would complain when it flushes again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _parser(words: list[str]) -> argparse.ArgumentParser:
    # No abbreviations: a flag added later would break the scripts that came to rely on one.
    parser = _Parser(
        prog="launchcfg",
        description="Pick GPU launch sizes. Start with profile if you have a program, with suggest "
        "if you have a kernel, and with sweep if you can also run it.",
        epilog="Example:\n  launchcfg profile --confirm -- ./app\n\n"
        "`launchcfg COMMAND --help` describes a command.",
        formatter_class=_Formatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"launchcfg {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name,
            help=summary,
            description=f"{summary.capitalize()}.",
            formatter_class=_Formatter,
            allow_abbrev=False,
        )
        # Only the command that runs is imported: some need NumPy or a driver.
        if words[:1] == [name]:
            module = importlib.import_module(f"launchcfg.cli.{name}_command")
            module.add_arguments(command)
            command.add_argument("--json", action="store_true", help="print one JSON document")
            command.set_defaults(run=module.run)
    return parser


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"launchcfg: warning: {printable_lines(str(message))}", file=sys.stderr)
