"""`launchcfg run`."""

import argparse

from launchcfg.cli.profile_command import STANDARD_ERROR, announce, command_words
from launchcfg.model.errors import InputError
from launchcfg.profiling.applying import apply_winners
from launchcfg.profiling.program import Program
from launchcfg.reports.documents import document
from launchcfg.reports.profile_document import load_profile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "launchcfg run [--json] FOLDER -- COMMAND ..."
    parser.epilog = (
        "A launch is changed only if its code, block, grid and shared memory are those of one that "
        "the profile checked.\n\n"
        "Example:\n  launchcfg run app-profile -- ./app input.dat"
    )
    parser.add_argument(
        "folder", metavar="FOLDER", help="a profile that `launchcfg profile -o` saved"
    )
    parser.add_argument("command", nargs=argparse.REMAINDER, help="the program and its arguments")


def run(args: argparse.Namespace) -> int:
    # After the folder, the parser takes everything for the command.
    is_json = args.json or args.command[:1] == ["--json"]
    command = command_words(args.command[args.command[:1] == ["--json"] :])
    if not command:
        raise InputError("name the folder and the program: `launchcfg run FOLDER -- ./app`")
    result = load_profile(args.folder)
    applied = apply_winners(Program(command, stdout=STANDARD_ERROR if is_json else None), result)
    for text in applied.warnings:
        announce(f"warning: {text}")
    if is_json:
        changed = [
            {
                "kernel": each.kernel,
                "threads": each.threads,
                "best": each.best and each.best.threads,
            }
            for each in applied.changed
        ]
        print(document("run", {"exit_status": applied.exit_status, "changed": changed}))
    return applied.exit_status
