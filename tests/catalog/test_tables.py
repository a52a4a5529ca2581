import tomllib
from dataclasses import fields

import pytest

from launchcfg.catalog.architectures import ROW_TYPES
from launchcfg.catalog.finding import find_device
from launchcfg.catalog.names import squeeze
from launchcfg.catalog.tables import families, products, table_text

pytestmark = pytest.mark.parametrize("vendor", ROW_TYPES)


def test_every_row_names_a_listed_source(vendor):
    for name, section in ((vendor, "architectures"), (f"{vendor}_products", "products")):
        table = tomllib.loads(table_text(f"{name}.toml"))
        assert table["version"] == 1
        assert {row["source"] for row in table[section].values()} == table["sources"].keys()


def test_architecture_rows_hold_only_known_keys(vendor):
    figures = {each.name for each in fields(ROW_TYPES[vendor])}
    for family in families(vendor).values():
        extra = family.row.keys() - figures
        assert extra <= {"like", "source", "stands_for", "aliases", "disputed"}, family.target
        assert family.row.get("disputed", {}).keys() <= figures, family.target


def test_reading_by_rows_gives_the_whole_table(vendor):
    rows = tomllib.loads(table_text(f"{vendor}_products.toml"))["products"]
    assert {each.name: each.units for each in products(vendor)} == {
        name: row["units"] for name, row in rows.items()
    }
    assert {row["target"] for row in rows.values()} <= families(vendor).keys()


def test_no_name_hides_another(vendor):
    names = [name for each in products(vendor) for name in set(each.names)]
    assert len(set(map(squeeze, names))) == len(names)
    for product in products(vendor):
        assert {find_device(alias).name for alias in product.aliases} <= {product.name}
    for family in families(vendor).values():
        for alias in family.row.get("aliases", ()):
            device = find_device(alias)
            assert (device.target, device.units_assumed) == (family.target, True)
