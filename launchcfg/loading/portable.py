"""A kernel whose build depends on the device."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

from launchcfg.catalog.compatibility import ip_version_of, kernel_fit, logged_vendor
from launchcfg.loading.device_lookup import DeviceLike, get_device
from launchcfg.model.caches import HasCaches
from launchcfg.model.code import Source
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.model.kernel import Kernel

_EXAMPLE_DEVICES: dict[str | None, str] = {
    "cuda": "'h100' or 'sm_89'",
    "hip": "'MI300X' or 'gfx1100'",
    "spirv": "'Arc B580' or 'xe-hpc'",
}
_VENDORS_GPU = {"amd": "an AMD GPU", "nvidia": "an NVIDIA GPU", None: "an unknown target"}


@dataclass(frozen=True, repr=False)
class PortableKernel(HasCaches):
    """One function, built for several targets or not compiled yet. Every call takes it."""

    name: str | None
    builds: tuple[Kernel, ...] = ()
    sources: tuple[Source, ...] = ()
    """Private: what can be compiled for a device that has no build."""

    @property
    def targets(self) -> tuple[str, ...]:
        """The architectures that it has been built for."""
        return tuple(dict.fromkeys(build.target for build in self.builds if build.target))

    def for_device(self, device: DeviceLike) -> Kernel:
        """The build that the device's runtime would pick, compiled now if there is none."""
        found = get_device(device)
        chosen: dict[Device, Kernel] = self._caches.builds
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


def forms_of(kernel: Kernel | PortableKernel) -> tuple[Kernel | Source, ...]:
    """Its builds, and then what can be compiled."""
    return (*((kernel,) if isinstance(kernel, Kernel) else kernel.builds), *kernel.sources)


def runs_on(form: Kernel | Source, device: Device) -> bool:
    """Whether the device takes this build, or this source can be compiled for it."""
    if isinstance(form, Kernel):
        return kernel_fit(form, device) is not None

    from launchcfg.loading.from_source import source_for

    return source_for([form], device) is not None


def with_flags(
    kernel: Kernel | PortableKernel, flags: Sequence[str], label: str = "the kernel"
) -> Kernel | PortableKernel:
    """With more compiler flags for its source."""
    if not flags:
        return kernel
    if isinstance(kernel, Kernel) or not kernel.sources:
        raise compiled_already(label)
    return replace(kernel, sources=tuple(source.with_flags(flags) for source in kernel.sources))


def compiled_already(label: str) -> InputError:
    return InputError(f"{label} is compiled already, so -D, -I and other flags cannot apply")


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
    own = device.target or device.unlisted_target
    runs = (
        ":".join(filter(None, (own, ip_version_of(device), *device.features)))
        if own
        else "OpenCL source"
    )
    return InputError(
        f"{name or 'the kernel'} is built for {', '.join(built_for)}, but {device.name} runs "
        f"{runs}: name another device, or rebuild the kernel"
    )
