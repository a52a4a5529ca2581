"""What is known of a register: where its value came from, and how it varies between threads."""

from collections.abc import Sequence
from functools import lru_cache
from math import inf
from typing import NamedTuple

# The bits of `Value.sources`. Plain ints, since enum.Flag is many times slower to combine.
THREAD_X, THREAD_Y, THREAD_Z = THREAD_AXES = 1, 2, 4
BLOCK_X, BLOCK_Y, BLOCK_Z = BLOCK_AXES = 8, 16, 32
THREAD_INDEX = THREAD_X | THREAD_Y | THREAD_Z
BLOCK_INDEX = BLOCK_X | BLOCK_Y | BLOCK_Z
BLOCK_SIZE = 1 << 6
GRID_SIZE = 1 << 7
LANE = 1 << 8  # A thread's place in its wave.
LOADED = 1 << 9
GATHERED = 1 << 10  # Loaded from an address that differs between threads.
ATOMIC_STATE = 1 << 11  # Steers a loop that only carries out one atomic operation.
# Conditions that hold for a fixed few threads of a block or of a wave, and for hardly any input.
FEW_IN_BLOCK = 1 << 12
FEW_IN_WAVE = 1 << 13
HUGE_ANGLE = 1 << 14
VERDICTS = FEW_IN_BLOCK | FEW_IN_WAVE | HUGE_ANGLE
# On AMD: pointers whose `constant` is an offset, and the thread index as three 10-bit fields.
ARGUMENTS_POINTER = 1 << 15
DISPATCH_POINTER = 1 << 16
PACKED_THREAD_INDEX = 1 << 17
POINTERS = ARGUMENTS_POINTER | DISPATCH_POINTER
ASSUMED = 1 << 18  # From an argument whose value was not given.
GLOBAL_INDEX = 1 << 19  # From the block's index times its size.
LEFT_OVER = 1 << 20  # As an earlier loop left it.
BLOCKS_DATA = 1 << 21  # Loaded from an address that differs between blocks.
DIVIDED = 1 << 22  # From an index over a run-time divisor, so that its amount means little.
_INDICES = THREAD_INDEX | BLOCK_INDEX | LANE
# Above those, one more bit for each global load in the chain behind the value.
_DEPTH_SHIFT = 23
_MAX_DEPTH_BITS = 0xFF
# And above those, a bit for each of the first words of the kernel's arguments.
_ARGUMENTS_SHIFT = 31
_ARGUMENT_WORDS = 128

ASSUMED_AMOUNT = 32.0
"""What an argument is taken to be if its value was not given."""
FAR = 1e30
"""A step is multiplied by this for a factor that is unknown. Such steps can still be compared."""

# Where `sinf` turns to its slow argument reduction, as float bits: CUDA's 105615, ROCm's 2^17.
_HUGE_ANGLES = (0x47CE4780, 0x48000000)
_PACKED_BITS = 10
_LANE_MASKS = (31, 63)
_WAVE_LANES = 32
_WAVE_MASKS = (-32, -64)


class Value(NamedTuple):
    sources: int = 0
    x: float = 0
    """How much it changes from a thread to the next along x; `FAR` or more if that is unknown."""
    y: float = 0
    z: float = 0
    constant: int | None = None
    amount: float = 0
    """Roughly what it is in the first of a grid of one-thread blocks, on a loop's first trip.

    Indices and loaded values count as 0, and a subtraction may lose its sign.
    """


_new = tuple.__new__  # Twice as fast as a named tuple's own constructor.

UNKNOWN = Value()
ZERO = Value(constant=0)
THREAD_VALUES = (Value(THREAD_X, x=1), Value(THREAD_Y, y=1), Value(THREAD_Z, z=1))
BLOCK_VALUES = tuple(Value(axis) for axis in BLOCK_AXES)
LANE_VALUE = Value(LANE, x=1)


def constant(bits: int) -> Value:
    """A 32-bit word, read as signed."""
    number = ((bits + 0x80000000) & 0xFFFFFFFF) - 0x80000000
    return _new(Value, (0, 0, 0, 0, number, float(number)))


def argument(offset_bytes: int) -> Value:
    """The word at this offset in the kernel's arguments."""
    word = offset_bytes // 4
    if not 0 <= word < _ARGUMENT_WORDS:
        return UNKNOWN
    return Value(ASSUMED | 1 << _ARGUMENTS_SHIFT + word, amount=ASSUMED_AMOUNT)


def given_argument(offset_bytes: int, number: int) -> Value:
    return Value(argument(offset_bytes).sources & ~ASSUMED, amount=float(number))


