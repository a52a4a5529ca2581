"""Stores that several threads, or several blocks, make to one place with different values."""

from collections.abc import Iterator

from launchcfg.model.integers import AXES
from launchcfg.traits.blocks import sources as src
from launchcfg.traits.blocks.constraints import Bound
from launchcfg.traits.blocks.machine import Access, Machine


def shared_race_bounds(machine: Machine) -> Iterator[Bound]:
    """From `slots[threadIdx.x] = in[y][x]`, where each row of the block overwrites the others."""
    stores = [access for access in machine.shared if access.kind == "store"]
    for axis in (1, 2):
        if any(_races_along(machine, access, axis) for access in stores):
            evidence = f"its threads along {AXES[axis]} store their own values to one shared slot"
            yield Bound(axis, 1, 1, evidence)
    if _is_private_scratch(machine, stores):
        yield Bound(
            src.TOTAL, 1, 1, "its threads would all keep their own values in one shared array"
        )


def _is_private_scratch(machine: Machine, stores: list[Access]) -> bool:
    """Whether shared memory is used like a local array, with no barrier and no thread index."""
    apart = src.ANY_THREAD | src.TICKET
    return (
        not (machine.barriers or machine.shuffles)
        and not any(
            each.kind == "atomic" or each.address.sources & apart for each in machine.shared
        )
        and any(
            machine.sources(each.value_sources) & src.ANY_DATA
            and all(
                node.test.op != "equal" or not node.test.sources & apart
                for node in each.guard.nodes()
            )
            for each in stores
        )
    )


def _races_along(machine: Machine, store: Access, axis: int) -> bool:
    own = src.THREAD[axis] | src.DATA[axis]
    if not machine.sources(store.value_sources) & own:
        return False
    apart = own | src.RANK | src.TICKET
    if machine.sources(store.address) & (apart | src.GATHERED):
        return False
    # A bounds check lets a whole block in, where any other test may pick one thread.
    return all(
        test.op != "equal"
        and machine.sources(test) & (src.BLOCK[axis] | src.LOADED) == src.BLOCK[axis]
        for test in (node.test for node in store.guard.nodes())
        if machine.sources(test) & apart
    )


def blocks_share_a_result(machine: Machine) -> bool:
    """Whether every block stores what its threads have gathered to the same address."""
    apart = src.ANY_BLOCK | src.LOADED
    return any(
        access.kind == "store"
        and machine.sources(access.value_sources) & (src.FROM_SHARED | src.SHUFFLED)
        and not machine.sources(access.address.sources | access.guard.sources) & apart
        for access in machine.memory
    )
