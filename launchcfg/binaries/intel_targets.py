"""Which Intel GPU family a binary is for.

Source: intel/compute-runtime, `platforms.h` (IP versions) and `igfxfmid.h` (family numbers).
"""

import re
from collections.abc import Iterable

# By the major and minor IP version.
_IP_FAMILIES = (
    (9, range(256), "gen9"),
    (11, range(256), "gen11"),
    (12, range(11), "xe-lp"),
    (12, range(55, 58), "xe-hpg"),
    (12, range(60, 62), "xe-hpc"),
    (12, range(70, 75), "xe-lpg"),
    (20, range(4), "xe2-hpg"),
    (20, range(4, 5), "xe2-lpg"),
    (30, range(6), "xe3-lpg"),
    (35, range(10, 11), "xe3p-lpg"),
    (35, range(11, 12), "xe3p-xpc"),
)

_PRODUCT_FAMILIES = {
    16: "gen8",
    **dict.fromkeys(range(18, 24), "gen9"),
    **dict.fromkeys(range(25, 29), "gen11"),
    **dict.fromkeys((*range(29, 34), 1210), "xe-lp"),
    1250: "xe-hp",
    1270: "xe-hpg",
    1271: "xe-hpc",
    1272: "xe-lpg",
    1273: "xe-lpg",
    1274: "xe2-hpg",
    1275: "xe2-lpg",
    1300: "xe3-lpg",
}

# Xe-LPG shares Xe-HPG's core family, and the compilers that write patch tokens mostly predate it.
_CORE_FAMILIES = {
    11: "gen8",
    12: "gen9",
    15: "gen11",
    16: "gen11",
    17: "xe-lp",
    18: "xe-lp",
    0xC05: "xe-hp",
    0xC07: "xe-hpg",
    0xC08: "xe-hpc",
}


# Older compilers name only the product, and no two Xe-LP products take each other's builds.
_PRODUCT_IP_VERSIONS = {
    29: "12.0.0",
    30: "12.1.0",
    31: "12.2.0",
    32: "12.3.0",
    33: "12.4.0",
    1210: "12.10.0",
}


MEMBER_PREFIX = "64."
"""A fat archive names its members by pointer size and IP version: `64.12.55.8`."""


def telling_ip_versions(member_names: Iterable[str]) -> dict[str, str]:
    """The IP version of each member whose family has several. The driver picks one by its name."""
    by_family: dict[str | None, dict[str, str]] = {}
    for name in member_names:
        if found := re.fullmatch(r"64\.((\d{1,4})\.(\d{1,3})\.\d{1,2})", name):
            family = family_of_ip(int(found[2]), int(found[3]))
            by_family.setdefault(family, {})[name] = found[1]
    return {
        name: version
        for members in by_family.values()
        if len(members) > 1
        for name, version in members.items()
    }


def ip_version_text(ip_version: int = 0, product: int = 0) -> str | None:
    if not ip_version:
        return _PRODUCT_IP_VERSIONS.get(product)
    return f"{ip_version >> 22}.{ip_version >> 14 & 0xFF}.{ip_version & 0x3F}"


def family_of_ip(major: int, minor: int) -> str | None:
    known = (name for each, minors, name in _IP_FAMILIES if each == major and minor in minors)
    return next(known, None)


def intel_target(*, ip_version: int = 0, product: int = 0, core: int = 0) -> str:
    """The family, from the most exact figure given. A newer GPU is named by its number."""
    if ip_version:
        major, minor = ip_version >> 22, ip_version >> 14 & 0xFF
        return family_of_ip(major, minor) or f"intel-{major}.{minor}"
    if product:
        return _PRODUCT_FAMILIES.get(product, f"intel-product-{product}")
    return _CORE_FAMILIES.get(core, f"intel-core-{core}")