def argument_offsets(sources: int) -> frozenset[int]:
    """Of the words of the arguments that a value comes from."""
    return _offsets(sources >> _ARGUMENTS_SHIFT)


@lru_cache(maxsize=256)
def _offsets(words: int) -> frozenset[int]:
    return frozenset(4 * word for word in range(words.bit_length()) if words >> word & 1)


def mixed(operands: Sequence[Value]) -> Value:
    """The result of an operation that is not modelled: it varies as its operands do.

    Its amount is the largest, as in `n - n % 4`. An index goes first, as in `min(i + 3, n)`.
    """
    sources, x, y, z, amount = 0, 0.0, 0.0, 0.0, 0.0
    # Nearly every instruction comes through here, so there is no call and no attribute.
    for its_sources, its_x, its_y, its_z, _, its_amount in operands:
        if its_sources & _INDICES and not sources & _INDICES:
            amount = its_amount
        elif its_amount and (its_sources & _INDICES or not sources & _INDICES):
            amount = its_amount if its_amount * its_amount > amount * amount else amount
        sources |= its_sources
        if its_x > x:
            x = its_x
        if its_y > y:
            y = its_y
        if its_z > z:
            z = its_z
    return _new(Value, (sources, x, y, z, None, amount))


def either(a: Value, b: Value) -> Value:
    """A register where two paths meet."""
    return a if a == b else mixed((a, b))


def added(operands: Sequence[Value]) -> Value:
    sources, x, y, z, amount = 0, 0.0, 0.0, 0.0, 0.0
    total: int | None = 0
    for its_sources, its_x, its_y, its_z, number, its_amount in operands:
        sources |= its_sources
        amount += its_amount
        total = None if total is None or number is None else total + number
        x = its_x if its_x > x else x
        y = its_y if its_y > y else y
        z = its_z if its_z > z else z
    if total is not None:
        return _new(Value, (sources, *constant(total)[1:]))
    return _new(Value, (sources, x, y, z, None, amount))


def multiplied(a: Value, b: Value) -> Value:
    if a.constant is not None or not (a.x or a.y or a.z or b.constant is not None):
        a, b = b, a
    if b.constant == 0:
        return ZERO
    if b.constant is not None:
        if a.constant is not None:
            return constant(a.constant * b.constant)
        return _scaled(a, b.constant)
    sources, x, y, z, _, _ = mixed((a, b))
    if sources & BLOCK_INDEX and sources & BLOCK_SIZE:
        sources |= GLOBAL_INDEX
    if not (x or y or z):
        return _new(Value, (sources, 0, 0, 0, None, a.amount * b.amount))
    is_given = b.sources >> _ARGUMENTS_SHIFT and not b.sources % (1 << _ARGUMENTS_SHIFT)
    factor = abs(b.amount) if is_given else FAR * max(abs(b.amount), 1)
    # Most neighbours share a quotient such as `i / width`, and still do once it is scaled.
    x, y, z = (step * factor if step >= 1 and factor else step * (step < 1) for step in (x, y, z))
    return Value(sources, x, y, z, None, a.amount * b.amount)


def multiplied_and_added(a: Value, b: Value, addends: Sequence[Value]) -> Value:
    # `index % warpSize` is compiled as a real division: index - 32 * (index / 32).
    if b.constant in _WAVE_MASKS and len(addends) == 1 and addends[0].x == 1:
        return addends[0]._replace(sources=LANE)
    return added((multiplied(a, b), *addends))


def quotient(operands: Sequence[Value]) -> Value:
    """The high word of a product, which is how compilers divide."""
    a, b = operands[:2]
    sources, *steps, _, _ = mixed(operands)
    if b.constant is None:
        # The larger is a divisor's reciprocal, which is not followed.
        amount = min(abs(a.amount), abs(b.amount))
        sources |= DIVIDED if any(steps) else 0
    else:
        amount = a.amount * (b.constant % 2**32) / 2**32
    # Neighbours share a quotient, but for a rescaled index such as `x * old_width / width`.
    x, y, z = (1 if FAR <= step < inf else step * 2**-16 for step in steps)
    return _new(Value, (sources, x, y, z, None, amount))


def shifted_left(value: Value, by: Value) -> Value:
    if by.constant is None:
        return multiplied(value, by)
    return multiplied(value, constant(1 << (by.constant & 31)))


def shifted_right(value: Value, by: Value) -> Value:
    if by.constant is None:
        return mixed((value, by))
    return _scaled(value, 2 ** -(by.constant & 63))


