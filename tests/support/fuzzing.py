"""What the fuzzers, the seeded one and atheris, ask of the readers for any bytes."""

import contextlib
import pickle
import warnings

from launchcfg import Kernel, LaunchcfgError, LaunchcfgWarning, kernels, load, suggest
from launchcfg.binaries.machine_code import machine_code
from launchcfg.binaries.names import bare_name


def read_everything(data):
    """Return how many kernels were read. Anything but a `LaunchcfgError` escapes."""
    found = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LaunchcfgWarning)
        with contextlib.suppress(LaunchcfgError):
            found = kernels(data)
        for kernel in found:
            assert isinstance(kernel, Kernel)
            hash(kernel), bare_name(kernel.name or ""), machine_code(kernel)
        assert pickle.loads(pickle.dumps(found)) == found
        with contextlib.suppress(LaunchcfgError):
            load(data, found[-1].name if found else None)
        for kernel in found[-1:]:
            with contextlib.suppress(LaunchcfgError):
                suggest(kernel, 1_000_000)
    return len(found)
