"""What a profile found. Plain values: a saved one is read and drawn with no driver or NumPy."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from launchcfg.model.counters import Ceilings, Counters
from launchcfg.model.device import Device
from launchcfg.model.launch import Launch

RESULT_NAME = "profile.json"
"""Its file, in a profile's folder."""
RESULT_MARK = '"launchcfg.profile"'
"""Its format's name, with which that file begins."""

Extent = int | tuple[int, ...]
RuntimeName = Literal["cuda", "hip", "opencl"]


@dataclass(frozen=True, kw_only=True)
class HeldLaunch:
    """A launch that keeps few blocks on each SM, and so needs the kernel's carve-out to be set."""

    launch: Launch[Any]
    """Its dynamic shared memory is unused, and only limits the blocks."""
    resident_blocks: int
    carveout_percent: int
    gain: float
    """The present time over the time that is predicted with it."""


@dataclass(frozen=True, kw_only=True)
class ProfiledLaunch:
    """Every launch of one kernel with one block and grid. Sizes are ints in one dimension."""

    kernel: str
    """As in the source: `cg::spmv<double>`."""
    count: int
    threads: Extent | None
    """`None`, like `blocks`, where an OpenCL program leaves the block to its driver."""
    blocks: Extent | None
    global_size: Extent
    shared_bytes: int = 0
    """Dynamic shared memory, or OpenCL's `local` arguments."""
    total_us: float
    share: float
    """Of all kernels' time."""
    occupancy: float | None = None
    """Predicted, as a fraction of the wave slots."""
    source_line: str | None = None
    """Where the first of these launches was made: `solver.cu:88`."""
    counters: Counters | None = None
    replayed: bool = False
    """Whether a snapshot, replayed at the program's own size, gave the program's output."""
    best: Launch[Any] | None = None
    """A faster launch that gave the same output in every check."""
    gain: float | None = None
    """The present time over the time that is predicted with `best`."""
    measured_gain: float | None = None
    """The same, from the run that applied the winners."""
    held: HeldLaunch | None = None
    """Faster still, and checked like `best`. It takes an edit, so nothing applies or counts it."""
    reason: str | None = None
    """Why there is no `best`."""
    runtime: RuntimeName
    symbol: str
    """The name in the binary, so mangled for C++."""
    code: str | None = None
    """A hash of the kernel's module. `launchcfg run` changes no launch of other code."""

    @property
    def saving_us(self) -> float:
        return self.total_us * (1 - 1 / self.gain) if self.gain else 0.0


def without_advice(launch: ProfiledLaunch, reason: str | None) -> ProfiledLaunch:
    return replace(launch, best=None, gain=None, held=None, reason=reason)


@dataclass(frozen=True, kw_only=True)
class ProgramCopies:
    """All that the program copied between the host and the device."""

    to_device_bytes: int | None = 0
    to_device_us: float | None = 0.0
    to_host_bytes: int | None = 0
    to_host_us: float | None = 0.0


@dataclass(frozen=True, kw_only=True)
class ProfileResult:
    """A whole profile."""

    command: tuple[str, ...]
    exit_status: int | None
    """Of the first run, as a shell gives it: 128 plus the number of a fatal signal."""
    device: Device | None
    """Where most of the kernels' time was spent."""
    launches: tuple[ProfiledLaunch, ...]
    """By falling time."""
    copies: ProgramCopies
    predicted_saving_us: float | None = None
    """Of the kernels' time, with every `best` applied. `None` if nothing was to be replayed."""
    measured_saving_us: float | None = None
    """The same, from a run that applied them. It is negative if that run was slower."""
    ceilings: Ceilings | None = None
    """Measured along with the counters."""
    warnings: tuple[str, ...] = ()
    interrupted: bool = False
    created: str | None = None
    """ISO 8601, in UTC."""
    _program_was_interrupted: bool = field(default=False, compare=False, repr=False)
    """In its first run, so that `exit_status` is its answer to that."""

    @property
    def total_us(self) -> float:
        """The time of all kernels."""
        return sum(launch.total_us for launch in self.launches)

    @property
    def winners(self) -> list[ProfiledLaunch]:
        """The launches that have a `best`, by falling saving."""
        found = (launch for launch in self.launches if launch.best)
        return sorted(found, key=lambda launch: launch.saving_us, reverse=True)
