"""pyopencl: a `Kernel`, on the device that its program was built for."""

import dataclasses
import sys
from collections.abc import Hashable
from typing import Any

from launchcfg.frameworks.origin import Adapted, Origin
from launchcfg.frameworks.protocol import class_names, not_ready
from launchcfg.model.device import Device
from launchcfg.model.errors import DeviceUnavailableError
from launchcfg.runtimes.opencl_devices import device_of
from launchcfg.runtimes.opencl_programs import kernel_of


def identity(given: Any) -> Hashable:
    if "Kernel" not in class_names(given):
        raise not_ready(
            "a pyopencl Program is not one kernel",
            'kernel = pyopencl.Kernel(program.build(), "name")',
        )
    # `program.name` makes a new object at every use.
    return given.program.int_ptr, given.function_name


def adapt(given: Any, asked: Device | None) -> Adapted:
    cl = sys.modules["pyopencl"]
    program = given.program
    try:
        built = [
            (device_of(native), native)
            for native in program.get_info(cl.program_info.DEVICES)
            if program.get_build_info(native, cl.program_build_info.STATUS) == 0
        ]
        device, native = next((each for each in built if each[0] == asked), built[0])
        # The caller's own would count its `local` arguments as static shared memory.
        kernel = kernel_of(cl.Kernel(program, given.function_name), native)
    except cl.Error as error:
        raise DeviceUnavailableError(f"OpenCL cannot describe the kernel: {error}") from None
    return dataclasses.replace(kernel, origin=Origin("cl_kernel", given, device)), device
