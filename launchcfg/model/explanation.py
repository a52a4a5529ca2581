"""A suggestion with its reasons."""

from dataclasses import dataclass, field
from typing import Any, Literal

from launchcfg.model.device import Device
from launchcfg.model.display import Displayable
from launchcfg.model.kernel import Kernel
from launchcfg.model.launch import Launch
from launchcfg.model.resident import Occupancy, Resource


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """What the cost model expects of one launch. Only ratios between launches mean anything."""

    cost: float
    terms: dict[str, float] = field(hash=False)
    """The share of `cost` that each cause accounts for, by a name that a user can read."""


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A legal launch, and what is expected of it."""

    launch: Launch[Any]
    occupancy: Occupancy
    estimate: Estimate

    @property
    def threads(self) -> Any:
        return self.launch.threads

    @property
    def blocks(self) -> Any:
        return self.launch.blocks


@dataclass(frozen=True, kw_only=True)
class Explanation(Displayable):
    """What `suggest` answers, and why. Print it for the readable form."""

    launch: Launch[Any]
    n: int | tuple[int, ...]
    kernel: Kernel
    device: Device
    device_reason: str
    """How the device was settled on."""
    basis: Literal["predicted", "measured"]
    decided_by: str
    """A sentence that names the term of the cost model, or the limit, that made the choice."""
    occupancy: Occupancy
    candidates: tuple[Candidate, ...]
    """The legal launches that were weighed, best predicted first. The next few are those most
    worth timing: promising, and unlike the ones before them."""
    advice: tuple[str, ...]
    """What would raise occupancy."""
    warnings: tuple[str, ...]
    findings: tuple[str, ...] = ()
    """What the kernel's code shows of the launches that it is right for, with the evidence."""

    @property
    def threads(self) -> Any:
        return self.launch.threads

    @property
    def blocks(self) -> Any:
        return self.launch.blocks

    @property
    def limiters(self) -> tuple[Resource, ...]:
        return self.occupancy.limiters

    def __str__(self) -> str:
        from launchcfg.reports.suggestion_text import explanation_text

        return explanation_text(self)
