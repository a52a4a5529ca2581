"""What is known of the launches that a kernel is right for."""

from dataclasses import dataclass, replace
from fractions import Fraction
from math import ceil, prod
from typing import Literal, NamedTuple

from launchcfg.model.integers import AXES
from launchcfg.model.kernel import Kernel
from launchcfg.traits.blocks.sources import TOTAL

LARGEST_BLOCK = 1024
_WAVE = 32

Verdict = Literal["right", "wrong", "unknown"]


class Bound(NamedTuple):
    """A limit on the block's threads along an axis, or in all."""

    axis: int
    least: int
    most: int | None
    evidence: str
    """What the kernel does, as a clause: `it steps a loop by 256 from the thread index`."""

    def holds(self, shape: tuple[int, ...]) -> bool:
        threads = prod(shape) if self.axis == TOTAL else (*shape, 1, 1)[self.axis]
        return self.least <= threads and (self.most is None or threads <= self.most)

    @property
    def dimensions(self) -> int:
        """How many axes a block must have to meet it."""
        return self.axis % TOTAL + 1 if self.least > 1 else 1

    @property
    def axes(self) -> set[int]:
        return {self.axis}

    @property
    def is_exact(self) -> bool:
        return self.least == self.most

    def limit(self, is_flat: bool) -> str:
        if self.is_exact:
            amount = f"exactly {self.least}"
        elif self.most is None:
            amount = f"at least {self.least}"
        else:
            amount = f"at most {self.most}" if self.least == 1 else f"{self.least} to {self.most}"
        noun = "thread" if self.most == 1 else "threads"
        along = (
            "" if self.axis == TOTAL or (is_flat and not self.axis) else f" along {AXES[self.axis]}"
        )
        return f"{amount} {noun}{along}"


class EqualAxes(NamedTuple):
    first: int
    second: int
    evidence: str

    def holds(self, shape: tuple[int, ...]) -> bool:
        padded = (*shape, 1, 1)
        return padded[self.first] == padded[self.second]

    @property
    def dimensions(self) -> int:
        return self.second + 1

    @property
    def axes(self) -> set[int]:
        return {self.first, self.second}

    def limit(self, is_flat: bool) -> str:
        return f"as many threads along {AXES[self.first]} as along {AXES[self.second]}"


Rule = Bound | EqualAxes


class DynamicShared(NamedTuple):
    """The dynamic shared memory that a kernel is seen to write. It may need more."""

    bytes_per_thread: Fraction = Fraction(0)
    fixed_bytes: int = 0

    def least_bytes(self, threads: int) -> int:
        return max(1, ceil(self.bytes_per_thread * threads) + self.fixed_bytes)

    def in_words(self) -> str:
        """`4 bytes a thread and 16 more`, or nothing if the amount is unknown."""
        rate = self.bytes_per_thread
        if not rate:
            return f"{self.fixed_bytes:,} bytes" if self.fixed_bytes else ""
        share = "a thread" if rate.denominator == 1 else f"for every {rate.denominator} threads"
        more = f" and {self.fixed_bytes:,} more" if self.fixed_bytes > 0 else ""
        if rate.denominator > 1 and not _WAVE % rate.denominator:
            return f"{rate * _WAVE} bytes for every {_WAVE} threads{more}"
        return f"{rate.numerator} byte{'s' * (rate.numerator > 1)} {share}{more}"


@dataclass(frozen=True, kw_only=True)
class BlockConstraints:
    """Axes are numbered from 0. The defaults say that nothing is known."""

    is_read: bool = False
    """Whether all of the machine code was followed."""
    may_have_barrier: bool = True
    rules: tuple[Rule, ...] = ()
    flat_axes: tuple[int, ...] = ()
    """Those along which a block should be one thread deep. `for_n` sets them."""
    unsettled: str | None = None
    """Why the kernel seems to need one size that its code does not show, as a clause."""
    dynamic_shared: DynamicShared | None = None
    thread_axes: frozenset[int] = frozenset()
    """Those along which it reads the thread's index."""
    block_axes: frozenset[int] = frozenset()
    needed_axes: frozenset[int] = frozenset()
    """Those along which a grid of one block leaves work undone."""
    row_axes: frozenset[int] = frozenset()
    """Those along which a block does the same work whatever its size."""
    single_block_axes: frozenset[int] = frozenset()
    """Those along which every block would do the same work."""
    unguarded_axes: frozenset[int] = frozenset()
    """Those along which threads past the end of the data go on to read or write."""
    strided_axes: frozenset[int] = frozenset()
    """Those along which it loops over the grid, which may then have any size."""
    threads_per_row: int | None = None
    """How many neighbours along x work on one row together, in a block of any size."""
    fixed_grid: int | None = None
    """The blocks along x, where a loop steps over the grid by a number in the code."""
    fixed_threads: int | None = None
    """The same for the threads of the whole grid, where the index follows the block's size."""
    has_one_result: bool = False
    """Whether each block would overwrite the result of the others."""
    elements_per_block: tuple[int | None, ...] = (None, None, None)
    """Where a number in the code says how far the index moves from one block to the next."""

    def broken_rule(self, shape: tuple[int, ...]) -> Rule | None:
        return next((rule for rule in self.rules if not rule.holds(shape)), None)

    def verdict(self, shape: tuple[int, ...]) -> Verdict:
        """On the block alone. `right` means that the code was read and shows nothing against it."""
        if self.broken_rule(shape):
            return "wrong"
        return "right" if self.is_read and not self.unsettled else "unknown"

    def fixed_extent(self, axis: int) -> int | None:
        bounds = [rule for rule in self.rules if isinstance(rule, Bound) and rule.axis == axis]
        return next((each.least for each in bounds if each.is_exact), None)

    def for_n(self, n: tuple[int, ...], per_block: tuple[int, ...] | None) -> "BlockConstraints":
        """With the axes on which a deeper block would miss elements, or only repeat them.

        With `row = blockIdx.y`, a block of 8 rows would leave 7 in 8 undone. And a 1-D kernel that
        is given (n, 1, 1) would run each element once for every thread along y and z.
        """
        axes = range(len(n))
        if per_block is None:
            deep = [axis for axis in axes if axis not in self.block_axes - self.thread_axes] or [0]
            needed = range(max((rule.dimensions for rule in self.rules), default=1))
            deep = [axis for axis in deep if axis in needed or n[axis] != 1] or deep
        elif self.thread_axes or self.block_axes:
            # The block's shape has nothing to do with n's, and must be one that the code reads.
            deep = [0, *self.thread_axes]
        else:
            deep = [0, *(axis for axis, elements in enumerate(per_block) if elements > 1)]
        flat_axes = tuple([axis for axis in axes if axis not in deep])
        return replace(self, flat_axes=flat_axes) if flat_axes else self

    @property
    def dimensions(self) -> int:
        """How many axes n must have."""
        by_rules = (rule.dimensions for rule in self.rules)
        return max((*by_rules, *(axis + 1 for axis in self.needed_axes)), default=1)


def from_metadata(kernel: Kernel) -> BlockConstraints:
    takes_shared = any(each.kind == "shared" for each in kernel.parameters or ())
    return BlockConstraints(
        may_have_barrier=kernel.barriers != 0,
        dynamic_shared=DynamicShared() if takes_shared else None,
    )
