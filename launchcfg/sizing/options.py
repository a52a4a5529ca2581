"""The options of `suggest`, checked once."""

import math
from collections.abc import Callable, Set
from dataclasses import dataclass
from typing import Any, Self

from launchcfg.model.errors import InputError
from launchcfg.model.integers import AXES, extents, is_sequence, whole_number

BlockSize = int | tuple[int, ...]
"""A total thread count, or a shape."""

SharedSize = int | Callable[[int], int]

MAX_LISTED_SIZES = 10_000

# No GPU takes a larger block, so numbers whose product is above this cannot be meant as a shape.
_LARGEST_GPU_BLOCK = 1024


@dataclass(frozen=True, kw_only=True)
class Options:
    shared: SharedSize = 0
    per_thread: tuple[int, ...] = (1,)
    threads: tuple[BlockSize, ...] | None = None
    threads_came_as_tuple: bool = False
    max_threads: int | None = None
    power_of_two: bool | None = None
    exact: bool = False
    grid_stride: bool = False
    cooperative: bool = False

    @classmethod
    def checked(
        cls,
        *,
        shared: Any = 0,
        per_thread: Any = 1,
        threads: Any = None,
        max_threads: Any = None,
        power_of_two: Any = None,
        exact: Any = False,
        grid_stride: Any = False,
        cooperative: Any = False,
    ) -> Self:
        """Build from what a caller passed, or raise `InputError`."""
        return cls(
            shared=shared if callable(shared) else whole_number(shared, "shared"),
            per_thread=extents(per_thread, "per_thread", minimum=1),
            threads=None if threads is None else _block_sizes(threads),
            threads_came_as_tuple=isinstance(threads, tuple),
            max_threads=(
                None if max_threads is None else whole_number(max_threads, "max_threads", minimum=1)
            ),
            power_of_two=None if power_of_two is None else _flag(power_of_two, "power_of_two"),
            exact=_flag(exact, "exact"),
            grid_stride=_flag(grid_stride, "grid_stride"),
            cooperative=_flag(cooperative, "cooperative"),
        )

    def shared_for(self, threads: int, fixed_bytes: int | None = None) -> int:
        """Dynamic shared bytes for a block, never below what the compiler fixed."""
        wanted = self.shared
        if callable(wanted):
            wanted = whole_number(wanted(threads), f"shared({threads})")
        return max(wanted, fixed_bytes or 0)

    def per_thread_along(self, dimensions: int) -> tuple[int, ...]:
        """Elements per thread on each axis. One number counts along x alone."""
        return fit_dimensions(self.per_thread, dimensions, "per_thread")

    def block_sizes(self, dimensions: int) -> tuple[BlockSize, ...] | None:
        """What `threads` lists. Whether `(32, 8)` is one shape or two sizes depends on n."""
        sizes = self.threads
        if sizes is None:
            return None
        numbers = tuple(size for size in sizes if isinstance(size, int))
        if len(numbers) == len(sizes) and 1 < len(numbers) <= len(AXES):
            could_be_a_block = math.prod(numbers) <= _LARGEST_GPU_BLOCK
            if self.threads_came_as_tuple:
                is_shape = dimensions > 1 or could_be_a_block
            else:
                is_shape = len(numbers) == dimensions and could_be_a_block
            if is_shape:
                sizes = (numbers,)
        return tuple(
            size if isinstance(size, int) else fit_dimensions(size, dimensions, "threads")
            for size in sizes
        )


def fit_dimensions(value: tuple[int, ...], dimensions: int, what: str) -> tuple[int, ...]:
    """Pad with ones or drop trailing ones, so that `value` has as many axes as n."""
    if any(extent != 1 for extent in value[dimensions:]):
        raise InputError(
            f"{what}={value} has {len(value)} dimensions, but n has {dimensions}"
            + ("; to offer several sizes, pass a list" if what == "threads" else "")
        )
    return (*value, 1, 1)[:dimensions]


def _block_sizes(threads: Any) -> tuple[BlockSize, ...]:
    if isinstance(threads, Set):
        return tuple(sorted(_block_sizes(list(threads)), key=str))
    if not is_sequence(threads) and getattr(threads, "ndim", None) != 2:
        return (whole_number(threads, "threads", minimum=1),)
    if not 1 <= len(threads[: MAX_LISTED_SIZES + 1]) <= MAX_LISTED_SIZES:
        raise InputError(f"threads must list from 1 to {MAX_LISTED_SIZES} sizes")
    return tuple(
        extents(size, "threads", minimum=1)
        if is_sequence(size)
        else whole_number(size, "threads", minimum=1)
        for size in threads
    )


def _flag(value: Any, what: str) -> bool:
    # Text such as "false" is true to Python, which would silently turn the option on.
    if is_sequence(value) or value not in (True, False, None):
        raise InputError(f"{what} must be True or False, not {value!r:.60}")
    return bool(value)
