"""The grid with which a block covers n, within the limits of the device and the options."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from launchcfg.model.device import Device
from launchcfg.model.errors import InputError, NoLegalLaunchError
from launchcfg.model.integers import AXES, divide_up, format_extents, round_up
from launchcfg.model.kernel import Kernel
from launchcfg.model.resident import Occupancy
from launchcfg.model.vendor_words import words_of
from launchcfg.residency.hip_cooperative import hip_grid_limit
from launchcfg.sizing.options import Options

Extents = tuple[int, ...]
"""One number for each axis of n."""


@dataclass(frozen=True, slots=True)
class Block:
    """A block that the kernel, the device and the options allow, whatever n is."""

    shape: Extents
    occupancy: Occupancy
    elements: Extents
    """What it covers on each axis."""
    max_grid: Extents
    """The most blocks on each axis, in whole clusters."""


class Coverage:
    def __init__(self, kernel: Kernel, device: Device, options: Options, cluster: Extents) -> None:
        self.kernel = kernel
        self.device = device
        self.options = options
        self.cluster = cluster
        if options.cooperative:
            self._check_cooperative()

    def grid(self, block: Block, n: Extents) -> Extents | None:
        """The grid that covers n, or under `grid_stride` the most of it that is allowed."""
        if self.options.exact and not self._divides(block, n):
            return None
        grid = self._covering_grid(block, n)
        if self.options.grid_stride:
            grid = tuple(map(min, grid, block.max_grid))
            return self._resident_part(block, grid) if self.options.cooperative else grid
        return None if self._grid_fault(block, grid) else grid

    def checked_grid(self, block: Block, n: Extents, grid: Extents | None) -> Extents:
        """Judge a grid that comes from elsewhere. With none, give the block's own."""
        largest = self.grid(block, n)
        if largest is None:
            raise NoLegalLaunchError(self.cover_fault(block, n))
        if grid is None or grid == largest:
            return largest
        may_stride = self.options.grid_stride and len(grid) == len(n)
        if not may_stride or not all(
            min(most, 1) <= count <= most and count % cluster == 0
            for count, most, cluster in zip(
                grid, self._covering_grid(block, n), self.cluster, strict=True
            )
        ):
            raise NoLegalLaunchError(
                f"a grid of {format_extents(grid)} blocks does not suit n = {format_extents(n)}, "
                f"which takes {format_extents(largest)}"
            )
        if fault := self._grid_fault(block, grid):
            raise NoLegalLaunchError(fault)
        return grid

    def covering(self, blocks: Iterable[Block], n: Extents) -> list[Block]:
        return [block for block in blocks if self.grid(block, n) is not None]

    def cover_fault(self, block: Block, n: Extents) -> str:
        noun = "thread" if block.shape == (1,) else "threads"
        start = f"with a block of {format_extents(block.shape)} {noun}, "
        if self.options.exact and not self._divides(block, n):
            step = tuple(a * b for a, b in zip(block.elements, self.cluster, strict=True))
            return (
                f"{start}n must be a multiple of {format_extents(step)} to be covered exactly: "
                "pad n, or check bounds in the kernel and leave `exact` out"
            )
        owner = "block" if self.options.per_block else "thread"
        return (
            f"{start}{self._grid_fault(block, self._covering_grid(block, n))}: give each {owner} "
            f"more elements (per_{owner}), loop in the kernel (grid_stride=True) or split the "
            "launch"
        )

    def excess(self, block: Block, n: Extents) -> tuple[bool, float]:
        """Orders blocks by how far they are from covering n."""
        if self.options.exact and not self._divides(block, n):
            return True, block.occupancy.threads
        grid = self._covering_grid(block, n)
        excess = max(count / most for count, most in zip(grid, block.max_grid, strict=True))
        if self.options.cooperative:
            excess = max(excess, math.prod(grid) / self._cooperative_limit(block))
        return False, excess

    def _check_cooperative(self) -> None:
        device = self.device
        if device.target is None:
            raise NoLegalLaunchError(
                f"a cooperative grid must be resident at once, and how many blocks {device.name} "
                "holds is unknown"
            )
        if device.units_assumed:
            raise InputError(
                f"cooperative=True needs the real {words_of(device).unit} count, and the name that "
                f"was given fits several {device.target} products: name one, add --units, "
                f"or use get_device({device.target!r}, units=...)"
            )
        if math.prod(self.cluster) > 1:
            raise NoLegalLaunchError(
                "how many clusters are resident at once depends on which SMs this chip has "
                "fused off: ask cuOccupancyMaxActiveClusters for a cooperative grid of clusters"
            )

    def _covering_grid(self, block: Block, n: Extents) -> Extents:
        return tuple(map(round_up, map(divide_up, n, block.elements), self.cluster))

    def _divides(self, block: Block, n: Extents) -> bool:
        return all(
            extent % (elements * cluster) == 0
            for extent, elements, cluster in zip(n, block.elements, self.cluster, strict=True)
        )

    def _cooperative_limit(self, block: Block) -> int:
        if self.device.vendor == "amd":
            return min(resident_blocks(block), hip_grid_limit(self.kernel, block.occupancy))
        return resident_blocks(block)

    def _resident_part(self, block: Block, grid: Extents) -> Extents:
        room = self._cooperative_limit(block)
        kept = []
        for count in grid:
            kept.append(min(count, room))
            room //= kept[-1] or 1
        return tuple(kept)

    def _grid_fault(self, block: Block, grid: Extents) -> str | None:
        if 0 in grid:
            return None
        for axis, (count, most) in enumerate(zip(grid, block.max_grid, strict=True)):
            if count > most:
                return self._axis_overflow(block, axis, count)
        if self.options.cooperative and math.prod(grid) > self._cooperative_limit(block):
            return (
                f"a cooperative grid of {math.prod(grid)} blocks must be resident at once, and "
                f"{self.device.name} holds {self._cooperative_limit(block)}"
            )
        return None

    def _axis_overflow(self, block: Block, axis: int, count: int) -> str:
        limits = self.device.architecture
        unit, most = "blocks", limits.max_grid[axis]
        if limits.max_global_size and count * block.shape[axis] > limits.max_global_size[axis]:
            unit, most, count = "threads", limits.max_global_size[axis], count * block.shape[axis]
        return f"the grid needs {count} {unit} along {AXES[axis]}, and the limit is {most}"


def resident_blocks(block: Block) -> int:
    """How many the whole device holds at once."""
    return block.occupancy.blocks * block.occupancy.units
