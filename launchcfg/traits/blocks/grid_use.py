"""How a kernel shares out its data among the blocks of the grid, and whether it checks bounds."""

from collections.abc import Iterable
from functools import cache

from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.conditions import FALSE, TRUE, Condition
from launchcfg.traits.blocks.expressions import Expression, Terms
from launchcfg.traits.blocks.indices import Index, Indices
from launchcfg.traits.blocks.machine import Access, Machine

_MOST_CORRECTIONS = 4
_INDEX_ATOMS = ("block", "thread", "rank")


class GridUse:
    def __init__(self, machine: Machine, indices: Indices) -> None:
        self._machine, self._indices = machine, indices
        self._terms = [
            (index, machine.sources(machine.algebra.sources_of(atoms)))
            for index in indices.all
            for atoms in index.terms
        ]
        self._used = _union(sources for _, sources in self._terms)
        self._escapes = cache(self._passes_bounds)
        loops = self._loops = dict.fromkeys(
            loop for access in machine.memory for loop in access.loops
        )
        self._loop_tests = [
            machine.sources(node.test) for loop in loops for node in loop.repeats.nodes()
        ]

    def uses_block(self, axis: int) -> bool:
        return bool(self._used & src.BLOCK[axis])

    def uses_size(self, axis: int) -> bool:
        return bool(self._used & src.SIZE[axis])

    def is_scaled(self, axis: int) -> bool:
        """Whether a larger block takes a larger share."""
        interleaved = src.GRID[axis] | src.THREAD[axis]
        return bool(self._used & src.SCALED[axis]) or any(
            sources & (interleaved | src.ANY_BLOCK) == interleaved for _, sources in self._terms
        )

    def is_strided(self, axis: int) -> bool:
        """Whether it loops over the grid, or divides the data by the grid's size."""
        others = src.ANY_BLOCK - src.BLOCK[axis]
        return any(sources & src.GRID[axis] for sources in self._loop_tests) and any(
            sources & src.GRID[axis]
            and not sources & others
            and sources & (src.ANY_CARRIED | src.INEXACT)
            for _, sources in self._terms
        )

    def fixed_grid(self, axis: int) -> int | None:
        """From a loop such as `for (i = 32 * block; i < n; i += 32 * 256)`."""
        machine = self._machine
        for loop in self._loops:
            for node in loop.repeats.nodes():
                terms = machine.linear(machine.algebra.subtract(*node.test.operands)).terms
                start, step = (
                    terms.get((machine.algebra.block[axis],), 0),
                    terms.get((loop.counter,), 0),
                )
                if start and step / start > 1 and not step % start:
                    return step // start
        return None

    def draws_tickets(self) -> bool:
        """Whether threads take their work from a counter, so that any grid will do."""
        machine = self._machine
        return any(sources & src.TICKET for sources in self._loop_tests) or any(
            access.kind == "load" and machine.sources(access.address) & src.TICKET
            for access in machine.memory
        )

    def is_needed(self, axis: int) -> bool:
        """False also where the block indices are joined into one by the grid's size."""
        return not self.is_strided(axis) and any(
            sources & src.BLOCK[axis] and not sources & src.ANY_GRID for _, sources in self._terms
        )

    def per_block_accesses(self, axis: int) -> set[str]:
        """The kinds of those that go by the block index alone, though others go by the thread's."""
        wanted = src.BLOCK[axis] | src.SCALED[axis] | src.ANY_SIZE
        return {
            access.kind
            for index in self._indices.all
            if index.is_address and index.sources & wanted == src.BLOCK[axis]
            for access in index.accesses
        }

    def one_pass_indices(self, axis: int) -> list[Index]:
        """Addresses that reach only as far as the block's threads do, with no known limit."""
        indices = self._indices
        return [
            index
            for index in indices.all
            if index.is_address
            and any(
                along == axis and atom.is_thread_index
                for along, atom, _, _ in indices.thread_digits(index)
            )
            and not index.sources & (src.ANY_SCALED | src.ANY_GRID)
            and not indices.is_stepped(index, axis)
            and indices.limit_of(index, axis) is None
        ]

    def is_cut_by_argument(self, access: Access, axis: int) -> bool:
        """Whether it is under `threadIdx < argument`."""
        return any(
            holds
            and test.op.startswith("less")
            and test.operands[0].sources == src.INDICES[axis]
            and test.operands[1].sources == src.ARGUMENT
            for test, holds in self._machine.algebra.logic.implied(access.guard)
        )

    def is_unguarded(self, axis: int, has_blocks: bool) -> bool:
        """Whether an access by the global index is reached however large that index is."""
        machine = self._machine
        index = src.BLOCK[axis] if has_blocks else src.THREAD[axis] | src.RANK
        for access in machine.memory:
            address = machine.linear(access.address)
            terms = [
                (atoms, machine.sources(machine.algebra.sources_of(atoms)))
                for atoms in address.terms
            ]
            sources = _union(sources for _, sources in terms)
            if (
                not (sources & index and sources & (src.THREAD[axis] | src.RANK))
                or sources & src.CLAMPED
            ):
                continue
            if has_blocks and self._indices.thread_limit(access.guard, axis):  # A halo, say.
                continue
            # A load through a mask or a remainder, as from a table, stays within its array.
            wraps = any(
                atom.sources & index and atom.op not in _INDEX_ATOMS
                for atoms, _ in terms
                for atom in atoms
            )
            if not (wraps and access.kind == "load") and self._escapes(access.guard, index):
                return True
        return False

    def needs_whole_blocks(self, axis: int) -> bool:
        """Whether threads past the end of the data leave before they help to fill a table."""
        machine, thread = self._machine, src.THREAD[axis]
        helping = {
            access.guard
            for access in machine.memory
            if access.kind == "load"
            and machine.sources(access.address) & (thread | src.ANY_BLOCK) == thread
        }
        return any(
            access.kind == "store"
            and access.guard in helping
            and any(
                test.sources & thread and test.sources & src.BLOCK[axis]
                for test, _ in machine.algebra.logic.implied(access.guard)
            )
            and not self._escapes(access.guard, src.BLOCK[axis])
            for access in machine.shared
        )

    def _passes_bounds(self, guard: Condition, index: int) -> bool:
        """Whether the guard can hold while every upper bound on the index is exceeded."""
        if guard is TRUE or guard is FALSE:
            return guard is TRUE
        branches = {True: guard.if_true, False: guard.if_false}
        return any(
            self._escapes(branches[holds], index)
            for holds in self._outcomes_far_out(guard.test, index)
        )

    def _outcomes_far_out(self, test: Expression, index: int) -> tuple[bool, ...]:
        """How a test may come out at a very large index. Nothing, if it may be any bound."""
        machine, algebra = self._machine, self._machine.algebra
        if not machine.sources(test) & index:
            return True, False
        terms = self._index_terms(algebra.subtract(*test.operands), index)
        plain = [
            k
            for atoms, k in terms.items()
            if any(a.op in _INDEX_ATOMS and a.sources & index for a in atoms)
        ]
        others = [
            atom
            for atoms in terms
            for atom in atoms
            if machine.sources(atom) & index and atom.op not in _INDEX_ATOMS
        ]
        if not terms or (
            plain
            and others
            and not any(a.sources & src.CLAMPED for a in others)
            and min(terms.values()) < 0 < max(terms.values())
        ):
            return True, False  # A remainder, which comes round again.
        if plain:
            if test.op == "equal":
                return (False,)
            # As an unsigned number, a falling side wraps round and is large again.
            left_varies = machine.sources(test.operands[0]) & index
            return (plain[0] < 0 and not (test.op == "less" and left_varies),)
        if machine.sources(test) & src.GATHERED or all(atom.op == "and" for atom in others):
            return True, False
        is_quotient = all(atom.op.startswith(("shift_right", "high")) for atom in others)
        if is_quotient and not any(
            atom.op == "select" for side in test.operands for atoms in side.terms for atom in atoms
        ):
            return (test.op != "equal" and max(terms.values()) < 0,)
        return ()

    def _index_terms(self, a: Expression, index: int) -> Terms:
        """Those that depend on the index, without the corrections that end a division."""
        machine, algebra = self._machine, self._machine.algebra
        a = machine.linear(a)
        for _ in range(_MOST_CORRECTIONS):
            for atoms, coefficient in a.terms.items():
                atom = atoms[0] if len(atoms) == 1 else algebra.zero
                if (
                    atom.op == "select"
                    and atom.sources & (index | src.CLAMPED) == atom.sources & index != 0
                ):
                    change = algebra.subtract(machine.linear(atom.operands[2]), atom)
                    a = algebra.add(a, algebra.scale(change, coefficient))
                    break
        return {
            atoms: k
            for atoms, k in a.terms.items()
            if machine.sources(algebra.sources_of(atoms)) & index
        }


def _union(sources: Iterable[int]) -> int:
    found = 0
    for each in sources:
        found |= each
    return found
