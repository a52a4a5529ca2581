"""How a kernel shares out its data among the blocks of the grid."""

from itertools import chain, pairwise

from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.expressions import Expression, Monomial, monomial
from launchcfg.traits.blocks.indices import Index, Indices
from launchcfg.traits.blocks.machine import Machine

# A smaller step is that of an unrolled loop over the elements that follow a thread's own.
_LEAST_FIXED_THREADS = 128
_WIDEST_WAVE_BITS = 6


class GridUse:
    def __init__(self, machine: Machine, indices: Indices) -> None:
        self._machine, self._indices = machine, indices
        monomials = {atoms for index in indices.all for atoms in index.terms}
        self._terms = {machine.sources(machine.algebra.sources_of(atoms)) for atoms in monomials}
        """The sources of each term of any index."""
        loops = dict.fromkeys(loop for access in machine.memory for loop in access.loops)
        self._loops = {loop: machine.sources(loop.repeats) for loop in loops}
        """With the sources of what ends each."""
        self._bounds = {
            test.operands
            for guard in {access.guard for access in machine.memory}
            for test, holds in machine.algebra.logic.implied(guard)
            if holds and test.op != "equal"
        }
        """Both sides of each `a < b` that an access is under."""

    def uses_block(self, axis: int) -> bool:
        wanted = src.BLOCK[axis] | (0 if axis else src.BLOCK_DATA)
        return any(sources & wanted for sources in self._terms)

    def divides_block_index(self, axis: int) -> bool:
        """As in `block % tiles_in_a_row`, which makes one axis of the grid stand for two."""
        wanted = src.BLOCK[axis] | src.ARGUMENT
        watched = wanted | src.ANY_THREAD | src.ANY_GRID | src.ANY_SIZE | src.LOADED
        return any(
            # Integer division goes through a float's reciprocal, or a multiplier from the host.
            atom.sources & watched == wanted and atom.sources & src.INEXACT
            for index in self._indices.all
            if index.is_address and index.digits
            for atom in chain.from_iterable(index.terms)
        )

    def counts_rows(self, axis: int, elements: int | None) -> bool:
        """Whether its bounds check goes by the block and not the thread, in other units."""
        block = self._machine.algebra.block[axis]
        return any(
            own.terms.get((block,), elements) != elements
            and limit.sources & (src.ARGUMENT | src.LOADED) == src.ARGUMENT
            and not (own.sources | limit.sources) & (src.THREAD[axis] | src.RANK | src.ANY_CARRIED)
            for own, limit in self._bounds
        )

    def shortens_step(self, axis: int) -> bool:
        """As in `block * (16 - 2 * halo) + thread`, where an argument gives the halo."""
        block = self._machine.algebra.block[axis]
        return any(
            k < 0 < index.terms.get((block,), 0)
            and {atom.op for atom in atoms if atom is not block} == {"argument"}
            for index in self._indices.all
            for atoms, k in index.terms.items()
            if block in atoms
        )

    def threads_per_row(self, wave_works_together: bool) -> int | None:
        """The 32 in `row = (block * size + thread) / 32`, if that is all it checks of its index."""
        plain = monomial(self._machine.algebra.block[0], self._machine.algebra.size[0])
        checked = [
            own
            for own, limit in self._bounds
            if own.sources & src.BLOCK[0] and limit.sources & src.ARGUMENT
        ]
        rows = [index.terms for index in self._indices.all if index.is_address]
        if any(plain in own.terms for own in checked) or any(plain in terms for terms in rows):
            return None
        if not (wave_works_together or any(map(self._loops_from_lane, self._indices.all))):
            return None
        shifts = {
            atom.operands[1].constant
            for terms in [own.terms for own in checked] or rows
            for atoms in terms
            for atom in atoms
            if atom.op.startswith("shift_right") and _rises_with_thread(atom.operands[0])
        }
        bits = min(filter(None, shifts), default=0)
        return 1 << bits if 0 < bits <= _WIDEST_WAVE_BITS else None

    def _loops_from_lane(self, index: Index) -> bool:
        is_counter = self._indices.is_counter
        return any(digit.atom.op == "and" for digit in index.digits) and any(
            map(is_counter, chain.from_iterable(index.terms))
        )

    def is_scaled(self, axis: int) -> bool:
        """Whether a larger block takes a larger share."""
        interleaved = src.GRID[axis] | src.THREAD[axis]
        return any(
            sources & src.SCALED[axis] or sources & (interleaved | src.ANY_BLOCK) == interleaved
            for sources in self._terms
        )

    def is_strided(self, axis: int) -> bool:
        """Whether it loops over the grid, or divides the data by the grid's size."""
        grid, others = src.GRID[axis], src.ANY_BLOCK - src.BLOCK[axis]
        return any(sources & grid for sources in self._loops.values()) and any(
            sources & (grid | others) == grid and sources & (src.ANY_CARRIED | src.INEXACT)
            for sources in self._terms
        )

    def overlap(self, axis: int) -> int:
        """The 2 in `block * (size - 2) + thread`: threads that each block shares with the next."""
        block, size = self._machine.algebra.block[axis], self._machine.algebra.size[axis]
        scaled = monomial(block, size)
        found = (
            -index.terms.get((block,), 0) // index.terms[scaled]
            for index in self._indices.all
            if scaled in index.terms
        )
        return max(0, min(found, default=0))

    def fixed_grid(self) -> int | None:
        """From a loop such as `for (i = 32 * block + thread; i < n; i += 32 * 256)`."""
        return self._fixed_step((self._machine.algebra.block[0],))

    def fixed_threads(self) -> int | None:
        """From `for (i = size * block + thread; i < n; i += 8192)`."""
        algebra = self._machine.algebra
        step = self._fixed_step(monomial(algebra.block[0], algebra.size[0])) or 0
        return step if step >= _LEAST_FIXED_THREADS else None

    def _fixed_step(self, start: Monomial) -> int | None:
        """How many times `start` a loop adds to an address, if its end goes by the block index."""
        loops = [loop for loop, sources in self._loops.items() if sources & src.BLOCK[0]]
        for loop in loops:
            tests = self._machine.algebra.logic.implied(loop.entered)
            bounds = (test.operands for test, holds in tests if holds)
            if any(start in own.terms and limit.constant for own, limit in bounds):
                return None  # Each thread walks a column, and any others stay out.
        steps = [
            _step_of(index, step) / index.terms[start]
            for index in self._indices.all
            if index.is_address and start in index.terms
            for loop in loops
            if (step := index.terms.get((loop.counter,)))
        ]
        is_regular = steps and all(step > 1 and step.is_integer() for step in steps)
        return int(min(steps)) if is_regular else None

    def draws_tickets(self) -> bool:
        """Whether threads take their work from a counter, so that any grid will do."""
        machine = self._machine
        loads = (machine.sources(each.address) for each in machine.memory if each.kind == "load")
        drawn = src.TICKET | src.FROM_SHARED
        return any(sources & drawn == src.TICKET for sources in (*self._loops.values(), *loads))

    def is_needed(self, axis: int) -> bool:
        """False also where the block indices are joined into one by the grid's size."""
        block = src.BLOCK[axis]
        is_apart = any(sources & (block | src.ANY_GRID) == block for sources in self._terms)
        return is_apart and not self.is_strided(axis)


def _rises_with_thread(a: Expression) -> bool:
    return any(
        k == 1 and len(atoms) == 1 and atoms[0].is_thread_index for atoms, k in a.terms.items()
    )


def _step_of(index: Index, step: int) -> int:
    """That of one round, where a loop was unrolled into evenly spaced accesses."""
    places = sorted({offset.get((), 0) for offset in index.offsets})
    part = step // len(places)
    return part if all(b - a == part for a, b in pairwise(places)) else step
