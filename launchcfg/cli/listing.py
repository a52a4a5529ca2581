"""The builds that `inspect` and `check` work on."""

import argparse
import re
from collections.abc import Sequence
from typing import NamedTuple

from launchcfg.binaries.name_patterns import NamePatterns
from launchcfg.binaries.names import short_name
from launchcfg.binaries.reading import read_contents
from launchcfg.cli import flags
from launchcfg.cli.inputs import label_of, readable
from launchcfg.loading.files import list_builds
from launchcfg.loading.portable import compiled_already
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.model.kernel import Kernel
from launchcfg.sizing.options import Options
from launchcfg.sizing.survey import Surveyed, survey


class Listing(NamedTuple):
    label: str
    builds: list[Surveyed]
    problems: list[str]
    """Entries of the file that could not be read."""


def add_listing_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="a binary, library, folder, build log or source file, or - for standard input",
    )
    parser.add_argument(
        "-k",
        "--kernel",
        dest="patterns",
        action="append",
        default=[],
        metavar="PATTERN",
        help="take only the kernels with this name, part of a name, or wildcard such as 'gemm*' "
        "(may be given several times)",
    )
    flags.add_device_flags(parser)
    flags.add_block_flags(parser)
    flags.add_compiler_flags(parser)


def listing_of(
    file: str,
    args: argparse.Namespace,
    device: Device | None,
    *,
    is_old: bool = False,
    must_be_whole: bool = False,
) -> Listing:
    """Read and rate what the flags select. A baseline may be compiled already, and lack a name.

    With `must_be_whole`, a selected kernel that has no build to rate is a problem.
    """
    options = Options.checked(
        shared=flags.parse_shared(args.shared), threads=flags.parse_sizes(args.threads)
    )
    label = label_of(file)
    source, patterns = readable(file), NamePatterns(args.patterns)
    compiler_options = flags.compiler_options(args)

    problems: list[str] = []
    left_out: dict[str, str] = {}
    found = _compiled_to_order(source, device, args.patterns, compiler_options)
    if found is not None:
        found = [kernel for kernel in found if patterns.may_want(kernel.name or "")]
    else:
        wants_name = patterns.may_want if args.patterns else None
        found, problems, left_out = list_builds(
            source, device, wants_name, name_left_out=must_be_whole
        )
        if compiler_options and not is_old:
            raise compiled_already(label)

    picked, unmatched = patterns.picked([*found, *(Kernel(name=name) for name in left_out)])
    found = [kernel for kernel in picked if kernel.name not in left_out]
    problems += _not_built([kernel.name or "" for kernel in picked], left_out, device)
    if unmatched and not is_old:
        near = patterns.near(unmatched[0])
        hint = f"Did you mean {', '.join(near)}?" if near else "Leave out -k to list them all."
        where = f" for {device.name}" if device else ""
        damage = f" It may be in what could not be read: {problems[0]}" if problems else ""
        raise InputError(
            f"no kernel of {label}{where} matches {unmatched[0]!r:.200}. {hint:.1000}{damage}"
        )
    return Listing(label, survey(found, device, options), problems)


def _not_built(names: list[str], left_out: dict[str, str], device: Device | None) -> list[str]:
    built = f"no build that {device.name} runs" if device else "no compiled build"
    return [
        f"cannot check {short_name(name):.300}: it has {built}, and is only in {left_out[name]}. "
        "Build it, or leave it out with -k"
        for name in names
        if name in left_out
    ]


def _compiled_to_order(
    source: str | bytes, device: Device | None, patterns: Sequence[str], options: tuple[str, ...]
) -> list[Kernel] | None:
    """Source built with the flags, and the template instances that are named. Else `None`."""
    # In `k<float*>` the star is a pointer's, and in `k<*>` or `*<4>` it is a wildcard.
    instances = [
        each for each in patterns if each.endswith(">") and not re.search(r"(^|[<,] *)\*", each)
    ]
    if device is None or not (options or instances):
        return None
    # With no name wanted, only source text comes back, and a large library is soon passed over.
    contents = read_contents(source, wants_name=None if options else lambda _: False)
    if contents.kernels or len(contents.sources) != 1:
        return None

    from launchcfg.loading.from_source import build_instance

    text = contents.sources[0].with_flags(options)
    names: list[str | None] = [*dict.fromkeys(instances)] or [None]
    built = {kernel.name: kernel for name in names for kernel in build_instance(text, name, device)}
    return list(built.values())
