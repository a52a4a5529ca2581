"""Trials on a `concurrent.futures.Executor`, whose workers may be lost."""

import functools
import traceback
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from typing import TYPE_CHECKING, Any, NamedTuple

from launchcfg.model.errors import InputError

if TYPE_CHECKING:  # It needs NumPy.
    from launchcfg.searching.strategy import Strategy

_LEAST_AT_ONCE = 4
_MOST_AT_ONCE = 1024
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


def lost_to(error: RuntimeError | TypeError) -> Future[Any]:
    """For a call that `submit` refused: the executor has ended, or cannot pickle it."""
    failed: Future[Any] = Future()
    failed.set_exception(error)
    return failed


def answer_of(future: Future[Any]) -> Any:
    """Wait for what the function returned, or `Lost`. Raise what the function raised."""
    try:
        answer = future.result()
    except Exception as error:
        return Lost(f"{type(error).__name__}: {error!s:.300}")
    if isinstance(answer, _Raised):
        raise answer.error
    return answer


def trials_at_once(strategy: "Strategy") -> int:
    """For an executor, which does not say how many workers it has."""
    if strategy.is_exhaustive:
        return _MOST_AT_ONCE
    return max(_LEAST_AT_ONCE, strategy.left // _ROUNDS)


def answers(
    strategy: "Strategy", start: Callable[[int], Future[Any]], at_once: int, *, in_order: bool
) -> Generator[tuple[int, Any], None, None]:
    """Keep several of the strategy's configurations under way, and yield each with its answer.

    The caller tells the strategy before it takes the next. With `in_order`, the trials depend only
    on the seed and the times, but a slow one holds up those after it.
    """
    running: dict[int, Future[Any]] = {}
    try:
        while strategy.left or running:
            while len(running) < at_once and (index := strategy.ask()) is not None:
                try:
                    running[index] = start(index)
                except (RuntimeError, TypeError) as error:
                    running[index] = lost_to(error)
                    strategy.stop()
            if not in_order:
                wait(running.values(), return_when=FIRST_COMPLETED)
            ended = (index for index, future in running.items() if in_order or future.done())
            first = next(ended)
            yield first, answer_of(running[first])
            del running[first]
    finally:
        for future in running.values():
            future.cancel()


class InlineExecutor(Executor):
    """Runs each call at once, in the caller's thread."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        done: Future[Any] = Future()
        done.set_result(fn(*args, **kwargs))
        return done


def _attempt(call: Callable[[], Any]) -> Any:
    try:
        return call()
    except Exception as error:
        # A traceback is not pickled.
        error.add_note("In the worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
        return _Raised(error)
