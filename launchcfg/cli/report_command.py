"""`launchcfg report`."""

import argparse
import json
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, Literal

from launchcfg.binaries.text import decode_text
from launchcfg.cli import flags
from launchcfg.cli.profile_report import is_profile, profile_report
from launchcfg.model.errors import InputError
from launchcfg.model.printable import printable
from launchcfg.reports.documents import document, public_fields
from launchcfg.reports.exports import result_t4, results_csv
from launchcfg.reports.launch_code import launch_code
from launchcfg.reports.occupancy_curves import (
    Profile,
    profile_over_sizes,
    register_steps,
    shared_steps,
)
from launchcfg.reports.occupancy_text import occupancy_text
from launchcfg.reports.saving import check_output, save_text
from launchcfg.reports.sweep_document import load_result, result_document
from launchcfg.reports.sweep_gains import gain_over, roofline_answer
from launchcfg.reports.sweep_table import sweep_text
from launchcfg.residency.advice import ways_to_raise
from launchcfg.sizing.options import Options
from launchcfg.sweeps.result import Result

# A page has a colour for each, and more curves than this cannot be told apart.
MAX_OVERLAID = 10

_Form = Literal["text", "html", "csv", "t4"]

_SNIFFED_BYTES = 4096
_BINARY_FLAGS = {
    "kernel": "-k",
    "device": "-d",
    "units": "--units",
    "threads": "-t",
    "shared": "--shared",
    "macros": "-D",
    "include_folders": "-I",
    "compiler_flags": "--flag",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        metavar="FILE",
        nargs="+",
        help="results from `sweep -o`, a folder from `profile -o`, rocprofv3's CSV or JSON, or "
        "binaries, whose occupancy is shown. Several results or binaries share one page",
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="REPORT.html",
        help="write a page, or CSV if the name ends in .csv",
    )
    forms = parser.add_mutually_exclusive_group()
    forms.add_argument("--csv", action="store_true", help="export a row for each trial")
    forms.add_argument("--t4", action="store_true", help="export in the T4 results format")
    flags.add_kernel_flags(parser)
    parser.add_argument(
        "-t", "--threads", metavar="SIZE", help="for a binary, the block size to mark"
    )
    parser.add_argument(
        "--shared",
        metavar="BYTES",
        help="for a binary, its dynamic shared memory, such as '8*threads'",
    )
    flags.add_compiler_flags(parser)
    parser.epilog = (
        "Examples:\n"
        "  launchcfg report before.json after.json -o page.html\n"
        "  launchcfg report app-profile"
    )


def run(args: argparse.Namespace) -> int:
    form = _form(args)
    if args.output is not None:
        check_output(args.output, [*args.files, args.device or ""])
    if form == "html" and len(args.files) > MAX_OVERLAID:
        raise InputError(
            f"a page overlays at most {MAX_OVERLAID} files, not {len(args.files)}; --csv takes more"
        )
    if any(map(is_profile, args.files)):
        return _report_profile(args, form)
    if any(_is_result(args, file) for file in args.files):
        results = _results(args)
        text, records = _results_text(results, args.files, form), map(_result_fields, results)
    else:
        profiles, text = _binaries(args, form)
        records = map(_profile_fields, profiles)
    listed = ({"file": file, **each} for file, each in zip(args.files, records, strict=True))
    return _deliver(args, text, lambda: {"results": list(listed)})


def _report_profile(args: argparse.Namespace, form: _Form) -> int:
    if given := [flag for flag in _binary_flags(args) if flag not in ("-d", "--units")]:
        raise InputError(f"{given[0]} is for a binary, and {args.files[0]} is a profile")
    text, fields = profile_report(args, form)
    # A profile's JSON is the same whichever command prints it.
    return _deliver(args, text, lambda: fields)


def _deliver(args: argparse.Namespace, text: str, fields: Callable[[], dict[str, Any]]) -> int:
    if args.output is not None:
        save_text(args.output, text)
    if args.json:
        print(document("report", {**fields(), "output": args.output}))
    elif args.output is None:
        print(text, end="")
    else:
        print(f"wrote {printable(args.output)}", file=sys.stderr)
    return 0


def _form(args: argparse.Namespace) -> _Form:
    if args.csv or args.t4:
        if args.json and args.output is None:
            raise InputError("--json and an export cannot both be printed: add -o FILE")
        return "csv" if args.csv else "t4"
    if args.output is None:
        return "text"
    suffix = os.path.splitext(args.output)[1].lower()
    if suffix in (".json", ".pdf", ".png", ".svg"):
        raise InputError(
            f"{args.output} would hold HTML: name a .html or .csv file, or add --t4 for T4's JSON"
        )
    return "csv" if suffix == ".csv" else "html"


