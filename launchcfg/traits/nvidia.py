"""Decodes NVIDIA machine code from sm_75 on.

The encoding is undocumented. All of this was read off nvdisasm's listings, and the tests compare
with them. An instruction is 128 bits. Bits 0-8 name the operation, bits 9-11 say which operand is
an immediate, a constant or a uniform register, and bits 12-15 hold the guarding predicate.
"""

from launchcfg.traits import values
from launchcfg.traits.program import (
    MAX_INSTRUCTIONS,
    Instruction,
    Op,
    Operand,
    Program,
    UnreadableCodeError,
)
from launchcfg.traits.values import UNKNOWN, ZERO, Value, constant

TESTED_ARCHITECTURES = frozenset({75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121})

_INSTRUCTION_BYTES = 16
_OTHER, _MOVE = Op.OTHER, Op.MOVE  # Python 3.11 is slow to look up an enum's members.
# The first number of each register file. Ordinary registers start at 0.
UNIFORM, PREDICATE, UNIFORM_PREDICATE = 512, 1024, 1032
_ALWAYS = 7

# Operations on uniform registers are the ordinary ones with this bit set.
_UNIFORM_BIT = 0x80
LATER_UNIFORM = range(0x04A, 0x060)  # Added with sm_120, outside that scheme.
_MOV, _CS2R, _VOTE, _FSETP, _ISETP = 0x002, 0x005, 0x006, 0x00B, 0x00C
_IADD3, _LEA, _LOP3, _IABS, _SHF, _PLOP3 = 0x010, 0x011, 0x012, 0x013, 0x019, 0x01C
_IMAD, _IMAD_WIDE, _IMAD_HI, _DSETP, _IADD, _VIADD = 0x024, 0x025, 0x027, 0x02A, 0x035, 0x036
_HFMA2_IMMEDIATE = (0x431, 0x435)
_UIADD3_64, _ULDC, _LDC, _LDCU = 0x097, 0x0B9, 0x182, 0x1AC
_NOP, _S2R, _S2UR, _BAR, _SHFL, _REDUX = 0x118, 0x119, 0x1C3, 0x11D, 0x189, 0x1C4
_CALL_ABSOLUTE, _CALL, _BRA, _LDGSTS = 0x143, 0x144, 0x147, 0x1AE
_R2UR = (0x0CA, 0x1C2)
_I2FP, _FCHK, _MUFU, _F2I_64, _ATOMS_CAS = 0x045, 0x102, 0x108, 0x111, 0x18D
_CONVERSIONS = range(0x100, 0x114)  # With MUFU and the bit counts. All read only operand b.
_FUSED_MULTIPLY_ADDS = frozenset({0x023, 0x02B})
_THREE_OPERANDS = frozenset({0x00F, 0x016, 0x026, 0x031, 0x046})
_COSTS = {
    **dict.fromkeys((0x028, 0x029, 0x02B), Op.DOUBLE),
    **dict.fromkeys((0x037, 0x03C, 0x03F, 0x07A), Op.MATRIX),
}
_TEXTURE_LOADS = (0x160, 0x161, 0x163, 0x164, 0x166, 0x167, 0x16C, 0x16D, 0x198, 0x199)
_SURFACE_STORES = (0x19C, 0x19D)
# Generic loads, stores and atomics count as global, which they mostly are.
_MEMORY = {
    **dict.fromkeys((0x17E, 0x180, 0x181), Op.GLOBAL_LOAD),
    **dict.fromkeys((0x17F, 0x185, 0x186), Op.GLOBAL_STORE),
    **dict.fromkeys((0x18A, 0x18B, 0x18E, 0x1A2, 0x1A3, 0x1A6, 0x1A8, 0x1A9), Op.GLOBAL_ATOMIC),
    **dict.fromkeys((0x03B, 0x184, 0x188), Op.SHARED_ACCESS),
    **dict.fromkeys((0x18C, 0x18D), Op.SHARED_ATOMIC),
    **dict.fromkeys((0x183, 0x187), Op.LOCAL_ACCESS),
}
_NOT_ARITHMETIC = frozenset({_ULDC, *_R2UR, *_MEMORY})
_WIDEST_ACCESSES = (0x17E, 0x17F)  # 256 bits, from sm_100 on.
_NO_RESULT = frozenset({0x17F, 0x185, 0x186, 0x187, 0x188, 0x18E, 0x1A6})
ACCESS_BYTES = (1, 1, 2, 2, 4, 8, 16, 16)
_ENDS = {0x149: Op.SWITCH, 0x158: Op.SWITCH, 0x14D: Op.END, 0x150: Op.END}
_IF_DIVERGED = 2
_AND_TABLE = 0xC0  # LOP3's truth table for `a & b`.

