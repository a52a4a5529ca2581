"""`BlockConstraints` in words, for `explain`, `inspect` and a sweep's notes."""

from collections.abc import Iterable, Iterator

from launchcfg.model.integers import AXES
from launchcfg.traits.blocks.constraints import BlockConstraints
from launchcfg.traits.blocks.sources import TOTAL

NOT_READ = "the code was not read, so it is unknown which blocks it is right for"
PARTLY_READ = "only a part of the code could be followed, so it may need more than is listed"
ANY_BLOCK = "nothing in the code ties it to a block size"


def findings(constraints: BlockConstraints) -> tuple[str, ...]:
    """Each is a piece of evidence and what follows from it."""
    found = [*limits(constraints)]
    if constraints.unsettled:
        found.append(f"{constraints.unsettled}: it seems to be written for one block size")
    if not constraints.is_read:
        found.append(PARTLY_READ if found or constraints.unguarded_axes else NOT_READ)
    return (*(found or [ANY_BLOCK]), *_needs(constraints))


def limits(constraints: BlockConstraints) -> Iterator[str]:
    """`it stores to a 1,024-byte shared array at 4 x thread: at most 256 threads`."""
    rules = constraints.rules
    is_flat = all(rule.axes <= {0, TOTAL} for rule in rules) and constraints.dimensions == 1
    for evidence in dict.fromkeys(rule.evidence for rule in rules):
        own = (rule.limit(is_flat) for rule in rules if rule.evidence == evidence)
        yield f"{evidence}: {' and '.join(own)}"


def _needs(constraints: BlockConstraints) -> Iterator[str]:
    dimensions = constraints.dimensions

    def along(axes: Iterable[int]) -> str:
        names = " and ".join(AXES[axis] for axis in sorted(axes) if axis < dimensions)
        return f" along {names}" if dimensions > 1 else ""

    def any_of(axes: Iterable[int]) -> bool:
        return any(axis < dimensions for axis in axes)

    if any_of(axes := constraints.row_axes):
        yield f"a block does the same work{along(axes)} whatever its size: it needs per_block"
    if threads := constraints.threads_per_row:
        yield f"it gives each row to {threads} threads: it needs per_thread=1/{threads}"
    if any_of(axes := constraints.single_block_axes):
        yield f"it never reads its block index{along(axes)}: a single block"
    if constraints.fixed_grid:
        yield f"it steps over the grid by a fixed amount: {constraints.fixed_grid} blocks"
    if constraints.fixed_threads:
        yield f"it steps over the grid by a fixed amount: {constraints.fixed_threads} threads"
    if constraints.has_one_result:
        yield "every block stores its result to the same place: a single block"
    if any_of(axes := constraints.unguarded_axes):
        yield f"it does not check its index{along(axes)} against a bound: the block must divide n"
    if needed := constraints.dynamic_shared:
        amount = needed.in_words()
        yield "it uses dynamic shared memory" + (f": at least {amount}" if amount else "")