def _is_result(args: argparse.Namespace, file: str) -> bool:
    """By its name or content. A pipe can be read only once, so the flags say what it carries."""
    if file.lower().endswith(".json"):
        return True
    if file == "-" or not os.path.isfile(file):
        return not _binary_flags(args)
    try:
        with open(file, "rb") as opened:
            start = opened.read(_SNIFFED_BYTES)
    except OSError:
        return True
    return not start or decode_text(start).lstrip().startswith("{")


def _binary_flags(args: argparse.Namespace) -> list[str]:
    return [flag for name, flag in _BINARY_FLAGS.items() if getattr(args, name) is not None]


def _results(args: argparse.Namespace) -> list[Result]:
    results = [
        load_result(None if file == "-" else file) for file in args.files if _is_result(args, file)
    ]
    if len(results) < len(args.files):
        other = next(file for file in args.files if not _is_result(args, file))
        raise InputError(
            f"{other} is no sweep result: a report is of results or binaries, not both"
        )
    if given := _binary_flags(args):
        raise InputError(f"{given[0]} is for a binary, and {args.files[0]} is a sweep's result")
    return results


def _results_text(results: Sequence[Result], files: Sequence[str], form: _Form) -> str:
    if form == "html":
        from launchcfg.reports.sweep_page import sweep_page

        return sweep_page(results, _labels(files))
    if form == "csv":
        return results_csv(results)
    if form == "t4":
        if len(results) > 1:
            raise InputError(f"a T4 file holds one sweep, not {len(results)}: export each alone")
        return result_t4(results[0])
    return _each_under_its_file(files, list(map(sweep_text, results)))


def _result_fields(result: Result) -> dict[str, Any]:
    return {
        **json.loads(result_document(result)),
        "gain_over_baseline": gain_over(result, result.baseline),
        "gain_over_suggested": gain_over(result, result.suggested_trial),
        "gain_over_classic": gain_over(result, result.classic),
        "code": launch_code(result),
        "roofline_answer": roofline_answer(result),
    }


def _binaries(args: argparse.Namespace, form: _Form) -> tuple[Sequence[Profile], str]:
    profiles, tables = zip(*(_profile(args, file) for file in args.files), strict=True)
    if form == "html":
        from launchcfg.reports.occupancy_page import occupancy_page

        return profiles, occupancy_page(profiles, _labels(args.files))
    if form != "text":
        raise InputError(f"{args.files[0]} has no times to export: `launchcfg sweep -o` saves some")
    return profiles, _each_under_its_file(args.files, tables)


def _profile(args: argparse.Namespace, file: str) -> tuple[Profile, str]:
    """The file's kernel on the device, and that as terminal text."""
    from launchcfg.cli.inputs import loaded_kernel, named_device, with_device

    shared, marked = flags.parse_shared(args.shared), flags.parse_sizes(args.threads)
    named = named_device(args)
    loaded = loaded_kernel(argparse.Namespace(**vars(args), file=file), named)
    kernel, device, reason = with_device(loaded, named)
    if device.target is None:
        raise InputError(f"{device.name} has no occupancy model: name a GPU with -d")
    options = Options.checked(shared=shared, threads=marked)
    profile, rows = profile_over_sizes(kernel, device, options)
    at = profile.at
    advice = ways_to_raise(kernel, device, at.threads, at.shared_bytes)
    advice = [f"at {at.threads} threads, {line}" for line in advice]
    text = occupancy_text(kernel, reason, rows, None, advice)
    return profile, text


def _profile_fields(profile: Profile) -> dict[str, Any]:
    return {
        "kernel": profile.kernel,
        "device": profile.at.device,
        "threads": profile.at.threads,
        "occupancy": [public_fields(row, without="device") for row in profile.rows],
        "over_registers": register_steps(profile.kernel, profile.at).corners,
        "over_shared_bytes": shared_steps(profile.kernel, profile.at).corners,
    }


def _labels(files: Sequence[str]) -> list[str]:
    """The paths without the folder that they share."""
    paths = [os.path.abspath(file).split(os.sep) for file in files]
    while all(len(path) > 1 and path[0] == paths[0][0] for path in paths):
        paths = [path[1:] for path in paths]
    return ["/".join(path) for path in paths]


def _each_under_its_file(files: Sequence[str], texts: Sequence[str]) -> str:
    if len(texts) > 1:
        texts = [f"== {printable(file)}\n{text}" for file, text in zip(files, texts, strict=True)]
    return "\n\n".join(texts) + "\n"
