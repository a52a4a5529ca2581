"""PyCUDA: the `Function` that `get_function` gives. It has no handle, name or binary to offer."""

from collections.abc import Hashable
from typing import Any

from launchcfg.frameworks.code_matching import NO_CODE
from launchcfg.frameworks.handles import device_in_use
from launchcfg.frameworks.origin import Adapted
from launchcfg.frameworks.protocol import class_names, not_ready
from launchcfg.model.device import Device
from launchcfg.model.kernel import Kernel


def identity(given: Any) -> Hashable:
    if "Function" not in class_names(given):
        raise not_ready("a PyCUDA module is not one kernel", 'kernel = module.get_function("name")')
    return id(given)


def adapt(given: Any, asked: Device | None) -> Adapted:
    device = device_in_use("cuda")
    kernel = Kernel(
        target=f"sm_{given.binary_version}",
        registers=given.num_regs,
        shared_bytes=given.shared_size_bytes,
        scratch_bytes=given.local_size_bytes,
        max_threads=given.max_threads_per_block,
        notes=(NO_CODE,),
    )
    return kernel, device
