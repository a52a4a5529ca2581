"""A buffer argument on the device: its guard zones, and ways to put its contents back."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from launchcfg.arguments.values import Contents, bytes_of, chunk_counts, is_zeros
from launchcfg.model.integers import round_up
from launchcfg.runtimes.protocol import Buffer, Session
from launchcfg.worker.messages import TrialFailedError

# What every runtime accepts as the start of a buffer.
ALIGNMENT_BYTES = 4096

_MIN_GUARD_BYTES = 1 << 18
_MAX_GUARD_BYTES = 1 << 22

# Near 1.0 as a float, so that arithmetic on it shows. It differs between buffers, or a copy that
# runs past both ends would leave the guard as it was.
_GUARD_WORD = 0x3F81_A5C3
_SIGN_AND_PARITY = 0x8000_0001
_GUARD_WORD_STEP = 0x0001_0307


def guard_bytes(capacity_bytes: int) -> int:
    """A 2-D block can overrun by many rows, so larger buffers get more."""
    wanted = round_up(capacity_bytes // 4, ALIGNMENT_BYTES)
    return min(max(wanted, _MIN_GUARD_BYTES), _MAX_GUARD_BYTES)


def allocation_bytes(capacity_bytes: int) -> int:
    return round_up(capacity_bytes, ALIGNMENT_BYTES) + 2 * guard_bytes(capacity_bytes)


class GuardedBuffer:
    """Room for the largest contents that any launch gives one parameter."""

    def __init__(self, session: Session, position: int, capacity_bytes: int) -> None:
        self._session = session
        self._position = position
        self.capacity_bytes = capacity_bytes
        self.stride_bytes = round_up(capacity_bytes or 1, ALIGNMENT_BYTES)
        self._guard_bytes = guard_bytes(capacity_bytes)
        self._allocation = session.allocate(allocation_bytes(capacity_bytes))
        self._guard_prints: list[int] | None = None
        self._initial_print = 0
        self._contents: Contents | None = None
        self._spare: Buffer | None = None
        self._spare_is_filled = False
        self._replicas: Buffer | None = None
        self.is_dirty = False
        self.upload_us = 0.0

    @property
    def contents(self) -> Contents:
        assert self._contents is not None
        return self._contents

    @property
    def data(self) -> Buffer:
        return self._allocation.part(self._guard_bytes, self.contents.size_bytes)

    @property
    def restores_on_device(self) -> bool:
        return is_zeros(self.contents) or self._spare_is_filled

    def hold(self, contents: Contents) -> None:
        """Take on these contents, unless it has them already, changed or not."""
        if contents != self._contents:
            self._contents = contents
            self._guard_prints = None
            self._spare_is_filled = False
            self._upload()

    def add_spare(self) -> None:
        """Make room for a copy of the contents, which is faster to restore from than the host."""
        if self._spare is None:
            self._spare = self._session.allocate(self.stride_bytes)

    def restore(self) -> None:
        if not (self.is_dirty and self.contents.size_bytes):
            return
        if self.restores_on_device:
            self._reset(self.data)
            self.is_dirty = False
        else:
            self._upload()

    def arm(self) -> None:
        """Restore the contents and put up the guards, before a launch that is to be checked."""
        self.restore()
        if self._guard_prints is None:
            for guard in self._guards():
                self._session.write(guard, bytes_of(self._guard_pattern()))
            self._guard_prints = [self._session.fingerprint(guard) for guard in self._guards()]
            self._initial_print = self._session.fingerprint(self.data)
        self.is_dirty = True

    def fingerprint(self) -> int:
        """After that launch. It also learns whether the kernel changed anything here."""
        found = self._session.fingerprint(self.data)
        self.is_dirty = found != self._initial_print
        return found

    def overrun(self) -> TrialFailedError | None:
        """After that launch: what it wrote outside the buffer."""
        front, back = self._guards()
        if [self._session.fingerprint(guard) for guard in (front, back)] == self._guard_prints:
            return None
        self._guard_prints = None
        # Distances from the buffer, in bytes.
        before = self._guard_bytes - self._changed_bytes(front)
        after = self._changed_bytes(back) + 1
        reach = int(max(before.max(initial=0), after.max(initial=0)))
        # What went that far may have gone further, into memory that nothing checks.
        went_far = reach > self._guard_bytes // 2
        side = "past the end" if after.size else "before the start"
        amount = f"{'at least ' if went_far else ''}{round_up(reach, self.contents.dtype.itemsize)}"
        reason = f"it wrote {amount} bytes {side} of argument {self._position}"
        return TrialFailedError("out_of_bounds", reason, spoils_worker=went_far)

    def poison(self) -> None:
        """Fill a buffer of floats with a value that nothing was computed from."""
        seed = np.full(min(self.contents.count, ALIGNMENT_BYTES), 0.3183, self.contents.dtype)
        self._session.write(self.data.part(0, seed.nbytes), bytes_of(seed))
        self._repeat(self.data, seed.nbytes)

    def replicas(self, count: int, most: int) -> list[Buffer]:
        """Buffers for `count` launches that each need fresh contents, of `most` in all."""
        if self._replicas is None:
            self._replicas = self._session.allocate(most * self.stride_bytes + self._guard_bytes)
        size_bytes = self.contents.size_bytes
        return [self._replicas.part(at * self.stride_bytes, size_bytes) for at in range(count)]

    def restore_replicas(self, count: int) -> None:
        assert self._replicas is not None and not self.is_dirty
        region = self._replicas.part(0, count * self.stride_bytes)
        if is_zeros(self.contents):
            self._session.clear(region)
        elif self.contents.size_bytes:
            self._session.copy(region.part(0, self.contents.size_bytes), self.data)
            self._repeat(region, self.stride_bytes)

    def chunks(self) -> Iterator[NDArray[Any]]:
        """What the device holds now. Each chunk is valid until the next is asked for."""
        dtype = self.contents.dtype
        staging = None
        for start, length in chunk_counts(dtype, self.contents.count):
            staging = np.zeros(length, dtype) if staging is None else staging[:length]
            part = self.data.part(start * dtype.itemsize, staging.nbytes)
            self._session.read(part, bytes_of(staging))
            yield staging

    def release(self) -> None:
        for buffer in filter(None, (self._allocation, self._spare, self._replicas)):
            self._session.free(buffer)

    def _upload(self) -> None:
        self.upload_us, start = 0.0, 0
        for chunk in self.contents.chunks():
            began = time.perf_counter()
            self._session.write(self.data.part(start, chunk.nbytes), bytes_of(chunk))
            self.upload_us += (time.perf_counter() - began) * 1e6
            start += chunk.nbytes
        self.is_dirty = False
        if self._spare is not None and start:
            self._session.copy(self._spare.part(0, start), self.data)
            self._spare_is_filled = True

    def _reset(self, target: Buffer) -> None:
        if is_zeros(self.contents):
            self._session.clear(target)
        else:
            assert self._spare is not None
            self._session.copy(target, self._spare.part(0, target.size_bytes))

    def _repeat(self, region: Buffer, filled_bytes: int) -> None:
        """Fill a region with copies of its start, by doubling."""
        while 0 < filled_bytes < region.size_bytes:
            step = min(filled_bytes, region.size_bytes - filled_bytes)
            self._session.copy(region.part(filled_bytes, step), region.part(0, step))
            filled_bytes += step

    def _guards(self) -> tuple[Buffer, Buffer]:
        end = self._guard_bytes + self.contents.size_bytes
        return self._allocation.part(0, self._guard_bytes), self._allocation.part(
            end, self._guard_bytes
        )

    def _guard_pattern(self) -> NDArray[np.uint8]:
        word = _GUARD_WORD + self._position * _GUARD_WORD_STEP
        # Both signs, as floats and as doubles, and both parities: no clamp or mask leaves it alone.
        period = np.array([word, word ^ _SIGN_AND_PARITY, word ^ _SIGN_AND_PARITY, word], np.uint32)
        return np.tile(period, self._guard_bytes // period.nbytes).view(np.uint8)

    def _changed_bytes(self, guard: Buffer) -> NDArray[np.intp]:
        seen = np.empty(self._guard_bytes, np.uint8)
        self._session.read(guard, bytes_of(seen))
        return np.flatnonzero(seen != self._guard_pattern())
