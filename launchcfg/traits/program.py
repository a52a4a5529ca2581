"""The vendor-neutral form that the decoders produce and the analysis reads."""

from collections.abc import Mapping, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from launchcfg.traits.values import Value

# A register, by a number of the decoder's choosing, or a value known from the encoding.
Operand = int | Value

# Reading takes time in proportion. A longer kernel has unknown traits.
MAX_INSTRUCTIONS = 30_000


class UnreadableCodeError(Exception):
    """The bytes are not a kernel's code, or are too many. It never leaves this package."""


class Op(IntEnum):
    """What an instruction does, as far as the analysis cares. Comments give what it reads."""

    NOTHING = auto()  # Padding and waits, which are not counted.
    OTHER = auto()
    MOVE = auto()  # One operand for all that it writes, or one for each.
    ADD = auto()
    MULTIPLY_ADD = auto()  # a, b, addends
    MULTIPLY_HIGH = auto()
    SHIFT_ADD = auto()  # value, shift, addends
    ADD_SHIFT = auto()  # a, b, shift
    SHIFT_RIGHT = auto()  # value, shift, addends
    MASK = auto()  # a, b
    BIT_FIELD = auto()  # value, offset
    COMPARE = auto()  # a, b, earlier conditions
    DOUBLE = auto()
    TRANSCENDENTAL = auto()
    MATRIX = auto()
    SHUFFLE = auto()
    BARRIER = auto()
    # Memory operations read the terms of their address.
    UNIFORM_LOAD = auto()  # Once for a wave: AMD's scalar loads.
    GLOBAL_LOAD = auto()
    GLOBAL_STORE = auto()
    GLOBAL_ATOMIC = auto()
    SHARED_ACCESS = auto()
    SHARED_ATOMIC = auto()
    LOCAL_ACCESS = auto()
    # These end a run of instructions, and read their conditions if they have any.
    BRANCH = auto()
    CALL = auto()  # With no target, it leaves the kernel's own code.
    SWITCH = auto()  # A jump to a computed address.
    END = auto()


class Instruction(NamedTuple):
    address: int
    op: Op
    writes: Sequence[int] = ()
    reads: Sequence[Operand] = ()
    guard: int | None = None
    """The register that says which threads execute it."""
    target: int | None = None
    size_bytes: int = 0
    """How much a memory operation moves for each thread."""


class Program(NamedTuple):
    instructions: Sequence[Instruction]
    initial: Mapping[int, Value]
    """The registers that the hardware sets before the first instruction."""
    declared_sources: int = 0
    """Indices and sizes that it is known to read, whether or not the analysis sees where."""
    hidden_arguments_offset: int | None = None
    """Where AMD's runtime puts the grid and block sizes, behind the kernel's own arguments."""
    code: bytes = b""
    architecture: int = 0
    """90 for sm_90, and 11 for any gfx11."""
