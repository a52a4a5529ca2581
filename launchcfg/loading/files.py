"""`kernels` and `load`."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from types import ModuleType
from typing import NamedTuple

from launchcfg.binaries.contents import Contents, Place
from launchcfg.binaries.reading import Readable, read_contents
from launchcfg.binaries.sources import entry_names
from launchcfg.catalog.compatibility import fit
from launchcfg.frameworks.modules import code_of
from launchcfg.loading.by_name import (
    KernelRequest,
    forms_by_name,
    grouped_by_container,
    one_function,
)
from launchcfg.loading.device_lookup import DeviceLike, get_device
from launchcfg.loading.portable import PortableKernel, devices_for, mismatch, runs_on
from launchcfg.model.code import Source
from launchcfg.model.device import Device
from launchcfg.model.errors import DeviceUnavailableError, InputError, LaunchcfgWarning
from launchcfg.model.kernel import Kernel

_MAX_WARNINGS = 10


def kernels(source: Readable | ModuleType, *, device: DeviceLike | None = None) -> list[Kernel]:
    """Every kernel build in a file, a folder, bytes or an extension module.

    With `device`, only those that it would run are listed.
    Source, PTX and SPIR-V need a device, and are compiled for it. A damaged entry of a container
    gives a `LaunchcfgWarning`, and the rest are still listed.
    """
    chosen = None if device is None else get_device(device)
    found, problems, _ = list_builds(code_of(source), chosen)
    _warn(problems)
    return found


def load(
    source: Readable | ModuleType, name: str | None = None, *, device: DeviceLike | None = None
) -> Kernel | PortableKernel:
    """The kernel of that mangled, demangled or bare name, which a file of one kernel does not need.

    Where different functions share a name, `"name#2"` is the second. The result is a `Kernel` if
    there is one build or `device` picks one, and otherwise a `PortableKernel`. It holds its own
    copy of the code.
    """
    code: Readable = code_of(source)
    request = KernelRequest(name)
    chosen = None if device is None else get_device(device)
    targets = _Targets(chosen)
    contents = read_contents(
        code, wants_target=targets.filter(), wants_name=request.wants, keep_images=chosen is None
    )
    if contents.sources and entry_names(contents.sources[0]) is None:
        portable = PortableKernel(name, (), tuple(contents.sources))
    else:
        by_name = forms_by_name(contents, lambda form: not chosen or runs_on(form, chosen))
        try:
            if not by_name and chosen is not None:
                _refuse_device(code, request, chosen, contents, targets)
            mangled = request.choose(by_name, contents.label)
        except InputError as error:
            raise _with_damage(error, contents) from None
        forms = one_function(mangled, by_name[mangled], request.repeat)
        portable = PortableKernel(
            mangled,
            tuple(form for form in forms if isinstance(form, Kernel)),
            tuple(form for form in forms if isinstance(form, Source)),
        )
    _warn(contents.problems)

    if chosen is not None:
        return _detached(portable.for_device(chosen))
    builds = [_detached(build) for build in portable.builds]
    return replace(builds[0], sources=portable.sources) if len(builds) == 1 else portable


class Builds(NamedTuple):
    found: list[Kernel]
    problems: list[str]
    left_out: dict[str, str]
    """If asked for: the wanted names that are not among those found, and where each one is."""


def list_builds(
    source: Readable,
    device: Device | None,
    wants_name: Callable[[str], bool] | None = None,
    *,
    name_left_out: bool = False,
) -> Builds:
    """What `kernels` lists, of the wanted mangled names, and the problems met on the way."""
    targets = _Targets(device)
    contents = read_contents(
        source,
        wants_target=targets.filter(),
        wants_name=wants_name,
        spare_ptx=False,
        name_left_out=name_left_out,
    )
    if device is None:
        found = contents.kernels
        if uncompiled := _unserved_sources(contents):
            if not found:
                raise InputError(_needs_device(uncompiled))
            contents.problems.append(_needs_device(uncompiled))
        left_out = contents.left_out
    else:
        found = _preferred_builds(contents, device)
        found += _compiled_builds(contents, device, can_do_without=bool(found))
        if not found and (contents.kernels or contents.sources or targets.none_fit):
            error = mismatch(contents.label, targets.all_forms(contents), device)
            raise _with_damage(error, contents)
        if not found and contents.problems:
            raise InputError(contents.problems[0])
        left_out = _places_by_name(contents) if name_left_out else {}
    found = [kernel for kernel in found if wants_name is None or wants_name(kernel.name or "")]
    for kernel in found:
        left_out.pop(kernel.name or "", None)
    return Builds(found, contents.problems, left_out)


def _places_by_name(contents: Contents) -> dict[str, str]:
    """Every name that was met. A build that was read may still be refused, for its settings."""
    places = {
        name: f"uncompiled code for {source.target or 'other GPUs'}"
        for source in contents.sources
        for name in entry_names(source) or ()
    }
    for kernel in contents.kernels:
        target = ":".join((kernel.target or "another vendor's GPUs", *kernel.features))
        places[kernel.name or ""] = f"a build for {target}"
    return places | contents.left_out


class _Targets:
    """Tells a reader which targets a device runs, and remembers them for the error message."""

    def __init__(self, device: Device | None) -> None:
        self._device = device
        self._fits: dict[str, bool] = {}

    def filter(self) -> Callable[[str], bool] | None:
        return None if self._device is None else self._wants

    def _wants(self, target: str) -> bool:
        if target not in self._fits:
            assert self._device is not None
            self._fits[target] = runs_on(Kernel(target=target), self._device)
        return self._fits[target]

    @property
    def none_fit(self) -> bool:
        return bool(self._fits) and not any(self._fits.values())

    def refused(self) -> list[Kernel]:
        return [Kernel(target=target) for target, fits in self._fits.items() if not fits]

    def all_forms(self, contents: Contents) -> tuple[Kernel | Source, ...]:
        # A log that names no architecture is asked about those that it could be for.
        is_known = all(kernel.target for kernel in contents.kernels)
        return (*contents.kernels, *(self.refused() if is_known else ()), *contents.sources)


def _refuse_device(
    source: Readable, request: KernelRequest, device: Device, contents: Contents, targets: _Targets
) -> None:
    """Raise if the kernel is there, but not for this device. Otherwise the name is wrong."""
    if targets.none_fit or contents.kernels or contents.sources:
        # Where every module was passed over, nothing says that the name is among them.
        name = request.name if contents.kernels else None
        raise mismatch(name or contents.label, targets.all_forms(contents), device)
    if targets.refused():
        elsewhere = read_contents(source, wants_name=request.wants, spare_ptx=False).kernels
        if elsewhere:
            raise mismatch(request.name or contents.label, tuple(elsewhere), device)


def _preferred_builds(contents: Contents, device: Device) -> list[Kernel]:
    """Of each container's builds of a name, the one that the runtime would load."""
    ranks = {
        build: fit(*build, device)
        for build in {(kernel.target, kernel.features) for kernel in contents.kernels}
    }
    ranked = [
        ((place.container, kernel.name), rank, kernel)
        for kernel, place in zip(contents.kernels, contents.kernel_places, strict=True)
        if (rank := ranks[kernel.target, kernel.features]) is not None
        and (kernel.target is not None or runs_on(kernel, device))
    ]
    best = {key: rank for key, rank, _ in sorted(ranked, key=lambda each: each[1])}
    return [kernel for key, rank, kernel in ranked if rank == best[key]]


