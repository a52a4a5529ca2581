"""The values of a kernel's integer parameters, cut down to what can change a suggestion.

Reading the code again with other values takes milliseconds. So values that steer nothing are
dropped and the rest are rounded, and a program whose sizes vary meets only a few sets of them.
"""

from collections.abc import Iterable

from launchcfg.model.errors import InputError
from launchcfg.model.kernel import Kernel
from launchcfg.traits.description import Traits

Scalars = tuple[tuple[int, int], ...]
"""Pairs of a parameter's position and its value, by position."""

# A step of this many elements leaves a cache line, and any longer one behaves the same.
_FAR_STRIDE = 128
_LINE_WORDS = 32
_ANY_COUNT = 2**64


class ScalarRounder:
    def __init__(self, kernel: Kernel, traits: Traits | None) -> None:
        self._kernel = kernel
        self._roles: dict[int | str, tuple[int, int, bool]] = {}
        """By how a parameter was named: its position, the most that its value can matter, and
        whether it may be a stride."""
        self._traits = traits

    def rounded(self, scalars: Iterable[tuple[int | str, int]]) -> Scalars:
        kept = []
        for key, value in scalars:
            position, most, is_stride = self._roles.get(key) or self._role(key)
            if most:
                step = _nearest_step(min(abs(value), most))
                # Rows that lie whole cache lines apart behave unlike their near neighbours.
                is_ragged = is_stride and step >= _LINE_WORDS and value % _LINE_WORDS > 0
                kept.append((position, step + is_ragged))
        kept.sort()
        return tuple(kept)

    def _role(self, key: int | str) -> tuple[int, int, bool]:
        parameters, traits = self._kernel.parameters, self._traits
        if parameters is None:
            return 0, 0, False
        position = position_of(self._kernel, key)
        offset = parameters[position].offset_bytes
        is_stride = traits is not None and offset in traits.stride_arguments
        # Where the code cannot be read, the values still tell stored results apart.
        if traits is None or offset in traits.loop_arguments:
            most = _ANY_COUNT
        else:
            most = _FAR_STRIDE if is_stride else 0
        return self._roles.setdefault(key, (position, most, is_stride))


def position_of(kernel: Kernel, key: int | str) -> int:
    """Of the parameter that a key of `scalars` stands for, or `InputError`."""
    parameters = kernel.parameters or ()
    title = kernel.name or "the kernel"
    if isinstance(key, str):
        names = [each.name for each in parameters]
        if key not in names:
            known = ", ".join(filter(None, names))
            remedy = f"it has {known}" if known else "its binary has no names, so give a position"
            raise InputError(f"scalars names {key!r}, which is no parameter of {title}: {remedy}")
        position = names.index(key)
    elif key < len(parameters):
        position = key
    else:
        raise InputError(
            f"scalars gives position {key}, but {title} has {len(parameters)} parameters, "
            "counted from 0"
        )
    if parameters[position].kind not in ("value", None):
        raise InputError(
            f"scalars gives parameter {key!r} of {title}, which is no integer: positions count "
            "every parameter, from 0"
        )
    return position


def _nearest_step(value: int) -> int:
    """Of 0, 1, 2, 3, 4, 6, 8, 12, 16, 24 and so on."""
    shift = value.bit_length() - 2
    return value if shift < 1 else ((value >> shift - 1) + 1) >> 1 << shift
