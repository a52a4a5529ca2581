"""Every expected failure, under one root."""


class LaunchcfgError(Exception):
    """The root of every error that launchcfg raises on purpose."""


class InputError(LaunchcfgError, ValueError):
    """A file, name or argument cannot be used as given."""


class NeedsPlaneError(InputError):
    """A sweep cannot guess arguments for a 1-D n, since the kernel takes a width or a height."""


class NoLegalLaunchError(LaunchcfgError):
    """No block and grid satisfy the kernel, the device and the options together."""


class DeviceUnavailableError(LaunchcfgError):
    """A GPU, driver, runtime or compiler that the call needs is missing or unusable."""


class LaunchcfgWarning(UserWarning):
    """There is an answer, but the caller should know something before trusting it."""
