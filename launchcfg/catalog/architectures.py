"""What each vendor's table row holds. Every count is per unit unless it says otherwise."""

from dataclasses import dataclass, field

from launchcfg.model.device import Architecture, Vendor


# Each generated method adds to the time of a first suggestion, so those never used are left out.
@dataclass(frozen=True, kw_only=True, init=False, repr=False, eq=False)
class TableArchitecture(Architecture):
    """An architecture with an occupancy model."""

    wave_sizes: tuple[int, ...]
    simds: int
    """Wave schedulers: an SM's sub-partitions, a CU's SIMDs, an Xe-core's EUs."""
    max_waves: int
    shared_pool_bytes: int
    also_runs: tuple[str, ...] = ()
    """Targets besides its own whose builds it runs, such as `gfx11-generic`."""


@dataclass(frozen=True, kw_only=True, repr=False)
class NvidiaArchitecture(TableArchitecture):
    max_blocks: int
    max_registers: int
    """Per thread."""
    register_file: int
    block_registers: int
    """The most that one block may take."""
    register_granule: int
    """Per wave."""
    shared_granule_bytes: int
    reserved_shared_bytes: int = 0
    """What the driver adds to every block."""
    barrier_slots: int | None = None
    """`None` where barriers never limit."""
    exact_target_only: bool = False
    """A Tegra chip, whose builds do not run on later minor versions."""


@dataclass(frozen=True, kw_only=True, repr=False)
class AmdArchitecture(TableArchitecture):
    """Counts are per CU, on RDNA too."""

    max_blocks: int
    """Of more than one wave: each holds a barrier slot, whether or not it has a barrier."""
    max_registers: int
    """Per thread."""
    register_file: int
    """Per SIMD lane, at the default wave size."""
    register_granule: int
    """Per thread, at the default wave size."""
    scalar_register_file: int | None = None
    """Per SIMD. `None` where every wave has its own fixed set."""
    shared_granule_bytes: int
    paired_units: bool = False
    """Two CUs form a workgroup processor, which a kernel in WGP mode uses as one unit."""


@dataclass(frozen=True, kw_only=True, repr=False)
class IntelArchitecture(TableArchitecture):
    register_steps: tuple[tuple[int, int], ...]
    """Rising pairs: up to this many registers, an EU holds that many waves."""
    barrier_slots: int
    shared_steps_bytes: tuple[int, ...]
    """The sizes that a block's shared memory is rounded up to, rising."""
    ip_version: str | None = field(default=None, compare=False)
    """The chip and stepping, such as `12.55.8`. A product or a driver gives it, and no family."""


ROW_TYPES: dict[Vendor, type[TableArchitecture]] = {
    "nvidia": NvidiaArchitecture,
    "amd": AmdArchitecture,
    "intel": IntelArchitecture,
}
