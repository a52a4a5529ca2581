"""Experiments that show when a changed buffer needs no restoring between launches.

A program's launches follow each other, and find their data in the cache as the last one left it.
Restoring disturbs that, and made launches of 10 us read up to half as long again.
"""

import statistics
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from launchcfg.arguments.number_types import kind_of
from launchcfg.runtimes.protocol import Buffer
from launchcfg.worker.batch_timer import batch_length
from launchcfg.worker.buffer_comparison import differing_items
from launchcfg.worker.guarded_buffer import ALIGNMENT_BYTES, GuardedBuffer
from launchcfg.worker.launcher import Launcher
from launchcfg.worker.messages import CheckedLaunch

# Nothing was computed from it.
_OTHER_FLOAT = 0.3183

_TIMING_PAIRS = 7
_SAME_TIME_SHARE = 0.03
_SAME_TIME_US = 0.1


def only_overwrites(launcher: Launcher, index: int, checked: CheckedLaunch, name: str) -> bool:
    """Whether the launch gives the same results whatever stood where it writes in one buffer."""

    def gives_the_same() -> bool:
        return launcher.launch_armed(index).fingerprints == checked.fingerprints

    def with_others_restored() -> GuardedBuffer:
        launcher.check(index)
        buffers = launcher.memory.holding(launcher.specs[index])
        for other in buffers.keys() - {name}:
            buffers[other].arm()
        return buffers[name]

    # An update in place shows on the launch's own output, at no cost.
    with_others_restored()
    if not gives_the_same():
        return False
    buffer = launcher.arm(index)[name]
    # Most outputs are written whole, and can be filled with no trip to the host.
    if kind_of(buffer.contents.dtype) in "fc":
        seed = np.full(min(buffer.contents.count, ALIGNMENT_BYTES), _OTHER_FLOAT)
        buffer.write([seed.astype(buffer.contents.dtype)])
        buffer.repeat_start(buffer.data, seed.size * buffer.contents.dtype.itemsize)
        if gives_the_same():
            return True
    buffer.write(_changes_replaced(with_others_restored()))
    return gives_the_same()


def takes_as_long_on_its_output(
    launcher: Launcher, index: int, checked: CheckedLaunch, reused: frozenset[str]
) -> bool:
    """Whether a batch of launches may each take what the last one left in the `reused` buffers.

    A sort or an iteration that converges would not: it is faster on what it has already done.
    """
    session, timer, spec = launcher.session, launcher.timer, launcher.specs[index]
    buffers = launcher.arm(index)
    changed = [buffers[name] for name in sorted(checked.changed)]
    if 2 * sum(buffer.stride_bytes for buffer in changed) > launcher.memory.room_bytes:
        return False
    one = session.prepare([launcher.memory.call(spec, {})])
    states: list[list[Buffer]] = []

    def keep_state() -> None:
        states.append([session.allocate(buffer.stride_bytes) for buffer in changed])
        for copy, buffer in zip(states[-1], changed, strict=True):
            session.copy(copy.part(0, buffer.data.size_bytes), buffer.data)

    def time_from(state: list[Buffer]) -> float:
        def before() -> None:
            for copy, buffer in zip(state, changed, strict=True):
                session.copy(buffer.data, copy.part(0, buffer.data.size_bytes))
                buffer.is_dirty = True
            timer.warm(list(buffers.values()))

        return timer.time(one, before)

    keep_state()
    single_us = timer.time(one)
    if reused == checked.changed:
        timer.time(session.prepare([launcher.memory.call(spec, {})] * batch_length(single_us)))
    for name in checked.changed - reused:
        buffers[name].arm()
    stays_inside = launcher.launch_armed(index).changed <= checked.changed
    for name in checked.changed - reused:
        buffers[name].arm()
    keep_state()
    pairs = [[time_from(state) for state in states] for _ in range(_TIMING_PAIRS)]
    for state in states:
        for copy in state:
            session.free(copy)
    fresh_us, used_us = map(statistics.median, zip(*pairs, strict=True))
    return stays_inside and abs(used_us - fresh_us) <= _SAME_TIME_SHARE * fresh_us + _SAME_TIME_US


def _changes_replaced(buffer: GuardedBuffer) -> Iterator[NDArray[Any]]:
    """The results, with a third value wherever they differ from the initial contents."""
    for now, before in zip(buffer.chunks(), buffer.contents.chunks(), strict=True):
        written = differing_items(now, before)
        if kind_of(now.dtype) in "fc":
            now[written] = _OTHER_FLOAT
        else:
            # A near value, since the kernel may use it as an index.
            lowest, initial = (each.view(np.uint8)[:: now.itemsize] for each in (now, before))
            lowest[written] ^= np.where(lowest ^ initial == 1, 2, 1).astype(np.uint8)[written]
        yield now
