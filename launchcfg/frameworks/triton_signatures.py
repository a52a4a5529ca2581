"""Which of a Triton function's arguments its binary takes, and what Triton adds to them."""

import re
from typing import Any

from launchcfg.frameworks.signatures import PythonParameter, Signature
from launchcfg.model.kernel import Kernel

_NUMBER = re.compile(r"(i|u|fp)(8|16|32|64)")
_KINDS = {"i": "int", "u": "uint", "fp": "float"}
_OTHER_NUMBERS = {
    "i1": "bool",
    "u1": "bool",
    "bf16": "bfloat16",
    "fp8e4nv": "float8_e4m3fn",
    "fp8e5": "float8_e5m2",
    "fp8e4b8": "float8_e4m3fnuz",
    "fp8e5b16": "float8_e5m2fnuz",
}

# Bytes for each program. Later releases pass more of these buffers, in this order.
_SCRATCH_SIZES = ("global_scratch_size", "profile_scratch_size")


def signature_of(compiled: Any, build: Kernel) -> Signature | None:
    """`None` for a kernel compiled from IR, or one that takes tuples or tensor descriptors."""
    source: Any = getattr(compiled, "src", None)
    if not hasattr(source, "fn") or build.parameters is None:
        return None
    parameters = []
    for position, name in enumerate(source.fn.arg_names):
        # Releases key these by a path of positions, by a position or by a name.
        keys = (position,), position, name
        constants = [source.constants[key] for key in keys if key in source.constants]
        kind = next((source.signature[key] for key in keys if key in source.signature), None)
        if constants:
            value = getattr(constants[0], "value", constants[0])
            parameter = PythonParameter(name=name, type_name="", is_constant=True, value=value)
        elif isinstance(kind, str) and (kind.startswith("*") or _element(kind)):
            element, is_buffer = _element(kind.lstrip("*k")), kind.startswith("*")
            parameter = PythonParameter(
                name=name, type_name=kind, element=element, is_buffer=is_buffer
            )
        else:
            return None
        parameters.append(parameter)
    added = len(build.parameters) - sum(not each.is_constant for each in parameters)
    if not 0 <= added <= len(_SCRATCH_SIZES):
        return None
    sizes = (getattr(compiled.metadata, field, 0) for field in _SCRATCH_SIZES[:added])
    appended = tuple(f"u8[{size}*blocks]:skip" if size else None for size in sizes)
    return Signature("triton", tuple(parameters), appended)


def _element(kind: str) -> str | None:
    if number := _NUMBER.fullmatch(kind):
        return _KINDS[number[1]] + number[2]
    return _OTHER_NUMBERS.get(kind)
