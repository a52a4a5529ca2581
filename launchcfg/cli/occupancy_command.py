"""`launchcfg occupancy`."""

import argparse
import dataclasses
from typing import Any

from launchcfg.api.occupancy_queries import launch_configuration, occupancy
from launchcfg.cli import flags
from launchcfg.cli.inputs import loaded_kernel, named_device, with_device
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError, NoLegalLaunchError
from launchcfg.model.kernel import Kernel
from launchcfg.model.resident import LaunchConfiguration
from launchcfg.reports.documents import document, public_fields
from launchcfg.reports.occupancy_text import occupancy_text
from launchcfg.residency.advice import ways_to_raise
from launchcfg.sizing.options import SharedSize
from launchcfg.sizing.survey import table_sizes

_FIGURES = {
    "--registers": ("registers", "the registers of a thread, including AMD's AGPRs"),
    "--scalar-registers": ("scalar_registers", "the SGPRs of a wavefront, on AMD"),
    "--static-shared": ("shared_bytes", "the bytes of shared memory that the kernel declares"),
    "--barriers": ("barriers", "the hardware barriers that a block uses"),
    "--wave-size": ("wave_size", "the wavefront size on RDNA, or the sub-group size on Intel"),
    "--max-threads": ("max_threads", "the kernel's launch bound"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        nargs="?",
        help="a binary, a build log or source; leave it out to type the kernel's resources",
    )
    flags.add_kernel_flags(parser)
    flags.add_block_flags(parser)
    group = parser.add_argument_group("the kernel's resources (with FILE, these replace its own)")
    for flag, (field, meaning) in _FIGURES.items():
        group.add_argument(flag, dest=field, metavar="COUNT", help=meaning)
    group.add_argument(
        "--wgp-mode",
        action=argparse.BooleanOptionalAction,
        help="on RDNA, whether the kernel is built for WGP mode or CU mode",
    )
    flags.add_compiler_flags(parser)
    parser.epilog = (
        "Examples:\n"
        "  launchcfg occupancy app -k saxpy -d h100\n"
        "  launchcfg occupancy -d a100 --registers 92 --static-shared 4096 -t 128,256"
    )


def run(args: argparse.Namespace) -> int:
    shared = flags.parse_shared(args.shared)
    sizes = flags.parse_sizes(args.threads)
    kernel, device, reason = _kernel_and_device(args)
    rows = [
        (size, occupancy(kernel, size, device=device, shared=shared))
        for size in sizes or table_sizes(kernel, device)
    ]
    classic = _classic(kernel, device, shared)
    best = max((row for _, row in rows), key=lambda row: (row.fraction, row.threads))
    advice = ways_to_raise(kernel, device, best.threads, best.shared_bytes) if best.blocks else []
    if args.json:
        fields = {
            "kernel": kernel,
            "device": device,
            "device_reason": reason,
            "occupancy": [public_fields(row, without="device") for _, row in rows],
            "launch_configuration": classic and public_fields(classic, without="occupancy"),
            "advice": advice,
        }
        print(document("occupancy", fields))
    else:
        advice = [f"at {best.threads} threads, {line}" for line in advice]
        print(occupancy_text(kernel, reason, rows, classic, advice))
    return 0 if best.blocks else 1


def _kernel_and_device(args: argparse.Namespace) -> tuple[Kernel, Device, str]:
    typed: dict[str, Any] = {
        field: flags.parse_count(getattr(args, field), flag)
        for flag, (field, _) in _FIGURES.items()
    }
    typed["wgp_mode"] = args.wgp_mode
    typed = {field: value for field, value in typed.items() if value is not None}
    named = named_device(args)
    if args.file is None:
        if not typed and args.shared is None:
            raise InputError("give a FILE, or the kernel's resources, such as --registers 64")
        return with_device(Kernel(**typed), named)
    kernel, device, reason = with_device(loaded_kernel(args, named), named)
    if "registers" in typed:
        typed["allocated_registers"] = None
    if "scalar_registers" in typed:
        typed["allocated_scalar_registers"] = None
    return dataclasses.replace(kernel, **typed), device, reason


def _classic(kernel: Kernel, device: Device, shared: SharedSize) -> LaunchConfiguration | None:
    try:
        return launch_configuration(kernel, device=device, shared=shared)
    except NoLegalLaunchError:
        return None
