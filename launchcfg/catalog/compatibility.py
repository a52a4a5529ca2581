"""Which builds a device runs, and which of them its runtime would take."""

from launchcfg.catalog.architectures import IntelArchitecture, TableArchitecture
from launchcfg.catalog.names import split_target, vendor_of_target
from launchcfg.catalog.tables import families, find_family
from launchcfg.model.device import Device, Vendor
from launchcfg.model.kernel import Kernel
from launchcfg.model.notes import NO_BOUNDS

# A closer architecture outranks any suffix or setting, which add less than one step.
_STEP = 10
_OWN_TARGET = 20 * _STEP
_OTHER_TARGET = 15 * _STEP
_SUFFIX_RANKS = {"": 0, "f": 1, "a": 2}

# What a GPU most likely has when only its name is known: ROCm's defaults.
_USUAL_SETTINGS = ("xnack-", "sramecc+")

# The other Intel chips that take a chip's builds: `compatibilityMapping` in the platforms.h of
# intel/compute-runtime.
_COMPATIBLE_CHIPS = {
    "12.55": ("12.56", "12.57"),
    "12.70": ("12.71",),
    "20.1": ("20.2", "20.4"),
    "30.0": ("30.1", "30.3", "30.4", "30.5"),
}


def kernel_fit(kernel: Kernel, device: Device) -> int | None:
    """`fit`, also for a kernel from a log that names no architecture."""
    if logged_vendor(kernel) not in (None, device.vendor):
        return None
    return fit(kernel.target, kernel.features, device)


def ip_version_of(device: Device) -> str | None:
    row = device.architecture
    return row.ip_version if isinstance(row, IntelArchitecture) else None


def logged_vendor(kernel: Kernel) -> Vendor | None:
    """Whose compiler wrote a log that names no architecture: clang's remarks, or nvlink's."""
    if kernel.target is not None or NO_BOUNDS not in kernel.notes:
        return None
    # Of the two, only nvlink's figures come with waves of 32 and no scalar registers.
    return "nvidia" if kernel.wave_size == 32 and kernel.scalar_registers is None else "amd"


def fit(target: str | None, features: tuple[str, ...], device: Device) -> int | None:
    """Rank a build on a device: `None` if it cannot run there, else higher for a better match."""
    if target is None:
        return 0
    row = device.architecture
    own = device.target or device.unlisted_target
    if own is None:
        return None
    name, suffix, inline_features = split_target(target)
    if name != own and vendor_of_target(name) == device.vendor:
        family = find_family(name)
        name = family.target if family else name

    if name == own:
        rank = _OWN_TARGET
    elif isinstance(row, TableArchitecture) and name in row.also_runs:
        rank = _OTHER_TARGET
    elif suffix != "a" and _is_earlier_minor(name, suffix, own):
        rank = _STEP * (1 + int(name[-1]))
    else:
        return None
    if isinstance(row, IntelArchitecture):
        settings_rank = _rank_ip_version(features[0] if features else None, row.ip_version)
    else:
        settings_rank = _rank_settings((*features, *inline_features), device.features)
    return None if settings_rank is None else rank + _SUFFIX_RANKS[suffix] + settings_rank


def _is_earlier_minor(built: str, suffix: str, running: str) -> bool:
    """A cubin runs on later minor versions of its major version, unless it is for a Tegra."""
    if vendor_of_target(built) != "nvidia" or built[:-1] != running[:-1]:
        return False
    if not "0" <= built[-1] < running[-1] <= "9":
        return False
    pair = (families("nvidia").get(each) for each in (built, running))
    built_for_tegra, on_tegra = (each and each.row.get("exact_target_only") for each in pair)
    # A family build is for the members that NVIDIA lists, and no Tegra is in a desktop's family.
    return not built_for_tegra and not (on_tegra and suffix)


def _rank_ip_version(built: str | None, running: str | None) -> int | None:
    """Another stepping comes last, and is let in since a product's name does not give one."""
    if built is None or running is None:
        return 1
    if built == running:
        return 3
    built_chip, running_chip = (each.rpartition(".")[0] for each in (built, running))
    if running_chip in _COMPATIBLE_CHIPS.get(built_chip, ()):
        return 2
    return 0 if built_chip == running_chip else None


def _rank_settings(wanted: tuple[str, ...], in_force: tuple[str, ...]) -> int | None:
    """A build that names a setting beats one that takes either, if the device surely has it."""
    known = {setting[:-1] for setting in in_force}
    rank = 0
    for setting in set(wanted):
        if setting in in_force:
            rank += 2
        elif setting[:-1] in known:
            return None
        else:
            rank -= 1 if setting in _USUAL_SETTINGS else 2
    return rank
