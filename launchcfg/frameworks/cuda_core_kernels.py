"""cuda.core: the `Kernel` that `ObjectCode.get_kernel` gives."""

import gc
import operator
import sys
from collections.abc import Hashable
from ctypes import c_void_p
from itertools import compress, repeat
from typing import Any

from launchcfg.frameworks.handles import adapt_function, driver_in_use
from launchcfg.frameworks.origin import Adapted
from launchcfg.model.device import Device
from launchcfg.model.kernel import Kernel


def identity(given: Any) -> Hashable:
    # The handle became public in cuda.core 0.6.
    return int(given.handle if hasattr(given, "handle") else given._handle)


def adapt(given: Any, asked: Device | None) -> Adapted:
    handle: Any = identity(given)
    return adapt_function(
        "CUkernel", handle, owner=given, find_code=lambda kernel: _code_of(given, handle, kernel)
    )


def _code_of(given: Any, handle: int, reported: Kernel) -> Any:
    """A kernel keeps no link to its ObjectCode, so look among those that are still alive."""
    library = driver_in_use("cuda")[0].number("KernelGetLibrary", c_void_p(handle), kind=c_void_p)
    symbol = (reported.name or "").encode()
    for candidate in _instances(sys.modules[type(given).__module__].ObjectCode):
        if candidate.code_type not in ("cubin", "fatbin"):
            continue
        code = candidate.code
        # Reading `handle` loads the code, so first rule out the cubins that lack the kernel.
        if candidate.code_type == "cubin" and isinstance(code, bytes) and symbol not in code:
            continue
        try:
            if int(candidate.handle) == library:
                return code
        except Exception:  # Code for another GPU does not load, and is not the one.
            continue
    return None


def _instances(kind: type) -> list[Any]:
    # Not `isinstance`, which would wake every lazy proxy in the program.
    everything = gc.get_objects()
    return list(compress(everything, map(operator.is_, map(type, everything), repeat(kind))))
