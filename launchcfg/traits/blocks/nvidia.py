"""What each NVIDIA instruction computes, as far as indices and predicates go.

An instruction that has no method gives an inexact value of what `traits.nvidia` says it reads.
"""

from collections.abc import Callable

from launchcfg.traits import nvidia
from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.expressions import Expression
from launchcfg.traits.blocks.machine import NOWHERE, Step, Tree, inexact_of
from launchcfg.traits.blocks.nvidia_fields import SWAPPED_FORMS, TRUE_PREDICATE, WAVE, Writes
from launchcfg.traits.blocks.nvidia_memory import NvidiaMemory
from launchcfg.traits.nvidia import PREDICATE, UNIFORM, UNIFORM_PREDICATE
from launchcfg.traits.program import Instruction, Op

_JUMPS = frozenset(op for op in Op if op >= Op.BRANCH)
_RETURN_REGISTERS = (4, 5)
_RECIPROCAL_SCALE = 0x0FFFFFFE  # Added to a float's bits, it multiplies by just under 2^32.


class NvidiaSemantics(NvidiaMemory):
    def step(self, instruction: Instruction) -> Step:
        at = self._at = instruction.address
        bits = self._bits = int.from_bytes(self._code[at : at + 16], "little")
        code = bits & 0x1FF
        self._file, self._flags = _FILES[code]
        guard = None if bits >> 12 & 15 == TRUE_PREDICATE else self._predicate(12)
        if method := _METHODS.get(code):
            self._result = self._file + (bits >> 16 & 255)
            if (writes := method(self)) is not None:
                return Step(writes, guard)
        elif instruction.op in _JUMPS:
            return self._jump(instruction, guard)
        result = inexact_of(instruction.reads)
        if instruction.size_bytes:  # A texture.
            result = (self._machine.loaded, result)
        return Step([(number, result) for number in instruction.writes], guard)

    def _jump(self, instruction: Instruction, guard: Tree | None) -> Step:
        algebra, bits = self._algebra, self._bits
        if instruction.op is Op.CALL and instruction.target is None:
            unknown = [(number, (algebra.inexact,)) for number in _RETURN_REGISTERS]
            return Step([(NOWHERE, (self._machine.fail,)), *unknown], guard)
        if instruction.op is Op.CALL:
            return Step(self._callee(instruction.target or 0), guard)
        taken = self._both(guard or algebra.ones, self._predicate(87))
        if instruction.op is Op.BRANCH and bits >> 9 & 7 == 2:
            taken = self._both(taken, self._predicate(24, UNIFORM_PREDICATE))
        return Step([], taken)

    def _both(self, a: Tree, b: Tree) -> Tree:
        ones = self._algebra.ones
        return a if b is ones else b if a is ones else (self._algebra.bit_and, a, b)

    def _trap(self) -> Writes:
        return [(NOWHERE, (self._machine.fail,))]

    def _callee(self, start: int) -> Writes:
        """All that a function writes becomes an inexact value of all that it reads."""
        if start not in self._callees:
            code = self._program.instructions
            others = (each.target for each in code if each.target and each.op is Op.CALL)
            end = min((each for each in others if each > start), default=len(self._code))
            read, written, restored = set[int](), set[int](), {1}  # R1 is the stack pointer.
            for each in code[start // 16 : end // 16]:
                read.update(r for r in each.reads if type(r) is int and r not in written)
                is_restore = each.size_bytes and each.op is Op.LOCAL_ACCESS
                (restored if is_restore else written).update(each.writes)
            result = inexact_of(sorted(read))
            self._callees[start] = [(number, result) for number in sorted(written - restored)]
        return self._callees[start]

    def _high_word(self) -> Writes:
        """`.X` adds a carry, which mostly makes the high word of an address."""
        algebra = self._algebra
        a, b, c = self._operands(algebra.bit_not)
        if self._bits & 0x7F == 0x024:
            a, b = (algebra.multiply, a, b), algebra.zero
        is_plain = self._bits >> 87 & 15 < TRUE_PREDICATE
        carry = self._flags + (self._bits >> 87 & 7) if is_plain else self._predicate(87)
        return self._gives(self._with_carry, carry, a, b, c)

    def _with_carry(self, carry: Expression, *terms: Expression) -> Expression:
        algebra = self._algebra
        if carry.sources & src.INEXACT:
            return algebra.inexact(*terms)
        return algebra.add(algebra.select(carry, algebra.one, algebra.zero), *terms)

    def _carry_out(self) -> Writes:
        return self._flag(81, [])

    def _move(self) -> Writes:
        bits = self._bits
        if bits >> 9 & 7 == 2:  # A 64-bit immediate.
            return [(self._result + k, self._number(bits >> 24 + 32 * k)) for k in (0, 1)]
        return [(self._result, self._wide()), *self._high_of(bits >> 80 & 1, self._wide())]

    def _move_half_floats(self) -> Writes | None:
        """HFMA2 of -0 * 0 + c is how the compiler loads a constant on an idle pipe."""
        is_move = self._bits >> 9 & 7 == 2 and self._bits >> 24 & self._bits >> 64 & 255 == 255
        return [(self._result, self._wide())] if is_move else None

    def _add_three(self) -> Writes:
        if self._bits >> 74 & 1:
            return self._high_word()
        return self._gives(self._algebra.add, *self._operands(self._algebra.negate)) + (
            self._carry_out()
        )

    def _add_two(self) -> Writes | None:
        if self._bits & 0x7F == 0x035 and not self._is_blackwell:  # It was HFMA2.MMA before.
            return self._move_half_floats()
        if self._bits >> 74 & 1 or (self._bits & 0x7F == 0x036 and self._bits >> 73 & 5):
            return None  # With a carry, or on the parts of a word.
        a, b, c = self._operands(self._algebra.negate)
        b = c if self._bits >> 9 & 7 in SWAPPED_FORMS else b
        return self._gives(self._algebra.add, a, b) + self._high_of(self._bits >> 73 & 1, a, b)

    def _high_of(self, is_pair: int, *operands: Tree) -> Writes:
        highs = [each + 1 for each in operands if isinstance(each, int)]
        return [(self._result + 1, inexact_of(highs))] if is_pair else []

    def _multiply_add(self) -> Writes:
        algebra, code = self._algebra, self._bits & 0x7F
        if self._bits >> 74 & 1 and code == 0x024:
            return self._high_word()
        a, b, c = self._operands(algebra.negate)
        low: Tree = (algebra.add, (algebra.multiply, a, b), c)
        if code == 0x024:  # It often serves as a move.
            return [(self._result, c if a is algebra.zero else low)]
        high: Tree = (algebra.high_signed if self._bits >> 73 & 1 else algebra.high, a, b)
        if type(c) is int:
            high = (algebra.add, high, c + 1)
        if code == 0x027:
            return [(self._result, high), *self._carry_out()]
        if c is not algebra.zero:  # It adds a pointer.
            high = inexact_of((a, c + 1 if type(c) is int else c))
        return [(self._result, low), (self._result + 1, high), *self._carry_out()]

    def _shift_add(self) -> Writes:
        algebra, bits = self._algebra, self._bits
        a, b, _ = self._operands(algebra.negate)
        shift, high = bits >> 75 & 31, self._register(64)
        if bits >> 9 & 7 in SWAPPED_FORMS:
            b, high = high, self._wide()
        if bits >> 74 & 1:
            return [(self._result, inexact_of((a, b)))]
        shifted: Tree = (algebra.shift_left, a, self._number(shift))
        if bits >> 80 & 1 and bits >> 73 & 1:
            shifted = (algebra.shift_right_signed, a, self._number(32 - shift))
        elif bits >> 80 & 1:
            shifted = (algebra.shift_right, a, self._number(32 - shift))
            shifted = (algebra.add, shifted, (algebra.shift_left, high, self._number(shift)))
        return self._gives(algebra.add, shifted, b) + self._carry_out()

    def _funnel_shift(self) -> Writes:
        algebra, bits = self._algebra, self._bits
        low, by, high = self._operands()
        if bits >> 75 & 1:
            by = (algebra.bit_and, by, self._number(31))
        right = algebra.shift_right if bits >> 73 & 1 else algebra.shift_right_signed
        if not bits >> 80 & 1:
            if not bits >> 76 & 1:
                return self._gives(algebra.shift_left, low, by)
            if not bits >> 74 & 1:
                return self._gives(algebra.shift_pair_right, low, high, by)
        elif bits >> 76 & 1:
            return self._gives(right, high, by)
        elif low is algebra.zero:
            return self._gives(algebra.shift_left, high, by)
        return [(self._result, inexact_of((low, by, high)))]

    def _logic(self) -> Writes:
        algebra = self._algebra
        result = (algebra.by_table, self._number(self._bits >> 72 & 255), *self._operands())
        join = algebra.bit_and if self._bits >> 80 & 1 else algebra.bit_or
        is_set = (join, (algebra.as_mask, result), self._predicate(87))
        return [(self._result, result), *self._flag(81, is_set)]

    def _predicate_logic(self) -> Writes:
        bits = self._bits
        third = self._predicate(68, UNIFORM_PREDICATE if bits >> 67 & 1 else None)
        inputs = self._predicate(87), self._predicate(77), third
        tables = {81: bits >> 64 & 7 | (bits >> 72 & 31) << 3, 84: bits >> 16 & 255}
        return [
            write
            for at, table in tables.items()
            for write in self._flag(at, (self._algebra.by_table, self._number(table), *inputs))
        ]

    def _compare(self) -> Writes:
        algebra, bits = self._algebra, self._bits
        a, b, relation = self._register(24), self._wide(), bits >> 76 & 7
        less = algebra.less_signed if bits >> 73 & 1 else algebra.less
        test: Tree
        if bits & 0x7F != 0x00C:  # On floats.
            test = (algebra.as_mask, (algebra.inexact, a, b))
        elif bits >> 72 & 1:  # `.EX` finishes a 64-bit comparison, which its low words decide.
            test = self._predicate(68)
        else:
            # The three bits stand for less, equal and greater.
            tests: dict[int, Tree] = {0: algebra.zero, 1: (less, a, b), 4: (less, b, a)}
            tests[2] = (algebra.equal, a, b)
            test = tests.get(relation) or (algebra.bit_not, tests[7 - relation])
        join = (algebra.bit_and, algebra.bit_or, algebra.bit_xor, algebra.bit_and)[bits >> 74 & 3]
        earlier = self._predicate(87)
        if earlier is algebra.ones and join == algebra.bit_and and bits >> 84 & 7 == TRUE_PREDICATE:
            return self._flag(81, test)
        opposite = self._flag(84, (join, (algebra.bit_not, test), earlier))
        return self._flag(81, (join, test, earlier)) + opposite

    def _select(self) -> Writes:
        algebra = self._algebra
        return self._gives(algebra.select, self._predicate(87), self._register(24), self._wide())

    def _extreme(self) -> Writes | None:
        algebra, bits = self._algebra, self._bits
        code = 0x017 if bits & 0x1FF == 0x085 else bits & 0x7F
        is_signed = bits >> (73 if code == 0x017 else 72) & 1
        if bits >> 87 & 7 != TRUE_PREDICATE or (code != 0x017 and bits >> 73 & 3):
            return None
        least = algebra.minimum_signed if is_signed else algebra.minimum
        most = algebra.maximum_signed if is_signed else algebra.maximum
        pick = most if bits >> 90 & 1 else least
        a, b, c = self._register(24), *self._operands(algebra.negate)[1:]
        result: Tree
        if code == 0x046:
            result = (pick, (algebra.add, a, b), c)
        elif code == 0x00F:
            result = (pick, (pick, a, b), c)
        else:
            result = (pick, a, self._wide())
        if code != 0x017 and bits >> 76 & 1:
            result = (algebra.maximum_signed, result, algebra.zero)
        return [(self._result, result)]

    def _absolute(self) -> Writes:
        return self._gives(self._algebra.absolute, self._wide())

    def _of_one_operand(self) -> Writes:
        """It is kept, since it may be an index that is about to be divided."""
        return self._gives(self._algebra.inexact, self._wide())

    def _to_integer(self) -> Writes:
        return self._gives(self._reciprocal, self._wide())

    def _reciprocal(self, a: Expression) -> Expression:
        """`warpSize` is no constant until ptxas, which still divides by it through floats.

        With the exact 2^32 / 32 for their estimate, the corrections that follow fold away.
        """
        if len(a.terms) == 2 and a.terms.get(()) == _RECIPROCAL_SCALE:
            divisor = max(a.terms, key=len)[0]
            while divisor.op == "inexact" and len(divisor.operands) == 1:
                divisor = divisor.operands[0]
            if divisor.constant == WAVE:
                return self._number((1 << 32) // WAVE)
        return self._algebra.inexact(a)

    def _extend(self) -> Writes:
        algebra = self._algebra
        field = algebra.signed_field if self._bits >> 73 & 1 else algebra.field
        return self._gives(field, self._register(24), algebra.zero, self._wide())

    def _bit_mask(self) -> Writes:
        algebra = self._algebra
        ones = (algebra.field, algebra.ones, algebra.zero, self._wide())
        return self._gives(algebra.shift_left, ones, self._register(24))

    def _permute(self) -> Writes | None:
        """Only the selectors that extend a byte or a half of a, as 16-bit arithmetic needs."""
        algebra = self._algebra
        a, selector, c = self._operands()
        if not isinstance(selector, Expression) or c is not algebra.zero:
            return None
        fields = {0x7610: (0, 16), 0x7710: (0, 16), 0x5410: (0, 16), 0x7770: (0, 8)}
        signed_fields = {0x9910: (0, 16), 0x8880: (0, 8)}
        for field, known in ((algebra.field, fields), (algebra.signed_field, signed_fields)):
            if selector.constant in known:
                return self._gives(field, a, *map(self._number, known[selector.constant]))
        return None

    def _predicates_to_register(self) -> Writes:
        algebra, kept = self._algebra, self._bits >> 32 & 0x7F
        bits = [
            (algebra.select, self._flags + k, self._number(1 << k), algebra.zero)
            for k in range(7)
            if kept >> k & 1
        ]
        is_whole = self._register(24) is algebra.zero and not self._bits >> 76 & 3
        return self._gives(algebra.add if is_whole else algebra.inexact, algebra.zero, *bits)

    def _register_to_predicates(self) -> Writes:
        result = (self._algebra.inexact, self._register(24))
        return [(self._flags + k, result) for k in range(7) if self._bits >> 32 + k & 1]

    def _special(self) -> Writes:
        found = self._specials.get(self._bits >> 72 & 255) or self._algebra.inexact()
        is_pair = self._bits & 0x7F == 0x005 and self._bits >> 80 & 1
        return [(self._result + k, found) for k in range(2 if is_pair else 1)]

    def _to_uniform(self) -> Writes:
        return [(UNIFORM + (self._bits >> 16 & 255), self._register(24, 0))]

    def _compare_halves(self) -> Writes:
        return self._flag(81, (self._algebra.inexact, self._register(24), self._wide()))


_S = NvidiaSemantics
# By opcode. That of an operation on uniform registers is mostly the same with bit 7 set.
_METHODS: dict[int, Callable[[NvidiaSemantics], Writes | None]] = {
    code: method
    for method, codes in (
        (_S._move, (0x002,)),  # MOV
        (_S._predicates_to_register, (0x003,)),  # P2R
        (_S._register_to_predicates, (0x004,)),  # R2P
        (_S._special, (0x005, 0x119, 0x1C3)),  # CS2R, S2R, S2UR
        (_S._vote, (0x006,)),  # VOTE
        (_S._select, (0x007,)),  # SEL
        (_S._compare, (0x00B, 0x00C, 0x02A)),  # FSETP, ISETP, DSETP
        (
            _S._extreme,
            (0x00F, 0x017, 0x085, 0x046, 0x048, 0x04A),
        ),  # VIMNMX3, IMNMX, VIADDMNMX, VIMNMX
        (_S._add_three, (0x010, 0x097)),  # IADD3, UIADD3.64
        (_S._shift_add, (0x011,)),  # LEA
        (_S._logic, (0x012,)),  # LOP3
        (_S._absolute, (0x013, 0x04D)),  # IABS
        (_S._permute, (0x016,)),  # PRMT
        (_S._funnel_shift, (0x019,)),  # SHF
        (_S._extend, (0x01A,)),  # SGXT
        (_S._bit_mask, (0x01B,)),  # BMSK
        (_S._predicate_logic, (0x01C,)),  # PLOP3
        (_S._multiply_add, (0x024, 0x025, 0x027)),  # IMAD, IMAD.WIDE, IMAD.HI
        (_S._move_half_floats, (0x031,)),  # HFMA2
        (_S._compare_halves, (0x034,)),  # HSETP2
        (_S._add_two, (0x035, 0x036)),  # IADD, VIADD
        (_S._load_constant, (0x0B9, 0x182, 0x1AC)),  # ULDC, LDC, LDCU
        (_S._to_uniform, (0x0CA, 0x1C2)),  # R2UR
        (_S._to_integer, (0x105, 0x05B)),  # F2I
        (_S._of_one_operand, (0x106, 0x05A, 0x108)),  # I2F, MUFU
        (_S._barrier, (0x11D,)),  # BAR
        (_S._trap, (0x15C,)),  # BPT
        (_S._unknown_result, (0x11C, 0x1A1)),  # B2R, MATCH
        (_S._load, (0x180, 0x181, 0x183, 0x184)),  # LD, LDG, LDL, LDS
        (_S._store, (0x185, 0x186, 0x188)),  # ST, STG, STS
        (_S._access_256_bits, (0x17E, 0x17F)),  # LDG.256, STG.256
        (_S._shuffle, (0x189,)),  # SHFL
        (_S._atomic, (0x18A, 0x18B, 0x18C, 0x18D, 0x18E, 0x1A2, 0x1A3, 0x1A6, 0x1A8, 0x1A9)),
        (_S._copy_to_shared, (0x1AE,)),  # LDGSTS
        (_S._reduce_over_wave, (0x1C4,)),  # REDUX
    )
    for code in codes
}
_METHODS |= {code | 0x80: _METHODS[code] for code in range(0x80) if code in _METHODS} | _METHODS
_UNIFORM_ONLY = frozenset({*nvidia.LATER_UNIFORM, 0x1AC, 0x1C3})
_FILES = [
    (UNIFORM, UNIFORM_PREDICATE)
    if code in _UNIFORM_ONLY or (code & 0x180 == 0x080 and code != 0x0CA)
    else (0, PREDICATE)
    for code in range(0x200)
]
"""By opcode, where its registers and its predicates are."""
