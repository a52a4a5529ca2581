"""A GPU: its architecture's limits, and how many units it has."""

from dataclasses import dataclass, field
from typing import Literal

from launchcfg.model.integers import Shape

Vendor = Literal["amd", "nvidia", "intel", "other"]


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """The launch limits that every device has. Each vendor adds what occupancy needs.

    A bare `Architecture` describes a device with no occupancy model, such as an OpenCL CPU.
    """

    wave_size: int
    """Assumed for a kernel that does not say."""
    max_threads: int
    max_block: Shape
    max_grid: Shape
    """In blocks."""
    max_global_size: Shape | None = None
    """Threads per axis of the whole grid, where that is limited too (AMD)."""
    max_shared_bytes: int
    """Static and dynamic together, per block, with any opt-in."""
    shared_opt_in_bytes: int | None = None
    """A block that takes more than this must opt in (NVIDIA)."""


@dataclass(frozen=True, kw_only=True)
class Device:
    """A product from the tables, or an attached device."""

    name: str
    vendor: Vendor
    target: str | None
    """Its architecture's name: `gfx90a`, `sm_90`, `xe-hpc`. `None` if it has no occupancy model."""
    units: int
    """SMs, CUs or Xe-cores, as on the data sheet. On RDNA two CUs make a workgroup processor."""
    units_assumed: bool = False
    """Its name is an architecture's, or fits several products, so `units` is that of a stand-in."""
    stands_for: str | None = None
    """That product's name."""
    features: tuple[str, ...] = ()
    """Target settings in force, where known: `xnack-`, `sramecc+`."""
    address: str | None = None
    """For an attached device: `cuda:0`, `hip:1`, `opencl:0`."""
    is_cpu: bool = False
    memory_bytes: int | None = None
    architecture: Architecture = field(repr=False, hash=False)
    """Private: the table row."""
    unlisted_target: str | None = field(default=None, repr=False, compare=False)
    """Private: what the driver calls the architecture of a GPU that the tables lack."""
    cuda_major: int | None = field(default=None, repr=False, compare=False)
    """Private: the latest major release of CUDA whose binaries its driver loads."""
    uses_mps: bool = field(default=False, repr=False, compare=False)
    """Private: it is reached through NVIDIA's Multi-Process Service, with other programs."""

    _PRIVATE_FIELDS = ("architecture", "unlisted_target", "cuda_major", "uses_mps")

    @property
    def runtime(self) -> str | None:
        """For an attached device: `cuda`, `hip` or `opencl`."""
        return self.address and self.address.partition(":")[0]

    def __post_init__(self) -> None:
        # A copy that is given its real unit count stands for no product any more.
        if not self.units_assumed:
            self.__dict__["stands_for"] = None
