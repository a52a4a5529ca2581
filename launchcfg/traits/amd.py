"""Decodes AMD machine code, gfx8 to gfx12. Registers keep their numbers as source operands."""

from launchcfg.traits import values
from launchcfg.traits.amd_encodings import Format, format_of, names_in
from launchcfg.traits.amd_opcodes import OPCODES
from launchcfg.traits.program import MAX_INSTRUCTIONS, Instruction, Op, Operand, UnreadableCodeError
from launchcfg.traits.values import UNKNOWN, Value, constant

VECTOR = 256
VCC, EXEC, SCC, LITERAL = 106, 126, 253, 255
_NO_BASE = (124, 125, 127)
SDWA = 249
EXTRA_WORD = (233, 234, SDWA, 250)  # A first operand that stands for DPP or SDWA.
_SCRATCH_SEGMENT = 1
_CONDITIONS = {"jump": (), "if_scc": (SCC,), "if_vcc": (VCC,), "if_exec": (EXEC,)}
_THREE_OPERANDS = ("add3", "multiply_add", "shift_add", "add_shift")
# The halves of a dual-issue instruction have opcodes of their own.
_DUAL = {1: "literal", 2: "literal", 8: "move", 9: "select", 16: "add", 17: "shift", 18: "mask"}
_OPS = {
    **dict.fromkeys(("add", "add3"), Op.ADD),
    **dict.fromkeys(("multiply", "multiply_add"), Op.MULTIPLY_ADD),
    **dict.fromkeys(("shift", "shift_add"), Op.SHIFT_ADD),
    **dict.fromkeys(("compare", "compare_exec"), Op.COMPARE),
    **{op.name.lower(): op for op in Op if Op.MULTIPLY_HIGH <= op <= Op.BARRIER},
    "move": Op.MOVE,
    "field": Op.BIT_FIELD,
    "nothing": Op.NOTHING,
    "end": Op.END,
    "call": Op.CALL,
    "far": Op.SWITCH,
}


def decode(code: bytes, generation: int) -> list[Instruction]:
    """A dual-issue instruction gives two entries, the second one byte further on."""
    instructions: list[Instruction] = []
    at = 0
    while at < len(code):
        bits = int.from_bytes(code[at : at + 12], "little")
        form = format_of(generation, bits >> 23 & 511)
        opcode = bits >> form.opcode_shift & (1 << form.opcode_bits) - 1
        role = names_in(OPCODES[generation]).get((form.name, opcode), "other")
        words = _Words(at, bits, form, generation)
        if form.name in ("SMEM", "DS", "FLAT", "BUFFER"):
            instructions.append(words.memory(role))
        elif form.name == "VOPD":
            instructions += words.dual()
        elif form.name.startswith("S"):
            instructions += words.scalar(role)
        else:
            instructions.append(words.vector(role))
        at += words.size_bytes
        if at > len(code) or len(instructions) > MAX_INSTRUCTIONS:
            raise UnreadableCodeError
    return instructions


def signed_field(bits: int, width: int) -> int:
    return (bits & (1 << width) - 1) - (bits >> width - 1 & 1) * (1 << width)


