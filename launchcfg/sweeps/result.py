"""What a sweep found. Plain values: a saved result is read and drawn with no driver or NumPy."""

from dataclasses import dataclass, field
from typing import Any, Literal

from launchcfg.model.counters import Counters, Precision
from launchcfg.model.device import Device
from launchcfg.model.kernel import Kernel
from launchcfg.model.launch import Launch
from launchcfg.model.resident import Resource
from launchcfg.worker.messages import Copies, Status

Basis = Literal["expected", "function", "baseline", "majority"]
Stop = Literal["confident", "budget", "rounds", "interrupted"]

# What a `held` trial has among its parameters.
RESIDENT_BLOCKS = "resident_blocks"
CARVEOUT = "carveout_percent"


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One launch that was tried. Only an `ok` one is timed; times are for a single launch."""

    launch: Launch[Any]
    parameters: dict[str, Any] = field(default_factory=dict, hash=False)
    """The values of the code's parameters. With the launch, they tell it from every other."""
    status: Status
    reason: str | None = None
    """What went wrong, unless the status is `ok`."""
    median_us: float | None = None
    mean_us: float | None = None
    min_us: float | None = None
    first_us: float | None = None
    """The very first launch at this size, with its overhead."""
    variation: float | None = None
    """The samples' standard deviation over their mean."""
    interval_us: tuple[float, float] | None = None
    """The median's 95% confidence interval. With under six samples, their whole range."""
    speedup: float | None = None
    """The baseline's median over this one's, or with no baseline, the suggestion's."""
    occupancy: float | None = None
    """Predicted, as a fraction of the wave slots. `None` on a device with no occupancy model."""
    limiters: tuple[Resource, ...] = ()
    counters: Counters | None = None
    """If they were asked for."""
    samples_us: tuple[float, ...] = field(default=(), repr=False)

    @property
    def threads(self) -> Any:
        return self.launch.threads

    @property
    def blocks(self) -> Any:
        return self.launch.blocks


@dataclass(frozen=True, kw_only=True)
class Roofline:
    """The best launch's rates, under ceilings that were measured on the same device."""

    moved_bytes: float | None
    """Read and written by one launch, as the caller gave it or the counters saw it."""
    flops: float | None
    bytes_per_second: float | None
    flops_per_second: float | None
    peak_bytes_per_second: float | None
    """A copy that is too large for the cache. A kernel whose data fits there can exceed it."""
    peak_flops_per_second: float | None
    """Fused multiply-adds, counted as two."""
    precision: Precision | None = None
    """Of that ceiling, where counters showed the kernel's own. Otherwise it is f32."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What the sweep was asked. A `shared` function shows in each launch's `shared_bytes`."""

    per_thread: tuple[int | float, ...] = (1,)
    per_block: tuple[int, ...] | None = None
    threads: tuple[int | tuple[int, ...], ...] | None = None
    max_threads: int | None = None
    power_of_two: bool | None = None
    exact: bool = False
    grid_stride: bool = False
    cooperative: bool = False
    cold: bool = False
    block_macro: tuple[str, ...] = ()
    compiler_flags: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class SearchRecord:
    """How the trials of a sweep with parameters were chosen."""

    configurations: int
    """In the whole space. With no more than `evaluations`, every one was tried."""
    evaluations: int
    seed: int
    resumed: int
    """How many of the trials come from an earlier run that did not end."""
    best_flags: tuple[str, ...]
    """What the winner's parameters add to the compiler's flags."""


@dataclass(frozen=True, kw_only=True)
class Result:
    """A whole sweep."""

    kernel: Kernel
    device: Device
    n: int | tuple[int, ...]
    options: Settings
    arguments: tuple[str, ...]
    """In the syntax of `--arg`, where they can be written in it."""
    arguments_guessed: bool
    restored: tuple[int, ...]
    """The arguments, counted from 0, that were restored while the launches were timed."""
    compared_with: Basis
    best: Trial | None
    ties: tuple[Trial, ...]
    """The others that cannot be told from the fastest, fastest first."""
    suggested: Trial
    baseline: Trial | None = None
    """The block that the user has now."""
    held: Trial | None = None
    """Faster than `best`, over which its speedup is, but with fewer blocks held on each unit."""
    classic: Trial | None
    """The occupancy rule. It is one of `trials` too, unless the options rule its size out."""
    trials: tuple[Trial, ...]
    """By block size, or with a `search`, in the order in which they were tried."""
    search: SearchRecord | None = None
    copies: Copies | None
    roofline: Roofline | None
    stopped: Stop | None
    """Why the timing ended. `None` if nothing was timed."""
    warnings: tuple[str, ...]
    """What to know before trusting the result. With no `best`, the first one says why."""
    created: str
    """ISO 8601, in UTC."""
    wall_seconds: float

    @property
    def suggested_trial(self) -> Trial | None:
        """`None` if the sweep ended before it was tried."""
        return self.suggested if self.suggested in self.trials else None


def untried(launch: Launch[Any], parameters: dict[str, Any], reason: str = "not tried") -> Trial:
    return Trial(launch=launch, parameters=parameters, status="refused", reason=reason)
