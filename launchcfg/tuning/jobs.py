"""What passes between a sweep and the process that launches for it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from launchcfg.model.errors import InputError
from launchcfg.model.integers import Shape
from launchcfg.model.kernel import Kernel
from launchcfg.tuning.results import Status

if TYPE_CHECKING:
    from launchcfg.tuning.binding import Argument

GREETING = b"launchcfg worker\n"
"""What a worker writes first. Python's start-up scripts may have printed anything before it."""


@dataclass(frozen=True)
class SameBuffer:
    """The caller passed one array twice, so the kernel gets one buffer twice."""

    position: int


@dataclass(frozen=True)
class Frame:
    """More parameters on either side of an argument's own."""

    before: tuple[bytes, ...] = ()
    after: tuple[bytes, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Setup:
    """One launch, before anything is on the device."""

    kernel: Kernel
    threads: Shape
    blocks: Shape
    arguments: "tuple[Argument, ...]"
    frames: tuple[Frame, ...] = ()
    """One for each argument, or none."""
    dimensions: int = 1
    shared_bytes: int = 0
    cooperative: bool = False


@dataclass(frozen=True)
class Job:
    """The launches of a sweep. From here on, each is named by its index."""

    setups: tuple[Setup, ...]
    cold: bool = False
    handle: tuple[str, int] | None = None
    """The kind and address of a loaded function, to launch in place of the kernel's code."""


@dataclass(frozen=True)
class Outcome:
    """What one launch on fresh buffers did. Buffers are named by their argument's position."""

    first_us: float
    fingerprints: dict[int, int]
    changed: frozenset[int]


class NeedsPlaneError(InputError):
    """Arguments cannot be guessed for a 1-D n, since the kernel takes a width or a height."""


class TrialFailedError(Exception):
    """One launch went wrong, and the sweep can go on."""

    def __init__(self, status: Status, reason: str, *, spoils_worker: bool = False) -> None:
        super().__init__(status, reason)
        self.status = status
        self.reason = reason
        self.spoils_worker = spoils_worker
