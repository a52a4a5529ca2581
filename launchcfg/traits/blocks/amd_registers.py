"""What an AMD kernel finds in its registers on entry, and behind the pointers among them.

Source: LLVM's AMDGPUUsage, on the hidden arguments of code object 5, and the HSA dispatch packet.
"""

from launchcfg.traits import values
from launchcfg.traits.amd import EXEC
from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.algebra import Algebra
from launchcfg.traits.blocks.expressions import Expression
from launchcfg.traits.program import Program

_HALF = 1 << 16
_THREAD_FIELD = 1 << 10
_GLOBAL_OFFSETS = range(40, 64, 4)


class Entry:
    def __init__(self, algebra: Algebra, program: Program, thread_axes: str) -> None:
        self._algebra = g = algebra
        self._arguments = g.atom("arguments", (), src.ARGUMENT)
        self._dispatch = g.atom("dispatch", (), src.ARGUMENT)
        used = [axis for axis, name in enumerate("xyz") if axis == 0 or name in thread_axes]
        packed = g.add(*(g.scale(g.thread[axis], _THREAD_FIELD**axis) for axis in used))
        meanings = {
            values.ARGUMENTS_POINTER: self._arguments,
            values.DISPATCH_POINTER: self._dispatch,
            values.PACKED_THREAD_INDEX | values.THREAD_X: packed,
            values.BLOCK_Y | values.BLOCK_Z: g.add(g.block[1], g.scale(g.block[2], _HALF)),
            **dict(zip(values.THREAD_AXES, g.thread, strict=True)),
            **dict(zip(values.BLOCK_AXES, g.block, strict=True)),
        }
        if program.architecture >= 12:  # They share a register.
            g.block[1].most = g.block[2].most = _HALF - 1
        self.registers = {
            number: meanings.get(value.sources, g.zero) for number, value in program.initial.items()
        }
        self.registers[EXEC] = g.ones
        sizes = g.add(g.size[0], g.scale(g.size[1], _HALF)), g.size[2]
        threads = map(g.multiply, g.grid, g.size)
        self._words = {
            (self._dispatch, 4 * k): word for k, word in enumerate((*sizes, *threads), 1)
        }
        if (hidden := program.hidden_arguments_offset) is not None:
            # After the sizes come those of a partial last block, which no launch here has.
            words = {4 * k: word for k, word in enumerate((*g.grid, *sizes, g.zero))}
            words |= dict.fromkeys(_GLOBAL_OFFSETS, g.zero)
            self._words |= {(self._arguments, hidden + at): word for at, word in words.items()}

    def word_at(self, address: Expression, size_bytes: int) -> Expression | None:
        """`None` unless the address is a fixed place in the arguments or the dispatch packet."""
        g, offset = self._algebra, address.terms.get((), 0)
        for pointer in (self._arguments, self._dispatch):
            if address.terms.get((pointer,)) == 1 and len(address.terms) == 1 + bool(offset):
                place = pointer, offset & ~3
                word = self._words.get(place) or g.atom("argument", place, src.ARGUMENT)
                if size_bytes >= 4:
                    return word
                return g.field(word, g.number(8 * (offset & 3)), g.number(8 * size_bytes))
        return None
