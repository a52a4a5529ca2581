"""Which attached device a sweep runs on."""

from collections.abc import Sequence
from typing import Any

from launchcfg.frameworks.origin import origin_of
from launchcfg.loading.device_lookup import DeviceLike, get_device, is_address
from launchcfg.loading.portable import forms_of, mismatch, runs_on, with_flags
from launchcfg.loading.resolving import as_kernel
from launchcfg.model.code import Source
from launchcfg.model.device import Device
from launchcfg.model.errors import DeviceUnavailableError, InputError
from launchcfg.model.kernel import Kernel
from launchcfg.model.vendor_words import words_of
from launchcfg.runtimes.attached import RUNTIMES, device_at, split_address
from launchcfg.runtimes.current import current_device

_RUNTIME_OF_FORM = {"cubin": "cuda", "cuda": "cuda", "ptx": "cuda", "hsaco": "hip", "hip": "hip"}
_STAND_INS = {"cuda": "h100", "hip": "MI300X", "opencl": "Arc B580"}


class NoMatchingDeviceError(DeviceUnavailableError):
    """No attached device runs the kernel."""

    reason = ""
    stand_in = ""
    """A device from the tables that `suggest` can answer for."""


class DeviceChoice:
    """The kernel that the caller gave, and what they said of the device."""

    def __init__(self, kernel: Any, device: DeviceLike | None, flags: Sequence[str]) -> None:
        self._named: Device | None = None
        self._address: str | None = None
        if isinstance(device, str) and is_address(device):
            self._address = "{}:{}".format(*split_address(device))
        elif device is not None:
            self._named = get_device(device)
            self._address = self._named.address
        found, own_device = as_kernel(kernel)
        if own_device is not None and device is None:
            self._address = own_device.address
        self.kernel = with_flags(found, flags)
        self._forms = forms_of(self.kernel)

    @property
    def runtimes(self) -> list[str]:
        """Those that could run it. Starting any other driver would only cost time."""
        if self._address is not None:
            return [split_address(self._address)[0]]
        wanted = {_runtime_of(form) for form in self._forms}
        return [runtime for runtime in RUNTIMES if runtime in wanted]

    @property
    def is_spirv(self) -> bool:
        return all(isinstance(form, Source) and form.language == "spirv" for form in self._forms)

    def choose(self, attached: list[Device], missing: dict[str, str]) -> Device:
        if self._address is not None:
            try:
                device = device_at(self._address, attached, missing)
            except DeviceUnavailableError as error:
                raise self.no_device(str(error)) from None
            self._check_same(device)
            if not self._runs_on(device):
                raise self.no_device(self._why_not(device))
            return device
        current = current_device()
        usable = [each for each in attached if self._is_named(each) and self._runs_on(each)]
        if self.is_spirv:
            # NVIDIA's and AMD's OpenCL drivers do not take it.
            usable.sort(key=lambda each: each.vendor in ("nvidia", "amd"))
        if usable:
            return next((each for each in usable if each == current), usable[0])
        reasons = [f"{runtime}: {reason}" for runtime, reason in missing.items()]
        reasons += [f"{device.address}: {self._why_not(device)}" for device in attached]
        raise self.no_device("\n  ".join(["no attached device can run the kernel", *reasons]))

    def _is_named(self, device: Device) -> bool:
        named = self._named
        if named is None:
            return True
        return named.target == device.target and (
            named.units_assumed or named.units == device.units
        )

    def _runs_on(self, device: Device) -> bool:
        def is_loaded(form: Kernel | Source) -> bool:
            # AMD's OpenCL loads the same code objects as HIP.
            is_hsaco = isinstance(form, Kernel) and _runtime_of(form) == "hip"
            return _runtime_of(form) == device.runtime or (is_hsaco and device.runtime == "opencl")

        return any(is_loaded(form) and runs_on(form, device) for form in self._forms)

    def _why_not(self, device: Device) -> str:
        if self._named is not None and not self._is_named(device):
            named = self._named
            if named.target != device.target:
                return f"{device.name} is not {named.name}"
            return (
                f"{device.name} has {device.units} {words_of(device).unit}s and {named.name} has "
                f"{named.units}, so it is a partition or another product: "
                f"name it as {device.address}"
            )
        needed = dict.fromkeys(map(_runtime_of, self._forms))
        if device.runtime not in needed:
            return f"the kernel runs through {' or '.join(needed)}, not on {device.address}"
        return str(mismatch(self.kernel.name, self._forms, device))

    def _check_same(self, device: Device) -> None:
        if self._named is not None and self._named.name != device.name:
            raise DeviceUnavailableError(
                f"{device.address} is {self._named.name} here and {device.name} in a new process: "
                "was a *_VISIBLE_DEVICES variable changed after the driver started?"
            )

    def no_device(self, reason: str) -> NoMatchingDeviceError:
        forms = self._forms
        targets = [form.target for form in forms if isinstance(form, Kernel) and form.target]
        stand_in = next(iter(targets), _STAND_INS[_runtime_of(forms[0])])
        if self._named is not None and self._named.address is None:
            stand_in = self._named.name
        error = NoMatchingDeviceError(
            f"{reason}\nThis needs no device: suggest(kernel, n, device={stand_in!r})"
        )
        error.reason, error.stand_in = reason, stand_in
        return error


def _runtime_of(form: Kernel | Source) -> str:
    if isinstance(form, Source):
        return _RUNTIME_OF_FORM.get(form.language, "opencl")
    if form.image is not None:
        takes_local = any(parameter.kind == "shared" for parameter in form.parameters or ())
        return "opencl" if takes_local else _RUNTIME_OF_FORM.get(form.image.format, "opencl")
    origin = origin_of(form)
    if origin is not None and origin.kind == "cl_kernel":
        raise InputError(f"{form.name} was linked or loaded from a binary: sweep its source")
    if origin is None:
        raise InputError(
            f"{form.name or 'the kernel'} has figures but no one function to launch: sweep its "
            "source, its binary or a single build of it"
        )
    return str(origin.device.runtime)
