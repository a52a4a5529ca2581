"""The sizes of a source's own types, which OpenCL has no query for.

PoCL takes a struct argument of any size, and reads past one that is too short.
"""

import dataclasses
import re

from launchcfg.model.code import Source
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.model.kernel import Kernel, Parameter
from launchcfg.runtimes.opencl_programs import build_kernels

_BUILT_IN = re.compile(r"(u|unsigned )?(char|short|int|long|half|float|double)\d*")

# A required block is the one constant of a kernel that a driver gives back with no launch.
_PROBE = "\n__kernel __attribute__((reqd_work_group_size(sizeof({}), 1, 1))) void {}(void) {{}}\n"


def with_value_sizes(kernels: list[Kernel], source: Source, device: Device) -> list[Kernel]:
    """Fill in `size_bytes` for structs and typedefs, at the cost of one more build."""
    types = {
        parameter.type_name
        for kernel in kernels
        for parameter in kernel.parameters or ()
        if _is_unsized(parameter)
    }
    if not types or source.language != "opencl":
        return kernels
    probes = {f"launchcfg_size_{number}": name for number, name in enumerate(types)}
    text = "".join(_PROBE.format(name, probe) for probe, name in probes.items())
    try:
        built = build_kernels(
            dataclasses.replace(source, content=source.content + text.encode()), device
        )
    except InputError:
        return kernels
    sizes = {
        probes[kernel.name]: kernel.required_threads[0]
        for kernel in built
        if kernel.name in probes and kernel.required_threads
    }

    def sized(parameter: Parameter) -> Parameter:
        if not _is_unsized(parameter):
            return parameter
        return dataclasses.replace(parameter, size_bytes=sizes.get(parameter.type_name))

    return [
        dataclasses.replace(kernel, parameters=tuple(map(sized, kernel.parameters or ())))
        for kernel in kernels
    ]


def _is_unsized(parameter: Parameter) -> bool:
    is_own_type = parameter.type_name and not _BUILT_IN.fullmatch(parameter.type_name)
    return bool(is_own_type and parameter.kind == "value" and parameter.size_bytes is None)
