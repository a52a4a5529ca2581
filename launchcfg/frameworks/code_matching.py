"""Choosing between a framework's binary and the driver's figures for a loaded function.

The binary adds barriers, a required block, code traits and a key for the store. But it comes by
private routes, so it is used only if it agrees with everything that the driver reports.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

from launchcfg.catalog.compatibility import fit
from launchcfg.model.device import Device
from launchcfg.model.kernel import Kernel

NO_CODE = "sized from the driver's figures alone, since the kernel's binary could not be had"


def matching_build(
    reported: Kernel,
    name: str | None,
    device: Device,
    find_code: Callable[[Kernel], Any] | None,
) -> Kernel:
    """Return a new Kernel. `find_code` gives bytes, a path or `None`."""
    reported = dataclasses.replace(reported, name=reported.name or name)
    if find_code is not None and reported.name is not None:
        try:
            build = best_build(find_code(reported), reported.name, device)
        except Exception:  # A framework's internals may have moved, and the figures still serve.
            build = None
        if build is not None and _agree(build, reported):
            return dataclasses.replace(build)
    return dataclasses.replace(reported, notes=(NO_CODE,))


def best_build(code: Any, name: str, device: Device | None) -> Kernel | None:
    """The function of that symbol in `code`, as built for the device."""
    if code is None:
        return None
    from launchcfg.binaries.reading import read_contents

    ranked = [
        (0 if device is None else fit(build.target, build.features, device), build)
        for build in read_contents(code).kernels
        if build.name == name
    ]
    runnable = [(rank, build) for rank, build in ranked if rank is not None]
    return max(runnable, key=lambda each: each[0])[1] if runnable else None


def _agree(build: Kernel, reported: Kernel) -> bool:
    if build.shared_bytes != reported.shared_bytes:
        return False
    if build.max_threads and reported.max_threads and reported.max_threads > build.max_threads:
        return False
    if build.registers != reported.registers:
        return False
    if build.parameters is None or reported.parameters is None:
        return True
    return _layout(build) == _layout(reported)


def _layout(kernel: Kernel) -> list[tuple[int | None, int | None]]:
    return [(each.offset_bytes, each.size_bytes) for each in kernel.parameters or ()]
