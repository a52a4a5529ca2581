"""`launchcfg check`."""

import argparse
import re
import sys

from launchcfg.cli.inputs import named_device
from launchcfg.cli.listing import add_listing_arguments, listing_of
from launchcfg.model.errors import InputError
from launchcfg.model.printable import printable
from launchcfg.reports.check_report import VerdictReport
from launchcfg.reports.documents import document
from launchcfg.sizing.build_checks import check_builds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_listing_arguments(parser)
    group = parser.add_argument_group("the checks (give at least one)")
    group.add_argument(
        "--min-occupancy",
        metavar="F",
        help="fail if a kernel cannot reach this occupancy, written as 0.5 or 50%%",
    )
    group.add_argument(
        "--no-scratch",
        action="store_true",
        help="fail if a kernel has a stack or spills registers",
    )
    group.add_argument(
        "--baseline",
        metavar="OLD",
        help="fail if a kernel has lower occupancy than it has in this older file",
    )
    parser.epilog = (
        "The exit status is 0 if every kernel passes, 1 if one fails, and 2 if one cannot be "
        "checked.\n\n"
        "Example:\n  launchcfg check build/ -d h100 --min-occupancy 50% --no-scratch"
    )


def run(args: argparse.Namespace) -> int:
    floor = None if args.min_occupancy is None else _parse_floor(args.min_occupancy)
    if floor is None and not args.no_scratch and args.baseline is None:
        raise InputError("nothing to check: give --min-occupancy, --no-scratch or --baseline")
    if args.file == args.baseline == "-":
        raise InputError("only one of FILE and --baseline can be standard input")
    device = named_device(args)
    new = listing_of(args.file, args, device, must_be_whole=True)
    if not new.builds:
        raise InputError(new.problems[0] if new.problems else f"{new.label} has no kernels")
    old = None if args.baseline is None else listing_of(args.baseline, args, device, is_old=True)

    verdict = check_builds(
        new.builds,
        floor=floor,
        no_scratch=args.no_scratch,
        baseline=None if old is None else old.builds,
        one_device=device is not None,
    )
    problems = new.problems + (old.problems if old else [])
    if old is not None and not verdict.compared:
        hint = "" if device else ". If their targets differ, name a device that runs both with -d"
        problems.append(f"{new.label} and {old.label} have no build in common{hint}")

    report = VerdictReport(verdict, new.builds, old.builds if old else [], floor, problems)
    if args.json:
        print(document("check", {"file": new.label, "device": device, **report.fields()}))
    else:
        print(report.text())
    sys.stdout.flush()
    for error in report.errors():
        print(f"launchcfg: {printable(error)}", file=sys.stderr)
    return report.status


def _parse_floor(text: str) -> float:
    found = re.fullmatch(r"\s*([0-9]+\.?[0-9]*|\.[0-9]+)\s*(%?)\s*", text)
    if found is None or (floor := float(found[1]) / (100 if found[2] else 1)) > 1:
        raise InputError(
            f"--min-occupancy is a fraction up to 1 or a percentage, such as 0.5 or 50%, not "
            f"{text!r:.40}"
        )
    return floor
