"""The extents at which a kernel is recorded, and the launches that are timed at each."""

import itertools
import math
import random
from collections.abc import Callable
from fractions import Fraction

from benchmarks.corpus.kernels import SQUARES, CorpusKernel, Problem
from launchcfg.model.integers import divide_up

Extents = tuple[int, ...]
Geometry = tuple[Extents, Extents]
"""A block and a grid."""

CASES_PER_KERNEL = 7
_FEWEST_ELEMENTS = 1000
_LONG_SPAN = 16
_POWERS = tuple(2**exponent for exponent in range(11))
_MAX_GRID_YZ = 65535
_MAX_BLOCK_Z = 64
_ELEMENTS_PER_THREAD = (1, 2, 3, 4, 8, 16)
_DEVICE_FILLS = (0.25, 0.5, 1, 2, 4, 8, 16)


def problems_to_record(kernel: CorpusKernel) -> list[Problem]:
    """One draw from each seventh of the range of log n, the same draw every time."""
    draw = random.Random(kernel.name)
    dimensions = len(kernel.extent_names)
    if kernel.is_long:
        heights, values = _spread(draw), {name: _spread(draw) for name in kernel.ranges}
        problems = []
        for step, form in enumerate(("even", "even", "even", "long", "even", "long", "even")):
            drawn = {
                name: _within(span, values[name][step], draw)
                for name, span in kernel.ranges.items()
            }
            count = kernel.most_elements(drawn) / _LONG_SPAN ** heights[step]
            problems.append(Problem(_shaped(count, dimensions, form, draw), drawn))
        return problems
    ratio = kernel.most_elements({}) / _FEWEST_ELEMENTS
    # The draws lean upwards: below 10,000 elements most launches take the same time.
    counts = [_FEWEST_ELEMENTS * ratio ** (height**0.75) for height in _spread(draw)]
    forms = ("even", "narrow", "even", "flat", "even", "long", "even")
    return [
        Problem(_shaped(n, dimensions, form, draw), {})
        for n, form in zip(counts, forms, strict=True)
    ]


def _spread(draw: random.Random) -> list[float]:
    """A number from each seventh of 0 to 1, shuffled."""
    heights = [(step + draw.random()) / CASES_PER_KERNEL for step in range(CASES_PER_KERNEL)]
    draw.shuffle(heights)
    return heights


def _within(span: range, height: float, draw: random.Random) -> int:
    """That far up the range's logarithm. Programs often choose a power of two."""
    value = span[0] * (span[-1] / span[0]) ** height
    power = 2 ** round(math.log2(value))
    if draw.random() < 0.4 and power in span:
        return power
    return span[round((value - span[0]) / span.step)]


def _shaped(count: float, dimensions: int, form: str, draw: random.Random) -> Extents:
    sides = [count ** (1 / dimensions)] * dimensions
    if dimensions > 1:
        if form == "even":
            axis, side = 0, sides[0] * draw.uniform(0.7, 1.5)
        elif form == "long":
            axis, side = draw.randrange(dimensions), sides[0] / draw.uniform(2, 6)
        else:
            axis, side = 0 if form == "narrow" else dimensions - 1, 3 * 10 ** draw.random()
            side = max(side, count / 1e6)
        sides = [(count / side) ** (1 / (dimensions - 1))] * dimensions
        sides[axis] = side
    if draw.random() < 0.3:
        return tuple(2 ** max(2, int(math.log2(side))) for side in sides)
    return tuple(max(3, int(side)) for side in sides)


def covering_grid(kernel: CorpusKernel, block: Extents, extents: Extents) -> Extents:
    return tuple(
        math.ceil(n / Fraction(kernel.per_block or threads * kernel.per_thread))
        for n, threads in zip(extents, block, strict=True)
    )


def _blocks(kernel: CorpusKernel, dimensions: int) -> list[Extents]:
    sizes = kernel.words.get("sizes")
    if sizes == "squares":
        return list(SQUARES)
    if dimensions == 1 and sizes != "powers" and not kernel.grid_stride:
        return [(threads,) for threads in range(32, 1025, 32)]
    return [
        block
        for block in itertools.product(_POWERS, repeat=dimensions)
        if 32 <= math.prod(block) <= 1024 and block[2:] <= (_MAX_BLOCK_Z,)
    ]


def launches_to_time(
    kernel: CorpusKernel, extents: Extents, resident_blocks: Callable[[int], int]
) -> list[Geometry]:
    """Every legal launch. `resident_blocks` gives the whole device's for a block's threads."""
    launches: list[Geometry] = []
    for block in _blocks(kernel, len(extents)):
        resident = resident_blocks(math.prod(block))
        grid = covering_grid(kernel, block, extents)
        if resident == 0 or max(grid[1:], default=0) > _MAX_GRID_YZ:
            continue
        if kernel.grid_stride:
            grids = {divide_up(grid[0], each) for each in _ELEMENTS_PER_THREAD}
            grids |= {min(grid[0], int(resident * fills)) for fills in _DEVICE_FILLS}
            launches += [(block, (blocks,)) for blocks in sorted(grids)]
        else:
            launches.append((block, grid))
    return launches
