"""What a kernel's source says of its parameters, which a cubin or a HIP code object does not."""

import dataclasses
import re

from launchcfg.binaries.names import bare_name, split_list
from launchcfg.model.code import Source
from launchcfg.model.kernel import Kernel

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_LAST_WORD = re.compile(r".*[\s*&>](\w+)", re.DOTALL)


def without_comments(source: Source) -> str:
    return _COMMENT.sub(" ", source.content.decode(errors="replace"))


def declarations(name: str, text: str, *, is_ptx: bool = False) -> list[str] | None:
    """The text of each parameter, if exactly one kernel has that name."""
    opening = r"\.entry\s" if is_ptx else r"__global__\b[^;{}]{0,200}?\b"
    found = re.findall(rf"{opening}\s*{re.escape(name)}\s*(\([^;{{}}()]*\))", text)
    return split_list(found[0]) if len(found) == 1 else None


def with_parameter_names(kernel: Kernel, text: str) -> Kernel:
    """Named as in the CUDA or HIP source `text`, where that is plain to read."""
    declared = declarations(bare_name(kernel.name or ""), text)
    if declared is None or kernel.parameters is None or len(declared) != len(kernel.parameters):
        return kernel
    words = [_LAST_WORD.fullmatch(each.partition("=")[0].strip()) for each in declared]
    if not all(words):
        return kernel
    parameters = tuple(
        dataclasses.replace(parameter, name=parameter.name or (word and word[1]))
        for parameter, word in zip(kernel.parameters, words, strict=True)
    )
    return dataclasses.replace(kernel, parameters=parameters)
