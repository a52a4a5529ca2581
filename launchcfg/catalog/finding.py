"""From a name to a Device."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from launchcfg.catalog import names
from launchcfg.catalog.architectures import ROW_TYPES, IntelArchitecture
from launchcfg.catalog.driver_names import DriverName, MigSlice, parse_driver_name
from launchcfg.catalog.tables import Family, Product, UserTable, families, find_family, products
from launchcfg.model.device import Device, Vendor
from launchcfg.model.errors import InputError
from launchcfg.model.integers import whole_number

FILES_VARIABLE = "LAUNCHCFG_DEVICES"
_LONGEST_NAME = 200
_SETTINGS = ("sramecc+", "sramecc-", "xnack+", "xnack-")
_HOW_TO_ADD = (
    "`launchcfg devices --known` lists the products. For any other GPU, name its architecture and "
    "give its count of SMs, CUs or Xe-cores, as in `-d sm_89 --units 58` or "
    f"get_device('sm_89', units=58), or describe it in a file that {FILES_VARIABLE} lists"
)
# On later GPUs the count differs from one profile and form factor to the next.
_UNITS_PER_MIG_SLICE = {"sm_80": 14}


def find_device(spec: str, *, units: int | None = None) -> Device:
    """Find a product or an architecture by name, or read the device in a TOML file."""
    if spec.lower().endswith(".toml"):
        device = _device_in_file(spec)
    elif len(spec) > _LONGEST_NAME:
        raise InputError(f"unknown device {spec[:40]!r}...: no name is that long")
    else:
        device = _named_device(spec, _listed_tables(), units is not None)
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
    return [_product_device(product, tables, spelling) for spelling, product in listed.items()]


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
def _named_device(spec: str, tables: tuple[UserTable, ...], has_units: bool) -> Device:
    own = [product for table in tables for product in table.products]
    # A user's own name is taken whole, even where it looks like a driver's.
    name, _, features = names.split_target(spec)
    if exact := _exact_matches(names.squeeze(name), own):
        return _with_settings(_product_device(exact[0], tables), features)

    parsed = parse_driver_name(spec)
    device = _parsed_device(parsed, own, tables)
    if device is None:
        known = [each.name for each in _all_products(tables)]
        known += [each.target for each in _all_families(tables)]
        near = _offer(names.split_target(parsed.products[-1])[0], known)
        raise InputError(f"unknown device {spec!r}{near}. {_HOW_TO_ADD}")
    return device if parsed.mig is None else _mig_slice(device, parsed.mig, has_units)


def _parsed_device(
    parsed: DriverName, own: list[Product], tables: tuple[UserTable, ...]
) -> Device | None:
    device = next(
        filter(None, (_plain_device(each, own, tables) for each in parsed.products)), None
    )
    if parsed.target is None:
        return device
    # The target is the surer of the two: many integrated GPUs are just "Radeon Graphics".
    target, _, features = names.split_target(parsed.target)
    if device is not None and device.target == target:
        return _with_settings(device, features)
    return _plain_device(parsed.target, own, tables)


def _plain_device(spec: str, own: list[Product], tables: tuple[UserTable, ...]) -> Device | None:
    name, _, features = names.split_target(spec)
    device = None
    if not name.startswith(("sm_", "gfx")):
        device = _find_product(name, own, tables) or _one_of_several(name, own, tables)
    if device is None and (family := find_family(name, tables)):
        device = _stand_in(family, tables)
    return device and _with_settings(device, features)


def _find_product(name: str, own: list[Product], tables: tuple[UserTable, ...]) -> Device | None:
    named = names.vendor_named(name)
    vendors: list[Vendor] = [named] if named else list(ROW_TYPES)
    for spelling in filter(None, names.spellings(name)):
        candidates = own + [each for vendor in vendors for each in products(vendor, spelling)]
        found = _exact_matches(spelling, candidates)[:1] or _short_matches(spelling, candidates)
        if len(found) > 1:
            choices = " or ".join(product.name for product in found)
            raise InputError(f"the device {name!r} is ambiguous: say {choices}")
        if found:
            # A shipped alias leads to the user's row, where that has replaced the product.
            product = [*_exact_matches(names.squeeze(found[0].name), own), *found][0]
            return _product_device(product, tables, spelling)
    return None


def _one_of_several(name: str, own: list[Product], tables: tuple[UserTable, ...]) -> Device | None:
    """`MI250X/MI250`: the driver cannot tell them apart, so the first stands for both."""
    first, *others = name.split("/")
    device = _find_product(first, own, tables) if others else None
    if device is None:
        return None
    siblings = [_find_product(f"{device.vendor} {each}", own, tables) for each in others]
    if any(each and each.target != device.target for each in siblings):
        return None
    if all(each and each.units == device.units for each in siblings):
        return device
    return replace(device, units_assumed=True, stands_for=device.name)


def _mig_slice(whole: Device, piece: MigSlice, has_units: bool) -> Device:
    name = f"{whole.name} MIG {piece.profile}"
    if has_units:
        return replace(whole, name=name)
    units = _UNITS_PER_MIG_SLICE.get(whole.target or "", 0) * piece.compute_slices
    if not 0 < units <= whole.units:
        raise InputError(
            f"{name} is a slice of a GPU, and its name does not say how many SMs it has: add "
            "--units (units= in Python) with the count that `nvidia-smi mig -lgip` prints"
        )
    return with_units(replace(whole, name=name), units)


def _squeezed_names(product: Product) -> list[str]:
    return [names.squeeze(each) for each in product.names]


def _short_matches(spelling: str, candidates: Iterable[Product]) -> list[Product]:
    short: dict[str, Product] = {}
    for product in candidates:
        if any(spelling in names.short_forms(each) for each in _squeezed_names(product)):
            short.setdefault(names.squeeze(product.name), product)
    return list(short.values())


def _exact_matches(spelling: str, candidates: Iterable[Product]) -> list[Product]:
    return [product for product in candidates if spelling in _squeezed_names(product)]


def _all_products(tables: tuple[UserTable, ...]) -> list[Product]:
    own = [product for table in tables for product in table.products]
    return own + [product for vendor in ROW_TYPES for product in products(vendor)]


def _all_families(tables: tuple[UserTable, ...]) -> list[Family]:
    known = {target: each for vendor in ROW_TYPES for target, each in families(vendor).items()}
    known.update({each.target: each for table in reversed(tables) for each in table.families})
    return list(known.values())


def _product_device(product: Product, tables: tuple[UserTable, ...], spelling: str = "") -> Device:
    """A product that was named by a shared name only stands for the GPU that is meant."""
    family = find_family(product.target, tables)
    assert family is not None, "a table is checked when it is read"
    shared = map(names.squeeze, product.shared_names)
    is_shared = any(spelling in (each, *names.short_forms(each)) for each in shared)
    stands_for = product.name if is_shared else None
    device = _device(product.name, family, product.units, stands_for=stands_for)
    if isinstance(row := device.architecture, IntelArchitecture):
        return replace(device, architecture=replace(row, ip_version=product.ip_version))
    return device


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
    # In a model number, the leading digits count for more than the last.
    alike = difflib.get_close_matches(wanted, by_spelling, n=20)
    alike.sort(key=lambda each: -len(os.path.commonprefix([wanted, each])))  # noqa: RUF071
    near = dict.fromkeys(holding[:4] + alike[:4])
    offered = [by_spelling[each] for each in near][:5]
    return f" (nearest: {', '.join(offered)})" if offered else ""
