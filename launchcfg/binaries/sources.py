"""Recognising programs that are not compiled yet: PTX, SPIR-V and source."""

import os
import re
import struct

from launchcfg.binaries.region import NoGpuCodeError
from launchcfg.binaries.text import text_bytes
from launchcfg.model.code import Language, Source
from launchcfg.model.errors import InputError

SPIRV_MAGIC = b"\x03\x02\x23\x07"

_EXTENSIONS: dict[str, Language] = {
    ".cl": "opencl",
    ".clcpp": "opencl",
    ".cu": "cuda",
    ".cuh": "cuda",
    ".hip": "hip",
}
_COMMENT = rb"//[^\n]*|/\*.*?(?:\*/|\Z)"
_HIP_SIGN = rb"\bhip/hip_\w+\.h\b|\bhip(?:Thread|Block)Idx_[xyz]\b|\b__builtin_amdgcn_"

_SPIRV_HEADER_WORDS = 5
_OP_ENTRY_POINT, _OP_FUNCTION_END = 15, 56
_BETWEEN_FUNCTIONS = (8, 12, 54, 317)  # OpLine, OpExtInst, OpFunction, OpNoLine
_KERNEL_MODEL = 6


def _ptx_source(text: bytes, path: str | None) -> Source | None:
    """PTX must open with `.version` and `.target`, which tells it from a log that quotes some."""
    gap = rb"(?:\s++|(?>%b))*+" % _COMMENT
    start = re.match(
        rb"%b\.version\s++[\d.]++%b" % (gap, gap)
        + rb"\.target\s[^\n]{0,80}?\b(?:sm|compute)_(\d{2,3}[af]?)\b",
        text,
        re.DOTALL,
    )
    if start is None:
        return None
    return Source(language="ptx", content=text, path=path, target=f"sm_{start[1].decode()}")


def ptx_file(text: bytes, path: str | None) -> Source | None:
    """PTX on its own, which unlike a fatbin's has no stored length to show that it is whole."""
    source = _ptx_source(text, path)
    if source is None:
        return None
    code = re.sub(rb'"[^"\n]*+"|' + _COMMENT, b" ", text, flags=re.DOTALL)
    if code.count(b"{") != code.count(b"}"):
        raise InputError("truncated or corrupt: the PTX stops in mid-function")
    if not entry_names(source):
        raise InputError("PTX that defines no kernel (no .entry)")
    return source


def embedded_ptx(data: memoryview) -> Source:
    source = _ptx_source(bytes(data).rstrip(b"\0"), None)
    if source is None:
        raise InputError("corrupt: listed as PTX, which it is not")
    return source


def source_by_extension(text: bytes, path: str | None) -> Source | None:
    language = _EXTENSIONS.get(os.path.splitext(path or "")[1].lower())
    if language is None:
        return None
    if language == "cuda" and re.search(_HIP_SIGN, text) and b"__CUDACC__" not in text:
        language = "hip"  # Ported projects keep their .cu names.
    return Source(language=language, content=text, path=path)


def source_by_content(text: bytes, path: str | None) -> Source | None:
    if b"{" not in text or (b"global" not in text and b"kernel" not in text):
        return None
    code = re.sub(_COMMENT, b" ", text, flags=re.DOTALL)
    language: Language
    if re.search(rb"\b__global__\b|__attribute__\s*+\(\(\s*+global\b", code):
        language = "hip" if re.search(_HIP_SIGN, code) else "cuda"
    elif re.search(rb"\b(?:__)?kernel\s++(?:void\s++\w++\s*+\(|(?:void\s++)?__attribute__)", code):
        language = "opencl"
    else:
        return None
    return Source(language=language, content=text, path=path)


def spirv_source(data: memoryview, path: str | None) -> Source:
    source = Source(language="spirv", content=bytes(data), path=path)
    if not entry_names(source):
        raise NoGpuCodeError("SPIR-V with no OpenCL kernel (Vulkan shaders are not supported)")
    return source


def spirv_size(data: memoryview) -> int:
    """Of a module that other data may follow. It has no length, and its functions come last."""
    position, opcode = 4 * _SPIRV_HEADER_WORDS, None
    while position + 4 <= len(data) and data[position : position + 4] != SPIRV_MAGIC:
        previous = opcode
        opcode, words = struct.unpack_from("<HH", data, position)
        if not words or (previous == _OP_FUNCTION_END and opcode not in _BETWEEN_FUNCTIONS):
            break
        position += 4 * words
    return position


def entry_names_in(data: memoryview) -> list[str]:
    """The kernels of a file of PTX or SPIR-V."""
    if data[: len(SPIRV_MAGIC)] == SPIRV_MAGIC:
        return _spirv_entry_names(bytes(data))
    return entry_names(Source(language="ptx", content=text_bytes(data))) or []


def entry_names(source: Source) -> list[str] | None:
    """The kernels that PTX or SPIR-V defines. Source text has to be compiled to tell: `None`."""
    if source.language == "spirv":
        return _spirv_entry_names(source.content)
    if source.language != "ptx":
        return None
    code = re.sub(_COMMENT, b" ", source.content, flags=re.DOTALL)
    # A declaration ends in `;` where a definition has its body.
    entries = re.findall(rb"\.entry\s++([\w$%]++)[^;{]*+(.?)", code)
    return list(dict.fromkeys(name.decode() for name, end in entries if end == b"{"))


def _spirv_entry_names(content: bytes) -> list[str]:
    names = []
    position, opcode = 4 * _SPIRV_HEADER_WORDS, None
    while position + 4 <= len(content):
        opcode, words = struct.unpack_from("<HH", content, position)
        if not words:
            break
        end = position + 4 * words
        if opcode == _OP_ENTRY_POINT and content[position + 4 : position + 5] == bytes(
            [_KERNEL_MODEL]
        ):
            names.append(content[position + 12 : end].partition(b"\0")[0].decode(errors="replace"))
        position = end
    if position != len(content) or (names and opcode != _OP_FUNCTION_END):
        raise InputError("truncated or corrupt: the SPIR-V stops in mid-function")
    return list(dict.fromkeys(names))
