"""What a sweep is asked to do, once the caller's words have been checked."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from launchcfg.model.launch import Launch
from launchcfg.sizing.options import Options
from launchcfg.sweeps.device_choice import DeviceChoice
from launchcfg.sweeps.parameters import OptionFormulas, Tuning


@dataclass(frozen=True, kw_only=True)
class Request:
    """The fields are `sweep`'s options."""

    choice: DeviceChoice
    """The kernel, and what was said of the device."""
    n: int | tuple[int, ...]
    options: Options
    """With the default in the place of each of the `formulas`."""
    formulas: OptionFormulas
    args: Sequence[Any] | Callable[[Launch[Any]], Sequence[Any]] | None
    symbols: Mapping[str, Any]
    check: Callable[..., Any] | Sequence[Any] | Mapping[Any, Any] | None
    tolerance: float | None
    baseline: tuple[int, ...] | None
    tuning: Tuning | None
    cold: bool
    timeout_seconds: float
    budget_seconds: float
    moved_bytes: float | None
    flops: float | None
    counters: bool
    remember: bool | None
    began: float
    """By `time.monotonic`."""

    @property
    def block_macros(self) -> tuple[str, ...]:
        return self.tuning.block_macros if self.tuning else ()
