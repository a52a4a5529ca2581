"""What NVIDIA's loads, stores, atomics and exchanges between lanes do."""

from functools import partial

from launchcfg.traits import nvidia
from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.expressions import Expression
from launchcfg.traits.blocks.machine import NOWHERE, Tree, inexact_of
from launchcfg.traits.blocks.nvidia_fields import WAVE, NvidiaFields, Writes
from launchcfg.traits.nvidia import PREDICATE, UNIFORM

_LOOKAHEAD = 96
_ALWAYS_BRANCH = b"\x47\x79"  # The first two bytes of a BRA with no guard.
_SHUFFLE_INDEXED = 0


class NvidiaMemory(NvidiaFields):
    def _load_constant(self) -> Writes:
        bits, code = self._bits, self._bits & 0x1FF
        offset = bits >> 37 & 0x1FFFF if code == 0x1AC else bits >> 38 & 0xFFFF
        index = self._algebra.zero if code == 0x0B9 else self._register(24)
        words = range(max(1, self._size() // 4))
        if index is not self._algebra.zero:
            return [(self._result + k, (self._machine.loaded, index)) for k in words]
        return [(self._result + k, self._constant(offset + 4 * k)) for k in words]

    def _size(self) -> int:
        return nvidia.ACCESS_BYTES[self._bits >> 73 & 7]

    def _address(self, uniform_at: int, is_shared: bool) -> Tree:
        algebra, bits = self._algebra, self._bits
        base, offset = self._register(24), (bits >> 40 & 0x7FFFFF) - (bits >> 40 & 0x800000)
        if is_shared:
            offset -= self._shared_start
            if scale := bits >> 78 & 3:
                base = (algebra.shift_left, base, self._number(scale + 1))
        uniform = self._register(uniform_at, UNIFORM) if bits >> 91 & 1 else algebra.zero
        return algebra.add, base, self._number(offset), uniform

    def _generic(self, kind: str, uniform_at: int, *operands: Tree) -> tuple[object, ...]:
        low = self._register(24)
        high = low + 1 if isinstance(low, int) else low
        return partial(self._through, kind), high, self._address(uniform_at, False), *operands

    def _through(
        self, kind: str, high: Expression, low: Expression, *rest: Expression
    ) -> Expression:
        if high.sources & src.SHARED_WINDOW:
            low = self._algebra.add(low, self._number(-self._shared_start))
        return self._machine.generic(kind, high, low, *rest)

    def _load(self) -> Writes:
        machine, code = self._machine, self._bits & 0x1FF
        address, size = self._address(32, code == 0x184), self._size()
        if code == 0x183:  # From the thread's own stack.
            first: tuple[object, ...] = (machine.loaded, self._algebra.rank)
        else:
            load = machine.load_shared if code == 0x184 else machine.load
            first = (load, address, self._number(size))
            if code == 0x184 and size > 4:
                first = (partial(machine.load_shared_words, self._unused_bytes(size)), *first[1:])
            elif code == 0x180:
                first = self._generic("load", 32, self._number(size))
        rest = (machine.loaded_shared if code == 0x184 else machine.loaded, self._algebra.rank)
        return [(self._result + k, rest if k else first) for k in range(max(1, size // 4))]

    def _unused_bytes(self, size: int) -> tuple[int, int]:
        """ptxas widens a load over the padding beside an array, whose registers nothing reads."""
        wanted, used = range(self._result, self._result + size // 4), set[int]()
        ahead = self._code[self._at + 16 : self._at + 16 * _LOOKAHEAD]
        overwritten = set[int]()
        for at in range(0, len(ahead), 16):
            is_register = ahead[at + 1] >> 1 & 7 == 1
            fields = ahead[at + 3], ahead[at + 8], *ahead[at + 4 : at + 4 + is_register]
            used.update(each for each in fields if each in wanted and each not in overwritten)
            overwritten.add(ahead[at + 2])
            is_last = used and ahead[at : at + 2] == _ALWAYS_BRANCH
            if is_last or (wanted[0] in used and wanted[-1] in used):
                break
        # A register that is read as part of a wider value is missed, which only weakens a check.
        return 4 * (min(used, default=wanted[0]) - wanted[0]), 4 * (
            wanted[-1] - max(used, default=wanted[-1])
        )

    def _access_256_bits(self) -> Writes:
        algebra, machine, bits = self._algebra, self._machine, self._bits
        offset = 32 * ((bits >> 40 & 0xFFFF) - (bits >> 40 & 0x10000))
        address, size = (algebra.add, self._register(24), self._number(offset)), self._number(32)
        if bits & 1:
            return [(NOWHERE, (machine.store, address, size, self._register(32)))]
        numbers = [(bits >> at & 255) + k for at in (16, 64) for k in range(4)]
        later = (machine.loaded, algebra.rank)
        return [(n, later if k else (machine.load, address, size)) for k, n in enumerate(numbers)]

    def _store(self) -> Writes:
        is_shared = self._bits & 0x1FF == 0x188
        store = self._machine.store_shared if is_shared else self._machine.store
        size = self._number(self._size())
        if self._bits & 0x1FF == 0x185:
            return [(NOWHERE, self._generic("store", 64, size, self._register(32)))]
        return [(NOWHERE, (store, self._address(64, is_shared), size, self._register(32)))]

    def _atomic(self) -> Writes:
        machine, bits, code = self._machine, self._bits, self._bits & 0x1FF
        is_shared = code in (0x18C, 0x18D)
        is_add = code in (0x18A, 0x1A8) and bits >> 87 & 15 in (0, 3)  # ADD and INC.
        act = machine.atomic_add if is_add else machine.atomic
        address = self._address(64, is_shared)
        tree = (
            machine.atomic_shared if is_shared else act,
            address,
            self._number(4),
            self._register(32),
        )
        if code in (0x18E, 0x1A6):
            return [(NOWHERE, tree)]
        if code == 0x18D and bits >> 9 & 7 == 2:  # A swap that reports in a predicate.
            return self._flag(81, tree)
        return [(self._result, tree)]

    def _copy_to_shared(self) -> Writes:
        algebra, bits, size = self._algebra, self._bits, self._number(self._size())
        source = (
            algebra.add,
            self._register(24),
            self._number((bits >> 32 & 0x7FF) - (bits >> 32 & 0x800)),
        )
        offset = (bits >> 44 & 0x7FFFF) - (bits >> 44 & 0x80000) - self._shared_start
        uniform = self._register(64, UNIFORM) if bits >> 91 & 1 else algebra.zero
        target = algebra.add, self._register(16), self._number(offset), uniform
        return [
            (NOWHERE, (self._machine.store_shared, target, size, (self._machine.loaded, source)))
        ]

    def _shuffle(self) -> Writes:
        algebra, bits = self._algebra, self._bits
        lane = self._number(bits >> 53 & 31) if bits >> 11 & 1 else self._register(32)
        if bits >> 58 & 3 == _SHUFFLE_INDEXED:
            lane = algebra.zero
        result = self._gives(self._machine.shuffle, self._register(24), lane)
        return result + self._flag(81, (algebra.inexact,))

    def _reduce_over_wave(self) -> Writes:
        tree = self._machine.over_wave, self._register(24), self._number(WAVE)
        return [(UNIFORM + (self._bits >> 16 & 255), tree)]

    def _vote(self) -> Writes:
        voted = self._predicate(87, PREDICATE)
        result: Tree = (self._machine.over_wave, voted, self._number(WAVE))
        if voted is self._algebra.ones:  # It only asks which lanes are running.
            result = inexact_of(())
        return [(self._result, result), *self._flag(81, result)]

    def _barrier(self) -> Writes:
        return [(NOWHERE, (self._machine.barrier,))]

    def _unknown_result(self) -> Writes:
        result = (self._machine.loaded, self._algebra.rank)
        return [(self._result, result), *self._flag(81, result)]
