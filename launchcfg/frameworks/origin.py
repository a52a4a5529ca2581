"""The live function behind a Kernel that came from a framework or a handle."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from launchcfg.model.device import Device
from launchcfg.model.kernel import Kernel

if TYPE_CHECKING:
    from launchcfg.runtimes.loaded_functions import HandleKind

Adapted = tuple[Kernel, Device | None]
"""A framework object's kernel, and the device that it belongs to."""


@dataclass(frozen=True)
class Origin:
    kind: "HandleKind | Literal['cl_kernel']"
    handle: Any
    """An address, or the pyopencl kernel."""
    device: Device
    owner: Any = None
    """The object that keeps the handle loaded."""


def origin_of(kernel: Kernel) -> Origin | None:
    origin: Origin | None = kernel.origin
    return origin
