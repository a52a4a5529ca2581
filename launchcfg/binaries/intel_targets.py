"""Which Intel GPU family a binary is for.

Source: intel/compute-runtime, `platforms.h` (IP versions) and `igfxfmid.h` (family numbers).
"""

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
