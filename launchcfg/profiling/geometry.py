"""A launch's sizes, as the tracer sees them and as users write them."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from launchcfg.model.integers import Shape, as_shape, divide_up
from launchcfg.model.launch import Launch
from launchcfg.profiling.result import Extent, ProfiledLaunch


class LaunchKind(IntEnum):
    """As in tracer.h."""

    PLAIN = 0
    COOPERATIVE = 1
    CLUSTERED = 2
    OFFSET = 3
    UNSEEN = 4
    """It ran in a graph."""


@dataclass(frozen=True)
class Geometry:
    block: Shape | None
    """`None` where OpenCL's driver chooses."""
    global_size: Shape
    shared_bytes: int
    opencl_axes: int
    """How many were named to OpenCL. 0 for the other runtimes."""

    @staticmethod
    def from_event(event: dict[str, Any]) -> "Geometry":
        block, grid = as_shape(tuple(event["block"])), as_shape(tuple(event["grid"]))
        size = grid if event["axes"] else times(block, grid)
        return Geometry(block if all(block) else None, size, event["shared_bytes"], event["axes"])

    @staticmethod
    def of(launch: ProfiledLaunch | Launch[Any], runtime: str) -> "Geometry":
        size = launch.global_size
        axes = 0 if runtime != "opencl" else 1 if isinstance(size, int) else len(size)
        block = None if launch.threads is None else as_shape(launch.threads)
        return Geometry(block, as_shape(size), launch.shared_bytes, axes)

    @property
    def grid(self) -> Shape | None:
        if self.block is None:
            return None
        return as_shape(tuple(map(divide_up, self.global_size, self.block)))

    @property
    def axes(self) -> int:
        used = (axis + 1 for axis, size in enumerate(self.global_size) if size > 1)
        return self.opencl_axes or max(used, default=1)

    def extent(self, shape: Shape) -> Extent:
        """A shape without the axes that this launch does not use."""
        return shape[0] if self.axes == 1 else shape[: self.axes]

    def words(self) -> list[int]:
        """The members of the tracer's `Geometry`."""
        grid = self.global_size if self.opencl_axes else self.grid
        assert grid is not None
        sizes = *(self.block or (0, 0, 0)), *grid
        return [*sizes, self.shared_bytes, self.opencl_axes, LaunchKind.PLAIN.value]


def times(block: Shape, grid: Shape) -> Shape:
    return block[0] * grid[0], block[1] * grid[1], block[2] * grid[2]
