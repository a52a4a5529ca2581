"""How much of a kernel a device holds at once."""

from dataclasses import dataclass, field
from typing import Literal

from launchcfg.model.device import Device
from launchcfg.model.display import Displayable

Resource = Literal[
    "threads", "waves", "blocks", "registers", "scalar_registers", "shared", "barriers"
]
"""What can limit residency. `threads` stands for a block that is illegal by its size alone."""


@dataclass(frozen=True, kw_only=True)
class Occupancy(Displayable):
    """What one unit holds of a kernel at one block size."""

    threads: int
    """In a block, over all axes."""
    blocks: int
    """Resident per unit; 0 if the block cannot launch."""
    waves: int
    """Resident per unit."""
    max_waves: int
    """The unit's wave slots, as the vendor counts them."""
    fraction: float
    """`waves` over `max_waves`."""
    limiters: tuple[Resource, ...]
    """The resources whose limit equals `blocks`."""
    limits: dict[Resource, int] = field(hash=False)
    """The blocks per unit that each resource allows. One that sets no limit is left out."""
    unknown: tuple[Resource, ...]
    """The resources that the kernel gave no figure for, and which were taken not to limit."""
    reason: str | None
    """Why the block cannot launch, with the request and the limit."""
    wave_size: int
    shared_bytes: int
    """Dynamic shared memory per block."""
    needs_shared_opt_in: bool
    unit: str
    """What the figures are per: `SM`, `CU`, `WGP` or `Xe-core`."""
    units: int
    """How many of those the device has."""
    device: Device


@dataclass(frozen=True, kw_only=True)
class LaunchConfiguration:
    """The occupancy rule's answer. It knows nothing of n, so it does not unpack like a launch."""

    threads: int
    """The largest block of the highest occupancy."""
    resident_blocks: int
    """The blocks that fill the device once."""
    occupancy: Occupancy
