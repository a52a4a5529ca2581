"""Which blocks a kernel may be launched with. Nothing here knows about speed."""

import math
from collections.abc import Iterable

from launchcfg.model.device import Device
from launchcfg.model.errors import NoLegalLaunchError
from launchcfg.model.integers import AXES, format_extents
from launchcfg.model.kernel import Kernel
from launchcfg.model.resident import Occupancy
from launchcfg.residency.calculator import compute_occupancy, wave_size_of
from launchcfg.sizing.coverage import Block, Coverage, Extents
from launchcfg.sizing.narrowing import Narrowing
from launchcfg.sizing.options import Options, least_threads
from launchcfg.sizing.shapes import (
    even_sizes,
    is_power_of_two,
    powers_of_two,
    shapes_of,
    shapes_within,
)
from launchcfg.traits.blocks.constraints import BlockConstraints


class Legality:
    """The legal launches of one kernel on one device, for an n of so many dimensions."""

    def __init__(
        self,
        kernel: Kernel,
        device: Device,
        options: Options,
        dimensions: int,
        constraints: BlockConstraints,
    ) -> None:
        """`threads`, and a size that the kernel requires, overrule the `constraints`."""
        self.kernel = kernel
        self.device = device
        self.options = options
        self.dimensions = dimensions
        self._constraints = constraints
        self.wave_size = wave_size_of(kernel, device)
        self.per_thread = options.per_thread_along(dimensions)
        # Along each axis, a block's threads are a multiple of this.
        self._steps = [least_threads(share) or 1 for share in self.per_thread]
        self.cluster = self._along_n(kernel.cluster or (1, 1, 1), "clusters of {} blocks")
        self.coverage = Coverage(kernel, device, options, self.cluster)
        self._occupancies: dict[int, Occupancy] = {}
        self._max_threads = min(
            limit
            for limit in (device.architecture.max_threads, kernel.max_threads, options.max_threads)
            if limit is not None
        )
        self._named_shapes = self._shapes_named()
        self._narrowing = Narrowing(
            BlockConstraints() if self._named_shapes else constraints, options, dimensions
        )
        self.depends_on_n = self._narrowing.depends_on_n
        """Whether the code prefers some of the usual blocks at one n, and others at another."""
        usual = self._blocks(self._named_shapes or self._usual_shapes())
        self._own_blocks = self._blocks(self._flat(self._narrowing.own_shapes(self._max_threads)))
        right = self._right(usual) or self._whole_waves_if_any(self._right(self._own_blocks))
        self._is_narrowed = bool(right)
        self.leaves_out_blocks = bool(right and self._narrowing.rules) and right != usual
        self.usual_blocks = right or usual
        """What is worth ranking for any n. Others count only where none of these can cover it."""

    def launches(self, n: Extents) -> list[tuple[Block, Extents]]:
        """The blocks to choose among, each with its `grid`. Never empty: it raises instead."""
        blocks = self._covering_blocks(n)
        if self.depends_on_n and 0 not in n:
            more = self._right(self._blocks(self._dividing_shapes(n))) if self._is_narrowed else []
            known = {block.shape: block for block in (*blocks, *self.coverage.covering(more, n))}
            blocks = [block for block in known.values() if self.suits(block, n)] or blocks
        grid_of = self.coverage.grid
        return [(block, grid) for block in blocks if (grid := grid_of(block, n)) is not None]

    def suits(self, block: Block, n: Extents) -> bool:
        """Whether it is among those that the code prefers at this n."""
        return self._narrowing.suits(block.shape, block.elements, n)

    def is_passed_over(self, block: Block, n: Extents) -> bool:
        """Whether it does not suit this n, though another block does."""
        if not self.depends_on_n or 0 in n or self.suits(block, n):
            return False
        return self.suits(self.launches(n)[0][0], n)

    def _covering_blocks(self, n: Extents) -> list[Block]:
        # Under `exact` the usual shapes are too few: the divisors of n are what matter.
        is_usual = self._named_shapes or self.options.per_block or not self.options.exact
        if is_usual and (found := self.coverage.covering(self.usual_blocks, n)):
            return found
        shapes = self._named_shapes or self._all_shapes(n)
        blocks = self._blocks(shapes)
        found = self.coverage.covering(blocks, n)
        found = (
            self._right(found) or self._right(self.coverage.covering(self._own_blocks, n)) or found
        )
        if not found:
            raise self._refusal(shapes, blocks, n)
        return self._whole_waves_if_any(found)

    def _dividing_shapes(self, n: Extents) -> list[Extents]:
        """Blocks of whole waves, beyond the usual ones, that divide n where it has no check."""
        limit, whole_axes = self._max_threads, self._narrowing.whole_axes
        if self.dimensions == 1 or self._needs_power_of_two() or not whole_axes:
            return []
        axes = [
            [size for size in range(1, limit + 1) if extent % size == 0]
            if axis in whole_axes
            else powers_of_two(limit)
            for axis, extent in enumerate(n)
        ]
        shapes = self._flat(shapes_within(axes, limit))
        return [shape for shape in shapes if math.prod(shape) % self.wave_size == 0]

    def checked(self, shape: Extents, n: Extents, grid: Extents | None) -> tuple[Block, Extents]:
        """Judge a launch that comes from elsewhere, by every rule that binds a suggestion."""
        fault = self._block_fault(shape) or self._preference_fault(shape)
        if fault:
            raise NoLegalLaunchError(fault)
        block = self._block(shape)
        if self.is_passed_over(block, n):
            raise NoLegalLaunchError(
                f"the kernel is right only where the grid covers n and no more, which a block of "
                f"{format_extents(shape)} threads does not at n = {format_extents(n)}"
            )
        return block, self.coverage.checked_grid(block, n, grid)

    def _along_n(self, shape: Extents, need: str) -> Extents:
        if any(extent != 1 for extent in shape[self.dimensions :]):
            needed = max(axis for axis, extent in enumerate(shape, 1) if extent != 1)
            raise NoLegalLaunchError(
                f"the kernel requires {need.format(format_extents(shape[:needed]))}, but n has "
                f"{self.dimensions} dimension{'s' * (self.dimensions > 1)}: give n {needed} extents"
            )
        return shape[: self.dimensions]

    def _needs_power_of_two(self) -> bool:
        if self.options.power_of_two is None:
            return self._constraints.may_have_barrier and all(map(is_power_of_two, self._steps))
        return self.options.power_of_two

    def _shapes_named(self) -> list[Extents]:
        """The shapes that the caller or the kernel insists on, if either does."""
        required = self.kernel.required_threads
        only = self._along_n(required, "a block of {} threads") if required else None
        sizes = self.options.block_sizes(self.dimensions)
        if sizes is None:
            return [only] if only else []
        shapes: list[Extents] = []
        for size in dict.fromkeys(sizes):
            if not isinstance(size, int):
                shapes.append(size)
            elif size > self._max_threads:
                shapes.append((size, 1, 1)[: self.dimensions])
            else:
                shapes.extend(self._flat(shapes_of(size, self.dimensions)))
        return list(dict.fromkeys(shapes))

    def _usual_shapes(self) -> list[Extents]:
        limit, wave = self._max_threads, self.wave_size
        axes = [[step * size for size in powers_of_two(limit)] for step in self._steps]
        shapes = set(self._flat(shapes_within(axes, limit)))
        if self.dimensions == 1 and not self._needs_power_of_two():
            shapes.update((threads,) for threads in even_sizes(wave, limit))
        return sorted(shape for shape in shapes if math.prod(shape) % wave == 0)

    def _all_shapes(self, n: Extents) -> list[Extents]:
        limit = self._max_threads
        sizes = powers_of_two(limit) if self._needs_power_of_two() else range(1, limit + 1)
        must_divide = self.options.exact and not self.options.per_block
        axes = [
            [size for size in sizes if not must_divide or extent * step % size == 0]
            for extent, step in zip(n, self._steps, strict=True)
        ]
        return self._flat(shapes_within(axes, limit))

    def _flat(self, shapes: Iterable[Extents]) -> list[Extents]:
        flat_axes = self._constraints.flat_axes
        return [shape for shape in shapes if all(shape[axis] == 1 for axis in flat_axes)]

    def _whole_waves_if_any(self, blocks: list[Block]) -> list[Block]:
        return [each for each in blocks if each.occupancy.threads % self.wave_size == 0] or blocks

    def _right(self, blocks: list[Block]) -> list[Block]:
        """Those that the code is right for. Of those, any that have enough shared memory."""
        narrowing = self._narrowing
        right = [block for block in blocks if not narrowing.broken_rule(block.shape)]
        held = [(block, block.occupancy) for block in right]
        return [b for b, at in held if narrowing.has_room(at.threads, at.shared_bytes)] or right

    def _occupancy(self, threads: int) -> Occupancy:
        if threads not in self._occupancies:
            shared_bytes = self.options.shared_for(threads, self.kernel.dynamic_shared_bytes)
            self._occupancies[threads] = compute_occupancy(
                self.kernel, self.device, threads, shared_bytes
            )
        return self._occupancies[threads]

    def _blocks(self, shapes: Iterable[Extents]) -> list[Block]:
        return [self._block(shape) for shape in shapes if not self._block_fault(shape)]

    def _block(self, shape: Extents) -> Block:
        limits = self.device.architecture
        max_grid = list(limits.max_grid)
        for axis, threads in enumerate(shape):
            if limits.max_global_size:
                max_grid[axis] = min(max_grid[axis], limits.max_global_size[axis] // threads)
            max_grid[axis] -= max_grid[axis] % self.cluster[axis]
        return Block(
            shape,
            self._occupancy(math.prod(shape)),
            self.options.elements_of(shape),
            tuple(max_grid[: self.dimensions]),
        )

    def _block_fault(self, shape: Extents) -> str | None:
        threads = math.prod(shape)
        if self.options.max_threads is not None and threads > self.options.max_threads:
            return f"a block of {threads} threads is over max_threads={self.options.max_threads}"
        if self.options.power_of_two and not is_power_of_two(threads):
            return f"a block of {threads} threads is no power of two, and power_of_two=True"
        if self.options.splits_an_element(shape):
            return (
                f"a block of {format_extents(shape)} threads would split an element, which "
                f"per_thread gives to a group of {format_extents(tuple(self._steps))}"
            )
        return shape_fault(self.kernel, self.device, shape) or self._occupancy(threads).reason

    def _preference_fault(self, shape: Extents) -> str | None:
        if self._named_shapes:
            if shape not in self._named_shapes:
                return f"a block of {format_extents(shape)} threads is not among those in `threads`"
        elif self._is_narrowed and (rule := self._narrowing.broken_rule(shape)):
            return f"the kernel needs {rule.limit(self.dimensions == 1)}: {rule.evidence}"
        elif any(block.shape == shape for block in self._own_blocks):
            return None
        elif self._needs_power_of_two() and not is_power_of_two(math.prod(shape)):
            return (
                f"a block of {format_extents(shape)} threads is no power of two, and the kernel "
                "may have a barrier: pass power_of_two=False if it is right at that size"
            )
        return None

    def _refusal(self, shapes: list[Extents], blocks: list[Block], n: Extents) -> Exception:
        """Say why the launch that came nearest to being legal is not."""
        if blocks:
            # A block of a few threads may miss a limit by less, but nobody would launch it.
            likely = blocks if self.options.exact else self.usual_blocks or blocks
            nearest = min(likely, key=lambda block: self.coverage.excess(block, n))
            fault = self.coverage.cover_fault(nearest, n)
        else:
            required = self.kernel.required_threads
            only = required and required[: self.dimensions]
            shape = only if only in shapes else min(shapes, key=math.prod)
            fault = f"{self._block_fault(shape)}{self._remedy(shape)}"
        return NoLegalLaunchError(
            f"no legal launch for n = {format_extents(n)} on {self.device.name}: {fault}"
        )

    def _remedy(self, shape: Extents) -> str:
        """What to change, where the reason that a block cannot launch does not say so itself."""
        held = self._occupancy(math.prod(shape))
        if self._block_fault(shape) != held.reason or "threads" in held.limiters:
            is_listed = self.options.threads is not None
            return ": give other `threads`" if is_listed else ": lift that limit, or rebuild it"
        if "registers" in held.limiters:  # That reason names its own remedy.
            return ""
        if "shared" in held.limiters:
            return ": use less shared memory"
        return ": rebuild the kernel for this device, or name another"


def shape_fault(kernel: Kernel, device: Device, shape: Extents) -> str | None:
    """What is wrong with a block's shape, as opposed to its thread count."""
    required = kernel.required_threads
    if required and (*shape, 1, 1)[:3] != required:
        wanted = format_extents(required).removesuffix("x1").removesuffix("x1")
        return f"the kernel requires a block of {wanted} threads, not {format_extents(shape)}"
    for axis, threads, most in zip(AXES, shape, device.architecture.max_block, strict=False):
        if threads > most:
            return f"a block has {threads} threads along {axis}, and the limit is {most}"
    return None
