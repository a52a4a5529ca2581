"""The stream that a launch goes to when its caller names none."""

import sys
from collections.abc import Callable
from typing import Any

from launchcfg.frameworks.device_objects import cupy_runtime, torch_runtime
from launchcfg.frameworks.protocol import packages_of

# Each gives 0, the default stream, unless the program uses its framework on this runtime.
_Finder = Callable[[str], int]


def _of_torch(runtime: str) -> int:
    torch = sys.modules.get("torch")
    if torch is None or not torch.cuda.is_initialized() or torch_runtime() != runtime:
        return 0
    return int(torch.cuda.current_stream().cuda_stream)


def _of_cupy(runtime: str) -> int:
    cupy = sys.modules.get("cupy")
    if cupy is None or cupy_runtime() != runtime:
        return 0
    return int(cupy.cuda.get_current_stream().ptr)


def _of_warp(runtime: str) -> int:
    device = sys.modules["warp"].get_device()
    return int(device.stream.cuda_stream or 0) if device.is_cuda else 0


_OWN_FINDERS: dict[str, tuple[_Finder, ...]] = {
    "cupy": (_of_cupy,),
    "cupyx": (_of_cupy,),
    "torch": (_of_torch,),
    "triton": (_of_torch,),
    "warp": (_of_warp,),
    # These have no current stream, and heed no other framework's.
    "numba": (),
    "numba_cuda_mlir": (),
    "pycuda": (),
}


def current_stream(kernel: Any, runtime: str) -> int:
    """The address of the calling thread's current stream in the kernel's framework.

    A file or a handle does not say who launches it, so any stream that the program has made
    current counts.
    """
    own = (_OWN_FINDERS[each] for each in packages_of(kernel) if each in _OWN_FINDERS)
    finders = next(own, (_of_torch, _of_cupy))
    return next(filter(None, (find(runtime) for find in finders)), 0)
