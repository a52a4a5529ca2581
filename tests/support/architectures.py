"""Every shipped architecture, as a device."""

from launchcfg.catalog.architectures import ROW_TYPES
from launchcfg.catalog.finding import device_for_target
from launchcfg.catalog.tables import families


def known_architectures():
    return [device_for_target(target) for vendor in ROW_TYPES for target in families(vendor)]
