"""`launchcfg report` of a profile: our own folder, or rocprofv3's files."""

import argparse
import glob
import json
import os
from typing import Any

from launchcfg.model.errors import InputError
from launchcfg.profiling.result import RESULT_NAME, ProfileResult
from launchcfg.profiling.rocprof_files import CSV_ENDINGS, is_rocprof_file
from launchcfg.reports.profile_document import is_profile_document, load_profile, profile_document
from launchcfg.reports.profile_text import profile_csv, profile_text


def is_profile(path: str) -> bool:
    return _is_ours(path) or bool(_rocprof_files(path))


def profile_report(args: argparse.Namespace, form: str) -> tuple[str, dict[str, Any]]:
    """The report in that form, and the profile's JSON fields."""
    result = _read(args)
    if form == "t4":
        raise InputError("a T4 file holds a sweep, not a profile: use --csv or --json")
    if form == "html":
        from launchcfg.reports.profile_page import profile_page

        text = profile_page(result)
    else:
        text = profile_csv(result) if form == "csv" else profile_text(result) + "\n"
    return text, json.loads(profile_document(result))


def _read(args: argparse.Namespace) -> ProfileResult:
    if len(args.files) == 1 and _is_ours(args.files[0]):
        if args.device is not None:
            raise InputError(f"-d is not for {args.files[0]}, which names its own device")
        return load_profile(args.files[0])
    from launchcfg.cli.inputs import named_device
    from launchcfg.profiling.rocprof import read_rocprof

    found = [_rocprof_files(path) for path in args.files]
    if not all(found):
        raise InputError("a report takes one profile, or rocprofv3's files of one run, alone")
    return read_rocprof([file for files in found for file in files], named_device(args))


def _is_ours(path: str) -> bool:
    if os.path.isdir(path):
        return any(os.path.exists(os.path.join(path, each)) for each in (RESULT_NAME, "snapshots"))
    return os.path.isfile(path) and is_profile_document(path)


def _rocprof_files(path: str) -> list[str]:
    """rocprofv3 writes into a folder for each host, and one for each pass of its counters."""
    if not os.path.isdir(path):
        return [path] if os.path.isfile(path) and is_rocprof_file(path) else []
    for endings in (CSV_ENDINGS[:2], ("results.json",)):
        patterns = [f"{'*/' * depth}*{ending}" for depth in range(3) for ending in endings]
        names = sorted(name for each in patterns for name in glob.glob(each, root_dir=path))
        if found := [*filter(is_rocprof_file, (os.path.join(path, name) for name in names))]:
            return found
    return []
