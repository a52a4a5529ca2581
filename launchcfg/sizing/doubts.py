"""What a kernel's code shows against a launch, each as a sentence that names the option to pass."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from launchcfg.model.integers import AXES, divide_up
from launchcfg.model.kernel import Kernel
from launchcfg.model.launch import Launch
from launchcfg.sizing.options import Options
from launchcfg.traits.blocks.constraints import BlockConstraints, DynamicShared

Extents = tuple[int, ...]


def may_be_doubted(constraints: BlockConstraints, dimensions: int, options: Options) -> bool:
    """False if `doubts_about` has nothing to say of any launch over so many dimensions."""
    c = constraints
    read = c.thread_axes | c.block_axes
    return bool(
        (options.threads is None and (c.rules or c.unsettled))
        or (not options.per_block and (c.row_axes or c.fixed_grid or any(c.elements_per_block)))
        or c.dynamic_shared
        or c.fixed_threads
        or (c.threads_per_row and not _is_told_share(options))
        or c.has_one_result
        or c.unguarded_axes
        or c.dimensions > dimensions
        or min(c.single_block_axes, default=dimensions) < dimensions
        or (read and not read.issuperset(range(dimensions)))
    )


def doubts_about(
    launch: Launch[Any], n: Extents, kernel: Kernel, constraints: BlockConstraints, options: Options
) -> list[str]:
    """No sentence holds n, so that Python shows each once however many sizes a program asks for."""
    if 0 in n:
        return []
    shape, grid = launch.threads, launch.blocks
    if isinstance(shape, int):
        shape, grid = (shape,), (grid,)
    is_given = options.threads is not None or kernel.required_threads is not None
    found = [*_about_axes(constraints, n, shape, grid, options)]
    if not is_given:
        found += _about_block(constraints, shape, n)
    if not is_given and not options.per_block and set(options.per_thread) == {1}:
        found += _about_tiles(constraints, shape)
    # A caller who knows better than the code which block it takes also knows what that covers.
    if not (is_given and constraints.verdict(shape) != "right"):
        found += _about_shares(constraints, n, grid, options)
    elements = options.elements_of(shape)
    overhanging = [
        axis
        for axis in sorted(constraints.unguarded_axes)
        if axis < len(n) and grid[axis] * elements[axis] > n[axis]
    ]
    if overhanging:
        found.append(
            f"the kernel does not check its index{_along(overhanging, n)} against a bound, and "
            "the block does not divide n, so threads past the end may read or write out of "
            "bounds: pad n to whole blocks, or pass exact=True"
        )
    needed = constraints.dynamic_shared
    is_short = needed and launch.shared_bytes < needed.least_bytes(math.prod(shape))
    if needed and is_short and kernel.dynamic_shared_bytes is None:
        found.append(_about_shared(needed, bool(launch.shared_bytes)))
    return found


def _along(axes: Iterable[int], n: Extents) -> str:
    return f" along {' and '.join(AXES[axis] for axis in axes)}" if len(n) > 1 else ""


def _about_axes(
    constraints: BlockConstraints, n: Extents, shape: Extents, grid: Extents, options: Options
) -> Iterator[str]:
    if constraints.dimensions > len(n):
        yield (
            f"the kernel works along {AXES[constraints.dimensions - 1]}, which n lacks: give n "
            f"{constraints.dimensions} extents"
        )
    read = constraints.thread_axes | constraints.block_axes
    unread = [AXES[axis] for axis, extent in enumerate(n) if extent > 1 and axis not in read]
    if read and unread and len(n) > 1:
        yield (
            f"n has {len(n)} dimensions, but the kernel never reads a thread or block index along "
            f"{' or '.join(unread)}, so threads there would repeat the same work: give n only the "
            "axes that the kernel reads"
        )
    repeated = [
        axis
        for axis in sorted(constraints.single_block_axes)
        if axis < len(n) and grid[axis] > 1 and not (read and AXES[axis] in unread)
    ]
    if repeated:
        yield (
            f"the kernel never reads its block index{_along(repeated, n)}, so it is written for a "
            "single block: pass per_block=n"
        )
    if constraints.has_one_result and grid[0] > 1:
        yield (
            "every block of the kernel stores its result to the same place, so it is written for a "
            "single block: pass per_block=n"
        )
    if constraints.fixed_threads not in (None, grid[0] * shape[0]):
        yield (
            f"the kernel steps over a grid of {constraints.fixed_threads} threads, whatever the "
            f"real one is: pass {constraints.fixed_threads} as n, with exact=True"
        )
    if constraints.fixed_grid not in (None, grid[0]) and not options.per_block:
        yield (
            f"the kernel steps over a grid of {constraints.fixed_grid} blocks, whatever the real "
            f"one is: pass per_block=n/{constraints.fixed_grid}"
        )


def _about_block(constraints: BlockConstraints, shape: Extents, n: Extents) -> Iterator[str]:
    rule = constraints.broken_rule(shape)
    if rule is not None and rule.dimensions <= len(n):
        yield (
            f"the kernel needs {rule.limit(len(n) == 1)} ({rule.evidence}), and no such block is "
            "legal with this n and these options: change them, or overrule that with threads="
        )
    lone = [axis for axis in constraints.single_block_axes if axis < len(n)]
    covers_n = lone and not constraints.block_axes and all(shape[a] >= n[a] for a in lone)
    if constraints.unsettled and not covers_n:
        yield (
            f"the kernel seems to be written for one block size that its code does not show "
            f"({constraints.unsettled}): pass that size as threads"
        )


def _is_told_share(options: Options) -> bool:
    return bool(options.per_block or options.grid_stride or min(options.per_thread) < 1)


def _about_shares(
    constraints: BlockConstraints, n: Extents, grid: Extents, options: Options
) -> Iterator[str]:
    """A grid that is too small, because a block takes fewer elements than it has threads."""
    rows = [axis for axis in sorted(constraints.row_axes) if axis < len(n) and grid[axis] < n[axis]]
    is_told = _is_told_share(options)
    if (threads := constraints.threads_per_row) and grid[0] < n[0] and not is_told:
        yield (
            f"the kernel gives each row to {threads} threads: let n count the rows, and pass "
            f"per_thread=1/{threads}"
        )
    if rows and not is_told:
        yield (
            f"the kernel takes a row or tile for each block{_along(rows, n)}, whatever the "
            "block's size: pass per_block (1 if n counts the rows)"
        )
    for axis, elements in enumerate(constraints.elements_per_block[: len(n)]):
        if (
            elements
            and not options.per_block
            and axis not in constraints.strided_axes
            and grid[axis] < divide_up(n[axis], elements)
        ):
            yield (
                f"the kernel's index moves by {elements} from one block to the next"
                f"{_along([axis], n)}, which is less than this launch takes a block to cover: "
                f"pass per_block, with {elements} for that"
            )


def _about_tiles(constraints: BlockConstraints, shape: Extents) -> Iterator[str]:
    """A grid that is too large, where no bounds check makes up for it."""
    for axis, (threads, elements) in enumerate(
        zip(shape, constraints.elements_per_block, strict=False)
    ):
        if axis in constraints.unguarded_axes and (elements or 0) > threads:
            yield (
                f"a block of the kernel takes {elements} elements{_along([axis], shape)} with "
                f"{threads} threads, and checks no bound: pass per_block, with {elements} for "
                "that if n counts the elements"
            )


def _about_shared(needed: DynamicShared, is_given: bool) -> str:
    start = "the kernel uses dynamic shared memory, and the launch has " + (
        "too little" if is_given else "none"
    )
    if not needed.in_words():
        return f"{start}: pass its bytes as shared"
    return f"{start}: pass shared, with at least {needed.in_words()}"
