"""What kind of kernel it is, as read from its machine code.

Counts are static and per thread. Both sides of a branch count, and a loop's body counts once.
Padding and the slow paths of division and trigonometry are left out.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Strides = tuple[float, float, float]
LoopKind = Literal["grid_stride", "block_stride", "block_steps", "window", "data", "counted"]


class Work(NamedTuple):
    """What one thread executes in one pass over some code."""

    instructions: int = 0
    global_loads: int = 0
    global_stores: int = 0
    gathers: int = 0
    """Global loads, stores and atomics whose address comes from loaded data."""
    round_trips: int = 0
    """The times that it waits for global loads. Those that are in flight together count once."""
    shared_accesses: int = 0
    local_accesses: int = 0
    """Loads and stores of scratch memory: spills and private arrays."""
    transcendentals: int = 0
    doubles: int = 0
    shuffles: int = 0
    barriers: int = 0
    shared_atomics: int = 0
    retried_atomics: int = 0
    """Those of them that are a compare-and-swap loop, as NVIDIA's on floats are."""
    thread_atomics: int = 0
    """Global atomics that every thread may do."""
    wave_atomics: int = 0
    """Global atomics that one thread of each wave does."""
    block_atomics: int = 0
    """Global atomics done a fixed number of times by each block, whatever its size."""


class Loop(NamedTuple):
    """One loop of the machine code. Unrolling may turn a loop of the source into several."""

    kind: LoopKind
    """What ends it.

    - `grid_stride`: a counter that steps by the size of the grid.
    - `block_stride`: a counter that starts at the thread index and steps by the block size, so
      that a block's threads share out a fixed amount of work.
    - `block_steps`: the block size alone, as in a tree reduction, a scan or a walk over tiles.
    - `window`: the thread's index, in a loop that loads global memory: a walk over its neighbours
      or its part of a row, which is about as long for every thread.
    - `data`: loaded values, or computed ones that differ between threads.
    - `counted`: a constant or an argument.
    """
    body: Work
    """One trip, without the loops inside it."""
    parent: int | None = None
    """The index in `Traits.loops` of the loop around it."""
    trips: float | None = None
    """About how often it runs, where the code or the arguments say. For a loop that steps by the
    block's size, that is in a block of one thread."""
    is_assumed: bool = False
    """Whether `trips` rests on an argument whose value was not given."""
    is_remainder: bool = False
    """Whether it only finishes what the loop before it left, which is unrolled further."""


class Access(NamedTuple):
    """One instruction that reads or writes global memory."""

    kind: Literal["load", "store", "atomic"]
    size_bytes: int
    stride_bytes: Strides
    """How far the address moves from a thread to the next along x, y and z. It is infinite where
    that depends on a run-time value, such as a row's length or a loaded index."""
    gathered: bool = False
    """Whether the address comes from loaded data."""
    loop: int | None = None
    """The index in `Traits.loops` of the innermost loop around it."""
    moves_with_block: bool = True
    """False if every block goes to the same place: a table, or a running total."""
    step_bytes: float = 0
    """How far the address moves from one trip of its loop to the next; 0 if that is unknown."""
    outer_step_bytes: float = 0
    """The same, for the loop around that one."""
    arguments: frozenset[int] = frozenset()
    """The offsets of the arguments that the address comes from, which tell arrays apart."""
    is_axis_assumed: bool = False
    """Whether all its strides are unknown, so that the short one is a guess."""
    is_by_few: bool = False
    """Whether a test of the thread's index leaves it to a few threads of each block."""


@dataclass(frozen=True, kw_only=True)
class Traits:
    """Evidence about speed and likely mistakes. It never makes a launch legal or a grid smaller."""

    thread_axes: str = ""
    """The axes of the thread index that it reads: `"x"`, `"xy"`, ..."""
    block_axes: str = ""
    """The axes of the block index that it reads."""
    reads_block_size: bool = False
    reads_grid_size: bool = False
    outside_loops: Work = Work()  # noqa: RUF009 (a tuple)
    loops: tuple[Loop, ...] = ()
    accesses: tuple[Access, ...] = ()
    load_depth: int = 0
    """The longest chain of global loads that each need the one before: 2 for `a[index[i]]`."""
    loop_arguments: frozenset[int] = frozenset()
    """The offsets of the arguments that its loops' trips come from."""
    stride_arguments: frozenset[int] = frozenset()
    """The offsets of those that its unknown strides may come from."""

    @property
    def total(self) -> Work:
        """All of the code, with each loop's body once."""
        parts = (self.outside_loops, *(loop.body for loop in self.loops))
        return Work(*map(sum, zip(*parts, strict=True)))

    @property
    def dimensions(self) -> int:
        """The highest axis of any index that it reads, from 1 for x; 0 if it reads none."""
        return max(
            ("xyz".index(axis) + 1 for axis in self.thread_axes + self.block_axes), default=0
        )

    @property
    def has_grid_stride_loop(self) -> bool:
        return any(loop.kind == "grid_stride" for loop in self.loops)
