"""The builds that a sweep launches: one, or with a block macro, one for each size."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any

from launchcfg.loading.from_source import build_kernel, build_kernels, source_for
from launchcfg.loading.portable import PortableKernel, runs_on
from launchcfg.loading.resolving import resolve
from launchcfg.model.code import Source
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.model.integers import extents
from launchcfg.model.kernel import Kernel
from launchcfg.worker.client import ProcessWorker, Worker

# A kernel with a block macro is compiled at one of these to learn what does not depend on it.
_TRIAL_BLOCKS = {1: (128, 64, 256, 32), 2: ((16, 16), (8, 8), (32, 32)), 3: ((4, 4, 4), (8, 8, 8))}


class Builds:
    def __init__(
        self, kernel: Kernel | PortableKernel, device: Device, worker: Worker, macros: Sequence[str]
    ) -> None:
        self._kernel = kernel
        self._device = device
        self._worker = worker
        self._macros = macros
        sources = kernel.sources if isinstance(kernel, PortableKernel) else ()
        self.source = source_for(sources, device)
        """The text that they come from, which may say what the parameters are."""

    @property
    def flags(self) -> tuple[str, ...]:
        """Those that the caller gave the compiler."""
        return self.source.options if self.source else ()

    def kernels_in(self, source: Source, device: Device) -> list[Kernel]:
        if device.runtime == "opencl" and isinstance(self._worker, ProcessWorker):
            return self._worker.build(source)
        return build_kernels(source, device)

    def only(self) -> Kernel:
        """The one that `suggest` would size."""
        kernel, device = self._kernel, self._device
        builds = kernel.builds if isinstance(kernel, PortableKernel) else ()
        is_built = any(runs_on(build, device) for build in builds)
        if self.source is None or is_built:
            return resolve(kernel, device)[0]
        return self._compiled(self.source)

    def for_block(self, threads: Any) -> Kernel:
        """Compiled with the macros set to a block's extents."""
        assert self.source is not None
        settings = zip(self._macros, extents(threads, "threads"), strict=True)
        flags = [f"-D{macro}={extent}" for macro, extent in dict(settings).items()]
        return self._compiled(self.source.with_flags(flags))

    def for_any_block(self, listed: Sequence[Any], dimensions: int) -> Kernel:
        """One build, less the limits that come from its block size, to choose the sizes by."""
        if self.source is None or self.source.language in ("ptx", "spirv"):
            raise InputError("a block macro needs source: this kernel is compiled already")
        are_names = all(re.fullmatch(r"[A-Za-z_]\w*", macro) for macro in self._macros)
        if len(self._macros) != dimensions or not are_names:
            raise InputError(
                f"n has {dimensions} dimension{'s' * (dimensions > 1)}, so name as many block "
                f"macros, not {','.join(self._macros)!r:.60}"
            )
        shapes = [each for each in listed if len(extents(each, "threads")) == dimensions]
        errors = []
        for threads in (*shapes, *_TRIAL_BLOCKS[dimensions]):
            try:
                kernel = self.for_block(threads)
            except InputError as error:
                errors.append(error)
            else:
                return dataclasses.replace(
                    kernel, max_threads=None, required_threads=None, shared_bytes=None
                )
        raise errors[0]

    def _compiled(self, source: Source) -> Kernel:
        return build_kernel(source, self._kernel.name, self._device, self.kernels_in)
