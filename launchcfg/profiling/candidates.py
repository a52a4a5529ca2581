"""The other sizes to try for one of a program's launches.

Nothing says what n is. So along each axis a new launch keeps either the threads in all, or, where
the code shows that a block does the same work at any size, the blocks.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from launchcfg.model.device import Device
from launchcfg.model.integers import Shape, as_shape, divide_up, round_up
from launchcfg.model.kernel import Kernel
from launchcfg.profiling.geometry import Geometry
from launchcfg.residency.calculator import compute_occupancy, wave_size_of
from launchcfg.sizing.shapes import is_power_of_two
from launchcfg.traits.blocks.constraints import BlockConstraints
from launchcfg.traits.blocks.wording import limits

_GPU_SIZES = (32, 64, 96, 128, 192, 256, 384, 512, 768, 1024)
# A CPU's driver compiles the kernel again for each block.
_CPU_SIZES = (16, 64, 256, 1024)
_MOST_CANDIDATES = {"gpu": 40, "cpu": 8}
# Long launches get fewer, so that one round of them all takes about this long.
_ROUND_US = 1e6
_LEAST_CANDIDATES = 6
# Where the search looks first.
_LIKELY_THREADS, _LIKELY_WIDTH = 180, 45


@dataclass(frozen=True)
class Candidates:
    kernel: Kernel
    constraints: BlockConstraints
    device: Device
    own: Geometry
    may_see_its_block: bool = True

    def listed(self, launch_us: float = 1) -> list[Geometry]:
        """The likeliest first."""
        if self.why_none():
            return []
        found = dict.fromkeys(
            geometry
            for block in sorted(self._blocks(), key=_unlikeliness)
            if block != self.own.block and self._may_have(block)
            for geometry in self._grids(block)
            if self._fits(geometry)
        )
        affordable = max(_LEAST_CANDIDATES, int(_ROUND_US / launch_us))
        most = _MOST_CANDIDATES["cpu" if self.device.is_cpu else "gpu"]
        return list(found)[: min(most, affordable)]

    def why_none(self) -> str | None:
        """What rules out every other block, if one thing does."""
        if self.kernel.required_threads:
            return "it is compiled for this block alone"
        if self.constraints.unsettled:
            return f"it seems to need this block: {self.constraints.unsettled}"
        return None

    def why_few(self) -> str:
        """For when `listed` has nothing."""
        finding = next(limits(self.constraints), None)
        return self.why_none() or (
            f"its code allows no other block: {finding}"
            if finding
            else "no other block is sure to cover the same threads"
        )

    @property
    def needs_more_checks(self) -> bool:
        """Whether the code leaves it open that a block's threads work together."""
        return self._has_shared or not self.constraints.is_read

    @property
    def needs_all_scalars_checked(self) -> bool:
        """Whether a scalar could pick a path, which nobody has read, that depends on the block."""
        return self.may_see_its_block and not self.constraints.is_read and bool(self.listed())

    @property
    def _has_shared(self) -> bool:
        return bool(self.kernel.shared_bytes or self.own.shared_bytes)

    @property
    def _free_axes(self) -> list[int]:
        if self.constraints.is_read:
            return sorted(self.constraints.thread_axes & set(range(self.own.axes)))
        # Only OpenCL counts its grid in threads. Elsewhere `row = blockIdx.y` is as likely.
        sizes = self.own.global_size if self.own.opencl_axes else self.own.block or ()
        return [axis for axis, size in enumerate(sizes) if size > 1] or [0]

    def _blocks(self) -> Iterator[Shape]:
        own, free = self.own.block or (1, 1, 1), self._free_axes
        fixed = math.prod(size for axis, size in enumerate(own) if axis not in free)
        wave_size = wave_size_of(self.kernel, self.device)
        for threads in _CPU_SIZES if self.device.is_cpu else _GPU_SIZES:
            if threads % wave_size or threads % fixed:
                continue
            for sides in _factorings(threads // fixed, len(free)):
                block = list(own)
                for axis, side in zip(free, sides, strict=True):
                    block[axis] = self._dividing(axis, side) if self.own.opencl_axes else side
                yield as_shape(tuple(block))

    def _dividing(self, axis: int, side: int) -> int:
        """OpenCL's global size stays, so a side must divide it."""
        return next(each for each in range(side, 0, -1) if self.own.global_size[axis] % each == 0)

    def _may_have(self, block: Shape) -> bool:
        if self.constraints.verdict(block) == "wrong":
            return False
        threads = math.prod(block)
        # At other sizes a tree drops a few terms, which a tolerance could hide.
        if self._has_shared and not is_power_of_two(threads):
            return False
        # A `local` array has the size that the program gave it, and nothing guards its end.
        if self._has_shared and self.own.opencl_axes and self.own.block:
            return all(new <= old for new, old in zip(block, self.own.block, strict=True))
        return True

    def _grids(self, block: Shape) -> Iterator[Geometry]:
        shared_bytes = self.own.shared_bytes
        if self.own.block and not self.own.opencl_axes:
            # It may be a table or a slot for each thread, so it grows and never shrinks.
            grown = divide_up(shared_bytes * math.prod(block), math.prod(self.own.block))
            shared_bytes = max(shared_bytes, grown)
        for size in itertools.product(*(self._sizes(axis, block[axis]) for axis in range(3))):
            yield Geometry(block, as_shape(size), shared_bytes, self.own.opencl_axes)

    def _sizes(self, axis: int, side: int) -> list[int]:
        """The threads in all that an axis may have with this side."""
        known, threads = self.constraints, self.own.global_size[axis]
        if self.own.block is None or self.own.grid is None or side == self.own.block[axis]:
            return [threads]
        same_blocks = [] if self.own.opencl_axes else [self.own.grid[axis] * side]
        if axis in known.row_axes | known.single_block_axes:
            return same_blocks
        if self._barrier_may_span_the_data:
            return []
        # More threads than the program's are harmless only behind a bounds check.
        may_round_up = known.is_read and axis not in known.unguarded_axes
        same_threads = [round_up(threads, side)] if may_round_up or not threads % side else []
        return same_threads + (same_blocks if axis in known.strided_axes else [])

    @property
    def _barrier_may_span_the_data(self) -> bool:
        """Then other blocks would race, and a race can pass any number of checks."""
        is_alone = self.own.grid == (1, 1, 1) and self.constraints.may_have_barrier
        return is_alone or bool(self.kernel.barriers and not self._has_shared)

    def _fits(self, geometry: Geometry) -> bool:
        assert geometry.block is not None and geometry.grid is not None
        row = self.device.architecture
        sizes = *geometry.block, *geometry.grid
        if any(a > b for a, b in zip(sizes, (*row.max_block, *row.max_grid), strict=True)):
            return False
        threads, shared_bytes = math.prod(geometry.block), geometry.shared_bytes
        held = compute_occupancy(self.kernel, self.device, threads, shared_bytes)
        # `launchcfg run` cannot opt in to more shared memory on the program's behalf.
        needs_more = held.needs_shared_opt_in and shared_bytes > self.own.shared_bytes
        return held.blocks > 0 and not needs_more


def _factorings(threads: int, axes: int) -> Iterator[tuple[int, ...]]:
    """Over several axes, only into powers of two."""
    if axes == 1:
        yield (threads,)
    elif axes and is_power_of_two(threads):
        for first in (1 << bit for bit in range(threads.bit_length())):
            yield from ((first, *rest) for rest in _factorings(threads // first, axes - 1))


def _unlikeliness(block: Shape) -> float:
    narrowness = abs(math.log2(block[0] / _LIKELY_WIDTH)) if math.prod(block[1:]) > 1 else 0
    return abs(math.log2(math.prod(block) / _LIKELY_THREADS)) + narrowness / 3
