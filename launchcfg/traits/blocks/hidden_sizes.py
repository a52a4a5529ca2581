"""Signs that a kernel suits one size of block, which its code does not show."""

from itertools import chain

from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.constraints import BlockConstraints, Bound
from launchcfg.traits.blocks.grid_use import GridUse
from launchcfg.traits.blocks.indices import Index, Indices
from launchcfg.traits.blocks.machine import Access, Machine


class HiddenSizes:
    def __init__(self, machine: Machine, indices: Indices, grid: GridUse) -> None:
        self._machine, self._indices, self._grid = machine, indices, grid
        self._addresses = [index for index in indices.all if index.is_address]

    def sign(self, found: BlockConstraints, may_vary: bool, guessed: set[int]) -> str | None:
        """`may_vary` says that it was plainly written with a varying number of blocks in mind.

        Along the `guessed` axes, its size is only the most that its shared arrays hold.
        """
        has_floor = any(isinstance(rule, Bound) and rule.least > 1 for rule in found.rules)
        for axis in () if found.fixed_extent(src.TOTAL) else sorted(found.thread_axes):
            if extent := found.fixed_extent(axis):
                if axis in guessed and any(
                    map(_has_rows_from_argument, self._unscaled_indices(axis))
                ):
                    return f"an argument gives its rows' length, for at most {extent} threads"
                continue
            is_scaled = self._grid.is_scaled(axis)
            unscaled = self._unscaled_indices(axis)
            unstepped = [
                index
                for index in unscaled
                if not (index.sources & src.ANY_SIZE or self._indices.is_stepped(index, axis))
            ]
            one_pass = [access for index in unstepped for access in index.accesses]
            if one_pass and not is_scaled:
                return "each thread handles one element of its block's data, with no loop"
            if unscaled and not is_scaled and not self._loops_by_size():
                return "each thread handles a fixed number of elements of its block's data"
            if any(self._has_rounds_from_argument(index, axis) for index in unscaled):
                return "an argument says how many times it steps on by the block's size"
            if not has_floor and any(self._is_cut_by_argument(each, axis) for each in one_pass):
                return "it takes a thread for each of a number of elements that an argument gives"
            if not has_floor and any(map(self._steps_by_argument, unstepped)):
                return "it steps a loop from the thread index by an argument"
            if any(self._is_unchecked_table(index) for index in unstepped):
                return "it indexes an array by the thread alone, which must have that many elements"
            if is_scaled and (overlap := self._grid.overlap(axis)):
                return f"each block shares {overlap} of its threads' elements with the next"
            if is_scaled and self._grid.divides_block_index(axis):
                return "an argument says how many blocks make up a row"
            if is_scaled and self._shares_a_total(axis):
                return "each thread's result depends on a total over its block"
            kinds = self._per_block_kinds(axis) if is_scaled else set()
            if "load" in kinds:
                return "it reads one value for each block, which was made for one size of block"
            if kinds and not may_vary:
                return "it writes one value for each block, whose size decides what that means"
        return None

    def _shares_a_total(self, axis: int) -> bool:
        """As in `out[i] = in[i] / sum`, where the block has added up one element of each thread."""
        machine, gathered = self._machine, src.FROM_SHARED | src.SHUFFLED
        shared, sources = machine.shared, machine.sources
        return (
            any(each.kind == "store" and sources(each.value_sources) & gathered for each in shared)
            and any(each.kind == "load" and each.address.constant is not None for each in shared)
            and not any(each.loops for each in machine.memory)
            and any(
                each.kind == "store"
                and sources(each.address) & (src.SCALED[axis] | src.LOADED) == src.SCALED[axis]
                and sources(each.value_sources) & (src.FROM_SHARED | src.TICKET) == src.FROM_SHARED
                for each in machine.memory
            )
        )

    def _per_block_kinds(self, axis: int) -> set[str]:
        """The kinds of the accesses that go by the block index alone, in more than one block."""
        block, logic = self._machine.algebra.block[axis], self._machine.algebra.logic
        watched = src.BLOCK[axis] | src.SCALED[axis]
        return {
            access.kind
            for index in self._addresses
            if index.sources & watched == src.BLOCK[axis]
            and any(
                atom.sources & (watched | src.ANY_SIZE) == src.BLOCK[axis]
                for atom in chain.from_iterable(index.terms)
            )
            for access in index.accesses
            if not any(
                holds and test.op == "equal" and test.operands[0] is block
                for test, holds in logic.implied(access.guard)
            )
        }

    def _unscaled_indices(self, axis: int) -> list[Index]:
        """Addresses that go by the thread within its block, with no known limit."""
        axes = (axis, src.TOTAL) if axis == 0 else (axis,)
        return [
            index
            for index in self._addresses
            if any(digit.axis in axes and digit.atom.is_thread_index for digit in index.digits)
            and not index.sources & (src.ANY_SCALED | src.GRID[axis])
            and all(self._indices.limit_of(index, each) is None for each in axes)
        ]

    def _loops_by_size(self) -> bool:
        machine = self._machine
        loops = {loop for access in machine.memory for loop in access.loops}
        return any(machine.sources(loop.repeats) & src.ANY_SIZE for loop in loops)

    def _has_rounds_from_argument(self, index: Index, axis: int) -> bool:
        """As in `for (tile = 0; tile < tiles; ++tile) in[tile * size + thread]`."""
        machine, size = self._machine, self._machine.algebra.size[axis]
        counters = (a for atoms in index.terms if size in atoms for a in atoms)
        loops = [machine.carried[a].loop for a in counters if self._indices.is_counter(a)]
        watched = src.ARGUMENT | src.LOADED | src.ANY_SIZE | src.ANY_GRID | src.ANY_THREAD
        return any(machine.sources(loop.repeats) & watched == src.ARGUMENT for loop in loops)

    def _is_unchecked_table(self, index: Index) -> bool:
        """As in `out[i] += bias[threadIdx.x]`, under no test but one of the global index."""
        sources, watched = self._machine.sources, src.ANY_THREAD | src.ANY_SIZE | src.ANY_BLOCK
        return not index.sources & (src.ANY_BLOCK | src.ANY_CARRIED | src.LOADED) and any(
            all(
                sources(node.test) & src.ANY_SCALED or not sources(node.test) & watched
                for node in access.guard.nodes()
            )
            for access in index.accesses
        )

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


def _has_rows_from_argument(index: Index) -> bool:
    """As in `in[block * length + thread]`, with no loop."""
    is_one_pass = not index.sources & (src.ANY_SIZE | src.ANY_CARRIED)
    return is_one_pass and any(
        any(atom.sources & src.ANY_BLOCK for atom in atoms)
        and any(atom.sources & src.ARGUMENT for atom in atoms)
        for atoms in index.terms
    )
