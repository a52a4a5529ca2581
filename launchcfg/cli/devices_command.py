"""`launchcfg devices`."""

import argparse

from launchcfg.loading.device_lookup import known_devices
from launchcfg.model.device import Device
from launchcfg.model.integers import format_extents
from launchcfg.model.vendor_words import words_of
from launchcfg.reports import phrases
from launchcfg.reports.documents import document
from launchcfg.reports.terminal import byte_size, labelled, table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--known",
        action="store_true",
        help="list the products that -d takes by name, and not the attached devices",
    )
    parser.epilog = "Example:\n  launchcfg devices --known"


def run(args: argparse.Namespace) -> int:
    if args.known:
        known = known_devices()
        print(document("devices", {"devices": known}) if args.json else _known_table(known))
        return 0

    from launchcfg.runtimes.attached import attached_devices

    attached, missing = attached_devices()
    if args.json:
        print(document("devices", {"devices": attached, "unavailable": missing}))
        return 0
    parts = [_attached_text(device) for device in attached]
    if not attached:
        parts.append(
            "No device is attached. `launchcfg devices --known` lists those that -d takes."
        )
    if missing:
        parts.append(labelled((f"no {runtime}", why) for runtime, why in missing.items()))
    print("\n\n".join(parts))
    return 0


def _known_table(known: list[Device]) -> str:
    rows = (
        (
            device.name,
            device.vendor,
            device.target,
            phrases.device_units(device),
            byte_size(device.architecture.max_shared_bytes),
        )
        for device in known
    )
    return table(("name", "vendor", "target", "size", "shared/block"), rows, "<<<>>")


def _attached_text(device: Device) -> str:
    limits = device.architecture
    kind = device.target or ("CPU" if device.is_cpu else "no occupancy model")
    memory = f", {byte_size(device.memory_bytes)}" if device.memory_bytes else ""
    return labelled(
        [
            (device.address or "", device.name),
            ("  has", f"{kind}, {phrases.device_units(device)}{memory}"),
            (
                "  block",
                f"{limits.max_threads} threads within {format_extents(limits.max_block)}, "
                f"{words_of(device).wave}s of {limits.wave_size}, "
                f"{byte_size(limits.max_shared_bytes)} shared",
            ),
            ("  grid", f"{format_extents(limits.max_grid)} blocks"),
        ]
    )
