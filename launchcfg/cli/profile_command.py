"""`launchcfg profile`."""

import argparse
import re
import shlex
import sys

from launchcfg.api.profiling import Profile, profiled
from launchcfg.model.errors import InputError
from launchcfg.model.formula import Formula
from launchcfg.model.integers import whole_number
from launchcfg.model.printable import printable
from launchcfg.profiling.process import stopping_as_on_ctrl_c
from launchcfg.reports.profile_document import profile_document
from launchcfg.reports.terminal import paragraph

STANDARD_ERROR = 2

_INTERRUPTED = 130
_SIZE = re.compile(r"(.*?)\s*(?:([KMGT])i?)?B?", re.IGNORECASE | re.DOTALL)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "launchcfg profile [options] -- COMMAND ..."
    parser.epilog = (
        "The program is run twice: once to trace it, and once to take snapshots of its launches. "
        "--confirm adds a third run, and --trace-only leaves just the first. With -o and no "
        "command, the folder's snapshots are replayed again.\n\n"
        "Example:\n  launchcfg profile --confirm -o app-profile -- ./app input.dat"
    )
    parser.add_argument("command", nargs=argparse.REMAINDER, help="the program and its arguments")
    parser.add_argument(
        "-o", "--output", metavar="FOLDER", help="keep the profile, for `run` and `report`"
    )
    parser.add_argument(
        "-k",
        "--kernel",
        dest="kernels",
        action="append",
        metavar="PATTERN",
        help="try only the kernels that match, even if they belong to a library (may be repeated)",
    )
    parser.add_argument("--trace-only", action="store_true", help="list the launches, and try none")
    parser.add_argument("--counters", action="store_true", help="read NVIDIA's hardware counters")
    parser.add_argument(
        "--confirm",
        action="store_true",
        help="run the program with the faster launches, and measure the saving",
    )
    parser.add_argument(
        "--snapshot-limit",
        metavar="SIZE",
        help="limit the snapshots' disk space, as in 500M (default 32G, or half of the free space)",
    )


def run(args: argparse.Namespace) -> int:
    command = command_words(args.command)
    if not command and args.output is None:
        raise InputError("name the program to profile: `launchcfg profile -- ./app`")
    with stopping_as_on_ctrl_c() as signals:
        found = profiled(
            command or None,
            output=args.output,
            kernels=args.kernels,
            trace_only=args.trace_only,
            counters=args.counters,
            confirm=args.confirm,
            snapshot_limit=None if args.snapshot_limit is None else _bytes(args.snapshot_limit),
            stdout=STANDARD_ERROR if args.json else None,
            announce=announce,
        )
    if args.json:
        for text in found.warnings:
            announce(f"warning: {text}")
    print(profile_document(found) if args.json else f"\n{found}{_next_step(found, args.output)}")
    if found.interrupted and not found._program_was_interrupted:
        return 128 + signals[0] if signals else _INTERRUPTED
    return (found.exit_status or 0) if command else 0


def command_words(remainder: list[str]) -> list[str]:
    return remainder[1:] if remainder[:1] == ["--"] else remainder


def announce(text: str) -> None:
    print(f"launchcfg: {printable(text)}", file=sys.stderr, flush=True)


def _bytes(text: str) -> int:
    """`500M`, `2 GiB` or `2^30`. The prefixes are powers of 1024."""
    match = _SIZE.fullmatch(text.strip())
    assert match is not None
    power = " KMGT".index((match[2] or " ").upper())
    size = Formula(match[1], "--snapshot-limit").value() * (1 << 10 * power)
    return whole_number(size // 1, "--snapshot-limit")


def _next_step(found: Profile, folder: str | None) -> str:
    if not found.winners:
        return ""
    if folder is None:
        return "\n\n" + paragraph("With -o FOLDER, `launchcfg run` applies this with no rebuild.")
    line = shlex.join(["launchcfg", "run", folder, "--", *found.command])
    return f"\n\nTo apply this with no rebuild:\n  {printable(line)}"
