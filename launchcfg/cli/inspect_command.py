"""`launchcfg inspect`."""

import argparse
import sys
from collections.abc import Callable

from launchcfg.cli.inputs import named_device
from launchcfg.cli.listing import Listing, add_listing_arguments, listing_of
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.model.printable import printable
from launchcfg.reports import phrases
from launchcfg.reports.build_names import distinct_names
from launchcfg.reports.kernel_list import NamedBuild, list_footer, list_text
from launchcfg.reports.kernel_records import kernels_csv, kernels_document
from launchcfg.reports.terminal import labelled
from launchcfg.sizing.survey import Surveyed

_MAX_WARNINGS = 10

# The worst comes first: the lowest occupancy, and the most of a resource.
_FIGURES: dict[str, tuple[int, Callable[[Surveyed], float | None]]] = {
    "occupancy": (1, lambda build: build.occupancy.fraction if build.occupancy else None),
    "registers": (-1, lambda build: build.kernel.registers),
    "scratch": (-1, lambda build: build.kernel.scratch_bytes),
    "shared": (
        -1,
        lambda build: (
            None
            if build.kernel.shared_bytes is None
            else build.kernel.shared_bytes + (build.kernel.dynamic_shared_bytes or 0)
        ),
    ),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_listing_arguments(parser)
    parser.add_argument(
        "--sort",
        choices=(*_FIGURES, "name"),
        help="put the lowest occupancy or the highest use of a resource first, or sort by name",
    )
    parser.add_argument("--reverse", action="store_true", help="reverse the order of --sort")
    parser.add_argument("--csv", action="store_true", help="print one CSV row for each build")
    parser.epilog = "Example:\n  launchcfg inspect libapp.so -d h100 -k 'gemm*' --sort registers"


def run(args: argparse.Namespace) -> int:
    if args.csv and args.json:
        raise InputError("give either --csv or --json")
    if args.reverse and not args.sort:
        raise InputError("--reverse needs an order: add --sort")
    device = named_device(args)
    listing = listing_of(args.file, args, device)
    names = distinct_names([build.kernel for build in listing.builds])
    builds = _ordered(list(zip(names, listing.builds, strict=True)), args.sort, args.reverse)
    if args.json:
        fields = {"file": listing.label, "device": device, "problems": listing.problems}
        print(
            kernels_document(fields, (build for _, build in builds), reads_code=len({*names}) == 1)
        )
    elif args.csv:
        sys.stdout.write(kernels_csv(build for _, build in builds))
    else:
        print(_text(listing, builds, device))
    _warn(listing.problems)
    return 0


def _ordered(builds: list[NamedBuild], order: str | None, reverse: bool) -> list[NamedBuild]:
    """A function's builds stay together where the order allows. Unknown figures come last."""
    first_seen: dict[str, int] = {}
    builds = sorted(builds, key=lambda each: first_seen.setdefault(each[0], len(first_seen)))
    if order == "name":
        builds.sort(key=lambda each: each[0].lower(), reverse=reverse)
    elif order is not None:
        sign, figure_of = _FIGURES[order]

        def rank(named: NamedBuild) -> tuple[bool, float]:
            figure = figure_of(named[1])
            return figure is None, (-sign if reverse else sign) * (figure or 0)

        builds.sort(key=rank)
    return builds


def _text(listing: Listing, builds: list[NamedBuild], device: Device | None) -> str:
    if not builds:
        return f"{printable(listing.label)} has no kernels"
    if len({name for name, _ in builds}) == 1:
        from launchcfg.reports.kernel_detail import detail_text

        return detail_text([build for _, build in builds])
    head = [labelled([("device", phrases.device_title(device))])] if device else []
    return "\n\n".join((*head, list_text(builds), list_footer(builds)))


def _warn(problems: list[str]) -> None:
    """After the listing, which would scroll them away."""
    sys.stdout.flush()
    unshown = len(problems) - _MAX_WARNINGS
    more = [f"{unshown:,} more entries could not be read (--json lists all)"] if unshown > 0 else []
    for problem in problems[:_MAX_WARNINGS] + more:
        print(f"launchcfg: warning: {printable(problem)}", file=sys.stderr)
