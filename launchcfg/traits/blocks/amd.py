"""What each AMD instruction computes. The fields are those of each ISA manual's formats.

An instruction that is not named here gives an inexact value of what `traits.amd` says it reads.
"""

from functools import partial

from launchcfg.traits.amd import EXEC, EXTRA_WORD, LITERAL, SCC, SDWA, VCC, VECTOR, signed_field
from launchcfg.traits.amd_encodings import format_of, names_in
from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.amd_arithmetic import ARITHMETIC, BITWISE, COMPARISONS, Formula
from launchcfg.traits.blocks.amd_operations import OPCODES
from launchcfg.traits.blocks.amd_registers import Entry
from launchcfg.traits.blocks.expressions import Expression
from launchcfg.traits.blocks.machine import NOWHERE, Machine, Step, Tree, inexact_of
from launchcfg.traits.program import Instruction, Op, Program

Writes = list[tuple[int, Tree]]

_ACCUMULATOR = 512
_RETURN_REGISTERS = range(VECTOR, VECTOR + 8)
_DUAL = {8: "move", 9: "select", 16: "add", 17: "lshlrev", 18: "and"}
_SDWA_FIELDS = ((0, 8), (8, 8), (16, 8), (24, 8), (0, 16), (16, 16))
_SDWA_WHOLE = 6
_SHARED_BASE = 235


