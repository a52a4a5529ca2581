"""How a kernel shares out its data among the blocks of the grid."""

from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.constraints import BlockConstraints, Bound
from launchcfg.traits.blocks.indices import Index, Indices
from launchcfg.traits.blocks.machine import Access, Machine


class GridUse:
    def __init__(self, machine: Machine, indices: Indices) -> None:
        self._machine, self._indices = machine, indices
        monomials = {atoms for index in indices.all for atoms in index.terms}
        self._terms = {machine.sources(machine.algebra.sources_of(atoms)) for atoms in monomials}
        """The sources of each term of any index."""
        loops = dict.fromkeys(loop for access in machine.memory for loop in access.loops)
        self._loops = {loop: machine.sources(loop.repeats) for loop in loops}
        """With the sources of what ends each."""

    def uses_block(self, axis: int) -> bool:
        return any(sources & src.BLOCK[axis] for sources in self._terms)

    def counts_blocks(self, axis: int) -> bool:
        """Whether it tests the block index alone against an argument, as it would a row."""
        block, logic = self._machine.algebra.block[axis], self._machine.algebra.logic
        return any(
            holds
            and test.op != "equal"
            and test.operands[0] is block
            and test.operands[1].sources == src.ARGUMENT
            for guard in {access.guard for access in self._machine.memory}
            for test, holds in logic.implied(guard)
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

    def fixed_grid(self) -> int | None:
        """From a loop such as `for (i = 32 * block + thread; i < n; i += 32 * 256)`."""
        machine, counts = self._machine, []
        for loop, sources in self._loops.items():
            if sources & src.BLOCK[0]:
                for index in self._indices.all:
                    start = index.terms.get((machine.algebra.block[0],), 0)
                    step = index.terms.get((loop.counter,), 0)
                    if start and step / start > 1 and not step % start:
                        counts.append(step // start)
        return min(counts, default=None)  # The others are of unrolled loops.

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

    def sign_of_one_size(
        self, found: BlockConstraints, scaled_axes: frozenset[int], may_vary: bool
    ) -> str | None:
        """Evidence that the kernel suits one size of block, which it does not show.

        `may_vary` says that it was plainly written with a varying number of blocks in mind.
        """
        has_floor = any(isinstance(rule, Bound) and rule.least > 1 for rule in found.rules)
        for axis in () if found.fixed_extent(src.TOTAL) else sorted(found.thread_axes):
            if found.fixed_extent(axis):
                continue
            unstepped = self._one_pass_indices(axis)
            one_pass = [access for index in unstepped for access in index.accesses]
            if one_pass and axis not in scaled_axes:
                return "each thread handles one element of its block's data, with no loop"
            if not has_floor and any(self._is_cut_by_argument(each, axis) for each in one_pass):
                return "it takes a thread for each of a number of elements that an argument gives"
            if not has_floor and any(map(self._steps_by_argument, unstepped)):
                return "it steps a loop from the thread index by an argument"
            kinds = self._per_block_kinds(axis) if axis in scaled_axes else set()
            if "load" in kinds:
                return "it reads one value for each block, which was made for one size of block"
            if kinds and not may_vary:
                return "it writes one value for each block, whose size decides what that means"
        return None

    def _per_block_kinds(self, axis: int) -> set[str]:
        """The kinds of the accesses that go by the block index alone."""
        wanted = src.BLOCK[axis] | src.SCALED[axis] | src.ANY_SIZE
        return {
            access.kind
            for index in self._indices.all
            if index.is_address and index.sources & wanted == src.BLOCK[axis]
            for access in index.accesses
        }

    def _one_pass_indices(self, axis: int) -> list[Index]:
        """Addresses that reach only as far as the block's threads do, with no known limit."""
        indices = self._indices
        return [
            index
            for index in indices.all
            if index.is_address
            and any(digit.axis == axis and digit.atom.is_thread_index for digit in index.digits)
            and not index.sources & (src.ANY_SCALED | src.ANY_GRID | src.ANY_SIZE)
            and not indices.is_stepped(index, axis)
            and indices.limit_of(index, axis) is None
        ]

    def _steps_by_argument(self, index: Index) -> bool:
        is_counter = self._indices.is_counter
        return any(
            len(atoms) == 2
            and any(map(is_counter, atoms))
            and any(a.op == "argument" for a in atoms)
            for atoms in index.terms
        ) and all(not digit.unit for digit in index.digits)

    def _is_cut_by_argument(self, access: Access, axis: int) -> bool:
        """Whether it is under `threadIdx < argument`."""
        wanted = [src.INDICES[axis], src.ARGUMENT]
        return any(
            holds and test.op != "equal" and [side.sources for side in test.operands] == wanted
            for test, holds in self._machine.algebra.logic.implied(access.guard)
        )
