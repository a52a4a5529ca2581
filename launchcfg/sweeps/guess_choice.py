"""Which guess at a kernel's arguments to sweep with, found by launching each."""

import math
from collections.abc import Callable, Iterable, Sequence

from launchcfg.arguments.guessing import as_partial_sums
from launchcfg.arguments.launch_arguments import argument_name
from launchcfg.model.integers import as_shape
from launchcfg.sweeps.configurations import Configuration
from launchcfg.sweeps.measurement import ArgumentSource, shared_memory_refusal, spec_of
from launchcfg.worker.client import Worker
from launchcfg.worker.launcher import Launcher
from launchcfg.worker.messages import Job, TrialFailedError

Guess = tuple[str, ...]


def chosen_guess(
    worker: Worker,
    guesses: Sequence[Guess],
    configurations: Sequence[Configuration],
    source_for: Callable[[Guess], ArgumentSource],
    cooperative: bool,
) -> Guess:
    """The first under which the first configuration runs and changes something."""
    first = configurations[0]
    others = [each for each in configurations if _blocks(each) != _blocks(first)]
    nearest = sorted(others, key=lambda each: abs(_blocks(each) - _blocks(first)))[:1]
    # A wrong guess can crash, which only a worker process can afford.
    for guess in guesses if worker.is_isolated else guesses[:1]:
        bindings = [(each, source_for(guess)(each)) for each in (first, *nearest)]
        if any(shared_memory_refusal(*each) for each in bindings):
            break
        worker.assign(Job(tuple(spec_of(*each, cooperative) for each in bindings)))
        try:
            changed = worker.call(Launcher.check, 0).changed
        except TrialFailedError as failure:
            if failure.status in ("timeout", "refused"):
                break
            continue
        if changed:
            sums = _written_per_block(worker, changed, first, nearest[0]) if nearest else []
            return tuple(
                as_partial_sums(text) if argument_name(position) in sums else text
                for position, text in enumerate(guess)
            )
    return guesses[0]


def _written_per_block(
    worker: Worker, changed: Iterable[str], first: Configuration, other: Configuration
) -> list[str]:
    """The buffers that get one value a block, at two launches with different grids."""

    def with_length(names: Iterable[str], length: int) -> list[str]:
        return [
            name for name in names if worker.call(Launcher.written_length, name, length) == length
        ]

    try:
        found = with_length(changed, _blocks(first))
        if found:
            worker.call(Launcher.check, 1)
        return with_length(found, _blocks(other))
    except TrialFailedError:
        return []


def _blocks(configuration: Configuration) -> int:
    return math.prod(as_shape(configuration.launch.blocks))