class AmdSemantics:
    def __init__(self, machine: Machine, program: Program, thread_axes: str, wave: int) -> None:
        self._machine, self._code, self._generation = machine, program.code, program.architecture
        g = self._algebra = machine.algebra
        self._number = g.number
        self._wave = g.number(wave)
        self._lane = g.bit_and(g.rank, g.number(wave - 1))
        self._entry = Entry(g, program, thread_axes)
        machine.registers.update(self._entry.registers)
        self._null = {8: None, 9: None, 10: 125}.get(self._generation, 124)
        self._names = names_in(OPCODES[self._generation])
        self._spilled_to: set[int] = set()
        self._bits = self._size_bytes = 0

    def step(self, instruction: Instruction) -> Step:
        at = instruction.address & ~3
        bits = self._bits = int.from_bytes(self._code[at : at + 12], "little")
        form = format_of(self._generation, bits >> 23 & 511)
        self._size_bytes = form.size_bytes
        name = self._names.get((form.name, bits >> form.opcode_shift & (1 << form.opcode_bits) - 1))
        if instruction.op is Op.BARRIER:
            return Step([(NOWHERE, (self._machine.barrier,))])
        if instruction.op is Op.CALL:
            result = inexact_of(_RETURN_REGISTERS[:2])
            return Step([(number, result) for number in _RETURN_REGISTERS], EXEC)
        if form.name == "SOPP":
            return self._control(name or "")
        if form.name == "VOPD":
            return Step([] if instruction.address & 3 else self._dual(), EXEC)
        writes: Writes | None = None
        if form.name in ("SMEM", "FLAT", "BUFFER"):
            writes = self._memory(instruction, form.name, name)
        elif form.name.startswith("S"):
            writes = self._scalar(form.name, name) if name else None
        elif name:
            writes = self._shared(name) if form.name == "DS" else self._vector(form.name, name)
        if writes is None:
            result = inexact_of(instruction.reads)
            if instruction.op is Op.COMPARE and form.name.startswith("V"):
                result = (self._among_running, result, EXEC)
            writes = [(number, result) for number in instruction.writes]
        return Step(writes, None if form.name.startswith("S") else EXEC)

    def _control(self, name: str) -> Step:
        g = self._algebra
        if name == "trap":
            return Step([(NOWHERE, (self._machine.fail,))], EXEC)
        if name.startswith("exec"):
            return Step([], None, name == "execnz")
        if not name:
            return Step([])
        is_set = (self._threads_in, VCC) if name.startswith("vcc") else (g.as_mask, SCC)
        return Step([], is_set if name in ("scc1", "vccnz") else (g.bit_not, is_set))

    def _threads_in(self, a: Expression) -> Expression:
        """A register, read as a mask of threads."""
        g = self._algebra
        if a.condition is not None:
            return a
        if a.op == "select":
            by, first, second = a.operands
            return g.choose(by, self._threads_in(first), self._threads_in(second))
        # A loop gathers the threads that have left it in a mask, which this one is not in yet.
        carried = self._machine.carried.get(a)
        return g.zero if carried and carried.start is g.zero else g.as_mask(a)

    def _among_running(self, test: Expression, running: Expression) -> Expression:
        g = self._algebra
        return g.mask(g.logic.both(g.truth(test), g.truth(running)))

    def _bitwise(self, formula: Formula, on_threads: bool, *operands: Expression) -> Expression:
        if on_threads or any(each.condition and each.constant is None for each in operands):
            return formula(self._algebra, *map(self._threads_in, operands))
        return formula(self._algebra, *operands)

    def _count_threads(self, mask: Expression, running: Expression) -> Expression:
        g = self._algebra
        if mask.condition and g.logic.given(mask.condition, g.truth(running)).order >= 0:
            return self._machine.over_wave(mask, self._wave)
        return g.inexact(mask)

    def _select(self, mask: Expression, a: Expression, b: Expression) -> Expression:
        g = self._algebra
        return g.choose(g.logic.given(g.truth(self._threads_in(mask)), self._machine.guard), a, b)

    def _with_carry(self, name: str, a: Expression, b: Expression, carry: Expression) -> Expression:
        g = self._algebra
        if carry.condition is None:  # The high word of a sum.
            return g.inexact(a, b)
        carry = self._select(carry, g.one, g.zero)
        return g.add(ARITHMETIC[name](g, a, b), carry if name == "add" else g.negate(carry))

    def _source(self, number: int) -> Tree:
        if number == LITERAL:
            return self._number(self._bits >> 8 * self._size_bytes & 0xFFFFFFFF)
        if number == _SHARED_BASE:
            return self._machine.shared_window
        if 128 <= number <= 208:
            return self._number(number - 128 if number <= 192 else 192 - number)
        return self._algebra.zero if number == self._null else number

    def _formula(self, formula: Formula, operands: list[Tree]) -> Tree:
        return partial(formula, self._algebra), *operands[: formula.__code__.co_argcount - 1]

    def _high_word(self, low: Tree) -> Tree:
        if isinstance(low, int):
            return low + 1
        if low is self._machine.shared_window:
            return low
        is_negative = isinstance(low, Expression) and (low.constant or 0) < 0
        return self._algebra.ones if is_negative else self._algebra.zero

    def _pair(self, name: str, result: int, a: Tree, by: Tree) -> Writes:
        g = self._algebra
        if name == "move_pair":
            return [(result, a), (result + 1, self._high_word(a))]
        low: Tree = (g.shift_pair_right, a, self._high_word(a), by)
        if name.startswith("lshl"):
            low = (g.shift_left, a, by)
        return [(result, low), (result + 1, inexact_of([a]))]

    def _scalar(self, form: str, name: str) -> Writes | None:
        g, bits = self._algebra, self._bits
        result = bits >> 16 & 127
        a, b = self._source(bits & 255), self._source(bits >> 8 & 255)
        if form == "SOPK":
            a, b = (
                result,
                self._number(bits & 0xFFFF if name.endswith("_u") else signed_field(bits, 16)),
            )
            a = b if name == "move" else a
        if name.startswith(("cmp", "bitcmp")):
            return [(SCC, self._formula(COMPARISONS[name.removeprefix("cmp_")], [a, b]))]
        if name.endswith("_saveexec"):
            combine = partial(self._bitwise, BITWISE[name.removesuffix("_saveexec")], True)
            return [(result, EXEC), (EXEC, (combine, a, EXEC))]
        if name in BITWISE:
            operands: list[Tree] = [a] if name == "not" else [a, b]
            on_threads = EXEC in (result, *operands)
            tree = (partial(self._bitwise, BITWISE[name], on_threads), *operands)
            return [(result, tree), (SCC, tree)]
        if name == "count":
            return [(result, (self._count_threads, a, EXEC))]
        if name == "select":
            return [(result, (g.select, SCC, a, b))]
        if name.endswith("_pair"):
            return self._pair(name, result, a, b)
        if name.endswith("_carry_in"):
            return [(result, (partial(self._with_carry, name.partition("_")[0]), a, b, SCC))]
        operands = [a, b]
        if name.startswith("bfe"):  # One operand holds both the start and the width.
            operands = [a, *((g.field, b, *map(self._number, at)) for at in ((0, 5), (16, 7)))]
        writes = [(result, self._formula(ARITHMETIC[name], operands))]
        keeps_flag = name in ("move", "mul", "reverse") or name.startswith("mul_hi")
        return writes if keeps_flag else [*writes, (SCC, inexact_of([a]))]

    def _vector(self, form: str, name: str) -> Writes | None:
        bits = self._bits
        if form.startswith("VOP3"):
            operands = [self._source(bits >> at & 511) for at in (32, 41, 50)]
            if name.endswith("_half"):
                return self._on_halves(name, VECTOR + (bits & 255), operands, bits >> 11 & 15)
            flag = bits & 255 if name.startswith("cmp") else bits >> 8 & 127
            return self._compute(name, bits & 255, operands, flag)
        first, second, result = bits & 511, VECTOR + (bits >> 9 & 255), bits >> 17 & 255
        if first == SDWA and self._generation < 11:
            is_compare = name.startswith("cmp")
            if not is_compare and bits >> 40 & 7 != _SDWA_WHOLE:
                return None
            operands = [
                self._part(bits >> 32 & 255, bits >> 48),
                self._part(second - VECTOR, bits >> 56),
            ]
            flag = bits >> 40 & 127 if is_compare and bits >> 47 & 1 else VCC
            return self._compute(name, result, [*operands, VCC], flag)
        if first in EXTRA_WORD:  # It reads another lane.
            return None
        if name.endswith("_half") and self._generation >= 11:
            # Bit 7 of a vector register's number picks its high half.
            first, high = (first - 128, 1) if first >= VECTOR + 128 else (first, 0)
            high |= (second >> 7 & 1) << 1 | (result >> 7) << 3
            operands = [self._source(first), second & ~128]
            return self._on_halves(name, VECTOR + (result & 127), operands, high)
        return self._compute(name, result, [self._source(first), second, VCC], VCC)

    def _on_halves(self, name: str, result: int, operands: list[Tree], high: int) -> Writes:
        """`high` has a bit for each operand, and then for the result, that is a high half."""
        g, sixteen = self._algebra, self._number(16)
        halves = [
            (g.shift_right, a, sixteen) if high >> k & 1 else a for k, a in enumerate(operands)
        ]
        value = self._formula(ARITHMETIC[name], halves)
        if self._generation < 11:
            return [(result, inexact_of(operands) if high & 8 else value)]
        low: Tree
        top: Tree
        low, top = (g.field, result, g.zero, sixteen), (g.shift_right, result, sixteen)
        low, top = (low, value) if high & 8 else (value, top)
        return [(result, (g.add, low, (g.shift_left, top, sixteen)))]

    def _part(self, number: int, fields: int) -> Tree:
        """An operand under SDWA: a byte, a half or all of a register."""
        g = self._algebra
        whole = self._source(number) if fields >> 7 & 1 else VECTOR + number
        if fields & 7 >= _SDWA_WHOLE:
            return whole
        field = g.signed_field if fields >> 3 & 1 else g.field
        return field, whole, *map(self._number, _SDWA_FIELDS[fields & 7])

    def _dual(self) -> Writes:
        bits = self._bits
        first = bits >> 56 & 255
        second = (bits >> 49 & 127) << 1 | ~first & 1
        writes: Writes = []
        for opcode, result, fields in (
            (bits >> 22 & 15, first, bits),
            (bits >> 17 & 31, second, bits >> 32),
        ):
            operands = [self._source(fields & 511), VECTOR + (fields >> 9 & 255), VCC]
            known = self._compute(_DUAL[opcode], result, operands, VCC) if opcode in _DUAL else None
            writes += known or [(VECTOR + result, inexact_of(operands[:2]))]
        return writes

    def _compute(self, name: str, field: int, operands: list[Tree], flag: int) -> Writes | None:
        """`flag` is the scalar register that takes a comparison's result, or a carry."""
        g, result = self._algebra, VECTOR + field
        formula = ARITHMETIC.get(name) or BITWISE.get(name)
        if formula:
            is_first_lane = name == "move" and self._bits & 0xFE01FE00 == 0x7E000400
            return [(field if is_first_lane else result, self._formula(formula, operands))]
        a, b, c = operands
        if name.startswith("cmp"):
            kind, _, relation = name.partition("_")
            test = (self._among_running, self._formula(COMPARISONS[relation], operands), EXEC)
            written = [flag] if kind == "cmp" else [EXEC] + [flag] * (self._generation < 10)
            return [(number, test) for number in written]
        if name == "select":
            return [(result, (self._select, c, b, a))]
        if "_carry_" in name:
            operation, _, way = name.partition("_carry_")
            tree = self._formula(ARITHMETIC[operation], operands)
            if way == "in":
                tree = (partial(self._with_carry, operation), a, b, c)
            return [(result, tree), (flag, inexact_of(()))]
        if name.startswith("mad_wide"):
            high: Tree = (g.high if name.endswith("u") else g.high_signed, a, b)
            high = (g.add, high, self._high_word(c))
            return [(result, self._formula(ARITHMETIC["mad"], operands)), (result + 1, high)]
        if name.endswith("_pair"):
            return self._pair(name, result, *((a, b) if name == "move_pair" else (b, a)))
        return self._move(name, field, a, b)

    def _move(self, name: str, field: int, a: Tree, b: Tree) -> Writes | None:
        g, result = self._algebra, VECTOR + field
        lane = b.constant if isinstance(b, Expression) else None
        if name == "writelane" and lane is not None:  # A scalar register is spilled.
            self._spilled_to.add(result)
            return [(_spill_slot(result, lane), a)]
        if name == "readlane":
            if isinstance(a, int) and lane is not None and a in self._spilled_to:
                return [(field, _spill_slot(a, lane))]
            return [(field, (g.inexact, a))]
        if name.startswith("mbcnt") and a is g.ones:
            return [(result, (g.add, b, self._lane) if name == "mbcnt_lo" else b)]
        if name == "pk_mov":
            low, high = (
                self._high_word(each) if self._bits >> at & 1 else each
                for each, at in ((a, 11), (b, 12))
            )
            return [(result, low), (result + 1, high)]
        if name == "accvgpr_write":
            return [(_ACCUMULATOR + field, a)]
        if isinstance(a, int) and name in ("accvgpr_read", "swap"):
            return (
                [(result, a), (a, result)]
                if name == "swap"
                else [(result, a - VECTOR + _ACCUMULATOR)]
            )
        if name == "convert":  # Its operand is kept, since it may be an index that is divided.
            return [(result, (g.inexact, a))]
        if name == "accumulate":
            return [(result, inexact_of((a, b, result)))]
        return [] if name == "matrix" else None

    def _load(self, address: Expression, size: Expression) -> Expression:
        return self._entry.word_at(address, size.constant or 0) or self._machine.load(address, size)

    def _later_word(self, address: Expression, offset: Expression) -> Expression:
        if address.sources == src.ARGUMENT:
            found = self._entry.word_at(self._algebra.add(address, offset), 4)
            return found or self._machine.loaded(address)
        return self._machine.loaded(address)

    def _memory(self, instruction: Instruction, form: str, name: str | None) -> Writes | None:
        g, machine, bits = self._algebra, self._machine, self._bits
        if instruction.op is Op.LOCAL_ACCESS:
            return [(number, (machine.loaded, g.rank)) for number in instruction.writes]
        if instruction.op is Op.OTHER:
            return None
        terms: list[Tree] = [
            each if isinstance(each, int) else self._number(each.constant or 0)
            for each in instruction.reads
        ]
        if form == "SMEM":
            if self._generation >= 10 or bits >> 14 & 1:
                terms.append(self._source(bits >> 57 & 127))
            elif not bits >> 17 & 1:
                terms.append(bits >> 32 & 127)
        is_generic = form == "FLAT" and len(terms) == 1
        if is_generic and self._generation > 8:
            terms.append(
                self._number(bits >> 72 & 0xFFFFFF if self._generation >= 12 else bits & 0xFFF)
            )
        address, size = (g.add, *terms), self._number(instruction.size_bytes)
        high = self._high_word(terms[0])
        if instruction.op in (Op.GLOBAL_LOAD, Op.UNIFORM_LOAD):
            load = (partial(machine.generic, "load"), high) if is_generic else (self._load,)
            return [
                (
                    number,
                    (self._later_word, address, self._number(4 * k))
                    if k
                    else (*load, address, size),
                )
                for k, number in enumerate(instruction.writes)
            ]
        value = VECTOR + (bits >> (55 if self._generation >= 12 else 40) & 255)
        is_store = instruction.op is Op.GLOBAL_STORE
        act: tuple[object, ...] = (machine.atomic_add if name == "atomic_add" else machine.atomic,)
        if is_generic:
            act = partial(machine.generic, "store" if is_store else "atomic"), high
        elif is_store:
            act = (machine.store,)
        return [(next(iter(instruction.writes), NOWHERE), (*act, address, size, value))]

    def _shared(self, name: str) -> Writes | None:
        g, machine, bits = self._algebra, self._machine, self._bits
        base, value, other, result = (VECTOR + (bits >> at & 255) for at in (32, 40, 48, 56))
        address = (g.add, base, self._number(bits & 0xFFFF))
        if name in ("permute", "bpermute"):
            return [(result, (machine.shuffle, value, (g.shift_right, address, self._number(2))))]
        if name == "swizzle":
            lane = 0 if bits >> 15 & 1 else bits >> 10 & 31
            return [(result, (machine.shuffle, base, self._number(lane)))]
        if name.startswith("atomic"):
            tree = (machine.atomic_shared, address, self._number(4), value)
            return [(result if name == "atomic_rtn" else NOWHERE, tree)]
        verb, _, width = name.partition("_")
        size_bytes, places = int(width) // 8, [(address, value)]
        if "2" in verb:
            step = size_bytes * (64 if verb.endswith("st64") else 1)
            offsets = (self._number(step * (bits >> at & 255)) for at in (0, 8))
            places = [
                ((g.add, base, at), data) for at, data in zip(offsets, (value, other), strict=True)
            ]
        size, words = self._number(size_bytes), max(1, size_bytes // 4)
        if verb.startswith("write"):
            return [(NOWHERE, (machine.store_shared, at, size, data)) for at, data in places]
        later = (machine.loaded_shared, g.rank)
        return [
            (result + words * half + k, later if k else (machine.load_shared, at, size))
            for half, (at, _) in enumerate(places)
            for k in range(words)
        ]


def _spill_slot(register: int, lane: int) -> int:
    """A number below every real register's, so that the execution mask does not apply."""
    return NOWHERE - 1 - (64 * register + (lane & 63))
