"""What a stored result belongs to: a kernel's code and symbol, a device, and options."""

import dataclasses
import hashlib
import json
import os
import re
from collections.abc import Iterator
from typing import Any

from launchcfg.catalog.finding import find_device
from launchcfg.model.code import Source
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.model.kernel import Kernel
from launchcfg.sizing.options import Options

KEY_DIGITS = 24

# A function for `shared` is known by its values at these block sizes.
_SHARED_SAMPLES = (32, 64, 96, 128, 192, 256, 384, 512, 768, 1024)

_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*["<]([^">\r\n\0]+)[">]', re.MULTILINE)
# `scalars` are compared apart, since a result serves nearby values too.
_NO_PART_OF_A_KEY = ("threads_came_as_tuple", "scalars", "strict")
_MAX_HEADERS = 1000


def source_digest(source: Source) -> str:
    """Covers the text, the flags and the headers that it includes, but not where they lie."""
    folders, flags = _split_flags(source.options)
    beside = os.path.dirname(source.path) if source.path else os.curdir
    parts = [source.content, json.dumps(flags).encode()]
    parts += included_headers(source.content, beside, folders, set())
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()


def subject_key(kernel: Kernel, device: Device, product: str | None = None) -> str | None:
    """`None` if the code cannot be had. Any card of one product shares its results."""
    if kernel.image is None:
        return None
    product = product or _product(device)
    return key_of([kernel.image.digest, kernel.name, product, device.target, device.units])


def stated_options(options: Options, dimensions: int | None) -> dict[str, Any]:
    """Those that are not the default, as JSON holds them.

    With no `dimensions`, a lone shape is listed like several sizes, as release 0.1 stored it.
    """
    stated = {
        each.name: getattr(options, each.name)
        for each in dataclasses.fields(options)
        if getattr(options, each.name) != each.default and each.name not in _NO_PART_OF_A_KEY
    }
    if callable(options.shared):
        stated["shared"] = {threads: _shared_at(options, threads) for threads in _SHARED_SAMPLES}
    if sizes := options.block_sizes(dimensions) if dimensions else options.threads:
        stated["threads"] = sorted(set(sizes), key=lambda size: (len(str(size)), str(size)))
    plain: dict[str, Any] = json.loads(json.dumps(stated))
    return plain


def key_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:KEY_DIGITS]


def _product(device: Device) -> str:
    """One name for a card, whether the driver, the caller or an architecture's name gave it."""
    try:
        return find_device(device.stands_for or device.name).name
    except InputError:
        return device.name


def _shared_at(options: Options, threads: int) -> int | None:
    try:
        return options.shared_for(threads)
    except (InputError, LookupError, ArithmeticError, ValueError, AssertionError):
        return None  # The function need only hold for the sizes that `threads` allows.


def _split_flags(options: tuple[str, ...]) -> tuple[list[str], list[str]]:
    folders, flags = [], []
    words = iter(options)
    for word in words:
        if word.startswith("-I"):
            folders.append((word[2:] or next(words, "")).strip('"'))
        else:
            flags.append(word)
    return folders, flags


def included_headers(
    text: bytes, beside: str, folders: list[str], seen: set[str]
) -> Iterator[bytes]:
    for name in _INCLUDE.findall(text):
        paths = (os.path.join(folder, os.fsdecode(name)) for folder in (beside, *folders))
        path = next((os.path.realpath(each) for each in paths if os.path.isfile(each)), None)
        if path is None or path in seen or len(seen) >= _MAX_HEADERS:
            continue
        seen.add(path)
        try:
            with open(path, "rb") as file:
                header = file.read()
        except OSError:
            continue
        yield header
        yield from included_headers(header, os.path.dirname(path), folders, seen)
