"""Every shipped architecture, as a device."""

from launchcfg.catalog.architectures import ROW_TYPES
from launchcfg.catalog.finding import device_for_target
from launchcfg.catalog.tables import families

# clang 22, which the tests compare with, has dropped two targets and predates those from clang 23.
NOT_IN_CLANG_22 = {"gfx940", "gfx941"} | {
    target for target, family in families("amd").items() if family.row["source"] == "llvm23"
}


def known_architectures():
    return [device_for_target(target) for vendor in ROW_TYPES for target in families(vendor)]
