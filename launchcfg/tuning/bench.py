"""Checks and times a job's launches on one device. It runs in the worker process."""

import math
import time
from collections.abc import Callable, Collection, Mapping
from itertools import repeat
from typing import Any

import numpy as np

from launchcfg.model.code import Source
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.model.kernel import Kernel
from launchcfg.runtimes.attached import built_kernels, runtime_named, split_address
from launchcfg.runtimes.opencl_type_sizes import with_value_sizes
from launchcfg.runtimes.protocol import Buffer, Call, SharedMemory
from launchcfg.tuning.comparing import Reference, Total, difference, total_of
from launchcfg.tuning.contents import Generated, Stored, is_zeros, write_chunks
from launchcfg.tuning.jobs import Frame, Job, Outcome, SameBuffer, Setup, TrialFailedError
from launchcfg.tuning.results import Copies
from launchcfg.tuning.slots import Slot, allocation_bytes

# A sample is a batch of launches about this long, against which the timer's errors are small.
_SAMPLE_US = 150
_MAX_BATCH = 128
_LONGEST_BATCH_US = 4000

# The replicas of a restored buffer must stay in the cache beside everything else.
_REPLICA_CACHE_SHARE = 4
_ASSUMED_CACHE_BYTES = 1 << 25


class Bench:
    def __init__(self, device: Device, watch: Callable[[bool], None]) -> None:
        """`watch` is told when a launch starts and when it ends."""
        assert device.address is not None
        runtime, index = split_address(device.address)
        self._session = runtime_named(runtime).open_session(index)
        self._cache_bytes = self._session.cache_bytes or _ASSUMED_CACHE_BYTES
        self._device = device
        self._watch = watch
        self._slots: dict[int, Slot] = {}
        self._flush: Buffer | None = None

    def build(self, source: Source) -> list[Kernel]:
        return with_value_sizes(built_kernels(source, self._device), source, self._device)

    def assign(self, job: Job) -> None:
        """Make room for a job, in place of the last one, and load its first kernel."""
        while self._slots:
            self._slots.popitem()[1].release()
        self._job = job
        self._functions: dict[int, Any] = {}
        self._batches: dict[int, tuple[Any, int]] = {}
        self._batch_size: int | None = None
        self._spared: set[int] = set()
        capacities: dict[int, int] = {}
        for setup in job.setups:
            for position, contents in _buffers(setup).items():
                capacities[position] = max(capacities.get(position, 0), contents.size_bytes)
        self._room_bytes = self._room_after(capacities, 2 * self._cache_bytes * job.cold)
        for position, capacity_bytes in capacities.items():
            self._slots[position] = Slot(self._session, position, capacity_bytes)
        if job.cold and self._flush is None:
            self._flush = self._session.allocate(2 * self._cache_bytes)
        self._function(job.setups[0].kernel)

    def check(self, index: int) -> Outcome:
        """Launch once on fresh buffers, and leave the results there to be looked at."""
        slots = self._holding(index)
        for slot in slots.values():
            slot.arm()
        first_us = self._run(index)
        fingerprints = {position: slot.fingerprint() for position, slot in slots.items()}
        changed = frozenset(position for position, slot in slots.items() if slot.is_dirty)
        self._keep_spares(changed)
        overruns = [overrun for slot in slots.values() if (overrun := slot.overrun())]
        if overruns:
            raise max(overruns, key=lambda overrun: overrun.spoils_worker)
        return Outcome(first_us, fingerprints, changed)

    def compare(self, references: Mapping[int, Reference], tolerance: float | None) -> str | None:
        """How the last launch's results differ from the references."""
        for position, reference in references.items():
            slot = self._slots[position]
            if found := difference(slot.chunks(), slot.contents.dtype, reference, tolerance):
                return f"in argument {position}, {found}"
        return None

    def save(self, position: int, path: str) -> Stored:
        contents = self._slots[position].contents
        write_chunks(path, self._slots[position].chunks())
        if isinstance(contents, Stored):
            return Stored(contents.dtype, contents.shape, contents.order, path)
        return Stored(contents.dtype, (contents.count,), "C", path)

    def total(self, position: int) -> Total:
        return total_of(self._slots[position].chunks())

    def is_changed_up_to(self, position: int, length: int) -> bool:
        """Whether the last element that the last launch changed is the one at `length` - 1."""
        slot = self._slots[position]
        reached = start = 0
        for now, before in zip(slot.chunks(), slot.contents.chunks(), strict=True):
            if (changed := now != before).any():
                reached = start + len(now) - int(np.argmax(changed[::-1]))
            if reached > length:
                break
            start += len(now)
        return reached == length

    def only_overwrites(self, index: int, outcome: Outcome) -> bool:
        """Whether the launch gives the same results whatever the buffers that it changes held."""
        for position, slot in self._holding(index).items():
            slot.arm()
            if position in outcome.changed:
                slot.poison()
        self._run(index)
        fingerprints = {
            position: self._slots[position].fingerprint() for position in outcome.fingerprints
        }
        overruns = [self._slots[position].overrun() for position in fingerprints]
        if overrun := next(filter(None, overruns), None):
            raise TrialFailedError(overrun.status, overrun.reason, spoils_worker=True)
        return fingerprints == outcome.fingerprints

    def sample(self, index: int, restored: Collection[int]) -> float:
        """Time one batch, and return the microseconds for a launch."""
        slots = self._holding(index)
        fresh = {position: slot for position, slot in slots.items() if position in restored}
        self._keep_spares(fresh)
        if index not in self._batches:
            self._batches[index] = self._prepared(index, fresh)
        return self._timed(*self._batches[index], slots, fresh)

    def copies(self, index: int, changed: Collection[int]) -> Copies:
        slots = self._holding(index)
        fetched = [slot for position, slot in slots.items() if position in changed]
        began = time.perf_counter()
        fetched_bytes = sum(chunk.nbytes for slot in fetched for chunk in slot.chunks())
        return Copies(
            to_device_bytes=sum(slot.contents.size_bytes for slot in slots.values()),
            to_device_us=sum(slot.upload_us for slot in slots.values()),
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
            slot = self._slots[position]
            # A CPU device's memory is the host's, where the file's cache is such a copy already.
            is_cached = self._device.is_cpu and isinstance(slot.contents, Stored)
            if not (is_zeros(slot.contents) or is_cached) and slot.stride_bytes <= self._room_bytes:
                slot.add_spare()
                self._spared.add(position)
                self._room_bytes -= slot.stride_bytes

    def _holding(self, index: int) -> dict[int, Slot]:
        buffers = _buffers(self._job.setups[index])
        for position, contents in buffers.items():
            self._slots[position].hold(contents)
        return {position: self._slots[position] for position in buffers}

    def _function(self, kernel: Kernel) -> Any:
        if id(kernel) not in self._functions:
            if self._job.handle is None:
                assert kernel.image is not None
                self._functions[id(kernel)] = self._session.load(kernel, kernel.image)
            else:
                self._functions[id(kernel)] = self._session.adopt(*self._job.handle)
        return self._functions[id(kernel)]

    def _call(self, index: int, replicas: Mapping[int, Buffer]) -> Call:
        setup = self._job.setups[index]
        arguments: list[Buffer | SharedMemory | bytes] = []
        for position, argument in enumerate(setup.arguments):
            if isinstance(argument, SameBuffer):
                arguments.append(arguments[argument.position])
            elif isinstance(argument, Generated | Stored):
                arguments.append(replicas.get(position) or self._slots[position].data)
            else:
                arguments.append(argument)
        framed = [
            parameter
            for argument, frame in zip(arguments, setup.frames or repeat(Frame()), strict=False)
            for parameter in (*frame.before, argument, *frame.after)
        ]
        return Call(
            function=self._function(setup.kernel),
            threads=setup.threads,
            blocks=setup.blocks,
            arguments=tuple(framed),
            dimensions=setup.dimensions,
            shared_bytes=setup.shared_bytes,
            cooperative=setup.cooperative,
        )

    def _run(self, index: int) -> float:
        duration_us = self._session.run(self._call(index, {}), lambda: self._watch(True))
        self._watch(False)
        return _positive(duration_us)

    def _prepared(self, index: int, fresh: dict[int, Slot]) -> tuple[Any, int]:
        """A batch, and its length. Launches share one length, so that timer errors cancel."""
        slots = self._holding(index)
        for slot in slots.values():
            slot.restore()
            slot.is_dirty = slot in fresh.values()
        single_us = self._run(index)
        replica_bytes = sum(slot.stride_bytes for slot in fresh.values())
        most = min(_MAX_BATCH, self._cache_bytes // _REPLICA_CACHE_SHARE // (replica_bytes or 1))
        one = self._call(index, {})
        if self._job.cold or most < 2:
            return self._session.prepare([one]), 1
        if self._batch_size is None:
            alone = self._session.prepare([one])
            fastest_us = min(self._timed(alone, 1, slots, fresh) for _ in range(2))
            self._batch_size = min(math.ceil(_SAMPLE_US / fastest_us), most)
        count = min(self._batch_size, math.ceil(_LONGEST_BATCH_US / single_us))
        if count == 1 or not fresh:
            return self._session.prepare([one] * count), count
        replicas = {position: slot.replicas(count, most) for position, slot in fresh.items()}
        calls = [
            self._call(index, {position: each[at] for position, each in replicas.items()})
            for at in range(count)
        ]
        return self._session.prepare(calls), count

    def _timed(
        self, batch: Any, count: int, slots: dict[int, Slot], fresh: dict[int, Slot]
    ) -> float:
        for slot in fresh.values():
            if not slot.restores_on_device:
                slot.restore()

        def before() -> None:
            for slot in fresh.values():
                slot.restore()
                if count > 1:
                    slot.restore_replicas(count)
                slot.is_dirty = count == 1
            if self._job.cold and self._flush is not None:
                self._session.clear(self._flush)
            elif fresh and sum(slot.capacity_bytes for slot in slots.values()) < self._cache_bytes:
                # Restoring has pushed the other buffers out of the cache.
                for slot in slots.values():
                    if count == 1 or slot not in fresh.values():
                        self._session.touch(slot.data)

        self._watch(True)
        duration_us = self._session.time(batch, before)
        self._watch(False)
        return _positive(duration_us) / count


def _buffers(setup: Setup) -> dict[int, Generated | Stored]:
    return {
        position: argument
        for position, argument in enumerate(setup.arguments)
        if isinstance(argument, Generated | Stored)
    }


def _positive(duration_us: float) -> float:
    if not duration_us > 0:
        raise TrialFailedError(
            "refused",
            "the driver took the launch but gave it a duration of zero, which is no timing: "
            "a simulated device does that",
        )
    return duration_us
