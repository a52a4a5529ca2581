"""OpenCL arguments as both of Intel's formats describe them."""

from typing import Literal

from launchcfg.model.kernel import Parameter

_OPAQUE_TYPES = ("image", "sampler_t", "queue_t", "pipe")


def described_parameter(name: str, address_space: str, typed: str) -> Parameter:
    """`typed` is the type with its size in bytes: `float*;8`.

    The driver lays the arguments out, in pieces and with gaps, so no offset is given.
    """
    type_name, _, size = typed.partition(";")
    kind: Literal["buffer", "value", "shared", "other"] = "value"
    if type_name.startswith(_OPAQUE_TYPES) and not type_name.endswith("*"):
        kind = "other"
    elif address_space == "__local":
        kind = "shared"
    elif address_space in ("__global", "__constant"):
        kind = "buffer" if type_name.endswith("*") or not type_name else "other"
    return Parameter(
        name=name or None,
        kind=kind,
        type_name=type_name or None,
        size_bytes=int(size) if size.isdecimal() and len(size) < 10 else None,
    )
