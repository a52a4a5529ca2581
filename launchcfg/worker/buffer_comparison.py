"""Whether a buffer holds what it should, chunk by chunk, with a tolerance for floats."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from launchcfg.arguments.number_types import float_limits, kind_of, widened
from launchcfg.arguments.values import FileArray

# By the bytes of one real number. Wide enough for a long sum that is added up in another order.
_DEFAULT_TOLERANCES = {2: 1e-2, 4: 1e-4, 8: 1e-9, 16: 1e-9}
_SCALE_SAMPLES = 1024
_FEW_TERMS = 1000
_LEAST_SUM_SHARE = 0.05


@dataclass(frozen=True)
class Total:
    """A buffer's sum."""

    value: complex
    magnitude: float
    """The sum of the absolute values, which is what rounding errors scale with."""
    terms: int
    """How many values are not zero."""


Reference = FileArray | Total


def total_of(chunks: Iterable[NDArray[Any]]) -> Total:
    value: complex = 0
    magnitude, terms = 0.0, 0
    with np.errstate(all="ignore"):
        for chunk in map(widened, chunks):
            terms += int(np.count_nonzero(chunk))
            if chunk.dtype.kind in "fc":
                value += chunk.sum(dtype=np.result_type(chunk.dtype, np.float64)).item()
                magnitude += np.abs(chunk).sum(dtype=np.float64).item()
            else:
                value += chunk.sum(dtype=np.int64 if chunk.dtype.kind == "i" else np.uint64).item()
    return Total(value, magnitude, terms)


def difference(
    chunks: Iterable[NDArray[Any]],
    dtype: np.dtype[Any],
    reference: Reference,
    tolerance: float | None,
    initial: Callable[[], NDArray[Any]],
) -> str | None:
    """Describe the first difference, if there is one. `initial` gives the buffer as it began."""
    if isinstance(reference, Total):
        return _sum_difference(total_of(chunks), dtype, reference, tolerance)
    start = 0
    for actual, expected in zip(chunks, reference.chunks(), strict=True):
        wrong = differing_items(actual, expected)
        if wrong.any():
            wrong = _wrong(actual, expected, initial()[start : start + len(actual)], tolerance)
        if wrong.any():
            at = int(wrong.argmax())
            return f"element {start + at} is {actual[at]!s:.40}, not {expected[at]!s:.40}"
        start += len(actual)
    return None


def differing_items(now: NDArray[Any], before: NDArray[Any]) -> NDArray[np.bool_]:
    """By their bits, so that a NaN which was there before is no change."""
    bits = f"{'u' if now.itemsize in (1, 2, 4, 8) else 'V'}{now.itemsize}"
    return np.asarray(now.view(bits) != before.view(bits))


def is_mostly_finite(chunks: Iterable[NDArray[Any]], initial: Iterable[NDArray[Any]]) -> bool:
    """Of the elements that are not as they were at first, as far as they have been read."""
    written = finite = 0
    for now, before in zip(chunks, initial, strict=True):
        if kind_of(now.dtype) not in "fc":
            return True
        changed = differing_items(now, before)
        written += int(np.count_nonzero(changed))
        finite += int(np.count_nonzero(changed & np.isfinite(widened(now))))
        if 2 * finite > written:  # One chunk's worth of real results is evidence enough.
            return True
    return not written


def _relative(dtype: np.dtype[Any], tolerance: float | None) -> float:
    if tolerance is not None:
        return tolerance
    limits = float_limits(dtype)
    size_bytes = limits.dtype.itemsize
    # A narrow float may round either way: by one step in fp8, and by two in bf16.
    return max(_DEFAULT_TOLERANCES.get(size_bytes, 0), min(size_bytes, 2) * float(limits.eps))


def _sum_difference(
    total: Total, dtype: np.dtype[Any], reference: Total, tolerance: float | None
) -> str | None:
    actual, expected = total.value, reference.value
    if kind_of(dtype) in "fc":
        allowed = _relative(dtype, tolerance) * max(total.magnitude, reference.magnitude)
        if tolerance is None:
            # The more partial sums, the shorter each and the less it errs. A lost block must show.
            terms = min(total.terms, reference.terms) or 1
            allowed *= min(1, max(_FEW_TERMS / terms, _LEAST_SUM_SHARE))
        both_nan = actual != actual and expected != expected
        same = actual == expected or both_nan or abs(actual - expected) <= allowed < np.inf
    else:
        # A device's partial sums wrap around. Narrower ones would too often agree by chance.
        same = (actual - expected).real % 2 ** (8 * max(dtype.itemsize, 4)) == 0
    return None if same else f"the sum is {actual:.10g}, not {expected:.10g}"


def _wrong(
    actual: NDArray[Any], expected: NDArray[Any], initial: NDArray[Any], tolerance: float | None
) -> NDArray[Any]:
    """A flag for each element along the first axis."""
    if actual.dtype.names:
        # Field by field, since padding holds anything.
        flags = [
            _wrong(actual[name], expected[name], initial[name], tolerance)
            for name in actual.dtype.names
        ]
        return np.asarray(np.logical_or.reduce(flags))
    dtype, actual, expected = actual.dtype, widened(actual), widened(expected)
    wrong = actual != expected
    if actual.dtype.kind in "fc" and wrong.any():
        with np.errstate(all="ignore"):
            # A result near zero carries the rounding of the typical values that cancelled in it.
            # What the kernel leaves alone is no such value: it may be a huge sentinel.
            written = expected[expected != widened(initial)]
            sample = np.abs(written[:: max(1, len(written) // _SCALE_SAMPLES)])
            finite = sample[np.isfinite(sample)]
            typical = np.median(finite) if finite.size else 0
            allowed = _relative(dtype, tolerance) * np.maximum(np.abs(expected), typical)
            wrong &= ~((np.abs(actual - expected) <= allowed) & np.isfinite(expected))
            wrong &= ~(np.isnan(actual) & np.isnan(expected))
    return np.asarray(wrong.reshape(len(actual), -1).any(axis=1))
