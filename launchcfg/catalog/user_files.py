"""Devices from a user's own TOML file, which has the shape of the shipped tables."""

import os
import re
import stat
from dataclasses import Field, fields
from functools import lru_cache
from itertools import pairwise
from typing import Any

from launchcfg.binaries.text import text_bytes
from launchcfg.catalog.architectures import ROW_TYPES
from launchcfg.catalog.names import split_target, squeeze, vendor_of_target
from launchcfg.catalog.tables import (
    Family,
    Product,
    Row,
    UserTable,
    find_family,
    inherit,
    parse_toml,
)
from launchcfg.model.errors import InputError

_FORMAT_VERSION = 1
_LARGEST_FILE_BYTES = 256 * 1024
_LARGEST_FIGURE = 2**32 - 1
# Block sizes are searched one by one.
_LARGEST_BLOCK = 8192
_SECTIONS = ("version", "sources", "architectures", "products")
_PRODUCT_KEYS = ("target", "units", "aliases", "source")
_DESCRIPTIVE_KEYS = ("like", "aliases", "source", "disputed")
# A dotted key of over 32 parts. The format needs 4, and tomllib takes quadratic time over them.
_ENDLESS_KEY = re.compile(
    r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){32}"""
)


def read_user_table(path: str, earlier: tuple[UserTable, ...]) -> UserTable:
    """Read and check a file, whose rows may build on the shipped ones and on `earlier` files."""
    try:
        full_path = os.path.abspath(os.path.expanduser(path))
        status = os.stat(full_path)
        if not stat.S_ISREG(status.st_mode):
            raise InputError("it is not a file")
        if status.st_size > _LARGEST_FILE_BYTES:
            raise InputError(f"it has {status.st_size} bytes; the limit is {_LARGEST_FILE_BYTES}")
        with open(full_path, "rb") as file:
            return _parse(file.read(), earlier)
    except OSError as error:
        raise InputError(f"cannot read the device file {path}: {error.strerror}") from None
    except RecursionError:
        raise InputError(f"cannot use the device file {path}: it is nested too deeply") from None
    except ValueError as error:
        raise InputError(f"cannot use the device file {path}: {error}") from None


@lru_cache(maxsize=32)
def _parse(content: bytes, earlier: tuple[UserTable, ...]) -> UserTable:
    content = text_bytes(content)
    try:
        text = content.decode()
    except UnicodeDecodeError:
        text = content.decode("cp1252", "replace")  # Version 1 of the format allows it in names.
    if _ENDLESS_KEY.search(text):
        raise InputError("it is nested too deeply")
    try:
        document = parse_toml(text)
    except ValueError as error:
        raise InputError(f"it is not valid TOML: {error}") from None

    version = document.get("version", _FORMAT_VERSION)
    if version != _FORMAT_VERSION:
        raise InputError(f"its version is {version!r:.20}, and this launchcfg reads version 1")
    if document.keys() & {"name", *_PRODUCT_KEYS}:
        _check_keys(document, (*_SECTIONS, "name", *_PRODUCT_KEYS), "the file")
        name = _text(document.pop("name", None), "name")
        row = {key: document.pop(key) for key in _PRODUCT_KEYS if key in document}
        document["products"] = {name: row, **_rows(document, "products")}
    _check_keys(document, _SECTIONS, "the file")

    table = UserTable()
    tables = (table, *earlier)
    for name, row in _rows(document, "architectures").items():
        table.families.append(_read_family(name, row, tables))
    for name, row in _rows(document, "products").items():
        table.products.append(_read_product(name, row, tables))
    if not table.products and not table.families:
        raise InputError("it describes no device: give a name, a target and units")
    _check_distinct(table.products)
    for family in table.families:
        own = (product.name for product in table.products if product.target == family.target)
        family.row["stands_for"] = next(own, family.row["stands_for"])
    return table


def _rows(document: Row, section: str) -> dict[str, Row]:
    rows = document.get(section, {})
    if not isinstance(rows, dict) or not all(isinstance(row, dict) for row in rows.values()):
        raise InputError(f'each of the {section} needs a table of its own: [{section}."NAME"]')
    return rows


def _read_product(name: str, row: Row, tables: tuple[UserTable, ...]) -> Product:
    where = f"the product {_name(name)!r}"
    _check_keys(row, _PRODUCT_KEYS, where)
    family = _known_family(_text(row.get("target"), f"target in {where}"), tables, where)
    units = _figure(row.get("units"), f"units in {where}")
    return Product(name, family.target, units, _aliases(row, where))


def _read_family(name: str, row: Row, tables: tuple[UserTable, ...]) -> Family:
    where = f"the architecture {_name(name)!r}"
    parent = _known_family(_text(row.get("like"), f"like in {where}"), tables, where)
    target = split_target(name)[0]
    if replaced := find_family(target, tables):
        target = replaced.target
    vendor = replaced.vendor if replaced else vendor_of_target(target)
    if vendor != parent.vendor and (replaced or target.startswith(("sm_", "gfx"))):
        raise InputError(f"{where} cannot be like {parent.target}, which is another vendor's")
    figures = {each.name: each for each in fields(ROW_TYPES[parent.vendor])}
    figures.pop("ip_version", None)  # It belongs to a chip, and an architecture has several.
    _check_keys(row, (*_DESCRIPTIVE_KEYS, *figures), where)
    _aliases(row, where)
    for key in row.keys() & figures.keys():
        _check_value(row[key], figures[key], f"{key} in {where}")
    merged = inherit(parent.row, row)
    _check_consistent(merged, where)
    return Family(target, parent.vendor, merged)


def _known_family(spec: str, tables: tuple[UserTable, ...], where: str) -> Family:
    family = find_family(split_target(spec)[0], tables)
    if family is None:
        raise InputError(
            f"{where} names the unknown architecture {spec!r:.60}: use a known one, or first "
            f'describe it in an [architectures] table with like = "A KNOWN ONE"'
        )
    return family


def _check_value(value: Any, field: Field[Any], what: str) -> None:
    if field.type is bool:
        if not isinstance(value, bool):
            raise InputError(f"{what} must be true or false, not {value!r:.40}")
    elif field.type in (int, int | None):
        _figure(value, what, minimum=0 if field.default == 0 else 1)
    elif field.name == "also_runs":
        for each in _list(value, what, may_be_empty=True):
            _text(each, f"each of {what}")
    elif field.name == "register_steps":
        for step in _list(value, what):
            _figures(step, f"each of {what}", length=2)
        _check_rising([step[0] for step in value], what)
    elif field.name in ("wave_sizes", "shared_steps_bytes"):
        _check_rising(_figures(value, what), what)
    else:
        _figures(value, what, length=3)


def _check_consistent(row: Row, where: str) -> None:
    if row["wave_size"] not in row["wave_sizes"]:
        raise InputError(f"{where} has wave_size {row['wave_size']}, which is not in wave_sizes")
    if row["max_threads"] > _LARGEST_BLOCK:
        raise InputError(f"max_threads in {where} must be at most {_LARGEST_BLOCK}")
    needed = row["max_shared_bytes"] + row.get("reserved_shared_bytes", 0)
    if needed > row["shared_pool_bytes"]:
        raise InputError(
            f"{where} lets a block take {needed} bytes of shared memory from a pool of "
            f"{row['shared_pool_bytes']}: change max_shared_bytes and shared_pool_bytes together"
        )


def _check_distinct(products: list[Product]) -> None:
    owners: dict[str, str] = {}
    for product in products:
        for name in (product.name, *product.aliases):
            owner = owners.setdefault(squeeze(name), product.name)
            if owner != product.name:
                raise InputError(f"{name!r} names both {owner!r} and {product.name!r}")


def _check_keys(row: Row, allowed: tuple[str, ...], where: str) -> None:
    for key in row:
        if key not in allowed:
            import difflib

            near = difflib.get_close_matches(key[:60], allowed, n=1)
            hint = f"did you mean {near[0]}?" if near else f"use {', '.join(allowed)}"
            raise InputError(f"{where} has the unknown key {key!r:.60}: {hint}")


def _check_rising(figures: list[int], what: str) -> None:
    if any(first >= second for first, second in pairwise(figures)):
        raise InputError(f"{what} must be in rising order")


def _aliases(row: Row, where: str) -> tuple[str, ...]:
    aliases = _list(row.get("aliases", []), f"aliases in {where}", may_be_empty=True)
    return tuple([_name(_text(each, f"each of the aliases in {where}")) for each in aliases])


def _name(name: str) -> str:
    if not squeeze(name) or not name.isprintable() or ":" in name or len(name) > 100:
        raise InputError(
            f"{name!r:.60} cannot be a name: it needs more than a maker's name and punctuation, "
            "no colon, and at most 100 printable characters"
        )
    return name


def _text(value: Any, what: str) -> str:
    if value is None:
        raise InputError(f"{what} is missing")
    if not isinstance(value, str):
        raise InputError(f"{what} must be text in quotes, not {value!r:.40}")
    return value


def _figure(value: Any, what: str, minimum: int = 1) -> int:
    if value is None:
        raise InputError(f"{what} is missing")
    if type(value) is not int or not minimum <= value <= _LARGEST_FIGURE:
        raise InputError(
            f"{what} must be a whole number from {minimum} to {_LARGEST_FIGURE}, not {value!r:.40}"
        )
    return value


def _figures(value: Any, what: str, length: int | None = None) -> list[int]:
    figures = [_figure(each, f"each of {what}") for each in _list(value, what)]
    if length is not None and len(figures) != length:
        raise InputError(f"{what} must have {length} numbers, not {len(figures)}")
    return figures


def _list(value: Any, what: str, *, may_be_empty: bool = False) -> list[Any]:
    if not isinstance(value, list) or not (value or may_be_empty):
        raise InputError(f"{what} must be a list in brackets, not {value!r:.40}")
    return value