class _Words:
    """One instruction's bits. Reading a literal operand adds its word to `size_bytes`."""

    def __init__(self, at: int, bits: int, form: Format, generation: int) -> None:
        self.at, self.bits, self.form, self.generation = at, bits, form, generation
        self.size_bytes = form.size_bytes

    def extra_word(self) -> int:
        self.size_bytes = self.form.size_bytes + 4
        return self.bits >> 8 * self.form.size_bytes

    def source(self, number: int) -> Operand:
        if number == LITERAL:
            return constant(self.extra_word())
        if 128 <= number <= 208:
            return constant(number - 128 if number <= 192 else 192 - number)
        if number in EXTRA_WORD:
            word = self.extra_word()
            is_scalar = number == SDWA and word >> 23 & 1
            return (word & 255) + (0 if is_scalar else VECTOR)
        # EXEC as an operand only confines a condition to the threads that are running.
        return UNKNOWN if number == EXEC else number

    def scalar(self, role: str) -> list[Instruction]:
        at, bits, name = self.at, self.bits, self.form.name
        op = _OPS.get(role, Op.OTHER)
        if role in _CONDITIONS:
            target = at + 4 + 4 * signed_field(bits, 16)
            return [Instruction(at, Op.BRANCH, (), _CONDITIONS[role], None, target)]
        if name == "SOPP":
            return [Instruction(at, op)]
        result = bits >> 16 & 127
        if name == "SOPK":
            immediate = constant(signed_field(bits, 16))
            reads: list[Operand] = [immediate] if role == "move" else [result, immediate]
            if bits >> 23 & 31 == {8: 20, 9: 20, 10: 21}.get(self.generation, 19):
                self.extra_word()  # s_setreg_imm32_b32
        else:
            reads = [self.source(bits >> at & 255) for at in ((0,) if name == "SOP1" else (0, 8))]
        if role == "literal":
            self.extra_word()
        if op in (Op.CALL, Op.SWITCH, Op.NOTHING, Op.BARRIER):
            return [Instruction(at, op)]
        if role == "save_exec":
            return [Instruction(at, Op.MOVE, (result, EXEC), (EXEC, reads[0]))]
        if role == "or" and result == EXEC:  # The end of an `if` or a loop.
            reads = []
        elif role == "first_lane":
            reads.append(Value(values.ATOMIC_STATE))
        elif role == "select":
            reads.append(SCC)
        elif role == "reverse" and isinstance(reads[0], Value) and reads[0].constant:
            op, reads = Op.MOVE, [constant(int(f"{reads[0].constant % 2**32:032b}"[::-1], 2))]
        writes = [SCC] if role == "compare" else [result]
        if name == "SOP2" and role not in ("select", "multiply", "multiply_high"):
            writes.append(SCC)
        return [Instruction(at, op, writes, reads)]

    def vector(self, role: str) -> Instruction:
        bits, name = self.bits, self.form.name
        if name.startswith("VOP3"):
            # An operand that the operation lacks is encoded as 0, like the first scalar register.
            fields = [bits >> at & 511 for at in (32, 41, 50)]
            count = 3 if role in _THREE_OPERANDS or fields[2] else 2
            if role == "move" or not (role in _OPS or fields[1] or fields[2]):
                count = 1
            reads = [self.source(field) for field in fields[:count]]
            result = condition = bits & 255
        else:
            reads = [self.source(bits & 511)]
            is_sdwa = bits & 511 == SDWA
            if name != "VOP1":
                second = bits >> 9 & 255
                reads.append(self.source(second) if is_sdwa and bits >> 63 & 1 else VECTOR + second)
            result = bits >> 17 & 255
            condition = bits >> 40 & 127 if is_sdwa and bits >> 47 & 1 else VCC
            if role == "select":
                reads.append(VCC)
        if role.startswith("compare"):
            writes = [condition if role == "compare" else EXEC]
            return Instruction(self.at, Op.COMPARE, writes, reads)
        if name == "VOP1" and bits >> 9 & 255 == 2:  # v_readfirstlane writes a scalar register.
            return Instruction(self.at, Op.MOVE, [result], reads)
        return self.arithmetic(self.at, role, result, reads)

    def dual(self) -> list[Instruction]:
        bits = self.bits
        first = bits >> 56 & 255
        second = (bits >> 49 & 127) << 1 | ~first & 1
        halves = ((bits >> 22 & 15, first, bits), (bits >> 17 & 31, second, bits >> 32))
        found = []
        for half, (opcode, result, fields) in enumerate(halves):
            role = _DUAL.get(opcode, "other")
            reads = [self.source(fields & 511), VECTOR + (fields >> 9 & 255)]
            found.append(self.arithmetic(self.at + half, role, result, reads))
        # Both halves read before either writes.
        if found[0].writes[0] in found[1].reads:
            found = [found[1]._replace(address=self.at), found[0]._replace(address=self.at + 1)]
        return found

    def arithmetic(self, at: int, role: str, result: int, reads: list[Operand]) -> Instruction:
        if role == "literal":
            self.extra_word()
        elif role in ("shift", "shift_right"):  # The vector forms take the shift first.
            reads = reads[1::-1]
        elif role == "lane":
            reads = [values.LANE_VALUE]
        elif role == "select" and not all(isinstance(each, Value) for each in reads[:2]):
            reads = reads[:2]
        return Instruction(at, _OPS.get(role, Op.OTHER), [VECTOR + result], reads)

    def memory(self, role: str) -> Instruction:
        at, bits, name, generation = self.at, self.bits, self.form.name, self.generation
        if role == "other":
            return Instruction(at, Op.OTHER)
        verb = role.rstrip("0123456789")
        size_bytes = int(role[len(verb) :] or 4)
        words = range(max(1, size_bytes // 4))
        if name == "SMEM":
            is_immediate = generation >= 10 or bits >> 17 & 1
            offset = constant(signed_field(bits >> 32, 21)) if is_immediate else UNKNOWN
            writes = [(bits >> 6 & 127) + word for word in words]
            reads: list[Operand] = [2 * (bits & 63), offset]
            return Instruction(at, Op.UNIFORM_LOAD, writes, reads, None, None, size_bytes)
        if name == "DS":
            op = {"shuffle": Op.SHUFFLE, "atomic": Op.SHARED_ATOMIC}.get(role, Op.SHARED_ACCESS)
            writes = [VECTOR + (bits >> 56 & 255)] if role in ("read", "shuffle") else []
            return Instruction(
                at, op, writes, [VECTOR + (bits >> (40 if op is Op.SHUFFLE else 32) & 255)]
            )
        if generation >= 12:
            segment, base, offset_bytes = bits >> 24 & 3, bits & 127, signed_field(bits >> 72, 24)
            address, result, returns = bits >> 64 & 255, bits >> 32 & 255, bits >> 52 & 1
        else:
            segment, base = bits >> (16 if generation == 11 else 14) & 3, bits >> 48 & 127
            offset_bytes = signed_field(bits, 12 if generation == 10 else 13)
            address, result = bits >> 32 & 255, bits >> (40 if name == "BUFFER" else 56) & 255
            returns = bits >> (14 if generation == 11 else 16) & 1
        op = {"load": Op.GLOBAL_LOAD, "store": Op.GLOBAL_STORE}.get(verb, Op.GLOBAL_ATOMIC)
        reads = [VECTOR + address]
        if name == "BUFFER":
            # Before gfx11 compilers reach scratch memory through the descriptor in s[0:3].
            if generation < 11 and not bits >> 48 & 31 and op is not Op.GLOBAL_ATOMIC:
                op = Op.LOCAL_ACCESS
        elif segment == _SCRATCH_SEGMENT:
            op = Op.LOCAL_ACCESS
        elif segment:
            reads += [constant(offset_bytes)] + ([] if base in _NO_BASE else [base])
        has_result = verb == "load" or (verb == "atomic" and returns)
        writes = [VECTOR + result + word for word in words] if has_result else []
        return Instruction(at, op, writes, reads, EXEC, None, size_bytes)
