"""PyTorch: what `torch.cuda._compile_kernel` gives. It keeps its handle, but not its code."""

from collections.abc import Hashable
from typing import Any

from launchcfg.frameworks.device_objects import torch_runtime
from launchcfg.frameworks.handles import adapt_function
from launchcfg.frameworks.origin import Adapted
from launchcfg.frameworks.protocol import class_names, not_ready
from launchcfg.model.device import Device


def identity(given: Any) -> Hashable:
    names = class_names(given)
    if "_CudaModule" in names:
        raise not_ready("a PyTorch module of CUDA code is not one kernel", "kernel = module.name")
    if "_CudaKernel" not in names:
        raise not_ready(
            f"the PyTorch operator {given} is host code, which launches kernels from a library",
            'kernel = launchcfg.load("path/to/library.so", "name of the __global__ function")',
        )
    return int(given.func.value)


def adapt(given: Any, asked: Device | None) -> Adapted:
    kind: Any = "hipFunction" if torch_runtime() == "hip" else "CUfunction"
    return adapt_function(kind, given.func.value, owner=given)
