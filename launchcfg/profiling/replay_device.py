"""The worker in which a profile's launches are replayed. It starts on first need."""

import tempfile
from functools import cached_property
from typing import Self

from launchcfg.model.code import Source
from launchcfg.model.device import Device
from launchcfg.model.errors import DeviceUnavailableError
from launchcfg.model.kernel import Kernel
from launchcfg.worker.client import ProcessWorker

_LEAST_TIMEOUT_SECONDS = 5.0
_TIMEOUT_FACTOR = 20


class ReplayDevice:
    """An attached device like the one that the program used."""

    def __init__(self, runtime: str, traced: Device, longest_launch_us: float) -> None:
        self._runtime = runtime
        self._traced = traced
        self._timeout_seconds = _LEAST_TIMEOUT_SECONDS + _TIMEOUT_FACTOR * longest_launch_us / 1e6
        self._scratch = tempfile.TemporaryDirectory(prefix="launchcfg-")
        self._worker: ProcessWorker | None = None
        self.folder = self._scratch.name

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._worker is not None:
            self._worker.close()
        self._scratch.cleanup()

    @property
    def worker(self) -> ProcessWorker:
        """Raises `DeviceUnavailableError`, like `device`."""
        assert self.device and self._worker
        return self._worker

    @property
    def device(self) -> Device:
        if isinstance(self._opened, DeviceUnavailableError):
            raise self._opened
        return self._opened

    def build(self, source: Source) -> list[Kernel]:
        return self.worker.build(source)

    @cached_property
    def _opened(self) -> Device | DeviceUnavailableError:
        self._worker = ProcessWorker([self._runtime], self.folder, self._timeout_seconds)
        found, missing = self._worker.devices()
        alike = [each for each in found if each.name == self._traced.name]
        if not alike:
            attached = ", ".join(each.name for each in found)
            return DeviceUnavailableError(
                missing.get(self._runtime)
                or f"the program ran on {self._traced.name}, and only {attached} can be opened"
            )
        device = next((each for each in alike if each.address == self._traced.address), alike[0])
        self._worker.open(device, on_first_use=True)
        return device
