"""An allocation on the device: its guard zones, and ways to put its contents back."""

import struct
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from launchcfg.arguments.launch_arguments import POINTER_BYTES, Allocation, View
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
_GUARD_WORD_SPREAD = 0x003F_FFFE


def guard_bytes(capacity_bytes: int) -> int:
    """A 2-D block can overrun by many rows, so larger buffers get more."""
    wanted = round_up(capacity_bytes // 4, ALIGNMENT_BYTES)
    return min(max(wanted, _MIN_GUARD_BYTES), _MAX_GUARD_BYTES)


def allocation_bytes(capacity_bytes: int) -> int:
    return round_up(capacity_bytes, ALIGNMENT_BYTES) + 2 * guard_bytes(capacity_bytes)


class GuardedBuffer:
    """Room for the largest contents that any launch gives one allocation."""

    def __init__(
        self, session: Session, name: str, capacity_bytes: int, fixed: Buffer | None = None
    ) -> None:
        """`fixed` is memory that lies where it must, such as a variable. It gets no guard zones."""
        self._session = session
        self.name = name
        self.capacity_bytes = capacity_bytes
        self.stride_bytes = round_up(capacity_bytes or 1, ALIGNMENT_BYTES)
        self.is_fixed = fixed is not None
        self._guard_bytes = 0 if fixed else guard_bytes(capacity_bytes)
        self._memory = fixed or session.allocate(allocation_bytes(capacity_bytes))
        self._guard_prints: list[int] | None = None
        self._initial_print = 0
        self._allocation: Allocation | None = None
        self._addresses: Mapping[int, int] = {}
        self._spare: Buffer | None = None
        self._spare_is_filled = False
        self._replicas: Buffer | None = None
        self.is_dirty = False
        self.upload_us = 0.0

    @property
    def allocation(self) -> Allocation:
        assert self._allocation is not None
        return self._allocation

    @property
    def contents(self) -> Contents:
        return self.allocation.contents

    @property
    def data(self) -> Buffer:
        return self.start(self.contents.size_bytes)

    @property
    def has_spare(self) -> bool:
        return self._spare is not None

    @property
    def restores_on_device(self) -> bool:
        return self._is_zeros or self._spare_is_filled

    def start(self, size_bytes: int = 0) -> Buffer:
        """Where any contents begin."""
        return self._memory.part(self._guard_bytes, size_bytes)

    def hold(self, allocation: Allocation, addresses: Mapping[int, int]) -> None:
        """Take on these contents, unless it has them already, changed or not.

        `addresses` are those of its embedded pointers, by their offsets.
        """
        if (allocation, addresses) != (self._allocation, self._addresses):
            self._allocation, self._addresses = allocation, addresses
            self._guard_prints = None
            self._spare_is_filled = False
            self._upload()
            self._put_up_guards()

    def add_spare(self) -> None:
        """Make room for a copy of the contents, which is faster to restore from than the host."""
        self._spare = self._session.allocate(self.stride_bytes)

    def restore(self) -> None:
        if not (self.is_dirty and self.contents.size_bytes):
            return
        if self._is_zeros:
            self._session.clear(self.data)
        elif self._spare is not None and self._spare_is_filled:
            self._session.copy(self.data, self._spare.part(0, self.contents.size_bytes))
        else:
            self._upload()
        self.is_dirty = False

    def arm(self) -> None:
        """Restore the contents and the guards, before a launch that is to be checked."""
        self.restore()
        if self._guard_prints is None:
            self._put_up_guards()
        self.is_dirty = True

    def fingerprint(self) -> int:
        """After that launch. It also learns whether the kernel changed anything here."""
        found = self._session.fingerprint(self.data)
        self.is_dirty = found != self._initial_print
        return found

    def overrun(self) -> TrialFailedError | None:
        """After that launch: what it wrote outside the buffer."""
        if [self._session.fingerprint(guard) for guard in self._guards()] == self._guard_prints:
            return None
        self._guard_prints = None
        front, back = map(self._changed_bytes, self._guards(), self._guard_contents())
        # Distances from the buffer, in bytes.
        before, after = self._guard_bytes - front, back + 1
        reach = int(max(before.max(initial=0), after.max(initial=0)))
        # What went that far may have gone further, into memory that nothing checks.
        went_far = reach > self._guard_bytes // 2
        side = "past the end" if after.size else "before the start"
        amount = f"{'at least ' if went_far else ''}{round_up(reach, self.contents.dtype.itemsize)}"
        reason = f"it wrote {amount} bytes {side} of {self.name}"
        return TrialFailedError("out_of_bounds", reason, spoils_worker=went_far)

    def replicas(self, count: int, most: int) -> list[Buffer]:
        """Buffers for `count` launches that each need fresh contents, of `most` in all."""
        if self._replicas is None or self._replicas.size_bytes < most * self.stride_bytes:
            self._replicas = self._session.allocate(most * self.stride_bytes + self._guard_bytes)
        size_bytes = self.contents.size_bytes
        return [self._replicas.part(at * self.stride_bytes, size_bytes) for at in range(count)]

    def restore_replicas(self, count: int) -> None:
        assert self._replicas is not None and not self.is_dirty
        region = self._replicas.part(0, count * self.stride_bytes)
        if self._is_zeros:
            self._session.clear(region)
        elif self.contents.size_bytes:
            self._session.copy(region.part(0, self.contents.size_bytes), self.data)
            self.repeat_start(region, self.stride_bytes)

    def chunks(self, view: View | None = None) -> Iterator[NDArray[Any]]:
        """What the device holds now. Each chunk is valid until the next is asked for."""
        view = view or View.of(self.name, self.contents)
        staging = None
        for start, length in chunk_counts(view.dtype, view.count):
            staging = np.zeros(length, view.dtype) if staging is None else staging[:length]
            offset_bytes = view.start.offset_bytes + start * view.dtype.itemsize
            self._session.read(self.data.part(offset_bytes, staging.nbytes), bytes_of(staging))
            yield staging

    def write(self, chunks: Iterable[NDArray[Any]]) -> float:
        """Overwrite it from its start, and return the microseconds that the copies took."""
        copying_us, start = 0.0, 0
        for chunk in chunks:
            began = time.perf_counter()
            self._session.write(self.data.part(start, chunk.nbytes), bytes_of(chunk))
            copying_us += (time.perf_counter() - began) * 1e6
            start += chunk.nbytes
        self.is_dirty = True
        return copying_us

    def repeat_start(self, region: Buffer, filled_bytes: int) -> None:
        """Fill a region with copies of its start, by doubling."""
        while 0 < filled_bytes < region.size_bytes:
            step = min(filled_bytes, region.size_bytes - filled_bytes)
            self._session.copy(region.part(filled_bytes, step), region.part(0, step))
            filled_bytes += step

    def release(self) -> None:
        for buffer in (None if self.is_fixed else self._memory, self._spare, self._replicas):
            if buffer is not None:
                self._session.free(buffer)

    @property
    def _is_zeros(self) -> bool:
        return is_zeros(self.contents) and not self._addresses

    def _upload(self) -> None:
        self.upload_us = self.write(self.contents.chunks())
        for offset, address in self._addresses.items():
            word = memoryview(struct.pack("<Q", address))
            self._session.write(self.data.part(offset, POINTER_BYTES), word)
        self.is_dirty = False
        if self._spare is not None and self.contents.size_bytes:
            self._session.copy(self._spare.part(0, self.contents.size_bytes), self.data)
            self._spare_is_filled = True

    def _put_up_guards(self) -> None:
        for guard, contents in zip(self._guards(), self._guard_contents(), strict=False):
            self._session.write(guard, bytes_of(contents))
        self._guard_prints = [self._session.fingerprint(guard) for guard in self._guards()]
        self._initial_print = self._session.fingerprint(self.data)

    def _guards(self) -> list[Buffer]:
        starts = (0, self._guard_bytes + self.contents.size_bytes) if self._guard_bytes else ()
        return [self._memory.part(start, self._guard_bytes) for start in starts]

    def _guard_contents(self) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        word = _GUARD_WORD + (zlib.crc32(self.name.encode()) & _GUARD_WORD_SPREAD)
        # Both signs, as floats and as doubles, and both parities: no clamp or mask leaves it alone.
        period = np.array([word, word ^ _SIGN_AND_PARITY, word ^ _SIGN_AND_PARITY, word], np.uint32)
        front = np.tile(period, self._guard_bytes // period.nbytes).view(np.uint8)
        back = front.copy()
        if before := self.allocation.before:
            front[-before.count :] = before.array()[-len(front) :]
        if after := self.allocation.after:
            back[: after.count] = after.array()[: len(back)]
        return front, back

    def _changed_bytes(self, guard: Buffer, expected: NDArray[np.uint8]) -> NDArray[np.intp]:
        seen = np.empty(self._guard_bytes, np.uint8)
        self._session.read(guard, bytes_of(seen))
        return np.flatnonzero(seen != expected)
