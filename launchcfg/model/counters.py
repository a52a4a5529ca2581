"""What a GPU's hardware counters say of one launch."""

from dataclasses import dataclass, field
from typing import Literal

Precision = Literal["f32", "f64"]


@dataclass(frozen=True, kw_only=True)
class Counters:
    """`None` where a figure was not collected. A fused multiply-add counts as two operations."""

    achieved_occupancy: float | None = None
    """Resident waves over wave slots, averaged over the time that a unit was active."""
    dram_bytes: float | None = None
    """Read and written."""
    flops_f16: float | None = None
    """NVIDIA's compiler also loads constants with these instructions, so few mean nothing."""
    flops_f32: float | None = None
    flops_f64: float | None = None
    collected: dict[str, float] = field(default_factory=dict, hash=False)
    """The counters that these come from, and any others, under the vendor's names."""

    @property
    def flops(self) -> float | None:
        """In single and double precision."""
        counted = [each for each in (self.flops_f32, self.flops_f64) if each is not None]
        return sum(counted) if counted else None


@dataclass(frozen=True, kw_only=True)
class Ceilings:
    """The fastest that a device was measured to copy, and to do fused multiply-adds."""

    bytes_per_second: float
    f32_flops_per_second: float
    f64_flops_per_second: float | None = None

    def flops_per_second(self, precision: Precision) -> float:
        return (precision == "f64" and self.f64_flops_per_second) or self.f32_flops_per_second

    def precision_of(self, counters: Counters) -> Precision:
        """The one whose operations need the most time."""
        times = self._arithmetic_us(counters)
        return max(times, key=times.__getitem__)

    def least_us(self, counters: Counters) -> float:
        """The roofline's time for a launch: that of its traffic, or of its arithmetic."""
        traffic_us = 1e6 * (counters.dram_bytes or 0) / self.bytes_per_second
        return max(traffic_us, *self._arithmetic_us(counters).values())

    def _arithmetic_us(self, counters: Counters) -> dict[Precision, float]:
        return {
            "f32": 1e6 * (counters.flops_f32 or 0) / self.flops_per_second("f32"),
            "f64": 1e6 * (counters.flops_f64 or 0) / self.flops_per_second("f64"),
        }
