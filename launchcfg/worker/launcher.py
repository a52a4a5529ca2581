"""Launches a job on one device, and looks at what each launch left. It runs in the worker."""

import time
from collections.abc import Callable, Collection, Mapping
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from launchcfg.arguments.launch_arguments import View
from launchcfg.arguments.values import Contents, FileArray, write_chunks
from launchcfg.model.code import Source
from launchcfg.model.device import Device
from launchcfg.model.kernel import Kernel
from launchcfg.runtimes.attached import runtime_named, split_address
from launchcfg.runtimes.protocol import SharedMemory
from launchcfg.worker.batch_timer import BatchTimer
from launchcfg.worker.buffer_comparison import (
    Reference,
    Total,
    difference,
    is_mostly_finite,
    total_of,
)
from launchcfg.worker.job_memory import Buffers, JobMemory
from launchcfg.worker.messages import CheckedLaunch, Copies, Job, LaunchSpec, Restoring


class Launcher:
    """`Worker.call` runs its methods, and the functions that take it first."""

    def __init__(
        self, device: Device, watch: Callable[[bool], None], handle: tuple[str, int] | None = None
    ) -> None:
        """`watch` is told when a launch starts and when it ends. `handle` is as for `JobMemory`."""
        assert device.address is not None
        runtime, index = split_address(device.address)
        self.session = runtime_named(runtime).open_session(index)
        self.memory = JobMemory(self.session, device, handle)
        self.timer = BatchTimer(self.session, self.memory, watch)
        self.specs: list[LaunchSpec] = []
        self._device = device
        self._buffers: Buffers = {}
        self._views: Mapping[str, View] = {}

    def build(self, source: Source) -> list[Kernel]:
        """With an OpenCL driver."""
        from launchcfg.runtimes.opencl_programs import build_kernels
        from launchcfg.runtimes.opencl_type_sizes import with_value_sizes

        return with_value_sizes(build_kernels(source, self._device), source, self._device)

    def assign(self, job: Job) -> None:
        """Make room for a job, in place of the last one, and load its first kernel."""
        self.specs = []
        self.memory.forget_code()
        self.timer.reset(cold=job.cold)
        self.extend(job.specs)
        self.memory.function(job.specs[0].kernel)

    def extend(self, specs: tuple[LaunchSpec, ...]) -> None:
        """Add launches to the job. The buffers stay, unless one must grow."""
        if self.memory.make_room([*self.specs, *specs], self.timer.flush_bytes):
            self.timer.forget_batches()
        self.specs += specs

    def check(self, index: int) -> CheckedLaunch:
        """Launch once on fresh buffers, and leave the results there to be looked at."""
        self.arm(index)
        return self.launch_armed(index)

    def arm(self, index: int) -> Buffers:
        spec = self.specs[index]
        self._buffers, self._views = self.memory.holding(spec), spec.arguments.views
        for buffer in self._buffers.values():
            buffer.arm()
        return self._buffers

    def launch_armed(self, index: int) -> CheckedLaunch:
        spec = self.specs[index]
        takes_shared = any(isinstance(each, SharedMemory) for each in spec.arguments.parameters)
        if spec.kernel.shared_bytes != 0 or spec.shared_bytes or takes_shared:
            # Or a block that reads what it never wrote finds zeros, or the last launch's values.
            self.session.dirty_shared_memory()
        first_us = self.timer.run(spec)
        fingerprints = {name: buffer.fingerprint() for name, buffer in self._buffers.items()}
        changed = {name: buffer for name, buffer in self._buffers.items() if buffer.is_dirty}
        self.memory.keep_spares(changed.values())
        overruns = [overrun for buffer in self._buffers.values() if (overrun := buffer.overrun())]
        if overruns:
            raise max(overruns, key=lambda overrun: overrun.spoils_worker)
        return CheckedLaunch(first_us, fingerprints, frozenset(changed))

    def compare(self, references: Mapping[str, Reference], tolerance: float | None) -> str | None:
        """How the last checked launch's results differ from the references, by the views' names."""
        for name, reference in references.items():
            view = self._views[name]
            buffer = self._buffers[view.allocation]
            initial = cache(partial(_initial_values, view, buffer.contents))
            if found := difference(buffer.chunks(view), view.dtype, reference, tolerance, initial):
                return f"in {name}, {found}"
        return None

    def save(self, name: str, path: str) -> FileArray:
        view = self._views[name]
        write_chunks(path, self._buffers[view.allocation].chunks(view))
        return FileArray(view.dtype, view.shape, view.order, path)

    def total(self, name: str) -> Total:
        view = self._views[name]
        return total_of(self._buffers[view.allocation].chunks(view))

    def wrote_finite_values(self, name: str) -> bool:
        """Whether most of the elements that the last launch changed in an allocation are finite."""
        buffer = self._buffers[self._views[name].allocation]
        return is_mostly_finite(buffer.chunks(), buffer.contents.chunks())

    def written_length(self, name: str, most: int) -> int | None:
        """One past the last element that the last launch changed, or `None` if over `most`."""
        buffer = self._buffers[name]
        reached = start = 0
        for now, before in zip(buffer.chunks(), buffer.contents.chunks(), strict=True):
            if (changed := now != before).any():
                reached = start + len(now) - int(np.argmax(changed[::-1]))
            if reached > most:
                return None
            start += len(now)
        return reached

    def time_batch(self, index: int, restoring: Restoring) -> float:
        """The microseconds for one launch."""
        return self.timer.sample(index, self.specs[index], restoring)

    def copies(self, index: int, changed: Collection[str]) -> Copies:
        buffers = self.memory.holding(self.specs[index])
        fetched = [buffer for name, buffer in buffers.items() if name in changed]
        began = time.perf_counter()
        fetched_bytes = sum(chunk.nbytes for buffer in fetched for chunk in buffer.chunks())
        return Copies(
            to_device_bytes=sum(buffer.contents.size_bytes for buffer in buffers.values()),
            to_device_us=sum(buffer.upload_us for buffer in buffers.values()),
            to_host_bytes=fetched_bytes,
            to_host_us=(time.perf_counter() - began) * 1e6 if fetched_bytes else 0.0,
        )

    def cache_bytes(self) -> int:
        return self.memory.cache.most_bytes


def _initial_values(view: View, contents: Contents) -> NDArray[Any]:
    return view.within(contents.array()).ravel("K")
