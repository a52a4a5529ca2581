"""Pick GPU launch sizes: `threads, blocks = suggest(load("vcopy.hsaco"), n)`.

The names in `__all__` are the public interface, and every submodule is private. Each name is
imported on first use, so that `import launchcfg` costs a framework next to nothing.
"""

from launchcfg import forks as _forks

__version__ = "0.1.0"

_forks.guard_forks()

# Type checkers read this name as true. Importing it from `typing` would be most of our import time.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from launchcfg.api.explaining import explain
    from launchcfg.api.occupancy_queries import launch_configuration, occupancy
    from launchcfg.api.profiling import Profile, profile
    from launchcfg.api.searching import Search, search
    from launchcfg.api.suggestion import suggest
    from launchcfg.api.sweeping import Sweep, sweep
    from launchcfg.api.tuner import Tuner
    from launchcfg.loading.device_lookup import devices, get_device, known_devices
    from launchcfg.loading.files import kernels, load
    from launchcfg.loading.portable import PortableKernel
    from launchcfg.model.device import Device
    from launchcfg.model.errors import (
        DeviceUnavailableError,
        InputError,
        LaunchcfgError,
        LaunchcfgWarning,
        NoLegalLaunchError,
    )
    from launchcfg.model.explanation import Explanation
    from launchcfg.model.kernel import Kernel, Parameter
    from launchcfg.model.launch import Launch
    from launchcfg.model.resident import LaunchConfiguration, Occupancy

__all__ = [
    "Device",
    "DeviceUnavailableError",
    "Explanation",
    "InputError",
    "Kernel",
    "Launch",
    "LaunchConfiguration",
    "LaunchcfgError",
    "LaunchcfgWarning",
    "NoLegalLaunchError",
    "Occupancy",
    "Parameter",
    "PortableKernel",
    "Profile",
    "Search",
    "Sweep",
    "Tuner",
    "devices",
    "explain",
    "get_device",
    "kernels",
    "known_devices",
    "launch_configuration",
    "load",
    "occupancy",
    "profile",
    "search",
    "suggest",
    "sweep",
]

_HOMES = {
    "loading.device_lookup": ("devices", "get_device", "known_devices"),
    "api.explaining": ("explain",),
    "loading.files": ("kernels", "load"),
    "loading.portable": ("PortableKernel",),
    "api.occupancy_queries": ("launch_configuration", "occupancy"),
    "api.profiling": ("Profile", "profile"),
    "api.searching": ("Search", "search"),
    "api.suggestion": ("suggest",),
    "api.sweeping": ("Sweep", "sweep"),
    "api.tuner": ("Tuner",),
    "model.device": ("Device",),
    "model.errors": (
        "DeviceUnavailableError",
        "InputError",
        "LaunchcfgError",
        "LaunchcfgWarning",
        "NoLegalLaunchError",
    ),
    "model.explanation": ("Explanation",),
    "model.kernel": ("Kernel", "Parameter"),
    "model.launch": ("Launch",),
    "model.resident": ("LaunchConfiguration", "Occupancy"),
}

if not TYPE_CHECKING:  # Seen by a type checker, `__getattr__` would make every misspelling valid.

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                value = getattr(__import__(f"{__name__}.{home}", fromlist=[name]), name)
                globals()[name] = value
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
