"""Block shapes, enumerated."""

from collections.abc import Iterator, Sequence

from launchcfg.model.integers import divide_up

# Narrow waves would give hundreds of sizes, and neighbours that close run alike.
_MOST_EVEN_STEPS = 32


def even_sizes(wave_size: int, largest: int) -> range:
    """Evenly spaced thread counts, each a whole number of waves."""
    step = wave_size * divide_up(largest, wave_size * _MOST_EVEN_STEPS)
    return range(step, largest + 1, step)


def is_power_of_two(number: int) -> bool:
    return number & (number - 1) == 0


def powers_of_two(largest: int) -> list[int]:
    return [1 << bit for bit in range(largest.bit_length())]


def shapes_within(axes: Sequence[Sequence[int]], max_threads: int) -> Iterator[tuple[int, ...]]:
    """Every shape of at most `max_threads` with an extent from each ascending list."""
    if not axes:
        yield ()
        return
    for extent in axes[0]:
        if extent > max_threads:
            break
        for rest in shapes_within(axes[1:], max_threads // extent):
            yield (extent, *rest)


def shapes_of(threads: int, dimensions: int) -> Iterator[tuple[int, ...]]:
    """Every shape of exactly `threads`."""
    if dimensions == 1:
        yield (threads,)
        return
    for extent in range(1, threads + 1):
        if threads % extent == 0:
            for rest in shapes_of(threads // extent, dimensions - 1):
                yield (extent, *rest)
