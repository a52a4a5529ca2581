"""From a name to a Device."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from launchcfg.catalog import names
from launchcfg.catalog.architectures import ROW_TYPES
from launchcfg.catalog.tables import Family, Product, UserTable, families, find_family, products
from launchcfg.model.device import Device, Vendor
from launchcfg.model.errors import InputError
from launchcfg.model.integers import whole_number

FILES_VARIABLE = "LAUNCHCFG_DEVICES"
_LONGEST_NAME = 200
_SETTINGS = ("sramecc+", "sramecc-", "xnack+", "xnack-")
_HOW_TO_ADD = f"`launchcfg devices --known` lists them, and {FILES_VARIABLE} adds more"


def find_device(spec: str, *, units: int | None = None) -> Device:
    """Find a product or an architecture by name, or read the device in a TOML file."""
    if spec.lower().endswith(".toml"):
        device = _device_in_file(spec)
    elif len(spec) > _LONGEST_NAME:
        raise InputError(f"unknown device {spec[:40]!r}...: no name is that long")
    else:
        device = _named_device(spec, _listed_tables())
    return device if units is None else with_units(device, units)


def with_units(device: Device, units: int) -> Device:
    """Give a device its real unit count. An architecture then stands for no product."""
    count = whole_number(units, "units", minimum=1)
    return replace(device, units=count, units_assumed=False)


def device_for_target(target: str) -> Device:
    """Return an architecture's limits, with the unit count of the product that stands for it."""
    tables = _listed_tables()
    name, _, features = names.split_target(target)
    family = find_family(name, tables)
    if family is None:
        known = [each.target for each in _all_families(tables)]
        raise InputError(
            f"unknown architecture {target[:_LONGEST_NAME]!r}{_offer(name, known)}; "
            f"to describe a new one, list a TOML file in {FILES_VARIABLE}"
        )
    return _with_settings(_stand_in(family, tables), features)


def known_products() -> list[Device]:
    """List the user's products, then the shipped ones that those do not replace."""
    tables = _listed_tables()
    listed: dict[str, Product] = {}
    for product in _all_products(tables):
        listed.setdefault(names.squeeze(product.name), product)
    return [_product_device(product, tables) for product in listed.values()]


def _listed_tables() -> tuple[UserTable, ...]:
    listing = os.environ.get(FILES_VARIABLE)
    if not listing:
        return ()
    from launchcfg.catalog.user_files import read_user_table

    tables: tuple[UserTable, ...] = ()
    try:
        for path in filter(None, map(str.strip, listing.split(os.pathsep))):
            tables = (read_user_table(path, tables), *tables)
    except InputError as error:
        raise InputError(f"{error} (listed in {FILES_VARIABLE})") from None
    return tables


def _device_in_file(path: str) -> Device:
    from launchcfg.catalog.user_files import read_user_table

    listed = _listed_tables()
    table = read_user_table(path, listed)
    tables = (table, *listed)
    if len(table.products) == 1:
        return _product_device(table.products[0], tables)
    if not table.products and len(table.families) == 1:
        return _stand_in(table.families[0], tables)
    held = [each.name for each in table.products] or [each.target for each in table.families]
    raise InputError(
        f"{path} describes {len(held)} devices ({', '.join(map(repr, held[:5]))}), not one: "
        f"list the file in {FILES_VARIABLE} and name the device"
    )


@lru_cache(maxsize=256)
def _named_device(spec: str, tables: tuple[UserTable, ...]) -> Device:
    name, _, features = names.split_target(spec.lower())
    own = [product for table in tables for product in table.products]
    product = next(iter(_exact_matches(names.squeeze(name), own)), None)
    if product is None and not name.startswith(("sm_", "gfx")):
        product = _find_product(name, own)
    if product is not None:
        # A shipped alias leads to the user's row, where that has replaced the product.
        product = [*_exact_matches(names.squeeze(product.name), own), product][0]
        return _with_settings(_product_device(product, tables), features)
    family = find_family(name, tables)
    if family is not None:
        return _with_settings(_stand_in(family, tables), features)
    known = [each.name for each in _all_products(tables)]
    known += [each.target for each in _all_families(tables)]
    raise InputError(f"unknown device {spec!r}{_offer(name, known)}; {_HOW_TO_ADD}")


