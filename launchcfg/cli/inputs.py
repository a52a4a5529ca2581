"""The kernel and the device that a command line means."""

import argparse
import sys

from launchcfg.binaries.reading import STANDARD_INPUT, PipedBytes
from launchcfg.binaries.region import drain
from launchcfg.cli.flags import compiler_options, parse_count
from launchcfg.loading.device_lookup import devices, get_device
from launchcfg.loading.files import load
from launchcfg.loading.portable import PortableKernel, forms_of, runs_on, with_flags
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.model.kernel import Kernel


def named_device(args: argparse.Namespace) -> Device | None:
    """From `-d` and `--units`."""
    units = parse_count(args.units, "--units")
    if args.device is None:
        if units is not None:
            raise InputError("--units needs a device: add -d")
        return None
    return get_device(args.device, units=units)


def readable(file: str) -> str | bytes:
    """The path, or for `-` what standard input holds."""
    if file != "-":
        return file
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("- stands for standard input, and nothing is piped to it")
    content = drain(sys.stdin.buffer.read)
    if not content:
        raise InputError("standard input is empty. Compilers log to standard error: add 2>&1")
    return PipedBytes(content)


def label_of(file: str) -> str:
    return STANDARD_INPUT if file == "-" else file


def loaded_kernel(args: argparse.Namespace, device: Device | None) -> Kernel | PortableKernel:
    """From FILE, `-k` and the compiler flags."""
    options = compiler_options(args)
    # Loading for a device would compile the source before it has its flags.
    kernel = load(readable(args.file), args.kernel, device=None if options else device)
    return with_flags(kernel, options, label_of(args.file))


def with_device(
    kernel: Kernel | PortableKernel, device: Device | None
) -> tuple[Kernel, Device, str]:
    """The build, the device and why. With none named, an attached GPU that runs it comes first."""
    from launchcfg.loading.resolving import resolve_with_reason

    if device is None:
        for attached in devices():
            if not attached.is_cpu and any(runs_on(form, attached) for form in forms_of(kernel)):
                return *resolve_with_reason(kernel, attached)[:2], "attached"
    return resolve_with_reason(kernel, device)
