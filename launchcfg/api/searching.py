"""`search`."""

import math
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

from launchcfg.model.errors import DeviceUnavailableError, InputError, LaunchcfgWarning
from launchcfg.model.integers import AXES, whole_number
from launchcfg.searching.executors import Lost, answers, checked_executor, submit, trials_at_once
from launchcfg.searching.parameters import Where, checked_parameters, restrictions_from


@dataclass(frozen=True)
class SearchTrial:
    parameters: dict[str, Any]
    time: float | None
    """In the unit of `measure`. `None` if it failed, or its worker was lost."""


@dataclass(frozen=True, repr=False)
class Search:
    """What `search` found."""

    trials: tuple[SearchTrial, ...]
    """In the order in which they were chosen."""
    interrupted: bool = False
    """Whether Ctrl-C cut it short."""

    @property
    def best(self) -> dict[str, Any] | None:
        """The parameters of the fastest trial, or `None` if every trial failed."""
        timed = [trial for trial in self.trials if trial.time is not None]
        return dict(min(timed, key=lambda trial: trial.time or 0).parameters) if timed else None

    def __repr__(self) -> str:
        return f"Search(best={self.best}, {len(self.trials)} trials)"


def search(
    parameters: Mapping[str, Iterable[Any]],
    measure: Callable[[dict[str, Any]], float | None],
    *,
    where: Where | Sequence[Where] | None = None,
    evaluations: int = 100,
    seed: int = 0,
    block_macro: str | Sequence[str] = (),
    executor: Executor | None = None,
) -> Search:
    """Find the fastest combination of some parameters' values, in at most `evaluations` trials.

    `measure` takes a dict with one value for each parameter, and returns a time, or `None` for a
    failure. It is called at most once for each combination. `where` says which combinations make
    sense: a formula such as `"TILE * UNROLL <= 64"`, a function of the dict, or a list of those.

    `block_macro` names the parameters that are a GPU block's sides, x first, which helps the search
    to choose. With an `executor`, several trials run at once on its workers.
    """
    try:
        from launchcfg.searching.space import Space
        from launchcfg.searching.strategy import Strategy
    except ImportError:
        raise DeviceUnavailableError(
            "a search needs NumPy and SciPy: run `pip install numpy scipy`"
        ) from None

    values = checked_parameters(parameters)
    if not values:
        raise InputError("the space is empty: there are no parameters")
    if not callable(measure):
        raise InputError(f"measure must be a function of a dict, not {measure!r:.60}")
    evaluations = whole_number(evaluations, "evaluations", minimum=1)
    seed = whole_number(seed, "seed")
    block = _block_sides(block_macro, values)
    pool = checked_executor(executor)
    space = Space(values, restrictions_from(where, tuple(values)))
    strategy = Strategy(space, evaluations, seed, [(name, values[name]) for name in block])

    if pool is None:
        answered = ((at, measure(space.configuration(at))) for at in iter(strategy.ask, None))
    else:
        answered = answers(
            strategy,
            lambda at: submit(pool, measure, space.configuration(at)),
            trials_at_once(strategy),
            in_order=True,
        )
    trials: list[SearchTrial] = []
    losses: list[str] = []
    try:
        for index, answer in answered:
            configuration, time = space.configuration(index), None
            if isinstance(answer, Lost):
                losses.append(answer.cause)
                strategy.drop(index)
            else:
                time = _time(answer, configuration)
                strategy.tell(index, time)
            trials.append(SearchTrial(configuration, time))
    except KeyboardInterrupt:
        _warn(f"the search was interrupted after {len(trials)} trials")
        return Search(tuple(trials), interrupted=True)
    finally:
        answered.close()

    if len(losses) == len(trials):
        raise DeviceUnavailableError(f"no trial came back from the executor: {losses[0]}")
    if losses:
        _warn(f"the executor lost {len(losses)} of {len(trials)} trials: {losses[0]}")
    return Search(tuple(trials))


def _warn(message: str) -> None:
    warnings.warn(message, LaunchcfgWarning, stacklevel=3)


def _block_sides(given: Any, values: Mapping[str, Sequence[Any]]) -> tuple[str, ...]:
    names = given.replace(",", " ").split() if isinstance(given, str) else given or ()
    if not isinstance(names, list | tuple) or len(names) > len(AXES):
        raise InputError(f"block_macro must name up to 3 parameters, not {given!r:.60}")
    for name in names:
        if not isinstance(name, str) or name not in values:
            raise InputError(
                f"block_macro names {name!r:.60}, which is not a parameter: "
                f"there are {', '.join(values)}"
            )
        for value in values[name]:
            whole_number(value, f"the block's side {name}", minimum=1)
    return tuple(names)


def _time(answer: Any, configuration: dict[str, Any]) -> float | None:
    if answer is None:
        return None
    # NumPy's and PyTorch's scalars count.
    is_number = hasattr(answer, "__float__") and math.prod(getattr(answer, "shape", ())) == 1
    if isinstance(answer, bool) or not is_number or answer < 0:
        raise InputError(
            f"measure must return a time of 0 or more, or None for a failure, but for "
            f"{configuration} it returned {answer!r:.60}"
        )
    time = float(answer.item() if hasattr(answer, "item") else answer)
    return time if math.isfinite(time) else None
