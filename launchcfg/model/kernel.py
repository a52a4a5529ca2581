"""One build of one kernel: what it needs from a device."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal

from launchcfg.model.caches import HasCaches
from launchcfg.model.code import Image, Source
from launchcfg.model.display import Displayable
from launchcfg.model.errors import InputError
from launchcfg.model.integers import Shape, as_shape, extents, whole_number

_COUNT_MINIMUMS = {
    "registers": 0,
    "allocated_registers": 0,
    "scalar_registers": 0,
    "allocated_scalar_registers": 0,
    "shared_bytes": 0,
    "dynamic_shared_bytes": 0,
    "scratch_bytes": 0,
    "spill_bytes": 0,
    "barriers": 0,
    "wave_size": 1,
    "max_threads": 1,
}


@dataclass(frozen=True, kw_only=True, slots=True)
class Parameter:
    """One argument that the caller passes. Those that a runtime fills in are left out."""

    name: str | None = None
    kind: Literal["buffer", "value", "shared", "other"] | None = None
    """A global pointer, a scalar or struct, an OpenCL `local` pointer, or an image or sampler."""
    type_name: str | None = None
    offset_bytes: int | None = None
    size_bytes: int | None = None


@dataclass(frozen=True, kw_only=True, repr=False)
class Kernel(Displayable, HasCaches):
    """A compiled kernel's resources. Every field is optional, and `None` means unknown."""

    name: str | None = None
    """As in the binary, so mangled for C++."""
    target: str | None = None
    """The architecture that it was built for: `gfx90a`, `sm_90`, `xe-hpc`."""
    features: tuple[str, ...] = ()
    """Target settings that the build insists on: `xnack-`, `sramecc+`."""
    registers: int | None = None
    """Per thread, as the compiler reports them, AGPRs included."""
    allocated_registers: int | None = None
    """What the hardware is told to allocate, where that is more than `registers`."""
    scalar_registers: int | None = None
    allocated_scalar_registers: int | None = None
    """Likewise, where that is more than `scalar_registers`."""
    shared_bytes: int | None = None
    """Static shared memory per block, as declared."""
    dynamic_shared_bytes: int | None = None
    """Dynamic shared memory per block, where the compiler fixed it (Triton)."""
    scratch_bytes: int | None = None
    """Per thread: stack, private arrays and spills."""
    spill_bytes: int | None = None
    """Per thread: the part of the scratch that holds spilled registers."""
    wave_size: int | None = None
    barriers: int | None = None
    """Hardware barriers per block; 0 means that the kernel has none."""
    max_threads: int | None = None
    """The launch bound."""
    required_threads: Shape | None = None
    """The only block that it may be launched with."""
    cluster: Shape | None = None
    """Blocks per cluster, which must divide the grid."""
    grid_counts_clusters: bool = False
    """Built with `__block_size__`, so that CUDA takes the grid in clusters and not in blocks."""
    wgp_mode: bool | None = None
    """On RDNA: whether a block may spread over both CUs of a workgroup processor."""
    parameters: tuple[Parameter, ...] | None = None
    notes: tuple[str, ...] = ()
    """Why a figure may not be final, a sentence each."""
    image: Image | None = field(default=None, hash=False)
    """The module that holds its code. Private: only readers set it."""
    sources: tuple[Source, ...] = field(default=(), compare=False)
    """Private: the PTX that came with it, for a device that cannot run this build."""
    cooperative: bool = False
    """Private: its framework always launches it so, and the whole grid must be resident."""
    carveout_percent: int | None = None
    """Private: the preferred shared memory carve-out that a sweep loads it with, on NVIDIA."""
    origin: Any = field(default=None, compare=False)
    """Private: the `Origin` of a framework's live function. It means nothing to another process."""
    signature: Any = field(default=None, compare=False)
    """Private: the `Signature` of a kernel that is written in Python. Nor does this."""

    _PRIVATE_FIELDS = ("image", "sources", "cooperative", "carveout_percent", "origin", "signature")

    def __post_init__(self) -> None:
        values = self.__dict__
        for name, minimum in _COUNT_MINIMUMS.items():
            value = values[name]
            if value is not None:
                values[name] = whole_number(value, name, minimum=minimum)
        for name in ("required_threads", "cluster"):
            if values[name] is not None:
                values[name] = as_shape(extents(values[name], name, minimum=1))
        for name in ("name", "target"):
            if not isinstance(values[name], str | None):
                raise InputError(f"a kernel's {name} must be text, not {values[name]!r:.60}")
        for name in ("features", "notes"):
            if type(values[name]) is not tuple:
                values[name] = _listed(values[name] or (), name)
        if self.parameters is not None:
            values["parameters"] = _listed(self.parameters, "parameters")
        if self.wgp_mode not in (None, True, False):
            raise InputError(f"wgp_mode must be True or False, not {self.wgp_mode!r:.60}")

    @staticmethod
    def from_handle(handle: Any, kind: str) -> "Kernel":
        """Describe a loaded function. `kind` is `CUfunction`, `CUkernel` or `hipFunction`."""
        from launchcfg.frameworks.handles import kernel_from_handle

        return kernel_from_handle(handle, kind)

    def __repr__(self) -> str:
        known = (
            f"{each.name}={getattr(self, each.name)!r}"
            for each in fields(self)
            if each.name not in ("parameters", *self._PRIVATE_FIELDS)
            and getattr(self, each.name) != each.default
        )
        return f"Kernel({', '.join(known)})"

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "origin": None, "signature": None}


def _listed(value: Any, what: str) -> tuple[Any, ...]:
    try:
        return (value,) if isinstance(value, str) else tuple(value)
    except TypeError:
        raise InputError(f"a kernel's {what} must be a list, not {value!r:.60}") from None
