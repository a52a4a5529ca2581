"""What one launch is given: allocations, and parameters that may point into them.

An allocation is known by a name that messages can use, such as `argument 1` or `variable weights`.
Launches that use one name share one stretch of device memory.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from launchcfg.arguments.values import Contents, FileArray
from launchcfg.runtimes.protocol import SharedMemory

Comparison = Literal["values", "sum", "skip"]

POINTER_BYTES = 8


@dataclass(frozen=True)
class Pointer:
    allocation: str
    offset_bytes: int = 0


EmbeddedPointers = tuple[tuple[int, Pointer], ...]
"""Each with the offset at which its address is written."""


@dataclass(frozen=True)
class Struct:
    """A parameter's bytes, with pointers among them."""

    data: bytes
    pointers: EmbeddedPointers = ()


Argument = Pointer | Struct | SharedMemory | bytes


@dataclass(frozen=True)
class Allocation:
    contents: Contents
    pointers: EmbeddedPointers = ()
    symbol: str | None = None
    """The module's variable that this is."""
    address: int | None = None
    """Where on the device it must lie. It then has no guard zones."""
    before: FileArray | None = None
    after: FileArray | None = None
    """The bytes around a slice of a larger array. A kernel may read them, and not write."""


@dataclass(frozen=True)
class View:
    """An array inside an allocation: what is compared after a launch."""

    start: Pointer
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    order: Literal["C", "F"] = "C"
    comparison: Comparison = field(default="values", compare=False)

    @staticmethod
    def of(allocation: str, contents: Contents, comparison: Comparison = "values") -> "View":
        """All of an allocation."""
        if isinstance(contents, FileArray):
            layout = contents.shape, contents.order
            return View(Pointer(allocation), contents.dtype, *layout, comparison)
        return View(Pointer(allocation), contents.dtype, (contents.count,), "C", comparison)

    @property
    def allocation(self) -> str:
        return self.start.allocation

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    def within(self, whole: NDArray[Any]) -> NDArray[Any]:
        """Given the allocation's contents."""
        memory = whole.ravel("K").view(np.uint8)
        return np.ndarray(self.shape, self.dtype, memory, self.start.offset_bytes, order=self.order)


@dataclass(frozen=True, kw_only=True)
class LaunchArguments:
    parameters: tuple[Argument, ...]
    allocations: Mapping[str, Allocation]
    views: Mapping[str, View]
    """By the name of the argument or variable. Two that are equal are one buffer."""


@dataclass(frozen=True)
class BoundArguments:
    """A launch's arguments, and how the caller knows them."""

    arguments: LaunchArguments
    texts: tuple[str, ...] = ()
    """In the syntax of `--arg`, as near as they can be."""
    values: tuple[Any, ...] = ()
    """What a check function is given, with a `View` in each array's place."""
    names: Mapping[str, str] = field(default_factory=dict)
    """From each name that the caller may use, such as `out`, to the one in `views`."""
    unset: tuple[str, ...] = ()
    """The variables that the kernel uses, and that nothing gave a value."""
    separated: tuple[str, ...] = ()
    """The allocations that overlap in the caller's memory, and cannot on this device."""


def argument_name(position: int | str) -> str:
    return f"argument {position}"
