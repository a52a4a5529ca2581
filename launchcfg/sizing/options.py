"""The options of `suggest`, checked once."""

import math
import numbers
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from launchcfg.model.errors import InputError
from launchcfg.model.integers import AXES, extents, is_sequence, whole_number

BlockSize = int | tuple[int, ...]
"""A total thread count, or a shape."""

SharedSize = int | Callable[[int], int]

PerThread = float | Sequence[float]
PerBlock = int | Sequence[int]
ScalarValues = Mapping[int, int] | Mapping[str, int] | Mapping[int | str, int]

MAX_LISTED_SIZES = 10_000

# No GPU takes a larger block, so numbers whose product is above this cannot be meant as a shape.
_LARGEST_GPU_BLOCK = 1024
_LARGEST_SCALAR = 2**64

_Count = TypeVar("_Count", bound=float)


@dataclass(frozen=True, kw_only=True)
class Options:
    shared: SharedSize = 0
    per_thread: tuple[float, ...] = (1,)
    """Ints, but for a fraction such as 1/8."""
    per_block: tuple[int, ...] | None = None
    threads: tuple[BlockSize, ...] | None = None
    threads_came_as_tuple: bool = False
    max_threads: int | None = None
    power_of_two: bool | None = None
    exact: bool = False
    grid_stride: bool = False
    cooperative: bool = False
    scalars: tuple[tuple[int | str, int], ...] = ()
    strict: bool = False

    @classmethod
    def checked(
        cls,
        *,
        shared: Any = 0,
        per_thread: Any = 1,
        per_block: Any = None,
        threads: Any = None,
        max_threads: Any = None,
        power_of_two: Any = None,
        exact: Any = False,
        grid_stride: Any = False,
        cooperative: Any = False,
        scalars: Any = None,
        strict: Any = False,
    ) -> Self:
        """Build from what a caller passed, or raise `InputError`."""
        shares = _shares(per_thread)
        if per_block is not None and any(share != 1 for share in shares):
            raise InputError("per_block and per_thread each say what a block covers: give only one")
        return cls(
            shared=shared if callable(shared) else whole_number(shared, "shared"),
            per_thread=shares,
            per_block=None if per_block is None else extents(per_block, "per_block", minimum=1),
            threads=None if threads is None else _block_sizes(threads),
            threads_came_as_tuple=isinstance(threads, tuple),
            max_threads=(
                None if max_threads is None else whole_number(max_threads, "max_threads", minimum=1)
            ),
            power_of_two=None if power_of_two is None else _flag(power_of_two, "power_of_two"),
            exact=_flag(exact, "exact"),
            grid_stride=_flag(grid_stride, "grid_stride"),
            cooperative=_flag(cooperative, "cooperative"),
            scalars=() if scalars is None else checked_scalars(scalars),
            strict=_flag(strict, "strict"),
        )

    def shared_for(self, threads: int, fixed_bytes: int | None = None) -> int:
        """Dynamic shared bytes for a block, never below what the compiler fixed."""
        wanted = self.shared
        if callable(wanted):
            wanted = whole_number(wanted(threads), f"shared({threads})")
        return max(wanted, fixed_bytes or 0)

    def per_thread_along(self, dimensions: int) -> tuple[float, ...]:
        """Elements per thread on each axis. One number counts along x alone."""
        return fit_dimensions(self.per_thread, dimensions, "per_thread")

    def elements_of(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """What a block covers on each axis, and at least one element."""
        if self.per_block is not None:
            return fit_dimensions(self.per_block, len(shape), "per_block")
        shares = zip(shape, self.per_thread_along(len(shape)), strict=True)
        return tuple([max(round(threads * share), 1) for threads, share in shares])

    def splits_an_element(self, shape: tuple[int, ...]) -> bool:
        """Whether some element's threads would lie in two blocks."""
        return not all(map(_is_whole, shape, self.per_thread))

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


def fit_dimensions(value: tuple[_Count, ...], dimensions: int, what: str) -> tuple[_Count, ...]:
    """Pad with ones or drop trailing ones, so that `value` has as many axes as n."""
    if any(extent != 1 for extent in value[dimensions:]):
        raise InputError(
            f"{what}={value} has {len(value)} dimensions, but n has {dimensions}"
            + ("; to offer several sizes, pass a list" if what == "threads" else "")
        )
    padded: tuple[Any, ...] = (*value, 1, 1)
    return padded[:dimensions]


def checked_scalars(scalars: Any) -> tuple[tuple[int | str, int], ...]:
    """As plain pairs, in the caller's order."""
    if type(scalars) is not dict and not isinstance(scalars, Mapping):
        raise InputError(
            f"scalars must map positions or names to values, as in {{3: 4096}}, not {scalars!r:.60}"
        )
    pairs = []
    for key, value in scalars.items():
        if type(key) is not str and (type(key) is not int or key < 0):
            key = whole_number(key, "a position in scalars")
        if type(value) is not int or abs(value) >= _LARGEST_SCALAR:
            # A kernel's flag is an integer too.
            value = int(value) if isinstance(value, bool) else value
            value = whole_number(value, f"scalars[{key!r}]", minimum=1 - _LARGEST_SCALAR)
        pairs.append((key, value))
    return tuple(pairs)


def least_threads(share: float) -> int | None:
    """The fewest threads that together handle whole elements: 8 for 1/8."""
    counts = range(1, _LARGEST_GPU_BLOCK + 1)
    return next((threads for threads in counts if _is_whole(threads, share)), None)


def _is_whole(threads: int, share: float) -> bool:
    # Loose enough for a third as a float32.
    return math.isclose(threads * share, round(threads * share), rel_tol=1e-7)


def _shares(per_thread: Any) -> tuple[float, ...]:
    given = per_thread if is_sequence(per_thread) else (per_thread,)
    if not 1 <= len(given) <= len(AXES):
        raise InputError(f"per_thread must have 1 to 3 dimensions, not {len(given)}")
    return tuple(map(_share, given))


def _share(value: Any) -> float:
    if type(value) is int or not isinstance(value, numbers.Real):
        return whole_number(value, "per_thread", minimum=1)
    number: Any = value
    if not 0 < number < _LARGEST_SCALAR:
        raise InputError(f"per_thread must be above 0 and below 2^64, not {value}")
    if number % 1 == 0:
        return whole_number(value if isinstance(value, bool) else int(number), "per_thread")
    threads = least_threads(float(number))
    if threads is None:
        raise InputError(
            f"per_thread must be a whole number or a fraction such as 1/8, by which at most "
            f"{_LARGEST_GPU_BLOCK} threads handle whole elements, not {value}"
        )
    elements = round(threads * float(number))
    return elements if threads == 1 else elements / threads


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
