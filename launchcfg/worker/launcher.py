"""Checks and times a job's launches on one device. It runs in the worker process."""

import math
import time
from collections.abc import Callable, Collection, Mapping
from itertools import repeat
from typing import Any

import numpy as np

from launchcfg.arguments.values import (
    FileArray,
    Frame,
    GeneratedArray,
    SameBuffer,
    is_zeros,
    write_chunks,
)
from launchcfg.model.code import Source
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.model.kernel import Kernel
from launchcfg.runtimes.attached import built_kernels, runtime_named, split_address
from launchcfg.runtimes.opencl_type_sizes import with_value_sizes
from launchcfg.runtimes.protocol import Buffer, Call, SharedMemory
from launchcfg.worker.buffer_comparison import Reference, Total, difference, total_of
from launchcfg.worker.guarded_buffer import GuardedBuffer, allocation_bytes
from launchcfg.worker.messages import CheckedLaunch, Copies, Job, LaunchSpec, TrialFailedError

# A sample is a batch of launches about this long, against which the timer's errors are small.
_SAMPLE_US = 150
_MAX_BATCH = 128
_LONGEST_BATCH_US = 4000

# The replicas of a restored buffer must stay in the cache beside everything else.
_REPLICA_CACHE_SHARE = 4
_ASSUMED_CACHE_BYTES = 1 << 25


