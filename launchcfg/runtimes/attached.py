"""The devices of this machine, over all runtimes. These calls start drivers."""

import importlib
import re
from collections.abc import Iterable
from typing import cast

from launchcfg.model.device import Device
from launchcfg.model.errors import DeviceUnavailableError, InputError
from launchcfg.runtimes.current import started_driver
from launchcfg.runtimes.protocol import Runtime

RUNTIMES = ("cuda", "hip", "opencl")

_ADDRESS = re.compile(rf"({'|'.join(RUNTIMES)})(?::([0-9]{{1,6}}))?")


def runtime_named(name: str) -> Runtime:
    return cast(Runtime, importlib.import_module(f"launchcfg.runtimes.{name}"))


def split_address(address: str) -> tuple[str, int]:
    """Return the runtime and the index of `cuda:1`. A bare `cuda` is its first device."""
    match = _ADDRESS.fullmatch(address.strip().lower())
    if match is None:
        raise InputError(
            f"an attached device is written cuda:0, hip:0 or opencl:0, not {address!r:.60}"
        )
    return match[1], int(match[2] or 0)


def attached_devices(runtimes: Iterable[str] = RUNTIMES) -> tuple[list[Device], dict[str, str]]:
    """Return every device, and for each runtime that has none, why and what to install."""
    found: list[Device] = []
    missing: dict[str, str] = {}
    # ROCm from conda needs its own libstdc++ loaded before another binding loads the system's.
    for name in sorted(runtimes, key=lambda name: name != "hip"):
        try:
            found += runtime_named(name).list_devices()
        except DeviceUnavailableError as error:
            missing[name] = str(error)
    found.sort(key=lambda device: RUNTIMES.index(device.runtime))
    return found, dict(sorted(missing.items()))


def attached_device(address: str) -> Device:
    name, _ = split_address(address)
    driver = started_driver(name)
    # The program's own copy of a driver needs no binding.
    if driver is not None and driver.device_count:
        return device_at(address, [*map(driver.device, range(driver.device_count))], {})
    return device_at(address, *attached_devices([name]))


def device_at(address: str, found: list[Device], missing: dict[str, str]) -> Device:
    """Pick an address out of what `attached_devices` gave."""
    name, index = split_address(address)
    wanted = f"{name}:{index}"
    for device in found:
        if device.address == wanted:
            return device
    if name in missing:
        raise DeviceUnavailableError(f"{wanted} is not available: {missing[name]}")
    others = ", ".join(f"{device.address} ({device.name})" for device in found)
    raise DeviceUnavailableError(f"there is no {wanted}; attached: {others}")
