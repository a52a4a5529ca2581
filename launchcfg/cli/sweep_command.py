"""`launchcfg sweep`."""

import argparse
import os
import re
import shlex
import warnings
from typing import Any

from launchcfg.api.sweeping import (
    DEFAULT_BUDGET_SECONDS,
    DEFAULT_N,
    DEFAULT_TIMEOUT_SECONDS,
    Sweep,
    sweep,
)
from launchcfg.cli import flags, parameter_flags
from launchcfg.cli.inputs import loaded_kernel, named_device
from launchcfg.loading.device_lookup import DeviceLike, is_address
from launchcfg.model.errors import (
    DeviceUnavailableError,
    InputError,
    LaunchcfgWarning,
    NeedsPlaneError,
)
from launchcfg.model.formula import Formula
from launchcfg.model.integers import extents
from launchcfg.reports.saving import check_output
from launchcfg.reports.sweep_document import result_document
from launchcfg.sweeps.device_choice import NoMatchingDeviceError

_INTERRUPTED = 130
_DEFAULT_NS = {1: str(DEFAULT_N), 2: "1024x1024", 3: "128x128x64"}

_ARGUMENT_HELP = (
    "give one for each of the kernel's parameters, in order, or none to have them guessed. A "
    "buffer is written 'f32[n]' (zeros), 'f32[n]=random', 'i32[n]=indices', data.npy or "
    "'f64[]=data.bin', and may end with :sum or :skip to say how it is compared. A value is "
    "'i32=n', a struct is '{f32[n],i32=n}', a pointer into argument 0 is '&0+n', and OpenCL's "
    "local memory is 'shared[4*threads]'"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a binary, a library, PTX, SPIR-V or source")
    parser.add_argument(
        "-n", help="the number of elements, such as 1e6 or 1920x1080 (default 2^20, or 1024x1024)"
    )
    flags.add_kernel_flags(parser)
    parser.add_argument(
        "--baseline",
        metavar="SIZE",
        help="give gains over the block that you use now, such as 256 or 16x16",
    )
    parser.add_argument("-o", "--output", metavar="RESULT.json", help="save the result")
    parser.add_argument(
        "--remember",
        action=argparse.BooleanOptionalAction,
        help="store the winner for `suggest --tuned`. By default it is stored if you gave the "
        "arguments, did not use --cold, and no warning puts the result in doubt",
    )
    group = parser.add_argument_group("arguments and results")
    group.add_argument("--arg", action="append", metavar="SPEC", help=_ARGUMENT_HELP)
    group.add_argument(
        "--symbol",
        action="append",
        metavar="NAME=SPEC",
        help="set a __constant__ or __device__ variable, as in weights=w.npy or radius=i32=8",
    )
    group.add_argument(
        "--expect",
        action="append",
        metavar="ARG=FILE.npy",
        help="say what a buffer must hold after a launch. ARG is its name, or its position from 0. "
        "ARG=NUMBER gives its sum instead",
    )
    group.add_argument(
        "--tolerance",
        metavar="FRACTION",
        help="the relative error that floats may have (default 1e-4 for f32)",
    )
    group = parser.add_argument_group("timing")
    group.add_argument("--cold", action="store_true", help="empty the cache before each launch")
    group.add_argument(
        "--timeout",
        metavar="SECONDS",
        default=f"{DEFAULT_TIMEOUT_SECONDS:g}",
        help="the longest that one launch may take (default %(default)s)",
    )
    group.add_argument(
        "--budget",
        metavar="SECONDS",
        default=f"{DEFAULT_BUDGET_SECONDS:g}",
        help="the time to spend on timing, in all (default %(default)s)",
    )
    group.add_argument(
        "--bytes",
        metavar="FORMULA",
        help="the bytes that a launch moves, such as '8*n', for a roofline",
    )
    group.add_argument(
        "--flops",
        metavar="FORMULA",
        help="the operations that a launch does, such as '2*n', for a roofline",
    )
    group.add_argument(
        "--counters",
        action="store_true",
        help="read the bytes, the operations and the achieved occupancy from NVIDIA's counters",
    )
    flags.add_option_flags(parser)
    flags.add_compiler_flags(parser)
    parameter_flags.add_arguments(parser)
    parser.epilog = (
        "Examples:\n"
        "  launchcfg sweep vcopy.cu -n 1e7 --baseline 256 -o result.json\n"
        "  launchcfg sweep vcopy.cu --arg 'f32[n]=random' --arg 'f32[n]' --arg i32=n\n"
        "  launchcfg sweep matmul.cu -n 1024x1024 --param UNROLL=1,2,4"
    )


def run(args: argparse.Namespace) -> int:
    if args.output is not None:
        check_output(args.output, _input_files(args))
    try:
        is_attached = args.device is not None and is_address(args.device)
        # The worker process looks an address up, so that this one starts no driver.
        subject = loaded_kernel(args, None), args.device if is_attached else named_device(args)
        try:
            found = _swept(args, *subject, args.n or _default_n(args))
        except NeedsPlaneError:
            if args.n is not None:
                raise
            found = _swept(args, *subject, _DEFAULT_NS[2])
    except NoMatchingDeviceError as error:
        raise DeviceUnavailableError(
            f"{error.reason}\nThis needs no device:\n  {_suggest_line(args, error.stand_in)}"
        ) from None
    try:
        if args.output is not None:
            found.save(args.output)
    finally:
        print(result_document(found._result) if args.json else found)
    return _INTERRUPTED if found.interrupted else int(found.best is None)


def _default_n(args: argparse.Namespace) -> str:
    """With as many dimensions as the blocks that are named."""
    blocks = [*(flags.parse_sizes(args.threads) or ()), *(flags.parse_sizes(args.baseline) or ())]
    macros = (args.block_macro or "").replace(",", " ").split()[: len(_DEFAULT_NS)]
    return _DEFAULT_NS[max(1, len(macros), *(len(extents(each, "a block")) for each in blocks))]


def _swept(args: argparse.Namespace, kernel: Any, device: DeviceLike | None, n: str) -> Sweep:
    with (
        parameter_flags.executor_for(args) as executor,
        warnings.catch_warnings(record=True) as raised,
    ):
        warnings.simplefilter("always", LaunchcfgWarning)
        found = sweep(
            kernel,
            flags.parse_extents(n, "n"),
            args=args.arg,
            check=dict(map(_expectation, args.expect or ())),
            symbols=dict(map(_symbol, args.symbol or ())),
            baseline=args.baseline and flags.parse_extents(args.baseline, "--baseline"),
            remember=args.remember,
            device=device,
            tolerance=args.tolerance and Formula(args.tolerance, "--tolerance").value(),
            cold=args.cold,
            timeout=Formula(args.timeout, "--timeout").value(),
            budget=Formula(args.budget, "--budget").value(),
            executor=executor,
            bytes=args.bytes,
            flops=args.flops,
            counters=args.counters,
            **parameter_flags.sweep_options(args),
        )
    for warning in raised:
        # The text has the sweep's own warnings in it already.
        if args.json or str(warning.message) not in found.warnings:
            warnings.warn(warning.message, stacklevel=1)
    return found


def _symbol(text: str) -> tuple[str, str]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not (name and equals and value):
        raise InputError(f"--symbol is written like weights=w.npy or radius=8, not {text!r:.60}")
    return name, value


def _expectation(text: str) -> tuple[int | str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f"--expect is written like out=result.npy or 1=500.5, not {text!r:.60}")
    key = int(name) if name.isdecimal() and len(name) < 10 else name
    if value.lower().endswith(".npy") or os.path.isfile(value):
        return key, value
    return key, ("sum", Formula(value, "the expected sum").value())


def _input_files(args: argparse.Namespace) -> list[str]:
    """Every word that may be a path: a whole value, or a part of one between the syntax's marks."""
    texts = [*(args.arg or ()), *(args.symbol or ()), *(args.expect or ())]
    parts = (part.strip() for text in texts for part in re.split(r"[={},@]|:s(?:um|kip)", text))
    return [args.file, *texts, *parts]


def _suggest_line(args: argparse.Namespace, device: str) -> str:
    words = ["launchcfg", "suggest", args.file, "-n", args.n or _default_n(args)]
    words += ["-d", device, *(["-k", args.kernel] if args.kernel else [])]
    for name in ("threads", "shared", "per_thread", "per_block", "max_threads"):
        if value := getattr(args, name):
            words += [f"--{name.replace('_', '-')}", value]
    if args.power_of_two is not None:
        words.append("--power-of-two" if args.power_of_two else "--no-power-of-two")
    for name in ("exact", "grid_stride", "cooperative", "strict"):
        words += [f"--{name.replace('_', '-')}"] if getattr(args, name) else []
    words += [f"--scalar={each}" for each in args.scalars or ()]
    words += [f"--flag={flag}" for flag in flags.compiler_options(args)]
    return shlex.join(words)