def _find_product(name: str, own: list[Product]) -> Product | None:
    named = names.vendor_named(name)
    vendors: list[Vendor] = [named] if named else list(ROW_TYPES)
    for spelling in filter(None, names.spellings(name)):
        candidates = own + [each for vendor in vendors for each in products(vendor, spelling)]
        if exact := _exact_matches(spelling, candidates):
            return exact[0]
        short: dict[str, Product] = {}
        for product in candidates:
            if any(spelling in names.short_forms(each) for each in _squeezed_names(product)):
                short.setdefault(names.squeeze(product.name), product)
        if len(short) > 1:
            choices = " or ".join(product.name for product in short.values())
            raise InputError(f"the device {name!r} is ambiguous: say {choices}")
        if short:
            return short.popitem()[1]
    return None


def _squeezed_names(product: Product) -> list[str]:
    return [names.squeeze(each) for each in (product.name, *product.aliases)]


def _exact_matches(spelling: str, candidates: Iterable[Product]) -> list[Product]:
    return [product for product in candidates if spelling in _squeezed_names(product)]


def _all_products(tables: tuple[UserTable, ...]) -> list[Product]:
    own = [product for table in tables for product in table.products]
    return own + [product for vendor in ROW_TYPES for product in products(vendor)]


def _all_families(tables: tuple[UserTable, ...]) -> list[Family]:
    known = {target: each for vendor in ROW_TYPES for target, each in families(vendor).items()}
    known.update({each.target: each for table in reversed(tables) for each in table.families})
    return list(known.values())


def _product_device(product: Product, tables: tuple[UserTable, ...]) -> Device:
    family = find_family(product.target, tables)
    assert family is not None, "a table is checked when it is read"
    return _device(product.name, family, product.units)


def _stand_in(family: Family, tables: tuple[UserTable, ...]) -> Device:
    wanted = names.squeeze(family.row["stands_for"])
    own = [product for table in tables for product in table.products]
    product = _exact_matches(wanted, own + products(family.vendor, wanted))[0]
    return _device(family.target, family, product.units, stands_for=product.name)


def _device(name: str, family: Family, units: int, *, stands_for: str | None = None) -> Device:
    return Device(
        name=name,
        vendor=family.vendor,
        target=family.target,
        units=units,
        units_assumed=stands_for is not None,
        stands_for=stands_for,
        architecture=family.architecture(),
    )


def _with_settings(device: Device, features: tuple[str, ...]) -> Device:
    if not features:
        return device
    if device.vendor != "amd":
        raise InputError(f"{device.name} has no target settings such as {features[0][:40]!r}")
    for feature in features:
        if feature not in _SETTINGS:
            raise InputError(f"unknown setting {feature[:40]!r}: use {', '.join(_SETTINGS)}")
    settings = tuple(sorted(set(features)))
    if len({setting[:-1] for setting in settings}) < len(settings):
        raise InputError(f"the settings {':'.join(settings)} contradict each other")
    return replace(device, features=settings)


def _offer(name: str, known: list[str]) -> str:
    """Phrase the names nearest to an unknown one: those that hold it, then look-alikes."""
    import difflib

    wanted = list(names.spellings(name[:_LONGEST_NAME]))[-1]
    by_spelling = {names.squeeze(each): each for each in reversed(known)}
    holding = [each for each in reversed(by_spelling) if len(wanted) > 2 and wanted in each]
    near = dict.fromkeys(holding[:4] + difflib.get_close_matches(wanted, by_spelling, n=4))
    offered = [by_spelling[each] for each in near][:5]
    return f" (nearest: {', '.join(offered)})" if offered else ""
