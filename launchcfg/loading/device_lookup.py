"""`get_device`, `devices` and `known_devices`."""

import os
from typing import Any

from launchcfg.catalog.finding import find_device, known_products, with_units
from launchcfg.model.device import Device

DeviceLike = Device | str | os.PathLike[str] | int | Any
"""The last is a framework's device object, such as a `torch.device`."""

_RUNTIMES = ("cuda", "hip", "opencl")


def get_device(spec: DeviceLike, *, units: int | None = None) -> Device:
    """A product (`"h100"`), an architecture (`"gfx90a"`), a TOML file or an attached GPU.

    An attached GPU is `"cuda:0"`, a bare index or a framework's object, such as a `torch.device`.
    `units` overrides the count of SMs, CUs or Xe-cores, as for a partitioned GPU.
    """
    spec = with_address(spec)
    if isinstance(spec, Device):
        device = spec
    elif is_address(name := os.fspath(spec)):
        from launchcfg.runtimes.attached import attached_device

        device = attached_device(name.strip().lower())
    else:
        return find_device(name, units=units)
    return device if units is None else with_units(device, units)


def with_address(spec: DeviceLike) -> Device | str | os.PathLike[str]:
    """With an index or a framework's device object written as an address, such as `cuda:1`."""
    if isinstance(spec, Device | str) or hasattr(spec, "__fspath__"):
        return spec
    from launchcfg.frameworks.device_objects import address_of

    return address_of(spec)


def devices() -> list[Device]:
    """The attached devices. This starts every driver that is installed."""
    from launchcfg.runtimes.attached import attached_devices

    return attached_devices()[0]


def known_devices() -> list[Device]:
    """The products in the tables."""
    return known_products()


def is_address(name: str) -> bool:
    """Whether `name` asks for an attached device."""
    return name.partition(":")[0].strip().lower() in _RUNTIMES
