"""The shipped tables, read a vendor at a time and no further than a question needs."""

import importlib
import os
import re
from collections.abc import Iterable
from dataclasses import fields
from functools import cache
from typing import Any, NamedTuple

from launchcfg.catalog.architectures import ROW_TYPES, TableArchitecture
from launchcfg.catalog.names import squeeze, vendor_of_target
from launchcfg.model.device import Vendor

Row = dict[str, Any]


class Family(NamedTuple):
    """An architecture's row, with what it copies from others filled in."""

    target: str
    vendor: Vendor
    row: Row

    def architecture(self) -> TableArchitecture:
        row_type = ROW_TYPES[self.vendor]
        names = [each.name for each in fields(row_type) if each.name in self.row]
        return row_type(**{name: _frozen(self.row[name]) for name in names})


class Product(NamedTuple):
    name: str
    target: str
    units: int
    aliases: tuple[str, ...]
    shared_names: tuple[str, ...] = ()
    """Names that drivers also give to products with other unit counts."""
    ip_version: str | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.aliases, *self.shared_names)


class UserTable:
    """The rows of one of the user's files. It hashes by identity, so look-ups can be memoised."""

    def __init__(self) -> None:
        self.families: list[Family] = []
        self.products: list[Product] = []


def table_text(file_name: str) -> str:
    # importlib.resources takes longer to import than all the rest of a first answer.
    try:
        package: Any = importlib.import_module("launchcfg.occupancy_tables")
    except ModuleNotFoundError:
        # Python started in a clone imports the clone, where the tables lie beside the package.
        clone = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
        with open(os.path.join(clone, "occupancy_tables", file_name), encoding="utf-8") as file:
            return file.read()
    path = os.path.join(os.path.dirname(package.__file__), file_name)
    return str(package.__spec__.loader.get_data(path), "utf-8")


def parse_toml(text: str) -> Row:
    import tomllib

    return tomllib.loads(text)


def inherit(parent: Row, row: Row) -> Row:
    """Lay a row over the one that it is `like`. Only names are not handed down."""
    return {**parent, "aliases": [], **row}


@cache
def families(vendor: Vendor) -> dict[str, Family]:
    rows = parse_toml(table_text(f"{vendor}.toml"))["architectures"]

    def complete(row: Row) -> Row:
        return inherit(complete(rows[row["like"]]), row) if "like" in row else row

    return {target: Family(target, vendor, complete(row)) for target, row in rows.items()}


def find_family(name: str, tables: tuple[UserTable, ...] = ()) -> Family | None:
    """Find an architecture by its name or an alias. The first of `tables` to have it wins."""
    known = families(vendor_of_target(name))
    shipped = known.get(name) or _family_called(name, known.values())
    own = [family for table in tables for family in table.families]
    replaced = _family_called(shipped.target, own) if shipped else None
    return _family_called(name, own) or replaced or shipped


def products(vendor: Vendor, mentioning: str = "") -> list[Product]:
    """List a vendor's products: at least those with `mentioning` in a squeezed name or alias."""
    rows = [row for row, squeezed in _product_rows(vendor) if mentioning in squeezed]
    return [
        Product(
            name,
            row["target"],
            row["units"],
            tuple(row.get("aliases", ())),
            tuple(row.get("shared_names", ())),
            row.get("ip_version"),
        )
        for name, row in parse_toml("\n".join(rows)).items()
    ]


def _family_called(name: str, among: Iterable[Family]) -> Family | None:
    wanted = squeeze(name)
    for family in among:
        if wanted in map(squeeze, [family.target, *family.row.get("aliases", ())]):
            return family
    return None


@cache
def _product_rows(vendor: Vendor) -> list[tuple[str, str]]:
    """Each row's text, plain and squeezed. A row runs from its quoted name to the next one.

    Parsing only the rows that are asked for saves a tenth of the time to a first suggestion.
    """
    text = table_text(f"{vendor}_products.toml").partition("[products]")[2]
    text = re.sub(r'\n(?="[^"\n]*" *=)', "\0", text)
    return list(zip(text.split("\0"), squeeze(text).split("\0"), strict=True))


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
