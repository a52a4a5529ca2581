"""What a kernel's parameters are, from type names, the mangled name, PTX or source text."""

import dataclasses
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from launchcfg.arguments.number_types import dtype_named
from launchcfg.binaries.declarations import declarations, without_comments
from launchcfg.binaries.names import parameter_types
from launchcfg.model.code import Source
from launchcfg.model.kernel import Kernel, Parameter

_C_TYPES = {
    **dict.fromkeys(("char", "signed char"), "i8"),
    **dict.fromkeys(("uchar", "unsigned char", "bool"), "u8"),
    "short": "i16",
    **dict.fromkeys(("ushort", "unsigned short"), "u16"),
    "int": "i32",
    **dict.fromkeys(("uint", "unsigned int", "unsigned"), "u32"),
    **dict.fromkeys(("long", "long long", "longlong", "ptrdiff_t"), "i64"),
    **dict.fromkeys(("ulong", "unsigned long", "unsigned long long", "ulonglong", "size_t"), "u64"),
    **dict.fromkeys(("half", "__half", "_Float16", "c10::Half"), "f16"),
    **dict.fromkeys(("__nv_bfloat16", "nv_bfloat16", "__hip_bfloat16", "hip_bfloat16"), "bf16"),
    **dict.fromkeys(("__bf16", "bfloat16_t", "c10::BFloat16"), "bf16"),
    **{
        name: f"f8{bits}"
        for bits, torch_name in (("e4m3", "e4m3fn"), ("e5m2", "e5m2"))
        for name in (f"__nv_fp8_{bits}", f"__hip_fp8_{bits}", f"c10::Float8_{torch_name}")
    },
    **{
        name: f"f8{bits}fnuz"
        for bits in ("e4m3", "e5m2")
        for name in (f"__hip_fp8_{bits}_fnuz", f"c10::Float8_{bits}fnuz")
    },
    "float": "f32",
    "double": "f64",
    **{
        f"{sign}int{bits}_t": f"{sign or 'i'}{bits}"
        for sign in ("", "u")
        for bits in (8, 16, 32, 64)
    },
}
_QUALIFIERS = re.compile(
    r"\b(?:const|volatile|(?:__)?restrict(?:__)?|(?:__)?global|__grid_constant__|AS\d)\b|std::"
)
_VECTOR = re.compile(r"(.*?)(2|3|4|8|16)|HIP_vector_type<(.*), (\d+)u?>")
_TYPEDEF = re.compile(r"\btypedef ([\w ]{1,40}) (\w+) ?;")


@dataclass(frozen=True, kw_only=True)
class ParameterType:
    """What one parameter takes, as far as is known."""

    parameter: Parameter
    element: np.dtype[Any] | None = None
    """The scalar's type, or what the pointer points to."""
    lanes: int = 1
    """4 for a `float4`."""
    is_const: bool = False
    rank: int | None = None
    """The dimensions of an array that is passed with its shape, as Numba's are."""
    order: str | None = None
    """`C` or `F`, if such an array must have one."""
    convention: str | None = None
    """Whose way of passing such an array it is."""

    @property
    def size_bytes(self) -> int | None:
        """Of a value. An OpenCL vector of three takes the room of four."""
        if self.parameter.size_bytes is not None or self.element is None:
            return self.parameter.size_bytes
        return self.element.itemsize * (4 if self.lanes == 3 else self.lanes)

    @property
    def wanted(self) -> str:
        """What it takes, for a message."""
        if self.parameter.kind == "shared":
            return "a size of shared memory, like 'shared[4*threads]'"
        if self.parameter.kind == "buffer":
            return "a buffer"
        return f"a value of {self.size_bytes} bytes" if self.size_bytes else "a value"

    def label(self, position: int) -> str:
        known = " ".join(filter(None, (self.parameter.type_name, self.parameter.name)))
        return f"argument {position}" + (f" ({known:.60})" if known else "")


def parameter_types_of(kernel: Kernel, source: Source | None) -> list[ParameterType] | None:
    """One for each parameter, or `None` if not even their number is known."""
    text = "" if source is None else without_comments(source)
    declared = _declared(kernel, source, text)
    aliases = _aliases(text)
    parameters = kernel.parameters
    if parameters is None:
        return None if declared is None else [_parameter_type(each, aliases) for each in declared]
    if declared is None or len(declared) != len(parameters):
        declared = [Parameter()] * len(parameters)
    return [
        _parameter_type(
            dataclasses.replace(
                stored,
                name=stored.name or other.name,
                type_name=stored.type_name or other.type_name,
            ),
            aliases,
        )
        for stored, other in zip(parameters, declared, strict=True)
    ]


def _aliases(text: str) -> dict[str, str]:
    """The plain typedefs. One that is made twice depends on the preprocessor, and is left out."""
    found = [(name, " ".join(meaning.split())) for meaning, name in _TYPEDEF.findall(text)]
    counts = Counter(name for name, _ in found)
    return {name: meaning for name, meaning in found if counts[name] == 1}


def _parameter_type(parameter: Parameter, aliases: dict[str, str]) -> ParameterType:
    pointee, star, rest = (parameter.type_name or "").partition("*")
    name = " ".join(_QUALIFIERS.sub("", pointee).split())
    name, lanes = aliases.get(name, name), 1
    if name not in _C_TYPES and (vector := _VECTOR.fullmatch(name)):
        name, lanes = vector[1] or vector[3], int(vector[2] or vector[4])
    element = dtype_named(_C_TYPES[name]) if name in _C_TYPES and "*" not in rest else None
    if parameter.kind is None and (star or element is not None):
        parameter = dataclasses.replace(parameter, kind="buffer" if star else "value")
    is_plain_value = parameter.kind == "value" and element is not None and lanes == 1
    if is_plain_value and element is not None and parameter.size_bytes:
        # The binary knows better: `long` has 4 bytes on Windows.
        element = element if parameter.size_bytes == element.itemsize else None
    is_const = re.search(r"\bconst\b", pointee) is not None
    return ParameterType(
        parameter=parameter, element=element, lanes=lanes if element else 1, is_const=is_const
    )


def _declared(kernel: Kernel, source: Source | None, text: str) -> list[Parameter] | None:
    name = kernel.name or ""
    if (types := parameter_types(name)) is not None:
        return [Parameter(type_name=each) for each in types]
    if source is None or source.language in ("opencl", "spirv"):
        return None
    listed = declarations(name, text, is_ptx=source.language == "ptx")
    if listed is None:
        return None
    return [(_from_ptx if source.language == "ptx" else _from_c)(each) for each in listed]


def _from_c(declaration: str) -> Parameter:
    match = re.fullmatch(r"(.*?[\s*])(\w+)\s*(\[\s*\])?", declaration, re.DOTALL)
    if match is None or match[2] in _C_TYPES:
        return Parameter(type_name=declaration)
    return Parameter(name=match[2], type_name=" ".join(match[1].split()) + "*" * bool(match[3]))


def _from_ptx(declaration: str) -> Parameter:
    # A pointer is a `.u64` too, and `.b32` could be anything.
    types = {".f32": "float", ".f64": "double", ".u32": "int", ".s32": "int"}
    names = [types[word] for word in declaration.split() if word in types]
    return Parameter(type_name=names[0] if names and "[" not in declaration else None)