def _unserved_sources(contents: Contents) -> list[tuple[Place, Source]]:
    """What lies loose beside its own builds, as in an Intel fat archive, is only their fallback."""
    built = {
        kernel.name
        for kernel, place in zip(contents.kernels, contents.kernel_places, strict=True)
        if place.container is None
    }
    return [
        (place, source)
        for place, source in zip(contents.source_places, contents.sources, strict=True)
        if place.container is not None or not built.issuperset(entry_names(source) or [None])
    ]


def _compiled_builds(contents: Contents, device: Device, *, can_do_without: bool) -> list[Kernel]:
    if not contents.sources:
        return []
    from launchcfg.loading.from_source import build_kernels, source_for

    found: list[Kernel] = []
    for group in grouped_by_container(_unserved_sources(contents)):
        source = source_for([each for _, each in group], device)
        if source is None:
            continue
        try:
            found += build_kernels(source, device)
        except (InputError, DeviceUnavailableError) as error:
            if not (can_do_without or found):
                raise
            contents.problems.append(f"{group[0][0].label}: {error}")
    return found


def _with_damage(error: InputError, contents: Contents) -> InputError:
    """What was asked for may be in the part that could not be read."""
    if not contents.problems:
        return error
    return InputError(f"{error}\nPart of it could not be read: {contents.problems[0]}")


def _needs_device(uncompiled: list[tuple[Place, Source]]) -> str:
    place, source = uncompiled[0]
    form = {"ptx": "PTX", "spirv": "SPIR-V"}.get(source.language, "source")
    more = f" (and {len(uncompiled) - 1} more)" if len(uncompiled) > 1 else ""
    return (
        f"{place.label}{more} is {form}, which has no register counts until it is compiled: name a "
        f"device, such as {devices_for(source)}"
    )


def _detached(kernel: Kernel) -> Kernel:
    """Fetch its code now, so that it outlives the file."""
    if kernel.image is not None:
        kernel.image.read()
    return kernel


def _warn(problems: list[str]) -> None:
    unshown = len(problems) - _MAX_WARNINGS
    more = [f"{unshown:,} more entries could not be read"] if unshown > 0 else []
    for problem in problems[:_MAX_WARNINGS] + more:
        warnings.warn(problem, LaunchcfgWarning, stacklevel=3)
