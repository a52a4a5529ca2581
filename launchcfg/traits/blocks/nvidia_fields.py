"""The operands of an NVIDIA instruction, as trees. The fields were read off nvdisasm's listings."""

from collections.abc import Callable

from launchcfg.binaries.machine_code import compiler_constants
from launchcfg.model.kernel import Kernel
from launchcfg.traits import nvidia
from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.expressions import Expression
from launchcfg.traits.blocks.machine import Machine, Tree
from launchcfg.traits.nvidia import UNIFORM
from launchcfg.traits.program import Program

Writes = list[tuple[int, Tree]]

WAVE = 32
_RESERVED_SHARED_BYTES = 1024  # From sm_90 on, a block's own shared memory starts after these.
_COMPILER_BANK = 2
TRUE_PREDICATE = 7
SWAPPED_FORMS = (2, 3, 7)  # Operand c, not b, is the immediate, constant or uniform register.
_LANE, _SHARED_WINDOW, _CLUSTER_RANK, _ZERO_SPECIAL = 0x00, 0x2F, 0x88, 0xFF


class NvidiaFields:
    """Reads the instruction in `_bits`, which a subclass sets for each in turn."""

    def __init__(self, machine: Machine, program: Program, kernel: Kernel) -> None:
        self._kernel = kernel
        self._machine, self._program, self._code = machine, program, program.code
        architecture = program.architecture
        algebra = self._algebra = machine.algebra
        self._number = algebra.number
        blackwell = self._is_blackwell = architecture >= 100
        self._zero_uniform = 255 if blackwell else 63
        self._shared_start = _RESERVED_SHARED_BYTES if architecture >= 90 else 0
        sizes = (*algebra.size, *algebra.grid)
        self._constants = dict(zip(nvidia.size_offsets(architecture), sizes, strict=True))
        # The memory descriptor sits in the field that otherwise adds a register to the address.
        descriptor = 0x358 if blackwell else 0x208 if architecture == 90 else 0x118
        self._constants[descriptor] = algebra.zero
        if architecture < 90:  # The two words that make a shared address generic.
            self._constants |= {0x18: algebra.zero, 0x1C: machine.shared_window}
        self._specials = {
            _SHARED_WINDOW: machine.shared_window,
            _LANE: algebra.bit_and(algebra.rank, algebra.number(WAVE - 1)),
            **dict(enumerate(algebra.thread, 0x21)),
            **dict(enumerate(algebra.block, 0x25)),
            _CLUSTER_RANK: algebra.zero,  # It only picks this block's own shared memory.
            _ZERO_SPECIAL: algebra.zero,
        }
        self._callees: dict[int, Writes] = {}
        self._at = self._bits = self._file = self._flags = self._result = 0

    def _register(self, at: int, file: int | None = None) -> Tree:
        file = self._file if file is None else file
        zero = self._zero_uniform if file else 255
        number = self._bits >> at & zero
        return self._algebra.zero if number == zero else file + number

    def _predicate(self, at: int, file: int | None = None) -> Tree:
        """Three bits of number, and one that negates it."""
        algebra, field = self._algebra, self._bits >> at
        if field & 7 == TRUE_PREDICATE:
            return algebra.zero if field & 8 else algebra.ones
        tree = (algebra.as_mask, (file or self._flags) + (field & 7))
        return (algebra.bit_not, tree) if field & 8 else tree

    def _flag(self, at: int, tree: Tree) -> Writes:
        number = self._bits >> at & 7
        return [] if number == TRUE_PREDICATE else [(self._flags + number, tree)]

    def _constant(self, offset: int) -> Expression:
        bank = self._bits >> 54 & 31
        if (
            bank == _COMPILER_BANK
            and len(word := compiler_constants(self._kernel)[offset : offset + 4]) == 4
        ):
            return self._number(int.from_bytes(word, "little"))
        known = None if bank else self._constants.get(offset)
        return known or self._algebra.atom("argument", (bank, offset), src.ARGUMENT)

    def _wide(self) -> Tree:
        """The operand in bits 32-63."""
        form = self._bits >> 9 & 7
        if form in (2, 4):
            return self._number(self._bits >> 32 & 0xFFFFFFFF)
        if form in (3, 5):
            return self._constant(self._bits >> 38 & 0xFFFC)
        return self._register(32, None if form == 1 else UNIFORM)

    def _operands(self, minus: Callable[..., Expression] | None = None) -> list[Tree]:
        """a, b and c, with `minus` applied to those whose sign bit is set."""
        bits = self._bits
        a, wide, narrow = self._register(24), self._wide(), self._register(64)
        if minus:
            a = (minus, a) if bits >> 72 & 1 else a
            wide = (minus, wide) if bits >> 63 & 1 and bits >> 9 & 7 not in (2, 4) else wide
            narrow = (minus, narrow) if bits >> 75 & 1 else narrow
        return [a, narrow, wide] if bits >> 9 & 7 in SWAPPED_FORMS else [a, wide, narrow]

    def _gives(self, *tree: object) -> Writes:
        return [(self._result, tree)]
