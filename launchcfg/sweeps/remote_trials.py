"""One trial on an executor's worker, which opens its own device and builds for itself."""

import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.model.launch import Launch
from launchcfg.model.vendor_words import words_of
from launchcfg.sizing.options import Options
from launchcfg.sweeps.building import build_point
from launchcfg.sweeps.configuration_space import Point, Shape
from launchcfg.sweeps.measurement import Measurer
from launchcfg.sweeps.opening import opened_worker
from launchcfg.sweeps.preparation import prepare
from launchcfg.sweeps.request import Request
from launchcfg.sweeps.result import Trial, untried
from launchcfg.sweeps.summary import trial_at
from launchcfg.sweeps.variants import Builds


class RemoteTrial(NamedTuple):
    """As `Built`, with the trial in place of the configuration."""

    trial: Trial | None
    suitable: tuple[Shape, ...] | None
    compiles: bool


@dataclass(frozen=True)
class RemoteJob:
    request: Request
    options: Options
    device: Device
    """The sweep's own, which each worker's must be like."""
    reference: Point | None
    """With no `check`: a configuration whose results are right."""

    def run(self, point: Point, fastest_us: float) -> RemoteTrial:
        request = self.request
        with opened_worker(request, in_process=False) as worker:
            _check_alike(worker.device, self.device)
            builds = Builds(request, worker)
            *references, built = (
                build_point(_on(worker.device, each), request, builds, self.options)
                for each in filter(None, (self.reference, point))
            )
            own = built.configuration
            if own is None:
                return RemoteTrial(None, built.suitable, True)
            if own.refusal is not None:
                trial = untried(own.launch, dict(own.parameters), own.refusal)
                return RemoteTrial(trial, built.suitable, built.compiles)
            listed = [*filter(None, (each.configuration for each in references)), own]
            if listed[0].refusal:
                raise InputError(
                    f"a worker cannot build what this machine did: {listed[0].refusal}"
                )
            prepared = prepare(request, worker, builds, listed)
            method = dataclasses.replace(prepared.method, first_is_baseline=bool(references))
            measurer = Measurer(worker, prepared.arguments, method, lambda *_: None)
            *others, index = measurer.add(listed)
            if not all(map(measurer.check, others)):
                raise InputError("a configuration that passes on this machine fails on a worker")
            if measurer.check(index):
                measurer.screen(index, fastest_us)
            return RemoteTrial(trial_at(measurer.measurements(), index), built.suitable, True)


def _on(device: Device, point: Point) -> Point:
    return dataclasses.replace(
        point, launch=Launch(point.launch.threads, point.launch.blocks, 0, False, device)
    )


def _check_alike(device: Device, own: Device) -> None:
    if (device.name, device.target, device.units) != (own.name, own.target, own.units):
        raise InputError(
            f"a worker has {device.name} with {device.units} {words_of(device).unit}s, and this "
            f"machine {own.name} with {own.units}: times from unlike devices cannot be compared"
        )
