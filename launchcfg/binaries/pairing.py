"""Matching lines that name no kernel with the entries that wait for them.

Under `make -j` several compilers write to one log, a line at a time. Where two entries wait at
once, the log does not tell whose a line is.
"""

from collections.abc import Iterator
from typing import Generic, TypeVar

_Waiter = TypeVar("_Waiter")
_Answer = TypeVar("_Answer")


class Pairing(Generic[_Waiter, _Answer]):
    def __init__(self) -> None:
        self._waiting: list[tuple[_Waiter, int]] = []
        """Each with the number of pairs that there were when it began to wait."""
        self._pairs: list[tuple[_Waiter, _Answer]] = []
        self._tangle_starts: list[int] = []

    def wait(self, waiter: _Waiter) -> None:
        self._waiting.append((waiter, len(self._pairs)))

    def answer(self, answer: _Answer) -> bool:
        """False if nothing waits for it."""
        if not self._waiting:
            return False
        waiter, start = self._waiting.pop()
        # Any answer since this one began to wait could have been its own.
        while self._tangle_starts and self._tangle_starts[-1] >= start:
            self._tangle_starts.pop()
        self._tangle_starts.append(start)
        self._pairs.append((waiter, answer))
        return True

    def results(self) -> Iterator[tuple[_Waiter, _Answer | None]]:
        """Each waiter that got an answer, with `None` if it could as well be a different one."""
        ends = [*self._tangle_starts[1:], len(self._pairs)]
        for start, end in zip(self._tangle_starts, ends, strict=False):
            tangle = self._pairs[start:end]
            is_sure = all(answer == tangle[0][1] for _, answer in tangle)
            # An entry that never gets its line has lost it, unless the log stops in mid-tangle.
            if end == len(self._pairs) and self._waiting and start <= self._waiting[-1][1] < end:
                is_sure = False
            for waiter, answer in tangle:
                yield waiter, answer if is_sure else None