class Launcher:
    def __init__(self, device: Device, watch: Callable[[bool], None]) -> None:
        """`watch` is told when a launch starts and when it ends."""
        assert device.address is not None
        runtime, index = split_address(device.address)
        self._session = runtime_named(runtime).open_session(index)
        self._cache_bytes = self._session.cache_bytes or _ASSUMED_CACHE_BYTES
        self._device = device
        self._watch = watch
        self._buffers: dict[int, GuardedBuffer] = {}
        self._flush: Buffer | None = None

    def build(self, source: Source) -> list[Kernel]:
        return with_value_sizes(built_kernels(source, self._device), source, self._device)

    def assign(self, job: Job) -> None:
        """Make room for a job, in place of the last one, and load its first kernel."""
        while self._buffers:
            self._buffers.popitem()[1].release()
        self._job = job
        self._functions: dict[int, Any] = {}
        self._batches: dict[int, tuple[Any, int]] = {}
        self._batch_size: int | None = None
        self._spared: set[int] = set()
        capacities: dict[int, int] = {}
        for spec in job.specs:
            for position, contents in _buffers(spec).items():
                capacities[position] = max(capacities.get(position, 0), contents.size_bytes)
        self._room_bytes = self._room_after(capacities, 2 * self._cache_bytes * job.cold)
        for position, capacity_bytes in capacities.items():
            self._buffers[position] = GuardedBuffer(self._session, position, capacity_bytes)
        if job.cold and self._flush is None:
            self._flush = self._session.allocate(2 * self._cache_bytes)
        self._function(job.specs[0].kernel)

    def check(self, index: int) -> CheckedLaunch:
        """Launch once on fresh buffers, and leave the results there to be looked at."""
        buffers = self._holding(index)
        for buffer in buffers.values():
            buffer.arm()
        first_us = self._run(index)
        fingerprints = {position: buffer.fingerprint() for position, buffer in buffers.items()}
        changed = frozenset(position for position, buffer in buffers.items() if buffer.is_dirty)
        self._keep_spares(changed)
        overruns = [overrun for buffer in buffers.values() if (overrun := buffer.overrun())]
        if overruns:
            raise max(overruns, key=lambda overrun: overrun.spoils_worker)
        return CheckedLaunch(first_us, fingerprints, changed)

    def compare(self, references: Mapping[int, Reference], tolerance: float | None) -> str | None:
        """How the last launch's results differ from the references."""
        for position, reference in references.items():
            buffer = self._buffers[position]
            if found := difference(buffer.chunks(), buffer.contents.dtype, reference, tolerance):
                return f"in argument {position}, {found}"
        return None

    def save(self, position: int, path: str) -> FileArray:
        contents = self._buffers[position].contents
        write_chunks(path, self._buffers[position].chunks())
        if isinstance(contents, FileArray):
            return FileArray(contents.dtype, contents.shape, contents.order, path)
        return FileArray(contents.dtype, (contents.count,), "C", path)

    def total(self, position: int) -> Total:
        return total_of(self._buffers[position].chunks())

    def is_changed_up_to(self, position: int, length: int) -> bool:
        """Whether the last element that the last launch changed is the one at `length` - 1."""
        buffer = self._buffers[position]
        reached = start = 0
        for now, before in zip(buffer.chunks(), buffer.contents.chunks(), strict=True):
            if (changed := now != before).any():
                reached = start + len(now) - int(np.argmax(changed[::-1]))
            if reached > length:
                break
            start += len(now)
        return reached == length

    def only_overwrites(self, index: int, outcome: CheckedLaunch) -> bool:
        """Whether the launch gives the same results whatever the buffers that it changes held."""
        for position, buffer in self._holding(index).items():
            buffer.arm()
            if position in outcome.changed:
                buffer.poison()
        self._run(index)
        fingerprints = {
            position: self._buffers[position].fingerprint() for position in outcome.fingerprints
        }
        overruns = [self._buffers[position].overrun() for position in fingerprints]
        if overrun := next(filter(None, overruns), None):
            raise TrialFailedError(overrun.status, overrun.reason, spoils_worker=True)
        return fingerprints == outcome.fingerprints

    def sample(self, index: int, restored: Collection[int]) -> float:
        """Time one batch, and return the microseconds for a launch."""
        buffers = self._holding(index)
        fresh = {position: buffer for position, buffer in buffers.items() if position in restored}
        self._keep_spares(fresh)
        if index not in self._batches:
            self._batches[index] = self._prepared(index, fresh)
        return self._timed(*self._batches[index], buffers, fresh)

    def copies(self, index: int, changed: Collection[int]) -> Copies:
        buffers = self._holding(index)
        fetched = [buffer for position, buffer in buffers.items() if position in changed]
        began = time.perf_counter()
        fetched_bytes = sum(chunk.nbytes for buffer in fetched for chunk in buffer.chunks())
        return Copies(
            to_device_bytes=sum(buffer.contents.size_bytes for buffer in buffers.values()),
            to_device_us=sum(buffer.upload_us for buffer in buffers.values()),
            to_host_bytes=fetched_bytes,
            to_host_us=(time.perf_counter() - began) * 1e6 if fetched_bytes else 0.0,
        )

    def cache_bytes(self) -> int:
        return self._cache_bytes

    def close(self) -> None:
        self._session.close()

    def _room_after(self, capacities: dict[int, int], other_bytes: int) -> int:
        session, name = self._session, self._device.name
        wanted = sum(map(allocation_bytes, capacities.values())) + other_bytes
        if wanted > session.free_bytes:
            raise InputError(
                f"the buffers take {wanted:,} bytes with their guard zones, and {name} has "
                f"{session.free_bytes:,} free: use a smaller n"
            )
        for position, capacity_bytes in capacities.items():
            if allocation_bytes(capacity_bytes) > session.max_buffer_bytes:
                raise InputError(
                    f"argument {position} takes {allocation_bytes(capacity_bytes):,} bytes with "
                    f"its guard zones, and the limit for one buffer on {name} is "
                    f"{session.max_buffer_bytes:,}: use a smaller n"
                )
        # Some is kept back for replicas, graphs and the driver's rounding.
        return session.free_bytes - wanted - 4 * self._cache_bytes

    def _keep_spares(self, positions: Collection[int]) -> None:
        for position in set(positions) - self._spared:
            buffer = self._buffers[position]
            # A CPU device's memory is the host's, where the file's cache is such a copy already.
            is_cached = self._device.is_cpu and isinstance(buffer.contents, FileArray)
            if (
                not (is_zeros(buffer.contents) or is_cached)
                and buffer.stride_bytes <= self._room_bytes
            ):
                buffer.add_spare()
                self._spared.add(position)
                self._room_bytes -= buffer.stride_bytes

    def _holding(self, index: int) -> dict[int, GuardedBuffer]:
        buffers = _buffers(self._job.specs[index])
        for position, contents in buffers.items():
            self._buffers[position].hold(contents)
        return {position: self._buffers[position] for position in buffers}

    def _function(self, kernel: Kernel) -> Any:
        if id(kernel) not in self._functions:
            if self._job.handle is None:
                assert kernel.image is not None
                self._functions[id(kernel)] = self._session.load(kernel, kernel.image)
            else:
                self._functions[id(kernel)] = self._session.adopt(*self._job.handle)
        return self._functions[id(kernel)]

    def _call(self, index: int, replicas: Mapping[int, Buffer]) -> Call:
        spec = self._job.specs[index]
        arguments: list[Buffer | SharedMemory | bytes] = []
        for position, argument in enumerate(spec.arguments):
            if isinstance(argument, SameBuffer):
                arguments.append(arguments[argument.position])
            elif isinstance(argument, GeneratedArray | FileArray):
                arguments.append(replicas.get(position) or self._buffers[position].data)
            else:
                arguments.append(argument)
        framed = [
            parameter
            for argument, frame in zip(arguments, spec.frames or repeat(Frame()), strict=False)
            for parameter in (*frame.before, argument, *frame.after)
        ]
        return Call(
            function=self._function(spec.kernel),
            threads=spec.threads,
            blocks=spec.blocks,
            arguments=tuple(framed),
            dimensions=spec.dimensions,
            shared_bytes=spec.shared_bytes,
            cooperative=spec.cooperative,
        )

    def _run(self, index: int) -> float:
        duration_us = self._session.run(self._call(index, {}), lambda: self._watch(True))
        self._watch(False)
        return _positive(duration_us)

    def _prepared(self, index: int, fresh: dict[int, GuardedBuffer]) -> tuple[Any, int]:
        """A batch, and its length. Launches share one length, so that timer errors cancel."""
        buffers = self._holding(index)
        for buffer in buffers.values():
            buffer.restore()
            buffer.is_dirty = buffer in fresh.values()
        single_us = self._run(index)
        replica_bytes = sum(buffer.stride_bytes for buffer in fresh.values())
        most = min(_MAX_BATCH, self._cache_bytes // _REPLICA_CACHE_SHARE // (replica_bytes or 1))
        one = self._call(index, {})
        if self._job.cold or most < 2:
            return self._session.prepare([one]), 1
        if self._batch_size is None:
            alone = self._session.prepare([one])
            fastest_us = min(self._timed(alone, 1, buffers, fresh) for _ in range(2))
            self._batch_size = min(math.ceil(_SAMPLE_US / fastest_us), most)
        count = min(self._batch_size, math.ceil(_LONGEST_BATCH_US / single_us))
        if count == 1 or not fresh:
            return self._session.prepare([one] * count), count
        replicas = {position: buffer.replicas(count, most) for position, buffer in fresh.items()}
        calls = [
            self._call(index, {position: each[at] for position, each in replicas.items()})
            for at in range(count)
        ]
        return self._session.prepare(calls), count

    def _timed(
        self,
        batch: Any,
        count: int,
        buffers: dict[int, GuardedBuffer],
        fresh: dict[int, GuardedBuffer],
    ) -> float:
        for buffer in fresh.values():
            if not buffer.restores_on_device:
                buffer.restore()

        def before() -> None:
            for buffer in fresh.values():
                buffer.restore()
                if count > 1:
                    buffer.restore_replicas(count)
                buffer.is_dirty = count == 1
            if self._job.cold and self._flush is not None:
                self._session.clear(self._flush)
            elif (
                fresh
                and sum(buffer.capacity_bytes for buffer in buffers.values()) < self._cache_bytes
            ):
                # Restoring has pushed the other buffers out of the cache.
                for buffer in buffers.values():
                    if count == 1 or buffer not in fresh.values():
                        self._session.touch(buffer.data)

        self._watch(True)
        duration_us = self._session.time(batch, before)
        self._watch(False)
        return _positive(duration_us) / count


def _buffers(spec: LaunchSpec) -> dict[int, GeneratedArray | FileArray]:
    return {
        position: argument
        for position, argument in enumerate(spec.arguments)
        if isinstance(argument, GeneratedArray | FileArray)
    }


def _positive(duration_us: float) -> float:
    if not duration_us > 0:
        raise TrialFailedError(
            "refused",
            "the driver took the launch but gave it a duration of zero, which is no timing: "
            "a simulated device does that",
        )
    return duration_us
