"""Trials on a `concurrent.futures.Executor`, whose workers may be lost."""

import functools
import traceback
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Executor, Future
from typing import Any, NamedTuple

from launchcfg.model.errors import InputError
from launchcfg.searching.strategy import Strategy

_LEAST_AT_ONCE = 4
# More trials at once would keep more workers busy, but each is chosen with less known.
_ROUNDS = 12


class Lost(NamedTuple):
    """In place of an answer that the executor did not bring back."""

    cause: str


class _Raised(NamedTuple):
    """The function's own exception, kept apart from those of the executor."""

    error: Exception


def checked_executor(given: Any) -> Executor | None:
    if hasattr(given, "get_executor"):  # A Dask client. A time is no pure function of its input.
        given = given.get_executor(pure=False)
    if not (given is None or callable(getattr(given, "submit", None))):
        raise InputError(
            f"executor must be a concurrent.futures.Executor or a Dask client, not {given!r:.60}"
        )
    executor: Executor | None = given
    return executor


def submit(executor: Executor, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    """Start a call, whose outcome `answer_of` reads."""
    # Bound here, since Dask takes some texts and tuples among a task's arguments for other tasks.
    return executor.submit(_attempt, functools.partial(function, *arguments))


def answer_of(future: Future[Any]) -> Any:
    """Wait for what the function returned, or `Lost`. Raise what the function raised."""
    try:
        answer = future.result()
    except Exception as error:
        return Lost(f"{type(error).__name__}: {error!s:.300}")
    if isinstance(answer, _Raised):
        raise answer.error
    return answer


def answers_in_order(
    strategy: Strategy, start: Callable[[int], Future[Any]]
) -> Generator[tuple[int, Any], None, None]:
    """Keep several of the strategy's configurations under way, and yield each with its answer.

    The caller tells the strategy before it takes the next. Answers come in the order of asking, so
    that the trials depend on the seed and the times, and not on which worker was quicker.
    """
    at_once = strategy.left
    if not strategy.is_exhaustive:
        at_once = max(_LEAST_AT_ONCE, at_once // _ROUNDS)
    running: deque[tuple[int, Future[Any]]] = deque()
    try:
        while strategy.left or running:
            while len(running) < at_once and (index := strategy.ask()) is not None:
                try:
                    future = start(index)
                except (RuntimeError, TypeError) as error:
                    # The executor is broken or shut down, or cannot pickle the call.
                    future = Future()
                    future.set_exception(error)
                    strategy.left = 0
                running.append((index, future))
            yield running[0][0], answer_of(running[0][1])
            running.popleft()
    finally:
        for _, future in running:
            future.cancel()


def _attempt(call: Callable[[], Any]) -> Any:
    try:
        return call()
    except Exception as error:
        # A traceback is not pickled.
        error.add_note("In the worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
        return _Raised(error)
