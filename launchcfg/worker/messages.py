"""What passes between a sweep and the process that launches for it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from launchcfg.model.integers import Shape
from launchcfg.model.kernel import Kernel

if TYPE_CHECKING:
    from launchcfg.arguments.values import Argument, Frame

Status = Literal["ok", "differs", "out_of_bounds", "refused", "crashed", "timeout"]

GREETING = b"launchcfg worker\n"
"""What a worker writes first. Python's start-up scripts may have printed anything before it."""


@dataclass(frozen=True, kw_only=True)
class LaunchSpec:
    """One launch, before anything is on the device."""

    kernel: Kernel
    threads: Shape
    blocks: Shape
    arguments: "tuple[Argument, ...]"
    frames: "tuple[Frame, ...]" = ()
    """One for each argument, or none."""
    dimensions: int = 1
    shared_bytes: int = 0
    cooperative: bool = False


@dataclass(frozen=True)
class Job:
    """The launches of a sweep. From here on, each is named by its index."""

    specs: tuple[LaunchSpec, ...]
    cold: bool = False
    handle: tuple[str, int] | None = None
    """The kind and address of a loaded function, to launch in place of the kernel's code."""


@dataclass(frozen=True)
class CheckedLaunch:
    """What one launch on fresh buffers did. Buffers are named by their argument's position."""

    first_us: float
    fingerprints: dict[int, int]
    changed: frozenset[int]


@dataclass(frozen=True, kw_only=True)
class Copies:
    """Moving every buffer to the device, and those that the kernel changes back, unpinned."""

    to_device_bytes: int
    to_device_us: float
    to_host_bytes: int
    to_host_us: float


class TrialFailedError(Exception):
    """One launch went wrong, and the sweep can go on."""

    def __init__(self, status: Status, reason: str, *, spoils_worker: bool = False) -> None:
        super().__init__(status, reason)
        self.status = status
        self.reason = reason
        self.spoils_worker = spoils_worker
