"""Times a launch in batches, with its buffers restored outside the timed region."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from launchcfg.runtimes.protocol import Buffer, Session
from launchcfg.worker.guarded_buffer import GuardedBuffer
from launchcfg.worker.job_memory import Buffers, JobMemory, is_movable
from launchcfg.worker.messages import LaunchSpec, Restoring, TrialFailedError

# A sample is a batch of launches about this long, against which the timer's errors are small.
_SAMPLE_US = 150
_MAX_BATCH = 128
_LONGEST_BATCH_US = 4000

# The replicas of a restored buffer must stay in the cache beside everything else.
_REPLICA_CACHE_SHARE = 4


class _Batch(NamedTuple):
    launches: Any
    """As `Session.prepare` gave them."""
    length: int


class BatchTimer:
    def __init__(self, session: Session, memory: JobMemory, watch: Callable[[bool], None]) -> None:
        self._session = session
        self._memory = memory
        self._watch = watch
        self._flush: Buffer | None = None
        self.reset(cold=False)

    def reset(self, *, cold: bool) -> None:
        """For a new job."""
        self.flush_bytes = 2 * self._memory.cache.most_bytes * cold
        """What is overwritten before each launch, to empty the cache."""
        self.forget_batches()

    def forget_batches(self) -> None:
        """They hold the buffers' addresses."""
        self._batches: dict[tuple[int, Restoring], _Batch] = {}
        self._lengths: dict[Restoring, int] = {}

    def run(self, spec: LaunchSpec) -> float:
        """Launch once, plainly, on the buffers as they are."""
        duration_us = self._session.run(self._memory.call(spec, {}), lambda: self._watch(True))
        self._watch(False)
        return _positive(duration_us)

    def sample(self, index: int, spec: LaunchSpec, restoring: Restoring) -> float:
        """Time one batch, and return the microseconds for a launch."""
        buffers = self._memory.holding(spec)
        self._memory.keep_spares(_named(buffers, restoring.each_launch | restoring.each_batch))
        if (index, restoring) not in self._batches:
            self._batches[index, restoring] = self._prepared(spec, buffers, restoring)
        for buffer in _named(buffers, restoring.never):
            buffer.is_dirty = True
        return self._timed(self._batches[index, restoring], spec, buffers, restoring)

    def time(self, launches: Any, before: Callable[[], None] = lambda: None) -> float:
        self._watch(True)
        duration_us = self._session.time(launches, before)
        self._watch(False)
        return _positive(duration_us)

    def warm(self, buffers: Sequence[GuardedBuffer]) -> None:
        """Queue reading them into the cache, from which restoring has pushed them."""
        if sum(buffer.capacity_bytes for buffer in buffers) < self._memory.cache.least_bytes:
            for buffer in buffers:
                self._session.touch(buffer.data)

    def _prepared(self, spec: LaunchSpec, buffers: Buffers, restoring: Restoring) -> _Batch:
        """A job's batches share one length, so that the timer's errors cancel."""
        for name, buffer in buffers.items():
            buffer.restore()
            buffer.is_dirty = name in restoring.each_launch | restoring.each_batch
        single_us = self.run(spec)
        fresh = _named(buffers, restoring.each_launch)
        most = self._most_launches(spec, fresh)
        one = self._memory.call(spec, {})
        if most < 2:
            return _Batch(self._session.prepare([one]), 1)
        if restoring not in self._lengths:
            alone = _Batch(self._session.prepare([one]), 1)
            fastest_us = min(self._timed(alone, spec, buffers, restoring) for _ in range(2))
            self._lengths[restoring] = batch_length(fastest_us)
        count = min(self._lengths[restoring], most, math.ceil(_LONGEST_BATCH_US / single_us))
        if count == 1 or not fresh:
            return _Batch(self._session.prepare([one] * count), count)
        replicas = {buffer.name: buffer.replicas(count, most) for buffer in fresh}
        calls = [
            self._memory.call(spec, {name: each[at] for name, each in replicas.items()})
            for at in range(count)
        ]
        return _Batch(self._session.prepare(calls), count)

    def _most_launches(self, spec: LaunchSpec, fresh: Sequence[GuardedBuffer]) -> int:
        if self.flush_bytes or not all(is_movable(spec, buffer) for buffer in fresh):
            return 1
        room_bytes = self._memory.cache.least_bytes // _REPLICA_CACHE_SHARE
        return min(_MAX_BATCH, room_bytes // (sum(buffer.stride_bytes for buffer in fresh) or 1))

    def _timed(
        self, batch: _Batch, spec: LaunchSpec, buffers: Buffers, restoring: Restoring
    ) -> float:
        if reused := _named(buffers, restoring.each_batch):
            for buffer in reused:
                buffer.restore()
                buffer.is_dirty = True
            # A launch leaves the cache as a program's own last launch would.
            self.run(spec)
        fresh = _named(buffers, restoring.each_launch)
        for buffer in fresh:
            if not buffer.restores_on_device:
                buffer.restore()
        if self.flush_bytes and self._flush is None:
            self._flush = self._session.allocate(self.flush_bytes)

        def before() -> None:
            for buffer in fresh:
                buffer.restore()
                if batch.length > 1:
                    buffer.restore_replicas(batch.length)
                buffer.is_dirty = batch.length == 1
            if self.flush_bytes and self._flush is not None:
                self._session.clear(self._flush)
            elif fresh:
                self.warm([b for b in buffers.values() if batch.length == 1 or b not in fresh])

        return self.time(batch.launches, before) / batch.length


def batch_length(launch_us: float) -> int:
    return min(math.ceil(_SAMPLE_US / launch_us), _MAX_BATCH)


def _named(buffers: Buffers, names: Iterable[str]) -> list[GuardedBuffer]:
    return [buffers[name] for name in sorted(names) if name in buffers]


def _positive(duration_us: float) -> float:
    if not duration_us > 0:
        raise TrialFailedError(
            "refused",
            "the driver took the launch but gave it a duration of zero, which is no timing: "
            "a simulated device does that",
        )
    return duration_us
