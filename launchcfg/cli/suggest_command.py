"""`launchcfg suggest`."""

import argparse
import dataclasses
from typing import Any

from launchcfg.api.explaining import explain
from launchcfg.cli import flags
from launchcfg.cli.inputs import loaded_kernel, named_device, with_device
from launchcfg.model.explanation import Explanation
from launchcfg.reports.documents import document, launch_fields, public_fields
from launchcfg.reports.suggestion_text import explanation_text, suggestion_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a binary, a library, a build log or source")
    parser.add_argument(
        "-n", required=True, help="the number of elements, such as 1048576, 1M, 2^20 or 1920x1080"
    )
    flags.add_kernel_flags(parser)
    parser.add_argument(
        "--explain", action="store_true", help="also show the reasons, and the next best launches"
    )
    parser.add_argument(
        "--tuned",
        action=argparse.BooleanOptionalAction,
        help="use the winner that a sweep has stored, if there is one",
    )
    flags.add_option_flags(parser)
    flags.add_compiler_flags(parser)
    parser.epilog = (
        "Examples:\n"
        "  launchcfg suggest app -k saxpy -n 1e6 -d h100 --explain\n"
        "  launchcfg suggest softmax.cu -n 4096 --per-block 1 -d 'RTX 4090'"
    )


def run(args: argparse.Namespace) -> int:
    n = flags.parse_extents(args.n, "n")
    options = flags.suggest_options(args)
    named = named_device(args)
    kernel, device, reason = with_device(loaded_kernel(args, named), named)
    explanation = dataclasses.replace(
        explain(kernel, n, device=device, tuned=args.tuned, **options), device_reason=reason
    )
    if args.json:
        print(document("suggest", _fields(explanation, args.explain)))
    else:
        print(explanation_text(explanation) if args.explain else suggestion_text(explanation))
    return 0


def _fields(explanation: Explanation, with_reasons: bool) -> dict[str, Any]:
    fields = launch_fields(explanation.launch)
    for name in ("n", "kernel", "device", "device_reason", "basis", "warnings"):
        fields[name] = getattr(explanation, name)
    fields["occupancy"] = public_fields(explanation.occupancy, without="device")
    if with_reasons:
        fields["decided_by"] = explanation.decided_by
        fields["findings"] = explanation.findings
        fields["advice"] = explanation.advice
        fields["candidates"] = [
            {
                **launch_fields(each.launch),
                "occupancy": public_fields(each.occupancy, without="device"),
                "estimate": each.estimate,
            }
            for each in explanation.candidates
        ]
    return fields
