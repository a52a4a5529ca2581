"""Whether threads past the end of the data keep away from it."""

from functools import cache

from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.conditions import TRUE, Condition
from launchcfg.traits.blocks.expressions import Expression, Terms
from launchcfg.traits.blocks.indices import Indices
from launchcfg.traits.blocks.machine import Access, Machine

_MOST_CORRECTIONS = 4
_PLAIN_INDICES = ("block", "thread", "rank")
_EITHER_WAY = True, False


class BoundsChecks:
    """Here `index` is the source bits that grow as a thread lies further out."""

    def __init__(self, machine: Machine, indices: Indices) -> None:
        self._machine, self._algebra, self._indices = machine, machine.algebra, indices
        self._can_hold = cache(self._can_hold_far_out)
        self._outcomes = cache(self._outcomes_far_out)

    def needs_whole_blocks(self, axis: int, index: int) -> bool:
        return (
            self.runs_past_the_end(axis, index)
            or self._adds_up_unchecked(axis)
            or self._skips_a_partial_block(axis)
            or self._leaves_before_helping(axis)
            or self._leaves_slots_unwritten(axis)
        )

    def runs_past_the_end(self, axis: int, index: int) -> bool:
        thread = src.THREAD[axis] | src.RANK
        memory = self._machine.memory
        is_checked = any(self._machine.sources(each.guard) & index & ~thread for each in memory)
        return any(
            # Beside a check, the few threads that load a halo are no sign either way.
            not (is_checked and self._indices.thread_limit(access.guard, axis))
            and self._can_hold(access.guard, index)
            and self._runs_on(access, thread, index)
            for access in self._machine.memory
        )

    def _adds_up_unchecked(self, axis: int) -> bool:
        """Whether every thread does an atomic with its index, and nothing tests that."""
        machine, block = self._machine, src.BLOCK[axis]
        return not machine.used() & block and any(
            access.kind == "atomic"
            # An argument may be a bound, which picks between the value and 0.
            and machine.sources(access.value_sources) & (block | src.ARGUMENT) == block
            for access in machine.memory
        )

    def _skips_a_partial_block(self, axis: int) -> bool:
        """Whether every store is under `if (i + 3 * blockDim.x < n)`, with nothing for the rest."""
        algebra = self._algebra
        stores = {each.guard for each in self._machine.memory if each.kind != "load"}
        return bool(stores) and all(
            any(
                holds
                and test.op != "equal"
                and test.operands[0].sources & src.SCALED[axis]
                and test.operands[0].terms.get((algebra.size[axis],), 0) > 0
                for test, holds in algebra.logic.implied(guard)
            )
            for guard in stores
        )

    def _runs_on(self, access: Access, thread: int, index: int) -> bool:
        """Whether its address grows with the global index."""
        machine = self._machine
        sources = machine.sources(access.address)
        if not (sources & index and sources & thread) or sources & (src.CLAMPED | src.SHUFFLED):
            return False
        # A load through a mask or a remainder, as from a table, stays within its array.
        return access.kind != "load" or not self._derived(
            machine.linear(access.address).terms, index
        )

    def _derived(self, terms: Terms, index: int) -> list[Expression]:
        atoms = (atom for atoms in terms for atom in atoms if atom.op not in _PLAIN_INDICES)
        return [atom for atom in atoms if self._machine.sources(atom) & index]

    def _leaves_before_helping(self, axis: int) -> bool:
        """Whether threads past the end return before they load their part of a shared table."""
        machine, thread, block = self._machine, src.THREAD[axis], src.BLOCK[axis]
        helping = {
            access.guard
            for access in machine.memory
            if access.kind == "load"
            and machine.sources(access.address) & (thread | src.ANY_BLOCK) == thread
        }
        guards = helping.intersection(each.guard for each in machine.shared if each.kind == "store")
        return any(
            test.sources & thread and test.sources & block and not self._can_hold(guard, block)
            for guard in guards
            for test, _ in self._algebra.logic.implied(guard)
        )

    def _leaves_slots_unwritten(self, axis: int) -> bool:
        """Whether threads past the end return before they store what the others go on to read."""
        machine = self._machine
        by_thread = [each for each in machine.shared if each.address.sources & src.ANY_THREAD]
        if not by_thread or by_thread[0].kind != "store":
            return False
        first, own = by_thread[0], self._index_tests(by_thread[0])
        is_checked = own and machine.sources(first.guard) & src.THREAD[axis]
        if not is_checked or self._can_hold(first.guard, src.BLOCK[axis]):
            return False
        # Any further test of the index may be what keeps a load off the unwritten slots.
        if any(self._index_tests(each) != own for each in machine.shared):
            return False
        stored = {each.address for each in by_thread if each.kind != "load"}
        later = (each for each in by_thread if each.barriers_before > first.barriers_before)
        return any(each.address not in stored and self._is_foreseen(each) for each in later)

    def _index_tests(self, access: Access) -> set[Expression]:
        tests = (node.test for node in access.guard.nodes())
        return {test for test in tests if self._machine.sources(test) & src.ANY_BLOCK}

    def _is_foreseen(self, access: Access) -> bool:
        """Whether its address, and the rounds of any loop around it, follow from the block."""
        looped = access.guard.sources & src.ANY_CARRIED
        return not self._machine.sources(access.address.sources | looped) & src.NOT_KNOWN

    def _can_hold_far_out(self, guard: Condition, index: int) -> bool:
        if guard.order < 0:
            return guard is TRUE
        outcomes = self._outcomes(guard.test, index)
        return any(self._can_hold(guard.if_true if o else guard.if_false, index) for o in outcomes)

    def _outcomes_far_out(self, test: Expression, index: int) -> tuple[bool, ...]:
        """How a test may come out at a very large index. Nothing, if it may be any bound."""
        machine = self._machine
        if not machine.sources(test) & index:
            return _EITHER_WAY
        if self._is_no_end_of_data(test):
            return _EITHER_WAY
        terms = self._index_terms(self._algebra.subtract(*test.operands), index)
        derived = self._derived(terms, index)
        plain = [k for atoms, k in terms.items() if not self._derived({atoms: k}, index)]
        has_both_signs = terms and min(terms.values()) < 0 < max(terms.values())
        is_clamped = any(atom.sources & src.CLAMPED for atom in derived)
        if not terms or (plain and derived and has_both_signs and not is_clamped):
            return _EITHER_WAY  # A remainder, which comes round again.
        if plain:
            # As an unsigned number, a side that falls wraps round and is large again.
            wraps = test.op == "less" and machine.sources(test.operands[0]) & index
            return (test.op != "equal" and plain[0] < 0 and not wraps,)
        if machine.sources(test) & src.GATHERED or all(atom.op == "and" for atom in derived):
            return _EITHER_WAY
        written = [atom for side in test.operands for atom in self._derived(side.terms, index)]
        if all(atom.op.startswith(("shift_right", "high")) for atom in written):  # A quotient.
            return (test.op != "equal" and max(terms.values()) < 0,)
        return ()

    def _is_no_end_of_data(self, test: Expression) -> bool:
        """True of `i < gridDim * blockDim - 1`, and of `blockIdx * blockDim < n`."""
        sources = self._machine.sources(test)
        if sources & src.ANY_GRID and not sources & (src.ARGUMENT | src.LOADED | src.ANY_CARRIED):
            return bool(sources & src.ANY_THREAD)
        start, end = map(self._machine.linear, test.operands)
        is_block_start = start.sources & src.ANY_SCALED and () not in start.terms
        return bool(
            is_block_start
            and end.op == "argument"
            and not sources & (src.ANY_THREAD | src.ANY_SIZE)
        )

    def _index_terms(self, a: Expression, index: int) -> Terms:
        """Those that depend on the index, without the corrections that end a division."""
        machine, algebra = self._machine, self._algebra
        a = machine.linear(a)
        for _ in range(_MOST_CORRECTIONS):
            for choice in self._derived(a.terms, index):
                if (
                    choice.op == "select"
                    and (choice,) in a.terms
                    and not choice.sources & src.CLAMPED
                ):
                    change = algebra.subtract(machine.linear(choice.operands[2]), choice)
                    a = algebra.add(a, algebra.scale(change, a.terms[choice,]))
                    break
        return {
            atoms: k
            for atoms, k in a.terms.items()
            if machine.sources(algebra.sources_of(atoms)) & index
        }