_SPECIAL_REGISTERS = {
    0x00: values.LANE_VALUE,
    **dict(zip((0x21, 0x22, 0x23), values.THREAD_VALUES, strict=True)),
    **dict(zip((0x25, 0x26, 0x27), values.BLOCK_VALUES, strict=True)),
    **dict.fromkeys(range(0x38, 0x3D), Value(values.LANE)),  # The lane masks.
    0xFF: ZERO,
}
# By the byte that names each. The last of a file reads as zero.
_REGISTERS: tuple[Operand, ...] = (*range(255), ZERO)
_UNIFORMS: tuple[Operand, ...] = (*range(UNIFORM, UNIFORM + 255), ZERO)
_UNIFORMS_BEFORE_BLACKWELL = (*_UNIFORMS[:63], ZERO) * 4
_SIZES = (Value(values.BLOCK_SIZE, amount=1),) * 3 + (Value(values.GRID_SIZE),) * 3


def decode(code: bytes, architecture: int) -> Program:
    """Decode one kernel's `.text` section, built for `sm_<architecture>`."""
    count, rest = divmod(len(code), _INSTRUCTION_BYTES)
    if rest or count > MAX_INSTRUCTIONS:
        raise UnreadableCodeError
    decoder = _Decoder(architecture)
    instructions = [
        decoder.instruction(at, int.from_bytes(code[at : at + _INSTRUCTION_BYTES], "little"))
        for at in range(0, len(code), _INSTRUCTION_BYTES)
    ]
    # The assembler closes every kernel with a branch to itself.
    if not any(each.target == each.address and each.op is Op.BRANCH for each in instructions[::-1]):
        raise UnreadableCodeError
    return Program(instructions, {}, decoder.sources_read, code=code, architecture=architecture)


def size_offsets(architecture: int) -> tuple[int, ...]:
    """Where constant bank 0 has the block's three sizes, and then the grid's."""
    if architecture >= 100:
        return 0x360, 0x364, 0x368, 0x370, 0x374, 0x378
    return 0, 4, 8, 12, 16, 20


def _predicates(bits: int, positions: tuple[int, ...], file: int = PREDICATE) -> list[int]:
    return [file + number for at in positions if (number := bits >> at & 7) != _ALWAYS]