def masked(value: Value, mask: Value) -> Value:
    if mask.constant is None:
        value, mask = mask, value
    if value.sources & PACKED_THREAD_INDEX and 0 < (mask.constant or 0) < 1 << _PACKED_BITS:
        value = THREAD_VALUES[0]
    if mask.constant in _LANE_MASKS and value.x == 1:
        return value._replace(sources=LANE, amount=0)
    if mask.constant in _WAVE_MASKS and value.x == 1 and not value.sources & BLOCK_INDEX:
        # A signed `thread % 32` is thread - (thread & -32).
        return value._replace(sources=value.sources | LANE)
    if mask.constant is None:
        return mixed((value, mask))
    # The remainder of an unrolled loop is about half the mask on average.
    most = (mask.constant + 1) / 2 if mask.constant >= 0 else inf
    sources, x, y, z, _, amount = value
    if most <= _WAVE_LANES:
        # However scattered it was, a wave's values now lie within a small table.
        x, y, z = (step if step < FAR else most / _WAVE_LANES for step in (x, y, z))
    return _new(Value, (sources, x, y, z, None, min(abs(amount), most)))


def bit_field(value: Value, offset: Value) -> Value:
    if value.sources & PACKED_THREAD_INDEX and offset.constant in range(3 * _PACKED_BITS):
        axis, rest = divmod(offset.constant or 0, _PACKED_BITS)
        return _scaled(THREAD_VALUES[axis], 2**-rest)
    return shifted_right(value, offset)


def compared(a: Value, b: Value, conditions: Sequence[Value]) -> Value:
    """The outcome of comparing `a` with `b`, combined with earlier outcomes.

    Its `constant` is the constant side of the comparison, which is a loop's bound. Its `amount`
    is how far apart the two sides are. Where arguments may have lost a sign, it is the most that
    they could be.
    """
    sources = (a.sources | b.sources) & ~VERDICTS
    bound = a.constant if b.constant is None else b.constant
    sources |= HUGE_ANGLE if bound in _HUGE_ANGLES else who_passes(sources)
    gap = abs(a.amount) + abs(b.amount) if sources >> _ARGUMENTS_SHIFT else abs(a.amount - b.amount)
    # Of a 64-bit comparison, the low words come first, and they are the ones that move.
    earlier = mixed(conditions) if conditions else UNKNOWN
    return _new(Value, (sources | earlier.sources, 0, 0, 0, bound, earlier.amount or gap))


def who_passes(sources: int) -> int:
    """`FEW_IN_BLOCK` for a test such as `thread == 0`, `FEW_IN_WAVE` for `lane == 0`, else 0."""
    if sources & (FEW_IN_BLOCK | FEW_IN_WAVE):
        return FEW_IN_BLOCK if sources & FEW_IN_BLOCK else FEW_IN_WAVE
    if sources & (BLOCK_INDEX | LOADED):
        return 0
    if sources & LANE:
        return FEW_IN_WAVE
    return FEW_IN_BLOCK if sources & THREAD_INDEX else 0


def loaded(address: Value, size_bytes: int, is_global: bool) -> Value:
    """What a load gives: anything at all along each axis on which the address differs."""
    its_sources, x, y, z, _, _ = address
    depth = its_sources >> _DEPTH_SHIFT & _MAX_DEPTH_BITS
    if is_global:
        depth = (depth << 1 | 1) & _MAX_DEPTH_BITS
    sources = LOADED | (GATHERED if x or y or z else 0) | depth << _DEPTH_SHIFT
    if its_sources & (BLOCK_INDEX | BLOCKS_DATA):
        sources |= BLOCKS_DATA
    # Neighbours that mostly load the same word, such as the start of their row, share its value.
    x = x and (x / size_bytes if x < size_bytes / 4 else inf)
    return _new(Value, (sources, x, y and inf, z and inf, None, 0))


def left_over(value: Value) -> Value:
    sources, x, y, z, number, amount = value
    return _new(Value, (sources | LEFT_OVER, x, y, z, None, amount)) if number is None else value


def load_depth(sources: int) -> int:
    return (sources >> _DEPTH_SHIFT & _MAX_DEPTH_BITS).bit_length()


def _scaled(value: Value, factor: float) -> Value:
    # Whole numbers would grow through a hash's multiplications until no float could hold them.
    size = abs(float(factor))
    sources, x, y, z, _, amount = value
    return _new(Value, (sources, x * size, y * size, z * size, None, amount * float(factor)))
