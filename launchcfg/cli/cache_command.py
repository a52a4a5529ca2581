"""`launchcfg cache`: list, clear or locate the stored results."""

import argparse
from typing import Any

from launchcfg.binaries.names import demangle
from launchcfg.model.errors import InputError
from launchcfg.model.integers import format_extents
from launchcfg.model.printable import printable
from launchcfg.reports.documents import document, public_fields
from launchcfg.reports.terminal import counted, shortened, table
from launchcfg.store.builds import trim_builds
from launchcfg.store.entry import Entry
from launchcfg.store.folder import clear_store, read_store, store_path

_NAME_WIDTH = 24


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=("list", "clear", "path"),
        nargs="?",
        default="list",
        help="show the results, remove them, or print their folder (LAUNCHCFG_CACHE_DIR sets it)",
    )
    parser.epilog = "Example:\n  launchcfg cache list"


def run(args: argparse.Namespace) -> int:
    root = store_path()
    fields, text = {"list": _list, "clear": _clear, "path": _path}[args.action](root)
    print(document("cache", {"path": root, **fields}) if args.json else text)
    return 0


def _path(root: str) -> tuple[dict[str, Any], str]:
    return {}, root


def _clear(root: str) -> tuple[dict[str, Any], str]:
    try:
        removed = clear_store(root)
        trim_builds(root, 0)
    except OSError as error:
        raise InputError(f"cannot remove {error.filename}: {error.strerror}") from None
    return {"removed": removed}, f"Removed {counted(removed, 'result')} from {printable(root)}"


def _list(root: str) -> tuple[dict[str, Any], str]:
    entries, unreadable = read_store(root)
    entries.sort(key=lambda entry: (entry.kernel or "", entry.device, entry.n))
    lines = [f"{counted(len(entries), 'result')} in {printable(root)}"]
    if entries:
        headers = ("kernel", "device", "n", "threads", "blocks", "median us", "options")
        lines.append(table(headers, map(_row, entries), "<<>>>><"))
    lines += [f"Ignored, damaged or of a newer version: {printable(path)}" for path in unreadable]
    return {"results": list(map(_fields, entries)), "unreadable": unreadable}, "\n".join(lines)


def _row(entry: Entry) -> tuple[object, ...]:
    return (
        entry.kernel and shortened(demangle(entry.kernel), _NAME_WIDTH),
        entry.device,
        *map(format_extents, (entry.n, entry.threads, entry.blocks)),
        f"{entry.median_us:.2f}",
        " ".join(
            name if value is True or isinstance(value, dict | list) else f"{name}={value}"
            for name, value in entry.options.items()
        ),
    )


def _fields(entry: Entry) -> dict[str, Any]:
    fields = public_fields(entry)
    if len(entry.n) == 1:
        fields.update({name: fields[name][0] for name in ("n", "threads", "blocks")})
    return fields