class _Decoder:
    def __init__(self, architecture: int) -> None:
        self.architecture = architecture
        self.sources_read = 0
        blackwell = architecture >= 100
        self.sizes = dict(zip(size_offsets(architecture), _SIZES, strict=True))
        # So are the kernel's arguments.
        self.arguments_start = 0x380 if blackwell else 0x210 if architecture == 90 else 0x160
        self.uniforms = _UNIFORMS if blackwell else _UNIFORMS_BEFORE_BLACKWELL

    def instruction(self, at: int, bits: int) -> Instruction:
        code = bits & 0x1FF
        predicate = bits >> 12 & 7
        guard = None if predicate == _ALWAYS else PREDICATE + predicate
        if code < 0x100 and code not in _NOT_ARITHMETIC:
            op, writes, reads = self.arithmetic(bits)
            return Instruction(at, op, writes, reads, guard)
        if code == _NOP:
            return Instruction(at, Op.NOTHING)
        if code in _MEMORY or code == _LDGSTS:
            return self.memory(at, bits, guard)
        if code in _ENDS or code in (_BRA, _CALL, _CALL_ABSOLUTE):
            return self.jump(at, bits, guard)
        if code in _TEXTURE_LOADS or code in _SURFACE_STORES:
            # Coordinates are not addresses: call each texel a word, at an unmodelled place.
            op = Op.GLOBAL_LOAD if code in _TEXTURE_LOADS else Op.GLOBAL_STORE
            writes = [bits >> 16 & 255] if op is Op.GLOBAL_LOAD else []
            return Instruction(at, op, writes, [_REGISTERS[bits >> 24 & 255]], guard, None, 4)
        return Instruction(at, *self.transfer(bits), guard)

    def constant_word(self, bits: int, offset: int) -> Value:
        if bits >> 54 & 31:
            return UNKNOWN
        value = self.sizes.get(offset) or values.argument(offset - self.arguments_start)
        self.sources_read |= value.sources
        return value

    def operands(self, bits: int, file: int) -> tuple[Operand, Operand, Operand]:
        """Operands a, b and c. Whichever of b and c is no plain register takes bits 32-63."""
        form, names = bits >> 9 & 7, self.uniforms if file else _REGISTERS
        wide: Operand
        if form == 1:
            wide = names[bits >> 32 & 255]
        elif form in (2, 4):
            wide = constant(bits >> 32)
        elif form in (3, 5):
            wide = self.constant_word(bits, bits >> 38 & 0xFFFC)
        else:
            wide = self.uniforms[bits >> 32 & 255]
        a, narrow = names[bits >> 24 & 255], names[bits >> 64 & 255]
        return (a, narrow, wide) if form in (2, 3, 7) else (a, wide, narrow)

    def arithmetic(self, bits: int) -> tuple[Op, list[int], list[Operand]]:
        code = bits & 0x1FF
        is_uniform = code & _UNIFORM_BIT or code in LATER_UNIFORM
        file, flags = (UNIFORM, UNIFORM_PREDICATE) if is_uniform else (0, PREDICATE)
        code = _IADD3 if code == _UIADD3_64 else code & ~_UNIFORM_BIT
        result = [file + (bits >> 16 & 255)]
        if code == _CS2R:
            return _MOVE, [*result, result[0] + 1], [self.special(bits)]
        if code == _VOTE:
            return _OTHER, result + _predicates(bits, (81,), flags), []
        if code == _PLOP3:
            inputs = _predicates(bits, (87, 77), flags)
            inputs += _predicates(bits, (68,), UNIFORM_PREDICATE if bits >> 67 & 1 else flags)
            return _OTHER, _predicates(bits, (81, 84), flags), [*inputs]
        a, b, c = self.operands(bits, file)
        if code in _FUSED_MULTIPLY_ADDS:  # The bulk of most kernels.
            return _COSTS.get(code, _OTHER), result, [a, b, c]
        if code in (_ISETP, _FSETP, _DSETP):
            # `.EX` continues a 64-bit comparison from the predicate of its low words.
            positions = (87, 68) if code == _ISETP and bits >> 72 & 1 else (87,)
            b = c if bits >> 9 & 7 in (2, 3, 7) else b
            reads = [a, b, *_predicates(bits, positions, flags)]
            return Op.COMPARE, _predicates(bits, (81, 84), flags), reads
        if code == _MOV:
            return _MOVE, result, [b]
        if bits & 0xFFF in _HFMA2_IMMEDIATE and a is b is ZERO:
            return _MOVE, result, [c]
        if code in (_IADD3, _IADD, _VIADD):
            negated = bits >> 72 & 1 or bits >> 75 & 1 or (bits >> 63 & 1 and bits >> 9 & 7 != 4)
            return _OTHER if negated else Op.ADD, result, [a, b, c] if code == _IADD3 else [a, b]
        if code in (_IMAD, _IMAD_WIDE):
            pair = [*result, result[0] + 1]
            return Op.MULTIPLY_ADD, result if code == _IMAD else pair, [a, b, c]
        if code == _IMAD_HI:
            return Op.MULTIPLY_HIGH, result, [a, b]
        if code == _LEA and not bits >> 80 & 1:
            return Op.SHIFT_ADD, result, [a, constant(bits >> 75 & 31), b]
        if code == _LEA and c is ZERO:  # `.HI` adds the bits that the shift pushes out.
            return Op.SHIFT_RIGHT, result, [a, constant(32 - (bits >> 75 & 31)), b]
        if code == _SHF:
            shifted = c if a is ZERO else a
            return Op.SHIFT_RIGHT if bits >> 76 & 1 else Op.SHIFT_ADD, result, [shifted, b]
        if code == _LOP3:
            result += _predicates(bits, (81,), flags)
            if bits >> 72 & 255 == _AND_TABLE:
                return Op.MASK, result, [a, b]
            return _OTHER, result, [a, b, c]
        if code in (_IABS, _I2FP):
            return _OTHER, result, [b]
        if code in _THREE_OPERANDS:
            return _COSTS.get(code, _OTHER), result, [a, b, c]
        return _COSTS.get(code, _OTHER), result, [a, c if bits >> 9 & 7 in (2, 3, 7) else b]

    def special(self, bits: int) -> Value:
        value = _SPECIAL_REGISTERS.get(bits >> 72 & 255, UNKNOWN)
        self.sources_read |= value.sources
        return value

    def transfer(self, bits: int) -> tuple[Op, list[int], list[Operand]]:
        """Conversions, moves between register files, and whatever has no result to follow."""
        code = bits & 0x1FF
        first = bits >> 16 & 255
        if code in (_ULDC, _LDCU, _S2UR, _REDUX) or code in _R2UR:
            first += UNIFORM
        if code in (_ULDC, _LDC, _LDCU):
            offset = bits >> 37 & 0x1FFFF if code == _LDCU else bits >> 38 & 0xFFFF
            words = range(max(1, ACCESS_BYTES[bits >> 73 & 7] // 4))
            writes = [first + word for word in words]
            index = (self.uniforms if code == _LDCU else _REGISTERS)[bits >> 24 & 255]
            if code != _ULDC and index is not ZERO:
                return _OTHER, writes, [index]
            return _MOVE, writes, [self.constant_word(bits, (offset & ~3) + 4 * w) for w in words]
        if code in (_S2R, _S2UR):
            return _MOVE, [first], [self.special(bits)]
        if code in _R2UR:
            return _MOVE, [first], [_REGISTERS[bits >> 24 & 255]]
        if code in (_SHFL, _REDUX):
            return Op.SHUFFLE, [first], [_REGISTERS[bits >> 24 & 255]]
        if code in _CONVERSIONS:
            op = Op.TRANSCENDENTAL if code == _MUFU else _OTHER
            writes = _predicates(bits, (81,)) if code == _FCHK else [first]
            if (
                code == _F2I_64 and bits >> 75 & 3 == 3
            ):  # The result has 64 bits, not only the input.
                writes.append(first + 1)
            return op, writes, [self.operands(bits, 0)[1]]
        return Op.BARRIER if code == _BAR else _OTHER, [], []

    def memory(self, at: int, bits: int, guard: int | None) -> Instruction:
        code = bits & 0x1FF
        op = _MEMORY.get(code, Op.GLOBAL_LOAD)
        size_bytes = ACCESS_BYTES[bits >> 73 & 7]
        first = bits >> 16 & 255
        writes = [first + word for word in range(max(1, size_bytes // 4))]
        if code in _WIDEST_ACCESSES:
            size_bytes, writes = 32, [(bits >> at & 255) + k for at in (16, 64) for k in range(4)]
        if op in (Op.GLOBAL_ATOMIC, Op.SHARED_ATOMIC):
            # The field names a type here, not a width, and its codes differ between opcodes.
            size_bytes = 4
            writes = [first]
            if code == _ATOMS_CAS and bits >> 9 & 7 == 2:  # A swap that reports in a predicate.
                writes = _predicates(bits, (81,))
        if code in _NO_RESULT or code == _LDGSTS:
            writes = []
        return Instruction(at, op, writes, [_REGISTERS[bits >> 24 & 255]], guard, None, size_bytes)

    def jump(self, at: int, bits: int, guard: int | None) -> Instruction:
        code = bits & 0x1FF
        conditions = _predicates(bits, (12, 87))
        if code in _ENDS:
            return Instruction(at, _ENDS[code], (), conditions)
        if code == _CALL_ABSOLUTE or (code == _CALL and bits >> 9 & 7 == 1):
            return Instruction(at, Op.CALL)
        distance = (bits >> 34 & (1 << 47) - 1) - (bits >> 81 & 1) * (1 << 47)
        if self.architecture >= 90:
            distance = distance << 8 | bits >> 16 & 255
        target = at + _INSTRUCTION_BYTES + 4 * distance
        # The way out of a long loop is written as a guarded call that never returns.
        if code == _CALL and not (guard and distance == 4):
            return Instruction(at, Op.CALL, (), conditions, None, target)
        if bits >> 9 & 7 == 2:
            conditions += _predicates(bits, (24,), UNIFORM_PREDICATE)
        elif bits >> 32 & 3 == _IF_DIVERGED:  # To a slow copy of a shuffle or a vote.
            return Instruction(at, _OTHER, target=target)
        return Instruction(at, Op.BRANCH, (), conditions, None, target)
