"""A `Kernel` from source, PTX or SPIR-V, once the device is known."""

import dataclasses
from collections.abc import Callable, Iterable

from launchcfg.binaries.cache_files import with_cache_settings
from launchcfg.binaries.declarations import with_parameter_names, without_comments
from launchcfg.binaries.names import demangle
from launchcfg.binaries.reading import read_contents
from launchcfg.compilers.compiling import (
    INSTANCE_MARKER,
    Compiled,
    can_compile,
    compile_with_notes,
    with_instance,
    with_instance_marker,
)
from launchcfg.loading.by_name import KernelRequest
from launchcfg.model.code import Source
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.model.kernel import Kernel

Builder = Callable[[Source, Device], list[Kernel]]


def source_for(sources: Iterable[Source], device: Device) -> Source | None:
    """The one to compile for the device: of several PTX texts, the newest that it takes."""
    usable = [each for each in sources if _driver_builds(each, device) or can_compile(each, device)]
    return max(usable, key=_target_number, default=None)


def build_kernels(
    source: Source,
    device: Device,
    compile: Callable[[Source, Device], Compiled] = compile_with_notes,
) -> list[Kernel]:
    if _driver_builds(source, device):
        from launchcfg.runtimes import opencl_programs

        return opencl_programs.build_kernels(source, device)
    compiled = compile(source, device)
    built = read_contents(compiled.binary).kernels
    if source.language == "ptx" and source.path:
        built = with_cache_settings(built, source.path)
    if source.language in ("cuda", "hip"):
        text = without_comments(source)
        built = [with_parameter_names(kernel, text) for kernel in built]
    return [dataclasses.replace(kernel, notes=kernel.notes + compiled.notes) for kernel in built]


def build_instance(
    source: Source, name: str | None, device: Device, build: Builder = build_kernels
) -> list[Kernel]:
    """The source's kernels, with the template instance that `name` stands for if it is one."""
    extended = with_instance(source, name)
    try:
        return build(extended, device)
    except InputError:
        # A name without its namespace does not compile, but may fit an instance that is there.
        built = [] if extended is source else build(source, device)
        if not any(KernelRequest(name).wants(kernel.name or "") for kernel in built):
            raise
        return built


def build_kernel(
    source: Source, name: str | None, device: Device, build: Builder = build_kernels
) -> Kernel:
    built = build_instance(source, name, device, build)
    by_name = {kernel.name or "": kernel for kernel in built}
    is_instance = with_instance(source, name) is not source
    if name and is_instance and not any(map(KernelRequest(name).wants, by_name)):
        # It was compiled, under another spelling: `true` for 1, or with its default arguments.
        template = name.partition("<")[0].strip()
        instances = [*filter(KernelRequest(template).wants, by_name)]
        if len(instances) > 1:  # The source's own host code instantiates others.
            instances = _instances_meant(instances, source, name, device, build)
        name = instances[0] if len(instances) == 1 else template
    return by_name[KernelRequest(name).choose(by_name, source.path or "the source")]


def _instances_meant(
    symbols: list[str], source: Source, name: str, device: Device, build: Builder
) -> list[str]:
    marked = (kernel.name or "" for kernel in build(with_instance_marker(source, name), device))
    spelled = " ".join(demangle(symbol) for symbol in marked if INSTANCE_MARKER in symbol)
    return [symbol for symbol in symbols if f"&{demangle(symbol)}" in spelled]


def _driver_builds(source: Source, device: Device) -> bool:
    return source.language in ("opencl", "spirv") and device.runtime == "opencl"


def _target_number(source: Source) -> int:
    return int("".join(filter(str.isdigit, source.target or "")) or 0)
