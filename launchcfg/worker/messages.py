"""What passes between a sweep and the process that launches for it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from launchcfg.model.integers import Shape
from launchcfg.model.kernel import Kernel

if TYPE_CHECKING:
    from launchcfg.arguments.launch_arguments import LaunchArguments

Status = Literal["ok", "differs", "out_of_bounds", "refused", "crashed", "timeout"]

GREETING = b"launchcfg worker\n"
"""What a worker writes first. Python's start-up scripts may have printed anything before it."""


@dataclass(frozen=True, kw_only=True)
class LaunchSpec:
    """One launch, before anything is on the device."""

    kernel: Kernel
    threads: Shape
    blocks: Shape
    arguments: "LaunchArguments"
    dimensions: int = 1
    shared_bytes: int = 0
    cooperative: bool = False
    driver_chooses_block: bool = False


@dataclass(frozen=True)
class Job:
    """Launches that share their allocations. From here on, each is named by its index."""

    specs: tuple[LaunchSpec, ...]
    cold: bool = False


@dataclass(frozen=True)
class CheckedLaunch:
    """What one launch on fresh allocations did to each, by its name."""

    first_us: float
    fingerprints: dict[str, int]
    changed: frozenset[str]


@dataclass(frozen=True)
class Restoring:
    """When the allocations that a kernel changes get their contents back, while it is timed."""

    each_launch: frozenset[str] = frozenset()
    each_batch: frozenset[str] = frozenset()
    never: frozenset[str] = frozenset()
    """The kernel only overwrites these."""


@dataclass(frozen=True, kw_only=True)
class Copies:
    """Moving every buffer to the device, and those that the kernel changes back, unpinned."""

    to_device_bytes: int
    to_device_us: float
    to_host_bytes: int
    to_host_us: float


class TrialFailedError(Exception):
    """One launch went wrong, and the sweep can go on."""

    def __init__(
        self, status: Status, reason: str, *, spoils_worker: bool = False, was_killed: bool = False
    ) -> None:
        """`was_killed` says that something outside ended the worker, so the launch may be sound."""
        super().__init__(status, reason)
        self.status = status
        self.reason = reason
        self.spoils_worker = spoils_worker
        self.was_killed = was_killed
