"""From whatever the caller gave to one `Kernel` and one `Device`."""

import dataclasses
import os
from typing import Any

from launchcfg.catalog.compatibility import kernel_fit, logged_vendor
from launchcfg.catalog.finding import device_for_target
from launchcfg.frameworks.modules import is_module
from launchcfg.loading.device_lookup import DeviceLike, get_device
from launchcfg.loading.portable import PortableKernel, devices_for
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.model.kernel import Kernel
from launchcfg.runtimes.current import current_device
from launchcfg.sizing.options import Options
from launchcfg.sizing.plan import Plan

# A wrapper that returns itself must end in an error, not a hang.
_MAX_WRAPPERS = 16

_SOURCE_VENDORS = {"cuda": "nvidia", "ptx": "nvidia", "hip": "amd"}


def resolve(kernel: Any, device: DeviceLike | None) -> tuple[Kernel, Device]:
    return resolve_with_reason(kernel, device)[:2]


def plan_for(kernel: Kernel, device: Device, options: Options) -> Plan:
    """With the options that the kernel's framework imposes added to the caller's."""
    if kernel.cooperative:
        options = dataclasses.replace(options, cooperative=True)
    return Plan(kernel, device, options)


def resolve_with_reason(kernel: Any, device: DeviceLike | None) -> tuple[Kernel, Device, str]:
    """Also say how the device was settled on."""
    named = None if device is None else get_device(device)
    found, own_device = as_kernel(kernel, named)
    if named is not None:
        chosen, reason = named, "as asked"
    elif own_device is not None:
        chosen, reason = own_device, "the kernel object's own"
    else:
        chosen, reason = _default_device(found)
    if isinstance(found, PortableKernel):
        return found.for_device(chosen), chosen, reason
    if kernel_fit(found, chosen) is None:
        builds = found._caches.builds
        if chosen not in builds:
            builds[chosen] = PortableKernel(found.name, (found,), found.sources).for_device(chosen)
        return builds[chosen], chosen, reason
    return found, chosen, reason


def as_kernel(
    given: Any, device: Device | None = None
) -> tuple[Kernel | PortableKernel, Device | None]:
    """The kernel that `given` stands for, and its device if it is a framework's object.

    Of a file, only what `device` runs is read.
    """
    for _ in range(_MAX_WRAPPERS):
        if isinstance(given, Kernel | PortableKernel):
            return given, None
        if not hasattr(given, "__launchcfg_kernel__"):
            break
        given = given.__launchcfg_kernel__()
    else:
        raise InputError("__launchcfg_kernel__() keeps returning objects that are not kernels")
    if isinstance(given, str | os.PathLike | bytes | bytearray | memoryview) or is_module(given):
        from launchcfg.loading.files import load

        return load(given, device=device), None

    from launchcfg.frameworks.adapting import adapt

    return adapt(given, device)


def _default_device(kernel: Kernel | PortableKernel) -> tuple[Device, str]:
    if isinstance(kernel, Kernel):
        targets: tuple[str, ...] = (kernel.target,) if kernel.target else ()
        languages = []
    else:
        targets = kernel.targets
        languages = [source.language for source in kernel.sources]
    vendors = {_vendor_of(target) for target in targets}
    vendors.update(_SOURCE_VENDORS.get(language) for language in languages)
    if isinstance(kernel, Kernel) and (logged := logged_vendor(kernel)):
        vendors.add(logged)
    if (current := current_device(vendors)) is not None:
        return current, "the calling thread's current GPU"
    if len(targets) == 1:
        return device_for_target(targets[0]), "assumed from the kernel's target"
    name = kernel.name or "the kernel"
    if targets:
        raise InputError(f"{name} is built for {', '.join(targets)}: say which device it is for")
    state = "is not compiled yet" if languages else "has no target"
    examples = devices_for(kernel.sources[0] if languages else None)
    raise InputError(f"{name} {state}: say which device it is for, such as {examples}")


def _vendor_of(target: str) -> str | None:
    try:
        return device_for_target(target).vendor
    except InputError:
        return None
