"""A kernel whose build depends on the device."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

from launchcfg.catalog.compatibility import kernel_fit, logged_vendor
from launchcfg.model.code import Source
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.model.kernel import Kernel

if TYPE_CHECKING:
    from launchcfg.loading.device_lookup import DeviceLike

_EXAMPLE_DEVICES: dict[str | None, str] = {
    "cuda": "'h100' or 'sm_89'",
    "hip": "'MI300X' or 'gfx1100'",
    "spirv": "'Arc B580' or 'xe-hpc'",
}
_VENDORS_GPU = {"amd": "an AMD GPU", "nvidia": "an NVIDIA GPU", None: "an unknown target"}


@dataclass(frozen=True, repr=False)
class PortableKernel:
    """One function, built for several targets or not compiled yet. Every call takes it."""

    name: str | None
    builds: tuple[Kernel, ...] = ()
    sources: tuple[Source, ...] = ()
    """Private: what can be compiled for a device that has no build."""

    @property
    def targets(self) -> tuple[str, ...]:
        """The architectures that it has been built for."""
        return tuple(dict.fromkeys(build.target for build in self.builds if build.target))

    def for_device(self, device: "DeviceLike") -> Kernel:
        """The build that the device's runtime would pick, compiled now if there is none."""
        from launchcfg.loading.device_lookup import get_device

        found = get_device(device)
        chosen: dict[Device, Kernel] = self.__dict__.setdefault("_chosen", {})
        if found not in chosen:
            chosen[found] = self._best_build(found) or self._compiled(found)
        return chosen[found]

    def _best_build(self, device: Device) -> Kernel | None:
        fits = [(kernel_fit(build, device), build) for build in self.builds]
        runnable = [(rank, build) for rank, build in fits if rank is not None]
        return max(runnable, key=lambda each: each[0])[1] if runnable else None

    def _compiled(self, device: Device) -> Kernel:
        from launchcfg.loading.from_source import build_kernel, source_for

        source = source_for(self.sources, device)
        if source is None:
            raise mismatch(self.name, (*self.builds, *self.sources), device)
        return build_kernel(source, self.name, device)

    def __repr__(self) -> str:
        forms = [*self.targets, *dict.fromkeys(source.language for source in self.sources)]
        return f"PortableKernel({self.name!r}, {', '.join(forms)})"

    def _repr_html_(self) -> str:
        from launchcfg.reports.notebook_tables import builds_html

        return builds_html(self.name, self.builds, self.sources)

    def __getstate__(self) -> dict[str, Any]:
        return {"name": self.name, "builds": self.builds, "sources": self.sources}


def devices_for(source: Source | None) -> str:
    """Names to offer in an error, of devices that the source compiles for."""
    if source is not None and source.target:
        return repr(source.target)
    return _EXAMPLE_DEVICES.get(
        source.language if source else None, "'h100', 'MI300X' or 'Arc B580'"
    )


def mismatch(name: str | None, forms: tuple[Kernel | Source, ...], device: Device) -> InputError:
    """The error for a kernel that has no form which the device can run."""
    if forms and all(isinstance(form, Source) for form in forms):
        from launchcfg.compilers.compiling import why_not_compilable

        return InputError(why_not_compilable(cast(Source, forms[0]), device))
    built_for = dict.fromkeys(
        ":".join((form.target or _VENDORS_GPU[logged_vendor(form)], *form.features))
        if isinstance(form, Kernel)
        else f"{form.target or 'any target'} ({form.language})"
        for form in forms
    )
    runs = ":".join((device.target, *device.features)) if device.target else "OpenCL source"
    return InputError(
        f"{name or 'the kernel'} is built for {', '.join(built_for)}, but {device.name} runs "
        f"{runs}: name another device, or rebuild the kernel"
    )
